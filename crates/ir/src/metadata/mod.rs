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

use std::mem::take;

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
    /// Moves in the nodes of each piece under their ids. One whose id exists already is left out.
    pub(crate) fn append_all(&mut self, pieces: Vec<(&mut Metadata, &IdMap<MdId, MdId>)>) {
        let (mut heads, mut entries, mut locations) = (Vec::new(), Vec::new(), Vec::new());
        let mut bases = [
            self.locations.len(),
            self.expressions.len(),
            self.entries.len(),
        ];
        for (piece, ids) in pieces {
            heads.push((take(&mut piece.heads), ids, bases));
            bases[0] += piece.locations.len();
            bases[1] += piece.expressions.len();
            bases[2] += piece.entries.len();
            locations.push(take(&mut piece.locations));
            self.expressions.append(&mut piece.expressions);
            entries.push(take(&mut piece.entries));
        }
        let append_heads = || {
            let count = heads.iter().map(|piece| piece.0.len()).sum();
            self.heads.as_vec_mut().reserve_exact(count);
            for (piece, ids, [locations, expressions, entries]) in heads {
                for (local, &(mut head)) in piece.iter() {
                    head.content.start += match head.kind {
                        NodeKind::Location => locations,
                        NodeKind::Expression => expressions,
                        _ => entries,
                    } as u32;
                    if ids[local].index() == self.heads.len() {
                        self.heads.push(head);
                    }
                }
            }
        };
        // Most of the time goes into touching new memory, which threads can do side by side.
        rayon::join(append_heads, || {
            rayon::join(
                || append_each(&mut self.locations, locations),
                || append_each(&mut self.entries, entries),
            )
        });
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

fn append_each<T>(table: &mut Vec<T>, mut pieces: Vec<Vec<T>>) {
    if let [only] = &mut pieces[..]
        && table.is_empty()
    {
        return std::mem::swap(table, only);
    }
    table.reserve_exact(pieces.iter().map(Vec::len).sum());
    pieces.into_iter().for_each(|piece| table.extend(piece));
}
