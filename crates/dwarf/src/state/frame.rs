//! A frame of a stopped program's stack, and reading values in it.

use std::cell::OnceCell;
use std::ops::Range;

use gimli::Register;

use super::contents::{Assembly, Reading};
use super::expression::{Effort, Failure, Piece, Place, known, little_endian};
use super::number::Number;
use super::unwind::SAVED_REGISTERS;
use crate::source::FunctionKey;
use crate::{DebugInfo, Frame, Location, Selection, Variable};

const POINTER_BYTES: usize = 8;

/// A stopped program.
pub trait Machine {
    /// The address, in the file, of the next instruction.
    fn address(&self) -> u64;
    /// What was added to the file's addresses when it was loaded.
    fn load_bias(&self) -> u64;
    /// A register by its DWARF number.
    fn register(&self, number: u16) -> Option<u128>;
    /// Fills all of `into`, or returns false.
    fn read_memory(&self, address: u64, into: &mut [u8]) -> bool;
}

/// The activation of one machine function. The frames inlined into it share it.
#[derive(Clone)]
pub struct MachineFrame<'a> {
    pub(super) info: &'a DebugInfo,
    pub(super) machine: &'a dyn Machine,
    pub(super) address: u64,
    /// In a caller, the registers that differ from the machine's.
    pub(super) restored: [Option<u64>; SAVED_REGISTERS],
    pub(super) base: OnceCell<u64>,
}

impl<'a> MachineFrame<'a> {
    pub fn innermost(info: &'a DebugInfo, machine: &'a dyn Machine) -> Self {
        Self {
            info,
            machine,
            address: machine.address(),
            restored: [None; SAVED_REGISTERS],
            base: OnceCell::new(),
        }
    }

    /// The address at which to look things up. In a caller it is the last byte of the call.
    pub fn address(&self) -> u64 {
        self.address
    }

    /// The source-level frames, innermost first.
    pub fn frames(&self) -> Vec<Frame<'a>> {
        self.info.frames_at(self.address)
    }

    /// The first `size_bytes` of the value at a location.
    pub fn read(&self, location: Location<'a>, size_bytes: usize) -> Reading {
        let pieces = self.pieces(location, &mut Effort::default());
        reading(pieces.and_then(|pieces| self.gather(&pieces, 0, size_bytes)))
    }

    /// A part of a variable. [`Selection::layout`] describes the result.
    pub fn read_selection(&self, variable: Variable<'a>, selection: &Selection) -> Reading {
        reading(self.follow(variable, selection))
    }

    fn follow(&self, variable: Variable<'a>, selection: &Selection) -> Result<Reading, Failure> {
        let locate = |variable: Variable<'a>| {
            let location = known(variable.location_at(self.address))?;
            self.pieces(location, &mut Effort::default())
        };
        let mut pieces = locate(variable)?;
        let mut base_bytes = 0u64;
        for &offset in &selection.pointers {
            let offset = base_bytes.wrapping_add(offset);
            if let Some(Place::Target(entry, bytes)) = place_at(&pieces, offset.saturating_mul(8)) {
                pieces = locate(Variable { entry, ..variable })?;
                base_bytes = bytes as u64;
            } else {
                let pointer = self.gather(&pieces, offset, POINTER_BYTES)?;
                let address = known(pointer.contents().and_then(|value| value.bits(0, 64)))?;
                pieces = vec![Piece::whole(Place::Memory(address as u64))];
                base_bytes = 0;
            }
        }
        let offset = base_bytes.wrapping_add(selection.offset_bits / 8);
        self.gather(&pieces, offset, selection.layout().size_bytes())
    }

    fn gather(
        &self,
        pieces: &[Piece],
        offset_bytes: u64,
        size_bytes: usize,
    ) -> Result<Reading, Failure> {
        let first = offset_bytes.saturating_mul(8);
        let wanted = first..first.saturating_add(size_bytes as u64 * 8);
        let mut assembly = Assembly::new(size_bytes);
        for (bits, piece) in with_positions(pieces) {
            let (start, end) = (bits.start.max(wanted.start), bits.end.min(wanted.end));
            if start >= end {
                continue;
            }
            let into = start - first..end - first;
            let skip_bits = piece.skip_bits.saturating_add(start - bits.start);
            match piece.place {
                Place::Nowhere | Place::Target(..) => {}
                Place::Bytes(bytes) => assembly.fill(into, bytes, skip_bits),
                Place::Number(number) => {
                    let size_bytes = number.ty.size_bits as usize / 8;
                    assembly.fill(into, &number.bits.to_le_bytes()[..size_bytes], skip_bits);
                }
                Place::Register(register) => {
                    if let Some(value) = self.register(register) {
                        let size_bytes = self.info.architecture().register_bytes(register);
                        assembly.fill(into, &value.to_le_bytes()[..size_bytes], skip_bits);
                    }
                }
                Place::Memory(address) => {
                    let size_bytes = (skip_bits % 8 + end - start).div_ceil(8) as usize;
                    let bytes = self.memory(address.wrapping_add(skip_bits / 8), size_bytes)?;
                    assembly.fill(into, &bytes, skip_bits % 8);
                    assembly.is_in_memory = true;
                }
            }
        }
        Ok(assembly.finish())
    }

    pub(super) fn load_bias(&self) -> u64 {
        self.machine.load_bias()
    }

    pub(super) fn register(&self, register: Register) -> Option<u128> {
        let restored = self
            .restored
            .get(usize::from(register.0))
            .copied()
            .flatten();
        (restored.map(u128::from)).or_else(|| self.machine.register(register.0))
    }

    pub(super) fn memory(&self, address: u64, size_bytes: usize) -> Result<Vec<u8>, Failure> {
        let mut bytes = vec![0; size_bytes];
        match self.machine.read_memory(address, &mut bytes) {
            true => Ok(bytes),
            false => Err(Failure::BadAddress(address)),
        }
    }

    pub(super) fn word(&self, address: u64) -> Option<u64> {
        let mut bytes = [0; POINTER_BYTES];
        let is_mapped = self.machine.read_memory(address, &mut bytes);
        is_mapped.then(|| little_endian(&bytes) as u64)
    }

    pub(super) fn base(&self, effort: &mut Effort) -> Result<u64, Failure> {
        if let Some(&base) = self.base.get() {
            return Ok(base);
        }
        let function = known(self.info.function_at(self.address))?.entry();
        let location = known(function.location(gimli::DW_AT_frame_base, self.address))?;
        let base = self.number(location, effort)?.bits as u64;
        Ok(*self.base.get_or_init(|| base))
    }

    /// What a register held on entry, according to the call site in the caller.
    pub(super) fn entry_value(
        &self,
        register: Register,
        effort: &mut Effort,
    ) -> Result<Number, Failure> {
        let function = known(self.info.function_at(self.address))?;
        let caller = known(self.caller())?;
        let call = known(self.info.call_site(caller.address.wrapping_add(1)))?;
        let (_, value) = known(call.arguments().find(|&(held_in, _)| held_in == register))?;
        let calls_this = match call.callee() {
            Some(callee) => FunctionKey::of(callee) == FunctionKey::of(function.entry()),
            None => {
                let target = caller.number(known(call.target())?, effort)?.bits as u64;
                function.entry_address() == Some(target.wrapping_sub(self.load_bias()))
            }
        };
        known((calls_this && !function.may_tail_call_itself()).then_some(()))?;
        caller.number(value, effort)
    }
}

fn reading(result: Result<Reading, Failure>) -> Reading {
    result.unwrap_or_else(|failure| match failure {
        Failure::Unavailable => Reading::OptimizedOut,
        Failure::BadAddress(address) => Reading::BadAddress(address),
    })
}

fn with_positions<'p, 'a>(
    pieces: &'p [Piece<'a>],
) -> impl Iterator<Item = (Range<u64>, &'p Piece<'a>)> {
    pieces.iter().scan(0u64, |start, piece| {
        let bits = *start..start.saturating_add(piece.size_bits);
        *start = bits.end;
        Some((bits, piece))
    })
}

fn place_at<'a>(pieces: &[Piece<'a>], offset_bits: u64) -> Option<Place<'a>> {
    let (_, piece) = with_positions(pieces).find(|(bits, _)| bits.contains(&offset_bits))?;
    Some(piece.place)
}
