//! A frame of a stopped program's stack: its code, its registers and its memory.

use std::cell::OnceCell;

use gimli::{Operation, Register};

use super::debugger::{Debugger, Failure, ReadError};
use super::unwind_rules::SAVED_REGISTERS;
use crate::{Architecture, DebugInfo, Frame};

/// A stopped thread.
pub trait Machine {
    /// The address, in its file, of the next instruction.
    fn address(&self) -> u64;
    /// What was added to that file's addresses when it was loaded.
    fn load_bias(&self) -> u64;
    /// A register by its DWARF number.
    fn register(&self, number: u16) -> Option<u128>;
    /// Fills all of `into`, or returns false.
    fn read_memory(&self, address: u64, into: &mut [u8]) -> bool;
    /// The executable or library that is loaded at an address, and its load bias.
    fn file_at(&self, _address: u64) -> Option<(&DebugInfo, u64)> {
        None
    }
    /// Where this thread has the thread-local variables of the file with this load bias.
    fn thread_local_block(&self, _load_bias: u64) -> Option<u64> {
        None
    }
}

/// The activation of one machine function. The frames inlined into it share it.
#[derive(Clone)]
pub struct MachineFrame<'a> {
    pub(super) info: &'a DebugInfo,
    pub(super) load_bias: u64,
    pub(super) machine: &'a dyn Machine,
    pub(super) address: u64,
    /// `None` reads only what the debug info really describes.
    pub(super) debugger: Option<Debugger>,
    /// Whether the frame is in a call, and not stopped by a breakpoint or a signal.
    pub(super) is_calling: bool,
    /// In a caller, the registers that differ from the machine's.
    pub(super) restored: [Option<u64>; SAVED_REGISTERS],
    pub(super) base: OnceCell<u64>,
}

impl<'a> MachineFrame<'a> {
    /// `info` describes the file that the machine is stopped in. Values are those that gdb prints.
    pub fn innermost(info: &'a DebugInfo, machine: &'a dyn Machine) -> Self {
        Self {
            info,
            load_bias: machine.load_bias(),
            machine,
            address: machine.address(),
            debugger: Some(Debugger::Gdb),
            is_calling: false,
            restored: [None; SAVED_REGISTERS],
            base: OnceCell::new(),
        }
    }

    /// Takes a debugger's view in this frame and its callers, with all that it makes up.
    pub fn shown_by(self, debugger: Debugger) -> Self {
        Self {
            debugger: Some(debugger),
            ..self
        }
    }

    /// Makes nothing up: a hole, or a register that a call may have changed, has no value.
    pub fn strict(self) -> Self {
        Self {
            debugger: None,
            ..self
        }
    }

    /// The address at which to look things up. In a caller it is the last byte of the call.
    pub fn address(&self) -> u64 {
        self.address
    }

    /// That of the file which [`Self::address`] is in.
    pub fn load_bias(&self) -> u64 {
        self.load_bias
    }

    /// False for the innermost frame, and for one that a signal interrupted.
    pub fn is_calling(&self) -> bool {
        self.is_calling
    }

    /// A register by DWARF's number, if it has this frame's value.
    pub fn own_register(&self, number: u16) -> Option<u64> {
        Some(self.clone().strict().register(Register(number))? as u64)
    }

    /// The source-level frames, innermost first.
    pub fn frames(&self) -> Vec<Frame<'a>> {
        self.info.frames_at(self.address)
    }

    /// gdb takes a register that no callee saved to be unchanged, and so prints garbage.
    pub(super) fn register(&self, register: Register) -> Option<u128> {
        let is_lost = self.is_calling
            && self.debugger != Some(Debugger::Gdb)
            && !self.info.architecture().is_callee_saved(register);
        self.raw_register(register).filter(|_| !is_lost)
    }

    pub(super) fn raw_register(&self, register: Register) -> Option<u128> {
        let restored = self.restored.get(usize::from(register.0)).copied();
        (restored.flatten().map(u128::from)).or_else(|| self.machine.register(register.0))
    }

    pub(super) fn memory(&self, address: u64, into: &mut [u8]) -> Result<(), Failure> {
        match self.machine.read_memory(address, into) {
            true => Ok(()),
            false => Err(ReadError::BadAddress(address).into()),
        }
    }

    pub(super) fn word(&self, address: u64) -> Option<u64> {
        let mut bytes = [0; 8];
        let is_mapped = self.machine.read_memory(address, &mut bytes);
        is_mapped.then_some(u64::from_le_bytes(bytes))
    }
}

impl Architecture {
    pub(super) fn stack_pointer(self) -> Register {
        match self {
            Self::AArch64 => gimli::AArch64::SP,
            _ => gimli::X86_64::RSP,
        }
    }

    pub(super) fn register_bytes(self, register: Register) -> usize {
        let first_vector = match self {
            Self::AArch64 => gimli::AArch64::V0,
            _ => gimli::X86_64::XMM0,
        };
        if register.0 < first_vector.0 { 8 } else { 16 }
    }

    /// Under the system's usual calling convention.
    pub fn is_callee_saved(self, register: Register) -> bool {
        match self {
            Self::AArch64 => matches!(register.0, 19..=29 | 31 | 72..=79),
            _ => matches!(register.0, 3 | 6 | 7 | 12..=16),
        }
    }

    /// The first register that an expression names or reads, and that a call may change.
    pub fn register_destroyed_by_calls<R: gimli::Reader>(
        self,
        mut operations: impl Iterator<Item = Operation<R>>,
    ) -> Option<Register> {
        operations.find_map(|operation| match operation {
            Operation::Register { register } | Operation::RegisterOffset { register, .. } => {
                Some(register).filter(|&it| !self.is_callee_saved(it))
            }
            _ => None,
        })
    }

    /// The register with which gdb goes on, where a value is wider than the one that it is in.
    pub(super) fn next_in_gdb(self, register: Register) -> Option<Register> {
        const X86_64_ORDER: [u16; 17] = [0, 3, 2, 1, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16];
        let position = X86_64_ORDER.iter().position(|&it| it == register.0)?;
        let next = X86_64_ORDER.get(position + 1).copied().map(Register);
        next.filter(|_| self == Self::X86_64)
    }
}
