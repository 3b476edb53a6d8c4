//! Learns the rustc commands of a cargo build by making one in a target folder of our own.
//!
//! cargo runs this very program as its wrapper for the workspace's crates. The wrapper notes its
//! command and environment, and runs rustc. The notes outlive the build, so crates that cargo
//! finds fresh the next time need no compile. cargo keeps a crate's outputs for every setting of
//! the profile that it has seen, so each has a note, and cargo's messages say which are in use.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, fs, io};

use serde::{Deserialize, Serialize};

use super::error::Error;
use crate::cache::{Cache, fingerprint};
use crate::compile::{self, Compile, CompileError, Stage};
use crate::paths::is_named;
use crate::scratch::{self, Unwanted};

pub(super) const MANIFEST: &str = "Cargo.toml";
/// Names the folder for the notes, and tells this program that it is the wrapper.
const NOTES_VARIABLE: &str = "DBGKEEP_RUSTC_NOTES";
/// The number is the version of the layout and of the notes.
const SUBFOLDER: &str = "cargo-2";

#[derive(Serialize, Deserialize)]
struct Note {
    directory: PathBuf,
    words: Vec<String>,
    /// What cargo and the build script set. The user's own environment is not stored.
    environment: Vec<(String, String)>,
}

/// One line of `cargo --message-format json`.
#[derive(Deserialize)]
struct Message {
    #[serde(default)]
    filenames: Vec<PathBuf>,
}

pub(super) fn is_cargo(words: &[OsString]) -> bool {
    words
        .first()
        .is_some_and(|program| Path::new(program).file_stem() == Some("cargo".as_ref()))
}

pub(super) fn compiles(
    words: &[OsString],
    directory: &Path,
    file: Option<&Path>,
    cache: &Cache,
) -> Result<Vec<Compile>, Error> {
    let fault = |message: &str, help| Error::Unusable {
        path: directory.to_owned(),
        message: message.to_owned(),
        help,
    };
    let subcommand = words[1..]
        .iter()
        .position(|word| !word.to_string_lossy().starts_with(['+', '-']));
    let (cargo, rest) = words.split_at(subcommand.map_or(words.len(), |index| index + 1));
    let subcommand = rest.first();
    let is_test_build = subcommand.is_some_and(|word| word == "test")
        && words.iter().any(|word| word == "--no-run");
    if !is_test_build
        && !subcommand.is_some_and(|word| word == "build" || word == "b" || word == "rustc")
    {
        return Err(fault(
            "this cargo command is not a build",
            "give `cargo build --release`, or `cargo test --no-run`",
        ));
    }
    let root = cache.private_folder(SUBFOLDER).ok_or_else(|| {
        fault(
            "a cargo build needs the cache folder",
            "leave out `--no-cache`, or set DBGKEEP_CACHE_DIR",
        )
    })??;
    let target = root.join(fingerprint(&(directory, words, env::var_os("RUSTFLAGS"))));
    let notes = target.join("notes");
    fs::create_dir_all(&notes)?;
    let inherited: Vec<_> = env::vars_os()
        .map(|(name, _)| name.to_string_lossy().into_owned())
        .collect();
    let start = || {
        let mut command = Command::new(&cargo[0]);
        command.args(&cargo[1..]).current_dir(directory);
        command
    };
    let mut command = start();
    command.args(&rest[..1]);
    // cargo would bring the project's lock file up to date, or write one.
    let lock = lock_file(start(), rest)?;
    let has_lock = lock.exists();
    if has_lock && !words.iter().any(|word| word == "--locked") {
        command.arg("--locked");
    }
    let _new_lock = (!has_lock).then(|| Unwanted::new(lock));
    command
        .args(for_our_build(&rest[1..]))
        .env("CARGO_TARGET_DIR", &target)
        .env("CARGO_BUILD_BUILD_DIR", &target)
        .env("RUSTC_WORKSPACE_WRAPPER", env::current_exe()?)
        .env(NOTES_VARIABLE, &notes)
        .env(format!("{NOTES_VARIABLE}_INHERITED"), inherited.join("="));
    let messages = match compile::run(&mut command) {
        Err(CompileError::Failed { messages, .. }) if messages.contains("--locked") => {
            return Err(fault(
                "Cargo.lock is out of date",
                "build the project once, so that cargo updates it",
            ));
        }
        other => {
            other
                .map_err(|error| error.of_own_command(directory))?
                .stdout
        }
    };
    let artifacts: Vec<_> = (messages.split(|&byte| byte == b'\n'))
        .filter_map(|line| serde_json::from_slice::<Message>(line).ok())
        .flat_map(|message| message.filenames)
        .collect();
    let mut compiles = read_notes(&notes, &artifacts)?;
    if let Some(file) = file {
        compiles.sort_by_key(|compile| std::cmp::Reverse(nearness(compile, file)));
    }
    match compiles.first() {
        None => Err(fault(
            "cargo compiled no crate of the workspace",
            "run it in the project's folder",
        )),
        Some(first) if first.settings.debug != compile::DebugLevel::Full => Err(fault(
            "this cargo profile has no debug info about variables",
            "set `debug = true` in it, as under `[profile.release]`, or set CARGO_PROFILE_RELEASE_DEBUG=true",
        )),
        Some(_) => Ok(compiles),
    }
}

/// The user's choices of a target folder and of a format for the messages give way to ours.
fn for_our_build(words: &[OsString]) -> Vec<OsString> {
    let end = words.iter().position(|word| word == "--");
    let (for_cargo, for_rustc) = words.split_at(end.unwrap_or(words.len()));
    let (_, kept) = take_option(for_cargo, "--target-dir");
    let (_, mut kept) = take_option(&kept, "--message-format");
    kept.push("--message-format=json-render-diagnostics".into());
    kept.extend_from_slice(for_rustc);
    kept
}

fn lock_file(mut cargo: Command, words: &[OsString]) -> Result<PathBuf, Error> {
    cargo.args(["locate-project", "--workspace", "--message-format=plain"]);
    let output = compile::run(cargo.args(take_option(words, "--manifest-path").0))?;
    let manifest = OsStr::from_bytes(output.stdout.trim_ascii_end());
    Ok(Path::new(manifest).with_file_name("Cargo.lock"))
}

/// The words of an option with its value, and all the others.
fn take_option(words: &[OsString], name: &str) -> (Vec<OsString>, Vec<OsString>) {
    let mut is_value = false;
    words.iter().cloned().partition(|word| {
        let is_joined = word.as_bytes().starts_with(format!("{name}=").as_bytes());
        let is_taken = is_value || is_joined || word == name;
        is_value = word == name;
        is_taken
    })
}

impl Note {
    /// What tells one crate of the workspace from another.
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
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        let outputs: Vec<_> = entries
            .filter(|entry| entry.file_name().to_string_lossy().contains(hash))
            .map(|entry| entry.path())
            .collect();
        let has_copy = |output: &PathBuf| artifacts.iter().any(|it| has_same_bytes(it, output));
        outputs.iter().any(|output| artifacts.contains(output)) || outputs.iter().any(has_copy)
    }
}

fn has_same_bytes(one: &Path, other: &Path) -> bool {
    let length = |path| fs::metadata(path).ok().map(|about| about.len());
    length(one).is_some_and(|bytes| bytes > 0 && Some(bytes) == length(other))
        && fs::read(one).ok() == fs::read(other).ok()
}

fn read_notes(folder: &Path, artifacts: &[PathBuf]) -> Result<Vec<Compile>, Error> {
    let mut paths: Vec<_> = fs::read_dir(folder)?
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
        let target = note.target();
        let words: Vec<OsString> = note.words.into_iter().map(Into::into).collect();
        let mut compile = Compile::parse(&words, &note.directory)?;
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
            compile.settings.debug == compile::DebugLevel::Full || !compiles.contains_key(&target);
        if exists && is_best && compile.settings.stage != Stage::NoCode {
            compiles.insert(target, compile);
        }
    }
    Ok(compiles.into_values().collect())
}

/// The crate whose root is the file comes first, then those whose root is nearest above it.
fn nearness(compile: &Compile, file: &Path) -> (bool, usize, bool) {
    let Some(root) = compile
        .settings
        .sources
        .first()
        .map(|source| compile.directory.join(&source.path))
    else {
        return Default::default();
    };
    let file_on_disk = fs::canonicalize(file).unwrap_or_default();
    let folder = root
        .parent()
        .filter(|folder| file_on_disk.starts_with(folder));
    (
        is_named(file, &root),
        folder.map_or(0, |folder| folder.components().count()),
        compile.is_rust_library(),
    )
}

/// If cargo started this process as its wrapper: notes the command, runs it, and gives its status.
pub fn record_if_wrapper() -> Option<ExitCode> {
    let notes = PathBuf::from(env::var_os(NOTES_VARIABLE)?);
    let words: Vec<_> = env::args_os().skip(1).collect();
    let (program, arguments) = words.split_first()?;
    let status =
        write_note(&notes, &words).and_then(|()| Command::new(program).args(arguments).status());
    Some(
        status
            .ok()
            .and_then(|status| status.code())
            .map_or(ExitCode::FAILURE, |code| ExitCode::from(code as u8)),
    )
}

fn write_note(folder: &Path, words: &[OsString]) -> io::Result<()> {
    let text = |word: &OsString| word.to_string_lossy().into_owned();
    let words: Vec<_> = words.iter().map(text).collect();
    let crate_name = env::var("CARGO_CRATE_NAME").unwrap_or_default();
    if crate_name.is_empty() || crate_name.starts_with("build_script_") {
        return Ok(());
    }
    let inherited = env::var(format!("{NOTES_VARIABLE}_INHERITED")).unwrap_or_default();
    let is_for_crate = |name: &str| {
        let is_ours = name.starts_with(NOTES_VARIABLE)
            || ["CARGO_MAKEFLAGS", "RUSTC_WORKSPACE_WRAPPER"].contains(&name);
        !is_ours
            && (name.starts_with("CARGO_PKG_")
                || name.starts_with("CARGO_MANIFEST_")
                || !inherited.split('=').any(|old| old == name))
    };
    let environment = env::vars_os()
        .map(|(name, value)| (text(&name), text(&value)))
        .filter(|(name, _)| is_for_crate(name));
    let note = Note {
        directory: env::current_dir()?,
        environment: environment.collect(),
        words,
    };
    // A later compile to the same outputs takes this one's place.
    let outputs = (note.target(), note.output_folder(), note.output_hash());
    let name = format!("{crate_name}-{}.json", fingerprint(&outputs));
    scratch::replace_file(&folder.join(name), &serde_json::to_vec(&note)?)
}
