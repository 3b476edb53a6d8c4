//! A MIR file in memory.
//!
//! Instructions are parsed into operands, but one that nobody changed is written back from its
//! text. So the code of any target survives a round trip, whatever its operands mean.

mod function;
mod header;
mod instruction;
mod position;
mod span;
mod symbols;

use dbgkeep_ir::Module;

use crate::Refusal;
use crate::target::Target;

pub use self::position::Position;
pub use function::{Block, MachineFunction};
pub(crate) use function::{Meaning, Site};
pub use header::{Frame, Slot, StackObject, Substitution};
pub(crate) use instruction::Flags;
pub use instruction::{DebugValue, Instruction, Kind, Operand, SlotAccess};
pub(crate) use span::Span;
pub use symbols::Symbol;
pub(crate) use symbols::Symbols;

/// The embedded IR and the machine functions of one `.mir` file.
#[derive(Clone, Debug)]
pub struct MirFile {
    pub functions: Vec<MachineFunction>,
    pub(crate) module: Module,
    pub(crate) embedded: Option<EmbeddedText>,
    pub(crate) target: Result<&'static Target, Refusal>,
}

/// The embedded IR as it was written. Bodies name its metadata by number, so it is never reprinted.
#[derive(Clone, Debug)]
pub(crate) struct EmbeddedText {
    /// Without its indentation, and after as many empty lines as come before it in the file.
    pub text: Vec<u8>,
    pub indent: u32,
}

impl MirFile {
    /// The embedded module, which is empty if the file has none.
    pub fn module(&self) -> &Module {
        &self.module
    }

    /// The file's target: that of its triple, or else the one that has all of its registers.
    pub fn target(&self) -> Result<&'static Target, Refusal> {
        self.target.clone()
    }

    /// The text that the module was read from. Its lines have the numbers that they have in the
    /// file, and each lacks [`Self::module_indent`] leading spaces.
    pub fn module_text(&self) -> &[u8] {
        self.embedded.as_ref().map_or(&[], |ir| &ir.text)
    }

    pub fn module_indent(&self) -> u32 {
        self.embedded.as_ref().map_or(0, |ir| ir.indent)
    }

    /// Whether llc would lose exception tables in making an object from this file: MIR has no
    /// place for them.
    pub fn has_landing_pads(&self) -> bool {
        let mut blocks = self.functions.iter().flat_map(|function| &function.blocks);
        blocks.any(|block| block.is_landing_pad)
    }
}
