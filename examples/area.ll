; ModuleID = 'area.ll'
source_filename = "area.c"

define i32 @area(i32 %side) !dbg !3 {
entry:
    #dbg_value(i32 %side, !7, !DIExpression(), !8)
  %wider = add nsw i32 %side, 2, !dbg !9
    #dbg_value(i32 %wider, !10, !DIExpression(), !11)
  %square = mul nsw i32 %side, %side, !dbg !12
  ret i32 %square, !dbg !13
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}

!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, isOptimized: false, runtimeVersion: 0, emissionKind: FullDebug)
!1 = !DIFile(filename: "area.c", directory: ".")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "area", scope: !1, file: !1, line: 1, type: !4, scopeLine: 1, spFlags: DISPFlagDefinition, unit: !0)
!4 = !DISubroutineType(types: !5)
!5 = !{!6, !6}
!6 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!7 = !DILocalVariable(name: "side", arg: 1, scope: !3, file: !1, line: 1, type: !6)
!8 = !DILocation(line: 1, column: 14, scope: !3)
!9 = !DILocation(line: 2, column: 20, scope: !3)
!10 = !DILocalVariable(name: "wider", scope: !3, file: !1, line: 2, type: !6)
!11 = !DILocation(line: 2, column: 7, scope: !3)
!12 = !DILocation(line: 3, column: 15, scope: !3)
!13 = !DILocation(line: 3, column: 3, scope: !3)
