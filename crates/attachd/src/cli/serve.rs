//! `attachd serve`

use std::{sync::Arc, time::Duration};

use attachd_agent::ProviderKind;
use attachd_core::{Error, Ingester, Result};
use attachd_store::{Tokens, User, Users};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::{
    net::TcpListener,
    signal::unix::{SignalKind, signal},
};

use super::print;
use crate::{App, Config, api, background, server};

const FIRST_USER: &str = "me";
const LINK_TIME: Duration = Duration::from_secs(3600);
const NO_MODEL: &str = "No model is connected, so `preview` replies. \
    Set OPENAI_API_KEY, ANTHROPIC_API_KEY, GEMINI_API_KEY, OPENAI_BASE_URL or OLLAMA_HOST.\n";

#[derive(clap::Args)]
pub(super) struct Args {
    /// The address to listen on [default: 127.0.0.1:7340] [env: ATTACHD_LISTEN]
    #[arg(long, value_name = "ADDR")]
    listen: Option<String>,
}

pub(super) async fn run(args: Args, config: Config, ingesters: Vec<Arc<dyn Ingester>>) -> Result<()> {
    // The usual soft limit of 1,024 open files is too few for a server's sockets.
    let maximum = getrlimit(Resource::Nofile).maximum;
    let _ = setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum });
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let listener = bind(args.listen.as_ref().unwrap_or(&config.listen)).await?;
    let app = App::open(config, ingesters).await?;
    background::start(&app).await?;
    greet(&app, &listener).await?;

    tokio::spawn(server::accept(app.clone(), listener, api::router(app.clone())));
    tokio::select! {
        _ = terminate.recv() => {}
        _ = interrupt.recv() => {}
    }
    tracing::info!("draining");
    tokio::select! {
        () = server::drain(&app) => {}
        _ = interrupt.recv() => {}
    }
    Ok(())
}

async fn bind(address: &str) -> Result<TcpListener> {
    server::listen(address).await.map_err(|error| Error::invalid(format!("Cannot listen on {address}: {error}")))
}

async fn greet(app: &App, listener: &TcpListener) -> Result<()> {
    let mut address = listener.local_addr()?;
    let mut lines = format!("attachd is listening on http://{address}\n");
    if address.ip().is_unspecified() {
        address.set_ip(std::net::Ipv4Addr::LOCALHOST.into());
    }
    let base = app
        .config
        .public_url
        .as_ref()
        .map_or_else(|| format!("http://{address}"), |url| url.origin().ascii_serialization());
    let model = app.agent.model(None)?;
    lines += &match model.kind {
        ProviderKind::Preview => NO_MODEL.to_owned(),
        kind => format!("Model: {} ({})\n", model.id, kind.as_str()),
    };
    lines += &match first_user(app).await? {
        Some(user) => format!(
            "Sign in: {base}/?token={}\n\
             That link works once, within an hour. For a token: attachd user token {FIRST_USER}\n",
            Tokens::of(&app.store).add_link(&user.did, LINK_TIME).await?
        ),
        None => "For a new token: attachd user token NAME\n".to_owned(),
    };
    print(lines)
}

/// The user that the first start makes. Of nodes that start together, one does.
async fn first_user(app: &App) -> Result<Option<User>> {
    let users = Users::of(&app.store);
    Ok(if users.exist().await? { None } else { users.add(FIRST_USER).await.ok() })
}
