//! E-mail: RFC 822 and Outlook's own files.

mod items;
mod letter;
mod outlook;

use std::borrow::Cow;

use attachd_core::{Label, Result, Sink};
use mail_parser::{
    Address, Encoding, Message, MessageParser, MessagePart, MimeHeaders, PartType,
    decoders::{base64::base64_decode, quoted_printable::quoted_printable_decode},
    mailbox::mbox::MessageIterator,
};

use self::letter::{Letter, Section};
pub(super) use self::outlook::read as read_outlook;
use super::{
    decode, flow,
    html::{self, saved},
    text::encoding_of,
};

/// A message that is forwarded within more than these is a member like any other attachment.
const MAX_FORWARDS: usize = 8;

pub(super) fn read(bytes: &[u8], sink: &mut Sink<'_>) -> Result<()> {
    if saved::is_saved_page(bytes) {
        flow::write(flow::finished(&saved::read(bytes, sink)?), sink);
    } else {
        letter_in(in_emlx(bytes).unwrap_or(bytes), sink)?.write(sink);
    }
    Ok(())
}

/// Whether a file that starts so is from Apple Mail: a line with the message's length, and then its headers.
pub(crate) fn is_emlx(head: &[u8]) -> bool {
    let headers = in_emlx(head).and_then(|message| MessageParser::default().parse_headers(message));
    headers.is_some_and(|it| it.from().is_some() && (it.date().is_some() || it.subject().is_some()))
}

/// The message, without Apple's notes after it.
fn in_emlx(bytes: &[u8]) -> Option<&[u8]> {
    const LONGEST_LINE: usize = 16;
    let (line, rest) = bytes.split_at(bytes.iter().take(LONGEST_LINE).position(|&byte| byte == b'\n')? + 1);
    let length: usize = str::from_utf8(line).ok()?.trim().parse().ok()?;
    Some(rest.get(..length).unwrap_or(rest))
}

fn letter_in(bytes: &[u8], sink: &mut Sink<'_>) -> Result<Letter> {
    letter(&saved::parse(&with_headers_in_utf8(&with_line_feeds(bytes)))?, 0, sink)
}

/// Old Macs end a line with a carriage return alone.
fn with_line_feeds(bytes: &[u8]) -> Cow<'_, [u8]> {
    if bytes.contains(&b'\n') {
        return bytes.into();
    }
    bytes.iter().map(|&byte| if byte == b'\r' { b'\n' } else { byte }).collect()
}

/// Old programs write headers in the body's encoding, with nothing to say so.
fn with_headers_in_utf8(bytes: &[u8]) -> Cow<'_, [u8]> {
    let lines = bytes.split_inclusive(|&byte| byte == b'\n').take_while(|line| !line.trim_ascii().is_empty());
    let (headers, body) = bytes.split_at(lines.map(<[u8]>::len).sum());
    if str::from_utf8(headers).is_ok() {
        return bytes.into();
    }
    [encoding_of(bytes).decode(headers).0.as_bytes(), body].concat().into()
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
        let as_it_is =
            || Letter { body: vec![Section::Plain(decode(message.contents()).into_owned())], ..Letter::default() };
        sink.start_page(Label::Page);
        letter_in(message.contents(), sink).unwrap_or_else(|_| as_it_is()).write(sink);
    }
    Ok(())
}

fn letter(message: &Message<'_>, depth: usize, sink: &mut Sink<'_>) -> Result<Letter> {
    let mut mail = Letter::default();
    for (name, address) in
        [("From", message.from()), ("To", message.to()), ("Cc", message.cc()), ("Bcc", message.bcc())]
    {
        mail.headers.push((name, address.map(people)));
    }
    mail.headers.extend([("Date", message.date().map(|date| date.to_rfc3339())), ("Subject", subject(message))]);
    let enclosed = |address: &str| saved::enclosed(message, address);
    // Where there is a choice, the HTML has the tables, and the text may only say to use another program.
    for parts in [&message.html_body, &message.text_body] {
        for part in parts.iter().filter_map(|&id| message.part(id)) {
            match &part.body {
                PartType::Html(_) => {
                    let blocks = html::read(&text_of(message, part), &enclosed, sink)?;
                    mail.body.push(Section::Formatted(flow::finished(&blocks)));
                }
                PartType::Text(_) => mail.body.push(Section::Plain(text_of(message, part))),
                _ => {}
            }
        }
        if !mail.body.iter().all(Section::is_blank) {
            break;
        }
    }
    let is_in_body = |part: &MessagePart<'_>| {
        let Some(address) = part.content_id().map(|id| format!("cid:{id}")) else { return false };
        let mut pages = message.html_bodies().filter_map(MessagePart::text_contents);
        pages.any(|html| shows_whole(html, &address, part.contents()))
    };
    for part in message.attachments() {
        let subtype = part.content_type().and_then(|kind| kind.subtype()).unwrap_or("bin");
        let usual_name = format!("attachment.{}", subtype.replace("calendar", "ics").replace("rfc822", "eml"));
        let name = part.attachment_name().unwrap_or(&usual_name);
        match part.message().filter(|_| depth < MAX_FORWARDS) {
            Some(forwarded) => mail.body.push(Section::Forwarded(letter(forwarded, depth + 1, sink)?)),
            None if is_in_body(part) => {}
            None => mail.attachments.push(sink.child(name, as_saved(message, part))),
        }
    }
    Ok(mail)
}

/// Some programs cut a subject into encoded words in the middle of a letter, and the library decodes each by itself.
fn subject(message: &Message<'_>) -> Option<String> {
    let subject = message.subject()?;
    let rejoined = || {
        let (mut bytes, mut charset) = (Vec::new(), "");
        for word in message.header_raw("Subject")?.split_whitespace() {
            let mut parts = word.strip_prefix("=?")?.strip_suffix("?=")?.splitn(3, '?');
            charset = parts.next()?;
            bytes.extend(match (parts.next()?, parts.next()?) {
                ("B" | "b", encoded) => base64_decode(encoded.as_bytes())?,
                (_, encoded) => quoted_printable_decode(encoded.replace('_', "=20").as_bytes())?,
            });
        }
        Some(encoding_rs::Encoding::for_label(charset.as_bytes())?.decode(&bytes).0.into_owned())
    };
    subject.contains(char::REPLACEMENT_CHARACTER).then(rejoined).flatten().or_else(|| Some(subject.to_owned()))
}

/// A part's own bytes. The library gives a text in UTF-8, by a label that mail programs often omit or get wrong.
fn as_saved(message: &Message<'_>, part: &MessagePart<'_>) -> Vec<u8> {
    let raw = message.raw_message.get(part.offset_body as usize..part.offset_end as usize);
    let saved = raw.filter(|_| part.is_text() && !part.is_encoding_problem).and_then(|raw| match part.encoding {
        Encoding::None => Some(raw.to_vec()),
        Encoding::QuotedPrintable => quoted_printable_decode(raw),
        Encoding::Base64 => base64_decode(raw),
    });
    saved.unwrap_or_else(|| part.contents().to_vec())
}

fn text_of(message: &Message<'_>, part: &MessagePart<'_>) -> String {
    let charset = part.content_type().and_then(|kind| kind.attribute("charset"));
    match part.text_contents().filter(|_| charset.is_some_and(|name| !name.eq_ignore_ascii_case("us-ascii"))) {
        Some(text) => text.to_owned(),
        None => decode(&as_saved(message, part)).into_owned(),
    }
}

/// Whether a body shows all of an attachment. It does not if it only links to it, or if that may have several pages.
fn shows_whole(html: &str, address: &str, bytes: &[u8]) -> bool {
    let has_pages = [&b"%PDF"[..], b"II*\0", b"MM\0*"].iter().any(|signature| bytes.starts_with(signature));
    let is_source = |(at, _): (usize, &str)| {
        let is_link = html[..at].trim_end_matches(['"', '\'']).ends_with("href=");
        !is_link && html[at + address.len()..].starts_with(['"', '\'', ')', ' ', '>'])
    };
    !has_pages && html.match_indices(address).any(is_source)
}

fn people(address: &Address<'_>) -> String {
    let each = address.iter().map(|person| match (person.name(), person.address()) {
        (Some(name), Some(address)) => format!("{name} <{address}>"),
        (name, address) => name.or(address).unwrap_or_default().to_owned(),
    });
    each.collect::<Vec<_>>().join(", ")
}
