//! The tests and last-resort fixes that several errors share.

use dbgkeep_ir::debug::expression::Expression;
use dbgkeep_ir::{Field, Node, NodeKind, Operand, RecordId, RecordKind, TypeId};

use crate::context::Function;
use crate::{Finding, Safety};

pub(super) fn has_fields(kind: NodeKind) -> bool {
    use NodeKind::*;
    !matches!(
        kind,
        Tuple | Location | Expression | AssignId | Leaf | ArgList
    )
}

pub(super) fn has(node: Node<'_>, field: Field) -> bool {
    node.field(field) != Operand::Null
}

impl Finding {
    /// The last resort for a broken record. Without it a variable would keep its earlier value,
    /// so where the record still says which variable that is, it stays and gives none.
    pub(super) fn fix_by_erasing(&mut self, function: &Function<'_>, record: RecordId) {
        let (cx, broken) = (function.cx, &function.body[record]);
        if broken.kind != RecordKind::Label
            && cx.is(broken.variable, NodeKind::LocalVariable)
            && (broken.location).is_some_and(|it| cx.is(it, NodeKind::Location))
        {
            return self.fix_by_giving_up(function, record);
        }
        self.fix_body(Safety::Unsafe, function.id, move |editor| {
            if editor.block_of(record).is_some() {
                editor.erase_record(record);
            }
        });
    }

    /// Gives up on the value of a record whose expression is beyond repair.
    pub(super) fn fix_by_giving_up(&mut self, function: &Function<'_>, record: RecordId) {
        self.fix_body(Safety::Unsafe, function.id, move |editor| {
            let empty = editor
                .module_mut()
                .metadata
                .add_expression(Expression::default());
            let nothing = editor.poison(TypeId::I32);
            editor.update_record(record, |record| {
                (record.kind, record.assignment) = (RecordKind::Value, None);
                record.expression = Some(empty);
                record.set_value(nothing);
            });
        });
    }
}
