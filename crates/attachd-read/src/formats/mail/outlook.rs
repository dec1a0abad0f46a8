//! Outlook's `.msg` files. Each MAPI property is a stream that is named for its tag. See [MS-OXMSG].
//!
//! [MS-OXMSG]: https://learn.microsoft.com/openspecs/exchange_server_protocols/ms-oxmsg/

use attachd_core::{Error, Result, Sink};

use super::{Letter, MAX_FORWARDS, Section, items, shows_whole};
use crate::formats::{compound::Compound, decode, flow, html, office::rtf};

const SUBJECT: &str = "0037";
const SENDER_NAME: &str = "0C1A";
const SENDER_ADDRESSES: [&str; 2] = ["5D01", "0C1F"];
const AUTHOR_NAME: &str = "0042";
const AUTHOR_ADDRESSES: [&str; 2] = ["5D02", "0065"];
const SENT_AT: u16 = 0x0039;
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

pub(super) struct Properties<'a> {
    file: Compound<'a>,
    /// The folder of the message that is being read. One that is forwarded is within an attachment's.
    root: String,
}

struct Attached {
    name: String,
    /// By which the body may show it.
    address: Option<String>,
    bytes: Vec<u8>,
}

impl Properties<'_> {
    fn stream(&mut self, folder: &str, tag: &str, kind: &str) -> Option<Vec<u8>> {
        self.file.stream(&format!("{}/{folder}/__substg1.0_{tag}{kind}", self.root))
    }

    fn bytes(&mut self, folder: &str, tag: &str) -> Option<Vec<u8>> {
        self.stream(folder, tag, "0102")
    }

    pub(super) fn text(&mut self, folder: &str, tag: &str) -> Option<String> {
        let text = match self.stream(folder, tag, "001F") {
            Some(wide) => encoding_rs::UTF_16LE.decode(&wide).0.into_owned(),
            None => decode(&self.stream(folder, tag, "001E").or_else(|| self.bytes(folder, tag))?).into_owned(),
        };
        Some(text.trim_end_matches('\0').to_owned()).filter(|text| !text.is_empty())
    }

    /// From the table of the properties that have a fixed size.
    pub(super) fn time(&mut self, id: u16) -> Option<String> {
        const SECONDS_FROM_1601_TO_1970: i64 = 11_644_473_600;
        const TIME: [u8; 2] = [0x40, 0];
        let table = self.file.stream(&format!("{}/__properties_version1.0", self.root))?;
        let entry = table.rchunks_exact(16).find(|entry| entry[..2] == TIME && entry[2..4] == id.to_le_bytes())?;
        let ticks = i64::from_le_bytes(entry[8..].try_into().ok()?);
        Some(mail_parser::DateTime::from_timestamp(ticks / 10_000_000 - SECONDS_FROM_1601_TO_1970).to_rfc3339())
    }

    /// The id that this file gives to the named property with this number.
    pub(super) fn id_of(&mut self, number: u32) -> Option<u16> {
        const FIRST_NAMED: u16 = 0x8000;
        let entries = self.file.stream("/__nameid_version1.0/__substg1.0_00030102")?;
        let is_numbered = |entry: &[u8]| entry[4] & 1 == 0;
        let entry = entries.chunks_exact(8).find(|entry| entry[..4] == number.to_le_bytes() && is_numbered(entry))?;
        FIRST_NAMED.checked_add(u16::from_le_bytes([entry[6], entry[7]]))
    }

    fn person(&mut self, folder: &str, name: &str, addresses: [&str; 2]) -> Option<String> {
        match (self.text(folder, name), addresses.into_iter().find_map(|tag| self.text(folder, tag))) {
            (Some(name), Some(address)) if name != address => Some(format!("{name} <{address}>")),
            (name, address) => name.or(address),
        }
    }

    fn folders(&self, prefix: &str) -> Vec<String> {
        self.file.names(self.root.trim_start_matches('/')).into_iter().filter(|name| name.starts_with(prefix)).collect()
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
        let has_other_author = self.text("", AUTHOR_NAME) != self.text("", SENDER_NAME);
        let mut headers = vec![
            ("From", self.person("", SENDER_NAME, SENDER_ADDRESSES)),
            ("On behalf of", self.person("", AUTHOR_NAME, AUTHOR_ADDRESSES).filter(|_| has_other_author)),
            ("To", self.text("", TO_NAMES).map(with_addresses)),
            ("Cc", self.text("", CC_NAMES).map(with_addresses)),
            ("Bcc", self.text("", BCC_NAMES).map(with_addresses)),
            ("Date", self.time(SENT_AT)),
            ("Subject", self.text("", SUBJECT)),
        ];
        headers.extend(items::fields(self));
        headers
    }

    fn attached(&mut self, folder: &str) -> Attached {
        let bytes = self.bytes(folder, CONTENT).unwrap_or_default();
        let name = match FILE_NAMES.into_iter().find_map(|tag| self.text(folder, tag)) {
            // A signed message is kept whole, as it came.
            Some(name) if name == "smime.p7m" && bytes.starts_with(b"Content-Type:") => "signed.eml".to_owned(),
            name => name.unwrap_or_else(|| "(unnamed)".to_owned()),
        };
        Attached { name, address: self.text(folder, CONTENT_ID).map(|id| format!("cid:{id}")), bytes }
    }

    fn rtf_body(&mut self) -> Option<Vec<u8>> {
        const HEADER_BYTES: usize = 16;
        let packed = self.bytes("", RTF_BODY).filter(|packed| packed.len() > HEADER_BYTES)?;
        Some(match &packed[8..12] {
            b"MELA" => packed[HEADER_BYTES..].to_vec(),
            _ => encoding_rs::mem::encode_latin1_lossy(&compressed_rtf::decompress_rtf(&packed).ok()?).into_owned(),
        })
    }
}

pub(crate) fn read(bytes: &[u8], sink: &mut Sink<'_>) -> Result<()> {
    let file = Compound::open(bytes).ok_or_else(|| Error::unreadable("The Outlook message is damaged."))?;
    letter(&mut Properties { file, root: String::new() }, 0, sink)?.write(sink);
    Ok(())
}

fn letter(message: &mut Properties<'_>, depth: usize, sink: &mut Sink<'_>) -> Result<Letter> {
    let folders = message.folders("__attach_");
    let attached: Vec<Attached> = folders.iter().map(|folder| message.attached(folder)).collect();
    let enclosed =
        |address: &str| Some(attached.iter().find(|it| it.address.as_deref() == Some(address))?.bytes.clone());
    let rtf = message.rtf_body();
    let html = message.text("", HTML_BODY).or_else(|| rtf::wrapped_html(rtf.as_ref()?));
    // The plain text has no tables, and shows struck words as they were.
    let formatted = match (&html, rtf) {
        (Some(html), _) => Some(flow::finished(&html::read(html, &enclosed, sink)?)),
        (None, Some(rtf)) => rtf::read(&rtf, sink).ok().map(|document| document.finished()),
        (None, None) => None,
    };
    let formatted = formatted.map(Section::Formatted).filter(|section| !section.is_blank());
    let body = formatted.or_else(|| message.text("", TEXT_BODY).map(Section::Plain));
    let mut mail = Letter { headers: message.headers(), body: Vec::from_iter(body), attachments: Vec::new() };
    for (Attached { name, address, bytes }, folder) in attached.into_iter().zip(folders) {
        let forwarded = format!("{}/{folder}/__substg1.0_{CONTENT}000D", message.root);
        if depth < MAX_FORWARDS && message.file.has(&format!("{forwarded}/__properties_version1.0")) {
            let outer = std::mem::replace(&mut message.root, forwarded);
            mail.body.push(Section::Forwarded(letter(message, depth + 1, sink)?));
            message.root = outer;
        } else if html.as_ref().zip(address).is_none_or(|(html, address)| !shows_whole(html, &address, &bytes)) {
            mail.attachments.push(sink.child(&name, bytes));
        }
    }
    Ok(mail)
}
