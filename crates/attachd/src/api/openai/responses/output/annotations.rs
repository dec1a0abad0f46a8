//! The marks in a response's text that name its files.

use attachd_core::{Cid, CitationStatus, Message, Part, Result};
use attachd_store::{File, unless_gone};
use serde_json::{Value, json};

use super::{Setup, Start, Writer};

impl Writer {
    fn annotate(&mut self, item: usize, annotation: Value) {
        let Some(all) = self.output[item]["content"][0]["annotations"].as_array_mut() else { return };
        let annotation_index = all.len();
        all.push(annotation.clone());
        // One on a message that has ended is only in the whole response.
        if self.text.is_some() && item + 1 == self.output.len() {
            let event = json!({"content_index": 0, "annotation_index": annotation_index, "annotation": annotation});
            self.emit_for(item, "output_text.annotation.added", event);
        }
    }

    pub(super) async fn annotate_citations(&mut self, reply: &Message) -> Result<()> {
        for citation in reply.citations.iter().filter(|citation| citation.status == CitationStatus::Given) {
            let Some((cid, &Start { item, offset })) = citation.cid.zip(self.starts.get(&citation.part)) else {
                continue;
            };
            let Some(file_id) = self.file_id(cid).await? else { continue };
            let index = offset + citation.start;
            self.annotate(
                item,
                json!({"type": "file_citation", "file_id": file_id, "filename": citation.name, "index": index}),
            );
        }
        Ok(())
    }

    /// A file that came inline is given one. Nothing, if it has been deleted since the turn began.
    async fn file_id(&mut self, cid: Cid) -> Result<Option<String>> {
        let Setup { thread, file_search, .. } = &mut self.setup;
        let mut parts = thread.history.iter().flat_map(|message| &message.parts);
        let cited = parts.find(|part| part.attachment().is_some_and(|(blob, _)| blob.cid == cid));
        let (blob, name) = match (cited.and_then(Part::original), file_search) {
            (Some(attached), _) => attached,
            (None, Some(file_search)) => return file_search.file_id(&cid).await,
            (None, None) => return Ok(None),
        };
        if !thread.file_ids.contains_key(&blob.cid) {
            let named = self.account.documents.files()?.name(blob, name.cloned().unwrap_or_default(), None).await;
            thread.file_ids.extend(unless_gone(named)?.map(|file| (blob.cid, file.id.spelled("file-"))));
        }
        Ok(thread.file_ids.get(&blob.cid).cloned())
    }

    pub(super) fn annotate_files(&mut self, files: &[File]) {
        for file in files {
            self.write("");
            let (text, name) = (self.text.as_deref().unwrap_or_default(), file.name.as_str());
            let place = text.rfind(name).map_or(text.len()..text.len(), |at| at..at + name.len());
            let annotation = json!({
                "type": "container_file_citation", "container_id": self.key.container(),
                "file_id": file.id.spelled("file-"),
                "filename": name, "start_index": text[..place.start].chars().count(),
                "end_index": text[..place.end].chars().count(),
            });
            self.annotate(self.output.len() - 1, annotation);
        }
    }
}
