//! Which compiler a program is, and which LLVM it contains.

use std::ffi::OsStr;
use std::path::Path;
use std::process::Command;

use serde::{Deserialize, Serialize};

use super::variant::run;
use super::{Compile, CompileError, Family, stem};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Version {
    /// The first line of `--version`.
    pub description: String,
    /// `None` for gcc.
    pub llvm_major: Option<u32>,
    /// The triple that the command compiles for.
    pub target: Option<String>,
}

pub(super) fn family(
    program: &OsStr,
    may_be_rustc: bool,
    directory: &Path,
) -> Result<Family, CompileError> {
    let unknown = || CompileError::UnknownCompiler(program.to_string_lossy().into_owned());
    let has_part = |names: &[&str]| stem(program).split('-').any(|part| names.contains(&part));
    let is_rustc = || {
        let output = run(Command::new(program).arg("-vV").current_dir(directory));
        output.is_ok_and(|output| output.stdout.starts_with(b"rustc "))
    };
    if has_part(&["rustc"]) || may_be_rustc && is_rustc() {
        Ok(Family::Rustc)
    } else if has_part(&["clang", "clang++"]) {
        Ok(Family::Clang)
    } else if has_part(&["flang"]) {
        Ok(Family::Flang)
    } else if has_part(&["opt"]) {
        Ok(Family::Opt)
    } else if has_part(&["llc"]) {
        Ok(Family::Llc)
    } else if has_part(&["gcc", "g++"]) {
        Ok(Family::Gcc)
    } else if has_part(&["cc", "c++", "c89", "c99"]) {
        let output = run(Command::new(program)
            .arg("--version")
            .current_dir(directory))?;
        match String::from_utf8_lossy(&output.stdout) {
            text if text.contains("clang") => Ok(Family::Clang),
            text if text.contains("Free Software Foundation") => Ok(Family::Gcc),
            _ => Err(unknown()),
        }
    } else {
        Err(unknown())
    }
}

pub(super) fn ask(compile: &Compile) -> Result<Version, CompileError> {
    let (flag, llvm_label, target_label) = match compile.family {
        Family::Rustc => ("-vV", "LLVM version: ", "host: "),
        Family::Clang | Family::Gcc => ("--version", "clang version ", "Target: "),
        Family::Flang => ("--version", "flang version ", "Target: "),
        Family::Opt | Family::Llc => ("--version", "LLVM version ", "Default target: "),
    };
    let output = run(compile.bare_command().args(compile.toolchain()).arg(flag))?;
    let text = String::from_utf8_lossy(&output.stdout);
    let after = |label: &str| text.split_once(label)?.1.lines().next();
    Ok(Version {
        // LLVM's own programs may start with a line about LLVM's home page.
        description: (text.lines().find(|line| !line.ends_with(':')))
            .unwrap_or_default()
            .trim()
            .to_owned(),
        llvm_major: after(llvm_label).and_then(|number| number.split('.').next()?.parse().ok()),
        target: (compile.settings.target.clone()).or(after(target_label).map(str::to_owned)),
    })
}

impl Compile {
    /// rustup's `+nightly`.
    fn toolchain(&self) -> Option<&OsStr> {
        let first = self.arguments.first()?.words.first()?;
        first.to_str()?.starts_with('+').then_some(first)
    }
}
