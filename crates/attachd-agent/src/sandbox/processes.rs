//! A sandbox's processes, seen from outside, where its code cannot lie about them.

use std::fs;

use rustix::process::{Pid, Signal, kill_process};

/// Those that descend from `root`.
fn descendants(root: u32) -> Vec<u32> {
    let mut found = vec![root];
    let mut next = 0;
    while let Some(pid) = found.get(next) {
        let threads = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
        let children: Vec<String> =
            threads.flat_map(|thread| fs::read_to_string(thread.path().join("children"))).collect();
        found.extend(children.iter().flat_map(|list| list.split_whitespace()).flat_map(str::parse::<u32>));
        next += 1;
    }
    found.split_off(1)
}

/// The memory that they hold together, without mapped files.
pub(super) fn resident_bytes(root: u32) -> u64 {
    let statuses: Vec<String> =
        descendants(root).iter().flat_map(|pid| fs::read_to_string(format!("/proc/{pid}/status"))).collect();
    let lines = statuses
        .iter()
        .flat_map(|status| status.lines())
        .filter(|line| line.starts_with("RssAnon:") || line.starts_with("RssShmem:"));
    lines.filter_map(|line| line.split_whitespace().nth(1)?.parse::<u64>().ok()).sum::<u64>() << 10
}

pub(super) fn signal(root: u32, signal: Signal) {
    for pid in descendants(root).into_iter().filter_map(|pid| Pid::from_raw(pid as i32)) {
        // It may have ended since it was listed.
        let _ = kill_process(pid, signal);
    }
}
