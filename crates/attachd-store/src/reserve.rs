//! Space on the data directory's disk that is kept for deleting. SQLite must write in order to delete.

use std::{fs::File, io, os::unix::fs::OpenOptionsExt, path::Path};

const MOST_BYTES: u64 = 64 << 20;
/// On a small disk it takes one part in this many.
const PARTS_OF_DISK: u64 = 8;
const STEP_BYTES: u64 = 256 << 10;

/// A file that has blocks and no length, so that a backup copies nothing of it.
pub(crate) struct Reserve(File);

impl Reserve {
    pub(crate) fn open(dir: &Path) -> io::Result<Self> {
        File::options().create(true).append(true).mode(0o600).open(dir.join("reserve")).map(Self)
    }

    /// Takes as much of its space as the disk has. A file system that cannot do this has no reserve.
    pub(crate) fn fill(&self) {
        let Ok(disk) = rustix::fs::fstatvfs(&self.0) else { return };
        let wanted = (disk.f_blocks * disk.f_frsize / PARTS_OF_DISK).min(MOST_BYTES);
        if !self.take(0, wanted) {
            (0..wanted).step_by(STEP_BYTES as usize).all(|start| self.take(start, STEP_BYTES));
        }
    }

    #[cfg(target_os = "linux")]
    fn take(&self, start: u64, length: u64) -> bool {
        rustix::fs::fallocate(&self.0, rustix::fs::FallocateFlags::KEEP_SIZE, start, length).is_ok()
    }

    #[cfg(not(target_os = "linux"))]
    fn take(&self, _: u64, _: u64) -> bool {
        false
    }

    pub(crate) fn release(&self) -> io::Result<()> {
        self.0.set_len(0)
    }
}
