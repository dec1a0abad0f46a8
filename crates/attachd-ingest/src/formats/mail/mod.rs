//! E-mail: RFC 822 and Outlook's own files.

mod outlook;

use attachd_core::{Error, Label, Omitted, Result, Sink};
use mail_parser::{Address, Message, MessageParser, MessagePart, MimeHeaders, PartType};

pub(super) use self::outlook::read as read_outlook;
use super::{html, pictures};
use crate::picture::dimensions;

#[derive(Default)]
struct Mail {
    headers: Vec<(&'static str, Option<String>)>,
    body: String,
    attachments: Vec<String>,
}

impl Mail {
    fn render(mut self) -> String {
        self.headers.push(("Attachments", Some(self.attachments.join(", "))));
        let line = |(name, value): (&str, Option<String>)| {
            value.filter(|value| !value.is_empty()).map(|value| format!("**{name}:** {value}\n"))
        };
        format!(
            "{}\n{}\n",
            self.headers.into_iter().filter_map(line).collect::<String>(),
            self.body.replace("\r\n", "\n").trim()
        )
    }
}

fn parse(bytes: &[u8]) -> Result<Message<'_>> {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes).trim_ascii_start();
    MessageParser::default()
        .parse(bytes)
        .ok_or_else(|| Error::unreadable("The file is not an e-mail: it has no headers."))
}

pub(super) fn read(bytes: &[u8], sink: &mut Sink<'_>) -> Result<()> {
    let text = if is_saved_page(bytes) { saved_page(bytes, sink)? } else { render(&parse(bytes)?, sink)? };
    sink.page(Label::Page, &text);
    Ok(())
}

/// Whether a file that starts so is MHTML: a page or a document, saved with its pictures in the form of a mail.
pub(crate) fn is_saved_page(head: &[u8]) -> bool {
    let head = head.strip_prefix("\u{feff}".as_bytes()).unwrap_or(head).trim_ascii_start();
    let Some(message) = MessageParser::default().parse_headers(head) else { return false };
    let has_sender =
        message.from().and_then(Address::first).and_then(|it| it.address()).is_some_and(|it| it.contains('@'));
    message.header("MIME-Version").is_some()
        && message.content_type().is_some()
        && message.to().is_none()
        && !has_sender
        && (message.is_content_type("multipart", "related") || message.is_content_type("text", "html"))
}

/// Its first page, and then the others: a workbook's sheets, or a document's headers.
pub(super) fn saved_page(bytes: &[u8], sink: &mut Sink<'_>) -> Result<String> {
    let message = parse(bytes)?;
    let mut pages = Vec::new();
    for part in &message.parts {
        if let PartType::Html(html) = &part.body {
            pages.push(html::to_markdown(html, &|address| enclosed(&message, address), sink)?);
        }
    }
    Ok(pages.join("\n"))
}

/// The part that an address names, by its id or by where it was saved from.
fn enclosed(message: &Message<'_>, address: &str) -> Option<Vec<u8>> {
    let is_named = |part: &&MessagePart<'_>| match address.strip_prefix("cid:") {
        Some(id) => part.content_id() == Some(id),
        None => part
            .content_location()
            .and_then(|it| it.strip_suffix(address))
            .is_some_and(|folder| folder.is_empty() || folder.ends_with('/') || address.starts_with('/')),
    };
    message.parts.iter().find(is_named).map(|part| part.contents().to_vec())
}

/// What the body gains by an attachment. Only a picture adds anything.
fn attachment(name: &str, bytes: &[u8], is_in_body: bool, sink: &mut Sink<'_>) -> String {
    if dimensions(bytes).is_none() {
        omit_attachment(name, sink);
        return String::new();
    }
    let mark = if is_in_body { None } else { pictures::mark(bytes, sink) };
    mark.map(|mark| format!("\n\n{mark} {name}\n\n")).unwrap_or_default()
}

fn omit_attachment(name: &str, sink: &mut Sink<'_>) {
    sink.omit(Omitted::Other(format!("the attachment {name}")), "a mail's attachments are only named");
}

fn render(message: &Message<'_>, sink: &mut Sink<'_>) -> Result<String> {
    let mut mail = Mail::default();
    for (name, address) in
        [("From", message.from()), ("To", message.to()), ("Cc", message.cc()), ("Bcc", message.bcc())]
    {
        mail.headers.push((name, address.map(people)));
    }
    mail.headers.extend([
        ("Date", message.date().map(|date| date.to_rfc3339())),
        ("Subject", message.subject().map(str::to_owned)),
    ]);
    let enclosed = |address: &str| enclosed(message, address);
    let is_in_body = |id: &str| {
        let address = format!("cid:{id}");
        message.html_bodies().any(|part| matches!(&part.body, PartType::Html(html) if html.contains(&address)))
    };
    // Where there is a choice, the HTML has the tables, and the text may only say to use another program.
    for part in message.html_bodies() {
        match &part.body {
            PartType::Html(html) => mail.body += &(html::to_markdown(html, &enclosed, sink)? + "\n\n"),
            PartType::Text(text) => mail.body += &format!("{text}\n\n"),
            _ => {}
        }
    }
    for part in message.attachments() {
        let name = part.attachment_name().unwrap_or("(unnamed)");
        mail.attachments.push(name.to_owned());
        match part.message() {
            Some(forwarded) => mail.body += &format!("## Forwarded message\n\n{}\n", render(forwarded, sink)?),
            None => mail.body += &attachment(name, part.contents(), part.content_id().is_some_and(is_in_body), sink),
        }
    }
    Ok(mail.render())
}

fn people(address: &Address<'_>) -> String {
    let each = address.iter().map(|person| match (person.name(), person.address()) {
        (Some(name), Some(address)) => format!("{name} <{address}>"),
        (name, address) => name.or(address).unwrap_or_default().to_owned(),
    });
    each.collect::<Vec<_>>().join(", ")
}
