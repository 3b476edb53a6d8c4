//! How `cc` fits a build.

use std::fs;

use dbgkeep_dwarf::edit::same_but_for_debug_info;
use dbgkeep_testkit::Scratch;

use crate::DBGKEEP;

const LOSSY: &str = "void note(long);\nint invoice(int a, int b, int c) {\n  int net = a + 15 + b;\n  note(1);\n  return net + c + 4;\n}\n";
const MAIN: &str = "int invoice(int, int, int);\nvoid note(long v) {}\nint main(void) { return invoice(1, 2, 3) != 25; }\n";

fn project() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("my sum.c", LOSSY);
    scratch.write("main.c", MAIN);
    scratch
}

fn bytes(scratch: &Scratch, name: &str) -> Vec<u8> {
    fs::read(scratch.path(name)).unwrap()
}

#[test]
fn several_sources_from_a_response_file_get_the_same_code_every_time() {
    let scratch = project();
    scratch.write("flags", "-O2 -g -MD -c 'my sum.c' main.c");
    scratch.run("clang-22", &["@flags"]);
    let (stock, dependencies) = (bytes(&scratch, "my sum.o"), scratch.read("my sum.d"));
    let runs = ["1", "2"].map(|threads| {
        scratch.run(
            DBGKEEP,
            &["--threads", threads, "cc", "--strict", "clang-22", "@flags"],
        );
        bytes(&scratch, "my sum.o")
    });
    assert!(runs[0] == runs[1] && runs[0] != stock);
    assert!(same_but_for_debug_info(&stock, &runs[0]).unwrap());
    assert!(!same_but_for_debug_info(&stock, &bytes(&scratch, "main.o")).unwrap());
    assert_eq!(scratch.read("my sum.d"), dependencies);
    scratch.run("clang-22", &["my sum.o", "main.o", "-o", "program"]);
    scratch.run(scratch.path("program"), &[]);
}

#[test]
fn messages_and_status_are_the_compilers() {
    let scratch = project();
    scratch.write("bad.c", "int f(void) { return missing; }\n");
    scratch.write("warns.c", "int f(void) { int unused; return 0; }\n");
    for words in [
        &["-g", "-O2", "-c", "bad.c"][..],
        &["-g", "-O2", "-Wall", "-c", "warns.c"],
        &["-g", "-E", "main.c"],
        &["--version"],
    ] {
        let (stock, ours) = (
            scratch.try_run("clang-22", words, b""),
            scratch.try_run(DBGKEEP, &[&["cc", "clang-22"], words].concat(), b""),
        );
        assert_eq!(
            (ours.code, ours.stdout, ours.stderr),
            (stock.code, stock.stdout, stock.stderr)
        );
    }
}

#[test]
fn what_cannot_be_repaired_is_delivered_as_it_is_with_one_line() {
    let scratch = project();
    for (flag, reason) in [("-m32", "x86-64"), ("--target=aarch64-linux-gnu", "x86-64")] {
        let words = ["clang-22", "-O2", "-g", flag, "-c", "my sum.c", "-o", "a.o"];
        scratch.run(words[0], &words[1..]);
        let stock = bytes(&scratch, "a.o");
        let ours = scratch.try_run(DBGKEEP, &[&["cc"], &words[..]].concat(), b"");
        assert!(
            ours.code == Some(0)
                && ours.stderr.lines().count() == 1
                && ours.stderr.contains(reason),
            "{}",
            ours.stderr
        );
        assert!(bytes(&scratch, "a.o") == stock);
        assert_eq!(
            scratch
                .try_run(DBGKEEP, &[&["cc", "--strict"], &words[..]].concat(), b"")
                .code,
            Some(2)
        );
    }
}

#[test]
fn exceptions_still_unwind_through_inline_functions_in_groups() {
    let scratch = Scratch::new();
    let source = "volatile int in = 3;\n__attribute__((noinline)) inline int risky(int a, int b) {\n  int sum = a + 15 + b;\n  if (in == 3) throw a;\n  return sum + in + 4;\n}\nint main() {\n  int base = in * 7;\n  try { return risky(in, in); } catch (int e) {\n    in = e;\n    return e != 3;\n  }\n}\n";
    scratch.write("a.cpp", source);
    let said = scratch.try_run(
        DBGKEEP,
        &[
            "cc",
            "--strict",
            "--stats",
            "clang++-22",
            "-O2",
            "-g",
            "a.cpp",
            "-o",
            "program",
        ],
        b"",
    );
    assert!(
        said.code == Some(0) && said.stderr.contains("functions skipped 0 of 2"),
        "{}",
        said.stderr
    );
    scratch.run(scratch.path("program"), &[]);
    assert!(
        scratch
            .gdb("program", &["break a.cpp:4", "run", "print sum"])
            .contains("$1 = 21")
    );
}

#[test]
fn cargo_builds_a_library_and_a_program_that_still_unwinds() {
    let scratch = Scratch::new();
    fs::create_dir(scratch.path("src")).unwrap();
    scratch.write("Cargo.toml", "[package]\nname = \"demo\"\nedition = \"2021\"\n[workspace]\n[profile.release]\ndebug = true\ncodegen-units = 1\n");
    scratch.write(
        "src/lib.rs",
        "#[inline(never)]\npub fn check(a: u32) {\n    assert!(a < 3);\n}\n",
    );
    scratch.write(
        "src/main.rs",
        "fn main() {\n    assert!(std::panic::catch_unwind(|| demo::check(5)).is_err());\n}\n",
    );
    let wrapper = format!("RUSTC_WRAPPER={DBGKEEP}");
    let words = [
        &wrapper,
        "DBGKEEP_CC_STRICT=1",
        "DBGKEEP_CC_STATS=1",
        "CARGO_TARGET_DIR=target",
        "cargo",
        "run",
        "--release",
        "--offline",
    ];
    let said = scratch.try_run("env", &words, b"");
    assert!(
        said.code == Some(0) && said.stderr.matches("variables changed").count() == 2,
        "{}",
        said.stderr
    );
}

#[test]
fn compressed_sections_and_empty_sources_are_no_obstacle() {
    let scratch = project();
    scratch.write("empty.c", "");
    let launcher = [
        "cc",
        "--strict",
        "clang-22",
        "-O2",
        "-g",
        "-gz",
        "-Wl,-Map=map",
    ];
    scratch.run(
        DBGKEEP,
        &[
            &launcher[..],
            &["my sum.c", "main.c", "empty.c", "-o", "program"],
        ]
        .concat(),
    );
    let said = scratch.gdb("program", &["break 'my sum.c':4", "run", "print net"]);
    assert!(said.contains("$1 = 18"), "{said}");
    assert!(scratch.read("map").contains("OUTPUT(program "));
}
