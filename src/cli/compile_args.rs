//! The two ways to name a compile: by its own words, or by its project.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use dbgkeep_driver::project::Project;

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
    /// `None` if neither was given. For cargo, the place of `binary` tells the profile.
    /// Fails if one of `reports` is a file that the command names.
    pub fn project(
        &self,
        binary: Option<&Path>,
        reports: &[protect::Output],
    ) -> anyhow::Result<Option<Project>> {
        protect::reports(reports, self.named_files())?;
        Ok(match &self.project {
            Some(folder) => Some(Project::in_folder(folder, binary)?),
            None if self.compile.is_empty() => None,
            None => Some(Project::of_command(&self.compile)?),
        })
    }

    /// A file is named by a word, or after the `@` of a response file or the `=` of an option.
    pub fn named_files(&self) -> impl Iterator<Item = PathBuf> {
        (self.compile.iter())
            .filter_map(|word| Some(word.to_string_lossy().rsplit(['@', '=']).next()?.into()))
    }
}
