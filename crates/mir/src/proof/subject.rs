//! The function that is checked.

use dbgkeep_ir::Module;

use super::addresses::{Addresses, Point};
use crate::target::Decoder;
use crate::{Cfg, Instruction, MachineFunction};

/// One function, and what is worked out about it once.
pub(super) struct Subject<'a> {
    pub module: &'a Module,
    pub function: &'a MachineFunction,
    pub decoder: &'a Decoder,
    pub cfg: Cfg,
    pub addresses: Addresses,
}

impl Subject<'_> {
    pub(super) fn instruction(&self, (block, index): Point) -> &Instruction {
        &self.function.blocks[block].instructions[index]
    }
}
