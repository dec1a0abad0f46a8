//! The files in some folders of this machine, and nothing outside them.

use std::{
    collections::HashMap,
    fs::{self, Metadata},
    os::unix::fs::{MetadataExt, OpenOptionsExt},
    path::{Path, PathBuf},
    sync::Arc,
};

use async_trait::async_trait;
use attachd_core::{Error, Part, Result};
use attachd_documents::{Incoming, Sizes};
use attachd_store::FileId;
use futures::{StreamExt, TryStreamExt};
use parking_lot::Mutex;
use rustix::fs::OFlags;
use tokio_util::io::ReaderStream;

use super::{Entry, Shelf};
use crate::account::Account;

const MAX_LISTED: usize = 50_000;
/// Folders of other people's code, and of what is built. Their files can still be read by name.
const UNLISTED: [&str; 4] = ["node_modules", "target", "__pycache__", "venv"];

pub(crate) struct Folders {
    roots: Arc<[Root]>,
    read: Mutex<HashMap<PathBuf, Read>>,
}

struct Root {
    /// With no links in it.
    path: PathBuf,
    /// What the names of its files begin with: nothing, if it is the only one.
    prefix: PathBuf,
}

/// A file as it was when it was read.
#[derive(Clone)]
struct Read {
    stamp: [i64; 4],
    id: FileId,
    part: Part,
}

/// Changes when a file does, even if its time is set back.
fn stamp(facts: &Metadata) -> [i64; 4] {
    [facts.ino() as i64, facts.size() as i64, facts.ctime(), facts.ctime_nsec()]
}

fn missing() -> Error {
    Error::not_found("file")
}

impl Folders {
    pub(crate) fn new(folders: &[PathBuf]) -> Result<Self> {
        let mut roots: Vec<Root> = Vec::new();
        for folder in folders {
            let path = folder.canonicalize().ok().filter(|path| path.is_dir());
            let path = path.ok_or_else(|| Error::invalid(format!("{} is not a folder.", folder.display())))?;
            let own = PathBuf::from(path.file_name().filter(|_| folders.len() > 1).unwrap_or_default());
            let prefix = if roots.iter().any(|root| root.prefix == own) { path.clone() } else { own };
            roots.push(Root { path, prefix });
        }
        Ok(Self { roots: roots.into(), read: Mutex::default() })
    }

    fn remember(&self, path: PathBuf, read: Read) -> Option<Read> {
        self.read.lock().insert(path, read)
    }
}

/// Where a path really leads, if that is to a file within the folders.
fn within(roots: &[Root], path: &Path) -> Option<(PathBuf, Metadata)> {
    let real = path.canonicalize().ok().filter(|real| roots.iter().any(|root| real.starts_with(&root.path)))?;
    let facts = real.symlink_metadata().ok().filter(Metadata::is_file)?;
    Some((real, facts))
}

fn open(roots: &[Root], name: &Path) -> Option<(PathBuf, fs::File)> {
    let path = roots.iter().find_map(|root| Some(root.path.join(name.strip_prefix(&root.prefix).ok()?)));
    let (real, _) = within(roots, path.as_deref().unwrap_or(name))?;
    // Hidden files are where keys are kept, and a document can tell a model to ask for them.
    let is_hidden = |inner: &Path| inner.iter().any(|step| step.as_encoded_bytes().starts_with(b"."));
    if roots.iter().filter_map(|root| real.strip_prefix(&root.path).ok()).all(is_hidden) {
        return None;
    }
    let flags = (OFlags::NOFOLLOW | OFlags::NONBLOCK).bits() as i32;
    let file = fs::File::options().read(true).custom_flags(flags).open(&real).ok()?;
    // A folder on the way may have been swapped for a link meanwhile.
    let (opened, (_, now)) = (file.metadata().ok()?, within(roots, &real)?);
    ((opened.dev(), opened.ino()) == (now.dev(), now.ino())).then_some((real, file))
}

/// Shallow files first. A link to a folder is not followed.
fn walk(roots: &[Root]) -> Vec<Entry> {
    let mut entries = Vec::new();
    let mut waiting: std::collections::VecDeque<_> =
        roots.iter().map(|root| (root.path.clone(), root.prefix.clone())).collect();
    while let Some((folder, prefix)) = waiting.pop_front().filter(|_| entries.len() < MAX_LISTED) {
        let mut children: Vec<fs::DirEntry> = fs::read_dir(folder).into_iter().flatten().flatten().collect();
        children.sort_by_key(fs::DirEntry::file_name);
        for child in children {
            let own = child.file_name().to_string_lossy().into_owned();
            match child.file_type() {
                _ if own.starts_with('.') || UNLISTED.contains(&own.as_str()) => {}
                Ok(kind) if kind.is_dir() => waiting.push_back((child.path(), prefix.join(own))),
                _ => {
                    let name = prefix.join(own).to_string_lossy().into_owned();
                    entries.extend(within(roots, &child.path()).map(|(_, facts)| Entry { name, size: facts.size() }));
                }
            }
        }
    }
    entries
}

#[async_trait]
impl Shelf for Folders {
    async fn list(&self, _: &Account) -> Result<Vec<Entry>> {
        let roots = self.roots.clone();
        tokio::task::spawn_blocking(move || walk(&roots)).await.map_err(Error::internal)
    }

    async fn open(&self, account: &Account, name: &str) -> Result<Part> {
        let (path, file) = open(&self.roots, Path::new(name)).ok_or_else(missing)?;
        let stamp = stamp(&file.metadata()?);
        let known = self.read.lock().get(&path).cloned();
        if let Some(read) = known.filter(|read| read.stamp == stamp) {
            return Ok(read.part);
        }
        let body = ReaderStream::with_capacity(tokio::fs::File::from_std(file), 256 << 10).map_err(Error::from).boxed();
        let documents = &account.documents;
        let received = documents.admit(Incoming { name: name.parse()?, label: None, body }, &Sizes::LARGEST).await?;
        let copy = documents.files()?.add(FileId::random(), received, None).await?;
        let part = documents.readings()?.part_or_bare(&copy.blob, &copy.name).await?;
        if let Some(stale) = self.remember(path, Read { stamp, id: copy.id, part: part.clone() }) {
            account.deletion().upload(stale.id).await?;
        }
        Ok(part)
    }
}
