//! The mistakes that the authors of front ends make most.

use dbgkeep_lint::Safety;
use dbgkeep_testkit::Scratch;
use serde_json::Value;

use crate::debuggers::{build_both, gdb_answers};
use crate::{check, dbgkeep, input, summaries};

#[test]
fn a_missing_field_or_attachment_is_found() {
    let sound = input("typical/sound.ll");
    assert_eq!(summaries(&check(&sound)), [""; 0]);
    let without_lines = sound.replace(", !dbg !8", "").replace(", !dbg !10", "");
    let edits = [
        (", type: !7", "", "missing-type"),
        ("FullDebug", "LineTablesOnly", "variables-not-emitted"),
        ("FullDebug", "NoDebug", "variables-not-emitted"),
        (", emissionKind: FullDebug", "", "variables-not-emitted"),
        ("size: 32, ", "", "type-contradicts-storage"),
        (", encoding: DW_ATE_signed", "", "bad-basic-type"),
        ("optnone !dbg !4", "optnone", "function-without-subprogram"),
        (&sound, &without_lines, "function-without-locations"),
        (
            "!DIExpression()",
            "!DIExpression(DW_OP_LLVM_implicit_pointer)",
            "unusable-expression",
        ),
    ];
    for (old, new, rule) in edits {
        let findings = check(&sound.replace(old, new));
        let rules: String = findings.iter().map(|it| it.rule.name()).collect();
        assert_eq!(rules, rule, "{old} => {new}");
    }
}

#[test]
fn gdb_shows_the_right_value_once_a_record_is_mended() {
    let cases = [
        "address-as-struct; value-too-small; toy.src:2; span; {from = 3, to = 9}",
        "declare-of-number; value-read-as-address; toy.src:2; twice; 42",
        "located-prologue; located-prologue; work; count; 42",
        "reference-parameter; pointer-declared-on-target; toy.src:2; target + 0; 42",
        "two-homes; overlapping-declares; toy.src:2; level; 42",
    ];
    for case in cases {
        let [name, rule, place, variable, right] = case.split("; ").collect::<Vec<_>>()[..] else {
            panic!("{case}");
        };
        let ir = input(&format!("typical/{name}.ll"));
        let rules: Vec<_> = check(&ir).iter().map(|it| it.rule.name()).collect();
        assert_eq!(rules, [rule]);
        let scratch = build_both(&ir, Safety::Unsafe);
        let session = format!("break {place}; run; p {variable}");
        assert_ne!(gdb_answers(&scratch, "before", &session), [right], "{name}");
        assert_eq!(gdb_answers(&scratch, "after", &session), [right], "{name}");
    }
}

#[test]
fn an_offset_that_may_be_a_fields_is_not_made_a_sum() {
    let scratch = Scratch::new();
    scratch.write("a.cpp", input("typical/bind_pair.cpp"));
    let flags = ["-std=c++20", "-g", "-O2", "-S", "-emit-llvm", "a.cpp"];
    scratch.run("clang++-16", &flags);
    dbgkeep(&scratch, &["fix", "--unsafe", "a.ll", "-o", "b.ll"]);
    let session = "break note; run; up; p cols";
    for (module, shown) in [("a.ll", "Cannot access"), ("b.ll", "<optimized out>")] {
        let flags = ["-O2", "-Xclang", "-disable-llvm-passes", module, "-o", "p"];
        scratch.run("clang++-16", &flags);
        assert_eq!(gdb_answers(&scratch, "p", session), [shown]);
    }
}

#[test]
fn julia_call3_takes_a_derived_pointer_first() {
    assert_eq!(summaries(&check(&input("typical/call3.ll"))), [""; 0]);
}

#[test]
fn sarif_doubles_braces_and_has_what_github_requires() {
    let scratch = Scratch::new();
    scratch.write("a.ll", input("typical/braces.ll"));
    let sarif = dbgkeep(&scratch, &["check", "a.ll", "--format", "sarif"]).stdout;
    let run = &serde_json::from_str::<Value>(&sarif).unwrap()["runs"][0];
    let result = &run["results"][0];
    let message = result["message"]["text"].as_str().unwrap();
    assert!(message.contains("main::{{closure#0}}::{{0}}"), "{message}");
    assert!(result["partialFingerprints"].is_object());
    for rule in run["tool"]["driver"]["rules"].as_array().unwrap() {
        for key in ["shortDescription", "fullDescription"] {
            let length = rule[key]["text"].as_str().unwrap().chars().count();
            assert!((1..=1024).contains(&length), "{}", rule["id"]);
        }
        assert!(rule["help"]["text"].is_string());
    }
}
