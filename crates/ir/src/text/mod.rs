//! LLVM's textual IR, releases 14 to 22.
//!
//! What `opt -S` printed is written back byte for byte, from the model alone. For other valid
//! text, LLVM reads the same module from what is written as from what was read.

mod lines;
mod read;
mod syntax;
mod write;

pub use lines::{LineIndex, lines, without_bom};
pub use read::{MAX_INPUT_BYTES, MAX_NESTING, ReadError, read, read_metadata, read_releasing};
pub use write::{show, write};
