//! Spells a location as an expression that a user can type into gdb or lldb.

use gimli::{Operation, Register};

use super::{Form, Location, Variable};
use crate::{PartKind, Selection};

impl Variable<'_> {
    /// An expression in C for an integer or a pointer. `None` for other types, and for a location
    /// that needs more than registers, memory and plain arithmetic.
    pub fn expression_at(self, address: u64) -> Option<String> {
        let layout = Selection::whole(self.ty()?).layout();
        let [part] = &layout.parts[..] else {
            return None;
        };
        let sign = match part.kind {
            PartKind::Signed
            | PartKind::SignedCharacter
            | PartKind::Enumeration {
                is_signed: true, ..
            } => "",
            PartKind::Float | PartKind::Extended | PartKind::Variant(_) => return None,
            _ => "unsigned ",
        };
        let ty = match part.is_pointer() {
            true => "void *".to_owned(),
            false => format!("{sign}{}", integer(u64::from(part.size_bits))?),
        };
        let location = self
            .location_at(address)
            .filter(|_| part.offset_bits == 0)?;
        if let Form::Integer(value) = location.form {
            return Some(format!("({ty}){value}"));
        }
        let function = self.scope.machine_function().entry();
        let frame_base = function
            .location(gimli::DW_AT_frame_base, address)
            .and_then(Location::register);
        location.spell(&ty, frame_base)
    }
}

impl Location<'_> {
    fn spell(self, ty: &str, frame_base: Option<Register>) -> Option<String> {
        let name = |register| format!("${}", self.unit.info.architecture().register_name(register));
        let sum = |register, offset| match offset {
            0 => format!("(long){}", name(register)),
            _ => format!(
                "((long){} {} {})",
                name(register),
                if offset < 0 { '-' } else { '+' },
                i64::unsigned_abs(offset)
            ),
        };
        let mut stack: Vec<String> = Vec::new();
        for operation in self.operations() {
            let mut infix = |operator| {
                let (right, left) = (stack.pop()?, stack.pop()?);
                Some(format!("({left} {operator} {right})"))
            };
            let top = match operation {
                Operation::Register { register } if self.register().is_some() => {
                    // Above these are the vector registers, which a debugger shows as unions.
                    return (register.0 < 17).then(|| format!("({ty}){}", name(register)));
                }
                Operation::StackValue => {
                    let is_last = matches!(self.operations().last(), Some(Operation::StackValue));
                    return Some(format!("({ty}){}", stack.pop().filter(|_| is_last)?));
                }
                Operation::RegisterOffset {
                    register,
                    offset,
                    base_type,
                } if base_type.0 == 0 => sum(register, offset),
                Operation::FrameOffset { offset } => sum(frame_base?, offset),
                Operation::UnsignedConstant { value } => format!("{}L", value as i64),
                Operation::SignedConstant { value } => format!("{value}L"),
                Operation::PlusConstant { value } => format!("({} + {value})", stack.pop()?),
                Operation::Deref {
                    size, base_type, ..
                } if base_type.0 == 0 => {
                    format!(
                        "(long)*(unsigned {} *){}",
                        integer(u64::from(size) * 8)?,
                        stack.pop()?
                    )
                }
                Operation::Plus => infix("+")?,
                Operation::Minus => infix("-")?,
                Operation::Mul => infix("*")?,
                Operation::And => infix("&")?,
                Operation::Or => infix("|")?,
                Operation::Xor => infix("^")?,
                Operation::Shl => infix("<<")?,
                Operation::Shra => infix(">>")?,
                Operation::Neg => format!("(-{})", stack.pop()?),
                Operation::Not => format!("(~{})", stack.pop()?),
                _ => return None,
            };
            stack.push(top);
        }
        Some(format!("*({ty} *){}", stack.pop()?))
    }

    /// The first register that it reads and that a call may change.
    pub fn register_destroyed_by_calls(self) -> Option<String> {
        let architecture = self.unit.info.architecture();
        let register = architecture.register_destroyed_by_calls(self.operations())?;
        Some(architecture.register_name(register))
    }

    /// Whether it needs a value that a register had when the function was entered.
    pub fn has_entry_value(self) -> bool {
        !self.entry_registers().is_empty()
    }

    pub fn describes(self, bit: u64) -> bool {
        (self.pieces().iter()).any(|piece| !piece.is_implicit_pointer && piece.bits.contains(&bit))
    }

    /// Whether gdb prints `<synthetic pointer>` for this bit: in an implicit pointer, and past the last piece.
    pub fn is_synthetic_at(self, bit: u64) -> bool {
        let sizes = self.operations().filter_map(|operation| match operation {
            Operation::Piece { size_in_bits, .. } => Some(size_in_bits),
            _ => None,
        });
        sizes
            .reduce(u64::saturating_add)
            .is_some_and(|described| bit >= described)
            || (self.pieces().iter())
                .any(|piece| piece.is_implicit_pointer && piece.bits.contains(&bit))
    }
}

fn integer(size_bits: u64) -> Option<&'static str> {
    let types = [(8, "char"), (16, "short"), (32, "int"), (64, "long")];
    types
        .into_iter()
        .find_map(|(bits, name)| (bits == size_bits).then_some(name))
}
