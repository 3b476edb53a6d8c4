//! Where a value is kept: a constant, one expression, or a list of them by address.

use std::fmt;
use std::ops::Range;

use gimli::{AttributeValue, DwAt, Expression, LocListIter, Operation};

use super::RegisterSet;
use crate::Reader;
use crate::debug_info::Unit;
use crate::entry::{Entry, Value};

/// How to find a variable's value at some address.
#[derive(Clone, Copy)]
pub struct Location<'a> {
    pub(crate) unit: Unit<'a>,
    pub(crate) form: Form<'a>,
}

#[derive(Clone, Copy)]
pub(crate) enum Form<'a> {
    Expression(Expression<Reader<'a>>),
    Integer(i128),
    Bytes(&'a [u8]),
}

pub(crate) enum Locations<'a> {
    None,
    Everywhere(Form<'a>),
    List(LocListIter<Reader<'a>>),
}

/// A run of a variable's bits that one part of an expression describes.
pub(crate) struct Piece {
    pub bits: Range<u64>,
    pub is_implicit_pointer: bool,
}

impl<'a> Locations<'a> {
    pub fn of_variable(entry: Entry<'a>) -> gimli::Result<Self> {
        if let Some(value) = entry.attribute(gimli::DW_AT_location) {
            return Self::of_value(entry.unit, value);
        }
        let constant = entry.attribute(gimli::DW_AT_const_value);
        let form = constant.and_then(|value| constant_form(entry.unit, value));
        Ok(form.map_or(Self::None, Self::Everywhere))
    }

    fn of_value(unit: Unit<'a>, value: Value<'a>) -> gimli::Result<Self> {
        if let Some(expression) = value.exprloc_value() {
            return Ok(Self::Everywhere(Form::Expression(expression)));
        }
        let list = unit.gimli().attr_locations(value)?;
        Ok(list.map_or(Self::None, Self::List))
    }

    pub fn at(self, unit: Unit<'a>, address: u64) -> Option<Location<'a>> {
        let form = match self {
            Self::None => return None,
            Self::Everywhere(form) => form,
            Self::List(list) => {
                // DWARF 5's default entry holds only where no other does, wherever it stands.
                let mut default = None;
                let mut entries = list.map_while(Result::ok).filter(|entry| {
                    let is_default = (entry.range.begin, entry.range.end) == (0, u64::MAX);
                    default = is_default.then_some(*entry).or(default);
                    !is_default
                });
                let entry = entries.find(|at| (at.range.begin..at.range.end).contains(&address));
                Form::Expression(entry.or(default)?.data)
            }
        };
        Some(Location { unit, form }).filter(|location| !location.is_empty())
    }
}

impl<'a> Entry<'a> {
    pub(crate) fn location(self, name: DwAt, address: u64) -> Option<Location<'a>> {
        let locations = Locations::of_value(self.unit, self.attribute(name)?).ok()?;
        locations.at(self.unit, address)
    }
}

fn constant_form<'a>(unit: Unit<'a>, value: Value<'a>) -> Option<Form<'a>> {
    Some(match value {
        AttributeValue::Sdata(signed) => Form::Integer(signed.into()),
        AttributeValue::Data16(wide) => Form::Integer(wide as i128),
        AttributeValue::Block(bytes) => Form::Bytes(bytes.slice()),
        other => match other.udata_value() {
            Some(unsigned) => Form::Integer(unsigned.into()),
            None => Form::Bytes(unit.gimli().attr_string(other).ok()?.slice()),
        },
    })
}

impl<'a> Location<'a> {
    /// The DWARF expression; `None` for a constant.
    pub fn expression(self) -> Option<&'a [u8]> {
        match self.form {
            Form::Expression(expression) => Some(expression.0.slice()),
            _ => None,
        }
    }

    /// An empty expression says that the value is nowhere.
    pub(crate) fn is_empty(self) -> bool {
        self.expression().is_some_and(<[u8]>::is_empty)
    }

    /// The offset from the frame base, for a location that starts from there.
    pub fn frame_offset(self) -> Option<i64> {
        match self.operations().next()? {
            Operation::FrameOffset { offset } => Some(offset),
            _ => None,
        }
    }

    /// Whether this is a fixed or a thread-local address, as that of a `static` is.
    pub fn is_static(self) -> bool {
        self.static_address().is_some() || self.operations().any(|it| it == Operation::TLS)
    }

    /// The address in the file with which the location, or its first piece that has one, starts.
    pub fn static_address(self) -> Option<u64> {
        let mut operations = self.operations();
        match operations.find(|operation| !matches!(operation, Operation::Piece { .. }))? {
            Operation::Address { address } => Some(address),
            Operation::AddressIndex { index } => self.unit.gimli().address(index).ok(),
            _ => None,
        }
    }

    /// The register, for a location that is nothing but one.
    pub(crate) fn register(self) -> Option<gimli::Register> {
        let mut operations = self.operations();
        match (operations.next()?, operations.next()) {
            (Operation::Register { register }, None) => Some(register),
            _ => None,
        }
    }

    #[inline]
    pub(crate) fn entry_registers(self) -> RegisterSet {
        match self.form {
            Form::Expression(expression) => {
                entry_registers(expression, self.unit.gimli().encoding())
            }
            _ => RegisterSet::default(),
        }
    }

    /// The pieces that have a description.
    pub(crate) fn pieces(self) -> Vec<Piece> {
        let mut pieces = Vec::new();
        let mut start = 0u64;
        let mut last = matches!(self.form, Form::Integer(_) | Form::Bytes(_)).then_some(false);
        for operation in self.operations() {
            if let Operation::Piece { size_in_bits, .. } = operation {
                let bits = start..start.saturating_add(size_in_bits);
                start = bits.end;
                pieces.extend(last.take().map(|implicit| Piece::new(bits, implicit)));
            } else {
                last = Some(matches!(operation, Operation::ImplicitPointer { .. }));
            }
        }
        pieces.extend(last.map(|implicit| Piece::new(start..u64::MAX, implicit)));
        pieces
    }

    pub(crate) fn operations(self) -> impl Iterator<Item = Operation<Reader<'a>>> {
        let bytes = Reader::new(self.expression().unwrap_or_default(), gimli::LittleEndian);
        let operations = Expression(bytes).operations(self.unit.gimli().encoding());
        operations.map_while(Result::ok)
    }
}

impl Piece {
    fn new(bits: Range<u64>, is_implicit_pointer: bool) -> Self {
        Self {
            bits,
            is_implicit_pointer,
        }
    }
}

/// Says in a few words where the value is.
impl fmt::Display for Location<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = |register| self.unit.info.architecture().register_name(register);
        let operations: Vec<_> = self.operations().collect();
        match operations[..] {
            [] => write!(f, "a constant"),
            [Operation::Register { register }] => write!(f, "register {}", name(register)),
            [Operation::FrameOffset { offset }] => write!(f, "memory at frame base{offset:+}"),
            [
                Operation::RegisterOffset {
                    register, offset, ..
                },
            ] => write!(f, "memory at {}{offset:+}", name(register)),
            [.., Operation::Piece { .. }] => write!(f, "pieces"),
            [Operation::EntryValue { .. }, ..] => write!(f, "an entry value"),
            [Operation::ImplicitPointer { .. }] => write!(f, "an implicit pointer"),
            [_] if self.is_static() => write!(f, "static memory"),
            _ => write!(f, "a computed value"),
        }
    }
}

impl crate::Architecture {
    pub(crate) fn register_name(self, register: gimli::Register) -> String {
        let name = match self {
            Self::X86_64 => gimli::X86_64::register_name(register),
            Self::AArch64 => gimli::AArch64::register_name(register),
            Self::Other => None,
        };
        name.map_or_else(|| register.0.to_string(), str::to_lowercase)
    }
}

/// The registers whose values on entry to the function an expression needs.
#[inline]
fn entry_registers(expression: Expression<Reader>, encoding: gimli::Encoding) -> RegisterSet {
    let mut registers = RegisterSet::default();
    let opcodes = [gimli::DW_OP_entry_value.0, gimli::DW_OP_GNU_entry_value.0];
    // Few expressions hold either byte, and the rest need no parsing.
    if !expression.0.iter().any(|byte| opcodes.contains(byte)) {
        return registers;
    }
    for operation in expression.operations(encoding).map_while(Result::ok) {
        if let Operation::EntryValue { mut expression } = operation
            && let Ok(Operation::Register { register } | Operation::RegisterOffset { register, .. }) =
                Operation::parse(&mut expression, encoding)
        {
            registers.insert(register);
        }
    }
    registers
}
