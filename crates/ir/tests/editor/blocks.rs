//! Edits of blocks and clones: LLVM's verifier judges the phis and the metadata.

use dbgkeep_ir::edit::{DebugLocation, Position, Remap};
use dbgkeep_ir::{Op, text};

use crate::{block, edited, inst, verified};

const LOOP: &str = r#"
define i32 @f(i32 %n, ptr %p) !dbg !3 {
entry:
  %slot = alloca i32
  switch i32 %n, label %head [ i32 0, label %exit  i32 1, label %exit ]
head:
  %i = phi i32 [ 0, %entry ], [ %next, %head ]
    #dbg_value(i32 %i, !5, !DIExpression(), !7)
  %next = add i32 %i, 1, !dbg !7
  %g = call i32 @f(i32 0, ptr %p), !dbg !7
  store i32 %i, ptr %slot, !DIAssignID !9
    #dbg_assign(i32 %i, !5, !DIExpression(), !9, ptr %slot, !DIExpression(), !7)
    #dbg_value(i32 %i, !11, !DIExpression(), !12)
  %more = icmp slt i32 %next, %n, !dbg !7
  br i1 %more, label %head, label %exit, !llvm.loop !8
exit:
  %r = phi i32 [ 7, %entry ], [ 7, %entry ], [ %next, %head ]
  ret i32 %r
}
!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C99, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "f.c", directory: ".")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "f", linkageName: "f", type: !13, spFlags: DISPFlagDefinition, unit: !0, retainedNodes: !{!5})
!4 = distinct !DILexicalBlock(scope: !3, file: !1, line: 2)
!5 = !DILocalVariable(name: "i", scope: !4, type: !6)
!6 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!7 = !DILocation(line: 3, scope: !4)
!8 = distinct !{!8, !7}
!9 = distinct !DIAssignID()
!10 = distinct !DISubprogram(name: "inlined", type: !13, spFlags: DISPFlagDefinition, unit: !0)
!11 = !DILocalVariable(name: "inner", scope: !10, type: !6)
!12 = !DILocation(line: 9, scope: !10, inlinedAt: !7)
!13 = !DISubroutineType(types: !{null})
"#;

#[test]
fn splitting_and_merging_a_loop_gives_it_back() {
    let unchanged = edited(LOOP, |_| {});
    let split = |editor: &mut dbgkeep_ir::edit::Editor<'_>| {
        editor.split_block(Position::BeforeRecords(inst(editor, "more")))
    };
    assert!(edited(LOOP, |editor| _ = split(editor)).contains("[ %next, %0 ]"));
    let merged = edited(LOOP, |editor| {
        let tail = split(editor);
        assert_eq!(editor.merge_into_predecessor(block(editor, "exit")), None);
        assert_eq!(
            editor.merge_into_predecessor(tail),
            Some(block(editor, "head"))
        );
    });
    assert_eq!(merged, unchanged);
}

#[test]
fn a_block_split_in_front_takes_the_phis_and_the_edges() {
    let output = edited(LOOP, |editor| {
        let front = editor.split_block_before(Position::AfterPhis(block(editor, "head")));
        editor.set_name(front, "front");
    });
    assert!(
        output.contains("br i1 %more, label %front, label %exit"),
        "{output}"
    );
}

#[test]
fn phis_have_one_entry_for_each_edge_after_any_change_of_edges() {
    let split = edited(LOOP, |editor| {
        _ = editor.split_edge(block(editor, "entry"), block(editor, "exit"))
    });
    assert!(
        split.contains("phi i32 [ 7, %0 ], [ %next, %head ]"),
        "{split}"
    );
    let redirected = edited(LOOP, |editor| {
        let [entry, head, exit] = ["entry", "head", "exit"].map(|name| block(editor, name));
        editor.redirect_edges(entry, exit, head);
    });
    assert_eq!(
        redirected.matches("[ 0, %entry ]").count(),
        3,
        "{redirected}"
    );
    let bypassed = edited(LOOP, |editor| {
        editor.replace_terminator(
            block(editor, "entry"),
            Op::Br,
            &[block(editor, "exit").into()],
        );
        editor.erase_unreachable_blocks();
    });
    assert!(bypassed.contains("phi i32 [ 7, %entry ]\n"), "{bypassed}");
}

#[test]
fn a_hoisted_call_gets_line_zero_and_anything_else_no_location() {
    let output = edited(LOOP, |editor| {
        let to = Position::BeforeTerminator(block(editor, "entry"));
        editor.move_to(inst(editor, "g"), to, DebugLocation::Drop);
        let next = inst(editor, "next");
        editor.move_to(next, Position::BeforeRecords(next), DebugLocation::Drop);
    });
    assert!(
        output.contains("!DILocation(line: 0, scope: !3)"),
        "{output}"
    );
    assert!(output.contains("add i32 %i, 1\n    #dbg_value"), "{output}");
}

#[test]
fn a_cloned_loop_is_a_new_assignment_and_feeds_the_exit() {
    let output = edited(LOOP, |editor| {
        let mut remap = Remap::new();
        editor.clone_blocks(&[block(editor, "head")], &mut remap);
        editor.set_name(remap.value(inst(editor, "next")), "copy");
    });
    assert!(output.contains("[ %next, %head ], [ %copy, %"), "{output}");
    assert_eq!(output.matches("distinct !DIAssignID()").count(), 2);
}

#[test]
fn a_cloned_range_takes_its_records_and_the_values_that_it_is_given() {
    let output = edited(LOOP, |editor| {
        let (next, mut remap) = (inst(editor, "next"), Remap::new());
        remap.set_value(inst(editor, "i"), inst(editor, "r"));
        let to = Position::AfterPhis(block(editor, "exit"));
        editor.clone_range(
            Position::BeforeRecords(next),
            Position::After(next),
            to,
            &mut remap,
        );
    });
    assert!(
        output.contains("#dbg_value(i32 %r, !5") && output.contains("add i32 %r, 1"),
        "{output}"
    );
}

#[test]
fn a_cloned_function_has_its_own_scopes_and_shares_types_and_inlined_functions() {
    let mut module = text::read(LOOP.as_bytes()).unwrap();
    module.clone_function(module.find_global(b"f").unwrap(), "g", &mut Remap::new());
    let output = verified(&module);
    let counts = [
        ("name: \"i\"", 2),
        ("DILexicalBlock", 2),
        ("inlinedAt", 2),
        ("distinct !{", 2),
    ];
    let shared = [
        ("name: \"inner\"", 1),
        ("DIBasicType", 1),
        ("linkageName: \"g\"", 1),
    ];
    for (text, count) in counts.into_iter().chain(shared) {
        assert_eq!(output.matches(text).count(), count, "{text} in {output}");
    }
}
