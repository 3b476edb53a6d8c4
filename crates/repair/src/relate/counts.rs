//! Whether a loop of the code keeps step with its source loop.

use super::facts::Key;
use super::{Pass, Relater};
use crate::flow::loop_bit;
use crate::only;
use crate::source::{self, Event};
use crate::term::{CountedTest, Leaf, Side, Term, Terms, signed};

/// A loop of the code, and the source loop that it runs.
#[derive(Clone, Copy)]
struct Pair {
    machine_loop: usize,
    source_loop: usize,
    /// Each one's count of turns.
    own_count: Term,
    source_count: Term,
}

/// A branch that ends a counted loop. Its test may have been rewritten, but it comes out as the
/// source's does, and at the same moment.
struct Exit {
    ours: CountedTest,
    theirs: CountedTest,
}

/// What the instructions of a loop show about the top of its turn.
#[derive(Default)]
struct Findings {
    /// An exit comes after as many turns as the source's. That outweighs the compiler's locations.
    is_in_step: bool,
    /// What was learnt of the source's count.
    counts: Vec<Term>,
    turns_left: Vec<(Key, Term)>,
    /// Where the source goes on to its next turn, shortly before an exit.
    next_turns: Vec<usize>,
}

impl Relater<'_> {
    /// Where the evidence shows that a loop of the code keeps step with its source loop, that
    /// holds from the top of each turn. Returns whether anything was found either way.
    pub(super) fn match_counts(&mut self, terms: &mut Terms, pass: &Pass) -> bool {
        let (code, mut has_news) = (&self.analysis.code, false);
        for (index, found) in code.graph.loops.iter() {
            let Some(source_loop) = self.iterations.source_loops[index] else {
                continue;
            };
            let pair = Pair {
                machine_loop: index,
                source_loop,
                own_count: terms.leaf(Leaf::Turns {
                    side: Side::Machine,
                    header: found.header as u32,
                }),
                source_count: source::turns(terms, &self.source.graph, source_loop),
            };
            let mut findings = self.findings(terms, pass, pair).unwrap_or_default();
            if findings.is_in_step {
                findings.counts = vec![pair.own_count];
            }
            if findings.counts.is_empty() && findings.turns_left.is_empty() {
                continue;
            }
            has_news = true;
            let count = findings.counts.first().copied();
            if findings.counts.iter().all(|&it| Some(it) == count)
                && count.is_none_or(|it| {
                    let (variable, peeled) = terms.split_offset(it);
                    variable == pair.own_count && peeled >= 0
                })
                && self.iterations.replicated & loop_bit(source_loop) == 0
            {
                let key = Key::new(terms, pair.source_count, false);
                let mut facts = findings.turns_left;
                facts.extend(count.map(|it| (key, it)));
                let next = terms.offset(pair.own_count, 1);
                for at in findings.next_turns {
                    let shifted = (facts.iter())
                        .map(|&(key, value)| (key, terms.replace(value, pair.own_count, next)));
                    self.counts[at].extend(shifted);
                }
                self.counts[code.blocks[found.header].start].extend(facts);
            } else {
                self.iterations.replicated |= loop_bit(source_loop);
            }
        }
        has_news
    }

    fn findings(&self, terms: &mut Terms, pass: &Pass, pair: Pair) -> Option<Findings> {
        let code = &self.analysis.code;
        let found = &code.graph.loops[pair.machine_loop];
        let top = self.iterations.extents[code.blocks[found.header].start]?;
        let key = Key::new(terms, pair.source_count, false);
        let mut findings = Findings::default();
        for at in found.nodes.iter().flat_map(|&it| code.blocks[it].clone()) {
            // What comes before the top in the source belongs to the next turn.
            let lead = self.iterations.extents[at].is_some_and(|it| it.first < top.first);
            let lead = i64::from(lead);
            if let Some(exit) = self.exit(terms, at, pair) {
                if lead == 1 {
                    findings.next_turns.push(self.start_of_turn(at, pair));
                }
                // A top that borrows the test's position does not tell which turn the test is in.
                let is_placed = self.iterations.extents[at].is_some_and(|it| it.first != top.first)
                    || self.start_of_turn(at, pair) == code.blocks[found.header].start;
                let start = pass.facts[at].translate(terms, self.analysis.program, exit.ours.start);
                match start.and_then(|start| exit.lead(terms, start)) {
                    Some(shown) => findings.is_in_step |= shown == lead,
                    None if is_placed
                        && self.is_fixed_in(terms, exit.theirs.start, pair.machine_loop) =>
                    {
                        // A variable may hold only the low bits of the counter.
                        let each = [8, 16, 32, 64].map(|it| exit.turns_left(terms, pair, lead, it));
                        findings.turns_left.extend(each.into_iter().flatten());
                    }
                    None => {}
                }
            }
            for &(_, value) in pass.learnt[at].iter().filter(|fact| fact.0 == key) {
                if terms.bits(value) == 64 {
                    findings.counts.push(terms.offset(value, -lead));
                }
            }
        }
        Some(findings)
    }

    fn exit(&self, terms: &mut Terms, at: usize, pair: Pair) -> Option<Exit> {
        let analysis = self.analysis;
        let condition = analysis.machine.steps[at].as_ref()?.condition?;
        let theirs = CountedTest::of(terms, condition, pair.own_count)?;
        let site = analysis.sites[at].filter(|it| it.is_own)?;
        let branches = analysis.points(site).filter_map(|point| match point.event {
            Event::Branch(condition) => Some((point, condition)),
            _ => None,
        });
        let (point, condition) = only(branches)?;
        let ours = self.source.exit_test(terms, point, condition)?;
        (self.source.graph.loops.innermost(point.node) == Some(pair.source_loop))
            .then_some(Exit { ours, theirs })
    }

    /// The first instruction of a block from which the source stays in one turn until `at`.
    fn start_of_turn(&self, at: usize, pair: Pair) -> usize {
        let code = &self.analysis.code;
        let first = code.blocks[code.block_of(at)].start;
        let is_start = |&index: &usize| {
            self.iterations.crossed(Some(index - 1), index) & loop_bit(pair.source_loop) != 0
        };
        (first + 1..=at).rfind(is_start).unwrap_or(first)
    }

    /// Whether a machine value is the same in every turn of a loop.
    fn is_fixed_in(&self, terms: &Terms, value: Term, machine_loop: usize) -> bool {
        let code = &self.analysis.code;
        !terms.has_leaf(value, |leaf| {
            let block = match leaf {
                Leaf::Result { instruction, .. } => code.block_of(instruction as usize),
                Leaf::Join { block, .. } | Leaf::Turns { header: block, .. } => block as usize,
                _ => return false,
            };
            let around = code.graph.loops.innermost(block);
            code.graph.loops.common(around, Some(machine_loop)) == Some(machine_loop)
        })
    }
}

impl Exit {
    /// How many turns the source is ahead, given what the start of its test is in the code.
    fn lead(&self, terms: &mut Terms, start: Term) -> Option<i64> {
        let Self { ours, theirs } = self;
        let bits = terms.bits(start).min(terms.bits(theirs.start));
        let (start, other) = (terms.resize(start, bits), terms.resize(theirs.start, bits));
        let other = terms.scale(other, ours.step as u64);
        let difference = terms.add_scaled(other, start, theirs.step.wrapping_neg() as u64);
        let (difference, unit) = (
            signed(terms.as_constant(difference)?, bits),
            ours.step.checked_mul(theirs.step)?,
        );
        (difference.checked_rem(unit)? == 0).then(|| difference / unit)
    }

    /// Both loops have as many turns left, though we cannot tell how many they have made. That is
    /// the value of a variable which counts down.
    fn turns_left(
        &self,
        terms: &mut Terms,
        pair: Pair,
        lead: i64,
        bits: u8,
    ) -> Option<(Key, Term)> {
        let Self { ours, theirs } = self;
        if ours.step.unsigned_abs() != 1
            || theirs.step.unsigned_abs() != 1
            || bits > terms.bits(ours.start).min(terms.bits(theirs.start))
        {
            return None;
        }
        let ahead = terms.offset(pair.source_count, lead);
        let [source, machine] = [(ours, ahead), (theirs, pair.own_count)].map(|(test, count)| {
            let [start, count] = [test.start, count].map(|it| terms.resize(it, bits));
            terms.add_scaled(start, count, test.step as u64)
        });
        let machine = terms.scale(machine, (ours.step * theirs.step) as u64);
        let (variable, offset) = terms.split_offset(source);
        let value = terms.offset(machine, offset.wrapping_neg());
        (terms.as_sum(variable).1.len() > 1).then(|| (Key::new(terms, variable, false), value))
    }
}
