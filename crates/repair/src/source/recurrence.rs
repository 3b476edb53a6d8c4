//! What a loop carries from turn to turn, worked out for a turn whose number is known.

use super::paths::turns;
use crate::flow::{Flow, Graph, loop_bit};
use crate::term::{Leaf, LoopSet, MAX_SIZE, Term, Terms};

/// Few loops with more turns are unrolled in full.
const MAX_TURNS: u64 = 8;

pub struct Recurrence {
    /// The loop's count of turns.
    pub count: Term,
    pub in_loop: LoopSet,
    carried: Vec<Carried>,
}

struct Carried {
    value: Term,
    start: Term,
    next: Term,
}

impl Recurrence {
    /// `None` for a loop with several ways in or round.
    pub fn of(terms: &mut Terms, graph: &Graph, flow: &Flow, index: usize) -> Option<Self> {
        let header = Some(&graph.loops[index]).filter(|it| it.is_natural)?.header;
        let [(_, entering), (_, returning)] = flow.edges[header].as_slice() else {
            return None;
        };
        let carried = flow.states[header]
            .as_ref()?
            .cells()
            .iter()
            .filter_map(|cell| {
                let Leaf::Join {
                    block,
                    is_carried: true,
                    base,
                    offset,
                    ..
                } = terms.as_leaf(cell.value)?
                else {
                    return None;
                };
                let [start, next] = [entering, returning].map(|state| {
                    let value = state.cell(cell.place)?.value;
                    (terms.bits(value) == terms.bits(cell.value)).then_some(value)
                });
                let is_own =
                    (block as usize, base, offset) == (header, cell.place.base, cell.place.offset);
                is_own.then_some(Carried {
                    value: cell.value,
                    start: start?,
                    next: next?,
                })
            });
        Some(Self {
            carried: carried.collect(),
            count: turns(terms, graph, index),
            in_loop: loop_bit(index),
        })
    }

    /// `None` if the value depends on something else that changes from turn to turn.
    pub fn at_turn(&self, terms: &mut Terms, value: Term, turn: u64) -> Option<Term> {
        let mut current: Vec<_> = self.carried.iter().map(|it| Some(it.start)).collect();
        for earlier in 0..Some(turn).filter(|&it| it <= MAX_TURNS)? {
            let next = |it: &Carried| {
                let next = self.substitute(terms, it.next, &current, earlier);
                (terms.loops(next) & self.in_loop == 0 && terms.size(next) <= MAX_SIZE)
                    .then_some(next)
            };
            current = self.carried.iter().map(next).collect();
        }
        Some(self.substitute(terms, value, &current, turn)).filter(|&it| it != value)
    }

    fn substitute(
        &self,
        terms: &mut Terms,
        value: Term,
        current: &[Option<Term>],
        turn: u64,
    ) -> Term {
        let turn = terms.constant(turn, 64);
        let known = self
            .carried
            .iter()
            .zip(current)
            .filter_map(|(it, &now)| Some((it.value, now?)));
        known
            .chain([(self.count, turn)])
            .fold(value, |value, (old, new)| terms.replace(value, old, new))
    }
}
