; passes: pointer-args
; CHECK: define
; CHECK-NEXT: %cleared = alloca ptr
; CHECK-NEXT: #dbg_declare(ptr %p, !x, !DIExpression(DW_OP_plus_uconst, 4)
; CHECK-NEXT: #dbg_value(ptr null, !pointer, !DIExpression()
; CHECK-NEXT: #dbg_value(ptr %p, !pointer, !DIExpression()
; CHECK: ret ptr %p
define ptr @f(ptr %p) !dbg !function {
  %copy = alloca ptr
  %cleared = alloca ptr
    #dbg_declare(ptr %copy, !x, !DIExpression(DW_OP_deref, DW_OP_plus_uconst, 4), !line1)
    #dbg_declare(ptr %copy, !pointer, !DIExpression(), !line1)
  store ptr null, ptr %copy
  store ptr %p, ptr %copy
  store ptr %p, ptr %cleared
  store ptr null, ptr %cleared
  %r = load ptr, ptr %copy
  ret ptr %r
}
