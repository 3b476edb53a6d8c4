//! Reads a compilation database, as CMake, Meson and `bear` write it.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::error::Error;
use crate::compile::Compile;
use crate::paths::{is_named, is_same_file};

pub(super) const FILE_NAME: &str = "compile_commands.json";
/// How many sources are compiled in search of a header.
const MAX_INCLUDERS: usize = 8;

#[derive(Deserialize)]
struct Entry {
    directory: PathBuf,
    file: PathBuf,
    command: Option<String>,
    arguments: Option<Vec<String>>,
}

pub(super) fn compiles(path: &Path, file: Option<&Path>) -> Result<Vec<Compile>, Error> {
    let fault = |message: String, help| Error::Unusable {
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
        entries.sort_by_key(|entry| !is_same_file(&source(entry), file));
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
