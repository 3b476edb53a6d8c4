; `v` is 41, and belongs to a function that was inlined twice. Its declares were hoisted to their
; storage, whose location is the caller's. One copy's code ends in a branch, the other's in an invoke.
target triple = "x86_64-unknown-linux-gnu"

@frame = global [3 x i32] [i32 0, i32 41, i32 42]

declare i32 @__gxx_personality_v0(...)

define void @stop() noinline {
  ret void
}

define ptr @allocate() noinline {
  ret ptr @frame
}

define i32 @main() personality ptr @__gxx_personality_v0 !dbg !10 {
entry:
  %frame = call ptr @allocate(), !dbg !11
  call void @llvm.dbg.declare(metadata ptr %frame, metadata !21, metadata !DIExpression(DW_OP_plus_uconst, 4)), !dbg !22
  call void @llvm.dbg.declare(metadata ptr %frame, metadata !21, metadata !DIExpression(DW_OP_plus_uconst, 8)), !dbg !23
  br label %outside, !dbg !11

outside:
  %unused = call ptr @allocate(), !dbg !11
  br label %first, !dbg !11

first:
  store volatile i32 1, ptr %frame, !dbg !22
  call void @stop(), !dbg !22
  br label %second, !dbg !11

second:
  store volatile i32 2, ptr %frame, !dbg !23
  invoke void @stop() to label %done unwind label %failed, !dbg !23

done:
  ret i32 0, !dbg !11

failed:
  %exception = landingpad { ptr, i32 } cleanup
  unreachable
}

declare void @llvm.dbg.declare(metadata, metadata, metadata)

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}

!0 = distinct !DICompileUnit(language: DW_LANG_C99, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "inlined.c", directory: ".")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = !DISubroutineType(types: !{null})
!4 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!10 = distinct !DISubprogram(name: "main", file: !1, line: 10, type: !3, spFlags: DISPFlagDefinition, unit: !0)
!11 = !DILocation(line: 11, scope: !10)
!12 = distinct !DILocation(line: 12, scope: !10)
!13 = distinct !DILocation(line: 13, scope: !10)
!20 = distinct !DISubprogram(name: "helper", file: !1, line: 1, type: !3, spFlags: DISPFlagDefinition, unit: !0)
!21 = !DILocalVariable(name: "v", scope: !20, file: !1, line: 2, type: !4)
!22 = !DILocation(line: 2, scope: !20, inlinedAt: !12)
!23 = !DILocation(line: 2, scope: !20, inlinedAt: !13)
