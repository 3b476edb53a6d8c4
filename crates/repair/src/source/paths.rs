//! What the path to a point implies: the conditions of its branches, and how often its loops ran.

use dbgkeep_ir::{InstId, Op};

use super::run::Runner;
use crate::flow::{Graph, State, loop_bit};
use crate::ids::{NodeId, SourceLoopId};
use crate::term::{CountedTest, Kind, Leaf, Operator, Term, Terms};

/// A larger switch says nothing about an edge that several of its cases take, or none.
const MAX_CASES: usize = 6;

/// How often a source loop has gone round.
pub fn iteration_count(
    terms: &mut Terms,
    graph: &Graph<NodeId, SourceLoopId>,
    id: SourceLoopId,
) -> Term {
    let header = graph.loops[id].header;
    terms.leaf_in(Leaf::Iterations(header.into()), 64, graph.enclosing[header])
}

/// The conditions that `known` decides, each with its outcome.
fn decided(terms: &mut Terms, known: Term, found: &mut Vec<(Term, Term)>) {
    let (negation, parts) = terms.as_sum(known);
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
        let known = match [operands[1], operands[2]].map(|it| terms.as_constant(it)) {
            [Some(0), _] => terms.not(operands[0]),
            [_, Some(0)] => operands[0],
            _ => return,
        };
        decided(terms, known, found);
    }
}

impl Runner<'_> {
    /// Where a loop goes on, what its test chose is known. An iterator then moves by a fixed step.
    pub fn settle_choices(
        &self,
        terms: &mut Terms,
        state: &mut State,
        last: InstId,
        target: NodeId,
    ) -> Option<()> {
        let in_loop = loop_bit(self.graph.loops.innermost(self.node)?);
        let stays = |node: NodeId| self.graph.enclosing[node] & in_loop != 0;
        let edges = &self.expansion.nodes[self.node].edges;
        if !stays(target) || edges.iter().any(|it| it.node != target && stays(it.node)) {
            return None;
        }
        let mut outcomes = Vec::new();
        let known = self.edge_condition(terms, last, target)?;
        decided(terms, known, &mut outcomes);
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

    /// Adds to the path condition what an edge from the current node, which ends in `last`, implies.
    pub fn record_edge(
        &mut self,
        terms: &mut Terms,
        state: &mut State,
        last: InstId,
        target: NodeId,
    ) {
        let Some(condition) = self.edge_condition(terms, last, target) else {
            return;
        };
        state.assume(condition);
        (self.final_count(terms, condition, target)).inspect(|&it| state.assume(it));
        if let Some(recording) = &mut self.recording {
            recording.conditions.insert((self.node, target), condition);
        }
    }

    fn edge_condition(&self, terms: &mut Terms, last: InstId, target: NodeId) -> Option<Term> {
        let tested = self.tested[self.node].filter(|&it| terms.as_constant(it).is_none())?;
        let edges = &self.expansion.nodes[self.node].edges;
        let leads_there = |index: usize| edges[index].node == target;
        if self.body()[last].op == Op::Br {
            return match edges.len() == 2 && leads_there(0) != leads_there(1) {
                true if leads_there(0) => Some(tested),
                true => Some(terms.not(tested)),
                false => None,
            };
        }
        // The default is taken unless a case leads elsewhere. Cases exclude each other, so they add up.
        let is_default = leads_there(0);
        let cases = (1..edges.len()).filter(|&it| leads_there(it) != is_default);
        let cases = Some(cases.take(MAX_CASES + 1).collect::<Vec<_>>())
            .filter(|it| it.len() <= MAX_CASES)?;
        let start = terms.constant(is_default.into(), 1);
        cases.into_iter().try_fold(start, |sum, index| {
            let case = self.scalar(terms, self.body().operands(last)[2 * index])?;
            let is_case = terms.equal(tested, case);
            Some(terms.add(sum, is_case))
        })
    }

    /// Where a test that every iteration makes ends a counted loop, the count is known.
    fn final_count(&self, terms: &mut Terms, condition: Term, target: NodeId) -> Option<Term> {
        let graph = self.graph;
        let id = (graph.loops.innermost(self.node)).filter(|&it| graph.loops[it].is_natural)?;
        let count = iteration_count(terms, graph, id);
        let test = CountedTest::of(terms, condition, count).filter(|test| {
            test.outcome
                && terms.loops(test.start) & loop_bit(id) == 0
                && !graph.contains(id, target)
                && graph.is_in_every_iteration(id, self.node)
        })?;
        let last = test.last_iteration(terms);
        Some(terms.equal(count, last))
    }
}
