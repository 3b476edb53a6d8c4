//! `unusable-expression`: its page, its check and its fix.

use dbgkeep_ir::debug::expression::{Expression, Op};
use dbgkeep_ir::{Module, RecordKind};

use crate::context::{Context, Function, count};
use crate::finding::Report;
use crate::rule::Check;
use crate::{Rule, Safety};

pub(super) static RULE: Rule = Rule::warning("unusable-expression", Check::Function(check), PAGE)
    .and(Check::Module(check_globals))
    .with_fix(Safety::Unsafe);

const PAGE: &str = r#"
An expression is valid, but does not fit its record, or is one that no debugger can evaluate.

- `DW_OP_LLVM_arg` needs a `DIArgList` with that many operands, and such a list needs `DW_OP_LLVM_arg`. A declare can have neither.
- LLVM 22's back end does not implement `DW_OP_LLVM_implicit_pointer`.
- An operator must find its values on the stack, and a load can have no more bytes than a pointer.
- `DW_OP_push_object_address` belongs in a type, and `DW_OP_xderef` on a target with several address spaces.

The first two crash LLVM. `--unsafe` marks a local variable as unavailable.

```diff
 define void @f(i32 %a, i32 %b) !dbg !5 {
-    #dbg_value(i32 %a, !7, !DIExpression(DW_OP_LLVM_arg, 0, DW_OP_LLVM_arg, 1, DW_OP_plus, DW_OP_stack_value), !6)
+    #dbg_value(!DIArgList(i32 %a, i32 %b), !7, !DIExpression(DW_OP_LLVM_arg, 0, DW_OP_LLVM_arg, 1, DW_OP_plus, DW_OP_stack_value), !6)
   ret void, !dbg !6
 }
```
"#;

const CRASH: &str = "LLVM crashes, or the debugger shows a wrong value";
const ERROR: &str = "the debugger shows an error or garbage in place of the value";

/// What is wrong, what comes of it, and how to mend it.
type Fault = (String, &'static str, &'static str);

fn check(function: &Function<'_>, report: &mut Report) {
    for described in &function.described {
        let record = described.record;
        let list = record.has_arg_list().then_some(record.values().len());
        if list.is_none()
            && !described.has_operators
            && described.fragment.is_none_or(|it| it.size_bits != 0)
        {
            continue;
        }
        let fault = match list {
            Some(_) if record.kind == RecordKind::Declare => Some((
                "is in a declare that has a `DIArgList`".to_owned(),
                CRASH,
                "use a value record that ends in `DW_OP_deref`",
            )),
            _ => fault_of(function.module, described.expression, list),
        };
        if let Some((fault, effect, help)) = fault
            && !record.is_unavailable(function.module)
        {
            let name = function.cx.name(record.variable);
            report
                .at_item(
                    function,
                    described.id,
                    format!("the expression for {name} {fault}"),
                )
                .focus("!DIExpression")
                .effect(effect)
                .help(help)
                .fix_as_unavailable(function, described);
        }
    }
}

fn check_globals(cx: &Context<'_>, report: &mut Report) {
    let module = cx.module;
    for (variable, expression) in module.globals().flat_map(|(id, _)| module.variables_in(id)) {
        if let Some(node) = expression.map(|id| module.node(id))
            && let Some(expression) = node.as_expression().filter(|it| it.is_valid())
            && let Some((fault, effect, help)) = fault_of(module, expression, None)
        {
            let name = cx.name(variable.node().id());
            report
                .at_node(
                    cx,
                    variable.node(),
                    format!("the expression for {name} {fault}"),
                )
                .see(node.origin(), "this is the expression")
                .effect(effect)
                .help(help);
        }
    }
}

/// `list` is the length of the record's `DIArgList`, if it has one.
fn fault_of(module: &Module, expression: &Expression, list: Option<usize>) -> Option<Fault> {
    let (mut depth, mut names_operand) = (usize::from(list.is_none()), false);
    for op in expression.ops() {
        let (fault, effect, help) = match (op, list) {
            (Op::Arg(_), None) => (
                "but the operand is no `DIArgList`".to_owned(),
                CRASH,
                "put the operands in a `!DIArgList(...)` in a value record, or leave `DW_OP_LLVM_arg` out",
            ),
            (Op::Arg(index), Some(length)) if index >= length as u64 => (
                format!("but the list has {}", count(length, "operand")),
                CRASH,
                "count the operands from 0",
            ),
            (Op::ImplicitPointer, _) => (
                "which LLVM's back end does not implement".to_owned(),
                CRASH,
                "describe the value that is pointed to as a variable of its own",
            ),
            (Op::PushObjectAddress, _) => (
                "but a variable's location has no object".to_owned(),
                ERROR,
                "leave it out: the operand is on the stack already",
            ),
            (Op::DerefSize(bytes), _)
                if bytes == 0 || bytes > module.data_layout().pointer_bits(0) / 8 =>
            {
                (
                    "which is no size that a debugger can load".to_owned(),
                    ERROR,
                    "give the size in bytes; a larger value must be described by its address",
                )
            }
            (Op::Xderef, _) if has_one_address_space(module) => (
                "but this target has one address space".to_owned(),
                ERROR,
                "use `DW_OP_deref`",
            ),
            (Op::Fragment(fragment), _) if fragment.size_bits == 0 => (
                "which covers no bits".to_owned(),
                ERROR,
                "give the offset first and the size second, both in bits",
            ),
            _ => {
                let (taken, left) = stack_effect(op);
                names_operand |= matches!(op, Op::Arg(_));
                match depth.checked_sub(taken) {
                    Some(rest) => {
                        depth = rest + left;
                        continue;
                    }
                    None if list.is_some() && !names_operand => break,
                    None => (
                        "which finds too few values on the stack".to_owned(),
                        ERROR,
                        "`dbgkeep expr` shows the stack after each operator",
                    ),
                }
            }
        };
        return Some((format!("has `{op}`, {fault}"), effect, help));
    }
    (list.is_some_and(|length| length > 1) && !names_operand).then(|| {
        (
            "names no operand of its `DIArgList`".to_owned(),
            CRASH,
            "push each operand with `DW_OP_LLVM_arg`",
        )
    })
}

/// How many values an operator takes from the stack, and how many it leaves there.
fn stack_effect(op: Op) -> (usize, usize) {
    use Op::*;
    match op {
        Fragment(_) | TagOffset(_) | EntryValue(_) | Other(_) => (0, 0),
        Arg(_) | Lit0 | Constu(_) | Consts(_) | Reg(_) | Regx(_) | Breg { .. } | Bregx { .. } => {
            (0, 1)
        }
        And | Or | Xor | Plus | Minus | Mul | Div | Mod | Shl | Shr | Shra | Xderef => (2, 1),
        Eq | Ne | Lt | Le | Gt | Ge => (2, 1),
        Dup => (1, 2),
        Over => (2, 3),
        Swap => (2, 2),
        Rot => (3, 3),
        _ => (1, 1),
    }
}

fn has_one_address_space(module: &Module) -> bool {
    let triple = module.target_triple.map_or(&b""[..], |it| module.text(it));
    triple.starts_with(b"x86_64") || triple.starts_with(b"aarch64")
}
