//! The two ways to name a compile: by its own words, or by its project.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use dbgkeep_driver::cache::Cache;
use dbgkeep_driver::compile::Compile;
use dbgkeep_driver::project::{self, Error};

#[derive(clap::Args)]
pub struct CompileArgs {
    /// Take the commands from the compile_commands.json in this folder, or from its cargo project
    #[arg(
        short = 'p',
        long,
        value_name = "BUILD_DIR",
        conflicts_with = "compile"
    )]
    project: Option<PathBuf>,
    /// Your own clang, clang++, rustc or `cargo build` command
    #[arg(last = true, value_name = "COMPILE")]
    compile: Vec<OsString>,
}

impl CompileArgs {
    pub fn is_given(&self) -> bool {
        self.project.is_some() || !self.compile.is_empty()
    }

    /// With `file`, only those that may have code from it.
    pub fn compiles(&self, file: Option<&Path>, cache: &Cache) -> Result<Vec<Compile>, Error> {
        project::compiles(&self.compile, self.project.as_deref(), file, cache)
    }
}
