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
        // A file of debug info alone has no code in which to find the calls.
        let mut alone = coverage(&scratch, "kept.debug");
        assert!(alone["readable_per_frame"]["at_return_addresses"].is_null());
        alone["readable_per_frame"] = expected["readable_per_frame"].clone();
        assert_eq!(alone, expected);
        for name in ["zlib", "zstd", "linked", "kinds.o", "split"] {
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
        saved.replace("\"version\": 2", "\"version\": 3"),
    );
    assert_refused(
        &dbgkeep(&scratch, "coverage fast --baseline newer.json"),
        "version 3",
    );
    assert_refused(
        &dbgkeep(&scratch, "coverage fast --baseline kinds.c"),
        "line 1",
    );
}

#[test]
fn counts_variables_per_frame_and_at_return_addresses() {
    let scratch = Scratch::new();
    scratch.write("a.c", "void note(void);\nvoid none(void) { note(); note(); }\nvoid two(int a, int b) { note(); }\n");
    for target in ["x86_64", "aarch64"] {
        run(
            &scratch,
            &format!("clang-22 -g -c --target={target}-linux-gnu a.c"),
        );
        let report = coverage(&scratch, "a.o");
        let (figures, [scope, ..]) = (&report["readable_per_frame"], totals(&report));
        let sizes = run(
            &scratch,
            "llvm-nm-22 --print-size --radix=d --defined-only a.o",
        );
        let size = |line: &str| line.split(' ').nth(1).unwrap().parse::<u64>().unwrap();
        let code_bytes: u64 = sizes.lines().map(size).sum();
        assert_eq!(
            (&figures["code_bytes"], &figures["return_addresses"]),
            (&code_bytes.into(), &3.into())
        );
        let near =
            |key: &str, expected: f64| (figures[key].as_f64().unwrap() - expected).abs() < 1e-9;
        assert!(
            near("anywhere", scope as f64 / code_bytes as f64),
            "{figures}"
        );
        assert!(near("at_return_addresses", 2.0 / 3.0), "{figures}");
    }

    // The compiler leaves `lost` in a register that the call destroys.
    scratch.write("b.c", "int next(void); void note(void);\nint f(void) {\n  int lost = next();\n  if (lost != 85) return lost * 3;\n  note();\n  return 1;\n}\n");
    run(&scratch, "clang-22 -g -O2 -c b.c");
    let figures = &coverage(&scratch, "b.o")["readable_per_frame"];
    assert_eq!(
        (
            &figures["return_addresses"],
            &figures["at_return_addresses"]
        ),
        (&2.into(), &0.0.into())
    );
}

#[test]
fn a_repair_raises_the_leading_figures() {
    let scratch = scratch_with(&["pool.rs"]);
    let build = "rustc --edition 2021 -g -O -Ccodegen-units=1 pool.rs -o";
    run(&scratch, &format!("{build} stock"));
    assert_eq!(
        dbgkeep(&scratch, &format!("cc --strict {build} ours")).code,
        Some(0)
    );
    let report = coverage(&scratch, "ours --baseline stock");
    let (now, before) = (
        &report["readable_per_frame"],
        &report["readable_per_frame_before"],
    );
    // New variables leave the frames alone, but mended lines move a few instructions between inlined calls.
    for denominator in ["code_bytes", "return_addresses"] {
        let ratio = now[denominator].as_f64().unwrap() / before[denominator].as_f64().unwrap();
        assert!((ratio - 1.0).abs() < 0.01, "{now} {before}");
    }
    let change = |figure: &str| now[figure].as_f64().unwrap() - before[figure].as_f64().unwrap();
    assert!(
        change("anywhere") > 0.0 && change("at_return_addresses") >= 0.0,
        "{now} {before}"
    );
    for loss in report["regressions"].as_array().unwrap() {
        assert!(
            loss["after"]["readable_bytes"].as_u64() < loss["before"]["readable_bytes"].as_u64(),
            "{loss}"
        );
    }
    assert!(
        dbgkeep(&scratch, "coverage ours")
            .stdout
            .starts_with("Readable variables in a frame")
    );
}

#[test]
fn static_functions_of_one_name_do_not_share_their_call_sites() {
    let scratch = scratch_with(&["twins.cpp"]);
    let measure = |flag: &str| {
        for (part, flag) in [(1, flag), (2, "-w"), (3, "-w")] {
            run(
                &scratch,
                &format!("clang++-22 -g -O2 -DPART={part} {flag} -c twins.cpp -o {part}.o"),
            );
        }
        run(&scratch, "clang++-22 1.o 2.o 3.o -o twins");
        totals(&coverage(&scratch, "twins"))
    };
    assert_eq!(measure("-w"), measure("-Dhelper=other"));
}

#[test]
fn a_function_whose_debug_info_is_gone_is_a_loss() {
    let scratch = Scratch::new();
    run(&scratch, "mkdir -p old/a old/b");
    let source =
        "static int helper(int x) { return x + 1; }\nint NAME(int y) { return helper(y); }\n";
    scratch.write("old/a/util.cpp", source.replace("NAME", "first"));
    scratch.write("old/b/util.cpp", source.replace("NAME", "second"));
    run(&scratch, "cp -r old new");
    let build = |folder: &str, second: &str| {
        run(
            &scratch,
            &format!("clang++-22 -g -c {folder}/a/util.cpp -o a.o"),
        );
        run(
            &scratch,
            &format!("clang++-22 {second} -c {folder}/b/util.cpp -o b.o"),
        );
        run(
            &scratch,
            &format!("clang++-22 -shared a.o b.o -o {folder}.so"),
        );
    };
    let losses = || {
        let report = coverage(&scratch, "new.so --baseline saved.json");
        let describe = |loss: &Value| {
            let folder = loss["file"].as_str().unwrap().rsplit('/').nth(1).unwrap();
            format!("{folder} {}", loss["function"].as_str().unwrap())
        };
        let mut losses: Vec<_> = report["regressions"]
            .as_array()
            .unwrap()
            .iter()
            .map(describe)
            .collect();
        losses.sort();
        losses
    };
    build("old", "-g");
    dbgkeep(&scratch, "coverage old.so --save saved.json");
    for flag in ["-g0", "-gline-tables-only"] {
        build("new", flag);
        assert_eq!(losses(), ["b helper", "b second"], "{flag}");
    }
    // Neither a move of the checkout nor the removal of code is a loss.
    build("new", "-g");
    assert_eq!(losses(), [""; 0]);
    scratch.write("new/b/util.cpp", "");
    build("new", "-g");
    assert_eq!(losses(), [""; 0]);
}
