//! The files in some folders of this machine, and nothing outside them.

mod mirror;

use std::{
    collections::VecDeque,
    fs::{self, Metadata},
    os::unix::fs::{MetadataExt, OpenOptionsExt},
    path::{Path, PathBuf},
    sync::Arc,
};

use attachd_core::{Error, Result};
use rustix::fs::OFlags;

pub(crate) use self::mirror::{Changes, Keeping, Mirror};

/// Fewer than a collection holds, which has a changed file twice for a while.
pub(crate) const MAX_LISTED: usize = 40_000;
/// Folders of other people's code, and of what is built. Their files can still be read by name.
const UNLISTED: [&str; 4] = ["node_modules", "target", "__pycache__", "venv"];

#[derive(Clone)]
pub(crate) struct Folders {
    roots: Arc<[Root]>,
}

struct Root {
    /// With no links in it.
    path: PathBuf,
    /// What the names of its files begin with: nothing, if it is the only one.
    prefix: PathBuf,
}

/// Changes when a file does, even if its time is set back.
type Stamp = [i64; 4];

#[derive(Clone)]
pub(crate) struct FolderFile {
    /// Its path within the folders.
    pub(crate) name: String,
    pub(crate) size: u64,
    stamp: Stamp,
}

impl FolderFile {
    fn new(name: String, facts: &Metadata) -> Self {
        Self {
            name,
            size: facts.size(),
            stamp: [facts.ino() as i64, facts.size() as i64, facts.ctime(), facts.ctime_nsec()],
        }
    }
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
        Ok(Self { roots: roots.into() })
    }

    /// The same for the same folders.
    pub(crate) fn key(&self) -> String {
        self.roots.iter().map(|root| root.path.to_string_lossy()).collect::<Vec<_>>().join("\n")
    }

    /// Shallow files first, and at most [`MAX_LISTED`].
    pub(crate) async fn list(&self) -> Result<Vec<FolderFile>> {
        let roots = self.roots.clone();
        tokio::task::spawn_blocking(move || walk(&roots)).await.map_err(Error::internal)
    }

    /// The file of this name as it is now, and where it really is.
    fn open(&self, name: &str) -> Result<(FolderFile, fs::File, PathBuf)> {
        let (path, file) = open(&self.roots, Path::new(name)).ok_or_else(|| Error::not_found("file"))?;
        Ok((FolderFile::new(name.to_owned(), &file.metadata()?), file, path))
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

/// A link to a folder is not followed.
fn walk(roots: &[Root]) -> Vec<FolderFile> {
    let mut entries = Vec::new();
    let mut waiting: VecDeque<_> = roots.iter().map(|root| (root.path.clone(), root.prefix.clone())).collect();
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
                    entries.extend(within(roots, &child.path()).map(|(_, facts)| FolderFile::new(name, &facts)));
                }
            }
        }
    }
    entries.truncate(MAX_LISTED);
    entries
}
