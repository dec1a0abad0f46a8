//! What mail programs wrap files in: Outlook's `winmail.dat`, and a signature.

use attachd_core::{
    Cause, Error, Result,
    document::{Block, Text},
};
use bcder::{Mode, OctetString, Oid, Tag};

use super::{DAMAGED, Unpacker, damaged};
use crate::formats::decode;

/// The last number in the identifier of content that is signed. Encrypted content has another.
const SIGNED: u8 = 2;
/// The signature and the key of a `winmail.dat`, and the attributes that are read. See MS-OXTNEF.
const TNEF_HEADER: usize = 6;
const BODY: u16 = 0x800c;
const CONTENT: u16 = 0x800f;
const TITLE: u16 = 0x8010;
const PROPERTIES: u16 = 0x9003;
/// Outlook's tag for a formatted body, among a message's properties.
const RTF_BODY: [u8; 4] = [0x02, 0x01, 0x09, 0x10];

impl Unpacker<'_, '_> {
    pub(super) fn tnef(&mut self, bytes: &[u8]) -> Result<()> {
        let text = |bytes: &[u8]| decode(bytes.split(|&byte| byte == 0).next().unwrap_or_default()).into_owned();
        let (mut name, mut rest) = (None, bytes.get(TNEF_HEADER..).ok_or_else(damaged)?);
        while !rest.trim_ascii().is_empty() {
            let Some(attribute) = next_attribute(&mut rest) else {
                self.omit("the rest of winmail.dat", Cause::Damaged, DAMAGED);
                break;
            };
            match attribute {
                (TITLE, title) => name = Some(text(title)),
                (CONTENT, content) => {
                    self.member(name.take().as_deref().unwrap_or("attachment"), content.len() as u64, content);
                }
                (BODY, body) => drop(self.sink.child("body.txt", text(body).into())),
                (PROPERTIES, all) if all.windows(4).any(|it| it == RTF_BODY) => {
                    let reason = "of a winmail.dat, only the attachments and the plain text are read";
                    self.omit("the message's formatting", Cause::Unsupported, reason);
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// The file within a signature. See RFC 5652.
    pub(super) fn signed(&mut self, name: &str, bytes: &[u8]) -> Result<()> {
        let decoded = base64_simd::forgiving_decode_to_vec(bytes).ok();
        let Some(content) = signed_content(decoded.as_deref().unwrap_or(bytes))? else {
            self.sink.block(&Block::paragraph(Text::added("[A signature, which is not checked.]")));
            return Ok(());
        };
        let is_mail = content.get(..8).is_some_and(|start| start.eq_ignore_ascii_case(b"content-"));
        self.sink.block(&Block::paragraph(Text::added("[This file is signed. The signature is not checked.]")));
        self.member(if is_mail { "signed.eml" } else { name }, content.len() as u64, &content[..]);
        Ok(())
    }
}

/// Its name and its value. It is written as a level, the name, a type, a length, the value and a checksum.
fn next_attribute<'a>(rest: &mut &'a [u8]) -> Option<(u16, &'a [u8])> {
    let (&[_, low, high, _, _, length @ ..], after) = rest.split_first_chunk::<9>()?;
    let (value, after) = after.split_at_checked(u32::from_le_bytes(length) as usize)?;
    *rest = after.get(size_of::<u16>()..)?;
    Some((u16::from_le_bytes([low, high]), value))
}

/// Nothing, if the signature is kept apart from what it signs.
fn signed_content(bytes: &[u8]) -> Result<Option<Vec<u8>>> {
    let mut is_encrypted = false;
    let content = Mode::Ber.decode(bytes, |file| {
        file.take_sequence(|wrapper| {
            is_encrypted = Oid::take_from(wrapper)?.0.last() != Some(&SIGNED);
            wrapper.take_constructed_if(Tag::CTX_0, |wrapped| {
                wrapped.take_sequence(|signed| {
                    // Its version, and its kinds of digest.
                    signed.skip_one()?;
                    signed.skip_one()?;
                    let content = signed.take_sequence(|it| {
                        Oid::skip_in(it)?;
                        it.take_opt_constructed_if(Tag::CTX_0, OctetString::take_from)
                    })?;
                    signed.skip_all()?;
                    Ok(content)
                })
            })
        })
    });
    if is_encrypted {
        let message = "It is encrypted. Open it in your mail program, and attach what it holds.";
        return Err(Error::unreadable(message).with_cause(Cause::Locked));
    }
    Ok(content.map_err(|_| damaged())?.map(|content| content.to_bytes().into()))
}
