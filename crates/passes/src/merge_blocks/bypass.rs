//! Leads the edges into an empty block straight to its target.

use dbgkeep_ir::edit::{DebugUses, Editor, Use};
use dbgkeep_ir::{BlockId, InstId, Op, Value};
use hashbrown::HashMap;

use super::jumps::forwards_to;
use super::plain_target;
use super::records::Orphans;

/// Removes the empty blocks in front of `target`, and returns the blocks whose edges moved.
///
/// The phis are taken apart meanwhile and written once: a `switch` can have thousands of these.
pub(super) fn empty_predecessors(editor: &mut Editor<'_>, target: BlockId) -> Vec<BlockId> {
    let is_candidate = |editor: &Editor<'_>, block| forwards_to(editor, block) == Some(target);
    let sources = editor.edges_into(target);
    let mut pending: Vec<BlockId> = sources.filter(|&it| is_candidate(editor, it)).collect();
    if pending.is_empty() {
        return Vec::new();
    }
    let mut phis = Phis::new(editor, target);
    let (mut orphans, mut moved) = (Orphans::default(), Vec::new());
    while let Some(empty) = pending.pop() {
        let Some(edges) = movable_edges(editor, empty, &phis) else {
            continue;
        };
        let mut sources: Vec<BlockId> = edges.iter().map(|edge| edge.0).collect();
        phis.replace(empty, &sources);
        sources.sort_unstable();
        sources.dedup();
        orphans.rescue(editor, empty, &sources);
        hand_over_loop(editor, empty, &sources);
        for (_, edge) in edges {
            editor.set_operand(edge.user, edge.operand, target);
        }
        // Without its branch the block has no phi entries left to look for.
        let branch = editor.terminator(empty).expect("an empty block branches");
        editor.erase(branch, DebugUses::MarkUnavailable);
        editor.erase_blocks(&[empty]);
        for source in sources {
            if fold_branch(editor, source) {
                phis.drop_one_edge(source);
            }
            pending.extend(is_candidate(editor, source).then_some(source));
            moved.push(source);
        }
    }
    if !moved.is_empty() {
        phis.write(editor);
        orphans.settle(editor, target);
    }
    moved
}

/// The edges into `empty`, with their blocks, if all can lead to its target instead.
fn movable_edges(editor: &Editor<'_>, empty: BlockId, phis: &Phis) -> Option<Vec<(BlockId, Use)>> {
    let mut edges = Vec::new();
    for edge in editor.uses(empty) {
        let source = editor.block_of(edge.user)?;
        match editor[edge.user].op {
            Op::Phi => {}
            Op::Br | Op::Switch | Op::Invoke(_) if phis.agree(source, empty) => {
                edges.push((source, edge));
            }
            _ => return None,
        }
    }
    (!edges.is_empty() && !editor.is_address_taken(empty)).then_some(edges)
}

/// Makes a branch whose two targets have become one unconditional.
fn fold_branch(editor: &mut Editor<'_>, block: BlockId) -> bool {
    let branch = editor.terminator(block).expect("a predecessor has an edge");
    match (editor[branch].op, editor.operands(branch)) {
        (Op::Br, &[_, a, b]) if a == b => {
            editor.set_operands(branch, &[a]);
            // The weights are for two targets.
            if let Some(weights) = editor.module().find_symbol(b"prof") {
                editor.set_attachment(branch, weights, None);
            }
            true
        }
        _ => false,
    }
}

/// The hints of a loop are on its latch. A conditional branch may close another loop as well.
fn hand_over_loop(editor: &mut Editor<'_>, empty: BlockId, sources: &[BlockId]) {
    let Some(kind) = editor.module().find_symbol(b"llvm.loop") else {
        return;
    };
    let hints = (editor.terminator(empty)).and_then(|branch| editor.attachment(branch, kind));
    for &source in sources.iter().filter(|_| hints.is_some()) {
        if let Some(branch) = editor.terminator(source)
            && plain_target(editor, branch).is_some()
        {
            editor.set_attachment(branch, kind, hints);
        }
    }
}

/// The phis of one block, by predecessor.
struct Phis {
    insts: Vec<InstId>,
    /// The predecessors in order of appearance. Those that are gone have no edges.
    rows: Vec<Row>,
    index: HashMap<BlockId, usize>,
}

struct Row {
    source: BlockId,
    edges: usize,
    values: Vec<Value>,
}

impl Phis {
    fn new(editor: &Editor<'_>, block: BlockId) -> Self {
        let mut phis = Self {
            insts: editor.phis(block).collect(),
            rows: Vec::new(),
            index: HashMap::new(),
        };
        for column in 0..phis.insts.len() {
            for (value, source) in editor.incoming(phis.insts[column]) {
                let row = phis.row(source);
                row.edges += usize::from(column == 0);
                row.values.resize(column + 1, value);
            }
        }
        phis
    }

    /// Whether `source` can bring the values that `empty` brings.
    fn agree(&self, source: BlockId, empty: BlockId) -> bool {
        let values = |block| self.index.get(&block).map(|&row| &self.rows[row].values);
        self.insts.is_empty() || values(source).is_none_or(|own| Some(own) == values(empty))
    }

    fn replace(&mut self, empty: BlockId, edges: &[BlockId]) {
        let old = self.row(empty);
        let values = std::mem::take(&mut old.values);
        old.edges = 0;
        for &source in edges {
            let row = self.row(source);
            row.edges += 1;
            row.values.clone_from(&values);
        }
    }

    fn drop_one_edge(&mut self, source: BlockId) {
        let row = self.row(source);
        row.edges = row.edges.saturating_sub(1);
    }

    fn row(&mut self, source: BlockId) -> &mut Row {
        let index = *self.index.entry(source).or_insert(self.rows.len());
        if index == self.rows.len() {
            self.rows.push(Row {
                source,
                edges: 0,
                values: Vec::new(),
            });
        }
        &mut self.rows[index]
    }

    fn write(&self, editor: &mut Editor<'_>) {
        for (column, &phi) in self.insts.iter().enumerate() {
            let edges = self
                .rows
                .iter()
                .flat_map(|it| std::iter::repeat_n(it, it.edges));
            let operands = edges.flat_map(|row| [row.values[column], row.source.into()]);
            editor.set_operands(phi, &operands.collect::<Vec<_>>());
        }
    }
}
