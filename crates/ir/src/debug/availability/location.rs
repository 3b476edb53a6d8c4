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
        let origin = without_copies(body, first[index]);
        if values().all(|(value, _)| value == first[index]) {
            return Some(first[index]);
        }
        if values().all(|(value, _)| without_copies(body, value) == origin) {
            return Some(origin);
        }
        // The back end merges registers, and a constant's record names none.
        if values().any(|(value, _)| value.as_constant().is_some()) {
            return None;
        }
        let mut phis = (body.insts_in(block)).take_while(|&inst| body[inst].op == Op::Phi);
        let brings = |phi, (value, from)| {
            let is_it = |other| without_copies(body, other) == without_copies(body, value);
            body.incoming(phi)
                .any(|(other, edge)| edge == from && is_it(other))
        };
        phis.find(|&phi| values().all(|pair| brings(phi, pair)))
            .map(Value::from)
    };
    Some(Location::Computed {
        operands: (0..first.len()).map(merged).collect::<Option<_>>()?,
        expression: *expression,
    })
}

/// A phi of one value, as `lcssa` puts at a loop's exit, is that value to the back end.
fn without_copies(body: &Body, value: Value) -> Value {
    const MOST_LOOPS: usize = 16;
    let copied = |value: &Value| {
        let phi = value.as_inst().filter(|&inst| body[inst].op == Op::Phi)?;
        let mut incoming = body.incoming(phi).map(|(value, _)| value);
        let first = incoming.next()?;
        incoming.all(|other| other == first).then_some(first)
    };
    let chain = std::iter::successors(Some(value), copied);
    chain.take(MOST_LOOPS).last().unwrap_or(value)
}
