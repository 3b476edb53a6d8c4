; A sound module: at x.toy:3, gdb shows 42 for `a`.
target triple = "x86_64-pc-linux-gnu"
define i32 @main() noinline optnone !dbg !4 {
  %a = alloca i32
    #dbg_declare(ptr %a, !6, !DIExpression(), !9)
  store i32 42, ptr %a, !dbg !8
  %v = load i32, ptr %a, !dbg !10
  ret i32 %v, !dbg !10
}
!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "x.toy", directory: ".")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!4 = distinct !DISubprogram(name: "main", scope: !1, file: !1, line: 1, type: !5, spFlags: DISPFlagDefinition, unit: !0)
!5 = !DISubroutineType(types: !{})
!6 = !DILocalVariable(name: "a", scope: !4, file: !1, line: 2, type: !7)
!7 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!8 = !DILocation(line: 2, scope: !4)
!9 = !DILocation(line: 2, column: 1, scope: !4)
!10 = !DILocation(line: 3, scope: !4)
