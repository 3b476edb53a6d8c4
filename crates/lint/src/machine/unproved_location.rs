//! `unproved-location`: its page and its check.

use dbgkeep_mir::MachineFunction;
use dbgkeep_mir::proof::{self, Reason};

use crate::Rule;
use crate::context::Machine;
use crate::finding::Report;
use crate::rule::Check;

pub(super) static RULE: Rule = Rule::warning("unproved-location", Check::Machine(check), PAGE);

const PAGE: &str = r#"
A location that a live-debug-values pass emitted does not follow from the function's records.

On some path the register or slot does not hold what the last record gave the variable, so the debugger may show a
wrong value. The rule checks all of `dbgkeep opt`'s output, and LLVM's where it uses instruction references; elsewhere
LLVM's locations cannot be told from records. It runs on x86-64 and AArch64.

```diff
 bb.0:
   $eax = MOV32ri 1, debug-instr-number 1, debug-location !6
   DBG_INSTR_REF !7, !DIExpression(DW_OP_LLVM_arg, 0), dbg-instr-ref(1, 0), debug-location !6
-  DBG_VALUE_LIST !7, !DIExpression(DW_OP_LLVM_arg, 0), $ecx, debug-location !6
+  DBG_VALUE_LIST !7, !DIExpression(DW_OP_LLVM_arg, 0), $eax, debug-location !6
   RET64 debug-location !6
```
"#;

fn check(machine: &Machine<'_>, function: &MachineFunction, report: &mut Report) {
    // A function that the checker refuses has not been through such a pass, or is for another target.
    for fault in proof::check(machine.file, function)
        .unwrap_or_default()
        .unproved
    {
        let name = machine.name(fault.variable);
        let (position, reason) = match fault.reason {
            Reason::Overwritten(position) => {
                (position, "on some path, this gives the place another value")
            }
            Reason::OtherRecord(position) => (
                position,
                "on some path, this is the last record, and it says otherwise",
            ),
            Reason::Unassigned => (
                fault.at.position,
                "on some path, no record comes before this",
            ),
            Reason::FrameMoved => (
                fault.at.position,
                "by here, the register that it counts from has moved",
            ),
            _ => (
                fault.at.position,
                "on some path to here, the value never gets to that place",
            ),
        };
        let message = format!("this location of `{name}` cannot be proved from its records");
        report
            .at_machine(machine, function, fault.claim.position, fault.variable, message)
            .see(machine.place(position), reason)
            .effect(format!("the debugger may show a wrong value for `{name}`"))
            .help("make the locations again: `dbgkeep opt --passes live-debug-values`, on the MIR from before LLVM's pass");
    }
}
