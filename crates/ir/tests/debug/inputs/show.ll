; A frame to which a test adds variables, each computed from the word in %slot.
define void @stop() noinline {
  ret void
}

define i32 @main() !dbg !3 {
  %slot = alloca i64
  store volatile i64 OPERAND, ptr %slot
  ; RECORDS
  call void @stop(), !dbg !4
  ret i32 0, !dbg !4
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!1, !6}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !2, emissionKind: FullDebug)
!1 = !{i32 2, !"Debug Info Version", i32 3}
!2 = !DIFile(filename: "show.c", directory: ".")
!3 = distinct !DISubprogram(name: "main", file: !2, line: 1, type: !DISubroutineType(types: !{null}), spFlags: DISPFlagDefinition, unit: !0)
!4 = !DILocation(line: 2, scope: !3)
!5 = !DIBasicType(name: "unsigned long", size: 64, encoding: DW_ATE_unsigned)
!6 = !{i32 7, !"Dwarf Version", i32 5}
