//! One variable of a coroutine.

use dbgkeep_ir::debug::expression::{Expression, Op};
use dbgkeep_ir::edit::{Editor, VariableKey};
use dbgkeep_ir::{Location, MdId, Module, Record, RecordId, RecordKind, Value};
use hashbrown::HashMap;

use crate::coro_split::plan::Plan;

/// A variable, or a fragment of one, that lives at one address.
#[derive(Clone)]
pub(super) struct Variable {
    pub declare: Option<RecordId>,
    pub node: MdId,
    /// The declare's own location.
    pub declared_at: MdId,
    /// Line 0 of the variable's function. At -O0 the back end does not carry a value record through
    /// a block outside the scope of its location, and never picks it up again.
    pub location: MdId,
    pub is_inlined: bool,
    pub base: Value,
    /// Leads from `base` to the variable's address.
    pub expression: Expression,
    /// The slot that `base` is.
    pub slot: Option<usize>,
    /// A parameter is declared twice: as it arrives, and as the copy that the body uses.
    pub twin: Twin,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Twin {
    None,
    Arriving,
    Copy,
}

impl Variable {
    pub(super) fn new(
        editor: &mut Editor<'_>,
        plan: &Plan,
        id: RecordId,
        addresses: &HashMap<Value, (usize, i64)>,
    ) -> Option<Self> {
        let (record, module) = (&editor[id], editor.module());
        let (address, expression) = match (record.kind, &record.assignment) {
            (RecordKind::Declare, _) => (
                record.single_value()?,
                record.expression_in(module)?.clone(),
            ),
            (_, Some(assignment)) => {
                let fragment = record.expression_in(module)?.fragment();
                let expression = module.metadata.expression(assignment.address_expression)?;
                (assignment.address, expression.with_fragment(fragment))
            }
            _ => return None,
        };
        let (slot, base, offset_bytes) = match addresses.get(&address) {
            Some(&(slot, offset_bytes)) => (Some(slot), plan.slots[slot].root, offset_bytes),
            None => (None, Value::from(address.as_argument()?), 0),
        };
        let (node, declared_at) = (record.variable, record.location?);
        let mut location = Location::new(0, 0, module.node(declared_at).subprogram()?.id());
        location.inlined_at = module.metadata.location(declared_at)?.inlined_at;
        Some(Self {
            declare: Some(id),
            node,
            declared_at,
            is_inlined: location.inlined_at.is_some(),
            location: editor.module_mut().metadata.add_location(location),
            base,
            expression: expression.prepend(&Op::offset(offset_bytes)),
            slot,
            twin: Twin::None,
        })
    }

    pub(super) fn key(&self, module: &Module) -> VariableKey {
        (
            self.node,
            module
                .metadata
                .location(self.location)
                .and_then(|at| at.inlined_at),
        )
    }

    pub(super) fn offset_in_frame(&self, plan: &Plan) -> Option<u64> {
        plan.slots[self.slot?].offset_bytes
    }

    pub(super) fn record(
        &self,
        module: &mut Module,
        value: Value,
        expression: Expression,
    ) -> Record {
        Record::value(
            value,
            self.node,
            module.metadata.add_expression(expression),
            self.location,
        )
    }
}

pub(super) fn find_twins(module: &Module, variables: &mut [Variable]) {
    let mut first = HashMap::new();
    for later in 0..variables.len() {
        let key = (
            variables[later].key(module),
            variables[later].expression.fragment(),
        );
        let earlier = *first.entry(key).or_insert(later);
        if variables[earlier].base != variables[later].base {
            (variables[earlier].twin, variables[later].twin) = (Twin::Arriving, Twin::Copy);
        }
    }
}

pub(super) fn is_absent(editor: &Editor<'_>, value: Value) -> bool {
    value
        .as_inst()
        .is_none_or(|inst| editor.block_of(inst).is_none())
}
