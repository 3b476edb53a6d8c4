//! Programs built with our pass in place of LLVM's.

use dbgkeep_testkit::Scratch;

use crate::{input, llc, run_our_pass};

/// Links the programs `stock` and `ours`.
fn build(scratch: &Scratch, level: &str, ir: &str) {
    run_our_pass(scratch, level, ir);
    llc(scratch, &[level, "-filetype=obj", ir, "-o", "stock.o"]);
    llc(
        scratch,
        &[
            level,
            "-filetype=obj",
            "-start-after=livedebugvalues",
            "ours.mir",
            "-o",
            "ours.o",
        ],
    );
    for program in ["stock", "ours"] {
        scratch.run("clang++-22", &[&format!("{program}.o"), "-o", program]);
    }
}

/// What gdb prints for `expression` in the caller of `probe`, at each of the first stops there.
fn values(scratch: &Scratch, program: &str, expression: &str, stops: usize) -> Vec<String> {
    let print = format!("print {expression}");
    let mut commands = vec!["break probe", "run"];
    commands.extend(["up", &print, "continue"].repeat(stops));
    let output = scratch.gdb(program, &commands);
    let printed = output.lines().filter(|line| line.starts_with('$'));
    printed
        .map(|line| line.split_once(" = ").unwrap().1.to_owned())
        .collect()
}

#[test]
fn a_variable_crosses_a_gap_in_its_scope() {
    let scratch = Scratch::new();
    build(&scratch, "-O0", &input("scope-gap.ll"));
    assert_eq!(values(&scratch, "stock", "v", 5), ["41"; 3]);
    assert_eq!(values(&scratch, "ours", "v", 5), ["41"; 5]);
}

#[test]
fn a_coroutines_local_is_there_in_clang_16s_ramp() {
    let scratch = Scratch::new();
    let flags = [
        "-std=c++20",
        "-g",
        "-O0",
        "-fno-exceptions",
        "-S",
        "-emit-llvm",
        "-o",
        "ramp.ll",
    ];
    scratch.run("clang++-16", &[&flags[..], &[&input("ramp.cpp")]].concat());
    build(&scratch, "-O0", "ramp.ll");
    assert_eq!(values(&scratch, "stock", "total", 2), ["42"]);
    assert_eq!(values(&scratch, "ours", "total", 2), ["41", "42"]);
}

#[test]
fn spilled_values_are_right_in_a_call_with_pushed_arguments() {
    let scratch = Scratch::new();
    scratch.run(
        "clang-22",
        &[
            "-g",
            "-O2",
            "-S",
            "-emit-llvm",
            &input("pushed.c"),
            "-o",
            "pushed.ll",
        ],
    );
    build(&scratch, "-O2", "pushed.ll");
    let all = "{a, b, c, d, e, f, g, h, i}";
    assert_eq!(
        values(&scratch, "ours", all, 1),
        ["{1, 2, 3, 4, 5, 6, 7, 8, 9}"]
    );
}
