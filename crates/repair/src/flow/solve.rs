//! Runs a function's blocks until what each loop assumes has held.
//!
//! A loop's header first assumes that nothing changes in the loop. Whatever a back edge contradicts
//! gets a leaf of its own, and the function is run again. A place that then moves by a fixed step is
//! restated in terms of the loop's count of iterations.

use std::collections::BTreeMap;

use dbgkeep_ir::{Id, IdMap};

use super::graph::Graph;
use super::state::{Cell, Place, State};
use crate::ids::AnyBlock;
use crate::term::{Leaf, Operator, Term, Terms};

/// Real functions settle in under ten.
const MAX_ROUNDS: usize = 40;

pub trait Semantics {
    type Block: Id + Into<AnyBlock>;

    /// The state on each edge out of `block` that can be taken.
    fn run_block(
        &mut self,
        terms: &mut Terms,
        block: Self::Block,
        state: State,
    ) -> Vec<(Self::Block, State)>;

    /// Whether a place is worth a leaf when its paths disagree, or when some leave it unknown.
    fn follows(&self, terms: &Terms, place: Place, is_known_on_all_paths: bool) -> bool;

    /// Two paths' values as one term, where something chooses between them.
    fn choose(
        &mut self,
        _: &mut Terms,
        _block: Self::Block,
        _paths: [(Self::Block, Term); 2],
    ) -> Option<Term> {
        None
    }

    /// Says that `value` is what `place` held at the end of whichever edge led into the block.
    fn note_join(&mut self, _block: Self::Block, _place: Place, _value: Term) {}

    /// Says that a place is no longer known to hold its value.
    fn lose(&mut self, _: &Terms, _: &Cell) {}

    /// Says that `value` is `start + step * iterations`, and was `next` at the end of the previous iteration.
    fn note_induction(
        &mut self,
        _: &mut Terms,
        _value: Term,
        _induction: Induction,
        _start: Term,
        _turns: Term,
    ) {
    }

    /// Whether the round assumed something that it then found to be false.
    fn must_repeat(&mut self) -> bool;
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Induction {
    pub step: Term,
    pub next: Term,
}

/// What a loop does to a place.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Change {
    Unknown,
    Varies { bits: u8 },
    Steps(Induction),
}

pub struct Flow<'g, N, L> {
    graph: &'g Graph<N, L>,
    start: State,
    /// By header.
    changes: IdMap<N, BTreeMap<Place, Change>>,
    /// At the start of each block that was reached.
    pub states: IdMap<N, Option<State>>,
    /// The edges into each block, with their states.
    pub edges: IdMap<N, Vec<(N, State)>>,
}

impl<'g, N: Id + Into<AnyBlock>, L: Id> Flow<'g, N, L> {
    /// `None` if it does not settle.
    pub fn solve<S: Semantics<Block = N>>(
        graph: &'g Graph<N, L>,
        terms: &mut Terms,
        semantics: &mut S,
        start: State,
    ) -> Option<Self> {
        let changes = IdMap::filled(graph.node_count(), BTreeMap::new());
        let mut flow = Self {
            graph,
            start,
            changes,
            states: IdMap::default(),
            edges: IdMap::default(),
        };
        let mut has_inductions = false;
        for _ in 0..MAX_ROUNDS {
            flow.run(terms, semantics);
            if flow.check_loops(terms, semantics)? | semantics.must_repeat() {
                continue;
            }
            if std::mem::replace(&mut has_inductions, true) || !flow.find_inductions(terms) {
                return Some(flow);
            }
        }
        None
    }

    pub fn run<S: Semantics<Block = N>>(&mut self, terms: &mut Terms, semantics: &mut S) {
        let count = self.graph.node_count();
        (self.states, self.edges) = (IdMap::filled(count, None), IdMap::filled(count, Vec::new()));
        for &block in self.graph.order() {
            let mut state = match self.edges[block].as_slice() {
                [] if block.index() == 0 => self.start.clone(),
                [] => continue,
                [(_, only)] => only.clone(),
                _ => self.join(terms, semantics, block),
            };
            // A loop with a second entry comes to its header by ways on which these need not hold.
            if (self.graph.loops.headed_by(block))
                .is_some_and(|it| !self.graph.loops[it].is_natural)
            {
                state.conditions = Default::default();
            }
            self.apply_changes(terms, semantics, block, &mut state);
            self.states[block] = Some(state.clone());
            for (next, state) in semantics.run_block(terms, block, state) {
                self.edges[next].push((block, state));
            }
        }
    }

    /// Only the source's leaves record their loops.
    fn leaf(&self, terms: &mut Terms, block: N, leaf: Leaf, bits: u8) -> Term {
        let loops = match block.into() {
            AnyBlock::Source(_) => self.graph.enclosing[block],
            AnyBlock::Machine(_) => 0,
        };
        terms.leaf_in(leaf, bits, loops)
    }

    fn joined(
        &self,
        terms: &mut Terms,
        block: N,
        place: Place,
        bits: u8,
        is_carried: bool,
    ) -> Term {
        let leaf = Leaf::Join {
            block: block.into(),
            base: place.base,
            offset: place.offset,
            is_carried,
        };
        self.leaf(terms, block, leaf, bits)
    }

    fn join<S: Semantics<Block = N>>(
        &self,
        terms: &mut Terms,
        semantics: &mut S,
        block: N,
    ) -> State {
        let edges = &self.edges[block];
        let mut all: Vec<(Cell, N)> = (edges.iter())
            .flat_map(|(from, state)| state.cells().iter().map(|&cell| (cell, *from)))
            .collect();
        all.sort_by_key(|(cell, _)| cell.place);
        let (mut cells, mut merged) = (Vec::<Cell>::new(), Vec::<(&[(Cell, N)], Term)>::new());
        for group in all.chunk_by(|left, right| left.0.place == right.0.place) {
            let (first, bits) = (group[0].0, terms.bits(group[0].0.value));
            let is_complete =
                group.len() == edges.len() && group.iter().all(|it| terms.bits(it.0.value) == bits);
            let is_free = cells.last().is_none_or(|last| last.end() <= first.place);
            if is_complete && is_free && group.iter().all(|it| it.0.value == first.value) {
                cells.push(first);
                continue;
            }
            group.iter().for_each(|it| semantics.lose(terms, &it.0));
            if !is_free {
                continue;
            }
            if !semantics.follows(terms, first.place, is_complete) {
                let value = self.one_sided(terms, semantics, block, group);
                cells.extend(value.map(|value| Cell { value, ..first }));
                continue;
            }
            // Places that agree on every path still agree.
            let is_twin =
                |other: &[(Cell, N)]| other.iter().zip(group).all(|(a, b)| a.0.value == b.0.value);
            let known = match group {
                _ if !is_complete => None,
                [left, right] => {
                    semantics.choose(terms, block, [left, right].map(|it| (it.1, it.0.value)))
                }
                _ => None,
            };
            let twin = || {
                merged
                    .iter()
                    .find(|it| is_complete && is_twin(it.0))
                    .map(|it| it.1)
            };
            let value = known
                .or_else(twin)
                .unwrap_or_else(|| self.joined(terms, block, first.place, bits, false));
            semantics.note_join(block, first.place, value);
            merged.extend(is_complete.then_some((group, value)));
            cells.push(Cell { value, ..first });
        }
        let holds_everywhere = |known: &Term| {
            edges
                .iter()
                .all(|(_, state)| state.conditions.contains(known))
        };
        State::new(
            cells,
            edges[0]
                .1
                .conditions
                .iter()
                .copied()
                .filter(holds_everywhere)
                .collect(),
        )
    }

    /// What only one of two paths knows, such as the contents of an `Option`, can still be chosen later.
    fn one_sided<S: Semantics<Block = N>>(
        &self,
        terms: &mut Terms,
        semantics: &mut S,
        block: N,
        group: &[(Cell, N)],
    ) -> Option<Term> {
        let (&[(cell, from)], [(left, _), (right, _)]) = (group, self.edges[block].as_slice())
        else {
            return None;
        };
        if !semantics.follows(terms, cell.place, true) {
            return None;
        }
        let unknown = self.joined(terms, block, cell.place, terms.bits(cell.value), false);
        let other = if from == *left { *right } else { *left };
        semantics.choose(terms, block, [(from, cell.value), (other, unknown)])
    }

    fn apply_changes<S: Semantics<Block = N>>(
        &self,
        terms: &mut Terms,
        semantics: &mut S,
        header: N,
        state: &mut State,
    ) {
        let entering = state.clone();
        for (&place, &change) in &self.changes[header] {
            let start = entering
                .cell(place)
                .inspect(|cell| semantics.lose(terms, cell))
                .map(|cell| cell.value);
            let value = match (change, start) {
                (Change::Steps(induction), Some(start))
                    if terms.bits(start) >= terms.bits(induction.step) =>
                {
                    self.induction_value(terms, semantics, header, place, induction, start)
                }
                (Change::Varies { bits }, _) => {
                    let value = self.joined(terms, header, place, bits, true);
                    semantics.note_join(header, place, value);
                    value
                }
                _ => {
                    state.retain(|cell| cell.place != place);
                    continue;
                }
            };
            state.write(terms, place, value);
        }
    }

    fn induction_value<S: Semantics<Block = N>>(
        &self,
        terms: &mut Terms,
        semantics: &mut S,
        header: N,
        place: Place,
        induction: Induction,
        start: Term,
    ) -> Term {
        let (bits, step_bits) = (terms.bits(start), terms.bits(induction.step));
        let iterations = self.leaf(terms, header, Leaf::Iterations(header.into()), 64);
        let (low_start, low_count) = (
            terms.resize(start, step_bits),
            terms.resize(iterations, step_bits),
        );
        let distance = terms.binary(Operator::Mul, low_count, induction.step);
        let low = terms.add(low_start, distance);
        semantics.note_induction(terms, low, induction, low_start, iterations);
        let value = terms.resize(low, bits);
        let is_extended = |terms: &mut Terms, term: Term| {
            let low = terms.resize(term, step_bits);
            terms.resize(low, terms.bits(term)) == term
        };
        if is_extended(terms, start) && is_extended(terms, induction.next) {
            return value;
        }
        let upper = self.joined(terms, header, place, bits, true);
        terms.add_scaled(value, upper, 1 << step_bits)
    }

    fn back_edges(&self, header: N) -> impl Iterator<Item = &State> {
        let edges = self.edges[header].iter();
        edges
            .filter(move |edge| self.graph.is_back_edge(edge.0, header))
            .map(|edge| &edge.1)
    }

    /// Whether a back edge contradicts its header. `None` if one leads to a block that was not run.
    fn check_loops<S: Semantics<Block = N>>(
        &mut self,
        terms: &Terms,
        semantics: &mut S,
    ) -> Option<bool> {
        let mut has_changed = false;
        for header in self.graph.loops.iter().map(|it| it.1.header) {
            let mut found = Vec::new();
            for back in self.back_edges(header) {
                let assumed = self.states[header].as_ref()?;
                let varies = |cell: &Cell| {
                    (
                        cell.place,
                        Change::Varies {
                            bits: terms.bits(cell.value),
                        },
                    )
                };
                for cell in assumed
                    .cells()
                    .iter()
                    .filter(|&cell| back.cell(cell.place) != Some(cell))
                {
                    let is_known = back
                        .cell(cell.place)
                        .is_some_and(|it| it.bytes == cell.bytes);
                    let follows = semantics.follows(terms, cell.place, is_known);
                    found.push(if follows {
                        varies(cell)
                    } else {
                        (cell.place, Change::Unknown)
                    });
                }
                for cell in back
                    .cells()
                    .iter()
                    .filter(|&cell| assumed.cell(cell.place) != Some(cell))
                {
                    semantics.lose(terms, cell);
                    let is_new = assumed
                        .overlapping(cell.place, cell.bytes.into())
                        .is_empty();
                    found.extend(
                        (is_new && semantics.follows(terms, cell.place, false))
                            .then(|| varies(cell)),
                    );
                }
            }
            for (place, change) in found {
                self.changes[header].entry(place).or_insert_with(|| {
                    has_changed = true;
                    change
                });
            }
        }
        Some(has_changed)
    }

    fn find_inductions(&mut self, terms: &mut Terms) -> bool {
        let mut found = Vec::new();
        for header in self
            .graph
            .loops
            .iter()
            .filter(|it| it.1.is_natural)
            .map(|it| it.1.header)
        {
            for &place in self.changes[header].keys() {
                found.extend(
                    self.induction(terms, header, place)
                        .map(|it| (header, place, it)),
                );
            }
        }
        for &(header, place, induction) in &found {
            self.changes[header].insert(place, Change::Steps(induction));
        }
        !found.is_empty()
    }

    fn induction(&self, terms: &mut Terms, header: N, place: Place) -> Option<Induction> {
        let entering = self.edges[header]
            .iter()
            .filter(|edge| !self.graph.is_back_edge(edge.0, header));
        let entering: Vec<&State> = entering.map(|edge| &edge.1).collect();
        let current = self.states[header].as_ref()?.cell(place)?.value;
        let mut ends = self
            .back_edges(header)
            .map(|state| state.cell(place).map(|cell| cell.value));
        let next = ends.next()??;
        let bits = terms.bits(current);
        if !ends.all(|other| other == Some(next))
            || terms.bits(next) != bits
            || entering.iter().any(|it| it.cell(place).is_none())
        {
            return None;
        }
        // A leaf that a place holds on the way in was made before the loop.
        let mut outer = Vec::new();
        entering
            .first()?
            .cells()
            .iter()
            .for_each(|cell| terms.each_leaf(cell.value, &mut |leaf| outer.push(leaf)));
        [bits, bits.min(32)].into_iter().find_map(|bits| {
            let difference = terms.sub(next, current);
            let step = terms.resize(difference, bits);
            (!terms.has_leaf(step, |leaf| !outer.contains(&leaf)))
                .then_some(Induction { step, next })
        })
    }
}
