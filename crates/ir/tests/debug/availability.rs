//! The analysis of where a variable is available, held against what gdb shows.
//!
//! Each case is the body of `f(1, 5, 6, p)`. gdb stops at the call that has `!dbg !9` and prints
//! `x.low`, the first half of `x`. Every value is used after the stop, so none is merely dead.

use dbgkeep_ir::debug::availability::{Availability, Unavailable};
use dbgkeep_ir::{InstId, text};
use dbgkeep_testkit::Scratch;

const MODULE: &str = r#"
target triple = "x86_64-unknown-linux-gnu"
define void @f(i1 %c, i64 %a, i64 %b, ptr %p) !dbg !4 {
BODY
  call void (...) @use(i64 %a, i64 %b, ptr %p), !dbg !8
  ret void, !dbg !8
}
declare void @use(...)
!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2, !3}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, isOptimized: true, emissionKind: FullDebug)
!1 = !DIFile(filename: "f.c", directory: "/")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = !{i32 7, !"debug-info-assignment-tracking", i1 TRACKED}
!4 = distinct !DISubprogram(name: "f", file: !1, line: 1, type: !5, unit: !0, spFlags: DISPFlagDefinition | DISPFlagOptimized, retainedNodes: !{!7})
!5 = !DISubroutineType(types: !{null})
!6 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!7 = !DILocalVariable(name: "x", scope: !4, file: !1, line: 2, type: !10)
!8 = !DILocation(line: 8, scope: !4)
!9 = !DILocation(line: 9, scope: !4)
!10 = !DICompositeType(tag: DW_TAG_structure_type, size: 64, elements: !{!11, !12})
!11 = !DIDerivedType(tag: DW_TAG_member, name: "low", baseType: !6, size: 32)
!12 = !DIDerivedType(tag: DW_TAG_member, name: "high", baseType: !6, size: 32, offset: 32)
!20 = distinct !DIAssignID()
!21 = distinct !DIAssignID()
!22 = distinct !DIAssignID()
"#;
const MAIN: &str = "void f(_Bool, long, long, long *); void use() {}
int main(void) { long held[2] = {5, 5}; f(1, 5, 6, held); }";

const STOP: &str = "call void (...) @use(), !dbg !9\n";
const SLOT: &str = "%slot = alloca i64, !DIAssignID !20
#dbg_assign(i1 poison, !7, !DIExpression(), !20, ptr %slot, !DIExpression(), !8)
call void (...) @use(ptr %slot), !dbg !8\n";

fn value(operand: &str) -> String {
    format!("#dbg_value(i64 {operand}, !7, !DIExpression(), !8)\n")
}

fn assign(operand: &str, id: u32) -> String {
    format!(
        "#dbg_assign(i64 {operand}, !7, !DIExpression(), !{id}, ptr %slot, !DIExpression(), !8)\n"
    )
}

fn stored(operand: &str, id: u32) -> String {
    format!(
        "store i64 {operand}, ptr %slot, !DIAssignID !{id}\n{}",
        assign(operand, id)
    )
}

/// Two paths, of which the first is taken, and a phi of these two values where they join.
fn diamond(left: &str, right: &str, [one, other]: [&str; 2]) -> String {
    format!(
        "br i1 %c, label %left, label %right
        left: call void (...) @use(i32 1), !dbg !8\n{left} br label %join
        right: call void (...) @use(ptr null, i32 2), !dbg !8\n{right} br label %join
        join: %phi = phi i64 [{one}, %left], [{other}, %right]
        {STOP} call void (...) @use(i64 %phi), !dbg !8"
    )
}

#[track_caller]
fn check(body: &str, expected: Result<(), Unavailable>) {
    // With assignment tracking, LLVM 22 drops the declares of all but stack slots.
    let is_tracked = body.contains("#dbg_assign").to_string();
    let source = MODULE.replace("BODY", body).replace("TRACKED", &is_tracked);
    let scratch = Scratch::new();
    scratch.write("f.ll", &source);
    scratch.write("main.c", MAIN);
    let flags = "-O2 -w -Xclang -disable-llvm-passes f.ll main.c";
    scratch.run("clang-22", &flags.split(' ').collect::<Vec<_>>());
    let printed = scratch.gdb("a.out", &["break f.c:9", "run", "print x.low"]);
    let shown = if expected.is_ok() {
        "5"
    } else {
        "<optimized out>"
    };
    assert!(printed.contains(&format!("$1 = {shown}\n")), "{printed}");

    let module = text::read(source.as_bytes()).unwrap();
    let (_, body) = module.definitions().next().unwrap();
    let is_stop = |&inst: &InstId| {
        body[inst]
            .location
            .is_some_and(|at| module.node(at).line() == 9)
    };
    let stop = body.insts().find(is_stop).unwrap();
    let records: Vec<_> = body.records().collect();
    let found = Availability::new(&module, body)
        .of_bit(&records, 0)
        .at(stop);
    assert_eq!(found.map(|_| ()), expected);
}

#[test]
fn a_phi_merges_the_registers_of_two_records() {
    check(&diamond(&value("%a"), &value("%b"), ["%a", "%b"]), Ok(()));
}

#[test]
fn a_phi_does_not_merge_constants() {
    let body = diamond(&value("5"), &value("6"), ["5", "6"]);
    check(&body, Err(Unavailable::Unmerged));
    let body = diamond(&value("%a"), &value("6"), ["%a", "6"]);
    check(&body, Err(Unavailable::Unmerged));
}

#[test]
fn one_constant_on_all_paths_needs_no_phi() {
    check(&diamond(&value("5"), &value("5"), ["%a", "%b"]), Ok(()));
}

#[test]
fn every_path_needs_a_record() {
    let body = diamond(&value("%a"), "", ["%a", "%b"]);
    check(&body, Err(Unavailable::SomePaths));
    let body = diamond(&value("%a"), &value("poison"), ["%a", "%b"]);
    check(&body, Err(Unavailable::Killed));
}

#[test]
fn a_location_survives_a_loop_that_does_not_assign() {
    let body = format!(
        "{} br label %again
        again: {STOP} br i1 %c, label %done, label %again
        done:",
        value("%a")
    );
    check(&body, Ok(()));
}

#[test]
fn an_assign_means_memory_only_while_its_store_is_made() {
    let without_value = stored("%a", 21).replace("(i64 %a", "(i64 poison");
    check(&[SLOT, &without_value, STOP].concat(), Ok(()));
    let body = [SLOT, &assign("poison", 21), STOP].concat();
    check(&body, Err(Unavailable::Killed));
    check(&[SLOT, &assign("%a", 21), STOP].concat(), Ok(()));
}

#[test]
fn memory_on_one_path_does_not_merge_with_a_value_on_another() {
    let paths = diamond(&stored("%a", 21), &assign("%b", 22), ["%a", "%b"]);
    check(&[SLOT, &paths].concat(), Err(Unavailable::Unmerged));
}

#[test]
fn a_record_for_one_part_ends_the_value_of_the_whole_but_not_its_slot() {
    let high = "!DIExpression(DW_OP_LLVM_fragment, 32, 32), !";
    let of_high = |record: String| {
        record
            .replacen("i64", "i32", 1)
            .replacen("!DIExpression(), !", high, 1)
    };
    let body = [&value("%a"), &of_high(value("7")), STOP].concat();
    check(&body, Err(Unavailable::Overlapped));
    let body = [SLOT, &stored("%a", 21), &of_high(assign("7", 22)), STOP].concat();
    check(&body, Ok(()));
}

#[test]
fn a_declare_holds_wherever_its_address_exists() {
    let declare = |address: &str| format!("#dbg_declare(ptr {address}, !7, !DIExpression(), !8)\n");
    let slot =
        "%slot = alloca i64\n store i64 %a, ptr %slot\n call void (...) @use(ptr %slot), !dbg !8\n";
    check(&[slot, STOP, &declare("%slot")].concat(), Ok(()));
    check(&[STOP, &declare("%p")].concat(), Ok(()));
    let computed = "%q = call ptr asm sideeffect \"\", \"=r,0\"(ptr %p)\n";
    let kept = "call void (...) @use(ptr %q), !dbg !8";
    check(&[computed, STOP, &declare("%q"), kept].concat(), Ok(()));
    let body = [STOP, computed, &declare("%q"), kept].concat();
    check(&body, Err(Unavailable::NotYetComputed));
}

#[test]
fn a_record_waits_for_its_operand() {
    let sum = "%sum = call i64 asm sideeffect \"\", \"=r,0\"(i64 %a)\n";
    let kept = "call void (...) @use(i64 %sum), !dbg !8";
    let body = [&value("%sum"), STOP, sum, kept].concat();
    check(&body, Err(Unavailable::NotYetComputed));
    check(&[&value("%sum"), sum, STOP, kept].concat(), Ok(()));
}
