//! The records of an empty block that goes.
//!
//! They move to the end of its predecessors if those lead nowhere else. Otherwise the assignment
//! has no place: in the predecessor or in the target it would be claimed for paths that never made
//! it, and dropped it would leave the old value showing. So the target marks the variable unavailable.

use dbgkeep_ir::edit::{Editor, Position};
use dbgkeep_ir::{BlockId, Item, Record, RecordId, RecordKind};
use hashbrown::HashSet;

use super::plain_target;

/// Copying records to many predecessors, again and again along a chain, would take quadratic space.
const MAX_COPIES: usize = 1024;

/// The assignments that have lost their place on the way to one block.
#[derive(Default)]
pub(super) struct Orphans(Vec<Record>);

impl Orphans {
    pub fn rescue(&mut self, editor: &mut Editor<'_>, empty: BlockId, sources: &[BlockId]) {
        let records: Vec<RecordId> = editor.items_in(empty).filter_map(Item::as_record).collect();
        let leads_only_here = |&source: &BlockId| {
            let branch = editor.terminator(source);
            branch.is_some_and(|branch| plain_target(editor, branch).is_some())
        };
        let has_places =
            records.len() * sources.len() <= MAX_COPIES && sources.iter().all(leads_only_here);
        for id in records {
            let record = editor[id].clone();
            match record.kind {
                // A declare says where the variable lives on every path.
                RecordKind::Declare | RecordKind::DeclareValue => {
                    editor.move_record(id, Position::BeforeTerminator(sources[0]));
                }
                // A label has one address.
                RecordKind::Label if !has_places || sources.len() > 1 => {}
                _ if !has_places => self.0.push(record),
                _ => sources.iter().for_each(|&source| {
                    editor.insert_record(Position::BeforeTerminator(source), record.clone());
                }),
            }
        }
    }

    /// What the target's own first records assign, as after a phi, needs no marking.
    pub fn settle(self, editor: &mut Editor<'_>, target: BlockId) {
        let key = |editor: &Editor<'_>, record: &Record| {
            let fragment = record
                .expression_in(editor.module())
                .and_then(|it| it.fragment());
            (record.variable_key(editor.module()), fragment)
        };
        let first = editor.insts_in(target).nth(editor.phis(target).count());
        let own = first.into_iter().flat_map(|it| editor.records_before(it));
        let mut is_known: HashSet<_> = own.map(|it| key(editor, &editor[it])).collect();
        let mut cursor = editor.at(Position::AfterPhis(target), None);
        for mut record in self.0 {
            if is_known.insert(key(cursor.editor(), &record)) {
                (record.kind, record.assignment) = (RecordKind::Value, None);
                let marker = cursor.record(record);
                cursor.editor().mark_unavailable(marker);
            }
        }
    }
}
