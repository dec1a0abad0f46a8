//! One user's bodies take turns, so that many of them keep only one thread busy, and give way to other users.

use std::time::{Duration, Instant};

use attachd_core::{ByteStream, Did, Result};
use bytes::Bytes;
use futures::{StreamExt, stream};
use parking_lot::Mutex;
use tokio::sync::OwnedMutexGuard;

use crate::{Locks, Owned};

/// While others are active, a user's queue of bodies rests after each stretch. That leaves it about a gigabit a second.
const STRETCH_BYTES: usize = 256 << 10;
const REST: Duration = Duration::from_millis(1);
const ACTIVE_TIME: Duration = Duration::from_millis(500);

#[derive(Default)]
pub(crate) struct Receiving {
    turns: Locks,
    /// The last two users who wrote anything, newest first.
    writers: Mutex<[Option<(Did, Instant)>; 2]>,
}

impl Receiving {
    pub(crate) fn note_write(&self, user: &Did) {
        let mut writers = self.writers.lock();
        if writers[0].as_ref().is_some_and(|(last, _)| last != user) {
            writers.swap(0, 1);
        }
        writers[0] = Some((user.clone(), Instant::now()));
    }

    fn should_give_way(&self, user: &Did) -> bool {
        let writers = self.writers.lock();
        let is_another_active = writers.iter().flatten().any(|(it, when)| it != user && when.elapsed() < ACTIVE_TIME);
        is_another_active && self.turns.is_awaited(user.as_str())
    }
}

struct InTurn {
    body: ByteStream,
    owner: Owned,
    /// Held while a chunk is taken in, which is until the next is asked for.
    turn: Option<OwnedMutexGuard<()>>,
    since_rest: usize,
}

pub(crate) fn in_turn(body: ByteStream, owner: Owned) -> ByteStream {
    stream::unfold(InTurn { body, owner, turn: None, since_rest: 0 }, InTurn::next).boxed()
}

impl InTurn {
    async fn next(mut self) -> Option<(Result<Bytes>, Self)> {
        self.turn = None;
        let chunk = self.body.next().await?;
        let (receiving, user) = (&self.owner.store.receiving, &self.owner.did);
        self.turn = Some(receiving.turns.lock(user.as_str()).await);
        self.since_rest += chunk.as_ref().map_or(0, Bytes::len);
        if self.since_rest >= STRETCH_BYTES && receiving.should_give_way(user) {
            self.since_rest = 0;
            tokio::time::sleep(REST).await;
        }
        Some((chunk, self))
    }
}
