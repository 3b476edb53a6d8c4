//! The registers that an instruction reads and writes, and whether it computes anything.

use iced_x86::{InstructionInfoFactory, Mnemonic, OpAccess, Register};

use super::abi::{STACK_POINTER, argument_registers, registers, survives_calls};
use super::code::Instruction;
use super::operands::number;

const FLAGS: u64 = 1 << 63;
/// `rax`, `rdx`, `xmm0` and `xmm1`.
const RESULTS: u64 = 0b11 | 0b11 << 17;

/// The sets have a bit for each register, by its number, and one for the flags.
#[derive(Clone, Copy)]
pub struct Uses {
    pub reads: u64,
    pub writes: u64,
    pub purpose: Purpose,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// It copies a value between registers and memory.
    Copy,
    /// It puts a number or a fixed address into a register.
    Constant,
    /// It only sets the flags.
    Test,
    Other,
}

impl Uses {
    /// `leaves` says that it is a call or a tail call.
    pub fn of(instruction: &Instruction, leaves: bool) -> Self {
        use OpAccess::*;
        let (decoded, mut factory) = (&instruction.decoded, InstructionInfoFactory::new());
        let set = |all: &mut dyn Iterator<Item = u8>| all.fold(0, |set, it| set | 1 << it);
        let (mut reads, mut writes) = (0, 0);
        for used in factory.info(decoded).used_registers() {
            let bit = set(&mut number(used.register())
                .into_iter()
                .filter(|&it| it != STACK_POINTER));
            reads |= if used.access() == Write { 0 } else { bit };
            writes |= if matches!(used.access(), Read | CondRead) {
                0
            } else {
                bit
            };
        }
        let purpose = purpose(instruction, reads);
        reads |= if decoded.rflags_read() == 0 { 0 } else { FLAGS };
        writes |= if decoded.rflags_modified() == 0 || purpose == Purpose::Constant {
            0
        } else {
            FLAGS
        };
        if leaves {
            reads |= set(&mut argument_registers());
            writes |= set(&mut registers().filter(|&it| !survives_calls(it))) | FLAGS;
        } else if instruction.is_return() {
            reads |= RESULTS;
        }
        Self {
            reads,
            writes,
            purpose,
        }
    }
}

fn purpose(instruction: &Instruction, reads: u64) -> Purpose {
    use Mnemonic::*;
    let decoded = &instruction.decoded;
    let is_fixed = matches!(decoded.memory_base(), Register::RIP | Register::RSP) && reads == 0;

    match decoded.mnemonic() {
        Lea if is_fixed => Purpose::Constant,
        Mov if instruction.reads_got => Purpose::Constant,
        Mov | Xor | Xorps | Xorpd | Pxor if reads == 0 && !instruction.names_memory() => {
            Purpose::Constant
        }
        Mov | Movzx | Movsx | Movsxd | Movd | Movq | Movss | Movsd | Movaps | Movapd | Movups
        | Movupd | Movdqa | Movdqu
            if !decoded.is_string_instruction() =>
        {
            Purpose::Copy
        }
        Cmp | Test | Bt | Ucomiss | Ucomisd => Purpose::Test,
        _ => Purpose::Other,
    }
}
