//! Reads a compilation database, as CMake, Meson and `bear` write it.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::error::Error;
use super::includes::Includes;
use super::selection::Selection;
use crate::compile::Compile;
use crate::paths::{is_named, is_same_file};

pub(super) const FILE_NAME: &str = "compile_commands.json";
const MAKE_IT: &str = "CMake writes it with -DCMAKE_EXPORT_COMPILE_COMMANDS=ON, Meson always, and `bear -- make` for any build";

#[derive(Deserialize)]
struct Entry {
    directory: PathBuf,
    file: PathBuf,
    command: Option<String>,
    arguments: Option<Vec<String>>,
}

/// An entry for another kind of tool, such as an assembler, is an error of its own.
pub(super) fn compiles(
    path: &Path,
    selection: Selection,
) -> Result<Vec<Result<Compile, Error>>, Error> {
    let fault = |message: String, help| Error::Unusable {
        path: path.to_owned(),
        message,
        help,
    };
    let text = fs::read_to_string(path).map_err(|error| fault(error.to_string(), MAKE_IT))?;
    let mut entries: Vec<Entry> = serde_json::from_str(dbgkeep_ir::text::without_bom(&*text))
        .map_err(|error| fault(error.to_string(), MAKE_IT))?;
    for entry in &mut entries {
        entry.directory = path.parent().unwrap_or(path).join(&entry.directory);
        entry.arguments =
            (entry.arguments.take()).or_else(|| shlex::split(entry.command.as_ref()?));
    }
    if let Selection::WithCodeFrom(file) = selection {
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
        let message = || {
            format!(
                "the entry for {} has no usable command",
                entry.file.display()
            )
        };
        let words = entry.arguments.ok_or_else(|| fault(message(), MAKE_IT))?;
        let words: Vec<_> = words.into_iter().map(OsString::from).collect();
        Compile::parse(&words, &entry.directory)
            .map_err(|cause| Error::Entry(entry.file.clone(), cause))
    };
    Ok(entries.into_iter().map(parse).collect())
}

/// The entry for the file; for a header, those that include it, the most direct first.
fn entries_for(mut entries: Vec<Entry>, file: &Path) -> Vec<Entry> {
    let source = |entry: &Entry| entry.directory.join(&entry.file);
    if entries.iter().any(|entry| is_named(file, &source(entry))) {
        entries.retain(|entry| is_named(file, &source(entry)));
        entries.sort_by_key(|entry| !is_same_file(&source(entry), file));
        return entries;
    }
    let mut includes = Includes::default();
    let with_depth = |entry: Entry| {
        let depth = includes.depth_of(
            file,
            source(&entry),
            entry.arguments.as_ref()?,
            &entry.directory,
        )?;
        Some((depth, entry))
    };
    let mut includers: Vec<_> = entries.into_iter().filter_map(with_depth).collect();
    includers.sort_by_key(|&(depth, _)| depth);
    includers.into_iter().map(|(_, entry)| entry).collect()
}
