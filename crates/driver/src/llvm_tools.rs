//! Finds LLVM's programs, of which a machine often has several releases.

use std::env;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// One release of one program.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tool {
    pub path: PathBuf,
    pub major: u32,
}

/// Where to look: in one folder, or else on `PATH`.
#[derive(Clone, Debug, Default)]
pub struct LlvmTools {
    pub folder: Option<PathBuf>,
}

impl LlvmTools {
    /// Each release of the program `name` or `name-N`, oldest first.
    pub fn releases(&self, name: &str) -> Vec<Tool> {
        let folders = match &self.folder {
            Some(folder) => vec![folder.clone()],
            None => search_path(),
        };
        let entries = folders.iter().flat_map(fs::read_dir).flatten().flatten();
        let mut tools: Vec<Tool> = entries
            .filter_map(|entry| identify(entry.path(), name))
            .collect();
        // The sort is stable, so the first on the path wins.
        tools.sort_by_key(|tool| tool.major);
        tools.dedup_by_key(|tool| tool.major);
        tools
    }

    /// The program of exactly this release.
    pub fn release(&self, name: &str, major: u32) -> Option<Tool> {
        self.releases(name)
            .into_iter()
            .find(|tool| tool.major == major)
    }
}

/// The program that a shell would run for this name.
pub fn on_path(name: &str) -> Option<PathBuf> {
    let mut candidates = search_path().into_iter().map(|folder| folder.join(name));
    candidates.find(|path| path.is_file())
}

fn search_path() -> Vec<PathBuf> {
    env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect()
}

fn identify(path: PathBuf, name: &str) -> Option<Tool> {
    let file_name = path.file_name()?.to_str()?;
    let suffix = file_name
        .strip_suffix(env::consts::EXE_SUFFIX)?
        .strip_prefix(name)?;
    let major = match suffix {
        "" => reported_major(&path)?,
        _ => suffix.strip_prefix('-')?.parse().ok()?,
    };
    Some(Tool { path, major })
}

fn reported_major(program: &Path) -> Option<u32> {
    let output = Command::new(program)
        .arg("--version")
        .stdin(Stdio::null())
        .output()
        .ok()?;
    let text = String::from_utf8_lossy(&output.stdout);
    text.split_once("version ")?
        .1
        .split('.')
        .next()?
        .parse()
        .ok()
}
