; passes: merge-blocks
; CHECK: br i1 %c, label %end, label %other
; CHECK: %r = phi i32 [ 2, %other ], [ 1, %entry ]
; CHECK-NEXT: #dbg_value(i32 poison, !x,
; CHECK-NEXT: #dbg_value(i32 %r, !y,
define i32 @f(i1 %c) !dbg !function {
entry:
    #dbg_value(i32 0, !x, !DIExpression(), !line1)
  br i1 %c, label %empty, label %other
empty:
    #dbg_value(i32 1, !x, !DIExpression(), !line1)
    #dbg_value(i32 1, !y, !DIExpression(), !line1)
  br label %end
other:
  call void (...) @use()
  br label %end
end:
  %r = phi i32 [ 1, %empty ], [ 2, %other ]
    #dbg_value(i32 %r, !y, !DIExpression(), !line1)
  ret i32 %r
}
