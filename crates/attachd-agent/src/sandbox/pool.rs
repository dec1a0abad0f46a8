//! Sandboxes that last between the calls and turns of a conversation.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::{Duration, Instant},
};

use attachd_core::{Cid, Error, ErrorKind, Part, Result};
use attachd_documents::ConversationDocuments;
use attachd_limits::{Share, Shares, Want};
use parking_lot::{Mutex, MutexGuard};
use tokio::sync::OnceCell;

use super::{EXPIRED, Ran, Sandbox, SandboxProvider, SandboxSettings, staging::Staged};
use crate::attachments::Attachment;

const PROBE_PERIOD: Duration = Duration::from_secs(60);
const PROBE: &str = "import importlib.util\n\
    print(*filter(importlib.util.find_spec, 'pandas numpy matplotlib scipy sklearn statsmodels seaborn polars \
    pyarrow duckdb sympy openpyxl xlrd docx pptx pypdf reportlab PIL bs4 lxml yaml'.split()))";

#[derive(Clone)]
pub(crate) struct Sandboxes {
    pub(crate) settings: SandboxSettings,
    shared: Arc<Shared>,
}

struct Shared {
    provider: Box<dyn SandboxProvider>,
    libraries: OnceCell<Vec<String>>,
    /// Why the last probe failed, which may pass.
    fault: Mutex<Option<(Instant, Error)>>,
    idle: Mutex<HashMap<String, (Instant, Open)>>,
    places: Shares,
}

struct Open {
    sandbox: Box<dyn Sandbox>,
    staged: Staged,
    /// Every file that it has had, those that it made too.
    files: HashSet<Cid>,
    documents: ConversationDocuments,
    /// The conversation's runs so far. If it has more, they ran elsewhere and this one is stale.
    runs: usize,
    place: Share,
}

/// A turn's hold on its conversation's sandbox.
pub(crate) struct Lease {
    sandboxes: Sandboxes,
    key: Option<String>,
    open: Option<Open>,
    runs: usize,
}

impl Sandboxes {
    pub(crate) fn new(settings: SandboxSettings, provider: Box<dyn SandboxProvider>) -> Self {
        let places = Shares::new(settings.sessions as u64);
        Self {
            settings,
            shared: Arc::new(Shared {
                provider,
                libraries: OnceCell::new(),
                fault: Mutex::default(),
                idle: Mutex::default(),
                places,
            }),
        }
    }

    /// The data libraries that the sandbox has, or why there is no sandbox.
    pub(crate) async fn libraries(&self) -> Result<&[String]> {
        let probe = async || {
            if !self.settings.enabled {
                return Err(Error::invalid("It is turned off by sandbox.enabled."));
            }
            let fault = || self.shared.fault.lock();
            if let Some((_, error)) = fault().as_ref().filter(|(when, _)| when.elapsed() < PROBE_PERIOD) {
                return Err(error.clone());
            }
            let ran = async { self.shared.provider.start().await?.run(PROBE, 0).await }.await;
            let ran = ran.inspect_err(|error| *fault() = Some((Instant::now(), error.clone())))?;
            Ok(ran.output.split_whitespace().filter(|_| !ran.failed).map(str::to_owned).collect())
        };
        self.shared.libraries.get_or_try_init(probe).await.map(Vec::as_slice)
    }

    fn idle(&self) -> MutexGuard<'_, HashMap<String, (Instant, Open)>> {
        self.shared.idle.lock()
    }

    /// Without a `key`, the sandbox ends with the turn.
    pub(crate) fn lease(&self, key: Option<&str>, runs: usize) -> Lease {
        let open = key.and_then(|key| self.idle().remove(key)).map(|(_, open)| open).filter(|open| open.runs == runs);
        Lease { sandboxes: self.clone(), key: key.map(str::to_owned), open, runs }
    }

    fn end(&self, key: &str) {
        self.idle().remove(key);
    }

    /// For a program that is ending.
    pub(crate) async fn end_all(&self) {
        self.idle().clear();
        self.shared.provider.settle().await;
    }

    /// Ends the idle sandboxes that have a file which their conversation has lost, by any node or command.
    pub(crate) async fn end_outdated(&self) -> Result<()> {
        let described =
            |(key, (_, open)): (&String, &(Instant, Open))| (key.clone(), open.documents.clone(), open.files.clone());
        let all: Vec<_> = self.idle().iter().map(described).collect();
        for (key, documents, files) in all {
            if !documents.still_has(&files).await? {
                self.end(&key);
            }
        }
        Ok(())
    }

    pub(crate) fn end_idle(&self) {
        self.idle().retain(|_, (since, _)| since.elapsed().as_secs() < self.settings.idle_seconds);
    }

    /// When the user can have no further place, the sandbox that has been idle longest gives way: their own first.
    async fn start(&self, documents: &ConversationDocuments, runs: usize) -> Result<Open> {
        let owner = documents.owner();
        for _ in 0..300 {
            if let Some(place) = self.shared.places.try_take(Want::new(owner, 1)) {
                let (sandbox, documents) = (self.shared.provider.start().await?, documents.clone());
                return Ok(Open { sandbox, staged: Staged::default(), files: HashSet::new(), documents, runs, place });
            }
            let rank = |(since, open): &(Instant, Open)| (open.place.holder() != owner, *since);
            let oldest = self.idle().iter().min_by_key(|(_, idle)| rank(idle)).map(|(key, _)| key.clone());
            match oldest {
                Some(key) => self.end(&key),
                None => tokio::time::sleep(Duration::from_millis(100)).await,
            }
        }
        Err(Error::new(ErrorKind::Unavailable, "Every sandbox is busy."))
    }
}

impl Lease {
    /// Runs code over these attachments, and says whether the sandbox is new. Cancelled, it ends the sandbox.
    pub(crate) async fn run(
        &mut self,
        attachments: &[&Attachment],
        documents: &ConversationDocuments,
        code: &str,
        most_files: usize,
    ) -> Result<(bool, Ran)> {
        self.runs += 1;
        // A file that is no longer the conversation's may be in any variable.
        if let Some(kept) = self.open.take().filter(|open| open.staged.is_within(attachments))
            && (self.key.is_none() || documents.still_has(&kept.files).await?)
        {
            match self.run_in(kept, false, attachments, documents, (code, most_files)).await {
                Err(error) if error.code() == Some(EXPIRED) => {}
                ran => return Ok((false, ran?)),
            }
        }
        let open = self.sandboxes.start(documents, self.runs).await?;
        Ok((true, self.run_in(open, true, attachments, documents, (code, most_files)).await?))
    }

    /// For the files that the last run made, once they are stored.
    pub(crate) fn note_made(&mut self, parts: &[Part]) {
        let made = parts.iter().filter_map(Part::attachment).map(|(blob, _)| blob.cid);
        self.open.iter_mut().for_each(|open| open.files.extend(made.clone()));
    }

    /// Every file that the sandbox has had.
    pub(crate) fn files(&self) -> Vec<Cid> {
        let mut files: Vec<Cid> = self.open.iter().flat_map(|open| &open.files).copied().collect();
        files.sort();
        files
    }

    async fn run_in(
        &mut self,
        mut open: Open,
        is_new: bool,
        attachments: &[&Attachment],
        documents: &ConversationDocuments,
        (code, most_files): (&str, usize),
    ) -> Result<Ran> {
        for attachment in attachments {
            open.files.insert(attachment.blob.cid);
            if !attachment.is_output {
                open.staged.add(&mut *open.sandbox, attachment, documents, code).await?;
            } else if is_new {
                open.sandbox.restore(&attachment.path(), documents.read(&attachment.blob).await?).await?;
            }
        }
        let ran = open.sandbox.run(code, most_files).await?;
        open.runs = self.runs;
        self.open = Some(open);
        Ok(ran)
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if let Some((key, open)) = self.key.take().zip(self.open.take()) {
            self.sandboxes.idle().insert(key, (Instant::now(), open));
        }
    }
}
