//! Finds a copy of a line and a variable's records in a dump of machine code.

use dbgkeep_ir::graph::{Graph, Paths};
use dbgkeep_mir::dump::{Instruction, MachineDump, Position};
use hashbrown::HashMap;

use super::line_copy::{Extent, Fit, InstructionKind, LineCopy, VariableBit};

pub(crate) struct MachineView<'t> {
    pub dump: MachineDump<'t>,
    pub graph: Graph<usize>,
    /// The instructions that have a frame on each line, in layout order.
    code_by_line: HashMap<u32, Vec<Position>>,
    /// The records by their variable's name and declaring line, in layout order.
    records: HashMap<(&'t str, u32), Vec<Position>>,
    /// Whether some record does not say which variable it is for.
    pub has_obscure_record: bool,
}

impl<'t> MachineView<'t> {
    pub fn new(text: &'t str) -> Self {
        let dump = MachineDump::parse(text);
        let (mut code_by_line, mut records) =
            (HashMap::<_, Vec<_>>::new(), HashMap::<_, Vec<_>>::new());
        for (block, instructions) in dump.blocks.iter().enumerate() {
            for (index, instruction) in instructions.iter().enumerate() {
                if let Some(variable) = instruction.variable() {
                    records.entry(variable).or_default().push((block, index));
                } else if !instruction.is_debug() {
                    for (_, (line, _)) in instruction.frames() {
                        code_by_line.entry(line).or_default().push((block, index));
                    }
                }
            }
        }
        let has_obscure_record = dump.instructions().any(Instruction::is_obscure_record);
        Self {
            has_obscure_record,
            graph: Graph::new(dump.successors.iter().cloned()),
            dump,
            code_by_line,
            records,
        }
    }

    /// The instructions at which a variable must be available, if it is to be so in the debugger.
    pub fn judged_stops(&self, copy: &LineCopy) -> Vec<Position> {
        let mut positions = Vec::new();
        let fit = |&at: &Position| {
            let instruction = self.dump.at(at);
            positions.clear();
            positions.extend(instruction.frames().map(|frame| frame.1));
            let kind = InstructionKind {
                is_plain_jump: instruction.is_plain_jump(),
                callee: (instruction.is_call())
                    .then(|| instruction.callee().unwrap_or_default().as_bytes()),
            };
            let (fit, _) = copy.fit(&positions, copy.calls.len(), kind)?;
            (instruction.is_code() && self.graph.is_reachable(at.0)).then_some((fit, at))
        };
        let mut code: Vec<_> = match copy.callee {
            Some(_) => self.code_by_line.values().flatten().collect(),
            None => self
                .code_by_line
                .get(&copy.line())
                .into_iter()
                .flatten()
                .collect(),
        };
        code.sort_unstable();
        let fitting = Fit::best(code.into_iter().filter_map(fit).collect());
        if matches!(copy.extent, Extent::All | Extent::Calls) {
            return fitting;
        }
        let first_by_block = fitting.into_iter().rev().map(|at| (at.0, at)).collect();
        self.graph.first_among(&first_by_block)
    }

    /// The records of the bit, for the copy of the variable that a stop sees.
    pub fn records_of(&self, variable: &VariableBit, stop: Position) -> Vec<Position> {
        let mut calls: Vec<_> = self.dump.at(stop).frames().map(|frame| frame.1).collect();
        calls.drain(..calls.len() - variable.copy.calls.len());
        let is_ours = |record: Instruction| {
            record.covers(variable.bit)
                && (record.frames().skip(1).map(|frame| frame.1)).eq(calls.iter().copied())
        };
        let named = self
            .records
            .get(&(variable.name.as_str(), variable.declared_line));
        (named.into_iter().flatten().copied())
            .filter(|&at| is_ours(self.dump.at(at)))
            .collect()
    }
}

/// The last of `records` that is in the block of `end`, and in front of it.
pub(crate) fn last_before(records: &[Position], end: Position) -> Option<Position> {
    (records.iter().copied()).rfind(|at| at.0 == end.0 && at.1 < end.1)
}
