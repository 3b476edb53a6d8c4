//! Random control flow, irreducible loops included, and functions of great size.
//!
//! `DBGKEEP_MIR_SEEDS` sets how many functions are tried for each target.

use std::fmt::Write;

use dbgkeep_mir::live_debug_values;
use fastrand::Rng;

use crate::support::{
    ARM, ARM_SLOTS, X86, X86_SLOTS, assert_proved, file, file_with, read, unproved, written,
};

/// A target's instructions, with `{a}` and `{b}` for registers, `{la}` and `{lb}` for their low
/// halves, `{slot}` for a spill slot, and `{offset}` and `{index}` for its place.
struct Machine {
    triple: &'static str,
    frame: &'static str,
    registers: [(&'static str, &'static str); 5],
    /// One that no instruction uses, so that it never holds a variable.
    unused: &'static str,
    prologue: &'static str,
    definition: &'static str,
    others: &'static [&'static str],
    branch: &'static str,
    jump: &'static str,
    epilogue: &'static str,
}

const MACHINES: [Machine; 2] = [
    Machine {
        triple: X86,
        frame: X86_SLOTS,
        registers: [
            ("$rax", "$eax"),
            ("$rbx", "$ebx"),
            ("$rdi", "$edi"),
            ("$rsi", "$esi"),
            ("$r12", "$r12d"),
        ],
        unused: "$r15",
        prologue: "$rsp = frame-setup SUB64ri32 $rsp, 24",
        definition: "{a} = MOV64ri 7",
        others: &[
            "{a} = MOV64rr {b}",
            "{a} = MOV64rr {b}",
            "{la} = MOV32rr {lb}",
            "{a} = MOVSX64rr32 {lb}",
            "MOV64mr $rsp, 1, $noreg, {offset}, $noreg, {a} :: (store (s64) into {slot})",
            "MOV32mr $rsp, 1, $noreg, {offset}, $noreg, {la} :: (store (s32) into {slot})",
            "{a} = MOV64rm $rsp, 1, $noreg, {offset}, $noreg :: (load (s64) from {slot})",
            "INC8m $rsp, 1, $noreg, {offset}, $noreg :: (store (s8) into {slot})",
            "PUSH64r {a}, implicit-def $rsp\nCALL64pcrel32 @g, csr_64\n$rsp = ADD64ri32 $rsp, 8",
        ],
        branch: "JCC_1 {to}, 4",
        jump: "JMP_1 {to}",
        epilogue: "$rsp = frame-destroy ADD64ri32 $rsp, 24\nRET64",
    },
    Machine {
        triple: ARM,
        frame: ARM_SLOTS,
        registers: [
            ("$x0", "$w0"),
            ("$x1", "$w1"),
            ("$x9", "$w9"),
            ("$x19", "$w19"),
            ("$x20", "$w20"),
        ],
        unused: "$x28",
        prologue: "$sp = frame-setup SUBXri $sp, 32, 0",
        definition: "{a} = MOVZXi 7, 0",
        others: &[
            "{a} = ORRXrs $xzr, {b}, 0",
            "{a} = ORRXrs $xzr, {b}, 0",
            "{la} = ORRWrs $wzr, {lb}, 0",
            "{a} = ORRXrs $xzr, {b}, 2",
            "STRXui {a}, $sp, {index} :: (store (s64) into {slot})",
            "STURWi {la}, $sp, {offset} :: (store (s32) into {slot})",
            "{a} = LDRXui $sp, {index} :: (load (s64) from {slot})",
            "STPXi {a}, {b}, $sp, 0 :: (store (s64) into %stack.1), (store (s64) into %stack.0)",
            "BL @g, csr_aarch64_aapcs, implicit-def $lr",
        ],
        branch: "Bcc 0, {to}",
        jump: "B {to}",
        epilogue: "$sp = frame-destroy ADDXri $sp, 32, 0\nRET undef $lr",
    },
];

const RECORDS: [&str; 11] = [
    "DBG_VALUE {a}, $noreg, !10, E()",
    "DBG_VALUE {la}, $noreg, !11, E()",
    "DBG_VALUE {a}, $noreg, !12, E() @8",
    "DBG_VALUE {la}, $noreg, !10, E(DW_OP_LLVM_fragment, 32, 32)",
    "DBG_VALUE {a}, 0, !13, E(DW_OP_plus_uconst, 8)",
    "DBG_VALUE {slot}, 0, !14, E()",
    "DBG_VALUE {index}, $noreg, !11, E()",
    "DBG_VALUE_LIST !13, E(DW_OP_LLVM_arg, 0, DW_OP_LLVM_arg, 1, DW_OP_plus, DW_OP_stack_value), {a}, {b}",
    "DBG_INSTR_REF !14, E(DW_OP_LLVM_arg, 0), dbg-instr-ref({number}, 0)",
    "DBG_INSTR_REF !11, E(DW_OP_LLVM_arg, 0), dbg-instr-ref({number}, 0)",
    "DBG_PHI {a}, 1",
];

fn fill(template: &str, machine: &Machine, rng: &mut Rng, numbers: u32) -> String {
    let [(a, la), (b, lb)] = [(); 2].map(|()| rng.choice(machine.registers).unwrap());
    let slot = rng.u32(0..2);
    let numbers = [
        ("{offset}", slot * 8),
        ("{index}", slot),
        ("{number}", rng.u32(numbers.max(3) - 2..=numbers + 1)),
    ];
    let text = numbers
        .iter()
        .fold(template.to_owned(), |text, (key, value)| {
            text.replace(key, &value.to_string())
        });
    let names = [
        ("{a}", a),
        ("{b}", b),
        ("{la}", la),
        ("{lb}", lb),
        ("{slot}", &format!("%stack.{slot}")),
    ];
    names
        .iter()
        .fold(text, |text, (key, value)| text.replace(key, value))
        + "\n"
}

fn function(machine: &Machine, rng: &mut Rng) -> String {
    let (blocks, mut numbers) = (rng.u32(2..10), 1);
    let mut body = format!("bb.0:\n{}\n", machine.prologue);
    for record in RECORDS {
        body += &fill(record, machine, rng, numbers);
    }
    for block in 1..blocks {
        writeln!(body, "bb.{block}:\nNOOP @{}", rng.u32(7..=8)).unwrap();
        for _ in 0..rng.u32(0..8) {
            let template = match rng.u32(0..8) {
                0 => {
                    numbers += 1;
                    format!("{}, debug-instr-number {numbers}", machine.definition)
                }
                1..=2 => rng.choice(RECORDS).unwrap().to_owned(),
                _ => (*rng.choice(machine.others).unwrap()).to_owned(),
            };
            body += &fill(&template, machine, rng, numbers);
        }
        for (branch, chance) in [(machine.branch, 0.6), (machine.jump, 0.1)] {
            if rng.f32() < chance {
                writeln!(
                    body,
                    "{}",
                    branch.replace("{to}", &format!("%bb.{}", rng.u32(1..=blocks)))
                )
                .unwrap();
            }
        }
    }
    file(
        machine.triple,
        machine.frame,
        &format!("{body}bb.{blocks}:\n{}", machine.epilogue),
    )
}

fn outputs() -> impl Iterator<Item = (&'static Machine, String)> {
    let seeds = std::env::var("DBGKEEP_MIR_SEEDS").map_or(200, |count| count.parse().unwrap());
    (0..seeds).flat_map(|seed| {
        MACHINES.iter().map(move |machine| {
            let mut mir = read(function(machine, &mut Rng::with_seed(seed)));
            live_debug_values::run(&mut mir).unwrap();
            (machine, written(&mir))
        })
    })
}

#[test]
fn every_location_is_proved() {
    let counts: Vec<usize> = outputs()
        .map(|(_, text)| assert_proved(&read(&text), &text))
        .collect();
    let proved: usize = counts.iter().sum();
    println!("{proved} locations proved in {} functions", counts.len());
    assert!(proved > 10 * counts.len());
}

/// Breaks a location at the start of the second block, which is always reached.
#[test]
fn a_location_moved_to_an_unused_register_is_rejected() {
    let mut broken = 0;
    for (machine, text) in outputs() {
        let (before, after) = text.split_once("bb.1:\n").unwrap();
        let Some((register, rest)) = after
            .strip_prefix("    DBG_VALUE ")
            .and_then(|it| it.split_once(','))
        else {
            continue;
        };
        if register.starts_with('$') && rest.lines().next().unwrap().ends_with("; derived") {
            let text = format!("{before}bb.1:\n    DBG_VALUE {},{rest}", machine.unused);
            assert_eq!(unproved(&text).len(), 1, "{text}");
            broken += 1;
        }
    }
    assert!(broken > 100, "only {broken} were broken");
}

/// One loop, with a variable for each block: in a register for a while, or a constant in a scope of its own.
#[test]
fn ten_thousand_blocks_and_variables_meet_no_cut_off() {
    const COUNT: usize = 10_000;
    let (mut nodes, mut body) = (
        String::new(),
        "bb.0:\nDBG_VALUE $rbx, $noreg, !10, E()\n".to_owned(),
    );
    for block in 1..=COUNT {
        let [scope, variable, location] = [0, 1, 2].map(|index| 100 + 3 * block + index);
        let (home, operand) = if block % 2 == 0 {
            (5, "$rax")
        } else {
            (scope, "3")
        };
        writeln!(
            nodes,
            "!{scope} = distinct !DILexicalBlock(scope: !5, file: !1, line: {block})"
        )
        .unwrap();
        writeln!(
            nodes,
            "!{variable} = !DILocalVariable(name: \"v{block}\", scope: !{home}, type: !3)"
        )
        .unwrap();
        writeln!(
            nodes,
            "!{location} = !DILocation(line: {block}, scope: !{scope})"
        )
        .unwrap();
        writeln!(body, "bb.{block}:\n$rax = MOV64ri 1 @{location}").unwrap();
        writeln!(
            body,
            "DBG_VALUE {operand}, $noreg, !{variable}, E() @{location}"
        )
        .unwrap();
        writeln!(body, "JCC_1 %bb.1, 4 @{location}").unwrap();
    }
    let mut mir = read(file_with(X86, &nodes, "", &body));
    live_debug_values::run(&mut mir).unwrap();
    let derived = mir.functions[0]
        .instructions()
        .filter(|it| it.is_derived())
        .count();
    // The first variable in every block, and each one in `$rax` at the start of the next.
    assert_eq!(derived, COUNT + COUNT / 2 - 1);
    assert_proved(&mir, "");
}
