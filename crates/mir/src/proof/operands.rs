//! Reads an operand of a debug instruction as a term.

use dbgkeep_ir::debug::expression::Op;
use hashbrown::HashMap;

use super::addresses::{Point, add};
use super::subject::Subject;
use super::term::{Atom, ResultBits, Term};
use crate::Operand;

const SUBSTITUTION_LIMIT: usize = 1024;

pub(super) struct Operands<'a> {
    subject: &'a Subject<'a>,
    /// Where the instruction with each number is.
    numbered: HashMap<u32, Point>,
}

impl<'a> Operands<'a> {
    pub fn new(subject: &'a Subject<'a>) -> Self {
        let points = subject
            .function
            .blocks
            .iter()
            .enumerate()
            .flat_map(|(block, it)| (0..it.instructions.len()).map(move |index| (block, index)));
        let numbered = points
            .filter_map(|point| Some((subject.number_of(subject.instruction(point))?, point)))
            .collect();
        Self { subject, numbered }
    }

    /// An operand, with those of the operators after it that only say where its value is.
    pub fn term(
        &self,
        point: Point,
        operand: Operand,
        rest: &mut &[Op],
        is_record: bool,
    ) -> Option<Term> {
        let mut term = Term {
            atom: self.atom(point, operand, rest, is_record)?,
            addend: 0,
        };
        loop {
            let plus = |bytes: i64| match term.atom {
                Atom::Address(address) => Term {
                    atom: Atom::Address(add(address, bytes)),
                    ..term
                },
                _ => Term {
                    addend: term.addend.wrapping_add(bytes),
                    ..term
                },
            };
            let can_mask = term.addend == 0 && term.atom.size_bits().is_some();
            let (next, used) = match **rest {
                [Op::PlusUconst(bytes), ..] => (plus(bytes as i64), 1),
                [Op::Constu(bytes), Op::Minus, ..] => (plus((bytes as i64).wrapping_neg()), 2),
                [
                    Op::Constu(mask @ (0xff | 0xffff | 0xffff_ffff)),
                    Op::And,
                    ..,
                ] if can_mask => (
                    Term {
                        atom: term.atom.narrowed(mask.count_ones().into()),
                        ..term
                    },
                    2,
                ),
                [Op::Deref, ..] if let Some(contents) = self.load(term, 64) => (contents, 1),
                [Op::DerefSize(bytes @ ..=8), ..]
                    if let Some(contents) = self.load(term, bytes * 8) =>
                {
                    (contents, 1)
                }
                _ => return Some(term),
            };
            (term, *rest) = (next, &rest[used..]);
        }
    }

    pub fn load(&self, term: Term, size_bits: u64) -> Option<Term> {
        let Atom::Address(address) = term.atom else {
            return None;
        };
        let slot_bits = self
            .subject
            .addresses
            .spill_slot_at(address)?
            .saturating_mul(8);
        Some(Term {
            atom: Atom::Memory(address, u16::MAX).narrowed(slot_bits.min(size_bits)),
            addend: 0,
        })
    }

    fn atom(
        &self,
        point: Point,
        operand: Operand,
        rest: &mut &[Op],
        is_record: bool,
    ) -> Option<Atom> {
        let Subject {
            function,
            decoder,
            addresses,
            ..
        } = self.subject;
        let register = match operand {
            Operand::Immediate(_) | Operand::Other(_) => return Some(Atom::Constant(operand)),
            Operand::Slot(slot) => return addresses.of_slot(function, slot).map(Atom::Address),
            Operand::Reference {
                instruction,
                operand,
            } => return self.result(instruction, operand).map(Atom::Result),
            _ => decoder.register(operand)?,
        };
        if let [Op::EntryValue(_), after @ ..] = rest {
            *rest = after;
            return Some(Atom::Entry(register));
        }
        if is_record && Some(register.root) == decoder.target.zero {
            return Some(Atom::Constant(Operand::Immediate(0)));
        }
        let from_index = addresses.in_record(register.root).filter(|_| is_record);
        let address = from_index
            .or_else(|| addresses.at(point, register.root))
            .filter(|_| register.size_bits == 64);
        Some(address.map_or(Atom::Register(register), Atom::Address))
    }

    fn result(&self, number: u32, operand: u32) -> Option<ResultBits> {
        let Subject {
            function, decoder, ..
        } = self.subject;
        let replacement = |of: (u32, u32)| {
            let all = &function.substitutions;
            all.get(all.partition_point(|it| it.from < of))
                .filter(|it| it.from == of)
        };
        let chain =
            std::iter::successors(replacement((number, operand)), |last| replacement(last.to));
        let mut bits = ResultBits {
            number,
            operand,
            offset_bits: 0,
            size_bits: u16::MAX,
        };
        for link in chain.take(SUBSTITUTION_LIMIT) {
            (bits.number, bits.operand) = link.to;
            if link.sub_register != 0 {
                let (offset, size) = decoder
                    .target
                    .sub_register(function.llvm_major, link.sub_register)?;
                (bits.offset_bits, bits.size_bits) = (
                    bits.offset_bits.checked_add(offset)?,
                    bits.size_bits.min(size),
                );
            }
        }
        let place = self.subject.result(
            self.subject.instruction(*self.numbered.get(&bits.number)?),
            bits,
        )?;
        Some(ResultBits {
            size_bits: place.size_bits()?,
            ..bits
        })
    }
}
