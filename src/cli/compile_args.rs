//! The two ways to name a compile: by its own words, or by its project.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use dbgkeep_driver::cache::Cache;
use dbgkeep_driver::compile::{Compile, Role};
use dbgkeep_driver::project;

use super::protect;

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

    /// With `file`, only those that may have code from it. Fails if one of `reports` is a file that they read.
    pub fn compiles(
        &self,
        file: Option<&Path>,
        cache: &Cache,
        reports: &[protect::Output],
    ) -> anyhow::Result<Vec<Compile>> {
        // A file is named by a word, or after the `@` of a response file or the `=` of an option.
        let named = |word: &OsString| {
            PathBuf::from(
                word.to_string_lossy()
                    .rsplit(['@', '='])
                    .next()
                    .unwrap_or_default(),
            )
        };
        protect::reports(reports, self.compile.iter().map(named))?;
        let compiles = project::compiles(&self.compile, self.project.as_deref(), file, cache)?;
        for compile in &compiles {
            let words = compile.words(&[Role::Source, Role::Link, Role::Other]);
            protect::reports(
                reports,
                words.map(|word| compile.directory.join(named(word))),
            )?;
        }
        Ok(compiles)
    }
}
