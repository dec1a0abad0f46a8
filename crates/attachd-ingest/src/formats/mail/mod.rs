//! E-mail: RFC 822 and Outlook's own files.

mod outlook;

use attachd_core::{Error, Result, Sink};
use mail_parser::{
    Address, Message, MessageParser, MessagePart, MimeHeaders, PartType, mailbox::mbox::MessageIterator,
};

pub(super) use self::outlook::read as read_outlook;
use super::{decode, html, write};

/// A message that is forwarded within more than these is a member like any other attachment.
const MAX_FORWARDS: usize = 8;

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
    let text = if is_saved_page(bytes) { saved_page(bytes, sink)? } else { render(&parse(bytes)?, 0, sink)? };
    write(&text, sink)
}

/// Whether a file that starts so is an mbox: messages, each after a line that begins "From ".
pub(super) fn is_mailbox(bytes: &[u8]) -> bool {
    let head = bytes[..bytes.len().min(16 << 10)].strip_prefix(b"From ");
    let headers = head.and_then(|head| head.splitn(2, |&byte| byte == b'\n').nth(1));
    let begins_with_header =
        headers.and_then(|it| it.split(|&byte| byte == b' ').next()).is_some_and(|word| word.ends_with(b":"));
    begins_with_header
        && headers.and_then(|it| MessageParser::default().parse_headers(it)).is_some_and(|it| it.from().is_some())
}

/// Each message is a page.
pub(super) fn read_mailbox(bytes: &[u8], sink: &mut Sink<'_>) -> Result<()> {
    for message in MessageIterator::new(bytes) {
        let message = message?;
        let text = parse(message.contents()).and_then(|message| render(&message, 0, sink));
        write(&text.unwrap_or_else(|_| decode(message.contents()).into_owned()).replace('\u{c}', "\n"), sink)?;
    }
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

fn render(message: &Message<'_>, depth: usize, sink: &mut Sink<'_>) -> Result<String> {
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
        let subtype = part.content_type().and_then(|kind| kind.subtype()).unwrap_or("bin");
        let usual_name = format!("attachment.{}", subtype.replace("calendar", "ics").replace("rfc822", "eml"));
        let name = part.attachment_name().unwrap_or(&usual_name);
        match part.message().filter(|_| depth < MAX_FORWARDS) {
            Some(forwarded) => {
                mail.body += &format!("## Forwarded message\n\n{}\n", render(forwarded, depth + 1, sink)?)
            }
            None if part.content_id().is_some_and(is_in_body) => {}
            None => mail.attachments.push(sink.child(name, part.contents().to_vec())),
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
