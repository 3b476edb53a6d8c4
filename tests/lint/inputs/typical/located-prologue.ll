; The prologue ends before `count`, which is 42, is stored.
target triple = "x86_64-unknown-linux-gnu"
@seen = global i64 0
define void @work(i64 %n) noinline optnone "frame-pointer"="all" !dbg !10 {
  %a = alloca i64, !dbg !11
  store i64 %n, ptr %a, !dbg !11
    #dbg_declare(ptr %a, !20, !DIExpression(), !11)
  store volatile i64 1, ptr @seen, !dbg !12
  ret void, !dbg !13
}
define i32 @main() {
  call void @work(i64 42)
  ret i32 0
}
!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C99, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "toy.src", directory: ".")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = !DISubroutineType(types: !{})
!4 = !DIBasicType(name: "long", size: 64, encoding: DW_ATE_signed)
!10 = distinct !DISubprogram(name: "work", file: !1, line: 1, scopeLine: 1, type: !3, spFlags: DISPFlagDefinition, unit: !0)
!11 = !DILocation(line: 1, scope: !10)
!12 = !DILocation(line: 2, scope: !10)
!13 = !DILocation(line: 3, scope: !10)
!20 = !DILocalVariable(name: "count", arg: 1, scope: !10, file: !1, line: 1, type: !4)
