//! Where a function's frame is when it is not the innermost one: in its calls.
//!
//! They are found in the machine code. The debug info's call sites would not do, since rustc describes none.

use std::ops::Range;

use gimli::Operation;
use iced_x86::{Decoder, DecoderOptions, Instruction, Mnemonic};

use crate::allowance::{Exceeded, Meter};
use crate::debug_info::Unit;
use crate::source::{ScopeKind, Tree};
use crate::{Architecture, Location};

/// The last byte of each call in a unit, in order. That is where a debugger looks up a calling frame.
pub struct Calls(Vec<u64>);

impl Calls {
    pub fn of(unit: Unit, tree: &Tree, meter: &mut Meter) -> Result<Self, Exceeded> {
        let scopes = tree.scopes.iter();
        let functions = scopes.filter(|(_, scope)| scope.kind == ScopeKind::Function);
        let mut calls = Vec::new();
        for range in functions.flat_map(|(index, _)| tree.ranges(index)) {
            let code = unit
                .info
                .files()
                .binary
                .code(range.clone())
                .unwrap_or_default();
            meter.spend(code.len())?;
            match unit.info.architecture() {
                Architecture::X86_64 => calls.extend(x86_64_calls(code, range.start)),
                Architecture::AArch64 => calls.extend(aarch64_calls(code, range.start)),
                Architecture::Other => {}
            }
        }
        calls.sort_unstable();
        calls.dedup();
        Ok(Self(calls))
    }

    /// How many are both in `scope` and in `range`.
    pub fn count(&self, scope: &[Range<u64>], range: Range<u64>) -> u64 {
        let before = |address: u64| self.0.partition_point(|&call| call < address) as u64;
        let within = |part: &Range<u64>| {
            before(part.end.min(range.end)).saturating_sub(before(part.start.max(range.start)))
        };
        scope.iter().map(within).sum()
    }
}

fn x86_64_calls(code: &[u8], start: u64) -> impl Iterator<Item = u64> {
    let is_call = |instruction: &Instruction| instruction.mnemonic() == Mnemonic::Call;
    let instructions = Decoder::with_ip(64, code, start, DecoderOptions::NONE).into_iter();
    instructions
        .filter(is_call)
        .map(|call| call.next_ip().wrapping_sub(1))
}

fn aarch64_calls(code: &[u8], start: u64) -> impl Iterator<Item = u64> {
    // `bl`, then `blr` with or without pointer authentication.
    let is_call = |word: u32| word >> 26 == 0b100101 || word & 0xfeff_f000 == 0xd63f_0000;
    let words = code.as_chunks().0.iter().zip(0u64..);
    (words.filter(move |&(&word, _)| is_call(u32::from_le_bytes(word))))
        .map(move |(_, index)| start + 4 * index + 3)
}

/// Whether a location still holds its value while a callee runs.
pub fn survives_calls(location: Location) -> bool {
    location.operations().all(|operation| match operation {
        Operation::Register { register } | Operation::RegisterOffset { register, .. } => {
            location.unit.info.architecture().is_callee_saved(register)
        }
        _ => true,
    })
}
