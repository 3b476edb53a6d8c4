//! The checker must reject each kind of wrong location. Lines with a `+` pose as the pass's.

use dbgkeep_mir::proof::Reason;

use crate::support::{X86, X86_SLOTS, file, unproved};

/// The kind of the one fault, and the line of the body that it blames.
#[track_caller]
fn fault(fields: &str, body: &str) -> String {
    let text = file(X86, fields, body);
    let report = unproved(&text);
    let [fault] = &report[..] else {
        panic!("{report:?}")
    };
    let line = |at: dbgkeep_mir::Position| text.lines().nth(at.line as usize - 1).unwrap().trim();
    match fault.reason {
        Reason::Overwritten(at) => format!("overwritten by {}", line(at)),
        Reason::OtherRecord(at) => format!("assigned by {}", line(at).split(", !").next().unwrap()),
        other => format!("{other:?}"),
    }
}

#[test]
fn a_register_that_one_path_overwrites() {
    let body = "bb.0:
        DBG_VALUE $rbx, $noreg, !10, E()
        JCC_1 %bb.2, 4, implicit $eflags
        bb.1:
        $bh = MOV8ri 0
        bb.2:
        + DBG_VALUE $rbx, $noreg, !10, E()
        RET64";
    assert_eq!(fault("", body), "overwritten by $bh = MOV8ri 0");
}

#[test]
fn a_value_of_the_last_time_round_a_loop() {
    let body = "bb.0:
        DBG_VALUE $rbx, $noreg, !10, E()
        bb.1:
        + DBG_VALUE $rbx, $noreg, !10, E()
        $rbx = INC64r $rbx, implicit-def $eflags
        JMP_1 %bb.1";
    assert_eq!(
        fault("", body),
        "overwritten by $rbx = INC64r $rbx, implicit-def $eflags"
    );
}

#[test]
fn a_variable_that_one_path_leaves_unassigned_or_assigns_again() {
    let body = |other: &str| {
        format!(
            "bb.0:
            {other}
            JCC_1 %bb.2, 4, implicit $eflags
            bb.1:
            DBG_VALUE 1, $noreg, !10, E()
            bb.2:
            + DBG_VALUE 1, $noreg, !10, E()
            RET64"
        )
    };
    assert_eq!(fault("", &body("NOOP")), "Unassigned");
    assert_eq!(
        fault("", &body("DBG_VALUE 2, $noreg, !10, E()")),
        "NeverHeld"
    );
    assert_eq!(
        fault("", &body("DBG_VALUE $noreg, $noreg, !10, E()")),
        "assigned by DBG_VALUE $noreg, $noreg"
    );
    let fragment = "DBG_VALUE 1, $noreg, !10, E(DW_OP_LLVM_fragment, 0, 32)";
    assert_eq!(
        fault("", &body(fragment)),
        "assigned by DBG_VALUE 1, $noreg"
    );
}

#[test]
fn another_expression_half_a_copy_or_a_false_entry_value() {
    let body = |claim: &str| {
        format!(
            "bb.0:
            $rdi = INC64r $rdi, implicit-def $eflags
            DBG_VALUE $rdi, $noreg, !10, E()
            $ecx = MOV32rr $edi
            + {claim}
            RET64"
        )
    };
    assert_eq!(
        fault("", &body("DBG_VALUE $rdi, 0, !10, E()")),
        "assigned by DBG_VALUE $rdi, $noreg"
    );
    assert_eq!(
        fault("", &body("DBG_VALUE $rcx, $noreg, !10, E()")),
        "overwritten by $ecx = MOV32rr $edi"
    );
    let changed = "overwritten by $rdi = INC64r $rdi, implicit-def $eflags";
    for claim in [
        "DBG_VALUE $ecx, $noreg, !10, E()",
        "DBG_VALUE $rdi, $noreg, !10, E(DW_OP_plus_uconst, 1, DW_OP_stack_value)",
        "DBG_VALUE $rdi, $noreg, !10, E(DW_OP_LLVM_entry_value, 1)",
    ] {
        assert_eq!(fault("", &body(claim)), changed, "{claim}");
    }
}

#[test]
fn a_slot_that_is_left_open_past_a_store_or_the_epilogue() {
    let body = |then: &str| {
        format!(
            "bb.0:
            $rsp = frame-setup SUB64ri32 $rsp, 24, implicit-def $eflags
            DBG_VALUE $rdi, $noreg, !10, E()
            MOV64mr $rsp, 1, $noreg, 8, $noreg, $rdi :: (store (s64) into %stack.1)
            + DBG_VALUE $rsp, 0, !10, E(DW_OP_plus_uconst, 8)
            NOOP
            {then}
            RET64"
        )
    };
    // The address counts, whatever the memory operand says.
    let store = "MOV32mr $rsp, 1, $noreg, 12, $noreg, $eax :: (store (s32) into %stack.0)";
    assert_eq!(
        fault(X86_SLOTS, &body(store)),
        format!("overwritten by {store}")
    );
    let epilogue = "$rsp = frame-destroy ADD64ri32 $rsp, 24, implicit-def $eflags";
    assert_eq!(fault(X86_SLOTS, &body(epilogue)), "FrameMoved");
}

#[test]
fn a_range_that_is_left_open_past_a_reference() {
    let body = "bb.0:
        DBG_PHI $rdi, 1
        DBG_INSTR_REF !10, E(DW_OP_LLVM_arg, 0), dbg-instr-ref(1, 0)
        + DBG_VALUE $rdi, $noreg, !10, E()
        $rax = MOV64ri 1, debug-instr-number 2
        DBG_INSTR_REF !10, E(DW_OP_LLVM_arg, 0), dbg-instr-ref(2, 0)
        RET64";
    assert_eq!(
        fault("", body),
        "overwritten by $rax = MOV64ri 1, debug-instr-number 2"
    );
}

#[test]
fn a_wrong_location_in_llvms_output_which_has_no_marks() {
    let body = "bb.0:
        $rax = MOV64ri 1, debug-instr-number 1
        DBG_INSTR_REF !10, E(DW_OP_LLVM_arg, 0), dbg-instr-ref(1, 0)
        DBG_VALUE_LIST !10, E(DW_OP_LLVM_arg, 0), $rax
        DBG_INSTR_REF !14, E(DW_OP_LLVM_arg, 0), dbg-instr-ref(9, 0)
        DBG_VALUE_LIST !14, E(DW_OP_LLVM_arg, 0), $noreg
        DBG_INSTR_REF !12, E(DW_OP_LLVM_arg, 0), dbg-instr-ref(1, 0) @8
        CALL64pcrel32 @g, csr_64
        bb.1:
        DBG_VALUE_LIST !10, E(DW_OP_LLVM_arg, 0), $rax
        RET64";
    assert_eq!(fault("", body), "overwritten by CALL64pcrel32 @g, csr_64");
}
