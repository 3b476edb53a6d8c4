//! Commands from a project, and the work that is kept between questions.

use std::os::unix::fs::PermissionsExt;

use serde_json::Value;

use crate::{assert_refused, json, scratch_with};

#[test]
fn the_command_comes_from_the_compilation_database() {
    let scratch = scratch_with(&["tests/programs/reassoc_sum.c"]);
    let entry = serde_json::json!([{
        "directory": scratch.path("build"),
        "file": "../reassoc_sum.c",
        "command": "clang-22 -g -O2 -MD -c ../reassoc_sum.c -o 'a b.o'",
    }]);
    scratch.write("build/compile_commands.json", entry.to_string());
    assert_eq!(
        json(&scratch, "why reassoc_sum.c:7 net -p build")["variables"][0]["pass"],
        "ReassociatePass"
    );
    assert_eq!(std::fs::read_dir(scratch.path("build")).unwrap().count(), 1);
    assert_refused(
        &scratch,
        "why other.c:7 -p build",
        "no entry compiles or includes other.c",
    );
}

#[test]
fn a_cargo_project_is_built_elsewhere() {
    let scratch = scratch_with(&["samples/why/invoice.rs"]);
    scratch.write(
        "src/main.rs",
        scratch.read("invoice.rs") + "const _: &str = env!(\"CARGO_PKG_NAME\");\n",
    );
    let manifest = "[package]\nname = \"shop\"\nedition = \"2021\"\n[workspace]\n";
    scratch.write("Cargo.toml", manifest);
    assert_refused(&scratch, "why src/main.rs:13 net -p .", "debug = true");
    scratch.write(
        "Cargo.toml",
        format!("{manifest}[profile.release]\ndebug = true\n"),
    );
    let answer = json(&scratch, "why src/main.rs:13 net -- cargo build --release");
    assert_eq!(answer["variables"][0]["pass"], "ReassociatePass");
    let elsewhere = "cargo --color never run --target-dir out --release -- argument";
    assert_refused(
        &scratch,
        &format!("why src/main.rs:13 nte -- {elsewhere}"),
        "`net`?",
    );
    for left_alone in ["target", "out", "Cargo.lock"] {
        assert!(!scratch.path(left_alone).exists(), "{left_alone}");
    }
    let stale = "version = 4\n[[package]]\nname = \"shop\"\nversion = \"9.9.9\"\n";
    scratch.write("Cargo.lock", stale);
    assert_refused(
        &scratch,
        "why src/main.rs:13 -p .",
        "Cargo.lock is out of date",
    );
    assert_eq!(scratch.read("Cargo.lock"), stale);
}

#[test]
fn a_second_question_reuses_the_work_until_the_source_changes() {
    let scratch = scratch_with(&["tests/programs/reassoc_sum.c"]);
    let counting = scratch.write(
        "clang",
        "#!/bin/sh\necho \"$*\" >>calls\nexec clang-22 \"$@\"\n",
    );
    std::fs::set_permissions(counting, PermissionsExt::from_mode(0o755)).unwrap();
    let ask = || {
        scratch.write("calls", "");
        let answer = json(
            &scratch,
            "why reassoc_sum.c:7 net -- ./clang -g -O2 -c reassoc_sum.c",
        );
        (
            answer["variables"][0]["status"].clone(),
            scratch.read("calls").contains("-print"),
        )
    };
    assert_eq!(ask(), ("missing".into(), true));
    assert_eq!(ask(), ("missing".into(), false));
    scratch.write(
        "reassoc_sum.c",
        scratch
            .read("reassoc_sum.c")
            .replace("note(1)", "note(net)"),
    );
    assert_eq!(ask().0, "available");
}

#[test]
fn questions_at_the_same_time_agree_and_a_changed_header_is_noticed() {
    let scratch = scratch_with(&["tests/programs/reassoc_sum.c"]);
    let source = scratch
        .read("reassoc_sum.c")
        .replace("note(1)", "note(NOTED)");
    scratch.write("reassoc_sum.c", source);
    let question = "why reassoc_sum.c:7 net -- clang-22 -g -O2 -include noted.h -c reassoc_sum.c";
    let status = || json(&scratch, question)["variables"][0]["status"].clone();
    for (noted, expected) in [("1", "missing"), ("net", "available"), ("1", "missing")] {
        scratch.write("noted.h", format!("#define NOTED {noted}\n"));
        std::thread::scope(|scope| {
            for _ in 0..2 {
                scope.spawn(|| assert_eq!(status(), expected));
            }
        });
    }
}

/// The filler makes the module too large to replay whole.
#[test]
fn a_slice_keeps_what_the_functions_callers_do_to_it() {
    let scratch = scratch_with(&["tests/programs/deadarg_tag.c"]);
    let filler: String = (0..300)
        .map(|n| format!("int filler{n}(int a, int b) {{ return a * {n} + b; }}\n"))
        .collect();
    scratch.write("deadarg_tag.c", scratch.read("deadarg_tag.c") + &filler);
    let answer = json(
        &scratch,
        "why deadarg_tag.c:6 channel -- clang-22 -g -O2 -c deadarg_tag.c",
    );
    assert_eq!(
        answer["variables"][0]["pass"],
        "DeadArgumentEliminationPass"
    );
    assert_eq!(answer["notes"], serde_json::json!([]));
}

/// cargo finds the first build fresh at the third question, and so does not call the wrapper.
#[test]
fn a_cargo_profile_that_is_changed_back_is_followed() {
    let scratch = scratch_with(&["samples/why/invoice.rs"]);
    scratch.write("src/main.rs", scratch.read("invoice.rs"));
    let manifest = "[package]\nname = \"shop\"\n[workspace]\n[profile.release]\ndebug = true\n";
    for (level, status) in [(3, "missing"), (0, "available"), (3, "missing")] {
        scratch.write("Cargo.toml", format!("{manifest}opt-level = {level}\n"));
        let question = "why src/main.rs:13 net -- cargo build --message-format short --release";
        assert_eq!(json(&scratch, question)["variables"][0]["status"], status);
    }
}

#[test]
fn a_project_near_the_wrong_folder_is_named() {
    let scratch = scratch_with(&[]);
    scratch.write("c/out/compile_commands.json", "[]");
    scratch.write("shop/Cargo.toml", "");
    scratch.write("shop/src/main.rs", "");
    scratch.write("shop/native/CMakeCache.txt", "");
    for (folder, message) in [
        ("c", "/c/out\nhelp"),
        ("shop/src/.", "/shop\nhelp"),
        ("shop/native", "CMAKE_EXPORT_COMPILE_COMMANDS"),
    ] {
        assert_refused(&scratch, &format!("why a.c:1 -p {folder}"), message);
    }
}

#[test]
fn a_headers_line_is_found_in_the_source_that_uses_it() {
    let scratch = scratch_with(&[]);
    let header = "void note(long);
        static inline void one(long a) { note(a); }
        static inline void two(long b) { note(b); }";
    scratch.write("both.h", header);
    let entries = [("f", "one(x);"), ("g", "one(x); two(x);")].map(|(name, calls)| {
        let file = format!("{name}.c");
        scratch.write(
            &file,
            format!("#include \"both.h\"\nvoid {name}(long x) {{ {calls} }}"),
        );
        let command = format!("clang-22 -g -O2 -c {file}");
        serde_json::json!({"directory": ".", "file": file, "command": command})
    });
    scratch.write(
        "compile_commands.json",
        serde_json::json!(entries).to_string(),
    );
    for question in ["why both.h:3 b -p .", "why both.h:2 a --function g -p ."] {
        let answer = json(&scratch, question);
        assert_eq!(answer["variables"][0]["inlined_at"][0]["function"], "g");
    }
    assert_eq!(
        json(&scratch, "why both.h:1 -p .")["line"]["status"],
        "no-code"
    );
    assert_refused(&scratch, "why both.h:2 --function h -p .", "it is in f");
}

#[test]
fn a_library_is_run_through_the_program_that_uses_it() {
    let scratch = scratch_with(&["tests/why/inputs/ledger.rs"]);
    scratch.write("src/lib.rs", scratch.read("ledger.rs"));
    let main =
        "fn main() { let n = std::hint::black_box(21); shop::ring(shop::submit(shop::twice(n))); }";
    scratch.write("src/main.rs", main);
    scratch.write(
        "Cargo.toml",
        "[package]\nname = \"shop\"\nedition = \"2021\"\n[workspace]\n[profile.release]\ndebug = true\n",
    );
    let ask = |question| json(&scratch, &format!("why src/lib.rs:{question} --run -p ."));
    for (question, status, pass) in [
        ("19 batch[0]", "wrong", "front-end".into()),
        ("27 slot", "wrong", "CorrelatedValuePropagationPass".into()),
        ("33 value", "available", Value::Null),
    ] {
        let found = &ask(question)["variables"][0];
        assert!(
            found["status"] == status && found["pass"] == pass,
            "{found:#}"
        );
    }
    scratch.write("src/bin/other.rs", main);
    assert_refused(&scratch, "why src/lib.rs:19 --run -p .", "--bin NAME");
}

#[test]
fn a_compiler_that_was_rebuilt_is_asked_again() {
    let scratch = scratch_with(&["tests/programs/reassoc_sum.c"]);
    for (options, pass) in [
        ("", "ReassociatePass"),
        (
            "-mllvm -opt-disable=reassociate,instcombine",
            "SLPVectorizerPass",
        ),
    ] {
        scratch.script(
            "clang",
            &format!("exec clang-22 -Qunused-arguments {options} \"$@\""),
        );
        let answer = json(
            &scratch,
            "why reassoc_sum.c:7 net -- ./clang -g -O2 -c reassoc_sum.c",
        );
        assert_eq!(answer["variables"][0]["pass"], pass);
    }
    let mode = std::fs::metadata(scratch.path("cache/replays-3"))
        .unwrap()
        .permissions()
        .mode();
    assert_eq!(mode & 0o077, 0, "the cache holds the user's code");
}

#[test]
fn a_header_is_found_through_another_and_a_foreign_entry_stops_nothing() {
    let scratch = scratch_with(&[]);
    scratch.write(
        "include/inner.h",
        "void use(int);\nstatic inline void go(int v) {\n int twice = v * 2;\n use(twice);\n}",
    );
    scratch.write("outer.h", "#include <inner.h>");
    scratch.write("idle.c", "#include <inner.h>\nint g(void) { return 0; }");
    scratch.write("user.c", "#include \"outer.h\"\nvoid f(int v) { go(v); }");
    let entry = |file: &str, tool: &str| serde_json::json!({"directory": ".", "file": file, "command": format!("{tool} {file}")});
    let clang = "clang-22 -g -O2 -I include -c";
    let entries = [
        entry("start.asm", "nasm -f elf64"),
        entry("idle.c", clang),
        entry("user.c", clang),
    ];
    scratch.write(
        "compile_commands.json",
        serde_json::json!(entries).to_string(),
    );
    let answer = json(&scratch, "why inner.h:4 twice -p .");
    assert_eq!(answer["variables"][0]["inlined_at"][0]["function"], "f");
    let ranked = crate::dbgkeep(&scratch, "losses -p .");
    assert!(
        ranked.stdout.contains("in 2 files") && ranked.stderr.contains("start.asm"),
        "{ranked:?}"
    );
}
