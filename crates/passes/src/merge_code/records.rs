//! The records that a merged instruction passes on its way out of the arms.
//!
//! A variable's records go along only if every arm has the same ones. Otherwise the merged code
//! would claim an assignment that some path never made.

use std::collections::BTreeMap;

use dbgkeep_ir::debug::expression::Fragment;
use dbgkeep_ir::edit::{Editor, Position, VariableKey};
use dbgkeep_ir::{Body, InstId, Item, RecordId, RecordKind, Value};
use hashbrown::HashSet;

use super::merger::Merger;

/// The variable and the bits of it that a record is about.
pub(super) fn subject(editor: &Editor<'_>, record: RecordId) -> (VariableKey, Option<Fragment>) {
    let (module, record) = (editor.module(), &editor[record]);
    let fragment = record.expression_in(module).and_then(|it| it.fragment());
    (record.variable_key(module), fragment)
}

pub(super) fn assigns(editor: &Editor<'_>, record: RecordId) -> bool {
    matches!(editor[record].kind, RecordKind::Value | RecordKind::Assign)
}

/// The records in one arm as far as the next instruction, and that instruction.
pub(super) struct Run {
    /// In the block's order.
    records: Vec<RecordId>,
    pub inst: InstId,
}

impl Run {
    pub fn forward_from(body: &Body, first: Option<Item>) -> Option<Self> {
        Self::collect(std::iter::successors(first, |&it| body.next_item(it)))
    }

    pub fn back_from(body: &Body, last: Option<Item>) -> Option<Self> {
        let mut run = Self::collect(std::iter::successors(last, |&it| body.previous_item(it)))?;
        run.records.reverse();
        Some(run)
    }

    fn collect(items: impl Iterator<Item = Item>) -> Option<Self> {
        let mut records = Vec::new();
        for item in items {
            match item {
                Item::Record(record) => records.push(record),
                Item::Inst(inst) => return Some(Self { records, inst }),
            }
        }
        None
    }
}

/// What has stayed in the arms of one branch, where declares and labels always stay.
#[derive(Default)]
pub(super) struct LeftBehind {
    /// No later record of these may overtake the ones that have stayed.
    variables: HashSet<VariableKey>,
    pub records: Vec<RecordId>,
}

/// The arm, the place in its run, and the record.
type Found = (usize, usize, RecordId);

impl LeftBehind {
    /// Puts one of each set of equal records at `to`, in order, and notes the others.
    pub fn move_shared(
        &mut self,
        editor: &mut Editor<'_>,
        merger: &mut Merger<'_>,
        runs: &[Run],
        mut to: Position,
    ) {
        for (_, equals) in self.find_shared(editor, runs) {
            let kept = equals[0];
            editor.move_record(kept, to);
            to = Position::PastRecord(kept);
            for &other in &equals[1..] {
                let id = |record: RecordId| editor[record].assignment.as_ref().map(|it| it.id);
                merger.unite(id(other), id(kept));
                editor.erase_record(other);
            }
        }
    }

    fn find_shared(&mut self, editor: &Editor<'_>, runs: &[Run]) -> Vec<(usize, Vec<RecordId>)> {
        let mut variables: BTreeMap<VariableKey, Vec<Found>> = BTreeMap::new();
        for (arm, run) in runs.iter().enumerate() {
            let records = run.records.iter().copied().enumerate();
            for (place, record) in records.filter(|it| assigns(editor, it.1)) {
                let variable = editor[record].variable_key(editor.module());
                variables
                    .entry(variable)
                    .or_default()
                    .push((arm, place, record));
            }
        }
        // Each arm's own instruction counts as the same operand.
        let meaning = |&(arm, _, record): &Found| {
            let (twin, record) = (Value::Inst(runs[arm].inst), &editor[record]);
            let operands = record.operands().map(|it| (it != twin).then_some(it));
            let address = record.assignment.as_ref().map(|it| it.address_expression);
            (record.expression, address, operands.collect::<Vec<_>>())
        };
        let mut shared = Vec::new();
        for (variable, records) in variables {
            let arms: Vec<&[Found]> = records.chunk_by(|a, b| a.0 == b.0).collect();
            let is_alike = |arm: &&[Found]| arm.iter().map(meaning).eq(arms[0].iter().map(meaning));
            let is_in_all = arms.len() == runs.len() && arms.iter().all(is_alike);
            if is_in_all && !self.variables.contains(&variable) {
                let equals = |index: usize| arms.iter().map(|arm| arm[index].2).collect();
                shared.extend((0..arms[0].len()).map(|index| (arms[0][index].1, equals(index))));
            } else {
                self.variables.insert(variable);
                self.records.extend(records.iter().map(|record| record.2));
            }
        }
        shared.sort_unstable();
        shared
    }
}
