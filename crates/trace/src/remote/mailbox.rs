//! Debug info whose locations ask for a kept value first.
//!
//! A mailbox's address is made of the variable's name, line and depth of inlining, and of the low bits
//! of its frame's canonical address. It holds the address of the value, or zero.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use dbgkeep_dwarf::edit::{Edits, Expression, File, Form, Function, NewLocation, Variable};
use dbgkeep_dwarf::{Error, is_standard_library};
use gimli::constants::*;

const FRAME_BITS: u32 = 36;
const FRAME_MASK: u64 = (1 << FRAME_BITS) - 1;
/// The top two bits of a mailbox's address.
const TAG: u64 = 0b10;

pub fn is_mailbox(address: u64) -> bool {
    address >> 62 == TAG
}

/// What tells the mailboxes of one frame from those of the others.
pub fn frame_key(address: u64) -> u64 {
    address & FRAME_MASK
}

/// A mailbox's address, without its frame's part.
pub fn variable_key(name: &[u8], declared_line: u32, depth: usize) -> u64 {
    let mut hasher = DefaultHasher::new();
    (name, declared_line, depth).hash(&mut hasher);
    TAG << 62 | hasher.finish() >> 2 & !FRAME_MASK
}

/// A copy of the file for the debugger to read. Its code and data are the same.
pub fn with_mailboxes(file: &File) -> Result<Vec<u8>, Error> {
    file.check_writable(Form::Whole)?;
    let mut edits = BTreeMap::new();
    for mut unit in file.unit_headers() {
        if !is_standard_library(&unit.origin.source_path().to_string_lossy()) {
            file.read_functions(&mut unit)?;
            let each = unit.functions.iter().flat_map(|function| {
                function
                    .variables
                    .iter()
                    .map(move |it| location(function, it))
            });
            edits.insert(
                unit.id,
                Edits {
                    locations: each.collect(),
                    ..Edits::default()
                },
            );
        }
    }
    file.rewrite(edits, Form::Whole)
}

fn location(function: &Function, variable: &Variable) -> NewLocation {
    let scopes = std::iter::successors(Some(&function.scopes[variable.scope]), |it| {
        Some(&function.scopes[it.parent?])
    });
    let key = variable_key(
        &variable.name,
        variable.line,
        scopes.filter(|it| it.inlined.is_some()).count(),
    );
    let (mut list, mut next) = (Vec::new(), function.code.start);
    for (range, own) in &variable.locations {
        if next < range.start {
            list.push((next..range.start, asking(key, &Expression::default())));
        }
        if next < range.end {
            list.push((next.max(range.start)..range.end, asking(key, own)));
            next = range.end;
        }
    }
    if next < function.code.end {
        list.push((next..function.code.end, asking(key, &Expression::default())));
    }
    NewLocation {
        variable: variable.entry,
        base: function.code.start,
        list,
        is_uniform: false,
    }
}

/// The compiler's expression comes last, since nothing may follow one that names a register.
fn asking(key: u64, own: &Expression) -> Expression {
    const SKIP_BYTES: i16 = 3;
    let mut otherwise = own.clone();
    // No call site describes the return address, so this is as good as no location.
    if otherwise.bytes.is_empty() {
        otherwise
            .op(DW_OP_entry_value)
            .unsigned(1)
            .op(DW_OP_reg16)
            .op(DW_OP_stack_value);
    }
    let Ok(rest_bytes) = i16::try_from(otherwise.bytes.len() + 1) else {
        return otherwise;
    };
    let mut expression = Expression::default();
    expression
        .op(DW_OP_call_frame_cfa)
        .op(DW_OP_constu)
        .unsigned(FRAME_MASK)
        .op(DW_OP_and)
        .op(DW_OP_const8u);
    expression.bytes.extend(key.to_le_bytes());
    expression
        .op(DW_OP_or)
        .op(DW_OP_deref)
        .op(DW_OP_dup)
        .op(DW_OP_lit0)
        .op(DW_OP_eq)
        .op(DW_OP_bra);
    expression.bytes.extend(SKIP_BYTES.to_le_bytes());
    expression
        .op(DW_OP_skip)
        .bytes
        .extend(rest_bytes.to_le_bytes());
    expression.op(DW_OP_drop).append(&otherwise);
    expression
}
