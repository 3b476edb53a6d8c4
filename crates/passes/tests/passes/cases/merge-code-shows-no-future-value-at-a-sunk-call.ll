; passes: merge-code
; CHECK: a:
; CHECK-NEXT: fence
; CHECK-NEXT: #dbg_value(i32 poison, !x,
; CHECK: end:
; CHECK-NEXT: call void (...) @use()
define void @f(i1 %c) !dbg !function {
  br i1 %c, label %a, label %b
a:
  fence acquire
  call void (...) @use(), !dbg !line1
    #dbg_value(i32 1, !x, !DIExpression(), !line1)
  br label %end
b:
  call void (...) @use(), !dbg !line2
  br label %end
end:
  ret void
}
