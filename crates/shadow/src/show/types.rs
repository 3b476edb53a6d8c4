//! What the IR's debug info says about a type, as far as printing a value needs it.

use dbgkeep_dwarf::PartKind;
use dbgkeep_ir::debug::vocabulary::*;
use dbgkeep_ir::{Field, Node, NodeKind, Operand};

/// Real types nest far less; damaged ones can be rings.
pub const MAX_DEPTH: usize = 32;

/// A value in the source's memory.
#[derive(Clone, Copy)]
pub struct Item<'m> {
    /// Without typedefs and qualifiers.
    pub ty: Node<'m>,
    pub address: u64,
    /// For a bit field: its first bit from the address on, and how many it has.
    pub bits: Option<(u32, u32)>,
    /// How many of an array's dimensions have been indexed away.
    pub indexed: usize,
}

pub enum Form<'m> {
    Scalar(PartKind),
    Enumeration,
    /// With its target, unless that is `void` or a function.
    Pointer(Option<Node<'m>>),
    /// A C++ reference.
    Reference(Option<Node<'m>>),
    Array,
    Record,
    /// A class that another unit describes, or a type that we cannot print.
    Opaque,
}

#[allow(non_upper_case_globals)]
pub fn underlying(ty: Node) -> Option<Node> {
    let is_alias = |it: &Node| {
        matches!(
            it.tag(),
            Some(
                DW_TAG_typedef
                    | DW_TAG_const_type
                    | DW_TAG_volatile_type
                    | DW_TAG_restrict_type
                    | DW_TAG_atomic_type
            )
        )
    };
    ty.base_types().take(MAX_DEPTH).find(|it| !is_alias(it))
}

pub fn name_of(node: Node<'_>) -> &str {
    str::from_utf8(node.name().unwrap_or_default()).unwrap_or_default()
}

/// The outermost namespace that a type is declared in.
pub fn library_of(ty: Node<'_>) -> &str {
    let scopes = std::iter::successors(ty.scope(), |it| it.scope()).take(MAX_DEPTH);
    scopes
        .filter(|it| it.kind() == NodeKind::Namespace)
        .last()
        .map_or("", name_of)
}

/// The type argument at an index.
pub fn argument_of(ty: Node, index: usize) -> Option<Node> {
    underlying(
        ty.children(Field::TemplateParams)
            .nth(index)?
            .child(Field::Type)?,
    )
}

pub fn number_in(node: Node, field: Field, module: &dbgkeep_ir::Module) -> Option<u128> {
    match node.field(field) {
        Operand::Unsigned(number) => Some(number.into()),
        Operand::Negative(number) => Some(i128::from(number) as u128),
        Operand::Constant(constant) => module.as_unsigned(constant),
        _ => None,
    }
}

impl<'m> Item<'m> {
    pub fn new(ty: Node<'m>, address: u64) -> Option<Self> {
        Some(Self {
            ty: underlying(ty)?,
            address,
            bits: None,
            indexed: 0,
        })
    }

    #[allow(non_upper_case_globals)]
    pub fn form(self) -> Form<'m> {
        let target = || {
            (self.ty.child(Field::BaseType).and_then(underlying))
                .filter(|it| it.kind() != NodeKind::SubroutineType)
        };
        let is_declared = self
            .ty
            .unsigned(Field::Flags)
            .is_some_and(|it| it & DIFlagFwdDecl != 0);
        match (self.ty.kind(), self.ty.tag()) {
            (NodeKind::BasicType, _) => match (self.ty.unsigned(Field::Encoding), self.size_bits())
            {
                (_, 129..) => Form::Opaque,
                (Some(DW_ATE_boolean), _) => Form::Scalar(PartKind::Boolean),
                (Some(DW_ATE_signed), _) => Form::Scalar(PartKind::Signed),
                (Some(DW_ATE_unsigned), _) => Form::Scalar(PartKind::Unsigned),
                (Some(DW_ATE_signed_char), _) => Form::Scalar(PartKind::SignedCharacter),
                (Some(DW_ATE_unsigned_char | DW_ATE_UTF), _) => Form::Scalar(PartKind::Character),
                (Some(DW_ATE_float), 32 | 64) => Form::Scalar(PartKind::Float),
                (Some(DW_ATE_float), _) if name_of(self.ty) == "long double" => {
                    Form::Scalar(PartKind::Extended)
                }
                _ => Form::Opaque,
            },
            (_, Some(DW_TAG_pointer_type)) => Form::Pointer(target()),
            (_, Some(DW_TAG_reference_type | DW_TAG_rvalue_reference_type)) => {
                Form::Reference(target())
            }
            (_, Some(DW_TAG_enumeration_type)) => Form::Enumeration,
            (_, Some(DW_TAG_array_type)) => Form::Array,
            (_, Some(DW_TAG_structure_type | DW_TAG_class_type | DW_TAG_union_type))
                if !is_declared =>
            {
                Form::Record
            }
            _ => Form::Opaque,
        }
    }

    pub fn size_bits(self) -> u64 {
        match (self.bits, self.ty.size_bits()) {
            (Some((_, bits)), _) => bits.into(),
            (_, None) if self.ty.kind() == NodeKind::DerivedType => 64,
            (_, size) => size.unwrap_or(0),
        }
    }

    /// The members and base classes that are stored in it, each with its entry.
    pub fn fields(self) -> impl Iterator<Item = (Node<'m>, Self)> {
        let is_stored = |it: &Node| {
            let flags = it.unsigned(Field::Flags).unwrap_or(0);
            [Some(DW_TAG_member), Some(DW_TAG_inheritance)].contains(&it.tag())
                && flags & (DIFlagStaticMember | DIFlagVirtual) == 0
        };
        let members = self.ty.children(Field::Elements).filter(is_stored);
        members.filter_map(move |it| Some((it, self.member(it)?)))
    }

    pub fn member(self, member: Node<'m>) -> Option<Self> {
        let offset_bits = member.unsigned(Field::Offset).unwrap_or(0);
        let is_bit_field = member
            .unsigned(Field::Flags)
            .is_some_and(|it| it & DIFlagBitField != 0);
        let size_bits = member.unsigned(Field::Size).unwrap_or(0).clamp(1, 120);
        Some(Self {
            bits: is_bit_field.then_some(((offset_bits % 8) as u32, size_bits as u32)),
            ..Self::new(
                member.child(Field::BaseType)?,
                self.address.wrapping_add(offset_bits / 8),
            )?
        })
    }

    /// Looks in base classes and anonymous members too. rustc calls a tuple's first field `__0`.
    pub fn field(self, name: &str) -> Option<Self> {
        let mut pending = std::collections::VecDeque::from([self]);
        for _ in 0..MAX_DEPTH * MAX_DEPTH {
            for (member, item) in pending.pop_front()?.fields() {
                match name_of(member) {
                    "" => pending.push_back(item),
                    own if own == name || own.strip_prefix("__") == Some(name) => {
                        return Some(item);
                    }
                    _ => {}
                }
            }
        }
        None
    }

    /// The first pointer in it, through any number of wrappers.
    pub fn first_pointer(self, depth: usize) -> Option<Self> {
        match self.form() {
            Form::Pointer(_) => Some(self),
            Form::Record if depth < MAX_DEPTH => {
                self.fields().find_map(|it| it.1.first_pointer(depth + 1))
            }
            _ => None,
        }
    }

    pub fn variant_part(self) -> Option<Node<'m>> {
        (self.ty.children(Field::Elements)).find(|it| it.tag() == Some(DW_TAG_variant_part))
    }

    /// An array's first element, its length, and the distance between elements.
    pub fn elements(self) -> Option<(Self, u64, u64)> {
        let lengths = self
            .ty
            .children(Field::Elements)
            .skip(self.indexed)
            .map(|it| it.unsigned(Field::Count));
        let lengths: Vec<u64> = lengths.collect::<Option<_>>()?;
        let (&length, inner) = lengths.split_first()?;
        let element = Self::new(self.ty.child(Field::BaseType)?, self.address)?;
        let stride = inner
            .iter()
            .try_fold(element.size_bits() / 8, |bytes, &it| bytes.checked_mul(it))?;
        let first = if inner.is_empty() {
            element
        } else {
            Self {
                indexed: self.indexed + 1,
                ..self
            }
        };
        Some((first, length, stride))
    }

    pub fn moved(self, bytes: u64) -> Self {
        Self {
            address: self.address.wrapping_add(bytes),
            ..self
        }
    }
}
