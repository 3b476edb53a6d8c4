//! Salvage: a record whose operand is about to go computes it from that operand's operands.

mod recipe;

use self::recipe::Recipe;
use super::{DebugUses, Editor};
use crate::debug::expression::{Expression, Op as DwOp};
use crate::{InstId, Record, RecordId, RecordKind, TypeId, Value};

/// Beyond these a chain of dead code is given up, so that it cannot cost quadratic time.
const MAX_ELEMENTS: usize = 160;
const MAX_OPERANDS: usize = 16;
/// Casts do not make an expression grow, so the work for all records together is limited too.
/// A salvage counts as one, and one more for each 16 elements.
const FREE_WORK: usize = 1 << 17;
const WORK_PER_ITEM: usize = 8;

impl Editor<'_> {
    /// Makes a record say "optimized out" for the bits that it describes.
    pub fn mark_unavailable(&mut self, record: RecordId) {
        let Some(&operand) = self[record].values().first() else {
            return;
        };
        let ty = Some(self.type_of(operand)).filter(|&ty| ty != TypeId::METADATA);
        let poison = self.poison(ty.unwrap_or(TypeId::I1));
        let expression = self[record].expression_in(self.module);
        let bare = expression.map(Expression::to_unavailable);
        let bare = bare.map(|bare| self.module.metadata.add_expression(bare));
        self.update_record(record, |record| {
            record.set_value(poison);
            record.expression = bare.or(record.expression);
        });
    }

    /// Frees every record from `inst`, as erasing it with [`DebugUses::Salvage`] would.
    ///
    /// Call it before changing what `inst` computes.
    pub fn salvage(&mut self, inst: InstId) {
        for record in self.debug_users(inst) {
            self.release(record, inst, DebugUses::Salvage);
        }
    }

    /// Afterwards `record` does not name `inst`.
    pub(super) fn release(&mut self, record: RecordId, inst: InstId, how: DebugUses) {
        let items = self.inst_capacity() + self.body.records.len();
        let may_salvage =
            how == DebugUses::Salvage && self.salvage_work < FREE_WORK + WORK_PER_ITEM * items;
        if may_salvage {
            let expression = self[record].expression_in(self.module);
            self.salvage_work += 1 + expression.map_or(0, |it| it.elements().len() / 16);
        }
        let address = self[record].assignment.as_ref().map(|at| at.address);
        if address == Some(inst.into()) {
            self.release_address(record, inst, may_salvage);
        }
        if !self[record].values().contains(&inst.into()) {
            return;
        }
        match may_salvage
            .then(|| self.salvaged(&self[record], inst))
            .flatten()
        {
            Some((values, expression)) => self.set_computation(record, &values, expression),
            None => self.mark_unavailable(record),
        }
    }

    /// An assign without an address still gives the value.
    fn release_address(&mut self, record: RecordId, inst: InstId, may_salvage: bool) {
        let Some(mut assignment) = self[record].assignment.as_deref().copied() else {
            return;
        };
        let recipe = Recipe::of(self, inst, 1).filter(|it| may_salvage && it.others.is_empty());
        let expression = (self.module.metadata).expression(assignment.address_expression);
        match recipe.zip(expression) {
            Some((recipe, old)) if old.elements().len() < MAX_ELEMENTS => {
                let new = old.prepend(&recipe.ops).fold_constants();
                assignment.address = recipe.operand;
                assignment.address_expression = self.module.metadata.add_expression(new);
            }
            _ => assignment.address = self.poison(self[inst].ty),
        }
        self.update_record(record, |it| it.assignment = Some(Box::new(assignment)));
    }

    fn salvaged(&self, record: &Record, inst: InstId) -> Option<(Vec<Value>, Expression)> {
        let mut expression = record.expression_in(self.module)?.clone();
        let mut values = record.values().to_vec();
        for index in 0..values.len() {
            if values[index] != inst.into() {
                continue;
            }
            let mut recipe = Recipe::of(self, inst, values.len() as u64)?;
            if expression.ops().any(reads_high_bits) {
                recipe.clear_high_bits();
            }
            expression = match record.kind {
                RecordKind::Value | RecordKind::Assign => {
                    expression.salvage_value(index as u64, &recipe.ops)?
                }
                // A declare takes one operand, and that must be a pointer.
                RecordKind::Declare if recipe.others.is_empty() && recipe.is_from_pointer => {
                    let is_plain = expression.is_single_location() && !expression.is_entry_value();
                    is_plain.then(|| expression.append_to_operand(0, &recipe.ops))?
                }
                _ => return None,
            };
            values[index] = recipe.operand;
            values.extend(recipe.others);
        }
        let expression = without_repeated_operands(&mut values, expression).fold_constants();
        let is_small = expression.elements().len() <= MAX_ELEMENTS && values.len() <= MAX_OPERANDS;
        // In unreachable code an instruction can be its own operand.
        let is_free = !values.contains(&inst.into());
        (is_small && is_free && expression.is_valid()).then_some((values, expression))
    }

    fn set_computation(&mut self, record: RecordId, values: &[Value], expression: Expression) {
        let single = expression.to_non_variadic().filter(|_| values.len() == 1);
        let is_list = single.is_none();
        let expression = (self.module.metadata).add_expression(single.unwrap_or(expression));
        self.update_record(record, |record| {
            record.expression = Some(expression);
            if is_list {
                record.set_arg_list(values);
            } else {
                record.set_value(values[0]);
            }
        });
    }
}

/// Whether the low bits of the operator's result depend on the high bits of an operand.
fn reads_high_bits(op: DwOp) -> bool {
    use DwOp::*;
    matches!(
        op,
        Shr | Shra | Div | Mod | Abs | Eq | Ne | Lt | Le | Gt | Ge
    )
}

fn without_repeated_operands(values: &mut Vec<Value>, mut expression: Expression) -> Expression {
    for later in (1..values.len()).rev() {
        if let Some(earlier) = values[..later].iter().position(|&at| at == values[later]) {
            expression = expression.merge_operands(later as u64, earlier as u64);
            values.remove(later);
        }
    }
    expression
}
