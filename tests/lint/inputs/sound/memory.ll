; Sound IR in the style of a young front end: every variable lives in a slot or a global.
target triple = "x86_64-unknown-linux-gnu"
%Point = type { i16, i32, double }
@total = global i64 -900, !dbg !60
@origin = internal global %Point { i16 5, i32 6, double 7.5 }, !dbg !62
define void @work(i32 %count.in, ptr %target.in) noinline optnone "frame-pointer"="all" !dbg !10 {
  %count = alloca i32
  %target = alloca ptr
  %ratio = alloca float
  %point = alloca %Point
  %row = alloca [3 x i32]
  %colour = alloca i32
  %next = alloca ptr
  %ready = alloca i8
  %bits = alloca i32
  store i32 %count.in, ptr %count
    #dbg_declare(ptr %count, !20, !DIExpression(), !11)
  store ptr %target.in, ptr %target
    #dbg_declare(ptr %target, !21, !DIExpression(), !11)
    #dbg_declare(ptr %ratio, !22, !DIExpression(), !12)
  store float 1.5, ptr %ratio, !dbg !12
    #dbg_declare(ptr %point, !23, !DIExpression(), !12)
  store %Point { i16 -1, i32 70000, double 3.25 }, ptr %point, !dbg !12
    #dbg_declare(ptr %row, !24, !DIExpression(), !12)
  store [3 x i32] [i32 11, i32 12, i32 13], ptr %row, !dbg !12
    #dbg_declare(ptr %colour, !25, !DIExpression(), !12)
  store i32 2, ptr %colour, !dbg !12
    #dbg_declare(ptr %next, !26, !DIExpression(), !12)
  store ptr @origin, ptr %next, !dbg !12
    #dbg_declare(ptr %bits, !28, !DIExpression(), !12)
  store i32 173, ptr %bits, !dbg !12
    #dbg_declare(ptr %ready, !27, !DIExpression(), !13)
  store i8 1, ptr %ready, !dbg !13
  call void @stop(), !dbg !14
  ret void, !dbg !15
}
define void @stop() noinline {
  ret void
}
define void @start() {
  call void @work(i32 -70001, ptr @total)
  unreachable
}
!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2, !4}
!0 = distinct !DICompileUnit(language: DW_LANG_C_plus_plus, file: !1, isOptimized: false, emissionKind: FullDebug, globals: !5)
!1 = !DIFile(filename: "toy.src", directory: ".")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = !DISubroutineType(types: !6)
!4 = !{i32 7, !"Dwarf Version", i32 5}
!5 = !{!60, !62}
!6 = !{null, !30, !32}
!10 = distinct !DISubprogram(name: "work", scope: !1, file: !1, line: 1, type: !3, scopeLine: 1, spFlags: DISPFlagDefinition, unit: !0)
!11 = !DILocation(line: 1, column: 11, scope: !10)
!12 = !DILocation(line: 2, column: 3, scope: !10)
!13 = !DILocation(line: 4, column: 5, scope: !16)
!14 = !DILocation(line: 5, column: 5, scope: !16)
!15 = !DILocation(line: 7, column: 1, scope: !10)
!16 = distinct !DILexicalBlock(scope: !10, file: !1, line: 3, column: 3)
!20 = !DILocalVariable(name: "count", arg: 1, scope: !10, file: !1, line: 1, type: !30)
!21 = !DILocalVariable(name: "target", arg: 2, scope: !10, file: !1, line: 1, type: !32)
!22 = !DILocalVariable(name: "ratio", scope: !10, type: !33)
!23 = !DILocalVariable(name: "point", scope: !10, type: !34)
!24 = !DILocalVariable(name: "row", scope: !10, type: !41)
!25 = !DILocalVariable(name: "colour", scope: !10, type: !44)
!26 = !DILocalVariable(name: "next", scope: !10, type: !48)
!27 = !DILocalVariable(name: "ready", scope: !16, type: !50)
!28 = !DILocalVariable(name: "bits", scope: !10, type: !53)
!30 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!31 = !DIBasicType(name: "long", size: 64, encoding: DW_ATE_signed)
!32 = !DIDerivedType(tag: DW_TAG_reference_type, baseType: !31, size: 64)
!33 = !DIBasicType(name: "float", size: 32, encoding: DW_ATE_float)
!34 = !DICompositeType(tag: DW_TAG_structure_type, name: "Point", size: 128, elements: !35)
!35 = !{!36, !37, !38}
!36 = !DIDerivedType(tag: DW_TAG_member, name: "tag", scope: !34, baseType: !39, size: 16)
!37 = !DIDerivedType(tag: DW_TAG_member, name: "x", scope: !34, baseType: !30, size: 32, offset: 32)
!38 = !DIDerivedType(tag: DW_TAG_member, name: "y", scope: !34, baseType: !40, size: 64, offset: 64)
!39 = !DIBasicType(name: "short", size: 16, encoding: DW_ATE_signed)
!40 = !DIBasicType(name: "double", size: 64, encoding: DW_ATE_float)
!41 = !DICompositeType(tag: DW_TAG_array_type, baseType: !30, size: 96, elements: !42)
!42 = !{!43}
!43 = !DISubrange(count: 3)
!44 = !DICompositeType(tag: DW_TAG_enumeration_type, name: "Colour", baseType: !30, size: 32, elements: !45)
!45 = !{!46, !47}
!46 = !DIEnumerator(name: "red", value: 1)
!47 = !DIEnumerator(name: "green", value: 2)
!48 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !49, size: 64)
!49 = !DIDerivedType(tag: DW_TAG_const_type, baseType: !34)
!50 = !DIDerivedType(tag: DW_TAG_typedef, name: "Flag", baseType: !51)
!51 = !DIBasicType(name: "bool", size: 8, encoding: DW_ATE_boolean)
!53 = !DICompositeType(tag: DW_TAG_structure_type, name: "Bits", size: 32, elements: !54)
!54 = !{!55, !56}
!55 = !DIDerivedType(tag: DW_TAG_member, name: "low", scope: !53, baseType: !30, size: 4, flags: DIFlagBitField, extraData: i64 0)
!56 = !DIDerivedType(tag: DW_TAG_member, name: "high", scope: !53, baseType: !30, size: 6, offset: 4, flags: DIFlagBitField, extraData: i64 0)
!60 = !DIGlobalVariableExpression(var: !61, expr: !DIExpression())
!61 = distinct !DIGlobalVariable(name: "total", scope: !0, file: !1, line: 9, type: !31, isLocal: false, isDefinition: true)
!62 = !DIGlobalVariableExpression(var: !63, expr: !DIExpression())
!63 = distinct !DIGlobalVariable(name: "origin", scope: !0, type: !34, isLocal: true, isDefinition: true)
