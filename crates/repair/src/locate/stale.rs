//! Where memory lags behind the source, because a store was removed or moved out of its loop.
//!
//! ```c
//! slots[5] = seed;      // removed: nothing reads it before the next store
//! note(1);              // so here, and in note's backtrace, memory has an older value
//! slots[5] = seed * 2;
//! ```
//!
//! Such a place is stale from where the source makes the store until the code next writes there. This
//! only ever takes locations away, so it need not be proved.

use std::rc::Rc;

use dbgkeep_ir::{Id, IdMap};
use hashbrown::{HashMap, HashSet};

use super::globals::LostInGlobals;
use super::promoted;
use crate::analysis::Analysis;
use crate::check::{Landmark, Prefer, Relation, Restated};
use crate::flow::{Access, Place};
use crate::ids::{BlockId, InstructionId, PointId};
use crate::signature::Passing;
use crate::source::{Event, Source, root};
use crate::term::{Leaf, Term, Terms};

/// So many of a function's lost stores are followed.
const MAX_LOST_STORES: usize = 64;
/// So many instructions around one are searched for a store that was only scheduled elsewhere.
const MAX_NEIGHBOURS: usize = 48;

/// Bytes of the machine's memory.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Lag {
    pub place: Place,
    pub bytes: i64,
    /// The address that the source stores to.
    pub source: Term,
    /// Otherwise the store is somewhere in a loop around here, or the code makes it within a few
    /// instructions or in a call. That is too little to take a location away, and enough not to give one.
    pub is_certain: bool,
    /// No other function can reach it, so the code need not bring it up to date for a call.
    pub is_exclusive: bool,
}

pub struct Lags {
    /// Before each instruction.
    pub at: IdMap<InstructionId, Rc<Vec<Lag>>>,
    /// The bases of the lost stores that may lag anywhere: globals, and those that are not followed.
    doubtful: HashSet<Term>,
    /// By their base, the lost stores whose index varies, and those that no instruction was seen to pass,
    /// as in a branch that has no code.
    untracked: HashMap<Term, Vec<PointId>>,
    /// The bases of all lost stores.
    lost: HashSet<Term>,
    /// What the lost stores to globals mean for a stop that the repair adds.
    pub(super) globals: LostInGlobals,
}

impl Lags {
    /// Whether memory at this base may lag at one of the points, although `at` does not say so.
    pub fn is_doubtful(&self, source: &Source, base: Term, points: &[PointId]) -> bool {
        self.doubtful.contains(&base)
            || points.is_empty() && self.lost.contains(&base)
            || (self.untracked.get(&base)).is_some_and(|it| may_precede(source, it, points))
    }

    /// Whether any of the object that an address is in may lag at an instruction.
    pub fn may_lag_in_object(
        &self,
        terms: &mut Terms,
        relation: &Relation,
        id: InstructionId,
        address: Term,
    ) -> bool {
        let object = whole_object(terms, address);
        self.is_doubtful(relation.source, object, &relation.standings[id].points)
            || (self.at[id].iter()).any(|it| whole_object(terms, it.source) == object)
    }

    /// Whether a stop at an instruction could show a stale global that no local hides.
    pub fn bars_stop(&self, relation: &Relation, id: InstructionId) -> bool {
        may_precede(
            relation.source,
            &self.globals.exposed,
            &relation.standings[id].points,
        )
    }
}

/// Whether one of the stores can run before one of the points. Without points, any can.
fn may_precede(source: &Source, stores: &[PointId], points: &[PointId]) -> bool {
    let is_before = |store: PointId, point: PointId| {
        let [from, to] = [store, point].map(|it| source.points[it].node);
        (source.order[from], store) < (source.order[to], point)
            || source.graph.enclosing[from] & source.graph.enclosing[to] != 0
    };
    (stores.iter()).any(|&store| points.is_empty() || points.iter().any(|&it| is_before(store, it)))
}

impl Lag {
    fn uncertain(self) -> Self {
        Self {
            is_certain: false,
            ..self
        }
    }

    pub fn overlaps(&self, place: Place, bytes: i64) -> bool {
        self.place < place.plus(bytes) && place < self.place.plus(self.bytes)
    }
}

struct Search<'s, 'a> {
    terms: &'s mut Terms,
    analysis: &'a Analysis<'a>,
    source: &'a Source<'a>,
    relation: &'s Relation<'a>,
    lost: Vec<(PointId, Access)>,
    /// The instructions that make a store of the source, though perhaps not where the source does.
    makers: HashMap<PointId, Vec<InstructionId>>,
    promoted: IdMap<BlockId, Vec<Lag>>,
    /// The lost stores that some instruction is known to come after.
    seen: HashSet<PointId>,
}

/// What lags at the end of a block, and the last point that the block stands for.
type End = (Rc<Vec<Lag>>, Option<PointId>);

pub fn lags<'a>(terms: &mut Terms, analysis: &'a Analysis<'a>, relation: &Relation<'a>) -> Lags {
    let (code, source) = (analysis.code, relation.source);
    let storing: Vec<_> = (code.instructions.ids())
        .filter(|&it| analysis.step(it).is_some_and(|it| it.written.is_some()))
        .collect();
    let mut makers = HashMap::<_, Vec<_>>::new();
    for &id in &storing {
        for &point in &relation.standings[id].points {
            makers.entry(point).or_default().push(id);
        }
    }
    let in_place = storing
        .into_iter()
        .filter(|&it| relation.standings[it].is_in_order);
    // One store after a loop does not do for one in each iteration.
    let kept = in_place.flat_map(|id| {
        let depth = code.graph.loops_around(code.block_of(id)).count();
        let points = relation.standings[id].points.iter();
        points
            .filter(move |&&it| source.graph.loops_around(source.points[it].node).count() <= depth)
    });
    let kept: HashSet<_> = kept.collect();
    let lost = source
        .points
        .iter()
        .filter_map(|(id, point)| match point.event {
            Event::Store(store)
                if !kept.contains(&id) && !source.memory.is_private(terms, store.address) =>
            {
                Some((id, store))
            }
            _ => None,
        });
    let mut lost: Vec<_> = lost.collect();
    lost.sort_by_key(|it| {
        source
            .memory
            .object_at(terms, it.1.address)
            .map(|it| !it.is_variable)
    });
    let rest = lost.split_off(lost.len().min(MAX_LOST_STORES));
    // A pointer to a global can be given anywhere, even where nothing tells what the source has stored.
    let is_global = |it: &&(_, Access)| source.memory.is_global(terms, it.1.address);
    let stores: Vec<_> = lost.iter().filter(is_global).chain(&rest).collect();
    let in_globals: Vec<_> = stores.iter().copied().filter(is_global).copied().collect();
    let globals = LostInGlobals::new(terms, analysis, &in_globals);
    let doubtful = stores
        .iter()
        .map(|it| whole_object(terms, it.1.address))
        .collect();
    let mut lags = Lags {
        at: IdMap::filled(code.instructions.len(), Rc::default()),
        doubtful,
        untracked: HashMap::new(),
        lost: HashSet::new(),
        globals,
    };
    let mut ends = IdMap::<BlockId, End>::filled(code.graph.node_count(), End::default());
    let promoted = promoted::lags(terms, analysis, source);
    let has_work = !lost.is_empty() || promoted.values().iter().any(|it| !it.is_empty());
    let mut search = Search {
        terms,
        analysis,
        source,
        relation,
        lost,
        makers,
        promoted,
        seen: HashSet::new(),
    };
    // The second sweep takes what the first has found round the loops.
    for _ in 0..if has_work { 2 } else { 0 } {
        for &block in code.graph.order() {
            ends[block] = search.run(block, &ends, &mut lags);
        }
    }
    for (at, store) in search.lost {
        let base = search.terms.split_offset(store.address).0;
        let whole = whole_object(search.terms, base);
        lags.lost.insert(whole);
        if whole != base || !search.seen.contains(&at) {
            lags.untracked.entry(whole).or_default().push(at);
        }
    }
    lags
}

/// The start of the object or global that an address is in, or else the address without its offset.
fn whole_object(terms: &mut Terms, address: Term) -> Term {
    match root(terms, address) {
        Some(leaf) => terms.leaf(leaf),
        None => terms.split_offset(address).0,
    }
}

impl Search<'_, '_> {
    fn run(&mut self, block: BlockId, ends: &IdMap<BlockId, End>, lags: &mut Lags) -> End {
        let (code, mut current, mut previous) = (self.analysis.code, Vec::new(), Vec::new());
        for &from in code.graph.predecessors(block) {
            let is_fixed = |it: &&Lag| {
                !code.graph.is_back_edge(from, block) || self.terms.loops(it.source) == 0
            };
            current.extend(ends[from].0.iter().filter(is_fixed));
            previous.extend(ends[from].1);
        }
        current.extend(&self.promoted[block]);
        current.sort_unstable();
        current.dedup();
        current.truncate(MAX_LOST_STORES);
        let mut current = Rc::new(current);
        for id in code.instructions_in(block) {
            let standing = &self.relation.standings[id];
            if let Some(&point) = standing.points.first().filter(|_| standing.is_in_order) {
                for index in 0..self.lost.len() {
                    let (at, store) = self.lost[index];
                    let is_certain = match previous.is_empty() {
                        true => self.lies_between(None, at, point),
                        false => {
                            (previous.iter()).any(|&it| self.lies_between(Some(it), at, point))
                        }
                    };
                    self.seen.extend(is_certain.then_some(at));
                    let loops =
                        |it: PointId| self.source.graph.enclosing[self.source.points[it].node];
                    let is_new = || current.iter().all(|it: &Lag| it.source != store.address);
                    if (is_certain || loops(at) & loops(point) != 0 && is_new())
                        && !self.is_made_before(at, id)
                        && let Some(lag) = self
                            .lag(id, store, is_certain)
                            .filter(|it| !current.contains(it))
                    {
                        Rc::make_mut(&mut current).push(lag);
                    }
                }
                previous = vec![point];
            }
            lags.at[id] = current.clone();
            let remaining =
                current
                    .iter()
                    .filter_map(|&lag| match self.promoted[block].contains(&lag) {
                        true => Some(lag),
                        false => self.after(id, lag),
                    });
            let remaining: Vec<_> = remaining.collect();
            if remaining != *current {
                current = Rc::new(remaining);
            }
        }
        (current, previous.first().copied())
    }

    /// Whether every way to an instruction has made a store, in this iteration of each loop around that.
    fn is_made_before(&self, store: PointId, id: InstructionId) -> bool {
        let (code, node) = (self.analysis.code, self.source.points[store].node);
        let mut makers = self.makers.get(&store).into_iter().flatten();
        makers.any(|&maker| {
            let block = code.block_of(maker);
            code.graph.dominates(block, code.block_of(id))
                && (block != code.block_of(id) || maker < id)
                && code.graph.loops_around(block).count()
                    >= self.source.graph.loops_around(node).count()
        })
    }

    /// Whether the source must pass `store` on its way from one point, or from the entry, to another.
    fn lies_between(&self, from: Option<PointId>, store: PointId, to: PointId) -> bool {
        let (graph, node) = (&self.source.graph, |it: PointId| {
            self.source.points[it].node
        });
        let place = |it: PointId| (self.source.order[node(it)], it.index());
        let is_before =
            |it: PointId| graph.dominates(node(store), node(it)) && place(store) < place(it);
        let Some(from) = from else {
            return is_before(to);
        };
        let around = graph.loops.common(
            graph.loops.innermost(node(from)),
            graph.loops.innermost(node(to)),
        );
        let goes_round = node(to) != node(from) && place(to) < place(from);
        !is_before(from)
            && (is_before(to)
                || goes_round
                    && around.is_some_and(|it| graph.is_in_every_iteration(it, node(store))))
    }

    /// `None` if the code has just made the store after all, or has its value there already.
    fn lag(&mut self, id: InstructionId, store: Access, is_certain: bool) -> Option<Lag> {
        let (code, bytes) = (self.analysis.code, self.terms.bits(store.value).div_ceil(8));
        let [address, value] = [store.address, store.value].map(|it| {
            self.relation
                .target(self.terms, id, Restated::new(it), Prefer::Whole)
                .map(|it| it.term())
        });
        let lag = Lag {
            place: Place::of(self.terms, address?),
            bytes: bytes.into(),
            source: store.address,
            is_certain,
            is_exclusive: self.is_exclusive(store.address),
        };
        let held = self
            .analysis
            .step(id)?
            .before
            .read(self.terms, lag.place, bytes);
        let is_plain =
            |&it: &InstructionId| !matches!(self.relation.route.landmarks[it], Landmark::At(_));
        let earlier = code.before(id).take_while(is_plain).take(MAX_NEIGHBOURS);
        let later = [id]
            .into_iter()
            .chain(code.after(id))
            .take_while(is_plain)
            .take(MAX_NEIGHBOURS);
        // A global is worth the few instructions up to its next store, since it costs no other value.
        let is_global = matches!(root(self.terms, store.address), Some(Leaf::Global(_)));
        let is_other_store = |&it: &InstructionId| {
            is_global
                && (self.relation.points(it)).any(|point| matches!(point.event, Event::Store(_)))
        };
        let earlier: Vec<_> = earlier.collect();
        let later: Vec<_> = later.filter(|it| !is_other_store(it)).collect();
        let now = (earlier.into_iter())
            .try_fold(lag, |lag, it| self.after(it, lag))
            .filter(|_| held.is_none() || held != value);
        let lag = now.or((!is_certain).then_some(lag))?;
        let soon = (later.into_iter()).try_fold(lag, |lag, it| self.after(it, lag));
        Some(soon.unwrap_or(lag.uncertain()))
    }

    fn is_exclusive(&self, address: Term) -> bool {
        let module = self.analysis.program.module;
        let function = (self.analysis.id).and_then(|it| module.global(it).as_function());
        let is_unaliased = |leaf| match (leaf, function) {
            (Leaf::Argument(number), Some(it)) => {
                module.has_attribute(it.attributes.parameter(number as usize), "noalias")
            }
            _ => false,
        };
        root(self.terms, address).is_none() && self.terms.has_leaf(address, is_unaliased)
    }

    /// `None` if memory is up to date after an instruction. The compiler must assume that a function
    /// which it cannot see reads all that it can reach.
    fn after(&mut self, id: InstructionId, lag: Lag) -> Option<Lag> {
        let (analysis, instruction) = (self.analysis, &self.analysis.code.instructions[id]);
        if let Landmark::At(node) = self.relation.route.landmarks[id]
            && let Some(call) = self.source.call_in(node)
        {
            let base = self.terms.split_offset(lag.source).0;
            let (mut is_passed, mut is_removed) = (false, false);
            for (number, &(usual, value)) in call.arguments.iter().enumerate() {
                if value.is_some_and(|it| self.terms.split_offset(it).0 == base) {
                    match analysis.program.passing(call.callee, number, usual) {
                        Passing::Removed(_) => is_removed = true,
                        _ => is_passed = true,
                    }
                }
            }
            let is_unknown =
                (call.callee).is_none_or(|it| analysis.program.module.body(it).is_none());
            // The callee may have lost the pointer, and with it the need for the store.
            let lag = if is_removed { lag.uncertain() } else { lag };
            return (!is_passed && (lag.is_exclusive || !is_unknown)).then_some(lag);
        }
        // A call that matches none of the source's may be a `memcpy` that makes the store.
        if instruction.is_call() || instruction.is_string_operation() {
            return Some(lag.uncertain());
        }
        let written = analysis.step(id).and_then(|it| it.written);
        let is_written = written
            .is_some_and(|(address, bytes)| lag.overlaps(Place::of(self.terms, address), bytes));
        (!is_written).then_some(lag)
    }
}
