//! Ranking the passages of a conversation's documents for a question.

use std::sync::Arc;

use attachd_core::{Notice, Result};
use attachd_search::{Hit, Index, Named, Query, Ranking};
use serde::{Deserialize, Serialize};

use crate::{AttachedFile, ConversationDocuments, Embedder, EmbeddingSettings, Reranker, RerankerSettings};

/// How many of the best passages a reranker judges.
const RERANKED: usize = 24;

/// The `search` section of the configuration.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SearchSettings {
    pub embeddings: Option<EmbeddingSettings>,
    pub reranker: Option<RerankerSettings>,
}

/// The services that rank beside words.
#[derive(Clone, Default)]
pub struct Rankers {
    pub embedder: Option<Embedder>,
    pub reranker: Option<Reranker>,
}

pub struct Search {
    /// Its files are the documents, in their order.
    pub ranking: Arc<Ranking>,
    /// Of each service that should have served, and did not.
    pub notices: Vec<Notice>,
}

/// A document with its own index.
pub type Indexed = (AttachedFile, Arc<Index>);

impl SearchSettings {
    pub fn rankers(&self) -> Result<Rankers> {
        Ok(Rankers {
            embedder: self.embeddings.clone().map(Embedder::new).transpose()?,
            reranker: self.reranker.clone().map(Reranker::new).transpose()?,
        })
    }
}

impl ConversationDocuments {
    pub async fn search(&self, documents: &[Indexed], query: Query) -> Result<Search> {
        let named = |(document, index): &Indexed| Named { name: document.name().to_string(), index: index.clone() };
        let (named, asked) = (documents.iter().map(named).collect::<Vec<_>>(), query.clone());
        let mut ranking = self.cores().run(move || Ranking::new(&named, asked)).await??;
        for (file, (document, index)) in documents.iter().enumerate() {
            let numbers = query.pages(index.layout.pages);
            if !numbers.is_empty() && index.layout.pages > 1 && ranking.is_likely(file) {
                // Without a survey, a number is only a place in the file.
                let visuals = document.visuals().await.unwrap_or_default();
                ranking.name_pages(file, numbers.into_iter().flat_map(|it| visuals.pages_called(it)).collect());
            }
        }

        let question = query.text();
        let is_asked = !documents.is_empty() && !question.trim().is_empty();
        let may_send = |serves_spaces: bool| is_asked && (self.documents.home.may_leave_traces() || serves_spaces);
        let Rankers { embedder, reranker } = self.documents.library.rankers();
        let mut notices = Vec::new();
        if let Some(embedder) = embedder.as_ref().filter(|it| may_send(it.serves_spaces())) {
            match embedder.similarities(documents, &question).await {
                Ok(similarities) => ranking = self.cores().run(move || ranking.fused(&similarities)).await?,
                Err(why) => {
                    notices.push(Notice::new(
                        "search_words_only",
                        format!("The files were searched by words alone. {why}"),
                    ));
                }
            }
        }
        if let Some(reranker) = reranker.as_ref().filter(|it| may_send(it.serves_spaces())) {
            let hits: Vec<Hit> = ranking.hits().into_iter().take(RERANKED).collect();
            match self.judge(reranker, &question, documents, &hits).await {
                Ok(scores) => ranking = ranking.reranked(&hits, &scores),
                Err(why) => {
                    notices.push(Notice::new("search_not_reranked", format!("The passages were not reranked. {why}")))
                }
            }
        }
        Ok(Search { ranking: Arc::new(ranking), notices })
    }

    async fn judge(
        &self,
        reranker: &Reranker,
        question: &str,
        documents: &[Indexed],
        hits: &[Hit],
    ) -> Result<Vec<f32>> {
        if hits.len() < 2 {
            return Ok(vec![0.0; hits.len()]);
        }
        let mut passages = Vec::new();
        for &Hit { file, passage } in hits {
            let (document, index) = &documents[file];
            let text = document.mapped_text().await?.passages(&index.layout, passage..passage + 1).await?;
            passages.push(index.layout.lead(&index.layout.passages[passage]) + &text.concat());
        }
        reranker.scores(question, &passages, Some(self.documents.library.extractor())).await
    }
}
