//! Edges, and the phi entries that go with them: one entry for each edge.

use hashbrown::{HashMap, HashSet};

use super::{DebugUses, Editor, Position, Use};
use crate::{BlockId, InstId, Op, TypeId, Value};

impl Editor<'_> {
    /// Adds an entry to a phi. A large phi is better made with all its entries at once.
    pub fn add_incoming(&mut self, phi: InstId, value: impl Into<Value>, from: BlockId) {
        let operands = [self.operands(phi), &[value.into(), from.into()]].concat();
        self.set_operands(phi, &operands);
    }

    /// The value that a phi takes on the edge from `block`.
    pub fn incoming_value(&self, phi: InstId, from: BlockId) -> Option<Value> {
        let mut entries = self.incoming(phi);
        entries.find(|entry| entry.1 == from).map(|entry| entry.0)
    }

    /// The terminators' edges into `block`, as their blocks. It is always up to date, but the order
    /// is not LLVM's, which [`Body::predecessors`](crate::Body::predecessors) has.
    pub fn edges_into(&self, block: BlockId) -> impl Iterator<Item = BlockId> {
        let users = self.uses(block).map(|found| found.user);
        users
            .filter(|&user| self[user].op.is_terminator())
            .filter_map(|user| self.block_of(user))
    }

    /// Ends `block` with a new terminator, which takes the old one's location and records.
    ///
    /// Phis lose the entries of edges that are gone. Those of a new successor get `poison`.
    pub fn replace_terminator(&mut self, block: BlockId, op: Op, operands: &[Value]) -> InstId {
        let old = self.terminator(block);
        let location = old.and_then(|old| self[old].location);
        let before: Vec<BlockId> = self.successors(block).collect();
        if let Some(old) = old {
            self.erase(old, DebugUses::MarkUnavailable);
        }
        let mut end = self.at(Position::End(block), location);
        let new = end.insert(op, TypeId::VOID, operands);
        self.match_phis_to_edges(block, &before);
        new
    }

    /// Makes every edge from `block` to `old` lead to `new`.
    ///
    /// The phis of `old` lose their entries. Those of `new` repeat what they have for `block`, and
    /// otherwise get `poison`.
    pub fn redirect_edges(&mut self, block: BlockId, old: BlockId, new: BlockId) {
        let before: Vec<BlockId> = self.successors(block).collect();
        self.retarget(block, old, new);
        self.match_phis_to_edges(block, &before);
    }

    /// Changes the terminator alone.
    pub(super) fn retarget(&mut self, block: BlockId, old: BlockId, new: BlockId) {
        let Some(terminator) = self.terminator(block) else {
            return;
        };
        for operand in 0..self.operands(terminator).len() {
            if self.operands(terminator)[operand] == old.into() {
                self.set_operand(terminator, operand, new);
            }
        }
    }

    /// Tells the successors of `terminator` that it has gone from `old` to `new`.
    pub(super) fn rename_edges(&mut self, terminator: InstId, old: BlockId, new: BlockId) {
        let operands = self.operands(terminator).iter();
        let mut targets: Vec<BlockId> = operands.filter_map(|value| value.as_block()).collect();
        targets.sort_unstable();
        targets.dedup();
        self.rename_source(&targets, old, new);
    }

    /// `targets` are sorted.
    pub(super) fn rename_source(&mut self, targets: &[BlockId], old: BlockId, new: BlockId) {
        for &target in targets {
            self.body.rename_predecessor(target, old, new);
        }
        if !targets.iter().any(|&target| self.has_phis(target)) {
            return;
        }
        let is_entry = |found: &Use| {
            let block = self.block_of(found.user);
            self[found.user].op == Op::Phi
                && block.is_some_and(|block| targets.binary_search(&block).is_ok())
        };
        for entry in self.uses(old).filter(is_entry).collect::<Vec<_>>() {
            self.set_operand(entry.user, entry.operand, new);
        }
    }

    /// Keeps, in each phi of `block`, the entries whose predecessor `keep` accepts.
    pub(super) fn retain_incoming(&mut self, block: BlockId, keep: impl Fn(BlockId) -> bool) {
        for phi in self.phis(block).collect::<Vec<_>>() {
            let kept = self.incoming(phi).filter(|entry| keep(entry.1));
            let operands: Vec<Value> = kept.flat_map(|entry| [entry.0, entry.1.into()]).collect();
            self.set_operands(phi, &operands);
        }
    }

    fn has_phis(&self, block: BlockId) -> bool {
        let first = self.items_in(block).next().and_then(|item| item.as_inst());
        first.is_some_and(|first| self[first].op == Op::Phi)
    }

    fn match_phis_to_edges(&mut self, block: BlockId, former_successors: &[BlockId]) {
        let mut edges: HashMap<BlockId, usize> = HashMap::new();
        let mut targets = former_successors.to_vec();
        for successor in self.successors(block) {
            *edges.entry(successor).or_default() += 1;
            targets.push(successor);
        }
        let mut seen = HashSet::new();
        for target in targets.into_iter().filter(|&target| seen.insert(target)) {
            for phi in self.phis(target).collect::<Vec<_>>() {
                self.set_entry_count(phi, block, edges.get(&target).copied().unwrap_or(0));
            }
        }
    }

    fn set_entry_count(&mut self, phi: InstId, from: BlockId, mut count: usize) {
        let mut operands = Vec::new();
        for (value, block) in self.incoming(phi) {
            if block != from || count > 0 {
                count -= usize::from(block == from);
                operands.extend([value, block.into()]);
            }
        }
        if count > 0 {
            let known = self.incoming_value(phi, from);
            let value = known.unwrap_or_else(|| self.poison(self[phi].ty));
            operands.extend([value, from.into()].repeat(count));
        }
        if operands != self.operands(phi) {
            self.set_operands(phi, &operands);
        }
    }
}
