; ModuleID = 'coroutine.cpp'
source_filename = "coroutine.cpp"
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

%"struct.Order::promise_type" = type { i8 }
%struct.Order = type { i8 }
%struct.Wait = type { i8 }
%"struct.std::coroutine_handle" = type { i8 }
%struct.Wait.0 = type { i8 }
%_Z5orderi.Frame = type { ptr, ptr, %"struct.Order::promise_type", i2, %struct.Wait, %struct.Wait.0, i32, i32, %struct.Wait }

$_ZN5Order12promise_type17get_return_objectEv = comdat any

$_ZN5Order12promise_type15initial_suspendEv = comdat any

$_ZN4WaitILb1EE11await_readyEv = comdat any

$_ZN4WaitILb1EE13await_suspendISt16coroutine_handleIN5Order12promise_typeEEEEvT_ = comdat any

$_ZNSt16coroutine_handleIN5Order12promise_typeEE12from_addressEPv = comdat any

$_ZN4WaitILb1EE12await_resumeEv = comdat any

$_ZN4WaitILb0EE11await_readyEv = comdat any

$_ZN4WaitILb0EE13await_suspendISt16coroutine_handleIN5Order12promise_typeEEEEvT_ = comdat any

$_ZN4WaitILb0EE12await_resumeEv = comdat any

$_ZN5Order12promise_type11return_voidEv = comdat any

$_ZN5Order12promise_type13final_suspendEv = comdat any

; Function Attrs: mustprogress noinline nounwind optnone uwtable
define dso_local void @_Z6reporti(i32 noundef %0) #0 !dbg !10 {
entry:
  %.addr = alloca i32, align 4
  store i32 %0, ptr %.addr, align 4
  call void @llvm.dbg.declare(metadata ptr %.addr, metadata !15, metadata !DIExpression()), !dbg !16
  ret void, !dbg !17
}

; Function Attrs: nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare void @llvm.dbg.declare(metadata, metadata, metadata) #1

; Function Attrs: mustprogress noinline nounwind optnone uwtable
define dso_local void @_Z5orderi(i32 noundef %count) #0 !dbg !18 {
entry:
  %count.addr = alloca i32, align 4
  call void @llvm.dbg.declare(metadata ptr %count.addr, metadata !51, metadata !DIExpression()), !dbg !52
  %count1 = alloca i32, align 4
  %__promise = alloca %"struct.Order::promise_type", align 1
  %undef.agg.tmp = alloca %struct.Order, align 1
  %ref.tmp = alloca %struct.Wait, align 1
  %undef.agg.tmp2 = alloca %struct.Wait, align 1
  %agg.tmp = alloca %"struct.std::coroutine_handle", align 1
  %undef.agg.tmp4 = alloca %"struct.std::coroutine_handle", align 1
  %price = alloca i32, align 4
  %ref.tmp5 = alloca %struct.Wait.0, align 1
  %agg.tmp7 = alloca %"struct.std::coroutine_handle", align 1
  %undef.agg.tmp8 = alloca %"struct.std::coroutine_handle", align 1
  %ref.tmp16 = alloca %struct.Wait, align 1
  %undef.agg.tmp17 = alloca %struct.Wait, align 1
  %agg.tmp19 = alloca %"struct.std::coroutine_handle", align 1
  %undef.agg.tmp20 = alloca %"struct.std::coroutine_handle", align 1
  store i32 %count, ptr %count.addr, align 4
  br i1 true, label %coro.alloc, label %coro.init.from.entry, !dbg !53

coro.init.from.entry:                             ; preds = %entry
  %.coro.init = phi ptr [ null, %entry ]
  br label %coro.init, !dbg !53

coro.alloc:                                       ; preds = %entry
  %call = call noalias noundef nonnull ptr @_Znwm(i64 noundef 32) #6, !dbg !54
  br label %coro.init.from.coro.alloc, !dbg !53

coro.init.from.coro.alloc:                        ; preds = %coro.alloc
  %call.coro.init = phi ptr [ %call, %coro.alloc ]
  br label %coro.init, !dbg !53

coro.init:                                        ; preds = %coro.init.from.entry, %coro.init.from.coro.alloc
  %0 = phi ptr [ %.coro.init, %coro.init.from.entry ], [ %call.coro.init, %coro.init.from.coro.alloc ], !dbg !53
  call void @llvm.dbg.declare(metadata ptr %0, metadata !55, metadata !DIExpression(DW_OP_plus_uconst, 24)), !dbg !57
  call void @llvm.dbg.declare(metadata ptr %0, metadata !58, metadata !DIExpression(DW_OP_plus_uconst, 16)), !dbg !59
  call void @llvm.dbg.declare(metadata ptr %0, metadata !51, metadata !DIExpression(DW_OP_plus_uconst, 20)), !dbg !59
  call void @llvm.dbg.declare(metadata ptr %0, metadata !23, metadata !DIExpression()), !dbg !59
  %resume.addr = getelementptr inbounds %_Z5orderi.Frame, ptr %0, i32 0, i32 0, !dbg !59
  store ptr @_Z5orderi.resume, ptr %resume.addr, align 8, !dbg !59
  %1 = select i1 true, ptr @_Z5orderi.destroy, ptr @_Z5orderi.cleanup, !dbg !59
  %destroy.addr = getelementptr inbounds %_Z5orderi.Frame, ptr %0, i32 0, i32 1, !dbg !59
  store ptr %1, ptr %destroy.addr, align 8, !dbg !59
  br label %AllocaSpillBB, !dbg !59

AllocaSpillBB:                                    ; preds = %coro.init
  %count1.reload.addr = getelementptr inbounds %_Z5orderi.Frame, ptr %0, i32 0, i32 6, !dbg !59
  %ref.tmp.reload.addr = getelementptr inbounds %_Z5orderi.Frame, ptr %0, i32 0, i32 4, !dbg !59
  %price.reload.addr = getelementptr inbounds %_Z5orderi.Frame, ptr %0, i32 0, i32 7, !dbg !59
  %ref.tmp5.reload.addr = getelementptr inbounds %_Z5orderi.Frame, ptr %0, i32 0, i32 5, !dbg !59
  %ref.tmp16.reload.addr = getelementptr inbounds %_Z5orderi.Frame, ptr %0, i32 0, i32 8, !dbg !59
  %__promise.reload.addr = getelementptr inbounds %_Z5orderi.Frame, ptr %0, i32 0, i32 2, !dbg !59
  br label %PostSpill, !dbg !59

PostSpill:                                        ; preds = %AllocaSpillBB
  call void @llvm.lifetime.start.p0(i64 4, ptr %count1) #7, !dbg !60
  %2 = load i32, ptr %count.addr, align 4, !dbg !60
  store i32 %2, ptr %count1.reload.addr, align 4, !dbg !60
  call void @llvm.lifetime.start.p0(i64 1, ptr %__promise) #7, !dbg !54
  call void @_ZN5Order12promise_type17get_return_objectEv(ptr noundef nonnull align 1 dereferenceable(1) %__promise.reload.addr), !dbg !54
  call void @llvm.lifetime.start.p0(i64 1, ptr %ref.tmp) #7, !dbg !54
  call void @_ZN5Order12promise_type15initial_suspendEv(ptr noundef nonnull align 1 dereferenceable(1) %__promise.reload.addr), !dbg !54
  %call3 = call noundef zeroext i1 @_ZN4WaitILb1EE11await_readyEv(ptr noundef nonnull align 1 dereferenceable(1) %ref.tmp.reload.addr) #7, !dbg !54
  br i1 %call3, label %init.ready, label %CoroSave, !dbg !54

CoroSave:                                         ; preds = %PostSpill
  %index.addr44 = getelementptr inbounds %_Z5orderi.Frame, ptr %0, i32 0, i32 3, !dbg !54
  store i2 0, ptr %index.addr44, align 1, !dbg !54
  br label %AfterCoroSave, !dbg !54

AfterCoroSave:                                    ; preds = %CoroSave
  call void @_ZNSt16coroutine_handleIN5Order12promise_typeEE12from_addressEPv(ptr noundef %0) #7, !dbg !54
  call void @_ZN4WaitILb1EE13await_suspendISt16coroutine_handleIN5Order12promise_typeEEEEvT_(ptr noundef nonnull align 1 dereferenceable(1) %ref.tmp.reload.addr) #7, !dbg !54
  br label %CoroSuspend, !dbg !54

CoroSuspend:                                      ; preds = %AfterCoroSave
  br label %resume.0.landing, !dbg !54

resume.0.landing:                                 ; preds = %CoroSuspend
  br label %AfterCoroSuspend, !dbg !54

AfterCoroSuspend:                                 ; preds = %resume.0.landing
  switch i8 -1, label %coro.ret [
    i8 0, label %init.ready
    i8 1, label %init.cleanup
  ], !dbg !54

init.cleanup:                                     ; preds = %AfterCoroSuspend
  br label %cleanup.from.init.cleanup, !dbg !54

cleanup.from.init.cleanup:                        ; preds = %init.cleanup
  %.cleanup40 = phi i32 [ 2, %init.cleanup ]
  br label %cleanup, !dbg !54

init.ready:                                       ; preds = %AfterCoroSuspend, %PostSpill
  call void @_ZN4WaitILb1EE12await_resumeEv(ptr noundef nonnull align 1 dereferenceable(1) %ref.tmp.reload.addr) #7, !dbg !54
  br label %cleanup.from.init.ready, !dbg !54

cleanup.from.init.ready:                          ; preds = %init.ready
  %.cleanup = phi i32 [ 0, %init.ready ]
  br label %cleanup, !dbg !54

cleanup:                                          ; preds = %cleanup.from.init.ready, %cleanup.from.init.cleanup
  %cleanup.dest.slot.0 = phi i32 [ %.cleanup, %cleanup.from.init.ready ], [ %.cleanup40, %cleanup.from.init.cleanup ]
  call void @llvm.lifetime.end.p0(i64 1, ptr %ref.tmp) #7, !dbg !54
  %cond = icmp eq i32 %cleanup.dest.slot.0, 0
  br i1 %cond, label %cleanup.cont, label %cleanup24.from.cleanup

cleanup24.from.cleanup:                           ; preds = %cleanup
  %cleanup.dest.slot.0.cleanup24 = phi i32 [ %cleanup.dest.slot.0, %cleanup ]
  br label %cleanup24

cleanup.cont:                                     ; preds = %cleanup
  %3 = load i32, ptr %count1.reload.addr, align 4, !dbg !61
  %add = add nsw i32 %3, 10, !dbg !61
  store i32 %add, ptr %count1.reload.addr, align 4, !dbg !61
  call void @llvm.lifetime.start.p0(i64 4, ptr %price) #7, !dbg !62
  %4 = load i32, ptr %count1.reload.addr, align 4, !dbg !63
  %mul = mul nsw i32 %4, 2, !dbg !64
  store i32 %mul, ptr %price.reload.addr, align 4, !dbg !57
  %5 = load i32, ptr %price.reload.addr, align 4, !dbg !65
  call void @_Z6reporti(i32 noundef %5), !dbg !66
  call void @llvm.lifetime.start.p0(i64 1, ptr %ref.tmp5) #7, !dbg !67
  %call6 = call noundef zeroext i1 @_ZN4WaitILb0EE11await_readyEv(ptr noundef nonnull align 1 dereferenceable(1) %ref.tmp5.reload.addr) #7, !dbg !67
  br i1 %call6, label %await.ready, label %CoroSave32, !dbg !68

CoroSave32:                                       ; preds = %cleanup.cont
  %index.addr45 = getelementptr inbounds %_Z5orderi.Frame, ptr %0, i32 0, i32 3, !dbg !68
  store i2 1, ptr %index.addr45, align 1, !dbg !68
  br label %AfterCoroSave33, !dbg !67

AfterCoroSave33:                                  ; preds = %CoroSave32
  call void @_ZNSt16coroutine_handleIN5Order12promise_typeEE12from_addressEPv(ptr noundef %0) #7, !dbg !67
  call void @_ZN4WaitILb0EE13await_suspendISt16coroutine_handleIN5Order12promise_typeEEEEvT_(ptr noundef nonnull align 1 dereferenceable(1) %ref.tmp5.reload.addr) #7, !dbg !67
  br label %CoroSuspend34, !dbg !68

CoroSuspend34:                                    ; preds = %AfterCoroSave33
  br label %resume.1.landing, !dbg !68

resume.1.landing:                                 ; preds = %CoroSuspend34
  br label %AfterCoroSuspend35, !dbg !68

AfterCoroSuspend35:                               ; preds = %resume.1.landing
  switch i8 -1, label %coro.ret [
    i8 0, label %await.ready
    i8 1, label %await.cleanup
  ], !dbg !68

await.cleanup:                                    ; preds = %AfterCoroSuspend35
  br label %cleanup9.from.await.cleanup, !dbg !68

cleanup9.from.await.cleanup:                      ; preds = %await.cleanup
  %.cleanup941 = phi i32 [ 2, %await.cleanup ]
  br label %cleanup9, !dbg !68

await.ready:                                      ; preds = %AfterCoroSuspend35, %cleanup.cont
  call void @_ZN4WaitILb0EE12await_resumeEv(ptr noundef nonnull align 1 dereferenceable(1) %ref.tmp5.reload.addr) #7, !dbg !67
  br label %cleanup9.from.await.ready, !dbg !68

cleanup9.from.await.ready:                        ; preds = %await.ready
  %.cleanup9 = phi i32 [ 0, %await.ready ]
  br label %cleanup9, !dbg !68

cleanup9:                                         ; preds = %cleanup9.from.await.ready, %cleanup9.from.await.cleanup
  %cleanup.dest.slot.1 = phi i32 [ %.cleanup9, %cleanup9.from.await.ready ], [ %.cleanup941, %cleanup9.from.await.cleanup ]
  call void @llvm.lifetime.end.p0(i64 1, ptr %ref.tmp5) #7, !dbg !68
  %cond29 = icmp eq i32 %cleanup.dest.slot.1, 0
  br i1 %cond29, label %cleanup.cont11, label %cleanup13.from.cleanup9

cleanup13.from.cleanup9:                          ; preds = %cleanup9
  %cleanup.dest.slot.1.cleanup13 = phi i32 [ %cleanup.dest.slot.1, %cleanup9 ]
  br label %cleanup13

cleanup.cont11:                                   ; preds = %cleanup9
  %6 = load i32, ptr %price.reload.addr, align 4, !dbg !69
  %7 = load i32, ptr %count1.reload.addr, align 4, !dbg !70
  %add12 = add nsw i32 %6, %7, !dbg !71
  call void @_Z6reporti(i32 noundef %add12), !dbg !72
  br label %cleanup13.from.cleanup.cont11, !dbg !73

cleanup13.from.cleanup.cont11:                    ; preds = %cleanup.cont11
  %.cleanup13 = phi i32 [ 0, %cleanup.cont11 ]
  br label %cleanup13, !dbg !73

cleanup13:                                        ; preds = %cleanup13.from.cleanup9, %cleanup13.from.cleanup.cont11
  %cleanup.dest.slot.2 = phi i32 [ %cleanup.dest.slot.1.cleanup13, %cleanup13.from.cleanup9 ], [ %.cleanup13, %cleanup13.from.cleanup.cont11 ], !dbg !59
  call void @llvm.lifetime.end.p0(i64 4, ptr %price) #7, !dbg !73
  %cond30 = icmp eq i32 %cleanup.dest.slot.2, 0
  br i1 %cond30, label %cleanup.cont15, label %cleanup24.from.cleanup13

cleanup24.from.cleanup13:                         ; preds = %cleanup13
  %cleanup.dest.slot.2.cleanup24 = phi i32 [ %cleanup.dest.slot.2, %cleanup13 ]
  br label %cleanup24

cleanup.cont15:                                   ; preds = %cleanup13
  call void @_ZN5Order12promise_type11return_voidEv(ptr noundef nonnull align 1 dereferenceable(1) %__promise.reload.addr), !dbg !54
  br label %coro.final, !dbg !54

coro.final:                                       ; preds = %cleanup.cont15
  call void @llvm.lifetime.start.p0(i64 1, ptr %ref.tmp16) #7, !dbg !54
  call void @_ZN5Order12promise_type13final_suspendEv(ptr noundef nonnull align 1 dereferenceable(1) %__promise.reload.addr) #7, !dbg !54
  %call18 = call noundef zeroext i1 @_ZN4WaitILb1EE11await_readyEv(ptr noundef nonnull align 1 dereferenceable(1) %ref.tmp16.reload.addr) #7, !dbg !54
  br i1 %call18, label %final.ready, label %CoroSave36, !dbg !54

CoroSave36:                                       ; preds = %coro.final
  %ResumeFn.addr = getelementptr inbounds %_Z5orderi.Frame, ptr %0, i32 0, i32 0, !dbg !54
  store ptr null, ptr %ResumeFn.addr, align 8, !dbg !54
  br label %AfterCoroSave37, !dbg !54

AfterCoroSave37:                                  ; preds = %CoroSave36
  call void @_ZNSt16coroutine_handleIN5Order12promise_typeEE12from_addressEPv(ptr noundef %0) #7, !dbg !54
  call void @_ZN4WaitILb1EE13await_suspendISt16coroutine_handleIN5Order12promise_typeEEEEvT_(ptr noundef nonnull align 1 dereferenceable(1) %ref.tmp16.reload.addr) #7, !dbg !54
  br label %CoroSuspend38, !dbg !54

CoroSuspend38:                                    ; preds = %AfterCoroSave37
  br label %resume.2.landing, !dbg !54

resume.2.landing:                                 ; preds = %CoroSuspend38
  br label %AfterCoroSuspend39, !dbg !54

AfterCoroSuspend39:                               ; preds = %resume.2.landing
  switch i8 -1, label %coro.ret [
    i8 0, label %final.ready
    i8 1, label %final.cleanup
  ], !dbg !54

final.cleanup:                                    ; preds = %AfterCoroSuspend39
  br label %cleanup21.from.final.cleanup, !dbg !54

cleanup21.from.final.cleanup:                     ; preds = %final.cleanup
  %.cleanup2142 = phi i32 [ 2, %final.cleanup ]
  br label %cleanup21, !dbg !54

final.ready:                                      ; preds = %AfterCoroSuspend39, %coro.final
  call void @_ZN4WaitILb1EE12await_resumeEv(ptr noundef nonnull align 1 dereferenceable(1) %ref.tmp16.reload.addr) #7, !dbg !54
  br label %cleanup21.from.final.ready, !dbg !54

cleanup21.from.final.ready:                       ; preds = %final.ready
  %.cleanup21 = phi i32 [ 0, %final.ready ]
  br label %cleanup21, !dbg !54

cleanup21:                                        ; preds = %cleanup21.from.final.ready, %cleanup21.from.final.cleanup
  %cleanup.dest.slot.3 = phi i32 [ %.cleanup21, %cleanup21.from.final.ready ], [ %.cleanup2142, %cleanup21.from.final.cleanup ]
  call void @llvm.lifetime.end.p0(i64 1, ptr %ref.tmp16) #7, !dbg !54
  %cond31 = icmp eq i32 %cleanup.dest.slot.3, 0
  br i1 %cond31, label %cleanup.cont23, label %cleanup24.from.cleanup21

cleanup24.from.cleanup21:                         ; preds = %cleanup21
  %cleanup.dest.slot.3.cleanup24 = phi i32 [ %cleanup.dest.slot.3, %cleanup21 ]
  br label %cleanup24

cleanup.cont23:                                   ; preds = %cleanup21
  br label %cleanup24.from.cleanup.cont23, !dbg !54

cleanup24.from.cleanup.cont23:                    ; preds = %cleanup.cont23
  %.cleanup24 = phi i32 [ 0, %cleanup.cont23 ]
  br label %cleanup24, !dbg !54

cleanup24:                                        ; preds = %cleanup24.from.cleanup, %cleanup24.from.cleanup13, %cleanup24.from.cleanup21, %cleanup24.from.cleanup.cont23
  %cleanup.dest.slot.4 = phi i32 [ %cleanup.dest.slot.0.cleanup24, %cleanup24.from.cleanup ], [ %cleanup.dest.slot.2.cleanup24, %cleanup24.from.cleanup13 ], [ %cleanup.dest.slot.3.cleanup24, %cleanup24.from.cleanup21 ], [ %.cleanup24, %cleanup24.from.cleanup.cont23 ], !dbg !59
  call void @llvm.lifetime.end.p0(i64 1, ptr %__promise) #7, !dbg !54
  call void @llvm.lifetime.end.p0(i64 4, ptr %count1) #7, !dbg !54
  %8 = icmp ne ptr %0, null, !dbg !54
  br i1 %8, label %coro.free, label %after.coro.free, !dbg !54

coro.free:                                        ; preds = %cleanup24
  call void @_ZdlPv(ptr noundef %0) #7, !dbg !54
  br label %after.coro.free, !dbg !54

after.coro.free:                                  ; preds = %cleanup24, %coro.free
  switch i32 %cleanup.dest.slot.4, label %unreachable [
    i32 0, label %cleanup.cont28
    i32 2, label %coro.ret
  ]

cleanup.cont28:                                   ; preds = %after.coro.free
  br label %coro.ret, !dbg !54

coro.ret:                                         ; preds = %cleanup.cont28, %after.coro.free, %AfterCoroSuspend39, %AfterCoroSuspend35, %AfterCoroSuspend
  br label %CoroEnd, !dbg !54

CoroEnd:                                          ; preds = %coro.ret
  br label %AfterCoroEnd, !dbg !54

AfterCoroEnd:                                     ; preds = %CoroEnd
  ret void, !dbg !54

unreachable:                                      ; preds = %after.coro.free
  unreachable
}

; Function Attrs: nobuiltin allocsize(0)
declare noundef nonnull ptr @_Znwm(i64 noundef) #2

; Function Attrs: nocallback nofree nosync nounwind willreturn memory(argmem: readwrite)
declare void @llvm.lifetime.start.p0(i64 immarg, ptr nocapture) #3

; Function Attrs: mustprogress noinline nounwind optnone uwtable
define linkonce_odr dso_local void @_ZN5Order12promise_type17get_return_objectEv(ptr noundef nonnull align 1 dereferenceable(1) %this) #0 comdat align 2 {
entry:
  %this.addr = alloca ptr, align 8
  store ptr %this, ptr %this.addr, align 8
  %this1 = load ptr, ptr %this.addr, align 8
  ret void
}

; Function Attrs: mustprogress noinline nounwind optnone uwtable
define linkonce_odr dso_local void @_ZN5Order12promise_type15initial_suspendEv(ptr noundef nonnull align 1 dereferenceable(1) %this) #0 comdat align 2 {
entry:
  %this.addr = alloca ptr, align 8
  store ptr %this, ptr %this.addr, align 8
  %this1 = load ptr, ptr %this.addr, align 8
  ret void
}

; Function Attrs: mustprogress noinline nounwind optnone uwtable
define linkonce_odr dso_local noundef zeroext i1 @_ZN4WaitILb1EE11await_readyEv(ptr noundef nonnull align 1 dereferenceable(1) %this) #0 comdat align 2 {
entry:
  %this.addr = alloca ptr, align 8
  store ptr %this, ptr %this.addr, align 8
  %this1 = load ptr, ptr %this.addr, align 8
  ret i1 true
}

; Function Attrs: mustprogress noinline nounwind optnone uwtable
define linkonce_odr dso_local void @_ZN4WaitILb1EE13await_suspendISt16coroutine_handleIN5Order12promise_typeEEEEvT_(ptr noundef nonnull align 1 dereferenceable(1) %this) #0 comdat align 2 {
entry:
  %0 = alloca %"struct.std::coroutine_handle", align 1
  %this.addr = alloca ptr, align 8
  store ptr %this, ptr %this.addr, align 8
  %this1 = load ptr, ptr %this.addr, align 8
  ret void
}

; Function Attrs: mustprogress noinline nounwind optnone uwtable
define linkonce_odr dso_local void @_ZNSt16coroutine_handleIN5Order12promise_typeEE12from_addressEPv(ptr noundef %0) #0 comdat align 2 {
entry:
  %.addr = alloca ptr, align 8
  store ptr %0, ptr %.addr, align 8
  ret void
}

; Function Attrs: mustprogress noinline nounwind optnone uwtable
define linkonce_odr dso_local void @_ZN4WaitILb1EE12await_resumeEv(ptr noundef nonnull align 1 dereferenceable(1) %this) #0 comdat align 2 {
entry:
  %this.addr = alloca ptr, align 8
  store ptr %this, ptr %this.addr, align 8
  %this1 = load ptr, ptr %this.addr, align 8
  ret void
}

; Function Attrs: nocallback nofree nosync nounwind willreturn memory(argmem: readwrite)
declare void @llvm.lifetime.end.p0(i64 immarg, ptr nocapture) #3

; Function Attrs: mustprogress noinline nounwind optnone uwtable
define linkonce_odr dso_local noundef zeroext i1 @_ZN4WaitILb0EE11await_readyEv(ptr noundef nonnull align 1 dereferenceable(1) %this) #0 comdat align 2 {
entry:
  %this.addr = alloca ptr, align 8
  store ptr %this, ptr %this.addr, align 8
  %this1 = load ptr, ptr %this.addr, align 8
  ret i1 false
}

; Function Attrs: mustprogress noinline nounwind optnone uwtable
define linkonce_odr dso_local void @_ZN4WaitILb0EE13await_suspendISt16coroutine_handleIN5Order12promise_typeEEEEvT_(ptr noundef nonnull align 1 dereferenceable(1) %this) #0 comdat align 2 {
entry:
  %0 = alloca %"struct.std::coroutine_handle", align 1
  %this.addr = alloca ptr, align 8
  store ptr %this, ptr %this.addr, align 8
  %this1 = load ptr, ptr %this.addr, align 8
  ret void
}

; Function Attrs: mustprogress noinline nounwind optnone uwtable
define linkonce_odr dso_local void @_ZN4WaitILb0EE12await_resumeEv(ptr noundef nonnull align 1 dereferenceable(1) %this) #0 comdat align 2 {
entry:
  %this.addr = alloca ptr, align 8
  store ptr %this, ptr %this.addr, align 8
  %this1 = load ptr, ptr %this.addr, align 8
  ret void
}

; Function Attrs: mustprogress noinline nounwind optnone uwtable
define linkonce_odr dso_local void @_ZN5Order12promise_type11return_voidEv(ptr noundef nonnull align 1 dereferenceable(1) %this) #0 comdat align 2 {
entry:
  %this.addr = alloca ptr, align 8
  store ptr %this, ptr %this.addr, align 8
  %this1 = load ptr, ptr %this.addr, align 8
  ret void
}

; Function Attrs: mustprogress noinline nounwind optnone uwtable
define linkonce_odr dso_local void @_ZN5Order12promise_type13final_suspendEv(ptr noundef nonnull align 1 dereferenceable(1) %this) #0 comdat align 2 {
entry:
  %this.addr = alloca ptr, align 8
  store ptr %this, ptr %this.addr, align 8
  %this1 = load ptr, ptr %this.addr, align 8
  ret void
}

; Function Attrs: nobuiltin nounwind
declare void @_ZdlPv(ptr noundef) #4

; Function Attrs: mustprogress noinline norecurse nounwind optnone uwtable
define dso_local noundef i32 @main() #5 !dbg !74 {
entry:
  %undef.agg.tmp = alloca %struct.Order, align 1
  call void @_Z5orderi(i32 noundef 3), !dbg !77
  ret i32 0, !dbg !78
}

; Function Attrs: mustprogress noinline nounwind optnone uwtable
define internal fastcc void @_Z5orderi.resume(ptr noundef nonnull align 8 dereferenceable(32) %0) #0 !dbg !79 {
entry.resume:
  %.debug = alloca ptr, align 8
  call void @llvm.dbg.declare(metadata ptr %.debug, metadata !82, metadata !DIExpression(DW_OP_deref, DW_OP_plus_uconst, 24)), !dbg !84
  call void @llvm.dbg.declare(metadata ptr %.debug, metadata !85, metadata !DIExpression(DW_OP_deref, DW_OP_plus_uconst, 16)), !dbg !86
  call void @llvm.dbg.declare(metadata ptr %.debug, metadata !87, metadata !DIExpression(DW_OP_deref, DW_OP_plus_uconst, 20)), !dbg !86
  call void @llvm.dbg.declare(metadata ptr %.debug, metadata !81, metadata !DIExpression(DW_OP_deref)), !dbg !86
  store ptr %0, ptr %.debug, align 8
  %ref.tmp16 = alloca %struct.Wait, align 1
  %ref.tmp5 = alloca %struct.Wait.0, align 1
  %price = alloca i32, align 4
  %ref.tmp = alloca %struct.Wait, align 1
  %__promise = alloca %"struct.Order::promise_type", align 1
  %count1 = alloca i32, align 4
  %count.addr = alloca i32, align 4
  %count1.reload.addr = getelementptr inbounds %_Z5orderi.Frame, ptr %0, i32 0, i32 6, !dbg !86
  %ref.tmp.reload.addr = getelementptr inbounds %_Z5orderi.Frame, ptr %0, i32 0, i32 4, !dbg !86
  %price.reload.addr = getelementptr inbounds %_Z5orderi.Frame, ptr %0, i32 0, i32 7, !dbg !86
  %ref.tmp5.reload.addr = getelementptr inbounds %_Z5orderi.Frame, ptr %0, i32 0, i32 5, !dbg !86
  %ref.tmp16.reload.addr = getelementptr inbounds %_Z5orderi.Frame, ptr %0, i32 0, i32 8, !dbg !86
  %__promise.reload.addr = getelementptr inbounds %_Z5orderi.Frame, ptr %0, i32 0, i32 2, !dbg !86
  br label %resume.entry, !dbg !86

resume.0:                                         ; preds = %resume.entry
  br label %resume.0.landing, !dbg !88

resume.0.landing:                                 ; preds = %resume.0
  br label %AfterCoroSuspend, !dbg !88

AfterCoroSuspend:                                 ; preds = %resume.0.landing
  switch i8 0, label %coro.ret [
    i8 0, label %init.ready
    i8 1, label %init.cleanup
  ], !dbg !88

init.cleanup:                                     ; preds = %AfterCoroSuspend
  br label %cleanup.from.init.cleanup, !dbg !88

cleanup.from.init.cleanup:                        ; preds = %init.cleanup
  %.cleanup40 = phi i32 [ 2, %init.cleanup ]
  br label %cleanup, !dbg !88

init.ready:                                       ; preds = %AfterCoroSuspend
  call void @_ZN4WaitILb1EE12await_resumeEv(ptr noundef nonnull align 1 dereferenceable(1) %ref.tmp.reload.addr) #7, !dbg !88
  br label %cleanup.from.init.ready, !dbg !88

cleanup.from.init.ready:                          ; preds = %init.ready
  %.cleanup = phi i32 [ 0, %init.ready ]
  br label %cleanup, !dbg !88

cleanup:                                          ; preds = %cleanup.from.init.ready, %cleanup.from.init.cleanup
  %cleanup.dest.slot.0 = phi i32 [ %.cleanup, %cleanup.from.init.ready ], [ %.cleanup40, %cleanup.from.init.cleanup ]
  call void @llvm.lifetime.end.p0(i64 1, ptr %ref.tmp) #7, !dbg !88
  %cond = icmp eq i32 %cleanup.dest.slot.0, 0
  br i1 %cond, label %cleanup.cont, label %cleanup24.from.cleanup

cleanup24.from.cleanup:                           ; preds = %cleanup
  %cleanup.dest.slot.0.cleanup24 = phi i32 [ %cleanup.dest.slot.0, %cleanup ]
  br label %cleanup24

cleanup.cont:                                     ; preds = %cleanup
  %1 = load i32, ptr %count1.reload.addr, align 4, !dbg !89
  %add = add nsw i32 %1, 10, !dbg !89
  store i32 %add, ptr %count1.reload.addr, align 4, !dbg !89
  call void @llvm.lifetime.start.p0(i64 4, ptr %price) #7, !dbg !90
  %2 = load i32, ptr %count1.reload.addr, align 4, !dbg !91
  %mul = mul nsw i32 %2, 2, !dbg !92
  store i32 %mul, ptr %price.reload.addr, align 4, !dbg !84
  %3 = load i32, ptr %price.reload.addr, align 4, !dbg !93
  call void @_Z6reporti(i32 noundef %3), !dbg !94
  call void @llvm.lifetime.start.p0(i64 1, ptr %ref.tmp5) #7, !dbg !95
  %call6 = call noundef zeroext i1 @_ZN4WaitILb0EE11await_readyEv(ptr noundef nonnull align 1 dereferenceable(1) %ref.tmp5.reload.addr) #7, !dbg !95
  br i1 %call6, label %await.ready, label %CoroSave32, !dbg !96

CoroSave32:                                       ; preds = %cleanup.cont
  %index.addr45 = getelementptr inbounds %_Z5orderi.Frame, ptr %0, i32 0, i32 3, !dbg !96
  store i2 1, ptr %index.addr45, align 1, !dbg !96
  br label %AfterCoroSave33, !dbg !95

AfterCoroSave33:                                  ; preds = %CoroSave32
  call void @_ZNSt16coroutine_handleIN5Order12promise_typeEE12from_addressEPv(ptr noundef %0) #7, !dbg !95
  call void @_ZN4WaitILb0EE13await_suspendISt16coroutine_handleIN5Order12promise_typeEEEEvT_(ptr noundef nonnull align 1 dereferenceable(1) %ref.tmp5.reload.addr) #7, !dbg !95
  br label %CoroSuspend34, !dbg !96

CoroSuspend34:                                    ; preds = %AfterCoroSave33
  br label %resume.1.landing, !dbg !96

resume.1:                                         ; preds = %resume.entry
  br label %resume.1.landing, !dbg !96

resume.1.landing:                                 ; preds = %resume.1, %CoroSuspend34
  %4 = phi i8 [ -1, %CoroSuspend34 ], [ 0, %resume.1 ]
  br label %AfterCoroSuspend35, !dbg !96

AfterCoroSuspend35:                               ; preds = %resume.1.landing
  switch i8 %4, label %coro.ret [
    i8 0, label %await.ready
    i8 1, label %await.cleanup
  ], !dbg !96

await.cleanup:                                    ; preds = %AfterCoroSuspend35
  br label %cleanup9.from.await.cleanup, !dbg !96

cleanup9.from.await.cleanup:                      ; preds = %await.cleanup
  %.cleanup941 = phi i32 [ 2, %await.cleanup ]
  br label %cleanup9, !dbg !96

await.ready:                                      ; preds = %AfterCoroSuspend35, %cleanup.cont
  call void @_ZN4WaitILb0EE12await_resumeEv(ptr noundef nonnull align 1 dereferenceable(1) %ref.tmp5.reload.addr) #7, !dbg !95
  br label %cleanup9.from.await.ready, !dbg !96

cleanup9.from.await.ready:                        ; preds = %await.ready
  %.cleanup9 = phi i32 [ 0, %await.ready ]
  br label %cleanup9, !dbg !96

cleanup9:                                         ; preds = %cleanup9.from.await.ready, %cleanup9.from.await.cleanup
  %cleanup.dest.slot.1 = phi i32 [ %.cleanup9, %cleanup9.from.await.ready ], [ %.cleanup941, %cleanup9.from.await.cleanup ]
  call void @llvm.lifetime.end.p0(i64 1, ptr %ref.tmp5) #7, !dbg !96
  %cond29 = icmp eq i32 %cleanup.dest.slot.1, 0
  br i1 %cond29, label %cleanup.cont11, label %cleanup13.from.cleanup9

cleanup13.from.cleanup9:                          ; preds = %cleanup9
  %cleanup.dest.slot.1.cleanup13 = phi i32 [ %cleanup.dest.slot.1, %cleanup9 ]
  br label %cleanup13

cleanup.cont11:                                   ; preds = %cleanup9
  %5 = load i32, ptr %price.reload.addr, align 4, !dbg !97
  %6 = load i32, ptr %count1.reload.addr, align 4, !dbg !98
  %add12 = add nsw i32 %5, %6, !dbg !99
  call void @_Z6reporti(i32 noundef %add12), !dbg !100
  br label %cleanup13.from.cleanup.cont11, !dbg !101

cleanup13.from.cleanup.cont11:                    ; preds = %cleanup.cont11
  %.cleanup13 = phi i32 [ 0, %cleanup.cont11 ]
  br label %cleanup13, !dbg !101

cleanup13:                                        ; preds = %cleanup13.from.cleanup.cont11, %cleanup13.from.cleanup9
  %cleanup.dest.slot.2 = phi i32 [ %cleanup.dest.slot.1.cleanup13, %cleanup13.from.cleanup9 ], [ %.cleanup13, %cleanup13.from.cleanup.cont11 ], !dbg !86
  call void @llvm.lifetime.end.p0(i64 4, ptr %price) #7, !dbg !101
  %cond30 = icmp eq i32 %cleanup.dest.slot.2, 0
  br i1 %cond30, label %cleanup.cont15, label %cleanup24.from.cleanup13

cleanup24.from.cleanup13:                         ; preds = %cleanup13
  %cleanup.dest.slot.2.cleanup24 = phi i32 [ %cleanup.dest.slot.2, %cleanup13 ]
  br label %cleanup24

cleanup.cont15:                                   ; preds = %cleanup13
  call void @_ZN5Order12promise_type11return_voidEv(ptr noundef nonnull align 1 dereferenceable(1) %__promise.reload.addr), !dbg !88
  br label %coro.final, !dbg !88

coro.final:                                       ; preds = %cleanup.cont15
  call void @llvm.lifetime.start.p0(i64 1, ptr %ref.tmp16) #7, !dbg !88
  call void @_ZN5Order12promise_type13final_suspendEv(ptr noundef nonnull align 1 dereferenceable(1) %__promise.reload.addr) #7, !dbg !88
  %call18 = call noundef zeroext i1 @_ZN4WaitILb1EE11await_readyEv(ptr noundef nonnull align 1 dereferenceable(1) %ref.tmp16.reload.addr) #7, !dbg !88
  br i1 %call18, label %final.ready, label %CoroSave36, !dbg !88

CoroSave36:                                       ; preds = %coro.final
  %ResumeFn.addr = getelementptr inbounds %_Z5orderi.Frame, ptr %0, i32 0, i32 0, !dbg !88
  store ptr null, ptr %ResumeFn.addr, align 8, !dbg !88
  br label %AfterCoroSave37, !dbg !88

AfterCoroSave37:                                  ; preds = %CoroSave36
  call void @_ZNSt16coroutine_handleIN5Order12promise_typeEE12from_addressEPv(ptr noundef %0) #7, !dbg !88
  call void @_ZN4WaitILb1EE13await_suspendISt16coroutine_handleIN5Order12promise_typeEEEEvT_(ptr noundef nonnull align 1 dereferenceable(1) %ref.tmp16.reload.addr) #7, !dbg !88
  br label %CoroSuspend38, !dbg !88

CoroSuspend38:                                    ; preds = %AfterCoroSave37
  br label %resume.2.landing, !dbg !88

resume.2.landing:                                 ; preds = %CoroSuspend38
  br label %AfterCoroSuspend39, !dbg !88

AfterCoroSuspend39:                               ; preds = %resume.2.landing
  switch i8 -1, label %coro.ret [
    i8 0, label %final.ready
    i8 1, label %final.cleanup
  ], !dbg !88

final.cleanup:                                    ; preds = %AfterCoroSuspend39
  br label %cleanup21.from.final.cleanup, !dbg !88

cleanup21.from.final.cleanup:                     ; preds = %final.cleanup
  %.cleanup2142 = phi i32 [ 2, %final.cleanup ]
  br label %cleanup21, !dbg !88

final.ready:                                      ; preds = %AfterCoroSuspend39, %coro.final
  call void @_ZN4WaitILb1EE12await_resumeEv(ptr noundef nonnull align 1 dereferenceable(1) %ref.tmp16.reload.addr) #7, !dbg !88
  br label %cleanup21.from.final.ready, !dbg !88

cleanup21.from.final.ready:                       ; preds = %final.ready
  %.cleanup21 = phi i32 [ 0, %final.ready ]
  br label %cleanup21, !dbg !88

cleanup21:                                        ; preds = %cleanup21.from.final.ready, %cleanup21.from.final.cleanup
  %cleanup.dest.slot.3 = phi i32 [ %.cleanup21, %cleanup21.from.final.ready ], [ %.cleanup2142, %cleanup21.from.final.cleanup ]
  call void @llvm.lifetime.end.p0(i64 1, ptr %ref.tmp16) #7, !dbg !88
  %cond31 = icmp eq i32 %cleanup.dest.slot.3, 0
  br i1 %cond31, label %cleanup.cont23, label %cleanup24.from.cleanup21

cleanup24.from.cleanup21:                         ; preds = %cleanup21
  %cleanup.dest.slot.3.cleanup24 = phi i32 [ %cleanup.dest.slot.3, %cleanup21 ]
  br label %cleanup24

cleanup.cont23:                                   ; preds = %cleanup21
  br label %cleanup24.from.cleanup.cont23, !dbg !88

cleanup24.from.cleanup.cont23:                    ; preds = %cleanup.cont23
  %.cleanup24 = phi i32 [ 0, %cleanup.cont23 ]
  br label %cleanup24, !dbg !88

cleanup24:                                        ; preds = %cleanup24.from.cleanup.cont23, %cleanup24.from.cleanup21, %cleanup24.from.cleanup13, %cleanup24.from.cleanup
  %cleanup.dest.slot.4 = phi i32 [ %cleanup.dest.slot.0.cleanup24, %cleanup24.from.cleanup ], [ %cleanup.dest.slot.2.cleanup24, %cleanup24.from.cleanup13 ], [ %cleanup.dest.slot.3.cleanup24, %cleanup24.from.cleanup21 ], [ %.cleanup24, %cleanup24.from.cleanup.cont23 ], !dbg !86
  call void @llvm.lifetime.end.p0(i64 1, ptr %__promise) #7, !dbg !88
  call void @llvm.lifetime.end.p0(i64 4, ptr %count1) #7, !dbg !88
  %7 = icmp ne ptr %0, null, !dbg !88
  br i1 %7, label %coro.free, label %after.coro.free, !dbg !88

coro.free:                                        ; preds = %cleanup24
  call void @_ZdlPv(ptr noundef %0) #7, !dbg !88
  br label %after.coro.free, !dbg !88

after.coro.free:                                  ; preds = %coro.free, %cleanup24
  switch i32 %cleanup.dest.slot.4, label %unreachable [
    i32 0, label %cleanup.cont28
    i32 2, label %coro.ret
  ]

cleanup.cont28:                                   ; preds = %after.coro.free
  br label %coro.ret, !dbg !88

coro.ret:                                         ; preds = %cleanup.cont28, %after.coro.free, %AfterCoroSuspend39, %AfterCoroSuspend35, %AfterCoroSuspend
  br label %CoroEnd, !dbg !88

CoroEnd:                                          ; preds = %coro.ret
  ret void, !dbg !88

unreachable:                                      ; preds = %after.coro.free
  unreachable

resume.entry:                                     ; preds = %entry.resume
  %index.addr = getelementptr inbounds %_Z5orderi.Frame, ptr %0, i32 0, i32 3
  %index = load i2, ptr %index.addr, align 1
  switch i2 %index, label %unreachable43 [
    i2 0, label %resume.0
    i2 1, label %resume.1
  ]

unreachable43:                                    ; preds = %resume.entry
  unreachable, !dbg !88
}

; Function Attrs: mustprogress noinline nounwind optnone uwtable
define internal fastcc void @_Z5orderi.destroy(ptr noundef nonnull align 8 dereferenceable(32) %0) #0 !dbg !102 {
entry.destroy:
  %.debug = alloca ptr, align 8
  call void @llvm.dbg.declare(metadata ptr %.debug, metadata !105, metadata !DIExpression(DW_OP_deref, DW_OP_plus_uconst, 24)), !dbg !107
  call void @llvm.dbg.declare(metadata ptr %.debug, metadata !108, metadata !DIExpression(DW_OP_deref, DW_OP_plus_uconst, 16)), !dbg !109
  call void @llvm.dbg.declare(metadata ptr %.debug, metadata !110, metadata !DIExpression(DW_OP_deref, DW_OP_plus_uconst, 20)), !dbg !109
  call void @llvm.dbg.declare(metadata ptr %.debug, metadata !104, metadata !DIExpression(DW_OP_deref)), !dbg !109
  store ptr %0, ptr %.debug, align 8
  %ref.tmp16 = alloca %struct.Wait, align 1
  %ref.tmp5 = alloca %struct.Wait.0, align 1
  %price = alloca i32, align 4
  %ref.tmp = alloca %struct.Wait, align 1
  %__promise = alloca %"struct.Order::promise_type", align 1
  %count1 = alloca i32, align 4
  %count.addr = alloca i32, align 4
  %count1.reload.addr = getelementptr inbounds %_Z5orderi.Frame, ptr %0, i32 0, i32 6, !dbg !109
  %ref.tmp.reload.addr = getelementptr inbounds %_Z5orderi.Frame, ptr %0, i32 0, i32 4, !dbg !109
  %price.reload.addr = getelementptr inbounds %_Z5orderi.Frame, ptr %0, i32 0, i32 7, !dbg !109
  %ref.tmp5.reload.addr = getelementptr inbounds %_Z5orderi.Frame, ptr %0, i32 0, i32 5, !dbg !109
  %ref.tmp16.reload.addr = getelementptr inbounds %_Z5orderi.Frame, ptr %0, i32 0, i32 8, !dbg !109
  %__promise.reload.addr = getelementptr inbounds %_Z5orderi.Frame, ptr %0, i32 0, i32 2, !dbg !109
  br label %resume.entry, !dbg !109

resume.0:                                         ; preds = %Switch
  br label %resume.0.landing, !dbg !111

resume.0.landing:                                 ; preds = %resume.0
  br label %AfterCoroSuspend, !dbg !111

AfterCoroSuspend:                                 ; preds = %resume.0.landing
  switch i8 1, label %coro.ret [
    i8 0, label %init.ready
    i8 1, label %init.cleanup
  ], !dbg !111

init.cleanup:                                     ; preds = %AfterCoroSuspend
  br label %cleanup.from.init.cleanup, !dbg !111

cleanup.from.init.cleanup:                        ; preds = %init.cleanup
  %.cleanup40 = phi i32 [ 2, %init.cleanup ]
  br label %cleanup, !dbg !111

init.ready:                                       ; preds = %AfterCoroSuspend
  call void @_ZN4WaitILb1EE12await_resumeEv(ptr noundef nonnull align 1 dereferenceable(1) %ref.tmp.reload.addr) #7, !dbg !111
  br label %cleanup.from.init.ready, !dbg !111

cleanup.from.init.ready:                          ; preds = %init.ready
  %.cleanup = phi i32 [ 0, %init.ready ]
  br label %cleanup, !dbg !111

cleanup:                                          ; preds = %cleanup.from.init.ready, %cleanup.from.init.cleanup
  %cleanup.dest.slot.0 = phi i32 [ %.cleanup, %cleanup.from.init.ready ], [ %.cleanup40, %cleanup.from.init.cleanup ]
  call void @llvm.lifetime.end.p0(i64 1, ptr %ref.tmp) #7, !dbg !111
  %cond = icmp eq i32 %cleanup.dest.slot.0, 0
  br i1 %cond, label %cleanup.cont, label %cleanup24.from.cleanup

cleanup24.from.cleanup:                           ; preds = %cleanup
  %cleanup.dest.slot.0.cleanup24 = phi i32 [ %cleanup.dest.slot.0, %cleanup ]
  br label %cleanup24

cleanup.cont:                                     ; preds = %cleanup
  %1 = load i32, ptr %count1.reload.addr, align 4, !dbg !112
  %add = add nsw i32 %1, 10, !dbg !112
  store i32 %add, ptr %count1.reload.addr, align 4, !dbg !112
  call void @llvm.lifetime.start.p0(i64 4, ptr %price) #7, !dbg !113
  %2 = load i32, ptr %count1.reload.addr, align 4, !dbg !114
  %mul = mul nsw i32 %2, 2, !dbg !115
  store i32 %mul, ptr %price.reload.addr, align 4, !dbg !107
  %3 = load i32, ptr %price.reload.addr, align 4, !dbg !116
  call void @_Z6reporti(i32 noundef %3), !dbg !117
  call void @llvm.lifetime.start.p0(i64 1, ptr %ref.tmp5) #7, !dbg !118
  %call6 = call noundef zeroext i1 @_ZN4WaitILb0EE11await_readyEv(ptr noundef nonnull align 1 dereferenceable(1) %ref.tmp5.reload.addr) #7, !dbg !118
  br i1 %call6, label %await.ready, label %CoroSave32, !dbg !119

CoroSave32:                                       ; preds = %cleanup.cont
  %index.addr45 = getelementptr inbounds %_Z5orderi.Frame, ptr %0, i32 0, i32 3, !dbg !119
  store i2 1, ptr %index.addr45, align 1, !dbg !119
  br label %AfterCoroSave33, !dbg !118

AfterCoroSave33:                                  ; preds = %CoroSave32
  call void @_ZNSt16coroutine_handleIN5Order12promise_typeEE12from_addressEPv(ptr noundef %0) #7, !dbg !118
  call void @_ZN4WaitILb0EE13await_suspendISt16coroutine_handleIN5Order12promise_typeEEEEvT_(ptr noundef nonnull align 1 dereferenceable(1) %ref.tmp5.reload.addr) #7, !dbg !118
  br label %CoroSuspend34, !dbg !119

CoroSuspend34:                                    ; preds = %AfterCoroSave33
  br label %resume.1.landing, !dbg !119

resume.1:                                         ; preds = %Switch
  br label %resume.1.landing, !dbg !119

resume.1.landing:                                 ; preds = %resume.1, %CoroSuspend34
  %4 = phi i8 [ -1, %CoroSuspend34 ], [ 1, %resume.1 ]
  br label %AfterCoroSuspend35, !dbg !119

AfterCoroSuspend35:                               ; preds = %resume.1.landing
  switch i8 %4, label %coro.ret [
    i8 0, label %await.ready
    i8 1, label %await.cleanup
  ], !dbg !119

await.cleanup:                                    ; preds = %AfterCoroSuspend35
  br label %cleanup9.from.await.cleanup, !dbg !119

cleanup9.from.await.cleanup:                      ; preds = %await.cleanup
  %.cleanup941 = phi i32 [ 2, %await.cleanup ]
  br label %cleanup9, !dbg !119

await.ready:                                      ; preds = %AfterCoroSuspend35, %cleanup.cont
  call void @_ZN4WaitILb0EE12await_resumeEv(ptr noundef nonnull align 1 dereferenceable(1) %ref.tmp5.reload.addr) #7, !dbg !118
  br label %cleanup9.from.await.ready, !dbg !119

cleanup9.from.await.ready:                        ; preds = %await.ready
  %.cleanup9 = phi i32 [ 0, %await.ready ]
  br label %cleanup9, !dbg !119

cleanup9:                                         ; preds = %cleanup9.from.await.ready, %cleanup9.from.await.cleanup
  %cleanup.dest.slot.1 = phi i32 [ %.cleanup9, %cleanup9.from.await.ready ], [ %.cleanup941, %cleanup9.from.await.cleanup ]
  call void @llvm.lifetime.end.p0(i64 1, ptr %ref.tmp5) #7, !dbg !119
  %cond29 = icmp eq i32 %cleanup.dest.slot.1, 0
  br i1 %cond29, label %cleanup.cont11, label %cleanup13.from.cleanup9

cleanup13.from.cleanup9:                          ; preds = %cleanup9
  %cleanup.dest.slot.1.cleanup13 = phi i32 [ %cleanup.dest.slot.1, %cleanup9 ]
  br label %cleanup13

cleanup.cont11:                                   ; preds = %cleanup9
  %5 = load i32, ptr %price.reload.addr, align 4, !dbg !120
  %6 = load i32, ptr %count1.reload.addr, align 4, !dbg !121
  %add12 = add nsw i32 %5, %6, !dbg !122
  call void @_Z6reporti(i32 noundef %add12), !dbg !123
  br label %cleanup13.from.cleanup.cont11, !dbg !124

cleanup13.from.cleanup.cont11:                    ; preds = %cleanup.cont11
  %.cleanup13 = phi i32 [ 0, %cleanup.cont11 ]
  br label %cleanup13, !dbg !124

cleanup13:                                        ; preds = %cleanup13.from.cleanup.cont11, %cleanup13.from.cleanup9
  %cleanup.dest.slot.2 = phi i32 [ %cleanup.dest.slot.1.cleanup13, %cleanup13.from.cleanup9 ], [ %.cleanup13, %cleanup13.from.cleanup.cont11 ], !dbg !109
  call void @llvm.lifetime.end.p0(i64 4, ptr %price) #7, !dbg !124
  %cond30 = icmp eq i32 %cleanup.dest.slot.2, 0
  br i1 %cond30, label %cleanup.cont15, label %cleanup24.from.cleanup13

cleanup24.from.cleanup13:                         ; preds = %cleanup13
  %cleanup.dest.slot.2.cleanup24 = phi i32 [ %cleanup.dest.slot.2, %cleanup13 ]
  br label %cleanup24

cleanup.cont15:                                   ; preds = %cleanup13
  call void @_ZN5Order12promise_type11return_voidEv(ptr noundef nonnull align 1 dereferenceable(1) %__promise.reload.addr), !dbg !111
  br label %coro.final, !dbg !111

coro.final:                                       ; preds = %cleanup.cont15
  call void @llvm.lifetime.start.p0(i64 1, ptr %ref.tmp16) #7, !dbg !111
  call void @_ZN5Order12promise_type13final_suspendEv(ptr noundef nonnull align 1 dereferenceable(1) %__promise.reload.addr) #7, !dbg !111
  %call18 = call noundef zeroext i1 @_ZN4WaitILb1EE11await_readyEv(ptr noundef nonnull align 1 dereferenceable(1) %ref.tmp16.reload.addr) #7, !dbg !111
  br i1 %call18, label %final.ready, label %CoroSave36, !dbg !111

CoroSave36:                                       ; preds = %coro.final
  %ResumeFn.addr = getelementptr inbounds %_Z5orderi.Frame, ptr %0, i32 0, i32 0, !dbg !111
  store ptr null, ptr %ResumeFn.addr, align 8, !dbg !111
  br label %AfterCoroSave37, !dbg !111

AfterCoroSave37:                                  ; preds = %CoroSave36
  call void @_ZNSt16coroutine_handleIN5Order12promise_typeEE12from_addressEPv(ptr noundef %0) #7, !dbg !111
  call void @_ZN4WaitILb1EE13await_suspendISt16coroutine_handleIN5Order12promise_typeEEEEvT_(ptr noundef nonnull align 1 dereferenceable(1) %ref.tmp16.reload.addr) #7, !dbg !111
  br label %CoroSuspend38, !dbg !111

CoroSuspend38:                                    ; preds = %AfterCoroSave37
  br label %resume.2.landing, !dbg !111

resume.2:                                         ; preds = %resume.entry
  br label %resume.2.landing, !dbg !111

resume.2.landing:                                 ; preds = %resume.2, %CoroSuspend38
  %7 = phi i8 [ -1, %CoroSuspend38 ], [ 1, %resume.2 ]
  br label %AfterCoroSuspend39, !dbg !111

AfterCoroSuspend39:                               ; preds = %resume.2.landing
  switch i8 %7, label %coro.ret [
    i8 0, label %final.ready
    i8 1, label %final.cleanup
  ], !dbg !111

final.cleanup:                                    ; preds = %AfterCoroSuspend39
  br label %cleanup21.from.final.cleanup, !dbg !111

cleanup21.from.final.cleanup:                     ; preds = %final.cleanup
  %.cleanup2142 = phi i32 [ 2, %final.cleanup ]
  br label %cleanup21, !dbg !111

final.ready:                                      ; preds = %AfterCoroSuspend39, %coro.final
  call void @_ZN4WaitILb1EE12await_resumeEv(ptr noundef nonnull align 1 dereferenceable(1) %ref.tmp16.reload.addr) #7, !dbg !111
  br label %cleanup21.from.final.ready, !dbg !111

cleanup21.from.final.ready:                       ; preds = %final.ready
  %.cleanup21 = phi i32 [ 0, %final.ready ]
  br label %cleanup21, !dbg !111

cleanup21:                                        ; preds = %cleanup21.from.final.ready, %cleanup21.from.final.cleanup
  %cleanup.dest.slot.3 = phi i32 [ %.cleanup21, %cleanup21.from.final.ready ], [ %.cleanup2142, %cleanup21.from.final.cleanup ]
  call void @llvm.lifetime.end.p0(i64 1, ptr %ref.tmp16) #7, !dbg !111
  %cond31 = icmp eq i32 %cleanup.dest.slot.3, 0
  br i1 %cond31, label %cleanup.cont23, label %cleanup24.from.cleanup21

cleanup24.from.cleanup21:                         ; preds = %cleanup21
  %cleanup.dest.slot.3.cleanup24 = phi i32 [ %cleanup.dest.slot.3, %cleanup21 ]
  br label %cleanup24

cleanup.cont23:                                   ; preds = %cleanup21
  br label %cleanup24.from.cleanup.cont23, !dbg !111

cleanup24.from.cleanup.cont23:                    ; preds = %cleanup.cont23
  %.cleanup24 = phi i32 [ 0, %cleanup.cont23 ]
  br label %cleanup24, !dbg !111

cleanup24:                                        ; preds = %cleanup24.from.cleanup.cont23, %cleanup24.from.cleanup21, %cleanup24.from.cleanup13, %cleanup24.from.cleanup
  %cleanup.dest.slot.4 = phi i32 [ %cleanup.dest.slot.0.cleanup24, %cleanup24.from.cleanup ], [ %cleanup.dest.slot.2.cleanup24, %cleanup24.from.cleanup13 ], [ %cleanup.dest.slot.3.cleanup24, %cleanup24.from.cleanup21 ], [ %.cleanup24, %cleanup24.from.cleanup.cont23 ], !dbg !109
  call void @llvm.lifetime.end.p0(i64 1, ptr %__promise) #7, !dbg !111
  call void @llvm.lifetime.end.p0(i64 4, ptr %count1) #7, !dbg !111
  %8 = icmp ne ptr %0, null, !dbg !111
  br i1 %8, label %coro.free, label %after.coro.free, !dbg !111

coro.free:                                        ; preds = %cleanup24
  call void @_ZdlPv(ptr noundef %0) #7, !dbg !111
  br label %after.coro.free, !dbg !111

after.coro.free:                                  ; preds = %coro.free, %cleanup24
  switch i32 %cleanup.dest.slot.4, label %unreachable [
    i32 0, label %cleanup.cont28
    i32 2, label %coro.ret
  ]

cleanup.cont28:                                   ; preds = %after.coro.free
  br label %coro.ret, !dbg !111

coro.ret:                                         ; preds = %cleanup.cont28, %after.coro.free, %AfterCoroSuspend39, %AfterCoroSuspend35, %AfterCoroSuspend
  br label %CoroEnd, !dbg !111

CoroEnd:                                          ; preds = %coro.ret
  ret void, !dbg !111

unreachable:                                      ; preds = %after.coro.free
  unreachable

resume.entry:                                     ; preds = %entry.destroy
  %index.addr = getelementptr inbounds %_Z5orderi.Frame, ptr %0, i32 0, i32 3
  %index = load i2, ptr %index.addr, align 1
  %ResumeFn.addr1 = getelementptr inbounds %_Z5orderi.Frame, ptr %0, i32 0, i32 0
  %9 = load ptr, ptr %ResumeFn.addr1, align 8
  %10 = icmp eq ptr %9, null
  br i1 %10, label %resume.2, label %Switch

Switch:                                           ; preds = %resume.entry
  switch i2 %index, label %unreachable43 [
    i2 0, label %resume.0
    i2 1, label %resume.1
  ]

unreachable43:                                    ; preds = %Switch
  unreachable, !dbg !111
}

; Function Attrs: mustprogress noinline nounwind optnone uwtable
define internal fastcc void @_Z5orderi.cleanup(ptr noundef nonnull align 8 dereferenceable(32) %0) #0 !dbg !125 {
entry.cleanup:
  %.debug = alloca ptr, align 8
  call void @llvm.dbg.declare(metadata ptr %.debug, metadata !128, metadata !DIExpression(DW_OP_deref, DW_OP_plus_uconst, 24)), !dbg !130
  call void @llvm.dbg.declare(metadata ptr %.debug, metadata !131, metadata !DIExpression(DW_OP_deref, DW_OP_plus_uconst, 16)), !dbg !132
  call void @llvm.dbg.declare(metadata ptr %.debug, metadata !133, metadata !DIExpression(DW_OP_deref, DW_OP_plus_uconst, 20)), !dbg !132
  call void @llvm.dbg.declare(metadata ptr %.debug, metadata !127, metadata !DIExpression(DW_OP_deref)), !dbg !132
  store ptr %0, ptr %.debug, align 8
  %ref.tmp16 = alloca %struct.Wait, align 1
  %ref.tmp5 = alloca %struct.Wait.0, align 1
  %price = alloca i32, align 4
  %ref.tmp = alloca %struct.Wait, align 1
  %__promise = alloca %"struct.Order::promise_type", align 1
  %count1 = alloca i32, align 4
  %count.addr = alloca i32, align 4
  %count1.reload.addr = getelementptr inbounds %_Z5orderi.Frame, ptr %0, i32 0, i32 6, !dbg !132
  %ref.tmp.reload.addr = getelementptr inbounds %_Z5orderi.Frame, ptr %0, i32 0, i32 4, !dbg !132
  %price.reload.addr = getelementptr inbounds %_Z5orderi.Frame, ptr %0, i32 0, i32 7, !dbg !132
  %ref.tmp5.reload.addr = getelementptr inbounds %_Z5orderi.Frame, ptr %0, i32 0, i32 5, !dbg !132
  %ref.tmp16.reload.addr = getelementptr inbounds %_Z5orderi.Frame, ptr %0, i32 0, i32 8, !dbg !132
  %__promise.reload.addr = getelementptr inbounds %_Z5orderi.Frame, ptr %0, i32 0, i32 2, !dbg !132
  br label %resume.entry, !dbg !132

resume.0:                                         ; preds = %Switch
  br label %resume.0.landing, !dbg !134

resume.0.landing:                                 ; preds = %resume.0
  br label %AfterCoroSuspend, !dbg !134

AfterCoroSuspend:                                 ; preds = %resume.0.landing
  switch i8 1, label %coro.ret [
    i8 0, label %init.ready
    i8 1, label %init.cleanup
  ], !dbg !134

init.cleanup:                                     ; preds = %AfterCoroSuspend
  br label %cleanup.from.init.cleanup, !dbg !134

cleanup.from.init.cleanup:                        ; preds = %init.cleanup
  %.cleanup40 = phi i32 [ 2, %init.cleanup ]
  br label %cleanup, !dbg !134

init.ready:                                       ; preds = %AfterCoroSuspend
  call void @_ZN4WaitILb1EE12await_resumeEv(ptr noundef nonnull align 1 dereferenceable(1) %ref.tmp.reload.addr) #7, !dbg !134
  br label %cleanup.from.init.ready, !dbg !134

cleanup.from.init.ready:                          ; preds = %init.ready
  %.cleanup = phi i32 [ 0, %init.ready ]
  br label %cleanup, !dbg !134

cleanup:                                          ; preds = %cleanup.from.init.ready, %cleanup.from.init.cleanup
  %cleanup.dest.slot.0 = phi i32 [ %.cleanup, %cleanup.from.init.ready ], [ %.cleanup40, %cleanup.from.init.cleanup ]
  call void @llvm.lifetime.end.p0(i64 1, ptr %ref.tmp) #7, !dbg !134
  %cond = icmp eq i32 %cleanup.dest.slot.0, 0
  br i1 %cond, label %cleanup.cont, label %cleanup24.from.cleanup

cleanup24.from.cleanup:                           ; preds = %cleanup
  %cleanup.dest.slot.0.cleanup24 = phi i32 [ %cleanup.dest.slot.0, %cleanup ]
  br label %cleanup24

cleanup.cont:                                     ; preds = %cleanup
  %1 = load i32, ptr %count1.reload.addr, align 4, !dbg !135
  %add = add nsw i32 %1, 10, !dbg !135
  store i32 %add, ptr %count1.reload.addr, align 4, !dbg !135
  call void @llvm.lifetime.start.p0(i64 4, ptr %price) #7, !dbg !136
  %2 = load i32, ptr %count1.reload.addr, align 4, !dbg !137
  %mul = mul nsw i32 %2, 2, !dbg !138
  store i32 %mul, ptr %price.reload.addr, align 4, !dbg !130
  %3 = load i32, ptr %price.reload.addr, align 4, !dbg !139
  call void @_Z6reporti(i32 noundef %3), !dbg !140
  call void @llvm.lifetime.start.p0(i64 1, ptr %ref.tmp5) #7, !dbg !141
  %call6 = call noundef zeroext i1 @_ZN4WaitILb0EE11await_readyEv(ptr noundef nonnull align 1 dereferenceable(1) %ref.tmp5.reload.addr) #7, !dbg !141
  br i1 %call6, label %await.ready, label %CoroSave32, !dbg !142

CoroSave32:                                       ; preds = %cleanup.cont
  %index.addr45 = getelementptr inbounds %_Z5orderi.Frame, ptr %0, i32 0, i32 3, !dbg !142
  store i2 1, ptr %index.addr45, align 1, !dbg !142
  br label %AfterCoroSave33, !dbg !141

AfterCoroSave33:                                  ; preds = %CoroSave32
  call void @_ZNSt16coroutine_handleIN5Order12promise_typeEE12from_addressEPv(ptr noundef %0) #7, !dbg !141
  call void @_ZN4WaitILb0EE13await_suspendISt16coroutine_handleIN5Order12promise_typeEEEEvT_(ptr noundef nonnull align 1 dereferenceable(1) %ref.tmp5.reload.addr) #7, !dbg !141
  br label %CoroSuspend34, !dbg !142

CoroSuspend34:                                    ; preds = %AfterCoroSave33
  br label %resume.1.landing, !dbg !142

resume.1:                                         ; preds = %Switch
  br label %resume.1.landing, !dbg !142

resume.1.landing:                                 ; preds = %resume.1, %CoroSuspend34
  %4 = phi i8 [ -1, %CoroSuspend34 ], [ 1, %resume.1 ]
  br label %AfterCoroSuspend35, !dbg !142

AfterCoroSuspend35:                               ; preds = %resume.1.landing
  switch i8 %4, label %coro.ret [
    i8 0, label %await.ready
    i8 1, label %await.cleanup
  ], !dbg !142

await.cleanup:                                    ; preds = %AfterCoroSuspend35
  br label %cleanup9.from.await.cleanup, !dbg !142

cleanup9.from.await.cleanup:                      ; preds = %await.cleanup
  %.cleanup941 = phi i32 [ 2, %await.cleanup ]
  br label %cleanup9, !dbg !142

await.ready:                                      ; preds = %AfterCoroSuspend35, %cleanup.cont
  call void @_ZN4WaitILb0EE12await_resumeEv(ptr noundef nonnull align 1 dereferenceable(1) %ref.tmp5.reload.addr) #7, !dbg !141
  br label %cleanup9.from.await.ready, !dbg !142

cleanup9.from.await.ready:                        ; preds = %await.ready
  %.cleanup9 = phi i32 [ 0, %await.ready ]
  br label %cleanup9, !dbg !142

cleanup9:                                         ; preds = %cleanup9.from.await.ready, %cleanup9.from.await.cleanup
  %cleanup.dest.slot.1 = phi i32 [ %.cleanup9, %cleanup9.from.await.ready ], [ %.cleanup941, %cleanup9.from.await.cleanup ]
  call void @llvm.lifetime.end.p0(i64 1, ptr %ref.tmp5) #7, !dbg !142
  %cond29 = icmp eq i32 %cleanup.dest.slot.1, 0
  br i1 %cond29, label %cleanup.cont11, label %cleanup13.from.cleanup9

cleanup13.from.cleanup9:                          ; preds = %cleanup9
  %cleanup.dest.slot.1.cleanup13 = phi i32 [ %cleanup.dest.slot.1, %cleanup9 ]
  br label %cleanup13

cleanup.cont11:                                   ; preds = %cleanup9
  %5 = load i32, ptr %price.reload.addr, align 4, !dbg !143
  %6 = load i32, ptr %count1.reload.addr, align 4, !dbg !144
  %add12 = add nsw i32 %5, %6, !dbg !145
  call void @_Z6reporti(i32 noundef %add12), !dbg !146
  br label %cleanup13.from.cleanup.cont11, !dbg !147

cleanup13.from.cleanup.cont11:                    ; preds = %cleanup.cont11
  %.cleanup13 = phi i32 [ 0, %cleanup.cont11 ]
  br label %cleanup13, !dbg !147

cleanup13:                                        ; preds = %cleanup13.from.cleanup.cont11, %cleanup13.from.cleanup9
  %cleanup.dest.slot.2 = phi i32 [ %cleanup.dest.slot.1.cleanup13, %cleanup13.from.cleanup9 ], [ %.cleanup13, %cleanup13.from.cleanup.cont11 ], !dbg !132
  call void @llvm.lifetime.end.p0(i64 4, ptr %price) #7, !dbg !147
  %cond30 = icmp eq i32 %cleanup.dest.slot.2, 0
  br i1 %cond30, label %cleanup.cont15, label %cleanup24.from.cleanup13

cleanup24.from.cleanup13:                         ; preds = %cleanup13
  %cleanup.dest.slot.2.cleanup24 = phi i32 [ %cleanup.dest.slot.2, %cleanup13 ]
  br label %cleanup24

cleanup.cont15:                                   ; preds = %cleanup13
  call void @_ZN5Order12promise_type11return_voidEv(ptr noundef nonnull align 1 dereferenceable(1) %__promise.reload.addr), !dbg !134
  br label %coro.final, !dbg !134

coro.final:                                       ; preds = %cleanup.cont15
  call void @llvm.lifetime.start.p0(i64 1, ptr %ref.tmp16) #7, !dbg !134
  call void @_ZN5Order12promise_type13final_suspendEv(ptr noundef nonnull align 1 dereferenceable(1) %__promise.reload.addr) #7, !dbg !134
  %call18 = call noundef zeroext i1 @_ZN4WaitILb1EE11await_readyEv(ptr noundef nonnull align 1 dereferenceable(1) %ref.tmp16.reload.addr) #7, !dbg !134
  br i1 %call18, label %final.ready, label %CoroSave36, !dbg !134

CoroSave36:                                       ; preds = %coro.final
  %ResumeFn.addr = getelementptr inbounds %_Z5orderi.Frame, ptr %0, i32 0, i32 0, !dbg !134
  store ptr null, ptr %ResumeFn.addr, align 8, !dbg !134
  br label %AfterCoroSave37, !dbg !134

AfterCoroSave37:                                  ; preds = %CoroSave36
  call void @_ZNSt16coroutine_handleIN5Order12promise_typeEE12from_addressEPv(ptr noundef %0) #7, !dbg !134
  call void @_ZN4WaitILb1EE13await_suspendISt16coroutine_handleIN5Order12promise_typeEEEEvT_(ptr noundef nonnull align 1 dereferenceable(1) %ref.tmp16.reload.addr) #7, !dbg !134
  br label %CoroSuspend38, !dbg !134

CoroSuspend38:                                    ; preds = %AfterCoroSave37
  br label %resume.2.landing, !dbg !134

resume.2:                                         ; preds = %resume.entry
  br label %resume.2.landing, !dbg !134

resume.2.landing:                                 ; preds = %resume.2, %CoroSuspend38
  %7 = phi i8 [ -1, %CoroSuspend38 ], [ 1, %resume.2 ]
  br label %AfterCoroSuspend39, !dbg !134

AfterCoroSuspend39:                               ; preds = %resume.2.landing
  switch i8 %7, label %coro.ret [
    i8 0, label %final.ready
    i8 1, label %final.cleanup
  ], !dbg !134

final.cleanup:                                    ; preds = %AfterCoroSuspend39
  br label %cleanup21.from.final.cleanup, !dbg !134

cleanup21.from.final.cleanup:                     ; preds = %final.cleanup
  %.cleanup2142 = phi i32 [ 2, %final.cleanup ]
  br label %cleanup21, !dbg !134

final.ready:                                      ; preds = %AfterCoroSuspend39, %coro.final
  call void @_ZN4WaitILb1EE12await_resumeEv(ptr noundef nonnull align 1 dereferenceable(1) %ref.tmp16.reload.addr) #7, !dbg !134
  br label %cleanup21.from.final.ready, !dbg !134

cleanup21.from.final.ready:                       ; preds = %final.ready
  %.cleanup21 = phi i32 [ 0, %final.ready ]
  br label %cleanup21, !dbg !134

cleanup21:                                        ; preds = %cleanup21.from.final.ready, %cleanup21.from.final.cleanup
  %cleanup.dest.slot.3 = phi i32 [ %.cleanup21, %cleanup21.from.final.ready ], [ %.cleanup2142, %cleanup21.from.final.cleanup ]
  call void @llvm.lifetime.end.p0(i64 1, ptr %ref.tmp16) #7, !dbg !134
  %cond31 = icmp eq i32 %cleanup.dest.slot.3, 0
  br i1 %cond31, label %cleanup.cont23, label %cleanup24.from.cleanup21

cleanup24.from.cleanup21:                         ; preds = %cleanup21
  %cleanup.dest.slot.3.cleanup24 = phi i32 [ %cleanup.dest.slot.3, %cleanup21 ]
  br label %cleanup24

cleanup.cont23:                                   ; preds = %cleanup21
  br label %cleanup24.from.cleanup.cont23, !dbg !134

cleanup24.from.cleanup.cont23:                    ; preds = %cleanup.cont23
  %.cleanup24 = phi i32 [ 0, %cleanup.cont23 ]
  br label %cleanup24, !dbg !134

cleanup24:                                        ; preds = %cleanup24.from.cleanup.cont23, %cleanup24.from.cleanup21, %cleanup24.from.cleanup13, %cleanup24.from.cleanup
  %cleanup.dest.slot.4 = phi i32 [ %cleanup.dest.slot.0.cleanup24, %cleanup24.from.cleanup ], [ %cleanup.dest.slot.2.cleanup24, %cleanup24.from.cleanup13 ], [ %cleanup.dest.slot.3.cleanup24, %cleanup24.from.cleanup21 ], [ %.cleanup24, %cleanup24.from.cleanup.cont23 ], !dbg !132
  call void @llvm.lifetime.end.p0(i64 1, ptr %__promise) #7, !dbg !134
  call void @llvm.lifetime.end.p0(i64 4, ptr %count1) #7, !dbg !134
  %8 = icmp ne ptr null, null, !dbg !134
  br i1 %8, label %coro.free, label %after.coro.free, !dbg !134

coro.free:                                        ; preds = %cleanup24
  call void @_ZdlPv(ptr noundef null) #7, !dbg !134
  br label %after.coro.free, !dbg !134

after.coro.free:                                  ; preds = %coro.free, %cleanup24
  switch i32 %cleanup.dest.slot.4, label %unreachable [
    i32 0, label %cleanup.cont28
    i32 2, label %coro.ret
  ]

cleanup.cont28:                                   ; preds = %after.coro.free
  br label %coro.ret, !dbg !134

coro.ret:                                         ; preds = %cleanup.cont28, %after.coro.free, %AfterCoroSuspend39, %AfterCoroSuspend35, %AfterCoroSuspend
  br label %CoroEnd, !dbg !134

CoroEnd:                                          ; preds = %coro.ret
  ret void, !dbg !134

unreachable:                                      ; preds = %after.coro.free
  unreachable

resume.entry:                                     ; preds = %entry.cleanup
  %index.addr = getelementptr inbounds %_Z5orderi.Frame, ptr %0, i32 0, i32 3
  %index = load i2, ptr %index.addr, align 1
  %ResumeFn.addr1 = getelementptr inbounds %_Z5orderi.Frame, ptr %0, i32 0, i32 0
  %9 = load ptr, ptr %ResumeFn.addr1, align 8
  %10 = icmp eq ptr %9, null
  br i1 %10, label %resume.2, label %Switch

Switch:                                           ; preds = %resume.entry
  switch i2 %index, label %unreachable43 [
    i2 0, label %resume.0
    i2 1, label %resume.1
  ]

unreachable43:                                    ; preds = %Switch
  unreachable, !dbg !134
}

attributes #0 = { mustprogress noinline nounwind optnone uwtable "frame-pointer"="all" "min-legal-vector-width"="0" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="x86-64" "target-features"="+cx8,+fxsr,+mmx,+sse,+sse2,+x87" "tune-cpu"="generic" }
attributes #1 = { nocallback nofree nosync nounwind speculatable willreturn memory(none) }
attributes #2 = { nobuiltin allocsize(0) "frame-pointer"="all" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="x86-64" "target-features"="+cx8,+fxsr,+mmx,+sse,+sse2,+x87" "tune-cpu"="generic" }
attributes #3 = { nocallback nofree nosync nounwind willreturn memory(argmem: readwrite) }
attributes #4 = { nobuiltin nounwind "frame-pointer"="all" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="x86-64" "target-features"="+cx8,+fxsr,+mmx,+sse,+sse2,+x87" "tune-cpu"="generic" }
attributes #5 = { mustprogress noinline norecurse nounwind optnone uwtable "frame-pointer"="all" "min-legal-vector-width"="0" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="x86-64" "target-features"="+cx8,+fxsr,+mmx,+sse,+sse2,+x87" "tune-cpu"="generic" }
attributes #6 = { allocsize(0) }
attributes #7 = { nounwind }

!llvm.dbg.cu = !{!0}
!llvm.linker.options = !{}
!llvm.module.flags = !{!2, !3, !4, !5, !6, !7, !8}
!llvm.ident = !{!9}

!0 = distinct !DICompileUnit(language: DW_LANG_C_plus_plus_14, file: !1, producer: "Debian clang version 16.0.6 (15~deb12u1)", isOptimized: false, runtimeVersion: 0, emissionKind: FullDebug, splitDebugInlining: false, nameTableKind: None)
!1 = !DIFile(filename: "coroutine.cpp", directory: ".", checksumkind: CSK_MD5, checksum: "1a821eb8c6b01edccb4d8656b5bfdc41")
!2 = !{i32 7, !"Dwarf Version", i32 5}
!3 = !{i32 2, !"Debug Info Version", i32 3}
!4 = !{i32 1, !"wchar_size", i32 4}
!5 = !{i32 8, !"PIC Level", i32 2}
!6 = !{i32 7, !"PIE Level", i32 2}
!7 = !{i32 7, !"uwtable", i32 2}
!8 = !{i32 7, !"frame-pointer", i32 2}
!9 = !{!"Debian clang version 16.0.6 (15~deb12u1)"}
!10 = distinct !DISubprogram(name: "report", linkageName: "_Z6reporti", scope: !1, file: !1, line: 29, type: !11, scopeLine: 29, flags: DIFlagPrototyped, spFlags: DISPFlagDefinition, unit: !0, retainedNodes: !14)
!11 = !DISubroutineType(types: !12)
!12 = !{null, !13}
!13 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!14 = !{}
!15 = !DILocalVariable(arg: 1, scope: !10, file: !1, line: 29, type: !13)
!16 = !DILocation(line: 29, column: 16, scope: !10)
!17 = !DILocation(line: 29, column: 19, scope: !10)
!18 = distinct !DISubprogram(name: "order", linkageName: "_Z5orderi", scope: !1, file: !1, line: 31, type: !19, scopeLine: 31, flags: DIFlagPrototyped, spFlags: DISPFlagDefinition, unit: !0, retainedNodes: !22)
!19 = !DISubroutineType(types: !20)
!20 = !{!21, !13}
!21 = distinct !DICompositeType(tag: DW_TAG_structure_type, name: "Order", file: !1, line: 19, size: 8, flags: DIFlagTypePassByValue, elements: !14, identifier: "_ZTS5Order")
!22 = !{!23}
!23 = !DILocalVariable(name: "__coro_frame", scope: !18, file: !1, type: !24, flags: DIFlagArtificial)
!24 = !DICompositeType(tag: DW_TAG_structure_type, name: "_Z5orderi.coro_frame_ty", file: !1, size: 256, align: 64, flags: DIFlagArtificial, elements: !25)
!25 = !{!26, !28, !29, !39, !41, !46, !48, !49, !50}
!26 = !DIDerivedType(tag: DW_TAG_member, name: "__resume_fn", scope: !24, file: !1, baseType: !27, size: 64, align: 64, flags: DIFlagArtificial)
!27 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: null, size: 64)
!28 = !DIDerivedType(tag: DW_TAG_member, name: "__destroy_fn", scope: !24, file: !1, baseType: !27, size: 64, align: 64, offset: 64, flags: DIFlagArtificial)
!29 = !DIDerivedType(tag: DW_TAG_member, name: "__promise", scope: !24, file: !1, baseType: !30, size: 8, align: 8, offset: 128, flags: DIFlagArtificial)
!30 = !DIDerivedType(tag: DW_TAG_typedef, name: "promise_type", scope: !31, file: !1, line: 9, baseType: !38)
!31 = distinct !DICompositeType(tag: DW_TAG_structure_type, name: "coroutine_traits<Order, int>", scope: !32, file: !1, line: 9, size: 8, flags: DIFlagTypePassByValue, elements: !14, templateParams: !33, identifier: "_ZTSSt16coroutine_traitsI5OrderJiEE")
!32 = !DINamespace(name: "std", scope: null)
!33 = !{!34, !35}
!34 = !DITemplateTypeParameter(name: "R", type: !21)
!35 = !DITemplateValueParameter(tag: DW_TAG_GNU_template_parameter_pack, value: !36)
!36 = !{!37}
!37 = !DITemplateTypeParameter(type: !13)
!38 = distinct !DICompositeType(tag: DW_TAG_structure_type, name: "promise_type", scope: !21, file: !1, line: 20, size: 8, flags: DIFlagTypePassByValue, elements: !14, identifier: "_ZTSN5Order12promise_typeE")
!39 = !DIDerivedType(tag: DW_TAG_member, name: "__coro_index", scope: !24, file: !1, baseType: !40, size: 2, align: 8, offset: 136, flags: DIFlagArtificial)
!40 = !DIBasicType(name: "__coro_index", size: 8, encoding: DW_ATE_unsigned_char)
!41 = !DIDerivedType(tag: DW_TAG_member, name: "struct_Wait_0", scope: !24, file: !1, baseType: !42, size: 8, align: 8, offset: 144, flags: DIFlagArtificial)
!42 = !DICompositeType(tag: DW_TAG_structure_type, name: "struct_Wait", scope: !24, file: !1, size: 8, align: 64, flags: DIFlagArtificial, elements: !43)
!43 = !{!44}
!44 = !DIDerivedType(tag: DW_TAG_member, name: "__int_8", scope: !24, file: !1, baseType: !45, size: 8, flags: DIFlagArtificial)
!45 = !DIBasicType(name: "__int_8", size: 8, encoding: DW_ATE_signed, flags: DIFlagArtificial)
!46 = !DIDerivedType(tag: DW_TAG_member, name: "struct_Wait_0_1", scope: !24, file: !1, baseType: !47, size: 8, align: 8, offset: 152, flags: DIFlagArtificial)
!47 = !DICompositeType(tag: DW_TAG_structure_type, name: "struct_Wait_0", scope: !24, file: !1, size: 8, align: 64, flags: DIFlagArtificial, elements: !43)
!48 = !DIDerivedType(tag: DW_TAG_member, name: "count", scope: !24, file: !1, baseType: !13, size: 32, align: 32, offset: 160, flags: DIFlagArtificial)
!49 = !DIDerivedType(tag: DW_TAG_member, name: "price", scope: !24, file: !1, baseType: !13, size: 32, align: 32, offset: 192, flags: DIFlagArtificial)
!50 = !DIDerivedType(tag: DW_TAG_member, name: "struct_Wait_2", scope: !24, file: !1, baseType: !42, size: 8, align: 8, offset: 224, flags: DIFlagArtificial)
!51 = !DILocalVariable(name: "count", arg: 1, scope: !18, file: !1, line: 31, type: !13)
!52 = !DILocation(line: 31, column: 17, scope: !18)
!53 = !DILocation(line: 31, column: 24, scope: !18)
!54 = !DILocation(line: 31, column: 7, scope: !18)
!55 = !DILocalVariable(name: "price", scope: !56, file: !1, line: 33, type: !13)
!56 = distinct !DILexicalBlock(scope: !18, file: !1, line: 31, column: 24)
!57 = !DILocation(line: 33, column: 7, scope: !56)
!58 = !DILocalVariable(name: "__promise", scope: !18, type: !30, flags: DIFlagArtificial)
!59 = !DILocation(line: 0, scope: !18)
!60 = !DILocation(line: 35, column: 3, scope: !18)
!61 = !DILocation(line: 32, column: 9, scope: !56)
!62 = !DILocation(line: 33, column: 3, scope: !56)
!63 = !DILocation(line: 33, column: 15, scope: !56)
!64 = !DILocation(line: 33, column: 21, scope: !56)
!65 = !DILocation(line: 34, column: 10, scope: !56)
!66 = !DILocation(line: 34, column: 3, scope: !56)
!67 = !DILocation(line: 35, column: 12, scope: !56)
!68 = !DILocation(line: 35, column: 3, scope: !56)
!69 = !DILocation(line: 36, column: 10, scope: !56)
!70 = !DILocation(line: 36, column: 18, scope: !56)
!71 = !DILocation(line: 36, column: 16, scope: !56)
!72 = !DILocation(line: 36, column: 3, scope: !56)
!73 = !DILocation(line: 37, column: 1, scope: !18)
!74 = distinct !DISubprogram(name: "main", scope: !1, file: !1, line: 39, type: !75, scopeLine: 39, flags: DIFlagPrototyped, spFlags: DISPFlagDefinition, unit: !0, retainedNodes: !14)
!75 = !DISubroutineType(types: !76)
!76 = !{!13}
!77 = !DILocation(line: 39, column: 14, scope: !74)
!78 = !DILocation(line: 39, column: 24, scope: !74)
!79 = distinct !DISubprogram(name: "order", linkageName: "_Z5orderi", scope: !1, file: !1, line: 31, type: !19, scopeLine: 31, flags: DIFlagPrototyped, spFlags: DISPFlagDefinition, unit: !0, retainedNodes: !80)
!80 = !{!81}
!81 = !DILocalVariable(name: "__coro_frame", scope: !79, file: !1, type: !24, flags: DIFlagArtificial)
!82 = !DILocalVariable(name: "price", scope: !83, file: !1, line: 33, type: !13)
!83 = distinct !DILexicalBlock(scope: !79, file: !1, line: 31, column: 24)
!84 = !DILocation(line: 33, column: 7, scope: !83)
!85 = !DILocalVariable(name: "__promise", scope: !79, type: !30, flags: DIFlagArtificial)
!86 = !DILocation(line: 0, scope: !79)
!87 = !DILocalVariable(name: "count", arg: 1, scope: !79, file: !1, line: 31, type: !13)
!88 = !DILocation(line: 31, column: 7, scope: !79)
!89 = !DILocation(line: 32, column: 9, scope: !83)
!90 = !DILocation(line: 33, column: 3, scope: !83)
!91 = !DILocation(line: 33, column: 15, scope: !83)
!92 = !DILocation(line: 33, column: 21, scope: !83)
!93 = !DILocation(line: 34, column: 10, scope: !83)
!94 = !DILocation(line: 34, column: 3, scope: !83)
!95 = !DILocation(line: 35, column: 12, scope: !83)
!96 = !DILocation(line: 35, column: 3, scope: !83)
!97 = !DILocation(line: 36, column: 10, scope: !83)
!98 = !DILocation(line: 36, column: 18, scope: !83)
!99 = !DILocation(line: 36, column: 16, scope: !83)
!100 = !DILocation(line: 36, column: 3, scope: !83)
!101 = !DILocation(line: 37, column: 1, scope: !79)
!102 = distinct !DISubprogram(name: "order", linkageName: "_Z5orderi", scope: !1, file: !1, line: 31, type: !19, scopeLine: 31, flags: DIFlagPrototyped, spFlags: DISPFlagDefinition, unit: !0, retainedNodes: !103)
!103 = !{!104}
!104 = !DILocalVariable(name: "__coro_frame", scope: !102, file: !1, type: !24, flags: DIFlagArtificial)
!105 = !DILocalVariable(name: "price", scope: !106, file: !1, line: 33, type: !13)
!106 = distinct !DILexicalBlock(scope: !102, file: !1, line: 31, column: 24)
!107 = !DILocation(line: 33, column: 7, scope: !106)
!108 = !DILocalVariable(name: "__promise", scope: !102, type: !30, flags: DIFlagArtificial)
!109 = !DILocation(line: 0, scope: !102)
!110 = !DILocalVariable(name: "count", arg: 1, scope: !102, file: !1, line: 31, type: !13)
!111 = !DILocation(line: 31, column: 7, scope: !102)
!112 = !DILocation(line: 32, column: 9, scope: !106)
!113 = !DILocation(line: 33, column: 3, scope: !106)
!114 = !DILocation(line: 33, column: 15, scope: !106)
!115 = !DILocation(line: 33, column: 21, scope: !106)
!116 = !DILocation(line: 34, column: 10, scope: !106)
!117 = !DILocation(line: 34, column: 3, scope: !106)
!118 = !DILocation(line: 35, column: 12, scope: !106)
!119 = !DILocation(line: 35, column: 3, scope: !106)
!120 = !DILocation(line: 36, column: 10, scope: !106)
!121 = !DILocation(line: 36, column: 18, scope: !106)
!122 = !DILocation(line: 36, column: 16, scope: !106)
!123 = !DILocation(line: 36, column: 3, scope: !106)
!124 = !DILocation(line: 37, column: 1, scope: !102)
!125 = distinct !DISubprogram(name: "order", linkageName: "_Z5orderi", scope: !1, file: !1, line: 31, type: !19, scopeLine: 31, flags: DIFlagPrototyped, spFlags: DISPFlagDefinition, unit: !0, retainedNodes: !126)
!126 = !{!127}
!127 = !DILocalVariable(name: "__coro_frame", scope: !125, file: !1, type: !24, flags: DIFlagArtificial)
!128 = !DILocalVariable(name: "price", scope: !129, file: !1, line: 33, type: !13)
!129 = distinct !DILexicalBlock(scope: !125, file: !1, line: 31, column: 24)
!130 = !DILocation(line: 33, column: 7, scope: !129)
!131 = !DILocalVariable(name: "__promise", scope: !125, type: !30, flags: DIFlagArtificial)
!132 = !DILocation(line: 0, scope: !125)
!133 = !DILocalVariable(name: "count", arg: 1, scope: !125, file: !1, line: 31, type: !13)
!134 = !DILocation(line: 31, column: 7, scope: !125)
!135 = !DILocation(line: 32, column: 9, scope: !129)
!136 = !DILocation(line: 33, column: 3, scope: !129)
!137 = !DILocation(line: 33, column: 15, scope: !129)
!138 = !DILocation(line: 33, column: 21, scope: !129)
!139 = !DILocation(line: 34, column: 10, scope: !129)
!140 = !DILocation(line: 34, column: 3, scope: !129)
!141 = !DILocation(line: 35, column: 12, scope: !129)
!142 = !DILocation(line: 35, column: 3, scope: !129)
!143 = !DILocation(line: 36, column: 10, scope: !129)
!144 = !DILocation(line: 36, column: 18, scope: !129)
!145 = !DILocation(line: 36, column: 16, scope: !129)
!146 = !DILocation(line: 36, column: 3, scope: !129)
!147 = !DILocation(line: 37, column: 1, scope: !125)
