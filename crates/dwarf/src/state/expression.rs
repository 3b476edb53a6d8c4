//! Runs a DWARF expression in a frame, to find where each piece of a value is.

use gimli::{Expression, Operation, Reader as _, Register, UnitOffset};

use super::MachineFrame;
use super::number::{Class, Number, NumberType};
use crate::debug_info::Unit;
use crate::entry::Entry;
use crate::source::Form;
use crate::{Location, Reader, Type};

/// An expression can loop.
const MAX_STEPS: u32 = 10_000;
/// Entry values lead from caller to caller, and a damaged frame base to itself.
const MAX_NESTING: u32 = 64;

pub(super) enum Failure {
    Unavailable,
    BadAddress(u64),
}

#[derive(Clone, Copy)]
pub(super) enum Place<'a> {
    Nowhere,
    Memory(u64),
    Register(Register),
    Number(Number),
    Bytes(&'a [u8]),
    /// A pointer that has no value, to a variable that has one.
    Target(Entry<'a>, i64),
}

pub(super) struct Piece<'a> {
    pub place: Place<'a>,
    pub size_bits: u64,
    pub skip_bits: u64,
}

/// What nested evaluations share, so that together they stay bounded.
#[derive(Default)]
pub(super) struct Effort {
    steps: u32,
    nesting: u32,
}

struct Evaluation<'a, 'e> {
    frame: &'e MachineFrame<'a>,
    effort: &'e mut Effort,
    unit: Unit<'a>,
    stack: Vec<Number>,
    /// Set by an operation that says the value is somewhere other than in memory.
    place: Option<Place<'a>>,
    pieces: Vec<Piece<'a>>,
}

impl<'a> MachineFrame<'a> {
    pub(super) fn pieces(
        &self,
        location: Location<'a>,
        effort: &mut Effort,
    ) -> Result<Vec<Piece<'a>>, Failure> {
        let place = match location.form {
            Form::Bytes(bytes) => Place::Bytes(bytes),
            Form::Integer(value) => Place::Number(Number {
                bits: value as u128,
                ty: NumberType {
                    size_bits: 128,
                    class: Class::Signed,
                },
            }),
            Form::Expression(_) if effort.nesting == MAX_NESTING => Place::Nowhere,
            Form::Expression(expression) => {
                effort.nesting += 1;
                let evaluation = Evaluation {
                    frame: self,
                    effort,
                    unit: location.unit,
                    stack: Vec::new(),
                    place: None,
                    pieces: Vec::new(),
                };
                let pieces = evaluation.run(expression);
                effort.nesting -= 1;
                return pieces;
            }
        };
        Ok(vec![Piece::whole(place)])
    }

    /// The result of an expression that stands for a number: a frame base or an argument.
    pub(super) fn number(
        &self,
        location: Location<'a>,
        effort: &mut Effort,
    ) -> Result<Number, Failure> {
        match self.pieces(location, effort)?.first().map(|at| at.place) {
            Some(Place::Number(number)) => Ok(number),
            Some(Place::Memory(address)) => Ok(Number::generic(address)),
            Some(Place::Register(register)) => {
                Ok(NumberType::GENERIC.with_bits(known(self.register(register))?))
            }
            _ => Err(Failure::Unavailable),
        }
    }
}

impl<'a> Piece<'a> {
    pub fn whole(place: Place<'a>) -> Self {
        Self {
            place,
            size_bits: u64::MAX,
            skip_bits: 0,
        }
    }
}

impl<'a> Evaluation<'a, '_> {
    fn run(mut self, expression: Expression<Reader<'a>>) -> Result<Vec<Piece<'a>>, Failure> {
        let mut rest = expression.0;
        while !rest.is_empty() {
            self.effort.steps += 1;
            known((self.effort.steps < MAX_STEPS).then_some(()))?;
            let operation = Operation::parse(&mut rest, self.unit.gimli().encoding());
            let distance = match known(operation.ok())? {
                Operation::Skip { target } => target,
                Operation::Bra { target } if self.pop()?.bits != 0 => target,
                Operation::Bra { .. } => continue,
                operation => {
                    self.apply(&operation)?;
                    continue;
                }
            };
            let target = (expression.0.len() - rest.len()).checked_add_signed(distance.into());
            rest = expression.0;
            known(rest.skip(known(target)?).ok())?;
        }
        if self.pieces.is_empty() {
            return Ok(vec![Piece::whole(self.take_place())]);
        }
        Ok(self.pieces)
    }

    /// Operations that name a place or rearrange the stack.
    fn apply(&mut self, operation: &Operation<Reader<'a>>) -> Result<(), Failure> {
        match *operation {
            Operation::Nop => {}
            Operation::Register { register } => self.place = Some(Place::Register(register)),
            Operation::StackValue => self.place = Some(Place::Number(self.pop()?)),
            Operation::ImplicitValue { data } => self.place = Some(Place::Bytes(data.slice())),
            Operation::ImplicitPointer { value, byte_offset } => {
                let target = known(self.unit.entry_in_section(value))?;
                self.place = Some(Place::Target(target, byte_offset));
            }
            Operation::Piece {
                size_in_bits,
                bit_offset,
            } => {
                let place = self.take_place();
                self.pieces.push(Piece {
                    place,
                    size_bits: size_in_bits,
                    skip_bits: bit_offset.unwrap_or(0),
                });
            }
            Operation::Drop => self.pop().map(drop)?,
            Operation::Swap => self.top(2)?.rotate_right(1),
            Operation::Rot => self.top(3)?.rotate_right(1),
            _ => {
                let result = self.compute(operation)?;
                self.stack.push(result);
            }
        }
        Ok(())
    }

    /// Operations that push one number.
    fn compute(&mut self, operation: &Operation<Reader<'a>>) -> Result<Number, Failure> {
        let frame = self.frame;
        let loaded = |address: u64| Number::generic(address.wrapping_add(frame.load_bias()));
        Ok(match *operation {
            Operation::UnsignedConstant { value } => Number::generic(value),
            Operation::SignedConstant { value } => Number::generic(value as u64),
            Operation::Address { address } => loaded(address),
            Operation::AddressIndex { index } => {
                loaded(known(self.unit.gimli().address(index).ok())?)
            }
            Operation::TypedLiteral { base_type, value } => self
                .number_type(base_type)?
                .with_bits(little_endian(&value)),
            Operation::Pick { index } => self.top(usize::from(index) + 1)?[0],
            Operation::RegisterOffset {
                register,
                offset,
                base_type,
            } => {
                let value = known(frame.register(register))?;
                (self.number_type(base_type)?).with_bits(value.wrapping_add_signed(offset.into()))
            }
            Operation::FrameOffset { offset } => {
                Number::generic(frame.base(self.effort)?.wrapping_add_signed(offset))
            }
            Operation::CallFrameCFA => Number::generic(known(frame.canonical_address())?),
            // Our targets have one address space, and gdb refuses to name another.
            Operation::Deref { space: true, .. } => return Err(Failure::Unavailable),
            Operation::Deref {
                base_type, size, ..
            } => {
                let ty = self.number_type(base_type)?;
                // clang 16 loads 16 bytes for a spilled float, and gdb refuses that.
                known((u32::from(size) * 8 <= ty.size_bits).then_some(()))?;
                let bytes = frame.memory(self.pop()?.bits as u64, size.into())?;
                ty.with_bits(little_endian(&bytes))
            }
            Operation::EntryValue { expression } => {
                let inner = Location {
                    unit: self.unit,
                    form: Form::Expression(Expression(expression)),
                };
                frame.entry_value(known(inner.register())?, self.effort)?
            }
            Operation::Convert { base_type } => self.pop()?.convert(self.number_type(base_type)?),
            Operation::Reinterpret { base_type } => {
                let (number, ty) = (self.pop()?, self.number_type(base_type)?);
                known((ty.size_bits == number.ty.size_bits).then(|| ty.with_bits(number.bits)))?
            }
            Operation::Neg | Operation::Abs | Operation::Not | Operation::PlusConstant { .. } => {
                known(self.pop()?.unary(operation))?
            }
            _ => {
                let right = self.pop()?;
                known(self.pop()?.binary(operation, right))?
            }
        })
    }

    fn number_type(&self, offset: UnitOffset) -> Result<NumberType, Failure> {
        if offset.0 == 0 {
            return Ok(NumberType::GENERIC);
        }
        let ty = Type::at(self.unit.entry(offset));
        let size_bytes = known(ty.size_bytes().filter(|size| (1..=16).contains(size)))?;
        let class = match known(ty.encoding())? {
            gimli::DW_ATE_signed | gimli::DW_ATE_signed_char => Class::Signed,
            gimli::DW_ATE_float => known(matches!(size_bytes, 4 | 8).then_some(Class::Float))?,
            _ => Class::Unsigned,
        };
        Ok(NumberType {
            size_bits: size_bytes as u32 * 8,
            class,
        })
    }

    fn take_place(&mut self) -> Place<'a> {
        let place =
            (self.place.take()).or_else(|| Some(Place::Memory(self.stack.pop()?.bits as u64)));
        // gdb reads nothing that an earlier piece left behind as an address.
        self.stack.clear();
        place.unwrap_or(Place::Nowhere)
    }

    fn pop(&mut self) -> Result<Number, Failure> {
        known(self.stack.pop())
    }

    fn top(&mut self, count: usize) -> Result<&mut [Number], Failure> {
        let start = known(self.stack.len().checked_sub(count))?;
        Ok(&mut self.stack[start..])
    }
}

pub(super) fn known<T>(value: Option<T>) -> Result<T, Failure> {
    value.ok_or(Failure::Unavailable)
}

pub(crate) fn little_endian(bytes: &[u8]) -> u128 {
    (bytes.iter().rev()).fold(0, |value, &byte| value << 8 | u128::from(byte))
}
