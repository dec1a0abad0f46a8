//! `attachd ask`

use std::{
    fs::File,
    io::{self, Write},
    path::{Path, PathBuf},
    sync::Arc,
};

use attachd_agent::Event;
use attachd_core::{BlobRef, CheckStatus, Citation, CitationStatus, Error, FileName, Ingester, Part, Result, Status};
use attachd_documents::{ConversationDocuments, Sizes};
use futures::TryStreamExt;

use super::{alone::Alone, extract, print, progress};
use crate::{Config, account::Account, turns::Outgoing};

#[derive(clap::Args)]
pub(super) struct Args {
    /// What to ask
    question: String,
    /// The files to attach
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The model's id [default: the first configured]
    #[arg(long, value_name = "ID")]
    model: Option<String>,
    /// Have the model read every part of files that do not fit, in many calls
    #[arg(long)]
    review: bool,
    /// Where to save the files that the agent makes. None that exists is replaced
    #[arg(long, value_name = "DIR", default_value = ".")]
    out_dir: PathBuf,
}

pub(super) async fn run(args: Args, config: Config, ingesters: Vec<Arc<dyn Ingester>>) -> Result<()> {
    // The vocabulary takes as long to load as a small file takes to read.
    tokio::task::spawn_blocking(|| attachd_search::count_tokens(" "));
    let alone = Alone::open(config, ingesters).await?;
    let outcome = tokio::select! {
        outcome = ask(&alone.account, &args) => outcome,
        _ = tokio::signal::ctrl_c() => Err(Error::invalid("Interrupted.")),
    };
    alone.account.app.agent.end_all_sandboxes().await;
    outcome
}

async fn ask(account: &Account, args: &Args) -> Result<()> {
    if args.question.trim().is_empty() && args.files.is_empty() {
        return Err(Error::invalid("The question is empty."));
    }
    account.app.agent.settle().await;
    let model = account.app.agent.model(args.model.as_deref())?;
    let bar = progress::bar("Reading", Some(args.files.len() as u64));
    let mut parts = Vec::new();
    for path in &args.files {
        let part = attach(account, path, model.tools).await;
        parts.push(part.map_err(|error| Error::new(error.kind(), format!("{}: {error}", path.display())))?);
        bar.inc(1);
    }
    drop(bar);
    parts.push(Part::text(&args.question));

    let skey = account.conversations().create().await?.skey;
    let turns = account.turns();
    let mut generation = attachd_core::Generation::default();
    generation.review_files = args.review;
    let sent = turns.send(&skey, Outgoing { parts, model: Some(model), generation, ..Outgoing::default() }).await?;
    let rkey = sent.reply_rkey.unwrap_or_default();
    let mut events = turns.follow(&skey, &rkey).await?;
    let documents = account.documents.of_conversation(Some(&skey));
    let mut waiting = Some(progress::bar("Thinking", None));
    while let Some(event) = events.try_next().await? {
        waiting.take();
        waiting = event.as_waiting().map(|message| progress::bar(message, None));
        match event {
            Event::Delta { text, .. } => print(text)?,
            Event::Notice(notice) if notice.percent.is_some() && waiting.is_some() => {}
            Event::Notice(notice) => eprintln!("note: {}", notice.message),
            Event::Part { part, .. } => match (&*part, part.attachment()) {
                (_, Some((blob, name))) => {
                    let path = save(&documents, blob, &name.cloned().unwrap_or_default(), &args.out_dir).await?;
                    eprintln!("Saved {}", path.display());
                }
                (Part::ToolCall(call), _) => eprintln!("[{}]", call.tool),
                (Part::Text(_), _) => print("\n")?,
                _ => {}
            },
            Event::Status { status, error, .. } if status != Status::Complete => {
                return Err(Error::invalid(error.unwrap_or_default()));
            }
            _ => {}
        }
    }
    let reply = account.records().message(&skey, &rkey).await?;
    reply.citations.iter().for_each(warn_of);
    for check in reply.checks.iter().filter(|check| check.status == CheckStatus::NotFound) {
        eprintln!("note: Not found in the files: {}", reply.words_of(check));
    }
    Ok(())
}

fn warn_of(citation: &Citation) {
    let fault = match citation.status {
        CitationStatus::NotGiven => "which the model was not given",
        CitationStatus::NoSuchPage | CitationStatus::NoSuchPlace | CitationStatus::NoSuchFile => "which does not exist",
        CitationStatus::NotUnderstood => "which is no place that is understood",
        _ => return,
    };
    let place = citation.place.clone().or(citation.pages.map(|run| format!("page {}", run.first)));
    eprintln!(
        "note: The reply cites {}{}, {fault}.",
        citation.name,
        place.map(|it| format!(", {it}")).unwrap_or_default()
    );
}

/// A file without text is of use only to a model that can run code on it.
async fn attach(account: &Account, path: &Path, has_tools: bool) -> Result<Part> {
    let documents = &account.documents;
    let received = documents.admit(extract::open(path).await?, &Sizes::LARGEST).await?;
    let mime_type = &received.blob.mime_type;
    let is_unknown = account.app.library.extractor().check_type(mime_type).is_err() && !mime_type.matches("image/");
    if has_tools && is_unknown {
        let blob = documents.files()?.store(&received).await?;
        return documents.readings()?.part_or_bare(&blob, &received.name).await;
    }
    Ok(documents.attach(received).await?.part)
}

async fn save(documents: &ConversationDocuments, blob: &BlobRef, name: &FileName, dir: &Path) -> Result<PathBuf> {
    std::fs::create_dir_all(dir)?;
    let mut clashes = 0;
    let (path, mut file) = loop {
        let path = dir.join(attachd_agent::path_segment(name, clashes));
        match File::create_new(&path) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => clashes += 1,
            made => break (path, made?),
        }
    };
    let mut body = documents.read(blob).await?;
    while let Some(chunk) = body.try_next().await? {
        file.write_all(&chunk)?;
    }
    Ok(path)
}
