//! Single locations, as bytes. `tests/cc/misread.rs` holds whole programs against the real debuggers.

use std::collections::BTreeMap;

use dbgkeep_dwarf::edit::{EntryId, Expression, IntegerType};
use dbgkeep_dwarf::{Enum, Shape, Variant};

use super::Objection::{self, *};
use super::calls::CallKind;
use super::location::Subject;

const RAX: &[u8] = &[0x50];
const RBX: &[u8] = &[0x53];
const ZERO: &[u8] = &[0x30, 0x9f];
const ONE: &[u8] = &[0x31, 0x9f];
const ENTRY_RDI: &[u8] = &[0xa3, 1, 0x55, 0x9f];
/// `rbx`, reinterpreted.
const FOR_GDB: &[u8] = &[0x73, 0, 0xa9, 0, 0x9f];
const WORD: &[u8] = &[0x93, 8];
const HIDDEN_WORD: &[u8] = &[0x9d, 64, 0];

fn words(offsets: &[u64]) -> Shape {
    Shape {
        scalars: offsets.iter().map(|&at| at..at + 8).collect(),
        ..Shape::default()
    }
}

/// An enum with its tag in the first word, and in each variant one field of the given type.
fn tagged(field_types: &[Option<usize>]) -> Shape {
    let variant = |(tag, ty): (u128, &Option<usize>)| Variant {
        entry: EntryId(0),
        tag_value: Some(tag),
        fields: Vec::from_iter(ty.map(|ty| (8, EntryId(ty as u64)))),
        shape: words(&Vec::from_iter(ty.map(|_| 8))),
    };
    let found = Enum {
        entry: EntryId(0),
        tag: 0..8,
        variants: (0..).zip(field_types).map(variant).collect(),
    };
    Shape {
        enums: vec![found],
        ..Shape::default()
    }
}

/// Vets a location of a variable of two words.
fn vet(
    shape: &Shape,
    ours: &[&[u8]],
    compilers: &[&[u8]],
    call: Option<CallKind>,
) -> (Vec<u8>, Option<Objection>) {
    let types = [(1, 1, false), (2, 32, true), (3, 1, true)];
    let subject = Subject {
        size_bytes: Some(16),
        shape: Some(shape),
        may_have_tags: true,
        integer_types: &BTreeMap::from(
            types.map(|(at, bits, is_signed)| (at, IntegerType { bits, is_signed })),
        ),
    };
    let [ours, compilers] = [ours, compilers].map(|it| Expression::from_bytes(&it.concat()));
    let vetted = subject.vet(
        &ours,
        Some(&compilers).filter(|it| !it.bytes.is_empty()),
        call,
    );
    (vetted.location.bytes, vetted.objection)
}

#[test]
fn lldb_sees_the_compilers_holes_and_padding_but_none_of_ours() {
    let (pair, half) = (words(&[0, 8]), [RBX, WORD]);
    assert_eq!(
        vet(&pair, &half, &[], None).0,
        [RBX, WORD, HIDDEN_WORD].concat()
    );
    assert_eq!(vet(&pair, &half, &half, None).0, [RBX, WORD, WORD].concat());
    assert_eq!(
        vet(&words(&[0]), &half, &[], None).0,
        [RBX, WORD, WORD].concat()
    );
    let refuted = vet(&pair, &half, &[RBX, WORD, ONE, WORD], None);
    assert_eq!(refuted, (vec![], Some(HidesOtherPieces)));
}

#[test]
fn a_piece_is_not_added_where_it_would_hide_the_compilers() {
    for added in [FOR_GDB, ENTRY_RDI] {
        let vetted = vet(
            &words(&[0, 8]),
            &[RBX, WORD, added, WORD],
            &[RBX, WORD],
            None,
        );
        assert_eq!(vetted, ([RBX, WORD, WORD].concat(), Some(HidesOtherPieces)));
    }
    let both = [RBX, WORD, FOR_GDB, WORD];
    assert_eq!(
        vet(&words(&[0, 8]), &both, &[], None),
        (both.concat(), None)
    );
}

#[test]
fn a_call_takes_only_the_pieces_that_it_destroys() {
    let (pair, both) = (words(&[0, 8]), [RAX, WORD, RBX, WORD]);
    let during = |call| vet(&pair, &both, &both, Some(call));
    assert_eq!(
        during(CallKind::Ordinary),
        ([HIDDEN_WORD, RBX, WORD].concat(), Some(DestroyedByCall))
    );
    assert_eq!(during(CallKind::Tail).0, []);
}

#[test]
fn an_enum_needs_its_tag_even_as_a_missing_field() {
    let payload = [WORD, RBX, WORD];
    let result = tagged(&[Some(1), Some(1)]);
    assert_eq!(
        vet(&result, &payload, &payload, None),
        (vec![], Some(MissingTag))
    );
    let mut outer = tagged(&[None, None]);
    outer.scalars.push(8..16);
    assert_eq!(vet(&outer, &payload, &[], None), (vec![], Some(MissingTag)));
}

#[test]
fn we_add_no_enum_that_gdb_13_would_read_as_another_variant() {
    let (result, both) = (tagged(&[Some(1), Some(2)]), [RAX, WORD, RBX, WORD]);
    assert_eq!(
        vet(&result, &both, &[], None),
        (vec![], Some(EnumOutsideMemory))
    );
    assert_eq!(vet(&result, &both, &both, None), (both.concat(), None));
    let first = [ZERO, WORD, RBX, WORD];
    assert_eq!(vet(&result, &first, &[], None), (first.concat(), None));
    let slots: [&[u8]; 4] = [&[0x91, 16], WORD, &[0x91, 24], WORD];
    assert_eq!(vet(&result, &slots, &[], None), (vec![0x91, 16], None));
}

#[test]
fn one_word_does_not_stand_for_two() {
    let pair = words(&[0, 8]);
    assert_eq!(vet(&pair, &[RBX], &[RBX], None), (vec![], Some(TooNarrow)));
    assert_eq!(vet(&pair, &[ONE], &[ONE], None).0, []);
    assert_eq!(
        vet(&pair, &[ZERO], &[ZERO], None).0,
        [ZERO, &[0x93, 16]].concat()
    );
}

#[test]
fn conversions_are_restated_or_withdrawn() {
    let vet = |ops: &[u8]| {
        let location = [&[0x73, 0], ops, &[0x9f], WORD];
        vet(&words(&[0]), &location, &location, None)
    };
    let low_bit: [&[u8]; 3] = [&[0x73, 0, 0x31, 0x1a, 0x9f], WORD, WORD];
    assert_eq!(vet(&[0xa8, 1]), (low_bit.concat(), None));
    assert_eq!(vet(&[0xa8, 2, 0x34, 0x22]), (vec![], Some(MixedTypes)));
    // LLVM also converts to a signed bit what is not one.
    assert_eq!(vet(&[0xa8, 3, 0xa8, 2]), (vec![], Some(MixedTypes)));
    // LLVM writes `DW_OP_lt` for signed and for unsigned comparisons.
    assert_eq!(vet(&[0xa8, 2, 0x34, 0x2d]), (vec![], Some(MixedTypes)));
}

#[test]
fn an_address_that_is_cut_to_32_bits_is_withdrawn() {
    let mask: &[u8] = &[0x10, 0xff, 0xff, 0xff, 0xff, 0x0f, 0x1a];
    let spilled = [&[0x77, 0], mask, &[0x06, 0x9f], WORD];
    for location in [&spilled[..], &[&[0x70, 0], mask]] {
        assert_eq!(
            vet(&words(&[0]), location, location, None),
            (vec![], Some(NarrowedAddress))
        );
    }
}

#[test]
fn we_add_no_slice_whose_elements_gdb_13_would_misread() {
    let (mut slice, both) = (words(&[0, 8]), [RAX, WORD, RBX, WORD]);
    slice.elements.push(tagged(&[Some(1), Some(2)]));
    assert_eq!(
        vet(&slice, &both, &[], None),
        (vec![], Some(EnumOutsideMemory))
    );
    assert_eq!(vet(&slice, &both, &both, None), (both.concat(), None));
}

#[test]
fn the_compilers_half_register_at_the_end_stays_as_it_is() {
    let location = [RAX, WORD, RBX, &[0x93, 4]];
    assert_eq!(
        vet(&words(&[0, 8]), &location, &location, None),
        (location.concat(), None)
    );
}
