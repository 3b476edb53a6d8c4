//! What the rules find in real output, and where they must stay silent.

use dbgkeep_lint::{EXAMPLE_PRELUDE, Options, Safety};
use dbgkeep_testkit::Scratch;

use crate::{check, check_with, complaint, dbgkeep, fix, input, summaries};

#[test]
fn real_output_has_exactly_its_known_faults() {
    let slot = |function: &str, other: &str| {
        vec![
            format!("gc-argument-slot {function} s"),
            format!("gc-derived-store {function}"),
            other.to_owned(),
        ]
    };
    let faults = |faults: &[&str]| faults.iter().map(|it| it.to_string()).collect::<Vec<_>>();
    for (name, expected) in [
        (
            "ramp.clang16",
            faults(&[
                "stale-parameter _Z5tallyi start",
                "declare-in-narrow-scope _Z5tallyi total",
            ]),
        ),
        ("ramp.clang22", faults(&["stale-parameter _Z5tallyi start"])),
        ("frame-index", faults(&["bare-tag-offset f address"])),
        ("before.opaque", slot("width", "located-prologue width")),
        ("before.typed", slot("width", "located-prologue width")),
        (
            "julia-1.1-width-raw",
            slot("julia_width_12249", "wrong-element"),
        ),
        ("julia-1.1-peek-raw", faults(&["wrong-element"])),
    ] {
        assert_eq!(
            summaries(&check(&input(&format!("reference/{name}.ll")))),
            expected,
            "{name}"
        );
    }
    for name in [
        "after.opaque",
        "after.typed",
        "julia-1.12-peek-raw",
        "julia-1.12-width-raw",
        "julia-1.12-width-opt",
        "stack.aarch64.O0",
        "stack.aarch64.O2",
    ] {
        assert_eq!(
            summaries(&check(&input(&format!("reference/{name}.ll")))),
            [""; 0],
            "{name}"
        );
    }
}

#[test]
fn every_fault_of_a_young_front_end_is_reported_at_once_and_repaired() {
    let ir = input("front-end/no_version_flag.ll")
        .replace("@twice(i32 %v), !dbg !23", "@twice(i32 %v)")
        .replace("!DIExpression()", "!DIExpression(DW_OP_deref)")
        .replace("\"amount\", scope: !20", "\"amount\", scope: !10")
        .replace("line: 7, scope: !20", "line: 7, scope: !10");
    let expected = [
        "variable-in-wrong-function main amount",
        "extra-deref main amount",
        "call-without-location main",
        "location-in-wrong-function main",
        "bad-version-flag",
    ];
    assert_eq!(summaries(&check(&ir)), expected);
    assert_eq!(
        summaries(&check(&fix(&ir, Safety::Safe))),
        [expected[0], expected[3]]
    );
    assert_eq!(complaint("opt-22", &fix(&ir, Safety::Unsafe)), "");
}

#[test]
fn a_location_that_two_functions_share_is_moved_only_in_the_wrong_one() {
    let ir = input("front-end/good.ll").replace("ret i32 %z, !dbg !24", "ret i32 %z, !dbg !11");
    let fixed = fix(&ir, Safety::Unsafe);
    assert!(fixed.contains("ret i32 %r, !dbg !11") && !fixed.contains("ret i32 %z, !dbg !11"));
    assert_eq!(complaint("opt-22", &fixed), "");
}

#[test]
fn typed_pointers_stay_typed_for_llvm_14() {
    let fixed = fix(&input("reference/before.typed.ll"), Safety::Unsafe);
    assert!(
        fixed.contains("addrspace(11)* %s, metadata !8, metadata !DIExpression())"),
        "{fixed}"
    );
}

const TYPES: &str = r#"
!20 = !DIBasicType(name: "long", size: 64, encoding: DW_ATE_signed)
!21 = !DICompositeType(tag: DW_TAG_structure_type, size: 64, elements: !{!22, !23})
!22 = !DIDerivedType(tag: DW_TAG_member, name: "a", baseType: !4, size: 32)
!23 = !DIDerivedType(tag: DW_TAG_member, name: "b", baseType: !4, size: 32, offset: 32)
!24 = !DIBasicType(name: "bool", size: 8, encoding: DW_ATE_boolean)
!25 = !DIBasicType(name: "long double", size: 128, encoding: DW_ATE_float)
!26 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !25)
!27 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !4, size: 64)
!30 = !DILocalVariable(name: "long", scope: !5, type: !20)
!31 = !DILocalVariable(name: "pair", scope: !5, type: !21)
!34 = !DILocalVariable(name: "bool", scope: !5, type: !24)
!35 = !DILocalVariable(name: "long_double", scope: !5, type: !25)
!36 = !DILocalVariable(name: "sizeless", scope: !5, type: !26)
!37 = !DILocalVariable(name: "pointer", scope: !5, type: !27)
!38 = !DILocalVariable(name: "parameter", arg: 1, scope: !5, type: !4)
"#;

/// The rules that fire on a function with these lines. `VALUE(operand, variable, operators)` is a record.
fn rules_on(lines: &str) -> Vec<&'static str> {
    let expand = |line: &str| match line
        .split_once('(')
        .filter(|it| ["VALUE", "DECLARE"].contains(&it.0))
    {
        Some((kind, rest)) => {
            let parts: Vec<&str> = rest.trim_end_matches(')').splitn(3, ", ").collect();
            format!(
                "#dbg_{}({}, {}, !DIExpression({}), !6)\n",
                kind.to_lowercase(),
                parts[0],
                parts[1],
                parts.get(2).unwrap_or(&"")
            )
        }
        None => format!("{line}\n"),
    };
    let body: String = lines.split("; ").map(expand).collect();
    let shared = &EXAMPLE_PRELUDE[EXAMPLE_PRELUDE.find("declare void").unwrap()..];
    let shared = shared.replace("spFlags", "scopeLine: 1, spFlags");
    let arguments = "ptr %p, i64 %w, i32 %a, i32 %b, i1 %flag, x86_fp80 %real";
    let ir = format!(
        "define void @f({arguments}) !dbg !5 {{\n{body}ret void, !dbg !6\n}}\n{shared}{TYPES}"
    );
    assert_eq!(complaint("llvm-as-22", &ir), "", "{lines}");
    check(&ir).iter().map(|it| it.rule.name()).collect()
}

#[test]
fn what_a_correct_compiler_may_mean_is_not_a_fault() {
    for lines in [
        "%s = alloca ptr; store ptr %p, ptr %s; DECLARE(ptr %s, !30, DW_OP_deref)",
        "%s = alloca [8 x i8]; call void @use(ptr %s); DECLARE(ptr %s, !30, DW_OP_deref)",
        "%s = alloca i64; %i = ptrtoint ptr %p to i64; store i64 %i, ptr %s; DECLARE(ptr %s, !30, DW_OP_deref)",
        "%q = load ptr, ptr %p; DECLARE(ptr %p, !31, DW_OP_deref)",
        "VALUE(i64 %w, !7, DW_OP_plus_uconst, 8, DW_OP_deref)",
        "VALUE(ptr %p, !7, DW_OP_plus_uconst, 8)",
        "VALUE(i32 5, !7, DW_OP_plus_uconst, 1)",
        "VALUE(i32 %a, !31, DW_OP_plus_uconst, 1, DW_OP_stack_value, DW_OP_LLVM_fragment, 32, 32)",
        "VALUE(i32 %a, !30, DW_OP_plus_uconst, 1, DW_OP_stack_value, DW_OP_LLVM_fragment, 0, 32); VALUE(i32 %b, !30, DW_OP_LLVM_fragment, 32, 32)",
        "VALUE(i64 %w, !30, DW_OP_constu, 32, DW_OP_shr, DW_OP_stack_value, DW_OP_LLVM_fragment, 32, 32)",
        "VALUE(i1 %flag, !34); VALUE(x86_fp80 %real, !35); VALUE(ptr %p, !36); VALUE(i32 0, !30)",
        "%s = alloca i32, i32 2; DECLARE(ptr %s, !30)",
        "%s = alloca i32; %t = alloca i32; DECLARE(ptr %s, !31, DW_OP_LLVM_fragment, 0, 32); DECLARE(ptr %t, !31, DW_OP_LLVM_fragment, 32, 32)",
        "%s = alloca i32; DECLARE(ptr %s, !38); DECLARE(ptr %s, !38)",
        "%s = alloca i32; VALUE(ptr %s, !7, DW_OP_LLVM_tag_offset, 1, DW_OP_deref)",
    ] {
        assert_eq!(rules_on(lines), [""; 0], "{lines}");
    }
}

#[test]
fn each_form_of_a_fault_is_found() {
    for (rule, lines) in [
        (
            "extra-deref",
            "%s = alloca i64; store i64 %w, ptr %s; DECLARE(ptr %s, !30, DW_OP_deref)",
        ),
        (
            "extra-deref",
            "%s = alloca { i32, i32 }; DECLARE(ptr %s, !31, DW_OP_deref)",
        ),
        (
            "extra-deref",
            "%v = load i32, ptr %p; DECLARE(ptr %p, !7, DW_OP_deref)",
        ),
        ("extra-deref", "VALUE(i32 %a, !7, DW_OP_deref)"),
        ("value-read-as-address", "DECLARE(i32 %a, !7)"),
        (
            "value-read-as-address",
            "VALUE(i64 %w, !30, DW_OP_constu, 2, DW_OP_mul)",
        ),
        (
            "value-read-as-address",
            "store i32 %a, ptr %p; VALUE(ptr %p, !7, DW_OP_deref, DW_OP_plus_uconst, 4)",
        ),
        (
            "unsplittable-fragment",
            "VALUE(i32 %a, !30, DW_OP_plus_uconst, 1, DW_OP_stack_value, DW_OP_LLVM_fragment, 32, 32)",
        ),
        ("value-too-small", "VALUE(i32 %a, !30)"),
        (
            "slot-too-small",
            "%s = alloca i64; DECLARE(ptr %s, !30, DW_OP_plus_uconst, 4)",
        ),
        (
            "overlapping-declares",
            "%s = alloca i64; %t = alloca i32; DECLARE(ptr %s, !31); DECLARE(ptr %t, !31, DW_OP_LLVM_fragment, 32, 32)",
        ),
        (
            "overlapping-declares",
            "%s = alloca i32; DECLARE(ptr %s, !38); br label %n; n:; store i32 1, ptr %s; DECLARE(ptr %p, !38)",
        ),
        (
            "stale-parameter",
            "%s = alloca i32; %t = alloca i32; DECLARE(ptr %s, !38); DECLARE(ptr %t, !38); store i32 %a, ptr %t",
        ),
    ] {
        assert_eq!(rules_on(lines), [rule], "{lines}");
    }
}

#[test]
fn a_variable_that_is_lost_only_at_its_closing_brace_is_not_reported() {
    let source = "void use(int *);\n\
                  void f(int n) { for (int i = 1; i < n; i++) { if (i & 1) { int a[i]; use(a); if (n > 5) return; use(a); } else use(0); } }";
    let args = ["-g", "-S", "-emit-llvm", "-xc", "-", "-o", "-"];
    let ir = Scratch::new()
        .try_run("clang-22", &args, source.as_bytes())
        .stdout;
    assert!(ir.contains("stackrestore"));
    assert_eq!(summaries(&check(&ir)), [""; 0]);
}

#[test]
fn records_that_llvm_drops_unread_and_old_spellings_are_valid() {
    let declare = "declare void @llvm.dbg.value(metadata, metadata, metadata)";
    let call =
        |operands: &str| format!("call void @llvm.dbg.value({operands}, metadata !DIExpression())");
    let unversioned = format!(
        "define void @f() {{\n{}\nret void\n}}\n{declare}",
        call("metadata i32 0, metadata !{}")
    );
    let record = "#dbg_value(i32 0, !7, !DIExpression(), !6)";
    let old_undef = EXAMPLE_PRELUDE.replace(
        record,
        &(call("metadata !{null}, metadata !7") + ", !dbg !6"),
    ) + declare;
    let odd_assign_id = EXAMPLE_PRELUDE.replace(
        record,
        "%slot = alloca i32, !DIAssignID !DIExpression(DW_OP_swap)",
    );
    for ir in [unversioned, old_undef, odd_assign_id] {
        assert_eq!(complaint("llvm-as-22", &ir), "");
        assert_eq!(summaries(&check(&ir)), [""; 0]);
    }
}

#[test]
fn a_value_call_with_the_offset_of_llvm_5_is_a_record() {
    let call = "call void @llvm.dbg.value(metadata i8 %a, i64 0, metadata !7, metadata !DIExpression()), !dbg !6";
    let ir = EXAMPLE_PRELUDE
        .replace("#dbg_value(i32 0, !7, !DIExpression(), !6)", call)
        .replace("@f()", "@f(i8 %a)")
        + "declare void @llvm.dbg.value(metadata, i64, metadata, metadata)";
    assert_eq!(summaries(&check(&ir)), ["value-too-small f x"]);
    assert!(fix(&ir, Safety::Safe).contains(call));
}

#[test]
fn gc_rules_need_julias_layout_or_their_name() {
    let ir = "define void @f(ptr addrspace(10) %p) {\n %q = getelementptr i8, ptr addrspace(10) %p, i64 8\n\
              %i = ptrtoint ptr addrspace(10) %p to i64\n ret void\n}";
    let julia = format!("target datalayout = \"ni:10:11:12:13\"\n{ir}");
    let found = |selected: &str, ir: &str| {
        summaries(&check_with(
            Options::default().select(selected).unwrap(),
            ir,
        ))
    };
    assert_eq!(summaries(&check(ir)), [""; 0]);
    assert_eq!(found("all", ir), [""; 0]);
    assert_eq!(found("gc", ir), ["gc-integer-cast f"]);
    assert_eq!(summaries(&check(&julia)), ["gc-integer-cast f"]);
    assert_eq!(
        found("all", &julia),
        ["gc-tracked-gep f", "gc-integer-cast f"]
    );
}

fn locations_outside(scratch: &Scratch, compiler: &str, flags: &[&str]) -> String {
    scratch.run(
        compiler,
        &[&["-g", "-O2", "-S", "-emit-llvm", "-o", "a.ll"], flags].concat(),
    );
    dbgkeep(
        scratch,
        &["check", "a.ll", "--select", "location-outside-file"],
    )
    .stdout
}

#[test]
fn a_merged_location_from_clang_19_is_outside_its_file() {
    let scratch = Scratch::new();
    for name in ["pick.c", "up.inc", "down.inc", "wrap.inc", "twin.inc"] {
        scratch.write(name, input(&format!("reference/{name}")));
    }
    assert!(locations_outside(&scratch, "clang-22", &["pick.c"]).starts_with("No faults"));
    assert!(
        locations_outside(&scratch, "clang-19", &["pick.c", "-gdwarf-4"])
            .contains("pick.c:70:7, but the file has 37 lines")
    );
    let found = locations_outside(&scratch, "clang-19", &["pick.c"]);
    assert!(
        found.contains("`@twice`")
            && found.contains("`@clash`")
            && found.contains("Found 2 warnings"),
        "{found}"
    );
    dbgkeep(&scratch, &["fix", "a.ll", "-o", "fixed.ll"]);
    assert_eq!(dbgkeep(&scratch, &["check", "fixed.ll"]).code, Some(0));
    scratch.write("pick.c", "// Edited since.\n");
    assert_eq!(dbgkeep(&scratch, &["check", "a.ll"]).code, Some(0));
}

#[test]
fn lines_from_a_line_directive_are_inside_their_file() {
    let scratch = Scratch::new();
    scratch.write("grammar.y", "%%\n");
    for directive in [
        "#line 900",
        "# 900 \"a.c\"",
        "#line 900 \"grammar.y\"",
        "#define N 900\n#line N",
        "#line 1",
    ] {
        scratch.write(
            "a.c",
            format!("int f(int x) {{\n{directive}\n                       return x * 3;\n}}\n"),
        );
        for version in ["-gdwarf-4", "-gdwarf-5"] {
            let found = locations_outside(&scratch, "clang-19", &["a.c", version]);
            assert!(found.starts_with("No faults"), "{directive}: {found}");
        }
    }
}

#[test]
fn a_declare_in_the_wrong_function_is_not_widened() {
    let is_ours = |rule: &&dbgkeep_lint::Rule| rule.name() == "declare-in-narrow-scope";
    let example = dbgkeep_lint::rules().find(is_ours).unwrap().example();
    let ir = (example.unwrap().bad).replace("!DILexicalBlock(", "!DISubprogram(name: \"g\", ");
    let faults = summaries(&check(&fix(&ir, Safety::Safe)));
    assert!(
        !faults.is_empty() && faults.iter().all(|it| it.contains("wrong-function")),
        "{faults:?}"
    );
}

#[test]
fn a_record_is_not_moved_behind_a_phi_that_is_out_of_place() {
    let ir = EXAMPLE_PRELUDE
        .replace(
            "    #dbg_value",
            "br label %next\nnext:\n%slot = alloca i8\n#dbg_value",
        )
        .replace("  ret void", "%late = phi i8 [ 0, %0 ]\nret void");
    let left = check(&fix(&ir, Safety::Unsafe));
    assert!(
        matches!(&left[..], [only] if only.fix().is_none()),
        "{left:?}"
    );
}
