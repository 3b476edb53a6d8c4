//! Tells the records of a stack slot which pointer tag HWASan has given it.
//!
//! The tag offset becomes the variable's `DW_AT_LLVM_tag_offset`, from which a report on a bad
//! access names the variable.

use hashbrown::HashMap;

use super::expression::{Meaning, Usage};
use crate::{Body, InstId, MdId, Module, Record, RecordId, RecordKind, Value};

/// Adds each slot's tag offset to every record that names the slot. Zero is a tag too.
///
/// In an assign, the address expression gets it. A tag offset that was there is replaced.
pub fn tag_slots(module: &mut Module, body: &mut Body, tag_offsets: &[(InstId, u64)]) {
    let tags: Tags = tag_offsets
        .iter()
        .map(|&(slot, tag)| (slot.into(), tag))
        .collect();
    let names_a_slot = |&record: &RecordId| {
        body[record]
            .operands()
            .any(|value| tags.contains_key(&value))
    };
    for record in body.records().filter(names_a_slot).collect::<Vec<_>>() {
        tag_record(module, &mut body[record], &tags);
    }
}

type Tags = HashMap<Value, u64>;

fn tag_record(module: &mut Module, record: &mut Record, tags: &Tags) {
    let usage = if record.kind == RecordKind::Declare {
        Usage::Declare
    } else {
        Usage::Value
    };
    record.expression = record
        .expression
        .map(|id| tagged(module, id, usage, record.values(), tags));
    if let Some(assign) = &mut record.assignment {
        let (id, address) = (assign.address_expression, assign.address);
        assign.address_expression = tagged(module, id, Usage::Declare, &[address], tags);
    }
}

fn tagged(module: &mut Module, id: MdId, usage: Usage, operands: &[Value], tags: &Tags) -> MdId {
    let Some(mut expression) = module
        .metadata
        .expression(id)
        .filter(|e| e.is_valid())
        .cloned()
    else {
        return id;
    };
    for (index, operand) in (0..).zip(operands) {
        let Some(&tag_offset) = tags.get(operand) else {
            continue;
        };
        expression = expression.with_tag_offset(index, tag_offset);
        // LLVM's back end takes a bare tag offset for a memory location, and the debugger would
        // show the slot's contents for a pointer to it.
        if expression.meaning(usage) == Meaning::Value && !expression.is_complex() {
            expression = expression.with_stack_value();
        }
    }
    module.metadata.add_expression(expression)
}
