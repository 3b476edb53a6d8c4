//! Runs an expression as a debugger would, on a little-endian target with 64-bit addresses.

use super::arithmetic::{IntegerType, Word};
use super::fragment::bit_field;
use super::{Expression, Fragment, InvalidExpression, Meaning, Op, Usage};

/// The state of a stopped program, as far as an expression asks for it. `None` means unknown.
pub trait Environment {
    /// The value of one of the record's operands.
    fn operand(&self, index: u64) -> Option<u64>;

    /// The value that the first operand had when the function was entered.
    fn entry_value(&self) -> Option<u64> {
        None
    }

    /// The 1 to 8 bytes at an address, filled up with zeros.
    fn load(&self, _address: u64, _size_bytes: u64) -> Option<u64> {
        None
    }

    /// The value of a register, by its DWARF number.
    fn register(&self, _number: u64) -> Option<u64> {
        None
    }

    /// The address of the object whose type holds the expression.
    fn object_address(&self) -> Option<u64> {
        None
    }
}

/// Operands, and nothing else.
impl<const N: usize> Environment for [u64; N] {
    fn operand(&self, index: u64) -> Option<u64> {
        self.get(usize::try_from(index).ok()?).copied()
    }
}

/// What a debugger learns about a variable, or about the expression's fragment of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Evaluated {
    /// It has this value.
    Value(u64),
    /// It is stored at this address.
    Address(u64),
    /// It is a pointer that was optimised away, to this value.
    Pointee(u64),
}

/// Why an expression has no result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum EvaluationError {
    /// LLVM rejects the expression.
    #[error("the expression is invalid: {0}")]
    Invalid(InvalidExpression),
    /// The environment does not know what this operator reads.
    #[error("what `{0}` reads is not known")]
    Unavailable(Op),
    /// The stack holds fewer values than this operator takes.
    #[error("`{0}` finds too few values on the stack")]
    StackUnderflow(Op),
    /// A divisor is zero.
    #[error("division by zero")]
    DivisionByZero,
    /// The operator involves a float, an address space, or more than 64 bits.
    #[error("`{0}` cannot be evaluated on 64-bit integers")]
    Unsupported(Op),
}

type Step<T> = Result<T, EvaluationError>;

impl Expression {
    /// Finds the variable as a debugger would, on a little-endian target with 64-bit addresses.
    pub fn evaluate(&self, usage: Usage, environment: &impl Environment) -> Step<Evaluated> {
        self.validate().map_err(EvaluationError::Invalid)?;
        let meaning = self.meaning(usage);
        let mut ops: Vec<Op> = self.ops().filter(|op| !op.is_annotation()).collect();
        if usage == Usage::Value && meaning == Meaning::Address && self.ends_in_deref() {
            ops.pop();
        }
        let mut machine = Machine {
            environment,
            stack: Vec::new(),
            lacks_operand: false,
            holds_address: usage == Usage::Declare,
        };
        if matches!(self.after_operand().next(), Some(Op::EntryValue(_))) {
            // It takes the place of the operand's present value, which is often gone.
            ops.drain(..usize::from(ops[0] == Op::Arg(0)));
        } else if !self.is_variadic() {
            // A global's constant, for one, has no operand and needs none.
            machine
                .stack
                .extend(environment.operand(0).map(Word::generic));
            machine.lacks_operand = machine.stack.is_empty();
        }
        ops.iter().try_for_each(|&op| machine.step(op))?;
        let [result] = machine.pop(ops.last().copied().unwrap_or(Op::Arg(0)))?;
        Ok(match meaning {
            Meaning::Value => Evaluated::Value(result.bits),
            Meaning::Address => Evaluated::Address(result.bits),
            Meaning::Pointee => Evaluated::Pointee(result.bits),
        })
    }
}

struct Machine<'a> {
    environment: &'a dyn Environment,
    stack: Vec<Word>,
    /// The implied operand is unknown, and so is missing from the bottom of the stack.
    lacks_operand: bool,
    /// A bit-field is still to be read from memory.
    holds_address: bool,
}

impl Machine<'_> {
    fn step(&mut self, op: Op) -> Step<()> {
        match op {
            Op::StackValue | Op::ImplicitPointer => {}
            Op::Dup => self.shuffle::<1>(op, &[0, 0])?,
            Op::Over => self.shuffle::<2>(op, &[0, 1, 0])?,
            Op::Swap => self.shuffle::<2>(op, &[1, 0])?,
            Op::Rot => self.shuffle::<3>(op, &[2, 0, 1])?,
            Op::Xderef | Op::Other(_) => return Err(EvaluationError::Unsupported(op)),
            _ => {
                let result = self.compute(op)?;
                self.stack.push(result);
            }
        }
        Ok(())
    }

    fn compute(&mut self, op: Op) -> Step<Word> {
        let environment = self.environment;
        let register_plus = |number, offset_bytes| {
            let value = environment.register(number)?;
            Some(value.wrapping_add_signed(offset_bytes))
        };
        let pushed = match op {
            Op::Lit0 => Some(0),
            Op::Constu(constant) => Some(constant),
            Op::Consts(constant) => Some(constant as u64),
            Op::Arg(index) => environment.operand(index),
            Op::EntryValue(_) => environment.entry_value(),
            Op::PushObjectAddress => environment.object_address(),
            Op::Reg(number) => environment.register(number.into()),
            Op::Regx(number) => environment.register(number),
            Op::Breg {
                register,
                offset_bytes,
            } => register_plus(register.into(), offset_bytes),
            Op::Bregx {
                register,
                offset_bytes,
            } => register_plus(register, offset_bytes),
            _ => return self.compute_from_stack(op),
        };
        pushed
            .map(Word::generic)
            .ok_or(EvaluationError::Unavailable(op))
    }

    fn compute_from_stack(&mut self, op: Op) -> Step<Word> {
        let [top] = self.pop(op)?;
        if let Some(field) = bit_field(op) {
            return self.extract(op, top, field);
        }
        match op {
            Op::Deref => self.load(op, top, 8),
            Op::DerefSize(size_bytes) => self.load(op, top, size_bytes),
            Op::PlusUconst(addend) => Ok(top.with_bits(top.bits.wrapping_add(addend))),
            Op::Neg => Ok(top.with_bits(top.bits.wrapping_neg())),
            Op::Not => Ok(top.with_bits(!top.bits)),
            Op::Abs => Ok(top.abs()),
            Op::Convert {
                size_bits,
                encoding,
            } => IntegerType::with_encoding(size_bits, encoding)
                .map(|to| top.convert(to))
                .ok_or(EvaluationError::Unsupported(op)),
            _ => {
                let [left] = self.pop(op)?;
                left.apply(op, top).ok_or(EvaluationError::DivisionByZero)
            }
        }
    }

    fn extract(&mut self, op: Op, mut from: Word, field: Fragment) -> Step<Word> {
        let is_signed = matches!(op, Op::ExtractBitsSext { .. });
        let field_type = IntegerType::new(field.size_bits, is_signed)
            .filter(|_| field.end_bits() <= 64)
            .ok_or(EvaluationError::Unsupported(op))?;
        if std::mem::take(&mut self.holds_address) {
            from = self.load(op, from, field.end_bits().div_ceil(8))?;
        }
        Ok(Word::generic(
            field_type.wrap(from.bits >> field.offset_bits),
        ))
    }

    fn load(&self, op: Op, address: Word, size_bytes: u64) -> Step<Word> {
        if !(1..=8).contains(&size_bytes) {
            return Err(EvaluationError::Unsupported(op));
        }
        let loaded = self.environment.load(address.bits, size_bytes);
        loaded
            .map(Word::generic)
            .ok_or(EvaluationError::Unavailable(op))
    }

    /// Replaces the top `N` values with those at `order`, counted from the deepest.
    fn shuffle<const N: usize>(&mut self, op: Op, order: &[usize]) -> Step<()> {
        let values = self.pop::<N>(op)?;
        self.stack.extend(order.iter().map(|&index| values[index]));
        Ok(())
    }

    fn pop<const N: usize>(&mut self, op: Op) -> Step<[Word; N]> {
        let Some(&values) = self.stack.last_chunk::<N>() else {
            return Err(if self.lacks_operand && self.stack.len() + 1 == N {
                EvaluationError::Unavailable(Op::Arg(0))
            } else {
                EvaluationError::StackUnderflow(op)
            });
        };
        self.stack.truncate(self.stack.len() - N);
        Ok(values)
    }
}
