//! What the writer must keep true in the sections that it does not rewrite.

use dbgkeep_dwarf::edit::same_but_for_debug_info;
use dbgkeep_testkit::Scratch;

use crate::DBGKEEP;

/// The profile's relocations have no addends, and the repair adds a symbol before the global ones.
#[test]
fn a_call_graph_profile_names_the_same_functions() {
    let scratch = Scratch::new();
    let source = "volatile long seen;\n\
        __attribute__((noinline)) void leaf(long v) { seen = v; }\n\
        void hot(long a) { long k = a * 3; for (int i = 0; i < 1000; i++) leaf(k + i); }\n\
        __asm__(\".cg_profile hot, leaf, 100\");\n";
    scratch.write("a.c", source);
    let compile = ["clang-22", "-g", "-O2", "-c", "a.c"];
    scratch.run(DBGKEEP, &[&["cc", "--strict"], &compile[..]].concat());
    let said = scratch.run("llvm-readobj-22", &["--cg-profile", "--symbols", "a.o"]);
    for wanted in ["Name: .debug_info", "From: hot ", "To: leaf "] {
        assert!(said.contains(wanted), "{wanted}: {said}");
    }
}

#[test]
fn the_guard_sees_every_change_outside_the_debug_sections() {
    let scratch = Scratch::new();
    let base = ".globl f, g, h\nf: ret\ng: ret\nh: ret\n.addrsig\n.addrsig_sym f\n.cg_profile f, g, 1\n\
        .section .notes\n.byte 1\n.section .text.i,\"axG\",@progbits,i,comdat\nret\n.section .debug_info\n.byte 2\n";
    let assemble = |source: &str| {
        scratch.write("a.s", source);
        scratch.run("clang-22", &["-c", "a.s"]);
        std::fs::read(scratch.path("a.o")).unwrap()
    };
    let stock = assemble(base);
    for (old, new, is_same) in [
        // The new label shifts the numbers of the global symbols.
        (".byte 2", "label: .long label", true),
        (".byte 2", ".long undefined", false),
        (".byte 1", ".byte 3", false),
        (".addrsig_sym f", ".addrsig_sym g", false),
        ("f, g, 1", "f, h, 1", false),
        ("h: ret", ".hidden h\nh: ret", false),
        ("i,comdat", "j,comdat", false),
    ] {
        let changed = assemble(&base.replace(old, new));
        assert_eq!(
            same_but_for_debug_info(&stock, &changed).unwrap(),
            is_same,
            "{new}"
        );
    }
}
