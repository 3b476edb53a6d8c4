//! Cuts a module down to what one function needs in order to be optimised as it was in the whole.
//!
//! The function keeps all that can be inlined into it and, as far as a budget goes, its other
//! callees, whose inferred attributes shape its code. One stand-in function keeps the uses that
//! the rest of the module made of these, since a sole caller or a constant argument changes what
//! the passes do.

use std::collections::{BTreeMap, VecDeque};
use std::fmt::Write;

use dbgkeep_ir::text::{self, show};
use dbgkeep_ir::{
    Body, ConstId, ConstantKind, Function, GlobalId, GlobalKind, InstId, Linkage, Module,
    Preemption, Symbol, TypeId, Value, Variable,
};
use hashbrown::HashSet;

use crate::stock::{statics_in, thin, without_unused_nodes};

pub(super) struct SliceRequest<'a> {
    /// The function, and those that are known to be inlined into it.
    pub functions: Vec<GlobalId>,
    /// The functions that the stock object has code for.
    pub functions_with_code: &'a HashSet<&'a [u8]>,
    /// How many instructions of other callees to keep.
    pub budget: usize,
    /// The functions whose variables matter.
    pub described: Vec<GlobalId>,
}

pub(super) fn slice(whole: &Module, wanted: &SliceRequest) -> Vec<u8> {
    let absorbed = absorbed_by(whole, wanted.functions.clone(), wanted, &HashSet::new());
    let kept = with_other_callees(whole, &absorbed, wanted);
    let needed = needed_globals(whole, &kept);
    let mut module = cut(whole, &kept, &needed);
    for &id in &kept {
        match absorbed.contains(&id) {
            true => drop_records(&mut module, id, &wanted.described),
            false => drop_debug_info(&mut module, id),
        }
    }
    let stand_in = stand_in(whole, &kept, &needed);
    without_unused_nodes(&[text::write(&module), stand_in.into_bytes()].concat())
}

/// Just these functions, for a pass that looks at one function at a time.
pub(crate) fn isolate(whole: &Module, functions: &[GlobalId]) -> Vec<u8> {
    let kept = functions.iter().copied().collect();
    let module = cut(whole, &kept, &needed_globals(whole, &kept));
    without_unused_nodes(&text::write(&module))
}

/// Keeps the bodies of `kept`, and declares the other functions of `needed`.
fn cut(whole: &Module, kept: &HashSet<GlobalId>, needed: &HashSet<GlobalId>) -> Module {
    let mut module = whole.clone();
    for (id, global) in whole.globals() {
        if !needed.contains(&id) {
            module.remove_global(id);
        } else if !kept.contains(&through_alias(whole, id)) && global.as_variable().is_none() {
            declare(&mut module, id);
        }
    }
    let comdats: HashSet<_> = module
        .globals()
        .filter_map(|(_, global)| global.comdat)
        .collect();
    module
        .comdats
        .retain(|comdat| comdats.contains(&comdat.name));
    module.assembly.clear();
    thin(&mut module);
    module
}

/// The functions with a body that `function` calls or takes the address of.
pub(crate) fn callees(module: &Module, function: GlobalId) -> Vec<GlobalId> {
    let named = references(module, function).into_iter();
    let found = named.map(|id| through_alias(module, id));
    found.filter(|&id| module.body(id).is_some()).collect()
}

/// clang calls a constructor by an alias, which the optimiser resolves before it inlines.
fn through_alias(module: &Module, id: GlobalId) -> GlobalId {
    match module.global(id).kind {
        GlobalKind::Alias { aliasee } => match module.constant(aliasee).kind {
            ConstantKind::Global(target) => target,
            _ => id,
        },
        _ => id,
    }
}

/// `functions`, and the callees that must have been inlined since they have no code of their own.
fn absorbed_by(
    module: &Module,
    mut functions: Vec<GlobalId>,
    wanted: &SliceRequest,
    known: &HashSet<GlobalId>,
) -> Vec<GlobalId> {
    let mut seen: HashSet<_> = functions.iter().copied().collect();
    let mut next = 0;
    while let Some(&function) = functions.get(next) {
        next += 1;
        functions.extend(callees(module, function).into_iter().filter(|&callee| {
            !wanted
                .functions_with_code
                .contains(module.global_name(callee))
                && !known.contains(&callee)
                && seen.insert(callee)
        }));
    }
    functions
}

fn with_other_callees(
    module: &Module,
    absorbed: &[GlobalId],
    wanted: &SliceRequest,
) -> HashSet<GlobalId> {
    let mut kept: HashSet<_> = absorbed.iter().copied().collect();
    let mut tried = kept.clone();
    let mut queue: VecDeque<_> = absorbed
        .iter()
        .flat_map(|&id| callees(module, id))
        .collect();
    let mut budget = wanted.budget;
    while let Some(callee) = queue.pop_front() {
        if !tried.insert(callee) {
            continue;
        }
        let group = absorbed_by(module, vec![callee], wanted, &kept);
        let sizes = group
            .iter()
            .filter_map(|&id| module.body(id))
            .map(Body::inst_capacity);
        if let Some(left) = budget.checked_sub(sizes.sum()) {
            budget = left;
            queue.extend(group.iter().flat_map(|&id| callees(module, id)));
            kept.extend(group);
        }
    }
    kept
}

/// The kept functions and their statics, and all that they or the variables that they use refer to.
fn needed_globals(module: &Module, kept: &HashSet<GlobalId>) -> HashSet<GlobalId> {
    let mut needed = kept.clone();
    let subprograms: HashSet<_> = (kept.iter())
        .filter_map(|&id| module.subprogram_of(id))
        .collect();
    needed.extend(module.globals().map(|(id, _)| id).filter(|&id| {
        let mut owners = statics_in(module, id)
            .filter(|it| it.variable.subprogram().is_some())
            .filter_map(|it| it.variable.subprogram());
        owners.any(|owner| subprograms.contains(&owner.id()))
    }));
    let mut pending: Vec<_> = needed.iter().copied().collect();
    while let Some(id) = pending.pop() {
        if kept.contains(&id) || module.global(id).as_variable().is_some() {
            pending.extend(
                references(module, id)
                    .into_iter()
                    .filter(|&other| needed.insert(other)),
            );
        }
    }
    // The writer spells records with these in an older dialect.
    let intrinsics = module.globals().map(|(id, _)| id);
    needed.extend(intrinsics.filter(|&id| module.global_name(id).starts_with(b"llvm.dbg.")));
    needed
}

/// In the order of first use.
fn references(module: &Module, id: GlobalId) -> Vec<GlobalId> {
    let mut constants: Vec<ConstId> = match &module.global(id).kind {
        GlobalKind::Function(function) => function.personality.into_iter().collect(),
        GlobalKind::Variable(variable) => variable.initializer.into_iter().collect(),
        GlobalKind::Alias { aliasee: target } | GlobalKind::IFunc { resolver: target } => {
            vec![*target]
        }
        _ => Vec::new(),
    };
    if let Some(body) = module.body(id) {
        let of_code = body
            .insts()
            .flat_map(|inst| body.operands(inst).iter().copied());
        let of_records = body.records().flat_map(|record| body[record].operands());
        constants.extend(of_code.chain(of_records).filter_map(Value::as_constant));
    }
    globals_in(module, constants)
}

fn globals_in(module: &Module, constants: Vec<ConstId>) -> Vec<GlobalId> {
    let mut pending = VecDeque::from(constants);
    let (mut seen, mut found) = (HashSet::new(), Vec::new());
    while let Some(constant) = pending.pop_front() {
        match &module.constant(constant).kind {
            _ if !seen.insert(constant) => {}
            ConstantKind::Global(global)
            | ConstantKind::DsoLocalEquivalent(global)
            | ConstantKind::NoCfi(global)
            | ConstantKind::BlockAddress {
                function: global, ..
            } => found.push(*global),
            ConstantKind::Aggregate(parts) | ConstantKind::PtrAuth(parts) => pending.extend(parts),
            ConstantKind::Expression(expression) => pending.extend(&expression.operands),
            ConstantKind::Splat(element) => pending.push_back(*element),
            _ => {}
        }
    }
    found
}

fn declare(module: &mut Module, id: GlobalId) {
    let is_function = module
        .ty(module.global(id).value_type)
        .as_function()
        .is_some();
    let had_body = module.body(id).is_some();
    module.remove_body(id);
    let global = module.global_mut(id);
    match &mut global.kind {
        GlobalKind::Function(_) if !had_body => return,
        GlobalKind::Function(_) => {}
        other if is_function => *other = GlobalKind::Function(Function::default()),
        other => *other = GlobalKind::Variable(Variable::default()),
    }
    if matches!(global.linkage, Some(Linkage::Internal | Linkage::Private)) {
        global.preemption = Some(Preemption::DsoLocal);
    }
    global.linkage = (!is_function).then_some(Linkage::External);
    global.comdat = None;
    global.attachments.clear();
}

fn drop_records(module: &mut Module, function: GlobalId, described: &[GlobalId]) {
    if !described.contains(&function) {
        module.with_body(function, |_, body| {
            for record in body.records().collect::<Vec<_>>() {
                body.unlink_item(record);
            }
        });
    }
}

fn drop_debug_info(module: &mut Module, function: GlobalId) {
    drop_records(module, function, &[]);
    (module.global_mut(function).attachments).retain(|attached| attached.kind != Symbol::DBG);
    module.with_body(function, |_, body| {
        for inst in body.insts().collect::<Vec<_>>() {
            body[inst].location = None;
        }
    });
}

/// The text of a function that uses the slice's globals as the rest of the module did.
fn stand_in(module: &Module, kept: &HashSet<GlobalId>, needed: &HashSet<GlobalId>) -> String {
    let can_change = |id: GlobalId| {
        let global = module.global(id);
        let is_written = global
            .as_variable()
            .is_some_and(|variable| !variable.is_constant);
        let is_ours_alone = !matches!(global.linkage, None | Some(Linkage::External));
        is_ours_alone && (kept.contains(&id) || is_written && needed.contains(&id))
    };
    // Two of a kind are enough to keep a call from being the only one.
    let mut uses: BTreeMap<String, usize> = BTreeMap::new();
    for (id, global) in module.globals().filter(|(id, _)| !kept.contains(id)) {
        let mut escaping = Vec::new();
        if let Some(body) = module.body(id) {
            let mut constants = Vec::new();
            for inst in body.insts() {
                let callee = body.call(module, inst).and_then(|call| call.function);
                if callee.is_some_and(can_change) {
                    *uses.entry(call_text(module, body, inst)).or_default() += 1;
                }
                let operands = &body.operands(inst)[usize::from(callee.is_some())..];
                constants.extend(operands.iter().filter_map(|operand| operand.as_constant()));
            }
            escaping = globals_in(module, constants);
        } else if global.as_variable().is_none() || !needed.contains(&id) {
            escaping = references(module, id);
        }
        for used in escaping.into_iter().filter(|&used| can_change(used)) {
            uses.insert(
                format!(
                    "  store volatile ptr {}, {OPAQUE}\n",
                    show::global(module, used)
                ),
                1,
            );
        }
    }
    let each = uses
        .iter()
        .flat_map(|(text, &count)| std::iter::repeat_n(text, count.min(2)));
    // Each is optional, or a call that never returns would take all later uses with it.
    let optional = |(n, text): (usize, &String)| {
        format!(
            "  %wanted{n} = load volatile i1, {OPAQUE}\n  \
             br i1 %wanted{n}, label %use{n}, label %after{n}\n\
             use{n}:\n{}  br label %after{n}\nafter{n}:\n",
            text.replace("%use.", &format!("%use{n}."))
        )
    };
    let code: String = each.enumerate().map(optional).collect();
    format!(
        "@dbgkeep.opaque = external global i8\n\
         define void @dbgkeep.rest() noinline optnone {{\n{code}  ret void\n}}\n"
    )
}

const OPAQUE: &str = "ptr @dbgkeep.opaque";

/// The call, with the constants among its arguments and unknown values for the others.
fn call_text(module: &Module, body: &Body, inst: InstId) -> String {
    let call = body.call(module, inst).expect("the instruction is a call");
    let (mut text, mut arguments) = (String::new(), Vec::new());
    for (n, &argument) in call.arguments.iter().enumerate() {
        let literal =
            (argument.as_constant()).filter(|&id| globals_in(module, vec![id]).is_empty());
        arguments.push(match literal {
            Some(constant) => show::constant(module, constant),
            None => {
                let ty = show::ty(module, body.type_of(module, argument));
                writeln!(text, "  %use.{n} = load volatile {ty}, {OPAQUE}").ok();
                format!("{ty} %use.{n}")
            }
        });
    }
    let callee = call
        .function
        .map(|id| show::global(module, id))
        .unwrap_or_default();
    let signature = show::ty(module, call.site.function_type);
    let call = format!("call {signature} {callee}({})", arguments.join(", "));
    let is_used = || {
        body.insts()
            .any(|user| body.operands(user).contains(&inst.into()))
    };
    match body[inst].ty != TypeId::VOID && is_used() {
        true => {
            let ty = show::ty(module, body[inst].ty);
            format!("{text}  %use.result = {call}\n  store volatile {ty} %use.result, {OPAQUE}\n")
        }
        false => format!("{text}  {call}\n"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slice_does_not_order_the_uses_that_it_has_lost() {
        let source = "declare void @note()\n\
            define void @other() {\n  call void @note()\n  ret void\n}\n\
            define void @user() {\n  call void @note()\n  call void @other()\n  ret void\n}\n\
            uselistorder ptr @note, { 1, 0 }\n";
        let whole = text::read(source.as_bytes()).unwrap();
        let cut = isolate(&whole, &[whole.find_global(b"user").unwrap()]);
        assert!(!String::from_utf8(cut).unwrap().contains("uselistorder"));
    }

    #[test]
    fn a_constructor_that_is_called_by_its_alias_keeps_its_body() {
        let source = "@complete = alias void (ptr), ptr @base\n\
            define void @base(ptr %this) {\n  store i32 7, ptr %this\n  ret void\n}\n\
            define void @user(ptr %object) {\n  call void @complete(ptr %object)\n  ret void\n}\n\
            define void @other() {\n  ret void\n}\n";
        let whole = text::read(source.as_bytes()).unwrap();
        let user = whole.find_global(b"user").unwrap();
        let wanted = SliceRequest {
            functions: vec![user],
            functions_with_code: &HashSet::from([b"user".as_slice()]),
            budget: 0,
            described: vec![user],
        };
        let cut = String::from_utf8(slice(&whole, &wanted)).unwrap();
        assert!(cut.contains("@complete = alias"), "{cut}");
        assert!(cut.contains("store i32 7"), "{cut}");
        assert!(!cut.contains("@other"), "{cut}");
    }
}
