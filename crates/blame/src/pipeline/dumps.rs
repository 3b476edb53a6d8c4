//! Hands over the modules that `opt` prints, one at a time, so that they never pile up.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};

use dbgkeep_driver::compile::{CompileError, joined};
use dbgkeep_driver::scratch;
use dbgkeep_mir::dump::{Banner, is_banner, running_pass};
use dbgkeep_mir::passes::MARKER;

use super::error::Error;
use super::opt::Opt;

/// Earlier releases lack `-ir-dump-directory`, or crash with it.
const FIRST_WITH_FOLDER: u32 = 22;

/// Gives `take` each run of a pass with the module in front of it, and returns the module after the last.
pub(super) fn before_each_pass(
    opt: &Opt<'_>,
    take: impl FnMut(&str, &[u8]) -> Result<(), Error>,
) -> Result<Vec<u8>, Error> {
    let folder = scratch::folder()?;
    let output = folder.path().join("output.ll");
    let mut command = opt.command(&opt.pipeline);
    command
        .args(["-print-before-all", "-print-module-scope", "-S", "-o"])
        .arg(&output);
    on_standard_error(command, take)?;
    Ok(fs::read(output)?)
}

/// Gives `take` the module at each marker in `pipeline`.
pub(super) fn at_markers(
    opt: &Opt<'_>,
    pipeline: &str,
    mut take: impl FnMut(&[u8]) -> Result<(), Error>,
) -> Result<(), Error> {
    let mut command = opt.command(pipeline);
    command.args([&format!("-print-before={}", MARKER.0), "-disable-output"]);
    if opt.llvm_major < FIRST_WITH_FOLDER {
        return on_standard_error(command, |_, text| take(text));
    }
    // A file is written in blocks, and standard error a word at a time.
    let folder = scratch::folder()?;
    command
        .arg("-print-pass-numbers")
        .arg(joined("-ir-dump-directory=", folder.path()));
    let mut printing = None;
    let mut take_file = |number: Option<usize>| {
        number.map_or(Ok(()), |it| take(&take_numbered(folder.path(), it)?))
    };
    each_line(command, |line| {
        match running_pass(&String::from_utf8_lossy(line)) {
            Some((number, class)) => {
                take_file(std::mem::replace(
                    &mut printing,
                    (class == MARKER.1).then_some(number),
                ))?;
                Ok(true)
            }
            None => Ok(false),
        }
    })?;
    take_file(printing)
}

/// `-ir-dump-directory` starts each name with the pass's number.
fn take_numbered(folder: &Path, number: usize) -> Result<Vec<u8>, Error> {
    let prefix = format!("{number}-");
    let mut entries = fs::read_dir(folder)?.flatten();
    let file = entries.find(|it| {
        it.file_name()
            .as_encoded_bytes()
            .starts_with(prefix.as_bytes())
    });
    let path = file.map_or(folder.join(prefix), |it| it.path());
    let text = fs::read(&path)?;
    fs::remove_file(path)?;
    Ok(text)
}

fn on_standard_error(
    command: Command,
    mut take: impl FnMut(&str, &[u8]) -> Result<(), Error>,
) -> Result<(), Error> {
    let (mut pass, mut text, mut module_bytes) = (None::<String>, Vec::new(), 0);
    each_line(command, |line| {
        if is_banner(line) {
            let next = Banner::parse(&String::from_utf8_lossy(line)).map(|it| it.pass);
            if let Some(pass) = std::mem::replace(&mut pass, next) {
                take(&pass, &text[..module_bytes])?;
            }
            text.clear();
            module_bytes = 0;
            return Ok(true);
        }
        text.extend_from_slice(line);
        // What a pass itself prints comes after the module's last line.
        let is_ir = matches!(line, [b'!' | b'}' | b'@' | b'^', ..])
            || line.starts_with(b"attributes #")
            || line.starts_with(b"declare ");
        if is_ir {
            module_bytes = text.len();
        }
        Ok(pass.is_some() && (is_ir || line.starts_with(b" ")))
    })?;
    pass.map_or(Ok(()), |pass| take(&pass, &text[..module_bytes]))
}

/// `take` says whether it knew the line. The last of the others explain a failure.
fn each_line(
    mut command: Command,
    mut take: impl FnMut(&[u8]) -> Result<bool, Error>,
) -> Result<(), Error> {
    const MOST_MESSAGE_BYTES: usize = 1 << 16;
    let spawned = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn();
    let mut child = spawned.map_err(|cause| CompileError::start(&command, cause))?;
    let mut stderr = BufReader::new(child.stderr.take().expect("standard error is a pipe"));
    let (mut line, mut messages) = (Vec::new(), Vec::new());
    let mut read_all = || {
        while stderr.read_until(b'\n', &mut line)? > 0 {
            if take(&line)? {
                messages.truncate(if is_banner(&line) {
                    0
                } else {
                    MOST_MESSAGE_BYTES
                });
            } else {
                messages.append(&mut line);
            }
            line.clear();
        }
        Ok::<_, Error>(())
    };
    let result = read_all();
    if result.is_err() {
        child.kill().ok();
    }
    let status = child.wait()?;
    result?;
    match status.success() {
        true => Ok(()),
        false => Err(CompileError::failed(&command, status, &messages).into()),
    }
}
