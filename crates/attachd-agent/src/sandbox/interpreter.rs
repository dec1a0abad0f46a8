//! Where the operator's Python is, and what of the machine it needs to see.

use std::path::{Path, PathBuf};

use attachd_core::{Error, Result};
use tokio::process::Command;

const LOCATE: &str = "import json, os, sys; print(json.dumps([sys.executable, sys.prefix, sys.base_prefix, \
                      os.path.dirname(os.path.dirname(os.path.realpath(sys.executable)))]))";
const SYSTEM: &[&str] =
    &["/usr", "/bin", "/lib", "/lib64", "/etc/alternatives", "/etc/fonts", "/etc/ld.so.cache", "/etc/matplotlibrc"];

/// The virtual environment that `attachd setup sandbox` makes.
pub fn python_folder() -> PathBuf {
    attachd_read::cache_folder().join("sandbox")
}

pub(super) struct Interpreter {
    pub(super) program: PathBuf,
    /// To be seen read-only.
    pub(super) needs: Vec<PathBuf>,
}

impl Interpreter {
    /// Asks the interpreter itself, since `python` may be a shim or a link.
    pub(super) async fn locate(chosen: Option<&str>) -> Result<Self> {
        let installed = Some(python_folder().join("bin/python")).filter(|program| program.exists());
        let python = chosen.map(PathBuf::from).or(installed).unwrap_or_else(|| "python3".into());
        let missing = || {
            Error::invalid(format!(
                "{} does not run. Install Python 3 (apt install python3), or set sandbox.python.",
                python.display()
            ))
        };
        let said = Command::new(&python).args(["-I", "-c", LOCATE]).output().await.map_err(|_| missing())?;
        let [program, prefixes @ ..]: [PathBuf; 4] = serde_json::from_slice(&said.stdout).map_err(|_| missing())?;
        let mut needs: Vec<PathBuf> = SYSTEM.iter().map(PathBuf::from).collect();
        for path in prefixes.into_iter().chain(program.parent().map(Path::to_owned)) {
            if path != Path::new("/") && !needs.iter().any(|seen| path.starts_with(seen)) {
                needs.push(path);
            }
        }
        Ok(Self { program, needs })
    }
}
