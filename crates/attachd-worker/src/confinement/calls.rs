//! The system calls that a worker, and the model's code, may not make.

use std::{
    fs::File,
    io::{self, Seek, Write},
};

use libc::c_long;
use rustix::fs::{MemfdFlags, SealFlags, fcntl_add_seals, memfd_create};
use seccompiler::{
    BackendError, BpfProgram, SeccompAction,
    SeccompCmpArgLen::{Dword, Qword},
    SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
};

/// Other processes, namespaces, and the parts of the kernel in which most of its faults are found.
const UNNEEDED: &[c_long] = &[
    libc::SYS_ptrace,
    libc::SYS_process_vm_readv,
    libc::SYS_process_vm_writev,
    libc::SYS_pidfd_getfd,
    libc::SYS_unshare,
    libc::SYS_setns,
    libc::SYS_clone3,
    libc::SYS_mount,
    libc::SYS_umount2,
    libc::SYS_pivot_root,
    libc::SYS_chroot,
    libc::SYS_fsopen,
    libc::SYS_open_tree,
    libc::SYS_move_mount,
    libc::SYS_open_by_handle_at,
    libc::SYS_bpf,
    libc::SYS_io_uring_setup,
    libc::SYS_perf_event_open,
    libc::SYS_userfaultfd,
    libc::SYS_keyctl,
    libc::SYS_add_key,
    libc::SYS_request_key,
    libc::SYS_init_module,
    libc::SYS_finit_module,
    libc::SYS_delete_module,
    libc::SYS_kexec_load,
    libc::SYS_reboot,
    libc::SYS_swapon,
    libc::SYS_swapoff,
    libc::SYS_syslog,
];
/// They change a file by its path, and Landlock does not stop them: its mode, owner, times and attributes on any
/// kernel, and its length before Linux 6.2. A program can still do the same to a file that it has open.
const BY_PATH: &[c_long] = &[
    libc::SYS_truncate,
    libc::SYS_fchmodat,
    libc::SYS_fchownat,
    libc::SYS_setxattr,
    libc::SYS_lsetxattr,
    libc::SYS_removexattr,
    libc::SYS_lremovexattr,
    FCHMODAT2,
    SETXATTRAT,
    REMOVEXATTRAT,
    FILE_SETATTR,
];
#[cfg(target_arch = "x86_64")]
const OLDER_BY_PATH: &[c_long] =
    &[libc::SYS_chmod, libc::SYS_chown, libc::SYS_lchown, libc::SYS_utime, libc::SYS_utimes, libc::SYS_futimesat];
#[cfg(not(target_arch = "x86_64"))]
const OLDER_BY_PATH: &[c_long] = &[];
// Newer than libc's list. Their numbers are the same on every architecture.
const FCHMODAT2: c_long = 452;
const SETXATTRAT: c_long = 463;
const REMOVEXATTRAT: c_long = 466;
const FILE_SETATTR: c_long = 469;
/// Each call has a second number on x86-64, with this bit.
const X32: c_long = 0x4000_0000;

/// A call, and when it is stopped: always, if there are no rules.
type Stop = (c_long, Vec<SeccompRule>);

fn when(argument: u8, test: SeccompCmpOp, value: i32) -> Result<SeccompRule, BackendError> {
    SeccompRule::new(vec![SeccompCondition::new(argument, Dword, test, value as u64)?])
}

/// Answers these calls with an error, or with success if it is 0.
fn filter(stops: Vec<Stop>, error: i32) -> Result<BpfProgram, BackendError> {
    let both = stops.into_iter().flat_map(|(call, rules)| [(call | X32, rules.clone()), (call, rules)]);
    let (usual, stopped) = (SeccompAction::Allow, SeccompAction::Errno(error as u32));
    SeccompFilter::new(both.collect(), usual, stopped, std::env::consts::ARCH.try_into()?)?.try_into()
}

/// Programs take "no such call" as a sign to use an older one.
fn unneeded() -> Result<BpfProgram, BackendError> {
    let new_user = when(0, SeccompCmpOp::MaskedEq(libc::CLONE_NEWUSER as u64), libc::CLONE_NEWUSER)?;
    filter(
        UNNEEDED.iter().map(|&call| (call, Vec::new())).chain([(libc::SYS_clone, vec![new_user])]).collect(),
        libc::ENOSYS,
    )
}

fn changes_by_path() -> Result<BpfProgram, BackendError> {
    let has_path = SeccompRule::new(vec![SeccompCondition::new(1, Qword, SeccompCmpOp::Ne, 0)?])?;
    // This mode asks neither to read nor to write, so Landlock lets it open any file, and O_TRUNC then empties that.
    let is_for_neither = |argument| when(argument, SeccompCmpOp::MaskedEq(libc::O_ACCMODE as u64), libc::O_ACCMODE);
    let mut stops: Vec<Stop> = BY_PATH.iter().chain(OLDER_BY_PATH).map(|&call| (call, Vec::new())).collect();
    stops.extend([(libc::SYS_utimensat, vec![has_path]), (libc::SYS_openat, vec![is_for_neither(2)?])]);
    #[cfg(target_arch = "x86_64")]
    stops.push((libc::SYS_open, vec![is_for_neither(1)?]));
    filter(stops, libc::EPERM)
}

/// Some programs listen on a socket file of their own, which reaches nothing.
fn network() -> Result<BpfProgram, BackendError> {
    let reaching =
        vec![when(0, SeccompCmpOp::Ne, libc::AF_UNIX)?, when(1, SeccompCmpOp::MaskedEq(2), libc::SOCK_DGRAM)?];
    let by_datagram = vec![when(1, SeccompCmpOp::MaskedEq(2), libc::SOCK_DGRAM)?];
    filter(
        vec![(libc::SYS_socket, reaching), (libc::SYS_socketpair, by_datagram), (libc::SYS_connect, Vec::new())],
        libc::EACCES,
    )
}

/// LibreOffice will not start unless it can listen on a socket file in `/tmp`. It is told that it does.
fn listening() -> Result<BpfProgram, BackendError> {
    filter(vec![(libc::SYS_bind, Vec::new()), (libc::SYS_listen, Vec::new())], 0)
}

/// Gives what could not be done.
pub(super) fn restrict(allows_network: bool) -> Option<String> {
    // A program that left the worker's group would outlive it.
    let stays = filter(vec![(libc::SYS_setsid, Vec::new()), (libc::SYS_setpgid, Vec::new())], 0);
    // Its flags are out of a filter's sight.
    let opens_in_sight = filter(vec![(libc::SYS_openat2, Vec::new())], libc::ENOSYS);
    let offline = (!allows_network).then(|| [network(), listening()]).into_iter().flatten();
    let mut filters = [unneeded(), stays, changes_by_path(), opens_in_sight].into_iter().chain(offline);
    let is_applied = filters.all(|filter| filter.is_ok_and(|filter| seccompiler::apply_filter(&filter).is_ok()));
    (!is_applied).then(|| {
        "this system has no seccomp, so a parser can use the network, and damage the server's files".to_owned()
    })
}

/// The filter for the model's code, as a file that a child process inherits.
pub fn sandbox_filter() -> io::Result<File> {
    let mut file = File::from(memfd_create("filter", MemfdFlags::ALLOW_SEALING)?);
    for step in unneeded().map_err(io::Error::other)? {
        file.write_all(&[&step.code.to_ne_bytes()[..], &[step.jt, step.jf], &step.k.to_ne_bytes()].concat())?;
    }
    fcntl_add_seals(&file, SealFlags::WRITE | SealFlags::GROW | SealFlags::SHRINK)?;
    file.rewind()?;
    Ok(file)
}
