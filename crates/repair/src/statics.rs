//! The constant parts of globals and static locals that the optimiser split up or removed.
//!
//! ```c
//! static struct { int base, issued; } ids = {500, 0};   // only `issued` is left in memory
//! ```
//!
//! Bytes that the source never stores to keep their initial value. That is known of a constant, and
//! of a variable of one source whose address serves for nothing but loads and stores.

use std::collections::BTreeMap;
use std::ops::Range;

use dbgkeep_dwarf::edit::{
    Address, Expression, File, NewLocation, StaticVariable, Unit, VariableEntry,
};
use dbgkeep_ir::{Body, ConstId, ConstantKind, Field, GlobalId, InstId, Module, Op, Symbol, Value};
use hashbrown::HashMap;
use serde::{Deserialize, Serialize};

use crate::only::only;
use crate::source::{self, constant_offset};

/// A larger variable stays as it is.
const MAX_BYTES: u64 = 4096;

/// Each byte that never changes. Addresses are not known.
type Contents = Vec<Option<u8>>;

/// What a module says about its variables.
#[derive(Serialize, Deserialize)]
pub struct Statics {
    /// By name and line.
    contents: BTreeMap<(Vec<u8>, u32), Contents>,
}

impl Statics {
    /// The module must be whole: any function of it could store to a variable.
    pub fn of(module: &Module) -> Self {
        let mut by_name = HashMap::<_, Vec<GlobalId>>::new();
        let mut contents = HashMap::new();
        for (id, global) in module.globals().filter(|it| it.1.as_variable().is_some()) {
            let described = only(
                global
                    .attachments
                    .iter()
                    .filter(|it| it.kind == Symbol::DBG),
            );
            let described = described.map(|it| module.node(it.node)).filter(|it| {
                let expression = it.child(Field::Expr).and_then(|it| it.as_expression());
                expression.is_none_or(|it| it.ops().next().is_none())
            });
            let Some((name, variable)) = described
                .and_then(|it| it.child(Field::Var))
                .and_then(|it| Some((it.name()?, it)))
            else {
                continue;
            };
            by_name.entry((name, variable.line())).or_default().push(id);
            contents.extend(initial_contents(module, id).map(|it| (id, it)));
        }
        forget_written(module, &mut contents);
        let unique = by_name.into_iter().filter_map(|((name, line), ids)| {
            let known = contents.remove(&only(ids.into_iter())?)?;
            known
                .iter()
                .any(Option::is_some)
                .then(|| ((name.to_vec(), line), known))
        });
        Self {
            contents: unique.collect(),
        }
    }

    pub(crate) fn complete(&self, file: &File, unit: &Unit) -> Vec<NewLocation> {
        if self.contents.is_empty() {
            return Vec::new();
        }
        let contents_of = |name: &[u8], line| self.contents.get(&(name.to_vec(), line));
        let mut found =
            file.static_variables(unit.id, |name, line| contents_of(name, line).is_some());
        found.sort_by(|left, right| (&left.name, left.line).cmp(&(&right.name, right.line)));
        let unique =
            found.chunk_by(|left, right| (&left.name, left.line) == (&right.name, right.line));
        let completed = unique
            .filter_map(|it| only(it.iter()))
            .filter_map(|variable| {
                let nowhere = Address::linked(0);
                Some(NewLocation {
                    variable: VariableEntry::Present(variable.entry),
                    base: nowhere,
                    list: vec![(
                        nowhere..nowhere,
                        location(variable, contents_of(&variable.name, variable.line)?)?,
                    )],
                    is_uniform: true,
                })
            });
        completed.collect()
    }
}

/// `None` if there is nothing to add, or if lldb would newly print zeros for a hole.
fn location(variable: &StaticVariable, contents: &Contents) -> Option<Expression> {
    let (mut out, mut done, mut has_gained) = (Expression::default(), 0, false);
    let size_bytes = Some(variable.size_bytes).filter(|&it| it <= contents.len() as u64)?;
    let parts = variable.parts.iter().map(|it| (it.0.clone(), Some(it.1)));
    for (bytes, address) in parts.chain([(size_bytes..size_bytes, None)]) {
        let hole = &contents[done as usize..bytes.start as usize];
        let runs = hole.chunk_by(|left, right| left.is_some() == right.is_some());
        // A word at a time, since lldb fails on `DW_OP_implicit_value` here.
        for word in runs.flat_map(|it| it.chunks(8)) {
            let append = |value: u64, byte: &Option<u8>| Some(value << 8 | u64::from((*byte)?));
            match word.iter().rev().try_fold(0, append) {
                Some(value) => {
                    out.constant(value as i64).op(gimli::DW_OP_stack_value);
                    has_gained = true;
                }
                None if variable.parts.is_empty() => return None,
                None => {}
            }
            out.op(gimli::DW_OP_piece).unsigned(word.len() as u64);
        }
        if let Some(address) = address {
            (out.address(address).op(gimli::DW_OP_piece)).unsigned(bytes.end - bytes.start);
        }
        done = bytes.end;
    }
    has_gained.then_some(out)
}

fn initial_contents(module: &Module, id: GlobalId) -> Option<Contents> {
    let (global, variable) = (module.global(id), module.global(id).as_variable()?);
    let is_ours =
        global.has_local_linkage() && global.thread_local.is_none() && global.section.is_none();
    let size_bytes = module.layout_of(global.value_type)?.alloc_bytes;
    if !is_ours || variable.externally_initialized || !(1..=MAX_BYTES).contains(&size_bytes) {
        return None;
    }
    let bytes = source::contents(module, variable.initializer?, 0..size_bytes)?;
    let contents: Contents = bytes.into_iter().map(|it| it.known()).collect();
    contents.iter().any(Option::is_some).then_some(contents)
}

/// A global, and the distance from its start if that is fixed.
type Pointer = (GlobalId, Option<i64>);

/// Forgets the bytes that a store may change, and all of a variable whose address goes elsewhere.
fn forget_written(module: &Module, contents: &mut HashMap<GlobalId, Contents>) {
    let is_constant = |id| {
        module
            .global(id)
            .as_variable()
            .is_some_and(|it| it.is_constant)
    };
    if contents.keys().all(|&it| is_constant(it)) {
        return;
    }
    let mut forget = |id, bytes: Option<Range<i64>>| {
        if let Some(contents) = contents.get_mut(&id).filter(|_| !is_constant(id)) {
            let bytes = bytes.and_then(|it| Some(usize::try_from(it.start).ok()?..it.end as usize));
            let all = 0..contents.len();
            contents[bytes
                .filter(|it| it.start <= it.end && it.end <= all.end)
                .unwrap_or(all)]
            .fill(None);
        }
    };
    for (_, global) in module.globals() {
        let held = match &global.kind {
            dbgkeep_ir::GlobalKind::Alias { aliasee } => Some(*aliasee),
            _ => global.as_variable().and_then(|it| it.initializer),
        };
        (held.into_iter().flat_map(|it| globals_in(module, it))).for_each(|id| forget(id, None));
    }
    for (_, body) in module.definitions() {
        let derived = derived_pointers(module, body);
        for inst in body.insts() {
            let (op, operands) = (body[inst].op, body.operands(inst));
            let copies = body
                .call(module, inst)
                .filter(|it| it.name.starts_with(b"llvm.memcpy"));
            for (index, &operand) in operands.iter().enumerate() {
                let Some((id, offset)) = pointer(module, &derived, operand) else {
                    if let Value::Constant(constant) = operand {
                        globals_in(module, constant).for_each(|id| forget(id, None));
                    }
                    continue;
                };
                match (op, index) {
                    (Op::Load(_), _) => {}
                    (Op::GetElementPtr { .. }, 0) if derived.contains_key(&inst) => {}
                    (Op::Store(_), 1) => {
                        let layout = module.layout_of(body.type_of(module, operands[0]));
                        forget(
                            id,
                            offset
                                .zip(layout)
                                .map(|(at, it)| at..at.saturating_add(it.store_bytes as i64)),
                        );
                    }
                    _ if copies.is_some_and(|it| {
                        it.arguments.get(1) == Some(&operand) && it.arguments[0] != operand
                    }) => {}
                    _ => forget(id, None),
                }
            }
        }
    }
}

fn derived_pointers(module: &Module, body: &Body) -> HashMap<InstId, Pointer> {
    let mut derived = HashMap::new();
    for inst in body
        .insts()
        .filter(|&it| matches!(body[it].op, Op::GetElementPtr { .. }))
    {
        if let Some((id, start)) = pointer(module, &derived, body.operands(inst)[0]) {
            let step = body
                .gep_offset(module, inst)
                .filter(|it| it.scaled.is_empty());
            derived.insert(
                inst,
                (
                    id,
                    start
                        .zip(step)
                        .and_then(|it| it.0.checked_add(it.1.constant_bytes)),
                ),
            );
        }
    }
    derived
}

fn pointer(module: &Module, derived: &HashMap<InstId, Pointer>, value: Value) -> Option<Pointer> {
    if let Some(inst) = value.as_inst() {
        return derived.get(&inst).copied();
    }
    let (mut kind, mut offset) = (module.constant_kind(value)?, Some(0i64));
    loop {
        match kind {
            &ConstantKind::Global(id) => return Some((id, offset)),
            ConstantKind::Expression(it) if let Op::GetElementPtr { source } = it.op => {
                let (&base, indexes) = it.operands.split_first()?;
                let step = constant_offset(module, source, indexes);
                (kind, offset) = (
                    &module.constant(base).kind,
                    offset.zip(step).and_then(|it| it.0.checked_add(it.1)),
                );
            }
            _ => return None,
        }
    }
}

fn globals_in(module: &Module, constant: ConstId) -> impl Iterator<Item = GlobalId> {
    let (mut pending, mut seen) = (vec![constant], hashbrown::HashSet::new());
    std::iter::from_fn(move || {
        loop {
            let parts: &[ConstId] = match &module.constant(pending.pop()?).kind {
                &ConstantKind::Global(id) => return Some(id),
                ConstantKind::Aggregate(parts) | ConstantKind::PtrAuth(parts) => parts,
                ConstantKind::Expression(expression) => &expression.operands,
                ConstantKind::Splat(part) => std::slice::from_ref(part),
                _ => &[],
            };
            pending.extend(parts.iter().filter(|&&it| seen.insert(it)));
        }
    })
}
