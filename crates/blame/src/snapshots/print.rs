//! Has the compiler print the module at chosen passes, each into a file of its own.

use std::fs;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use dbgkeep_driver::cache::fingerprint;
use dbgkeep_driver::compile::{CompileError, Product};
use dbgkeep_driver::scratch;
use dbgkeep_mir::dump::{is_banner, running_pass};
use dbgkeep_mir::passes::LAST_ON_IR;

use super::dumps::{Dump, Dumps};
use super::replay::Replay;
use crate::error::Error;

/// The first LLVM that takes a list of pass numbers, and does not crash with `-ir-dump-directory`.
const FIRST_THAT_CHOOSES_MANY: u32 = 22;

/// One side of one of the back end's passes on IR.
#[derive(Clone)]
pub(super) struct BackEndPoint {
    pub pass: String,
    pub is_before: bool,
    /// How often the pass has run earlier.
    pub earlier_runs: usize,
}

impl BackEndPoint {
    fn option(&self) -> String {
        let side = if self.is_before { "before" } else { "after" };
        format!("-print-{side}={}", self.pass)
    }
}

impl Replay<'_> {
    /// rustc splits LLVM's options at spaces.
    pub(super) fn can_choose_many(&self) -> bool {
        self.build.version.llvm_major >= Some(FIRST_THAT_CHOOSES_MANY)
            && !self.folder.to_string_lossy().contains(char::is_whitespace)
    }

    pub(super) fn optimizer_file(&self, number: usize) -> PathBuf {
        self.folder.join(format!("before-{number}.ll"))
    }

    pub(super) fn back_end_file(&self, function: &str, point: &BackEndPoint) -> PathBuf {
        let key = fingerprint(&(function, point.option(), point.earlier_runs));
        self.folder.join(key).with_extension("ll")
    }

    /// A file is left empty if the compiler does not print at its point.
    pub(super) fn print_in_back_end(
        &self,
        function: &str,
        points: &[&BackEndPoint],
    ) -> Result<(), Error> {
        let mut options: Vec<_> = points.iter().map(|point| point.option()).collect();
        options.extend([
            "-print-module-scope".to_owned(),
            format!("-stop-after={LAST_ON_IR}"),
        ]);
        let run = self.run(Product::Object, &options, &[function.to_owned()])?;
        let dumps = Dumps::index(&run.messages)?;
        for point in points {
            let mut runs = (dumps.all.iter()).filter(|Dump { banner, .. }| {
                banner.pass == point.pass && banner.is_before == point.is_before
            });
            let text = runs.nth(point.earlier_runs).map(|dump| dumps.text(dump));
            let path = self.back_end_file(function, point);
            scratch::replace_file(&path, &text.transpose()?.unwrap_or_default())?;
        }
        Ok(fs::remove_file(run.messages)?)
    }

    /// The numbers ascend. The compiler is ended as soon as it has passed the last.
    pub(super) fn print_in_optimizer(&self, numbers: &[usize]) -> Result<(), Error> {
        let scratch = scratch::folder_in(&self.folder)?;
        let files = scratch.path().join("dumps");
        let list: Vec<_> = numbers.iter().map(usize::to_string).collect();
        let mut options = vec![
            format!("-print-before-pass-number={}", list.join(",")),
            "-print-pass-numbers".to_owned(),
            "-print-module-scope".to_owned(),
        ];
        // A file is written in blocks, and standard error a word at a time.
        options.extend(
            (self.can_choose_many()).then(|| format!("-ir-dump-directory={}", files.display())),
        );
        let output = scratch.path().join("output");
        let mut command = self.command(Product::Bitcode, &options, &self.watched, &output);
        let mut child = (command.stderr(Stdio::piped()).spawn())
            .map_err(|cause| CompileError::start(&command, cause))?;
        let stderr = child.stderr.take().expect("standard error is a pipe");
        let read = read_until_past(stderr, numbers[numbers.len() - 1]);
        if !matches!(read, Ok((_, false))) {
            child.kill().ok();
        }
        let (status, (messages, has_passed)) = (child.wait()?, read?);
        if !has_passed && !status.success() {
            return Err(CompileError::failed(&command, status, &messages).into());
        }
        for &number in numbers {
            let file = match numbered_file(&files, number) {
                Some(file) => file,
                None => {
                    let mut lines = messages.split_inclusive(|&byte| byte == b'\n');
                    let dump = if lines.any(is_banner) {
                        lines.collect()
                    } else {
                        Vec::new()
                    };
                    fs::write(&output, dump.concat())?;
                    output.clone()
                }
            };
            fs::rename(file, self.optimizer_file(number))?;
        }
        Ok(())
    }
}

/// The messages other than pass numbers, and whether a pass after `last` has started.
fn read_until_past(stderr: impl Read, last: usize) -> io::Result<(Vec<u8>, bool)> {
    let (mut reader, mut messages) = (BufReader::new(stderr), Vec::new());
    loop {
        let start = messages.len();
        if reader.read_until(b'\n', &mut messages)? == 0 {
            return Ok((messages, false));
        }
        if let Some((number, _)) = running_pass(&String::from_utf8_lossy(&messages[start..])) {
            messages.truncate(start);
            if number > last {
                return Ok((messages, true));
            }
        }
    }
}

/// `-ir-dump-directory` starts each name with the pass's number.
fn numbered_file(folder: &Path, number: usize) -> Option<PathBuf> {
    let prefix = format!("{number}-");
    let mut entries = fs::read_dir(folder).ok()?.flatten();
    let is_ours = |entry: &fs::DirEntry| {
        entry
            .file_name()
            .as_encoded_bytes()
            .starts_with(prefix.as_bytes())
    };
    entries.find(is_ours).map(|entry| entry.path())
}
