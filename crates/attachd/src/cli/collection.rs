//! `attachd collection`

use std::{path::PathBuf, sync::Arc, time::Duration};

use attachd_core::{Error, Ingester, Result};
use attachd_documents::Collection;
use attachd_store::{About, Door, Item, ItemState, User, Users};

use super::{print, progress, user};
use crate::{
    App, Config,
    account::Account,
    folders::{Folders, Keeping, MAX_LISTED, Mirror},
};

const LOOK_PERIOD: Duration = Duration::from_millis(100);

#[derive(clap::Args)]
pub(super) struct Args {
    /// Whose collections [default: the only user]
    #[arg(long, global = true, value_name = "NAME")]
    user: Option<String>,
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Fill a collection from a folder, and print its id. Run it again to follow the folder's changes
    Add {
        /// The collection's name or id. One is made if there is none of this name
        name: String,
        /// The folder, whose hidden files are left out
        #[arg(value_name = "DIR")]
        folder: PathBuf,
    },
    /// Print each collection's id, name, and how many of its files are read
    List,
    /// Delete a collection, with the files that nothing else holds
    Remove {
        /// The collection's name or id
        name: String,
    },
}

/// False if a file could not be opened.
pub(super) async fn run(args: Args, config: Config, ingesters: Vec<Arc<dyn Ingester>>) -> Result<bool> {
    let app = App::open(config, ingesters).await?;
    let account = Account::new(&app, owner(&app, args.user).await?, Door::CHAT)?;
    let collections = account.documents.collections()?;
    match args.command {
        Command::Add { name, folder } => return add(account, name, Folders::new(&[folder])?).await,
        Command::Remove { name } => account.deletion().collection(&collections.find(&name).await?).await?,
        Command::List => {
            for collection in collections.list().await? {
                let (counts, id) = (collection.items.counts(None).await?, &collection.record.id);
                print(format!("{id}\t{}\t{} of {}\n", collection.name(), counts.ready, counts.total()))?;
            }
        }
    }
    Ok(true)
}

async fn owner(app: &App, name: Option<String>) -> Result<User> {
    if let Some(name) = name {
        return user::find(&app.store, &name).await;
    }
    match &Users::of(&app.store).all().await?[..] {
        [only] => Ok(only.clone()),
        [] => Err(Error::invalid("There is no user yet. Start `attachd serve` once, or run `attachd user add NAME`.")),
        _ => Err(Error::invalid("There are several users. Say whose collection it is, with --user NAME.")),
    }
}

async fn add(account: Account, name: String, folders: Folders) -> Result<bool> {
    let files = folders.list().await?;
    if files.len() == MAX_LISTED {
        return Err(Error::invalid(format!("The folder must have fewer than {MAX_LISTED} files.")));
    }
    let collections = account.documents.collections()?;
    let collection = match attachd_store::unless_gone(collections.find(&name).await)? {
        Some(collection) => collection,
        None => collections.create(&About { name, ..About::default() }).await?,
    };
    let mirror = Mirror { account, collection: collection.clone(), folders, keeping: Keeping::Copies };
    let before = collection.items.all().await?;
    let changes = mirror.changes(&files, &before);
    let (new, gone) = (changes.new.len(), changes.gone.len());

    let bar = progress::bar("Reading", Some((before.len() + new) as u64));
    let show = async |is_last: bool| loop {
        collection.begin_filling();
        let counts = collection.items.counts(None).await?;
        bar.set_position(counts.total() - counts.waiting);
        if is_last && counts.waiting == 0 && !collection.has_to_merge().await? {
            return Ok::<_, Error>(());
        }
        tokio::time::sleep(LOOK_PERIOD).await;
    };
    let refused = tokio::select! {
        refused = mirror.apply(changes) => refused?,
        Err(error) = show(false) => return Err(error),
    };
    show(true).await?;
    drop(bar);
    mirror.account.app.wind_down().await;

    refused.iter().for_each(|(file, error)| eprintln!("{}: could not be added. {error}", file.name.escape_debug()));
    report_failures(&collection).await?;
    eprintln!("{} added, {gone} removed, {} unchanged.", new - refused.len(), files.len() - new);
    print(format!("{}\n", collection.record.id)).map(|()| refused.is_empty())
}

async fn report_failures(collection: &Collection) -> Result<()> {
    for Item { path, state, .. } in collection.items.all().await? {
        if let ItemState::Failed { message, .. } = state {
            eprintln!("{path}: could not be read. {message}");
        }
    }
    Ok(())
}
