//! Damaged input is an error or a smaller answer: never a panic, an abort or a hang.

mod mutate;
mod mutations;
mod seeds;
mod targets;
