//! Whether a slot's lifetime, or its contents, last across a suspend.

use std::ops::Range;

use dbgkeep_ir::cfg::Cfg;
use dbgkeep_ir::edit::Editor;
use dbgkeep_ir::{BlockId, IdMap, InstId};
use hashbrown::HashMap;
use smallvec::SmallVec;

use super::{Access, Trace, Walk, closure};
use crate::coro_split::ir::block;
use crate::coro_split::part::Part;
use crate::coro_split::prepare::{Coroutine, SuspendPoint};

pub struct Liveness<'l, 'e> {
    editor: &'l Editor<'e>,
    cfg: &'l Cfg,
    /// The point that each block ends in or continues from.
    points: IdMap<BlockId, Option<&'l SuspendPoint>>,
    leads_to_suspend: IdMap<BlockId, bool>,
    /// Each instruction's place in the layout.
    order: IdMap<InstId, u32>,
    /// The places in each block at which any lifetime starts.
    starts: IdMap<BlockId, SmallVec<[u32; 2]>>,
    walk: Walk,
}

/// The stretch from a slot's `lifetime.start` to its `lifetime.end`.
#[derive(Clone, Copy, Debug)]
pub struct Lifetime {
    pub spans_suspend: bool,
    /// The places of the first and the last start of any lifetime that lies within this one. Of
    /// two slots that are alive at once, one starts while the other lives, so these ranges meet.
    pub first: u32,
    pub last: u32,
}

#[derive(Clone, Copy)]
enum Event<'t> {
    Marker { is_start: bool },
    Access(&'t Access),
}

/// What happens to one slot in each block, in order.
type Events<'t> = HashMap<BlockId, SmallVec<[(u32, Event<'t>); 4]>>;

impl<'l, 'e> Liveness<'l, 'e> {
    pub fn new(editor: &'l Editor<'e>, cfg: &'l Cfg, coroutine: &'l Coroutine) -> Self {
        let mut points = IdMap::filled(editor.block_capacity(), None);
        for point in &coroutine.points {
            for at in [point.block, point.resumed, point.destroyed] {
                points[at] = Some(point);
            }
        }
        let mut order = IdMap::filled(editor.inst_capacity(), 0);
        let mut starts = IdMap::filled(editor.block_capacity(), SmallVec::new());
        for (place, inst) in (0..).zip(editor.insts()) {
            order[inst] = place;
            if is_start(editor, inst) {
                starts[block(editor, inst)].push(place);
            }
        }
        let suspending = coroutine.points.iter().map(|point| point.block);
        let leads_to_suspend = closure(editor, suspending, |at| {
            cfg.predecessors(at).iter().copied()
        });
        Self {
            editor,
            cfg,
            points,
            leads_to_suspend,
            order,
            starts,
            walk: Walk::new(editor),
        }
    }

    pub fn place_of(&self, inst: InstId) -> u32 {
        self.order[inst]
    }

    /// Whether a suspend can follow an access.
    pub fn is_used_before_suspend(&self, trace: &Trace) -> bool {
        let mut accesses = trace.accesses.iter();
        accesses.any(|access| self.leads_to_suspend[block(self.editor, access.inst)])
    }

    /// `None` for a slot that lives as long as the function.
    pub fn lifetime(&mut self, trace: &Trace) -> Option<Lifetime> {
        let markers = self.events(trace, &[]);
        let mut lifetime = Lifetime {
            spans_suspend: false,
            first: u32::MAX,
            last: 0,
        };
        self.walk.restart([]);
        for &marker in trace
            .markers
            .iter()
            .filter(|&&it| is_start(self.editor, it))
        {
            let at = block(self.editor, marker);
            self.live_on(&mut lifetime, &markers, at, self.order[marker]);
        }
        while let Some(at) = self.walk.next() {
            self.live_on(&mut lifetime, &markers, at, 0);
        }
        (lifetime.first <= lifetime.last).then_some(lifetime)
    }

    /// Whether a clone may read what was written before the suspend that it continues from.
    pub fn carries_data(&mut self, trace: &Trace, is_initialised: bool, clone: &Part) -> bool {
        let reads = trace
            .accesses
            .iter()
            .filter(|it| it.reads && clone.contains(it.inst));
        let mut reads: Vec<&Access> = reads.collect();
        if reads.is_empty() {
            return false;
        }
        let events = self.events(trace, &trace.accesses);
        reads.sort_by_key(|read| read.bytes.as_ref().map(|bytes| (bytes.start, bytes.end)));
        reads.chunk_by(|a, b| a.bytes == b.bytes).any(|reads| {
            let suspends = self.suspends_before(reads, &events, clone);
            self.is_written_before(suspends, &events, is_initialised)
        })
    }

    /// The slot is alive in `at` from the place `from` on.
    fn live_on(&mut self, lifetime: &mut Lifetime, markers: &Events<'_>, at: BlockId, from: u32) {
        let is_end =
            |it: &&(u32, Event)| it.0 >= from && matches!(it.1, Event::Marker { is_start: false });
        let end = markers.get(&at).and_then(|list| list.iter().find(is_end));
        let alive = from..end.map_or(u32::MAX, |end| end.0);
        for &start in self.starts[at]
            .iter()
            .filter(|&start| alive.contains(start))
        {
            lifetime.first = lifetime.first.min(start);
            lifetime.last = lifetime.last.max(start);
        }
        match self.points[at].filter(|point| point.block == at) {
            _ if end.is_some() => {}
            Some(point) => {
                lifetime.spans_suspend = true;
                self.walk.extend([point.resumed, point.destroyed]);
            }
            None => self.walk.extend(self.editor.successors(at)),
        }
    }

    /// The suspends from which `clone` gets to one of `reads`, which all read the same bytes,
    /// without overwriting those.
    fn suspends_before(
        &mut self,
        reads: &[&Access],
        events: &Events<'_>,
        clone: &Part,
    ) -> Vec<BlockId> {
        let is_defined_before = |at: BlockId, place: u32| {
            let mut earlier = events
                .get(&at)
                .into_iter()
                .flatten()
                .filter(|it| it.0 < place);
            earlier.any(|&(_, event)| defines(event, reads[0].bytes.as_ref()))
        };
        let mut suspends = Vec::new();
        let mut go_back = |walk: &mut Walk, at: BlockId| match self.points[at] {
            Some(point) if point.block != at => suspends.push(point.block),
            _ => walk.extend(clone.cfg.predecessors(at).iter().copied()),
        };
        self.walk.restart([]);
        for read in reads {
            let at = block(self.editor, read.inst);
            if !is_defined_before(at, self.order[read.inst]) {
                go_back(&mut self.walk, at);
            }
        }
        while let Some(at) = self.walk.next() {
            if !is_defined_before(at, u32::MAX) {
                go_back(&mut self.walk, at);
            }
        }
        suspends
    }

    fn is_written_before(
        &mut self,
        ends: Vec<BlockId>,
        events: &Events<'_>,
        at_entry: bool,
    ) -> bool {
        self.walk.restart(ends);
        while let Some(at) = self.walk.next() {
            let mut backwards = events.get(&at).into_iter().flatten().rev();
            match backwards.find(|it| !matches!(it.1, Event::Access(access) if !access.writes)) {
                Some((_, Event::Access(_))) => return true,
                Some((_, Event::Marker { .. })) => {}
                None if at_entry && self.cfg.predecessors(at).is_empty() => return true,
                None => self.walk.extend(self.cfg.predecessors(at).iter().copied()),
            }
        }
        false
    }

    fn events<'t>(&self, trace: &Trace, accesses: &'t [Access]) -> Events<'t> {
        let markers = trace.markers.iter().map(|&marker| {
            (
                marker,
                Event::Marker {
                    is_start: is_start(self.editor, marker),
                },
            )
        });
        let mut events = Events::new();
        for (inst, event) in markers.chain(accesses.iter().map(|it| (it.inst, Event::Access(it)))) {
            let list = events.entry(block(self.editor, inst)).or_default();
            list.push((self.order[inst], event));
        }
        events
            .values_mut()
            .for_each(|list| list.sort_by_key(|it| it.0));
        events
    }
}

/// Whether what `bytes` held before the event no longer matters.
fn defines(event: Event<'_>, bytes: Option<&Range<u64>>) -> bool {
    let Event::Access(access) = event else {
        return true;
    };
    let written = access
        .bytes
        .as_ref()
        .filter(|_| access.writes && !access.reads);
    written
        .zip(bytes)
        .is_some_and(|(all, part)| all.start <= part.start && part.end <= all.end)
}

pub fn is_start(editor: &Editor<'_>, inst: InstId) -> bool {
    editor
        .call(inst)
        .is_some_and(|call| call.is_intrinsic("llvm.lifetime.start"))
}
