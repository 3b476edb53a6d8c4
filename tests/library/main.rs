//! The library's face: its examples, and `dbgkeep expr`.

mod expr_command;
