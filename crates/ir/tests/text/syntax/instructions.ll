%inner = type { i32, [2 x float] }

declare i32 @personality(...)
declare i32 @variadic(ptr, ...)
declare void @plain()
declare token @llvm.experimental.gc.statepoint.p0(i64, i32, ptr, i32, i32, ...)

define void @arithmetic(i32 %a, i64 %"1st", float %f, <2 x i32> %v, ptr %p, <vscale x 2 x i64> %s) {
  %1 = add nsw nuw i32 %a, 1
  %5 = ashr exact i32 %1, 1
  or disjoint i32 %5, 2
  %neg = fneg nnan ninf float %f
  %rem = frem fast float %neg, 1.0
  %lt = fcmp reassoc nsz arcp contract afn ult float %rem, %f
  %each = icmp samesign slt <2 x i32> %v, zeroinitializer
  %pick = select <2 x i1> %each, <2 x i32> %v, <2 x i32> undef
  %narrow = trunc nuw nsw i32 %6 to i8
  %wide = zext nneg i8 %narrow to i64
  %address = ptrtoaddr ptr %p to i64
  %many = getelementptr nusw i8, ptr %p, <vscale x 2 x i64> %s
  %one = extractelement <vscale x 2 x ptr> %many, i32 0
  %put = insertelement <2 x i32> %pick, i32 3, i64 1
  %mixed = shufflevector <2 x i32> %put, <2 x i32> poison, <3 x i32> <i32 1, i32 0, i32 poison>
  %frozen = freeze <3 x i32> %mixed
  %whole = insertvalue %inner undef, float %f, 1, 0, !note !0
  %part = extractvalue %inner %whole, 1, 1
  %again = fadd float %part, %part
  %next = va_arg ptr %one, double
  ret void
}

define void @memory(ptr %p, i64 %n) {
  %plain = alloca i8
  %sized = alloca inalloca %inner, i64 %n, align 16, addrspace(5), !note !0
  %l = load atomic volatile i32, ptr %p syncscope("singlethread") acquire, align 4
  store atomic i32 %l, ptr addrspace(5) %sized release, align 4
  store volatile i8 0, ptr %plain, !note !0
  fence syncscope("agent") seq_cst
  %pair = cmpxchg weak volatile ptr %p, i32 0, i32 1 acq_rel monotonic, align 8
  %won = extractvalue { i32, i1 } %pair, 1
  %old = atomicrmw volatile usub_sat ptr %p, i32 1 monotonic
  ret void
}

define i32 @control(i32 %x, ptr %f, ...) gc "statepoint-example" personality ptr @personality {
entry:
  switch i32 %x, label %cold [ i32 0, label %"1b"  i32 -1, label %cold ]
cold:
  %result = invoke coldcc noundef i32 (ptr, ...) @variadic(ptr nonnull %f, double 1.0) [ "deopt"(i32 1, ptr null), "empty"() ] to label %"1b" unwind label %pad
1b:
  %joined = phi i32 [ 0, %entry ], [ %result, %cold ], !note !0
  notail call void %f(i32 signext %joined) nounwind
  %sum = tail call nnan float @llvm.sqrt.f32(float 2.0)
  callbr void asm sideeffect alignstack inteldialect "jmp ${0:l}", "!i"() to label %done [label %pad.end]
done:
  %forwarded = musttail call i32 (i32, ptr, ...) @control(i32 %x, ptr %f, ...)
  ret i32 %forwarded
pad:
  %thrown = landingpad { ptr, i32 } cleanup catch ptr null filter [1 x ptr] [ptr @plain]
  resume { ptr, i32 } %thrown
pad.end:
  ret i32 0
unreached:
  br label %unreached.too
unreached.too:
  unreachable
}

define void @funclets() personality ptr @personality {
  invoke void @plain() to label %exit unwind label %dispatch
dispatch:
  %switch = catchswitch within none [label %handler] unwind label %cleanup
handler:
  %catch = catchpad within %switch [ptr null, i32 64]
  call void @plain() [ "funclet"(token %catch) ]
  catchret from %catch to label %exit
cleanup:
  %clean = cleanuppad within none []
  cleanupret from %clean unwind to caller
exit:
  ret void
}

define ptr addrspace(1) @moved(ptr addrspace(1) %object) gc "statepoint-example" {
  %token = call token (i64, i32, ptr, i32, i32, ...) @llvm.experimental.gc.statepoint.p0(i64 0, i32 0, ptr elementtype(void ()) @plain, i32 0, i32 0, i32 0, i32 0) [ "gc-live"(ptr addrspace(1) %object) ]
  %new = call ptr addrspace(1) @llvm.experimental.gc.relocate.p1(token %token, i32 0, i32 0)
  %register = call i64 @llvm.read_register.i64(metadata !{!"rsp"}) /* a block comment */
  ret ptr addrspace(1) %new
}

!0 = !{}
