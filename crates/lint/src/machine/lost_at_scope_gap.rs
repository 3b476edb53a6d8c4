//! `lost-at-scope-gap`: its page and its check.

use dbgkeep_mir::MachineFunction;
use dbgkeep_mir::live_debug_values::scope_gaps;

use crate::Rule;
use crate::context::Machine;
use crate::finding::Report;
use crate::rule::Check;

pub(super) static RULE: Rule = Rule::warning("lost-at-scope-gap", Check::Machine(check), PAGE);

const PAGE: &str = r#"
LLVM drops a variable at a block outside its record's scope, although its value is still there afterwards.

LiveDebugValues carries a variable only through the blocks of that scope and those without a line, and never picks it
up again. The debugger says "optimized out", or "no symbol" if no range is left. The rule runs on x86-64 and AArch64
once the frame is laid out, before or after that pass.

Give the record a location in a scope that covers the gap, or use `dbgkeep opt --passes live-debug-values`
in place of LLVM's pass.

```diff
 bb.0:
-  DBG_VALUE $ebx, $noreg, !10, !DIExpression(), debug-location !11
+  DBG_VALUE $ebx, $noreg, !10, !DIExpression(), debug-location !6
 bb.1:
   NOOP debug-location !6
 bb.2:
   RET64 debug-location !11
 !9 = distinct !DILexicalBlock(scope: !5, file: !1, line: 3)
 !10 = !DILocalVariable(name: "y", scope: !9, file: !1, line: 3, type: !4)
 !11 = !DILocation(line: 3, scope: !9)
```
"#;

fn check(machine: &Machine<'_>, function: &MachineFunction, report: &mut Report) {
    // Where the pass would refuse, there is nothing to compare LLVM's with.
    for gap in scope_gaps(machine.file, function).unwrap_or_default() {
        let name = machine.name(gap.variable);
        let [outside, without] =
            [gap.gap_block, gap.lost_block].map(|block| &function.blocks[block]);
        let message = format!(
            "`{name}` is lost at `bb.{}`, which lies outside its record's scope",
            outside.number
        );
        report
            .at_machine(machine, function, gap.position, gap.variable, message)
            .see(machine.place(outside.position), "LLVM drops it here")
            .see(machine.place(without.position), "its value is still there in this block")
            .effect(format!("the debugger cannot show `{name}` in `bb.{}`", without.number))
            .help("give the record a location in a wider scope, or run `dbgkeep opt --passes live-debug-values` in place of LLVM's pass");
    }
}
