//! Puts a conversation's files in its sandbox, each with its text and its tables.

use std::collections::HashSet;

use attachd_core::{Cid, Part, Result};
use attachd_documents::{AttachedFile, ConversationDocuments};

use super::Sandbox;
use crate::attachments::Attachment;

/// Of one file.
const MAX_TABLES: usize = 500;

/// The user's files that a sandbox has, by their aliases.
#[derive(Default)]
pub(super) struct Staged {
    files: HashSet<(String, Cid)>,
    parsed: HashSet<String>,
}

impl Staged {
    /// Whether it has no file but these.
    pub(super) fn is_within(&self, attachments: &[&Attachment]) -> bool {
        let is_among =
            |(alias, cid): &(String, Cid)| attachments.iter().any(|it| it.alias == *alias && it.blob.cid == *cid);
        self.files.iter().all(is_among)
    }

    /// Adds what the sandbox lacks of an attachment, before it runs `code`.
    pub(super) async fn add(
        &mut self,
        sandbox: &mut dyn Sandbox,
        attachment: &Attachment,
        documents: &ConversationDocuments,
        code: &str,
    ) -> Result<()> {
        let Attachment { alias, blob, .. } = attachment;
        if self.files.insert((alias.clone(), blob.cid)) {
            match self.files.iter().find(|(other, cid)| *cid == blob.cid && other != alias) {
                Some((twin, _)) => sandbox.stage_again(&attachment.path(), &format!("attachments/{twin}")).await?,
                None => sandbox.stage(&attachment.path(), documents.read(blob).await?).await?,
            }
        }
        // An image's text costs seconds of OCR.
        let is_image = matches!(attachment.part, Part::Image(_));
        if (is_image && !code.contains("parsed")) || !self.parsed.insert(alias.clone()) {
            return Ok(());
        }
        let document = attachment.open(documents)?;
        let document = if is_image { document.as_text().await } else { Ok(document) };
        match document {
            Ok(document) if document.text().await.is_ok() => add_parsed(sandbox, alias, &document).await,
            _ => Ok(()),
        }
    }
}

async fn add_parsed(sandbox: &mut dyn Sandbox, alias: &str, document: &AttachedFile) -> Result<()> {
    sandbox.stage(&format!("parsed/{alias}.md"), document.markdown().await?).await?;
    for (table, number) in document.tables().await?.take(MAX_TABLES).zip(1..) {
        sandbox.stage(&format!("parsed/{alias}.table-{number}.csv"), table).await?;
    }
    Ok(())
}
