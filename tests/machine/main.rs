//! `dbgkeep opt` and `dbgkeep check` on MIR, with gdb as the judge.

mod debugger;
mod rules;

use dbgkeep_testkit::{Scratch, repository_path};

const DBGKEEP: &str = env!("CARGO_BIN_EXE_dbgkeep");

fn input(name: &str) -> String {
    repository_path("tests/machine")
        .join(name)
        .to_str()
        .unwrap()
        .to_owned()
}

fn llc(scratch: &Scratch, arguments: &[&str]) {
    scratch.run("llc-22", &[&["-relocation-model=pic"], arguments].concat());
}

/// Leaves the MIR from before LLVM's pass in `before.mir`, and that from after ours in `ours.mir`.
fn run_our_pass(scratch: &Scratch, level: &str, ir: &str) {
    llc(
        scratch,
        &[
            level,
            "-stop-before=livedebugvalues",
            ir,
            "-o",
            "before.mir",
        ],
    );
    scratch.run(
        DBGKEEP,
        &[
            "opt",
            "--passes",
            "live-debug-values",
            "before.mir",
            "-o",
            "ours.mir",
        ],
    );
}
