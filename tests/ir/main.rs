//! `dbgkeep opt` and `dbgkeep diff`, as a user runs them.

mod diff;
mod opt;

use dbgkeep_testkit::{Finished, Scratch};

fn dbgkeep(scratch: &Scratch, args: &[&str]) -> Finished {
    scratch.try_run(env!("CARGO_BIN_EXE_dbgkeep"), args, b"")
}
