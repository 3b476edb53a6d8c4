//! Metadata nodes: tuples, locations, expressions and the `!DI...` kinds.
//!
//! Nodes that were read stay as they were written, with their numbers and fields. Two equal ones
//! are not merged: LLVM's rules for that depend on the order of reading (cycles, ODR members), and
//! LLVM applies them itself to what we write. Nodes that are added are uniqued against all others.

mod node;
mod numbers;
mod operand;
mod schema;
mod unique;

pub use node::Node;
pub(crate) use numbers::Numbers;
pub(crate) use operand::Entry;
pub use operand::Operand;
pub use schema::{Field, NodeKind};
pub(crate) use schema::{FieldSpec, Shape};
pub use unique::Uniquing;

use crate::debug::expression::Expression;
use crate::span::Span;
use crate::{Id, IdMap, MdId, Origin};

/// A module's nodes. [`Module::node`](crate::Module::node) gives a view with named accessors.
#[derive(Clone, Debug, Default)]
pub struct Metadata {
    pub(crate) heads: IdMap<MdId, Head>,
    pub(crate) entries: Vec<Entry>,
    pub(crate) locations: Vec<Location>,
    pub(crate) expressions: Vec<Expression>,
    pub(crate) numbers: Numbers,
    /// Built when the first node is added, so that reading alone does not pay for it.
    index: Option<Box<unique::Index>>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Head {
    pub kind: NodeKind,
    pub is_distinct: bool,
    /// Written where it is used, as expressions are, and so without a number.
    pub is_inline: bool,
    pub number: u32,
    /// The node's place in `entries`, or for their kinds in `locations` or `expressions`.
    pub content: Span,
    pub origin: Origin,
}

const _: () = assert!(size_of::<Head>() == 20 && size_of::<Location>() == 24);

/// A `DILocation`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Location {
    /// Zero means that no one line can be named.
    pub line: u32,
    pub column: u16,
    pub scope: MdId,
    pub inlined_at: Option<MdId>,
    pub is_implicit_code: bool,
    /// Zero means none.
    pub atom_group: u64,
    pub atom_rank: u8,
}

impl Location {
    /// A location that is not inlined. Line 0 means no line, and column 0 no column.
    pub fn new(line: u32, column: u16, scope: MdId) -> Self {
        Self {
            line,
            column,
            scope,
            inlined_at: None,
            is_implicit_code: false,
            atom_group: 0,
            atom_rank: 0,
        }
    }
}

impl Metadata {
    /// Every node, whether or not anything refers to it. LLVM drops those that nothing does.
    pub fn ids(&self) -> impl ExactSizeIterator<Item = MdId> + use<> {
        self.heads.ids()
    }

    /// What sort of node it is.
    #[inline]
    pub fn kind(&self, id: MdId) -> NodeKind {
        self.heads[id].kind
    }

    /// The `N` of `!N`. A node that is written in place has none.
    pub fn number(&self, id: MdId) -> Option<u32> {
        let head = &self.heads[id];
        (!head.is_inline).then_some(head.number)
    }

    /// The node `!N`.
    pub fn by_number(&self, number: u32) -> Option<MdId> {
        self.numbers.get(number)
    }

    /// `None` unless the node is a `DILocation`.
    #[inline]
    pub fn location(&self, id: MdId) -> Option<&Location> {
        let head = &self.heads[id];
        (head.kind == NodeKind::Location).then(|| &self.locations[head.content.range().start])
    }

    /// `None` unless the node is a `DIExpression`.
    #[inline]
    pub fn expression(&self, id: MdId) -> Option<&Expression> {
        let head = &self.heads[id];
        (head.kind == NodeKind::Expression).then(|| &self.expressions[head.content.range().start])
    }

    /// The nodes that `id` refers to directly, whatever its kind.
    #[inline]
    pub fn references(&self, id: MdId) -> impl Iterator<Item = MdId> {
        let of_location = self
            .location(id)
            .map_or([None, None], |at| [Some(at.scope), at.inlined_at]);
        let of_entries = self
            .entries_of(id)
            .iter()
            .filter_map(|entry| entry.operand().as_node());
        of_location.into_iter().flatten().chain(of_entries)
    }

    #[inline]
    pub(crate) fn entries_of(&self, id: MdId) -> &[Entry] {
        let head = &self.heads[id];
        match head.kind {
            NodeKind::Location | NodeKind::Expression => &[],
            _ => &self.entries[head.content.range()],
        }
    }
}

/// Joining the pieces of a file.
impl Metadata {
    pub(crate) fn reserve_for<'p>(&mut self, pieces: impl Iterator<Item = &'p Metadata> + Clone) {
        let total = |length: fn(&Metadata) -> usize| pieces.clone().map(length).sum();
        self.heads
            .as_vec_mut()
            .reserve_exact(total(|piece| piece.heads.len()));
        self.entries
            .reserve_exact(total(|piece| piece.entries.len()));
        self.locations
            .reserve_exact(total(|piece| piece.locations.len()));
    }

    /// Adds the nodes of `piece` under their `ids`. One whose id exists already is left out.
    pub(crate) fn append(&mut self, mut piece: Metadata, ids: &IdMap<MdId, MdId>) {
        for (local, &(mut head)) in piece.heads.iter() {
            let base = match head.kind {
                NodeKind::Location => self.locations.len(),
                NodeKind::Expression => self.expressions.len(),
                _ => self.entries.len(),
            };
            let content = head.content.range();
            head.content = Span::new(base + content.start..base + content.end);
            if ids[local].index() == self.heads.len() {
                self.heads.push(head);
            }
        }
        self.entries.append(&mut piece.entries);
        self.locations.append(&mut piece.locations);
        self.expressions.append(&mut piece.expressions);
    }
}

/// Copying nodes from another module. They get their ids first, since they may form cycles.
impl Metadata {
    pub(crate) fn add_empty(&mut self, like: Head) -> MdId {
        self.index = None;
        let number = self.heads.len() as u32;
        let id = self.heads.push(Head {
            number,
            content: Span::default(),
            origin: Origin::default(),
            ..like
        });
        if !like.is_inline {
            self.numbers.insert(number, id);
        }
        id
    }

    pub(crate) fn fill_location(&mut self, id: MdId, location: Location) {
        self.heads[id].content = append(&mut self.locations, [location]);
    }

    pub(crate) fn fill_expression(&mut self, id: MdId, expression: Expression) {
        self.heads[id].content = append(&mut self.expressions, [expression]);
    }

    pub(crate) fn fill_entries(&mut self, id: MdId, entries: Vec<Entry>) {
        self.heads[id].content = append(&mut self.entries, entries);
    }
}

fn append<T>(pool: &mut Vec<T>, values: impl IntoIterator<Item = T>) -> Span {
    let start = pool.len();
    pool.extend(values);
    Span::new(start..pool.len())
}
