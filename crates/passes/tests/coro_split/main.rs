//! Tests of `coro-split`, against clang's own builds and in the debuggers.
//!
//! `DBGKEEP_CORO_SEEDS=N` makes N batches of four random coroutines, and builds them and the programs
//! in every way: at both levels, with both passes, with and without AddressSanitizer.

mod behaviour;
mod build;
mod corpus;
mod debuggers;
mod frames;
mod random_bodies;
mod unusual_ir;
