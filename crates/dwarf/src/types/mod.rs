//! Types, and the scalars that a value of each is made of.

mod definitions;
mod layout;
mod metadata;
mod part;
mod path;
mod shape;

use gimli::{AttributeValue, DwAte, Operation};

pub(crate) use definitions::Definitions;
pub use layout::Layout;
pub use part::{Part, PartKind};
pub use path::{AccessPath, PathError, PathStep, Selection};
pub use shape::{Enum, Shape, Variant};

use crate::entry::{Entry, EntryId, Value, number};

/// Types nest far less than this; damaged ones can be cycles.
const MAX_DEPTH: usize = 32;

#[derive(Clone, Copy)]
pub struct Type<'a> {
    entry: Entry<'a>,
    /// How many of an array's dimensions have been indexed away.
    indexed: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PointerKind {
    /// It may be null, dangle, or point past the end of an array.
    Raw,
    /// A debugger prints its target under the reference's own name.
    CppReference,
    RustReference,
}

/// A field of a structure, or a base class.
#[derive(Clone, Copy)]
struct Member<'a> {
    entry: Entry<'a>,
    ty: Type<'a>,
    offset_bits: u64,
    /// For a bit field.
    size_bits: Option<u64>,
}

impl<'a> Type<'a> {
    /// The type that an entry has.
    pub(crate) fn of(entry: Entry<'a>) -> Option<Self> {
        entry.reference(gimli::DW_AT_type).map(Self::at)
    }

    pub(crate) fn at(entry: Entry<'a>) -> Self {
        let entry = entry.reference(gimli::DW_AT_signature).unwrap_or(entry);
        Self { entry, indexed: 0 }
    }

    /// Whether the bytes of a variable only say where its data is, as a Fortran array's descriptor does.
    /// A debugger then needs the variable's address.
    pub fn is_descriptor(self) -> bool {
        self.underlying()
            .is_some_and(|it| it.entry.has(gimli::DW_AT_data_location))
    }

    /// The name, with C's notation for pointers and arrays.
    pub fn name(self) -> String {
        let (mut prefix, mut suffix) = (String::new(), String::new());
        let chain = std::iter::successors(Some(self), |ty| Self::of(ty.entry));
        for ty in chain.take(MAX_DEPTH) {
            if let Some(name) = ty.entry.name() {
                return format!("{prefix}{name}{suffix}");
            }
            match ty.entry.tag() {
                gimli::DW_TAG_pointer_type => suffix.insert_str(0, " *"),
                gimli::DW_TAG_reference_type => suffix.insert_str(0, " &"),
                gimli::DW_TAG_rvalue_reference_type => suffix.insert_str(0, " &&"),
                gimli::DW_TAG_const_type => prefix += "const ",
                gimli::DW_TAG_volatile_type => prefix += "volatile ",
                gimli::DW_TAG_restrict_type | gimli::DW_TAG_atomic_type => {}
                gimli::DW_TAG_array_type => suffix.extend(ty.dimensions().map(|count| {
                    count.map_or_else(|| "[]".to_owned(), |count| format!("[{count}]"))
                })),
                gimli::DW_TAG_subroutine_type => return format!("{prefix}function{suffix}"),
                _ => return format!("{prefix}{{...}}{suffix}"),
            }
        }
        format!("{prefix}void{suffix}")
    }

    /// `None` for an incomplete type or an array of variable length.
    pub fn size_bytes(self) -> Option<u64> {
        let mut ty = self;
        let mut count = 1u64;
        for _ in 0..MAX_DEPTH {
            ty = ty.underlying()?;
            let stated = ty.entry.number(gimli::DW_AT_byte_size);
            if let Some(size) = stated.filter(|_| ty.indexed == 0) {
                return size.checked_mul(count);
            }
            if ty.is_pointer() {
                return count.checked_mul(ty.entry.unit.gimli().address_size().into());
            }
            count = (ty.dimensions()).try_fold(count, |count, more| count.checked_mul(more?))?;
            ty = Self::of(ty.entry)?;
        }
        None
    }

    /// `None` for a type that is no pointer.
    pub fn pointer_kind(self) -> Option<PointerKind> {
        let ty = self.underlying().filter(|ty| ty.is_pointer())?;
        Some(match ty.entry.name() {
            _ if ty.is_reference() => PointerKind::CppReference,
            Some(name) if name.starts_with('&') => PointerKind::RustReference,
            _ => PointerKind::Raw,
        })
    }

    /// What a pointer points to, without typedefs and qualifiers.
    pub fn pointee(self) -> Option<Self> {
        Self::of(self.underlying().filter(|ty| ty.is_pointer())?.entry)?.underlying()
    }

    /// Whether it is a structure or a class.
    pub fn is_record(self) -> bool {
        let tag = self.underlying().map(|ty| ty.entry.tag());
        matches!(
            tag,
            Some(gimli::DW_TAG_structure_type | gimli::DW_TAG_class_type)
        )
    }

    /// Tells apart the types that variables have.
    pub(crate) fn id(self) -> EntryId {
        self.entry.id()
    }

    pub(crate) fn encoding(self) -> Option<DwAte> {
        match self.underlying()?.entry.attribute(gimli::DW_AT_encoding)? {
            AttributeValue::Encoding(encoding) => Some(encoding),
            _ => None,
        }
    }

    /// The type behind typedefs and qualifiers; `None` for `void`.
    fn underlying(self) -> Option<Self> {
        let chain = std::iter::successors(Some(self), |ty| Self::of(ty.entry));
        chain.take(MAX_DEPTH).find(|ty| {
            !matches!(
                ty.entry.tag(),
                gimli::DW_TAG_typedef
                    | gimli::DW_TAG_const_type
                    | gimli::DW_TAG_volatile_type
                    | gimli::DW_TAG_restrict_type
                    | gimli::DW_TAG_atomic_type
                    | gimli::DW_TAG_immutable_type
                    | gimli::DW_TAG_packed_type
                    | gimli::DW_TAG_shared_type
                    | gimli::DW_TAG_template_alias
            )
        })
    }

    fn is_pointer(self) -> bool {
        self.entry.tag() == gimli::DW_TAG_pointer_type || self.is_reference()
    }

    fn is_reference(self) -> bool {
        matches!(
            self.entry.tag(),
            gimli::DW_TAG_reference_type | gimli::DW_TAG_rvalue_reference_type
        )
    }

    /// The lengths of an array's remaining dimensions.
    fn dimensions(self) -> impl Iterator<Item = Option<u64>> {
        let subranges =
            (self.entry.children()).filter(|child| child.tag() == gimli::DW_TAG_subrange_type);
        subranges.skip(self.indexed).map(|subrange| {
            let from_bounds = || {
                let lower = subrange
                    .attribute(gimli::DW_AT_lower_bound)
                    .map_or(Some(0), number)?;
                subrange
                    .number(gimli::DW_AT_upper_bound)?
                    .wrapping_sub(lower)
                    .checked_add(1)
            };
            subrange.number(gimli::DW_AT_count).or_else(from_bounds)
        })
    }

    /// What indexing an array once gives.
    fn element(self) -> Option<Self> {
        match self.dimensions().nth(1) {
            Some(_) => Some(Self {
                indexed: self.indexed + 1,
                ..self
            }),
            None => Self::of(self.entry),
        }
    }
}

impl<'a> Member<'a> {
    /// The members of a structure, a union or an enum's variant, without the static ones.
    fn all_of(parent: Entry<'a>) -> impl Iterator<Item = Self> {
        let is_stored = |child: &Entry| {
            [gimli::DW_TAG_member, gimli::DW_TAG_inheritance].contains(&child.tag())
                && !child.has(gimli::DW_AT_declaration)
        };
        parent.children().filter(is_stored).filter_map(Self::at)
    }

    /// `None` for a virtual base, whose offset takes a running program to find.
    fn at(entry: Entry<'a>) -> Option<Self> {
        let ty = Type::of(entry)?;
        let size_bits = entry.number(gimli::DW_AT_bit_size);
        let mut offset_bits = match entry.attribute(gimli::DW_AT_data_member_location) {
            Some(offset) => member_offset_bytes(entry, offset)?.checked_mul(8)?,
            None => entry.number(gimli::DW_AT_data_bit_offset).unwrap_or(0),
        };
        // The older form counts from the most significant bit of a storage unit.
        if let Some(from_top) = entry.number(gimli::DW_AT_bit_offset) {
            let unit_bytes = entry.number(gimli::DW_AT_byte_size).or(ty.size_bytes())?;
            let unit_end = offset_bits.checked_add(unit_bytes.checked_mul(8)?)?;
            offset_bits = unit_end.wrapping_sub(from_top).checked_sub(size_bits?)?;
        }
        Some(Self {
            entry,
            ty,
            offset_bits,
            size_bits,
        })
    }

    /// As a debugger's user writes it: rustc calls a tuple's first field `__0`, and gdb `0`.
    fn name(self) -> Option<String> {
        let name = self.entry.name()?;
        let index = (name.strip_prefix("__"))
            .filter(|index| index.parse::<u32>().is_ok() && self.entry.unit.is_rust());
        Some(index.unwrap_or(&name).to_owned())
    }
}

/// A constant or, as in DWARF 2, an expression that adds one to the structure's address.
fn member_offset_bytes(member: Entry, location: Value) -> Option<u64> {
    let Some(mut expression) = location.exprloc_value() else {
        return number(location);
    };
    match Operation::parse(&mut expression.0, member.unit.gimli().encoding()) {
        Ok(Operation::PlusConstant { value }) if expression.0.is_empty() => Some(value),
        _ => None,
    }
}
