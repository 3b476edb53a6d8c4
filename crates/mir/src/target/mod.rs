//! What MIR text does not say about x86-64 and AArch64: how registers overlap, what a call
//! preserves, and which instructions only move bits.
//!
//! The facts are in `tables/`, which `scripts/targets/generate` writes.

mod decoder;
mod moves;
mod register;
mod shape;
mod table;

use std::sync::LazyLock;

use dbgkeep_ir::Module;

use self::table::Table;

pub use self::register::{Register, Root};
pub use decoder::{Decoder, Mask};
pub use moves::{Address, Move};
pub use table::Opcode;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Architecture {
    X86_64,
    AArch64,
}

/// One described target.
#[derive(Debug)]
pub struct Target {
    pub architecture: Architecture,
    pub stack_pointer: Root,
    pub frame_pointer: Root,
    /// Addresses the locals where neither of the other two can.
    pub base_pointer: Root,
    /// Reads as zero. Its DWARF number is the stack pointer's, so it is never a location.
    pub zero: Option<Root>,
    /// The registers that pass arguments in the usual conventions.
    pub arguments: Vec<Root>,
    /// What a call pushes.
    pub return_address_bytes: i64,
    table: Table,
}

impl Target {
    pub fn x86_64() -> &'static Self {
        static TARGET: LazyLock<Target> = LazyLock::new(|| {
            let table = Table::parse(include_str!("tables/x86_64.txt"));
            let arguments = "rdi rsi rdx rcx r8 r9 xmm0 xmm1 xmm2 xmm3 xmm4 xmm5 xmm6 xmm7";
            Target {
                architecture: Architecture::X86_64,
                stack_pointer: table.root("rsp"),
                frame_pointer: table.root("rbp"),
                base_pointer: table.root("rbx"),
                zero: None,
                arguments: arguments.split(' ').map(|name| table.root(name)).collect(),
                return_address_bytes: 8,
                table,
            }
        });
        &TARGET
    }

    pub fn aarch64() -> &'static Self {
        static TARGET: LazyLock<Target> = LazyLock::new(|| {
            let table = Table::parse(include_str!("tables/aarch64.txt"));
            let arguments = "x0 x1 x2 x3 x4 x5 x6 x7 x8 q0 q1 q2 q3 q4 q5 q6 q7";
            Target {
                architecture: Architecture::AArch64,
                stack_pointer: table.root("sp"),
                frame_pointer: table.root("fp"),
                base_pointer: table.root("x19"),
                zero: Some(table.root("xzr")),
                arguments: arguments.split(' ').map(|name| table.root(name)).collect(),
                return_address_bytes: 0,
                table,
            }
        });
        &TARGET
    }

    /// The target of a module's triple, if it is described. Those with 32-bit pointers are not.
    pub fn named_by(module: &Module) -> Option<&'static Self> {
        let triple = module.text(module.target_triple?);
        match triple.split(|&byte| byte == b'-').next()? {
            _ if triple.ends_with(b"x32") || triple.ends_with(b"ilp32") => None,
            b"x86_64" | b"x86_64h" | b"amd64" => Some(Self::x86_64()),
            b"aarch64" | b"arm64" | b"arm64e" => Some(Self::aarch64()),
            _ => None,
        }
    }

    /// The register of this name, which is without its `$`. A tuple such as `q0_q1` is not one.
    pub fn register(&self, name: &[u8]) -> Option<Register> {
        self.table.registers.get(name).copied()
    }

    pub(crate) fn has_register(&self, name: &[u8]) -> bool {
        self.table.registers.contains_key(name) || self.table.tuples.contains_key(name)
    }

    pub fn whole(&self, root: Root) -> Register {
        let widest = self.table.roots[root.index()].parts.last();
        widest.expect("a root is one of its own parts").0
    }

    /// The name, without `$`, of the narrowest register that starts with these bits.
    pub fn name(&self, bits: Register) -> Option<&'static str> {
        let parts = &self.table.roots[bits.root.index()].parts;
        let holds = |part: &Register| {
            part.offset_bits == bits.offset_bits && part.size_bits >= bits.size_bits
        };
        parts
            .iter()
            .find(|(part, _)| holds(part))
            .map(|&(_, name)| name)
    }

    /// The number by which DWARF knows a register.
    pub fn dwarf_number(&self, register: Register) -> Option<u16> {
        let numbers = &self.table.roots[register.root.index()].dwarf_numbers;
        numbers
            .iter()
            .find(|&&(bits, _)| bits >= register.end_bits())
            .map(|&(_, number)| number)
    }

    /// The offset and size, in bits, of what a substitution's `subreg` number selects.
    pub fn sub_register(&self, llvm_major: u32, index: u32) -> Option<(u16, u16)> {
        self.table.indices.get(&(llvm_major, index)).copied()
    }

    pub(crate) fn root_count(&self) -> usize {
        self.table.roots.len()
    }
}
