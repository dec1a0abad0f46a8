//! `attachd user`

use attachd_core::{Error, ErrorKind, Result};
use attachd_store::{Store, User};

use super::print;
use crate::Config;

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Make a user, and print their token. Works while the server runs
    Add {
        /// The user's name
        name: String,
    },
    /// Print each user's name, DID and storage
    List,
    /// Print a new token for a user. Only hashes are stored, so an old one cannot be shown again
    Token {
        /// The user's name or DID
        name: String,
        /// First end all their other tokens and browser sessions
        #[arg(long)]
        revoke_others: bool,
    },
    /// Remove a user, with all their conversations and files
    Remove {
        /// The user's name or DID
        name: String,
    },
}

pub(super) async fn find(store: &Store, name: &str) -> Result<User> {
    store
        .user(name)
        .await?
        .ok_or_else(|| Error::new(ErrorKind::NotFound, format!("There is no user {name}. See `attachd user list`.")))
}

pub(super) async fn run(command: Command, config: Config) -> Result<()> {
    let store = Store::open(&config.store_options()).await?;
    match command {
        Command::Add { name } => print(store.add_token(&store.add_user(&name).await?.did, None).await? + "\n"),
        Command::List => store
            .users()
            .await?
            .iter()
            .try_for_each(|user| print(format!("{}\t{}\t{}\n", user.name, user.did, user.storage.as_str()))),
        Command::Token { name, revoke_others } => {
            let user = find(&store, &name).await?;
            if revoke_others {
                store.revoke_tokens(&user.did).await?;
            }
            print(store.add_token(&user.did, None).await? + "\n")
        }
        Command::Remove { name } => store.remove_user(&find(&store, &name).await?.did).await,
    }
}
