//! Where LLVM's LiveDebugValues drops a variable at -O0.
//!
//! It carries a variable into a block only if the block has code in the scope of the record's
//! location, or no code with a line at all. Any other block is a gap, and what lies behind a gap
//! does not get the variable back. Where it is unclear whether an instruction makes code, we take
//! the answer that finds fewer gaps.

use std::cell::Cell;
use std::ops::Range;

use dbgkeep_ir::cfg::{Cfg, Dominators};
use dbgkeep_ir::{BlockId, IdMap, InstId, Location, MdId, NodeKind, Op};
use hashbrown::{HashMap, HashSet};

use crate::context::Function;

/// Compilers nest two or three. Further ones count as scopes, which keeps each look-up short.
const MAX_FILE_CHANGES: usize = 16;
/// Each variable is followed through its scope. After so many blocks in all, the rest are not.
const MOST_VISITS: usize = 1 << 22;
/// Each inlined copy has the whole chain of its scopes anew. A function with more is not looked at.
const MOST_SCOPES: usize = 1 << 20;

/// A lexical scope, and the call that it is inlined at.
pub(super) type Scope = (MdId, Option<MdId>);

pub(super) struct ScopeGaps<'f, 'm> {
    function: &'f Function<'m>,
    cfg: Cfg,
    dominators: Dominators,
    /// The numbers of each scope and of those nested in it.
    spans: HashMap<Scope, Range<usize>>,
    /// Each block with the number of each scope in which it has code, sorted by number.
    code: Vec<(usize, BlockId)>,
    /// The same without the jumps. Losing a variable at the jump out of its scope harms nobody.
    work: Vec<(usize, BlockId)>,
    has_line: IdMap<BlockId, bool>,
    visits: Cell<usize>,
}

/// Where a variable is lost.
pub(super) struct Loss {
    pub gap: BlockId,
    /// The blocks with code in the variable's scope at which it first lacks a location.
    pub blocks: Vec<BlockId>,
}

impl<'f, 'm> ScopeGaps<'f, 'm> {
    pub fn new(function: &'f Function<'m>) -> Self {
        let body = function.body;
        let mut has_line = IdMap::filled(body.block_capacity(), false);
        let mut placed = Vec::new();
        for inst in body.insts().filter(|&inst| makes_code(function, inst)) {
            if let Some(location) = body[inst]
                .location
                .and_then(|at| function.module.metadata.location(at))
            {
                has_line[function.block_of(inst)] |= location.line != 0;
                let is_jump = matches!(body[inst].op, Op::Br | Op::Switch | Op::Unreachable);
                placed.push((
                    scope_of(function, location),
                    function.block_of(inst),
                    is_jump,
                ));
            }
        }
        placed.dedup();
        let spans = number_scopes(function, placed.iter().map(|it| it.0));
        let [code, work] = [true, false].map(|with_jumps| {
            let wanted = placed.iter().filter(|it| with_jumps || !it.2);
            let mut blocks: Vec<_> = wanted
                .filter_map(|(scope, block, _)| Some((spans.get(scope)?.start, *block)))
                .collect();
            blocks.sort_unstable();
            blocks
        });
        let cfg = Cfg::new(body);
        let dominators = Dominators::new(&cfg);
        Self {
            function,
            cfg,
            dominators,
            spans,
            code,
            work,
            has_line,
            visits: Cell::new(0),
        }
    }

    /// Follows a variable of scope `home` from its declares, whose locations lie in `carried`.
    pub fn loss(&self, declared: &[BlockId], home: Scope, carried: Scope) -> Option<Loss> {
        let first = *declared
            .first()
            .filter(|_| self.visits.get() < MOST_VISITS)?;
        let is_due = |block: &BlockId| {
            self.visits.update(|visits| visits + 1);
            self.cfg.is_reachable(*block) && self.dominators.dominates(first, *block)
        };
        let declared: HashSet<BlockId> = declared.iter().copied().collect();
        let wanting: HashSet<BlockId> = self.blocks_in(&self.work, home).filter(is_due).collect();
        let on_the_way = flood(
            wanting.iter().copied(),
            |block| self.cfg.predecessors(block).iter().copied(),
            |block| !declared.contains(&block) && is_due(&block),
        );
        let passable: HashSet<BlockId> = self.blocks_in(&self.code, carried).collect();
        let gaps = on_the_way
            .iter()
            .copied()
            .filter(|&block| self.has_line[block] && !passable.contains(&block));
        let gap = gaps.clone().min()?;
        let lost = flood(
            gaps,
            |block| self.function.body.successors(block),
            |block| on_the_way.contains(&block),
        );
        let is_first = |&block: &BlockId| {
            let mut predecessors = self.cfg.predecessors(block).iter();
            !passable.contains(&block)
                || predecessors.any(|from| lost.contains(from) && !wanting.contains(from))
        };
        let mut blocks: Vec<_> = lost
            .intersection(&wanting)
            .copied()
            .filter(is_first)
            .collect();
        blocks.sort_unstable();
        Some(Loss { gap, blocks })
    }

    fn blocks_in(&self, code: &[(usize, BlockId)], scope: Scope) -> impl Iterator<Item = BlockId> {
        let span = self
            .spans
            .get(&without_file_changes(self.function, scope))
            .cloned()
            .unwrap_or_default();
        let index = |number| code.partition_point(|entry| entry.0 < number);
        code[index(span.start)..index(span.end)]
            .iter()
            .map(|entry| entry.1)
    }
}

fn flood<I: Iterator<Item = BlockId>>(
    starts: impl Iterator<Item = BlockId>,
    next: impl Fn(BlockId) -> I,
    admits: impl Fn(BlockId) -> bool,
) -> HashSet<BlockId> {
    let mut found = HashSet::new();
    let mut pending: Vec<BlockId> = starts.collect();
    while let Some(block) = pending.pop() {
        if admits(block) && found.insert(block) {
            pending.extend(next(block));
        }
    }
    found
}

fn makes_code(function: &Function<'_>, inst: InstId) -> bool {
    let (body, block) = (function.body, function.block_of(inst));
    match (body[inst].op, body.operands(inst)) {
        (Op::Phi | Op::Alloca { .. }, _) => false,
        // A jump to the next block is kept only to give an otherwise empty block a line.
        (Op::Br, [target]) => {
            target.as_block() != body.next_block(block) || body.insts_in(block).next() == Some(inst)
        }
        _ => body
            .call(function.module, inst)
            .is_none_or(|call| !call.is_intrinsic("llvm.lifetime")),
    }
}

pub(super) fn scope_of(function: &Function<'_>, location: &Location) -> Scope {
    without_file_changes(function, (location.scope, location.inlined_at))
}

/// A `DILexicalBlockFile` is not a scope of its own.
fn without_file_changes(function: &Function<'_>, (scope, inlined_at): Scope) -> Scope {
    let mut scopes = function
        .module
        .node(scope)
        .local_scopes()
        .take(MAX_FILE_CHANGES);
    let real = scopes.find(|scope| scope.kind() != NodeKind::LexicalBlockFile);
    (real.map_or(scope, |node| node.id()), inlined_at)
}

fn parent(function: &Function<'_>, (scope, inlined_at): Scope) -> Option<Scope> {
    let scope = function.module.node(scope);
    match scope.kind() {
        NodeKind::LexicalBlock | NodeKind::LexicalBlockFile => Some(without_file_changes(
            function,
            (scope.scope()?.id(), inlined_at),
        )),
        _ => Some(scope_of(
            function,
            function.module.metadata.location(inlined_at?)?,
        )),
    }
}

/// Numbers the scopes and their ancestors in pre-order. Those on a cycle get no number.
fn number_scopes(
    function: &Function<'_>,
    scopes: impl Iterator<Item = Scope>,
) -> HashMap<Scope, Range<usize>> {
    let (mut children, mut seen) = (HashMap::<Option<Scope>, Vec<Scope>>::new(), HashSet::new());
    for scope in scopes {
        let mut next = Some(scope);
        while let Some(scope) = next.filter(|&scope| seen.insert(scope)) {
            next = parent(function, scope);
            children.entry(next).or_default().push(scope);
        }
        if seen.len() > MOST_SCOPES {
            return HashMap::new();
        }
    }
    let mut spans: HashMap<Scope, Range<usize>> = HashMap::new();
    let mut pending = children.remove(&None).unwrap_or_default();
    while let Some(scope) = pending.pop() {
        let count = spans.len();
        if let Some(span) = spans.get_mut(&scope) {
            span.end = count;
        } else {
            spans.insert(scope, count..count);
            pending.push(scope);
            pending.extend(children.remove(&Some(scope)).unwrap_or_default());
        }
    }
    spans
}
