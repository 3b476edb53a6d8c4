//! The rules over machine functions.

#![allow(dead_code)]

use dbgkeep_ir::text::LineIndex;
use dbgkeep_mir::{MachineFunction, MirFile, Position};

use crate::finding::Report;
use crate::{Finding, Place, Rule};

pub(crate) static RULES: &[&Rule] = &[];

/// A MIR file, with the lines of its text.
pub(crate) struct Machine<'m> {
    pub file: &'m MirFile,
    pub lines: LineIndex,
}

impl Machine<'_> {
    pub fn place(&self, position: Position) -> Place {
        let start = self.lines.line_range(position.line as usize).start;
        Place::at(
            (position.line != 0).then(|| start + (position.column as usize).saturating_sub(1)),
        )
    }
}

impl Report {
    /// A finding at an instruction or a block of a machine function.
    pub fn at_machine(
        &mut self,
        machine: &Machine<'_>,
        function: &MachineFunction,
        position: Position,
        message: impl Into<String>,
    ) -> &mut Finding {
        let finding = self.add(machine.place(position), message);
        finding.function = Some(function.name.clone());
        finding
    }
}
