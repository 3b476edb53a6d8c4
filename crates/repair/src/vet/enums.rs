//! Rust enums, which debuggers misread in two ways.
//!
//! - They read a tag that has no location as zero, even where the enum is a field and wholly missing.
//! - Outside memory, gdb 13 names the right variant but reads the fields of the *first* one. It
//!   aborts if the first has too few. It does the same to the elements of any array or slice.

use std::collections::BTreeMap;
use std::ops::Range;

use dbgkeep_dwarf::edit::EntryId;
use dbgkeep_dwarf::{Enum, Shape, Variant};

use super::pieces::{self, Piece};

/// Puts first the variant through which gdb 13 can read all others, as `Some` for an `Option`. The
/// order of the entries has no meaning.
///
/// Of an enum without a tag it keeps the one variant that can exist, since gdb shows the last.
pub fn arrange(shape: &mut Shape, orders: &mut BTreeMap<EntryId, Vec<EntryId>>) {
    (shape.elements.iter_mut()).for_each(|it| arrange(it, orders));
    for Enum {
        entry,
        tag,
        variants,
    } in &mut shape.enums
    {
        let order = |variants: &[Variant]| Vec::from_iter(variants.iter().map(|it| it.entry));
        let before = order(variants);
        let is_possible = |it: &Variant| !it.shape.is_uninhabited();
        if tag.is_empty() {
            if variants.iter().any(is_possible) {
                variants.retain(is_possible);
            }
        } else if let Some(widest) = (0..variants.len())
            .rev()
            .max_by_key(|&it| variants[it].fields.len())
            && variants
                .iter()
                .all(|it| reads_through(it, &variants[widest]))
        {
            variants[..=widest].rotate_right(1);
        }
        if order(variants) != before {
            orders.insert(*entry, order(variants));
        }
        (variants.iter_mut()).for_each(|it| arrange(&mut it.shape, orders));
    }
}

fn reads_through(variant: &Variant, first: &Variant) -> bool {
    first.fields.starts_with(&variant.fields)
}

/// What a debugger may read of a value, given the tags that are constants.
#[derive(Default)]
pub struct Reading {
    /// Tags included.
    pub scalars: Vec<Range<u64>>,
    pub lacks_tag: bool,
    /// Unless the whole variable is in memory.
    pub misleads_gdb_13: bool,
    /// Wherever the variable is.
    pub elements_mislead_gdb_13: bool,
}

impl Reading {
    pub fn of(shape: &Shape, pieces: &[Piece]) -> Self {
        let mut reading = Self::default();
        reading.add(shape, pieces);
        reading
    }

    fn add(&mut self, shape: &Shape, pieces: &[Piece]) {
        self.scalars.extend(shape.scalars.iter().cloned());
        for element in shape.elements.iter().map(|it| Self::of(it, &[])) {
            self.elements_mislead_gdb_13 |=
                element.misleads_gdb_13 || element.elements_mislead_gdb_13;
        }
        for found in &shape.enums {
            self.scalars
                .extend((!found.tag.is_empty()).then(|| found.tag.clone()));
            self.lacks_tag |= !pieces::covers(pieces, &found.tag);
            for variant in possible_variants(found, pieces) {
                self.misleads_gdb_13 |= !reads_through(variant, &found.variants[0]);
                self.add(&variant.shape, pieces);
            }
        }
    }
}

fn possible_variants<'a>(found: &'a Enum, pieces: &[Piece]) -> &'a [Variant] {
    let Some(tag) = constant_in(pieces, &found.tag) else {
        return &found.variants;
    };
    let mask = u128::MAX >> (128 - 8 * (found.tag.end - found.tag.start));
    let find =
        |wanted| (found.variants.iter()).find(|it| it.tag_value.map(|it| it & mask) == wanted);
    (find(Some(tag)).or_else(|| find(None))).map_or(&found.variants, std::slice::from_ref)
}

fn constant_in(pieces: &[Piece], bytes: &Range<u64>) -> Option<u128> {
    let size = Some(bytes.end - bytes.start).filter(|it| (1..=16).contains(it))? as usize;
    let piece =
        (pieces.iter()).find(|it| it.bytes.start <= bytes.start && bytes.end <= it.bytes.end)?;
    if piece.is_zero() {
        return Some(0);
    }
    let (constant, mut number) = (piece.constant()?, [0; 16]);
    let own = constant
        .get((bytes.start - piece.bytes.start) as usize..)?
        .get(..size)?;
    number[..size].copy_from_slice(own);
    Some(u128::from_le_bytes(number))
}
