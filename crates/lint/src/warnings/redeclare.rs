//! Repeats a declare in another block than that of its storage.
//!
//! At -O0 LLVM selects each block with one of two instruction selectors, by rules that the IR does
//! not show. FastISel takes a declare there and drops a value record that has a `DIArgList`.
//! SelectionDAG, which gets every block that ends in an `invoke` or a `switch`, does the opposite.
//! So we write both. A value record without the list would do for neither: it reads garbage once
//! the register is spilled.

use dbgkeep_ir::RecordId;
use dbgkeep_ir::RecordKind;
use dbgkeep_ir::debug::expression::Op;
use dbgkeep_ir::edit::{Editor, Position};

pub(super) fn redeclare(editor: &mut Editor<'_>, declare: RecordId, at: Position) {
    let mut copy = editor[declare].clone();
    copy.origin = Default::default();
    let copy = editor.insert_record(at, copy);
    let twin = editor.insert_record(Position::AtRecord(copy), editor[copy].clone());
    to_value_record(editor, twin);
    let Some(expression) = editor[twin].expression_in(editor.module()) else {
        return;
    };
    let expression = expression.to_variadic();
    let expression = editor.module_mut().metadata.add_expression(expression);
    editor.update_record(twin, |record| {
        let storage = record.values().to_vec();
        record.set_arg_list(&storage);
        record.expression = Some(expression);
    });
}

/// Makes a declare say the same as a value record, which a later record can supersede.
pub(super) fn to_value_record(editor: &mut Editor<'_>, declare: RecordId) {
    let Some(expression) = editor[declare].expression_in(editor.module()) else {
        return;
    };
    let expression = expression.append(&[Op::Deref]);
    let expression = editor.module_mut().metadata.add_expression(expression);
    editor.update_record(declare, |record| {
        (record.kind, record.expression) = (RecordKind::Value, Some(expression))
    });
}
