//! Whether the different records that paths bring to a stop still amount to one value.

use dbgkeep_ir::{InstId, Op, RecordId, Value};
use hashbrown::{HashMap, HashSet};

use super::View;

impl View<'_> {
    /// `last` has the last record of each block that has one. All of `reaching` come from there.
    pub(super) fn are_merged(
        &self,
        reaching: &[RecordId],
        block: usize,
        last: &HashMap<usize, RecordId>,
    ) -> bool {
        let first = &self.body[reaching[0]];
        let records = || reaching.iter().map(|&id| &self.body[id]);
        let has_same_form = records().all(|record| {
            record.expression_in(self.module) == first.expression_in(self.module)
                && record.values().len() == first.values().len()
        });
        has_same_form
            && (0..first.values().len()).all(|operand| {
                let value = first.values()[operand];
                let phis = self
                    .body
                    .insts()
                    .filter(|&inst| self.body[inst].op == Op::Phi);
                records().all(|record| record.values()[operand] == value) || { phis }
                    .any(|phi| self.follows(phi.into(), operand, block, last))
            })
    }

    /// The phis that take a value of several records, where the paths to `block` last meet.
    /// One pass often changes nothing but these.
    pub(super) fn joining_phis(&self, reaching: &[RecordId], block: usize) -> Vec<InstId> {
        let only_predecessor = |&block: &usize| match self.graph.predecessors[block][..] {
            [only] => Some(only),
            _ => None,
        };
        let chain = std::iter::successors(Some(block), only_predecessor).take(self.blocks.len());
        let join = chain.last().filter(|_| reaching.len() > 1);
        let is_recorded =
            |value: &Value| (reaching.iter()).any(|&id| self.body[id].values().contains(value));
        let is_joining = |&inst: &InstId| {
            let mut incoming = self.body.incoming(inst).map(|pair| pair.0);
            incoming.any(|value| value.as_constant().is_none() && is_recorded(&value))
        };
        (join.into_iter())
            .flat_map(|join| self.body.insts_in(self.blocks[join]))
            .take_while(|&inst| self.body[inst].op == Op::Phi)
            .filter(is_joining)
            .collect()
    }

    /// Whether on every path into `block` the variable's operand is what `value` is on that path.
    fn follows(
        &self,
        value: Value,
        operand: usize,
        block: usize,
        last: &HashMap<usize, RecordId>,
    ) -> bool {
        let (mut pending, mut seen) = (vec![(block, value)], HashSet::new());
        while let Some((block, value)) = pending.pop() {
            if block == 0 {
                return false;
            }
            let phi = (value.as_inst())
                .filter(|&inst| self.body[inst].op == Op::Phi && self.number_of(inst) == block);
            for &earlier in &self.graph.predecessors[block] {
                let from_there = |phi| {
                    self.body
                        .incoming(phi)
                        .find(|pair| pair.1 == self.blocks[earlier])
                };
                let incoming = phi.and_then(from_there).map_or(value, |pair| pair.0);
                // The back end merges registers only, so a constant's record does not count.
                let is_recorded = |&id: &RecordId| {
                    self.body[id].values().get(operand) == Some(&incoming)
                        && incoming.as_constant().is_none()
                };
                match last.get(&earlier) {
                    Some(record) if !is_recorded(record) => return false,
                    None if seen.insert((earlier, incoming)) => pending.push((earlier, incoming)),
                    _ => {}
                }
            }
        }
        true
    }
}
