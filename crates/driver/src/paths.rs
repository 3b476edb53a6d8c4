//! Whether a path that the user typed means a file of the build.

use std::fs;
use std::path::Path;

use dbgkeep_dwarf::normalize;

/// As in a debugger, the end of a path is enough.
pub fn is_named(typed: &Path, path: &Path) -> bool {
    normalize(path).ends_with(normalize(typed)) || is_same_file(typed, path)
}

pub fn is_same_file(one: &Path, other: &Path) -> bool {
    fs::canonicalize(one).is_ok_and(|one| fs::canonicalize(other).is_ok_and(|other| one == other))
}
