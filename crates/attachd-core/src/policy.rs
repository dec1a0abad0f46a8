use serde::{Deserialize, Serialize};

use crate::{Error, ErrorKind, MediaType, Result};

/// The ceilings on what one message may attach.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct AttachmentPolicy {
    /// The largest file, inclusive. 0 turns attachments off.
    pub max_attachment_bytes: u64,
    /// The most files on one message. 0 turns attachments off.
    pub max_attachments: usize,
    /// The size of the pieces in which large files travel.
    pub chunk_bytes: u64,
    /// The types allowed, as [`MediaType::matches`] takes them. Empty allows all.
    pub allowed_types: Vec<String>,
}

impl Default for AttachmentPolicy {
    fn default() -> Self {
        Self { max_attachment_bytes: 10 << 20, max_attachments: 10, chunk_bytes: 256 << 10, allowed_types: Vec::new() }
    }
}

impl AttachmentPolicy {
    /// Whether anything may be attached.
    pub fn enabled(&self) -> bool {
        self.max_attachment_bytes > 0 && self.max_attachments > 0
    }

    /// Refuses more files than a message may have.
    pub fn check_count(&self, count: usize) -> Result<()> {
        match self.max_attachments {
            _ if count == 0 => Ok(()),
            _ if !self.enabled() => Err(Error::invalid("Attachments are disabled on this server.")),
            most if count > most => {
                Err(Error::invalid(format!("A message may have at most {most} attachments; this one has {count}.")))
            }
            _ => Ok(()),
        }
    }

    /// Refuses a file that is too large.
    pub fn check_size(&self, size: u64) -> Result<()> {
        let most = self.max_attachment_bytes;
        if size > most {
            let message = format!("The file has {size} bytes, over the limit of {most} bytes for an attachment.");
            return Err(Error::new(ErrorKind::PayloadTooLarge, message));
        }
        Ok(())
    }

    /// Refuses a type that is not allowed.
    pub fn check_type(&self, mime_type: &MediaType) -> Result<()> {
        if self.allowed_types.is_empty() || self.allowed_types.iter().any(|pattern| mime_type.matches(pattern)) {
            return Ok(());
        }
        let allowed = self.allowed_types.join(", ");
        let message = format!("The file's type is {mime_type}, which is not allowed. Allowed types: {allowed}.");
        Err(Error::new(ErrorKind::UnsupportedMediaType, message))
    }
}
