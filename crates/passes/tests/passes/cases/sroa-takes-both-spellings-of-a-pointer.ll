; passes: sroa,dce
; CHECK-NOT: alloca
; CHECK: ret
define ptr @f(i64 %n) {
  %s = alloca ptr
  %p = inttoptr i64 %n to i8*
  store i8* %p, ptr %s
  %q = load i8*, ptr %s
  ret ptr %q
}
