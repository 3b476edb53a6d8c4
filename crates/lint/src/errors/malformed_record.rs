//! `malformed-record`: its page, its check and its fix.

use dbgkeep_ir::edit::Position;
use dbgkeep_ir::{
    InstId, Location, MdId, Module, Node, NodeKind, Op, Operand, Record, RecordId, RecordKind,
    Type, Value,
};

use crate::context::{Function, lossy};
use crate::finding::Report;
use crate::rule::Check;
use crate::{Rule, Safety};

pub(super) static RULE: Rule =
    Rule::error("malformed-record", Check::Function(check), PAGE).with_fix(Safety::Safe);

const PAGE: &str = r#"
A debug record, a call of `llvm.dbg.*` or an instruction's `!dbg` has an operand of the wrong kind.

A record takes a value, a `DILocalVariable`, a `DIExpression` and a `DILocation`, in that order. The value of
a declare is an address. No record may stand in front of a phi.

The safe fix moves a record behind the phis, and gives a call without a `!dbg` line 0 of its variable's
scope. `--unsafe` removes what is otherwise broken.

```diff
 define void @f(i32 %a) !dbg !5 {
   br label %next
 next:
-    #dbg_value(i32 %a, !7, !DIExpression(), !6)
   %p = phi i32 [ %a, %0 ]
+    #dbg_value(i32 %a, !7, !DIExpression(), !6)
   ret void, !dbg !6
 }
```
"#;

fn check(function: &Function<'_>, report: &mut Report) {
    for &id in &function.other_records {
        check_metadata(function, id, report);
    }
    for (id, record) in function.records() {
        check_values(function, id, record, report);
    }
    check_records_before_phis(function, report);
    check_locations(function, report);
    if function.cx.has_debug_intrinsics {
        check_calls(function, report);
    }
}

fn report_operand(
    function: &Function<'_>,
    id: RecordId,
    role: &str,
    (node, wanted): (MdId, &str),
    report: &mut Report,
) {
    let (cx, record) = (function.cx, &function.body[id]);
    let message = format!(
        "the {role} of this {} record is {}, but must be {wanted}",
        record.kind.keyword(),
        cx.describe(node)
    );
    let order = match record.kind {
        RecordKind::Label => "a label record takes a `DILabel` and a `DILocation`",
        RecordKind::Assign => {
            "an assign takes a value, a variable, an expression, a `DIAssignID`, an address, its expression and a location, in that order"
        }
        _ => {
            "a record takes a value, a `DILocalVariable`, a `DIExpression` and a `DILocation`, in that order"
        }
    };
    report
        .at_item(function, id, message)
        .focus(cx.reference(node))
        .help(order)
        .fix_by_erasing(function, id);
}

fn check_kind(
    function: &Function<'_>,
    id: RecordId,
    role: &str,
    (node, kind): (MdId, NodeKind),
    report: &mut Report,
) {
    if !function.cx.is(node, kind) {
        report_operand(
            function,
            id,
            role,
            (node, &format!("a `{}`", kind.keyword())),
            report,
        );
    }
}

fn check_metadata(function: &Function<'_>, id: RecordId, report: &mut Report) {
    let record = &function.body[id];
    let (role, kind) = match record.kind {
        RecordKind::Label => ("label", NodeKind::Label),
        _ => ("variable", NodeKind::LocalVariable),
    };
    check_kind(function, id, role, (record.variable, kind), report);
    if let Some(expression) = record.expression {
        check_kind(
            function,
            id,
            "expression",
            (expression, NodeKind::Expression),
            report,
        );
    }
    match record.location {
        // LLVM does not look at a label's.
        Some(_) if record.kind == RecordKind::Label => {}
        Some(location) => check_kind(
            function,
            id,
            "location",
            (location, NodeKind::Location),
            report,
        ),
        None => report_missing_location(function, id, report),
    }
}

fn report_missing_location(function: &Function<'_>, id: RecordId, report: &mut Report) {
    let (cx, record) = (function.cx, &function.body[id]);
    let variable = cx.module.node(record.variable);
    let message = format!(
        "the call of `llvm.dbg.{}` for {} has no `!dbg` location",
        record.kind.keyword(),
        cx.subject(variable)
    );
    let finding = report.at_item(function, id, message);
    finding.help("end the call with a `!dbg` location in the variable's scope");
    let is_own = function
        .subprogram
        .is_some_and(|own| cx.chains.owner(variable.id()) == Some(own.id()));
    match variable.scope().map(|scope| scope.id()).filter(|_| is_own) {
        Some(scope) => finding.fix_body(Safety::Safe, function.id, move |editor| {
            let location = editor
                .module_mut()
                .metadata
                .add_location(Location::new(0, 0, scope));
            editor.update_record(id, |record| record.location = Some(location));
        }),
        None => finding.fix_by_erasing(function, id),
    }
}

#[inline]
fn check_values(function: &Function<'_>, id: RecordId, record: &Record, report: &mut Report) {
    let (module, body) = (function.module, function.body);
    let mut check_value = |role, value: Value| {
        if let Value::Metadata(node) = value
            && !is_empty_node(module, module.node(node))
        {
            report_operand(
                function,
                id,
                role,
                (node, "a value, such as `ptr %x`"),
                report,
            );
        }
    };
    record
        .values()
        .iter()
        .for_each(|&value| check_value("value", value));
    if let Some(assignment) = &record.assignment {
        check_value("address", assignment.address);
        check_kind(
            function,
            id,
            "fourth operand",
            (assignment.id, NodeKind::AssignId),
            report,
        );
        check_kind(
            function,
            id,
            "address expression",
            (assignment.address_expression, NodeKind::Expression),
            report,
        );
    }
    if let (RecordKind::Declare, Some(address)) = (record.kind, record.single_value())
        && !matches!(
            module.ty(body.type_of(module, address)),
            Type::Pointer { .. } | Type::Integer { .. } | Type::Metadata
        )
    {
        let message = format!(
            "the declare of {} is on {}, which is not an address",
            function.cx.name(record.variable),
            function.value_name(address)
        );
        report
            .at_item(function, id, message)
            .help("a declare takes the address of the variable; to give its value, use a value record (`#dbg_value`)")
            .fix_body(Safety::Unsafe, function.id, move |editor| editor.update_record(id, |record| record.kind = RecordKind::Value));
    }
}

/// `!{}` says that there is no value, and LLVM takes any node without operands for it.
///
/// In a call, LLVM also reads a tuple of one `null` as `!{}`, and one of a constant as the constant.
fn is_empty_node(module: &Module, node: Node<'_>) -> bool {
    let mut members = node.members();
    match node.kind() {
        NodeKind::Tuple => match (members.next(), members.next()) {
            (Some(Operand::Null | Operand::Constant(_)), None) => module.dialect.debug_intrinsics,
            (first, _) => first.is_none(),
        },
        kind => matches!(kind, NodeKind::Expression | NodeKind::AssignId),
    }
}

fn check_records_before_phis(function: &Function<'_>, report: &mut Report) {
    // Each goes directly behind the phis, so the last must move first.
    let mut records = function.records_before_phis.clone();
    records.sort_unstable_by(|a, b| b.cmp(a));
    let body = function.body;
    let has_leading_phis = |block| {
        let is_phi = |&inst: &InstId| body[inst].op == Op::Phi;
        body.insts_in(block)
            .skip_while(is_phi)
            .all(|inst| !is_phi(&inst))
    };
    // Behind a phi that is itself out of place there is no right place for a record.
    let can_move = !records.is_empty() && body.blocks().all(has_leading_phis);
    for id in records {
        let block = function.block_of(id);
        let message = format!(
            "the record of {} stands in front of a phi",
            function.cx.name(function.body[id].variable)
        );
        let finding = report.at_item(function, id, message);
        finding.help("put it behind the block's last phi");
        if can_move {
            finding.fix_body(Safety::Safe, function.id, move |editor| {
                if let Some(last_phi) = editor.phis(block).last() {
                    editor.move_record(id, Position::After(last_phi));
                }
            });
        }
    }
}

fn check_locations(function: &Function<'_>, report: &mut Report) {
    let cx = function.cx;
    if function
        .located
        .iter()
        .all(|it| cx.is(it.1, NodeKind::Location))
    {
        return;
    }
    let located = function
        .body
        .insts()
        .filter_map(|inst| Some((inst, function.body[inst].location?)));
    for (inst, node) in located.filter(|it| !cx.is(it.1, NodeKind::Location)) {
        report
            .at_item(
                function,
                inst,
                format!(
                    "the `!dbg` of this instruction is {}, but must be a `DILocation`",
                    cx.describe(node)
                ),
            )
            .focus("!dbg")
            .help("attach a `!DILocation(line: N, scope: ...)`")
            .fix_body(Safety::Unsafe, function.id, move |editor| {
                editor.inst_mut(inst).location = None
            });
    }
}

/// The reader makes a record of every call that has the shape of one.
fn check_calls(function: &Function<'_>, report: &mut Report) {
    for inst in function.body.insts() {
        let Some(call) = function.body.call(function.module, inst) else {
            continue;
        };
        let kind = call
            .name
            .strip_prefix(b"llvm.dbg.")
            .and_then(RecordKind::from_keyword);
        // LLVM drops a call that has an offset.
        let is_old_value = kind == Some(RecordKind::Value) && call.arguments.len() == 4;
        if kind.is_some() && !is_old_value {
            report
                .at_item(function, inst, format!("the arguments of this call of `{}` are not those of a debug record", lossy(call.name)))
                .help("pass the value, the `DILocalVariable` and the `DIExpression`, each as `metadata`");
        }
    }
}
