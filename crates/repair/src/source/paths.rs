//! What the path to a point implies: the conditions of its branches, and how often its loops ran.

use dbgkeep_ir::{InstId, Op};

use super::run::Runner;
use super::{Point, Source};
use crate::flow::{Graph, State, loop_bit};
use crate::term::{CountedTest, Kind, Leaf, MAX_SIZE, Operator, Side, Term, Terms, inverse};

/// The count of turns of a source loop.
pub fn turns(terms: &mut Terms, graph: &Graph, source_loop: usize) -> Term {
    let header = graph.loops[source_loop].header;
    let leaf = Leaf::Turns {
        side: Side::Source,
        header: header as u32,
    };
    terms.leaf_in(leaf, 64, graph.enclosing[header])
}

/// The test at a node that every turn of its loop makes, and on whose outcome the loop ends.
pub fn exit_test(
    terms: &mut Terms,
    graph: &Graph,
    node: usize,
    condition: Term,
    targets: [usize; 2],
) -> Option<CountedTest> {
    let index = graph
        .loops
        .innermost(node)
        .filter(|&it| graph.loops[it].is_natural)?;
    let count = turns(terms, graph, index);
    let test = CountedTest::of(terms, condition, count)?;
    let (header, exit) = (
        graph.loops[index].header,
        targets[usize::from(!test.outcome)],
    );
    let mut latches = graph
        .predecessors(header)
        .iter()
        .filter(|&&it| graph.is_back_edge(it, header));
    (terms.loops(test.start) & loop_bit(index) == 0
        && graph.enclosing[exit] & loop_bit(index) == 0
        && latches.all(|&it| graph.dominates(node, it)))
    .then_some(test)
}

/// The conditions that `truth` decides, each with its outcome.
fn decided(terms: &mut Terms, truth: Term, found: &mut Vec<(Term, Term)>) {
    let (negation, parts) = terms.as_sum(truth);
    let &[(test, _)] = parts.as_slice() else {
        return;
    };
    found.push((test, terms.constant(negation ^ 1, 1)));
    // A choice between null and something else is not null.
    if let Some(tested) = terms
        .operand_of(test, Operator::IsZero)
        .filter(|_| negation == 1)
        && let Kind::Apply(Operator::Select, operands) = terms.kind(tested).clone()
    {
        let truth = match [operands[1], operands[2]].map(|it| terms.as_constant(it)) {
            [Some(0), _] => terms.not(operands[0]),
            [_, Some(0)] => operands[0],
            _ => return,
        };
        decided(terms, truth, found);
    }
}

impl Runner<'_> {
    /// Where a loop goes on, what its test chose is known. An iterator then moves by a fixed step.
    pub fn settle_choices(
        &self,
        terms: &mut Terms,
        state: &mut State,
        last: InstId,
        target: usize,
    ) -> Option<()> {
        let in_loop = loop_bit(self.graph.loops.innermost(self.node)?);
        let stays = |node: usize| self.graph.enclosing[node] & in_loop != 0;
        let edges = &self.expansion.nodes[self.node].edges;
        if !stays(target) || edges.iter().any(|it| it.node != target && stays(it.node)) {
            return None;
        }
        let mut outcomes = Vec::new();
        let truth = self.truths_on_edge(terms, last, target)[0]?;
        decided(terms, truth, &mut outcomes);
        for cell in state.clone().cells() {
            let value = outcomes
                .iter()
                .fold(cell.value, |value, it| terms.replace(value, it.0, it.1));
            if value != cell.value {
                state.write(terms, cell.place, value);
            }
        }
        Some(())
    }

    /// What is true on the edge to `target` from the current node, which ends in `last`.
    pub fn truths_on_edge(
        &self,
        terms: &mut Terms,
        last: InstId,
        target: usize,
    ) -> [Option<Term>; 2] {
        let edges = &self.expansion.nodes[self.node].edges;
        let mut leading_there = (0..edges.len()).filter(|&it| edges[it].node == target);
        let (Some(condition), Some(index), None) = (
            self.conditions[self.node],
            leading_there.next(),
            leading_there.next(),
        ) else {
            return [None; 2];
        };
        if terms.as_constant(condition).is_some() {
            return [None; 2];
        }
        match (self.body()[last].op, edges.as_slice()) {
            (Op::Br, [if_true, if_false]) => {
                let truth = if index == 0 {
                    condition
                } else {
                    terms.not(condition)
                };
                let test = exit_test(
                    terms,
                    self.graph,
                    self.node,
                    condition,
                    [if_true.node, if_false.node],
                );
                let test = test.filter(|it| it.outcome == (index == 0));
                let count = test
                    .zip(self.graph.loops.innermost(self.node))
                    .map(|(test, index)| {
                        let (count, last) =
                            (turns(terms, self.graph, index), test.last_turn(terms));
                        terms.equal(count, last)
                    });
                [Some(truth), count]
            }
            (Op::Switch, _) if index > 0 => {
                let case = self.scalar(terms, self.body().operands(last)[2 * index]);
                [case.map(|case| terms.equal(condition, case)), None]
            }
            _ => [None; 2],
        }
    }
}

impl Source<'_> {
    /// The test by which a point's branch ends a counted loop.
    pub fn exit_test(
        &self,
        terms: &mut Terms,
        point: &Point,
        condition: Term,
    ) -> Option<CountedTest> {
        let [if_true, if_false] = self.expansion.nodes[point.node].edges[..] else {
            return None;
        };
        exit_test(
            terms,
            &self.graph,
            point.node,
            condition,
            [if_true.node, if_false.node],
        )
    }
}

/// Another form of `value`, by what holds at every one of `points`.
pub fn implied<'p>(
    terms: &mut Terms,
    value: Term,
    mut points: impl Iterator<Item = &'p Point>,
) -> Option<Term> {
    let mut truths = points.next()?.state.truths.to_vec();
    points.for_each(|point| truths.retain(|it| point.state.truths.contains(it)));
    let mut form = value;
    for &truth in truths.iter().rev() {
        if terms.leaf_hint(truth) & terms.leaf_hint(form) != 0 {
            let next = assume(terms, form, truth);
            form = if terms.size(next) <= MAX_SIZE {
                next
            } else {
                form
            };
        }
    }
    (form != value).then_some(form)
}

fn assume(terms: &mut Terms, value: Term, truth: Term) -> Term {
    let zeros = [
        Some(terms.not(truth)),
        terms.operand_of(truth, Operator::IsZero),
    ];
    zeros
        .into_iter()
        .flatten()
        .fold(value, |value, zero| eliminate(terms, value, zero))
}

/// Restates one atom of a sum that is zero by the others: a count of turns, or else the newest.
fn eliminate(terms: &mut Terms, value: Term, zero: Term) -> Term {
    let mut parts = terms.as_sum(zero).1;
    parts.retain(|part| part.1 % 2 == 1);
    let is_count = |atom| matches!(terms.as_leaf(atom), Some(Leaf::Turns { .. }));
    let Some(&(atom, factor)) = parts.iter().max_by_key(|part| (is_count(part.0), part.0)) else {
        return value;
    };
    let rest = terms.add_scaled(zero, atom, factor.wrapping_neg());
    let equal = terms.scale(rest, inverse(factor).wrapping_neg());
    terms.replace(value, terms.unextended(atom), equal)
}
