//! Follows one bit of a variable through a function.
//!
//! A question solves only the blocks between its instruction and the nearest records, and later
//! questions reuse them.

use std::cell::RefCell;
use std::collections::BTreeSet;

use hashbrown::HashMap;
use smallvec::SmallVec;

use super::location::{Location, State, join};
use super::{Availability, Home, Unavailable, is_declare};
use crate::debug::expression::Expression;
use crate::graph::Paths;
use crate::{BlockId, InstId, RecordId};

/// A phi can stand in for a location and then be given up, so states do not only shrink.
/// A block whose state has changed this often has none.
const MOST_CHANGES: u8 = 8;

pub struct BitAvailability<'a, 'm> {
    function: &'a Availability<'m>,
    bit: u64,
    /// The declares that cover the bit.
    declares: Vec<RecordId>,
    /// The other records that cover it.
    covering: Vec<RecordId>,
    /// Those, and the records for other parts of the variable.
    by_block: HashMap<BlockId, SmallVec<[RecordId; 2]>>,
    on_entry: RefCell<HashMap<BlockId, State<'m>>>,
}

impl<'a, 'm> BitAvailability<'a, 'm> {
    pub(super) fn new(function: &'a Availability<'m>, records: &[RecordId], bit: u64) -> Self {
        let body = function.body;
        let mut this = Self {
            function,
            bit,
            declares: Vec::new(),
            covering: Vec::new(),
            by_block: HashMap::new(),
            on_entry: RefCell::default(),
        };
        for &id in records {
            if is_declare(&body[id]) {
                this.declares.extend(this.covers(id).then_some(id));
            } else if let Some(block) = body.block_of(id) {
                this.covering.extend(this.covers(id).then_some(id));
                this.by_block.entry(block).or_default().push(id);
            }
        }
        this
    }

    /// What a debugger finds when it stops just before `inst`.
    pub fn at(&self, inst: InstId) -> Result<Home, Unavailable> {
        let function = self.function;
        if let Some((_, home)) = self.declared_home(inst) {
            return home;
        }
        if self.covering.is_empty() {
            return Err(match self.declares.first() {
                None => Unavailable::NoRecord,
                Some(&id) if function.gives_location(id) => Unavailable::NotYetComputed,
                Some(_) => Unavailable::Killed,
            });
        }
        let block = (function.body.block_of(inst)).ok_or(Unavailable::NotReached)?;
        let records = self.records_before(block, inst);
        if self.last_covering(records).is_none() {
            self.solve(block);
        }
        let state = self.after(block, records, &self.on_entry.borrow());
        match state.unwrap_or(Err(Unavailable::NotReached))? {
            Location::Slot(address) => function.in_slot(address),
            Location::Computed { operands, .. } => {
                let is_computed = |&value| function.is_computed_at(value, inst);
                let home = operands.iter().all(is_computed).then_some(Home::Operands);
                home.ok_or(Unavailable::NotYetComputed)
            }
        }
    }

    /// The records on which the answer for `inst` rests: the last on each path, or all if none comes first.
    pub fn deciding_records(&self, inst: InstId) -> Vec<RecordId> {
        if let Some((declare, _)) = self.declared_home(inst) {
            return vec![declare];
        }
        let block = self.function.body.block_of(inst);
        let Some(block) = block.filter(|_| !self.covering.is_empty()) else {
            return self.declares.clone();
        };
        let last = |records: &[RecordId]| Some(records[self.last_covering(records)?]);
        let paths =
            self.function
                .cfg
                .reaching(block, last(self.records_before(block, inst)), |earlier| {
                    last(self.records_in(earlier))
                });
        let reaching: Vec<_> = paths.into_iter().flatten().collect();
        match reaching.is_empty() {
            true => self.covering.clone(),
            false => reaching,
        }
    }

    /// The first declare whose address exists at `inst`, and what that makes of the variable.
    fn declared_home(&self, inst: InstId) -> Option<(RecordId, Result<Home, Unavailable>)> {
        let function = self.function;
        self.declares.iter().find_map(|&id| {
            let address = function.body[id].single_value()?;
            if (address.as_inst()).is_some_and(|slot| function.body.is_static_alloca(slot)) {
                return Some((id, function.in_slot(address)));
            }
            (function.gives_location(id) && function.is_computed_at(address, inst))
                .then_some((id, Ok(Home::Operands)))
        })
    }

    /// Finds the state on entry to `target`, and to each block that it depends on.
    fn solve(&self, target: BlockId) {
        let (body, cfg) = (self.function.body, &self.function.cfg);
        let mut on_entry = self.on_entry.borrow_mut();
        if on_entry.contains_key(&target) || !cfg.is_reachable(target) {
            return;
        }
        // Each open block has a count of its changes.
        let (mut open, mut unexplored) = (HashMap::<_, u8>::from([(target, 0)]), vec![target]);
        while let Some(block) = unexplored.pop() {
            unexplored.extend(cfg.reachable_predecessors(block).filter(|&earlier| {
                !on_entry.contains_key(&earlier)
                    && self.last_covering(self.records_in(earlier)).is_none()
                    && open.try_insert(earlier, 0).is_ok()
            }));
        }
        let ranked = |block: BlockId| (self.function.ranks[block], block);
        let mut pending: BTreeSet<_> = open.keys().copied().map(ranked).collect();
        while let Some((_, block)) = pending.pop_first() {
            let brought: SmallVec<[_; 2]> = (cfg.reachable_predecessors(block))
                .filter_map(|from| {
                    Some((from, self.after(from, self.records_in(from), &on_entry)?))
                })
                .collect();
            let changes = open.get_mut(&block).expect("only open blocks are pending");
            let state = match *changes < MOST_CHANGES {
                true => join(body, block, &brought),
                false => Err(Unavailable::Unmerged),
            };
            if on_entry.get(&block) != Some(&state) {
                *changes += 1;
                on_entry.insert(block, state);
                let successors = body.successors(block);
                pending.extend(
                    successors
                        .filter(|next| open.contains_key(next))
                        .map(ranked),
                );
            }
        }
    }

    /// The state after the first `records` of a block. `None` while the one on entry is needed and not known.
    fn after(
        &self,
        block: BlockId,
        records: &[RecordId],
        on_entry: &HashMap<BlockId, State<'m>>,
    ) -> Option<State<'m>> {
        let (state, later) = match self.last_covering(records) {
            Some(index) => (self.state_of(records[index]), &records[index + 1..]),
            None => (on_entry.get(&block)?.clone(), records),
        };
        // The back end keeps the rest of a variable in its slot, but drops a computed value whole.
        let Ok(Location::Computed { expression, .. }) = state else {
            return Some(state);
        };
        let ours = expression.and_then(Expression::fragment);
        let overlaps = |&id: &RecordId| {
            let theirs = self.expression(id).and_then(Expression::fragment);
            ours.zip(theirs).is_none_or(|(a, b)| a.overlaps(b))
        };
        Some(match later.iter().any(overlaps) {
            true => Err(Unavailable::Overlapped),
            false => state,
        })
    }

    fn state_of(&self, id: RecordId) -> State<'m> {
        let record = &self.function.body[id];
        match self.function.stored_address(record) {
            Some(address) => Ok(Location::Slot(address)),
            None if record.is_unavailable(self.function.module) => Err(Unavailable::Killed),
            None => Ok(Location::Computed {
                operands: record.values().into(),
                expression: self.expression(id),
            }),
        }
    }

    fn records_in(&self, block: BlockId) -> &[RecordId] {
        self.by_block.get(&block).map_or(&[], |records| records)
    }

    fn records_before(&self, block: BlockId, inst: InstId) -> &[RecordId] {
        let (function, records) = (self.function, self.records_in(block));
        let is_earlier =
            |&id: &RecordId| function.record_positions[id] < function.inst_positions[inst];
        &records[..records.partition_point(is_earlier)]
    }

    fn last_covering(&self, records: &[RecordId]) -> Option<usize> {
        records.iter().rposition(|&id| self.covers(id))
    }

    fn covers(&self, id: RecordId) -> bool {
        super::covers(self.expression(id), self.bit)
    }

    fn expression(&self, id: RecordId) -> Option<&'m Expression> {
        self.function.body[id].expression_in(self.function.module)
    }
}
