//! The registers, and the System V calling convention.

use dbgkeep_dwarf::Architecture;
use dbgkeep_ir::{Attribute, Attributes, CallingConvention, Module, Type, TypeId};

pub const ARCHITECTURE: Architecture = Architecture::X86_64;

pub(super) const RAX: u8 = 0;
pub(super) const RDX: u8 = 1;
pub(super) const RBP: u8 = 6;
pub const STACK_POINTER: u8 = 7;
pub const PROGRAM_COUNTER: u8 = 16;
pub(super) const XMM0: u8 = 17;
/// Added to a vector register's number, it gives ours for bits 64 to 127, which no location can name.
pub(super) const UPPER_LANE: u8 = 16;

const NAMES: [&str; 8] = ["rax", "rdx", "rcx", "rbx", "rsi", "rdi", "rbp", "rsp"];
/// They pass arguments as C does, and keep at least the registers that it keeps.
const USUAL_CONVENTIONS: [&[u8]; 6] = [
    b"ccc",
    b"fastcc",
    b"coldcc",
    b"preserve_mostcc",
    b"preserve_allcc",
    b"x86_64_sysvcc",
];
/// Each moves its argument to a register of its own.
const UNUSUAL_PASSING: [&str; 6] = [
    "nest",
    "inreg",
    "inalloca",
    "swiftself",
    "swiftasync",
    "swifterror",
];

/// Where an argument is passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slot {
    Register(u8),
    /// At this distance above the canonical frame address.
    Stack(u32),
    /// The argument points at a copy of a struct, which lies on the stack.
    Copy {
        offset: u32,
        bytes: u32,
    },
}

pub(super) fn registers() -> impl Iterator<Item = u8> {
    (0..16).chain(XMM0..XMM0 + 16)
}

pub fn survives_calls(register: u8) -> bool {
    register != PROGRAM_COUNTER && ARCHITECTURE.is_callee_saved(gimli::Register(register.into()))
}

pub fn is_upper_lane(register: u8) -> bool {
    register >= XMM0 + UPPER_LANE
}

pub fn is_vector_register(register: u8) -> bool {
    register >= XMM0
}

/// How many bytes a debugger can read from a register.
pub fn register_bytes(register: u16) -> u64 {
    if register < XMM0.into() { 8 } else { 16 }
}

pub fn register_name(register: u8) -> String {
    match NAMES.get(usize::from(register)) {
        Some(name) => name.to_string(),
        None if is_vector_register(register) => format!("xmm{}", register - XMM0),
        None => format!("r{register}"),
    }
}

pub fn integer_argument_registers() -> impl Iterator<Item = u8> {
    [5, 4, 1, 2, 8, 9].into_iter()
}

/// Where the upper half of a 128-bit argument is.
pub fn next_argument_register(register: u8) -> Option<u8> {
    integer_argument_registers()
        .skip_while(|&it| it != register)
        .nth(1)
}

pub fn argument_registers() -> impl Iterator<Item = u8> {
    integer_argument_registers().chain(XMM0..XMM0 + 8)
}

pub fn is_usual_convention(module: &Module, convention: CallingConvention) -> bool {
    match convention {
        CallingConvention::C => true,
        CallingConvention::Named(name, _) => USUAL_CONVENTIONS.contains(&module.text(name)),
        _ => false,
    }
}

fn is_float(ty: TypeId) -> bool {
    ty == TypeId::FLOAT || ty == TypeId::DOUBLE
}

/// The slot of each argument, up to the first that is no scalar and no plain copy.
pub fn argument_slots(
    module: &Module,
    attributes: &Attributes,
    types: impl Iterator<Item = TypeId>,
) -> Vec<Slot> {
    let (mut integers, mut floats, mut top) = (integer_argument_registers(), XMM0..XMM0 + 8, 0u32);
    let mut push = |bytes: u32| {
        let offset = top;
        top = top.checked_add(bytes.checked_next_multiple_of(8)?)?;
        Some(offset)
    };
    let slot = |(index, ty)| {
        let find = |name| module.find_attribute(attributes.parameter(index), name);
        if let Some(Attribute::Type(_, copied)) = find("byval") {
            let is_word_aligned = matches!(find("align"), Some(Attribute::Integer(_, ..=8)));
            let bytes = u32::try_from(module.layout_of(*copied)?.alloc_bytes).ok()?;
            let offset = push(bytes).filter(|_| is_word_aligned)?;
            return Some(Slot::Copy { offset, bytes });
        }
        let register = match module.ty(ty) {
            _ if UNUSUAL_PASSING.into_iter().any(|it| find(it).is_some()) => return None,
            _ if is_float(ty) => floats.next(),
            Type::Integer { bits: ..=64 } | Type::Pointer { .. } => integers.next(),
            // Its upper half is in the next register.
            Type::Integer { bits: 128 } => Some(integers.next().zip(integers.next())?.0),
            _ => return None,
        };
        (register.map(Slot::Register)).or_else(|| push(8).map(Slot::Stack))
    };
    types.enumerate().map_while(slot).collect()
}

/// The register of each scalar field of a result.
pub fn result_registers(fields: impl Iterator<Item = TypeId>) -> impl Iterator<Item = u8> {
    let (mut integers, mut floats) = ([RAX, RDX].into_iter(), XMM0..XMM0 + 2);
    fields.map_while(move |ty| match is_float(ty) {
        true => floats.next(),
        false => integers.next(),
    })
}
