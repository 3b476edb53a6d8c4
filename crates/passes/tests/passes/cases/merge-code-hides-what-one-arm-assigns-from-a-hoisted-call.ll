; passes: merge-code
; CHECK: #dbg_value(i32 0, !x,
; CHECK-NEXT: #dbg_value(i32 7, !y,
; CHECK-NEXT: #dbg_value(i32 poison, !x,
; CHECK-NEXT: call void (...) @use()
; CHECK: a:
; CHECK-NEXT: #dbg_value(i32 1, !x,
; CHECK-NEXT: nomerge
; CHECK: b:
; CHECK-NEXT: #dbg_value(i32 0, !x,
; CHECK-NEXT: nomerge
define void @f(i1 %c) !dbg !function {
    #dbg_value(i32 0, !x, !DIExpression(), !line1)
  br i1 %c, label %a, label %b
a:
    #dbg_value(i32 1, !x, !DIExpression(), !line1)
    #dbg_value(i32 7, !y, !DIExpression(), !line1)
  call void (...) @use(), !dbg !line1
  call void (...) @use() nomerge
  ret void
b:
    #dbg_value(i32 7, !y, !DIExpression(), !line2)
  call void (...) @use(), !dbg !line2
  call void (...) @use() nomerge
  ret void
}
