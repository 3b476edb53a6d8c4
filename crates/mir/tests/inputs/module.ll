define void @f() !dbg !5 {
  ret void
}
declare void @g()
!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C99, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "f.c", directory: ".")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = !DIBasicType(name: "long", size: 64, encoding: DW_ATE_signed)
!4 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!5 = distinct !DISubprogram(name: "f", file: !1, line: 1, type: !DISubroutineType(types: !{null}), spFlags: DISPFlagDefinition, unit: !0)
!6 = distinct !DILexicalBlock(scope: !5, file: !1, line: 3)
!7 = !DILocation(line: 2, scope: !5)
!8 = !DILocation(line: 4, scope: !6)
!9 = !DIBasicType(name: "double", size: 64, encoding: DW_ATE_float)
!10 = !DILocalVariable(name: "wide", scope: !5, file: !1, type: !3)
!11 = !DILocalVariable(name: "narrow", scope: !5, file: !1, type: !4)
!12 = !DILocalVariable(name: "inner", scope: !6, file: !1, type: !3)
!13 = !DILocalVariable(name: "real", scope: !5, file: !1, type: !9)
!14 = !DILocalVariable(name: "other", scope: !5, file: !1, type: !3)
