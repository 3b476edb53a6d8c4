//! What clang's driver makes of a command: the jobs that `-###` prints.
//!
//! They take in configuration files, response files, `-Xarch_host` and whatever a wrapper script adds.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::process::Command;

use super::{CompileError, Invocation, Stage, run};

/// Options of `-cc1` that name a file to write besides the output.
#[rustfmt::skip]
const SIDE_FILES: &[&str] = &[
    "-dependency-file", "-dependency-dot", "-serialize-diagnostic-file", "-opt-record-file",
    "-stack-usage-file", "-header-include-file", "-diagnostic-log-file", "-module-dependency-dir",
    "-coverage-notes-file", "-ftime-trace", "-stats-file", "-fmodule-output", "-split-dwarf-output",
];

/// Options of `-cc1` that put the command line into the object.
const RECORDING: [&str; 2] = ["-dwarf-debug-flags", "-record-command-line"];

/// One run of a tool: clang's `-cc1`, an assembler or a linker.
#[derive(Clone, Debug)]
pub struct Job {
    pub program: OsString,
    pub arguments: Vec<OsString>,
}

/// The jobs of a command, in the order in which they run.
#[derive(Clone, Debug)]
pub struct Jobs {
    pub jobs: Vec<Job>,
    /// Where they run, which `-working-directory` changes.
    pub directory: PathBuf,
    pub llvm_major: Option<u32>,
}

impl Jobs {
    /// Asks clang, which writes nothing.
    pub fn of(invocation: &Invocation, directory: &Path) -> Result<Self, CompileError> {
        let mut query = Command::new(&invocation.program);
        query.envs(invocation.environment.iter().cloned());
        query.current_dir(directory).arg("-###");
        let printed = run(query.args(&invocation.arguments))?.stderr;
        let jobs = parse(&printed);
        let moved = jobs.iter().find_map(|job| job.value("-working-directory"));
        Ok(Self {
            directory: moved.map_or(directory.to_owned(), |moved| directory.join(moved)),
            llvm_major: (String::from_utf8_lossy(&printed).split_once("clang version "))
                .and_then(|(_, version)| version.split('.').next()?.parse().ok()),
            jobs,
        })
    }
}

/// A job is a line of quoted words, each after a space. A word can hold a line break.
fn parse(mut text: &[u8]) -> Vec<Job> {
    let mut jobs = Vec::new();
    while !text.is_empty() {
        let mut words: Vec<OsString> = Vec::new();
        while let Some(quoted) = text.strip_prefix(b" \"") {
            let (mut word, mut bytes) = (Vec::new(), quoted.iter());
            while let Some(&byte) = bytes.next().filter(|&&byte| byte != b'"') {
                word.extend(if byte == b'\\' {
                    bytes.next()
                } else {
                    Some(&byte)
                });
            }
            text = bytes.as_slice();
            // The real run records its command line without our question.
            if words
                .last()
                .is_some_and(|last| RECORDING.iter().any(|option| last == option))
                && let Some(start) = memchr::memmem::find(&word, b" -###")
            {
                word.drain(start..start + " -###".len());
            }
            words.push(OsString::from_vec(word));
        }
        if let Some((program, arguments)) = words.split_first() {
            let (program, arguments) = (program.clone(), arguments.to_vec());
            jobs.push(Job { program, arguments });
        }
        text = memchr::memchr(b'\n', text).map_or(&[], |end| &text[end + 1..]);
    }
    jobs
}

impl Job {
    pub fn is_compiler(&self) -> bool {
        self.arguments.first().is_some_and(|first| first == "-cc1")
    }

    pub fn has(&self, option: &str) -> bool {
        self.arguments.iter().any(|word| word == option)
    }

    /// What follows the last `OPTION VALUE` or `OPTION=VALUE`.
    pub fn value(&self, option: &str) -> Option<&OsStr> {
        let mut words = self.arguments.iter().enumerate().rev();
        words.find_map(
            |(index, word)| match word.as_bytes().strip_prefix(option.as_bytes())? {
                [] => self.arguments.get(index + 1).map(OsString::as_os_str),
                [b'=', value @ ..] => Some(OsStr::from_bytes(value)),
                _ => None,
            },
        )
    }

    pub fn output(&self) -> Option<&Path> {
        self.value("-o").map(Path::new)
    }

    pub fn set_output(&mut self, path: &Path) {
        let option = self.arguments.iter().rposition(|word| word == "-o");
        if let Some(value) = option.and_then(|option| self.arguments.get_mut(option + 1)) {
            *value = path.into();
        }
    }

    /// How far a compiler's job takes its input. Assembly and IR are both a listing.
    pub fn stage(&self) -> Stage {
        let stage = |word: &OsString| match word.to_str()? {
            "-emit-obj" => Some(Stage::Object),
            "-S" | "-emit-llvm" | "-emit-llvm-bc" => Some(Stage::Listing),
            _ => None,
        };
        self.arguments
            .iter()
            .rev()
            .find_map(stage)
            .unwrap_or(Stage::NoCode)
    }

    /// Whether this is a compiler's job whose output describes variables.
    pub fn describes_variables(&self) -> bool {
        let has_variables = |kind: &OsStr| !kind.as_bytes().starts_with(b"line-");
        self.is_compiler()
            && self.stage() != Stage::NoCode
            && self.value("-debug-info-kind").is_some_and(has_variables)
    }

    pub fn is_optimized(&self) -> bool {
        let is_level = |word: &&OsString| word.as_bytes().starts_with(b"-O");
        self.arguments
            .iter()
            .rfind(is_level)
            .is_some_and(|level| level != "-O0")
    }

    pub fn records_command_line(&self) -> bool {
        RECORDING.iter().any(|option| self.has(option))
    }

    /// Puts `new` wherever `old` is a whole word.
    pub fn replace(&mut self, old: &OsStr, new: &OsStr) {
        for word in self.arguments.iter_mut().filter(|word| *word == old) {
            new.clone_into(word);
        }
    }

    /// Sends a compiler's dependency file, diagnostics and reports to `folder`.
    pub fn write_side_files_into(&mut self, folder: &Path) {
        for option in SIDE_FILES {
            let path = folder.join(option.trim_start_matches('-'));
            let mut is_value = false;
            for word in &mut self.arguments {
                let rest = word.as_bytes().strip_prefix(option.as_bytes());
                let (is_option, is_joined) = (
                    rest == Some(b""),
                    rest.is_some_and(|it| it.starts_with(b"=")),
                );
                if is_value {
                    *word = path.clone().into();
                } else if is_joined {
                    *word = super::joined(&format!("{option}="), &path);
                }
                // Without `=`, the two `-f` options take no value.
                is_value = is_option && !option.starts_with("-f");
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quoted_words_keep_their_bytes() {
        let printed =
            b"clang version 22\n (in-process)\n \"cc\" \"-cc1\" \"-DA=\\\"\xe9\n \\$\\\\\\\"\" \
            \"-dwarf-debug-flags\" \"cc -### -g\" \"-o\" \"a b.o\"\n \"ld\" \"a b.o\"\n";
        let [compiler, linker] = &parse(printed)[..] else {
            panic!("two jobs were printed");
        };
        assert_eq!(compiler.arguments[1].as_bytes(), b"-DA=\"\xe9\n $\\\"");
        assert_eq!(compiler.value("-dwarf-debug-flags").unwrap(), "cc -g");
        assert_eq!(compiler.output().unwrap(), linker.arguments[0]);
    }
}
