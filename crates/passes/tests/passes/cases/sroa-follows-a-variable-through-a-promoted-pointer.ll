; passes: sroa
; CHECK-NOT: alloca
; CHECK: #dbg_value(ptr poison, !pointer,
; CHECK: #dbg_value(i32 5, !x, !DIExpression()
; CHECK-NEXT: ret i32 5
define i32 @f() !dbg !function {
  %s = alloca i32
  %p = alloca ptr
    #dbg_declare(ptr %p, !pointer, !DIExpression(), !line1)
    #dbg_declare(ptr %p, !x, !DIExpression(DW_OP_deref), !line1)
  store ptr %s, ptr %p
  %q = load ptr, ptr %p
  store i32 5, ptr %q
  %r = load i32, ptr %s
  ret i32 %r
}
