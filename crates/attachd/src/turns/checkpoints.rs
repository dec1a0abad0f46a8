//! Keeping the words of a reply as it is written, so that they outlast the death of its node.

use std::time::Duration;

use attachd_agent::Event;
use attachd_core::Part;
use attachd_store::Record;
use tokio_util::sync::CancellationToken;

use super::{Turns, running::Running};

/// Most replies of a fast model end before the first, and cost no write.
const FIRST: Duration = Duration::from_millis(300);
const PERIOD: Duration = Duration::from_secs(1);

fn parts_of(events: &[Event]) -> Vec<Part> {
    let (mut parts, mut text) = (Vec::new(), String::new());
    for event in events {
        match event {
            Event::Delta { text: more, .. } => text += more,
            Event::Part { part, .. } => {
                text.clear();
                parts.push(Part::clone(part));
            }
            _ => {}
        }
    }
    parts.extend((!text.is_empty()).then(|| Part::text(text)));
    parts
}

impl Turns {
    /// Until `ended`. A PDS is spared this, since all users share its limit on calls. So is a preview, which could
    /// otherwise bring back a file that has just been deleted.
    pub(super) async fn checkpoint(&self, running: &Running, pending: &Record, ended: &CancellationToken) {
        let mut events = running.live.events.subscribe();
        let mut pause = FIRST;
        while self.account.documents.home().may_leave_traces() && !pending.value.is_preview() {
            let news = async {
                tokio::time::sleep(pause).await;
                events.changed().await
            };
            let Some(Ok(())) = ended.run_until_cancelled(news).await else { return };
            let mut record = pending.clone();
            record.value.parts = parts_of(&events.borrow_and_update());
            // The reply is saved whole at its end in any case.
            let _ = self.account.records().put(&running.key.skey, &[record]).await;
            pause = PERIOD;
        }
    }
}
