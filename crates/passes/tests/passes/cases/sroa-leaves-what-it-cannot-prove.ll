; passes: sroa
; CHECK: %escapes = alloca i32
; CHECK-NEXT: %indexed = alloca [2 x i32]
; CHECK-NEXT: %overrun = alloca i16
; CHECK-NEXT: %managed = alloca ptr addrspace(10)
; CHECK-NEXT: %dynamic = alloca i32, i32 %n
; CHECK-NEXT: %empty = alloca {}
; CHECK-NOT: ptrtoint
target datalayout = "e-ni:10"

define i64 @f(i32 %n, ptr addrspace(10) %object) {
  %escapes = alloca i32
  %indexed = alloca [2 x i32]
  %overrun = alloca i16
  %managed = alloca ptr addrspace(10)
  %dynamic = alloca i32, i32 %n
  %empty = alloca {}
  %nothing = load volatile {}, ptr %empty
  call void (...) @use(ptr %escapes)
  %element = getelementptr i32, ptr %indexed, i32 %n
  store i32 1, ptr %element
  store i32 1, ptr %overrun
  store i32 1, ptr %dynamic
  store ptr addrspace(10) %object, ptr %managed
  %bits = load i64, ptr %managed
  ret i64 %bits
}
