//! Types, and the members, enumerators, variants and dimensions that they list.

use crate::debug::vocabulary as dw;
use crate::{Field, Node, NodeKind, Operand};

/// No real type has more typedefs and qualifiers in a row, and a ring of them must end.
const MOST_ALIASES: usize = 256;

/// A type of the source language.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DebugType<'m>(Node<'m>);

/// What a type is made of. A type that is `None` is `void`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TypeKind<'m> {
    /// A number, a character or a boolean, with its `DW_ATE_*` encoding.
    Basic(Option<u64>),
    /// A pointer to this type.
    Pointer(Option<DebugType<'m>>),
    /// An lvalue or rvalue reference to this type.
    Reference(Option<DebugType<'m>>),
    /// A typedef of this type, or this type with a qualifier such as `const`.
    Alias(Option<DebugType<'m>>),
    /// A struct or a class: see [`DebugType::members`]. A Rust enum is one with [`DebugType::variants`].
    Struct,
    /// See [`DebugType::members`].
    Union,
    /// An enumeration that is stored as this type: see [`DebugType::enumerators`].
    Enumeration(Option<DebugType<'m>>),
    /// An array or a vector of this type: see [`DebugType::dimensions`].
    Array(Option<DebugType<'m>>),
    /// A function's signature.
    Function,
    /// Any other type. [`DebugType::node`] has its fields.
    Other,
}

/// A field or a base class, which takes room in each value of its struct or union.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Member<'m>(Node<'m>);

/// One named value of an enumeration.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Enumerator<'m> {
    /// As in the source.
    pub name: &'m [u8],
    /// `None` if it needs more than 64 bits.
    pub value: Option<i128>,
}

/// One case of a tagged union.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Variant<'m> {
    /// The member that holds the tag. A type with one case has none.
    pub tag: Option<Member<'m>>,
    /// The tag's value. `None` stands for every value that no other case has.
    pub tag_value: Option<u64>,
    /// The case's name and contents.
    pub member: Member<'m>,
}

/// One dimension of an array.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Dimension {
    /// The number of elements. `None` unless a constant `count:`, or two constant bounds, give it.
    pub count: Option<u64>,
}

impl<'m> DebugType<'m> {
    /// `None` unless the node is a type.
    #[inline]
    pub fn new(node: Node<'m>) -> Option<Self> {
        node.kind().is_type().then_some(Self(node))
    }

    /// The type that a field of `node` refers to.
    #[inline]
    pub(super) fn in_field(node: Node<'m>, field: Field) -> Option<Self> {
        Self::new(node.child(field)?)
    }

    /// The metadata node, for its id and its other fields.
    #[inline]
    pub fn node(self) -> Node<'m> {
        self.0
    }

    /// Pointers, arrays and qualified types mostly have none.
    pub fn name(self) -> Option<&'m [u8]> {
        self.0.name()
    }

    /// What the type is made of.
    #[inline]
    pub fn kind(self) -> TypeKind<'m> {
        let base = || Self::in_field(self.0, Field::BaseType);
        match (self.0.kind(), self.0.tag().unwrap_or(dw::DW_TAG_base_type)) {
            (NodeKind::BasicType, dw::DW_TAG_base_type) => {
                TypeKind::Basic(self.0.unsigned(Field::Encoding).filter(|&it| it != 0))
            }
            (NodeKind::SubroutineType, _) => TypeKind::Function,
            (_, dw::DW_TAG_pointer_type) => TypeKind::Pointer(base()),
            (_, dw::DW_TAG_reference_type | dw::DW_TAG_rvalue_reference_type) => {
                TypeKind::Reference(base())
            }
            (
                _,
                dw::DW_TAG_typedef
                | dw::DW_TAG_const_type
                | dw::DW_TAG_volatile_type
                | dw::DW_TAG_restrict_type
                | dw::DW_TAG_atomic_type
                | dw::DW_TAG_immutable_type
                | dw::DW_TAG_template_alias,
            ) => TypeKind::Alias(base()),
            (_, dw::DW_TAG_structure_type | dw::DW_TAG_class_type) => TypeKind::Struct,
            (_, dw::DW_TAG_union_type) => TypeKind::Union,
            (_, dw::DW_TAG_enumeration_type) => TypeKind::Enumeration(base()),
            (_, dw::DW_TAG_array_type) => TypeKind::Array(base()),
            _ => TypeKind::Other,
        }
    }

    /// The type without its typedefs and qualifiers. `None` if that is `void`.
    #[inline]
    pub fn underlying(self) -> Option<Self> {
        let mut ty = self;
        for _ in 0..MOST_ALIASES {
            match ty.kind() {
                TypeKind::Alias(base) => ty = base?,
                _ => return Some(ty),
            }
        }
        None
    }

    /// The size of the underlying type. `None` if that is zero, or not given.
    #[inline]
    pub fn size_bits(self) -> Option<u64> {
        size_bits(self.underlying()?.0)
    }

    /// Whether the type is only declared here, so that its members are not known.
    pub fn is_declaration(self) -> bool {
        self.0.has_flag(dw::DIFlagFwdDecl)
    }

    /// The fields and base classes of a struct or a union, without static members and methods.
    pub fn members(self) -> impl Iterator<Item = Member<'m>> {
        self.0.children(Field::Elements).filter_map(Member::new)
    }

    /// The cases of a tagged union, such as a Rust enum.
    pub fn variants(self) -> impl Iterator<Item = Variant<'m>> {
        let parts = self.0.children(Field::Elements);
        let parts = parts.filter(|part| part.tag() == Some(dw::DW_TAG_variant_part));
        parts.flat_map(|part| {
            let tag = part.child(Field::Discriminator).and_then(Member::new);
            Self(part).members().map(move |member| Variant {
                tag,
                tag_value: member.0.unsigned(Field::ExtraData),
                member,
            })
        })
    }

    /// The named values of an enumeration.
    pub fn enumerators(self) -> impl Iterator<Item = Enumerator<'m>> {
        let elements = self.0.children(Field::Elements);
        let enumerators = elements.filter(|node| node.kind() == NodeKind::Enumerator);
        enumerators.map(|node| Enumerator {
            name: node.name().unwrap_or_default(),
            value: integer(node, Field::Value),
        })
    }

    /// The dimensions of an array, in the order listed.
    pub fn dimensions(self) -> impl Iterator<Item = Dimension> {
        let is_range = |node: &Node<'_>| {
            use NodeKind::{GenericSubrange, Subrange, SubrangeType};
            matches!(node.kind(), Subrange | GenericSubrange | SubrangeType)
        };
        let ranges = self.0.children(Field::Elements).filter(is_range);
        ranges.map(|range| {
            let get = |field| integer(range, field);
            let between = || Some(get(Field::UpperBound)? - get(Field::LowerBound)? + 1);
            let count = get(Field::Count).or_else(between);
            Dimension {
                count: count.and_then(|count| count.try_into().ok()),
            }
        })
    }
}

impl<'m> Member<'m> {
    fn new(node: Node<'m>) -> Option<Self> {
        let takes_room = node.kind() == NodeKind::DerivedType
            && matches!(node.tag()?, dw::DW_TAG_member | dw::DW_TAG_inheritance)
            && !node.has_flag(dw::DIFlagStaticMember);
        takes_room.then_some(Self(node))
    }

    /// The metadata node, for its id and its other fields.
    pub fn node(self) -> Node<'m> {
        self.0
    }

    /// A base class and an anonymous union have none.
    pub fn name(self) -> Option<&'m [u8]> {
        self.0.name()
    }

    /// The type as declared, with its typedefs and qualifiers.
    pub fn ty(self) -> Option<DebugType<'m>> {
        DebugType::in_field(self.0, Field::BaseType)
    }

    /// From the start of the struct. `None` if only the running program knows it, as for a virtual base class.
    pub fn offset_bits(self) -> Option<u64> {
        match self.0.field(Field::Offset) {
            _ if self.0.has_flag(dw::DIFlagVirtual) => None,
            Operand::Null => Some(0),
            _ => self.0.unsigned(Field::Offset),
        }
    }

    /// The width of a bit-field, and for any other member the size of its type.
    pub fn size_bits(self) -> Option<u64> {
        match self.is_bit_field() {
            true => size_bits(self.0),
            false => self.ty()?.size_bits().or_else(|| size_bits(self.0)),
        }
    }

    /// Whether it may start and end inside a byte.
    pub fn is_bit_field(self) -> bool {
        self.0.has_flag(dw::DIFlagBitField)
    }

    /// Whether it is a base class, and not a field.
    pub fn is_base_class(self) -> bool {
        self.0.tag() == Some(dw::DW_TAG_inheritance)
    }
}

fn size_bits(node: Node<'_>) -> Option<u64> {
    node.unsigned(Field::Size).filter(|&bits| bits != 0)
}

fn integer(node: Node<'_>, field: Field) -> Option<i128> {
    match node.field(field) {
        Operand::Unsigned(number) => Some(number.into()),
        Operand::Negative(number) => Some(number.into()),
        _ => None,
    }
}
