//! Which files a worker may use.

use std::path::{Path, PathBuf};

use attachd_read::{heif_program, libreoffice_program, weights};
use landlock::{
    ABI, Access, AccessFs, LandlockStatus, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetError, Scope,
    path_beneath_rules,
};

use crate::Settings;

const NEWEST: ABI = ABI::V6;
/// Programs, libraries, fonts and what they look up.
const SYSTEM: &str = "/usr /bin /sbin /lib /lib32 /lib64 /nix/store /etc/alternatives /etc/fonts /etc/ld.so.cache \
    /etc/libreoffice /var/lib/libreoffice /var/spool/libreoffice /etc/localtime \
    /var/cache/fontconfig /proc/self /proc/cpuinfo /proc/meminfo /sys/devices/system/cpu /sys/fs/cgroup \
    /dev/urandom /dev/random /dev/zero";
/// In the home directory.
const FONTS: [&str; 2] = [".fonts", ".local/share/fonts"];
const SECRETS: [&str; 6] = [".aws", ".ssh", ".gnupg", ".netrc", ".pgpass", ".config/gcloud"];
/// Devices, other workers' folders, and services' secrets.
const NEVER: [&str; 4] = ["/dev", "/run", "/proc", "/etc/attachd"];

/// Gives what could not be done.
pub(super) fn restrict(settings: &Settings, has_outside_ingesters: bool) -> Option<String> {
    let home = std::env::home_dir().unwrap_or_default();
    let hidden: Vec<PathBuf> = real(settings.hidden.iter().cloned().chain(SECRETS.map(|name| home.join(name))));
    let mut readable = Vec::new();
    for path in real(needed(&home)) {
        around(&path, &hidden, &mut readable);
    }
    // A service's home, and so its cache, may be its data directory.
    readable.extend(real([weights::folder()]));
    // An operator's ingester may keep its code and its models anywhere.
    if has_outside_ingesters {
        around(Path::new("/"), &[hidden.clone(), real(NEVER.map(PathBuf::from))].concat(), &mut readable);
    }
    let mut writable = vec![std::env::temp_dir(), "/dev/null".into()];
    for path in real(settings.writable.iter().cloned()) {
        around(&path, &hidden, &mut writable);
    }
    match apply(&readable, &writable) {
        Ok(LandlockStatus::Available { effective_abi, .. }) if effective_abi >= NEWEST => None,
        Ok(LandlockStatus::Available { .. }) => {
            Some("before Linux 6.12, a parser can send signals to the server".to_owned())
        }
        _ => Some("this kernel has no Landlock, so a parser can read and write what the server can".to_owned()),
    }
}

fn apply(readable: &[PathBuf], writable: &[PathBuf]) -> Result<LandlockStatus, RulesetError> {
    let rules =
        Ruleset::default().handle_access(AccessFs::from_all(NEWEST))?.scope(Scope::from_all(NEWEST))?.create()?;
    let rules = rules.add_rules(path_beneath_rules(readable, AccessFs::from_read(NEWEST)))?;
    Ok(rules.add_rules(path_beneath_rules(writable, AccessFs::from_all(NEWEST)))?.restrict_self()?.landlock)
}

fn real(paths: impl IntoIterator<Item = PathBuf>) -> Vec<PathBuf> {
    paths.into_iter().filter_map(|path| path.canonicalize().ok()).collect()
}

/// With the folders that the built-in readers' programs are installed in.
fn needed(home: &Path) -> Vec<PathBuf> {
    let programs = [which::which("tesseract").ok(), which::which("ffmpeg").ok(), heif_program(), libreoffice_program()];
    let programs = real(programs.into_iter().flatten());
    let folders = ["../bin", "../lib", "../share", "../presets", "."];
    let installed = programs.iter().flat_map(|program| folders.map(|it| program.with_file_name(it)));
    let named = ["TESSDATA_PREFIX", "LD_LIBRARY_PATH"].into_iter().filter_map(std::env::var_os);
    let named = named.flat_map(|list| std::env::split_paths(&list).collect::<Vec<_>>());
    SYSTEM
        .split(' ')
        .map(PathBuf::from)
        .chain(FONTS.map(|name| home.join(name)))
        .chain(installed)
        .chain(named)
        .collect()
}

/// Landlock can only allow. So a folder with something hidden in it is allowed by the other things in it.
fn around(path: &Path, hidden: &[PathBuf], allowed: &mut Vec<PathBuf>) {
    if hidden.iter().any(|hidden| path.starts_with(hidden)) {
        return;
    }
    if hidden.iter().all(|hidden| !hidden.starts_with(path)) {
        return allowed.push(path.to_owned());
    }
    for child in std::fs::read_dir(path).into_iter().flatten().flatten() {
        if child.file_type().is_ok_and(|kind| !kind.is_symlink()) {
            around(&child.path(), hidden, allowed);
        }
    }
}
