//! How a debugger reads a type's bits, which is all that the rules can hold against the code.

use dbgkeep_ir::debug::source::{DebugType, TypeKind};
use dbgkeep_ir::debug::vocabulary as dw;
use dbgkeep_ir::{Field, Node, Operand};

use super::{Context, count, lossy};

/// Real types nest less deeply, and one that contains itself must not be followed for ever.
const MOST_LEVELS: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sort {
    Signed,
    /// Characters and enumerations too.
    Unsigned,
    Boolean,
    Float,
    /// References too.
    Pointer,
    Struct,
    Array,
    /// Unions, complex numbers, strings and whatever else has no one layout in the IR.
    Other,
}

/// A type without its typedefs and qualifiers.
#[derive(Clone, Copy)]
pub(crate) struct Typed<'m> {
    pub ty: DebugType<'m>,
    pub sort: Sort,
    /// `None` if it is zero, or not given.
    pub size_bits: Option<u64>,
}

impl<'m> Typed<'m> {
    /// `None` for `void`.
    #[inline]
    pub fn new(ty: Option<DebugType<'m>>) -> Option<Self> {
        let ty = ty?.underlying()?;
        let sort = match ty.kind() {
            TypeKind::Basic(Some(dw::DW_ATE_signed | dw::DW_ATE_signed_char)) => Sort::Signed,
            TypeKind::Basic(Some(
                dw::DW_ATE_unsigned | dw::DW_ATE_unsigned_char | dw::DW_ATE_UTF,
            ))
            | TypeKind::Enumeration(_) => Sort::Unsigned,
            TypeKind::Basic(Some(dw::DW_ATE_boolean)) => Sort::Boolean,
            TypeKind::Basic(Some(dw::DW_ATE_float)) => Sort::Float,
            TypeKind::Basic(Some(dw::DW_ATE_address))
            | TypeKind::Pointer(_)
            | TypeKind::Reference(_) => Sort::Pointer,
            TypeKind::Struct => Sort::Struct,
            TypeKind::Array(_) => Sort::Array,
            _ => Sort::Other,
        };
        let size_bits = ty.node().unsigned(Field::Size).filter(|&bits| bits != 0);
        Some(Self {
            ty,
            sort,
            size_bits,
        })
    }

    pub fn is_integer(self) -> bool {
        matches!(self.sort, Sort::Signed | Sort::Unsigned | Sort::Boolean)
    }

    pub fn is_number(self) -> bool {
        self.is_integer() || self.sort == Sort::Float
    }

    pub fn is_scalar(self) -> bool {
        self.is_number() || self.sort == Sort::Pointer
    }

    /// What a pointer points to, or what an array holds.
    pub fn target(self) -> Option<Self> {
        match self.ty.kind() {
            TypeKind::Pointer(it) | TypeKind::Reference(it) | TypeKind::Array(it) => Self::new(it),
            _ => None,
        }
    }

    /// How many elements an array has, if they are so many always and lie end to end.
    pub fn element_count(self) -> Option<u64> {
        let array = self.ty.node();
        let has = |node: Node<'_>, field| node.field(field) != Operand::Null;
        let is_dense = !has(array, Field::BitStride)
            && !has(array, Field::DataLocation)
            && !(array.children(Field::Elements)).any(|range| has(range, Field::Stride));
        let mut dimensions = self.ty.dimensions();
        let first = dimensions.next().filter(|_| is_dense)?.count?;
        dimensions.try_fold(first, |product, it| product.checked_mul(it.count?))
    }

    /// The number or the pointer that a value of the type begins with.
    pub fn first_scalar(self) -> Option<Self> {
        let inwards = std::iter::successors(Some(self), |outer| match outer.sort {
            Sort::Array => outer.target(),
            Sort::Struct => {
                let mut members = outer.ty.members().take(super::MOST_PER_LIST);
                Self::new(members.find(|it| it.offset_bits() == Some(0))?.ty())
            }
            _ => None,
        });
        inwards.take(MOST_LEVELS).find(|it| it.is_scalar())
    }

    /// ``a signed integer of 32 bits (`int`)``.
    pub fn words(self) -> String {
        let sort = match (self.sort, self.ty.kind()) {
            (_, TypeKind::Enumeration(_)) => "an enumeration",
            (_, TypeKind::Reference(_)) => "a reference",
            (Sort::Signed, _) => "a signed integer",
            (Sort::Unsigned, _) => "an unsigned integer",
            (Sort::Boolean, _) => "a boolean",
            (Sort::Float, _) => "a floating-point number",
            (Sort::Pointer, _) => "a pointer",
            (Sort::Struct, _) => "a struct",
            (Sort::Array, _) => "an array",
            (Sort::Other, _) => "a value",
        };
        let size = match (self.size_bits, self.sort) {
            (Some(bits), _) => format!(" of {}", count(bits, "bit")),
            (None, Sort::Pointer) => String::new(),
            (None, _) => " without a size".to_owned(),
        };
        let name = self.ty.name().filter(|name| !name.is_empty());
        let name = name.map_or(String::new(), |name| format!(" (`{}`)", lossy(name)));
        format!("{sort}{size}{name}")
    }
}

impl<'m> Context<'m> {
    /// A variable's type.
    #[inline]
    pub fn typed(&self, variable: Node<'_>) -> Option<Typed<'m>> {
        Typed::new(DebugType::new(self.type_of(variable)?))
    }
}
