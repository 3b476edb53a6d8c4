//! The library's face: its builder, its examples, and `dbgkeep expr`.

mod builder;
mod examples;
mod expr_command;
mod merged_locations;
