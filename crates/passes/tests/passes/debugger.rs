//! What gdb shows after the passes. `GDB_PROGRAMS=20` takes a larger sample.

use std::collections::BTreeMap;

use dbgkeep_testkit::Scratch;

use crate::csmith;
use crate::support::*;

fn link(scratch: &Scratch, ir: &str) {
    scratch.write("t.ll", ir);
    let flags = [
        "-O0",
        "-relocation-model=pic",
        "-filetype=obj",
        "t.ll",
        "-o",
        "t.o",
    ];
    scratch.run("llc-22", &flags);
    scratch.run("clang-22", &["t.o", "-o", "t"]);
}

/// Each readable scalar at each stop.
fn observe(scratch: &Scratch, ir: &str) -> BTreeMap<String, String> {
    link(scratch, ir);
    let output = scratch.gdb("./t", &["source probe.py"]);
    let seen = output
        .lines()
        .filter_map(|line| line.strip_prefix("SEEN ")?.split_once('='));
    seen.map(|(at, value)| (at.to_owned(), value.to_owned()))
        .collect()
}

fn wrong(seen: &BTreeMap<String, String>, truth: &BTreeMap<String, String>) -> Vec<String> {
    let wrong = seen
        .iter()
        .filter(|(at, value)| truth.get(*at).is_some_and(|it| it != *value));
    wrong.map(|(at, value)| format!("{at}={value}")).collect()
}

fn prepare_probe(scratch: &Scratch, ir: &str) {
    let definitions = ir.lines().filter(|line| line.starts_with("define"));
    let names = definitions.filter_map(|line| line.split(['@', '(']).nth(1));
    let helpers = names.filter(|name| name.starts_with("safe_") || name.starts_with("func_"));
    scratch.write("helpers", helpers.collect::<Vec<_>>().join("\n"));
    scratch.write("probe.py", include_str!("probe.py"));
}

#[test]
fn no_variable_is_wrong_and_as_many_are_readable_as_after_llvm() {
    let scratch = Scratch::new();
    let (mut all, mut ours, mut llvms, mut llvms_wrong) = (0, 0, 0, 0);
    let mut faults = Vec::new();
    for seed in 1..=count_from("GDB_PROGRAMS", 1) {
        csmith::generate(&scratch, seed);
        // Junk in a variable that is not yet assigned would differ between builds.
        let ir = csmith::compile(&scratch, &["-g", "-ftrivial-auto-var-init=zero"]);
        if execute(&scratch, &ir, 1).is_none() {
            continue;
        }
        prepare_probe(&scratch, &ir);
        let truth = observe(&scratch, &ir);
        let by_llvm = observe(&scratch, &opt(&scratch, "22", "-passes=sroa,dce", &ir));
        let seen =
            ["sroa,dce", ALL_PASSES].map(|passes| observe(&scratch, &transform(&ir, passes)));
        faults.extend(
            seen.iter()
                .flat_map(|it| wrong(it, &truth))
                .map(|it| (seed, it)),
        );
        (all, ours, llvms) = (
            all + truth.len(),
            ours + seen[0].len(),
            llvms + by_llvm.len(),
        );
        llvms_wrong += wrong(&by_llvm, &truth).len();
        println!(
            "to seed {seed}: of {all} values, {ours} readable and {} wrong; LLVM {llvms} and {llvms_wrong}",
            faults.len()
        );
    }
    assert_eq!(faults, []);
    assert!(llvms > 0 && ours >= llvms, "{ours} readable, LLVM {llvms}");
}

#[test]
fn the_probe_catches_a_record_that_is_missing() {
    let scratch = Scratch::new();
    let source =
        "void func_1(void) {}\nint main(void) {\nint x = 1;\nfunc_1();\nx = 2;\nfunc_1();\n}";
    scratch.write("t.c", source);
    let ir = csmith::compile(&scratch, &["-g"]);
    prepare_probe(&scratch, &ir);
    let stale = transform(&ir, "sroa").replace("#dbg_value(i32 2", "; ");
    let (seen, truth) = (observe(&scratch, &stale), observe(&scratch, &ir));
    assert_eq!(wrong(&seen, &truth), ["func_1#2 x@3=1"]);
}

#[test]
fn a_pointer_argument_is_readable_without_its_slot() {
    let scratch = Scratch::new();
    for ir in [
        include_str!("programs/before.opaque.ll"),
        include_str!("programs/before.typed.ll"),
    ] {
        let after = transform(ir, "pointer-args");
        // The collector's rule is that a derived pointer is never stored.
        assert!(
            !code_of(&after)
                .iter()
                .any(|it| it.contains("alloca") || it.contains("store"))
        );
        assert!(
            after
                .replace("metadata ", "")
                .contains("%s, !8, !DIExpression()"),
            "{after}"
        );
        link(&scratch, &after);
        let output = scratch.gdb("./t", &["break probe", "run", "up", "print s"]);
        assert!(output.contains("{lo = 3, hi = 10}"), "{output}");
    }
}

#[test]
fn both_pieces_of_a_tagged_variable_are_readable() {
    let after = transform(include_str!("programs/split.ll"), "sroa");
    assert!(after.contains("DW_OP_LLVM_tag_offset, 128, DW_OP_deref, DW_OP_LLVM_fragment, 0, 64"));
    assert!(
        after.contains("i64 %b, metadata !7, metadata !DIExpression(DW_OP_LLVM_fragment, 64, 64)")
    );
    let main = "define i32 @main() {\n call i64 @f(i64 3, i64 10)\n ret i32 0\n}\ndefine void @probe() {\n ret void\n}\n";
    let stopping = after.replace("  ret i64", "  call void @probe(), !dbg !6\n  ret i64");
    let scratch = Scratch::new();
    link(&scratch, &(stopping + main));
    let output = scratch.gdb("./t", &["break probe", "run", "up", "print/x pair"]);
    assert!(output.contains("= 0xa0000000000000003"), "{output}");
}
