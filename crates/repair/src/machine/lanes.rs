//! The second word of a vector register, through the moves by which the compiler copies a struct.

use iced_x86::{Mnemonic, OpKind, Register};

use super::abi::UPPER_LANE;
use super::code::Instruction;
use super::execute::Executor;
use super::operands::number;
use crate::flow::Place;
use crate::term::{Term, Terms};

impl Executor<'_> {
    /// What an instruction will leave in bytes 8 to 15 of its first operand.
    pub fn upper_result(&mut self, terms: &mut Terms, instruction: &Instruction) -> Option<Term> {
        use Mnemonic::*;
        let decoded = &instruction.decoded;
        let last = decoded.op_count().checked_sub(1)?;
        let is_narrow =
            |it| decoded.op_kind(it) == OpKind::Memory || decoded.op_register(it).is_xmm();
        if decoded.op_mask() != Register::None || last == 0 || !(0..=last).all(is_narrow) {
            return None;
        }
        let from = number(decoded.op_register(last));
        match decoded.mnemonic() {
            Movaps | Movapd | Movups | Movupd | Movdqa | Movdqu | Vmovaps | Vmovapd | Vmovups
            | Vmovupd | Vmovdqa | Vmovdqu => match decoded.op_kind(last) {
                OpKind::Memory => {
                    let address = self.address(terms, instruction);
                    Some(self.load_upper(terms, address))
                }
                _ => self.upper_lane(from?),
            },
            Xorps | Xorpd | Pxor | Vxorps | Vxorpd | Vpxor
                if decoded.op_register(last - 1) == decoded.op_register(last) =>
            {
                Some(terms.constant(0, 64))
            }
            Punpcklqdq | Movlhps | Unpcklpd => Some(self.register(from?)),
            _ => None,
        }
    }

    /// After the first word has been written.
    pub fn write_upper(&mut self, terms: &mut Terms, instruction: &Instruction, value: Term) {
        self.expose(terms, value);
        if let Some((address, 16)) = self.step.written {
            // A store to volatile memory has left no cell.
            let place = Place::of(terms, address).plus(8);
            if self.state.cell(place).is_some() {
                self.state.write(terms, place, value);
            }
        } else if let Some(register) = number(instruction.decoded.op0_register()) {
            self.set_register(terms, register + UPPER_LANE, value);
        }
    }
}
