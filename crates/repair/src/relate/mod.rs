//! Finds, at each instruction, which of the source's unknowns equal which machine values.
//!
//! The evidence is the arguments and results of calls, returned and stored values, loads from the
//! same address, and the compiler's own locations. A fact then spreads forwards to wherever every
//! path has it, and backwards to wherever every path leads to it, within one turn of its loops.

mod belief;
mod coroutine;
mod counts;
mod differ;
mod evidence;
mod facts;
mod iterations;
mod observe;
mod refute;

use dbgkeep_ir::GlobalId;
pub use differ::{contradicts, may_differ};
pub use facts::Facts;

use self::evidence::Witness;
use self::facts::Key;
use self::iterations::Iterations;
use self::observe::Observation;
use crate::analysis::{Analysis, Track};

use crate::source::Source;
use crate::term::{Leaf, LoopSet, Term, Terms};

/// How many facts are carried backwards at once.
const MAX_ANTICIPATED: usize = 64;

struct Relater<'a> {
    analysis: &'a Analysis<'a>,
    source: &'a Source<'a>,
    iterations: Iterations<'a>,
    observations: Vec<Vec<Observation>>,
    /// What holds everywhere.
    given: Facts,
    /// For each instruction that begins a turn of a source loop, what is known of the loop's count.
    counts: Vec<Vec<(Key, Term)>>,
    /// For each instruction, what every path from it goes on to show.
    anticipated: Vec<Facts>,
}

struct Pass {
    /// Before each instruction.
    facts: Vec<Facts>,
    /// What each instruction showed about the state before it.
    learnt: Vec<Vec<(Key, Term)>>,
}

/// The facts before each instruction.
pub fn relate(terms: &mut Terms, analysis: &Analysis, tracks: &[Track]) -> Vec<Facts> {
    let count = analysis.code.instructions.len();
    let Some(source) = &analysis.source else {
        return vec![Facts::default(); count];
    };
    let iterations = Iterations::new(terms, analysis, source);
    let mut observations = observe::observations(terms, analysis, source, tracks);
    refute::drop_refuted(terms, &mut observations, iterations.unrolled);
    let mut relater = Relater {
        analysis,
        source,
        iterations,
        observations,
        given: observe::given(terms, analysis, source, tracks),
        counts: vec![Vec::new(); count],
        anticipated: vec![Facts::default(); count],
    };
    let mut first = relater.forwards(terms);
    if relater.match_counts(terms, &first) {
        first = relater.forwards(terms);
    }
    relater.backwards(terms, &first);
    relater.forwards(terms).facts
}

impl Relater<'_> {
    fn is_private(&self, function: GlobalId) -> bool {
        let program = self.analysis.program;
        program
            .object
            .symbol(program.module.global_name(function))
            .is_none_or(|it| it.0.is_local())
    }

    fn crossed_into(&self, from: usize, block: usize) -> LoopSet {
        let blocks = &self.analysis.code.blocks;
        self.iterations
            .crossed(blocks[from].clone().last(), blocks[block].start)
    }

    fn forwards(&self, terms: &mut Terms) -> Pass {
        let Analysis { code, machine, .. } = self.analysis;
        let count = code.instructions.len();
        let mut pass = Pass {
            facts: vec![Facts::default(); count],
            learnt: vec![Vec::new(); count],
        };
        let mut at_end = vec![self.given.clone(); code.blocks.len()];
        for &block in &code.graph.order()[1..] {
            let mut facts = self.join(terms, block, &at_end);
            if let Some(index) = code.graph.loops.headed_by(block) {
                facts.forget(terms, self.iterations.crossed_by_loop(index));
            }
            for index in code.blocks[block].clone() {
                let Some(step) = &machine.steps[index] else {
                    continue;
                };
                let is_first = index == code.blocks[block].start;
                let crossed = if is_first {
                    LoopSet::MAX
                } else {
                    self.iterations.crossed(Some(index - 1), index)
                };
                if crossed != 0 {
                    facts.forget(terms, if is_first { 0 } else { crossed });
                    for &(key, value) in &self.counts[index] {
                        facts.insert(key, value);
                    }
                    let new = self.anticipated[index]
                        .all()
                        .iter()
                        .filter(|fact| facts.get(fact.0).is_none());
                    new.copied()
                        .collect::<Vec<_>>()
                        .into_iter()
                        .for_each(|(key, value)| facts.insert(key, value));
                }
                let mut witness = Witness {
                    relater: self,
                    terms,
                    facts: &mut facts,
                    index,
                    step,
                    learnt: Vec::new(),
                };
                witness.before();
                (pass.facts[index], pass.learnt[index]) =
                    (witness.facts.clone(), std::mem::take(&mut witness.learnt));
                witness.after();
            }
            at_end[block] = facts;
        }
        pass
    }

    /// What every way into a block knows, if need be by way of a place that each fills differently.
    fn join(&self, terms: &mut Terms, block: usize, at_end: &[Facts]) -> Facts {
        let Analysis { code, machine, .. } = self.analysis;
        let edges: Vec<_> = machine.edges[block]
            .iter()
            .filter(|edge| !code.graph.is_back_edge(edge.0, block))
            .collect();
        let (Some(first), Some(state)) = (edges.first(), &machine.block_states[block]) else {
            return Facts::default();
        };
        let mut facts = at_end[first.0].clone();
        facts.forget(
            terms,
            edges
                .iter()
                .fold(0, |all, edge| all | self.crossed_into(edge.0, block)),
        );
        if edges.len() > 1 {
            facts.filter_map(|key, value| {
                let values = edges
                    .iter()
                    .map(|edge| at_end[edge.0].get(key))
                    .collect::<Option<Vec<_>>>()?;
                if values.iter().all(|&other| other == value) {
                    return Some(value);
                }
                let bits = terms.bits(value);
                let holder = state
                    .cells()
                    .iter()
                    .filter(|_| code.graph.loops.headed_by(block).is_none())
                    .find(|cell| {
                        edges.iter().zip(&values).all(|(edge, &value)| {
                            edge.1.cell(cell.place).is_some_and(|it| {
                                terms.bits(it.value) >= bits
                                    && terms.resize(it.value, bits) == value
                            })
                        })
                    })?;
                (terms.bits(holder.value) >= bits).then(|| terms.resize(holder.value, bits))
            });
        }
        facts
    }

    fn backwards(&mut self, terms: &Terms, pass: &Pass) {
        let code = &self.analysis.code;
        let mut at_start = vec![Facts::default(); code.blocks.len()];
        for &block in code.graph.order()[1..].iter().rev() {
            let successors = code.graph.successors(block);
            let mut facts = successors
                .first()
                .map(|&next| at_start[next].clone())
                .unwrap_or_default();
            for &next in successors {
                // A back edge finds nothing, as its header has not been visited.
                facts.filter_map(|key, value| {
                    at_start[next].get(key).filter(|&other| other == value)
                });
                facts.forget(terms, self.crossed_into(block, next));
            }
            for index in code.blocks[block].clone().rev() {
                let is_made_here = |leaf| matches!(leaf, Leaf::Result { instruction, .. } if instruction as usize == index);
                facts
                    .filter_map(|_, value| (!terms.has_leaf(value, is_made_here)).then_some(value));
                for &(key, value) in pass.learnt[index].iter().filter(|it| !it.0.is_second) {
                    if facts.all().len() < MAX_ANTICIPATED {
                        facts.insert(key, value);
                    }
                }
                self.anticipated[index] = facts.clone();
                if index > code.blocks[block].start {
                    facts.forget(terms, self.iterations.crossed(Some(index - 1), index));
                }
            }
            let is_made_here = |leaf| matches!(leaf, Leaf::Join { block: at, .. } | Leaf::Turns { header: at, .. } if at as usize == block);
            facts.filter_map(|_, value| (!terms.has_leaf(value, is_made_here)).then_some(value));
            facts.forget(
                terms,
                code.graph
                    .loops
                    .headed_by(block)
                    .map_or(0, |index| self.iterations.crossed_by_loop(index)),
            );
            at_start[block] = facts;
        }
    }
}
