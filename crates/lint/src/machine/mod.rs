//! The rules over machine functions.

mod indirect_implicit_value;
mod lost_at_scope_gap;
mod machine_variable_in_wrong_function;
mod unproved_location;

use dbgkeep_ir::MdId;
use dbgkeep_ir::text::{LineIndex, show};
use dbgkeep_mir::{MachineFunction, MirFile, Position};

use crate::context::{Chains, lossy};
use crate::finding::Report;
use crate::{Finding, Place, Rule};

pub(crate) static RULES: &[&Rule] = &[
    &indirect_implicit_value::RULE,
    &machine_variable_in_wrong_function::RULE,
    &lost_at_scope_gap::RULE,
    &unproved_location::RULE,
];

/// A MIR file, with the lines of its text.
pub(crate) struct Machine<'m> {
    pub file: &'m MirFile,
    pub lines: LineIndex,
    pub chains: Chains,
}

impl Machine<'_> {
    /// The name of a variable, a label or a subprogram, or else its number.
    fn name(&self, id: MdId) -> String {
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
    fn at_machine(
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
