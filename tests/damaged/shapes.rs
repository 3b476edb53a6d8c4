//! Rings, long chains, and small files that describe a great deal.
//!
//! In the files of `shapes/`, a line `=== NAME: COMMAND` starts an input, and ends in `says MESSAGE`
//! if the command must refuse it. What stands between `«` and `»` is repeated: `{I}` counts from 0
//! and `{N}` from 100001. `{M}` and `{O}` are the neighbours of `{N}`, `{LAST}` is its last value,
//! and `{END}` one more.
//!
//! An input goes through the command that it strains most. With `DBGKEEP_EVERY_COMMAND=1`, best
//! with `--release`, it is twice as large and goes through all that can read it.

use dbgkeep_lint::EXAMPLE_PRELUDE;
use dbgkeep_testkit::Scratch;

use crate::{assemble, dbgkeep};

#[test]
fn ir() {
    let commands = [
        "check input.ll",
        "fix --unsafe input.ll -o out",
        "diff input.ll input.ll",
        "opt input.ll -o out --passes sroa",
        "opt input.ll -o out --passes dce",
        "opt input.ll -o out --passes merge-blocks",
        "opt input.ll -o out --passes merge-code",
    ];
    run_all(include_str!("shapes/ir.txt"), &commands, |scratch, text| {
        scratch.write("input.ll", [text, shared_metadata()].concat());
    });
}

#[test]
fn mir() {
    let commands = [
        "check input.mir",
        "opt input.mir -o out --passes frame-indices",
        "opt input.mir -o out --passes live-debug-values",
    ];
    run_all(
        include_str!("shapes/mir.txt"),
        &commands,
        |scratch, text| {
            let (nodes, function) = text.split_once("---\n").unwrap();
            let start =
                "target triple = \"x86_64-linux-gnu\"\ndefine void @f() !dbg !5 { ret void }\n";
            let module = [start, shared_metadata(), nodes].concat();
            let module = module.trim_end().replace('\n', "\n  ");
            let text =
                format!("--- |\n  {module}\n...\n---\nname: f\ndebugInstrRef: true\n{function}");
            scratch.write("input.mir", text);
        },
    );
}

#[test]
fn elf() {
    let commands = [
        "coverage input.o",
        "coverage input.o --html out",
        "coverage input.o --function f",
        "coverage input.o --baseline input.o",
    ];
    run_all(include_str!("shapes/elf.txt"), &commands, assemble);
}

#[test]
fn a_compressed_section_that_lies_about_its_size() {
    let scratch = Scratch::new();
    scratch.write("a.c", include_str!("../binary/inputs/kinds.c"));
    scratch.run("clang-22", &["-g", "-gz=zlib", "-c", "a.c"]);
    let object = std::fs::read(scratch.path("a.o")).unwrap();
    let is_header =
        |bytes: &[u8]| bytes.starts_with(&[1, 0, 0, 0, 0, 0, 0, 0]) && bytes[24] == 0x78;
    let size_at = object.windows(25).position(is_header).unwrap() + 8;
    for size in [1, 1 << 20, 3 << 30, u64::MAX] {
        let mut object = object.clone();
        object[size_at..][..8].copy_from_slice(&size.to_le_bytes());
        scratch.write("a.o", object);
        assert_eq!(dbgkeep(&scratch, "coverage a.o").code, Some(2), "{size}");
    }
}

fn run_all(shapes: &str, commands: &[&str], write: impl Fn(&Scratch, &str)) {
    let is_thorough = std::env::var_os("DBGKEEP_EVERY_COMMAND").is_some();
    for shape in shapes.split("=== ").skip(1) {
        let (title, pattern) = shape.split_once('\n').unwrap();
        let (name, strained) = title.split_once(": ").unwrap();
        let (strained, refusal) = strained.split_once(" says ").unwrap_or((strained, ""));
        eprintln!("{name}");
        let scratch = Scratch::new();
        write(
            &scratch,
            &expand(pattern, if is_thorough { 10_000 } else { 5_000 }),
        );
        let command = commands.iter().find(|it| it.contains(strained)).unwrap();
        let finished = dbgkeep(&scratch, command);
        assert_eq!(
            finished.code == Some(2),
            !refusal.is_empty(),
            "{}",
            finished.stderr
        );
        assert!(finished.stderr.contains(refusal), "{}", finished.stderr);
        for other in commands.iter().filter(|it| is_thorough && *it != command) {
            dbgkeep(&scratch, other);
        }
    }
}

fn expand(pattern: &str, count: usize) -> String {
    const BASE: usize = 100_000;
    let copy = |text: &str, index: usize| {
        let numbers = [
            ("{I}", 0),
            ("{M}", BASE),
            ("{N}", BASE + 1),
            ("{O}", BASE + 2),
        ];
        (numbers.iter()).fold(text.to_owned(), |text, (mark, first)| {
            text.replace(mark, &(first + index).to_string())
        })
    };
    let pattern = pattern
        .replace("{LAST}", &(BASE + count).to_string())
        .replace("{END}", &(BASE + count + 1).to_string());
    let parts = pattern
        .split(['«', '»'])
        .zip([1, count].into_iter().cycle());
    parts
        .flat_map(|(text, times)| (0..times).map(move |index| copy(text, index)))
        .collect()
}

fn shared_metadata() -> &'static str {
    &EXAMPLE_PRELUDE[EXAMPLE_PRELUDE.find("declare void").unwrap()..]
}
