//! What a debugger would read for a variable, from the records that a run has passed.

use dbgkeep_ir::debug::expression::{Environment, Evaluated, Expression, Fragment, Usage};
use dbgkeep_ir::{Record, RecordKind, Value};
use smallvec::SmallVec;

use crate::interpret::{Byte, Frame, Machine, Memory, is_private};
use crate::source::Variable;

/// Only so much of a variable is looked at.
const MOST_BYTES: u64 = 256;
/// A longer expression is not run. LLVM gives up salvaging at half of this.
const MOST_ELEMENTS: usize = 256;

pub(super) type Bytes = Vec<Byte>;

/// A variable in one frame.
pub(super) struct Watched<'m> {
    pub variable: Variable,
    /// It got a value since the last instruction with a line.
    pub is_fresh: bool,
    size_bytes: usize,
    pieces: SmallVec<[Piece<'m>; 1]>,
}

/// What one record says, with its operands as they were when the run passed it.
struct Piece<'m> {
    fragment: Option<Fragment>,
    value: Option<Formula<'m>>,
    /// An assign's slot, with what that held at the record. Memory is the newer once it changes.
    slot: Option<(Formula<'m>, Bytes)>,
}

struct Formula<'m> {
    expression: &'m Expression,
    usage: Usage,
    operands: SmallVec<[Bytes; 1]>,
}

impl<'m> Watched<'m> {
    pub fn new(machine: &Machine<'m>, variable: Variable) -> Self {
        let size_bits = machine.module.node(variable.node).size_bits().unwrap_or(0);
        Self {
            variable,
            is_fresh: false,
            size_bytes: size_bits.div_ceil(8).min(MOST_BYTES) as usize,
            pieces: SmallVec::new(),
        }
    }

    pub fn pass_record(&mut self, machine: &mut Machine<'m>, frame: &Frame<'m>, record: &Record) {
        let module = machine.module;
        let expression = record.expression_in(module);
        let fragment = expression.and_then(Expression::fragment);
        let Some(length) = self
            .range_of(fragment)
            .map(|range| range.len())
            .filter(|&length| length > 0)
        else {
            return self.forget(fragment);
        };
        let mut formula = |expression: Option<&'m Expression>, usage, operands: &[Value]| {
            let bytes = |&operand: &Value| {
                let value = machine.value(frame, operand);
                machine.bytes_for_debugger(frame.body.type_of(module, operand), &value)
            };
            Some(Formula {
                expression: expression.filter(|it| it.elements().len() <= MOST_ELEMENTS)?,
                usage,
                operands: operands.iter().map(bytes).collect(),
            })
        };
        let usage = if record.kind == RecordKind::Declare {
            Usage::Declare
        } else {
            Usage::Value
        };
        let value = formula(expression, usage, record.values());
        let assign = record
            .assignment
            .as_ref()
            .filter(|assign| !module.is_undef_or_poison(assign.address));
        let slot = assign.and_then(|assign| {
            formula(
                module.metadata.expression(assign.address_expression),
                Usage::Declare,
                &[assign.address],
            )
        });

        let slot = slot.map(|slot| {
            let held = slot.read(&machine.memory, length);
            (slot, held)
        });
        self.forget(fragment);
        self.pieces.push(Piece {
            fragment,
            value,
            slot,
        });
    }

    /// Of a piece that is partly overwritten, a debugger keeps nothing.
    fn forget(&mut self, fragment: Option<Fragment>) {
        self.pieces.retain(|old| {
            old.fragment
                .zip(fragment)
                .is_some_and(|(old, new)| !old.overlaps(new))
        });
    }

    /// The whole variable. What cannot be read is undefined.
    pub fn read(&self, memory: &Memory) -> Bytes {
        self.read_pieces(memory, &self.pieces)
    }

    /// Only what the latest record gives.
    pub fn read_latest(&self, memory: &Memory) -> Bytes {
        self.read_pieces(memory, &self.pieces[self.pieces.len().saturating_sub(1)..])
    }

    /// The objects in memory that the latest record reads from.
    pub fn objects(&self) -> impl Iterator<Item = u64> {
        let formulas = self.pieces.last().into_iter().flat_map(|piece| {
            piece
                .value
                .iter()
                .chain(piece.slot.iter().map(|slot| &slot.0))
        });
        let pointers = formulas
            .flat_map(|formula| &formula.operands)
            .filter_map(|operand| word(operand));
        pointers
            .filter(|&address| is_private(address))
            .map(Memory::object_of)
    }

    fn read_pieces(&self, memory: &Memory, pieces: &[Piece<'m>]) -> Bytes {
        let mut bytes = vec![Byte::UNDEFINED; self.size_bytes];
        for piece in pieces {
            let Some(range) = self.range_of(piece.fragment) else {
                continue;
            };
            let from_value = || {
                piece
                    .value
                    .as_ref()
                    .map(|value| value.read(memory, range.len()))
            };
            let from_slot = piece.slot.as_ref().and_then(|(slot, held)| {
                Some(slot.read(memory, range.len())).filter(|now| now != held)
            });
            let read = from_slot.or_else(from_value).unwrap_or_default();
            bytes[range]
                .iter_mut()
                .zip(read)
                .for_each(|(byte, read)| *byte = read);
        }
        hide_private_addresses(&mut bytes);
        bytes
    }

    /// The bytes that a fragment covers, if it starts at one.
    fn range_of(&self, fragment: Option<Fragment>) -> Option<std::ops::Range<usize>> {
        let Some(fragment) = fragment else {
            return Some(0..self.size_bytes);
        };
        let clamp = |bits: u64| (bits / 8).min(self.size_bytes as u64) as usize;
        (fragment.offset_bits % 8 == 0).then(|| {
            clamp(fragment.offset_bits)
                ..clamp(fragment.offset_bits.saturating_add(fragment.size_bits))
        })
    }
}

impl Formula<'_> {
    /// At most `length` bytes.
    fn read(&self, memory: &Memory, length: usize) -> Bytes {
        // A value as it stands may be wider than an expression can compute with, or narrower than its variable.
        if let ([operand], Usage::Value, false) =
            (&self.operands[..], self.usage, self.expression.is_complex())
        {
            return operand.iter().take(length).copied().collect();
        }
        match self.expression.evaluate(
            self.usage,
            &Stopped {
                operands: &self.operands,
                memory,
            },
        ) {
            Ok(Evaluated::Address(address)) => (0..length as u64)
                .map(|offset| memory.peek(address.wrapping_add(offset)))
                .collect(),
            Ok(Evaluated::Value(value)) => value
                .to_le_bytes()
                .into_iter()
                .take(length)
                .map(|bits| Byte { bits, undefined: 0 })
                .collect(),
            _ => Bytes::new(),
        }
    }
}

struct Stopped<'a> {
    operands: &'a [Bytes],
    memory: &'a Memory,
}

impl Environment for Stopped<'_> {
    fn operand(&self, index: u64) -> Option<u64> {
        word(self.operands.get(usize::try_from(index).ok()?)?)
    }

    fn load(&self, address: u64, size_bytes: u64) -> Option<u64> {
        word(
            &(0..size_bytes.min(8))
                .map(|offset| self.memory.peek(address.wrapping_add(offset)))
                .collect::<Bytes>(),
        )
    }
}

/// The value of one to eight bytes that are all known.
fn word(bytes: &[Byte]) -> Option<u64> {
    let is_known = (1..=8).contains(&bytes.len()) && bytes.iter().all(|byte| byte.undefined == 0);
    is_known.then(|| {
        bytes
            .iter()
            .rev()
            .fold(0, |word, byte| word << 8 | u64::from(byte.bits))
    })
}

/// They differ between the modules and mean the same. Packed structs have them at any offset.
fn hide_private_addresses(bytes: &mut [Byte]) {
    for start in 0..bytes.len().saturating_sub(7) {
        let window = &mut bytes[start..start + 8];
        if word(window).is_some_and(is_private) {
            window.fill(Byte::UNDEFINED);
        }
    }
}
