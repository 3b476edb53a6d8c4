//! cargo's profiles.

use std::fs;

use dbgkeep_testkit::Scratch;

use super::{reason, repair};
use crate::shell::succeeds;

const LIBRARY: &str = r#"
#[inline(never)]
pub fn note(value: u64) { std::hint::black_box(value); }
pub fn invoice(a: u64, b: u64) -> u64 {
    let (_dead, first) = ((if a > b { a } else { b }) + 100, a);
    note(1);
    note(first);
    a + b
}
"#;
const MAIN: &str = "fn main() {\n    let a = std::hint::black_box(2);\n    std::hint::black_box(price::invoice(a, a));\n}\n";

fn workspace() -> Scratch {
    let scratch = Scratch::new();
    fs::create_dir_all(scratch.path("src")).unwrap();
    fs::create_dir_all(scratch.path("price/src")).unwrap();
    let package = |name| format!("[package]\nname = \"{name}\"\nedition = \"2021\"\n");
    let rest = "[dependencies]\nprice = { path = \"price\" }\n[workspace]\n[profile.release]\ndebug = true\n";
    scratch.write("Cargo.toml", package("app") + rest);
    scratch.write("price/Cargo.toml", package("price"));
    scratch.write("price/src/lib.rs", LIBRARY);
    scratch.write("src/main.rs", MAIN);
    scratch
}

fn dead(scratch: &Scratch, program: &str) -> String {
    let said = scratch.gdb(program, &["break price::note", "run", "up", "print _dead"]);
    let value = said.lines().find(|it| it.starts_with("$1"));
    value.unwrap_or(&said).to_owned()
}

#[test]
fn a_dependency_is_repaired_until_its_source_is_edited() {
    let scratch = workspace();
    succeeds(&scratch, "cargo build --offline --release");
    assert_eq!(dead(&scratch, "target/release/app"), "$1 = <optimized out>");
    assert_eq!(
        repair(&scratch, "target/release/app -o better")["skipped_functions"],
        0
    );
    assert_eq!(dead(&scratch, "better"), "$1 = 102");

    // The code stays the same, and rustc records no checksums.
    succeeds(
        &scratch,
        "cp -p target/release/app old; sed -i s/100/200/ price/src/lib.rs; cargo build --offline --release",
    );
    let summary = repair(&scratch, "old -o better -p .");
    assert!(
        reason(&summary, "invoice").contains("changed")
            && reason(&summary, "main").contains("changed"),
        "{summary}"
    );
    assert_eq!(dead(&scratch, "better"), "$1 = <optimized out>");
}

#[test]
fn the_wrapper_repairs_the_link_with_any_profile_and_says_nothing() {
    for settings in [
        "CARGO_PROFILE_RELEASE_SPLIT_DEBUGINFO=packed CARGO_INCREMENTAL=1",
        "CARGO_PROFILE_RELEASE_LTO=thin",
    ] {
        let scratch = workspace();
        let build = format!(
            "{settings} RUSTC_WRAPPER=$0 DBGKEEP_CC_STRICT=1 cargo build --offline --release --quiet"
        );
        assert_eq!(succeeds(&scratch, &build), "");
        assert_eq!(
            dead(&scratch, "target/release/app"),
            "$1 = 102",
            "{settings}"
        );
    }
}
