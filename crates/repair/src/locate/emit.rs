//! Writes a formula as a DWARF expression.
//!
//! The stack is 64 bits wide, and the bits above a term's width are junk until it is extended.
//! gdb and lldb disagree on the signedness of untyped values, so the forms here do not depend on it.

use dbgkeep_dwarf::edit::{Address, BaseType, Expression};
use gimli::constants::*;

use crate::ids::InstructionId;
use crate::machine::{Code, PROGRAM_COUNTER, is_in_frame, is_vector_register};
use crate::term::{Kind, Leaf, Operator, Term, Terms, mask, signed};

/// A program is loaded at a multiple of this.
const PAGE_BYTES: u64 = 4096;

/// Where a value that is `formula` can be read, at the instruction at `here`.
pub fn location(terms: &Terms, formula: Term, anchor: Address) -> Option<Expression> {
    let mut out = Expression::default();
    match (
        terms.as_leaf(formula),
        terms.operand_of(formula, Operator::Load),
    ) {
        (Some(Leaf::Register(register)), _) => drop(out.register(register)),
        // Other memory belongs to something else, which assigning to the variable must not change.
        (_, Some(address)) if is_in_frame(terms, address) => return value(terms, address, None),
        _ => drop(
            out.append(&value(terms, formula, Some(anchor))?)
                .op(DW_OP_stack_value),
        ),
    }
    Some(out)
}

/// `None` if it takes an operation that DWARF lacks.
/// With the [`anchor`] of the instruction at which it is evaluated, lldb too gets the addresses of globals right.
pub fn value(terms: &Terms, formula: Term, anchor: Option<Address>) -> Option<Expression> {
    let mut emitter = Emitter {
        terms,
        anchor,
        out: Expression::default(),
    };
    emitter.push(formula)?;
    Some(emitter.out)
}

/// One anchor serves half a page of instructions, and the return addresses of their calls.
pub fn anchor(code: &Code, id: InstructionId) -> Address {
    let here = code.instructions[id].address();
    here - (here - code.range.start) % (PAGE_BYTES / 2)
}

struct Emitter<'a> {
    terms: &'a Terms,
    anchor: Option<Address>,
    out: Expression,
}

impl Emitter<'_> {
    fn push(&mut self, term: Term) -> Option<()> {
        let bits = self.terms.bits(term);
        match self.terms.kind(term) {
            Kind::Apply(operator, operands) => self.apply(*operator, operands, bits),
            _ => self.sum(term),
        }
    }

    fn sum(&mut self, term: Term) -> Option<()> {
        let (bits, (constant, mut parts)) = (self.terms.bits(term), self.terms.as_sum(term));
        let mut constant = signed(constant, bits);
        parts.sort_by_key(|part| part.1 != 1);
        for (position, &(atom, factor)) in parts.iter().enumerate() {
            let factor = signed(factor, bits);
            match self.terms.as_leaf(atom) {
                Some(leaf) if factor == 1 => self.leaf(leaf, &mut constant)?,
                Some(leaf) => self.leaf(leaf, &mut 0)?,
                None => self.push(atom)?,
            }
            let is_subtracted = position > 0 && factor == -1;
            if factor != 1 && !is_subtracted {
                self.out.constant(factor).op(DW_OP_mul);
            }
            if position > 0 {
                self.out.op(if is_subtracted {
                    DW_OP_minus
                } else {
                    DW_OP_plus
                });
            }
        }
        match constant {
            _ if parts.is_empty() => self.out.constant(constant),
            0 => return Some(()),
            1.. => self.out.op(DW_OP_plus_uconst).unsigned(constant as u64),
            _ => self.out.constant(constant.wrapping_neg()).op(DW_OP_minus),
        };
        Some(())
    }

    /// Takes `offset` into the operation where it can.
    fn leaf(&mut self, leaf: Leaf, offset: &mut i64) -> Option<()> {
        match leaf {
            Leaf::Register(register) if !is_vector_register(register) => self
                .out
                .op(DwOp(DW_OP_breg0.0 + register))
                .signed(std::mem::take(offset)),
            Leaf::Register(register) => {
                self.out
                    .op(DW_OP_regval_type)
                    .unsigned(register.into())
                    .base_type(BaseType::Unsigned { bytes: 8 });
                self.out.op(DW_OP_convert).unsigned(0)
            }
            Leaf::Entry(register) => {
                let mut named = Expression::default();
                let length = named.register(register).bytes.len();
                self.out
                    .op(DW_OP_entry_value)
                    .unsigned(length as u64)
                    .append(&named)
            }
            Leaf::Frame => self.out.op(DW_OP_call_frame_cfa),
            Leaf::Section(section) => {
                let inside = u32::try_from(std::mem::take(offset)).ok()?;
                self.address(section.start() + u64::from(inside))
            }
            // The linker finds the constant by the address that is written, so no offset may enter it.
            Leaf::Pooled(start) => self.address(start),
            _ => return None,
        };
        Some(())
    }

    /// lldb computes with `DW_OP_addr` as it is in the file, and gdb as it is in memory. The whole
    /// pages between the program counter and its own address are the difference, so none in gdb.
    fn address(&mut self, address: Address) -> &mut Expression {
        let Some(anchor) = self.anchor else {
            return self.out.address(address);
        };
        let out = self.out.op(DwOp(DW_OP_breg0.0 + PROGRAM_COUNTER)).signed(0);
        out.address(anchor).op(DW_OP_minus);
        out.constant(-(PAGE_BYTES as i64)).op(DW_OP_and);
        out.address(address).op(DW_OP_plus)
    }

    fn unsigned(&mut self, term: Term) -> Option<()> {
        let bits = self.terms.bits(term);
        if let Some(constant) = self.terms.as_constant(term) {
            self.out.constant(constant as i64);
            return Some(());
        }
        self.push(term)?;
        let is_clean = matches!(
            self.terms.kind(term),
            Kind::Apply(
                Operator::Load | Operator::ZExt | Operator::IsZero | Operator::LShr,
                _
            )
        );
        if bits < 64 && !is_clean {
            self.out.constant(mask(bits) as i64).op(DW_OP_and);
        }
        Some(())
    }

    fn signed(&mut self, term: Term) -> Option<()> {
        let bits = self.terms.bits(term);
        if bits == 64 || self.terms.as_constant(term).is_some() {
            return self.push(term);
        }
        self.unsigned(term)?;
        self.out
            .constant(1 << (bits - 1))
            .op(DW_OP_xor)
            .constant(1 << (bits - 1))
            .op(DW_OP_minus);
        Some(())
    }

    fn both(
        &mut self,
        operands: &[Term],
        push: fn(&mut Self, Term) -> Option<()>,
        op: DwOp,
    ) -> Option<()> {
        operands
            .iter()
            .try_for_each(|&operand| push(self, operand))?;
        self.out.op(op);
        Some(())
    }

    fn apply(&mut self, operator: Operator, operands: &[Term], bits: u8) -> Option<()> {
        use Operator::*;
        let (first, is_narrow) = (operands[0], self.terms.bits(operands[0]) <= 32);
        match operator {
            Mul => self.both(operands, Self::push, DW_OP_mul)?,
            MulHigh => self.multiply_high(operands)?,
            And => self.both(operands, Self::push, DW_OP_and)?,
            Or => self.both(operands, Self::push, DW_OP_or)?,
            Xor => self.both(operands, Self::push, DW_OP_xor)?,
            Shl => self.both(operands, Self::unsigned, DW_OP_shl)?,
            LShr => self.both(operands, Self::unsigned, DW_OP_shr)?,
            AShr if is_narrow => self.both(operands, Self::signed, DW_OP_shr)?,
            // lldb's `DW_OP_shra` shifts zeros in, so the bias is shifted too and taken off again.
            AShr => {
                self.biased(first)?;
                self.unsigned(operands[1])?;
                self.out.op(DW_OP_shr).constant(0);
                self.bias();
                self.unsigned(operands[1])?;
                self.out.op(DW_OP_shr).op(DW_OP_minus);
            }
            UDiv if is_narrow => self.both(operands, Self::unsigned, DW_OP_div)?,
            URem if is_narrow => self.both(operands, Self::unsigned, DW_OP_mod)?,
            UDiv | URem => {
                operands.iter().try_for_each(|&it| self.unsigned(it))?;
                self.divide_wide(operator == URem);
            }
            SDiv => self.both(operands, Self::signed, DW_OP_div)?,
            SRem => {
                self.both(operands, Self::signed, DW_OP_over)?;
                self.out
                    .op(DW_OP_over)
                    .op(DW_OP_div)
                    .op(DW_OP_mul)
                    .op(DW_OP_minus);
            }
            ULess | SLess if is_narrow => {
                self.both(
                    operands,
                    if operator == ULess {
                        Self::unsigned
                    } else {
                        Self::signed
                    },
                    DW_OP_minus,
                )?;
                self.out.constant(63).op(DW_OP_shr);
            }
            SLess => {
                operands.iter().try_for_each(|&it| self.biased(it))?;
                self.is_below();
            }
            ULess => {
                operands.iter().try_for_each(|&it| self.unsigned(it))?;
                self.is_below();
            }
            IsZero => {
                self.unsigned(first)?;
                self.out.constant(0).op(DW_OP_eq);
            }
            Select => self.select(operands)?,
            ZExt => self.unsigned(first)?,
            SExt => self.signed(first)?,
            Low => self.push(first)?,
            Load => {
                self.push(first)?;
                match bits {
                    64 => self.out.bytes.push(DW_OP_deref.0),
                    _ => self.out.bytes.extend([DW_OP_deref_size.0, bits / 8]),
                }
            }
            CountOnes => {
                self.unsigned(first)?;
                self.count_ones();
            }
            LeadingZeros => {
                self.out.constant(bits.into());
                self.unsigned(first)?;
                for shift in [1, 2, 4, 8, 16, 32] {
                    self.out
                        .op(DW_OP_dup)
                        .constant(shift)
                        .op(DW_OP_shr)
                        .op(DW_OP_or);
                }
                self.count_ones();
                self.out.op(DW_OP_minus);
            }
            FLess | FEqual => {
                self.both(
                    operands,
                    Self::float,
                    if operator == FLess {
                        DW_OP_lt
                    } else {
                        DW_OP_eq
                    },
                )?;
                self.out.op(DW_OP_convert).unsigned(0);
            }
            FloatToInt => {
                self.float(first)?;
                self.convert(BaseType::Signed { bytes: 8 })
                    .op(DW_OP_convert)
                    .unsigned(0);
            }
            FAdd | FSub | FMul | FDiv | IntToFloat | FloatResize => {
                self.float_operation(operator, operands, bits)?;
                self.out
                    .op(DW_OP_reinterpret)
                    .base_type(BaseType::Unsigned { bytes: bits / 8 });
                self.out.op(DW_OP_convert).unsigned(0);
            }
        }
        Some(())
    }

    /// Long multiplication, by halves of 32 bits.
    fn multiply_high(&mut self, operands: &[Term]) -> Option<()> {
        let product = |emitter: &mut Self, is_upper: [bool; 2]| {
            for (&operand, is_upper) in operands.iter().zip(is_upper) {
                emitter.push(operand)?;
                match is_upper {
                    true => emitter.out.constant(32).op(DW_OP_shr),
                    false => emitter.out.constant(0xffff_ffff).op(DW_OP_and),
                };
            }
            emitter.out.op(DW_OP_mul);
            Some(())
        };
        product(self, [false, false])?;
        self.out.constant(32).op(DW_OP_shr);
        product(self, [true, false])?;
        let out = self
            .out
            .op(DW_OP_plus)
            .op(DW_OP_dup)
            .constant(32)
            .op(DW_OP_shr);
        out.op(DW_OP_swap).constant(0xffff_ffff).op(DW_OP_and);
        product(self, [false, true])?;
        self.out
            .op(DW_OP_plus)
            .constant(32)
            .op(DW_OP_shr)
            .op(DW_OP_plus);
        product(self, [true, true])?;
        self.out.op(DW_OP_plus);
        Some(())
    }

    /// DWARF divides only signed numbers. Half the dividend is positive, and gives a quotient that is
    /// at most one too small.
    fn divide_wide(&mut self, wants_remainder: bool) {
        let out = self.out.op(DW_OP_over).constant(1).op(DW_OP_shr);
        out.op(DW_OP_over).op(DW_OP_div).constant(1).op(DW_OP_shl);
        // A divisor that looks negative goes in once at most.
        out.op(DW_OP_over).constant(63).op(DW_OP_shr);
        out.constant(1).op(DW_OP_xor).op(DW_OP_mul);
        // From dividend, divisor and estimate: whether what is left reaches the divisor.
        out.op(DW_OP_pick).unsigned(2).op(DW_OP_over);
        out.op(DW_OP_pick).unsigned(3).op(DW_OP_mul).op(DW_OP_minus);
        out.op(DW_OP_pick).unsigned(2);
        let out = self.is_below().constant(1).op(DW_OP_xor).op(DW_OP_plus);
        if wants_remainder {
            out.op(DW_OP_mul).op(DW_OP_minus);
        } else {
            out.op(DW_OP_rot).op(DW_OP_drop).op(DW_OP_drop);
        }
    }

    /// Adds up neighbouring groups of bits, and then the bytes.
    fn count_ones(&mut self) {
        for (shift, low) in [
            (1, 0x5555_5555_5555_5555),
            (2, 0x3333_3333_3333_3333),
            (4, 0x0f0f_0f0f_0f0f_0f0f),
        ] {
            let out = self
                .out
                .op(DW_OP_dup)
                .constant(low)
                .op(DW_OP_and)
                .op(DW_OP_swap);
            out.constant(shift)
                .op(DW_OP_shr)
                .constant(low)
                .op(DW_OP_and)
                .op(DW_OP_plus);
        }
        self.out.constant(255).op(DW_OP_mod);
    }

    /// Compares the top two values without a sign: the borrow from their halves' difference.
    fn is_below(&mut self) -> &mut Expression {
        let out = self.out.op(DW_OP_over).op(DW_OP_not).op(DW_OP_over);
        out.op(DW_OP_and).constant(1).op(DW_OP_and).op(DW_OP_rot);
        for _ in 0..2 {
            out.constant(1).op(DW_OP_shr).op(DW_OP_swap);
        }
        out.op(DW_OP_minus).op(DW_OP_swap).op(DW_OP_minus);
        out.constant(63).op(DW_OP_shr)
    }

    fn biased(&mut self, term: Term) -> Option<()> {
        self.signed(term)?;
        self.bias();
        Some(())
    }

    /// Moves the signed order onto the unsigned one.
    fn bias(&mut self) -> &mut Expression {
        let out = self.out.constant(1).constant(63);
        out.op(DW_OP_shl).op(DW_OP_xor)
    }

    /// The other arm is not evaluated, so it cannot divide by zero.
    fn select(&mut self, operands: &[Term]) -> Option<()> {
        let (if_true, mut if_false) = (
            value(self.terms, operands[1], self.anchor)?,
            value(self.terms, operands[2], self.anchor)?,
        );
        if_false
            .op(DW_OP_skip)
            .bytes
            .extend((if_true.bytes.len() as u16).to_le_bytes());
        self.unsigned(operands[0])?;
        self.out
            .op(DW_OP_bra)
            .bytes
            .extend((if_false.bytes.len() as u16).to_le_bytes());
        self.out.append(&if_false).append(&if_true);
        Some(())
    }

    fn convert(&mut self, ty: BaseType) -> &mut Expression {
        self.out.op(DW_OP_convert).base_type(ty)
    }

    /// Pushes a value of floating-point type.
    fn float(&mut self, term: Term) -> Option<()> {
        use Operator::*;
        let bits = self.terms.bits(term);
        let ty = BaseType::Float { bytes: bits / 8 };
        match self.terms.kind(term) {
            Kind::Apply(
                operator @ (FAdd | FSub | FMul | FDiv | IntToFloat | FloatResize),
                operands,
            ) => return self.float_operation(*operator, operands, bits),
            Kind::Leaf(Leaf::Register(register)) if is_vector_register(*register) => self
                .out
                .op(DW_OP_regval_type)
                .unsigned((*register).into())
                .base_type(ty),
            _ => {
                self.push(term)?;
                self.convert(BaseType::Unsigned { bytes: bits / 8 })
                    .op(DW_OP_reinterpret)
                    .base_type(ty)
            }
        };
        Some(())
    }

    fn float_operation(&mut self, operator: Operator, operands: &[Term], bits: u8) -> Option<()> {
        match operator {
            Operator::FAdd => return self.both(operands, Self::float, DW_OP_plus),
            Operator::FSub => return self.both(operands, Self::float, DW_OP_minus),
            Operator::FMul => return self.both(operands, Self::float, DW_OP_mul),
            Operator::FDiv => return self.both(operands, Self::float, DW_OP_div),
            Operator::IntToFloat => {
                self.push(operands[0])?;
                self.convert(BaseType::Signed { bytes: 8 });
            }
            _ => self.float(operands[0])?,
        }
        self.convert(BaseType::Float { bytes: bits / 8 });
        Some(())
    }
}
