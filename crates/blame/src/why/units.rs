//! The objects of a crate that rustc cuts into several codegen units.

use std::fs;

use dbgkeep_dwarf::DebugInfo;

use crate::replay::{Build, Error};
use dbgkeep_driver::compile::{self, Role};
use dbgkeep_driver::scratch;

const DEFAULT_UNITS: u32 = 16;

pub(super) fn objects(build: &Build) -> Result<Vec<DebugInfo>, Error> {
    let folder = build.folder.path().join("units");
    if !folder.exists() {
        let scratch = scratch::folder_in(build.folder.path())?;
        let units = build
            .compile
            .settings
            .codegen_units
            .unwrap_or(DEFAULT_UNITS);
        let mut command = build.compile.bare_command();
        command.args(build.compile.words(&[Role::Other, Role::Source]));
        command.args([
            "--emit=obj",
            "-Csplit-debuginfo=off",
            &format!("-Ccodegen-units={units}"),
        ]);
        compile::run(command.arg("--out-dir").arg(scratch.path()))?;
        fs::rename(scratch.keep(), &folder)?;
    }
    let mut paths: Vec<_> = fs::read_dir(folder)?
        .flatten()
        .map(|entry| entry.path())
        .collect();
    paths.sort();
    // A unit that only holds the allocator's entry points has no debug info.
    Ok(paths
        .iter()
        .filter_map(|path| DebugInfo::open(path).ok())
        .collect())
}
