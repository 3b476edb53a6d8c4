; A function to which a test adds variables, each found from the pointer %words.
@data = global { i64, ptr, i64, i64 } { i64 u0xfedcba98765432f1, ptr getelementptr (i8, ptr @data, i64 16), i64 22, i64 33 }

define i64 @show(ptr %words) noinline !dbg !3 {
  ; RECORDS
  %first = load volatile i64, ptr %words, !dbg !4
  ret i64 %first, !dbg !4
}

define i32 @main() {
  call i64 @show(ptr @data)
  ret i32 0
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!1, !6}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !2, emissionKind: FullDebug)
!1 = !{i32 2, !"Debug Info Version", i32 3}
!2 = !DIFile(filename: "show.c", directory: ".")
!3 = distinct !DISubprogram(name: "show", file: !2, line: 1, type: !DISubroutineType(types: !{null}), spFlags: DISPFlagDefinition, unit: !0)
!4 = !DILocation(line: 2, scope: !3)
!5 = !DIBasicType(name: "unsigned long", size: 64, encoding: DW_ATE_unsigned)
!6 = !{i32 7, !"Dwarf Version", i32 5}
