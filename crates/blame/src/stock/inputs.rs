//! Tells from the sizes and times of files whether a build's kept results still hold.

use std::fs;
use std::path::{Path, PathBuf};

use dbgkeep_driver::cache::fingerprint;
use dbgkeep_driver::compile::{Compile, Role};
use dbgkeep_driver::llvm_tools::on_path;

/// A compiler that is built as shared libraries can change while its program stays the same.
const COMPILER_LIBRARIES: &[&str] = &["libLLVM", "libclang-cpp", "librustc_driver"];

/// Stands for the compiler, and for every file that an option names: plugins, profiles, other crates.
pub(super) fn tools_stamp(compile: &Compile) -> String {
    let program = Path::new(&compile.program);
    let program = (program.to_str().and_then(on_path)).unwrap_or_else(|| program.to_owned());
    let program = fs::canonicalize(program).unwrap_or_default();
    let libraries = fs::read_dir(program.with_file_name("../lib"))
        .into_iter()
        .flatten()
        .flatten();
    let libraries = libraries.map(|entry| entry.path()).filter(|path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        name.contains(".so") && COMPILER_LIBRARIES.iter().any(|it| name.starts_with(it))
    });
    let words: Vec<_> = compile
        .words(&[Role::Other])
        .map(|it| it.to_string_lossy())
        .collect();
    let named = words.iter().flat_map(|word| {
        word.split(['=', ',', ' '])
            .chain(word.split_once('=').map(|it| it.1))
            .chain([&**word])
    });
    stamp(
        [program.clone()]
            .into_iter()
            .chain(libraries)
            .chain(named.map(|it| compile.directory.join(it))),
    )
}

/// Stands for the environment and for the files in a list of dependencies, as `make` reads it.
pub(super) fn sources_stamp(compile: &Compile, dependencies: &Path) -> Option<String> {
    let text = fs::read_to_string(dependencies)
        .ok()?
        .replace("\\\n", " ")
        .replace("\\ ", "\0");
    let names = text.lines().next()?.split_once(": ")?.1.split_whitespace();
    let paths: Vec<_> = names
        .map(|name| compile.directory.join(name.replace('\0', " ")))
        .collect();
    let mut environment: Vec<_> = std::env::vars_os()
        .chain(compile.environment.clone())
        .collect();
    environment.sort();
    // A name that was not understood could be that of a file that changes.
    (paths.iter().all(|path| path.is_file())).then(|| fingerprint(&(stamp(paths), environment)))
}

pub(super) fn stamp(paths: impl IntoIterator<Item = PathBuf>) -> String {
    let about = |path: PathBuf| {
        let about = fs::metadata(&path).ok().filter(fs::Metadata::is_file)?;
        Some((path, about.len(), about.modified().ok()?))
    };
    let mut files: Vec<_> = paths.into_iter().filter_map(about).collect();
    files.sort();
    fingerprint(&files)
}
