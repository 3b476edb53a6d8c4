//! Slots that only copy a pointer argument, which a front end makes for the debugger's sake.
//!
//! The copy breaks the rules of a collector that forbids storing an interior pointer, as Julia's
//! does. With the argument as its operand a declare needs one dereference fewer: keeping it would
//! read the variable's first field as a pointer.

use std::collections::BTreeMap;

use crate::edit::{Editor, Use};
use crate::{ArgId, Body, ConstantKind, InstId, Module, Op, RecordKind};

/// A slot that never holds anything but one pointer argument, after perhaps a null.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ArgumentSlot {
    pub slot: InstId,
    pub argument: ArgId,
    /// The store of the argument.
    pub store: InstId,
}

impl Editor<'_> {
    /// Removes the slots. A variable that the pointer leads to is declared on the argument, and one
    /// that is the pointer itself gets a value record.
    #[doc(hidden)]
    pub fn remove_argument_slots(&mut self, slots: &[ArgumentSlot]) {
        for &ArgumentSlot { slot, argument, .. } in slots {
            for id in self.debug_users(slot) {
                let expression = self[id].expression_in(self.module);
                if self[id].kind == RecordKind::Declare
                    && let Some(direct) = expression.and_then(|it| it.without_leading_deref())
                {
                    let direct = (self.module.metadata).add_expression(direct.without_tag_offset());
                    self.update_record(id, |record| {
                        record.set_value(argument.into());
                        record.expression = Some(direct);
                    });
                }
            }
        }
        self.promote_slots(&slots.iter().map(|it| it.slot).collect::<Vec<_>>());
    }
}

impl Body {
    /// The argument slots, whether or not a record names them.
    #[doc(hidden)]
    pub fn argument_slots(&self, module: &Module) -> Vec<ArgumentSlot> {
        let mut uses: BTreeMap<InstId, Vec<Use>> = BTreeMap::new();
        for user in self.insts() {
            for (operand, value) in self.operands(user).iter().enumerate() {
                if let Some(slot) = value.as_inst()
                    && let Op::Alloca { allocated, .. } = self[slot].op
                    && module.ty(allocated).address_space().is_some()
                {
                    uses.entry(slot).or_default().push(Use { user, operand });
                }
            }
        }
        (uses.iter())
            .filter_map(|(&slot, uses)| self.as_argument_slot(module, slot, uses))
            .collect()
    }

    fn as_argument_slot(
        &self,
        module: &Module,
        slot: InstId,
        uses: &[Use],
    ) -> Option<ArgumentSlot> {
        let (ty, _) = self.slot_contents(module, slot).filter(|it| it.1 == 1)?;
        let is_null = |&store: &InstId| {
            module.constant_kind(self.operands(store)[0]) == Some(&ConstantKind::Null)
        };
        let (nulls, copies): (Vec<InstId>, Vec<InstId>) = (uses.iter().map(|found| found.user))
            .filter(|&user| matches!(self[user].op, Op::Store(_)))
            .partition(is_null);
        let [store] = copies[..] else {
            return None;
        };
        let argument = self.operands(store)[0].as_argument()?;
        let is_private = uses.iter().all(|&it| self.is_plain_access(module, it, ty));
        (is_private && self.all_precede(&nulls, store)).then_some(ArgumentSlot {
            slot,
            argument,
            store,
        })
    }

    /// Whether `nulls` run before `store` and never again: a later one would assign the variable.
    fn all_precede(&self, nulls: &[InstId], store: InstId) -> bool {
        let is_in_entry = |inst: InstId| self.block_of(inst) == self.entry_block();
        let later = std::iter::successors(self.next_item(store), |&item| self.next_item(item));
        let mut later = later.filter_map(|item| item.as_inst());
        nulls.is_empty()
            || (is_in_entry(store)
                && nulls.iter().all(|&null| is_in_entry(null))
                && !later.any(|inst| nulls.contains(&inst)))
    }
}
