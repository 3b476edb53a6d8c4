//! How a variable is computed from its operands, apart from where those are.
//!
//! Two records that mean the same get equal formulas, however they are spelled, so that their
//! variable survives a join: `$rsp, 0, (plus_uconst 8)` on a spill slot is just the slot's value.

use dbgkeep_ir::debug::expression::{Expression, Op};
use smallvec::SmallVec;

use super::places::{Bits, Lane, Places};
use crate::Operand;
use crate::frame::{Base, FrameAddress};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Formula {
    pub terms: SmallVec<[Term; 1]>,
    /// `Op::Arg(n)` pushes term `n`. There is no tag offset, stack value or fragment here.
    pub steps: SmallVec<[Op; 2]>,
    pub is_indirect: bool,
    pub is_stack_value: bool,
    pub tag_offset: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Term {
    /// A value of this many bits, which moves from place to place.
    Tracked(u16),
    /// True everywhere: a number, or a register whose entry value the expression takes.
    Constant(Operand),
    Address(FrameAddress, Base),
}

/// A record's operand.
#[derive(Clone, Copy, Debug)]
pub(super) enum Input {
    Constant(Operand),
    Base(Base),
    Bits(Bits),
    /// An instruction's result: the nth that the caller knows of, and its size in bits.
    Numbered(usize, u64),
}

/// Where a tracked term's value is when the record is reached: an input's low bits.
pub(super) type Origin = (Input, u16);

impl Formula {
    /// The formula of a record for `variable_bits` of a variable, and each tracked term's origin.
    pub fn of(
        expression: &Expression,
        is_indirect: bool,
        inputs: &[Input],
        variable_bits: Option<u64>,
        places: &Places,
    ) -> Option<(Self, SmallVec<[Origin; 1]>)> {
        let mut ops =
            SmallVec::<[Op; 8]>::from_iter((!expression.is_variadic()).then_some(Op::Arg(0)));
        ops.extend(
            expression
                .ops()
                .filter(|op| !matches!(op, Op::StackValue | Op::Fragment(_) | Op::TagOffset(_))),
        );
        let mut formula = Self {
            terms: SmallVec::new(),
            steps: SmallVec::new(),
            is_indirect,
            is_stack_value: expression.ops().any(|op| op == Op::StackValue),
            tag_offset: expression.tag_offset(),
        };
        if !expression.is_valid() || (is_indirect && formula.is_stack_value) {
            return None;
        }
        let is_single =
            matches!(ops[0], Op::Arg(_)) && !ops[1..].iter().any(|op| matches!(op, Op::Arg(_)));
        let can_be_indirect =
            is_single && !inputs.iter().any(|it| matches!(it, Input::Constant(_)));
        let yields_address = can_be_indirect && !formula.is_stack_value && ops.len() > 1;
        if yields_address && !is_indirect && ops.last() == Some(&Op::Deref) {
            ops.pop();
            formula.is_indirect = true;
        }

        let mut sources = SmallVec::<[_; 2]>::new();
        let mut rest = &ops[..];
        while let Some(&op) = rest.split_off_first() {
            let Op::Arg(index) = op else {
                formula.steps.push(op);
                continue;
            };
            formula.steps.push(Op::Arg(sources.len() as u64));
            sources.push(match *inputs.get(usize::try_from(index).ok()?)? {
                Input::Base(base) => frame_operand(base, &mut rest, places)?,
                input => Source::Input(input),
            });
        }
        if can_be_indirect && formula.steps.len() == 1 {
            formula.is_indirect |= yields_address;
            formula.is_stack_value = false;
            if let (true, Source::Address(address, _)) = (formula.is_indirect, sources[0])
                && let Some(slot) = places.slot_at(address)
            {
                (formula.is_indirect, sources[0]) = (false, Source::Input(Input::Bits(slot)));
            }
        }
        let origins = formula.add_terms(&sources, variable_bits)?;
        Some((formula, origins))
    }

    /// Whether the variable simply is its one term.
    pub fn is_bare(&self) -> bool {
        self.steps.len() == 1 && self.terms.len() == 1 && !self.is_indirect && !self.is_stack_value
    }

    pub fn is_single(&self) -> bool {
        self.terms.len() == 1 && self.steps[0] == Op::Arg(0)
    }

    fn add_terms(
        &mut self,
        sources: &[Source],
        variable_bits: Option<u64>,
    ) -> Option<SmallVec<[Origin; 1]>> {
        // A value outlives the rest of its register: a `double` is spilled without half of `$xmm0`.
        let is_bare = self.steps.len() == 1 && !self.is_indirect;
        let needed_bits = if is_bare {
            variable_bits.and_then(u64::checked_next_power_of_two)
        } else {
            Some(64)
        };
        let needed_bits = needed_bits.unwrap_or(u64::MAX).max(8);
        let mut origins = SmallVec::new();
        for &source in sources {
            self.terms.push(match source {
                Source::Address(address, base) => Term::Address(address, base),
                Source::Input(Input::Constant(operand)) => Term::Constant(operand),
                Source::Input(Input::Base(_)) => return None,
                Source::Input(
                    input @ (Input::Bits(Bits { size_bits, .. }) | Input::Numbered(_, size_bits)),
                ) => {
                    let size_bits = Lane::exactly(0, size_bits.min(needed_bits))?.size_bits();
                    origins.push((input, size_bits));
                    Term::Tracked(size_bits)
                }
            });
        }
        Some(origins)
    }
}

#[derive(Clone, Copy)]
enum Source {
    Input(Input),
    Address(FrameAddress, Base),
}

/// Takes in the offset that follows a base register, and the load if that leads to a spill slot.
///
/// Such a record comes from a frame index, so it counts from the base's value in the function's
/// body, wherever it stands.
fn frame_operand(base: Base, rest: &mut &[Op], places: &Places) -> Option<Source> {
    let (offset_bytes, after) = match **rest {
        [Op::PlusUconst(bytes), ref after @ ..] => (bytes as i64, after),
        [Op::Constu(bytes), Op::Minus, ref after @ ..] => ((bytes as i64).wrapping_neg(), after),
        _ => (0, *rest),
    };
    *rest = after;
    let address = places.layout.in_body(base)?.plus(offset_bytes);
    let loaded_bits = match after.first() {
        Some(Op::Deref) => Some(64),
        Some(&Op::DerefSize(bytes @ (1 | 2 | 4 | 8))) => Some(bytes * 8),
        _ => None,
    };
    let Some((slot, loaded_bits)) = places.slot_at(address).zip(loaded_bits) else {
        return Some(Source::Address(address, base));
    };
    *rest = &after[1..];
    Some(Source::Input(Input::Bits(Bits {
        size_bits: slot.size_bits.min(loaded_bits),
        ..slot
    })))
}
