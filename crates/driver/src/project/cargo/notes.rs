//! The wrapper that cargo runs in place of rustc, and the notes that it leaves.
//!
//! The notes outlive the build, so crates that cargo finds fresh the next time need no compile.
//! cargo keeps a crate's outputs for every setting of the profile that it has seen, so each has a
//! note, and cargo's messages say which are in use.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, fs, io};

use serde::{Deserialize, Serialize};

use super::reuse::{Outputs, with_hash};
use crate::cache::fingerprint;
use crate::compile::{self, Compile, LastRun, Stage};
use crate::project::error::Error;
use crate::scratch;

/// Holds the [`WrapperSetup`], and tells this program that it is the wrapper.
const SETUP_VARIABLE: &str = "DBGKEEP_CARGO_WRAPPER";
const NOTES: &str = "notes";

#[derive(Serialize, Deserialize)]
struct WrapperSetup {
    target: PathBuf,
    users_target: PathBuf,
    /// The names of the variables that cargo itself was started with.
    inherited: Vec<String>,
}

#[derive(Serialize, Deserialize)]
struct Note {
    directory: PathBuf,
    words: Vec<String>,
    /// What cargo and the build script set. The user's own environment is not stored.
    environment: Vec<(String, String)>,
    /// Where the user's own build has the outputs.
    users_target: PathBuf,
}

/// Makes this program the wrapper of a build in `target`. A workspace wrapper would change the
/// crates' hashes, and with them every symbol.
pub(super) fn install_wrapper(
    cargo: &mut Command,
    target: &Path,
    users_target: PathBuf,
) -> io::Result<()> {
    fs::create_dir_all(target.join(NOTES))?;
    let setup = WrapperSetup {
        target: target.to_owned(),
        users_target,
        inherited: env::vars_os()
            .map(|(name, _)| name.to_string_lossy().into())
            .collect(),
    };
    cargo
        .env("RUSTC_WRAPPER", env::current_exe()?)
        .env(SETUP_VARIABLE, serde_json::to_string(&setup)?);
    Ok(())
}

/// If cargo started this process as its wrapper: notes the command, makes its outputs, and gives its status.
pub fn record_if_wrapper() -> Option<ExitCode> {
    let setup: WrapperSetup = serde_json::from_str(&env::var(SETUP_VARIABLE).ok()?).ok()?;
    let words: Vec<_> = env::args_os().skip(1).collect();
    let (program, arguments) = words.split_first()?;
    let status = || {
        if env::var_os("CARGO_CRATE_NAME").is_some() && Note::of(&words, &setup)?.record(&setup)? {
            return Ok(Some(0));
        }
        Ok::<_, io::Error>(Command::new(program).args(arguments).status()?.code())
    };
    Some((status().ok().flatten()).map_or(ExitCode::FAILURE, |code| ExitCode::from(code as u8)))
}

impl Note {
    fn of(words: &[OsString], setup: &WrapperSetup) -> io::Result<Self> {
        let text = |word: &OsString| word.to_string_lossy().into_owned();
        let is_for_crate = |name: &String| {
            let is_ours = [
                SETUP_VARIABLE,
                "CARGO_MAKEFLAGS",
                "RUSTC_WRAPPER",
                "RUSTC_WORKSPACE_WRAPPER",
            ];
            !is_ours.contains(&name.as_str())
                && (name.starts_with("CARGO_PKG_")
                    || name.starts_with("CARGO_MANIFEST_")
                    || !setup.inherited.contains(name))
        };
        let environment = env::vars_os().map(|(name, value)| (text(&name), text(&value)));
        Ok(Self {
            directory: env::current_dir()?,
            environment: environment.filter(|(name, _)| is_for_crate(name)).collect(),
            words: words.iter().map(text).collect(),
            users_target: setup.users_target.clone(),
        })
    }

    /// Writes the note, and says whether the user's build had the outputs.
    fn record(&self, setup: &WrapperSetup) -> io::Result<bool> {
        if !self
            .words
            .iter()
            .any(|word| word.starts_with("build_script_"))
        {
            // A later compile to the same outputs takes this one's place.
            let name = fingerprint(&(self.target(), self.output_folder(), self.output_hash()));
            let path = setup.target.join(NOTES).join(name).with_extension("json");
            scratch::replace_file(&path, &serde_json::to_vec(self)?)?;
        }
        let externs = self.words.windows(2).filter(|pair| pair[0] == "--extern");
        let dependencies = externs.filter_map(|pair| Some(Path::new(pair[1].split_once('=')?.1)));
        (self.outputs(&setup.target))
            .map_or(Ok(false), |it| it.reuse(&Vec::from_iter(dependencies)))
    }

    fn outputs<'a>(&'a self, target: &'a Path) -> Option<Outputs<'a>> {
        Some(Outputs {
            folder: self.output_folder()?.as_ref(),
            hash: self.output_hash()?,
            targets: [target, &self.users_target],
        })
    }

    /// What tells one crate of the build from another.
    fn target(&self) -> Vec<String> {
        let is_naming = |word: &&String| word.ends_with(".rs") || *word == "--test";
        self.words.iter().filter(is_naming).cloned().collect()
    }

    /// The hash in the names of the outputs. A dynamic library has none.
    fn output_hash(&self) -> Option<&str> {
        (self.words.iter()).find_map(|word| word.strip_prefix("extra-filename="))
    }

    fn output_folder(&self) -> Option<&String> {
        self.words.iter().skip_while(|w| *w != "--out-dir").nth(1)
    }

    /// cargo reports a program under another name than rustc gave it, so the bytes are compared.
    fn made_one_of(&self, artifacts: &[PathBuf]) -> bool {
        let (Some(hash), Some(folder)) = (self.output_hash(), self.output_folder()) else {
            return true;
        };
        let outputs = with_hash(folder.as_ref(), hash);
        let has_copy = |output: &PathBuf| artifacts.iter().any(|it| has_same_bytes(it, output));
        outputs.iter().any(|output| artifacts.contains(output)) || outputs.iter().any(has_copy)
    }
}

fn has_same_bytes(one: &Path, other: &Path) -> bool {
    let length = |path| fs::metadata(path).ok().map(|about| about.len());
    length(one).is_some_and(|bytes| bytes > 0 && Some(bytes) == length(other))
        && fs::read(one).ok() == fs::read(other).ok()
}

/// The compiles that made `artifacts`.
pub(super) fn read_notes(target: &Path, artifacts: &[PathBuf]) -> Result<Vec<Compile>, Error> {
    let mut paths: Vec<_> = fs::read_dir(target.join(NOTES))?
        .flatten()
        .map(|entry| entry.path())
        .collect();
    paths.retain(|path| path.extension() == Some("json".as_ref()));
    paths.sort();
    let mut compiles = BTreeMap::new();
    for path in paths {
        let note: Note = serde_json::from_slice(&fs::read(path)?).map_err(io::Error::from)?;
        if !note.made_one_of(artifacts) {
            continue;
        }
        let root = note.target();
        let last_run = note
            .outputs(target)
            .map_or(LastRun::Unknown, |it| it.last_run());
        let words: Vec<OsString> = note.words.into_iter().map(Into::into).collect();
        let mut compile = Compile::parse(&words, &note.directory)?;
        (compile.last_run, compile.own_folder) = (last_run, Some(target.to_owned()));
        compile.environment = note
            .environment
            .into_iter()
            .map(|(name, value)| (name.into(), value.into()))
            .collect();
        let exists = compile
            .settings
            .sources
            .iter()
            .all(|source| note.directory.join(&source.path).exists());
        // A crate that a build script uses too is compiled twice, once without debug info.
        let is_best =
            compile.settings.debug == compile::DebugLevel::Full || !compiles.contains_key(&root);
        if exists && is_best && compile.settings.stage != Stage::NoCode {
            compiles.insert(root, compile);
        }
    }
    Ok(compiles.into_values().collect())
}
