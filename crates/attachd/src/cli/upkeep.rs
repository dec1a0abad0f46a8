//! Commands that look after the store.

use std::time::Duration;

use attachd_core::Result;
use attachd_store::Store;
use indicatif::DecimalBytes;

use super::{print, progress};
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
