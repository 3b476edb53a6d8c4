//! Whether a loop of the code keeps step with its source loop.

use super::facts::Key;
use super::{Pass, Relater};
use crate::flow::loop_bit;
use crate::source::{self, Event};
use crate::term::{CountedTest, Leaf, Side, Term, Terms, signed};

impl Relater<'_> {
    /// Where all the evidence agrees that a loop of the code keeps step with its source loop, that
    /// holds from the top of each turn. Returns whether anything was found either way.
    pub(super) fn match_counts(&mut self, terms: &mut Terms, pass: &Pass) -> bool {
        let code = &self.analysis.code;
        let mut has_news = false;
        for (index, found) in code.graph.loops.iter().enumerate() {
            let Some(source_loop) = self.iterations.source_loops[index] else {
                continue;
            };
            let Some(top) = self.iterations.extents[code.blocks[found.header].start] else {
                continue;
            };
            let count = source::turns(terms, &self.source.graph, source_loop);
            let own = terms.leaf(Leaf::Turns {
                side: Side::Machine,
                header: found.header as u32,
            });
            let (key, mut values) = (
                Key {
                    term: count,
                    is_second: false,
                },
                Vec::new(),
            );
            for at in found
                .nodes
                .iter()
                .flat_map(|&block| code.blocks[block].clone())
            {
                // What comes before the top in the source belongs to the next turn.
                let is_next =
                    self.iterations.extents[at].is_some_and(|extent| extent.first < top.first);
                if self.lead_at_exit(terms, pass, at, source_loop, own) == Some(is_next.into()) {
                    values.push(own);
                }
                let shown = pass.learnt[at]
                    .iter()
                    .filter(|fact| fact.0 == key && terms.bits(fact.1) == 64)
                    .map(|fact| fact.1);
                values.extend(
                    shown
                        .collect::<Vec<_>>()
                        .into_iter()
                        .map(|value| terms.offset(value, -i64::from(is_next))),
                );
            }
            let Some(&first) = values.first() else {
                continue;
            };
            has_news = true;
            if values.iter().all(|&value| value == first)
                && terms.split_offset(first).0 == own
                && self.iterations.replicated & loop_bit(source_loop) == 0
            {
                self.counts[index] = Some((key, first));
            } else {
                self.iterations.replicated |= loop_bit(source_loop);
            }
        }
        has_news
    }

    /// How many turns the source is ahead at a branch that ends a counted loop. The test may have
    /// been rewritten, but it comes out as the source's does, and at the same moment.
    fn lead_at_exit(
        &self,
        terms: &mut Terms,
        pass: &Pass,
        at: usize,
        source_loop: usize,
        own: Term,
    ) -> Option<i64> {
        let analysis = self.analysis;
        let theirs = CountedTest::of(terms, analysis.machine.steps[at].as_ref()?.condition?, own)?;
        let site = analysis.sites[at].filter(|it| it.is_own)?;
        let mut branches = analysis.points(site).filter_map(|point| match point.event {
            Event::Branch(condition) => Some((point, condition)),
            _ => None,
        });
        let (point, condition) = branches.next().filter(|_| branches.next().is_none())?;
        let ours = self.source.exit_test(terms, point, condition)?;
        let start = pass.facts[at].translate(terms, analysis.program, ours.start)?;
        let bits = terms.bits(start).min(terms.bits(theirs.start));
        let (start, other) = (terms.resize(start, bits), terms.resize(theirs.start, bits));
        let other = terms.scale(other, ours.step as u64);
        let difference = terms.add_scaled(other, start, theirs.step.wrapping_neg() as u64);
        let (difference, unit) = (
            signed(terms.as_constant(difference)?, bits),
            ours.step.checked_mul(theirs.step)?,
        );
        let is_same_loop = self.source.graph.innermost[point.node] == Some(source_loop);
        (is_same_loop && difference.checked_rem(unit)? == 0).then(|| difference / unit)
    }
}
