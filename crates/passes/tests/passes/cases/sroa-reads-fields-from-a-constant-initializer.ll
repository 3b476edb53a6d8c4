; passes: sroa,dce
; CHECK: #dbg_value(i32 3, !pair, !DIExpression(DW_OP_LLVM_fragment, 0, 32)
; CHECK-NEXT: #dbg_value(i32 4, !pair, !DIExpression(DW_OP_LLVM_fragment, 32, 32)
; CHECK-NEXT: #dbg_value(i32 4, !y, !DIExpression()
; CHECK-NEXT: ret i32 3
@start = private constant [2 x i32] [i32 3, i32 4]

define i32 @f() !dbg !function {
  %s = alloca { i32, i32 }
    #dbg_declare(ptr %s, !pair, !DIExpression(), !line1)
  %second = getelementptr i8, ptr %s, i64 4
    #dbg_declare(ptr %second, !y, !DIExpression(), !line1)
  call void @llvm.memcpy.p0.p0.i64(ptr %s, ptr @start, i64 8, i1 false)
  %r = load i32, ptr %s
  ret i32 %r
}
