//! A view of one node, with accessors for what debug info asks of it.
//!
//! Every accessor copes with a node of the wrong kind or a field that is absent, since the
//! reader accepts broken debug info.

use std::fmt;

use super::{Field, Location, NodeKind, Operand};
use crate::debug::expression::Expression;
use crate::debug::vocabulary::DISPFlagDefinition;
use crate::{MdId, Module, Origin};

/// A view of one metadata node. An accessor gives `None` or zero where the node has no such field.
#[derive(Clone, Copy)]
pub struct Node<'m> {
    module: &'m Module,
    id: MdId,
}

impl Module {
    /// A view for reading a metadata node and following its references.
    #[inline]
    pub fn node(&self, id: MdId) -> Node<'_> {
        Node { module: self, id }
    }

    /// The value of the entry of `!llvm.module.flags` with this key.
    pub fn module_flag(&self, key: &str) -> Option<Operand> {
        let key = Operand::Text(self.find_symbol(key.as_bytes())?);
        self.named_nodes("llvm.module.flags").find_map(|flag| {
            let mut members = self.node(flag).members().skip(1);
            members
                .next()
                .filter(|&name| name == key)
                .and(members.next())
        })
    }
}

impl PartialEq for Node<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl Eq for Node<'_> {}

impl fmt::Debug for Node<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} {:?}", self.kind(), self.id)
    }
}

impl<'m> Node<'m> {
    /// The id that this is a view of.
    #[inline]
    pub fn id(self) -> MdId {
        self.id
    }

    /// What sort of node it is.
    #[inline]
    pub fn kind(self) -> NodeKind {
        self.module.metadata.kind(self.id)
    }

    /// Whether it is marked `distinct`, and so is never merged with an equal node.
    pub fn is_distinct(self) -> bool {
        self.module.metadata.heads[self.id].is_distinct
    }

    /// Where the node was read.
    pub fn origin(self) -> Origin {
        self.module.metadata.heads[self.id].origin
    }

    /// `None` unless it is a `DILocation`.
    #[inline]
    pub fn as_location(self) -> Option<&'m Location> {
        self.module.metadata.location(self.id)
    }

    /// `None` unless it is a `DIExpression`.
    #[inline]
    pub fn as_expression(self) -> Option<&'m Expression> {
        self.module.metadata.expression(self.id)
    }

    /// The fields that are present, in the order written.
    #[inline]
    pub fn fields(self) -> impl Iterator<Item = (Field, Operand)> + 'm {
        let entries = self.module.metadata.entries_of(self.id).iter();
        entries.map(|entry| (entry.field, entry.operand()))
    }

    /// A tuple's members.
    #[inline]
    pub fn members(self) -> impl Iterator<Item = Operand> + 'm {
        self.fields()
            .filter(|entry| entry.0 == Field::Operands)
            .map(|entry| entry.1)
    }

    /// A field's operand; `Null` if the field is absent.
    #[inline(always)]
    pub fn field(self, field: Field) -> Operand {
        if self.kind() == NodeKind::Tuple {
            return Operand::Null;
        }
        let mut entries = self.module.metadata.entries_of(self.id).iter();
        entries
            .find(|entry| entry.field == field)
            .map_or(Operand::Null, |entry| entry.operand())
    }

    /// The node that a field refers to.
    #[inline]
    pub fn child(self, field: Field) -> Option<Node<'m>> {
        Some(self.module.node(self.field(field).as_node()?))
    }

    /// The nodes in the tuple that a field refers to.
    pub fn children(self, field: Field) -> impl Iterator<Item = Node<'m>> {
        let members = self.child(field).into_iter().flat_map(Node::members);
        members.filter_map(move |member| Some(self.module.node(member.as_node()?)))
    }

    /// `None` if the field is absent or holds no string.
    pub fn text(self, field: Field) -> Option<&'m [u8]> {
        match self.field(field) {
            Operand::Text(text) => Some(self.module.text(text)),
            _ => None,
        }
    }

    /// A field's number, boolean, flags or named value; also that of an integer constant.
    #[inline]
    pub fn unsigned(self, field: Field) -> Option<u64> {
        match self.field(field) {
            Operand::Unsigned(number) => Some(number),
            Operand::Constant(constant) => self.module.as_unsigned(constant)?.try_into().ok(),
            _ => None,
        }
    }

    /// Whether `flags:` has this `DIFlag*`.
    #[inline]
    pub fn has_flag(self, flag: u64) -> bool {
        self.unsigned(Field::Flags)
            .is_some_and(|flags| flags & flag == flag)
    }

    /// The `name:` field.
    pub fn name(self) -> Option<&'m [u8]> {
        self.text(Field::Name)
    }

    /// The `DW_TAG_*` value, where one is written.
    pub fn tag(self) -> Option<u64> {
        self.unsigned(Field::Tag)
    }

    /// The line of a location or any other node; zero if it has none.
    pub fn line(self) -> u32 {
        let of_field = || self.unsigned(Field::Line).unwrap_or(0) as u32;
        self.as_location()
            .map_or_else(of_field, |location| location.line)
    }

    /// The column of a location, a block or a label; zero if it has none.
    pub fn column(self) -> u16 {
        let of_field = || self.unsigned(Field::Column).unwrap_or(0) as u16;
        self.as_location()
            .map_or_else(of_field, |location| location.column)
    }

    /// The scope of a location or any other node.
    #[inline]
    pub fn scope(self) -> Option<Node<'m>> {
        match self.as_location() {
            Some(location) => Some(self.module.node(location.scope)),
            None => self.child(Field::Scope),
        }
    }

    /// The `DIFile` of a node, or of a location's scope.
    pub fn file(self) -> Option<Node<'m>> {
        let owner = if self.kind() == NodeKind::Location {
            self.scope()?
        } else {
            self
        };
        if owner.kind() == NodeKind::File {
            Some(owner)
        } else {
            owner.child(Field::File)
        }
    }

    /// From a local scope outwards, itself included, as far as its subprogram. For a location, a
    /// variable or a label it starts at that node's scope.
    pub fn local_scopes(self) -> impl Iterator<Item = Node<'m>> {
        let first = if self.kind().is_local_scope() {
            Some(self)
        } else {
            self.scope()
        };
        let parent =
            |scope: Node<'m>| (scope.kind() != NodeKind::Subprogram).then(|| scope.scope())?;
        let scopes = first
            .into_iter()
            .flat_map(move |first| chain(first, parent));
        scopes.take_while(|scope| scope.kind().is_local_scope())
    }

    /// The subprogram that a local scope, a location, a variable or a label lies in.
    pub fn subprogram(self) -> Option<Node<'m>> {
        self.local_scopes()
            .find(|scope| scope.kind() == NodeKind::Subprogram)
    }

    /// A location, then each call that it was inlined at, outwards.
    pub fn inlined_frames(self) -> impl Iterator<Item = Node<'m>> {
        let caller =
            move |frame: Node<'m>| Some(self.module.node(frame.as_location()?.inlined_at?));
        chain(self, caller).take_while(|frame| frame.kind() == NodeKind::Location)
    }

    /// Whether a subprogram or a global variable is a definition, in either spelling.
    pub fn is_definition(self) -> bool {
        match self.unsigned(Field::SpFlags) {
            Some(flags) => flags & DISPFlagDefinition != 0,
            None => self.unsigned(Field::IsDefinition) != Some(0),
        }
    }

    /// A type, then each type that it is derived from by a typedef, a qualifier or a pointer.
    /// For a variable it starts at the variable's type.
    pub fn base_types(self) -> impl Iterator<Item = Node<'m>> {
        let first = if self.kind().is_type() {
            Some(self)
        } else {
            self.child(Field::Type)
        };
        let base = |ty: Node<'m>| {
            (ty.kind() == NodeKind::DerivedType).then(|| ty.child(Field::BaseType))?
        };
        first.into_iter().flat_map(move |first| chain(first, base))
    }

    /// The size of a variable or a type, as LLVM finds it: the first along [`Self::base_types`].
    pub fn size_bits(self) -> Option<u64> {
        // It is asked of every variable, so an endless row of typedefs must not be walked each time.
        const MOST_TYPES: usize = 256;
        self.base_types()
            .take(MOST_TYPES)
            .find_map(|ty| ty.unsigned(Field::Size).filter(|&bits| bits != 0))
    }
}

/// Yields `first` and each node that `step` leads to. On a ring, which bad input can make, it soon ends.
fn chain<'m>(
    first: Node<'m>,
    step: impl Fn(Node<'m>) -> Option<Node<'m>>,
) -> impl Iterator<Item = Node<'m>> {
    // Brent's method: a marker that moves up at each power of two is met again only on a ring.
    let (mut marker, mut steps) = (first.id(), 0_u64);
    std::iter::successors(Some(first), move |&node| {
        let next = step(node).filter(|next| next.id() != marker)?;
        steps += 1;
        if steps.is_power_of_two() {
            marker = next.id();
        }
        Some(next)
    })
}
