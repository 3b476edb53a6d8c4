//! The paths of source files.

use std::path::{Component, Path, PathBuf};

use gimli::UnitRef;

use crate::Reader;
use crate::allowance::Allowance;

/// Whether a path is in the C, C++ or Rust standard library, or among the system's headers.
pub fn is_standard_library(path: &str) -> bool {
    const PREFIXES: [&str; 4] = ["/rustc/", "/rust/deps/", "/usr/include/", "/usr/lib/"];
    const FOLDERS: [&str; 5] = [
        "/include/c++/",
        "/lib/clang/",
        "/lib/gcc/",
        "-linux-gnu/include/",
        "/lib/rustlib/src/",
    ];
    PREFIXES.iter().any(|prefix| path.starts_with(prefix))
        || FOLDERS.iter().any(|folder| path.contains(folder))
}

/// Those that the allowance does not cover are left out.
pub(crate) fn file_paths(unit: UnitRef<Reader>, allowance: &Allowance) -> Vec<String> {
    let Some(program) = &unit.line_program else {
        return Vec::new();
    };
    let header = program.header();
    let text = |value| unit.attr_string(value).unwrap_or_default();
    let path = |index| {
        let file = header.file(index)?;
        let mut path = PathBuf::from(&*unit.comp_dir.unwrap_or_default().to_string_lossy());
        // Directory 0 is the compilation directory again.
        if file.directory_index() != 0 {
            path.push(&*text(file.directory(header)?).to_string_lossy());
        }
        path.push(&*text(file.path_name()).to_string_lossy());
        Some(path)
    };
    (0..=header.file_names().len() as u64)
        .map(|index| path(index).unwrap_or_default())
        .take_while(|path| allowance.spend(path.as_os_str().len()).is_ok())
        .map(|path| normalize(&path).to_string_lossy().into_owned())
        .collect()
}

/// Whether `wanted`, as a user would type it, names the recorded `path`.
pub fn names_file(wanted: &Path, path: &str) -> bool {
    let (wanted, path) = (normalize(wanted), Path::new(path));
    let is_named = |path: &Path| path.file_name().is_some();
    is_named(&wanted) && is_named(path) && (path.ends_with(&wanted) || wanted.ends_with(path))
}

/// Removes `.` and `..` without asking the file system, which may be another machine's.
pub fn normalize(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if normal.file_name().is_some() => drop(normal.pop()),
            other => normal.push(other),
        }
    }
    normal
}
