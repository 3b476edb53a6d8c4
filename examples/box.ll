; ModuleID = 'box.ll'
source_filename = "box.c"

define void @draw() !dbg !3 {
entry:
  %size = alloca { i32, i32 }, align 4
    #dbg_declare(ptr %size, !6, !DIExpression(), !12)
  store { i32, i32 } { i32 4, i32 3 }, ptr %size, align 4, !dbg !12
  ret void, !dbg !12
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}

!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, isOptimized: false, runtimeVersion: 0, emissionKind: FullDebug)
!1 = !DIFile(filename: "box.c", directory: ".")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "draw", scope: !1, file: !1, line: 2, type: !4, scopeLine: 2, spFlags: DISPFlagDefinition, unit: !0)
!4 = !DISubroutineType(types: !5)
!5 = !{null}
!6 = !DILocalVariable(name: "size", scope: !3, file: !1, line: 3, type: !7)
!7 = !DICompositeType(tag: DW_TAG_structure_type, name: "Size", file: !1, line: 1, size: 64, elements: !8)
!8 = !{!9, !11}
!9 = !DIDerivedType(tag: DW_TAG_member, name: "width", scope: !7, file: !1, line: 1, baseType: !10, size: 32)
!10 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!11 = !DIDerivedType(tag: DW_TAG_member, name: "height", scope: !7, file: !1, line: 1, baseType: !10, size: 32, offset: 32)
!12 = !DILocation(line: 3, column: 15, scope: !3)
