; passes: sroa
; CHECK: #dbg_value(i32 0, !pair, !DIExpression(DW_OP_LLVM_fragment, 0, 32)
; CHECK-NEXT: #dbg_value(i32 0, !pair, !DIExpression(DW_OP_LLVM_fragment, 32, 32)
; CHECK-NEXT: #dbg_value(i32 %n, !pair, !DIExpression(DW_OP_LLVM_fragment, 32, 32)
; CHECK-NEXT: ret void
define void @f(i32 %n) !dbg !function {
  %s = alloca { i32, i32 }
  call void @llvm.memset.p0.i64(ptr %s, i8 0, i64 8, i1 false), !DIAssignID !store1
    #dbg_assign(i8 0, !pair, !DIExpression(), !store1, ptr %s, !DIExpression(), !line1)
  %second = getelementptr i8, ptr %s, i64 4
  store i32 %n, ptr %second, !DIAssignID !store2
    #dbg_assign(i32 %n, !pair, !DIExpression(DW_OP_LLVM_fragment, 32, 32), !store2, ptr %second, !DIExpression(), !line1)
  ret void
}
