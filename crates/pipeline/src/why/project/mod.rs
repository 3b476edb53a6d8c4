//! Takes compile commands from a project: from `compile_commands.json`, or from cargo.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::Error;
use super::file::is_named;
use crate::compile::Compile;

mod cargo;

pub use cargo::{is_cargo, record_if_wrapper};

const DATABASE: &str = "compile_commands.json";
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
    match folder {
        None if is_cargo(words) => cargo::compiles(words, &here, file, cache),
        None => Ok(vec![Compile::parse(words, &here)?]),
        Some(folder) if folder.join("Cargo.toml").exists() && !folder.join(DATABASE).exists() => {
            cargo::compiles(
                &["cargo", "build", "--release"].map(Into::into),
                &here.join(folder),
                file,
                cache,
            )
        }
        Some(folder) if folder.is_file() => from_database(&here.join(folder), file),
        Some(folder) => from_database(&here.join(folder).join(DATABASE), file),
    }
}

fn from_database(path: &Path, file: Option<&Path>) -> Result<Vec<Compile>, Error> {
    let fault = |message: String, help| Error::Project {
        path: path.to_owned(),
        message,
        help,
    };
    let make_it = "CMake writes it with -DCMAKE_EXPORT_COMPILE_COMMANDS=ON, Meson always, and `bear -- make` for any build";
    let text = fs::read_to_string(path).map_err(|error| fault(error.to_string(), make_it))?;
    let mut entries: Vec<Entry> = serde_json::from_str(text.trim_start_matches('\u{feff}'))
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
