; Sound optimised IR: values in registers, pieces, a computed value, a variable behind a pointer, and an inlined call.
target triple = "x86_64-unknown-linux-gnu"
@span = global [2 x i64] [i64 3, i64 9]
@sink = global i64 0
define void @work(i64 %count, ptr %span, i32 %small) noinline !dbg !10 {
    #dbg_value(i64 %count, !20, !DIExpression(), !11)
    #dbg_value(ptr %span, !21, !DIExpression(DW_OP_deref), !11)
    #dbg_value(i32 %small, !22, !DIExpression(), !11)
  %twice = add i64 %count, %count, !dbg !12
    #dbg_value(i64 %count, !23, !DIExpression(DW_OP_LLVM_fragment, 0, 64), !12)
    #dbg_value(i64 %twice, !23, !DIExpression(DW_OP_LLVM_fragment, 64, 64), !12)
    #dbg_value(!DIArgList(i64 %count, i64 %twice), !24, !DIExpression(DW_OP_LLVM_arg, 0, DW_OP_LLVM_arg, 1, DW_OP_plus, DW_OP_stack_value), !12)
    #dbg_value(double 2.5, !25, !DIExpression(), !12)
    #dbg_value(i32 -7, !27, !DIExpression(), !12)
    #dbg_value(i64 %twice, !26, !DIExpression(), !14)
  call void @stop(), !dbg !14
  %first = load volatile i64, ptr %span, !dbg !15
  store volatile i64 %count, ptr @sink, !dbg !15
  store volatile i64 %twice, ptr @sink, !dbg !15
  store volatile i32 %small, ptr @sink, !dbg !15
  ret void, !dbg !15
}
declare void @stop()
module asm "stop: ret"
define void @start() {
  call void @work(i64 5000000000, ptr @span, i32 -3)
  unreachable
}
!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2, !4}
!0 = distinct !DICompileUnit(language: DW_LANG_C99, file: !1, isOptimized: true, emissionKind: FullDebug)
!1 = !DIFile(filename: "toy.src", directory: ".")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = !DISubroutineType(types: !{})
!4 = !{i32 7, !"Dwarf Version", i32 5}
!10 = distinct !DISubprogram(name: "work", file: !1, line: 1, type: !3, scopeLine: 1, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !0, retainedNodes: !17)
!11 = !DILocation(line: 0, scope: !10)
!12 = !DILocation(line: 2, scope: !10)
!13 = distinct !DILocation(line: 3, scope: !10)
!14 = !DILocation(line: 5, scope: !16, inlinedAt: !13)
!15 = !DILocation(line: 7, scope: !10)
!16 = distinct !DISubprogram(name: "helper", file: !1, line: 4, type: !3, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !0, retainedNodes: !18)
!17 = !{!20, !21, !22, !23}
!18 = !{!26}
!20 = !DILocalVariable(name: "count", arg: 1, scope: !10, type: !31)
!21 = !DILocalVariable(name: "span", arg: 2, scope: !10, type: !32)
!22 = !DILocalVariable(name: "small", arg: 3, scope: !10, type: !30)
!23 = !DILocalVariable(name: "pair", scope: !10, type: !32)
!24 = !DILocalVariable(name: "thrice", scope: !10, type: !31)
!25 = !DILocalVariable(name: "ratio", scope: !10, type: !36)
!26 = !DILocalVariable(name: "amount", arg: 1, scope: !16, type: !31)
!27 = !DILocalVariable(name: "step", scope: !10, type: !37)
!30 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!31 = !DIBasicType(name: "long", size: 64, encoding: DW_ATE_signed)
!32 = !DICompositeType(tag: DW_TAG_structure_type, name: "Span", size: 128, elements: !33)
!33 = !{!34, !35}
!34 = !DIDerivedType(tag: DW_TAG_member, name: "from", baseType: !31, size: 64)
!35 = !DIDerivedType(tag: DW_TAG_member, name: "to", baseType: !31, size: 64, offset: 64)
!36 = !DIBasicType(name: "double", size: 64, encoding: DW_ATE_float)
!37 = !DIDerivedType(tag: DW_TAG_typedef, name: "Step", baseType: !30)
