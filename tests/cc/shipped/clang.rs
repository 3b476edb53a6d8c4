//! The ways in which C is compiled, linked and shipped.

use std::fs;

use dbgkeep_dwarf::edit::same_but_for_debug_info;
use dbgkeep_testkit::Scratch;

use super::{IN_INVOICE, build, project, repair};
use crate::shell::{shell, succeeds};

const LLD: &str = "-fuse-ld=lld";

fn errors(scratch: &Scratch, file: &str) -> usize {
    let said = scratch
        .try_run("llvm-dwarfdump-22", &["--verify", file], b"")
        .stdout;
    said.matches("error: ").count()
}

#[track_caller]
fn assert_shows_net(scratch: &Scratch, program: &str) {
    let said = scratch.gdb(program, &IN_INVOICE);
    assert!(
        said.contains("net = 18\n") && said.contains("dead = 103\n"),
        "{said}"
    );
    assert!(said.contains("pair = {low = 2, high = 3}"), "{said}");
}

#[test]
fn every_kind_of_build_gets_its_values_back_and_keeps_its_code() {
    for (flags, link_flags) in [
        ("", ""),
        ("-fno-pic -gdwarf-4 -gpubnames", "-no-pie"),
        (
            "-fno-plt -gpubnames -gz -gdwarf-aranges -fdebug-types-section",
            LLD,
        ),
        (
            "-ffunction-sections -fdata-sections",
            "-fuse-ld=lld -Wl,--gc-sections,--icf=all,-z,pack-relative-relocs",
        ),
        ("-flto=thin", LLD),
        ("-flto", LLD),
        ("-gsplit-dwarf", "-fuse-ld=lld -Wl,--gdb-index"),
        ("-gsplit-dwarf -gdwarf-4", ""),
        ("-gsplit-dwarf -flto", LLD),
    ] {
        let scratch = project();
        build(&scratch, flags, link_flags);
        let summary = repair(&scratch, "app -o better");
        assert_eq!(summary["skipped"], serde_json::json!([]), "{flags}");
        let [stock, better] = ["app", "better"].map(|it| fs::read(scratch.path(it)).unwrap());
        assert!(same_but_for_debug_info(&stock, &better).unwrap(), "{flags}");
        assert!(
            errors(&scratch, "better") <= errors(&scratch, "app"),
            "{flags}"
        );
        succeeds(&scratch, "rm -rf *.dwo app_dwo; ./better");
        assert_shows_net(&scratch, "better");
    }
}

#[test]
fn type_units_come_in_from_split_files_and_packages() {
    let source = "struct Sum { long total; Sum(long t) : total(t) {} };\nvolatile long in = 2;\n\
        __attribute__((noinline)) void note(long v) { in = v; }\n\
        __attribute__((noinline)) long work(long a, long b) {\n  Sum sum(a + 15 + b);\n  note(1);\n  return sum.total + in + 4;\n}\n\
        int main() { return !work(in, in); }\n";
    for (version, pack) in [(5, "llvm-dwp-22 a.dwo -o app.dwp; rm a.dwo"), (4, "true")] {
        let scratch = Scratch::new();
        scratch.write("a.cc", source);
        let compile =
            format!("clang++-22 -O2 -gdwarf-{version} -gsplit-dwarf -fdebug-types-section -c a.cc");
        succeeds(
            &scratch,
            &format!("{compile}; clang++-22 {LLD} a.o -o app; {pack}"),
        );
        repair(&scratch, &format!("app --in-place -- {compile}"));
        succeeds(&scratch, "rm -f a.dwo app.dwp");
        assert_eq!(errors(&scratch, "app"), 0);
        let said = scratch.gdb("app", &IN_INVOICE);
        assert!(said.contains("sum = {total = 19}"), "{said}");
    }
}

#[test]
fn link_time_optimisation_may_leave_a_constructor_only_its_alias() {
    let scratch = Scratch::new();
    let class = "struct Sum { long total; Sum(long, long); };\nvoid note(long);\nextern volatile long in;\n";
    scratch.write("a.cc", format!("{class}__attribute__((noinline)) Sum::Sum(long a, long b) {{\n  long net = a + 15 + b;\n  note(1);\n  total = net + in + 4;\n}}\n"));
    scratch.write("b.cc", format!("{class}volatile long in = 2;\n__attribute__((noinline)) void note(long v) {{ in = v; }}\nint main() {{ return !Sum(in, in).total; }}\n"));
    let build = format!("clang++-22 -g -O2 -flto {LLD} a.cc b.cc -o app");
    succeeds(&scratch, &build);
    assert_eq!(
        repair(&scratch, &format!("app --in-place -- {build}"))["skipped_functions"],
        0
    );
    let said = scratch.gdb("app", &IN_INVOICE);
    assert!(said.contains("net = 19"), "{said}");
}

#[test]
fn a_later_unit_of_a_link_time_object_may_start_with_a_long_abbreviation_code() {
    let scratch = Scratch::new();
    let shared = "long sum(int, long);\nvoid note(long);\nextern volatile long in;\n";
    // The library's types use up the codes of one byte.
    let library = "#include <functional>\n#include <map>\n#include <string>\nstd::map<std::string, std::function<int()>> table;\n";
    scratch.write("a.cc", format!("{shared}{library}volatile long in = 2;\n__attribute__((noinline)) void note(long v) {{ in = v; }}\nint main() {{ table[\"a\"] = [] {{ return 1; }}; return !sum(in, in); }}\n"));
    scratch.write("b.cc", format!("{shared}__attribute__((noinline)) long sum(int a, long b) {{\n  long wide = a;\n  long net = b + 15 + b;\n  note(1);\n  in = (unsigned)a;\n  return net + in + 4;\n}}\n"));
    let build = format!("clang++-22 -g -O2 -flto {LLD} a.cc b.cc -o app");
    succeeds(&scratch, &build);
    repair(&scratch, &format!("app -o ours -- {build}"));
    for file in ["app", "ours"] {
        let long = "grep 'DW_TAG_compile_unit .[0-9][0-9][0-9]'";
        succeeds(&scratch, &format!("llvm-dwarfdump-22 -v {file} | {long}"));
    }
    assert_eq!(errors(&scratch, "ours"), errors(&scratch, "app"));
    let said = scratch.gdb("ours", &IN_INVOICE);
    assert!(
        said.contains("wide = 2") && said.contains("net = 19"),
        "{said}"
    );
}

#[test]
fn a_shared_library_keeps_the_units_of_other_compilers() {
    let scratch = project();
    // gcc describes `p` by the offset of the entry of `x`, and its unit moves.
    scratch.write("other.c", "void note(long);\nstatic inline void use(int *p) { note(*p); note(0); }\nvoid other(int a) { int x = a + 1; use(&x); }\n");
    super::write_database(&scratch, "-fPIC");
    let link = "clang-22 -shared sum.o other.o -o libsum.so; clang-22 main.o -L. -lsum -Wl,-rpath,$PWD -o app";
    succeeds(
        &scratch,
        &format!("clang-22 -g -O2 -fPIC -c sum.c main.c; gcc -g -O2 -fPIC -c other.c; {link}"),
    );
    let target = || {
        let pointer = "llvm-dwarfdump-22 libsum.so | grep -o 'implicit_pointer 0x[0-9a-f]*' | head -1 | cut -d' ' -f2";
        succeeds(
            &scratch,
            &format!(
                "at=$({pointer}); echo $at >&2; llvm-dwarfdump-22 --debug-info=$at libsum.so >&2"
            ),
        )
    };
    let before = target();
    repair(&scratch, "libsum.so --in-place");
    let after = target();
    assert!(
        before != after && after.contains("DW_AT_name\t(\"x\")"),
        "{after}"
    );
    assert_shows_net(&scratch, "app");

    // A second repair finds nothing to do.
    succeeds(
        &scratch,
        "$0 repair libsum.so -o again | grep 'repaired before'; cmp again libsum.so",
    );
}

#[test]
fn a_core_of_the_stripped_binary_opens_with_the_debug_file() {
    let scratch = project();
    build(&scratch, "", "-Wl,--build-id");
    succeeds(
        &scratch,
        "objcopy --only-keep-debug app linked.debug; objcopy --strip-all --add-gnu-debuglink=linked.debug app shipped",
    );
    scratch.gdb("shipped", &["break note", "run", "generate-core-file core"]);
    let (gdb, lldb) = (
        ["core-file core", "up", "print dead"],
        [
            "target create shipped --core core",
            "up",
            "frame variable dead",
        ],
    );
    assert!(scratch.gdb("shipped", &gdb).contains("<optimized out>"));

    // The stripped binary knows its debug file by a checksum.
    repair(&scratch, "shipped --debug-file linked.debug");
    assert!(scratch.gdb("shipped", &gdb).contains("$1 = 103"));
    assert!(scratch.lldb("shipped", &lldb).contains("dead = 103"));

    fs::remove_file(scratch.path("linked.debug")).unwrap();
    repair(&scratch, "app --debug-file symbols/");
    let symbols = scratch.path("symbols").display().to_string();
    let said = scratch.gdb(
        "true",
        &[
            &[
                &*format!("set debug-file-directory {symbols}"),
                "file shipped",
            ],
            &gdb[..],
        ]
        .concat(),
    );
    assert!(said.contains("$1 = 103"), "{said}");
    let said = scratch.lldb(
        "true",
        &[
            &[
                "target delete",
                &*format!("settings set target.debug-file-search-paths {symbols}"),
            ],
            &lldb[..],
        ]
        .concat(),
    );
    assert!(said.contains("dead = 103"), "{said}");
}

#[test]
fn the_launcher_repairs_at_the_link_what_it_cannot_before() {
    for flags in ["-flto=thin", "-gsplit-dwarf", "-gsplit-dwarf -gdwarf-4"] {
        let scratch = project();
        let compiler = format!("clang-22 -g -O2 {flags}");
        scratch.write(
            "Makefile",
            format!("objects: sum.o main.o\n%.o: %.c\n\t$(LAUNCHER) {compiler} -c $<\n"),
        );
        let said = succeeds(&scratch, "make -s LAUNCHER=\"$0 cc --strict\"");
        assert_eq!(
            said.matches("run `dbgkeep repair`").count(),
            usize::from(flags != "-gsplit-dwarf"),
            "{said}"
        );
        succeeds(
            &scratch,
            &format!("llvm-ar-22 rc libsum.a sum.o; $CC {compiler} {LLD} main.o libsum.a -o app"),
        );
        assert_shows_net(&scratch, "app");
        succeeds(
            &scratch,
            &format!("$CC {compiler} {LLD} sum.c main.c -o whole"),
        );
        assert_shows_net(&scratch, "whole");
    }

    // Its records stand in for a description of the build.
    let scratch = project();
    let compiler = format!("clang-22 -g -O2 -flto {LLD}");
    succeeds(
        &scratch,
        &format!("$CC {compiler} -w -c sum.c main.c; {compiler} sum.o main.o -o app"),
    );
    repair(&scratch, "app --in-place");
    assert_shows_net(&scratch, "app");
}

#[test]
fn an_object_from_another_front_ends_ir_keeps_its_name_index() {
    let scratch = project();
    let emit = "clang-22 -g -O2 -gpubnames -S -emit-llvm -Xclang -disable-llvm-passes sum.c";
    let said = succeeds(
        &scratch,
        &format!(
            "{emit}; $CC clang-22 -g -O2 -c sum.ll; clang-22 -g -O2 {LLD} sum.o main.c -o app"
        ),
    );
    assert!(said.contains("functions skipped 0 of 2"), "{said}");
    assert_eq!(errors(&scratch, "app"), 0);
    assert_eq!(
        shell(
            &scratch,
            "llvm-dwarfdump-22 --find=invoice app | grep DW_TAG_subprogram"
        )
        .code,
        Some(0)
    );
}
