//! Questions from where the user stands: an address, a core, and the debugger itself.

use dbgkeep_testkit::Scratch;
use serde_json::Value;

use crate::{assert_refused, dbgkeep, json, scratch_with};

const COMPILE: &str = "clang-22 -g -O2 crash.c -o crash";

/// The program, built, with a compilation database beside it.
fn crashing() -> Scratch {
    let scratch = scratch_with(&["tests/why/inputs/crash.c"]);
    let words: Vec<_> = COMPILE.split(' ').collect();
    scratch.run(words[0], &words[1..]);
    let entry = serde_json::json!([{"directory": ".", "file": "crash.c", "command": COMPILE}]);
    scratch.write("compile_commands.json", entry.to_string());
    scratch
}

/// As in the file, from the frame that `main` has called.
fn return_address(scratch: &Scratch) -> String {
    let offset = "printf \"at %#lx\\n\", $pc - (long)main + $main";
    let printed = scratch.gdb(
        "crash",
        &[
            "set $main = (long)main",
            "run",
            "frame function main",
            "down",
            offset,
        ],
    );
    let line = printed.lines().find_map(|it| it.strip_prefix("at 0x"));
    format!("0x{}", line.unwrap_or_else(|| panic!("{printed}")))
}

fn named<'a>(answer: &'a Value, name: &str) -> &'a Value {
    let mut variables = answer["variables"].as_array().unwrap().iter();
    let found = variables.find(|it| it["name"] == name);
    found.unwrap_or_else(|| panic!("{answer:#}"))
}

#[test]
fn a_return_address_is_judged_as_the_backtrace_shows_it() {
    let scratch = crashing();
    let address = return_address(&scratch);
    let question = format!("why {address} --binary crash --return-address");
    let answer = json(&scratch, &question);
    let (net, kept) = (named(&answer, "net"), named(&answer, "count"));
    assert!(
        net["status"] == "missing" && net["pass"] == "livedebugvalues",
        "{net:#}"
    );
    assert_eq!(
        (&net["function"], &net["line"]),
        (&"price".into(), &15.into())
    );
    assert_eq!(kept["status"], "available");
    assert_eq!(named(&answer, "cents")["function"], "check");

    let at_line = json(&scratch, &format!("why crash.c:15 net -- {COMPILE}"));
    let net = named(&at_line, "net");
    assert!(
        net["status"] == "available" && net["during_call"]["status"] == "missing",
        "{net:#}"
    );

    assert_refused(
        &scratch,
        "why 0x1 --binary crash",
        "no function with debug info is at 0x1",
    );
    assert_refused(&scratch, "why 0x1 -p .", "--binary");
    std::fs::remove_file(scratch.path("compile_commands.json")).unwrap();
    let reason = named(&json(&scratch, &question), "net")["reason"].to_string();
    assert!(reason.contains("no build was found"), "{reason}");
}

#[test]
fn the_frames_of_a_core_count_as_in_gdb() {
    let scratch = crashing();
    let printed = scratch.gdb("crash", &["run", "generate-core-file core", "bt"]);
    let frame = printed
        .lines()
        .find(|it| it.starts_with('#') && it.contains("price ("));
    let number: u64 = frame.unwrap()[1..3].trim().parse().unwrap();
    let answer = json(&scratch, "why net --binary crash --core core");
    assert_eq!(answer["frame"], number, "{printed}");
    assert_eq!(named(&answer, "net")["pass"], "livedebugvalues");
    let question = format!("why count --binary crash --core core --frame {number}");
    assert_eq!(named(&json(&scratch, &question), "count")["shown"], "4");
    assert_refused(
        &scratch,
        "why --binary crash --core core --frame 99",
        "no frame 99",
    );
    assert_refused(&scratch, "why --binary crash --core crash.c", "crash.c");
}

#[test]
fn both_debuggers_answer_for_the_selected_frame() {
    let scratch = crashing();
    let in_gdb =
        "-- -nx -batch -ex run -ex frame~function~main -ex down -ex why~net -ex down -ex why";
    let in_lldb = "--lldb -- -x -b -O settings~set~target.disable-aslr~false -o b~book -o run \
                   -o frame~select~2 -o why~net -o down -o why";
    for options in [in_gdb, in_lldb] {
        let words = format!(
            "DBGKEEP_CACHE_DIR=cache {} debug crash {options}",
            env!("CARGO_BIN_EXE_dbgkeep")
        );
        let words: Vec<_> = words.split(' ').map(|it| it.replace('~', " ")).collect();
        let finished = scratch.try_run(
            "env",
            &Vec::from_iter(words.iter().map(String::as_str)),
            b"",
        );
        for expected in [
            "`net` is missing",
            "livedebugvalues",
            "In check, inlined into price",
        ] {
            assert!(finished.stdout.contains(expected), "{finished:?}");
        }
    }
}

#[test]
fn a_rust_programs_printers_are_loaded() {
    let scratch = Scratch::new();
    scratch.write(
        "main.rs",
        "fn main() {\nlet all = vec![4, 5];\ndrop(all);\n}",
    );
    scratch.run("rustc", &["-g", "main.rs"]);
    let commands = [
        "-nx",
        "-batch",
        "-ex",
        "break 3",
        "-ex",
        "run",
        "-ex",
        "print all",
    ];
    let words = [&["debug", "main", "--"], &commands[..]].concat();
    let printed = scratch.run(env!("CARGO_BIN_EXE_dbgkeep"), &words);
    assert!(printed.contains("Vec(size=2) = {4, 5}"), "{printed}");
}

#[test]
fn link_time_passes_are_replayed() {
    let scratch = scratch_with(&["tests/programs/reassoc_sum.c"]);
    scratch.write("caller.c", "int scaled(int), more(int);\nint use(int n) { return more(scaled(n)); }\nint main(int n) { return use(n); }");
    scratch.write("callee.c", "volatile int seen;\nint more(int n) {\n  int twice = n * 2;\n  seen = 1;\n  seen = 2;\n  return twice & 1;\n}\nint scaled(int n) { return n * 3; }");
    for kind in ["thin", "full"] {
        let compile = format!("clang-22 -w -g -O2 -flto={kind} -fuse-ld=lld");
        // This loss comes before the link.
        let answer = json(
            &scratch,
            &format!("why reassoc_sum.c:7 net -- {compile} reassoc_sum.c"),
        );
        assert_eq!(
            named(&answer, "net")["pass"],
            "ReassociatePass",
            "{answer:#}"
        );
        let answer = json(
            &scratch,
            &format!("why callee.c:5 n -- {compile} caller.c callee.c"),
        );
        let copy = named(&answer, "n");
        assert!(
            copy["inlined_at"][0]["function"] == "use"
                && !answer["notes"].to_string().contains("source alone"),
            "{answer:#}"
        );
    }
    assert_refused(
        &scratch,
        "why callee.c:5 -- clang-22 -g -O2 -flto -c callee.c",
        "--binary",
    );
}

#[test]
fn a_dependency_is_reached_without_being_built_again() {
    let scratch = Scratch::new();
    let package = |name| format!("[package]\nname = \"{name}\"\nedition = \"2021\"\n[workspace]\n");
    scratch.write("dep/Cargo.toml", package("dep"));
    scratch.write(
        "dep/src/lib.rs",
        "#[inline(never)]\nfn book(n: u64) -> u64 { assert!(n < 10); std::hint::black_box(n) }\n\
         #[inline(never)]\npub fn price(unit: u64, count: u64) -> u64 {\n let net = unit * count;\n book(net / 7) + 1\n}",
    );
    let rest = "[dependencies]\ndep.path = \"../dep\"\n[profile.release]\ndebug = true\n";
    scratch.write("app/Cargo.toml", package("my-app") + rest);
    scratch.write(
        "app/src/main.rs",
        "fn main() { dep::price(std::hint::black_box(30), 4); }",
    );
    scratch.run(
        "env",
        &[
            "-u",
            "CARGO_TARGET_DIR",
            "cargo",
            "build",
            "--release",
            "--manifest-path=app/Cargo.toml",
        ],
    );
    let answer = json(
        &scratch,
        "why dep/src/lib.rs:6 net --binary app/target/release/my-app",
    );
    let net = named(&answer, "net");
    assert_eq!(net["during_call"]["pass"], "livedebugvalues", "{net:#}");
    let reused = scratch.run("find", &["cache", "-name", "reused.*"]);
    assert_eq!(reused.lines().count(), 2, "{reused}");
    let printed = dbgkeep(&scratch, "why dep/src/lib.rs:6 net -p app").stdout;
    assert!(
        printed.contains("in a backtrace through the line's call, `net` is missing"),
        "{printed}"
    );
}

#[test]
fn a_call_without_a_line_is_known_by_its_callee() {
    let scratch = Scratch::new();
    scratch.write(
        "merged.c",
        "#include <stdlib.h>\nvolatile int seen;\n__attribute__((noinline)) void fail(int n) { if (n) abort(); }\n\
         int main(int count, char **words) {\n int first = seen, unused = __builtin_popcount(first);\n if (count > 1) {\n seen = 1;\n fail(2);\n\
         } else {\n words[0] = 0;\n fail(3);\n }\n return 0;\n}",
    );
    scratch.run("clang-22", &["-g", "-O2", "merged.c"]);
    let commands = [
        "set $main = (long)main",
        "run",
        "frame function main",
        "printf \"at %#lx\\n\", $pc - (long)main + $main",
    ];
    let printed = scratch.gdb("a.out", &commands);
    let address = printed
        .lines()
        .find_map(|it| it.strip_prefix("at "))
        .unwrap();
    let question =
        format!("why {address} --binary a.out --return-address -- clang-22 -g -O2 merged.c");
    let answer = json(&scratch, &question);
    assert_eq!(
        named(&answer, "first")["pass"],
        "livedebugvalues",
        "{answer:#}"
    );
    assert_eq!(named(&answer, "unused")["stage"], "optimizer", "{answer:#}");
}

#[test]
fn an_entry_value_counts_as_available_where_every_caller_supplies_it() {
    let scratch = scratch_with(&["tests/why/inputs/supplied.cc"]);
    scratch.run(
        "clang++-22",
        &["-g", "-O2", "-DLIBRARY", "-c", "supplied.cc"],
    );
    scratch.run("clang++-22", &["-g", "-O2", "supplied.cc", "supplied.o"]);
    let printed = scratch.gdb("a.out", &["break note", "run", "up", "print size"]);
    assert!(printed.contains("$1 = 41"), "{printed}");
    let listing = scratch.run("llvm-objdump-22", &["-d", "a.out"]);
    let mut after_call = listing.lines().skip_while(|it| !it.ends_with("<_Z4notev>"));
    let address = after_call.nth(1).unwrap().split(':').next().unwrap().trim();
    let answer = json(
        &scratch,
        &format!("why 0x{address} size --binary a.out --return-address"),
    );
    assert_eq!(named(&answer, "size")["status"], "available", "{answer:#}");
}

/// Runs gdb's commands in a function's frame after the program has aborted, and gives the JSON of the last one, a `why`.
fn asked_in_gdb(scratch: &Scratch, program: &str, function: &str, commands: &[&str]) -> Value {
    let mut words = vec!["DBGKEEP_CACHE_DIR=cache", env!("CARGO_BIN_EXE_dbgkeep")];
    words.extend(["debug", "--no-keep", program, "--", "-nx", "-batch"]);
    let select = format!(
        "python exec(\"while gdb.selected_frame().name() != '{function}': gdb.execute('up-silently')\")"
    );
    let first = ["run", "generate-core-file core", &select];
    words.extend(first.iter().chain(commands).flat_map(|it| ["-ex", it]));
    let finished = scratch.try_run("env", &words, b"");
    let start = finished
        .stdout
        .find("\n{")
        .unwrap_or_else(|| panic!("{finished:?}"));
    serde_json::from_str(&finished.stdout[start..]).unwrap()
}

#[test]
fn the_answer_is_about_the_variable_alone_and_its_advice_can_be_followed() {
    let scratch = scratch_with(&["tests/why/inputs/seen.cpp"]);
    scratch.run("clang++-22", &["-g", "-O2", "seen.cpp", "-o", "seen"]);
    let build = "-- clang++-22 -g -O2 seen.cpp -o seen";
    // Another script may use any name.
    let commands = ["python ask = None", &format!("why --format=json {build}")];
    let answer = asked_in_gdb(&scratch, "seen", "lend", &commands);
    // gdb has no value for its static member.
    assert_eq!(named(&answer, "shelf")["status"], "available");
    // Line 14 does not run, and line 15 takes no breakpoint.
    let days = named(&answer, "days");
    assert_eq!(days["status"], "missing");
    assert!(!days["advice"].to_string().contains("Stop at"), "{days:#}");
    let behind_null = json(&scratch, "why none->books --binary seen --core core");
    assert_eq!(behind_null["variables"][0]["status"], "available");
}

#[test]
fn an_enum_on_which_gdb_fails_is_not_called_available() {
    let scratch = scratch_with(&["tests/why/inputs/bad_tag.rs"]);
    scratch.run("rustc", &["-g", "bad_tag.rs"]);
    let in_gdb = asked_in_gdb(
        &scratch,
        "bad_tag",
        "bad_tag::main",
        &["why mode --format=json"],
    );
    let in_core = json(&scratch, "why mode --binary bad_tag --core core");
    for mode in [named(&in_gdb, "mode"), named(&in_core, "mode")] {
        assert_eq!(mode["status"], "wrong");
        assert_eq!(mode["shown"], "Could not find active enum variant");
    }
}

#[test]
fn code_that_the_link_has_inlined_is_judged_by_its_own_source() {
    let scratch = Scratch::new();
    scratch.write(
        "main.c",
        "int fetch(int);\nint main(int n) { return fetch(n) + 1; }",
    );
    scratch.write(
        "fetch.c",
        "__attribute__((noinline)) int fail(int n) { if (n) __builtin_abort(); return n; }\n\
         volatile int input = 1;\nint fetch(int n) {\n  int next = input + 1;\n  int found = fail(next - 1);\n  return found + input;\n}",
    );
    let build = "clang-22 -w -g -O2 -flto -fuse-ld=lld main.c fetch.c";
    let words: Vec<_> = build.split(' ').collect();
    scratch.run(words[0], &words[1..]);
    let answer = asked_in_gdb(
        &scratch,
        "a.out",
        "fetch",
        &[&format!("why --format=json -- {build}")],
    );
    assert_eq!(named(&answer, "found")["status"], "unassigned");
    // The code never adds the 1, so no register has held `next` itself.
    let story = named(&answer, "next")["explanation"].to_string();
    assert!(!story.contains("it was in"), "{story}");
}

#[test]
fn a_tail_call_that_gdb_ignores_does_not_hide_an_entry_value() {
    let scratch = Scratch::new();
    scratch.write(
        "tail.c",
        "void (*volatile hook)(void);\n\
         __attribute__((noinline)) void stop(void) { if (!hook) __builtin_abort(); }\n\
         __attribute__((noinline)) void relay(int key) { if (key == 9) hook(); stop(); hook(); }\n\
         int main(void) { relay(5); return 0; }",
    );
    scratch.run("clang-22", &["-w", "-gdwarf-5", "-O2", "tail.c"]);
    let in_gdb = asked_in_gdb(&scratch, "a.out", "relay", &["why key --format=json"]);
    assert_eq!(named(&in_gdb, "key")["location"], "an entry value");
    assert_eq!(named(&in_gdb, "key")["status"], "available");
    let in_core = json(&scratch, "why key --binary a.out --core core");
    assert_eq!(named(&in_core, "key")["shown"], "5");
}

#[test]
fn a_core_has_a_frame_for_a_tail_call_only_where_gdb_shows_one() {
    let scratch = Scratch::new();
    scratch.write(
        "tail.c",
        "volatile int seen;\n\
         __attribute__((noinline)) void stop(void) { if (!seen) __builtin_trap(); }\n\
         __attribute__((noinline)) void relay(void) { seen = 0; stop(); }\n\
         int main(int count, char **words) { relay(); return count; }",
    );
    for (version, frame_of_main) in [("-gdwarf-4", 2), ("-gdwarf-5", 1)] {
        scratch.run("clang-22", &[version, "-O2", "tail.c"]);
        asked_in_gdb(&scratch, "a.out", "main", &["why count --format=json"]);
        let backtrace = scratch.run("gdb", &["-nx", "-batch", "-ex", "bt", "a.out", "core"]);
        let last = backtrace.lines().last().unwrap();
        assert!(
            last.starts_with(&format!("#{frame_of_main} ")),
            "{backtrace}"
        );
        let in_core = json(&scratch, "why count --binary a.out --core core");
        assert_eq!(in_core["frame"], frame_of_main);
    }
}

#[test]
fn a_class_that_another_unit_defines_has_its_members() {
    let scratch = Scratch::new();
    scratch.write("pair.h", "struct Pair { Pair(); long first, second; };");
    scratch.write(
        "pair.cpp",
        "#include \"pair.h\"\nPair::Pair() : first(1), second(2) {}",
    );
    scratch.write(
        "main.cpp",
        "#include \"pair.h\"\nint main() {\n  Pair pair;\n  __builtin_abort();\n}",
    );
    scratch.run("clang++-22", &["-g", "main.cpp", "pair.cpp"]);
    asked_in_gdb(&scratch, "a.out", "main", &["why pair --format=json"]);
    let answer = json(&scratch, "why pair.second --binary a.out --core core");
    assert_eq!(answer["variables"][0]["shown"], "2");
}

#[test]
fn a_variable_that_gdb_lists_from_a_block_without_code_is_known_without_a_build() {
    let scratch = Scratch::new();
    let source = "__attribute__((noinline)) void note(int n) { if (n) __builtin_trap(); }
        static inline void step(int n, int twice) {
          if (twice) { int doubled = n * 2; note(doubled); }
          note(n);
        }
        int main(int count, char **words) { step(count, 0); step(count + 1, 0); }";
    scratch.write("step.c", source);
    scratch.run("clang-22", &["-g", "-O2", "step.c", "-o", "step"]);
    let listed = scratch.gdb("step", &["run", "up", "info locals"]);
    assert!(listed.contains("doubled = <optimized out>"), "{listed}");
    let answer = asked_in_gdb(
        &scratch,
        "step",
        "note",
        &["up", "why doubled --format json"],
    );
    assert_eq!(named(&answer, "doubled")["status"], "unassigned");
}
