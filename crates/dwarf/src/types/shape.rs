//! Which bytes of a value mean something, and which tags decide that.
//!
//! A [`Layout`](super::Layout) lists the scalars that can be printed, and may leave some out. A shape
//! accounts for every byte, so that what it does not name is known to be padding.

use std::ops::Range;

use super::{MAX_DEPTH, Member, Type};
use crate::edit::EntryId;
use crate::entry::Entry;

const MAX_STEPS: usize = 4096;
/// An array of more elements counts as one scalar, unless it holds enums.
const MAX_ELEMENTS: u64 = 64;

/// Offsets are in bytes from the start of the whole value.
#[derive(Clone, Debug, Default)]
pub struct Shape {
    /// Those outside any enum.
    pub scalars: Vec<Range<u64>>,
    pub enums: Vec<Enum>,
    /// The elements that hold enums, of its arrays and of the Rust slices that a debugger prints with it.
    pub elements: Vec<Shape>,
}

/// A Rust enum with fields.
#[derive(Clone, Debug)]
pub struct Enum {
    /// Its variant part.
    pub entry: EntryId,
    /// Empty if only one variant can exist.
    pub tag: Range<u64>,
    /// In the order of their entries.
    pub variants: Vec<Variant>,
}

#[derive(Clone, Debug)]
pub struct Variant {
    pub entry: EntryId,
    /// `None` stands for every value that no other variant has.
    pub tag_value: Option<u128>,
    /// The offset and the type's entry of each field.
    pub fields: Vec<(u64, EntryId)>,
    pub shape: Shape,
}

impl Shape {
    /// `None` for a type that is incomplete, or too large to follow.
    pub fn of(ty: Type) -> Option<Self> {
        let mut shape = Self::default();
        let mut steps = 0;
        shape.add(ty, 0, 0, &mut steps)?;
        Some(shape)
    }

    /// Whether no value has this shape, because it holds an enum without variants.
    pub fn is_uninhabited(&self) -> bool {
        let is_empty = |it: &Enum| it.variants.iter().all(|it| it.shape.is_uninhabited());
        self.enums.iter().any(is_empty)
    }

    fn add(&mut self, ty: Type, offset: u64, depth: usize, steps: &mut usize) -> Option<()> {
        *steps += 1;
        let ty = ty
            .underlying()
            .filter(|_| depth < MAX_DEPTH && *steps < MAX_STEPS)?;
        let bytes = offset..offset.checked_add(ty.size_bytes().unwrap_or(0))?;
        match ty.entry.tag() {
            gimli::DW_TAG_structure_type | gimli::DW_TAG_class_type => {
                ty.size_bytes()?;
                let name = ty.entry.name().unwrap_or_default();
                if name.starts_with("&[") || name.starts_with("&mut [") {
                    let element = Member::all_of(ty.entry)
                        .next()
                        .and_then(|it| it.ty.pointee());
                    element.map_or(Some(()), |it| self.add_element(it, depth, steps))?;
                }
                self.add_members(ty.entry, offset, depth, steps)?;
            }
            gimli::DW_TAG_array_type if !bytes.is_empty() => {
                let (element, count) = (ty.element()?, ty.dimensions().next()??);
                let (stride, enums) = (element.size_bytes()?, self.enums.len());
                self.add_element(element, depth, steps)?;
                for index in 0..count {
                    self.add(element, offset + index * stride, depth + 1, steps)?;
                    if count > MAX_ELEMENTS && self.enums.len() == enums {
                        self.scalars.push(bytes);
                        break;
                    }
                }
            }
            // Any member may be in use, and a debugger prints the enums among them whatever they hold.
            gimli::DW_TAG_union_type => {
                let mut members = Self::default();
                members.add_members(ty.entry, offset, depth, steps)?;
                self.scalars.append(&mut members.scalars);
                self.scalars
                    .extend((!members.enums.is_empty()).then_some(bytes));
            }
            _ => self.scalars.extend((!bytes.is_empty()).then_some(bytes)),
        }
        Some(())
    }

    fn add_element(&mut self, ty: Type, depth: usize, steps: &mut usize) -> Option<()> {
        let mut element = Self::default();
        element.add(ty, 0, depth + 1, steps)?;
        let holds_enums = !element.enums.is_empty() || !element.elements.is_empty();
        self.elements.extend(holds_enums.then_some(element));
        Some(())
    }

    fn add_members(
        &mut self,
        parent: Entry,
        offset: u64,
        depth: usize,
        steps: &mut usize,
    ) -> Option<()> {
        for member in Member::all_of(parent) {
            let start = offset.checked_add(member.offset_bits / 8)?;
            match member.size_bits {
                Some(bits) => {
                    let bytes = bits.checked_add(member.offset_bits % 8)?.div_ceil(8);
                    self.scalars.push(start..start.checked_add(bytes)?);
                }
                None => self.add(member.ty, start, depth + 1, steps)?,
            }
        }
        let mut children = parent.children();
        let Some(part) = children.find(|it| it.tag() == gimli::DW_TAG_variant_part) else {
            return Some(());
        };
        let mut tag = Self::default();
        if let Some(entry) = part.reference(gimli::DW_AT_discr) {
            let member = Member::at(entry)?;
            tag.add(
                member.ty,
                offset.checked_add(member.offset_bits / 8)?,
                depth + 1,
                steps,
            )?;
        }
        let variant = |entry: Entry| {
            let mut shape = Self::default();
            shape.add_members(entry, offset, depth + 1, steps)?;
            let fields = Member::all_of(Member::all_of(entry).next()?.ty.entry);
            Some(Variant {
                entry: entry.edit_id(),
                tag_value: entry.wide_number(gimli::DW_AT_discr_value),
                fields: (fields.map(|it| (it.offset_bits / 8, it.ty.entry.edit_id()))).collect(),
                shape,
            })
        };
        let variants = part
            .children()
            .filter(|it| it.tag() == gimli::DW_TAG_variant);
        self.enums.push(Enum {
            entry: part.edit_id(),
            tag: tag.scalars.pop().unwrap_or(offset..offset),
            variants: variants.map(variant).collect::<Option<_>>()?,
        });
        Some(())
    }
}
