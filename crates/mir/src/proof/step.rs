//! Takes an atom back over one instruction: what, before it, had the bits that the atom has after?

use super::addresses::{Point, StackAddress, add};
use super::subject::Subject;
use super::term::Atom;
use crate::target::{Move, Register};

/// The widest store of any instruction, for one whose width we are not told.
const WIDEST_STORE_BYTES: i64 = 64;

impl Subject<'_> {
    /// `None` if the instruction at `point` gives the atom new bits.
    pub(super) fn before(&self, point: Point, atom: Atom) -> Option<Atom> {
        match atom {
            _ if self.decoder.opcode(self.instruction(point)).is_meta => Some(atom),
            Atom::Register(register) => self.register_before(point, register),
            Atom::Memory(address, size_bits) => self.memory_before(point, address, size_bits),
            _ => Some(atom),
        }
    }

    fn register_before(&self, point: Point, register: Register) -> Option<Atom> {
        let (function, instruction) = (self.function, self.instruction(point));
        if !self
            .decoder
            .defined(function, instruction)
            .any(|it| it.overlaps(register))
        {
            let is_kept = self
                .decoder
                .mask(function, instruction)
                .is_none_or(|mask| mask.preserves(register));
            return is_kept.then_some(Atom::Register(register));
        }
        let within = |to: Register| {
            let skipped = register.offset_bits.checked_sub(to.offset_bits)?;
            (to.root == register.root && register.end_bits() <= to.end_bits()).then_some(skipped)
        };
        self.decoder
            .moves(function, instruction)
            .into_iter()
            .find_map(|step| match step {
                Move::Copy { to, from } if Some(from.root) != self.decoder.target.zero => {
                    let offset_bits = from.offset_bits + within(to)?;
                    Some(Atom::Register(Register {
                        root: from.root,
                        offset_bits,
                        ..register
                    }))
                }
                Move::Load { to, address } => {
                    let skipped_bytes = i64::from(within(to)? / 8);
                    let start = self.addresses.of(point, address?)?;
                    self.addresses.spill_slot_at(start)?;
                    Some(Atom::Memory(add(start, skipped_bytes), register.size_bits))
                }
                _ => None,
            })
    }

    fn memory_before(&self, point: Point, address: StackAddress, size_bits: u16) -> Option<Atom> {
        let (function, instruction) = (self.function, self.instruction(point));
        let bytes = i64::from(size_bits.div_ceil(8));
        // How far into a store of so many bytes the atom begins, if they overlap.
        let overlap = |(anchor, start): StackAddress, store_bytes: i64| {
            let skipped = address.1.wrapping_sub(start);
            (anchor == address.0 && -bytes < skipped && skipped < store_bytes).then_some(skipped)
        };
        let mut is_decoded = false;
        for step in self.decoder.moves(function, instruction) {
            let Move::Store {
                from,
                address: Some(to),
                size_bits: width,
            } = step
            else {
                continue;
            };
            let Some(start) = self.addresses.of(point, to) else {
                continue;
            };
            // Memory operands give the width of a store that we do not know.
            let unknown_width =
                (!instruction.flags.has_memory_operands).then_some(WIDEST_STORE_BYTES);
            let Some(store_bytes) = width.map(|bits| i64::from(bits / 8)).or(unknown_width) else {
                continue;
            };
            is_decoded = true;
            if let Some(skipped) = overlap(start, store_bytes) {
                let from = from.filter(|from| Some(from.root) != self.decoder.target.zero)?;
                let offset_bits = from.offset_bits + u16::try_from(skipped * 8).ok()?;
                let source = Register {
                    root: from.root,
                    offset_bits,
                    size_bits,
                };
                return (source.end_bits() <= from.end_bits()).then_some(Atom::Register(source));
            }
        }
        let mut stores = function
            .slot_accesses(instruction)
            .iter()
            .filter(|access| access.stores && !is_decoded);
        let is_hit = stores.any(|store| {
            let start = self
                .addresses
                .of_slot(function, store.slot)
                .map(|slot| add(slot, store.offset_bytes));
            let store_bytes = store
                .size_bits
                .map_or(WIDEST_STORE_BYTES, |bits| bits.div_ceil(8).into());
            start.is_some_and(|start| overlap(start, store_bytes).is_some())
        });
        (!is_hit).then_some(Atom::Memory(address, size_bits))
    }
}
