//! How near in meaning each passage is to a question. A document's passages are embedded once, in the background.

mod service;

use std::{sync::Arc, time::Duration};

use attachd_core::{Blob, Error, ErrorKind, Result};
use attachd_limits::once;
use attachd_outbound::waits;
use attachd_search::{INDEX_VERSION, Index};
use futures::{TryStreamExt, future::try_join_all};
use tokio::time::{Instant, sleep, timeout};

pub use self::service::EmbeddingSettings;
use self::service::Service;
use crate::{AttachedFile, Extractor};

const BATCH: usize = 16;
/// About 15 MB of text. A longer one would keep the service busy for hours.
const MAX_PASSAGES: usize = 10_000;
const RETRIES: u32 = 3;
/// No turn waits for this, and giving up would waste the batches that have been paid for.
const LONGEST_WAIT: Duration = Duration::from_secs(300);
const REST: Duration = Duration::from_secs(600);
/// A turn waits this long for the service to answer anything,
const SILENCE: Duration = Duration::from_secs(8);
/// and this long in all for one that keeps answering.
const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Clone)]
pub struct Embedder(Arc<Service>);

fn shortfall(why: &str) -> Error {
    Error::new(ErrorKind::Unavailable, why)
}

impl Embedder {
    pub fn new(settings: EmbeddingSettings) -> Result<Self> {
        Service::new(settings).map(Arc::new).map(Self)
    }

    /// Embeds a word, and gives the length of its vector.
    pub async fn check(&self) -> Result<usize> {
        Ok(self.embed_question("attachd", None).await?.len())
    }

    pub(crate) fn serves_spaces(&self) -> bool {
        self.0.settings.for_spaces_users
    }

    /// For each document, each passage's cosine with the question. The error is for the user.
    pub(crate) async fn similarities(
        &self,
        documents: &[(AttachedFile, Arc<Index>)],
        question: &str,
    ) -> Result<Vec<Vec<f32>>> {
        if documents.iter().any(|(_, index)| index.layout.passages.len() > MAX_PASSAGES) {
            return Err(shortfall("A file is too long to be embedded."));
        }
        let question = self.embed_question(question, documents.first().map(|(first, _)| first.extractor())).await?;
        let stored =
            try_join_all(documents.iter().map(|(document, index)| self.vectors(document, index, question.len())));
        let stored = tokio::select! {
            stored = stored => stored?,
            () = self.until_out_of_patience() => return Err(shortfall("The files are still being embedded.")),
        };
        let mut similarities = Vec::new();
        for vectors in &stored {
            similarities.push(cosines(&**vectors, &question).await?);
        }
        Ok(similarities)
    }

    async fn embed_question(&self, question: &str, payer: Option<&Extractor>) -> Result<Vec<f32>> {
        let input = [format!("{}{question}", self.0.settings.prefixes().0)];
        let answer = timeout(SILENCE, self.0.embed(&input, payer)).await;
        Ok(answer.map_err(|_| shortfall("The embedding service is too slow."))??.concat())
    }

    async fn until_out_of_patience(&self) {
        let end = Instant::now() + PATIENCE;
        let mut answers = self.0.answers.subscribe();
        while Instant::now() < end && timeout(SILENCE, answers.changed()).await.is_ok() {}
    }

    /// A signed byte for each dimension of each passage.
    async fn vectors(&self, document: &AttachedFile, index: &Arc<Index>, length: usize) -> Result<Box<dyn Blob>> {
        let text = document.text().await?;
        // A service may give another length under the same name.
        let prefix = self.0.settings.prefixes().1.to_owned();
        let kind = format!("vectors {INDEX_VERSION} {} {} {length} {prefix}", text.cid, self.0.settings.model);
        let (embedder, source, index) = (self.clone(), document.clone(), index.clone());
        let make = async move {
            let text = source.mapped_text().await?;
            let count = index.layout.passages.len();
            let mut bytes = Vec::new();
            for first in (0..count).step_by(BATCH) {
                let run = first..count.min(first + BATCH);
                let texts = text.passages(&index.layout, run.clone()).await?;
                let passages = index.layout.passages[run].iter().zip(texts);
                let inputs: Vec<String> =
                    passages.map(|(it, text)| prefix.clone() + &input(&(index.layout.lead(it) + &text))).collect();
                let vectors = embedder.embed_patiently(&inputs, source.extractor()).await?;
                if vectors.iter().any(|vector| vector.len() != length) {
                    return Err(shortfall("The embedding service has changed the length of its vectors."));
                }
                bytes.extend(vectors.iter().flat_map(|vector| quantized(vector)));
            }
            Ok(once(bytes))
        };
        document.derive(kind, make).await
    }

    async fn embed_patiently(&self, inputs: &[String], payer: &Extractor) -> Result<Vec<Vec<f32>>> {
        let mut answer = self.0.embed(inputs, Some(payer)).await;
        for usual in waits(RETRIES) {
            let asked = answer.as_ref().err().and_then(Error::retry_after);
            let Some(asked) = asked.filter(|asked| *asked <= LONGEST_WAIT) else { break };
            sleep(asked.max(usual)).await;
            answer = self.0.embed(inputs, Some(payer)).await;
        }
        // This kind of failure is put on record, so that no turn sends the file again for a while.
        answer.map_err(|error| match error.retry_after() {
            Some(_) => error,
            None => Error::unreadable(error).with_retry_after(REST),
        })
    }
}

/// A passage's words. Figures and markup mean little to such a model, and would crowd out a table's rows.
fn input(passage: &str) -> String {
    let words: Vec<&str> = passage.split_whitespace().filter(|word| word.contains(char::is_alphabetic)).collect();
    // Services refuse an empty input.
    if words.is_empty() { "-".to_owned() } else { words.join(" ") }
}

fn quantized(vector: &[f32]) -> impl Iterator<Item = u8> {
    let largest = vector.iter().fold(f32::MIN_POSITIVE, |largest, value| largest.max(value.abs()));
    vector.iter().map(move |value| ((value / largest * 127.0).round() as i8).cast_unsigned())
}

async fn cosines(vectors: &dyn Blob, question: &[f32]) -> Result<Vec<f32>> {
    let length = |squares: f32| squares.sqrt().max(f32::MIN_POSITIVE);
    let question_length = length(question.iter().map(|value| value * value).sum());
    let cosine = |vector: &[u8]| {
        let values = || vector.iter().map(|byte| f32::from(byte.cast_signed()));
        let product: f32 = values().zip(question).map(|(value, asked)| value * asked).sum();
        product / length(values().map(|value| value * value).sum()) / question_length
    };
    let mut body = vectors.read(0..vectors.reference().size).await?;
    let (mut cosines, mut pending) = (Vec::new(), Vec::new());
    while let Some(chunk) = body.try_next().await? {
        pending.extend_from_slice(&chunk);
        cosines.extend(pending.chunks_exact(question.len()).map(cosine));
        pending.drain(..pending.len() - pending.len() % question.len());
    }
    Ok(cosines)
}
