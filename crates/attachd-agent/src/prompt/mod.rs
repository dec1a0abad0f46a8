//! From a conversation to a request.

use attachd_core::{Error, ErrorKind, Part, Result, Role};
use futures::TryStreamExt;

use crate::{
    Turn,
    request::{Content, Entry, Request},
};

pub(crate) async fn build(turn: &Turn<'_>) -> Result<Request> {
    let mut entries = Vec::new();
    for (index, message) in turn.history.iter().enumerate() {
        if message.role == Role::Assistant {
            entries.extend(
                Some(message.text())
                    .filter(|text| !text.is_empty())
                    .map(|text| Entry::Assistant { text, calls: Vec::new() }),
            );
            continue;
        }
        let mut content = Vec::new();
        for part in &message.parts {
            let name = part.attachment().and_then(|(_, name)| name.cloned()).unwrap_or_default();
            content.push(match part {
                Part::Image(_) if !turn.model.vision && index + 1 == turn.history.len() => {
                    return Err(Error::invalid(format!("The model {} cannot read images.", turn.model.id)));
                }
                Part::Image(_) if !turn.model.vision => {
                    Content::Text(format!("[The image {name} is not shown: this model cannot read images.]"))
                }
                Part::Image(part) => Content::Image(
                    turn.files.image(&part.image, turn.model.max_image_side, turn.model.max_image_bytes).await?,
                ),
                Part::File(part) => Content::Text(match turn.files.text(part).await {
                    Ok(text) => {
                        let chunks: Vec<_> = turn.files.read(&text).await?.try_collect().await?;
                        format!("# {name}\n{}", String::from_utf8_lossy(&chunks.concat()))
                    }
                    Err(error) if error.kind() == ErrorKind::Unreadable => {
                        format!("[The file {name} was attached but could not be read.]")
                    }
                    Err(error) => return Err(error),
                }),
                other => Content::Text(other.as_text().unwrap_or_default().to_owned()),
            });
        }
        entries.push(Entry::User(content));
    }
    Ok(Request {
        system: turn.instructions.clone(),
        entries,
        tools: turn.caller_tools.clone(),
        sampling: turn.sampling.clone(),
    })
}
