//! The passes, judged by LLVM's verifier, by running the result, and by gdb.

mod cases;
mod csmith;
mod debugger;
mod programs;
mod random_memory;
mod refusals;
mod scale;
mod support;
