//! Ranking the passages of a conversation's documents for a question.

use std::sync::Arc;

use attachd_core::Result;
use attachd_search::{Index, Query, Ranking};
use serde::{Deserialize, Serialize};

use crate::{AttachedFile, ConversationDocuments, EmbeddingSettings};

/// The `search` section of the configuration.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SearchSettings {
    pub embeddings: Option<EmbeddingSettings>,
}

pub struct Search {
    /// Its files are the documents, in their order.
    pub ranking: Arc<Ranking>,
    /// Why words alone served, where embeddings should have too. It is a sentence for the user.
    pub shortfall: Option<String>,
}

impl ConversationDocuments {
    /// Each document comes with its own index.
    pub async fn search(&self, documents: &[(AttachedFile, Arc<Index>)], query: Query) -> Result<Search> {
        let indexes: Vec<Arc<Index>> = documents.iter().map(|(_, index)| index.clone()).collect();
        let asked = query.clone();
        let mut ranking = self.cores().run(move || Ranking::new(&indexes, asked)).await??;

        for (file, (document, index)) in documents.iter().enumerate() {
            let numbers = query.pages(index.layout.pages);
            if !numbers.is_empty() && index.layout.pages > 1 {
                // Without a survey, a number is only a place in the file.
                let visuals = document.visuals().await.unwrap_or_default();
                ranking.name_pages(file, numbers.into_iter().flat_map(|it| visuals.pages_called(it)).collect());
            }
        }

        let may_send = |embedder: &&crate::Embedder| self.documents.home.may_leave_traces() || embedder.serves_spaces();
        let question = query.text();
        let embedder = self.documents.library.embedder().filter(may_send);
        let mut shortfall = None;
        if let Some(embedder) = embedder.filter(|_| !documents.is_empty() && !question.trim().is_empty()) {
            match embedder.similarities(documents, &question).await {
                Ok(similarities) => ranking = self.cores().run(move || ranking.fused(&similarities)).await?,
                Err(why) => shortfall = Some(why.to_string()),
            }
        }
        Ok(Search { ranking: Arc::new(ranking), shortfall })
    }
}
