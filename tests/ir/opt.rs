//! Files in and out: bitcode, pipes, errors, and outputs that are whole or absent.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use dbgkeep_testkit::Scratch;

use crate::dbgkeep;

const SOURCE: &str = "int twice(int n) { int sum = n + n; return sum; }\n";
const MODULE: &str = "\ndefine void @f() {\n  ret void\n}\n";

#[test]
fn standard_input_goes_to_standard_output() {
    let finished = Scratch::new().try_run(
        env!("CARGO_BIN_EXE_dbgkeep"),
        &["opt", "-", "-o", "-"],
        MODULE.as_bytes(),
    );
    assert_eq!((finished.code, finished.stdout.as_str()), (Some(0), MODULE));
}

#[test]
fn bitcode_is_written_in_the_dialect_of_its_producer() {
    let scratch = Scratch::new();
    scratch.write("a b.c", SOURCE);
    for (major, record) in [
        ("16", "call void @llvm.dbg.declare("),
        ("22", "#dbg_declare("),
    ] {
        scratch.run(
            format!("clang-{major}"),
            &["-g", "-c", "-emit-llvm", "a b.c"],
        );
        assert_eq!(
            dbgkeep(&scratch, &["opt", "a b.bc", "-o", "out.ll"]).code,
            Some(0)
        );
        assert!(scratch.read("out.ll").contains(record));
        scratch.run(
            format!("opt-{major}"),
            &["-passes=verify", "-disable-output", "out.ll"],
        );
    }
}

#[test]
fn bitcode_that_is_too_new_says_what_to_install() {
    let scratch = Scratch::new();
    scratch.write("a.c", SOURCE);
    scratch.write("a.rs", "pub fn f() {}");
    scratch.run("clang-19", &["-c", "-emit-llvm", "a.c", "-o", "c.bc"]);
    scratch.run(
        "rustc",
        &["--crate-type=lib", "--emit=llvm-bc=rust.bc", "a.rs"],
    );
    let version = scratch.run("rustc", &["-vV"]);
    let rust_major = version
        .split("LLVM version: ")
        .nth(1)
        .unwrap()
        .split('.')
        .next()
        .unwrap();
    for (file, major) in [("c.bc", "19"), ("rust.bc", rust_major)] {
        let finished = dbgkeep(
            &scratch,
            &["opt", file, "--llvm-bin", "/usr/lib/llvm-16/bin"],
        );
        assert_eq!(finished.code, Some(2));
        assert!(
            finished
                .stderr
                .contains(&format!("apt install llvm-{major}")),
            "{}",
            finished.stderr
        );
    }
}

#[test]
fn a_fault_is_quoted_and_leaves_the_output_alone() {
    let scratch = Scratch::new();
    scratch.write("bad.ll", "define void @f() {\r\n\tret \u{1b}void\r\n}\r\n");
    scratch.write("out.ll", "earlier");
    let finished = dbgkeep(&scratch, &["opt", "bad.ll", "-o", "out.ll"]);
    let expected = "error: bad.ll:2:6: expected a type, found `\u{fffd}`\n 2 |  ret \\u{1b}void\n   |      ^\n";
    assert_eq!(
        (finished.code, finished.stderr.as_str()),
        (Some(2), expected)
    );
    assert_eq!(scratch.read("out.ll"), "earlier");
}

#[test]
fn a_file_past_the_size_limit_is_refused_unread() {
    let scratch = Scratch::new();
    fs::File::create(scratch.path("huge.ll"))
        .unwrap()
        .set_len(5 << 30)
        .unwrap();
    let finished = dbgkeep(&scratch, &["opt", "huge.ll"]);
    assert_eq!(
        (finished.code, finished.stderr.as_str()),
        (
            Some(2),
            "error: huge.ll is larger than the limit of 4 GiB\n"
        )
    );
}

#[test]
fn writing_through_a_link_keeps_the_link_and_the_mode() {
    let scratch = Scratch::new();
    let file = scratch.write("real.ll", "define void @f() { ret void }");
    fs::set_permissions(&file, fs::Permissions::from_mode(0o640)).unwrap();
    symlink("real.ll", scratch.path("link.ll")).unwrap();
    assert_eq!(
        dbgkeep(&scratch, &["opt", "link.ll", "-o", "link.ll"]).code,
        Some(0)
    );
    assert!(scratch.path("link.ll").is_symlink());
    assert_eq!(scratch.read("real.ll"), MODULE);
    assert_eq!(
        fs::metadata(file).unwrap().permissions().mode() & 0o777,
        0o640
    );
}

#[test]
fn a_pass_that_does_not_fit_is_refused() {
    let scratch = Scratch::new();
    scratch.write("in.ll", MODULE);
    for (pass, hints) in [
        ("srao", ["sroa", "live-debug-values"]),
        ("live-debug-values", ["works on MIR", "-stop-before"]),
    ] {
        let finished = dbgkeep(&scratch, &["opt", "--passes", pass, "in.ll"]);
        assert_eq!(finished.code, Some(2));
        assert!(
            hints.iter().all(|hint| finished.stderr.contains(hint)),
            "{}",
            finished.stderr
        );
    }
}
