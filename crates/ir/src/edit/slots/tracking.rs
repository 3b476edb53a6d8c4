//! Before a slot is cut or promoted, the records that tie a variable to it become declares.
//!
//! A declare says that the slot holds the variable throughout. That is as true of assigns that all
//! stand right behind their stores, and of a lone value record that reads the slot. Once a store
//! has been moved or deleted it is not, and then only the assigns' own values can be trusted.

use std::collections::BTreeMap;

use hashbrown::{HashMap, HashSet};

use super::VariableKey;
use crate::debug::expression::{Expression, Fragment, Op};
use crate::edit::{Editor, Position};
use crate::{InstId, Item, RecordId, RecordKind, Symbol, Value};

/// Serves any number of slots of one function, as long as no variable gains value records.
#[derive(Debug, Default)]
pub struct SlotRecords {
    counts: Option<HashMap<VariableKey, usize>>,
}

/// A record, with the offset in the slot of the pointer that it names.
type Tie = (RecordId, i64);

impl SlotRecords {
    /// `pointers` are the slot, first, and what is derived from it, each with its offset in bytes.
    pub fn turn_into_declares(
        &mut self,
        editor: &mut Editor<'_>,
        pointers: &[(InstId, i64)],
        writers: &[InstId],
    ) {
        give_up_surplus(editor, pointers, pointers.len() + writers.len());
        let mut ties: BTreeMap<VariableKey, Vec<Tie>> = BTreeMap::new();
        for &(pointer, offset_bytes) in pointers {
            for id in editor.debug_users(pointer) {
                let record = &editor[id];
                let is_tied = match (&record.assignment, record.kind) {
                    (Some(assignment), _) => assignment.address == pointer.into(),
                    (None, RecordKind::Value) => address_in_value(editor, id).is_some(),
                    (None, _) => false,
                };
                if is_tied {
                    let variable = record.variable_key(editor.module());
                    ties.entry(variable).or_default().push((id, offset_bytes));
                }
            }
        }
        for (variable, ties) in ties {
            let is_whole_story = self.count(editor, variable) == ties.len();
            match ties[..] {
                [(only, _)] if is_whole_story && editor[only].kind == RecordKind::Value => {
                    let expression = address_in_value(editor, only).unwrap_or_default();
                    make_declare(editor, only, editor[only].values()[0], expression);
                }
                _ if is_whole_story && merge_assigns(editor, pointers[0].0, &ties).is_some() => {}
                _ => keep_values(editor, &ties, writers),
            }
        }
    }

    fn count(&mut self, editor: &Editor<'_>, variable: VariableKey) -> usize {
        let counts = self.counts.get_or_insert_with(|| {
            let mut counts = HashMap::new();
            for record in editor.records() {
                let variable = editor[record].variable_key(editor.module());
                *counts.entry(variable).or_default() += 1;
            }
            counts
        });
        counts.get(&variable).copied().unwrap_or(0)
    }
}

/// Each variable in a slot gets a record for each piece or store. Where there are very many of both,
/// the later variables are given up.
fn give_up_surplus(editor: &mut Editor<'_>, pointers: &[(InstId, i64)], copies: usize) {
    const ALWAYS_KEPT: usize = 64;
    const MOST_RECORDS: usize = 1 << 16;
    if copies <= ALWAYS_KEPT {
        return;
    }
    let (most, mut kept) = (ALWAYS_KEPT.max(MOST_RECORDS / copies), HashSet::new());
    for &(pointer, _) in pointers {
        for id in editor.debug_users(pointer) {
            let variable = editor[id].variable_key(editor.module());
            if kept.len() < most {
                kept.insert(variable);
            } else if !kept.contains(&variable) {
                editor.update_record(id, |it| {
                    (it.kind, it.assignment) = (RecordKind::Value, None)
                });
                editor.mark_unavailable(id);
            }
        }
    }
}

/// For a value record that reads its variable from memory, the expression of that address.
fn address_in_value(editor: &Editor<'_>, record: RecordId) -> Option<Expression> {
    editor[record].single_value()?;
    let expression = editor[record].expression_in(editor.module())?;
    let mut ops: Vec<Op> = expression.ops().collect();
    let last = ops.iter().rposition(|&op| op == Op::Deref);
    ops.remove(last.filter(|_| expression.ends_in_deref())?);
    Some(Expression::new(ops))
}

/// Replaces the assigns with one declare, if they agree with their stores and with each other.
fn merge_assigns(editor: &mut Editor<'_>, slot: InstId, ties: &[Tie]) -> Option<()> {
    let module = editor.module();
    let variable_bits = module.node(editor[ties[0].0].variable).size_bits()?;
    let (mut start, mut end, mut variable_start, mut tag) = (u64::MAX, 0, None, None);
    for &(id, pointer_offset) in ties {
        let assignment = editor[id].assignment.as_deref()?;
        let is_linked = |inst| editor.attachment(inst, Symbol::ASSIGN_ID) == Some(assignment.id);
        let mut earlier = std::iter::successors(Some(id.into()), |&at| editor.previous_item(at));
        let is_in_step = is_linked(slot) || earlier.find_map(Item::as_inst).is_some_and(is_linked);
        let address = module.metadata.expression(assignment.address_expression)?;
        let fragment = editor[id].expression_in(module)?.fragment();
        let bits = fragment.unwrap_or(Fragment::new(0, variable_bits));
        let offset_bytes = i128::from(pointer_offset) + i128::from(address.as_offset_bytes()?);
        let implied_start = offset_bytes * 8 - i128::from(bits.offset_bits);
        if !is_in_step || *variable_start.get_or_insert(implied_start) != implied_start {
            return None;
        }
        (start, end) = (start.min(bits.offset_bits), end.max(bits.end_bits()));
        tag = tag.or(address.tag_offset());
    }
    let offset_bytes = ((variable_start? + i128::from(start)) / 8)
        .try_into()
        .ok()?;
    let fragment =
        Some(Fragment::new(start, end - start)).filter(|it| it.size_bits < variable_bits);
    let ops = (tag.map(Op::TagOffset).into_iter()).chain(Op::offset(offset_bytes));
    let expression = Expression::new(ops).with_fragment(fragment);
    make_declare(editor, ties[0].0, slot.into(), expression);
    ties[1..].iter().for_each(|tie| editor.erase_record(tie.0));
    Some(())
}

fn make_declare(editor: &mut Editor<'_>, id: RecordId, address: Value, expression: Expression) {
    let expression = editor.module.metadata.add_expression(expression);
    editor.update_record(id, |record| {
        (record.kind, record.assignment) = (RecordKind::Declare, None);
        record.expression = Some(expression);
        record.set_value(address);
    });
}

/// Assigns become value records. A store that no assign explains makes the variable unavailable.
fn keep_values(editor: &mut Editor<'_>, ties: &[Tie], writers: &[InstId]) {
    let mut last_assign = None;
    for &(id, _) in ties {
        if editor[id].kind == RecordKind::Assign {
            editor.update_record(id, |it| {
                (it.kind, it.assignment) = (RecordKind::Value, None)
            });
            last_assign = Some(id);
        } else {
            editor.mark_unavailable(id);
        }
    }
    let Some(pattern) = last_assign else {
        return;
    };
    let mut whole = editor[pattern].clone();
    whole.expression = Some(editor.module.metadata.add_expression(Expression::default()));
    for &writer in writers {
        if editor.attachment(writer, Symbol::ASSIGN_ID).is_none() {
            let record = editor.insert_record(Position::After(writer), whole.clone());
            editor.mark_unavailable(record);
        }
    }
}
