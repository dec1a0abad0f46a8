//! A server in a directory of its own.
//!
//! With `ATTACHD_TEST_DATABASE` (a PostgreSQL URL) or `ATTACHD_TEST_BLOBS` (an S3 URL) set, each
//! server gets a new database or prefix there instead.

use std::{
    fs,
    io::{BufRead, BufReader},
    path::{Path, PathBuf},
    process::{Child, Command, Output, Stdio},
};

use super::*;

pub(crate) struct Server {
    pub(crate) url: String,
    pub(crate) dir: tempfile::TempDir,
    pub(crate) model: Model,
    /// A token of the first user's.
    pub(crate) token: String,
    /// What follows `?token=` in the first start's sign-in link.
    pub(crate) link: String,
    /// Further variables, for commands and the next start.
    pub(crate) env: Vec<(&'static str, String)>,
    child: Option<Child>,
}

/// Settings that keep a test that looks at the data directory on SQLite and disk.
pub(crate) fn on_disk() -> Value {
    json!({"storage": {"database": null, "blobs": null}})
}

/// New, empty storage of the kind under test.
pub(crate) fn storage() -> Value {
    let name = format!("t{:x}", rand::random::<u64>());
    let database = std::env::var("ATTACHD_TEST_DATABASE").ok().map(|url| {
        assert!(
            Command::new("psql").args([&url, "-qc", &format!("CREATE DATABASE {name}")]).status().unwrap().success()
        );
        format!("{}/{name}", url.rsplit_once('/').unwrap().0)
    });
    json!({"database": database, "blobs": std::env::var("ATTACHD_TEST_BLOBS").ok().map(|url| format!("{url}/{name}"))})
}

impl Server {
    pub(crate) async fn start() -> Self {
        Self::with(json!({})).await
    }

    /// Its default model, `mock`, is [`Self::model`], and so is `blind`, which has no vision or tools.
    /// A `mock` key in `config` changes the first.
    pub(crate) async fn with(config: Value) -> Self {
        let mut server = Self::prepare(config).await;
        server.restart();
        server
    }

    /// A directory and a configuration, with nothing running.
    pub(crate) async fn prepare(mut config: Value) -> Self {
        let (dir, model) = (tempfile::tempdir().unwrap(), Model::start().await);
        let base_url = format!("{}/v1", model.url);
        let blind = json!({"id": "blind", "provider": "openai", "base_url": base_url, "context_tokens": 100_000});
        let changes = config.as_object_mut().unwrap().remove("mock").unwrap_or(json!({}));
        let mock = merged(merged(blind.clone(), json!({"id": "mock", "vision": true})), changes);
        let config = merged(
            json!({
                "models": [mock, blind], "storage": storage(),
                "ingest": {"ocr": "off", "libreoffice": "off", "writable": ["notes"]},
            }),
            config,
        );
        // For the scripts that stand in for ingesters.
        fs::create_dir(dir.path().join("notes")).unwrap();
        fs::write(dir.path().join("config.yaml"), config.to_string().replace("MODEL_URL", &model.url)).unwrap();
        Self { url: String::new(), dir, model, token: String::new(), link: String::new(), env: Vec::new(), child: None }
    }

    /// Kills the server if it runs, and starts it.
    pub(crate) fn restart(&mut self) {
        self.kill();
        let log = fs::File::options().create(true).append(true).open(self.dir.path().join("log")).unwrap();
        let mut child =
            self.command(&["serve", "--listen", "127.0.0.1:0"]).stdout(Stdio::piped()).stderr(log).spawn().unwrap();
        let lines: Vec<String> =
            BufReader::new(child.stdout.take().unwrap()).lines().take(3).map(Result::unwrap).collect();
        self.child = Some(child);
        assert_eq!(lines.len(), 3, "the server did not start: {}", self.log());
        self.url = lines[0].rsplit(' ').next().unwrap().to_owned();
        if let Some((_, link)) = lines[2].split_once("/?token=") {
            self.link = link.to_owned();
            let made = self.command(&["user", "token", "me"]).output().unwrap();
            self.token = String::from_utf8(made.stdout).unwrap().trim_end().to_owned();
        }
    }

    pub(crate) fn kill(&mut self) {
        if let Some(mut child) = self.child.take() {
            child.kill().unwrap();
            child.wait().unwrap();
        }
    }

    pub(crate) fn terminate(&self) {
        let pid = rustix::process::Pid::from_child(self.child.as_ref().unwrap());
        rustix::process::kill_process(pid, rustix::process::Signal::TERM).unwrap();
    }

    pub(crate) async fn exited(&mut self) -> bool {
        let child = self.child.as_mut().unwrap();
        eventually("the server's exit", async || child.try_wait().unwrap().is_some()).await;
        child.wait().unwrap().success()
    }

    pub(crate) fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_attachd"));
        let is_on_s3 = fs::read_to_string(self.dir.path().join("config.yaml")).is_ok_and(|it| it.contains("s3://"));
        let passed = std::env::vars().filter(|(name, _)| name == "PATH" || (name.starts_with("AWS_") && is_on_s3));
        command.env_clear().envs(passed).env("MOCK_KEY", "sk-mock-secret-key").current_dir(self.dir.path());
        command.env("XDG_CACHE_HOME", self.dir.path().join("cache"));
        command.env("AWS_EC2_METADATA_DISABLED", "true").envs(self.env.clone());
        command.args(args).args(["--data-dir", "data", "--config", "config.yaml"]);
        command
    }

    pub(crate) async fn output(&self, args: &[&str]) -> Output {
        tokio::process::Command::from(self.command(args)).output().await.unwrap()
    }

    /// What a command that must succeed prints.
    pub(crate) async fn run(&self, args: &[&str]) -> String {
        let output = self.output(args).await;
        assert!(output.status.success(), "{args:?}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    /// What a command that must exit with 1 prints as its error.
    pub(crate) async fn fail(&self, args: &[&str]) -> String {
        let output = self.output(args).await;
        let error = String::from_utf8_lossy(&output.stderr).into_owned();
        assert_eq!(output.status.code(), Some(1), "{args:?}: {error}");
        error
    }

    /// Runs a statement on the SQLite catalog.
    pub(crate) fn sql(&self, statement: &str) {
        rusqlite::Connection::open(self.dir.path().join("data/catalog.db")).unwrap().execute_batch(statement).unwrap();
    }

    pub(crate) fn pid(&self) -> u32 {
        self.child.as_ref().unwrap().id()
    }

    pub(crate) fn peak_kilobytes(&self) -> u64 {
        let status = fs::read_to_string(format!("/proc/{}/status", self.pid())).unwrap();
        status.split_once("VmHWM:").unwrap().1.split_whitespace().next().unwrap().parse().unwrap()
    }

    /// The first user.
    pub(crate) fn me(&self) -> Client {
        Client::new(&self.url, &self.token)
    }

    pub(crate) async fn user(&self, name: &str) -> Client {
        Client::new(&self.url, self.run(&["user", "add", name]).await.trim_end())
    }

    pub(crate) fn log(&self) -> String {
        fs::read_to_string(self.dir.path().join("log")).unwrap()
    }

    /// Whether these bytes are anywhere in the data directory or the log.
    pub(crate) fn has_written(&self, marker: &str) -> bool {
        let has =
            |path: PathBuf| memchr::memmem::find(&fs::read(path).unwrap_or_default(), marker.as_bytes()).is_some();
        self.log().contains(marker) || self.files("").into_iter().any(has)
    }

    /// Every file under this path of the data directory.
    pub(crate) fn files(&self, under: &str) -> Vec<PathBuf> {
        fn walk(path: &Path) -> Vec<PathBuf> {
            match fs::read_dir(path) {
                Ok(entries) => entries.flatten().flat_map(|entry| walk(&entry.path())).collect(),
                Err(_) => path.is_file().then(|| path.to_owned()).into_iter().collect(),
            }
        }
        walk(&self.dir.path().join("data").join(under))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.kill();
    }
}
