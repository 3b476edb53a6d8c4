//! The debug info of the ramp and the clones. Nothing here adds, moves or changes an instruction.

mod cleanups;
mod describe;
mod frame_type;

use dbgkeep_ir::debug::expression::{Expression, Op};
use dbgkeep_ir::debug::vocabulary::{DIFlagArtificial, emission_kind};
use dbgkeep_ir::edit::{Editor, VariableKey};
use dbgkeep_ir::{
    Field, InstId, Location, MdId, Module, NodeKind, Operand, Record, RecordId, RecordKind,
    Uniquing, Value,
};
use hashbrown::{HashMap, HashSet};

use super::part::{Part, Role};
use super::plan::{Plan, Source};

/// What the coroutine's records say, sorted by what must be done about them.
pub(super) struct Variables {
    subprogram: MdId,
    declared: Vec<Variable>,
    /// `__coro_frame`, unless the unit has only line tables.
    frame: Option<Variable>,
    /// The calls that get another location.
    rescoped: Vec<(InstId, MdId)>,
}

/// A variable, or a fragment of one, that lives at one address.
#[derive(Clone)]
struct Variable {
    declare: Option<RecordId>,
    node: MdId,
    /// The declare's own location.
    declared_at: MdId,
    /// Line 0 of the variable's function. At -O0 the back end does not carry a value record through
    /// a block outside the scope of its location, and never picks it up again.
    location: MdId,
    is_inlined: bool,
    base: Value,
    /// Leads from `base` to the variable's address.
    expression: Expression,
    /// The slot that `base` is.
    slot: Option<usize>,
    /// A parameter is declared twice: as it arrives, and as the copy that the body uses.
    twin: Twin,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Twin {
    None,
    Arriving,
    Copy,
}

impl Variables {
    /// `None` for a coroutine without debug info.
    pub fn new(editor: &mut Editor<'_>, plan: &Plan) -> Option<Self> {
        let subprogram = editor.module().subprogram_of(plan.coroutine.function)?;
        let numbered = plan.slots.iter().enumerate();
        let addresses = numbered.flat_map(|(number, slot)| {
            slot.addresses()
                .map(move |(address, offset)| (address, (number, offset)))
        });
        let addresses: HashMap<Value, (usize, i64)> = addresses.collect();
        let records: Vec<RecordId> = editor.records().collect();
        let declared = records
            .into_iter()
            .filter_map(|it| Variable::new(editor, plan, it, &addresses));
        let mut declared: Vec<Variable> = declared.collect();
        find_twins(editor.module(), &mut declared);
        let rescoped = cleanups::rescope(editor, plan, &declared);
        let frame = frame_variable(editor.module_mut(), plan, subprogram, &declared);
        Some(Self {
            subprogram,
            declared,
            frame,
            rescoped,
        })
    }

    /// Deals with the records that name a value which the part does not have where they stand.
    pub fn clear_old_records(&self, module: &mut Module, part: &mut Part, plan: &Plan) {
        let own: HashSet<RecordId> = self.declared.iter().filter_map(|it| it.declare).collect();
        let is_outdated = |&record: &RecordId| {
            let at = part.body.block_of(record).expect("it was found in a block");
            let has_moved = |value| {
                plan.regions.is_started(at)
                    && matches!(plan.sources.get(&value), Some(Source::Address { .. }))
                    && !own.contains(&record)
            };
            part.body[record]
                .operands()
                .any(|value| !part.has_value(value, at) || has_moved(value))
        };
        let outdated: Vec<RecordId> = part.body.records().filter(is_outdated).collect();
        for &(call, location) in &self.rescoped {
            part.body[call].location = Some(location);
        }
        let role = part.role;
        let mut editor = Editor::new(module, &mut part.body);
        for record in outdated {
            redo_from_frame(&mut editor, plan, role, record);
        }
    }
}

impl Variable {
    fn new(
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

    fn key(&self, module: &Module) -> VariableKey {
        (
            self.node,
            module
                .metadata
                .location(self.location)
                .and_then(|at| at.inlined_at),
        )
    }

    fn offset_in_frame(&self, plan: &Plan) -> Option<u64> {
        plan.slots[self.slot?].offset_bytes
    }

    fn record(&self, module: &mut Module, value: Value, expression: Expression) -> Record {
        Record::value(
            value,
            self.node,
            module.metadata.add_expression(expression),
            self.location,
        )
    }
}

fn find_twins(module: &Module, variables: &mut [Variable]) {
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

fn frame_variable(
    module: &mut Module,
    plan: &Plan,
    subprogram: MdId,
    declared: &[Variable],
) -> Option<Variable> {
    let function = module.node(subprogram);
    let unit = function.child(Field::Unit)?;
    unit.unsigned(Field::EmissionKind)
        .filter(|&kind| kind == emission_kind::FullDebug)?;
    let (file, line) = (function.field(Field::File), function.field(Field::Line));
    let ty = frame_type::build(module, plan, subprogram, declared);
    let fields = [
        (
            Field::Name,
            Operand::Text(module.add_symbol(b"__coro_frame")),
        ),
        (Field::Scope, subprogram.into()),
        (Field::File, file),
        (Field::Line, line),
        (Field::Type, ty.into()),
        (Field::Flags, DIFlagArtificial.into()),
    ];
    let location = module
        .metadata
        .add_location(Location::new(0, 0, subprogram));
    Some(Variable {
        declare: None,
        node: module
            .metadata
            .add_node(NodeKind::LocalVariable, Uniquing::Uniqued, &fields),
        declared_at: location,
        location,
        is_inlined: false,
        base: plan.coroutine.frame(),
        expression: Expression::default(),
        slot: None,
        twin: Twin::None,
    })
}

/// Mends a record of IR that was optimised before the split, where variables are SSA values.
fn redo_from_frame(editor: &mut Editor<'_>, plan: &Plan, role: Role, id: RecordId) {
    if editor[id].kind != RecordKind::Value {
        return editor.erase_record(id);
    }
    let Some(expression) = expression_on_frame(editor, plan, role, &editor[id]) else {
        return editor.mark_unavailable(id);
    };
    let expression = editor.module_mut().metadata.add_expression(expression);
    editor.update_record(id, |record| {
        record.set_value(plan.coroutine.frame());
        record.expression = Some(expression);
    });
}

fn expression_on_frame(
    editor: &Editor<'_>,
    plan: &Plan,
    role: Role,
    record: &Record,
) -> Option<Expression> {
    let (value, expression) = (
        record.single_value()?,
        record.expression_in(editor.module())?,
    );
    match *plan.sources.get(&value)? {
        Source::Address { slot, offset_bytes } => {
            let offset_bytes = offset_bytes.checked_add_unsigned(plan.slots[slot].offset_bytes?)?;
            expression.salvage_value(0, &Op::offset(offset_bytes))
        }
        // A part that computes the value anew overwrites the field while the record may still hold.
        Source::Spill(spill) if role != Role::Ramp && is_absent(editor, value) => {
            let is_plain = expression.with_fragment(None).ops().next().is_none();
            let field = [Op::PlusUconst(plan.spills[spill].offset_bytes), Op::Deref];
            is_plain.then(|| expression.prepend(&field))
        }
        _ => None,
    }
}

fn is_absent(editor: &Editor<'_>, value: Value) -> bool {
    value
        .as_inst()
        .is_none_or(|inst| editor.block_of(inst).is_none())
}
