//! Where gdb stops for a line, and how often.

use dbgkeep_testkit::Scratch;

use crate::{json, run, scratch_with};

/// How often a breakpoint is hit. `None` if gdb puts it on another line.
fn hits(scratch: &Scratch, program: &str, file: &str, line: u32) -> Option<u32> {
    let place = format!("{file}:{line}");
    let printed = scratch.gdb(
        program,
        &[
            &format!("break {place}"),
            "ignore 1 999",
            "run",
            "info breakpoints",
        ],
    );
    let (_, table) = printed
        .split_once("Enb Address")
        .unwrap_or_else(|| panic!("{printed}"));
    let count = table
        .split_once("already hit ")
        .map(|it| it.1.split(' ').next().unwrap().parse().unwrap());
    table
        .contains(&format!("{place}\n"))
        .then(|| count.unwrap_or(0))
}

#[test]
fn a_line_that_is_only_an_inlined_call_stops_before_it() {
    let scratch = scratch_with(&["lines/inputs/inlined_call.c"]);
    run(
        &scratch,
        "dbgkeep cc --strict clang-22 -g -O2 inlined_call.c",
    );
    let printed = scratch.gdb(
        "a.out",
        &["break inlined_call.c:11", "run", "bt", "print port"],
    );
    for expected in [
        "put (byte=7) at inlined_call.c:6",
        "at inlined_call.c:11",
        "$1 = 66",
    ] {
        assert!(printed.contains(expected), "{printed}");
    }
    assert_eq!(hits(&scratch, "a.out", "inlined_call.c", 6), Some(2));
}

#[test]
fn each_copy_of_a_line_stops_once_after_cc_and_after_repair() {
    let scratch = scratch_with(&["lines/inputs/copies.c", "lines/inputs/header.h"]);
    for flags in [
        "-gdwarf-5",
        "-gdwarf-4 -ffunction-sections -Wl,--gc-sections",
        "-g -gsplit-dwarf -flto -fuse-ld=lld",
    ] {
        let compile = format!("clang-22 {flags} -O2 copies.c -o");
        run(&scratch, &format!("{compile} stock"));
        run(&scratch, &format!("dbgkeep cc --strict {compile} launched"));
        run(
            &scratch,
            &format!("dbgkeep repair stock -o repaired -- {compile} stock"),
        );
        let counts = |program| [11, 15, 18].map(|line| hits(&scratch, program, "copies.c", line));
        assert_eq!(counts("stock"), [Some(1), None, None], "{flags}");
        for program in ["launched", "repaired"] {
            assert_eq!(
                counts(program),
                [Some(4), Some(5), Some(1)],
                "{flags} {program}"
            );
            assert_eq!(
                hits(&scratch, program, "header.h", 2),
                Some(5),
                "{flags} {program}"
            );
            let verified = run(
                &scratch,
                &format!("llvm-dwarfdump-22 --verify --debug-info --debug-line {program}"),
            );
            assert!(verified.contains("No errors"), "{verified}");
        }
    }
    let printed = scratch.gdb(
        "repaired",
        &[
            "break copies.c:15",
            "run",
            "continue",
            "info locals",
            "frame",
        ],
    );
    assert!(
        printed.contains("round = 1")
            && printed.contains("main () at copies.c:15")
            && !printed.contains("__copy"),
        "{printed}"
    );
}

#[test]
fn hoisted_code_does_not_stop_on_a_line_that_does_not_run() {
    let scratch = scratch_with(&["lines/inputs/hoisted.c"]);
    run(&scratch, "clang-22 -g hoisted.c -o reference");
    run(&scratch, "clang-22 -g -O2 hoisted.c -o stock");
    run(
        &scratch,
        "dbgkeep cc --strict clang-22 -g -O2 hoisted.c -o repaired",
    );
    assert_eq!(
        ["stock", "repaired"].map(|it| hits(&scratch, it, "hoisted.c", 8)),
        [Some(1), Some(0)]
    );
    let strays = |program| {
        json(
            &scratch,
            &format!("validate --lines {program} --against reference"),
        )["never_run"]
            .clone()
    };
    assert_eq!(strays("stock")[0]["line"], 8);
    assert_eq!(strays("repaired"), serde_json::json!([]));
}

#[test]
fn validate_and_coverage_count_what_gdb_does() {
    let scratch = scratch_with(&["lines/inputs/copies.c", "lines/inputs/header.h"]);
    run(&scratch, "clang-22 -g copies.c -o reference");
    run(&scratch, "clang-22 -g -O2 copies.c -o stock");
    run(
        &scratch,
        "dbgkeep cc --strict clang-22 -g -O2 copies.c -o repaired",
    );
    let listed = |program, key: &str, line: u32| {
        let result = json(
            &scratch,
            &format!("validate --lines {program} --against reference"),
        );
        result[key]
            .as_array()
            .unwrap()
            .iter()
            .find(|it| it["line"] == line)
            .map(|it| {
                (
                    it["hits"].as_u64().unwrap(),
                    it["expected"].as_u64().unwrap(),
                )
            })
    };
    assert_eq!(listed("stock", "other_hits", 11), Some((1, 4)));
    assert_eq!(listed("stock", "without_breakpoint", 15), Some((0, 5)));
    assert_eq!(
        (
            listed("repaired", "other_hits", 11),
            listed("repaired", "without_breakpoint", 15)
        ),
        (None, None)
    );
    let [stock, repaired] = ["stock", "repaired"]
        .map(|it| json(&scratch, &format!("coverage --lines {it}"))["line_table"].clone());
    assert_eq!(stock["instructions"], repaired["instructions"]);
    assert!(
        stock["lines_without_breakpoint"].as_u64() > repaired["lines_without_breakpoint"].as_u64(),
        "{stock} {repaired}"
    );
}

#[test]
fn the_body_of_a_rotated_loop_keeps_its_stop() {
    let scratch = scratch_with(&["lines/inputs/rotated.c"]);
    run(&scratch, "dbgkeep cc --strict clang-22 -g -O2 rotated.c");
    let printed = scratch.gdb("a.out", &["break rotated.c:10", "run", "print i"]);
    assert!(printed.contains("$1 = 1\n"), "{printed}");
}

#[test]
fn lldb_reads_the_scopes_whose_code_has_changed() {
    let scratch = scratch_with(&["lines/inputs/library_calls.cpp"]);
    for flags in ["-gdwarf-5", "-gdwarf-4", "-g -gsplit-dwarf"] {
        let compile = format!("clang++-22 {flags} -O2 -ffunction-sections library_calls.cpp");
        run(&scratch, &format!("{compile} -o stock"));
        run(
            &scratch,
            &format!("dbgkeep repair stock -o repaired -- {compile} -o stock"),
        );
        run(
            &scratch,
            &format!("dbgkeep cc --strict {compile} -c -o part.o"),
        );
        run(&scratch, "clang++-22 part.o -o launched");
        for program in ["repaired", "launched"] {
            let setting = "settings set target.disable-aslr false";
            let words = [
                "-x", "-b", "-O", setting, "-o", "b note", "-o", "run", "-o", "bt", program,
            ];
            let finished = scratch.try_run("lldb-22", &words, b"");
            assert!(
                finished.stdout.contains("`collect(") && !finished.stderr.contains("error"),
                "{flags} {program}: {finished:?}"
            );
        }
    }
}

#[test]
fn a_line_with_a_string_constant_does_not_stop_in_front_of_its_branch() {
    let scratch = Scratch::new();
    scratch.write(
        "pad.rs",
        "#[inline(never)]\nfn pad(n: usize, all: &mut Vec<&str>) {\n    if n > 0 {\n        all.push(&\"   \"[..n]);\n    }\n}\n\
         fn main() {\n    pad(std::hint::black_box(0), std::hint::black_box(&mut Vec::new()));\n}\n",
    );
    run(
        &scratch,
        "dbgkeep cc --strict rustc -g -O -Ccodegen-units=1 pad.rs",
    );
    assert_eq!(hits(&scratch, "pad", "pad.rs", 4).unwrap_or(0), 0);
}

#[test]
fn the_first_line_of_a_function_does_not_stop_in_its_unwinding() {
    let scratch = Scratch::new();
    scratch.write(
        "unwind.rs",
        "use std::hint::black_box;\nstruct Loud;\nimpl Drop for Loud {\n    #[inline(never)]\n    fn drop(&mut self) { assert!(black_box(true)); }\n}\n\
         #[inline(never)]\nfn check(count: u32) { assert!(count > 0); }\n\
         #[inline(never)]\nfn guarded(count: u32) {\n    let _guard = Loud;\n    check(count);\n}\n\
         fn main() {\n    guarded(black_box(1));\n}\n",
    );
    run(
        &scratch,
        "dbgkeep cc --strict rustc -g -O -Ccodegen-units=1 unwind.rs",
    );
    let printed = scratch.gdb("unwind", &["break unwind.rs:10", "run"]);
    assert!(printed.contains("unwind::guarded (count=1)"), "{printed}");
}

#[test]
fn a_line_gets_no_stop_where_a_stale_global_cannot_be_hidden() {
    let scratch = scratch_with(&["lines/inputs/promoted.c"]);
    scratch.write("total.c", "long total;");
    run(
        &scratch,
        "dbgkeep cc --strict clang-22 -g -O2 promoted.c total.c",
    );
    let counts = [13, 23, 33].map(|line| hits(&scratch, "a.out", "promoted.c", line));
    assert_eq!(counts, [None, None, Some(4)]);
    let printed = scratch.gdb(
        "a.out",
        &["break promoted.c:33", "run", "continue", "print plain"],
    );
    assert!(printed.contains("$1 = <optimized out>"), "{printed}");
}
