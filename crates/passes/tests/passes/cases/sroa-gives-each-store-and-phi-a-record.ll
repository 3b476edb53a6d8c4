; passes: sroa
; CHECK-NOT: alloca
; CHECK: #dbg_value(i32 1, !x,
; CHECK: #dbg_value(i32 2, !x,
; CHECK: %s.phi = phi i32 [ 1, %entry ], [ 2, %then ], [ poison, %dead ]
; CHECK-NEXT: #dbg_value(i32 %s.phi, !x,
; CHECK-NEXT: ret i32 %s.phi
define i32 @f(i1 %c) !dbg !function {
entry:
  %s = alloca i32
    #dbg_declare(ptr %s, !x, !DIExpression(), !line1)
  store i32 1, ptr %s
  br i1 %c, label %then, label %end
then:
  store atomic i32 2, ptr %s seq_cst, align 4
  br label %end
dead:
  %old = load i32, ptr %s
  store i32 %old, ptr %s
  br label %end
end:
  %r = load i32, ptr %s
  ret i32 %r
}
