//! The data directory: its format version, its lock, and temporary files.

use std::{
    fs::{self, DirBuilder, File},
    io::{self, Write},
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
};

use attachd_core::{Error, Result};
use tempfile::{NamedTempFile, TempDir};

const FORMAT: u32 = 1;

pub(crate) struct DataDir {
    root: PathBuf,
    scratch: TempDir,
    /// Held for as long as the process lives, which tells others to leave `scratch` alone.
    _scratch_lock: File,
}

impl DataDir {
    pub(crate) fn open(root: &Path) -> Result<Self> {
        let unusable = |error: io::Error| {
            let message = format!("Cannot use the data directory {}: {error}", root.display());
            Error::new(Error::from(error).kind(), message)
        };
        let root = std::path::absolute(root).map_err(unusable)?;
        let format = fs::read_to_string(root.join("format")).ok();
        if let Some(found) = format.as_deref().map(str::trim).filter(|found| found.parse() != Ok(FORMAT)) {
            return Err(Error::internal(format!(
                "The data directory has format {found}, from a newer attachd. \
                 This one reads format {FORMAT}: upgrade it."
            )));
        }
        let dir = Self::prepare(root).map_err(unusable)?;
        if format.is_none() {
            dir.create_once("format", format!("{FORMAT}\n").as_bytes()).map_err(unusable)?;
        }
        Ok(dir)
    }

    fn prepare(root: PathBuf) -> io::Result<Self> {
        let tmp = root.join("tmp");
        DirBuilder::new().recursive(true).mode(0o700).create(&tmp)?;
        // One process at a time, or one could remove the directory that another has yet to lock.
        let gate = File::open(&tmp)?;
        gate.lock()?;
        for entry in fs::read_dir(&tmp)? {
            let path = entry?.path();
            if File::open(&path).is_ok_and(|left| left.try_lock().is_ok()) {
                let _ = fs::remove_dir_all(&path).or_else(|_| fs::remove_file(&path));
            }
        }
        let scratch = tempfile::Builder::new().prefix("run-").tempdir_in(&tmp)?;
        let lock = File::open(scratch.path())?;
        lock.lock()?;
        Ok(Self { root, scratch, _scratch_lock: lock })
    }

    pub(crate) fn root(&self) -> &Path {
        &self.root
    }

    pub(crate) fn scratch(&self) -> &Path {
        self.scratch.path()
    }

    /// Writes a private file unless it exists, and gives its path.
    pub(crate) fn create_once(&self, name: &str, content: &[u8]) -> io::Result<PathBuf> {
        let path = self.root.join(name);
        if !path.exists() {
            let mut file = NamedTempFile::new_in(self.scratch())?;
            file.write_all(content)?;
            file.as_file().sync_all()?;
            match file.persist_noclobber(&path) {
                Err(lost) if lost.error.kind() != io::ErrorKind::AlreadyExists => return Err(lost.error),
                _ => File::open(&self.root)?.sync_all()?,
            }
        }
        Ok(path)
    }

    pub(crate) fn lock(&self) -> Result<File> {
        let lock = File::open(self.root.join("format"))?;
        lock.try_lock().map_err(|_| {
            let root = self.root.display();
            Error::internal(format!("Another server is using {root}. To run several, set storage.database."))
        })?;
        Ok(lock)
    }
}
