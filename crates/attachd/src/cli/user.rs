//! `attachd user`

use std::time::Duration;

use attachd_atproto::{Atproto, Migration};
use attachd_core::{Error, ErrorKind, Result};
use attachd_store::{Storage, Store, Token, Tokens, User, Users};

use super::{print, progress};
use crate::{Config, clock};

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
        /// What it is for, to know it by in the list
        #[arg(long = "name", value_name = "TEXT")]
        label: Option<String>,
        /// How long it works, such as 90d [default: until it is revoked]
        #[arg(long, value_name = "AGE", value_parser = humantime::parse_duration)]
        expires: Option<Duration>,
    },
    /// Print a user's tokens and browser sessions, with the last use of each
    Tokens {
        /// The user's name or DID
        name: String,
    },
    /// End one token, and the browser sessions that were begun with it
    Revoke {
        /// The user's name or DID
        name: String,
        /// The token's id or name, as `attachd user tokens` prints it
        token: String,
    },
    /// Move a local user's conversations and their files to a PDS with spaces. Run it again to resume
    Migrate {
        /// The user's name or DID
        name: String,
        /// The user whose PDS takes them, who must have signed in with atproto [default: the same user]
        #[arg(long, value_name = "NAME")]
        to: Option<String>,
        /// Go on though this puts what they keep through other doors out of their reach
        #[arg(long)]
        force: bool,
    },
    /// Remove a user, with all their conversations and files
    Remove {
        /// The user's name or DID
        name: String,
    },
}

pub(super) async fn find(store: &Store, name: &str) -> Result<User> {
    let unknown = || Error::new(ErrorKind::NotFound, format!("There is no user {name}. See `attachd user list`."));
    Users::of(store).find(name).await?.ok_or_else(unknown)
}

pub(super) async fn run(command: Command, config: Config) -> Result<()> {
    let options = config.store_options();
    let store = match command {
        Command::Add { .. } => Store::open(&options).await?,
        _ => super::upkeep::open(&options).await?,
    };
    let users = Users::of(&store);
    let tokens = Tokens::of(&store);
    match command {
        Command::Add { name } => print(tokens.add(&users.add(&name).await?.did).await? + "\n"),
        Command::List => {
            let line = |user: &User| format!("{}\t{}\t{}\n", user.name, user.did, user.storage.as_str());
            print(users.all().await?.iter().map(line).collect::<String>())
        }
        Command::Token { name, revoke_others, label, expires } => {
            let user = find(&store, &name).await?;
            if revoke_others {
                tokens.revoke_all(&user.did).await?;
            }
            print(tokens.add_named(&user.did, label.as_deref(), expires).await? + "\n")
        }
        Command::Tokens { name } => {
            let lines: String = tokens.list(&find(&store, &name).await?.did).await?.iter().map(token_line).collect();
            print(format!("id\tname\tmade\tlast used\texpires\n{lines}"))
        }
        Command::Revoke { name, token } => tokens.revoke(&find(&store, &name).await?.did, &token).await,
        Command::Migrate { name, to, force } => {
            migrate(&store, &config, &name, to.as_deref().unwrap_or(&name), force).await
        }
        Command::Remove { name } => users.remove(&find(&store, &name).await?.did).await,
    }
}

fn token_line(token: &Token) -> String {
    let name = token.name.as_deref().unwrap_or(if token.is_session { "(browser)" } else { "-" });
    let times = [token.created_at, token.used_at, token.expires_at];
    let times = times.map(|time| time.map_or_else(|| "-".to_owned(), clock::rfc3339));
    format!("{}\t{name}\t{}\n", token.id, times.join("\t"))
}

async fn migrate(store: &Store, config: &Config, name: &str, to: &str, force: bool) -> Result<()> {
    if !config.atproto.enabled {
        return Err(Error::invalid("Set atproto.enabled in the configuration first."));
    }
    let (from, to) = (find(store, name).await?, find(store, to).await?);
    if from != to && to.storage == Storage::Local {
        return Err(Error::invalid(format!("{0} is a local user too. First run: attachd user migrate {0}", to.name)));
    }
    let repo = Atproto::new(store, &config.atproto)?.repo(&to.did);
    let migration = Migration { from: store.owned_by(&from.did), to: repo };
    let others = migration.held_by_other_doors().await?;
    if from == to && to.storage == Storage::Local && others > 0 && !force {
        return Err(Error::invalid(format!(
            "{name} has {others} collections, or files or sessions at the OpenAI, Synapse or gateway door, \
             which spaces users cannot use. Delete them, or give --force."
        )));
    }
    let bar = progress::bar("Moving", None);
    let moved = match migration.run(&|skey| bar.set_message(format!("Moving {skey}"))).await {
        Err(error) if error.kind() == ErrorKind::Unauthorized => {
            let message = format!("{} must first sign in with atproto, from a PDS with spaces.", to.name);
            return Err(Error::invalid(message));
        }
        moved => moved?,
    };
    drop(bar);
    for skey in &moved.incomplete {
        print(format!(
            "The PDS refused a file of conversation {skey}. The copy has a note in its place, and the original is \
             kept here. Run this again when the PDS will take it.\n"
        ))?;
    }
    print(format!("Moved {} conversations and {} blobs to the PDS of {}.\n", moved.conversations, moved.blobs, to.name))
}
