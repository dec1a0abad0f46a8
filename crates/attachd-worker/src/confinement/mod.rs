//! What a worker, and each program that it starts, can reach: by Landlock for files and processes, and by seccomp for
//! the network and the kernel's rarer parts.

#[cfg(target_os = "linux")]
mod calls;
#[cfg(target_os = "linux")]
mod files;

use std::io;

use rustix::{
    event::{PollFd, PollFlags, poll},
    process::{Resource, Rlimit, Signal, kill_current_process_group, setrlimit},
};

#[cfg(target_os = "linux")]
pub use self::calls::sandbox_filter;
use crate::Settings;

/// Confines this process, which must have no other thread yet. Gives what could not be done, for the operator.
pub(crate) fn confine(settings: &Settings, has_outside_ingesters: bool) -> io::Result<Vec<String>> {
    let limit = |most: u64| Rlimit { current: Some(most), maximum: Some(most) };
    // A core dump would put a user's file on disk.
    setrlimit(Resource::Core, limit(0))?;
    // Requests come before parsing when the cores are busy.
    rustix::process::nice(5)?;
    #[cfg(target_os = "linux")]
    let gaps = {
        setrlimit(Resource::Data, limit(settings.memory_mb << 20))?;
        [files::restrict(settings, has_outside_ingesters), calls::restrict(settings.network)]
            .into_iter()
            .flatten()
            .collect()
    };
    #[cfg(not(target_os = "linux"))]
    let gaps = vec!["only Linux can keep parsers from files and the network".to_owned()];
    std::thread::Builder::new().stack_size(64 << 10).spawn(end_with_server)?;
    Ok(gaps)
}

/// The server's end of the pipe closes when it dies. The programs that this worker has started are in its group.
fn end_with_server() {
    let input = io::stdin();
    let mut watched = [PollFd::new(&input, PollFlags::HUP)];
    while poll(&mut watched, None).is_err() {}
    let _ = kill_current_process_group(Signal::KILL);
}

/// No filter is made for other systems, which have no sandbox either.
#[cfg(not(target_os = "linux"))]
pub fn sandbox_filter() -> io::Result<std::fs::File> {
    Err(io::ErrorKind::Unsupported.into())
}
