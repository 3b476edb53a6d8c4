//! What the records say about a bit at one point, and what remains of that where paths join.

use smallvec::SmallVec;

use super::Unavailable;
use crate::debug::expression::Expression;
use crate::{BlockId, Body, Op, Value};

pub(super) type State<'m> = Result<Location<'m>, Unavailable>;

#[derive(Clone, PartialEq)]
pub(super) enum Location<'m> {
    Slot(Value),
    Computed {
        operands: SmallVec<[Value; 2]>,
        expression: Option<&'m Expression>,
    },
}

/// The state on entry to `block`, from the one at the end of each predecessor.
pub(super) fn join<'m>(body: &Body, block: BlockId, brought: &[(BlockId, State<'m>)]) -> State<'m> {
    let states = || brought.iter().map(|(_, state)| state);
    let is_reached = |state: &&State| **state != Err(Unavailable::NotReached);
    let Some(first) = states().find(is_reached) else {
        return Err(Unavailable::NotReached);
    };
    // Memory is the variable's home also on a path that has not assigned it.
    if (states().filter(is_reached)).all(|state| matches!(state, Ok(Location::Slot(_)))) {
        return first.clone();
    }
    let reasons = states().filter_map(|state| match state {
        Err(Unavailable::NotReached) => Some(Unavailable::SomePaths),
        other => other.as_ref().err().copied(),
    });
    match reasons.max() {
        Some(reason) => Err(reason),
        None => merge(body, block, brought).ok_or(Unavailable::Unmerged),
    }
}

/// The location whose every operand is the same on all paths, or is a phi of those on each.
fn merge<'m>(
    body: &Body,
    block: BlockId,
    brought: &[(BlockId, State<'m>)],
) -> Option<Location<'m>> {
    let Ok(Location::Computed {
        operands: first,
        expression,
    }) = &brought[0].1
    else {
        return None;
    };
    let mut by_path = SmallVec::<[(BlockId, &[Value]); 2]>::new();
    for (from, state) in brought {
        match state {
            Ok(Location::Computed {
                operands,
                expression: other,
            }) if other == expression && operands.len() == first.len() => {
                by_path.push((*from, operands));
            }
            _ => return None,
        }
    }
    let merged = |index: usize| {
        let values = || by_path.iter().map(|&(from, all)| (all[index], from));
        if values().all(|(value, _)| value == first[index]) {
            return Some(first[index]);
        }
        // The back end merges registers, and a constant's record names none.
        if values().any(|(value, _)| value.as_constant().is_some()) {
            return None;
        }
        let mut phis = (body.insts_in(block)).take_while(|&inst| body[inst].op == Op::Phi);
        phis.find(|&phi| values().all(|pair| body.incoming(phi).any(|other| other == pair)))
            .map(Value::from)
    };
    Some(Location::Computed {
        operands: (0..first.len()).map(merged).collect::<Option<_>>()?,
        expression: *expression,
    })
}
