//! How the source's values cross edges and meet at joins.

use dbgkeep_ir::{Id, InstId, Op, TypeId};

use super::expand::Edge;
use super::run::{Fields, Folding, Runner};
use crate::flow::{Cell, Induction, Place, Semantics, State};
use crate::ids::{FrameId, NodeId};
use crate::term::{Leaf, Operator, Term, Terms};

/// A larger choice is seldom held by anything, and does better as an unknown of its own.
const MAX_CHOICE_SIZE: u32 = 14;
/// What a callee chooses, such as an iterator's next item, its caller often tests again.
const MAX_CALLEE_CHOICE_SIZE: u32 = 24;

impl Runner<'_> {
    /// Values cross an edge in places of their own, so that they are joined like memory.
    pub fn send(terms: &mut Terms, state: &mut State, frame: FrameId, slot: usize, fields: Fields) {
        for (field, value) in fields.into_iter().enumerate() {
            let place = Self::mailbox(terms, frame, slot, field);
            value.inspect(|&value| state.write(terms, place, value));
        }
    }

    fn mailbox(terms: &mut Terms, frame: FrameId, slot: usize, field: usize) -> Place {
        Place {
            base: terms.leaf(Leaf::Values(frame)),
            offset: (slot * 16 + field * 8) as i64,
        }
    }

    pub fn receive(&mut self, terms: &mut Terms, inst: InstId) -> Fields {
        self.receive_in(terms, inst.index(), self.body()[inst].ty)
    }

    /// The arguments of a frame that a recursive call starts over are like phis.
    fn receive_arguments(&mut self, terms: &mut Terms) {
        let body = self.body();
        for argument in body.arguments() {
            let slot = body.inst_capacity() + argument.index();
            let fields = self.receive_in(terms, slot, body.type_of(self.module, argument.into()));
            self.set(self.frame, slot, fields);
        }
    }

    fn receive_in(&mut self, terms: &mut Terms, slot: usize, ty: TypeId) -> Fields {
        let mut fields = self.fresh(terms, slot, ty);
        for (index, field) in fields.iter_mut().enumerate() {
            let place = Self::mailbox(terms, self.frame, slot, index);
            if let (Some(field), Some(cell)) = (field, self.state.cell(place)) {
                *field = terms.resize(cell.value, terms.bits(*field));
            }
            self.state.erase(terms, place, 8);
        }
        fields
    }

    /// Takes in the results of expanded calls that have just returned.
    fn receive_results(&mut self, terms: &mut Terms) {
        let expansion = self.expansion;
        for &previous in self.graph.predecessors(self.node) {
            let Some((from, call)) = expansion.frames[expansion.nodes[previous].frame].caller
            else {
                continue;
            };
            let places = [0, 1].map(|field| Self::mailbox(terms, from, call.index(), field));
            if from == self.frame && places.iter().any(|&place| self.state.cell(place).is_some()) {
                let fields = self.receive(terms, call);
                self.set(from, call.index(), fields);
            }
        }
    }

    fn follow(&mut self, terms: &mut Terms, edge: Edge) -> (NodeId, State) {
        let mut state = self.state.clone();
        let frame = self.expansion.nodes[edge.node].frame;
        let target = &self.expansion.frames[frame];
        if target.depth < self.expansion.frames[self.frame].depth {
            state.retain(|cell| {
                self.memory
                    .object_at(terms, cell.place.base)
                    .is_none_or(|it| it.depth <= target.depth)
            });
        }
        let node = &self.expansion.nodes[self.node];
        if node.repeats == Some(frame) && self.expansion.entry_of(frame) == Some(edge.node) {
            let last = node.items.last().and_then(|it| it.as_inst());
            let call = last.and_then(|it| self.body().call(self.module, it));
            for (slot, &argument) in
                (target.body.inst_capacity()..).zip(call.map_or(&[][..], |it| it.arguments))
            {
                let fields = self.fields_in(terms, self.frame, argument);
                Self::send(terms, &mut state, frame, slot, fields);
            }
        }
        let Some((from, to)) = edge.blocks else {
            return (edge.node, state);
        };
        for phi in target
            .body
            .insts_in(to)
            .take_while(|&it| target.body[it].op == Op::Phi)
        {
            let Some((value, _)) = target.body.incoming(phi).find(|it| it.1 == from) else {
                continue;
            };
            let mut fields = self.fields_in(terms, frame, value);
            if let Some(call) = value.as_inst() {
                // The result of an expanded `invoke` is still on its way.
                let sent = [0, 1].map(|field| {
                    state
                        .cell(Self::mailbox(terms, frame, call.index(), field))
                        .map(|it| it.value)
                });
                fields = if target.body[call].op.is_terminator() && sent != [None; 2] {
                    sent
                } else {
                    fields
                };
            }
            Self::send(terms, &mut state, frame, phi.index(), fields);
        }
        (edge.node, state)
    }

    /// The one edge that a constant condition takes.
    fn decided_edge(&self, terms: &Terms, last: InstId) -> Option<usize> {
        let value = terms.as_constant(self.tested[self.node]?)?;
        match self.body()[last].op {
            Op::Br if self.folding != Folding::None => Some(usize::from(value == 0)),
            Op::Switch if self.folding == Folding::All => {
                let mut cases = self.body().operands(last)[2..].iter().step_by(2);
                Some(
                    cases
                        .position(|&case| self.module.as_unsigned(case) == Some(value.into()))
                        .map_or(0, |index| index + 1),
                )
            }
            _ => None,
        }
    }
}

impl Semantics for Runner<'_> {
    type Block = NodeId;

    fn run_block(
        &mut self,
        terms: &mut Terms,
        block: NodeId,
        state: State,
    ) -> Vec<(NodeId, State)> {
        let node = &self.expansion.nodes[block];
        (self.node, self.frame, self.state) = (block, node.frame, state);
        if block == NodeId::ENTRY {
            self.enter(terms, FrameId::FUNCTION, None);
        }
        if self.expansion.frames[node.frame].is_repeated
            && self.expansion.entry_of(node.frame) == Some(block)
        {
            self.receive_arguments(terms);
        }
        self.receive_results(terms);
        node.items
            .iter()
            .for_each(|&item| self.run_item(terms, item));
        let last = node.items.last().and_then(|item| item.as_inst());
        let decided = last.and_then(|last| self.decided_edge(terms, last));
        let mut edges: Vec<Edge> = decided.map_or(node.edges.clone(), |index| {
            node.edges.get(index).copied().into_iter().collect()
        });
        edges.sort_by_key(|edge| edge.node);
        edges.dedup_by_key(|edge| edge.node);
        let follow = |edge: Edge| {
            let (next, mut state) = self.follow(terms, edge);
            if let Some(last) = last {
                self.settle_choices(terms, &mut state, last, next);
            }
            if let Some(last) = last.filter(|_| self.recording.is_some()) {
                self.record_edge(terms, &mut state, last, next);
            }
            (next, state)
        };
        edges.into_iter().map(follow).collect()
    }

    fn follows(&self, terms: &Terms, place: Place, is_known_on_all_paths: bool) -> bool {
        match terms.as_leaf(place.base) {
            Some(Leaf::Values(_)) => is_known_on_all_paths,
            Some(Leaf::Object(index)) => {
                let object = &self.memory.objects[index];
                is_known_on_all_paths
                    || object.is_variable && !object.is_assigned_once && !object.has_escaped
            }
            _ => false,
        }
    }

    fn choose(
        &mut self,
        terms: &mut Terms,
        block: NodeId,
        paths: [(NodeId, Term); 2],
    ) -> Option<Term> {
        let (graph, branch) = (self.graph, self.graph.dominators.immediate(block)?);
        let condition = self.tested[branch].filter(|&it| terms.bits(it) == 1)?;
        let node = &self.expansion.nodes[branch];
        let is_switch =
            self.expansion.frames[node.frame].body[node.items.last()?.as_inst()?].op != Op::Br;
        let side = |from: NodeId| {
            node.edges.iter().position(|edge| match edge.node {
                side if side == block => from == branch,
                side => graph.predecessors(side).len() == 1 && graph.dominates(side, from),
            })
        };
        let chosen = match paths.map(|path| side(path.0)) {
            _ if is_switch => return None,
            [Some(0), Some(1)] => terms.select(condition, paths[0].1, paths[1].1),
            [Some(1), Some(0)] => terms.select(condition, paths[1].1, paths[0].1),
            _ => return None,
        };
        let limit = if node.frame == FrameId::FUNCTION {
            MAX_CHOICE_SIZE
        } else {
            MAX_CALLEE_CHOICE_SIZE
        };
        (terms.size(chosen) <= limit).then_some(chosen)
    }

    fn note_join(&mut self, node: NodeId, place: Place, value: Term) {
        if let Some(recording) = &mut self.recording {
            recording
                .joins
                .entry(node)
                .or_default()
                .push((place, value));
        }
    }

    fn lose(&mut self, terms: &Terms, cell: &Cell) {
        self.memory.lose(terms, cell);
    }

    fn note_induction(
        &mut self,
        terms: &mut Terms,
        value: Term,
        induction: Induction,
        start: Term,
        count: Term,
    ) {
        if terms.bits(value) < 64 && self.exact.contains(&induction.next) {
            let (start, step) = (self.widen(terms, start), self.widen(terms, induction.step));
            let distance = terms.binary(Operator::Mul, step, count);
            self.widened.insert(value, terms.add(start, distance));
        }
    }

    fn must_repeat(&mut self) -> bool {
        std::mem::take(&mut self.memory.has_more_escapes)
    }
}
