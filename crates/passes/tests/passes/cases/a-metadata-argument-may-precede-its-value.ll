; passes: sroa,dce
; CHECK: %later = alloca
define void @f() {
  call void @llvm.note(metadata ptr %later)
  %later = alloca i32
  ret void
}

declare void @llvm.note(metadata)
