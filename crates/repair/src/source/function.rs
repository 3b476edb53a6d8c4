//! The source of one function, once it has been run.

use dbgkeep_ir::{GlobalId, IdMap, Module};
use hashbrown::HashMap;

use super::expand::{Expansion, Traces};
use super::memory::Memory;
use super::point::{Call, Event, Point};
use super::run::{Definition, Folding, Recording, Runner};
use super::variables::Variables;
use crate::flow::{Cell, Flow, Graph, Place, State};
use crate::ids::{NodeId, PointId, SourceLoopId};
use crate::position::{Line, Position};
use crate::report::Obstacle;
use crate::term::{Leaf, Term, Terms};

pub struct Source<'a> {
    pub graph: Graph<NodeId, SourceLoopId>,
    pub nodes: IdMap<NodeId, Node>,
    /// A place for each node, such that edges lead onward and each loop's nodes are together.
    pub order: IdMap<NodeId, u32>,
    /// The place of each loop's last node.
    pub last_in_loop: IdMap<SourceLoopId, u32>,
    /// Whether every loop is entered at its header alone. Otherwise some edges lead backwards.
    is_reducible: bool,
    pub points: IdMap<PointId, Point>,
    pub memory: Memory,
    /// What holds wherever the source is.
    pub lasting: State,
    /// Whether each node runs only once an exception is thrown.
    pub(super) is_cleanup: IdMap<NodeId, bool>,
    /// By a private object whose bytes are each written by one instruction at most: those writes.
    single_writes: HashMap<Term, Vec<Definition>>,
    /// Each write to a private object of a value that changes from one iteration to the next.
    pub varying_writes: Vec<(NodeId, Cell)>,
    /// It has an `asm goto`, by which code can be entered where no instruction says.
    pub has_hidden_jumps: bool,
    pub variables: Variables<'a>,
    by_line: HashMap<Line, Vec<PointId>>,
    by_position: HashMap<Position, Vec<PointId>>,
}

#[derive(Clone, Default)]
pub struct Node {
    /// Its call, branch or return.
    pub end: Option<PointId>,
    /// Those that can be taken.
    pub edges: Vec<Edge>,
}

#[derive(Clone)]
pub struct Edge {
    pub to: NodeId,
    /// The edge is taken only if this is true.
    pub condition: Option<Term>,
    /// The phis of `to` that the edge gives a value.
    pub phis: Vec<Phi>,
}

#[derive(Clone, Copy)]
pub struct Phi {
    pub value: Term,
    pub input: Term,
}

impl<'a> Source<'a> {
    pub fn new(
        terms: &mut Terms,
        module: &'a Module,
        function: GlobalId,
        traces: Traces,
    ) -> Result<Self, Obstacle> {
        let expansion = Expansion::new(module, function, traces)?;
        let graph = expansion.graph();
        // A state machine that is polled in a loop jumps into the middle of its own loops. If only
        // the edge for its first state is followed, some headers are reached by back edges alone.
        let solved = [Folding::All, Folding::Branches, Folding::None]
            .into_iter()
            .find_map(|folding| {
                let mut runner = Runner::new(&expansion, traces.positions, &graph, folding);
                let is_worth_it =
                    folding == Folding::All || graph.loops.iter().any(|it| !it.1.is_natural);
                let flow = is_worth_it
                    .then(|| Flow::solve(&graph, terms, &mut runner, State::default()))??;
                Some((runner, flow))
            });
        let (mut runner, mut flow) = solved.ok_or(Obstacle::TooLarge)?;
        runner.start_recording();
        flow.run(terms, &mut runner);
        let (mut memory, recording) = (runner.memory, runner.recording.unwrap_or_default());
        let nodes = nodes(terms, &graph, &flow, &recording);
        let (mut by_line, mut by_position) =
            (HashMap::<_, Vec<_>>::new(), HashMap::<_, Vec<_>>::new());
        for (id, point) in recording.points.iter() {
            if let Some(position) = point.position {
                by_line.entry(position.line).or_default().push(id);
                by_position.entry(position).or_default().push(id);
            }
        }
        let order = order(&graph);
        let last = |nodes: &[NodeId]| nodes.iter().map(|&it| order[it]).max().unwrap_or(0);
        let last_in_loop = graph.loops.iter().map(|it| last(&it.1.nodes)).collect();
        let is_reducible = graph.loops.iter().all(|it| it.1.is_natural);
        let (lasting, mut single_writes) = (memory.lasting(terms), HashMap::<_, Vec<_>>::new());
        let writes = recording.definitions.iter().map(|it| (it.node, it.cell));
        let varying_writes = writes.filter(|it| terms.loops(it.1.value) != 0).collect();
        for definition in recording.definitions {
            let base = definition.cell.place.base;
            if terms
                .as_leaf(base)
                .is_some_and(|it| memory.private_writes.contains_key(&it))
            {
                single_writes.entry(base).or_default().push(definition);
            }
        }
        Ok(Self {
            has_hidden_jumps: recording.has_hidden_jumps,
            is_cleanup: graph.only_behind(|node| expansion.is_landing_pad(node)),
            single_writes,
            varying_writes,
            last_in_loop,
            is_reducible,
            order,
            graph,
            nodes,
            points: recording.points,
            lasting,
            memory,
            variables: Variables::new(expansion, recording.declarations),
            by_line,
            by_position,
        })
    }

    /// A state with what is known at a point of the memory at `base`. What one instruction writes
    /// holds wherever that must have run, even if the point's own state has no room for it.
    pub fn memory_at(&self, point: PointId, base: Term) -> State {
        let Point { state, node, .. } = &self.points[point];
        let is_known = !state
            .overlapping(Place { base, offset: 0 }, i64::MAX)
            .is_empty();
        let Some(writes) = self.single_writes.get(&base).filter(|_| !is_known) else {
            return state.clone();
        };
        let is_made = |it: &&Definition| match it.node == *node {
            true => it.from <= point,
            false => self.graph.dominates(it.node, *node),
        };
        let mut cells: Vec<_> = writes.iter().filter(is_made).map(|it| it.cell).collect();
        cells.sort_unstable_by_key(|it| it.place);
        State::new(cells, Vec::new())
    }

    pub fn has_single_writes(&self, object: Term) -> bool {
        self.single_writes.contains_key(&object)
    }

    /// Whether a node cannot be what an instruction of the code runs. A destructor's call on the
    /// ordinary path has the position of those on the way out with an exception.
    pub fn is_on_other_path(&self, node: NodeId, is_in_cleanup: bool) -> bool {
        self.is_cleanup[node] && !is_in_cleanup
    }

    pub fn on_line(&self, line: Line) -> &[PointId] {
        self.by_line.get(&line).map_or(&[], Vec::as_slice)
    }

    /// Code that was merged from several places on a line has column 0.
    pub fn at(&self, position: Position) -> &[PointId] {
        match position.column {
            0 => self.on_line(position.line),
            _ => self.by_position.get(&position).map_or(&[], Vec::as_slice),
        }
    }

    /// The call, branch or return that ends a node.
    pub fn end_of(&self, node: NodeId) -> Option<&Event> {
        Some(&self.points[self.nodes[node].end?].event)
    }

    pub fn call_in(&self, node: NodeId) -> Option<&Call> {
        match self.end_of(node)? {
            Event::Call(call) => Some(call),
            _ => None,
        }
    }

    /// The last place in the order from which `node` can be reached without leaving `around`.
    pub fn last_needed(&self, around: Option<SourceLoopId>, node: NodeId) -> u32 {
        match around {
            _ if !self.is_reducible => u32::MAX,
            Some(id) => self.last_in_loop[id],
            None => self.order[node],
        }
    }

    pub fn largest_object_bytes(&self) -> i64 {
        let sizes = self.memory.objects.values().iter().map(|it| it.size_bytes);
        sizes.fold(8, i64::max)
    }

    pub fn largest_escaping_bytes(&self) -> i64 {
        let escaping = self
            .memory
            .objects
            .values()
            .iter()
            .filter(|it| it.has_escaped);
        escaping.map(|it| it.size_bytes).fold(8, i64::max)
    }
}

fn order(graph: &Graph<NodeId, SourceLoopId>) -> IdMap<NodeId, u32> {
    let mut nodes = graph.order().to_vec();
    nodes.sort_by_cached_key(|&node| {
        let headers = graph.loops_around(node).map(|it| graph.loops[it].header);
        let mut ranks: Vec<_> = [node]
            .into_iter()
            .chain(headers)
            .map(|it| graph.rank(it))
            .collect();
        ranks.reverse();
        ranks
    });
    let mut order = IdMap::filled(graph.node_count(), u32::MAX);
    (0..)
        .zip(nodes)
        .for_each(|(place, node)| order[node] = place);
    order
}

fn nodes(
    terms: &mut Terms,
    graph: &Graph<NodeId, SourceLoopId>,
    flow: &Flow<NodeId, SourceLoopId>,
    recording: &Recording,
) -> IdMap<NodeId, Node> {
    let mut nodes = IdMap::filled(graph.node_count(), Node::default());
    for (id, point) in recording.points.iter().filter(|it| it.1.event.ends_node()) {
        nodes[point.node].end = Some(id);
    }
    for (to, edges) in flow.edges.iter() {
        let joins = recording.joins.get(&to).map_or(&[][..], Vec::as_slice);
        for (from, state) in edges {
            let phis = joins.iter().filter_map(|&(place, value)| {
                // What was joined on the way into a loop stays as it is while the loop goes round.
                let is_carried = matches!(
                    terms.as_leaf(value),
                    Some(Leaf::Join {
                        is_carried: true,
                        ..
                    })
                );
                let input = match graph.is_back_edge(*from, to) && !is_carried {
                    true => value,
                    false => state.read(terms, place, terms.bits(value).div_ceil(8))?,
                };
                let input = terms.resize(input, terms.bits(value));
                Some(Phi { value, input })
            });
            let edge = Edge {
                to,
                phis: phis.collect(),
                condition: recording.conditions.get(&(*from, to)).copied(),
            };
            nodes[*from].edges.push(edge);
        }
    }
    nodes
}
