//! Use lists, and the edits that change operands.
//!
//! Uses by instructions and uses by records are separate lists, so that a pass which looks at the
//! first gives the same code with and without debug info. Each operand is a node of a doubly
//! linked list, which makes a change cost the same however many uses a value has.

use hashbrown::HashMap;
use smallvec::SmallVec;

use super::Editor;
use crate::debug::tag_slots;
use crate::{Body, Id, InstId, Item, Record, RecordId, Value};

/// One operand of one instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Use {
    pub user: InstId,
    /// The index into [`Body::operands`].
    pub operand: usize,
}

impl Editor<'_> {
    /// The uses of `value` by this function's instructions. Records are not among them.
    pub fn uses(&self, value: impl Into<Value>) -> impl Iterator<Item = Use> {
        let lists = self.use_lists();
        lists.walk(value.into(), CODE).map(|(index, node)| {
            let user = InstId::from_index(node.user as usize);
            let operand = (index - lists.runs[CODE][user.index()].start) as usize;
            Use { user, operand }
        })
    }

    /// Whether an instruction uses `value`. Records do not count.
    pub fn is_used(&self, value: impl Into<Value>) -> bool {
        self.uses(value).next().is_some()
    }

    /// The records that name `value`, each once.
    pub fn debug_users(&self, value: impl Into<Value>) -> Vec<RecordId> {
        let nodes = self.use_lists().walk(value.into(), DEBUG);
        let mut records: Vec<RecordId> = nodes
            .map(|(_, node)| RecordId::from_index(node.user as usize))
            .collect();
        records.sort_unstable();
        records.dedup();
        records
    }

    /// Makes every instruction and every record that uses `old` use `new`.
    pub fn replace_uses(&mut self, old: impl Into<Value>, new: impl Into<Value>) {
        let (old, new) = (old.into(), new.into());
        if old == new {
            return;
        }
        loop {
            let Some(found) = self.uses(old).next() else {
                break;
            };
            self.set_operand(found.user, found.operand, new);
        }
        for record in self.debug_users(old) {
            self.update_record(record, |record| {
                let operands = record.operands_mut();
                operands.filter(|at| **at == old).for_each(|at| *at = new);
            });
        }
    }

    /// Changes one operand. For a branch target, [`Self::redirect_edges`] also mends the phis.
    pub fn set_operand(&mut self, inst: InstId, operand: usize, value: impl Into<Value>) {
        let value = value.into();
        let old = std::mem::replace(&mut self.body.operands_mut(inst)[operand], value);
        if let Some(lists) = self.use_lists.get_mut()
            && self.body.block_of(inst).is_some()
        {
            let node = lists.runs[CODE][inst.index()].start + operand as u32;
            lists.unlink(node, old, CODE);
            lists.link(node, value, CODE);
        }
    }

    /// Changes all operands, and their number.
    pub fn set_operands(&mut self, inst: InstId, operands: &[Value]) {
        self.forget_uses_by(inst.into());
        self.body.set_operands(inst, operands);
        self.note_uses_by(inst.into());
    }

    /// Changes a record in place.
    pub fn update_record<T>(&mut self, id: RecordId, update: impl FnOnce(&mut Record) -> T) -> T {
        self.forget_uses_by(id.into());
        let result = update(&mut self.body[id]);
        self.note_uses_by(id.into());
        result
    }

    /// Gives every record that names one of these stack slots the slot's HWASan tag offset,
    /// as [`tag_slots`] does.
    pub fn tag_slots(&mut self, tag_offsets: &[(InstId, u64)]) {
        // Only expressions change, so the use lists stay exact.
        tag_slots(self.module, self.body, tag_offsets);
    }

    /// To be called when `item` has entered a block.
    pub(super) fn note_uses_by(&mut self, item: Item) {
        if let Some(lists) = self.use_lists.get_mut()
            && self.body.block_of(item).is_some()
        {
            lists.add(self.body, item);
        }
    }

    /// To be called before `item` leaves its block for good.
    pub(super) fn forget_uses_by(&mut self, item: Item) {
        if let Some(lists) = self.use_lists.get_mut()
            && self.body.block_of(item).is_some()
        {
            lists.remove(self.body, item);
        }
    }

    fn use_lists(&self) -> &UseLists {
        self.use_lists.get_or_init(|| UseLists::new(self.body))
    }
}

const CODE: usize = 0;
const DEBUG: usize = 1;
/// Node 0 stands for the end of a list, and what is written to it is never read.
const END: u32 = 0;

#[derive(Default)]
pub(super) struct UseLists {
    nodes: Vec<Node>,
    /// The nodes of each instruction and of each record, one for each operand.
    runs: [Vec<Run>; 2],
    /// For instructions, arguments and blocks: the first node of each of the two lists.
    local_heads: [Vec<[u32; 2]>; 3],
    other_heads: HashMap<Value, [u32; 2]>,
}

#[derive(Clone, Copy, Default)]
struct Node {
    previous: u32,
    next: u32,
    user: u32,
}

#[derive(Clone, Copy, Default)]
struct Run {
    start: u32,
    capacity: u32,
}

impl UseLists {
    fn new(body: &Body) -> Self {
        let mut lists = Self::default();
        let expected = body.operands.len() + body.record_capacity();
        lists.nodes.reserve(expected + expected / 2);
        lists.nodes.push(Node::default());
        lists.runs[CODE] = vec![Run::default(); body.inst_capacity()];
        lists.local_heads[0] = vec![[END; 2]; body.inst_capacity()];
        for item in body.blocks().flat_map(|block| body.items_in(block)) {
            lists.add(body, item);
        }
        lists
    }

    fn add(&mut self, body: &Body, item: Item) {
        with_operands(body, item, |list, user, operands| {
            let run = grown_to(&mut self.runs[list], user);
            if (run.capacity as usize) < operands.len() {
                // A phi that keeps growing must not take a new run each time.
                run.capacity = (operands.len() as u32).max(run.capacity * 2);
                run.start = self.nodes.len() as u32;
                let node = Node {
                    user: user as u32,
                    ..Node::default()
                };
                self.nodes.resize((run.start + run.capacity) as usize, node);
            }
            for (node, &value) in (run.start..).zip(operands) {
                self.link(node, value, list);
            }
        });
    }

    fn remove(&mut self, body: &Body, item: Item) {
        with_operands(body, item, |list, user, operands| {
            for (node, &value) in (self.runs[list][user].start..).zip(operands) {
                self.unlink(node, value, list);
            }
        });
    }

    #[inline]
    fn link(&mut self, node: u32, value: Value, list: usize) {
        let next = std::mem::replace(&mut self.heads_mut(value)[list], node);
        self.nodes[next as usize].previous = node;
        let node = &mut self.nodes[node as usize];
        (node.previous, node.next) = (END, next);
    }

    #[inline]
    fn unlink(&mut self, node: u32, value: Value, list: usize) {
        let Node { previous, next, .. } = self.nodes[node as usize];
        self.nodes[next as usize].previous = previous;
        match previous {
            END => self.heads_mut(value)[list] = next,
            _ => self.nodes[previous as usize].next = next,
        }
    }

    #[inline]
    fn walk(&self, value: Value, list: usize) -> impl Iterator<Item = (u32, Node)> {
        let heads = match local_place(value) {
            Some((table, index)) => self.local_heads[table].get(index),
            None => self.other_heads.get(&value),
        };
        let at = |index: u32| (index != END).then(|| (index, self.nodes[index as usize]));
        let first = heads.and_then(|heads| at(heads[list]));
        std::iter::successors(first, move |(_, node)| at(node.next))
    }

    #[inline]
    fn heads_mut(&mut self, value: Value) -> &mut [u32; 2] {
        match local_place(value) {
            Some((table, index)) => grown_to(&mut self.local_heads[table], index),
            None => self.other_heads.entry(value).or_default(),
        }
    }
}

/// Calls `visit` with the list that the item's uses go in, its index and its operands.
#[inline]
fn with_operands(body: &Body, item: Item, visit: impl FnOnce(usize, usize, &[Value])) {
    match item {
        Item::Inst(inst) => visit(CODE, inst.index(), body.operands(inst)),
        Item::Record(record) => {
            let operands: SmallVec<[Value; 4]> = body[record].operands().collect();
            visit(DEBUG, record.index(), &operands);
        }
    }
}

#[inline]
fn local_place(value: Value) -> Option<(usize, usize)> {
    match value {
        Value::Inst(inst) => Some((0, inst.index())),
        Value::Argument(argument) => Some((1, argument.index())),
        Value::Block(block) => Some((2, block.index())),
        Value::Constant(_) | Value::Metadata(_) => None,
    }
}

#[inline]
fn grown_to<T: Clone + Default>(table: &mut Vec<T>, index: usize) -> &mut T {
    if table.len() <= index {
        table.resize(index + 1, T::default());
    }
    &mut table[index]
}
