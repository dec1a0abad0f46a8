//! A sandbox of Linux namespaces, made by the `bwrap` program, with `driver.py` in it.
//!
//! The working directory exists only inside. Files leave it as bytes down a pipe, so the server
//! follows no link and opens nothing that the code made.

use std::{
    fs::Permissions,
    io,
    os::{fd::AsRawFd, unix::fs::PermissionsExt},
    path::{Path, PathBuf},
    process::Stdio,
    time::Duration,
};

use async_trait::async_trait;
use attachd_core::{ByteStream, Error, Result};
use futures::TryStreamExt;
use rustix::process::Signal;
use serde_json::json;
use tempfile::TempDir;
use tokio::{
    fs::File,
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    process::{Child, ChildStdin, ChildStdout, Command},
    sync::OnceCell,
};

use super::{Ran, Sandbox, SandboxProvider, SandboxSettings, driver, interpreter::Interpreter, processes};

const ENVIRONMENT: &[(&str, &str)] = &[
    ("HOME", "/tmp"),
    ("LANG", "C.UTF-8"),
    ("MPLBACKEND", "Agg"),
    ("OMP_NUM_THREADS", "1"),
    ("OPENBLAS_NUM_THREADS", "1"),
    ("PATH", "/usr/local/bin:/usr/bin:/bin"),
];

const APPARMOR_SETTING: &str = "/proc/sys/kernel/apparmor_restrict_unprivileged_userns";
const APPARMOR_ADVICE: &str = "AppArmor keeps bubblewrap from user namespaces, as on Ubuntu 24.04. Allow it: \
    echo 'profile bwrap /usr/bin/bwrap flags=(unconfined) { userns, }' | sudo tee /etc/apparmor.d/bwrap && \
    sudo apparmor_parser -r /etc/apparmor.d/bwrap";

pub struct Bubblewrap {
    settings: SandboxSettings,
    /// Where inputs are staged.
    scratch: PathBuf,
    /// Hidden even if it lies under a system directory.
    data_dir: PathBuf,
    interpreter: OnceCell<Interpreter>,
}

impl Bubblewrap {
    pub fn new(settings: SandboxSettings, scratch: &Path, data_dir: &Path) -> Self {
        let data_dir = data_dir.canonicalize().unwrap_or_else(|_| data_dir.to_owned());
        Self { settings, scratch: scratch.to_owned(), data_dir, interpreter: OnceCell::new() }
    }

    fn command(&self, bwrap: &Path, python: &Interpreter, dir: &Path, filter: &std::fs::File) -> Command {
        let mut command = Command::new(bwrap);
        command.env_clear().envs(ENVIRONMENT.iter().copied());
        command.args([
            "--unshare-pid",
            "--unshare-net",
            "--unshare-ipc",
            "--unshare-uts",
            "--unshare-cgroup-try",
            "--hostname",
            "sandbox",
        ]);
        command.args(["--die-with-parent", "--new-session", "--cap-drop", "ALL"]);
        // Root in a user namespace is still root to the kernel's limits. So under root the driver
        // becomes a real user, of its own, before it reads any code.
        let become_user = rustix::process::geteuid().is_root().then(|| rand::random_range(0x7000_0000..0x7100_0000u32));
        match become_user {
            Some(_) => command.args(["--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID"]),
            None => command.args(["--unshare-user", "--disable-userns"]),
        };
        self.mount(&mut command, python, dir);
        command.args(["--chdir", WORKING_DIR, "--seccomp", &filter.as_raw_fd().to_string()]);
        let limits = json!({"user": become_user, "is_alone": true, "returned": "/returned", "limits": self.settings});
        command.arg(&python.program).args(["-I", "-B", "-u", "-X", "utf8", "-c", driver::SOURCE, &limits.to_string()]);
        command
    }

    /// Adds the arguments that make up the sandbox's file system.
    fn mount(&self, command: &mut Command, python: &Interpreter, dir: &Path) {
        command.args(["--proc", "/proc", "--dev", "/dev"]);
        let disk_mb = self.settings.disk_mb;
        for (path, megabytes) in [("/dev/shm", 64), ("/tmp", disk_mb), (WORKING_DIR, disk_mb)] {
            command.args(["--perms", "1777", "--size", &(megabytes << 20).to_string(), "--tmpfs", path]);
        }
        for path in python.needs.iter().filter(|path| path.exists()) {
            let parents: Vec<&Path> = path.ancestors().skip(1).collect();
            for parent in parents.into_iter().rev() {
                command.arg("--dir").arg(parent);
            }
            command.arg("--ro-bind").args([path, path]);
        }
        if python.needs.iter().any(|path| self.data_dir.starts_with(path)) {
            command.arg("--tmpfs").arg(&self.data_dir).arg("--remount-ro").arg(&self.data_dir);
        }
        for folder in ["attachments", "parsed"] {
            command.arg("--ro-bind").arg(dir.join(folder)).arg(format!("{WORKING_DIR}/{folder}"));
        }
        command.arg("--ro-bind").arg(dir.join("returned")).arg("/returned");
        command.args(["--remount-ro", "/dev", "--remount-ro", "/"]);
    }

    /// A private directory for the files that the sandbox is to see.
    fn staging_dir(&self) -> Result<TempDir> {
        let dir = tempfile::Builder::new()
            .prefix("sandbox-")
            .permissions(Permissions::from_mode(0o700))
            .tempdir_in(&self.scratch)?;
        for name in ["attachments", "parsed", "returned"] {
            std::fs::create_dir(dir.path().join(name))?;
            std::fs::set_permissions(dir.path().join(name), Permissions::from_mode(0o755))?;
        }
        Ok(dir)
    }
}

const WORKING_DIR: &str = "/session";

#[async_trait]
impl SandboxProvider for Bubblewrap {
    async fn start(&self) -> Result<Box<dyn Sandbox>> {
        let bwrap = which::which("bwrap").map_err(|_| {
            Error::invalid("bubblewrap is not installed. Install it (Linux only): apt install bubblewrap")
        })?;
        let python = self.interpreter.get_or_try_init(|| Interpreter::locate(self.settings.python.as_deref())).await?;
        let dir = self.staging_dir()?;
        let filter = attachd_worker::sandbox_filter()?;
        let mut child = self
            .command(&bwrap, python, dir.path(), &filter)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .kill_on_drop(true)
            .spawn()?;
        let no_pipes = || Error::internal("The sandbox has no pipes.");
        let input = child.stdin.take().ok_or_else(no_pipes)?;
        let output = child.stdout.take().ok_or_else(no_pipes)?;
        let mut output = BufReader::new(output);
        if output.read_line(&mut String::new()).await? == 0 {
            let said = child.wait_with_output().await?.stderr;
            let said = String::from_utf8_lossy(&said);
            let is_blocked = std::fs::read(APPARMOR_SETTING).is_ok_and(|setting| setting.starts_with(b"1"));
            let cause = if is_blocked { APPARMOR_ADVICE } else { "It needs bubblewrap 0.8 and user namespaces." };
            return Err(Error::invalid(format!("The sandbox does not start. {cause} It said: {}", said.trim())));
        }
        let pid = child.id().ok_or_else(|| Error::internal("The sandbox has ended."))?;
        Ok(Box::new(Jail { _child: child, pid, input, output, dir, settings: self.settings.clone() }))
    }
}

struct Jail {
    _child: Child,
    pid: u32,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    dir: TempDir,
    settings: SandboxSettings,
}

impl Jail {
    /// Copies, never links: nothing that the code does can reach a stored blob.
    async fn copy_in(&self, path: &str, mut body: ByteStream) -> Result<()> {
        let mut file = File::create(self.dir.path().join(path)).await?;
        while let Some(chunk) = body.try_next().await? {
            file.write_all(&chunk).await?;
        }
        file.flush().await?;
        Ok(file.set_permissions(Permissions::from_mode(0o444)).await?)
    }

    async fn exchange(&mut self, code: &str, most_files: usize) -> io::Result<Ran> {
        self.input.write_all(driver::request(code, most_files).as_bytes()).await?;
        driver::read_answer(&mut self.output, most_files, &self.settings, self.dir.path()).await
    }
}

#[async_trait]
impl Sandbox for Jail {
    async fn stage(&mut self, path: &str, body: ByteStream) -> Result<()> {
        self.copy_in(path, body).await
    }

    async fn stage_again(&mut self, path: &str, staged: &str) -> Result<()> {
        Ok(tokio::fs::hard_link(self.dir.path().join(staged), self.dir.path().join(path)).await?)
    }

    async fn restore(&mut self, name: &str, body: ByteStream) -> Result<()> {
        self.copy_in(&format!("returned/{name}"), body).await
    }

    async fn run(&mut self, code: &str, most_files: usize) -> Result<Ran> {
        let pid = self.pid;
        let limit = Duration::from_secs(self.settings.timeout_seconds) + driver::GRACE;
        let (timed_out, too_large) = (driver::timed_out(&self.settings), driver::outgrown(&self.settings));
        let megabytes = self.settings.memory_mb;
        let outgrown = async {
            while processes::resident_bytes(pid) <= megabytes << 20 {
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        };
        processes::signal(pid, Signal::CONT);
        let ran = tokio::select! {
            ran = self.exchange(code, most_files) => ran.map_err(|_| driver::lost(driver::CRASHED)),
            () = outgrown => Err(too_large),
            () = tokio::time::sleep(limit) => Err(timed_out),
        };
        // Threads that the code has left behind get no time between calls.
        processes::signal(pid, Signal::STOP);
        ran
    }
}

impl Drop for Jail {
    fn drop(&mut self) {
        processes::signal(self.pid, Signal::KILL);
    }
}
