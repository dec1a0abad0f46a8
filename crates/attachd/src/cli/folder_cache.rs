//! Where `attachd mcp` keeps what it has read of some folders, between its runs.

use std::{
    fs,
    os::unix::fs::DirBuilderExt,
    path::Path,
    sync::Arc,
    time::{Duration, SystemTime},
};

use attachd_core::{Cid, Ingester, Result};
use attachd_store::{About, Door, Storage, Sweep, Users};

use crate::{
    App, Config,
    account::Account,
    background,
    config::{self, Quota},
    folders::{Folders, Keeping, Mirror},
};

/// The cache of folders that no run has served for this long is deleted.
const UNUSED_TIME: Duration = Duration::from_secs(30 * 86_400);
/// What a killed run left half stored goes after this. Another run may be storing it still.
const UNFINISHED_TIME: Duration = Duration::from_secs(600);
const USER: &str = "did:attachd:folders";

/// Several runs may have the same one open.
pub(super) async fn open(folders: Folders, config: Config, ingesters: Vec<Arc<dyn Ingester>>) -> Result<Mirror> {
    let all = attachd_read::cache_folder().join("folders");
    let data_dir = all.join(hex::encode(&Cid::of(folders.key().as_bytes()).sha256()[..12]));
    fs::DirBuilder::new().recursive(true).mode(0o700).create(&data_dir)?;
    fs::File::open(&data_dir)?.set_modified(SystemTime::now())?;

    let storage = config::Storage { quota_bytes: Some(Quota::Unlimited), ..Default::default() };
    let mut config = Config { data_dir, storage, ..config };
    config.ingest.hidden.push(all.clone());
    let app = App::open(config, ingesters).await?;
    let account =
        Account::new(&app, Users::of(&app.store).ensure(&USER.parse()?, "me", Storage::Local).await?, Door::CHAT)?;
    let collections = account.documents.collections()?;
    if collections.list().await?.is_empty() {
        collections.create(&About::default()).await?;
    }
    // Two first runs at once both take the oldest.
    let collection = collections.list().await?.pop().ok_or_else(|| attachd_core::Error::not_found("collection"))?;

    background::fill_collections(&app);
    tokio::task::spawn_blocking(move || delete_unused(&all));
    tokio::spawn(async move { background::sweeper(&app).sweep(UNFINISHED_TIME, Sweep::Remove, &|_| {}).await });
    Ok(Mirror { account, collection, folders, keeping: Keeping::Links })
}

fn delete_unused(all: &Path) {
    let idle_time = |cache: &fs::DirEntry| cache.metadata().ok()?.modified().ok()?.elapsed().ok();
    for cache in fs::read_dir(all).into_iter().flatten().flatten().filter(|it| idle_time(it) > Some(UNUSED_TIME)) {
        let _ = fs::remove_dir_all(cache.path());
    }
}
