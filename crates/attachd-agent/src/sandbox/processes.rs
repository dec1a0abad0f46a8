//! A sandbox's processes, seen from outside, where its code cannot lie about them.

use std::fs;

use rustix::process::{Pid, Signal, kill_process};

/// Those that descend from `root`.
fn descendants(root: u32) -> Vec<u32> {
    let mut found = vec![root];
    let mut next = 0;
    while let Some(&pid) = found.get(next) {
        found.extend(children(pid));
        next += 1;
    }
    found.split_off(1)
}

/// Those that any thread of `pid` has started. A process that has ended has none.
fn children(pid: u32) -> Vec<u32> {
    let Ok(threads) = fs::read_dir(format!("/proc/{pid}/task")) else { return Vec::new() };
    let mut children = Vec::new();
    for thread in threads.flatten() {
        let Ok(list) = fs::read_to_string(thread.path().join("children")) else { continue };
        children.extend(list.split_whitespace().flat_map(str::parse::<u32>));
    }
    children
}

/// The memory that they hold together, without mapped files.
pub(super) fn resident_bytes(root: u32) -> u64 {
    let mut kilobytes: u64 = 0;
    for pid in descendants(root) {
        let Ok(status) = fs::read_to_string(format!("/proc/{pid}/status")) else { continue };
        let held = status.lines().filter(|line| line.starts_with("RssAnon:") || line.starts_with("RssShmem:"));
        kilobytes += held.filter_map(|line| line.split_whitespace().nth(1)?.parse::<u64>().ok()).sum::<u64>();
    }
    kilobytes << 10
}

pub(super) fn signal(root: u32, signal: Signal) {
    for pid in descendants(root).into_iter().filter_map(|pid| Pid::from_raw(pid as i32)) {
        // It may have ended since it was listed.
        let _ = kill_process(pid, signal);
    }
}
