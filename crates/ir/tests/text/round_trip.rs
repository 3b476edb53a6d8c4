//! Valid text: every construct by hand, and what real compilers print.

use std::fs;
use std::path::PathBuf;

use dbgkeep_ir::{Flags, text};
use dbgkeep_testkit::{Scratch, files_in, repository_path};

use crate::reference::{check_fixed_point, check_round_trip, printed_by, rewrite, same};

pub fn fixtures(folder: &str, extension: &str) -> Vec<PathBuf> {
    files_in(
        &repository_path("crates/ir/tests/text").join(folder),
        extension,
    )
}

fn compile(compiler: &str, extension: &str, flags: &[&str]) -> String {
    let source = fixtures("sources", extension).remove(0);
    let args = [
        &[
            "-g",
            "-S",
            "-emit-llvm",
            "-o",
            "-",
            source.to_str().unwrap(),
        ],
        flags,
    ]
    .concat();
    Scratch::new().run(compiler, &args)
}

#[test]
fn every_construct_keeps_its_meaning() {
    for path in fixtures("syntax", "ll") {
        check_round_trip("opt-22", &fs::read(&path).unwrap())
            .unwrap_or_else(|error| panic!("{path:?}: {error}"));
    }
}

#[test]
fn what_clang_prints_comes_back_unchanged() {
    let builds: [(&str, &str, &[&str]); 9] = [
        ("clang-22", "c", &["-O0", "-fsanitize=address,undefined"]),
        (
            "clang-22",
            "c",
            &["-O2", "--target=aarch64-linux-gnu", "-fsanitize=hwaddress"],
        ),
        (
            "clang-22",
            "cpp",
            &[
                "-O2",
                "-fno-discard-value-names",
                "-Xclang",
                "-emit-llvm-uselists",
            ],
        ),
        (
            "clang-22",
            "cpp",
            &["-O0", "--target=x86_64-pc-windows-msvc"],
        ),
        ("clang-19", "c", &["-O3", "-ffast-math", "-fdebug-macro"]),
        (
            "clang-19",
            "cpp",
            &["-O1", "-mllvm", "-write-experimental-debuginfo=false"],
        ),
        ("clang-16", "c", &["-O2", "-Xclang", "-emit-llvm-uselists"]),
        ("clang-16", "c", &["-O2", "-Xclang", "-no-opaque-pointers"]),
        (
            "clang-16",
            "cpp",
            &["-O0", "-Xclang", "-no-opaque-pointers"],
        ),
    ];
    for (compiler, extension, flags) in builds {
        check_fixed_point(&compile(compiler, extension, flags))
            .unwrap_or_else(|error| panic!("{compiler} {flags:?}: {error}"));
    }
}

#[test]
fn what_rustc_prints_comes_back_with_its_comments() {
    let source = fixtures("sources", "rs").remove(0);
    let args = [
        "-g",
        "--edition=2021",
        "--crate-type=lib",
        "--emit=llvm-ir=-",
        source.to_str().unwrap(),
    ];
    let printed = Scratch::new().run("rustc", &args);
    assert!(printed.contains("\n; call "));
    same("the bytes", &printed, &rewrite(printed.as_bytes()).unwrap()).unwrap();
}

#[test]
fn julia_dumps_are_written_so_that_llvm_reads_them() {
    for path in fixtures("julia", "ll") {
        let input = fs::read_to_string(&path).unwrap();
        let renamed = input.replace(" variables: ", " retainedNodes: ");
        let output = printed_by("opt-22", &rewrite(input.as_bytes()).unwrap(), &[]).unwrap();
        assert_eq!(
            output,
            printed_by("opt-22", renamed.as_bytes(), &[]).unwrap(),
            "{path:?}"
        );
    }
}

#[test]
fn a_thin_lto_summary_is_kept() {
    let scratch = Scratch::new();
    let printed = compile("clang-22", "cpp", &["-O1", "-flto=thin"]);
    assert!(printed.contains("\n^1 = gv: "));
    let summary_of = |text: &[u8]| {
        scratch.write("in.ll", text);
        scratch.run("llvm-as-22", &["in.ll"]);
        scratch.run("llvm-dis-22", &["in.bc", "-o", "-"])
    };
    assert_eq!(
        summary_of(&rewrite(printed.as_bytes()).unwrap()),
        summary_of(printed.as_bytes())
    );
}

#[test]
fn the_number_of_threads_changes_nothing() {
    let function = |n| {
        format!(
            "define i32 @f{n}() {{\n  %x = call i32 @f{}(), !note !{n}\n  ret i32 {n}\n}}\n",
            n / 2
        )
    };
    let node = |n| {
        format!(
            "!{n} = !{{!\"node {n}\", ptr @f{n}, !{}, !DIExpression(DW_OP_deref)}}\n",
            (n * 7 + 1) % 8000
        )
    };
    let plain: String = (0..8000).map(function).chain((0..8000).map(node)).collect();
    // Here every place that looks fit for a cut is inside a string.
    let misleading = format!(
        "module asm \"{}\"\n@s = global [700000 x i8] c\"{}\"\n",
        "}\n".repeat(9),
        "}\n".repeat(350_000)
    );
    for input in [plain, misleading] {
        let with_threads = |threads| {
            let pool = rayon::ThreadPoolBuilder::new()
                .num_threads(threads)
                .build()
                .unwrap();
            let module = pool.install(|| text::read(input.as_bytes())).unwrap();
            let last = module
                .definitions()
                .last()
                .map(|(_, body)| format!("{body:?}"));
            (text::write(&module), last)
        };
        assert!(with_threads(1) == with_threads(4));
    }
}

#[test]
fn use_list_orders_last_until_uses_change() {
    let input = "@g = global i32 0\ndefine void @f(i32 %x) {\n  store i32 %x, ptr @g\n  store i32 %x, ptr @g\n  ret void\n  \
                 uselistorder i32 %x, { 1, 0 }\n}\nuselistorder ptr @g, { 1, 0 }\n";
    let mut module = text::read(input.as_bytes()).unwrap();
    let function = module.find_global(b"f").unwrap();
    let directives = |module: &_| {
        String::from_utf8(text::write(module))
            .unwrap()
            .matches(", { 1, 0 }")
            .count()
    };
    let first = module.body(function).unwrap().insts().next().unwrap();
    module.with_body(function, |_, body| body[first].flags = Flags::VOLATILE);
    assert_eq!(directives(&module), 2);
    module.with_body(function, |_, body| body.unlink_item(first));
    assert_eq!(directives(&module), 0);
}

#[test]
fn unknown_names_of_open_vocabularies_are_kept() {
    let input = "\ndeclare void @f(ptr from_the_future(8)) #0\n\nattributes #0 = { \"a\" }\nattributes #1 = { newer(on: 1) }\n\n\
                 !0 = !DIBasicType(tag: DW_TAG_novel, encoding: 200, flags: DIFlagPublic | DIFlagNovel)\n";
    same("the bytes", input, &rewrite(input.as_bytes()).unwrap()).unwrap();
}

#[test]
fn an_empty_module_stays_empty() {
    for input in ["", "\u{feff}", "; nothing\r\n"] {
        assert_eq!(rewrite(input.as_bytes()).unwrap(), b"");
    }
}
