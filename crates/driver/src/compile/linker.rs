//! The files that a link writes, so that a second link can leave the user's alone.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::{Compile, Family, joined, response_file};

/// The linkers' options that name a file to write, each with the shortest form that GNU ld accepts.
const REPORTS: &[(&str, &str)] = &[
    ("--Map", "Ma"),
    ("--dependency-file", "depe"),
    ("--out-implib", "out-"),
    ("--print-archive-stats", "print-archive-stats"),
    ("--print-symbol-counts", "print-symbol-counts"),
    ("--print-symbol-order", "print-symbol-order"),
    ("--reproduce", "reproduce"),
    ("--why-extract", "why-extract"),
];

/// The file that a linker with these arguments writes. After `-Wl,-o,FILE` that is not the compiler's `-o`.
pub fn linker_output(arguments: &[OsString], directory: &Path) -> Option<PathBuf> {
    let words = response_file::expand(arguments, Family::Clang, directory).ok()?;
    let named = |(index, word): (usize, &OsString)| match word.as_bytes() {
        b"-o" | b"--output" => words.get(index + 1).map(PathBuf::from),
        word => (word.strip_prefix(b"--output=").or(word.strip_prefix(b"-o")))
            .filter(|name| !name.starts_with(b"format") && !name.starts_with(b"rphan-handling"))
            .map(|name| OsStr::from_bytes(name).into()),
    };
    words.iter().enumerate().rev().find_map(named)
}

/// Options for the linker that send each report that `words` ask for to `folder`. They go last, where they win.
pub fn linker_reports_into<'a>(
    folder: &Path,
    words: impl Iterator<Item = &'a OsString>,
    directory: &Path,
) -> Vec<OsString> {
    // An option can be inside `-Wl,A,B`, `-Clink-args=A B` or the linker's own response file.
    let parts = |word: &OsString| -> Vec<OsString> {
        (word
            .to_string_lossy()
            .split([',', '=', ' '])
            .map(Into::into))
        .collect()
    };
    let words: Vec<OsString> = words
        .flat_map(|word| [vec![word.clone()], parts(word)])
        .flatten()
        .collect();
    let expanded = response_file::expand(&words, Family::Clang, directory).unwrap_or(words);
    let given: Vec<OsString> = expanded.iter().flat_map(parts).collect();
    let is_given = |(option, shortest): &&(&str, &str)| {
        let mut names = given
            .iter()
            .filter_map(|word| word.to_str()?.strip_prefix('-'));
        names.any(|name| {
            let name = name.trim_start_matches('-');
            name.starts_with(shortest) && option[2..].starts_with(name)
        })
    };
    let redirected =
        |(option, _): &(&str, &str)| joined(&format!("{option}="), &folder.join(option));
    REPORTS.iter().filter(is_given).map(redirected).collect()
}

impl Compile {
    /// Arguments for the end of this command that send the linker's map and other reports to `folder`.
    pub fn linker_reports_into(&self, folder: &Path) -> Vec<OsString> {
        let words = self.arguments.iter().flat_map(|argument| &argument.words);
        let for_linker = |option: OsString| match self.family {
            Family::Rustc => vec![joined("-Clink-arg=-Wl,", option.as_ref())],
            _ => vec!["-Xlinker".into(), option],
        };
        let options = linker_reports_into(folder, words, &self.directory);
        options.into_iter().flat_map(for_linker).collect()
    }
}
