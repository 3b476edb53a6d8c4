; passes: merge-code
; CHECK: store i32 1, ptr %s, !DIAssignID !store1
; CHECK: #dbg_assign(i32 1, !x, !DIExpression(), !store1,
; CHECK: #dbg_assign(i32 1, !y, !DIExpression(), !store1,
define void @f(i1 %c) !dbg !function {
  %s = alloca i32
  br i1 %c, label %a, label %b
a:
  store i32 1, ptr %s, !DIAssignID !store1
    #dbg_assign(i32 1, !x, !DIExpression(), !store1, ptr %s, !DIExpression(), !line1)
  ret void
b:
  store i32 1, ptr %s, !DIAssignID !store2
    #dbg_assign(i32 1, !y, !DIExpression(), !store2, ptr %s, !DIExpression(), !line2)
  ret void
}
