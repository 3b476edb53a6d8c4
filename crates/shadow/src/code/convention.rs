//! Where a function really takes its arguments and leaves its results.
//!
//! The optimiser may remove the arguments of a local function, or pass what a pointer points at in
//! the pointer's place, but it keeps their order. So between two arguments whose registers the debug
//! info gives, the others are in the registers between those, if the counts agree.

use dbgkeep_diff::compute::{Val, member_count, width};
use dbgkeep_dwarf::{Machine, Scope, edit};
use dbgkeep_ir::{GlobalId, Module, Type, TypeId};
use dbgkeep_repair::{Passing, Slot, argument_slots, signature};

use super::function::Code;

const INTEGER_ARGUMENTS: [u8; 6] = [5, 4, 1, 2, 8, 9];
const VECTOR_ARGUMENTS: [u8; 8] = [17, 18, 19, 20, 21, 22, 23, 24];
const INTEGER_RESULTS: [u8; 3] = [0, 1, 2];
const VECTOR_RESULTS: [u8; 2] = [17, 18];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passed {
    In(Slot),
    /// The slot may instead hold garbage, or what the argument points at.
    Perhaps(Slot),
    /// Every caller passes this, so the function no longer takes it.
    Constant(u64),
    Unknown,
}

pub struct Convention {
    pub arguments: Vec<Passed>,
}

impl Convention {
    pub fn of(
        (module, id): (&Module, GlobalId),
        code: &Code,
        function: Scope,
        is_local: bool,
    ) -> Option<Self> {
        let (body, attributes) = (
            module.body(id)?,
            &module.global(id).as_function()?.attributes,
        );
        let types: Vec<_> = (body.arguments().map(|it| body.type_of(module, it.into()))).collect();
        let usual = argument_slots(module, attributes, types.iter().copied());
        let described = edit::Function::of(function)
            .map(|it| signature(module, attributes, body, &it, is_local))
            .unwrap_or_default();
        let passed = |index: usize| match (described.get(index), usual.get(index)) {
            (Some(&Passing::In(slot)), _) => Passed::In(slot),
            (Some(&Passing::Constant(value)), _) => Passed::Constant(value),
            (_, Some(&slot @ Slot::Register(register)))
                if !is_local && code.reads(code.entry, register) =>
            {
                Passed::In(slot)
            }
            (_, Some(&slot)) if !is_local => Passed::Perhaps(slot),
            _ => Passed::Unknown,
        };
        let mut arguments: Vec<_> = (0..types.len()).map(passed).collect();
        let is_result = |index| module.has_attribute(attributes.parameter(index), "sret");
        let may_be_promoted = |index: usize| {
            matches!(module.ty(types[index]), Type::Pointer { .. }) && !is_result(index)
        };
        for registers in [&INTEGER_ARGUMENTS[..], &VECTOR_ARGUMENTS] {
            let is_of_class =
                |&it: &usize| matches!(usual[it], Slot::Register(it) if registers.contains(&it));
            let class: Vec<_> = (0..usual.len()).filter(is_of_class).collect();
            if is_local {
                fill_gaps(&mut arguments, &class, registers, code, may_be_promoted);
            }
        }
        let is_sret_unplaced = arguments.first() == Some(&Passed::Unknown) && is_result(0);
        let first = Passed::In(Slot::Register(INTEGER_ARGUMENTS[0]));
        // A result that nothing reads is not written either, and then its register may be another's.
        if is_sret_unplaced && !arguments.contains(&first) {
            arguments[0] = Passed::Perhaps(Slot::Register(INTEGER_ARGUMENTS[0]));
        }
        let is_intact = (usual.iter().zip(&arguments))
            .all(|(&slot, &it)| it == Passed::In(slot) || !matches!(slot, Slot::Register(_)));
        for (argument, &slot) in arguments.iter_mut().zip(&usual).filter(|_| is_intact) {
            if *argument == Passed::Unknown {
                *argument = Passed::Perhaps(slot);
            }
        }
        Some(Self { arguments })
    }

    /// As the calling convention has it.
    pub fn usual((module, id): (&Module, GlobalId)) -> Option<Self> {
        let (body, attributes) = (
            module.body(id)?,
            &module.global(id).as_function()?.attributes,
        );
        let types = body.arguments().map(|it| body.type_of(module, it.into()));
        let slots = argument_slots(module, attributes, types)
            .into_iter()
            .map(Passed::In);
        Some(Self {
            arguments: slots
                .chain(std::iter::repeat(Passed::Unknown))
                .take(body.arguments().len())
                .collect(),
        })
    }

    /// Whether the function's first instruction has all of its arguments.
    pub fn is_complete(&self) -> bool {
        (self.arguments.iter()).all(|it| matches!(it, Passed::In(_) | Passed::Constant(_)))
    }
}

/// `class` has the indices of the arguments that belong in `registers`.
fn fill_gaps(
    arguments: &mut [Passed],
    class: &[usize],
    registers: &[u8],
    code: &Code,
    may_be_promoted: impl Fn(usize) -> bool,
) {
    let read = registers.iter().rposition(|&it| code.reads(code.entry, it));
    let (mut gap, mut next) = (Vec::new(), 0);
    for index in class.iter().copied().map(Some).chain([None]) {
        let end = match index.map(|it| (it, arguments[it])) {
            Some((_, Passed::In(Slot::Register(register)))) => {
                registers.iter().position(|&it| it == register).unwrap_or(0)
            }
            Some((index, Passed::Unknown)) => {
                gap.push(index);
                continue;
            }
            Some(_) => continue,
            None => read.map_or(0, |it| it + 1),
        };
        if let Some(free) = registers.get(next..end).filter(|it| it.len() == gap.len()) {
            let is_certain = !gap.iter().any(|&it| may_be_promoted(it));
            for (&index, &register) in gap.iter().zip(free) {
                // A register that nothing reads may be passed garbage.
                arguments[index] = match is_certain && code.reads(code.entry, register) {
                    true => Passed::In(Slot::Register(register)),
                    false => Passed::Perhaps(Slot::Register(register)),
                };
            }
        }
        (gap, next) = (Vec::new(), end + 1);
    }
}

/// What a slot holds, for a call whose stack arguments start at `stack`. For a copy, its address.
pub fn read_argument(machine: &dyn Machine, slot: Slot, stack: u64) -> Option<u64> {
    match slot {
        Slot::Register(register) => Some(machine.register(register.into())? as u64),
        Slot::Stack(offset) => {
            let mut word = [0; 8];
            (machine.read_memory(stack + u64::from(offset), &mut word))
                .then_some(u64::from_le_bytes(word))
        }
        Slot::Copy { offset, .. } => Some(stack + u64::from(offset)),
    }
}

/// The registers in which a value of a type is returned. `None` if it is returned in another way.
pub fn result_registers(module: &Module, ty: TypeId) -> Option<Vec<u8>> {
    let mut used = Vec::new();
    gather(module, ty, &mut Results::new(), &mut |register| {
        used.push(register);
        Some(0)
    })?;
    Some(used)
}

pub fn read_result(module: &Module, ty: TypeId, machine: &dyn Machine) -> Val {
    let read = &mut |register: u8| machine.register(register.into());
    gather(module, ty, &mut Results::new(), read).unwrap_or(Val::Unknown)
}

/// The result registers that are still free.
struct Results {
    integers: std::array::IntoIter<u8, 3>,
    vectors: std::array::IntoIter<u8, 2>,
}

impl Results {
    fn new() -> Self {
        Self {
            integers: INTEGER_RESULTS.into_iter(),
            vectors: VECTOR_RESULTS.into_iter(),
        }
    }
}

fn gather(
    module: &Module,
    ty: TypeId,
    free: &mut Results,
    read: &mut dyn FnMut(u8) -> Option<u128>,
) -> Option<Val> {
    let scalar = |bits, ty| Some(Val::masked(bits, 0, width(module, ty)?));
    match *module.ty(ty) {
        Type::Void => Some(Val::Unknown),
        Type::Float(_) => scalar(read(free.vectors.next()?)?, ty),
        Type::Integer { bits: 65.. } => {
            let low = read(free.integers.next()?)?;
            scalar(low | read(free.integers.next()?)? << 64, ty)
        }
        Type::Integer { .. } | Type::Pointer { .. } => scalar(read(free.integers.next()?)?, ty),
        Type::Vector {
            length, element, ..
        } => {
            let lane_bits = width(module, element).filter(|it| *it >= 8 && it * length <= 128)?;
            let bits = read(free.vectors.next()?)?;
            let lanes = (0..length).map(|lane| scalar(bits >> (lane * lane_bits), element));
            Some(Val::Members(lanes.collect::<Option<_>>()?))
        }
        _ => {
            let count = member_count(module, ty).filter(|&it| it <= 5)?;
            let members = (0..count)
                .map(|it| gather(module, module.element_type(ty, it as u64)?, free, read));
            Some(Val::Members(members.collect::<Option<_>>()?))
        }
    }
}
