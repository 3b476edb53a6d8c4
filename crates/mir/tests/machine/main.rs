//! Tests of the MIR reader and writer, frame indices, live debug values and their checker.

mod frame_indices;
mod generated;
mod locations;
mod programs;
mod proofs;
mod support;
mod targets;
mod text;
