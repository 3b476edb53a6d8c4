//! Puts a variable's value together from the places that its location names.

use std::ops::Range;

use gimli::Register;
use smallvec::{SmallVec, smallvec};

use super::contents::{Assembly, Contents, Reading, Storage};
use super::debugger::{Debugger, Failure, ReadError, known};
use super::expression::{Effort, Piece, Pieces, Place};
use super::frame::MachineFrame;
use crate::source::{Form, Locations};
use crate::{Layout, Location, Selection, Type, Variable};

const POINTER_BYTES: usize = 8;

impl<'a> MachineFrame<'a> {
    /// The value at a location, as far as the layout of its type reaches.
    pub fn read(&self, location: Location<'a>, layout: &Layout) -> Reading {
        let pieces = self.locate(location, layout.type_bytes());
        reading(pieces.and_then(|pieces| self.gather(&pieces, 0, layout.size_bytes())))
    }

    /// The value in memory at an address of the running program.
    pub fn read_at(&self, address: u64, layout: &Layout) -> Reading {
        let pieces = [Piece::whole(Place::Memory(address))];
        reading(self.gather(&pieces, 0, layout.size_bytes()))
    }

    /// What the pointer at a location points to, and its address unless the pointer is implicit.
    pub fn read_pointee(&self, location: Location<'a>, layout: &Layout) -> (Option<u64>, Reading) {
        let target = (self.locate(location, None)).and_then(|at| self.dereference(&at, 0));
        let Ok((pieces, offset_bytes)) = target else {
            return (None, Reading::OptimizedOut);
        };
        let address = match pieces[..] {
            [only] => only.place.address(),
            _ => None,
        };
        let pointee = self.gather(&pieces, offset_bytes, layout.size_bytes());
        (address, reading(pointee))
    }

    /// A part of a variable. [`Selection::layout`] describes the result.
    pub fn read_selection(&self, variable: Variable<'a>, selection: &Selection) -> Reading {
        reading(self.follow(variable, selection))
    }

    fn follow(&self, variable: Variable<'a>, selection: &Selection) -> Result<Reading, Failure> {
        let location = known(variable.location_at(self.address))?;
        let mut pieces = self.locate(location, variable.ty().and_then(Type::size_bytes))?;
        let mut base_bytes = 0u64;
        for &offset in &selection.pointers {
            (pieces, base_bytes) = self.dereference(&pieces, base_bytes.wrapping_add(offset))?;
        }
        let offset = base_bytes.wrapping_add(selection.offset_bits / 8);
        self.gather(&pieces, offset, selection.layout().size_bytes())
    }

    /// The pieces of a variable of `type_bytes`.
    fn locate(
        &self,
        location: Location<'a>,
        type_bytes: Option<u64>,
    ) -> Result<Pieces<'a>, Failure> {
        let pieces = self.pieces(location, &mut Effort::default())?;
        let is_misfit = |type_bytes: u64| match pieces[..] {
            [only] if only.is_whole() => {
                matches!(only.place, Place::Bytes(bytes) if (bytes.len() as u64) < type_bytes)
                    && matches!(location.form, Form::Expression(_))
            }
            _ => (with_positions(&pieces).last())
                .is_some_and(|(bits, _)| bits.end > type_bytes.saturating_mul(8)),
        };
        match self.debugger == Some(Debugger::Gdb) && type_bytes.is_some_and(is_misfit) {
            true => Err(ReadError::WrongSize.into()),
            false => Ok(pieces),
        }
    }

    /// Where the pointer at an offset in some pieces points: other pieces, and an offset in them.
    fn dereference(
        &self,
        pieces: &[Piece<'a>],
        offset_bytes: u64,
    ) -> Result<(Pieces<'a>, u64), Failure> {
        let bit = offset_bytes.saturating_mul(8);
        let holder = with_positions(pieces).find(|(bits, _)| bits.contains(&bit));
        if let Some(Place::Target(target, bytes)) = holder.map(|(_, piece)| piece.place) {
            let location = target.origins().find_map(|entry| {
                (Locations::of_variable(entry).ok()?).at(entry.unit, self.address)
            });
            return Ok((self.locate(known(location)?, None)?, bytes as u64));
        }
        let pointer = self.gather(pieces, offset_bytes, POINTER_BYTES)?;
        let address = known(pointer.contents().and_then(|value| value.bits(0, 64)))?;
        Ok((smallvec![Piece::whole(Place::Memory(address as u64))], 0))
    }

    fn gather(
        &self,
        pieces: &[Piece],
        offset_bytes: u64,
        size_bytes: usize,
    ) -> Result<Reading, Failure> {
        if let [only] = pieces
            && let (Place::Memory(address), true) = (only.place, only.is_whole())
        {
            let mut bytes = smallvec![0; size_bytes];
            self.memory(address.wrapping_add(offset_bytes), &mut bytes)?;
            return Ok(Reading::Value(Contents::in_memory(bytes, self.debugger)));
        }
        let first = offset_bytes.saturating_mul(8);
        let wanted = first..first.saturating_add(size_bytes as u64 * 8);
        let mut assembly = Assembly::new(size_bytes, self.debugger, storage(pieces));
        for (bits, piece) in with_positions(pieces) {
            let (start, end) = (bits.start.max(wanted.start), bits.end.min(wanted.end));
            if start < end {
                let skip_bits = piece.skip_bits.saturating_add(start - bits.start);
                self.fill(&mut assembly, start - first..end - first, piece, skip_bits)?;
            }
        }
        Ok(assembly.finish())
    }

    fn fill(
        &self,
        assembly: &mut Assembly,
        into: Range<u64>,
        piece: &Piece,
        skip_bits: u64,
    ) -> Result<(), Failure> {
        match piece.place {
            Place::Nowhere | Place::Target(..) => assembly.skip(into),
            Place::Bytes(bytes) => {
                let is_short = !piece.is_whole() && piece.size_bits > bytes.len() as u64 * 8;
                if is_short && self.debugger == Some(Debugger::Lldb) {
                    return Err(ReadError::WrongSize.into());
                }
                assembly.fill(into, bytes, skip_bits);
            }
            Place::Number(number) => {
                let size_bits = u64::from(number.ty.size_bits);
                let is_short = !piece.is_whole() && piece.size_bits > size_bits;
                // gdb takes nothing at all from a number that does not fill its piece.
                let size_bytes = match is_short && self.debugger == Some(Debugger::Gdb) {
                    true => 0,
                    false => size_bits as usize / 8,
                };
                assembly.fill(into, &number.bits.to_le_bytes()[..size_bytes], skip_bits);
            }
            Place::Register(register) => {
                let bits = skip_bits.saturating_add(into.end - into.start);
                match self.register_contents(register, bits.div_ceil(8)) {
                    Some(bytes) => assembly.fill(into, &bytes, skip_bits),
                    // One piece that lldb cannot read costs it the whole variable.
                    None if self.debugger == Some(Debugger::Lldb) => {
                        return Err(Failure::Unavailable);
                    }
                    None => assembly.skip(into),
                }
            }
            Place::Memory(address) => {
                let size_bytes = (skip_bits % 8 + into.end - into.start).div_ceil(8);
                let mut bytes = vec![0; size_bytes as usize];
                self.memory(address.wrapping_add(skip_bits / 8), &mut bytes)?;
                assembly.fill(into, &bytes, skip_bits % 8);
            }
        }
        Ok(())
    }

    /// A register's bytes. gdb adds those of its next registers, until it has `wanted_bytes`.
    fn register_contents(&self, first: Register, wanted_bytes: u64) -> Option<SmallVec<[u8; 16]>> {
        let architecture = self.info.architecture();
        let (mut bytes, mut next) = (SmallVec::new(), Some(first));
        while let Some(register) = next.filter(|_| (bytes.len() as u64) < wanted_bytes) {
            let value = self.register(register)?.to_le_bytes();
            bytes.extend_from_slice(&value[..architecture.register_bytes(register)]);
            next = (architecture.next_in_gdb(register))
                .filter(|_| self.debugger == Some(Debugger::Gdb));
        }
        Some(bytes)
    }
}

impl Location<'_> {
    /// Whether it reads a register that a call may change. In a calling frame, what gdb prints
    /// for it then depends on how far the callee has come.
    pub fn reads_clobberable_register(self) -> bool {
        // The call site may give an entry value by such a register.
        self.register_destroyed_by_calls().is_some() || self.has_entry_value()
    }
}

/// For all but one whole object in memory.
fn storage(pieces: &[Piece]) -> Storage {
    match pieces.iter().any(|piece| piece.place.address().is_some()) {
        true => Storage::PartlyMemory,
        false => Storage::Elsewhere,
    }
}

fn reading(result: Result<Reading, Failure>) -> Reading {
    result.unwrap_or_else(|failure| match failure {
        Failure::Unavailable => Reading::OptimizedOut,
        Failure::Error(error) => Reading::Error(error),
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
