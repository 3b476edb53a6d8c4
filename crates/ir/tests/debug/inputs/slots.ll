; Two slots that escape, with a record of each kind, and one variable that is in neither.
target triple = "aarch64-unknown-linux-gnu"

declare void @take(ptr, ptr)

define void @f(i64 %n) sanitize_hwaddress !dbg !5 {
  %first = alloca i64, align 16
  %second = alloca [2 x i64], align 16, !DIAssignID !20
    #dbg_declare(ptr %first, !7, !DIExpression(), !6)
    #dbg_assign(i1 poison, !8, !DIExpression(), !20, ptr %second, !DIExpression(DW_OP_plus_uconst, 8), !6)
    #dbg_value(ptr %second, !9, !DIExpression(DW_OP_deref), !6)
    #dbg_value(!DIArgList(i64 %n, ptr %second), !10, !DIExpression(DW_OP_LLVM_arg, 0, DW_OP_LLVM_arg, 1, DW_OP_plus, DW_OP_stack_value), !6)
    #dbg_value(i64 %n, !11, !DIExpression(), !6)
    #dbg_value(ptr %second, !12, !DIExpression(), !6)
  call void @take(ptr %first, ptr %second), !dbg !6
  ret void, !dbg !6
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C99, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "slots.c", directory: ".")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = !DIBasicType(name: "long", size: 64, encoding: DW_ATE_signed)
!4 = !DISubroutineType(types: !{null})
!5 = distinct !DISubprogram(name: "f", file: !1, line: 1, type: !4, spFlags: DISPFlagDefinition, unit: !0)
!6 = !DILocation(line: 2, scope: !5)
!7 = !DILocalVariable(name: "declared", scope: !5, type: !3)
!8 = !DILocalVariable(name: "assigned", scope: !5, type: !3)
!9 = !DILocalVariable(name: "loaded", scope: !5, type: !3)
!10 = !DILocalVariable(name: "sum", scope: !5, type: !3)
!11 = !DILocalVariable(name: "other", scope: !5, type: !3)
!12 = !DILocalVariable(name: "pointer", scope: !5, type: !3)
!20 = distinct !DIAssignID()
