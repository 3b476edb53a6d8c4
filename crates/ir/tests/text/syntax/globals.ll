source_filename = "a \22quoted\22 \\ name\0A"
target datalayout = "e-m:e-p270:32:32-i64:64-f80:128-n8:16:32:64-S128-ni:10:11"
target triple = "x86_64-unknown-linux-gnu"
module asm ".globl first"
module asm "first: ret"

%0 = type { i8, %pair }
%pair = type <{ i32, ptr }>
%"needs quotes" = type opaque
%empty = type {}
%bytes = type [4x i8]

$group = comdat any
$own = comdat nodeduplicate

@0 = private unnamed_addr constant %bytes c"a\00\FF\\"
@"" = internal global %0 { i8 -1, %pair <{ i32 u0xFF, ptr @1 }> }
@"$dollar" = external dso_local global %"needs quotes"
@own = weak_odr hidden thread_local(initialexec) local_unnamed_addr addrspace(1) externally_initialized global %empty {}, section ".own", partition "p", code_model "large", no_sanitize_address, comdat, align 64, !kind !0 #0
@weak = extern_weak global i1
@wide = global { i128, i256, i7 } { i128 -170141183460469231731687303715884105728, i256 57896044618658097711785492504343953926634992332820282019728792003956564819967, i7 127 }, comdat($group)
@floats = global { half, bfloat, float, double, double, double, x86_fp80, fp128, ppc_fp128 } { half 1.5, bfloat 0xR3F80, float 0x3FB99999A0000000, double -1.25e-300, double 0.1234567, double 0x10000000000000, x86_fp80 0xK3FFF8000000000000000, fp128 0xL00000000000000003FFF000000000000, ppc_fp128 0xM3FF00000000000000000000000000000 }
@vectors = global { <2 x i32>, <4 x float>, [0 x i8], <2 x ptr> } { <2 x i32> <i32 1, i32 poison>, <4 x float> splat (float 2.0), [0 x i8] [], <2 x ptr> zeroinitializer }
@difference = global i32 trunc (i64 sub (i64 ptrtoint (ptr dso_local_equivalent @resolve to i64), i64 ptrtoint (ptr @difference to i64)) to i32)
@table = global [3 x ptr] [ptr getelementptr inbounds nuw inrange(-4, 8) (i8, ptr @wide, i64 4), ptr no_cfi @resolve, ptr ptrauth (ptr @weak, i32 2, i64 7, ptr @table)]
@labels = global [2 x ptr] [ptr blockaddress(@jump, %"the end"), ptr blockaddress(@jump, %7)]
@cast = global ptr addrspacecast (ptr addrspace(1) @own to ptr)

@same = protected alias i32, ptr @difference
@inside = private alias i8, getelementptr (i8, ptr @wide, i64 1), partition "p"
@chosen = ifunc void (), ptr @resolve

define internal ptr @resolve() { ret ptr null }

define void @jump(ptr) {
  indirectbr ptr %0, [label %7, label %"the end"]
7:
  unreachable
"the end":
  ret void
}

declare !kind !0 extern_weak cc 77 noalias nonnull align 16 dereferenceable(8) ptr @declared(ptr byval(%pair) align 4, ptr captures(address, ret: provenance) initializes((0, 4), (8, 12)), i32 range(i32 -5, 5) %named, float nofpclass(nan inf), target("spirv.Image", void, 1, 0), ...) unnamed_addr addrspace(0) "inline"="attribute" cold #1
declare void @llvm.not.an.intrinsic() nounwind

define linkonce_odr fastcc void @everything() #1 section "text" comdat($group) align 32 gc "statepoint-example" prefix i32 1 prologue [1 x i8] c"\90" personality ptr @resolve !kind !0 {
  ret void
}

attributes #0 = { "bss-section"="b" }
attributes #0 = { "data-section"="d" }
attributes #1 = { nounwind alignstack=16 memory(read, argmem: readwrite) uwtable(sync) vscale_range(1,16) "bare" }

!\31st.list = !{!0, !4000000000}
!0 = !{null, !"text", i8 1, ptr @weak, !{!{}}}
!4000000000 = distinct !{!4000000000}
