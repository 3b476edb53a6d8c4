@g = global i32 0, !dbg !30

define void @f(i32 %x, i32 %y) !dbg !10 {
  %slot = alloca i32, !DIAssignID !40
    #dbg_assign(i1 poison, !20, !DIExpression(), !40, ptr %slot, !DIExpression(DW_OP_LLVM_tag_offset, 0), !15)
    #dbg_declare(ptr %slot, !21, !41, !15)
    #dbg_declare_value(i32 %x, !21, !DIExpression(), !15)
    #dbg_value(!DIArgList(i32 %x, i32 %later, i32 7), !20, !DIExpression(DW_OP_LLVM_arg, 0, DW_OP_LLVM_arg, 1, DW_OP_plus, DW_OP_LLVM_arg, 2, DW_OP_mul, DW_OP_LLVM_convert, 32, DW_ATE_signed, DW_OP_stack_value), !16)
    #dbg_value(!{}, !20, !DIExpression(), !DILocation(line: 9, scope: !11))
    #dbg_label(!22, !15)
  %later = add i32 %x, %y, !dbg !17
  ret void, !dbg !16
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!types = !{!50, !51, !52, !53, !54, !55, !56, !57, !58, !59, !60, !61, !62, !63}

!0 = distinct !DICompileUnit(file: !1, sourceLanguageName: DW_LNAME_C, sourceLanguageVersion: 201112, producer: "p", isOptimized: true, flags: "-O", runtimeVersion: 2, splitDebugFilename: "a.dwo", emissionKind: FullDebug, globals: !{!30}, imports: !{!32}, macros: !{!33}, dwoId: 18446744073709551615, splitDebugInlining: false, debugInfoForProfiling: true, nameTableKind: GNU, rangesBaseAddress: true, sysroot: "/", sdk: "s")
!1 = !DIFile(filename: "a.c", directory: "", checksumkind: CSK_MD5, checksum: "00112233445566778899aabbccddeeff", source: "int g;\0A")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = !DIBasicType(name: "int", size: 32, dataSize: 17, encoding: 5, num_extra_inhabitants: 2, flags: DIFlagBigEndian)
!4 = !DISubroutineType(flags: 0, cc: DW_CC_nocall, types: !{null, !3})
!10 = distinct !DISubprogram(name: "f", linkageName: "_f", scope: null, file: !1, line: 1, type: !4, scopeLine: 2, virtualIndex: 3, thisAdjustment: -8, flags: DIFlagPrototyped | DIFlagPublic | 64, spFlags: DISPFlagDefinition | DISPFlagVirtual, unit: !0, retainedNodes: !{!20}, thrownTypes: !{!3}, annotations: !{!{!"tag", !"x"}}, targetFuncName: "t", keyInstructions: true)
!11 = !DILexicalBlock(scope: !10, file: !1, line: 3, column: 65535)
!12 = !DILexicalBlockFile(scope: !11, discriminator: 0)
!15 = !DILocation(line: 0, scope: !10)
!16 = !DILocation(scope: !12, line: 4294967295, column: 1, isImplicitCode: true, atomGroup: 99999999999, atomRank: 2)
!17 = distinct !DILocation(line: 5, scope: !10, inlinedAt: !15)
!20 = !DILocalVariable(name: "x", arg: 1, scope: !10, type: !3, flags: DIFlagArtificial, align: 64)
!21 = !DILocalVariable(scope: !10, type: !3)
!22 = !DILabel(scope: !10, name: "l", file: !1, line: 4, column: 2, isArtificial: true, coroSuspendIdx: 0)
!30 = !DIGlobalVariableExpression(var: !31, expr: !DIExpression(DW_OP_constu, 18446744073709551615, DW_OP_stack_value))
!31 = distinct !DIGlobalVariable(name: "g", scope: !35, type: !3, isLocal: true, isDefinition: true)
!32 = !DIImportedEntity(tag: DW_TAG_imported_module, name: "n", scope: !0, entity: !36, file: !1, line: 1)
!33 = !DIMacroFile(line: 0, file: !1, nodes: !{!34})
!34 = !DIMacro(type: DW_MACINFO_define, line: 1, name: "M", value: "1")
!35 = !DINamespace(name: "n", scope: null, exportSymbols: true)
!36 = !DIModule(scope: null, name: "m", configMacros: "-DM", includePath: "/i", apinotes: "n", file: !1, line: 2, isDecl: true)
!40 = distinct !DIAssignID()
!41 = !DIExpression()
!50 = !GenericDINode(tag: 65535, header: "h\00", operands: {!3, null, !"s"})
!51 = !DISubrange(count: -1, lowerBound: !21, stride: !DIExpression(DW_OP_push_object_address))
!52 = !DIGenericSubrange(lowerBound: 1, upperBound: !21, stride: 4)
!53 = !DIEnumerator(name: "huge", value: 340282366920938463463374607431768211455, isUnsigned: true)
!54 = !DIEnumerator(name: "low", value: -9223372036854775808)
!55 = !DIFixedPointType(name: "fixed", size: 32, encoding: DW_ATE_signed_fixed, kind: Rational, numerator: 1, denominator: -3)
!56 = !DIStringType(name: "s", stringLength: !21, stringLocationExpression: !41, size: 8)
!57 = !DISubrangeType(name: "r", file: !1, line: 1, size: 8, baseType: !3, lowerBound: i64 -3, upperBound: !21, bias: i64 1)
!58 = !DIDerivedType(tag: DW_TAG_member, name: "m", scope: !59, baseType: !3, size: !21, offset: 8, flags: DIFlagBitField, extraData: i64 0)
!59 = !DICompositeType(tag: DW_TAG_structure_type, name: "S", size: 64, elements: !{!58}, runtimeLang: DW_LANG_Swift, templateParams: !{!60, !61}, identifier: "_S")
!60 = !DITemplateTypeParameter(name: "T", type: null, defaulted: true)
!61 = !DITemplateValueParameter(tag: DW_TAG_GNU_template_template_param, name: "V", value: !"vector")
!62 = !DIObjCProperty(name: "p", file: !1, line: 1, attributes: 7, type: !3)
!63 = !DIDerivedType(tag: DW_TAG_LLVM_ptrauth_type, baseType: !3, ptrAuthKey: 1, ptrAuthIsAddressDiscriminated: true, ptrAuthExtraDiscriminator: 65535, ptrAuthIsaPointer: false, ptrAuthAuthenticatesNullValues: false)
