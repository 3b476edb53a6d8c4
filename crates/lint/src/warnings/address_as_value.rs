//! `address-as-value`: its page, its check and its fix.

use dbgkeep_ir::debug::expression::Op;
use dbgkeep_ir::{RecordKind, TypeId, Value};

use crate::context::{Described, Function, Sort, Typed};
use crate::finding::Report;
use crate::rule::Check;
use crate::{Rule, Safety};

pub(super) static RULE: Rule =
    Rule::warning("address-as-value", Check::Function(check), PAGE).with_fix(Safety::Unsafe);

const PAGE: &str = r#"
A record gives a variable's address as its value.

A value record's operand is the value itself, and so is a declare's that `DW_OP_stack_value` follows. Given the
variable's slot, the debugger shows the slot's address, or a part of it, as if that were the number.

Where the operand is a stack slot of the variable's size, `--unsafe` says that the variable lives there.

```diff
 define void @f() !dbg !5 {
   %x = alloca i32
-    #dbg_value(ptr %x, !7, !DIExpression(), !6)
+    #dbg_declare(ptr %x, !7, !DIExpression(), !6)
   store i32 42, ptr %x, !dbg !6
   ret void, !dbg !6
 }
```
"#;

fn check(function: &Function<'_>, report: &mut Report) {
    let is_unoptimized = function.is_unoptimized();
    let may_be_address =
        |it: &&Described<'_>| is_unoptimized || it.size_bits != Some(64) || it.is_float;
    for record in function.described.iter().filter(may_be_address) {
        let Some(pointer) = record
            .record
            .single_value()
            .filter(|&it| function.is_pointer(it))
        else {
            continue;
        };
        let is_value = record.record.kind != RecordKind::Declare || record.expression.is_implicit();
        if !is_value || record.fragment.is_some() || !record.takes_operand_as_it_is() {
            continue;
        }
        let Some(typed) = function.cx.typed(function.variable(record)) else {
            continue;
        };
        let is_evident = cannot_hold(function, typed, pointer)
            || (is_unoptimized && is_its_slot(function, typed, pointer))
            // `value-too-small` reports the value records.
            || (record.record.kind != RecordKind::Value && record.record.kind != RecordKind::Assign && typed.size_bits > Some(function.pointer_bits()));
        if is_evident {
            report_record(function, record, typed, pointer, report);
        }
    }
}

fn cannot_hold(function: &Function<'_>, typed: Typed<'_>, pointer: Value) -> bool {
    let is_small = typed
        .size_bits
        .is_some_and(|bits| bits < function.pointer_bits());
    typed.sort != Sort::Pointer
        && (is_small || typed.sort == Sort::Float)
        && (pointer.as_constant().is_none() || function.module.as_global(pointer).is_some())
}

/// A variable of a pointer's size could hold a slot's address, but that slot would have a variable of its own.
fn is_its_slot(function: &Function<'_>, typed: Typed<'_>, pointer: Value) -> bool {
    let Some((ty, _)) = function
        .slot(pointer)
        .filter(|it| it.1 == function.pointer_bits() / 8)
    else {
        return false;
    };
    let is_its_type = match typed.sort {
        Sort::Pointer => {
            ty == TypeId::PTR
                && typed
                    .target()
                    .is_some_and(|it| it.is_number() || it.size_bits > typed.size_bits)
        }
        _ => {
            typed.size_bits == Some(function.pointer_bits())
                && function.first_scalar(ty) != TypeId::I8
                && typed.first_scalar().is_some_and(Typed::is_number)
        }
    };
    is_its_type && !function.is_shared(pointer)
}

fn report_record(
    function: &Function<'_>,
    record: &Described<'_>,
    typed: Typed<'_>,
    pointer: Value,
    report: &mut Report,
) {
    let (name, address) = (
        function.cx.name(record.record.variable),
        function.value_name(pointer),
    );
    let finding = report
        .at_item(function, record.id, format!("{name} is {}, but its record gives the address {address} as its value", typed.words()))
        .effect(format!("the debugger shows that address in place of {name}"))
        .help(format!("if {name} lives at {address}, use `#dbg_declare` without `DW_OP_stack_value`, or `#dbg_value` with `DW_OP_deref`"));
    let slot_bits = function
        .slot(pointer)
        .and_then(|(_, bytes)| bytes.checked_mul(8));
    if slot_bits.is_none() || slot_bits != typed.size_bits {
        return;
    }
    let plain = record.expression.ops().filter(|op| *op != Op::StackValue);
    match record.record.kind {
        RecordKind::Declare => {
            finding.fix_expression(Safety::Unsafe, function, record, plain.collect())
        }
        RecordKind::Value => finding.fix_expression(
            Safety::Unsafe,
            function,
            record,
            plain.chain([Op::Deref]).collect(),
        ),
        _ => {}
    }
}
