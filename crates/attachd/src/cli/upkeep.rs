//! Commands that look after the store.

use std::time::Duration;

use attachd_core::Result;
use attachd_store::{Store, clock};
use indicatif::DecimalBytes;

use super::{print, progress, user};
use crate::Config;

#[derive(clap::Args)]
pub(super) struct SweepArgs {
    /// Spare uploads younger than this, which may yet be sent. Such as 30m, 24h or 7d
    #[arg(long, default_value = "24h", value_name = "AGE", value_parser = humantime::parse_duration)]
    older_than: Duration,
    /// Count what would be removed, and remove nothing
    #[arg(long)]
    dry_run: bool,
}

pub(super) async fn sweep(args: SweepArgs, config: Config) -> Result<()> {
    let store = Store::open(&config.store_options()).await?;
    let bar = progress::bar("Sweeping", None);
    let swept = store
        .sweep(args.older_than, args.dry_run, &|so_far| bar.set_message(format!("Sweeping: {} blobs", so_far.blobs)))
        .await?;
    drop(bar);
    let verb = if args.dry_run { "Would remove" } else { "Removed" };
    print(format!("{verb} {} blobs, {}.\n", swept.blobs, DecimalBytes(swept.bytes)))
}

#[derive(clap::Args)]
pub(super) struct AuditArgs {
    /// Only this user's entries: a name, or the DID of one who has been removed
    #[arg(long, value_name = "NAME")]
    user: Option<String>,
    /// Only entries younger than this, such as 30m or 7d
    #[arg(long, value_name = "AGE", value_parser = humantime::parse_duration)]
    since: Option<Duration>,
}

pub(super) async fn audit(args: AuditArgs, config: Config) -> Result<()> {
    let store = Store::open(&config.store_options()).await?;
    let actor = match args.user {
        Some(name) if !name.starts_with("did:") => Some(user::find(&store, &name).await?.did.to_string()),
        did => did,
    };
    let mut after = args.since.map_or(0, clock::ago);
    loop {
        let page = store.audit_after(after, actor.as_deref()).await?;
        let Some(last) = page.last() else { return Ok(()) };
        after = last.at;
        for entry in page {
            let mut line = serde_json::json!(entry);
            line["time"] = clock::rfc3339(entry.at).into();
            print(format!("{line}\n"))?;
        }
    }
}
