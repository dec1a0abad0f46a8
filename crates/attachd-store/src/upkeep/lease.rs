//! Work that one node does at a time.

use std::time::Duration;

use attachd_core::Result;

use crate::{Store, catalog::Catalog, clock, sql};

/// The right to do some work, until a time. If its node dies, another takes over then.
pub struct Lease {
    db: Catalog,
    name: String,
}

impl Lease {
    /// Takes the lease called `name` for `span`, if nobody has it.
    pub async fn take(store: &Store, name: &str, span: Duration) -> Result<Option<Self>> {
        let take =
            "INSERT INTO leases VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET until = $2 WHERE leases.until < $3";
        let is_taken = store.db.run(sql!(take, name, clock::after(span), clock::now())).await? > 0;
        Ok(is_taken.then(|| Self { db: store.db.clone(), name: name.to_owned() }))
    }

    /// Makes it last for `span` from now.
    pub async fn extend(&self, span: Duration) -> Result<()> {
        self.db.run(sql!("UPDATE leases SET until = $2 WHERE name = $1", self.name, clock::after(span))).await.map(drop)
    }

    pub async fn end(self) -> Result<()> {
        self.db.run(sql!("DELETE FROM leases WHERE name = $1", self.name)).await.map(drop)
    }
}
