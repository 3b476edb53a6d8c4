//! The debug info of the ramp and the clones. Nothing here adds, moves or changes an instruction.

mod cleanups;
mod describe;
mod frame_type;
mod variable;

use dbgkeep_ir::debug::expression::{Expression, Op};
use dbgkeep_ir::debug::vocabulary::{DIFlagArtificial, emission_kind};
use dbgkeep_ir::edit::Editor;
use dbgkeep_ir::{
    Field, InstId, Location, MdId, Module, NodeKind, Operand, Record, RecordId, RecordKind,
    Uniquing, Value,
};
use hashbrown::{HashMap, HashSet};

use self::variable::{Twin, Variable, find_twins, is_absent};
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
