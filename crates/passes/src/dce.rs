//! `dce`: removes instructions whose results nothing uses, and salvages their records.
//!
//! A user goes before its operands, so a record is carried down a whole chain of dead code. A ring
//! of phis that only feed each other stays, as in LLVM: it is the only home of its variable.

use dbgkeep_ir::edit::{DebugUses, Editor};
use dbgkeep_ir::{
    AttrSetId, Attribute, AttributeArgument, ConstantKind, Flags, InstId, Module, Op, Ordering,
    TypeId,
};

pub(crate) fn run(editor: &mut Editor<'_>) {
    let unused = editor.insts().filter(|&inst| is_dead(editor, inst));
    let mut pending: Vec<InstId> = unused.collect();
    while let Some(inst) = pending.pop() {
        if editor.block_of(inst).is_none() || !is_dead(editor, inst) {
            continue;
        }
        pending.extend(editor.operands(inst).iter().filter_map(|it| it.as_inst()));
        if editor.is_used(inst) {
            for marker in editor.uses(inst).collect::<Vec<_>>() {
                editor.erase(marker.user, DebugUses::Salvage);
            }
        }
        editor.erase(inst, DebugUses::Salvage);
    }
}

fn is_dead(editor: &Editor<'_>, inst: InstId) -> bool {
    let is_unused = match editor[inst].op {
        Op::Alloca { .. } => {
            let mut uses = editor.uses(inst);
            uses.all(|found| editor.is_lifetime_marker(editor.module(), found.user))
        }
        _ => !editor.is_used(inst),
    };
    is_unused && only_computes(editor, inst)
}

fn only_computes(editor: &Editor<'_>, inst: InstId) -> bool {
    use Op::*;
    match editor[inst].op {
        FNeg | Binary(_) | Cast(_) | ICmp(_) | FCmp(_) | Phi | Select | Freeze => true,
        ExtractValue | InsertValue | ExtractElement | InsertElement | ShuffleVector => true,
        Alloca { .. } | GetElementPtr { .. } => true,
        Load(access) => {
            !editor[inst].flags.contains(Flags::VOLATILE)
                && matches!(access.ordering, None | Some(Ordering::Unordered))
        }
        Call(_) => is_pure_call(editor, inst),
        _ => false,
    }
}

/// Whether the call writes nothing, and is sure to return.
fn is_pure_call(editor: &Editor<'_>, inst: InstId) -> bool {
    let (module, Some(call)) = (editor.module(), editor.call(inst)) else {
        return false;
    };
    let is_marker = call.name.starts_with(b"llvm.") && editor[inst].ty == TypeId::VOID;
    let is_assembly = matches!(module.constant_kind(call.callee), Some(ConstantKind::InlineAsm(asm))
        if asm.flags.contains(Flags::SIDE_EFFECT));
    let is_special = editor[inst].flags.contains(Flags::MUST_TAIL) || !call.site.bundles.is_empty();
    let callee = call.function.and_then(|it| module.global(it).as_function());
    let declared = callee.map_or(AttrSetId::EMPTY, |callee| callee.attributes.function);
    let sets = [call.site.attributes.function, declared];
    let has = |name| sets.iter().any(|&set| module.has_attribute(set, name));
    !(is_marker || is_assembly || is_special)
        && sets.iter().any(|&set| writes_nothing(module, set))
        && has("nounwind")
        && has("willreturn")
}

fn writes_nothing(module: &Module, set: AttrSetId) -> bool {
    let only_reads = |effect: &AttributeArgument| match effect {
        AttributeArgument::Words { words, .. } => {
            (words.iter()).all(|&word| matches!(module.text(word), b"none" | b"read"))
        }
        _ => false,
    };
    match module.find_attribute(set, "memory") {
        Some(Attribute::Arguments(_, effects)) => effects.iter().all(only_reads),
        _ => module.has_attribute(set, "readnone") || module.has_attribute(set, "readonly"),
    }
}
