//! Learns the rustc commands of a cargo build by making one in a target folder of our own.
//!
//! cargo runs this very program as its wrapper (`notes`), which copies what the user's own build
//! has already made (`reuse`) and compiles the rest.

mod command;
mod notes;
mod reuse;

use std::cmp::Reverse;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs};

use serde::Deserialize;

use self::command::CargoCommand;
pub use self::notes::record_if_wrapper;
use super::error::Error;
use super::selection::Selection;
use crate::cache::{self, Cache, IfBusy, fingerprint};
use crate::compile::{self, Compile, CompileError, DebugLevel};
use crate::paths::is_named;
use crate::scratch::Unwanted;

pub(super) const MANIFEST: &str = "Cargo.toml";
/// The number is the version of the layout and of the notes.
const SUBFOLDER: &str = "cargo-4";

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
    selection: Selection,
    cache: &Cache,
) -> Result<Vec<Compile>, Error> {
    let fault = |message: &str, help| Error::Unusable {
        path: directory.to_owned(),
        message: message.to_owned(),
        help,
    };
    let cargo = CargoCommand::parse(words, directory).ok_or_else(|| {
        fault(
            "this cargo command is not a build",
            "give `cargo build --release`, or `cargo test`",
        )
    })?;
    let root = cache.private_folder(SUBFOLDER).ok_or_else(|| {
        fault(
            "a cargo build needs the cache folder",
            "leave out `--no-cache`, or set DBGKEEP_CACHE_DIR",
        )
    })??;
    let workspace = (cargo
        .workspace()
        .map_err(|error| error.of_own_command(directory))?)
    .ok_or_else(|| fault("`cargo metadata` printed no workspace", "use a newer cargo"))?;
    let target = root.join(fingerprint(&(directory, words, env::var_os("RUSTFLAGS"))));
    let is_new = !target.exists();
    // The commands that we return lead into the folder, so it stays for as long as this process runs.
    std::mem::forget(cache::lock(&target, IfBusy::Share)?);
    // cargo would bring the project's lock file up to date, or write one.
    let lock = workspace.workspace_root.join("Cargo.lock");
    let mut command = cargo.build_in(&target, lock.exists());
    let _new_lock = (!lock.exists()).then(|| Unwanted::new(lock));
    notes::install_wrapper(&mut command, &target, cargo.build_folder(&workspace))?;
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
    is_new.then(|| cache.trim());
    let artifacts: Vec<_> = (messages.split(|&byte| byte == b'\n'))
        .filter_map(|line| serde_json::from_slice::<Message>(line).ok())
        .flat_map(|message| message.filenames)
        .collect();
    let mut compiles = notes::read_notes(&target, &artifacts)?;
    let is_member = |compile: &Compile| workspace.has_member(package_folder(compile));
    match selection {
        Selection::Own => compiles.retain(is_member),
        Selection::All => compiles.sort_by_key(|compile| !is_member(compile)),
        Selection::WithCodeFrom(file) => {
            compiles.retain(|compile| is_member(compile) || has_file(compile, file));
            compiles.sort_by_cached_key(|compile| Reverse(nearness(compile, file)));
        }
    }
    match compiles.first() {
        None => Err(fault(
            "cargo compiled no crate of the workspace",
            "run it in the project's folder",
        )),
        Some(_)
            if compiles
                .iter()
                .all(|it| it.settings.debug != DebugLevel::Full) =>
        {
            Err(fault(
                "this cargo profile has no debug info about variables",
                "set `debug = true` in it, as under `[profile.release]`, or set CARGO_PROFILE_RELEASE_DEBUG=true",
            ))
        }
        Some(_) => {
            // Macros and the crates that only they use are built without debug info.
            compiles.retain(|it| it.settings.debug == DebugLevel::Full);
            Ok(compiles)
        }
    }
}

/// The command that makes a file in a target folder, which is named for its profile.
pub(super) fn command_for(binary: &Path, directory: &Path) -> Option<Vec<OsString>> {
    let folder = binary.parent()?;
    let (folder, subcommand) = match folder.file_name()?.to_str()? {
        "deps" => (folder.parent()?, "test --workspace"),
        "examples" => (folder.parent()?, "build --workspace --examples"),
        _ => (folder, "build"),
    };
    // cargo tags its target folder, and the one inside it that it makes for `--target`.
    let is_tagged = |folder: &&Path| folder.join("CACHEDIR.TAG").exists();
    let parent = folder.parent().filter(is_tagged)?;
    let mut words: Vec<OsString> = ["cargo"]
        .into_iter()
        .chain(subcommand.split(' '))
        .map(Into::into)
        .collect();
    let profile = folder.file_name()?;
    words.extend([
        "--profile".into(),
        if profile == "debug" {
            "dev".into()
        } else {
            profile.into()
        },
    ]);
    let target = parent.parent().filter(is_tagged);
    if target.is_some() {
        words.extend(["--target".into(), parent.file_name()?.into()]);
    }
    words.extend(["--target-dir".into(), target.unwrap_or(parent).into()]);
    let workspace = CargoCommand::parse(&words, directory)?
        .workspace()
        .ok()
        .flatten();
    if let Some(package) = workspace
        .as_ref()
        .and_then(|it| it.package_built_alone(binary))
        .filter(|_| subcommand == "build")
    {
        words.extend(["--package".into(), package.into()]);
    }
    Some(words)
}

fn package_folder(compile: &Compile) -> &Path {
    let mut variables = compile.environment.iter();
    let folder = variables.find(|(name, _)| name == "CARGO_MANIFEST_DIR");
    folder.map_or(&compile.directory, |(_, value)| Path::new(value))
}

/// Whether the package holds the file, which may be given as the end of its path.
fn has_file(compile: &Compile, file: &Path) -> bool {
    let package = package_folder(compile);
    let places = match fs::canonicalize(file) {
        Ok(path) => vec![path],
        Err(_) => ["src", ".", ".."]
            .map(|start| package.join(start).join(file))
            .into(),
    };
    let package = fs::canonicalize(package).unwrap_or_else(|_| package.to_owned());
    (places.iter().flat_map(fs::canonicalize)).any(|path| path.starts_with(&package))
}

/// The crate whose root is the file comes first, then those whose root is nearest above it.
fn nearness(compile: &Compile, file: &Path) -> (bool, bool, usize, bool) {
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
        has_file(compile, file),
        folder.map_or(0, |folder| folder.components().count()),
        compile.is_rust_library(),
    )
}
