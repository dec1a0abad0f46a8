//! Something scarce, shared out among those who want it: workers, sandboxes, bytes of memory.

use std::{collections::HashMap, sync::Arc};

use parking_lot::{Mutex, MutexGuard};
use tokio::sync::oneshot;

/// A quarter is kept for those who hold little. When some comes free, it goes to the one who holds least.
#[derive(Clone)]
pub struct Shares(Arc<Mutex<State>>);

pub struct Want {
    holder: String,
    amount: u64,
    is_slow: bool,
    ceiling: u64,
}

impl Want {
    pub fn new(holder: impl Into<String>, amount: u64) -> Self {
        Self { holder: holder.into(), amount, is_slow: false, ceiling: u64::MAX }
    }

    /// What will be held for long gets none of what is kept.
    pub fn slow(self, is_slow: bool) -> Self {
        Self { is_slow, ..self }
    }

    /// It waits while its holder would have more than this in all.
    pub fn within(self, ceiling: u64) -> Self {
        Self { amount: self.amount.min(ceiling), ceiling, ..self }
    }
}

/// Given back when it is dropped.
pub struct Share {
    shares: Shares,
    holder: String,
    amount: u64,
}

struct State {
    free: u64,
    kept: u64,
    /// The most that one holder may have, and still draw on what is kept.
    little: u64,
    most: u64,
    held: HashMap<String, u64>,
    waiting: Vec<(Want, oneshot::Sender<Share>)>,
}

impl State {
    fn holds(&self, holder: &str) -> u64 {
        self.held.get(holder).copied().unwrap_or(0)
    }

    fn allows(&self, Want { holder, amount, is_slow, ceiling }: &Want) -> bool {
        let in_all = self.holds(holder) + amount;
        let is_modest = !is_slow && in_all <= self.little;
        in_all <= *ceiling && self.free >= amount + if is_modest { 0 } else { self.kept }
    }
}

impl Shares {
    pub fn new(total: u64) -> Self {
        let kept = if total > 1 { total.div_ceil(4) } else { 0 };
        let (held, waiting) = Default::default();
        Self(Arc::new(Mutex::new(State {
            free: total,
            kept,
            little: (kept / 4).max(1),
            most: total - kept,
            held,
            waiting,
        })))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock()
    }

    /// The most that one holder can have.
    pub fn most(&self) -> u64 {
        self.state().most
    }

    /// Waits for as long as it takes. More than [`Self::most`] is taken as that.
    pub async fn take(&self, mut want: Want) -> Share {
        let (sender, receiver) = oneshot::channel();
        {
            let mut state = self.state();
            want.amount = want.amount.min(state.most);
            // None who wait can be served, or they would have been, so nobody is passed over.
            if state.allows(&want) {
                return self.grant(&mut state, want);
            }
            state.waiting.push((want, sender));
        }
        receiver.await.expect("a want that is still awaited stays in the queue")
    }

    /// Nothing, if it would have to wait.
    pub fn try_take(&self, want: Want) -> Option<Share> {
        let mut state = self.state();
        state.allows(&want).then(|| self.grant(&mut state, want))
    }

    fn grant(&self, state: &mut State, Want { holder, amount, .. }: Want) -> Share {
        state.free -= amount;
        *state.held.entry(holder.clone()).or_default() += amount;
        Share { shares: self.clone(), holder, amount }
    }

    fn hand_out(&self) {
        let mut granted = Vec::new();
        let mut state = self.state();
        state.waiting.retain(|(_, sender)| !sender.is_closed());
        loop {
            let allowed = state.waiting.iter().enumerate().filter(|(_, (want, _))| state.allows(want));
            let Some((index, _)) = allowed.min_by_key(|(_, (want, _))| (want.is_slow, state.holds(&want.holder)))
            else {
                break;
            };
            let (want, sender) = state.waiting.remove(index);
            granted.push((sender, self.grant(&mut state, want)));
        }
        // A share that nobody awaits any more is dropped here, which takes the lock.
        drop(state);
        granted.into_iter().for_each(|(sender, share)| drop(sender.send(share)));
    }
}

impl Share {
    pub fn holder(&self) -> &str {
        &self.holder
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        let mut state = self.shares.state();
        state.free += self.amount;
        match state.holds(&self.holder) - self.amount {
            0 => state.held.remove(&self.holder),
            left => state.held.insert(self.holder.clone(), left),
        };
        drop(state);
        self.shares.hand_out();
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    fn one(holder: &str, is_slow: bool) -> Want {
        Want::new(holder, 1).slow(is_slow)
    }

    #[test]
    fn what_is_free_is_never_refused_while_other_threads_take_and_give_back() {
        let shares = Shares::new(100);
        std::thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| (0..20_000).for_each(|_| assert!(shares.try_take(one("a", false)).is_some())));
            }
        });
    }

    #[test]
    fn a_holder_stops_at_their_ceiling() {
        let shares = Shares::new(100);
        let held: Vec<Share> = std::iter::from_fn(|| shares.try_take(Want::new("a", 10).within(30))).collect();
        assert_eq!(held.len(), 3);
        assert!(shares.try_take(Want::new("b", 10).within(30)).is_some());
    }

    #[test]
    fn one_holder_leaves_room_for_another_who_is_also_next() {
        let shares = Shares::new(4);
        let mut greedy: Vec<Share> = std::iter::from_fn(|| shares.try_take(one("a", false))).collect();
        assert_eq!(greedy.len(), 3);
        assert!(shares.try_take(one("b", true)).is_none());
        assert!(shares.try_take(one("b", false)).is_some());

        let (mut earlier, mut later) = (shares.take(one("a", true)).boxed(), shares.take(one("b", true)).boxed());
        assert!((&mut earlier).now_or_never().is_none() && (&mut later).now_or_never().is_none());
        greedy.pop();
        let granted = later.now_or_never();
        assert!(granted.is_some() && earlier.now_or_never().is_none());
    }
}
