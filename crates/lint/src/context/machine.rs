//! What the rules over machine functions share.

use dbgkeep_ir::MdId;
use dbgkeep_ir::text::{LineIndex, show};
use dbgkeep_mir::{MachineFunction, MirFile, Position};

use super::{Chains, lossy};
use crate::finding::Report;
use crate::{Finding, Place};

/// A MIR file, with the lines of its text.
pub(crate) struct Machine<'m> {
    pub file: &'m MirFile,
    pub lines: LineIndex,
    pub chains: Chains,
}

impl Machine<'_> {
    /// The name of a variable, a label or a subprogram, or else its number.
    pub fn name(&self, id: MdId) -> String {
        let module = self.file.module();
        module
            .node(id)
            .name()
            .map_or_else(|| show::reference(module, id), lossy)
    }

    pub fn place(&self, position: Position) -> Place {
        let start = self.lines.line_range(position.line as usize).start;
        Place::at(
            (position.line != 0).then(|| start + (position.column as usize).saturating_sub(1)),
        )
    }
}

impl Report {
    /// A finding about a variable, at an instruction of a machine function.
    pub fn at_machine(
        &mut self,
        machine: &Machine<'_>,
        function: &MachineFunction,
        position: Position,
        variable: MdId,
        message: impl Into<String>,
    ) -> &mut Finding {
        let finding = self.add(machine.place(position), message);
        finding.function = Some(function.name.clone());
        finding.variable = machine.file.module().node(variable).name().map(lossy);
        finding
    }
}
