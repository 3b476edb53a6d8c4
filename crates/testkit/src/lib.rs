//! Runs the reference tools (LLVM, clang, gdb, lldb) for tests.
//!
//! A missing tool fails the test: a comparison that is skipped proves nothing.

use std::ffi::OsStr;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// A temporary folder in which programs run.
pub struct Scratch {
    folder: tempfile::TempDir,
    /// Keeps dbgkeep out of the user's own cache.
    cache: tempfile::TempDir,
}

/// How a program ended.
#[derive(Debug)]
pub struct Finished {
    /// `None` if a signal ended it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Default for Scratch {
    fn default() -> Self {
        Self::new()
    }
}

impl Scratch {
    pub fn new() -> Self {
        let [folder, cache] = [(); 2].map(|()| tempfile::tempdir().expect("a temporary folder"));
        Self { folder, cache }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().expect("a folder")).expect("a writable folder");
        fs::write(&path, contents).expect("a writable file");
        path
    }

    /// Writes a shell script that can be run.
    pub fn script(&self, name: &str, body: &str) {
        // A child writes it: a file that this process holds open while another test forks cannot run.
        let source = self.write(&format!("{name}.txt"), format!("#!/bin/sh\n{body}\n"));
        self.run("install", &[source.to_str().unwrap(), name]);
    }

    pub fn read(&self, name: &str) -> String {
        let bytes = fs::read(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"));
        String::from_utf8_lossy(&bytes).into_owned()
    }

    /// Runs a program here and returns its standard output. It must succeed.
    #[track_caller]
    pub fn run(&self, program: impl AsRef<OsStr>, args: &[&str]) -> String {
        let program = program.as_ref();
        let finished = self.try_run(program, args, b"");
        assert_eq!(
            finished.code,
            Some(0),
            "{program:?} {args:?} failed:\n{}{}",
            finished.stdout,
            finished.stderr
        );
        finished.stdout
    }

    /// Runs a program here, however it ends.
    #[track_caller]
    pub fn try_run(&self, program: impl AsRef<OsStr>, args: &[&str], stdin: &[u8]) -> Finished {
        let program = program.as_ref();
        let spawned = Command::new(program)
            .args(args)
            .current_dir(self.folder.path())
            .env("NO_COLOR", "1")
            .env("DBGKEEP_CACHE_DIR", self.cache.path())
            .env("DEBUGINFOD_URLS", "")
            .env("RUST_BACKTRACE", "0")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn();
        let mut child = match spawned {
            Ok(child) => child,
            Err(error) => panic!("cannot run {program:?} (scripts/test installs it): {error}"),
        };
        let mut pipe = child.stdin.take().expect("stdin is piped");
        let output = std::thread::scope(|threads| {
            // A program may end without reading its input.
            threads.spawn(move || pipe.write_all(stdin).ok());
            child.wait_with_output().expect("the child is ours")
        });
        Finished {
            code: output.status.code(),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }

    /// Runs gdb's `commands` on a program here and returns all that it printed.
    #[track_caller]
    pub fn gdb(&self, program: &str, commands: &[&str]) -> String {
        self.debug("gdb", &["-q", "-nx", "-batch"], "-ex", commands, program)
    }

    /// Runs lldb's `commands` on a program here and returns all that it printed.
    #[track_caller]
    pub fn lldb(&self, program: &str, commands: &[&str]) -> String {
        // Containers often forbid the `personality` call that turns randomisation off.
        let flags = ["-x", "-b", "-O", "settings set target.disable-aslr false"];
        self.debug("lldb-22", &flags, "-o", commands, program)
    }

    #[track_caller]
    fn debug(
        &self,
        debugger: &str,
        flags: &[&str],
        command_flag: &str,
        commands: &[&str],
        program: &str,
    ) -> String {
        let mut args = flags.to_vec();
        args.extend(commands.iter().flat_map(|command| [command_flag, command]));
        args.push(program);
        let finished = self.try_run(debugger, &args, b"");
        finished.stdout + &finished.stderr
    }
}

/// A path below the repository's root.
pub fn repository_path(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../..")
        .join(relative)
}

/// The files in `folder` with that extension, sorted. There must be some.
#[track_caller]
pub fn files_in(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let mut files: Vec<PathBuf> = fs::read_dir(folder)
        .unwrap_or_else(|error| panic!("{}: {error}", folder.display()))
        .map(|entry| entry.expect("a readable folder").path())
        .filter(|path| path.extension() == Some(OsStr::new(extension)))
        .collect();
    assert!(!files.is_empty(), "no .{extension} in {}", folder.display());
    files.sort();
    files
}

/// The corpus of other projects' test files, named by `DBGKEEP_CORPUS`.
pub fn corpus() -> PathBuf {
    PathBuf::from(std::env::var_os("DBGKEEP_CORPUS").expect("DBGKEEP_CORPUS names a folder"))
}
