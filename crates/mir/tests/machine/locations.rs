//! What the pass adds, one behaviour a test. Lines with a `+` are expected, and are not in the input.

use dbgkeep_mir::{Refusal, live_debug_values};

use crate::support::{
    ARM, ARM_SLOTS, X86, X86_SLOTS, assert_proved, body_lines, file, read, written,
};

#[track_caller]
fn check(triple: &str, fields: &str, body: &str) {
    let input: Vec<&str> = body
        .lines()
        .filter(|line| !line.trim().starts_with('+'))
        .collect();
    let mut mir = read(file(triple, fields, &input.join("\n")));
    live_debug_values::run(&mut mir).unwrap();
    let output = written(&mir);
    assert_eq!(
        body_lines(&output).join("\n"),
        body_lines(&file(triple, fields, body)).join("\n"),
        "\n{output}"
    );

    let mut again = read(&output);
    assert_proved(&again, &output);
    live_debug_values::run(&mut again).unwrap();
    assert_eq!(written(&again), output, "a second run changes nothing");
}

#[test]
fn follows_a_copy_made_before_the_record() {
    check(
        X86,
        "",
        "bb.0:
        $rax = MOV64ri 1
        $rcx = MOV64rr $rax
        bb.1:
        DBG_VALUE $rax, $noreg, !10, E()
        $rax = MOV64ri 2
        + DBG_VALUE $rcx, $noreg, !10, E()
        $rcx = MOV64ri 3
        RET64",
    );
}

#[test]
fn a_narrow_copy_carries_only_a_narrow_variable() {
    check(
        X86,
        "",
        "bb.0:
        $rax = MOV64ri 1
        DBG_VALUE $rax, $noreg, !10, E()
        DBG_VALUE $rax, $noreg, !11, E()
        $ecx = MOV32rr $eax
        $al = MOV8ri 0
        + DBG_VALUE $ecx, $noreg, !11, E()
        RET64",
    );
}

#[test]
fn an_unknown_opcode_clobbers_what_it_defines() {
    check(
        X86,
        "",
        "bb.0:
        $rax = MOV64ri 1
        $rbx = MOV64rr $rax
        DBG_VALUE $rax, $noreg, !10, E()
        $rcx = OPCODE_OF_THE_FUTURE $rax, implicit-def $ah
        + DBG_VALUE $rbx, $noreg, !10, E()
        RET64",
    );
}

#[test]
fn moves_to_a_preserved_register_before_the_call() {
    check(
        X86,
        "",
        "bb.0:
        DBG_VALUE $rdi, $noreg, !10, E()
        $rbx = MOV64rr $rdi
        + DBG_VALUE $rbx, $noreg, !10, E()
        CALL64pcrel32 @g, csr_64, implicit-def $rsp
        CALL64pcrel32 @g, csr_noregs, implicit-def $rsp
        + DBG_VALUE $rdi, $noreg, !10, E(DW_OP_LLVM_entry_value, 1)
        RET64",
    );
}

#[test]
fn a_parameter_changed_in_a_loop_has_no_entry_value() {
    check(
        ARM,
        "",
        "bb.0:
        DBG_VALUE $x2, $noreg, !10, E()
        bb.1:
        + DBG_VALUE $x2, $noreg, !10, E()
        $x9 = ADDXri $x2, 1, 0
        $x2 = MOVZXi 0, 0
        bb.2:
        $x2 = ORRXrs $xzr, $x9, 0
        DBG_VALUE $x2, $noreg, !10, E()
        B %bb.1",
    );
}

#[test]
fn follows_a_spill_and_a_restore_and_ends_at_an_overwrite() {
    check(
        X86,
        X86_SLOTS,
        "bb.0:
        $rax = MOV64ri 1
        DBG_VALUE $rax, $noreg, !10, E()
        MOV64mr $rsp, 1, $noreg, 8, $noreg, $rax :: (store (s64) into %stack.1)
        $rax = MOV64ri 2
        + DBG_VALUE $rsp, 0, !10, E(DW_OP_plus_uconst, 8)
        $rcx = MOV64rm $rsp, 1, $noreg, 8, $noreg :: (load (s64) from %stack.1)
        MOV64mr $rsp, 1, $noreg, 0, $noreg, $rcx :: (store (s64) into %stack.0)
        INC32m $rsp, 1, $noreg, 12, $noreg, implicit-def $eflags :: (store (s32) into %stack.1 + 4)
        + DBG_VALUE $rcx, $noreg, !10, E()
        $rcx = MOV64ri 3
        + DBG_VALUE $rsp, 0, !10, E()
        MOV64mr $rsp, 1, $noreg, 0, $noreg, $rax
        + DBG_VALUE $noreg, $noreg, !10, E()
        RET64",
    );
}

#[test]
fn a_spill_is_spelled_by_the_kind_of_its_record() {
    check(X86, X86_SLOTS, "bb.0:
        $rax = MOV64ri 1
        DBG_VALUE $rax, 0, !10, E(DW_OP_LLVM_tag_offset, 3)
        DBG_VALUE $eax, $noreg, !14, E()
        DBG_VALUE $eax, $noreg, !11, E(DW_OP_plus_uconst, 1, DW_OP_stack_value)
        DBG_VALUE $rax, $noreg, !13, E(DW_OP_LLVM_tag_offset, 3)
        MOV64mr $rsp, 1, $noreg, 8, $noreg, $rax :: (store (s64) into %stack.1)
        $rax = MOV64ri 2
        + DBG_VALUE $rsp, 0, !10, E(DW_OP_plus_uconst, 8, DW_OP_deref, DW_OP_LLVM_tag_offset, 3)
        + DBG_VALUE $rsp, $noreg, !14, E(DW_OP_plus_uconst, 8, DW_OP_deref_size, 4, DW_OP_stack_value)
        + DBG_VALUE $rsp, $noreg, !11, E(DW_OP_plus_uconst, 8, DW_OP_deref_size, 4, DW_OP_plus_uconst, 1, DW_OP_stack_value)
        + DBG_VALUE $rsp, 0, !13, E(DW_OP_plus_uconst, 8, DW_OP_LLVM_tag_offset, 3)
        RET64");
}

#[test]
fn a_double_is_spilled_without_the_rest_of_its_register() {
    check(
        X86,
        X86_SLOTS,
        "bb.0:
        $xmm9 = SQRTSDr $xmm1
        DBG_VALUE $xmm9, $noreg, !13, E()
        MOVSDmr $rsp, 1, $noreg, 0, $noreg, $xmm9 :: (store (s64) into %stack.0)
        + DBG_VALUE $rsp, 0, !13, E()
        CALL64pcrel32 @g, csr_64
        RET64",
    );
}

#[test]
fn a_slot_is_found_again_as_the_stack_pointer_moves() {
    check(
        X86,
        X86_SLOTS,
        "bb.0:
        $rsp = frame-setup SUB64ri32 $rsp, 24, implicit-def $eflags
        MOV64mr $rsp, 1, $noreg, 8, $noreg, $r10 :: (store (s64) into %stack.1)
        $r10 = MOV64ri 0
        DBG_VALUE $rsp, 0, !10, E(DW_OP_plus_uconst, 8)
        PUSH64i32 1, implicit-def $rsp, implicit $rsp
        + DBG_VALUE $rsp, 0, !10, E(DW_OP_plus_uconst, 16)
        CALL64pcrel32 @g, csr_64, implicit-def $rsp
        $rsp = ADD64ri32 $rsp, 8, implicit-def $eflags
        + DBG_VALUE $rsp, 0, !10, E(DW_OP_plus_uconst, 8)
        $rsp = frame-destroy ADD64ri32 $rsp, 24, implicit-def $eflags
        + DBG_VALUE $rsp, 0, !10, E(DW_OP_constu, 16, DW_OP_minus)
        RET64",
    );
}

#[test]
fn an_argument_on_the_stack_is_shown_from_the_first_instruction() {
    check(
        X86,
        "frameInfo: { stackSize: 24 }",
        "bb.0:
        + DBG_VALUE $rsp, 0, !10, E(DW_OP_plus_uconst, 8)
        $rsp = frame-setup SUB64ri32 $rsp, 24, implicit-def $eflags
        + DBG_VALUE $rsp, 0, !10, E(DW_OP_plus_uconst, 32)
        DBG_VALUE $rsp, 0, !10, E(DW_OP_plus_uconst, 32)
        TRAP",
    );
}

#[test]
fn a_callee_that_pops_leaves_the_stack_pointer_unknown() {
    check(
        X86,
        X86_SLOTS,
        "bb.0:
        $rsp = frame-setup SUB64ri32 $rsp, 24, implicit-def $eflags
        NOOP
        DBG_VALUE $rsp, 0, !10, E(DW_OP_plus_uconst, 16)
        CALL64pcrel32 @g, csr_64, implicit-def $rsp
        + DBG_VALUE $noreg, $noreg, !10, E()
        $rsp = SUB64ri32 $rsp, 16, implicit-def $eflags
        bb.1:
        RET64",
    );
}

#[test]
fn a_join_needs_one_place_that_is_right_on_every_path() {
    check(
        X86,
        "",
        "bb.0:
        JCC_1 %bb.2, 4, implicit $eflags
        bb.1:
        $rax = MOV64ri 1
        DBG_VALUE $rax, $noreg, !10, E()
        DBG_VALUE 1, $noreg, !11, E()
        DBG_VALUE 5, $noreg, !14, E()
        $rbx = MOV64rr $rax
        JMP_1 %bb.3
        bb.2:
        $rcx = MOV64ri 2
        $rbx = MOV64rr $rcx
        DBG_VALUE $rcx, $noreg, !10, E()
        DBG_VALUE 2, $noreg, !11, E()
        DBG_VALUE 5, $noreg, !14, E()
        bb.3:
        + DBG_VALUE $rbx, $noreg, !10, E()
        + DBG_VALUE 5, $noreg, !14, E()
        RET64",
    );
}

#[test]
fn a_loop_keeps_what_it_puts_back() {
    check(
        X86,
        "",
        "bb.0:
        DBG_VALUE $rbx, $noreg, !10, E(DW_OP_LLVM_fragment, 0, 32)
        $r12 = MOV64ri 1
        DBG_VALUE $r12, $noreg, !14, E()
        bb.1:
        + DBG_VALUE $ebx, $noreg, !10, E(DW_OP_LLVM_fragment, 0, 32)
        $rax = MOV64rr $rbx
        $rbx = MOV64ri 0
        + DBG_VALUE $eax, $noreg, !10, E(DW_OP_LLVM_fragment, 0, 32)
        $rbx = MOV64rr $rax
        $r12 = INC64r $r12, implicit-def $eflags
        JMP_1 %bb.1",
    );
}

#[test]
fn a_fragment_ends_those_that_it_overlaps() {
    check(
        X86,
        "",
        "bb.0:
        DBG_VALUE 1, $noreg, !10, E(DW_OP_LLVM_fragment, 0, 32)
        DBG_VALUE 2, $noreg, !10, E(DW_OP_LLVM_fragment, 32, 32)
        DBG_VALUE 3, $noreg, !10, E(DW_OP_LLVM_fragment, 16, 16)
        bb.1:
        + DBG_VALUE 2, $noreg, !10, E(DW_OP_LLVM_fragment, 32, 32)
        + DBG_VALUE 3, $noreg, !10, E(DW_OP_LLVM_fragment, 16, 16)
        RET64",
    );
}

#[test]
fn each_operand_of_a_list_moves_alone() {
    check(X86, X86_SLOTS, "bb.0:
        $rax = MOV64ri 1
        DBG_VALUE_LIST !10, E(DW_OP_LLVM_arg, 0, DW_OP_LLVM_arg, 1, DW_OP_mul, DW_OP_stack_value), $rax, $rsi
        MOV64mr $rsp, 1, $noreg, 0, $noreg, $rax :: (store (s64) into %stack.0)
        $rax = MOV64ri 2
        + DBG_VALUE_LIST !10, E(DW_OP_LLVM_arg, 0, DW_OP_deref, DW_OP_LLVM_arg, 1, DW_OP_mul, DW_OP_stack_value), $rsp, $rsi
        $rsi = MOV64ri 3
        + DBG_VALUE $noreg, $noreg, !10, E()
        RET64");
}

#[test]
fn references_go_through_substitutions_phis_and_memory_operands() {
    let fields = format!(
        "{X86_SLOTS}
debugValueSubstitutions:
  - {{ srcinst: 2, srcop: 0, dstinst: 1, dstop: 0, subreg: 6 }}
  - {{ srcinst: 4, srcop: 0, dstinst: 3, dstop: 1000000, subreg: 0 }}
  - {{ srcinst: 8, srcop: 0, dstinst: 8, dstop: 0, subreg: 0 }}"
    );
    check(X86, &fields, "bb.0:
        $rax = MOV64ri 1, debug-instr-number 1
        DBG_INSTR_REF !14, E(DW_OP_LLVM_arg, 0), dbg-instr-ref(2, 0)
        + DBG_VALUE $eax, $noreg, !14, E(DW_OP_stack_value)
        INC32m $rsp, 1, $noreg, 8, $noreg, implicit-def $eflags, debug-instr-number 3 :: (store (s32) into %stack.1)
        DBG_INSTR_REF !11, E(DW_OP_LLVM_arg, 0), dbg-instr-ref(4, 0)
        + DBG_VALUE $rsp, 0, !11, E(DW_OP_plus_uconst, 8)
        DBG_PHI %stack.0, 5, 64
        DBG_INSTR_REF !10, E(DW_OP_LLVM_arg, 0), dbg-instr-ref(5, 0)
        + DBG_VALUE $rsp, 0, !10, E()
        NOOP
        DBG_INSTR_REF !10, E(DW_OP_LLVM_arg, 0), dbg-instr-ref(99, 0)
        + DBG_VALUE $noreg, $noreg, !10, E()
        DBG_INSTR_REF !11, E(DW_OP_LLVM_arg, 0), dbg-instr-ref(8, 0)
        + DBG_VALUE $noreg, $noreg, !11, E()
        RET64");
}

#[test]
fn a_reference_waits_for_its_instruction() {
    check(
        X86,
        "",
        "bb.0:
        DBG_INSTR_REF !10, E(DW_OP_LLVM_arg, 0), dbg-instr-ref(1, 0)
        + DBG_VALUE $noreg, $noreg, !10, E()
        NOOP
        bb.1:
        $rax = MOV64ri 1, debug-instr-number 1
        + DBG_VALUE $rax, $noreg, !10, E()
        RET64",
    );
}

#[test]
fn a_reference_between_two_phis_of_one_number_means_the_first() {
    check(
        X86,
        "",
        "bb.0:
        DBG_PHI $rbx, 1
        DBG_INSTR_REF !10, E(DW_OP_LLVM_arg, 0), dbg-instr-ref(1, 0)
        + DBG_VALUE $rbx, $noreg, !10, E()
        DBG_PHI $rax, 1
        RET64",
    );
}

#[test]
fn duplicated_phis_meet_again() {
    check(
        X86,
        "",
        "bb.0:
        JCC_1 %bb.2, 4, implicit $eflags
        bb.1:
        DBG_PHI $r12, 1
        $rbx = MOV64rr $r12
        JMP_1 %bb.3
        bb.2:
        DBG_PHI $rbx, 1
        bb.3:
        DBG_INSTR_REF !10, E(DW_OP_LLVM_arg, 0), dbg-instr-ref(1, 0)
        + DBG_VALUE $rbx, $noreg, !10, E()
        RET64",
    );
}

#[test]
fn crosses_a_block_outside_the_scope() {
    check(
        X86,
        "",
        "bb.0:
        $rbx = MOV64ri 41 @8
        DBG_VALUE $rbx, $noreg, !12, E() @8
        bb.1:
        $r12 = MOV64rr $rbx @7
        $rbx = MOV64ri 0 @7
        bb.2:
        + DBG_VALUE $r12, $noreg, !12, E() @8
        RET64 @8",
    );
}

#[test]
fn a_landing_pad_does_not_see_what_follows_the_call() {
    check(
        X86,
        "",
        "bb.0:
        successors: %bb.1, %bb.2
        DBG_VALUE 1, $noreg, !10, E()
        CALL64pcrel32 @g, csr_64, implicit-def $rax
        $rbx = MOV64rr $rax
        DBG_VALUE $rbx, $noreg, !10, E()
        bb.1:
        + DBG_VALUE $rbx, $noreg, !10, E()
        RET64
        bb.2 (landing-pad):
        + DBG_VALUE 1, $noreg, !10, E()
        RET64",
    );
}

#[test]
fn nothing_goes_inside_a_bundle() {
    check(
        ARM,
        "",
        "bb.0:
        $x9 = MOVZXi 1, 0
        DBG_VALUE $x9, $noreg, !10, E()
        BUNDLE implicit-def $lr {
        BL @g, csr_aarch64_aapcs, implicit-def $lr
        HINT 36
        }
        + DBG_VALUE $noreg, $noreg, !10, E()
        RET undef $lr",
    );
}

#[test]
fn pairs_are_matched_to_slots_by_address() {
    check(
        ARM,
        ARM_SLOTS,
        "bb.0:
        DBG_PHI $x9, 1
        STPXi $x9, $x10, $sp, 0 :: (store (s64) into %stack.1), (store (s64) into %stack.0)
        $x9 = MOVZXi 0, 0
        DBG_INSTR_REF !10, E(DW_OP_LLVM_arg, 0), dbg-instr-ref(1, 0)
        + DBG_VALUE $sp, 0, !10, E()
        $x11, $x12 = LDPXi $sp, 0 :: (load (s64) from %stack.0), (load (s64) from %stack.1)
        STRXui $xzr, $sp, 0 :: (store (s64) into %stack.0)
        + DBG_VALUE $x11, $noreg, !10, E()
        RET undef $lr",
    );
}

#[test]
fn half_of_a_register_is_masked_before_it_is_computed_on() {
    check(ARM, "", "bb.0:
        $x9 = MOVZXi 1, 0
        $w10 = ORRWrs $wzr, $w9, 0
        DBG_VALUE $w10, $noreg, !11, E(DW_OP_constu, 3, DW_OP_shr, DW_OP_stack_value)
        DBG_VALUE $xzr, $noreg, !10, E()
        + DBG_VALUE 0, $noreg, !10, E()
        $w10 = MOVZWi 0, 0
        + DBG_VALUE $w9, $noreg, !11, E(DW_OP_constu, 4294967295, DW_OP_and, DW_OP_constu, 3, DW_OP_shr, DW_OP_stack_value)
        RET undef $lr");
}

#[test]
fn refuses_what_it_cannot_do_and_changes_nothing() {
    let refusal = |triple, fields, body| {
        let mut mir = read(file(triple, fields, body));
        let before = written(&mir);
        let refusal = live_debug_values::run(&mut mir).unwrap_err();
        assert_eq!(written(&mir), before);
        refusal
    };
    let function = "f".to_owned();
    assert_eq!(
        refusal("riscv64", "", "bb.0:\nPseudoRET"),
        Refusal::UnknownTarget {
            triple: "riscv64".into()
        }
    );
    assert_eq!(
        refusal("", "", "bb.0:\n$vgpr0 = V_MOV_B32_e32 0"),
        Refusal::NoTarget
    );
    assert_eq!(
        refusal(X86, "", "bb.0:\n%0:gr32 = MOV32ri 1"),
        Refusal::VirtualRegisters {
            function: function.clone()
        }
    );
    assert_eq!(
        refusal(ARM, ARM_SLOTS, "bb.0:\nSTRXui $xzr, %stack.0, 0"),
        Refusal::FrameNotLaidOut { function }
    );
}
