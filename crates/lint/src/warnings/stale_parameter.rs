//! `stale-parameter`: its page, its check and its fix.

use dbgkeep_ir::edit::Position;
use dbgkeep_ir::{Field, InstId, Item, Op};

use super::declares::{declares_by_variable, is_same_variable};
use super::redeclare::{redeclare, to_value_record};
use crate::context::{Address, Described, Function};
use crate::finding::Report;
use crate::rule::Check;
use crate::{Rule, Safety};

pub(super) static RULE: Rule =
    Rule::warning("stale-parameter", Check::Function(check), PAGE).with_fix(Safety::Safe);

const PAGE: &str = r#"
A parameter is declared twice, and the debugger gets the copy that the program no longer updates.

A declare on a fixed stack slot holds in the whole function and hides any other. Clang, up to 22 at least,
declares each parameter of a coroutine on the slot that it arrives in, and again on its copy in the coroutine's
frame. After an assignment, the debugger goes on showing the value that the caller passed.

The safe fix turns the first declare into a value record, and moves the second to where the copy is made.
The parameter is then right from the function's own breakpoint on.

```diff
 define void @f(i32 %x, ptr %frame) !dbg !5 {
   %x.addr = alloca i32
   store i32 %x, ptr %x.addr
-    #dbg_declare(ptr %x.addr, !7, !DIExpression(), !6)
+    #dbg_value(ptr %x.addr, !7, !DIExpression(DW_OP_deref), !6)
   %copy = load i32, ptr %x.addr, !dbg !6
   store i32 %copy, ptr %frame, !dbg !6
     #dbg_declare(ptr %frame, !7, !DIExpression(), !6)
   call void @use(ptr %frame), !dbg !6
   ret void, !dbg !6
 }
 !7 = !DILocalVariable(name: "x", arg: 1, scope: !5, file: !1, line: 1, type: !4)
```
"#;

/// The copies are made just after the frame is. This bounds the search for one.
const MAX_ITEMS_TO_COPY: usize = 4096;

/// The two declares of a parameter that the function moves to another place.
pub(super) struct Handover<'m> {
    incoming: Described<'m>,
    copy: Described<'m>,
}

fn check(function: &Function<'_>, report: &mut Report) {
    if function.declares.len() < 2 {
        return;
    }
    for group in declares_by_variable(function).chunk_by(is_same_variable) {
        if let Some(handover) = Handover::find(function, group) {
            handover.report(function, report);
        }
    }
}

impl<'m> Handover<'m> {
    pub fn find(function: &Function<'_>, group: &[Described<'m>]) -> Option<Self> {
        let &[incoming, copy] = group else {
            return None;
        };
        let is_parameter = function
            .variable(&incoming)
            .unsigned(Field::Arg)
            .is_some_and(|number| number != 0);
        let slot = function.address(incoming.storage()).base;
        let is_handed_over = is_parameter
            && incoming.location.inlined_at.is_none()
            && incoming.fragment == copy.fragment
            && function.is_fixed_slot(incoming.storage())
            && incoming.place(function) != copy.place(function)
            && !function.is_written_after_entry(slot);
        let handover = is_handed_over.then_some(Self { incoming, copy })?;
        // Of two slots, either could be the one in use, unless the second is seen to be filled.
        (!function.is_fixed_slot(copy.storage()) || handover.filling(function).is_some())
            .then_some(handover)
    }

    fn report(&self, function: &Function<'_>, report: &mut Report) {
        let name = function.cx.name(self.incoming.record.variable);
        let (incoming, copy) = (self.incoming.id, self.copy.id);
        let is_slot = function.is_fixed_slot(self.copy.storage());
        let filled = self
            .filling(function)
            .and_then(|inst| self.position_after(function, inst, is_slot));
        let is_same_block =
            filled.is_some_and(|at| function.body.block_at(at) == function.block_of(copy));
        report
            .at_item(function, incoming, format!("parameter {name} is declared twice, and the debugger gets the stale copy"))
            .see(self.copy.record.origin, "the program uses this copy")
            .effect(format!("after an assignment to {name}, the debugger still shows the value that the caller passed"))
            .help("describe the incoming slot with a value record and `DW_OP_deref`, so that the second declare can take over")
            .fix_body(Safety::Safe, function.id, move |editor| {
                to_value_record(editor, incoming);
                match filled {
                    Some(at) if is_slot || is_same_block => editor.move_record(copy, at),
                    Some(at) => {
                        redeclare(editor, copy, at);
                        editor.erase_record(copy);
                    }
                    None => {}
                }
                // A declare on a slot would hold from the function's start, when the slot is empty.
                if is_slot {
                    to_value_record(editor, copy);
                }
            });
    }

    /// The store or the call that makes the copy. Until then the copy holds garbage.
    fn filling(&self, function: &Function<'_>) -> Option<InstId> {
        let (target, rest) = self.copy.place(function);
        if !rest.with_fragment(None).is_empty() {
            return None;
        }
        // The first declare is always in front of the copying. The second need not be.
        let body = function.body;
        let start = self
            .copy
            .storage()
            .as_inst()
            .filter(|_| !function.is_fixed_slot(self.copy.storage()));
        let start = start.map_or(self.incoming.id.into(), Item::Inst);
        let onwards = std::iter::successors(Some(start), |&item| next_on_path(function, item));
        let mut insts = onwards.take(MAX_ITEMS_TO_COPY).filter_map(Item::as_inst);
        insts.find(|&inst| match (body[inst].op, body.operands(inst)) {
            (Op::Store(_), &[_, pointer]) => function.address(pointer) == target,
            _ => is_call_on(function, inst, target),
        })
    }

    /// Where the second declare belongs, if that is later than where it stands.
    fn position_after(
        &self,
        function: &Function<'_>,
        filling: InstId,
        is_slot: bool,
    ) -> Option<Position> {
        let onwards = std::iter::successors(Some(self.copy.id.into()), |&item| {
            next_on_path(function, item)
        });
        onwards
            .take(MAX_ITEMS_TO_COPY)
            .find(|&item| item == filling.into())?;
        let position = match function.body[filling].op {
            Op::Invoke(_) => Position::AfterPhis(
                function
                    .body
                    .successors(function.block_of(filling))
                    .next()?,
            ),
            _ => Position::After(filling),
        };
        let stays = function.body.block_at(position) == function.block_of(self.copy.id);
        (is_slot || stays || function.is_used_across_blocks(self.copy.storage()))
            .then_some(position)
    }
}

/// A `memcpy` or a constructor.
fn is_call_on(function: &Function<'_>, inst: InstId, target: Address) -> bool {
    let call = function
        .body
        .call(function.module, inst)
        .filter(|call| !call.is_intrinsic("llvm.lifetime"));
    call.and_then(|call| call.arguments.first())
        .is_some_and(|&first| function.address(first) == target)
}

/// What runs next, unless that depends on a condition.
fn next_on_path(function: &Function<'_>, item: Item) -> Option<Item> {
    let body = function.body;
    body.next_item(item).or_else(|| {
        let last = item.as_inst()?;
        let is_straight = matches!(
            (body[last].op, body.operands(last)),
            (Op::Br, [_]) | (Op::Invoke(_), _)
        );
        let next = body
            .successors(function.block_of(last))
            .next()
            .filter(|_| is_straight)?;
        body.items_in(next).next()
    })
}
