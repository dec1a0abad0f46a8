//! What OCR has read of a file so far, so that a long scan is read in stretches and no page is read twice.

use std::{
    collections::{HashMap, HashSet},
    sync::atomic::{AtomicBool, Ordering},
    time::{Duration, Instant},
};

use attachd_core::Cause;
use parking_lot::Mutex;

use super::{Sheet, Unread, past_limit};

/// Give one to [`Reader::with_memo`](crate::Reader::with_memo). If the reading is then [cut short](Self::is_cut_short),
/// read the file again with a memo of all the [notes](Self::take_notes) so far.
pub struct Memo {
    /// Each page's reading in JSON, by its key.
    known: HashMap<String, String>,
    time: Duration,
    state: Mutex<State>,
    is_cut_short: AtomicBool,
}

#[derive(Default)]
struct State {
    /// When the first new page was begun.
    began: Option<Instant>,
    begun: HashSet<String>,
    notes: String,
}

impl Memo {
    /// No page is begun once OCR has worked for `time`.
    pub fn new(notes: &str, time: Duration) -> Self {
        let known = notes.lines().filter_map(|line| line.split_once('\t'));
        Self {
            known: known.map(|(key, json)| (key.to_owned(), json.to_owned())).collect(),
            time,
            state: Mutex::default(),
            is_cut_short: AtomicBool::new(false),
        }
    }

    /// Whether some page was left for later.
    pub fn is_cut_short(&self) -> bool {
        self.is_cut_short.load(Ordering::Relaxed)
    }

    /// What has been read with it, as lines to add to the earlier notes.
    pub fn take_notes(&self) -> String {
        std::mem::take(&mut self.state.lock().notes)
    }

    pub(super) fn recall_or(
        &self,
        key: String,
        max_pages: usize,
        read: impl FnOnce() -> Result<Sheet, Unread>,
    ) -> Result<Sheet, Unread> {
        if let Some(known) = self.known.get(&key).and_then(|json| serde_json::from_str(json).ok()) {
            return known;
        }
        self.begin(&key, max_pages)?;
        let sheet = read();
        let json = serde_json::to_string(&sheet).expect("a sheet has string keys");
        self.state.lock().notes += &format!("{key}\t{json}\n");
        sheet
    }

    fn begin(&self, key: &str, max_pages: usize) -> Result<(), Unread> {
        let mut state = self.state.lock();
        if self.known.len() + state.begun.len() >= max_pages {
            return Err(past_limit(max_pages));
        }
        if state.began.is_some_and(|began| began.elapsed() >= self.time) {
            self.is_cut_short.store(true, Ordering::Relaxed);
            return Err(Unread::new(Cause::Pending, "OCR has not reached it yet"));
        }
        state.began.get_or_insert_with(Instant::now);
        state.begun.insert(key.to_owned());
        Ok(())
    }
}
