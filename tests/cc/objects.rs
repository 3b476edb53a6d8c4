//! What the writer must keep true in the sections that it does not rewrite.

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
