; passes: sroa
; CHECK: #dbg_value(i64 %n, !x, !DIExpression(DW_OP_constu, 32, DW_OP_shr, DW_OP_stack_value)
; CHECK-NEXT: #dbg_value(i64 %n, !y, !DIExpression()
target datalayout = "E-i64:64"

define void @f(i64 %n) !dbg !function {
  %s = alloca i64
    #dbg_declare(ptr %s, !x, !DIExpression(), !line1)
    #dbg_declare(ptr %s, !y, !DIExpression(DW_OP_plus_uconst, 4), !line1)
  store i64 %n, ptr %s
  ret void
}
