//! `@FILE` arguments.

use std::ffi::OsString;
use std::path::Path;
use std::{fs, io};

use super::{CompileError, Family};

/// Ends a response file that names itself.
const MAX_FILES: usize = 2000;

pub(super) fn expand(
    words: &[OsString],
    family: Family,
    directory: &Path,
) -> Result<Vec<OsString>, CompileError> {
    let mut pending: Vec<OsString> = words.iter().rev().cloned().collect();
    let mut expanded = Vec::new();
    let mut files = 0;
    while let Some(word) = pending.pop() {
        let Some(name) = word.to_str().and_then(|word| word.strip_prefix('@')) else {
            expanded.push(word);
            continue;
        };
        files += 1;
        let inner = match files {
            ..=MAX_FILES => read(&directory.join(name), family),
            _ => Err(io::Error::other(
                "response files name each other in a circle",
            )),
        };
        let inner = inner.map_err(|source| CompileError::ResponseFile {
            path: name.into(),
            source,
        })?;
        pending.extend(inner.into_iter().rev().map(OsString::from));
    }
    Ok(expanded)
}

fn read(path: &Path, family: Family) -> io::Result<Vec<String>> {
    let text = fs::read_to_string(path)?;
    let text = text.trim_start_matches('\u{feff}');
    match family {
        Family::Rustc => Ok(text.lines().map(str::to_owned).collect()),
        Family::Clang | Family::Gcc => shlex::split(&text.replace('\r', ""))
            .ok_or_else(|| io::Error::other("a quotation is not closed")),
    }
}
