; passes: dce
; CHECK: define
; CHECK-NEXT: #dbg_value(i32 %n, !x, !DIExpression(DW_OP_plus_uconst, 3, DW_OP_stack_value)
; CHECK-NEXT: #dbg_value(!DIArgList(ptr %p, i64 %i), !pointer, !DIExpression(DW_OP_LLVM_arg, 0, DW_OP_LLVM_arg, 1, DW_OP_constu, 8, DW_OP_mul, DW_OP_plus, DW_OP_plus_uconst, 4, DW_OP_stack_value)
; CHECK-NEXT: #dbg_declare(ptr %p, !pair, !DIExpression(DW_OP_plus_uconst, 16)
; CHECK-NEXT: #dbg_value(i32 poison, !y,
; CHECK-NEXT: load volatile
; CHECK-NEXT: call i32 @may_loop()
; CHECK-NEXT: ret void
define void @f(i32 %n, ptr %p, i64 %i) !dbg !function {
  %a = add i32 %n, 1
  %b = add i32 %a, 2
    #dbg_value(i32 %b, !x, !DIExpression(), !line1)
  %field = getelementptr { i32, i32 }, ptr %p, i64 %i, i32 1
    #dbg_value(ptr %field, !pointer, !DIExpression(), !line1)
  %home = getelementptr i64, ptr %p, i64 2
    #dbg_declare(ptr %home, !pair, !DIExpression(), !line1)
  %loaded = load i32, ptr %field
    #dbg_value(i32 %loaded, !y, !DIExpression(), !line1)
  %seen = load volatile i32, ptr %p
  %pure = call i32 @may_loop() willreturn
  %kept = call i32 @may_loop()
  ret void
}

declare i32 @may_loop() nounwind memory(read)
