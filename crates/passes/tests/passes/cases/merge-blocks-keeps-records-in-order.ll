; passes: merge-blocks
; CHECK: %s = alloca
; CHECK-NEXT: #dbg_declare(ptr %s, !y,
; CHECK-NEXT: #dbg_value(i32 1, !x,
; CHECK-NEXT: #dbg_value(i32 2, !x,
; CHECK-NEXT: #dbg_value(i32 %n, !x,
; CHECK-NEXT: ret i32 %n
; CHECK-NEXT: }
define i32 @f(i32 %n) !dbg !function {
  %s = alloca i32
    #dbg_value(i32 1, !x, !DIExpression(), !line1)
  br label %second
dead:
    #dbg_declare(ptr %s, !y, !DIExpression(), !line1)
    #dbg_value(i32 9, !x, !DIExpression(), !line1)
  br label %third
third:
  %r = phi i32 [ 0, %dead ], [ %n, %second ]
    #dbg_value(i32 %r, !x, !DIExpression(), !line1)
  ret i32 %r
second:
    #dbg_value(i32 2, !x, !DIExpression(), !line1)
  br label %third
}
