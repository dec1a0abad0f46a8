//! E-mail: RFC 822 and Outlook's own files.

use std::io::Cursor;

use attachd_core::{Error, Label, Omitted, Result, Sink};
use mail_parser::{Address, Message, MessageParser, MimeHeaders, PartType};

use super::{decode, html, office::stream, pictures};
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

pub(super) fn read(bytes: &[u8], sink: &mut Sink<'_>) -> Result<()> {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes).trim_ascii_start();
    let message = MessageParser::default().parse(bytes);
    let message = message.ok_or_else(|| Error::unreadable("The file is not an e-mail: it has no headers."))?;
    let text = render(&message, sink)?;
    sink.page(Label::Page, &text);
    Ok(())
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
    let enclosed = |address: &str| {
        let id = address.strip_prefix("cid:")?;
        message.parts.iter().find(|part| part.content_id() == Some(id)).map(|part| part.contents())
    };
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

/// Reads the MAPI properties of a `.msg` file, each of which is a stream named for its tag.
pub(super) fn read_outlook(bytes: &[u8], sink: &mut Sink<'_>) -> Result<()> {
    let mut file = cfb::CompoundFile::open(Cursor::new(bytes))
        .map_err(|_| Error::unreadable("The Outlook message is damaged."))?;
    let folders: Vec<String> = file.read_root_storage().map(|entry| entry.name().to_owned()).collect();
    let fixed = stream(&mut file, "__properties_version1.0").unwrap_or_default();
    let mut property = |folder: &str, tag: &str| {
        let mut read = |kind: &str| stream(&mut file, &format!("{folder}/__substg1.0_{tag}{kind}"));
        let wide = read("001F").map(|bytes| encoding_rs::UTF_16LE.decode(&bytes).0.into_owned());
        let text = wide.or_else(|| Some(decode(&read("001E").or_else(|| read("0102"))?).into_owned()))?;
        Some(text.trim_end_matches('\0').to_owned()).filter(|text| !text.is_empty())
    };
    let mut person = |folder: &str, name: &str, addresses: [&str; 2]| match (
        property(folder, name),
        addresses.into_iter().find_map(|tag| property(folder, tag)),
    ) {
        (Some(name), Some(address)) if name != address => Some(format!("{name} <{address}>")),
        (name, address) => name.or(address),
    };
    let from = person("", "0C1A", ["5D01", "0C1F"]);
    let recipients: Vec<String> = folders
        .iter()
        .filter(|name| name.starts_with("__recip_"))
        .filter_map(|folder| person(folder, "3001", ["39FE", "3003"]))
        .collect();
    // The lists of To and Cc have names only.
    let with_addresses = |names: String| {
        let full = |name: &str| {
            recipients
                .iter()
                .find(|person| person.starts_with(&format!("{name} <")))
                .map_or(name, String::as_str)
                .to_owned()
        };
        names.split(';').map(|name| full(name.trim())).collect::<Vec<_>>().join(", ")
    };
    let (to, cc) = (property("", "0E04").map(with_addresses), property("", "0E03").map(with_addresses));
    let headers =
        vec![("From", from), ("To", to), ("Cc", cc), ("Date", sent_at(&fixed)), ("Subject", property("", "0037"))];
    let mut body = match property("", "1000") {
        Some(text) => text,
        // Its pictures are among the attachments.
        None => html::to_markdown(&property("", "1013").unwrap_or_default(), &|_| None, &mut Sink::new(&|_| {}))?,
    };
    let attached = folders.iter().filter(|name| name.starts_with("__attach_"));
    let named: Vec<(&String, String)> = attached
        .filter_map(|folder| {
            Some((folder, ["3707", "3704", "3001"].into_iter().find_map(|tag| property(folder, tag))?))
        })
        .collect();
    let mut attachments = Vec::new();
    for (folder, name) in named {
        let bytes = stream(&mut file, &format!("{folder}/__substg1.0_37010102")).unwrap_or_default();
        body += &attachment(&name, &bytes, false, sink);
        attachments.push(name);
    }
    sink.page(Label::Page, &Mail { headers, body, attachments }.render());
    Ok(())
}

/// PidTagClientSubmitTime, from the table of fixed-size properties.
fn sent_at(table: &[u8]) -> Option<String> {
    const SECONDS_FROM_1601_TO_1970: i64 = 11_644_473_600;
    let entry = table.get(32..)?.chunks_exact(16).find(|entry| entry[..4] == [0x40, 0, 0x39, 0])?;
    let ticks = i64::from_le_bytes(entry[8..].try_into().ok()?);
    Some(mail_parser::DateTime::from_timestamp(ticks / 10_000_000 - SECONDS_FROM_1601_TO_1970).to_rfc3339())
}
