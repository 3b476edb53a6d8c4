//! `location-in-wrong-function`: its page, its check and its fix.

use dbgkeep_ir::edit::{Editor, Remap};
use dbgkeep_ir::{Field, Item, Location, MdId, Module, Node, NodeKind, Operand};
use hashbrown::{HashMap, HashSet};

use crate::context::{Function, field_place};
use crate::finding::Report;
use crate::rule::Check;
use crate::{Finding, Rule, Safety};

pub(super) static RULE: Rule =
    Rule::error("location-in-wrong-function", Check::Function(check), PAGE)
        .with_fix(Safety::Unsafe);

const PAGE: &str = r#"
An instruction's or a record's location lies in another function's subprogram.

This usually means that the front end kept its current location or scope when it began a new
function. Code that really was inlined says so with `inlinedAt:`.

`--unsafe` keeps the line and the column, and moves the location into the function's own subprogram.

```diff
 define void @f() !dbg !5 {
   ret void, !dbg !10
 }
-!10 = !DILocation(line: 3, scope: !8)
+!10 = !DILocation(line: 3, scope: !5)
```
"#;

const LOOP: &[u8] = b"llvm.loop";

fn check(function: &Function<'_>, report: &mut Report) {
    let Some(own) = function.subprogram.map(Node::id) else {
        return;
    };
    let cx = function.cx;
    let (mut strays, mut seen) = (Vec::new(), HashSet::new());
    for_each_location(function, |item, location| {
        if cx.chains.owner(location).is_some_and(|owner| owner != own)
            && cx.is(location, NodeKind::Location)
            && seen.insert(location)
        {
            strays.push((item, location));
        }
    });
    // A location has many users, so the first finding's fix moves them all in one pass.
    let mut locations: Vec<MdId> = strays.iter().map(|stray| stray.1).collect();
    let mut frames = HashMap::new();
    for (item, location) in strays {
        let outermost = outermost_frame(cx.module, location, &mut frames);
        let finding = report_stray(
            function,
            item,
            [location, outermost].map(|id| cx.module.node(id)),
            own,
            report,
        );
        let locations = std::mem::take(&mut locations);
        if cx.function_of(own) == Some(function.id) {
            finding.fix_body(Safety::Unsafe, function.id, move |editor| {
                adopt(editor, &locations, own)
            });
        }
    }
}

#[inline]
fn for_each_location(function: &Function<'_>, mut visit: impl FnMut(Item, MdId)) {
    for &(inst, location) in &function.located {
        visit(inst.into(), location);
    }
    for (id, record) in function.records() {
        record
            .location
            .into_iter()
            .for_each(|location| visit(id.into(), location));
    }
    let Some(loop_kind) = function.module.find_symbol(LOOP) else {
        return;
    };
    for &inst in &function.annotated {
        let Some(properties) = function.body.attachment(inst, loop_kind) else {
            continue;
        };
        let members = function.module.node(properties).members().skip(1);
        members
            .filter_map(Operand::as_node)
            .for_each(|node| visit(inst.into(), node));
    }
}

/// Remembers the way, since the locations of deeply inlined code share most of it.
fn outermost_frame(module: &Module, location: MdId, known: &mut HashMap<MdId, MdId>) -> MdId {
    let (mut path, mut outermost) = (Vec::new(), location);
    for frame in module.node(location).inlined_frames().map(Node::id) {
        if let Some(&found) = known.get(&frame) {
            outermost = found;
            break;
        }
        outermost = frame;
        path.push(frame);
    }
    known.extend(path.into_iter().map(|frame| (frame, outermost)));
    outermost
}

fn report_stray<'r>(
    function: &Function<'_>,
    item: Item,
    [location, outermost]: [Node<'_>; 2],
    own: MdId,
    report: &'r mut Report,
) -> &'r mut Finding {
    let cx = function.cx;
    let owner = cx.name(cx.chains.owner(location.id()).unwrap_or(own));
    let twin = if owner == cx.name(own) {
        "another subprogram named "
    } else {
        ""
    };
    let message = format!(
        "code of {} has a location that belongs to {twin}{owner}",
        cx.name(own)
    );
    report
        .at_item(function, item, message)
        .focus(cx.reference(location.id()))
        .see(
            field_place(outermost, Field::Scope),
            format!("this scope belongs to {owner}"),
        )
        .help(format!(
            "set the `scope:` of `{}` to `{}`, the subprogram of {}, or to a block in it; \
             if the code was inlined, add an `inlinedAt:` that lies there",
            cx.reference(outermost.id()),
            cx.reference(own),
            function.name(),
        ))
}

/// Gives the function copies of the locations, since the function that they belong to may use them.
fn adopt(editor: &mut Editor<'_>, locations: &[MdId], own: MdId) {
    if locations.is_empty() {
        return;
    }
    let mut remap = Remap::new();
    let module = editor.module_mut();
    let mut frames = HashMap::new();
    for &location in locations {
        let frame = outermost_frame(module, location, &mut frames);
        if let Some(old) = module.metadata.location(frame) {
            let moved = Location::new(old.line, old.column, own);
            remap.set_node(frame, module.metadata.add_location(moved));
        }
    }
    let loop_kind = module.add_symbol(LOOP);
    let mut moved = |editor: &mut Editor<'_>, node: Option<MdId>| {
        node.map(|node| remap.node(&mut editor.module_mut().metadata, node))
    };
    for inst in editor.insts().collect::<Vec<_>>() {
        editor.inst_mut(inst).location = moved(editor, editor[inst].location);
        if let Some(properties) = moved(editor, editor.attachment(inst, loop_kind)) {
            editor.set_attachment(inst, loop_kind, Some(properties));
        }
    }
    for id in editor.records().collect::<Vec<_>>() {
        let location = moved(editor, editor[id].location);
        editor.update_record(id, |record| record.location = location);
    }
}
