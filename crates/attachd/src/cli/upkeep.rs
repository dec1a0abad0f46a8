//! Commands that look after the store.

use std::time::Duration;

use attachd_core::{Error, Result};
use attachd_store::{Copier, Options, Store, Sweep, Sweeper, Swept, clock};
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
    let store = open(&config.store_options()).await?;
    let bar = progress::bar("Sweeping", None);
    let (mode, verb) = if args.dry_run { (Sweep::DryRun, "Would remove") } else { (Sweep::Remove, "Removed") };
    let show = |so_far: Swept| bar.set_message(format!("Sweeping: {} blobs", so_far.blobs));
    let swept = Sweeper::new(&store, config.clients.response_time()).sweep(args.older_than, mode, &show).await?;
    drop(bar);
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
    let store = open(&config.store_options()).await?;
    let actor = match args.user {
        Some(name) if !name.starts_with("did:") => Some(user::find(&store, &name).await?.did.to_string()),
        did => did,
    };
    let mut after = args.since.map_or(0, clock::ago);
    loop {
        let page = store.audit.after(after, actor.as_deref()).await?;
        let Some(last) = page.last() else { return Ok(()) };
        after = last.at;
        for entry in page {
            let mut line = serde_json::json!(entry);
            line["time"] = clock::rfc3339(entry.at).into();
            print(format!("{line}\n"))?;
        }
    }
}

/// False if it found a fault.
pub(super) async fn verify(store: &Store) -> Result<bool> {
    let bar = progress::bar("Verifying", None);
    let verified = attachd_store::verify(store, &|so_far, fault| match fault {
        Some(fault) => drop(bar.suspend(|| print(format!("{fault}\n")))),
        None => bar.set_message(format!("Verifying: {} blobs", so_far.blobs)),
    })
    .await?;
    drop(bar);
    let outcome = if verified.faults == 0 { "all sound".to_owned() } else { format!("{} faults", verified.faults) };
    print(format!(
        "Checked {} blobs ({}) and {} messages: {outcome}.\n",
        verified.blobs,
        DecimalBytes(verified.bytes),
        verified.messages
    ))?;
    Ok(verified.faults == 0)
}

#[derive(clap::Args)]
pub(super) struct CopyArgs {
    /// An empty PostgreSQL database [default: storage.database]
    #[arg(long, value_name = "URL")]
    database: Option<String>,
    /// s3://BUCKET/PREFIX [default: storage.blobs]
    #[arg(long, value_name = "URL")]
    blobs: Option<String>,
}

pub(super) async fn copy(args: CopyArgs, config: Config) -> Result<bool> {
    let local = Options { data_dir: config.data_dir.clone(), ..Options::default() };
    let target = Options {
        database: args.database.or(config.storage.database),
        blobs: args.blobs.or(config.storage.blobs),
        ..local.clone()
    };
    if target.database.is_none() && target.blobs.is_none() {
        return Err(Error::invalid("Say where to: give --database, --blobs or both."));
    }
    let from = open(&local).await?;
    let _claim = from.claim().map_err(|_| Error::invalid("Stop the server first, so that the copy is whole."))?;
    let to = Store::open(&target).await?;
    let copier = Copier { from: &from, to: &to };
    copier.check_target().await?;
    let bar = progress::bar("Copying", None);
    if target.blobs.is_some() {
        copier
            .copy_objects(&|| {
                bar.inc(1);
                bar.set_message(format!("Copying: {} objects", bar.position()));
            })
            .await?;
    }
    copier.copy_rows().await?;
    drop(bar);
    let is_sound = verify(&to).await?;
    if is_sound {
        print("Copied. Point `storage` at the copy, and start the server. The data directory is as it was.\n")?;
    }
    Ok(is_sound)
}

/// The store, which must exist: a mistyped directory is not made, and reported as sound.
pub(super) async fn open(options: &Options) -> Result<Store> {
    if options.database.is_none() && !options.data_dir.join("catalog.db").exists() {
        return Err(Error::invalid(format!(
            "There is no installation in {}. Check --data-dir.",
            options.data_dir.display()
        )));
    }
    Store::open(options).await
}
