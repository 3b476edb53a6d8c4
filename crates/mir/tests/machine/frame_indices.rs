//! Frame indices in debug values, against `prologepilog`.

use dbgkeep_mir::frame::{self, FrameLayout};
use dbgkeep_mir::target::Decoder;
use dbgkeep_mir::{MachineFunction, Operand, Slot};
use dbgkeep_testkit::Scratch;

use crate::support::{
    ARM, Program, X86, body_lines, compile, expand, file, large_programs, read, written,
};

/// Each debug value, in no order: the prologue goes between those of the entry block.
fn debug_values(function: &MachineFunction) -> Vec<String> {
    let text = |symbol| String::from_utf8_lossy(function.text(symbol)).into_owned();
    let operand = |operand: &Operand| match *operand {
        Operand::Register { name, .. } | Operand::Other(name) => text(name),
        other => format!("{other:?}"),
    };
    // The reader adds records of its own for variables that share a slot.
    let values = function
        .instructions()
        .filter(|it| it.position.line != 0)
        .filter_map(|instruction| function.debug_value(instruction));
    let mut values: Vec<String> = values
        .map(|value| {
            let operands: Vec<String> = value.operands.iter().map(operand).collect();
            format!(
                "{} {operands:?} {} {}",
                text(value.variable),
                value.is_indirect,
                text(value.expression)
            )
        })
        .collect();
    values.sort();
    values
}

/// Returns how many records named a frame index, and how many of those LLVM gets wrong.
fn compare(scratch: &Scratch, program: &Program) -> (usize, usize) {
    let mut before = read(program.stopped(scratch, 22, "-stop-before=prologepilog"));
    let after = read(program.stopped(scratch, 22, "-stop-after=prologepilog"));
    let (mut indices, mut corrected) = (0, 0);
    for (ours, theirs) in before.functions.iter_mut().zip(&after.functions) {
        indices += debug_values(ours)
            .iter()
            .filter(|value| value.contains("Slot("))
            .count();
        let layout = FrameLayout::new(
            after.module(),
            theirs,
            &Decoder::new(after.target().unwrap(), theirs),
        );
        // Saved registers become fixed objects, which renumbers the others.
        let last_fixed = |function: &MachineFunction| {
            let ids = function.frame.objects.iter().map(|object| {
                if let Slot::Fixed(id) = object.slot {
                    id
                } else {
                    0
                }
            });
            ids.max().unwrap_or(0)
        };
        let shift = last_fixed(theirs) - last_fixed(ours);
        frame::rewrite(ours, |slot| {
            layout.placement(if let Slot::Fixed(id) = slot {
                Slot::Fixed(id + shift)
            } else {
                slot
            })
        });

        let (ours, mut expected) = (debug_values(ours), debug_values(theirs));
        for value in ours {
            let is_same = |other: &String| *other == value;
            // The listed case: LLVM leaves out the `DW_OP_stack_value` that keeps an address a value.
            let is_corrected = |other: &String| {
                (value.contains("tag_offset") || value.contains("LLVM_arg"))
                    && *other == value.replace(", DW_OP_stack_value", "")
            };
            let found = expected.iter().position(is_same);
            corrected += usize::from(found.is_none());
            let found = found.or_else(|| expected.iter().position(is_corrected));
            expected.remove(found.unwrap_or_else(|| {
                panic!(
                    "{} {}: {value}\n{expected:#?}",
                    program.bitcode, theirs.name
                )
            }));
        }
        assert_eq!(expected, [""; 0]);
    }
    (indices, corrected)
}

#[test]
fn the_sample_is_rewritten_as_llvm_does() {
    let scratch = Scratch::new();
    for triple in [X86, ARM] {
        for flags in [
            &[][..],
            &["-fno-omit-frame-pointer"],
            &["-fomit-frame-pointer"],
            &["-fsanitize=hwaddress"],
        ] {
            let (indices, _) = compare(
                &scratch,
                &compile(&scratch, 22, "sample.c", triple, "-O2", flags),
            );
            assert!(indices > 3, "{triple} {flags:?}");
        }
    }
}

#[test]
#[ignore = "needs DBGKEEP_MIR_PROGRAMS, which bench/live-debug-values.sh fills"]
fn large_programs_are_rewritten_as_llvm_does() {
    let programs = large_programs();
    let scratch = Scratch::new();
    let counts = programs.iter().map(|program| compare(&scratch, program));
    let (indices, corrected) = counts.fold((0, 0), |sum, count| (sum.0 + count.0, sum.1 + count.1));
    println!(
        "{indices} records on frame indices in {} files; LLVM gets {corrected} wrong",
        programs.len()
    );
}

#[test]
fn each_kind_of_record() {
    let fields = "frameInfo: { stackSize: 32 }
stack:
  - { id: 0, offset: -32, size: 8 }
  - { id: 1, offset: -24, size: 4 }
  - { id: 2, offset: -16, size: 16 }";
    let tag = "DW_OP_LLVM_tag_offset, 128";
    for (record, expected) in [
        (
            "%stack.1, $noreg, !10, E()",
            "$sp, $noreg, !10, E(DW_OP_plus_uconst, 8, DW_OP_stack_value)",
        ),
        ("%stack.0, $noreg, !10, E()", "$sp, $noreg, !10, E()"),
        (
            "%stack.1, $noreg, !10, E(DW_OP_deref)",
            "$sp, $noreg, !10, E(DW_OP_plus_uconst, 8, DW_OP_deref)",
        ),
        (
            "%stack.1, 0, !10, E(TAG)",
            "$sp, 0, !10, E(DW_OP_plus_uconst, 8, TAG)",
        ),
        (
            "%stack.1, $noreg, !10, E(TAG)",
            "$sp, $noreg, !10, E(DW_OP_plus_uconst, 8, TAG, DW_OP_stack_value)",
        ),
        (
            "%stack.1, 0, !10, E(TAG, DW_OP_stack_value)",
            "$sp, $noreg, !10, E(DW_OP_plus_uconst, 8, DW_OP_deref_size, 4, TAG, DW_OP_stack_value)",
        ),
        (
            "!10, E(DW_OP_LLVM_arg, 0, DW_OP_LLVM_arg, 1, DW_OP_plus), $x0, %stack.1",
            "!10, E(DW_OP_LLVM_arg, 0, DW_OP_LLVM_arg, 1, DW_OP_plus_uconst, 8, DW_OP_plus), $x0, $sp",
        ),
        // LLVM gets the rest wrong.
        (
            "%stack.0, $noreg, !10, E(TAG)",
            "$sp, $noreg, !10, E(TAG, DW_OP_stack_value)",
        ),
        (
            "!10, E(DW_OP_LLVM_arg, 0), %stack.1",
            "!10, E(DW_OP_LLVM_arg, 0, DW_OP_plus_uconst, 8, DW_OP_stack_value), $sp",
        ),
        (
            "%stack.2, 0, !10, E(DW_OP_stack_value)",
            "$sp, 0, !10, E(DW_OP_plus_uconst, 16)",
        ),
        (
            "%stack.2, 0, !10, E(DW_OP_not, DW_OP_stack_value)",
            "$noreg, $noreg, !10, E()",
        ),
    ] {
        let line = |operands: &str| {
            let opcode = if operands.starts_with('!') {
                "DBG_VALUE_LIST"
            } else {
                "DBG_VALUE"
            };
            expand(&format!("{opcode} {}", operands.replace("TAG", tag)))
        };
        let mut mir = read(file(ARM, fields, &format!("bb.0:\n{}", line(record))));
        frame::run(&mut mir).unwrap();
        assert_eq!(body_lines(&written(&mir))[1], line(expected));
    }
}
