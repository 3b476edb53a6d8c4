; A coroutine as another front end might write it: SSA values, a `byval` argument, a slot that is
; written before the frame exists, a suspend whose result is kept, and LLVM 21's `coro.end`.
@format = private constant [4 x i8] c"%d\0A\00"

define ptr @count(i32 %first, ptr byval([2 x i32]) align 4 %pair) presplitcoroutine {
entry:
  %early = alloca [2 x i32], align 4
  %second = getelementptr i32, ptr %early, i32 1
  store i32 100, ptr %second
  %id = call token @llvm.coro.id(i32 0, ptr null, ptr null, ptr null)
  %size = call i64 @llvm.coro.size.i64()
  %memory = call ptr @malloc(i64 %size)
  %frame = call ptr @llvm.coro.begin(token %id, ptr %memory)
  br label %loop

loop:
  ; `.resume` sees only the 1, but reads the ramp's 0 behind the first suspend.
  %turn = phi i32 [ 0, %entry ], [ 1, %again ]
  %n = phi i32 [ %first, %entry ], [ %next, %again ]
  %outcome = call i8 @llvm.coro.suspend(token none, i1 false)
  %leaves = icmp slt i8 %outcome, 0
  br i1 %leaves, label %leave, label %woken

woken:
  switch i32 %turn, label %later [ i32 0, label %print ]

later:
  br label %print

print:
  %from = phi ptr [ %second, %woken ], [ %pair, %later ]
  %base = load i32, ptr %from
  %next = add i32 %n, %base
  call i32 (ptr, ...) @printf(ptr @format, i32 %next)
  %dies = icmp eq i8 %outcome, 1
  br i1 %dies, label %destroy, label %again

again:
  br label %loop

destroy:
  %freed = call ptr @llvm.coro.free(token %id, ptr %frame)
  call void @free(ptr %freed)
  br label %leave

leave:
  %in_clone = call i1 @llvm.coro.end(ptr %frame, i1 false, token none)
  ret ptr %frame
}

define i32 @main() {
  %pair = alloca [2 x i32], align 4
  store i32 20, ptr %pair
  %handle = call ptr @count(i32 3, ptr byval([2 x i32]) align 4 %pair)
  store i32 -1, ptr %pair
  call void @llvm.coro.resume(ptr %handle)
  call void @llvm.coro.resume(ptr %handle)
  call void @llvm.coro.destroy(ptr %handle)
  ret i32 0
}

declare i1 @llvm.coro.end(ptr, i1, token)
declare token @llvm.coro.id(i32, ptr, ptr, ptr)
declare i64 @llvm.coro.size.i64()
declare ptr @llvm.coro.begin(token, ptr)
declare i8 @llvm.coro.suspend(token, i1)
declare ptr @llvm.coro.free(token, ptr)
declare void @llvm.coro.resume(ptr)
declare void @llvm.coro.destroy(ptr)
declare ptr @malloc(i64)
declare void @free(ptr)
declare i32 @printf(ptr, ...)
