//! LibreOffice, which draws Office files, calculates workbooks, and converts the formats that are not read here.
//!
//! It is as confined as the process that starts it.

mod parts;
mod printing;
mod recalculation;

use std::{
    fs,
    path::PathBuf,
    process::{Command, Stdio},
};

use attachd_core::{Error, Result};

use crate::{Options, limits::MAX_TEXT_BYTES};

/// How an operator gets it.
pub const LIBREOFFICE_ADVICE: &str =
    "Install it: apt install libreoffice-impress libreoffice-writer libreoffice-calc libreoffice-draw";

/// Each is a path in its configuration, a name and a value.
const SETTINGS: &[(&str, &str, &str)] = &[
    ("Common/Security/Scripting", "DisableMacrosExecution", "true"),
    ("Common/Security/Scripting", "DisableActiveContent", "true"),
    ("Common/Security/Scripting", "BlockUntrustedRefererLinks", "true"),
    // Links are never followed.
    ("Calc/Content/Update", "Link", "1"),
    ("Writer/Content/Update", "Link", "0"),
    // A workbook is always calculated.
    ("Calc/Formula/Load", "OOXMLRecalcMode", "0"),
    // So that a slide's number is its page's.
    ("Common/Filter/PDF/Export", "ExportHiddenSlides", "true"),
];

/// Its launcher, if it is installed.
pub fn libreoffice_program() -> Option<PathBuf> {
    which::which("soffice").or_else(|_| which::which("libreoffice")).ok()
}

#[derive(Clone)]
pub(crate) struct LibreOffice(PathBuf);

/// A file for it to open.
#[derive(Clone, Copy)]
pub(crate) struct Source<'a> {
    pub(crate) bytes: &'a [u8],
    /// It goes by a file's bytes, but needs the name for a few formats.
    pub(crate) extension: &'a str,
}

impl LibreOffice {
    pub(crate) fn find(options: &Options) -> Option<Self> {
        options.libreoffice.then(libreoffice_program)?.map(Self)
    }

    /// The file in the format that has the extension `to`.
    pub(crate) fn convert(&self, source: Source<'_>, to: &str) -> Result<Vec<u8>> {
        self.convert_all(&[source], to)?.swap_remove(0)
    }

    /// In one run, since starting takes longer than most files do.
    pub(crate) fn convert_all(&self, sources: &[Source<'_>], to: &str) -> Result<Vec<Result<Vec<u8>>>> {
        let folder = tempfile::tempdir()?;
        let profile = folder.path().join("profile");
        fs::create_dir_all(profile.join("user"))?;
        fs::write(profile.join("user/registrymodifications.xcu"), settings())?;
        let mut command = Command::new(&self.0);
        command.current_dir(&folder).env("HOME", folder.path()).env("TMPDIR", folder.path());
        command.env_remove("XDG_CACHE_HOME").arg(format!("-env:UserInstallation=file://{}", profile.display()));
        command.args(["--headless", "--norestore", "--convert-to", to, "--outdir", "out"]);
        for (number, source) in sources.iter().enumerate() {
            let name = format!("{number}.{}", source.extension);
            fs::write(folder.path().join(&name), source.bytes)?;
            command.arg(name);
        }
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).status()?;
        let result = |number: usize| {
            let path = folder.path().join(format!("out/{number}.{to}"));
            let is_usable = path.metadata().is_ok_and(|it| (1..=MAX_TEXT_BYTES).contains(&it.len()));
            if is_usable { Ok(fs::read(path)?) } else { Err(not_opened()) }
        };
        Ok((0..sources.len()).map(result).collect())
    }
}

fn not_opened() -> Error {
    Error::unreadable("LibreOffice could not open it. It is damaged, or needs a part of LibreOffice that is missing.")
}

fn settings() -> String {
    let item = |(path, name, value): &(&str, &str, &str)| {
        let property = format!(r#"<prop oor:name="{name}" oor:op="fuse"><value>{value}</value></prop>"#);
        format!(r#"<item oor:path="/org.openoffice.Office.{path}">{property}</item>"#)
    };
    let items: String = SETTINGS.iter().map(item).collect();
    format!(r#"<oor:items xmlns:oor="http://openoffice.org/2001/registry">{items}</oor:items>"#)
}
