//! Connections that have no user to charge: idle ones, and those whose request has not signed in.
//! Past a limit the oldest are closed, so that strangers who stall cannot keep out those who come later.

use std::{collections::BTreeMap, sync::Arc};

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use super::BUFFER_BYTES;

const MOST_BYTES: usize = 32 << 20;
/// A connection's task and its smallest buffer.
const LEAST_BYTES: usize = 16 << 10;

#[derive(Clone, Default)]
pub(super) struct Lobby(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    /// By their tickets, which rise.
    waiting: BTreeMap<u64, Waiting>,
    last_ticket: u64,
    bytes: usize,
}

struct Waiting {
    bytes: usize,
    evicted: CancellationToken,
}

/// One connection. Each request has it as an extension.
pub(crate) struct Guest {
    lobby: Lobby,
    visit: Mutex<Visit>,
    pub(super) evicted: CancellationToken,
}

#[derive(Default)]
struct Visit {
    /// It has one while it is in the lobby.
    ticket: Option<u64>,
    /// A buffer grows with what is read, and does not shrink.
    buffer_bytes: usize,
}

impl State {
    fn put(&mut self, ticket: u64, waiting: Waiting) {
        self.remove(ticket);
        self.bytes += waiting.bytes;
        self.waiting.insert(ticket, waiting);
        while self.bytes > MOST_BYTES
            && let Some((_, oldest)) = self.waiting.pop_first()
        {
            self.bytes -= oldest.bytes;
            oldest.evicted.cancel();
        }
    }

    fn remove(&mut self, ticket: u64) {
        self.bytes -= self.waiting.remove(&ticket).map_or(0, |waiting| waiting.bytes);
    }
}

impl Lobby {
    pub(super) fn admit(&self) -> Guest {
        let guest = Guest { lobby: self.clone(), visit: Mutex::default(), evicted: CancellationToken::new() };
        guest.enter();
        guest
    }
}

impl Guest {
    pub(super) fn enter(&self) {
        self.leave();
        let mut visit = self.visit.lock();
        let mut state = self.lobby.0.lock();
        state.last_ticket += 1;
        let ticket = state.last_ticket;
        visit.ticket = Some(ticket);
        state.put(ticket, self.waiting(&visit));
    }

    pub(crate) fn leave(&self) {
        if let Some(ticket) = self.visit.lock().ticket.take() {
            self.lobby.0.lock().remove(ticket);
        }
    }

    pub(super) fn has_read(&self, bytes: usize) {
        let mut visit = self.visit.lock();
        visit.buffer_bytes = BUFFER_BYTES.min(visit.buffer_bytes + bytes);
        if let Some(ticket) = visit.ticket {
            self.lobby.0.lock().put(ticket, self.waiting(&visit));
        }
    }

    fn waiting(&self, visit: &Visit) -> Waiting {
        Waiting { bytes: LEAST_BYTES + visit.buffer_bytes, evicted: self.evicted.clone() }
    }
}

impl Drop for Guest {
    fn drop(&mut self) {
        self.leave();
    }
}

/// Puts a connection back in the lobby when it is dropped, which is when its answer has been sent.
pub(super) struct Returning(pub(super) Arc<Guest>);

impl Drop for Returning {
    fn drop(&mut self) {
        self.0.enter();
    }
}
