//! Where the code may pass from one turn of a source loop to another.
//!
//! What is known about a value of a loop holds for one turn only. The code's own back edges are not
//! enough to tell: a rotated loop starts its next turn early, and an unrolled one has several turns
//! in a row. So we also forget wherever the source position moves backwards, enters or leaves.

use hashbrown::HashMap;
use iced_x86::Mnemonic;

use crate::analysis::{Analysis, Site};
use crate::flow::{Graph, loop_bit};
use crate::machine::is_in_frame;
use crate::source::{Event, Source};
use crate::term::{LoopSet, Terms};

/// Only a loop this small is taken for an unrolled one because instructions repeat in it.
const MAX_UNROLLED_INSTRUCTIONS: usize = 800;

/// Where the points of one position lie.
#[derive(Clone, Copy)]
pub struct Extent {
    in_any: LoopSet,
    in_all: LoopSet,
    innermost: Option<usize>,
    /// The ranks of the first and the last stretch of straight code.
    pub first: Option<u32>,
    last: Option<u32>,
    /// The loops that this stretch can leave.
    exits: LoopSet,
}

pub struct Iterations<'a> {
    analysis: &'a Analysis<'a>,
    graph: &'a Graph,
    pub extents: Vec<Option<Extent>>,
    /// For each loop of the code, the source loop that it runs.
    pub source_loops: Vec<Option<usize>>,
    /// Source loops whose turns are not those of a loop in the code.
    pub replicated: LoopSet,
    /// Those of them whose instructions are seen to repeat.
    pub unrolled: LoopSet,
}

impl<'a> Iterations<'a> {
    pub fn new(terms: &Terms, analysis: &'a Analysis, source: &'a Source) -> Self {
        let graph = &source.graph;
        let (stretch, exits) = stretches(graph);
        let mut known = HashMap::new();
        let extent = |site: Site| {
            let each = analysis.points(site).map(|point| {
                let (loops, rank) = (graph.enclosing[point.node], graph.rank(stretch[point.node]));
                Extent {
                    in_any: loops,
                    in_all: loops,
                    innermost: graph.loops.innermost(point.node),
                    first: rank,
                    last: rank,
                    exits: exits[stretch[point.node]],
                }
            });
            each.reduce(|a, b| Extent {
                in_any: a.in_any | b.in_any,
                in_all: a.in_all & b.in_all,
                innermost: graph.loops.common(a.innermost, b.innermost),
                first: a.first.min(b.first),
                last: a.last.max(b.last),
                exits: a.exits | b.exits,
            })
        };
        let extents = analysis
            .sites
            .iter()
            .map(|&site| *known.entry(site?).or_insert_with(|| extent(site?)))
            .collect();
        let mut iterations = Self {
            analysis,
            graph,
            extents,
            source_loops: Vec::new(),
            replicated: 0,
            unrolled: 0,
        };
        iterations.source_loops = analysis
            .code
            .graph
            .loops
            .ids()
            .map(|index| iterations.source_loop(index))
            .collect();
        for (index, found) in graph.loops.iter() {
            if !found.is_natural || !iterations.source_loops.contains(&Some(index)) {
                iterations.replicated |= loop_bit(index);
            }
        }
        iterations.unrolled = iterations.find_unrolled(terms);
        iterations.replicated |= iterations.unrolled;
        iterations
    }

    fn own_extent(&self, index: usize) -> Option<Extent> {
        self.extents[index].filter(|_| self.analysis.sites[index].is_some_and(|site| site.is_own))
    }

    fn is_branch(&self, index: usize) -> bool {
        self.analysis.code.instructions[index].is_branch()
    }

    /// Branches and calls are not moved in or out of loops, as other instructions are.
    fn source_loop(&self, machine_loop: usize) -> Option<usize> {
        let code = &self.analysis.code;
        let blocks = code.graph.loops[machine_loop]
            .nodes
            .iter()
            .filter(|&&it| code.graph.loops.innermost(it) == Some(machine_loop));
        let anchors = blocks
            .flat_map(|&it| code.blocks[it].clone())
            .filter(|&it| self.is_branch(it) || self.analysis.is_call(it));
        let loops = anchors
            .filter_map(|it| self.own_extent(it)?.innermost)
            .map(Some);
        loops.reduce(|left, right| self.graph.loops.common(left, right))?
    }

    /// The loops in which an instruction occurs more often than the source accounts for.
    fn find_unrolled(&self, terms: &Terms) -> LoopSet {
        let Analysis { code, machine, .. } = self.analysis;
        let size = |index: usize| {
            code.graph.loops[index]
                .nodes
                .iter()
                .map(|&it| code.blocks[it].len())
                .sum::<usize>()
        };
        let is_small: Vec<_> = code
            .graph
            .loops
            .ids()
            .map(|it| size(it) <= MAX_UNROLLED_INSTRUCTIONS)
            .collect();
        let (mut counts, mut found) = (HashMap::<_, Vec<usize>>::new(), 0);
        for (index, instruction) in code.instructions.iter().enumerate() {
            let (Some(site), Some(step)) = (self.analysis.sites[index], &machine.steps[index])
            else {
                continue;
            };
            let Some(source_loop) = self.own_extent(index).and_then(|it| it.innermost) else {
                continue;
            };
            let (block, mnemonic) = (code.block_of(index), instruction.decoded.mnemonic());
            let machine_loop = code.graph.loops.innermost(block);
            let has_effect = instruction.is_call()
                || step
                    .load
                    .or(step.store)
                    .is_some_and(|it| !is_in_frame(terms, it.address));
            let is_move = matches!(
                mnemonic,
                Mnemonic::Mov
                    | Mnemonic::Lea
                    | Mnemonic::Xor
                    | Mnemonic::Movaps
                    | Mnemonic::Movsd
                    | Mnemonic::Push
                    | Mnemonic::Jmp
                    | Mnemonic::Nop
            );
            if machine_loop.is_some_and(|it| !is_small[it]) || is_move && !has_effect {
                continue;
            }
            let earlier = counts
                .entry((
                    site.position,
                    mnemonic,
                    has_effect,
                    step.store.is_some(),
                    machine_loop,
                ))
                .or_default();
            earlier.push(block);
            let in_a_row = earlier
                .iter()
                .filter(|&&it| code.graph.dominates(it, block) || code.graph.dominates(block, it))
                .count();
            let points = self.analysis.points(Site {
                call: None,
                branch: None,
                next_call: None,
                ..site
            });
            let allowed = match has_effect {
                true => points
                    .map(|point| self.visible_accesses(terms, &point.event))
                    .sum::<usize>()
                    .max(1),
                false => points.count().max(2),
            };
            if in_a_row > allowed || is_vector_arithmetic(mnemonic) {
                found |= loop_bit(source_loop);
            }
        }
        found
    }

    fn visible_accesses(&self, terms: &Terms, event: &Event) -> usize {
        let is_private = |address| {
            self.analysis
                .source
                .iter()
                .any(|it| it.memory.is_private(terms, address))
        };
        match event {
            Event::Load(access) | Event::Store(access) => usize::from(!is_private(access.address)),
            Event::Copy(fields) => fields.len(),
            Event::Call(_) | Event::Shared => 1,
            _ => 0,
        }
    }

    /// The loops that may start another turn between two instructions that follow each other.
    pub fn crossed(&self, from: Option<usize>, to: usize) -> LoopSet {
        let Some(from) = from else { return 0 };
        let (Some(before), Some(after)) = (self.extents[from], self.extents[to]) else {
            return LoopSet::MAX;
        };
        let [left, right] = [from, to].map(|it| self.analysis.sites[it].map(|site| site.position));
        let is_same_statement =
            left.map(|it| it.line) == right.map(|it| it.line) && !self.analysis.is_call(from);
        let mut crossed = if is_same_statement {
            0
        } else {
            self.replicated & (before.in_any | after.in_any)
        };
        if left != right {
            let is_exit = self.is_branch(from) && self.own_extent(from).is_some();
            crossed |= after.in_any & !before.in_all;
            crossed |= before.in_any
                & !after.in_any
                & !(if is_exit {
                    before.exits & !self.replicated
                } else {
                    0
                });
            if after.last < before.first {
                crossed |= self
                    .graph
                    .loops
                    .common(before.innermost, after.innermost)
                    .map_or(0, loop_bit);
            }
        } else if self.is_branch(to) && after.last < before.last {
            // A range-based loop has its step and the next turn's test at one position.
            let is_at_top =
                |&it: &usize| self.graph.rank(self.graph.loops[it].header) == after.last;
            crossed |= after.innermost.filter(is_at_top).map_or(0, loop_bit);
        }
        crossed
    }

    /// The loops whose turn cannot be told at an instruction, unless it is a call.
    pub fn blurred(&self, index: usize) -> LoopSet {
        match self.analysis.sites[index] {
            Some(Site { call: Some(_), .. }) => 0,
            _ => self.extents[index].map_or(LoopSet::MAX, |extent| extent.in_any & self.replicated),
        }
    }

    /// Whether the instruction is a call in a copy of one turn of some of `loops`.
    pub fn is_call_in_replicated(&self, index: usize, loops: LoopSet) -> bool {
        self.analysis.source_call(index).is_some()
            && self.extents[index].is_some_and(|it| it.in_any & self.replicated & loops != 0)
    }

    /// Everything that one turn of a loop of the code may cross.
    pub fn crossed_by_loop(&self, machine_loop: usize) -> LoopSet {
        let code = &self.analysis.code;
        let mut crossed = self.source_loops[machine_loop].map_or(LoopSet::MAX, loop_bit);
        for &block in &code.graph.loops[machine_loop].nodes {
            let range = code.blocks[block].clone();
            crossed |= range
                .clone()
                .skip(1)
                .fold(0, |all, index| all | self.crossed(Some(index - 1), index));
            for &next in code.graph.successors(block) {
                if code
                    .graph
                    .loops
                    .common(code.graph.loops.innermost(next), Some(machine_loop))
                    == Some(machine_loop)
                {
                    crossed |= self.crossed(range.clone().last(), code.blocks[next].start);
                }
            }
        }
        crossed
    }
}

/// For each node the first of its stretch of straight code, and for each such first the loops that
/// the stretch can leave. Within a stretch, instructions are reordered freely.
fn stretches(graph: &Graph) -> (Vec<usize>, Vec<LoopSet>) {
    let count = graph.node_count();
    let (mut first, mut exits) = ((0..count).collect::<Vec<_>>(), vec![0; count]);
    for &node in graph.order() {
        if let &[only] = graph.predecessors(node)
            && graph.successors(only).len() == 1
        {
            first[node] = first[only];
        }
        exits[first[node]] |= graph.successors(node).iter().fold(0, |all, &next| {
            all | graph.enclosing[node] & !graph.enclosing[next]
        });
    }
    (first, exits)
}

/// One of these does the work of several turns.
fn is_vector_arithmetic(mnemonic: Mnemonic) -> bool {
    use Mnemonic::*;
    matches!(
        mnemonic,
        Paddb
            | Paddw
            | Paddd
            | Paddq
            | Vpaddb
            | Vpaddw
            | Vpaddd
            | Vpaddq
            | Addps
            | Addpd
            | Mulps
            | Mulpd
            | Vaddps
            | Vaddpd
            | Vmulps
            | Vmulpd
    )
}
