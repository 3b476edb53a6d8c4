//! What single instructions read, and what their operands are in a stopped thread.

use dbgkeep_dwarf::Machine;
use iced_x86::{
    ConditionCode, Instruction, InstructionInfoFactory, Mnemonic, OpAccess, OpKind, Register,
};

pub const STACK_POINTER: u16 = 7;
const FLAGS: u16 = 49;
const FIRST_VECTOR: u8 = 17;

/// What an atomic instruction turned out to do.
pub enum Update {
    /// It found this in memory.
    Found(u64),
    /// It compared, found this, and so left memory alone.
    Failed(u64),
    /// No register tells what it found.
    Blind,
}

/// DWARF's number of the whole register.
pub(super) fn number(register: Register) -> Option<u8> {
    const GENERAL: [u8; 8] = [0, 2, 1, 3, 7, 6, 4, 5];
    let index = register.full_register().number() as u8;
    match register.is_gpr() {
        true => Some(GENERAL.get(usize::from(index)).copied().unwrap_or(index)),
        false => (register.is_vector_register() && index < 16).then_some(FIRST_VECTOR + index),
    }
}

/// Whether an instruction reads a register (`true`), overwrites it (`false`), or neither.
pub(super) fn use_of(
    factory: &mut InstructionInfoFactory,
    instruction: &Instruction,
    register: u8,
) -> Option<bool> {
    let is_first = |it: &Instruction| {
        it.op0_kind() == OpKind::Register && number(it.op0_register()) == Some(register)
    };
    match instruction.mnemonic() {
        // `push rax` only aligns the stack.
        Mnemonic::Push if instruction.op0_register() == Register::RAX => return None,
        // These keep the upper lanes, which nothing reads.
        Mnemonic::Cvtsi2sd | Mnemonic::Cvtsi2ss if is_first(instruction) => return Some(false),
        Mnemonic::Sbb | Mnemonic::Pcmpeqd
            if is_first(instruction)
                && instruction.op0_register() == instruction.op1_register() =>
        {
            return Some(false);
        }
        _ => {}
    }
    let uses = factory.info(instruction).used_registers().iter();
    let accesses = uses.filter(|it| number(it.register()) == Some(register));
    accesses
        .map(|it| !matches!(it.access(), OpAccess::Write | OpAccess::NoMemAccess))
        .max()
}

fn value_of(machine: &dyn Machine, register: Register) -> Option<u64> {
    let whole = machine.register(number(register)?.into())? as u64;
    let is_high_byte = (Register::AH..=Register::BH).contains(&register);
    let whole = whole >> (8 * u32::from(is_high_byte));
    Some(whole & u64::MAX >> (64 - 8 * register.size().min(8)))
}

/// The address of the running program that an instruction's memory operand names.
pub(super) fn memory_operand(
    instruction: &Instruction,
    machine: &dyn Machine,
    load_bias: u64,
) -> Option<u64> {
    if instruction.is_ip_rel_memory_operand() {
        return Some(instruction.ip_rel_memory_address().wrapping_add(load_bias));
    }
    let operand =
        (0..instruction.op_count()).find(|&it| instruction.op_kind(it) == OpKind::Memory)?;
    instruction.virtual_address(operand, 0, |register, _, _| match register {
        Register::FS | Register::GS => None,
        _ if register.is_segment_register() => Some(0),
        _ => value_of(machine, register),
    })
}

/// Where a call or a jump is about to go, in the running program.
pub(super) fn destination(
    instruction: &Instruction,
    machine: &dyn Machine,
    load_bias: u64,
) -> Option<u64> {
    match instruction.op0_kind() {
        OpKind::Register => value_of(machine, instruction.op0_register()),
        OpKind::Memory => {
            let (address, mut word) = (memory_operand(instruction, machine, load_bias)?, [0; 8]);
            (machine.read_memory(address, &mut word)).then_some(u64::from_le_bytes(word))
        }
        _ => Some(instruction.near_branch_target().wrapping_add(load_bias)),
    }
}

/// Whether a jump's condition holds. It does if there is none.
pub(super) fn is_taken(instruction: &Instruction, machine: &dyn Machine) -> bool {
    use ConditionCode::*;
    let flags = machine.register(FLAGS).unwrap_or(0);
    let [carry, parity, zero, sign, overflow] = [0, 2, 6, 7, 11].map(|bit| flags >> bit & 1 == 1);
    let condition = instruction.condition_code();
    let holds = match condition {
        o | no => overflow,
        b | ae => carry,
        e | ne => zero,
        be | a => carry || zero,
        s | ns => sign,
        p | np => parity,
        l | ge => sign != overflow,
        le | g => zero || sign != overflow,
        _ => return true,
    };
    holds != matches!(condition, no | ae | ne | a | ns | np | ge | g)
}

/// For a thread that has just run an atomic instruction.
pub(super) fn update(instruction: &Instruction, machine: &dyn Machine) -> Update {
    let found = match instruction.mnemonic() {
        Mnemonic::Xadd | Mnemonic::Xchg => value_of(machine, instruction.op1_register()),
        Mnemonic::Cmpxchg => value_of(machine, Register::RAX),
        _ => None,
    };
    let is_zero = machine.register(FLAGS).is_some_and(|it| it >> 6 & 1 == 1);
    match found {
        Some(found) if instruction.mnemonic() == Mnemonic::Cmpxchg && !is_zero => {
            Update::Failed(found)
        }
        Some(found) => Update::Found(found),
        None => Update::Blind,
    }
}

/// Whether some bytes of code, loaded at `start`, look like a direct call or jump to an address.
pub fn may_transfer_to(bytes: &[u8], start: u64, target: u64) -> bool {
    const CALL: u8 = 0xe8;
    const JUMP: u8 = 0xe9;
    const SHORT_JUMP: u8 = 0xeb;
    /// The first byte of a conditional jump that goes far.
    const ESCAPE: u8 = 0x0f;
    let leads_there = |at: usize| {
        let operand = at + if bytes[at] == ESCAPE { 2 } else { 1 };
        let distance = bytes.get(operand..).and_then(<[u8]>::first_chunk);
        distance.is_some_and(|&it| {
            (start + operand as u64 + 4).wrapping_add_signed(i32::from_le_bytes(it).into())
                == target
        })
    };
    let is_near = |at: usize| {
        bytes.get(at + 1).is_some_and(|&it| {
            (start + at as u64 + 2).wrapping_add_signed((it as i8).into()) == target
        })
    };
    memchr::memchr3_iter(CALL, JUMP, ESCAPE, bytes).any(leads_there)
        || memchr::memchr_iter(SHORT_JUMP, bytes).any(is_near)
}
