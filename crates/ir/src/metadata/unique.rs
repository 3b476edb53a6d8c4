//! Adds and changes nodes. An added node that equals an existing one is that node, as in LLVM.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use smallvec::SmallVec;

use super::{Entry, Field, Head, Location, Metadata, NodeKind, Operand};
use crate::debug::expression::Expression;
use crate::span::Span;
use crate::{MdId, Origin};

/// Whether a node is told apart from others by its content or by its identity.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Uniquing {
    Uniqued,
    Distinct,
}

#[derive(Clone, Debug)]
pub(super) struct Index {
    /// Uniqued nodes with the hash of their content.
    table: HashTable<(MdId, u64)>,
    hasher: RandomState,
    next_number: u32,
}

#[derive(PartialEq, Eq, Hash)]
enum Key<'a> {
    Location(&'a Location),
    Expression(&'a Expression),
    Entries(NodeKind, SmallVec<[(Field, Operand); 8]>),
}

impl Metadata {
    /// Adds a uniqued `DILocation`, or finds its equal.
    pub fn add_location(&mut self, location: Location) -> MdId {
        self.add_location_as(location, Uniquing::Uniqued)
    }

    /// A call site in an `inlinedAt` is distinct, so that two inlined calls on one line differ.
    pub fn add_location_as(&mut self, location: Location, uniquing: Uniquing) -> MdId {
        self.find_unless_distinct(uniquing, &Key::Location(&location))
            .unwrap_or_else(|| {
                self.locations.push(location);
                let content = self.locations.len() - 1..self.locations.len();
                self.push(NodeKind::Location, uniquing, Span::new(content))
            })
    }

    /// Adds a `DIExpression`, or finds its equal.
    pub fn add_expression(&mut self, expression: Expression) -> MdId {
        self.find(&Key::Expression(&expression)).unwrap_or_else(|| {
            self.expressions.push(expression);
            let content = self.expressions.len() - 1..self.expressions.len();
            self.push(NodeKind::Expression, Uniquing::Uniqued, Span::new(content))
        })
    }

    /// Adds a uniqued `!{...}`, or finds its equal.
    pub fn add_tuple(&mut self, members: impl IntoIterator<Item = impl Into<Operand>>) -> MdId {
        let entries = members
            .into_iter()
            .map(|member| Entry::new(Field::Operands, member.into()));
        self.add_entries(NodeKind::Tuple, Uniquing::Uniqued, entries.collect())
    }

    /// Adds a `!DI...` node, or a tuple if every field is `Operands`.
    ///
    /// # Panics
    /// If `kind` has no such field, or is a location or an expression.
    pub fn add_node(
        &mut self,
        kind: NodeKind,
        uniquing: Uniquing,
        fields: &[(Field, Operand)],
    ) -> MdId {
        assert!(
            !matches!(kind, NodeKind::Location | NodeKind::Expression),
            "locations and expressions have methods of their own"
        );
        let entries = fields
            .iter()
            .map(|&(field, operand)| Entry::new(field, operand));
        self.add_entries(kind, uniquing, in_schema_order(kind, entries.collect()))
    }

    /// A copy of any node, with `map` applied to each node that it refers to.
    pub fn copy_with(
        &mut self,
        id: MdId,
        uniquing: Uniquing,
        mut map: impl FnMut(MdId) -> MdId,
    ) -> MdId {
        if let Some(&old) = self.location(id) {
            let (scope, inlined_at) = (map(old.scope), old.inlined_at.map(&mut map));
            return self.add_location_as(
                Location {
                    scope,
                    inlined_at,
                    ..old
                },
                uniquing,
            );
        }
        if self.kind(id) == NodeKind::Expression {
            return id;
        }
        let entries = self
            .entries_of(id)
            .iter()
            .map(|&entry| match entry.operand() {
                Operand::Node(node) => entry.with_operand(map(node).into()),
                _ => entry,
            });
        self.add_entries(self.kind(id), uniquing, entries.collect())
    }

    /// A copy of a `!DI...` node with some fields changed. `Null` removes an optional field.
    pub fn copy_with_fields(
        &mut self,
        id: MdId,
        uniquing: Uniquing,
        fields: &[(Field, Operand)],
    ) -> MdId {
        self.add_entries(self.kind(id), uniquing, self.changed_entries(id, fields))
    }

    /// Changes a field in place, for all who refer to the node. This is how a cycle is closed.
    /// `Null` removes an optional field.
    pub fn set_field(&mut self, id: MdId, field: Field, operand: impl Into<Operand>) {
        let entries = self.changed_entries(id, &[(field, operand.into())]);
        self.change(id, |metadata| {
            metadata.heads[id]
                .content
                .assign(&mut metadata.entries, &entries)
        });
    }

    /// Changes a location in place, for all who refer to it. Any other node is left alone.
    pub fn set_location(&mut self, id: MdId, location: Location) {
        if self.kind(id) == NodeKind::Location {
            let place = self.heads[id].content.range().start;
            self.change(id, |metadata| metadata.locations[place] = location);
        }
    }

    /// Replaces, in place, each node that `id` refers to.
    pub fn map_references(&mut self, id: MdId, mut map: impl FnMut(MdId) -> MdId) {
        self.change(id, |metadata| {
            let content = metadata.heads[id].content.range();
            match metadata.kind(id) {
                NodeKind::Expression => {}
                NodeKind::Location => {
                    let location = &mut metadata.locations[content.start];
                    location.scope = map(location.scope);
                    location.inlined_at = location.inlined_at.map(map);
                }
                _ => metadata.entries[content].iter_mut().for_each(|entry| {
                    if let Operand::Node(node) = entry.operand() {
                        *entry = entry.with_operand(map(node).into());
                    }
                }),
            }
        });
    }

    /// Makes a node distinct or uniqued, in place.
    pub fn set_uniquing(&mut self, id: MdId, uniquing: Uniquing) {
        self.change(id, |metadata| {
            metadata.heads[id].is_distinct = uniquing == Uniquing::Distinct
        });
    }

    /// Whether two nodes are one, or were written twice with the same operands, so that LLVM
    /// takes them for one.
    pub fn are_same(&self, a: MdId, b: MdId) -> bool {
        a == b
            || (!self.heads[a].is_distinct
                && !self.heads[b].is_distinct
                && self.key(a) == self.key(b))
    }

    pub(crate) fn add_entries(
        &mut self,
        kind: NodeKind,
        uniquing: Uniquing,
        entries: Vec<Entry>,
    ) -> MdId {
        self.find_unless_distinct(uniquing, &key_of(kind, &entries))
            .unwrap_or_else(|| {
                let start = self.entries.len();
                self.entries.extend(entries);
                self.push(kind, uniquing, Span::new(start..self.entries.len()))
            })
    }

    fn changed_entries(&self, id: MdId, fields: &[(Field, Operand)]) -> Vec<Entry> {
        let mut entries = self.entries_of(id).to_vec();
        entries.retain(|entry| fields.iter().all(|changed| changed.0 != entry.field));
        entries.extend(
            fields
                .iter()
                .map(|&(field, operand)| Entry::new(field, operand)),
        );
        in_schema_order(self.kind(id), entries)
    }

    fn push(&mut self, kind: NodeKind, uniquing: Uniquing, content: Span) -> MdId {
        let id = self.heads.push(Head {
            kind,
            is_distinct: uniquing == Uniquing::Distinct,
            is_inline: true,
            number: 0,
            content,
            origin: Origin::default(),
        });
        self.change(id, |_| {});
        id
    }

    /// A stale entry in the index does no harm: a match is confirmed against the node as it is now.
    fn change(&mut self, id: MdId, edit: impl FnOnce(&mut Self)) {
        edit(self);
        // Without a number, a node could be neither distinct nor part of a cycle.
        let head = self.heads[id];
        if head.is_inline
            && !matches!(
                head.kind,
                NodeKind::Expression | NodeKind::Leaf | NodeKind::ArgList
            )
        {
            let number = self.index().next_number;
            self.index().next_number += 1;
            self.heads[id] = Head {
                is_inline: false,
                number,
                ..head
            };
            self.numbers.insert(number, id);
        }
        self.enter(id);
    }

    fn find_unless_distinct(&mut self, uniquing: Uniquing, key: &Key<'_>) -> Option<MdId> {
        (uniquing == Uniquing::Uniqued).then(|| self.find(key))?
    }

    fn find(&mut self, key: &Key<'_>) -> Option<MdId> {
        let hash = self.index().hasher.hash_one(key);
        self.find_hashed(key, hash)
    }

    fn find_hashed(&self, key: &Key<'_>, hash: u64) -> Option<MdId> {
        let is_it = |&(id, other): &(MdId, u64)| {
            other == hash && !self.heads[id].is_distinct && self.key(id) == *key
        };
        self.index
            .as_ref()?
            .table
            .find(hash, is_it)
            .map(|entry| entry.0)
    }

    /// Puts a node into the index, if there is one and it has no equal node yet.
    fn enter(&mut self, id: MdId) {
        let Some(index) = self.index.as_ref().filter(|_| !self.heads[id].is_distinct) else {
            return;
        };
        let key = self.key(id);
        let hash = index.hasher.hash_one(&key);
        if self.find_hashed(&key, hash).is_none() {
            self.index()
                .table
                .insert_unique(hash, (id, hash), |entry| entry.1);
        }
    }

    fn index(&mut self) -> &mut Index {
        if self.index.is_none() {
            self.index = Some(Box::new(Index {
                table: HashTable::with_capacity(self.heads.len()),
                hasher: RandomState::default(),
                next_number: self.first_free_number(),
            }));
            self.ids().for_each(|id| self.enter(id));
        }
        self.index.as_mut().expect("it was just built")
    }

    /// The start of the longest run of unused numbers. That is past the last one, unless the
    /// input has numbers close to the limit.
    fn first_free_number(&self) -> u32 {
        let mut used: Vec<i64> = self
            .ids()
            .filter_map(|id| self.number(id))
            .map(i64::from)
            .collect();
        used.sort_unstable();
        let (starts, ends) = (
            std::iter::once(&-1).chain(&used),
            used.iter().chain([&(1 << 32)]),
        );
        let widest = starts.zip(ends).max_by_key(|&(start, end)| end - start);
        widest.map_or(0, |(start, _)| (start + 1) as u32)
    }

    fn key(&self, id: MdId) -> Key<'_> {
        let of_location = self.location(id).map(Key::Location);
        let special = of_location.or_else(|| self.expression(id).map(Key::Expression));
        special.unwrap_or_else(|| key_of(self.kind(id), self.entries_of(id)))
    }
}

/// A node's content without what is only spelling: the order of fields, and the usual defaults.
fn key_of(kind: NodeKind, entries: &[Entry]) -> Key<'static> {
    let is_default = |&(field, operand): &(Field, Operand)| match operand {
        Operand::Null => field != Field::Operands,
        Operand::Unsigned(0) => matches!(
            field,
            Field::Line
                | Field::Column
                | Field::Arg
                | Field::Flags
                | Field::Size
                | Field::Align
                | Field::Offset
        ),
        _ => false,
    };
    let pairs = entries.iter().map(|entry| (entry.field, entry.operand()));
    let mut pairs: SmallVec<_> = pairs.filter(|pair| !is_default(pair)).collect();
    pairs.sort_by_key(|pair: &(Field, Operand)| pair.0);
    Key::Entries(kind, pairs)
}

fn in_schema_order(kind: NodeKind, mut entries: Vec<Entry>) -> Vec<Entry> {
    if kind == NodeKind::Tuple {
        return entries;
    }
    let place = |entry: &Entry| {
        let place = kind
            .schema()
            .iter()
            .position(|spec| spec.field == entry.field);
        place.unwrap_or_else(|| {
            panic!(
                "{} has no field `{}`",
                kind.keyword(),
                entry.field.keyword()
            )
        })
    };
    entries.retain(|entry| {
        let is_required = kind.schema()[place(entry)].is_required;
        is_required || entry.operand() != Operand::Null || entry.field == Field::Operands
    });
    entries.sort_by_key(place);
    entries
}
