//! Decodes the instructions that move bits unchanged, or add a constant to an address.

use smallvec::SmallVec;

use super::shape::{Indexing, Shape};
use super::{Architecture, Decoder, Register, Root};
use crate::{Instruction, MachineFunction, Operand};

/// A base register and a constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Address {
    pub base: Register,
    pub offset_bytes: i64,
}

/// Part of what an instruction does. All of its moves read the state before it.
///
/// A register here is just the bits that move: the low byte of `$eax` for a `MOVZX32rr8`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Move {
    Copy {
        to: Register,
        from: Register,
    },
    /// `to` becomes the address.
    Point {
        to: Register,
        at: Address,
    },
    /// `to` is rounded down to a power of two.
    Align {
        to: Register,
    },
    /// The address is `None` if it is more than a base and a constant.
    Load {
        to: Register,
        address: Option<Address>,
    },
    Store {
        from: Option<Register>,
        address: Option<Address>,
        size_bits: Option<u16>,
    },
}

impl Move {
    /// The root that becomes another plus a number of bytes, as `(to, from, bytes)`.
    pub fn as_offset(self) -> Option<(Root, Root, i64)> {
        match self {
            Self::Copy { to, from } if to.size_bits == 64 => Some((to.root, from.root, 0)),
            Self::Point { to, at } => Some((to.root, at.base.root, at.offset_bytes)),
            _ => None,
        }
    }
}

type Moves = SmallVec<[Move; 3]>;

impl Decoder {
    /// What is known of an instruction beyond the registers that it defines.
    #[inline]
    pub fn moves(
        &self,
        function: &MachineFunction,
        instruction: &Instruction,
    ) -> SmallVec<[Move; 3]> {
        let (opcode, mut moves) = (self.opcode(instruction), Moves::new());
        let operands = Operands {
            decoder: self,
            all: function.operands(instruction),
        };
        let is_decoded = opcode
            .moves
            .and_then(|(shape, bits)| operands.decode(shape, bits, &mut moves));
        if is_decoded.is_none() && opcode.may_store && !opcode.is_call {
            let address = (0..operands.all.len()).find_map(|index| operands.x86_address(index));
            moves.push(Move::Store {
                from: None,
                address,
                size_bits: None,
            });
        }
        moves
    }
}

struct Operands<'a> {
    decoder: &'a Decoder,
    all: &'a [Operand],
}

impl Operands<'_> {
    fn register(&self, index: usize) -> Option<Register> {
        self.decoder.register(*self.all.get(index)?)
    }

    fn low_bits(&self, index: usize, size_bits: u16) -> Option<Register> {
        let register = self
            .register(index)
            .filter(|register| register.size_bits >= size_bits)?;
        Some(Register {
            size_bits,
            ..register
        })
    }

    fn immediate(&self, index: usize) -> Option<i64> {
        match self.all.get(index)? {
            &Operand::Immediate(value) => Some(value),
            _ => None,
        }
    }

    /// Base, scale, index, displacement and segment.
    fn x86_address(&self, first: usize) -> Option<Address> {
        use Operand::{Immediate, NoRegister};
        let is_x86 = self.decoder.target.architecture == Architecture::X86_64;
        match *self.all.get(first + 1..first + 5)? {
            [
                Immediate(_),
                NoRegister,
                Immediate(offset_bytes),
                NoRegister,
            ] if is_x86 => Some(Address {
                base: self.low_bits(first, 64)?,
                offset_bytes,
            }),
            _ => None,
        }
    }

    fn copy(&self, from: usize, bits: u16) -> Option<Move> {
        Some(Move::Copy {
            to: self.low_bits(0, bits)?,
            from: self.low_bits(from, bits)?,
        })
    }

    fn decode(&self, shape: Shape, bits: u16, moves: &mut Moves) -> Option<()> {
        let target = self.decoder.target;
        let bytes = i64::from(bits / 8);
        let stack = |offset_bytes| Address {
            base: target.whole(target.stack_pointer),
            offset_bytes,
        };
        let only = match shape {
            Shape::Copy if bits == 0 => self.copy(
                1,
                self.register(0)?.size_bits.min(self.register(1)?.size_bits),
            )?,
            Shape::Copy => self.copy(1, bits)?,
            Shape::OrZero
                if Some(self.register(1)?.root) == target.zero
                    && self.immediate(3).unwrap_or(0) == 0 =>
            {
                self.copy(2, bits)?
            }
            Shape::OrSelf if self.register(1)? == self.register(2)? => self.copy(1, bits)?,
            Shape::Extend
                if self.immediate(2)? == 0 && matches!(self.immediate(3)?, 7 | 15 | 31) =>
            {
                self.copy(1, self.immediate(3)? as u16 + 1)?
            }
            Shape::OrZero | Shape::OrSelf | Shape::Extend => return None,
            Shape::Add { .. } if self.immediate(2)? == 0 => self.copy(1, bits)?,
            Shape::Add { sign } => {
                let shift = self.immediate(3).unwrap_or(0) as u32;
                let offset_bytes = self
                    .immediate(2)?
                    .wrapping_shl(shift)
                    .wrapping_mul(sign.into());
                Move::Point {
                    to: self.low_bits(0, 64)?,
                    at: Address {
                        base: self.low_bits(1, 64)?,
                        offset_bytes,
                    },
                }
            }
            Shape::Address => Move::Point {
                to: self.low_bits(0, 64)?,
                at: self.x86_address(1)?,
            },
            Shape::Align => Move::Align {
                to: self.register(0)?,
            },
            Shape::Push => {
                moves.push(Move::Store {
                    from: None,
                    address: Some(stack(-bytes)),
                    size_bits: Some(bits),
                });
                Move::Point {
                    to: stack(0).base,
                    at: stack(-bytes),
                }
            }
            Shape::Pop => Move::Point {
                to: stack(0).base,
                at: stack(bytes),
            },
            Shape::Load => Move::Load {
                to: self.low_bits(0, bits)?,
                address: self.x86_address(1),
            },
            Shape::Store => Move::Store {
                from: self.low_bits(5, bits),
                address: self.x86_address(0),
                size_bits: Some(bits),
            },
            Shape::Indexed {
                stores,
                count,
                indexing,
            } => {
                return self.indexed(stores, count.into(), indexing, bits, moves);
            }
        };
        moves.push(only);
        Some(())
    }

    fn indexed(
        &self,
        stores: bool,
        count: usize,
        indexing: Indexing,
        bits: u16,
        moves: &mut Moves,
    ) -> Option<()> {
        let first = usize::from(matches!(indexing, Indexing::Pre | Indexing::Post));
        let bytes = i64::from(bits / 8);
        let base = self.low_bits(first + count, 64)?;
        let scale = if count == 2 || indexing == Indexing::Scaled {
            bytes
        } else {
            1
        };
        let step = self.immediate(first + count + 1)?.wrapping_mul(scale);
        let start = if indexing == Indexing::Post { 0 } else { step };
        for element in 0..count {
            let register = self.low_bits(first + element, bits);
            let address = Some(Address {
                base,
                offset_bytes: start.wrapping_add(element as i64 * bytes),
            });
            moves.extend(match stores {
                true => Some(Move::Store {
                    from: register,
                    address,
                    size_bits: Some(bits),
                }),
                false => register.map(|to| Move::Load { to, address }),
            });
        }
        if first == 1 {
            moves.push(Move::Point {
                to: base,
                at: Address {
                    base,
                    offset_bytes: step,
                },
            });
        }
        Some(())
    }
}
