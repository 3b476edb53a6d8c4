//! How a function of the object is really passed its arguments.
//!
//! The optimiser may remove or split the arguments of a local function, and pass garbage for one
//! that any function ignores. The compiler's location at the first instruction tells, but only for
//! a parameter that cannot have been assigned by then.

use dbgkeep_dwarf::edit::{Function, ScopeId, Variable};
use dbgkeep_ir::debug::expression::Op as Operation;
use dbgkeep_ir::{Attributes, Body, Id, InstId, Module, Op, Value};
use hashbrown::{HashMap, HashSet};

use crate::machine::{Slot, argument_slots};
use crate::{expression, passing};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passing {
    In(Slot),
    /// Every caller passes this, so the function no longer takes it.
    Constant(u64),
    /// It may not be passed; call sites describe it under this number.
    Removed(u8),
    Unknown,
}

/// The bytes of a variable that an argument gives their value, or that it points at.
struct Parameter<'a> {
    variable: &'a Variable,
    offset: i64,
    is_indirect: bool,
    is_assigned: bool,
}

pub fn signature(
    module: &Module,
    attributes: &Attributes,
    body: &Body,
    function: &Function,
    is_local: bool,
) -> Vec<Passing> {
    let types = body.arguments().map(|it| body.type_of(module, it.into()));
    let usual = argument_slots(module, attributes, types);
    let parameters = parameters(module, body, function);
    let described: Vec<_> = (0..body.arguments().len())
        .map(|it| {
            parameters
                .get(&it)?
                .at_entry(function, usual.get(it).copied())
        })
        .collect();
    let (mut spare, mut is_unchanged) = (passing::numbers_for_removed_arguments(), true);
    let passing = |(index, &found): (usize, &Option<Passing>)| {
        let (usual, parameter) = (
            usual.get(index).copied().map(Passing::In),
            parameters.get(&index),
        );
        let is_described = parameter.is_some_and(|it| !it.variable.locations.is_empty());
        let is_assigned = parameter.is_none_or(|it| it.is_assigned);
        let is_unique = described.iter().filter(|&&it| it == found).count() == 1;
        let passing = match (found, usual) {
            (None, Some(Passing::In(Slot::Stack(_) | Slot::Copy { .. }))) => {
                usual.filter(|_| is_described && (!is_local || is_unchanged && !is_assigned))
            }
            _ if !is_local => found.filter(|_| found == usual),
            (Some(Passing::Constant(_)), _) => found.filter(|_| !is_assigned),
            _ => found.filter(|_| is_unique && (!is_assigned || is_unchanged && found == usual)),
        };
        is_unchanged &= passing.is_some() && passing == usual;
        (passing.or_else(|| spare.next().map(Passing::Removed))).unwrap_or(Passing::Unknown)
    };
    described.iter().enumerate().map(passing).collect()
}

impl Parameter<'_> {
    fn at_entry(&self, function: &Function, usual: Option<Slot>) -> Option<Passing> {
        let (range, location) = self.variable.locations.first()?;
        let pieces = expression::pieces(&location.bytes, i64::MAX)?;
        let piece = pieces.iter().find(|it| it.offset == self.offset)?;
        if range.start != function.code.start {
            return None;
        }
        let register = match usual {
            _ if self.is_indirect => expression::pointing_register(piece.location),
            // A `bool` is described by its register and a conversion.
            Some(Slot::Register(usual)) if expression::starts_from(piece.location, usual) => {
                Some(usual)
            }
            _ => expression::plain_register(piece.location),
        };
        let is_whole = !self.is_indirect && pieces.len() == 1 && piece.bytes == i64::MAX;
        let constant = || expression::constant(piece.location).filter(|_| is_whole);
        (register.map(|it| Passing::In(Slot::Register(it))))
            .or_else(|| constant().map(Passing::Constant))
    }
}

/// By the number of the argument.
fn parameters<'a>(
    module: &Module,
    body: &Body,
    function: &'a Function,
) -> HashMap<usize, Parameter<'a>> {
    let variables = function
        .variables
        .iter()
        .rev()
        .filter(|it| it.scope == ScopeId::FUNCTION);
    let variables: HashMap<_, _> = variables
        .map(|it| ((it.name.as_slice(), it.line), it))
        .collect();
    let (spills, assigned) = spills(module, body);
    let mut found = HashMap::new();
    for record in body.records().map(|it| &body[it]) {
        let node = module.node(record.variable);
        let is_own =
            (record.location).is_some_and(|it| module.node(it).inlined_frames().count() == 1);
        let is_parameter = node
            .unsigned(dbgkeep_ir::Field::Arg)
            .is_some_and(|it| it != 0);
        let variable = node
            .name()
            .and_then(|name| variables.get(&(name, node.line())));
        let (Some(&variable), Some(home), Some(expression), true) = (
            variable,
            record.single_value(),
            record.expression_in(module),
            is_own && is_parameter && record.kind == dbgkeep_ir::RecordKind::Declare,
        ) else {
            continue;
        };
        let (start, is_indirect) = match expression.ops().collect::<Vec<_>>()[..] {
            [] => (0, home.as_argument().is_some()),
            [Operation::Deref] if home.as_inst().is_some() => (0, true),
            [Operation::Fragment(it)] if home.as_inst().is_some() => {
                (it.offset_bits as i64 / 8, false)
            }
            _ => continue,
        };
        let direct = home.as_argument().map(|it| (it.index(), 0));
        let spilled = home.as_inst().and_then(|it| spills.get(&it));
        for &(argument, offset) in spilled.into_iter().flatten().chain(&direct) {
            found.entry(argument).or_insert(Parameter {
                variable,
                offset: start + offset,
                is_indirect,
                is_assigned: home.as_inst().is_some_and(|it| assigned.contains(&it)),
            });
        }
    }
    found
}

/// For each stack object the arguments that are stored in it, with their offsets.
type Spills = HashMap<InstId, Vec<(usize, i64)>>;

/// Also gives the objects that anything else may write to.
fn spills(module: &Module, body: &Body) -> (Spills, HashSet<InstId>) {
    let (mut spills, mut assigned) = (Spills::new(), HashSet::new());
    let field = |inst: InstId| {
        let offset = body
            .gep_offset(module, inst)
            .filter(|it| it.scaled.is_empty())?;
        Some((body.operands(inst)[0].as_inst()?, offset.constant_bytes))
    };
    let is_object = |it: &(InstId, i64)| matches!(body[it.0].op, Op::Alloca { .. });
    let place = |value: Value| {
        let inst = value.as_inst()?;
        let is_field = matches!(body[inst].op, Op::GetElementPtr { .. });
        if is_field {
            field(inst)
        } else {
            Some((inst, 0))
        }
        .filter(is_object)
    };
    let argument = |value: Value| {
        let widened = (value.as_inst()).filter(|&it| matches!(body[it].op, Op::Cast(_)));
        widened
            .map_or(value, |it| body.operands(it)[0])
            .as_argument()
    };
    for inst in body.insts() {
        let operands = body.operands(inst);
        let is_first_block = body.block_of(inst) == body.entry_block();
        match (body[inst].op, operands) {
            (Op::Load(_), _) => {}
            (Op::GetElementPtr { .. }, _) if place(inst.into()).is_some() => {}
            (Op::Store(_), &[value, pointer])
                if is_first_block
                    && let Some((argument, (object, offset))) =
                        argument(value).zip(place(pointer)) =>
            {
                let earlier = spills.entry(object).or_default();
                match earlier.iter().any(|it| it.1 == offset) {
                    true => drop(assigned.insert(object)),
                    false => earlier.push((argument.index(), offset)),
                }
            }
            _ => assigned.extend(operands.iter().filter_map(|&it| Some(place(it)?.0))),
        }
    }
    (spills, assigned)
}
