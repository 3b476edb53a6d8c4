//! Cuts from a part the blocks that it cannot run.
//!
//! Clang sends resumption and destruction through the same cleanup blocks, and tells them apart
//! again by a phi of constants. Following those constants keeps the body out of `.destroy`, and
//! keeps out of the frame what only seems to cross a suspend.

use dbgkeep_ir::cfg::Cfg;
use dbgkeep_ir::edit::Editor;
use dbgkeep_ir::{BlockId, Body, IdMap, InstId, Module, Op, Value};
use hashbrown::{HashMap, HashSet};

use super::analysis::Walk;
use super::ir::{block, block_of_use, switch_target};
use super::prepare::Coroutine;

/// The integer phis that are used only by the activation that computed them. Of any other, a clone
/// does not see all the values.
pub(super) fn foldable_phis(editor: &Editor<'_>, coroutine: &Coroutine) -> HashSet<InstId> {
    let cfg = Cfg::new(editor);
    let points = coroutine.points.iter();
    let entries: HashSet<BlockId> = points.flat_map(|it| [it.resumed, it.destroyed]).collect();
    let mut walk = Walk::new(editor);
    let mut is_foldable = |phi: InstId| {
        walk.restart(editor.uses(phi).map(|found| block_of_use(editor, found)));
        while let Some(at) = walk.next() {
            if entries.contains(&at) {
                return false;
            } else if at != block(editor, phi) {
                walk.extend(cfg.predecessors(at).iter().copied());
            }
        }
        true
    };
    let phis = editor.blocks().flat_map(|at| editor.phis(at));
    let is_integer = |&phi: &InstId| editor.module().ty(editor[phi].ty).integer_bits().is_some();
    phis.filter(is_integer)
        .filter(|&phi| is_foldable(phi))
        .collect()
}

/// What is cut keeps its id and its users, so that a user can still be given a reload.
pub(super) fn prune(body: &mut Body, module: &mut Module, foldable: &HashSet<InstId>) {
    let editor = Editor::new(module, body);
    let mut solver = Solver {
        editor: &editor,
        foldable,
        is_reached: IdMap::filled(editor.block_capacity(), false),
        edges: HashSet::new(),
        phis: HashMap::new(),
        branches: Vec::new(),
        changed: Vec::new(),
    };
    solver.solve();
    let reached = editor.blocks().filter(|&at| solver.is_reached[at]);
    let decided = reached.filter_map(|at| Some((at, solver.only_target(at)?)));
    let decided: Vec<(BlockId, BlockId)> = decided.collect();
    let Solver {
        is_reached, edges, ..
    } = solver;
    for &(at, target) in &decided {
        let branch = body.terminator(at).expect("it has a target");
        body[branch].op = Op::Br;
        body.set_operands(branch, &[target.into()]);
        body.set_attachments(branch, &[]);
    }
    let decided: HashSet<BlockId> = decided.into_iter().map(|(at, _)| at).collect();
    for at in body.blocks().collect::<Vec<_>>() {
        if is_reached[at] {
            trim_phis(body, at, &edges, &decided);
            continue;
        }
        for item in body.items_in(at).collect::<Vec<_>>() {
            body.unlink_item(item);
        }
        body.unlink_block(at);
    }
}

type Edges = HashSet<(BlockId, BlockId)>;

fn trim_phis(body: &mut Body, at: BlockId, edges: &Edges, decided: &HashSet<BlockId>) {
    for phi in body.phis(at).collect::<Vec<_>>() {
        // Of the several edges of a switch that is decided, one is left.
        let mut seen = HashSet::new();
        let kept = body.incoming(phi).filter(|&(_, from)| {
            edges.contains(&(from, at)) && (!decided.contains(&from) || seen.insert(from))
        });
        let operands: Vec<Value> = kept
            .flat_map(|(value, from)| [value, from.into()])
            .collect();
        body.set_operands(phi, &operands);
    }
}

/// Takes a phi for constant until an edge that is reached brings it another value.
struct Solver<'s, 'e> {
    editor: &'s Editor<'e>,
    foldable: &'s HashSet<InstId>,
    is_reached: IdMap<BlockId, bool>,
    edges: Edges,
    /// Each foldable phi that has been reached, with its constant if it has only one.
    phis: HashMap<InstId, Option<Value>>,
    branches: Vec<BlockId>,
    changed: Vec<InstId>,
}

impl Solver<'_, '_> {
    fn solve(&mut self) {
        let entry = self.editor.entry_block().expect("a body has an entry");
        self.is_reached[entry] = true;
        self.branches.push(entry);
        loop {
            if let Some(phi) = self.changed.pop() {
                self.revisit_users(phi);
            } else if let Some(from) = self.branches.pop() {
                self.leave(from);
            } else {
                return;
            }
        }
    }

    fn leave(&mut self, from: BlockId) {
        let (editor, only) = (self.editor, self.only_target(from));
        for to in editor
            .successors(from)
            .filter(|&to| only.is_none_or(|only| only == to))
        {
            self.edges.insert((from, to));
            if !std::mem::replace(&mut self.is_reached[to], true) {
                self.branches.push(to);
            }
        }
        for found in editor
            .uses(from)
            .filter(|found| editor[found.user].op == Op::Phi)
        {
            self.meet(found.user, found.operand - 1, from);
        }
    }

    fn revisit_users(&mut self, phi: InstId) {
        for found in self.editor.uses(phi) {
            let at = block_of_use(self.editor, found);
            match self.editor[found.user].op {
                Op::Phi => self.meet(found.user, found.operand, at),
                Op::Br | Op::Switch if self.is_reached[at] => self.branches.push(at),
                _ => {}
            }
        }
    }

    fn meet(&mut self, phi: InstId, operand: usize, from: BlockId) {
        if !self.foldable.contains(&phi) || !self.edges.contains(&(from, block(self.editor, phi))) {
            return;
        }
        let arriving = self.constant(self.editor.operands(phi)[operand]);
        let known = self.phis.entry(phi).or_insert(arriving);
        if known.is_some() && *known != arriving {
            *known = None;
            self.changed.push(phi);
        }
    }

    fn constant(&self, value: Value) -> Option<Value> {
        match value {
            Value::Inst(phi) => *self.phis.get(&phi)?,
            _ => self.editor.module().as_unsigned(value).and(Some(value)),
        }
    }

    /// Where a conditional branch goes, if its condition is constant.
    fn only_target(&self, from: BlockId) -> Option<BlockId> {
        let branch = self.editor.terminator(from)?;
        let number = |value| self.editor.module().as_unsigned(value);
        let operands = self.editor.operands(branch);
        let condition = number(self.constant(*operands.first()?)?);
        match (self.editor[branch].op, operands) {
            (Op::Br, &[_, _, if_false]) if condition == Some(0) => if_false.as_block(),
            (Op::Br, &[_, if_true, _]) => if_true.as_block(),
            (Op::Switch, _) => switch_target(operands, |case| number(case) == condition),
            _ => None,
        }
    }
}
