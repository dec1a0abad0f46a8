//! `attachd mcp`

use std::{path::PathBuf, sync::Arc};

use attachd_core::{Error, Ingester, Result};
use rmcp::ServiceExt;
use tokio::signal::unix::{SignalKind, signal};

use super::folder_cache;
use crate::{
    Config,
    folders::Folders,
    mcp::{FolderShelf, Server},
};

#[derive(clap::Args)]
pub(super) struct Args {
    /// The folders whose files may be read
    #[arg(value_name = "DIR", default_value = ".")]
    folders: Vec<PathBuf>,
}

pub(super) async fn run(args: Args, config: Config, ingesters: Vec<Arc<dyn Ingester>>) -> Result<()> {
    let folders = Folders::new(&args.folders)?;
    let mirror = folder_cache::open(folders, config, ingesters).await?;
    let app = mirror.account.app.clone();
    let serve = async {
        let running =
            Server::new(mirror.account.clone(), FolderShelf::new(mirror)).serve(rmcp::transport::stdio()).await;
        running
            .map_err(|_| Error::invalid("The client did not begin as MCP does."))?
            .waiting()
            .await
            .map_err(Error::internal)
    };
    let mut terminate = signal(SignalKind::terminate())?;
    let ended = tokio::select! {
        ended = serve => ended.map(drop),
        _ = tokio::signal::ctrl_c() => Ok(()),
        _ = terminate.recv() => Ok(()),
    };
    app.wind_down().await;
    ended
}
