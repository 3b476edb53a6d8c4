//! Which blocks each lexical scope covers, as the DWARF writer will work it out.
//!
//! A scope's range opens at its first instruction and stays open, across blocks without locations,
//! until an instruction of an unrelated scope.

use std::ops::RangeInclusive;

use dbgkeep_ir::{MdId, Module, NodeKind};
use hashbrown::HashMap;

use crate::MachineFunction;
use crate::target::Decoder;

/// A scope in one inlined copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ScopeId(u32);

/// Each inlined copy has the whole chain of its scopes anew. Past this many, a scope is taken to
/// cover the whole function.
const MOST_SCOPES: usize = 1 << 20;

type Key = (MdId, Option<MdId>);

pub(crate) struct Scopes<'m> {
    module: &'m Module,
    ids: HashMap<Key, ScopeId>,
    scopes: Vec<Scope>,
    block_count: usize,
}

struct Scope {
    parent: Option<ScopeId>,
    depth: u32,
    /// The first and last block of each range, in layout order.
    ranges: Vec<(u32, u32)>,
}

impl<'m> Scopes<'m> {
    pub fn new(module: &'m Module, function: &MachineFunction, decoder: &Decoder) -> Self {
        let block_count = function.blocks.len();
        let mut scopes = Self {
            module,
            ids: HashMap::new(),
            scopes: Vec::new(),
            block_count,
        };
        let (mut open, mut last_block, mut last_key) = (None, 0, None);
        for (index, block) in (0..).zip(&function.blocks) {
            for instruction in block
                .instructions
                .iter()
                .filter(|it| !decoder.opcode(it).is_meta)
            {
                let node = instruction
                    .location
                    .and_then(|location| function.node(location));
                let Some(location) = node.and_then(|node| module.metadata.location(node)) else {
                    continue;
                };
                let key = (location.scope, location.inlined_at);
                if last_key.replace(key) != Some(key) {
                    let next = Some(scopes.find(key.0, key.1));
                    scopes.switch(std::mem::replace(&mut open, next), last_block, next, index);
                }
                last_block = index;
            }
        }
        scopes.switch(open, last_block, None, 0);
        scopes
    }

    /// The scope of a local scope node in the copy inlined at `inlined_at`.
    pub fn find(&mut self, scope: MdId, inlined_at: Option<MdId>) -> ScopeId {
        let first = self.scopes.len();
        let mut next = Some((self.without_file_change(scope), inlined_at));
        let mut known = None;
        // Numbering a scope before its parent is found ends the walk on a ring.
        while let Some(key) = next {
            known = self.ids.get(&key).copied();
            if known.is_some() {
                break;
            }
            self.ids.insert(key, ScopeId(self.scopes.len() as u32));
            self.scopes.push(Scope {
                parent: None,
                depth: 0,
                ranges: Vec::new(),
            });
            next = (self.parent_key(key)).filter(|_| self.scopes.len() < MOST_SCOPES);
        }
        let mut parent = known.filter(|id| (id.0 as usize) < first);
        for index in (first..self.scopes.len()).rev() {
            self.scopes[index].depth = self.depth(parent) + 1;
            self.scopes[index].parent = parent.replace(ScopeId(index as u32));
        }
        parent.expect("the scope was known or has been added")
    }

    /// The runs of blocks that have code of the scope. A function's own scope has them all.
    pub fn blocks(&self, id: ScopeId) -> impl Iterator<Item = RangeInclusive<usize>> {
        let scope = &self.scopes[id.0 as usize];
        let whole = scope
            .parent
            .is_none()
            .then(|| 0..=self.block_count.saturating_sub(1));
        let ranges = if whole.is_some() {
            &[]
        } else {
            &scope.ranges[..]
        };
        whole.into_iter().chain(
            ranges
                .iter()
                .map(|&(first, last)| first as usize..=last as usize),
        )
    }

    #[inline]
    pub fn covers(&self, id: ScopeId, block: usize) -> bool {
        let Scope { parent, ranges, .. } = &self.scopes[id.0 as usize];
        let range = || ranges.get(ranges.partition_point(|&(_, last)| (last as usize) < block));
        parent.is_none() || range().is_some_and(|&(first, _)| first as usize <= block)
    }

    fn without_file_change(&self, scope: MdId) -> MdId {
        // Compilers nest two or three. Further ones count as scopes, which keeps this short.
        let mut scopes = self.module.node(scope).local_scopes().take(16);
        scopes
            .find(|it| it.kind() != NodeKind::LexicalBlockFile)
            .map_or(scope, |it| it.id())
    }

    fn parent_key(&self, (scope, inlined_at): Key) -> Option<Key> {
        let (parent, inlined_at) = match self.module.node(scope).local_scopes().nth(1) {
            Some(parent) => (parent.id(), inlined_at),
            None => self
                .module
                .metadata
                .location(inlined_at?)
                .map(|call| (call.scope, call.inlined_at))?,
        };
        Some((self.without_file_change(parent), inlined_at))
    }

    fn depth(&self, id: Option<ScopeId>) -> u32 {
        id.map_or(0, |id| self.scopes[id.0 as usize].depth)
    }

    /// Closes the scopes around `from` and opens those around `to`, up to the one that they share.
    fn switch(
        &mut self,
        mut from: Option<ScopeId>,
        last_block: u32,
        mut to: Option<ScopeId>,
        block: u32,
    ) {
        while from != to {
            let is_closing = self.depth(from) >= self.depth(to);
            let id = if is_closing { &mut from } else { &mut to };
            let scope =
                &mut self.scopes[id.expect("the deeper of two different scopes exists").0 as usize];
            match scope.ranges.last_mut() {
                Some(range) if is_closing => range.1 = last_block,
                Some(range) if range.1 + 1 >= block => {}
                _ => scope.ranges.push((block, block)),
            }
            *id = scope.parent;
        }
    }
}
