//! Where a line starts in the IR: where gdb would put its breakpoint in a build without optimisation.

use std::path::{Path, PathBuf};

use dbgkeep_dwarf::{demangle, names_file, normalize};
use dbgkeep_ir::cfg::Cfg;
use dbgkeep_ir::debug::vocabulary::DW_LANG_Rust;
use dbgkeep_ir::graph::{Graph, Loops};
use dbgkeep_ir::{Body, Field, Id, InstId, MdId, Module, Node, NodeKind, Op, Value};
use hashbrown::HashSet;

use super::unit::base_of;

/// A line that a user names. The file may be the end of a path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    pub file: PathBuf,
    pub line: u32,
}

pub fn file_of(node: Node) -> String {
    let text = |field| {
        String::from_utf8_lossy(
            node.file()
                .and_then(|it| it.text(field))
                .unwrap_or_default(),
        )
    };
    let path = Path::new(&*text(Field::Directory)).join(&*text(Field::Filename));
    normalize(&path).to_string_lossy().into_owned()
}

/// Of the function that a location or a scope is in.
pub fn linkage_name(node: Node<'_>) -> &str {
    let name = (node.subprogram()).and_then(|it| it.text(Field::LinkageName).or(it.name()));
    str::from_utf8(name.unwrap_or_default()).unwrap_or_default()
}

/// The same, demangled.
pub fn function_name(node: Node) -> String {
    let name = linkage_name(node);
    demangle(name.as_bytes()).unwrap_or_else(|| name.to_owned())
}

/// The first instruction of a line in each block of the source that declares variables, and in each
/// copy that the front end inlined. Each comes with the location, along its inlined calls, that has the line.
pub fn starts_in(module: &Module, body: &Body, place: &Place) -> Vec<(InstId, MdId)> {
    let is_on_line = |level: &Node| {
        // A breakpoint on a function's first line goes after its prologue.
        let heads = |function: Node| {
            let last = function.unsigned(Field::ScopeLine).unwrap_or(0) as u32;
            (function.line()..=last.max(function.line())).contains(&place.line)
        };
        (level.line() == place.line || level.line() != 0 && level.subprogram().is_some_and(heads))
            && names_file(&place.file, &file_of(*level))
    };
    let levels = |inst: InstId| {
        let all = body[inst]
            .location
            .into_iter()
            .flat_map(|it| module.node(it).inlined_frames());
        all.filter(is_on_line)
            .filter(move |_| body[inst].op != Op::Phi)
    };
    if body.insts().flat_map(levels).next().is_none() {
        return Vec::new();
    }
    let scopes = body
        .records()
        .filter_map(|it| module.node(body[it].variable).scope());
    let (declaring, early): (HashSet<_>, _) =
        (scopes.map(Node::id).collect(), early_stores(module, body));
    let mut own: Vec<_> = in_order(body)
        .filter(|&it| levels(it).next().is_some() && !early.contains(&it))
        .collect();
    // A line that makes no code at all, such as a bare declaration, is still passed.
    if own.iter().any(|&it| makes_code(module, body, it)) {
        own.retain(|&it| makes_code(module, body, it));
    }
    let (mut seen, mut starts) = (HashSet::new(), Vec::<(InstId, MdId)>::new());
    for inst in own {
        for level in levels(inst) {
            let is_visible = |it: &Node| {
                it.kind() == NodeKind::Subprogram
                    || level.line() == place.line && declaring.contains(&it.id())
            };
            let scope = level.local_scopes().find(is_visible).map(Node::id);
            // rustc's jump threading gives each branch a copy of the statement that followed them.
            let is_copy = || {
                let mut same = starts.iter().filter(|it| it.1 == level.id()).peekable();
                level.subprogram().is_some_and(is_rust)
                    && same.peek().is_some()
                    && same.all(|it| !leads_to(body, it.0, inst))
            };
            if seen.insert((scope, level.as_location().and_then(|it| it.inlined_at))) || is_copy() {
                starts.push((inst, level.id()));
            }
        }
    }
    without_repeats(module, body, starts)
}

/// Whether control can get from one instruction's block to the other's without going round a loop.
fn leads_to(body: &Body, from: InstId, to: InstId) -> bool {
    let mut reached = HashSet::<_>::from_iter(body.block_of(from));
    for &block in Cfg::new(body).reverse_post_order() {
        let is_reached = reached.contains(&block);
        if Some(block) == body.block_of(to) {
            return is_reached;
        }
        reached.extend(body.successors(block).filter(|_| is_reached));
    }
    true
}

/// A statement that declares variables, or uses a macro that does, starts in several blocks. It is
/// hit once all the same, unless the later start is in a loop of its own.
fn without_repeats(
    module: &Module,
    body: &Body,
    starts: Vec<(InstId, MdId)>,
) -> Vec<(InstId, MdId)> {
    let graph = Graph::new((0..body.block_capacity()).map(Id::from_index).map(|block| {
        let successors = body.contains_block(block).then(|| body.successors(block));
        successors.into_iter().flatten().collect::<Vec<_>>()
    }));
    let (dominators, loops): (_, Loops<_, usize>) = (graph.dominators(), Loops::new(&graph));
    let copy = |level: MdId| {
        module
            .node(level)
            .as_location()
            .and_then(|it| it.inlined_at)
    };
    let mut kept: Vec<(InstId, MdId)> = Vec::new();
    for (inst, level) in starts {
        let is_repeat = |&(earlier, other): &(InstId, MdId)| {
            let blocks = body.block_of(earlier).zip(body.block_of(inst));
            copy(other) == copy(level)
                && blocks.is_some_and(|(earlier, own)| {
                    // A block that cannot go round again, such as a clean-up, is in no loop.
                    let is_in_own_loop = loops
                        .common(loops.innermost(earlier), loops.innermost(own))
                        != loops.innermost(own);
                    !is_in_own_loop && (earlier == own || dominators.dominates(earlier, own))
                })
        };
        if !kept.iter().any(is_repeat) {
            kept.push((inst, level));
        }
    }
    kept
}

/// Each instruction after those that must run before it. The clean-ups for exceptions repeat their
/// lines, and come last.
fn in_order(body: &Body) -> impl Iterator<Item = InstId> {
    let is_pad = |block| body.insts_in(block).any(|it| body[it].op == Op::LandingPad);
    let mut pending = Vec::from_iter(body.entry_block());
    let mut normal: HashSet<_> = pending.iter().copied().collect();
    while let Some(block) = pending.pop() {
        let next = body.successors(block).filter(|&it| !is_pad(it));
        pending.extend(next.filter(|&it| normal.insert(it)));
    }
    let mut blocks = Cfg::new(body).reverse_post_order().to_vec();
    blocks.sort_by_key(|it| !normal.contains(it));
    blocks.into_iter().flat_map(|it| body.insts_in(it))
}

/// The stores with which rustc gives constants to a debugger. They stand at the function's start,
/// whatever line they have.
fn early_stores(module: &Module, body: &Body) -> HashSet<InstId> {
    let own = body
        .records()
        .next()
        .and_then(|it| module.node(body[it].variable).subprogram());
    let first = body.entry_block().filter(|_| own.is_some_and(is_rust));
    let target = |inst: InstId| match (body[inst].op, body.operands(inst), body.call(module, inst))
    {
        (Op::Store(_), &[Value::Constant(_), to], _) => Some(to),
        (_, &[_, to, Value::Constant(_), ..], Some(call))
            if call.name.starts_with(b"llvm.memcpy") =>
        {
            Some(to)
        }
        (Op::GetElementPtr { .. }, &[to, ..], _) => Some(to),
        _ => None,
    };
    let insts = first.into_iter().flat_map(|it| body.insts_in(it));
    let mut stores: HashSet<_> = insts.filter(|&it| target(it).is_some()).collect();
    let others = body
        .insts()
        .filter(|it| !stores.contains(it))
        .flat_map(|it| body.operands(it));
    let used: HashSet<_> = others.map(|&it| base_of(module, body, it)).collect();
    stores.retain(|&it| target(it).is_some_and(|it| !used.contains(&base_of(module, body, it))));
    stores
}

pub fn is_rust(subprogram: Node) -> bool {
    subprogram
        .child(Field::Unit)
        .and_then(|it| it.unsigned(Field::Language))
        == Some(DW_LANG_Rust)
}

fn makes_code(module: &Module, body: &Body, inst: InstId) -> bool {
    let block = body.block_of(inst);
    match (body[inst].op, body.operands(inst)) {
        (Op::Alloca { .. } | Op::Phi | Op::Unreachable, _) => false,
        // A jump to the next block is left out, unless it is all that its block has.
        (Op::Br, [target]) => block.is_some_and(|block| {
            let mut others = body.insts_in(block).filter(|&it| it != inst);
            target.as_block() != body.next_block(block)
                || !others.any(|it| makes_code(module, body, it))
        }),
        _ => (body.call(module, inst)).is_none_or(|it| !it.name.starts_with(b"llvm.lifetime")),
    }
}
