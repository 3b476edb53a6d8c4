//! Makes a snapshot keep a buffer with what its debug records say, and show it at each stop.
//!
//! The buffer is in the frame. Each record stores its number and its operands there, and a
//! call of [`HOOK`] in front of each stop hands the buffer to the tracer.

use dbgkeep_ir::debug::availability::is_declare;
use dbgkeep_ir::debug::expression::{Expression, Usage};
use dbgkeep_ir::edit::{Editor, Position};
use dbgkeep_ir::{
    Align, GlobalId, Id, InstId, MdId, Module, RecordId, Symbol, Type, TypeId, Value,
};

use crate::locate::{FunctionView, IrStop, VariableBit};
use crate::stock::Static;

pub(super) const HOOK: &str = "dbgkeep_stop";
pub(super) const HOOK_TEXT: &str =
    "\ndefine void @dbgkeep_stop(ptr %buffer) noinline optnone {\n  ret void\n}\n";

/// One more than the index of the newest record's [`RecordSummary`]; zero for none.
pub(super) const NEWEST_RECORD: u64 = 0;
/// The [`RecordSummary::assignment`] of the newest store that has one.
pub(super) const NEWEST_STORE: u64 = 8;
/// An assign record's address.
pub(super) const ADDRESS: u64 = 16;
pub(super) const FIRST_OPERAND: u64 = 64;
pub(super) const OPERAND_BYTES: u64 = 64;
const MAX_OPERANDS: u64 = 16;

/// What the tracer needs to know about a record.
pub(super) struct RecordSummary {
    pub expression: Expression,
    pub usage: Usage,
    pub has_value: bool,
    /// For an assign record: a number for its `DIAssignID`, and its address expression.
    pub assignment: Option<(u64, Expression)>,
}

/// Something to store in the buffer.
enum Stored {
    Number(u64),
    Value(Value),
    Address(GlobalId),
}

/// The edits for one copy of the variable.
#[derive(Default)]
struct BufferEdits {
    stores: Vec<(Position, u64, Stored)>,
    stops: Vec<InstId>,
}

#[derive(Default)]
pub(super) struct Instrumentation {
    buffers: Vec<(Vec<RecordId>, BufferEdits)>,
    pub summaries: Vec<RecordSummary>,
}

impl Instrumentation {
    pub fn new(view: &FunctionView, variable: &VariableBit, stops: &[IrStop]) -> Self {
        let mut plan = Self::default();
        for stop in view.first_stops(stops) {
            let records = view.covering_records(variable, stop);
            if plan
                .buffers
                .last()
                .is_none_or(|(known, _)| *known != records)
            {
                let mut edits = BufferEdits::default();
                for &record in records
                    .iter()
                    .filter(|&&record| !is_declare(&view.body[record]))
                {
                    plan.add_record(view, record, Position::AtRecord(record), &mut edits);
                }
                plan.buffers.push((records.clone(), edits));
            }
            let (_, mut edits) = plan.buffers.pop().expect("a buffer has been planned");
            // A declare holds throughout, and lowering a coroutine moves what it names.
            let declares = records
                .iter()
                .filter(|&&record| is_declare(&view.body[record]));
            if let Some(&declare) =
                { declares }.find(|&&id| !view.body[id].is_unavailable(view.module))
            {
                plan.add_record(view, declare, Position::AfterRecords(stop.inst), &mut edits);
            }
            if let Some(held) = view.static_of(variable) {
                plan.add_static(view, held, Position::AfterRecords(stop.inst), &mut edits);
            }
            edits.stops.push(stop.inst);
            plan.buffers.push((records, edits));
        }
        plan
    }

    /// A global says what a declare of its address would.
    fn add_static(
        &mut self,
        view: &FunctionView,
        held: Static,
        at: Position,
        edits: &mut BufferEdits,
    ) {
        self.summaries.push(RecordSummary {
            expression: expression(view.module, held.expression),
            usage: Usage::Declare,
            has_value: true,
            assignment: None,
        });
        let newest = Stored::Number(self.summaries.len() as u64);
        edits.stores.extend([
            (at, FIRST_OPERAND, Stored::Address(held.global)),
            (at, NEWEST_RECORD, newest),
        ]);
    }

    fn add_record(
        &mut self,
        view: &FunctionView,
        id: RecordId,
        at: Position,
        edits: &mut BufferEdits,
    ) {
        let (module, record) = (view.module, &view.body[id]);
        let next = match at {
            Position::AfterRecords(inst) => Some(inst),
            _ => std::iter::successors(view.body.next_item(id), |&item| view.body.next_item(item))
                .find_map(|item| item.as_inst()),
        };
        let can_store = |&value: &Value| {
            let fits = module
                .layout_of(view.body.type_of(module, value))
                .is_some_and(|layout| layout.size_bits <= OPERAND_BYTES * 8);
            fits && !module.is_undef_or_poison(value)
                && next.is_some_and(|next| view.availability.is_computed_at(value, next))
        };
        let has_value =
            record.values().len() as u64 <= MAX_OPERANDS && record.values().iter().all(can_store);
        for (index, &value) in (0..).zip(record.values()).filter(|_| has_value) {
            let offset = FIRST_OPERAND + index * OPERAND_BYTES;
            edits.stores.extend([
                (at, offset, Stored::Number(0)),
                (at, offset, Stored::Value(value)),
            ]);
        }
        let assignment = record
            .assignment
            .as_ref()
            .filter(|assignment| can_store(&assignment.address))
            .map(|assignment| {
                edits
                    .stores
                    .push((at, ADDRESS, Stored::Value(assignment.address)));
                let linked = view.body.insts().filter(|&inst| {
                    view.body.attachment(inst, Symbol::ASSIGN_ID) == Some(assignment.id)
                });
                let number = assignment.id.index() as u64 + 1;
                let stores = linked.filter(|&inst| !view.body[inst].op.is_terminator());
                edits.stores.extend(
                    stores
                        .map(|inst| (Position::After(inst), NEWEST_STORE, Stored::Number(number))),
                );
                (
                    number,
                    expression(module, Some(assignment.address_expression)),
                )
            });
        let usage = if is_declare(record) {
            Usage::Declare
        } else {
            Usage::Value
        };
        self.summaries.push(RecordSummary {
            expression: expression(module, record.expression),
            usage,
            has_value,
            assignment,
        });
        edits.stores.push((
            at,
            NEWEST_RECORD,
            Stored::Number(self.summaries.len() as u64),
        ));
    }

    /// The module must hold [`HOOK_TEXT`].
    pub fn apply(&self, module: &mut Module, function: GlobalId) {
        let hook = module
            .find_global(HOOK.as_bytes())
            .expect("the hook has been added");
        let length = FIRST_OPERAND + MAX_OPERANDS * OPERAND_BYTES;
        let buffer_type = module.add_type(Type::Array {
            length,
            element: TypeId::I8,
        });
        module.edit(function, |editor| {
            let entry = editor
                .entry_block()
                .expect("a function with a stop has a block");
            for (_, edits) in &self.buffers {
                let buffer = editor
                    .at(Position::Start(entry), None)
                    .alloca(buffer_type, Align::from_bytes(8));
                for offset in [NEWEST_RECORD, NEWEST_STORE] {
                    store(
                        editor,
                        Position::After(buffer),
                        buffer,
                        offset,
                        &Stored::Number(0),
                    );
                }
                for (at, offset, stored) in &edits.stores {
                    store(editor, *at, buffer, *offset, stored);
                }
                for &stop in &edits.stops {
                    editor
                        .at(Position::AfterRecords(stop), None)
                        .call(hook, &[buffer.into()]);
                }
            }
        });
    }
}

fn store(editor: &mut Editor, at: Position, buffer: InstId, offset: u64, stored: &Stored) {
    let value = match *stored {
        Stored::Number(number) => editor.integer(TypeId::I64, number.into()),
        Stored::Value(value) => value,
        Stored::Address(global) => editor.module_mut().address_of(global).into(),
    };
    let offset = editor.integer(TypeId::I64, offset.into());
    let mut cursor = editor.at(at, None);
    let pointer = cursor.gep(TypeId::I8, buffer, &[offset]);
    cursor.store(value, pointer, Align::ONE);
}

fn expression(module: &Module, id: Option<MdId>) -> Expression {
    id.and_then(|id| module.metadata.expression(id))
        .cloned()
        .unwrap_or_default()
}
