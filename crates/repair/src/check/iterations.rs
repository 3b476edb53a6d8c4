//! Which iteration a load or a store belongs to, in a loop that was unrolled or vectorised.
//!
//! ```c
//! for (int i = 0; i < n; i++)
//!   sum += a[i];      // add 12(%rdi,%rax,4), %ecx  belongs to  i = rax + 3
//! ```
//!
//! No landmark says so, but the address does, if only one access of the loop can have it. A vector
//! access belongs to several iterations, and we take that of its first element.

use dbgkeep_ir::IdMap;
use hashbrown::HashMap;

use super::facts::{Facts, Ledger, Prefer, Reason};
use super::relation::Standing;
use crate::analysis::Analysis;
use crate::flow::{Access, loop_bit};
use crate::ids::{InstructionId, PointId, SourceLoopId};
use crate::position::Line;
use crate::report::Evidence;
use crate::source::{Event, Source, iteration_count};
use crate::term::{Term, Terms};

/// A loop with more loads, or more stores, is left alone.
const MAX_ACCESSES: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Direction {
    Load,
    Store,
}

/// An access of the source, with its line.
type Candidate = (Option<Line>, Access);

pub fn from_addresses(
    terms: &mut Terms,
    (analysis, source): (&Analysis, &Source),
    ledger: &mut Ledger,
    standings: &mut IdMap<InstructionId, Standing>,
) {
    let by_loop = accesses_by_loop(terms, source);
    for (id, step) in analysis.machine.steps.iter() {
        let (Some(step), standing) = (step, &mut standings[id]) else {
            continue;
        };
        let loaded = step.load.map(|it| {
            let bytes = step.upper_load.map_or(terms.bits(it.value) / 8, |_| 16);
            (Direction::Load, it.address, bytes.into())
        });
        let stored = step
            .written
            .map(|(address, bytes)| (Direction::Store, address, bytes));
        let loop_of = |&it: &PointId| source.graph.loops.innermost(source.points[it].node);
        let own = standing.points.first().and_then(loop_of);
        let own = own.filter(|&own| standing.points.iter().all(|it| loop_of(it) == Some(own)));
        let (Some((direction, address, bytes)), Some(own), Some(position)) = (
            stored.or(loaded),
            own,
            analysis.positions.of_instruction[id],
        ) else {
            continue;
        };
        let is_in_doubt = (standing.facts.ids())
            .all(|it| terms.loops(ledger.facts[it].source) & loop_bit(own) == 0);
        let Some(all) = by_loop
            .get(&(own, direction))
            .filter(|it| is_in_doubt && it.len() <= MAX_ACCESSES)
        else {
            continue;
        };
        let count = iteration_count(terms, &source.graph, own);
        let mut solver = Solver {
            terms,
            ledger,
            facts: &standing.facts,
            count,
            address,
            reason: Reason::new(Evidence::Access, id),
        };
        if let Some(iteration) = solver.only_solution(all, position.line, bytes) {
            let reason = solver.reason;
            ledger.record(terms, &mut standing.facts, count, iteration, reason);
        }
    }
}

/// Those of inner loops too.
fn accesses_by_loop(
    terms: &Terms,
    source: &Source,
) -> HashMap<(SourceLoopId, Direction), Vec<Candidate>> {
    let mut found = HashMap::<_, Vec<_>>::new();
    for point in source.points.values() {
        let (direction, accesses) = match &point.event {
            Event::Store(store) => (Direction::Store, std::slice::from_ref(store)),
            other => (Direction::Load, other.loads()),
        };
        // A scalar on the stack has become a register.
        let is_scalar = |it: &Access| {
            terms.loops(it.address) == 0 && source.memory.is_private(terms, it.address)
        };
        for &access in accesses.iter().filter(|it| !is_scalar(it)) {
            for id in source.graph.loops_around(point.node) {
                let all = found.entry((id, direction)).or_default();
                all.extend(
                    (all.len() <= MAX_ACCESSES)
                        .then_some((point.position.map(|it| it.line), access)),
                );
            }
        }
    }
    found
}

struct Solver<'s, 'a> {
    terms: &'s mut Terms,
    ledger: &'s Ledger<'a>,
    facts: &'s Facts,
    count: Term,
    /// The machine's.
    address: Term,
    reason: Reason,
}

impl Solver<'_, '_> {
    fn only_solution(&mut self, all: &[Candidate], line: Line, bytes: i64) -> Option<Term> {
        let mut on_line = all.iter().filter(|it| it.0 == Some(line));
        let (own, iteration) = on_line.find_map(|it| Some((it.1, self.solve(it.1)?)))?;
        let (start, stride) = self.progression(own.address)?;
        let own_bytes = i64::from(self.terms.bits(own.value) / 8);
        let is_vector = bytes >= 16 && stride.abs() == own_bytes;
        // Any other access to the same array must be one that cannot have this address.
        let is_apart = |other: &Candidate| {
            let shares_leaf = |leaf| self.terms.has_leaf(start, |it| it == leaf);
            other.1.address == own.address
                || !self.terms.has_leaf(other.1.address, shares_leaf)
                || self
                    .progression(other.1.address)
                    .is_some_and(|(other, other_stride)| {
                        let distance = self.terms.sub(other, start);
                        let distance = self.terms.as_constant(distance);
                        other_stride == stride
                            && distance.is_some_and(|it| (it as i64).wrapping_rem(stride) != 0)
                    })
        };
        ((is_vector || bytes == own_bytes) && all.iter().all(is_apart)).then_some(iteration)
    }

    /// An address as its value in the first iteration, and its step.
    fn progression(&mut self, address: Term) -> Option<(Term, i64)> {
        let stride = self
            .terms
            .as_sum(address)
            .1
            .iter()
            .find(|it| it.0 == self.count)?
            .1;
        Some((
            self.terms
                .add_scaled(address, self.count, stride.wrapping_neg()),
            stride as i64,
        ))
    }

    fn solve(&mut self, access: Access) -> Option<Term> {
        let (start, stride) = self.progression(access.address)?;
        self.reason.premises.clear();
        let premises = &mut self.reason.premises;
        let start =
            (self.ledger).translate(self.terms, self.facts, start, Prefer::Whole, premises)?;
        let distance = self.terms.sub(self.address, start);
        let (constant, mut parts) = self.terms.as_sum(distance);
        let (known, divide) = (self.terms.as_sum(start).1, |bytes: u64| {
            let bytes = bytes as i64;
            (bytes.checked_rem(stride)? == 0).then(|| (bytes / stride) as u64)
        });
        for part in &mut parts {
            // What is left of the array's own address shows that this is another array.
            part.1 = divide(part.1).filter(|_| known.iter().all(|it| it.0 != part.0))?;
        }
        let constant = divide(constant)
            .filter(|&it| !known.is_empty() && (!parts.is_empty() || it as i64 >= 0))?;
        Some(self.terms.sum(constant, parts, 64))
    }
}
