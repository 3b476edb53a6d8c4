//! Split programs print what clang's own builds of them print.

use std::fmt::Write;

use dbgkeep_passes::Pass;
use dbgkeep_testkit::{Scratch, files_in};

use crate::build::{CLANG, back_end, build, folder, front_end, output_of, scratch_with, split};
use crate::random_bodies;

const BOTH: &[Pass] = &[Pass::CoroSplit, Pass::CoroSplitFast];
const ASAN: &str = "-fsanitize=address";

fn seeds() -> Option<u64> {
    Some(
        std::env::var("DBGKEEP_CORO_SEEDS")
            .ok()?
            .parse()
            .expect("a number"),
    )
}

/// Clang's flags, and the passes to try with them. At -O0 the two passes are the same.
fn builds() -> Vec<(&'static [&'static str], &'static [Pass])> {
    match seeds() {
        None => vec![(&["-O0"], &BOTH[..1]), (&["-O2"], &BOTH[..1])],
        Some(_) => vec![
            (&["-O0"], &BOTH[..1]),
            (&["-O2"], BOTH),
            (&["-O0", ASAN], &BOTH[..1]),
            (&["-O2", ASAN], BOTH),
        ],
    }
}

/// Runs each of `cases`, which `source` takes as its argument, in every build.
fn compare_with_clang(scratch: &Scratch, source: &str, cases: &[String]) {
    let outputs = |program| {
        cases
            .iter()
            .map(|it| output_of(scratch, program, &[it]))
            .collect()
    };
    let mut expected: Vec<String> = Vec::new();
    for (flags, passes) in builds() {
        let ir = front_end(scratch, source, &[flags, &["-g"]].concat());
        if expected.is_empty() || (seeds().is_some() && !flags.contains(&ASAN)) {
            back_end(scratch, &ir, flags, "stock");
            expected = outputs("stock");
        }
        for &pass in passes {
            back_end(scratch, &split(scratch, &ir, pass), flags, "ours");
            for ((case, expected), found) in cases.iter().zip(&expected).zip(outputs("ours")) {
                assert!(
                    !expected.is_empty() && !expected.contains("MOVED"),
                    "{case}: {expected}"
                );
                assert_eq!(&found, expected, "{source} {case}, {pass} with {flags:?}");
            }
        }
    }
}

/// They are compiled as one file, each in a namespace: most of the time goes to the headers.
#[test]
fn programs_behave_as_with_clang() {
    let scratch = scratch_with("programs");
    let files = files_in(&folder("programs"), "cpp");
    let names = files
        .iter()
        .map(|file| file.file_stem().unwrap().to_str().unwrap().to_owned());
    let names: Vec<String> = names.collect();
    let (mut source, mut main) = ("#include \"support.h\"\n".to_owned(), String::new());
    for name in &names {
        writeln!(source, "namespace {name} {{\n#include \"{name}.cpp\"\n}}").unwrap();
        writeln!(
            main,
            "if (!strcmp(argv[1], \"{name}\")) return {name}::main();"
        )
        .unwrap();
    }
    scratch.write(
        "all.cc",
        format!("{source}int main(int, char **argv) {{\n{main}return 1;\n}}\n"),
    );
    compare_with_clang(&scratch, "all.cc", &names);
}

#[test]
fn random_bodies_behave_as_with_clang() {
    let scratch = scratch_with("programs");
    let count = 4;
    let cases: Vec<String> = (0..count).map(|number| number.to_string()).collect();
    for seed in 0..seeds().unwrap_or(1) {
        let source = format!("seed-{seed}.cc");
        scratch.write(&source, random_bodies::program(seed, count));
        compare_with_clang(&scratch, &source, &cases);
    }
}

#[test]
fn handles_work_across_objects() {
    let scratch = scratch_with("programs");
    scratch.write("side.cc", include_str!("inputs/side.cpp"));
    let compile = |side: &str, level: &str, pass: Option<Pass>| {
        let (define, object) = (format!("-DSIDE={side}"), format!("{side}.o"));
        let flags = [level, "-g", "-c", &define];
        match pass {
            Some(pass) => build(&scratch, "side.cc", pass, &flags, &object),
            None => drop(scratch.run(
                CLANG,
                &[&flags[..], &["-std=c++20", "side.cc", "-o", &object]].concat(),
            )),
        }
    };
    // Each side awaits, resumes and destroys the other's coroutines.
    for (our_level, their_level) in [("-O0", "-O2"), ("-O2", "-O0")] {
        compile("0", our_level, Some(Pass::CoroSplit));
        compile("1", their_level, None);
        scratch.run(CLANG, &["0.o", "1.o", "-o", "mixed"]);
        let of_side = |other| format!("result 21\nmake {other}\nyield 40\nmark 32\ndrop {other}\n");
        assert_eq!(output_of(&scratch, "mixed", &[]), of_side(1) + &of_side(0));
    }
}
