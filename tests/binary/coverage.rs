//! `dbgkeep coverage`.

use dbgkeep_testkit::Scratch;
use serde_json::Value;

use crate::{assert_refused, build_pair, dbgkeep, json, run, scratch_with};

fn coverage(scratch: &Scratch, arguments: &str) -> Value {
    json(&dbgkeep(
        scratch,
        &format!("coverage {arguments} --format json"),
    ))
}

fn totals(report: &Value) -> [u64; 3] {
    ["scope_bytes", "covered_bytes", "readable_bytes"].map(|key| report[key].as_u64().unwrap())
}

#[track_caller]
fn assert_agrees_with_llvm(scratch: &Scratch, build: &str) {
    run(scratch, &format!("{build} -o out"));
    let llvm: Value =
        serde_json::from_str(&run(scratch, "llvm-dwarfdump-22 --statistics out")).unwrap();
    let theirs = ["", " covered by DW_AT_location"].map(|suffix| {
        let key = format!("sum_all_variables(#bytes in parent scope{suffix})");
        llvm[key].as_u64().unwrap()
    });
    assert_eq!(totals(&coverage(scratch, "out"))[..2], theirs, "{build}");
}

#[test]
fn totals_are_those_of_llvm() {
    let scratch = scratch_with(&["kinds.c", "names.cpp", "shapes.rs"]);
    for build in [
        "clang-22 -g -O2 kinds.c",
        "clang-22 -g -O2 -gdwarf-4 -shared -fPIC kinds.c",
        "clang-22 -g -O2 -c -ffunction-sections kinds.c",
        "clang-22 -g -O2 -c --target=aarch64-linux-gnu kinds.c",
        "gcc -g -O2 kinds.c",
        "g++ -g -O2 -gdwarf-4 -c names.cpp",
        "clang++-22 -g -O2 -fdebug-types-section -c names.cpp",
        "rustc -g -O shapes.rs",
    ] {
        assert_agrees_with_llvm(&scratch, build);
    }
    let [_, covered, readable] = totals(&coverage(&scratch, "out"));
    assert!(readable < covered, "rustc describes no call sites");
}

#[test]
fn the_way_debug_info_is_stored_makes_no_difference() {
    let scratch = scratch_with(&["kinds.c"]);
    for version in ["-gdwarf-4", "-gdwarf-5"] {
        run(
            &scratch,
            &format!("clang-22 {version} -O2 kinds.c -o plain"),
        );
        let expected = coverage(&scratch, "plain");
        for command in [
            "llvm-objcopy-22 --compress-debug-sections=zlib plain zlib",
            "llvm-objcopy-22 --compress-debug-sections=zstd plain zstd",
            "llvm-objcopy-22 --only-keep-debug plain kept.debug",
            "llvm-objcopy-22 --strip-all --add-gnu-debuglink=kept.debug plain linked",
            &format!("clang-22 {version} -gsplit-dwarf -O2 -c kinds.c"),
            "clang-22 kinds.o -o split",
            "clang-22 kinds.o -o packed",
            "llvm-dwp-22 kinds.dwo -o packed.dwp",
        ] {
            run(&scratch, command);
        }
        for name in ["zlib", "zstd", "kept.debug", "linked", "kinds.o", "split"] {
            assert_eq!(coverage(&scratch, name), expected, "{version} {name}");
        }
        run(&scratch, "rm kinds.dwo kept.debug");
        assert_eq!(coverage(&scratch, "packed"), expected, "{version}");
        assert_refused(
            &dbgkeep(&scratch, "coverage split"),
            "kinds.dwo` is missing",
        );
        assert_refused(&dbgkeep(&scratch, "coverage linked"), "`kept.debug`");
    }
}

#[test]
fn the_debug_file_of_another_build_is_not_taken() {
    let scratch = scratch_with(&["kinds.c"]);
    let build = |level| {
        run(
            &scratch,
            &format!("clang-22 -g {level} -Wl,--build-id=none kinds.c -o plain"),
        );
        run(
            &scratch,
            "llvm-objcopy-22 --only-keep-debug plain kept.debug",
        );
    };
    build("-O2");
    run(
        &scratch,
        "llvm-objcopy-22 --strip-all --add-gnu-debuglink=kept.debug plain linked",
    );
    assert_eq!(coverage(&scratch, "linked"), coverage(&scratch, "plain"));
    build("-O0");
    assert_refused(&dbgkeep(&scratch, "coverage linked"), "`kept.debug`");
}

#[test]
fn explains_files_without_variables() {
    let scratch = scratch_with(&["kinds.c"]);
    for (flags, message) in [
        ("-O1", "without -g"),
        ("-g -s", "was stripped"),
        ("-gline-tables-only", "only line tables"),
        ("-g -c -flto", "bitcode"),
        ("-g -S", "not an ELF file"),
    ] {
        run(&scratch, &format!("clang-22 {flags} kinds.c -o out"));
        assert_refused(&dbgkeep(&scratch, "coverage out"), message);
    }
}

#[test]
fn filters_and_demangles() {
    let scratch = scratch_with(&["names.cpp"]);
    run(&scratch, "clang++-22 -g -O2 names.cpp -o names");
    let functions = |filter: &str| {
        let report = coverage(&scratch, &format!("names --top 0 {filter}"));
        let rows = report["functions"].as_array().unwrap().iter();
        let mut names: Vec<_> = rows
            .map(|row| row["function"].as_str().unwrap().to_owned())
            .collect();
        names.sort();
        names
    };
    let own = ["geometry::total<geometry::Box>", "main"];
    assert!(functions("").iter().any(|name| name.starts_with("std::")));
    assert_eq!(functions("--exclude-std"), own);
    assert_eq!(functions("--include names.cpp"), own);
    assert_eq!(functions("--exclude /c++/"), own);
    assert_eq!(functions("--function total"), own[..1]);
    assert_refused(
        &dbgkeep(&scratch, "coverage names --function otal"),
        "`otal`",
    );
}

#[test]
fn lists_a_function_with_its_readable_variables() {
    let scratch = scratch_with(&["kinds.c"]);
    scratch.write("kinds.c", scratch.read("kinds.c").replace("(41,", "(seen,"));
    run(&scratch, "clang-22 -g -O2 kinds.c -o kinds");
    let text = dbgkeep(&scratch, "coverage kinds --function forgets").stdout;
    let line = text.lines().find(|line| line.contains("// ENTRY")).unwrap();
    assert!(line.starts_with("   16    note(kept);"), "{text}");
    assert!(line.ends_with("| kept [missing: gone]"), "{text}");
}

#[test]
fn gates() {
    let scratch = scratch_with(&["kinds.c"]);
    build_pair(&scratch, "clang-22", "kinds.c");
    for (arguments, code) in [
        ("slow --fail-under 100 --save saved.json", 0),
        ("fast --fail-under 99", 1),
        ("slow --baseline saved.json", 0),
        ("slow --baseline fast", 0),
        ("fast --baseline saved.json", 1),
        ("fast --baseline saved.json --tolerance 100", 0),
        ("fast --fail-under 101", 2),
    ] {
        let finished = dbgkeep(&scratch, &format!("coverage {arguments}"));
        assert_eq!(finished.code, Some(code), "{arguments}: {finished:?}");
    }
    let worse = coverage(&scratch, "fast --baseline saved.json");
    assert_eq!(worse, coverage(&scratch, "fast --baseline slow"));
    let mut regressions = worse["regressions"].as_array().unwrap().iter();
    assert!(regressions.any(|at| at["variable"] == "tiny" && at["function"] == "mix"));

    let saved = scratch.read("saved.json");
    scratch.write(
        "windows.json",
        format!("\u{feff}{}", saved.replace('\n', "\r\n")),
    );
    assert_eq!(worse, coverage(&scratch, "fast --baseline windows.json"));
    scratch.write(
        "newer.json",
        saved.replace("\"version\": 1", "\"version\": 2"),
    );
    assert_refused(
        &dbgkeep(&scratch, "coverage fast --baseline newer.json"),
        "version 2",
    );
    assert_refused(
        &dbgkeep(&scratch, "coverage fast --baseline kinds.c"),
        "line 1",
    );
}
