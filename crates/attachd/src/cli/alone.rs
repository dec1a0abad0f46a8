//! A user with a store of their own, for a command that needs no server and leaves nothing in the server's.

use std::sync::Arc;

use attachd_core::{Ingester, Result};
use attachd_store::{Door, Users};
use tempfile::TempDir;

use crate::{App, Config, account::Account};

pub(super) struct Alone {
    pub(super) account: Account,
    /// Removed with this.
    _folder: TempDir,
}

impl Alone {
    pub(super) async fn open(config: Config, ingesters: Vec<Arc<dyn Ingester>>) -> Result<Self> {
        let folder = tempfile::Builder::new().prefix("attachd-").tempdir()?;
        let mut config = Config { data_dir: folder.path().join("data"), storage: Default::default(), ..config };
        config.ingest.hidden.push(folder.path().to_owned());
        let app = App::open(config, ingesters).await?;
        Ok(Self { account: Account::new(&app, Users::of(&app.store).add("me").await?, Door::CHAT)?, _folder: folder })
    }
}
