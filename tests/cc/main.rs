//! `dbgkeep cc` and `dbgkeep repair`, as a build and a debugger see it.

mod backtraces;
mod bench;
mod builds;
mod cases;
mod coro_split;
mod generate;
mod launcher;
mod misread;
mod objects;
mod seeds;
mod shell;
mod shipped;
mod traps;
mod wrong_values;

const DBGKEEP: &str = env!("CARGO_BIN_EXE_dbgkeep");
