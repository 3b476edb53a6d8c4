//! Flattens a type into its scalars. Padding is what no scalar covers.

use std::sync::Arc;

use hashbrown::HashMap;

use super::part::{Names, Part, PartKind, Variants};
use super::{MAX_DEPTH, Member, Type};
use crate::Contents;
use crate::entry::{Entry, EntryId};

/// A large value is represented by its first scalars.
const MAX_PARTS: usize = 1024;
/// Bounds the walk over types that are large but yield few scalars.
const MAX_STEPS: usize = 16 * MAX_PARTS;
const MAX_OFFSET_BITS: u64 = 8 << 16;

/// The scalars of a type, in declaration order: at most 1,024, from its first 64 KiB.
#[derive(Clone, Debug, Default)]
pub struct Layout {
    pub parts: Vec<Part>,
    size_bytes: usize,
    type_bytes: Option<u64>,
}

#[derive(Clone)]
struct Place {
    path: String,
    offset_bits: u64,
    bit_field: Option<u64>,
    variant: Option<(usize, u128)>,
    depth: usize,
}

#[derive(Default)]
struct Builder {
    parts: Vec<Part>,
    steps: usize,
    looks_in_other_units: bool,
    /// The elements of an array share their names.
    enumerations: HashMap<EntryId, PartKind>,
}

impl Layout {
    pub fn of(ty: Type) -> Self {
        Self::of_bit_field(ty, 0, None)
    }

    /// With the members of the classes that other units define, as a debugger finds them.
    pub fn across_units(ty: Type) -> Self {
        let builder = Builder {
            looks_in_other_units: true,
            ..Builder::default()
        };
        Self::built_by(builder, ty.defined().unwrap_or(ty), 0, None)
    }

    pub(super) fn of_bit_field(ty: Type, offset_bits: u64, size_bits: Option<u64>) -> Self {
        Self::built_by(Builder::default(), ty, offset_bits, size_bits)
    }

    fn built_by(mut builder: Builder, ty: Type, offset_bits: u64, size_bits: Option<u64>) -> Self {
        let place = Place {
            path: String::new(),
            offset_bits,
            bit_field: size_bits,
            variant: None,
            depth: 0,
        };
        builder.add(ty, place);
        Self::new(builder.parts, ty.size_bytes())
    }

    /// The first scalars, as many as there are within both limits.
    pub fn truncated(mut self, most_parts: usize, most_bytes: u64) -> Self {
        let fitting = (self.parts.iter().take(most_parts))
            .take_while(|part| part.bits().end <= most_bytes * 8);
        self.parts.truncate(fitting.count());
        Self::new(self.parts, self.type_bytes)
    }

    fn new(parts: Vec<Part>, type_bytes: Option<u64>) -> Self {
        let end = parts.iter().map(|part| part.bits().end).max();
        Self {
            size_bytes: end.unwrap_or(0).div_ceil(8) as usize,
            parts,
            type_bytes,
        }
    }

    /// How many bytes hold all the parts.
    pub fn size_bytes(&self) -> usize {
        self.size_bytes
    }

    /// The size of the whole type, with its padding.
    pub(crate) fn type_bytes(&self) -> Option<u64> {
        self.type_bytes
    }

    /// False for a field of an enum's variant, unless the value is known to be of that variant.
    pub fn is_present(&self, part: &Part, contents: &Contents) -> bool {
        let chain = std::iter::successors(part.variant, |&(tag, _)| self.parts[tag].variant);
        { chain }.all(|(tag, variant)| self.parts[tag].value(contents) == Some(variant))
    }
}

impl Builder {
    fn add(&mut self, ty: Type, place: Place) -> Option<()> {
        self.steps += 1;
        if self.is_full() || place.depth > MAX_DEPTH || place.offset_bits > MAX_OFFSET_BITS {
            return None;
        }
        let ty = self.resolve(ty)?;
        match ty.entry.tag() {
            _ if ty.is_pointer() => match ty.pointee().and_then(Type::size_bytes) {
                Some(0) => self.add_scalar(ty, PartKind::PointerToNothing, place),
                _ => self.add_scalar(ty, PartKind::Pointer, place),
            },
            gimli::DW_TAG_base_type => self.add_scalar(ty, base_kind(ty)?, place),
            gimli::DW_TAG_enumeration_type => {
                let known = self.enumerations.entry(ty.entry.id());
                let kind = known.or_insert_with(|| enumeration_kind(ty)).clone();
                self.add_scalar(ty, kind, place)
            }
            gimli::DW_TAG_array_type => self.add_array(ty, &place),
            gimli::DW_TAG_union_type => self.add_union(ty, &place),
            gimli::DW_TAG_structure_type | gimli::DW_TAG_class_type => {
                self.add_members(ty.entry, &place);
                let mut children = ty.entry.children();
                let variants = children.find(|child| child.tag() == gimli::DW_TAG_variant_part)?;
                self.add_variants(variants, &place)
            }
            _ => None,
        }
    }

    fn resolve<'a>(&self, ty: Type<'a>) -> Option<Type<'a>> {
        match self.looks_in_other_units {
            true => ty.defined(),
            false => ty.underlying(),
        }
    }

    fn is_full(&self) -> bool {
        self.parts.len() >= MAX_PARTS || self.steps > MAX_STEPS
    }

    fn add_scalar(&mut self, ty: Type, kind: PartKind, place: Place) -> Option<()> {
        let size_bits = match kind {
            PartKind::Extended => 80,
            _ => place.bit_field.or(ty.size_bytes()?.checked_mul(8))?,
        };
        let fits = (1..=128).contains(&size_bits) && place.offset_bits <= MAX_OFFSET_BITS;
        fits.then(|| {
            self.parts.push(Part {
                path: place.path,
                offset_bits: place.offset_bits,
                size_bits: size_bits as u32,
                kind,
                variant: place.variant,
            });
        })
    }

    fn add_array(&mut self, ty: Type, place: &Place) -> Option<()> {
        let element = self.resolve(ty.element()?)?;
        let stride_bits = element.size_bytes()?.checked_mul(8)?;
        for index in 0..ty.dimensions().next()?? {
            let before = self.parts.len();
            let offset_bits = index.saturating_mul(stride_bits);
            self.add(element, place.inner(&format!("[{index}]"), offset_bits));
            if self.parts.len() == before {
                break;
            }
        }
        Some(())
    }

    fn add_members(&mut self, parent: Entry, place: &Place) {
        for member in Member::all_of(parent) {
            if self.is_full() {
                break;
            }
            let step = member.name().map(|name| format!(".{name}"));
            let mut inner = place.inner(&step.unwrap_or_default(), member.offset_bits);
            inner.bit_field = member.size_bits;
            self.add(member.ty, inner);
        }
    }

    /// Which member is in use is not recorded. The bits that all members cover have a value
    /// whichever it is, unless that may be an address.
    fn add_union(&mut self, ty: Type, place: &Place) -> Option<()> {
        let first = self.parts.len();
        self.add_members(ty.entry, place);
        let size_bits = |member: Member| {
            let whole = member.ty.size_bytes().unwrap_or(0).saturating_mul(8);
            member.size_bits.unwrap_or(whole)
        };
        let shared_bits = Member::all_of(ty.entry).map(size_bits).min().unwrap_or(0);
        let mut members = self.parts.split_off(first);
        let is_plain =
            |part: &Part| !part.is_pointer() && !matches!(part.kind, PartKind::Variant(_));
        if members.iter().all(is_plain) {
            members.retain(|part| part.bits().end - place.offset_bits <= shared_bits);
            self.parts.append(&mut members);
        }
        Some(())
    }

    /// A Rust enum: a part that says which variant it is, then the fields of each.
    fn add_variants(&mut self, variant_part: Entry, place: &Place) -> Option<()> {
        let mut variants: Vec<(Option<u128>, Member)> = (variant_part.children())
            .filter(|child| child.tag() == gimli::DW_TAG_variant)
            .filter_map(|variant| {
                let tag = variant.wide_number(gimli::DW_AT_discr_value);
                Some((tag, Member::all_of(variant).next()?))
            })
            .collect();
        let fields = |(_, member): &(_, Member)| Member::all_of(member.ty.entry).count();
        let first_fields = fields(variants.first()?);
        variants.sort_by_key(|&(tag, _)| tag);
        let tag_index = self.parts.len();
        let tag = variant_part.reference(gimli::DW_AT_discr);
        if let Some(tag) = tag {
            let tag = Member::at(tag)?;
            let names = (variants.iter())
                .map(|(value, member)| (*value, member.name().unwrap_or_default()));
            let kind = PartKind::Variant(Arc::new(Variants {
                names: Names(names.collect()),
                outgrows_first: (variants.iter().map(|it| fields(it) > first_fields)).collect(),
            }));
            self.add_scalar(tag.ty, kind, place.inner("", tag.offset_bits))?;
        }
        for (index, (_, member)) in variants.iter().enumerate() {
            let mut inner = place.inner("", member.offset_bits);
            if tag.is_some() {
                inner.variant = Some((tag_index, index as u128));
            }
            self.add(member.ty, inner);
        }
        Some(())
    }
}

impl Place {
    fn inner(&self, step: &str, offset_bits: u64) -> Self {
        Self {
            path: format!("{}{step}", self.path),
            offset_bits: self.offset_bits.saturating_add(offset_bits),
            bit_field: None,
            variant: self.variant,
            depth: self.depth + 1,
        }
    }
}

fn base_kind(ty: Type) -> Option<PartKind> {
    let size_bytes = ty.size_bytes()?;
    let is_x86 = ty.entry.unit.info.architecture() == crate::Architecture::X86_64;
    Some(match ty.encoding()? {
        gimli::DW_ATE_boolean => PartKind::Boolean,
        gimli::DW_ATE_signed => PartKind::Signed,
        gimli::DW_ATE_unsigned => PartKind::Unsigned,
        gimli::DW_ATE_signed_char => PartKind::SignedCharacter,
        gimli::DW_ATE_unsigned_char | gimli::DW_ATE_UTF => PartKind::Character,
        gimli::DW_ATE_float if matches!(size_bytes, 4 | 8) => PartKind::Float,
        gimli::DW_ATE_float if is_x86 && ty.name() == "long double" => PartKind::Extended,
        _ => return None,
    })
}

fn enumeration_kind(ty: Type) -> PartKind {
    let enumerator = |child: Entry| {
        let value = child.wide_number(gimli::DW_AT_const_value)?;
        Some((Some(value), child.name()?.into_owned()))
    };
    PartKind::Enumeration {
        is_signed: Type::of(ty.entry).and_then(Type::encoding) == Some(gimli::DW_ATE_signed),
        names: Arc::new(Names(ty.entry.children().filter_map(enumerator).collect())),
    }
}
