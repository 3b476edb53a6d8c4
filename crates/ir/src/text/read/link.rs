//! Joins the pieces of a file into one module, and resolves the names that they use.

use hashbrown::{HashMap, HashSet};
use rayon::prelude::*;

use super::Fault;
use super::error::excerpt;
use super::fragment::Fragment;
use super::remap::Remap;
use crate::debug::expression::Expression;
use crate::global::Presence;
use crate::metadata::Metadata;
use crate::text::show;
use crate::{
    BlockId, Function, FunctionType, Global, GlobalId, GlobalKind, Id, MdId, Module, Name, Origin,
    Symbol, Type, TypeId,
};

pub(super) enum LinkFault {
    At(Fault),
    UndefinedNode(u32),
}

impl From<Fault> for LinkFault {
    fn from(fault: Fault) -> Self {
        Self::At(fault)
    }
}

pub(super) fn link(mut fragments: Vec<Fragment>) -> Result<Module, LinkFault> {
    let mut module = Module::new();
    let mut remaps: Vec<Remap> = fragments
        .iter_mut()
        .map(|fragment| Remap::new(&mut module, fragment))
        .collect();
    let implied = resolve_globals(&mut module, &mut fragments, &mut remaps)?;
    number_nodes(&mut module.metadata, &fragments, &mut remaps)?;
    for (fragment, remap) in fragments.iter_mut().zip(&mut remaps) {
        remap.move_tables(&mut module, &mut fragment.module);
    }
    let numbers = &module.metadata.numbers;
    let rewrite = |(fragment, remap): (&mut Fragment, &Remap)| remap.rewrite(fragment, numbers);
    let undefined: Vec<Option<u32>> = fragments.par_iter_mut().zip(&remaps).map(rewrite).collect();
    if let Some(number) = undefined.into_iter().flatten().next() {
        return Err(LinkFault::UndefinedNode(number));
    }
    let pieces = fragments.iter_mut().zip(&remaps);
    let pieces = pieces.map(|(fragment, remap)| (&mut fragment.module.metadata, &remap.nodes));
    module.metadata.append_all(pieces.collect());
    for (fragment, remap) in fragments.iter_mut().zip(&remaps) {
        remap.move_definitions(&mut module, &mut fragment.module)?;
    }
    add_implied_intrinsics(&mut module, implied);
    check_types_and_comdats(&module, &fragments, &remaps)?;
    resolve_labels(&mut module, &fragments, &remaps)?;
    settle_dialect(&mut module, &fragments)?;
    Ok(module)
}

/// Gives each definition its id, and returns the intrinsics that are used but not declared.
fn resolve_globals(
    module: &mut Module,
    fragments: &mut [Fragment],
    remaps: &mut [Remap],
) -> Result<Vec<Global>, Fault> {
    let (mut count, mut next_number) = (0, 0_u32);
    for (fragment, remap) in fragments.iter_mut().zip(&*remaps) {
        for global in fragment.module.globals.values_mut() {
            // `@""` takes the next number.
            if matches!(global.name, Name::Text(text) if module.text(remap.symbols[text]).is_empty())
            {
                global.name = Name::Number(next_number);
            }
            let name = remap.name(global.name);
            if let Name::Number(number) = name {
                next_number = number.saturating_add(1);
            }
            if module
                .globals_by_name
                .insert(name, GlobalId::at(count))
                .is_some()
            {
                return Err(at_origin(
                    global.origin,
                    format!("`{}` is defined twice", name_text(module, '@', name)),
                ));
            }
            count += 1;
        }
    }
    let mut implied = Vec::new();
    for (fragment, remap) in fragments.iter().zip(remaps) {
        for &(name, offset) in fragment.unresolved.globals.values() {
            let name = remap.name(name);
            if !module.globals_by_name.contains_key(&name) {
                let undefined = Fault::new(
                    offset,
                    format!("`{}` is not defined", name_text(module, '@', name)),
                );
                module
                    .globals_by_name
                    .insert(name, GlobalId::at(count + implied.len()));
                implied.push(implied_intrinsic(module, name).ok_or(undefined)?);
            }
            remap.globals.push(module.globals_by_name[&name]);
        }
    }
    Ok(implied)
}

fn implied_intrinsic(module: &mut Module, name: Name) -> Option<Global> {
    let Name::Text(name) = name else { return None };
    module.text(name).starts_with(b"llvm.").then(|| {
        // The real type is known once the calls have been linked.
        let ty = module.add_type(Type::Function(FunctionType::new(TypeId::VOID, &[])));
        let mut global = Global::new(name, ty, GlobalKind::Function(Function::default()));
        global.presence = Presence::Implied;
        global
    })
}

/// Each gets the type of its first call. The calls of an overloaded name may differ, and keep theirs.
fn add_implied_intrinsics(module: &mut Module, implied: Vec<Global>) {
    if implied.is_empty() {
        return;
    }
    let mut untyped: HashSet<_> = (implied.into_iter())
        .map(|global| module.globals.push(global))
        .collect();
    let bodies = module.globals().filter_map(|(id, _)| module.body(id));
    let insts = bodies.flat_map(|body| body.insts().map(move |inst| (body, inst)));
    let first_calls: Vec<_> = insts
        .filter_map(|(body, inst)| body.call(module, inst))
        .filter_map(|call| Some((call.function?, call.site.function_type)))
        .filter(|(callee, _)| untyped.remove(callee))
        .collect();
    for (intrinsic, ty) in first_calls {
        module.globals[intrinsic].value_type = ty;
    }
}

/// Gives each node its id. An expression that several pieces wrote in place becomes one node.
fn number_nodes(
    metadata: &mut Metadata,
    fragments: &[Fragment],
    remaps: &mut [Remap],
) -> Result<(), Fault> {
    metadata.numbers.reserve(
        fragments
            .iter()
            .map(|fragment| fragment.module.metadata.heads.len())
            .sum(),
    );
    let mut expressions: HashMap<&Expression, MdId> = HashMap::new();
    let mut count = 0;
    for (fragment, remap) in fragments.iter().zip(remaps) {
        let own = &fragment.module.metadata;
        remap.nodes.as_vec_mut().reserve_exact(own.heads.len());
        for (local, head) in own.heads.iter() {
            let mut id = MdId::at(count);
            if let Some(expression) = own.expression(local).filter(|_| head.is_inline) {
                id = *expressions.entry(expression).or_insert(id);
            } else if !head.is_inline && !metadata.numbers.insert(head.number, id) {
                return Err(at_origin(
                    head.origin,
                    format!("`!{}` is defined twice", head.number),
                ));
            }
            count += usize::from(id.index() == count);
            remap.nodes.push(id);
        }
    }
    Ok(())
}

fn check_types_and_comdats(
    module: &Module,
    fragments: &[Fragment],
    remaps: &[Remap],
) -> Result<(), Fault> {
    let comdats: HashSet<Symbol> = module.comdats.iter().map(|comdat| comdat.name).collect();
    for (fragment, remap) in fragments.iter().zip(remaps) {
        for &(ty, offset) in &fragment.unresolved.types {
            if !module.struct_bodies.contains_key(&remap.types[ty]) {
                let name = excerpt(show::ty(module, remap.types[ty]).as_bytes());
                return Err(Fault::new(
                    offset,
                    format!("the type `{name}` is not defined"),
                ));
            }
        }
        for &(comdat, offset) in &fragment.unresolved.comdats {
            if !comdats.contains(&remap.symbols[comdat]) {
                let name = name_text(module, '$', Name::Text(remap.symbols[comdat]));
                return Err(Fault::new(
                    offset,
                    format!("the comdat `{name}` is not defined"),
                ));
            }
        }
    }
    Ok(())
}

/// Tells each body which of its blocks are named from outside.
fn resolve_labels(
    module: &mut Module,
    fragments: &[Fragment],
    remaps: &[Remap],
) -> Result<(), Fault> {
    let mut wanted: Vec<(GlobalId, Name, usize)> = Vec::new();
    for (fragment, remap) in fragments.iter().zip(remaps) {
        let labels = fragment.unresolved.labels.iter();
        wanted.extend(labels.map(|&(function, label, offset)| {
            (remap.globals[function], remap.name(label), offset)
        }));
    }
    wanted.sort_by_key(|&(function, _, offset)| (function, offset));
    for uses in wanted.chunk_by(|a, b| a.0 == b.0) {
        let function = uses[0].0;
        let blocks = blocks_by_label(module, function);
        let mut labels = Vec::new();
        for &(_, label, offset) in uses {
            let missing = || {
                Fault::new(
                    offset,
                    format!(
                        "that function has no block `{}`",
                        name_text(module, '%', label)
                    ),
                )
            };
            labels.push((*blocks.get(&label).ok_or_else(missing)?, label));
        }
        labels.sort_by_key(|label| label.0);
        labels.dedup();
        module.with_body(function, |_, body| body.labels = labels);
    }
    Ok(())
}

fn blocks_by_label(module: &Module, function: GlobalId) -> HashMap<Name, BlockId> {
    let Some(body) = module.body(function) else {
        return HashMap::new();
    };
    let label = |block: BlockId| match body.name(block) {
        Some(name) => module.find_symbol(name).map(Name::Text),
        None => Some(Name::Number(body[block].number)),
    };
    body.blocks()
        .filter_map(|block| Some((label(block)?, block)))
        .collect()
}

fn settle_dialect(module: &mut Module, fragments: &[Fragment]) -> Result<(), Fault> {
    let first_record = fragments
        .iter()
        .find_map(|fragment| fragment.unresolved.first_record);
    let first_intrinsic = fragments
        .iter()
        .find_map(|fragment| fragment.unresolved.first_intrinsic);
    if let Some((record, intrinsic)) = first_record.zip(first_intrinsic) {
        let message =
            "a module has either `#dbg_*` records or calls of `llvm.dbg.*`, and this one has both";
        return Err(Fault::new(record.max(intrinsic), message));
    }
    let typed_pointers = fragments
        .iter()
        .any(|fragment| fragment.module.dialect.typed_pointers);
    module.dialect.typed_pointers = typed_pointers;
    module.dialect.debug_intrinsics =
        first_intrinsic.is_some() || (typed_pointers && first_record.is_none());
    Ok(())
}

fn at_origin(origin: Origin, message: String) -> Fault {
    Fault::new(origin.offset_bytes().unwrap_or(0), message)
}

fn name_text(module: &Module, sigil: char, name: Name) -> String {
    match name {
        Name::Text(text) => format!("{sigil}{}", excerpt(module.text(text))),
        Name::Number(number) => format!("{sigil}{number}"),
    }
}
