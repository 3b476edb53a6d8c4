//! What DWARF 5 allows, and the installed compilers do not emit.

use dbgkeep_dwarf::{DebugInfo, MachineFrame, coverage};
use dbgkeep_testkit::Scratch;

use crate::assemble;
use crate::targets::{Noise, print};

const TWO_BYTES: &str = "nop; nop; code_bytes = 2\n";

fn open(text: &str) -> DebugInfo {
    let scratch = Scratch::new();
    assemble(&scratch, &format!("{text}\n"));
    DebugInfo::open(&scratch.path("input.o")).unwrap()
}

/// The values and the type of the first variable.
fn printed(info: &DebugInfo, address: u64) -> Option<Vec<String>> {
    let machine = Noise(address);
    let frame = MachineFrame::innermost(info, &machine);
    print(&frame, frame.frames()[0].variables()[0])
}

fn with_locations(list: &str) -> DebugInfo {
    open(&format!(
        "{TWO_BYTES} .section .debug_loclists; list: {list}; end
        unit; int: integer; function; variable_at f, int, list; end; end_unit"
    ))
}

/// The values of a variable of the type `it`, whose bytes are given.
fn values(types: &str, bytes: &str) -> Vec<String> {
    let count = bytes.split(',').count();
    let info = open(&format!(
        "{TWO_BYTES} unit; int: integer; {types}
        function; variable v, it, 0x9e, {count}, {bytes}; end; end_unit"
    ));
    let mut values = printed(&info, 0).unwrap();
    values.pop();
    values
}

#[test]
fn a_default_location_holds_only_where_no_other_does() {
    let (default, second_byte) = (".byte 5", ".byte 4, 1, 2");
    let [seven, nine] = ["expression 0x37, 0x9f", "expression 0x39, 0x9f"];
    let info = with_locations(&format!("{default}; {seven}; {second_byte}; {nine}"));
    let values = [0, 1].map(|address| printed(&info, address).unwrap().remove(0));
    assert_eq!(values, ["7", "9"]);
}

#[test]
fn an_empty_expression_is_not_readable() {
    let info = with_locations(".byte 4, 0, 1, 0; .byte 4, 1, 2; expression 0x50");
    let bytes = coverage::measure(&info).unwrap().totals().all();
    assert_eq!((bytes.covered_bytes, bytes.readable_bytes), (2, 1));
}

#[test]
fn another_address_space_is_not_ours() {
    let read = |operators| {
        printed(
            &with_locations(&format!(".byte 5; expression {operators}")),
            0,
        )
    };
    let (deref, xderef) = ("0x31, 0x31, 0x06, 0x9f", "0x31, 0x31, 0x18, 0x9f");
    assert!(read(deref).is_some() && read(xderef).is_none());
}

#[test]
fn an_array_starts_at_its_lower_bound() {
    let bytes = "7, 0, 0, 0, 8, 0, 0, 0, 9, 0, 0, 0";
    assert_eq!(values("it: array int, 1, 2", bytes), ["7", "8"]);
}

#[test]
fn a_members_place_can_be_an_expression() {
    let types = "pair: structure 8; member second, int, 4; end; it: immutable pair";
    assert_eq!(values(types, "7, 0, 0, 0, 8, 0, 0, 0"), ["8"]);
}

#[test]
fn an_enumerator_can_have_128_bits() {
    let bytes = format!("{}1", "0, ".repeat(15));
    let types = format!("it: enumeration 16; enumerator huge, {bytes}; end");
    assert_eq!(values(&types, &bytes), ["huge"]);
}

#[test]
fn a_register_that_is_kept_in_another_is_not_taken_as_unchanged() {
    let info = open(
        ".cfi_startproc; nop; .cfi_register rbx, rax; nop; .cfi_endproc; code_bytes = 2
        unit; end_unit",
    );
    let has_caller = |address| {
        let machine = Noise(address);
        MachineFrame::innermost(&info, &machine).caller().is_some()
    };
    assert_eq!([0, 1].map(has_caller), [true, false]);
}
