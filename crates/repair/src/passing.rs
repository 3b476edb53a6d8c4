//! How arguments reach a function, and the register numbers under which call sites describe them.
//!
//! An entry value names a register only to find the call site's entry of the same number. So a
//! register that carries no arguments can stand for something else, in gdb and in lldb.

use std::ops::Range;

use dbgkeep_dwarf::edit::{Function, ScopeId};
use dbgkeep_ir::{ArgId, Attributes, Body, Id, Module, Op, Type, TypeId, Value};

use crate::machine::{INTEGER_ARGUMENTS, XMM0};
use crate::stock;

const FLOAT_ARGUMENTS: Range<u8> = XMM0..XMM0 + 8;
/// `xmm16` and up stand for removed arguments. Only gdb reads GCC's `DW_OP_GNU_parameter_ref`.
const REMOVED: Range<u8> = 67..83;
/// In inlined code gdb 13 evaluates a call site's value in the callee's frame, not the caller's. So
/// such code asks for a second entry, which a call site has only if both frames give the same.
/// Those entries have numbers that no register has.
const FOR_INLINED_CODE: Range<u8> = 83..113;

/// The optimiser may change how a function that it can see is called.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Passing {
    Register(u8),
    /// It is not passed, or may not be; call sites describe it under this number.
    Removed(u8),
    Unknown,
}

fn described() -> impl Iterator<Item = u8> {
    INTEGER_ARGUMENTS
        .into_iter()
        .chain(FLOAT_ARGUMENTS)
        .chain(REMOVED)
}

pub fn has_entry_value(number: u8) -> bool {
    described().any(|it| it == number)
}

pub fn for_inlined_code(number: u8) -> Option<u8> {
    Some(
        described()
            .zip(FOR_INLINED_CODE)
            .find(|it| it.0 == number)?
            .1,
    )
}

pub fn is_for_inlined_code(number: u8) -> bool {
    FOR_INLINED_CODE.contains(&number)
}

/// Whether only call sites in the function's own object can have an entry of this number.
pub fn is_private_to_object(number: u8, is_local_function: bool) -> bool {
    let is_removed = REMOVED
        .into_iter()
        .any(|it| it == number || for_inlined_code(it) == Some(number));
    is_removed || is_local_function && is_for_inlined_code(number)
}

/// The register that the C calling convention gives each argument, up to the first that is no scalar.
pub fn by_convention(
    module: &Module,
    attributes: &Attributes,
    types: impl Iterator<Item = TypeId>,
) -> Vec<Option<u8>> {
    let (mut integers, mut floats, mut is_plain) =
        (INTEGER_ARGUMENTS.into_iter(), FLOAT_ARGUMENTS, true);
    let register = |(index, ty)| match module.ty(ty) {
        _ if !is_plain || module.has_attribute(attributes.parameter(index), "byval") => None,
        _ if ty == TypeId::FLOAT || ty == TypeId::DOUBLE => floats.next(),
        Type::Integer { bits: ..=64 } | Type::Pointer { .. } => integers.next(),
        _ => {
            is_plain = false;
            None
        }
    };
    types.enumerate().map(register).collect()
}

/// Reads it off where the compiler says that each parameter is at the first instruction. A parameter
/// may have been assigned by then, so a register other than the usual one counts only if no other has it.
pub fn signature(
    module: &Module,
    attributes: &Attributes,
    body: &Body,
    function: &Function,
) -> Vec<Passing> {
    let types = body.arguments().map(|it| body.type_of(module, it.into()));
    let (usual, mut spare) = (by_convention(module, attributes, types), REMOVED);
    let mut passing = |argument: ArgId| {
        let name = parameter_name(module, body, argument)?;
        let variable = function
            .variables
            .iter()
            .find(|it| it.scope == ScopeId::FUNCTION && it.name == name)?;
        match variable.locations.first() {
            None => spare.next().map(Passing::Removed),
            Some((range, location)) if range.start == function.code.start => {
                let usual =
                    usual[argument.index()].filter(|&it| stock::starts_from(&location.bytes, it));
                stock::plain_register(&location.bytes)
                    .or(usual)
                    .map(Passing::Register)
            }
            Some(_) => None,
        }
    };
    let all: Vec<_> = body
        .arguments()
        .map(|it| passing(it).unwrap_or(Passing::Unknown))
        .collect();
    let checked = |(&own, usual): (&Passing, Option<u8>)| {
        let is_unique = all.iter().filter(|&&it| it == own).count() == 1;
        if is_unique || own == Passing::Unknown || usual.map(Passing::Register) == Some(own) {
            own
        } else {
            spare.next().map_or(Passing::Unknown, Passing::Removed)
        }
    };
    all.iter().zip(usual).map(checked).collect()
}

fn parameter_name<'m>(module: &'m Module, body: &Body, argument: ArgId) -> Option<&'m [u8]> {
    let is_argument = |value: Value| {
        let widened = value
            .as_inst()
            .filter(|&it| matches!(body[it].op, Op::Cast(_)));
        widened
            .map_or(value, |it| body.operands(it)[0])
            .as_argument()
            .is_some_and(|it| it.index() == argument.index())
    };
    let entry = body.entry_block()?;
    let store = body
        .insts_in(entry)
        .find(|&it| matches!(body[it].op, Op::Store(_)) && is_argument(body.operands(it)[0]))?;
    let mut records = body
        .items_in(entry)
        .filter_map(|item| Some(&body[item.as_record()?]));
    let declare =
        records.find(|record| record.single_value() == body.operands(store).get(1).copied())?;
    declare
        .expression_in(module)?
        .ops()
        .next()
        .is_none()
        .then(|| module.node(declare.variable).name())?
}
