//! The user's `opt` command, with other passes and none of its outputs.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use dbgkeep_driver::compile::{self, Compile, CompileError, Family};

use super::error::Error;

pub(super) struct Opt<'a> {
    compile: &'a Compile,
    input: &'a Path,
    /// As the user wrote it.
    pub pipeline: String,
    pub llvm_major: u32,
}

impl<'a> Opt<'a> {
    pub fn new(compile: &'a Compile) -> Result<Self, Error> {
        if compile.family != Family::Opt {
            return Err(Error::NotOpt(
                compile.program.to_string_lossy().into_owned(),
            ));
        }
        let input = compile.settings.sources.first().map(|it| it.path.as_path());
        Ok(Self {
            compile,
            input: input.filter(|&it| it != "-").ok_or(Error::NoInput)?,
            pipeline: compile.pipeline(),
            llvm_major: compile.version()?.llvm_major.unwrap_or_default(),
        })
    }

    pub fn input_bytes(&self) -> u64 {
        fs::metadata(self.compile.directory.join(self.input)).map_or(0, |it| it.len())
    }

    pub fn command(&self, pipeline: &str) -> Command {
        let mut command = self.without_input(pipeline);
        command.arg(self.input);
        command
    }

    fn without_input(&self, pipeline: &str) -> Command {
        let mut command = self.compile.bare_command();
        command.args(self.compile.options_without_pipeline());
        command.args((!pipeline.is_empty()).then(|| format!("-passes={pipeline}")));
        command.stdin(Stdio::null());
        command
    }

    /// The pipeline with each pass named, and in its adaptors. `None` if `opt` does not know it.
    pub fn spelled_out(&self, pipeline: &str) -> Option<String> {
        let mut command = self.without_input(pipeline);
        // The passes for a target come from the module's triple.
        command.args([
            "-print-pipeline-passes",
            "-disable-output",
            "-disable-verify",
        ]);
        command.args((pipeline == self.pipeline).then_some(self.input));
        // It prints a plugin's pass by its class, and then fails since it cannot read that back.
        let printed = String::from_utf8(command.output().ok()?.stdout).ok()?;
        printed.lines().next().map(String::from)
    }

    /// What `opt` says on standard error. It must succeed.
    pub fn messages(&self, pipeline: &str, option: &str) -> Result<String, CompileError> {
        let output = compile::run(self.command(pipeline).args([
            option,
            "-disable-output",
            "-disable-verify",
        ]))?;
        Ok(String::from_utf8_lossy(&output.stderr).into_owned())
    }
}
