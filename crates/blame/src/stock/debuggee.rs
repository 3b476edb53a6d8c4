//! The code that the user debugs, which need not be the one object that can be replayed.

use std::fs;

use dbgkeep_driver::compile::{self, Role};
use dbgkeep_driver::scratch;
use dbgkeep_dwarf::DebugInfo;

use super::build::Build;
use super::programs::Programs;
use super::source_line::SourceLine;
use crate::error::Error;

const DEFAULT_CODEGEN_UNITS: u32 = 16;

pub(crate) struct Debuggee {
    pub build: Build,
    /// The line in question.
    pub line: SourceLine,
    /// Only with `--run`.
    pub programs: Option<Programs>,
    /// For a crate that rustc cuts into several, if no program is linked.
    codegen_units: Option<Vec<DebugInfo>>,
}

impl Debuggee {
    pub fn new(build: Build, line: SourceLine, programs: Option<Programs>) -> Result<Self, Error> {
        let has_units = programs.is_none() && build.compile.has_several_codegen_units();
        Ok(Self {
            codegen_units: has_units.then(|| codegen_units(&build)).transpose()?,
            build,
            line,
            programs,
        })
    }

    /// The debug info that a debugger reads.
    pub fn objects(&self) -> Vec<&DebugInfo> {
        match (&self.programs, &self.codegen_units) {
            (Some(programs), _) => vec![&programs.optimized.info],
            (None, Some(units)) => units.iter().collect(),
            (None, None) => vec![&self.build.object],
        }
    }
}

fn codegen_units(build: &Build) -> Result<Vec<DebugInfo>, Error> {
    let folder = build.folder.path().join("units");
    if !folder.exists() {
        let scratch = scratch::folder_in(build.folder.path())?;
        let units = (build.compile.settings.codegen_units).unwrap_or(DEFAULT_CODEGEN_UNITS);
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
