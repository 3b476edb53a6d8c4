//! Runs the source from one stop to the next, along every way that the code leaves open.
//!
//! A way ends at a call that the code would have made, and at a branch that the facts and the code's
//! path condition decide against. Each edge gives the phis of its target their values, and each back
//! edge moves the facts on by one iteration. Where ways meet, only what they agree on is kept.

use std::collections::BTreeMap;

use dbgkeep_ir::Id;
use hashbrown::HashMap;

use super::anchors::{Agreement, Pairing};
use super::facts::{Facts, Ledger, Prefer, Reason};
use super::route::{Route, Stage, Stop};
use crate::flow::loop_bit;
use crate::ids::{InstructionId, NodeId, SourceLoopId};
use crate::report::Evidence;
use crate::source::{Edge, Source, iteration_count};
use crate::term::{Term, Terms};

/// A longer walk is given up, which keeps the time for a function linear.
const MAX_VISITS: usize = 600;
/// A loop whose tests are all decided is followed for so many iterations.
const MAX_DECIDED_ITERATIONS: u32 = 16;

#[derive(Clone, Copy)]
pub struct Request<'r> {
    pub from: Stop,
    pub goal: Option<Stop>,
    /// The node up to which the walk goes at least.
    pub furthest: NodeId,
    /// The code's path condition.
    pub given: &'r [Term],
    /// The accesses that the code has made since `from`.
    pub accesses: &'r [Pairing],
    /// A paired loop that is not left, and goes round only if the goal takes that.
    pub stays: Option<SourceLoopId>,
    /// A paired loop whose first iteration the goal is in.
    pub enters: Option<SourceLoopId>,
    pub at: InstructionId,
}

#[derive(Clone)]
pub struct Known {
    pub facts: Facts,
    /// Two with the same number are about the same iteration of every loop.
    pub epoch: u32,
}

#[derive(Default)]
pub struct Walked {
    /// `None` if no way leads to the goal.
    pub arrival: Option<Known>,
    /// What holds at the end of each node, however often the walk came by.
    pub visited: HashMap<NodeId, Known>,
    pub agreements: Vec<Agreement>,
}

#[derive(Clone, Copy)]
enum Task {
    Visit(NodeId),
    /// It waits until all of the loop's nodes have been visited.
    GoRound(SourceLoopId),
}

#[derive(Clone, Copy, Default)]
struct Progress {
    rounds: u32,
    was_left: bool,
    /// The loop was entered with nothing known of its iteration, which covers all later ones.
    is_widened: bool,
}

pub struct Walker<'w, 'a> {
    pub terms: &'w mut Terms,
    pub ledger: &'w mut Ledger<'a>,
    pub source: &'a Source<'a>,
    pub route: &'w Route<'a>,
}

struct Walk<'w, 'a, 'r> {
    walker: &'r mut Walker<'w, 'a>,
    request: Request<'r>,
    queue: BTreeMap<(u32, u32), (Task, Known)>,
    loops: HashMap<SourceLoopId, Progress>,
    /// The outermost loop around the furthest node in which iterations can be silent.
    open_loop: Option<SourceLoopId>,
    epochs: u32,
    walked: Walked,
}

impl Walker<'_, '_> {
    /// `None` if the walk is too long.
    pub fn walk(&mut self, request: Request, facts: &Facts) -> Option<Walked> {
        let walked = Walk::new(self, request).run(facts)?;
        // An access that fits two visits could be either.
        let fits = |it: &Pairing| {
            walked
                .agreements
                .iter()
                .filter(|other| other.at == it.at && other.machine == it.address())
                .count()
        };
        let allowed = |it: &Pairing| {
            request
                .accesses
                .iter()
                .filter(|other| {
                    (other.at, other.node, other.address()) == (it.at, it.node, it.address())
                })
                .count()
        };
        let certain: Vec<_> = request
            .accesses
            .iter()
            .filter(|it| fits(it) <= allowed(it))
            .cloned()
            .collect();
        match certain.len() == request.accesses.len() {
            true => Some(walked),
            false => self.walk(
                Request {
                    accesses: &certain,
                    ..request
                },
                facts,
            ),
        }
    }
}

impl<'w, 'a, 'r> Walk<'w, 'a, 'r> {
    fn new(walker: &'r mut Walker<'w, 'a>, request: Request<'r>) -> Self {
        let around = walker.source.graph.loops_around(request.furthest);
        let open = around.take_while(|&it| Some(it) != request.stays);
        Self {
            open_loop: open.filter(|&it| Some(it) != request.enters).last(),
            walker,
            request,
            queue: BTreeMap::new(),
            loops: HashMap::new(),
            epochs: 0,
            walked: Walked::default(),
        }
    }

    fn run(mut self, facts: &Facts) -> Option<Walked> {
        let (source, Request { from, goal, .. }) = (self.walker.source, self.request);
        let limit = source.last_needed(self.open_loop, self.request.furthest);
        let known = Known {
            facts: facts.clone(),
            epoch: 0,
        };
        self.visit(from.node, from.stage, known);
        let mut visits = 0;
        while let Some(((order, _), (task, known))) = self.queue.pop_first() {
            let may_go_round =
                goal.is_some() && self.request.stays.is_some() && self.walked.arrival.is_none();
            if order > limit && !may_go_round {
                break;
            }
            visits += 1;
            match task {
                _ if visits > MAX_VISITS => return None,
                Task::Visit(node) => self.visit(node, Stage::Start, known),
                Task::GoRound(id) => self.go_round(id, known, may_go_round),
            }
        }
        Some(self.walked)
    }

    fn visit(&mut self, node: NodeId, stage: Stage, mut known: Known) {
        let goal = self
            .request
            .goal
            .filter(|it| it.node == node && it.stage >= stage);
        if goal.is_some_and(|it| it.stage == Stage::Start) {
            self.arrive(known.clone());
        }
        let accesses = self.request.accesses.iter();
        for pairing in accesses.filter(|it| it.node == node && stage == Stage::Start) {
            let Walker { terms, ledger, .. } = self.walker;
            (self.walked.agreements).extend(pairing.learn(
                terms,
                ledger,
                &mut known.facts,
                self.request.given,
            ));
        }
        self.note_visit(node, known.clone());
        if goal.is_some_and(|it| it.stage == Stage::End) {
            self.arrive(known.clone());
        }
        if stage == Stage::Past || !self.walker.route.is_barrier(node) {
            (self.walker.source.nodes[node].edges.iter())
                .for_each(|edge| self.follow(node, edge, &known));
        }
    }

    fn follow(&mut self, from: NodeId, edge: &Edge, known: &Known) {
        let (graph, request) = (&self.walker.source.graph, self.request);
        let is_back_edge = graph.is_back_edge(from, edge.to);
        let headed = graph.loops.headed_by(edge.to);
        if request.stays.is_some_and(|it| !graph.contains(it, edge.to))
            || is_back_edge && headed == request.enters
        {
            return;
        }
        let Some(facts) = self.cross(edge, is_back_edge, &known.facts) else {
            return;
        };
        for left in graph
            .loops_around(from)
            .take_while(|&it| !graph.contains(it, edge.to))
        {
            self.loops.entry(left).or_default().was_left = true;
        }
        self.epochs += 1;
        let epoch = if headed.is_some() {
            self.epochs
        } else {
            known.epoch
        };
        let task = match headed {
            Some(id) if is_back_edge => Task::GoRound(id),
            _ => {
                headed.and_then(|it| self.loops.remove(&it));
                Task::Visit(edge.to)
            }
        };
        self.enqueue(task, Known { facts, epoch });
    }

    /// The facts at the far end of an edge. `None` if it cannot be taken.
    fn cross(&mut self, edge: &Edge, is_back_edge: bool, before: &Facts) -> Option<Facts> {
        let Walker {
            terms,
            ledger,
            source,
            ..
        } = self.walker;
        let (mut facts, at) = (before.clone(), self.request.at);
        if let Some(condition) = edge.condition {
            let mut reason = Reason::new(Evidence::Path, at);
            let tested = ledger.translate(
                terms,
                &facts,
                condition,
                Prefer::Whole,
                &mut reason.premises,
            );
            if tested.is_some_and(|it| terms.decide(it, self.request.given) == Some(false)) {
                return None;
            }
            let holds = terms.constant(1, 1);
            ledger.record(terms, &mut facts, condition, holds, reason);
        }
        let mut inputs: Vec<_> = edge.phis.iter().map(|it| (it.value, it.input)).collect();
        let headed = source.graph.loops.headed_by(edge.to);
        if let Some(id) = headed {
            let count = iteration_count(terms, &source.graph, id);
            inputs.push((
                count,
                if is_back_edge {
                    terms.offset(count, 1)
                } else {
                    terms.constant(0, 64)
                },
            ));
        }
        let translate = |(value, input)| {
            let mut reason = Reason::new(Evidence::Path, at);
            let input =
                ledger.translate(terms, &facts, input, Prefer::Whole, &mut reason.premises)?;
            Some((value, input, reason))
        };
        let values: Vec<_> = inputs.into_iter().filter_map(translate).collect();
        facts.forget(terms, headed.map_or(0, loop_bit));
        for (value, input, reason) in values {
            ledger.record(terms, &mut facts, value, input, reason);
        }
        Some(facts)
    }

    fn go_round(&mut self, id: SourceLoopId, mut known: Known, may_go_round: bool) {
        let (graph, has_arrived) = (&self.walker.source.graph, self.walked.arrival.is_some());
        let progress = self.loops.entry(id).or_default();
        progress.rounds += 1;
        let is_paired = self.request.stays == Some(id);
        if progress.is_widened || is_paired && (progress.rounds > 1 || !may_go_round) {
            return;
        }
        let is_exact = match progress.rounds {
            1 => !has_arrived || !self.walker.route.is_silent(id),
            rounds => {
                rounds <= MAX_DECIDED_ITERATIONS
                    && !progress.was_left
                    && !has_arrived
                    && self.open_loop != Some(id)
            }
        };
        if !is_exact {
            progress.is_widened = true;
            known.facts.forget(self.walker.terms, loop_bit(id));
            // No further way can add anything, so a large loop need not be walked again.
            if self.open_loop == Some(id)
                && has_arrived
                && graph.loops.innermost(self.request.furthest) == Some(id)
            {
                let inside: Vec<_> = self
                    .walked
                    .visited
                    .keys()
                    .copied()
                    .filter(|&it| graph.contains(id, it))
                    .collect();
                inside
                    .into_iter()
                    .for_each(|node| self.note_visit(node, known.clone()));
                return self.arrive(known);
            }
        }
        self.enqueue(Task::Visit(graph.loops[id].header), known);
    }

    fn enqueue(&mut self, task: Task, known: Known) {
        let source = self.walker.source;
        let key = match task {
            Task::Visit(node) => (source.order[node], 0),
            // An inner loop has the greater number, and goes round first.
            Task::GoRound(id) => (source.last_in_loop[id], u32::MAX - id.index() as u32),
        };
        let earlier = self.queue.remove(&key).map(|it| it.1);
        let known = self.meet(earlier, known);
        self.queue.insert(key, (task, known));
    }

    fn arrive(&mut self, known: Known) {
        let earlier = self.walked.arrival.take();
        self.walked.arrival = Some(self.meet(earlier, known));
    }

    fn note_visit(&mut self, node: NodeId, known: Known) {
        let earlier = self.walked.visited.remove(&node);
        let known = self.meet(earlier, known);
        self.walked.visited.insert(node, known);
    }

    fn meet(&mut self, earlier: Option<Known>, known: Known) -> Known {
        let Some(earlier) = earlier else { return known };
        self.epochs += 1;
        Known {
            facts: self.walker.ledger.meet(&earlier.facts, &known.facts),
            epoch: if earlier.epoch == known.epoch {
                known.epoch
            } else {
                self.epochs
            },
        }
    }
}
