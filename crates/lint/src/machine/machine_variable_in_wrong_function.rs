//! `machine-variable-in-wrong-function`: its page and its check.

use dbgkeep_mir::{Kind, MachineFunction, Operand};

use crate::Rule;
use crate::context::Machine;
use crate::finding::Report;
use crate::rule::Check;

pub(super) static RULE: Rule = Rule::warning(
    "machine-variable-in-wrong-function",
    Check::Machine(check),
    PAGE,
);

const PAGE: &str = r#"
A debug instruction's variable or label lies in one subprogram, and its `debug-location` in another.

LLVM rejects this in IR, but not in machine code. It looks for the variable's scope in the wrong function, and the
debugger finds no such symbol. For an inlined variable, both lie in the inlined function, and the location's
`inlinedAt:` leads to the caller.

```diff
 bb.0:
-  DBG_VALUE $edi, $noreg, !7, !DIExpression(), debug-location !DILocation(line: 6, scope: !8)
+  DBG_VALUE $edi, $noreg, !7, !DIExpression(), debug-location !6
   RET64 debug-location !6
```
"#;

fn check(machine: &Machine<'_>, function: &MachineFunction, report: &mut Report) {
    let module = machine.file.module();
    let owner = |symbol| {
        let node = module.node(function.node(symbol)?);
        let own = node.as_location().map_or(node.id(), |at| at.scope);
        machine.chains.owner(own)
    };
    for instruction in function.instructions() {
        let described = match (instruction.kind, function.operands(instruction)) {
            (Kind::DebugLabel, &[Operand::Metadata(label)]) => Some(label),
            _ => function
                .debug_value(instruction)
                .map(|value| value.variable),
        };
        if let Some(of_variable) = described.and_then(owner)
            && let Some(of_location) = instruction
                .location
                .and_then(owner)
                .filter(|&it| it != of_variable)
            && let Some(variable) = described.and_then(|symbol| function.node(symbol))
        {
            let [name, own, other] =
                [variable, of_variable, of_location].map(|node| machine.name(node));
            let message =
                format!("`{name}` belongs to `{own}`, but its record has a location in `{other}`");
            report
                .at_machine(machine, function, instruction.position, variable, message)
                .focus("debug-location")
                .effect(format!("the debugger may not list `{name}` at all"))
                .help(format!("give the record a location in `{own}`, with an `inlinedAt:` if that was inlined"));
        }
    }
}
