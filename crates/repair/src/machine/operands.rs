//! Reads and writes the operands of an instruction.

use iced_x86::{OpKind, Register};

use super::abi::{RBP, STACK_POINTER, XMM0};
use super::code::Instruction;
use super::execute::{ADDRESS, Executor};
use crate::term::{Leaf, Term, Terms};

/// DWARF's number for each general register, in the order of their encodings.
const NUMBERS: [u8; 16] = [0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15];

pub fn number(register: Register) -> Option<u8> {
    let full = register.full_register();
    match full.number() {
        index @ 0..16 if full.is_gpr64() => Some(NUMBERS[index]),
        index @ 0..16 if full.is_vector_register() => Some(XMM0 + index as u8),
        _ => None,
    }
}

fn is_high_byte(register: Register) -> bool {
    matches!(
        register,
        Register::AH | Register::BH | Register::CH | Register::DH
    )
}

impl Executor<'_> {
    pub fn address(&mut self, terms: &mut Terms, instruction: &Instruction) -> Term {
        let decoded = &instruction.decoded;
        let displacement = match instruction.displacement {
            Some(link) => link.term(terms).filter(|_| !instruction.reads_got),
            None => Some(terms.constant(decoded.memory_displacement64(), 64)),
        };
        let mut address = displacement
            .filter(|_| !matches!(decoded.segment_prefix(), Register::FS | Register::GS));
        for (register, scale) in [
            (decoded.memory_base(), 1),
            (decoded.memory_index(), decoded.memory_index_scale()),
        ] {
            if let Some(number) = number(register).filter(|_| register.is_gpr64()) {
                self.used_values.insert(self.register(number));
                address =
                    address.map(|sum| terms.add_scaled(sum, self.register(number), scale.into()));
            } else if !matches!(register, Register::None | Register::RIP) {
                address = None;
            }
        }
        address.unwrap_or_else(|| {
            // A scatter has a vector of indices, and may still start from the frame.
            if let Some(base) = number(decoded.memory_base()).map(|it| self.register(it)) {
                let index = self.unknown(terms, ADDRESS, 64);
                return terms.add(base, index);
            }
            self.unknown(terms, ADDRESS, 64)
        })
    }

    /// The low `bits` bits of an operand.
    pub fn read(
        &mut self,
        terms: &mut Terms,
        instruction: &Instruction,
        operand: u32,
        bits: u8,
    ) -> Option<Term> {
        let decoded = &instruction.decoded;
        let value = match decoded.op_kind(operand) {
            OpKind::Register => {
                let register = decoded.op_register(operand);
                let value = self.register(number(register)?);
                self.used_values.insert(value);
                if is_high_byte(register) {
                    terms.extract(value, 8, 8)
                } else {
                    value
                }
            }
            OpKind::Memory if instruction.reads_got => instruction.displacement?.term(terms)?,
            OpKind::Memory => {
                let address = self.address(terms, instruction);
                self.load(terms, address, bits / 8)
            }
            _ => match instruction.immediate {
                Some(link) => link.term(terms)?,
                None => terms.constant(decoded.try_immediate(operand).ok()?, 64),
            },
        };
        Some(terms.resize(value, bits))
    }

    pub fn write(
        &mut self,
        terms: &mut Terms,
        instruction: &Instruction,
        value: Term,
    ) -> Option<()> {
        let decoded = &instruction.decoded;
        if decoded.op0_kind() == OpKind::Memory {
            let address = self.address(terms, instruction);
            self.expose(terms, value);
            self.store(
                terms,
                address,
                decoded.memory_size().size() as i64,
                Some(value),
            );
            return Some(());
        }
        let register = decoded.op0_register();
        let (number, bits) = (
            number(register).filter(|_| !is_high_byte(register))?,
            terms.bits(value),
        );
        let mut whole = terms.resize(value, 64);
        if bits < 32 || bits == 32 && number >= XMM0 {
            let old = terms
                .as_constant(self.register(number))
                .filter(|_| number < XMM0);
            let upper = old.map_or(self.unknown(terms, number, 64), |old| {
                terms.constant(old >> bits, 64)
            });
            whole = terms.add_scaled(whole, upper, 1 << bits);
        }
        let frame = terms.leaf(Leaf::Frame);
        let is_frame_pointer = number == RBP && whole == terms.offset(frame, -16);
        if number != STACK_POINTER && !is_frame_pointer {
            self.expose(terms, whole);
        }
        self.set_register(terms, number, whole);
        Some(())
    }
}
