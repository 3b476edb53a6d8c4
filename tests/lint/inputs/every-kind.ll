; A valid module with every kind of debug node and record, for the test that mutates it.
@counter = global i32 0, !dbg !40
@half = global i16 0, !dbg !43
@unlisted = global i32 0, !dbg !46

declare !dbg !52 void @external(i32)
declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)

define void @callee(i32 %n) !dbg !70 {
    #dbg_value(i32 %n, !71, !DIExpression(), !72)
  ret void, !dbg !72
}

define i32 @caller(i32 %a, i64 %b, double %c) !dbg !50 {
entry:
  %slot = alloca i64, !DIAssignID !80
    #dbg_assign(i1 poison, !57, !DIExpression(), !80, ptr %slot, !DIExpression(), !60)
  %place = alloca i32
    #dbg_declare(ptr %place, !58, !DIExpression(), !61)
    #dbg_value(i32 %a, !55, !DIExpression(), !60)
    #dbg_value(i64 %b, !56, !DIExpression(DW_OP_plus_uconst, 1, DW_OP_stack_value), !60)
    #dbg_value(i32 %a, !57, !DIExpression(DW_OP_LLVM_fragment, 32, 32), !60)
    #dbg_value(!DIArgList(i32 %a, i32 1), !58, !DIExpression(DW_OP_LLVM_arg, 0, DW_OP_LLVM_arg, 1, DW_OP_plus, DW_OP_stack_value), !65)
  store i64 %b, ptr %slot, !dbg !66, !DIAssignID !81
  call void @llvm.memset.p0.i64(ptr %slot, i8 0, i64 8, i1 false), !dbg !60, !DIAssignID !81
  br label %loop, !dbg !60
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
    #dbg_label(!59, !61)
    #dbg_value(i32 %i, !71, !DIExpression(), !63)
  %next = add i32 %i, 1, !dbg !63, !note !83
  call void @callee(i32 %next), !dbg !62
  call void @external(i32 %next), !dbg !61
  %again = icmp ult i32 %next, %a, !dbg !61
  br i1 %again, label %loop, label %done, !dbg !61, !llvm.loop !82
done:
  ret i32 %next, !dbg !60
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}

!0 = distinct !DICompileUnit(language: DW_LANG_C_plus_plus_14, file: !1, emissionKind: FullDebug, enums: !{!12}, retainedTypes: !3, globals: !{!40, !43}, imports: !{!34}, macros: !{!38})
!1 = !DIFile(filename: "every.cpp", directory: ".", checksumkind: CSK_MD5, checksum: "000102030405060708090a0b0c0d0e0f")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = !{!14, !18, !20, !22, !23, !24, !25, !26, !27, !28, !29, !31, !52, !90, !92}
!4 = !DIBasicType(tag: DW_TAG_base_type, name: "int", size: 32, encoding: DW_ATE_signed)
!5 = !DIBasicType(name: "long", size: 64, encoding: DW_ATE_signed)
!6 = !DIDerivedType(tag: DW_TAG_typedef, name: "wide", scope: !32, file: !1, line: 1, baseType: !5)
!7 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !14, size: 64, dwarfAddressSpace: 1)
!8 = !DISubroutineType(flags: DIFlagLValueReference, types: !9)
!9 = !{null, !4, !7}
!10 = !DITemplateTypeParameter(name: "T", type: !4)
!11 = !DITemplateValueParameter(tag: DW_TAG_template_value_parameter, name: "N", type: !4, value: i32 3)
!12 = !DICompositeType(tag: DW_TAG_enumeration_type, name: "Colour", file: !1, baseType: !4, size: 32, elements: !{!13})
!13 = !DIEnumerator(name: "red", value: 0)
!14 = distinct !DICompositeType(tag: DW_TAG_class_type, name: "Box", scope: !32, file: !1, line: 2, size: 64, flags: DIFlagTypePassByValue, elements: !{!15, !16, !17, !51}, vtableHolder: !14, templateParams: !{!10, !11}, identifier: "Box", specification: !12, annotations: !{})
!15 = !DIDerivedType(tag: DW_TAG_member, name: "bits", scope: !14, file: !1, baseType: !4, size: 3, offset: 0, flags: DIFlagBitField, extraData: i64 0)
!16 = !DIDerivedType(tag: DW_TAG_variable, name: "shared", scope: !14, baseType: !4, flags: DIFlagStaticMember)
!17 = !DIObjCProperty(name: "property", file: !1, line: 3, type: !4)
!18 = !DICompositeType(tag: DW_TAG_array_type, baseType: !4, size: 128, flags: DIFlagVector, elements: !{!19})
!19 = !DISubrange(count: 4, lowerBound: 0, stride: 1)
!20 = !DICompositeType(tag: DW_TAG_array_type, baseType: !4, elements: !{!21}, dataLocation: !DIExpression(DW_OP_push_object_address), associated: !41, allocated: !41, rank: 1, bitStride: !41)
!21 = !DIGenericSubrange(lowerBound: 1, upperBound: !41, stride: !DIExpression(DW_OP_constu, 4))
!22 = !DIStringType(tag: DW_TAG_string_type, name: "text", stringLength: !41, size: 32)
!23 = !DIFixedPointType(tag: DW_TAG_base_type, name: "fixed", size: 32, encoding: DW_ATE_signed_fixed, kind: Binary, factor: -4)
!24 = !DIFixedPointType(name: "ratio", size: 32, encoding: DW_ATE_unsigned_fixed, kind: Rational, numerator: 1, denominator: 3)
!25 = !DISubrangeType(name: "digit", scope: !32, file: !1, size: 32, baseType: !4, lowerBound: i64 0, upperBound: i64 9, stride: i64 1, bias: i64 0)
!26 = !DIDerivedType(tag: DW_TAG_set_type, baseType: !12, size: 8)
!27 = !DIDerivedType(tag: DW_TAG_ptr_to_member_type, baseType: !4, size: 64, extraData: !14)
!28 = !DIDerivedType(tag: DW_TAG_template_alias, name: "Alias", baseType: !14, extraData: !{!10})
!29 = !DICompositeType(tag: DW_TAG_variant_part, scope: !14, size: 64, elements: !{!30}, discriminator: !15)
!30 = !DIDerivedType(tag: DW_TAG_member, name: "Some", baseType: !4, size: 32, extraData: !{i32 1})
!31 = !DIDerivedType(tag: DW_TAG_inheritance, scope: !14, baseType: !14, extraData: i32 0)
!32 = !DINamespace(name: "space", scope: !33)
!33 = !DIModule(scope: !1, name: "module", file: !1, line: 1)
!34 = !DIImportedEntity(tag: DW_TAG_imported_module, scope: !0, entity: !32, file: !1, line: 4, elements: !{})
!35 = !DIImportedEntity(tag: DW_TAG_imported_declaration, scope: !53, entity: !36, file: !1, line: 12)
!36 = !GenericDINode(tag: DW_TAG_entry_point, header: "entry", operands: {!4})
!37 = !DICommonBlock(scope: !32, declaration: !41, name: "common", file: !1, line: 5)
!38 = !DIMacroFile(type: DW_MACINFO_start_file, line: 0, file: !1, nodes: !{!39})
!39 = !DIMacro(type: DW_MACINFO_define, line: 1, name: "ONE", value: "1")
!40 = !DIGlobalVariableExpression(var: !41, expr: !DIExpression())
!41 = distinct !DIGlobalVariable(name: "counter", scope: !0, file: !1, line: 6, type: !4, isLocal: false, isDefinition: true, declaration: !16, templateParams: !{!10})
!43 = !DIGlobalVariableExpression(var: !44, expr: !DIExpression(DW_OP_LLVM_fragment, 16, 16))
!44 = distinct !DIGlobalVariable(name: "half", scope: !37, file: !1, line: 7, type: !4)
!46 = !DIGlobalVariableExpression(var: !47, expr: !DIExpression())
!47 = distinct !DIGlobalVariable(name: "unlisted", scope: !0, file: !1, line: 8, type: !48)
!48 = !DIDerivedType(tag: DW_TAG_const_type, baseType: !4)
!50 = distinct !DISubprogram(name: "caller", scope: !14, file: !1, line: 10, type: !8, containingType: !14, flags: DIFlagAllCallsDescribed, spFlags: DISPFlagDefinition, unit: !0, templateParams: !{!10}, declaration: !51, retainedNodes: !{!55, !58, !59, !35}, thrownTypes: !{!4}, keyInstructions: true)
!51 = !DISubprogram(name: "caller", scope: !14, file: !1, line: 3, type: !8, flags: DIFlagPrototyped, spFlags: 0)
!52 = !DISubprogram(name: "external", scope: !1, file: !1, line: 9, type: !8, spFlags: 0)
!53 = distinct !DILexicalBlock(scope: !50, file: !1, line: 11, column: 3)
!54 = !DILexicalBlockFile(scope: !53, file: !1, discriminator: 1)
!55 = !DILocalVariable(name: "a", arg: 1, scope: !50, file: !1, line: 10, type: !4)
!56 = !DILocalVariable(name: "b", arg: 2, scope: !50, file: !1, line: 10, type: !5)
!57 = !DILocalVariable(name: "slot", scope: !50, file: !1, line: 11, type: !6, flags: 0)
!58 = !DILocalVariable(name: "place", scope: !53, file: !1, line: 12, type: !4)
!59 = !DILabel(scope: !53, name: "again", file: !1, line: 13)
!60 = !DILocation(line: 10, column: 1, scope: !50)
!61 = !DILocation(line: 12, column: 3, scope: !53)
!62 = !DILocation(line: 13, column: 3, scope: !54)
!63 = !DILocation(line: 21, column: 3, scope: !70, inlinedAt: !64)
!64 = distinct !DILocation(line: 14, column: 3, scope: !53)
!65 = !DILocation(line: 15, scope: !53)
!66 = !DILocation(line: 11, scope: !50, atomGroup: 1, atomRank: 1)
!67 = !DILocation(line: 16, scope: !53)
!70 = distinct !DISubprogram(name: "callee", scope: !1, file: !1, line: 20, type: !8, spFlags: DISPFlagDefinition, unit: !0)
!71 = !DILocalVariable(name: "n", arg: 1, scope: !70, file: !1, line: 20, type: !4)
!72 = !DILocation(line: 21, scope: !70)
!80 = distinct !DIAssignID()
!81 = distinct !DIAssignID()
!82 = distinct !{!82, !61, !67}
!83 = !{!4}
!90 = !DIDerivedType(tag: DW_TAG_set_type, baseType: !4, size: 8)
!92 = !DICompositeType(tag: DW_TAG_array_type, baseType: !4, elements: !{!DISubrange(lowerBound: !41, upperBound: 4)})
