; passes: merge-code
; CHECK: a:
; CHECK: #dbg_value(i32 %n, !y, !DIExpression(DW_OP_plus_uconst, 1, DW_OP_stack_value)
; CHECK: end:
; CHECK-NEXT: [[ADDEND:%.*]] = phi i32 [ 1, %a ], [ 2, %b ]
; CHECK-NEXT: %p = add i32 %n, [[ADDEND]], !dbg [[MERGED:![0-9]+]]
; CHECK-NEXT: #dbg_value(i32 %p, !x, !DIExpression()
; CHECK-NEXT: ret i32 %p
; CHECK: [[MERGED]] = !DILocation(line: 0,
define i32 @f(i1 %c, i32 %n) !dbg !function {
  br i1 %c, label %a, label %b
a:
  %p = add nsw i32 %n, 1, !dbg !line1
    #dbg_value(i32 %p, !x, !DIExpression(), !line1)
    #dbg_value(i32 %p, !y, !DIExpression(), !line1)
  br label %end
b:
  %q = add i32 %n, 2, !dbg !line2
    #dbg_value(i32 %q, !x, !DIExpression(), !line2)
  br label %end
end:
  %r = phi i32 [ %p, %a ], [ %q, %b ]
  ret i32 %r
}
