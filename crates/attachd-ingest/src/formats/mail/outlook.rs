//! Outlook's `.msg` files. Each MAPI property is a stream that is named for its tag. See [MS-OXMSG].
//!
//! [MS-OXMSG]: https://learn.microsoft.com/openspecs/exchange_server_protocols/ms-oxmsg/

use attachd_core::{Error, Label, Result, Sink};

use super::{Mail, attachment};
use crate::formats::{
    decode, html,
    office::{Compound, rtf},
};

const SUBJECT: &str = "0037";
const SENDER_NAME: &str = "0C1A";
const SENDER_ADDRESSES: [&str; 2] = ["5D01", "0C1F"];
const BCC_NAMES: &str = "0E02";
const CC_NAMES: &str = "0E03";
const TO_NAMES: &str = "0E04";
const TEXT_BODY: &str = "1000";
const RTF_BODY: &str = "1009";
const HTML_BODY: &str = "1013";
const NAME: &str = "3001";
const ADDRESSES: [&str; 2] = ["39FE", "3003"];
const CONTENT: &str = "3701";
const FILE_NAMES: [&str; 3] = ["3707", "3704", NAME];
const CONTENT_ID: &str = "3712";

struct Properties<'a>(Compound<'a>);

struct Attached {
    name: String,
    /// By which the body may show it.
    address: Option<String>,
    bytes: Vec<u8>,
}

impl Properties<'_> {
    fn stream(&mut self, folder: &str, tag: &str, kind: &str) -> Option<Vec<u8>> {
        self.0.stream(&format!("{folder}/__substg1.0_{tag}{kind}"))
    }

    fn bytes(&mut self, folder: &str, tag: &str) -> Option<Vec<u8>> {
        self.stream(folder, tag, "0102")
    }

    fn text(&mut self, folder: &str, tag: &str) -> Option<String> {
        let text = match self.stream(folder, tag, "001F") {
            Some(wide) => encoding_rs::UTF_16LE.decode(&wide).0.into_owned(),
            None => decode(&self.stream(folder, tag, "001E").or_else(|| self.bytes(folder, tag))?).into_owned(),
        };
        Some(text.trim_end_matches('\0').to_owned()).filter(|text| !text.is_empty())
    }

    fn person(&mut self, folder: &str, name: &str, addresses: [&str; 2]) -> Option<String> {
        match (self.text(folder, name), addresses.into_iter().find_map(|tag| self.text(folder, tag))) {
            (Some(name), Some(address)) if name != address => Some(format!("{name} <{address}>")),
            (name, address) => name.or(address),
        }
    }

    fn folders(&self, prefix: &str) -> Vec<String> {
        self.0.names("").into_iter().filter(|name| name.starts_with(prefix)).collect()
    }

    fn headers(&mut self) -> Vec<(&'static str, Option<String>)> {
        let recipients: Vec<String> =
            self.folders("__recip_").iter().filter_map(|it| self.person(it, NAME, ADDRESSES)).collect();
        // The lists of To and Cc have names only.
        let full = |name: &str| {
            let person = recipients.iter().find(|person| person.starts_with(&format!("{name} <")));
            person.map_or(name, String::as_str).to_owned()
        };
        let with_addresses =
            |names: String| names.split(';').map(|name| full(name.trim())).collect::<Vec<_>>().join(", ");
        vec![
            ("From", self.person("", SENDER_NAME, SENDER_ADDRESSES)),
            ("To", self.text("", TO_NAMES).map(with_addresses)),
            ("Cc", self.text("", CC_NAMES).map(with_addresses)),
            ("Bcc", self.text("", BCC_NAMES).map(with_addresses)),
            ("Date", self.0.stream("__properties_version1.0").and_then(|table| sent_at(&table))),
            ("Subject", self.text("", SUBJECT)),
        ]
    }

    fn attached(&mut self, folder: &str) -> Attached {
        Attached {
            name: FILE_NAMES
                .into_iter()
                .find_map(|tag| self.text(folder, tag))
                .unwrap_or_else(|| "(unnamed)".to_owned()),
            address: self.text(folder, CONTENT_ID).map(|id| format!("cid:{id}")),
            bytes: self.bytes(folder, CONTENT).unwrap_or_default(),
        }
    }

    /// The plain text has no tables, and shows struck words as they were.
    fn formatted_text(&mut self, sink: &mut Sink<'_>) -> Option<String> {
        const HEADER_BYTES: usize = 16;
        let packed = self.bytes("", RTF_BODY).filter(|packed| packed.len() > HEADER_BYTES)?;
        let unpacked = match &packed[8..12] {
            b"MELA" => packed[HEADER_BYTES..].to_vec(),
            _ => encoding_rs::mem::encode_latin1_lossy(&compressed_rtf::decompress_rtf(&packed).ok()?).into_owned(),
        };
        let text = rtf::read(&unpacked, sink).ok()?.markdown();
        Some(text).filter(|text| !text.is_empty())
    }
}

pub(in super::super) fn read(bytes: &[u8], sink: &mut Sink<'_>) -> Result<()> {
    let mut file =
        Properties(Compound::open(bytes).ok_or_else(|| Error::unreadable("The Outlook message is damaged."))?);
    let attached: Vec<Attached> = file.folders("__attach_").iter().map(|folder| file.attached(folder)).collect();
    let enclosed =
        |address: &str| Some(attached.iter().find(|it| it.address.as_deref() == Some(address))?.bytes.clone());
    let html = file.text("", HTML_BODY);
    let mut body = match &html {
        Some(html) => html::to_markdown(html, &enclosed, sink)?,
        None => file.formatted_text(sink).or_else(|| file.text("", TEXT_BODY)).unwrap_or_default(),
    };
    for Attached { name, address, bytes } in &attached {
        let is_in_body = html.as_ref().zip(address.as_ref()).is_some_and(|(html, address)| html.contains(address));
        body += &attachment(name, bytes, is_in_body, sink);
    }
    let attachments = attached.into_iter().map(|attached| attached.name).collect();
    sink.page(Label::Page, &Mail { headers: file.headers(), body, attachments }.render());
    Ok(())
}

/// PidTagClientSubmitTime, from the table of fixed-size properties.
fn sent_at(table: &[u8]) -> Option<String> {
    const SECONDS_FROM_1601_TO_1970: i64 = 11_644_473_600;
    let entry = table.get(32..)?.chunks_exact(16).find(|entry| entry[..4] == [0x40, 0, 0x39, 0])?;
    let ticks = i64::from_le_bytes(entry[8..].try_into().ok()?);
    Some(mail_parser::DateTime::from_timestamp(ticks / 10_000_000 - SECONDS_FROM_1601_TO_1970).to_rfc3339())
}
