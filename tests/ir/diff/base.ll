declare void @note(i32)

define i32 @scale(i32 %n, i1 %c) !dbg !10 {
entry:
  %sum = add i32 %n, 7, !dbg !31
    #dbg_value(i32 %sum, !20, !DIExpression(), !31)
  call void @note(i32 %n), !dbg !32
  br i1 false, label %never, label %next, !dbg !33
never:
    #dbg_value(i32 1, !21, !DIExpression(), !34)
  call void @note(i32 4), !dbg !34
  br label %next, !dbg !34
next:
  %product = mul i32 %n, 3, !dbg !35
    #dbg_value(i32 %product, !20, !DIExpression(), !35)
  %mixed = xor i32 %product, 1, !dbg !36
    #dbg_value(i32 %mixed, !20, !DIExpression(), !36)
  ret i32 %mixed, !dbg !37
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C99, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "scale.c", directory: ".")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!10 = distinct !DISubprogram(name: "scale", file: !1, line: 1, type: !DISubroutineType(types: !{}), spFlags: DISPFlagDefinition, unit: !0)
!11 = distinct !DILexicalBlock(scope: !10, file: !1, line: 4)
!20 = !DILocalVariable(name: "total", scope: !10, file: !1, line: 1, type: !3)
!21 = !DILocalVariable(name: "inner", scope: !11, file: !1, line: 4, type: !3)
!31 = !DILocation(line: 1, scope: !10)
!32 = !DILocation(line: 2, scope: !10)
!33 = !DILocation(line: 3, scope: !10)
!34 = !DILocation(line: 4, scope: !11)
!35 = !DILocation(line: 5, scope: !10)
!36 = !DILocation(line: 6, scope: !10)
!37 = !DILocation(line: 7, scope: !10)
