//! The files that hold a program's debug info.

mod companions;
mod elf;
mod linked;
mod proportions;
mod relocate;
mod segments;

pub(crate) use companions::Files;
pub use companions::path_by_build_id;
pub use elf::{Architecture, Symbol};
pub(crate) use elf::{Bytes, ElfFile};
pub use linked::{Definition, DefinitionKind, SlotTarget};
pub use segments::{Export, Segments, ThreadLocalSegment};
