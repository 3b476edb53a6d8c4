//! What each instruction computes. One that is not listed destroys whatever it writes.

use iced_x86::{ConditionCode, FlowControl, Mnemonic, OpAccess, OpKind, Register};

use super::abi::{RAX, RDX, STACK_POINTER};
use super::code::Instruction;
use super::execute::{Executor, Flags};
use super::operands::number;
use crate::term::Operator::{self, *};
use crate::term::{Term, Terms};

fn operand_bytes(instruction: &iced_x86::Instruction, operand: u32) -> usize {
    match instruction.op_kind(operand) {
        OpKind::Register => instruction.op_register(operand).size(),
        _ => instruction.memory_size().size(),
    }
}

impl Executor<'_> {
    pub fn execute(&mut self, terms: &mut Terms, instruction: &Instruction) {
        let decoded = &instruction.decoded;
        let flags = self.flags;
        if decoded.rflags_modified() != 0 || instruction.is_call() {
            self.flags = None;
        }
        let is_plain = !decoded.has_lock_prefix() && !decoded.is_string_instruction();
        if !is_plain || self.known(terms, instruction, flags).is_none() {
            self.opaque(terms, instruction);
        }
    }

    /// Changes no register and no memory unless it returns `Some`.
    fn known(
        &mut self,
        terms: &mut Terms,
        instruction: &Instruction,
        flags: Option<Flags>,
    ) -> Option<()> {
        use Mnemonic::*;
        let decoded = &instruction.decoded;
        let mnemonic = decoded.mnemonic();
        match mnemonic {
            Nop | Endbr64 | Ret | Vzeroupper => {}
            Call | Jmp => {
                self.step.target = match instruction.target() {
                    Some(link) => link.term(terms),
                    None => self.read(terms, instruction, 0, 64),
                };
                if mnemonic == Call {
                    self.call(terms);
                }
            }
            _ if decoded.flow_control() == FlowControl::ConditionalBranch
                && decoded.is_jcc_short_or_near() =>
            {
                self.step.target = instruction.target().and_then(|link| link.term(terms));
            }
            Push | Pop if decoded.stack_pointer_increment().abs() == 8 => {
                self.push_or_pop(terms, instruction)?
            }
            Cdqe | Cwde | Cdq | Cqo => self.extend_accumulator(terms, mnemonic),
            Mul if operand_bytes(decoded, 0) == 8 => {
                let (left, right) = (self.register(RAX), self.read(terms, instruction, 0, 64)?);
                self.used_values.insert(left);
                for (register, operator) in [(RAX, Operator::Mul), (RDX, MulHigh)] {
                    let half = terms.binary(operator, left, right);
                    self.set_register(terms, register, half);
                }
            }
            Cmp | Test => {
                let bits = operand_bytes(decoded, 0) as u8 * 8;
                let (left, right) = (
                    self.read(terms, instruction, 0, bits)?,
                    self.read(terms, instruction, 1, bits)?,
                );
                self.flags = Some(match mnemonic {
                    Cmp => Flags::Compared(left, right),
                    _ => Flags::Compared(
                        terms.binary(Operator::And, left, right),
                        terms.constant(0, bits),
                    ),
                });
            }
            _ if decoded.op_count() == 0 => return None,
            _ => {
                let is_vector =
                    (0..decoded.op_count()).any(|it| decoded.op_register(it).is_vector_register());
                let upper = is_vector
                    .then(|| self.upper_result(terms, instruction))
                    .flatten();
                let value = match is_vector {
                    true => self.vector_result(terms, instruction)?,
                    false => self.integer_result(terms, instruction, flags)?,
                };
                self.write(terms, instruction, value)?;
                upper.inspect(|&it| self.write_upper(terms, instruction, it));
            }
        }
        Some(())
    }

    fn push_or_pop(&mut self, terms: &mut Terms, instruction: &Instruction) -> Option<()> {
        let top = self.register(STACK_POINTER);
        let moved = terms.offset(top, instruction.decoded.stack_pointer_increment().into());
        if instruction.decoded.mnemonic() == Mnemonic::Push {
            // Pushing only to align the stack is no use of a call's result.
            let value = match number(instruction.decoded.op0_register()) {
                Some(register) => Some(self.register(register)),
                None => self.read(terms, instruction, 0, 64),
            };
            value.inspect(|&it| self.expose(terms, it));
            self.store(terms, moved, 8, value);
        } else {
            let register = number(instruction.decoded.op0_register())?;
            let value = self.load(terms, top, 8);
            self.set_register(terms, register, value);
        }
        self.set_register(terms, STACK_POINTER, moved);
        Some(())
    }

    fn extend_accumulator(&mut self, terms: &mut Terms, mnemonic: Mnemonic) {
        let (register, from_bits, bits) = match mnemonic {
            Mnemonic::Cdqe => (RAX, 32, 64),
            Mnemonic::Cwde => (RAX, 16, 32),
            Mnemonic::Cdq => (RDX, 32, 32),
            _ => (RDX, 64, 64),
        };
        self.used_values.insert(self.register(RAX));
        let low = terms.resize(self.register(RAX), from_bits);
        let sign = terms.constant(u64::from(bits) - 1, bits);
        let value = if register == RAX {
            terms.resize_signed(low, bits)
        } else {
            terms.binary(AShr, low, sign)
        };
        let value = terms.resize(value, 64);
        self.set_register(terms, register, value);
    }

    fn integer_result(
        &mut self,
        terms: &mut Terms,
        instruction: &Instruction,
        flags: Option<Flags>,
    ) -> Option<Term> {
        use Mnemonic::*;
        let decoded = &instruction.decoded;
        let mnemonic = decoded.mnemonic();
        let bits =
            Some(operand_bytes(decoded, 0) * 8).filter(|bits| (8..=64).contains(bits))? as u8;
        let last = decoded.op_count() - 1;
        let mut operand =
            |terms: &mut Terms, index, bits| self.read(terms, instruction, index, bits);
        Some(match mnemonic {
            Mov => operand(terms, 1, bits)?,
            Movzx | Movsx | Movsxd => {
                let narrow = operand(terms, 1, operand_bytes(decoded, 1) as u8 * 8)?;
                terms.apply(if mnemonic == Movzx { ZExt } else { SExt }, &[narrow], bits)
            }
            Lea => {
                let address = self.address(terms, instruction);
                terms.resize(address, bits)
            }
            Xor if last == 1
                && decoded.op0_kind() == OpKind::Register
                && decoded.op0_register() == decoded.op1_register() =>
            {
                terms.constant(0, bits)
            }
            Add | Sub | And | Or | Xor | Inc | Dec | Neg | Not => {
                let left = operand(terms, 0, bits)?;
                let right = if last == 0 {
                    terms.constant(1, bits)
                } else {
                    operand(terms, 1, bits)?
                };
                self.arithmetic(terms, mnemonic, left, right)
            }
            Adc | Sbb => {
                let (left, right) = (operand(terms, 0, bits)?, operand(terms, 1, bits)?);
                let carry = condition(terms, ConditionCode::b, flags?)?;
                let carry = terms.resize(carry, bits);
                let right = terms.add(right, carry);
                terms.add_scaled(left, right, if mnemonic == Adc { 1 } else { u64::MAX })
            }
            Imul if last > 0 => {
                let (left, right) = (operand(terms, last - 1, bits)?, operand(terms, last, bits)?);
                terms.binary(Operator::Mul, left, right)
            }
            Shl | Shr | Sar | Shlx | Shrx | Sarx => {
                let (value, amount) = (operand(terms, last - 1, bits)?, operand(terms, last, 8)?);
                let operator = match mnemonic {
                    Shl | Shlx => Operator::Shl,
                    Shr | Shrx => LShr,
                    _ => AShr,
                };
                terms.shift(operator, value, amount)
            }
            _ if decoded.condition_code() == ConditionCode::None
                || decoded.flow_control() != FlowControl::Next =>
            {
                return None;
            }
            _ if last == 0 => {
                let condition = condition(terms, decoded.condition_code(), flags?)?;
                terms.resize(condition, bits)
            }
            _ if last == 1 => {
                let (old, new) = (operand(terms, 0, bits)?, operand(terms, 1, bits)?);
                let condition = condition(terms, decoded.condition_code(), flags?)?;
                terms.select(condition, new, old)
            }
            _ => return None,
        })
    }

    fn arithmetic(
        &mut self,
        terms: &mut Terms,
        mnemonic: Mnemonic,
        left: Term,
        right: Term,
    ) -> Term {
        let result = match mnemonic {
            Mnemonic::Add | Mnemonic::Inc => terms.add(left, right),
            Mnemonic::Sub | Mnemonic::Dec => terms.sub(left, right),
            Mnemonic::And => terms.binary(And, left, right),
            Mnemonic::Or => terms.binary(Or, left, right),
            Mnemonic::Xor => terms.binary(Xor, left, right),
            Mnemonic::Neg => terms.scale(left, u64::MAX),
            _ => return terms.not(left),
        };
        self.flags = Some(match mnemonic {
            Mnemonic::Sub => Flags::Compared(left, right),
            Mnemonic::Add => Flags::Added(left, right),
            _ => Flags::Result(result),
        });
        result
    }

    /// The low lane of the result. Forms with a mask are left to `opaque`.
    fn vector_result(&mut self, terms: &mut Terms, instruction: &Instruction) -> Option<Term> {
        use Mnemonic::*;
        let decoded = &instruction.decoded;
        let last = decoded.op_count() - 1;
        if decoded.op_mask() != Register::None || last == 0 {
            return None;
        }
        let mut operand =
            |terms: &mut Terms, index, bits| self.read(terms, instruction, index, bits);
        let (operator, bits) = match decoded.mnemonic() {
            Movaps | Movapd | Movups | Movupd | Movdqa | Movdqu | Movsd | Movq | Vmovaps
            | Vmovapd | Vmovups | Vmovupd | Vmovdqa | Vmovdqu | Vmovsd | Vmovq => {
                return operand(terms, last, 64);
            }
            Punpcklqdq | Movlhps | Unpcklpd => return operand(terms, 0, 64),
            Movss | Movd | Vmovss | Vmovd => return operand(terms, last, 32),
            Xorps | Xorpd | Pxor | Vxorps | Vxorpd | Vpxor => {
                // Clearing a register is no use of a call's result.
                if decoded.op_register(last - 1) == decoded.op_register(last) {
                    return Some(terms.constant(0, 64));
                }
                (Operator::Xor, 64)
            }
            Addsd | Vaddsd => (FAdd, 64),
            Subsd | Vsubsd => (FSub, 64),
            Mulsd | Vmulsd => (FMul, 64),
            Divsd | Vdivsd => (FDiv, 64),
            Addss | Vaddss => (FAdd, 32),
            Subss | Vsubss => (FSub, 32),
            Mulss | Vmulss => (FMul, 32),
            Divss | Vdivss => (FDiv, 32),
            Cvtsi2sd | Vcvtsi2sd => (IntToFloat, 64),
            Cvtsi2ss | Vcvtsi2ss => (IntToFloat, 32),
            Cvtss2sd | Vcvtss2sd => (FloatResize, 64),
            Cvtsd2ss | Vcvtsd2ss => (FloatResize, 32),
            _ => return None,
        };
        let operands = match operator {
            IntToFloat => {
                let integer = operand(terms, last, operand_bytes(decoded, last) as u8 * 8)?;
                vec![terms.resize_signed(integer, 64)]
            }
            FloatResize => vec![operand(terms, last, 96 - bits)?],
            _ => vec![operand(terms, last - 1, bits)?, operand(terms, last, bits)?],
        };
        Some(terms.apply(operator, &operands, bits))
    }

    fn opaque(&mut self, terms: &mut Terms, instruction: &Instruction) {
        let decoded = &instruction.decoded;
        let writes = |access| {
            !matches!(
                access,
                OpAccess::None | OpAccess::Read | OpAccess::CondRead | OpAccess::NoMemAccess
            )
        };
        let info = self.info.info(decoded);
        let written = info
            .used_registers()
            .iter()
            .filter(|it| writes(it.access()));
        let written: Vec<u8> = written.filter_map(|it| number(it.register())).collect();
        let writes_memory = info.used_memory().iter().any(|it| writes(it.access()));
        let has_operand = (0..decoded.op_count()).any(|it| decoded.op_kind(it) == OpKind::Memory);
        let bytes = decoded.memory_size().size() as i64;
        let enters_kernel = decoded.flow_control() != FlowControl::Next;
        if writes_memory && has_operand && bytes > 0 && !decoded.is_stack_instruction() {
            let address = self.address(terms, instruction);
            self.store(terms, address, bytes, None);
            self.step.store = None;
        }
        if writes_memory || enters_kernel || decoded.mnemonic() == Mnemonic::Mfence {
            if !has_operand
                || decoded.has_lock_prefix()
                || bytes == 0
                || decoded.mnemonic() == Mnemonic::Xchg
            {
                self.forget_shared(terms, None);
            }
            if enters_kernel {
                self.call(terms);
            }
        }
        written
            .into_iter()
            .for_each(|register| self.clobber(terms, register));
    }

    pub fn condition(&self, terms: &mut Terms, branch: &iced_x86::Instruction) -> Option<Term> {
        let flags = self.flags.filter(|_| branch.is_jcc_short_or_near())?;
        condition(terms, branch.condition_code(), flags)
    }
}

fn condition(terms: &mut Terms, code: ConditionCode, flags: Flags) -> Option<Term> {
    use ConditionCode::{a, ae, b, be, e, g, ge, l, le, ne, ns, s};
    let (result, compared) = match flags {
        Flags::Compared(left, right) => (terms.sub(left, right), Some([left, right])),
        // A sum carries if there is no room for its left operand above its right.
        Flags::Added(left, right) if matches!(code, b | ae) => {
            (terms.add(left, right), Some([terms.not(right), left]))
        }
        Flags::Added(left, right) => (terms.add(left, right), None),
        Flags::Result(result) => (result, None),
    };
    let swapped = compared.map(|[left, right]| [right, left]);
    let holds = match code {
        e | ne => terms.apply(IsZero, &[result], 1),
        s | ns => {
            let zero = terms.constant(0, terms.bits(result));
            terms.apply(SLess, &[result, zero], 1)
        }
        b | ae => terms.apply(ULess, &compared?, 1),
        a | be => terms.apply(ULess, &swapped?, 1),
        l | ge => terms.apply(SLess, &compared?, 1),
        g | le => terms.apply(SLess, &swapped?, 1),
        _ => return None,
    };
    Some(if matches!(code, ne | ns | ae | be | ge | le) {
        terms.not(holds)
    } else {
        holds
    })
}
