//! Runs a DWARF expression in a frame, to find where each piece of a value is.

use gimli::{DwOp, Expression, Operation, Reader as _, Register, UnitOffset};
use smallvec::{SmallVec, smallvec};

use super::debugger::{Debugger, Failure, ReadError, known};
use super::frame::MachineFrame;
use super::number::{Class, Number, NumberType, little_endian};
use crate::debug_info::Unit;
use crate::entry::Entry;
use crate::source::{Form, FunctionKey};
use crate::{Location, Reader, Type};

/// An expression can loop.
const MAX_STEPS: u32 = 10_000;
/// Entry values lead from caller to caller, and a damaged frame base to itself.
const MAX_NESTING: u32 = 64;

const UNKNOWN_TO_LLDB: [DwOp; 11] = [
    gimli::DW_OP_implicit_pointer,
    gimli::DW_OP_GNU_implicit_pointer,
    gimli::DW_OP_regval_type,
    gimli::DW_OP_const_type,
    gimli::DW_OP_deref_type,
    gimli::DW_OP_reinterpret,
    gimli::DW_OP_bit_piece,
    gimli::DW_OP_GNU_regval_type,
    gimli::DW_OP_GNU_const_type,
    gimli::DW_OP_GNU_deref_type,
    gimli::DW_OP_GNU_reinterpret,
];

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

#[derive(Clone, Copy)]
pub(super) struct Piece<'a> {
    pub place: Place<'a>,
    pub size_bits: u64,
    pub skip_bits: u64,
}

/// Most values are in one place.
pub(super) type Pieces<'a> = SmallVec<[Piece<'a>; 1]>;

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
    is_lldb: bool,
    stack: SmallVec<[Number; 2]>,
    /// Set by an operation that says the value is somewhere other than in memory.
    place: Option<Place<'a>>,
    pieces: Pieces<'a>,
}

impl<'a> MachineFrame<'a> {
    pub(super) fn pieces(
        &self,
        location: Location<'a>,
        effort: &mut Effort,
    ) -> Result<Pieces<'a>, Failure> {
        let place = match location.form {
            Form::Bytes(bytes) => Place::Bytes(bytes),
            Form::Integer(value) => Place::Number(Number::constant(value, self.debugger)),
            Form::Expression(_) if effort.nesting == MAX_NESTING => {
                return Err(Failure::Unavailable);
            }
            // Nearly every variable of an unoptimised build.
            Form::Expression(_) if let Some(offset) = location.sole_frame_offset() => {
                effort.nesting += 1;
                let base = self.base(effort);
                effort.nesting -= 1;
                Place::Memory(base?.wrapping_add_signed(offset))
            }
            Form::Expression(expression) => {
                effort.nesting += 1;
                let evaluation = Evaluation {
                    frame: self,
                    effort,
                    unit: location.unit,
                    is_lldb: self.debugger == Some(Debugger::Lldb),
                    stack: SmallVec::new(),
                    place: None,
                    pieces: SmallVec::new(),
                };
                let pieces = evaluation.run(expression);
                effort.nesting -= 1;
                return pieces;
            }
        };
        Ok(smallvec![Piece::whole(place)])
    }

    /// The result of an expression that stands for a number: a frame base or an argument.
    fn number(&self, location: Location<'a>, effort: &mut Effort) -> Result<Number, Failure> {
        match self.pieces(location, effort)?.first().map(|at| at.place) {
            Some(Place::Number(number)) => Ok(number),
            Some(Place::Memory(address)) => Ok(Number::generic(address)),
            Some(Place::Register(register)) => {
                Ok(NumberType::GENERIC.with_bits(known(self.register(register))?))
            }
            _ => Err(Failure::Unavailable),
        }
    }

    fn base(&self, effort: &mut Effort) -> Result<u64, Failure> {
        if let Some(&base) = self.base.get() {
            return Ok(base);
        }
        let function = known(self.info.function_at(self.address))?.entry();
        let location = known(function.location(gimli::DW_AT_frame_base, self.address))?;
        let base = self.number(location, effort)?.bits as u64;
        Ok(*self.base.get_or_init(|| base))
    }

    /// What a register held on entry, according to the call site in the caller.
    fn entry_value(&self, register: Register, effort: &mut Effort) -> Result<Number, Failure> {
        let function = known(self.info.function_at(self.address))?;
        let caller = known(self.caller())?;
        let call = known(caller.info.call_site(caller.address.wrapping_add(1)))?;
        let (_, value) = known(call.arguments().find(|&(held_in, _)| held_in == register))?;
        let calls_this = match call.callee() {
            Some(callee) => FunctionKey::of(callee) == FunctionKey::of(function.entry()),
            None => {
                let target = caller.number(known(call.target())?, effort)?.bits as u64;
                function.entry_address() == Some(target.wrapping_sub(self.load_bias))
            }
        };
        // lldb does not ask whether the call site may be that of an earlier activation.
        let is_ambiguous =
            || self.debugger != Some(Debugger::Lldb) && function.may_tail_call_itself();
        known((calls_this && !is_ambiguous()).then_some(()))?;
        caller.number(value, effort)
    }
}

impl Location<'_> {
    /// The offset, if the expression is nothing but `DW_OP_fbreg`.
    pub(super) fn sole_frame_offset(self) -> Option<i64> {
        let (&opcode, operand) = self.expression()?.split_first()?;
        (opcode == gimli::DW_OP_fbreg.0).then_some(())?;
        let mut rest = Reader::new(operand, gimli::LittleEndian);
        rest.read_sleb128().ok().filter(|_| rest.is_empty())
    }
}

impl Place<'_> {
    pub fn address(self) -> Option<u64> {
        match self {
            Self::Memory(address) => Some(address),
            _ => None,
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

    /// Whether it comes from an expression without `DW_OP_piece`.
    pub fn is_whole(self) -> bool {
        self.size_bits == u64::MAX
    }
}

impl<'a> Evaluation<'a, '_> {
    fn run(mut self, expression: Expression<Reader<'a>>) -> Result<Pieces<'a>, Failure> {
        let mut rest = expression.0;
        while let Some(opcode) = rest.first().copied().map(DwOp) {
            self.effort.steps += 1;
            known((self.effort.steps < MAX_STEPS).then_some(()))?;
            let operation = Operation::parse(&mut rest, self.unit.gimli().encoding());
            // gdb reads a few operators that gimli does not, so this is not known to be an error.
            let operation = known(operation.ok())?;
            self.check(opcode, &operation)?;
            let distance = match operation {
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
            return match self.take_place() {
                Place::Nowhere => Err(Failure::Unavailable),
                place => Ok(smallvec![Piece::whole(place)]),
            };
        }
        Ok(self.pieces)
    }

    /// Refuses what the debugger refuses.
    fn check(&mut self, opcode: DwOp, operation: &Operation<Reader<'a>>) -> Result<(), Failure> {
        // That lldb lacks an operator is no fault of the debug info, so the value is just missing.
        known((!self.is_lldb || !UNKNOWN_TO_LLDB.contains(&opcode)).then_some(()))?;
        match self.place {
            None => {}
            Some(_) if matches!(operation, Operation::Piece { .. }) => {}
            Some(Place::Register(register)) if self.is_lldb => {
                let value = known(self.frame.register(register))?;
                self.stack.push(self.word_type().with_bits(value));
                self.place = None;
            }
            Some(Place::Number(number)) if self.is_lldb => {
                self.stack.push(number);
                self.place = None;
            }
            Some(_) => return Err(ReadError::Malformed.into()),
        }
        Ok(())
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
        let (frame, word_type) = (self.frame, self.word_type());
        let word = |value: u64| word_type.with_bits(value.into());
        let indexed = |index| known(self.unit.gimli().address(index).ok());
        Ok(match *operation {
            // `DW_OP_lit0` to `DW_OP_lit31`, which lldb takes for signed too.
            Operation::UnsignedConstant {
                value: value @ ..32,
            } => Number::generic(value),
            Operation::UnsignedConstant { value } => word(value),
            Operation::SignedConstant { value } => Number::generic(value as u64),
            Operation::Address { address } => word(address.wrapping_add(frame.load_bias)),
            Operation::AddressIndex { index } => {
                word(indexed(index)?.wrapping_add(frame.load_bias))
            }
            Operation::ConstantIndex { index } => word(indexed(index)?),
            Operation::TLS => {
                let block = known(frame.machine.thread_local_block(frame.load_bias))?;
                word(block.wrapping_add(self.pop()?.bits as u64))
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
                word(frame.base(self.effort)?.wrapping_add_signed(offset))
            }
            Operation::CallFrameCFA => word(known(frame.canonical_address())?),
            // Our targets have one address space, and gdb refuses to name another.
            Operation::Deref { space: true, .. } => return Err(ReadError::AddressSpace.into()),
            Operation::Deref {
                base_type, size, ..
            } => {
                let ty = self.number_type(base_type)?;
                // clang 16 loads 16 bytes for a spilled float.
                if u32::from(size) * 8 > ty.size_bits {
                    return Err(ReadError::WideLoad.into());
                }
                let mut bytes = [0; 16];
                frame.memory(self.pop()?.bits as u64, &mut bytes[..size.into()])?;
                ty.with_bits(u128::from_le_bytes(bytes))
            }
            Operation::EntryValue { expression } => {
                let inner = Location {
                    unit: self.unit,
                    form: Form::Expression(Expression(expression)),
                };
                let value = frame.entry_value(known(inner.register())?, self.effort)?;
                match value.ty == NumberType::GENERIC {
                    true => word(value.bits as u64),
                    false => value,
                }
            }
            Operation::Convert { base_type } => {
                let (number, ty) = (self.pop()?, self.number_type(base_type)?);
                match self.is_lldb {
                    true => number.convert_as_lldb(ty),
                    false => number.convert(ty),
                }
            }
            Operation::Reinterpret { base_type } => {
                let (number, ty) = (self.pop()?, self.number_type(base_type)?);
                if ty.size_bits != number.ty.size_bits {
                    return Err(ReadError::MixedTypes.into());
                }
                ty.with_bits(number.bits)
            }
            Operation::Neg | Operation::Abs | Operation::Not | Operation::PlusConstant { .. } => {
                self.pop()?.unary(operation)?
            }
            _ if Number::is_binary(operation) => {
                let (right, left) = (self.pop()?, self.pop()?);
                match self.is_lldb {
                    true => left.binary_as_lldb(operation, right)?,
                    false => left.binary(operation, right)?,
                }
            }
            _ => return Err(Failure::Unavailable),
        })
    }

    /// The type of an address, a register or a word of memory. In lldb these are unsigned.
    fn word_type(&self) -> NumberType {
        match self.is_lldb {
            true => NumberType::UNSIGNED_WORD,
            false => NumberType::GENERIC,
        }
    }

    fn number_type(&self, offset: UnitOffset) -> Result<NumberType, Failure> {
        if offset.0 == 0 {
            return Ok(self.word_type());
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

    fn pop(&mut self) -> Result<Number, ReadError> {
        self.stack.pop().ok_or(ReadError::StackUnderflow)
    }

    fn top(&mut self, count: usize) -> Result<&mut [Number], ReadError> {
        let start = self.stack.len().checked_sub(count);
        Ok(&mut self.stack[start.ok_or(ReadError::StackUnderflow)?..])
    }
}
