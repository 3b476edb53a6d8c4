//! Runs lines of the shell, as a build does.

use dbgkeep_testkit::{Finished, Scratch};

use crate::DBGKEEP;

/// In the line, `$0` is dbgkeep and `$CC` is the launcher with `--strict --stats`.
pub fn shell(scratch: &Scratch, line: &str) -> Finished {
    let inherited = "MAKEFLAGS MAKELEVEL CARGO_MAKEFLAGS CARGO_TARGET_DIR";
    let script = format!("unset {inherited}; CC=\"$0 cc --strict --stats\"; {line}");
    scratch.try_run("bash", &["-ec", &script, DBGKEEP], b"")
}

/// Gives what it printed on standard error.
#[track_caller]
pub fn succeeds(scratch: &Scratch, line: &str) -> String {
    let finished = shell(scratch, line);
    assert_eq!(finished.code, Some(0), "{line}: {finished:?}");
    finished.stderr
}
