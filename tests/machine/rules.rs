//! The machine-level rules.

use dbgkeep_testkit::Scratch;

use crate::{DBGKEEP, input, llc, run_our_pass};

const RULES: [&str; 4] = [
    "indirect-implicit-value",
    "machine-variable-in-wrong-function",
    "lost-at-scope-gap",
    "unproved-location",
];

/// Each finding of a machine-level rule, as its rule, function and variable.
fn findings(scratch: &Scratch, file: &str) -> Vec<String> {
    let finished = scratch.try_run(DBGKEEP, &["check", "--format", "json", file], b"");
    let report: serde_json::Value = serde_json::from_str(&finished.stdout).expect(&finished.stderr);
    let fields = |finding: &serde_json::Value| {
        ["rule", "function", "variable"].map(|key| finding[key].as_str().unwrap_or("-").to_owned())
    };
    let all = report["findings"].as_array().unwrap().iter().map(fields);
    all.filter(|[rule, ..]| RULES.contains(&&rule[..]))
        .map(|fields| fields.join(" "))
        .collect()
}

/// An example has a machine function's body, and then lines of IR.
fn as_mir(example: &str) -> String {
    let ir_start = example
        .find("\n!")
        .into_iter()
        .chain(example.find("\ndefine"))
        .min()
        .unwrap();
    let (body, ir) = example.split_at(ir_start);
    let indented = |text: &str| {
        text.lines()
            .map(|line| format!("  {line}\n"))
            .collect::<String>()
    };
    format!(
        "--- |\n{}...\n---\nname: f\nbody: |\n{}...\n",
        indented(ir.trim()),
        indented(body)
    )
}

#[test]
fn each_pages_example_has_its_fault_and_the_cure_does_not() {
    let scratch = Scratch::new();
    for rule in RULES {
        let example = dbgkeep_lint::find_rule(rule).unwrap().example().unwrap();
        scratch.write("bad.mir", as_mir(&example.bad));
        scratch.write("good.mir", as_mir(&example.good));
        let found = findings(&scratch, "bad.mir");
        assert!(
            matches!(&found[..], [only] if only.starts_with(&format!("{rule} f "))),
            "{rule}: {found:?}"
        );
        assert_eq!(findings(&scratch, "good.mir"), [""; 0]);
        scratch.run("llc-22", &["-run-pass=none", "bad.mir", "-o", "-"]);
    }
}

#[test]
fn a_gap_is_found_before_and_after_llvms_pass_but_not_after_ours() {
    let (scratch, ir) = (Scratch::new(), input("scope-gap.ll"));
    run_our_pass(&scratch, "-O0", &ir);
    llc(
        &scratch,
        &["-O0", "-stop-after=livedebugvalues", &ir, "-o", "llvm.mir"],
    );
    let lost = ["lost-at-scope-gap lost v", "lost-at-scope-gap in_entry v"];
    assert_eq!(findings(&scratch, "before.mir"), lost);
    assert_eq!(findings(&scratch, "llvm.mir"), lost);
    assert_eq!(findings(&scratch, "ours.mir"), [""; 0]);
}

#[test]
fn our_output_is_rejected_once_it_is_broken() {
    let scratch = Scratch::new();
    run_our_pass(&scratch, "-O0", &input("scope-gap.ll"));
    let text = scratch.read("ours.mir");
    let derived = text
        .lines()
        .find(|line| line.ends_with("; derived"))
        .unwrap();
    scratch.write(
        "broken.mir",
        text.replacen(derived, &derived.replace("$rsp", "$rbx"), 1),
    );
    assert_eq!(
        findings(&scratch, "broken.mir"),
        ["unproved-location lost v"]
    );
}

#[test]
fn damaged_mir_gets_a_position_and_status_2() {
    let scratch = Scratch::new();
    scratch.write("cut.mir", "name: f\nbody: |\n  bb.0:\n    JMP_1 %bb.4\n");
    for command in ["check", "opt"] {
        let finished = scratch.try_run(DBGKEEP, &[command, "cut.mir"], b"");
        assert_eq!(finished.code, Some(2));
        assert!(
            finished.stderr.contains("cut.mir:4:5"),
            "{}",
            finished.stderr
        );
    }
}
