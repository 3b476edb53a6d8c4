//! Takes out the debug info that no pass looks at, since every dump would print it again.

use dbgkeep_ir::debug::vocabulary::{
    DW_TAG_array_type, DW_TAG_pointer_type, DW_TAG_reference_type, DW_TAG_rvalue_reference_type,
};
use dbgkeep_ir::{Field, Module, NodeKind, Op, Operand, Symbol, text};
use hashbrown::HashMap;

use super::statics::statics_in;

pub(crate) fn thin_text(mut module: Module) -> Vec<u8> {
    thin(&mut module);
    without_unused_nodes(&text::write(&module))
}

/// A variable's type keeps its size and its sign, which is all that salvaging and splitting need.
pub(crate) fn thin(module: &mut Module) {
    let no_types = module.metadata.add_tuple([Operand::Null]);
    let pointers = [
        DW_TAG_pointer_type,
        DW_TAG_reference_type,
        DW_TAG_rvalue_reference_type,
    ];
    for id in module.metadata.ids() {
        use Field::*;
        let node = module.node(id);
        let (kind, tag, file) = (node.kind(), node.tag().unwrap_or(0), node.field(File));
        let cleared: &[Field] = match kind {
            NodeKind::CompileUnit => &[Enums, RetainedTypes, Globals, Imports, Macros],
            NodeKind::Subprogram => &[Declaration, TemplateParams, RetainedNodes],
            NodeKind::CompositeType if tag != DW_TAG_array_type => {
                &[Elements, TemplateParams, VtableHolder, Scope]
            }
            NodeKind::DerivedType if pointers.contains(&tag) => &[BaseType, Scope],
            NodeKind::DerivedType => &[Scope],
            _ => &[],
        };
        for &field in cleared {
            if module.node(id).field(field) != Operand::Null {
                module.metadata.set_field(id, field, Operand::Null);
            }
        }
        match kind {
            NodeKind::Subprogram => module.metadata.set_field(id, Scope, file),
            NodeKind::SubroutineType => module.metadata.set_field(id, Types, no_types),
            _ => {}
        }
    }
    let bodiless: Vec<_> = (module.globals().map(|(id, _)| id))
        .filter(|&id| {
            module.body(id).is_none()
                && !statics_in(module, id).any(|it| it.variable.subprogram().is_some())
        })
        .collect();
    for id in bodiless {
        (module.global_mut(id).attachments).retain(|attached| attached.kind != Symbol::DBG);
    }
    name_indirect_targets(module);
}

/// For each `blockaddress` of a block without a name, LLVM's printer numbers the whole function
/// again. That makes a dump of an interpreter's loop five times slower.
fn name_indirect_targets(module: &mut Module) {
    let mut targets = Vec::new();
    for (function, body) in module.definitions() {
        let jumps = body.insts().filter(|&inst| body[inst].op == Op::IndirectBr);
        let blocks = jumps.filter_map(|jump| body.block_of(jump));
        let successors = blocks.flat_map(|block| body.successors(block));
        targets.extend(successors.map(|block| (function, block)));
    }
    for (number, (function, block)) in targets.into_iter().enumerate() {
        module.with_body(function, |_, body| {
            if body.name(block).is_none() {
                body.set_name(block, format!("indirect.target.{number}").as_bytes());
            }
        });
    }
}

/// Our writer keeps every numbered node, and LLVM would spend its time reading those.
pub(crate) fn without_unused_nodes(text: &[u8]) -> Vec<u8> {
    let lines = || text.split_inclusive(|&byte| byte == b'\n');
    let defined = |line: &[u8]| number(line.strip_prefix(b"!")?);
    let mut unused: HashMap<u32, &[u8]> = lines()
        .filter_map(|line| Some((defined(line)?, line)))
        .collect();
    let mut pending: Vec<&[u8]> = lines().filter(|line| defined(line).is_none()).collect();
    while let Some(line) = pending.pop() {
        let referenced = memchr::memchr_iter(b'!', line).filter_map(|at| number(&line[at + 1..]));
        pending.extend(referenced.filter_map(|number| unused.remove(&number)));
    }
    let is_used = |line: &&[u8]| defined(line).is_none_or(|number| !unused.contains_key(&number));
    lines().filter(is_used).collect::<Vec<_>>().concat()
}

fn number(text: &[u8]) -> Option<u32> {
    let digits = text.iter().take_while(|byte| byte.is_ascii_digit()).count();
    str::from_utf8(&text[..digits]).ok()?.parse().ok()
}
