//! `indirect-implicit-value`: its page and its check.

use dbgkeep_mir::{MachineFunction, Operand};

use crate::Rule;
use crate::context::Machine;
use crate::finding::Report;
use crate::rule::Check;

pub(super) static RULE: Rule =
    Rule::warning("indirect-implicit-value", Check::Machine(check), PAGE);

const PAGE: &str = r#"
An indirect `DBG_VALUE` on a register has an expression that ends in `DW_OP_stack_value`.

The `0` says that the variable is in memory, and the operator that it is a computed value. LLVM's DWARF writer
obeys the operator and never loads, so the debugger shows the address. On a frame index the pair is fine:
`prologepilog` adds the load.

```diff
 bb.0:
-  DBG_VALUE $rdi, 0, !7, !DIExpression(DW_OP_stack_value), debug-location !6
+  DBG_VALUE $rdi, $noreg, !7, !DIExpression(DW_OP_deref_size, 4, DW_OP_stack_value), debug-location !6
   RET64 debug-location !6
```
"#;

fn check(machine: &Machine<'_>, function: &MachineFunction, report: &mut Report) {
    for instruction in function.instructions() {
        if let Some(value) = function
            .debug_value(instruction)
            .filter(|value| value.is_indirect)
            && matches!(
                value.operands,
                [Operand::Register { .. } | Operand::VirtualRegister(_)]
            )
            && function
                .expression(value.expression)
                .is_some_and(|it| it.is_implicit())
            && let Some(variable) = function.node(value.variable)
        {
            let message = format!(
                "the record of `{}` is indirect, but its expression yields a value",
                machine.name(variable)
            );
            report
                .at_machine(machine, function, instruction.position, variable, message)
                .focus("DW_OP_stack_value")
                .effect("the debugger shows an address in place of what is stored there")
                .help("write `$noreg` for the `0` and load with `DW_OP_deref_size`, or remove `DW_OP_stack_value`");
        }
    }
}
