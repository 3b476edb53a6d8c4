//! Reads one of the compiler's location expressions as a term.

use gimli::Operation;

use crate::analysis::Analysis;
use crate::expression::{is_typed, operations, plain_register};
use crate::flow::{Place, State};
use crate::machine::register_value;
use crate::term::{Leaf, Operator, Term, Terms};

pub enum Meaning {
    Value(Term),
    Memory(Term),
}

/// `None` for an expression that reads unknown memory, or has an operation that we do not follow.
pub fn meaning(
    terms: &mut Terms,
    state: &State,
    analysis: &Analysis,
    expression: &[u8],
) -> Option<Meaning> {
    if let Some(register) = plain_register(expression) {
        return register_value(terms, state, register).map(Meaning::Value);
    }
    let mut stack: Vec<Term> = Vec::new();
    // A value of a narrower type is kept extended. Only another conversion keeps it within its type.
    for operation in operations(expression) {
        let value = match operation?.0 {
            Operation::StackValue => return stack.pop().map(Meaning::Value),
            Operation::Convert { base_type } => {
                let ty = analysis
                    .program
                    .unit
                    .integer_types
                    .get(&base_type.0)
                    .filter(|it| it.bits <= 64)?;
                let operator = if ty.is_signed {
                    Operator::SExt
                } else {
                    Operator::ZExt
                };
                let narrow = terms.resize(stack.pop()?, ty.bits);
                terms.apply(operator, &[narrow], 64)
            }
            Operation::Neg => terms.scale(stack.pop()?, u64::MAX),
            Operation::ImplicitValue { data } if data.len() <= 8 => {
                let value = data
                    .iter()
                    .rev()
                    .fold(0, |value, &byte| value << 8 | u64::from(byte));
                return Some(Meaning::Value(terms.constant(value, 64)));
            }
            Operation::UnsignedConstant { value } => terms.constant(value, 64),
            Operation::SignedConstant { value } => terms.constant(value as u64, 64),
            Operation::CallFrameCFA => terms.leaf(Leaf::Frame),
            Operation::RegisterOffset {
                register,
                offset,
                base_type,
            } if base_type.0 == 0 => {
                let value = register_value(terms, state, register.0.try_into().ok()?)?;
                terms.offset(value, offset)
            }
            Operation::FrameOffset { offset } => {
                let frame_base = Some(analysis.function.frame_base.as_slice());
                let (Meaning::Value(base) | Meaning::Memory(base)) = meaning(
                    terms,
                    state,
                    analysis,
                    frame_base.filter(|&it| it != expression)?,
                )?;
                terms.offset(base, offset)
            }
            Operation::EntryValue { expression } => {
                terms.leaf(Leaf::Entry(plain_register(expression.slice())?))
            }
            Operation::Deref {
                size: size @ 1..=8,
                base_type,
                ..
            } if base_type.0 == 0 => {
                let place = Place::of(terms, stack.pop()?);
                let value = state.read(terms, place, size)?;
                terms.resize(value, 64)
            }
            Operation::PlusConstant { value } => terms.offset(stack.pop()?, value as i64),
            Operation::Not => terms.not(stack.pop()?),
            operation => {
                let (right, left) = (stack.pop()?, stack.pop()?);
                match operation {
                    Operation::Plus => terms.add(left, right),
                    Operation::Minus => terms.sub(left, right),
                    Operation::Mul => terms.binary(Operator::Mul, left, right),
                    Operation::And => terms.binary(Operator::And, left, right),
                    Operation::Or => terms.binary(Operator::Or, left, right),
                    Operation::Xor => terms.binary(Operator::Xor, left, right),
                    Operation::Shl => terms.binary(Operator::Shl, left, right),
                    Operation::Shr if !is_typed(expression) => {
                        terms.binary(Operator::LShr, left, right)
                    }
                    _ => return None,
                }
            }
        };
        stack.push(value);
    }
    stack.pop().map(Meaning::Memory)
}

impl Meaning {
    /// The value of `bytes` bytes, `skipped` bytes into the piece.
    pub fn read(&self, terms: &mut Terms, state: &State, skipped: i64, bytes: u8) -> Option<Term> {
        match *self {
            Self::Value(value) => (skipped + i64::from(bytes) <= 8)
                .then(|| terms.extract(value, skipped as u8 * 8, bytes * 8)),
            Self::Memory(address) => {
                let place = Place::of(terms, address).plus(skipped);
                state.read(terms, place, bytes)
            }
        }
    }
}
