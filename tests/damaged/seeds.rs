//! Sound inputs to damage: the other tests' files, and what the compilers make of them.

use std::fs;

use dbgkeep_testkit::{Scratch, files_in, repository_path};

const IR_FOLDERS: [&str; 7] = [
    "crates/ir/tests/text/syntax",
    "crates/ir/tests/debug/inputs",
    "crates/passes/tests/passes/programs",
    "crates/passes/tests/coro_split/inputs",
    "tests/lint/inputs",
    "tests/lint/inputs/front-end",
    "tests/lint/inputs/reference",
];

const PROGRAMS: [&str; 4] = [
    "tests/programs/dse_byval.c",
    "tests/programs/line_sinkcall.c",
    "tests/programs/lsr_scan.c",
    "tests/programs/sroa_pointer.c",
];

/// Larger files slow the search down more than they widen it.
const MOST_BYTES: usize = 32 << 10;

pub fn ir() -> Vec<Vec<u8>> {
    let files = (IR_FOLDERS.iter()).flat_map(|folder| files_in(&repository_path(folder), "ll"));
    let mut seeds: Vec<_> = files.map(|path| fs::read(path).unwrap()).collect();
    let examples = dbgkeep_lint::rules().filter_map(|rule| rule.example());
    seeds.extend(examples.map(|example| example.bad.into_bytes()));
    let front_end = "-O2 -S -emit-llvm -Xclang -disable-llvm-passes";
    for program in PROGRAMS {
        seeds.extend([front_end, "-O2 -S -emit-llvm"].map(|flags| clang(program, flags)));
    }
    let coroutine = "tests/machine/ramp.cpp";
    seeds.push(clang(coroutine, &format!("{front_end} -std=c++20")));
    seeds.retain(|seed| seed.len() <= MOST_BYTES);
    seeds
}

pub fn mir() -> Vec<Vec<u8>> {
    let stages = [
        ("x86_64", "-O2", "-stop-before=livedebugvalues"),
        ("x86_64", "-O0", "-stop-after=livedebugvalues"),
        ("aarch64", "-O2", "-stop-after=livedebugvalues"),
        ("x86_64", "-O2", "-stop-before=prologepilog"),
    ];
    let programs = PROGRAMS.iter().chain(&["tests/machine/pushed.c"]);
    let of_program = |program: &&str| {
        stages.map(|(target, level, stop)| {
            let flags = format!("-S --target={target}-linux-gnu {level} -mllvm {stop}");
            clang(program, &flags)
        })
    };
    programs.flat_map(of_program).collect()
}

pub fn expressions() -> Vec<Vec<u8>> {
    let lists = [
        "DW_OP_plus_uconst, 8, DW_OP_deref, DW_OP_LLVM_fragment, 0, 32",
        "DW_OP_LLVM_arg, 0, DW_OP_constu, 3, DW_OP_mul, DW_OP_LLVM_arg, 1, DW_OP_mul, DW_OP_constu, 2, DW_OP_mul, DW_OP_stack_value",
        "DW_OP_LLVM_convert, 8, DW_ATE_signed, DW_OP_LLVM_convert, 32, DW_ATE_unsigned, DW_OP_constu, 1, DW_OP_plus, DW_OP_stack_value",
        "DW_OP_LLVM_entry_value, 1, DW_OP_consts, 5, DW_OP_minus, DW_OP_LLVM_implicit_pointer",
        "DW_OP_LLVM_tag_offset, 3, DW_OP_LLVM_extract_bits_sext, 8, 3, DW_OP_LLVM_extract_bits_zext, 0, 2",
        "DW_OP_dup, DW_OP_over, DW_OP_rot, DW_OP_swap, DW_OP_div, DW_OP_mod, DW_OP_abs, DW_OP_neg, DW_OP_not",
        "DW_OP_constu, 9, DW_OP_constu, 2, DW_OP_shl, DW_OP_lit0, DW_OP_shr, DW_OP_shra, DW_OP_dup, DW_OP_lt",
        "DW_OP_breg7, 8, DW_OP_deref_size, 4, DW_OP_bregx, 40, 0, DW_OP_xor, DW_OP_regx, 3, DW_OP_xderef",
    ];
    (lists.map(|list| format!("!DIExpression({list})").into_bytes())).into()
}

pub fn elf() -> Vec<Vec<u8>> {
    let builds = [
        ("tests/binary/inputs/kinds.c", "-O2 -c"),
        ("tests/binary/inputs/kinds.c", "-O0 -gdwarf-4 -c"),
        (
            "tests/programs/inline_entry.c",
            "-O2 -shared -fPIC -nostdlib -Wl,-z,noseparate-code",
        ),
        ("tests/programs/deadarg_tag.c", "-O2 -gdwarf-4 -gz -c"),
        (
            "tests/binary/inputs/names.cpp",
            "-O2 -fdebug-types-section -c",
        ),
    ];
    builds.map(|(source, flags)| clang(source, flags)).into()
}

/// The output does not depend on where the repository is.
fn clang(source: &str, flags: &str) -> Vec<u8> {
    let (scratch, source) = (Scratch::new(), repository_path(source));
    let folder = format!("-ffile-prefix-map={}=.", repository_path("").display());
    let fixed = [
        "-g",
        "-w",
        "-fdebug-compilation-dir=.",
        &folder,
        "-o",
        "out",
    ];
    let mut arguments: Vec<&str> = fixed.into_iter().chain(flags.split(' ')).collect();
    arguments.extend(source.to_str());
    scratch.run("clang-22", &arguments);
    fs::read(scratch.path("out")).unwrap()
}
