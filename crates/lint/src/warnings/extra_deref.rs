//! `extra-deref`: its page, its check and its fix.

use dbgkeep_ir::debug::expression::Op;
use dbgkeep_ir::{ArgId, Attribute, RecordKind, Type, TypeId, Value};

use crate::context::{Address, Described, Function};
use crate::finding::Report;
use crate::rule::Check;
use crate::{Rule, Safety};

pub(super) static RULE: Rule =
    Rule::warning("extra-deref", Check::Function(check), PAGE).with_fix(Safety::Safe);

const PAGE: &str = r#"
An expression has one `DW_OP_deref` too many, so the debugger follows the variable's value as a pointer.

A declare's operand already is the variable's address, and a value record's operand its value. `DW_OP_deref` is
for a slot that holds a pointer to the variable. With one too many, the debugger shows garbage or cannot access memory.
The rule fires where the function's own code shows that no pointer lies there.

The fix removes the `DW_OP_deref`. It is safe where the operand is too small for a pointer and has just the
variable's size, and needs `--unsafe` otherwise. An operand that is too small for the variable too is given up.

```diff
 define void @f() !dbg !5 {
   %x = alloca i32
-    #dbg_declare(ptr %x, !7, !DIExpression(DW_OP_deref), !6)
+    #dbg_declare(ptr %x, !7, !DIExpression(), !6)
   store i32 42, ptr %x, !dbg !6
   ret void, !dbg !6
 }
```
"#;

/// Why there is no pointer to follow, and how sure it is that the variable is there instead.
type Evidence = (String, Safety);

fn check(function: &Function<'_>, report: &mut Report) {
    for record in function.described.iter().filter(|it| it.has_operators) {
        let Some(operand) = record
            .record
            .single_value()
            .filter(|_| !record.record.is_unavailable(function.module))
        else {
            continue;
        };
        if !record.expression.starts_with_deref() {
            continue;
        }
        let evidence = match record.record.kind {
            // This loads the variable's value from its slot, and is right.
            RecordKind::Declare if record.expression.is_implicit() => None,
            RecordKind::Declare => in_memory(function, record, operand),
            _ => in_value(function, record, operand),
        };
        let (Some((reason, safety)), Some(direct)) =
            (evidence, record.expression.without_leading_deref())
        else {
            continue;
        };
        let name = function.cx.name(record.record.variable);
        let finding = report.at_item(
            function,
            record.id,
            format!(
                "{name} is dereferenced once too often: {} {reason}",
                function.value_name(operand)
            ),
        );
        finding
            .focus("DW_OP_deref")
            .effect(format!("the debugger takes the value of {name} for an address, and shows garbage or cannot access memory"))
            .help(match record.record.kind {
                RecordKind::Declare => "remove `DW_OP_deref`: a declare's operand already is the variable's address",
                _ => "remove `DW_OP_deref`: a value record's operand already is the variable's value",
            });
        if is_too_small(function, record, operand) {
            finding.fix_as_unavailable(function, record);
        } else if is_only_a_deref(record) {
            finding.fix_expression(safety, function, record, direct);
        }
    }
}

/// Whether the variable would still be garbage without the `DW_OP_deref`, and no longer look it.
fn is_too_small(function: &Function<'_>, record: &Described<'_>, operand: Value) -> bool {
    let bytes = match record.record.kind {
        RecordKind::Declare => function.slot(operand).map(|slot| slot.1),
        _ => function.size_bytes(operand),
    };
    let sizes = bytes.zip(function.described_bits(record));
    sizes.is_some_and(|(bytes, bits)| bytes.saturating_mul(8) < bits)
}

fn is_only_a_deref(record: &Described<'_>) -> bool {
    record
        .expression
        .ops()
        .filter(|op| !matches!(op, Op::Fragment(_) | Op::TagOffset(_)))
        .eq([Op::Deref])
}

fn safe_if(is_certain: bool) -> Safety {
    if is_certain {
        Safety::Safe
    } else {
        Safety::Unsafe
    }
}

fn in_value(function: &Function<'_>, record: &Described<'_>, value: Value) -> Option<Evidence> {
    let ty = function.body.type_of(function.module, value);
    if !function.cannot_be_address(ty) {
        return None;
    }
    let fits =
        Some(function.module.layout_of(ty)?.store_bytes * 8) == function.described_bits(record);
    Some((
        format!("is {}, not a pointer", function.cx.type_name(ty)),
        safe_if(fits),
    ))
}

fn in_memory(function: &Function<'_>, record: &Described<'_>, pointer: Value) -> Option<Evidence> {
    let address = function.address(pointer);
    let fits = |bytes: u64| bytes.checked_mul(8) == function.described_bits(record);
    if address.offset_bytes != 0 {
        return None;
    }
    let (ty, safety) = match (function.slot(address.base), address.base) {
        (Some((ty, bytes)), _)
            if (1..function.pointer_bits() / 8).contains(&bytes)
                && begins_with_number(function, ty) =>
        {
            (ty, safe_if(fits(bytes)))
        }
        (Some((ty, bytes)), _) if fits(bytes) && holds_no_pointer(function, ty, address) => {
            (ty, Safety::Unsafe)
        }
        (None, Value::Argument(argument)) if is_only_a_deref(record) => {
            return in_argument(function, argument, address, fits);
        }
        _ => return None,
    };
    Some((
        format!("holds {}, not a pointer", function.cx.type_name(ty)),
        safety,
    ))
}

fn in_argument(
    function: &Function<'_>,
    argument: ArgId,
    address: Address,
    fits: impl Fn(u64) -> bool,
) -> Option<Evidence> {
    let (module, accesses) = (function.module, function.accesses(address));
    let Type::Pointer {
        pointee,
        address_space,
    } = *module.ty(function.body.type_of(module, argument.into()))
    else {
        return None;
    };
    let by_attribute = ["byval", "sret"].into_iter().find_map(|name| {
        match function.argument_attribute(argument, name) {
            Some(&Attribute::Type(_, ty)) => Some(ty),
            _ => None,
        }
    });
    let is_variable = |&ty: &TypeId| {
        module.layout_of(ty).is_some_and(|it| fits(it.alloc_bytes))
            && holds_no_pointer(function, ty, address)
    };
    let narrow = accesses.number.filter(|&ty| function.cannot_be_address(ty));
    // A collector's pointer is never handled as an integer, so there any number is evidence.
    let is_managed = module.data_layout().is_non_integral(address_space) && !accesses.holds_pointer;
    let has_its_size = matches!(function.argument_attribute(argument, "dereferenceable"), Some(&Attribute::Integer(_, bytes)) if fits(bytes));
    let is_evident = [pointee, by_attribute, accesses.shape, narrow]
        .iter()
        .flatten()
        .any(is_variable)
        || (is_managed && (has_its_size || accesses.number.is_some()));
    is_evident.then(|| {
        (
            "points to the variable itself, not to a pointer".to_owned(),
            Safety::Unsafe,
        )
    })
}

fn begins_with_number(function: &Function<'_>, ty: TypeId) -> bool {
    matches!(
        function.module.ty(function.first_scalar(ty)),
        Type::Integer { .. } | Type::Float(_)
    )
}

/// rustc gives every slot an array of bytes as its type, which says nothing.
fn holds_no_pointer(function: &Function<'_>, ty: TypeId, address: Address) -> bool {
    let is_untyped = ty != TypeId::I8 && function.first_scalar(ty) == TypeId::I8;
    begins_with_number(function, ty) && !is_untyped && !function.accesses(address).holds_pointer
}
