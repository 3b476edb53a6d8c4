; passes: sroa
; CHECK: #dbg_value(i32 1, !x,
; CHECK-NEXT: call void (...) @use()
; CHECK-NEXT: #dbg_value(i32 2, !x,
; CHECK-NEXT: call void (...) @use()
; CHECK-NEXT: #dbg_value(i32 poison, !x,
define void @f() !dbg !function {
  %s = alloca i32
  store i32 2, ptr %s, !DIAssignID !store2
    #dbg_assign(i32 1, !x, !DIExpression(), !store1, ptr %s, !DIExpression(), !line1)
  call void (...) @use()
    #dbg_assign(i32 2, !x, !DIExpression(), !store2, ptr %s, !DIExpression(), !line1)
  call void (...) @use()
  store i32 3, ptr %s
  ret void
}
