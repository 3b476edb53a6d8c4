//! Which landmark, loop and object of the source each of the code's is.

use dbgkeep_dwarf::edit::Variable;
use hashbrown::HashMap;

use super::claims;
use crate::analysis::Analysis;
use crate::check::{
    Arriving, Claim, Landmark, Proposer, Rejected, Route, Stop, passed_in_registers,
};
use crate::expression;
use crate::flow::Place;
use crate::ids::{BlockId, InstructionId, MachineLoopId, NodeId, ObjectId, SourceLoopId};
use crate::machine::{is_in_frame, register_value};
use crate::meaning::{Meaning, meaning};
use crate::source::{Event, Source};
use crate::term::{Leaf, Term, Terms};

/// So many dominators of a landmark are tried as the place where paths meet.
const MAX_DOMINATORS: usize = 400;

pub struct Guesses<'a> {
    analysis: &'a Analysis<'a>,
    source: &'a Source<'a>,
    /// The variables that each object holds.
    variables: HashMap<ObjectId, Vec<&'a Variable>>,
}

impl<'a> Guesses<'a> {
    pub fn new(terms: &Terms, analysis: &'a Analysis, source: &'a Source) -> Self {
        let mut variables: HashMap<_, Vec<_>> = HashMap::new();
        for variable in &analysis.function.variables {
            for address in analysis
                .declared(variable)
                .iter()
                .flat_map(|it| it.addresses())
            {
                if let Some(Leaf::Object(object)) = terms.as_leaf(address) {
                    variables.entry(object).or_default().push(variable);
                }
            }
        }
        Self {
            analysis,
            source,
            variables,
        }
    }

    /// What the compiler says that a place of the source holds before an instruction.
    fn compilers_value(&self, terms: &mut Terms, place: Place, id: InstructionId) -> Option<Term> {
        let Leaf::Object(object) = terms.as_leaf(place.base)? else {
            return None;
        };
        let (state, address) = (
            &self.analysis.step(id)?.before,
            self.analysis.code.instructions[id].address(),
        );
        self.variables.get(&object)?.iter().find_map(|variable| {
            let pieces =
                expression::pieces(&expression::location_at(variable, address)?.bytes, i64::MAX)?;
            let piece = pieces.iter().find(|it| it.offset == place.offset)?;
            meaning(terms, state, self.analysis, piece.location)?.read(terms, state, 0, 1)
        })
    }

    /// The slot that the compiler gives all of a variable.
    fn compilers_address(&self, terms: &mut Terms, variable: &Variable) -> Option<Term> {
        let (range, location) = variable
            .locations
            .iter()
            .max_by_key(|it| it.0.end - it.0.start)?;
        let id = (self.analysis.code.instructions_at(range))
            .find(|&it| self.analysis.machine.has_frame[it])?;
        match meaning(
            terms,
            &self.analysis.step(id)?.before,
            self.analysis,
            &location.bytes,
        )? {
            Meaning::Memory(address) if is_in_frame(terms, address) => Some(address),
            _ => None,
        }
    }

    /// What calls are given in place of the objects that the source passes.
    fn passed_addresses(&self, terms: &mut Terms) -> Vec<(ObjectId, Term)> {
        let (analysis, mut found) = (self.analysis, Vec::new());
        for id in analysis
            .code
            .instructions
            .ids()
            .filter(|&it| analysis.code.makes_call(it))
        {
            let call = self
                .landmark(terms, id)
                .and_then(|it| self.source.call_in(it));
            let Some((call, step)) = call.zip(analysis.step(id)) else {
                continue;
            };
            for (value, register) in passed_in_registers(analysis, call) {
                let place = Place::of(terms, value);
                if let Some(Leaf::Object(object)) = terms.as_leaf(place.base)
                    && let Some(held) = register_value(terms, &step.before, register)
                {
                    found.push((object, terms.offset(held, place.offset.wrapping_neg())));
                }
            }
        }
        found
    }

    /// The last landmark before the end of a block.
    fn last_landmark(&self, route: &Route, block: BlockId) -> Option<NodeId> {
        let code = self.analysis.code;
        let blocks = std::iter::successors(Some(block), |&it| code.graph.dominators.immediate(it));
        let mut earlier = blocks
            .take(MAX_DOMINATORS)
            .flat_map(|it| code.instructions_in(it).rev());
        earlier.find_map(|it| match route.landmarks[it] {
            Landmark::At(node) => Some(node),
            _ => None,
        })
    }

    /// The nodes that dominate `last`, in their order, as far as they are wanted.
    fn dominators(&self, last: NodeId, is_wanted: impl Fn(NodeId) -> bool) -> Vec<NodeId> {
        let dominators = &self.source.graph.dominators;
        let all = std::iter::successors(Some(last), |&it| dominators.immediate(it));
        let mut found: Vec<_> = all
            .take(MAX_DOMINATORS)
            .take_while(|&it| is_wanted(it))
            .collect();
        found.reverse();
        found
    }

    /// Where in the source a loop of the code begins its iteration. A rotated loop does so after its test.
    fn top_of_loop(&self, route: &Route, id: MachineLoopId, next: NodeId) -> Option<NodeId> {
        let (code, graph, order) = (self.analysis.code, &self.source.graph, &self.source.order);
        let source_loop = self.source_loop(route, id)?;
        let header = graph.loops[source_loop].header;
        let lasts: Option<Vec<_>> = code
            .graph
            .latches(id)
            .map(|it| self.last_landmark(route, it))
            .collect();
        let last = lasts?.into_iter().max_by_key(|&it| order[it])?;
        let is_later =
            |node: NodeId| graph.contains(source_loop, node) && order[node] > order[last];
        let blocks = &code.graph.loops[id].nodes;
        let has_code_later = |&&block: &&BlockId| {
            let mut each = (code.instructions_in(block)).map(|it| self.analysis.points_at(it));
            each.any(|points| {
                !points.is_empty()
                    && (points.iter()).all(|&it| is_later(self.source.points[it].node))
            })
        };
        let is_test = (self.source.nodes[last].edges.len() > 1)
            && graph.is_in_every_iteration(source_loop, last);
        let rest = if is_later(next) {
            Some(next)
        } else if is_test {
            // The body of a rotated loop comes before its test. With code behind it, the loop is either
            // not rotated, as at -Oz, or rotated twice with one iteration in front, and nothing tells which.
            let has_test = |&&block: &&BlockId| {
                (code.last_in(block)).is_some_and(|it| route.landmarks[it] == Landmark::At(last))
            };
            let tests: Vec<_> = blocks.iter().filter(has_test).collect();
            let is_behind = |&block: &BlockId| {
                !tests.is_empty()
                    && (tests.iter()).all(|&&it| it != block && code.graph.dominates(it, block))
            };
            let later: Vec<_> = blocks.iter().filter(has_code_later).collect();
            if later.iter().any(|it| is_behind(it)) {
                return None;
            }
            graph
                .latches(source_loop)
                .next()
                .filter(|_| !later.is_empty())
        } else {
            None
        };
        let top = rest.and_then(|it| self.dominators(it, is_later).first().copied());
        Some(top.filter(|_| route.pairs[id].is_some()).unwrap_or(header))
    }
}

impl Proposer for Guesses<'_> {
    fn landmark(&self, terms: &mut Terms, id: InstructionId) -> Option<NodeId> {
        let (analysis, source, code) = (self.analysis, self.source, self.analysis.code);
        if code.instructions[id].is_return() {
            return (source.nodes.ids())
                .rfind(|&it| matches!(source.end_of(it), Some(Event::Return(_))));
        }
        let (is_call, is_branch) = (code.makes_call(id), code.is_branch(id));
        let mut points = analysis
            .landmark_points(id)
            .take_while(|_| is_call || is_branch);
        let point = points.find(|point| match &point.event {
            Event::Call(call) if is_call => {
                let callee = call.callee.and_then(|it| analysis.program.link_of(it));
                analysis
                    .callee(terms, id)
                    .is_none_or(|it| Some(it) == callee)
            }
            // A test that was copied out of its loop would only raise the question of its iteration.
            Event::Branch(_) if is_branch => {
                source.graph.loops_around(point.node).count()
                    <= code.graph.loops_around(code.block_of(id)).count()
            }
            _ => false,
        });
        Some(point?.node)
    }

    fn source_loop(&self, route: &Route, id: MachineLoopId) -> Option<SourceLoopId> {
        let loops = &self.source.graph.loops;
        let each = route.landmarks_in(id).map(|it| loops.innermost(it.1));
        each.reduce(|left, right| loops.common(left, right))?
    }

    fn meeting_point(&self, route: &Route, block: BlockId, arriving: &[Stop]) -> Option<NodeId> {
        let (graph, order) = (&self.source.graph, &self.source.order);
        let next = *route.ahead[block]
            .as_ref()?
            .iter()
            .min_by_key(|&&it| order[it])?;
        if let Some(id) = self.analysis.code.graph.loops.headed_by(block) {
            return self.top_of_loop(route, id, next);
        }
        // The earliest node will do best: the instructions of the block are then all still ahead.
        let latest = arriving
            .iter()
            .map(|it| it.node)
            .max_by_key(|&it| order[it])?;
        let is_onward = |node: NodeId| order[node] >= order[latest];
        let around = graph
            .loops
            .common(graph.loops.innermost(latest), graph.loops.innermost(next));
        let to_latch = around
            .filter(|_| order[next] <= order[latest])
            .and_then(|it| graph.latches(it).last());
        let mut candidates = to_latch.map_or(Vec::new(), |it| self.dominators(it, is_onward));
        candidates.extend(self.dominators(next, |node| match to_latch.and(around) {
            Some(id) => graph.contains(id, node),
            None => is_onward(node),
        }));
        (candidates.into_iter())
            .find(|&node| arriving.iter().all(|&it| route.lies_ahead(it, node, block)))
    }

    fn addresses(&self, terms: &mut Terms) -> Vec<(ObjectId, Term)> {
        let mut found = HashMap::new();
        for (&object, variables) in &self.variables {
            found.extend(
                (variables.iter())
                    .find_map(|it| self.compilers_address(terms, it))
                    .map(|it| (object, it)),
            );
        }
        for (object, address) in self.passed_addresses(terms) {
            found.entry(object).or_insert(address);
        }
        // An object without a variable, such as the one through which Rust's `black_box` passes a value.
        let mut seen = hashbrown::HashSet::new();
        for (id, step) in self.analysis.machine.steps.iter() {
            let Some(theirs) = step.as_ref().and_then(|it| it.store.or(it.load)) else {
                continue;
            };
            for &point in self.analysis.points_at(id) {
                let ours = match &self.source.points[point].event {
                    Event::Store(store) => Some(store),
                    other => other.loads().first(),
                };
                if let Some(Leaf::Object(object)) = ours.and_then(|it| terms.as_leaf(it.address))
                    && !self.variables.contains_key(&object)
                    && !seen.insert((object, theirs.address))
                {
                    found.entry(object).or_insert(theirs.address);
                }
            }
        }
        let mut found: Vec<_> = found.into_iter().collect();
        found.sort_unstable_by_key(|it| it.0);
        found
    }

    fn claims(
        &self,
        terms: &mut Terms,
        route: &Route,
        block: BlockId,
        arriving: &[Arriving],
        rejected: &Rejected,
    ) -> Vec<Claim> {
        let code = self.analysis.code;
        let (Some(state), Some(first)) = (
            &self.analysis.machine.block_states[block],
            code.instructions_in(block).next(),
        ) else {
            return Vec::new();
        };
        let Some(id) = code.graph.loops.headed_by(block) else {
            return claims::at_join(terms, state, arriving);
        };
        let header = claims::Header {
            block,
            state,
            back_edges: (self.analysis.machine.edges[block].iter())
                .filter(|it| code.graph.is_back_edge(it.0, block))
                .map(|it| &it.1)
                .collect(),
            source_loop: self.source_loop(route, id),
            rejected,
        };
        header.claims(terms, arriving, |terms, place| {
            self.compilers_value(terms, place, first)
        })
    }
}
