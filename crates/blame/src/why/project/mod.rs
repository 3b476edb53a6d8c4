//! Takes compile commands from a project: from `compile_commands.json`, or from cargo.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::Error;
use super::file::is_named;
use dbgkeep_driver::compile::Compile;

mod cargo;

pub use cargo::{is_cargo, record_if_wrapper};

const DATABASE: &str = "compile_commands.json";
const MANIFEST: &str = "Cargo.toml";
/// How many sources are compiled in search of a header.
const MAX_INCLUDERS: usize = 8;

#[derive(Deserialize)]
struct Entry {
    directory: PathBuf,
    file: PathBuf,
    command: Option<String>,
    arguments: Option<Vec<String>>,
}

/// The compiles of a command line, or of the project in `folder`. With `file`, only those that
/// may have code from it, the likeliest first.
pub fn compiles(
    words: &[OsString],
    folder: Option<&Path>,
    file: Option<&Path>,
    cache: &crate::replay::Cache,
) -> Result<Vec<Compile>, Error> {
    let here = std::env::current_dir()?;
    let Some(folder) = folder else {
        return match is_cargo(words) {
            true => cargo::compiles(words, &here, file, cache),
            false => Ok(vec![Compile::parse(words, &here)?]),
        };
    };
    let whole: PathBuf = here.join(folder).components().collect();
    if whole.is_file() {
        from_database(&whole, file)
    } else if !is_project(&whole)
        && let Some(nearby) = project_near(&whole)
    {
        Err(Error::Project {
            path: whole,
            message: format!(
                "no {DATABASE} or {MANIFEST} is here, but one is in {}",
                nearby.display()
            ),
            help: "if that is the build you mean, give its folder to `-p`",
        })
    } else if whole.join(MANIFEST).exists() && !whole.join(DATABASE).exists() {
        let words = ["cargo", "build", "--release"].map(Into::into);
        cargo::compiles(&words, &whole, file, cache)
    } else {
        from_database(&whole.join(DATABASE), file)
    }
}

fn is_project(folder: &Path) -> bool {
    folder.join(DATABASE).exists() || folder.join(MANIFEST).exists()
}

/// A build folder just below, or a project above. A CMake build's own database is the one to make.
fn project_near(folder: &Path) -> Option<PathBuf> {
    if folder.join("CMakeCache.txt").exists() {
        return None;
    }
    let below = fs::read_dir(folder).ok()?.flatten();
    let builds = below.map(|entry| entry.path());
    let build = builds.filter(|path| path.join(DATABASE).exists()).min();
    build.or_else(|| Some(folder.ancestors().find(|above| is_project(above))?.into()))
}

fn from_database(path: &Path, file: Option<&Path>) -> Result<Vec<Compile>, Error> {
    let fault = |message: String, help| Error::Project {
        path: path.to_owned(),
        message,
        help,
    };
    let make_it = "CMake writes it with -DCMAKE_EXPORT_COMPILE_COMMANDS=ON, Meson always, and `bear -- make` for any build";
    let text = fs::read_to_string(path).map_err(|error| fault(error.to_string(), make_it))?;
    let mut entries: Vec<Entry> = serde_json::from_str(dbgkeep_ir::text::without_bom(&*text))
        .map_err(|error| fault(error.to_string(), make_it))?;
    for entry in &mut entries {
        entry.directory = path.parent().unwrap_or(path).join(&entry.directory);
    }
    if let Some(file) = file {
        entries = entries_for(entries, file);
        if entries.is_empty() {
            let message = format!("no entry compiles or includes {}", file.display());
            return Err(fault(
                message,
                "check the name, or give the compile command after `--`",
            ));
        }
    }
    let parse = |entry: Entry| {
        let words = entry.arguments.or_else(|| shlex::split(&entry.command?));
        let words = words.ok_or_else(|| {
            fault(
                format!(
                    "the entry for {} has no usable command",
                    entry.file.display()
                ),
                make_it,
            )
        })?;
        Ok(Compile::parse(
            &words.into_iter().map(OsString::from).collect::<Vec<_>>(),
            &entry.directory,
        )?)
    };
    entries.into_iter().map(parse).collect()
}

/// The entry for the file; for a header, those whose source mentions it.
fn entries_for(mut entries: Vec<Entry>, file: &Path) -> Vec<Entry> {
    let source = |entry: &Entry| entry.directory.join(&entry.file);
    if entries.iter().any(|entry| is_named(file, &source(entry))) {
        entries.retain(|entry| is_named(file, &source(entry)));
        entries.sort_by_key(|entry| {
            fs::canonicalize(source(entry)).ok() != fs::canonicalize(file).ok()
        });
        return entries;
    }
    let name = file.file_name().unwrap_or_default().as_encoded_bytes();
    let mentions = |entry: &Entry| {
        fs::read(source(entry)).is_ok_and(|text| memchr::memmem::find(&text, name).is_some())
    };
    entries
        .into_iter()
        .filter(mentions)
        .take(MAX_INCLUDERS)
        .collect()
}
