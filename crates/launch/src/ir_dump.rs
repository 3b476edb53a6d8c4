//! Takes the IR from the very run of clang that makes an object.
//!
//! A second run of a front end need not give the same IR: a macro can expand to the time or to a
//! random number, and a file can change in between. So LLVM is told to print the module before its
//! first pass, and then goes on to make the object.

use std::fs::{self, File};
use std::io::Write;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use dbgkeep_driver::compile::{self, CompileError};
use dbgkeep_ir::Module;
use memchr::memmem;

use crate::outcome::Refusal;

/// Every optimising pipeline has this pass before any that changes a function.
const PRINT: &str = "-print-before=annotation2metadata";
const FOLDER_OPTION: &str = "-ir-dump-directory";
/// Older releases print only on standard error.
pub const FIRST_LLVM_WITH_DUMP_FILES: u32 = 18;
const MODULE_START: &str = "; ModuleID = '";

/// A folder for the dump of one run.
pub struct IrDump {
    folder: PathBuf,
    handle: File,
}

impl IrDump {
    pub fn new(parent: &Path) -> Result<Self, Refusal> {
        let folder = parent.join("ir");
        fs::create_dir_all(&folder)?;
        let handle = File::open(&folder)?;
        Ok(Self { folder, handle })
    }

    /// For `-mllvm`.
    pub fn llvm_options(&self) -> Vec<String> {
        let by_handle = || {
            format!(
                "/proc/{}/fd/{}",
                std::process::id(),
                self.handle.as_raw_fd()
            )
        };
        let folder = self.folder.to_str().map_or_else(by_handle, str::to_owned);
        vec![PRINT.to_owned(), format!("{FOLDER_OPTION}={folder}")]
    }

    /// Runs the compiler that `command` sets up with the given options for LLVM.
    pub fn run(&self, command: impl Fn(&[String]) -> Command) -> Result<Output, Refusal> {
        let options = self.llvm_options();
        match compile::run(&mut command(&options)) {
            Err(CompileError::Failed { messages, .. }) if messages.contains(FOLDER_OPTION) => {
                let output = compile::run(&mut command(&options[..1]))?;
                fs::write(self.folder.join("printed.ll"), &output.stderr)?;
                Ok(output)
            }
            result => Ok(result?),
        }
    }

    /// Whether the compiler may have failed only because there is no room for the dump.
    pub fn is_out_of_room(&self) -> bool {
        let file = self.file().unwrap_or(self.folder.join("probe"));
        let opened = File::options().create(true).append(true).open(file);
        opened
            .and_then(|mut file| file.write_all(&[b'\n'; 1 << 16]))
            .is_err()
    }

    pub fn read(&self) -> Result<Module, Refusal> {
        let text = fs::read(self.file().ok_or(Refusal::NothingToRead)?)?;
        let text =
            &text[memmem::find(&text, MODULE_START.as_bytes()).ok_or(Refusal::NothingToRead)?..];
        let end = memmem::find(text, b"\n*** IR Dump ").unwrap_or(text.len());
        Ok(dbgkeep_ir::text::read(&text[..end])?)
    }

    fn file(&self) -> Option<PathBuf> {
        Some(fs::read_dir(&self.folder).ok()?.flatten().next()?.path())
    }
}
