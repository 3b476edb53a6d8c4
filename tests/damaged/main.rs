//! Damaged input is an error or a smaller answer: never a panic, an abort or a hang.

mod handwritten_dwarf;
mod mutate;
mod mutations;
mod seeds;
mod shapes;
mod stored;
mod targets;

use dbgkeep_testkit::{Finished, Scratch};

/// Runs a command, which must end by itself within 2 GiB. The limit of processor time only turns
/// a hang into a failure.
#[track_caller]
fn dbgkeep(scratch: &Scratch, arguments: &str) -> Finished {
    let seconds = if cfg!(debug_assertions) { 60 } else { 5 };
    let limits = format!("--as={} --cpu={seconds} --core=0", 2_u64 << 30);
    let words: Vec<&str> = (limits.split(' '))
        .chain([env!("CARGO_BIN_EXE_dbgkeep"), "--threads=2"])
        .chain(arguments.split(' '))
        .collect();
    let finished = scratch.try_run("prlimit", &words, b"");
    assert!(
        matches!(finished.code, Some(0..=2)),
        "`{arguments}` ended with {:?}:\n{}",
        finished.code,
        finished.stderr
    );
    finished
}

/// Makes `input.o` of text that uses the macros in `dwarf.s`.
fn assemble(scratch: &Scratch, text: &str) {
    scratch.write("input.s", [include_str!("dwarf.s"), text].concat());
    scratch.run("as", &["input.s", "-o", "input.o"]);
}
