//! `attachd setup`: installs the optional parts. Nothing else downloads anything.

use std::{
    io::Write,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::Command,
    time::Duration,
};

use attachd_core::{Error, Result};
use attachd_read::weights::{self, File};
use sha2::{Digest, Sha256};

use super::{print, progress};

/// `--from` may name a folder so far above the files.
const MAX_DEPTH: usize = 3;
const SANDBOX_LIBRARIES: [&str; 5] = ["pandas", "matplotlib", "openpyxl", "python-docx", "python-pptx"];
const STALL: Duration = Duration::from_secs(60);

#[derive(clap::Args)]
pub(super) struct Args {
    /// What to install [default: all of them, or with --from, ocr]
    parts: Vec<Part>,
    /// Take the files from this folder, and download nothing
    #[arg(long, value_name = "DIR")]
    from: Option<PathBuf>,
    /// A mirror of the model hub
    #[arg(long, value_name = "URL", default_value = weights::HUB, conflicts_with = "from")]
    hub: String,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Part {
    /// The weights of PP-OCRv6, which reads scans and photos (31 MB)
    Ocr,
    /// A Python with pandas, matplotlib and the libraries for Office files, for the model's code
    Sandbox,
}

pub(super) async fn run(args: Args) -> Result<()> {
    let parts = match (&args.parts[..], &args.from) {
        ([], None) => clap::ValueEnum::value_variants(),
        ([], Some(_)) => &[Part::Ocr],
        (named, _) => named,
    };
    for part in parts {
        match part {
            Part::Ocr => ocr(&args).await?,
            Part::Sandbox => sandbox(args.from.as_deref())?,
        }
    }
    Ok(())
}

/// `wheels` is a folder to take the libraries from, in place of pip's index.
fn sandbox(wheels: Option<&Path>) -> Result<()> {
    let folder = attachd_agent::python_folder();
    let run = |command: &mut Command, failure: &str| match command.status() {
        Ok(status) if status.success() => Ok(()),
        _ => Err(Error::invalid(failure)),
    };
    let is_new = !folder.exists();
    let mut venv = Command::new("python3");
    let mut pip = Command::new(folder.join("bin/python"));
    pip.args(["-m", "pip", "install", "--only-binary=:all:", "--disable-pip-version-check"]).args(SANDBOX_LIBRARIES);
    if let Some(wheels) = wheels {
        pip.args(["--no-index", "--find-links"]).arg(wheels);
    }
    let installed =
        run(venv.args(["-m", "venv"]).arg(&folder), "Cannot make a Python. Install it: apt install python3-venv")
            .and_then(|()| run(&mut pip, "pip could not install the libraries."));
    // Half a Python would be used in place of the system's.
    if installed.is_err() && is_new {
        let _ = std::fs::remove_dir_all(&folder);
    }
    installed?;
    print(format!(
        "The sandbox's Python is installed in {}. A server that is running needs a restart.\n",
        folder.display()
    ))
}

async fn ocr(args: &Args) -> Result<()> {
    let folder = weights::folder();
    std::fs::create_dir_all(&folder)
        .map_err(|error| Error::invalid(format!("Cannot make {}: {error}", folder.display())))?;
    for file in [weights::DETECTOR, weights::RECOGNISER] {
        let path = folder.join(file.name);
        if std::fs::read(&path).is_ok_and(|bytes| is_genuine(&bytes, &file)) {
            continue;
        }
        let bytes = match &args.from {
            Some(from) => std::fs::read(find(from, file.name, MAX_DEPTH).ok_or_else(|| missing(from, &file))?)?,
            None => download(&format!("{}/{}", args.hub.trim_end_matches('/'), file.path), &file).await?,
        };
        if !is_genuine(&bytes, &file) {
            return Err(Error::invalid(format!(
                "{} is not the right file: its SHA-256 must be {}.",
                file.name, file.sha256
            )));
        }
        let mut whole = tempfile::Builder::new().permissions(PermissionsExt::from_mode(0o644)).tempfile_in(&folder)?;
        whole.write_all(&bytes)?;
        whole.persist(path).map_err(Error::internal)?;
    }
    print(format!("OCR is installed in {}. A server that is running needs a restart.\n", folder.display()))
}

fn is_genuine(bytes: &[u8], file: &File) -> bool {
    hex::encode(Sha256::digest(bytes)) == file.sha256
}

fn find(folder: &Path, name: &str, depth: usize) -> Option<PathBuf> {
    let within =
        || std::fs::read_dir(folder).ok()?.flatten().find_map(|it| find(&it.path(), name, depth.checked_sub(1)?));
    Some(folder.join(name)).filter(|path| path.is_file()).or_else(within)
}

fn missing(folder: &Path, file: &File) -> Error {
    Error::invalid(format!("{} has no {}. It is at {}/{}", folder.display(), file.name, weights::HUB, file.path))
}

async fn download(url: &str, file: &File) -> Result<Vec<u8>> {
    let failed = |error: reqwest::Error| {
        let advice = "Fetch it some other way, and give its folder by --from.";
        Error::invalid(format!("Cannot download {url}: {}. {advice}", error.without_url()))
    };
    // A hub sends its files from other hosts. The request carries no secret, and the answer is checked.
    let client = attachd_outbound::client().redirect(reqwest::redirect::Policy::default()).read_timeout(STALL);
    let response = client.build().map_err(failed)?.get(url).send().await;
    let mut response = response.and_then(reqwest::Response::error_for_status).map_err(failed)?;
    let (bar, mut bytes) = (progress::bar(file.name, Some(file.size)), Vec::new());
    while let Some(chunk) = response.chunk().await.map_err(failed)?.filter(|_| bytes.len() as u64 <= file.size) {
        bytes.extend_from_slice(&chunk);
        bar.inc(chunk.len() as u64);
    }
    Ok(bytes)
}
