//! Finds what `dbg-instr-ref(N, M)` names: through the substitutions, to a register or a spill slot
//! just after an instruction or a `DBG_PHI`.

use hashbrown::HashMap;
use smallvec::SmallVec;

use super::places::{Bits, Places};
use crate::target::Decoder;
use crate::{Instruction, Kind, MachineFunction, Operand, Substitution};

/// Real chains have a few links; a ring has no end.
const SUBSTITUTION_LIMIT: usize = 256;

/// A block, and an instruction's place in it.
pub(super) type Point = (u32, u32);

/// Some bits of one operand of the instructions that have a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Reference {
    number: u32,
    operand: u32,
    offset_bits: u64,
    pub size_bits: u64,
}

pub(super) struct Numbered<'a> {
    function: &'a MachineFunction,
    decoder: &'a Decoder,
    places: &'a Places,
    /// Tail duplication gives several `DBG_PHI`s one number.
    points: HashMap<u32, SmallVec<[Point; 1]>>,
}

impl<'a> Numbered<'a> {
    pub fn new(function: &'a MachineFunction, decoder: &'a Decoder, places: &'a Places) -> Self {
        let mut points: HashMap<_, SmallVec<_>> = HashMap::new();
        for (block, each) in (0..).zip(&function.blocks) {
            for (index, instruction) in (0..).zip(&each.instructions) {
                let number = match instruction.kind {
                    Kind::DebugPhi
                        if let [_, Operand::Immediate(n), ..] = *function.operands(instruction) =>
                    {
                        n as u32
                    }
                    _ => instruction.number,
                };
                if number != 0 {
                    points.entry(number).or_default().push((block, index));
                }
            }
        }
        Self {
            function,
            decoder,
            places,
            points,
        }
    }

    /// `None` if the instruction is gone, as happens often.
    pub fn resolve(&self, number: u32, operand: u32) -> Option<Reference> {
        let substitutions = &self.function.substitutions;
        let mut found = Reference {
            number,
            operand,
            offset_bits: 0,
            size_bits: u64::MAX,
        };
        for _ in 0..SUBSTITUTION_LIMIT {
            let Ok(index) =
                substitutions.binary_search_by_key(&(found.number, found.operand), |it| it.from)
            else {
                let size_bits = self
                    .definitions(found)
                    .find_map(|(_, bits)| bits)?
                    .size_bits;
                return Some(Reference { size_bits, ..found });
            };
            let Substitution {
                to, sub_register, ..
            } = substitutions[index];
            (found.number, found.operand) = to;
            if sub_register != 0 {
                let (offset, size) = self
                    .decoder
                    .target
                    .sub_register(self.function.llvm_major, sub_register)?;
                found.offset_bits += u64::from(offset);
                found.size_bits = found.size_bits.min(size.into());
            }
        }
        None
    }

    /// Each point that defines the value, with where it is there.
    pub fn definitions(&self, reference: Reference) -> impl Iterator<Item = (Point, Option<Bits>)> {
        self.points
            .get(&reference.number)
            .into_iter()
            .flatten()
            .map(move |&(block, index)| {
                let instruction =
                    &self.function.blocks[block as usize].instructions[index as usize];
                let part = |whole: Bits| {
                    let size_bits = whole
                        .size_bits
                        .checked_sub(reference.offset_bits)?
                        .min(reference.size_bits);
                    Some(Bits {
                        offset_bits: whole.offset_bits + reference.offset_bits,
                        size_bits,
                        ..whole
                    })
                };
                (
                    (block, index),
                    self.result(instruction, reference.operand).and_then(part),
                )
            })
    }

    fn result(&self, instruction: &Instruction, operand: u32) -> Option<Bits> {
        let (function, operands) = (self.function, self.function.operands(instruction));
        let in_slot = |slot, size_bits| {
            Some(Bits {
                container: self.places.of_slot(function, slot)?,
                offset_bits: 0,
                size_bits,
            })
        };
        let register = match (instruction.kind, operands) {
            (Kind::DebugPhi, &[Operand::Slot(slot), _, Operand::Immediate(bits)]) => {
                return in_slot(slot, bits as u64);
            }
            (Kind::DebugPhi, &[register, ..]) => register,
            _ if operand == Substitution::MEMORY_OPERAND => {
                let store = function
                    .slot_accesses(instruction)
                    .iter()
                    .find(|it| it.stores && it.offset_bytes == 0)?;
                return in_slot(store.slot, store.size_bits?.into());
            }
            _ => *operands.get(operand as usize).filter(|it| {
                matches!(
                    it,
                    Operand::Register {
                        is_defined: true,
                        ..
                    }
                )
            })?,
        };
        self.places.of_register(self.decoder.register(register)?)
    }
}
