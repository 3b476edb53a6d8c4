//! Chooses the arguments that a function is run on.

use std::rc::Rc;

use dbgkeep_ir::text::show;
use dbgkeep_ir::{ArgId, AttrSetId, Body, Field, GlobalId, Id, Linkage, Module, Op, TypeId, Value};
use hashbrown::HashMap;

use crate::interpret::{Val, World};
use crate::pair::Pair;
use crate::source::{digest, function_name, text};

/// The direct calls of each local function.
pub(super) struct CallSites(HashMap<GlobalId, Vec<CallSite>>);

struct CallSite {
    caller: GlobalId,
    /// An integer's bits, or `None` for the rest.
    arguments: Vec<Option<u128>>,
}

impl CallSites {
    pub fn new(module: &Module) -> Self {
        let mut sites: HashMap<_, Vec<_>> = HashMap::new();
        for (caller, body) in module.definitions() {
            for call in body.insts().filter_map(|inst| body.call(module, inst)) {
                if let Some(callee) = call.function.filter(|&callee| is_local(module, callee)) {
                    let arguments = call
                        .arguments
                        .iter()
                        .map(|&it| module.as_unsigned(it))
                        .collect();
                    sites
                        .entry(callee)
                        .or_default()
                        .push(CallSite { caller, arguments });
                }
            }
        }
        Self(sites)
    }

    pub fn callers_of(&self, function: GlobalId) -> impl Iterator<Item = GlobalId> {
        self.0
            .get(&function)
            .into_iter()
            .flatten()
            .map(|site| site.caller)
    }
}

/// Whether the function cannot be run on free inputs. The optimiser sees every call of a local
/// function, and may rely on what they pass: such a one is run only through its callers once a
/// parameter has gone or fallen out of use.
pub(super) fn is_specialised(modules: Pair<&Module>, functions: Pair<GlobalId>) -> bool {
    let type_text =
        |module, function| show::ty(module, Module::global(module, function).value_type);
    let used = |module, function| {
        Module::body(module, function)
            .map(used_arguments)
            .unwrap_or_default()
    };
    let has_lost_use = || {
        let later = used(modules.after, functions.after);
        (used(modules.before, functions.before)
            .into_iter()
            .zip(later))
        .any(|(before, after)| before && !after)
    };
    type_text(modules.before, functions.before) != type_text(modules.after, functions.after)
        || (is_local(modules.before, functions.before) && has_lost_use())
}

pub(super) struct Inputs<'m> {
    module: &'m Module,
    function: GlobalId,
    body: &'m Body,
    /// Each parameter's type and attributes.
    parameters: Vec<(TypeId, AttrSetId)>,
    calls: &'m [CallSite],
    landmarks: Rc<[i128]>,
    after: (&'m Module, GlobalId),
}

impl<'m> Inputs<'m> {
    /// `None` if the function cannot be run on free inputs.
    pub fn new(
        modules: Pair<&'m Module>,
        functions: Pair<GlobalId>,
        call_sites: &'m CallSites,
    ) -> Option<Self> {
        let (module, function) = (modules.before, functions.before);
        let body = module
            .body(function)
            .filter(|_| !is_specialised(modules, functions))?;
        let attributes = &module.global(function).as_function()?.attributes;
        let parameter = |argument: ArgId| {
            (
                body.type_of(module, argument.into()),
                attributes.parameter(argument.index()),
            )
        };
        let compared = body
            .insts()
            .filter(|&inst| matches!(body[inst].op, Op::ICmp(_) | Op::Switch));
        let landmarks = compared
            .flat_map(|inst| body.operands(inst))
            .filter_map(|&operand| module.as_signed(operand))
            .collect();
        let calls = call_sites.0.get(&function).map_or(&[][..], Vec::as_slice);
        Some(Self {
            module,
            function,
            body,
            parameters: body.arguments().map(parameter).collect(),
            calls,
            landmarks,
            after: (modules.after, functions.after),
        })
    }

    pub fn has_arguments(&self) -> bool {
        !self.parameters.is_empty()
    }

    /// A world, and arguments that both versions of the function may be given.
    pub fn choose(&self, seed: u64) -> Option<(World, Vec<Val>)> {
        let world = World::new(seed, Rc::clone(&self.landmarks));
        let call = self
            .calls
            .get(digest(seed) as usize % self.calls.len().max(1));
        let argument = |(index, (ty, attributes)): (usize, &(TypeId, AttrSetId))| match call
            .and_then(|call| *call.arguments.get(index)?)
        {
            Some(constant) => Some(Val::of(constant)),
            None => world.argument(self.module, index, *ty, *attributes),
        };
        let arguments: Vec<Val> = self
            .parameters
            .iter()
            .enumerate()
            .map(argument)
            .collect::<Option<_>>()?;
        World::accepts(self.after.0, self.after.1, &arguments).then_some((world, arguments))
    }

    /// `pick(ticket = 37)`, followed by the other inputs that the run took.
    pub fn describe(&self, arguments: &[Val], others: &[String]) -> String {
        let variables = self.module.subprogram_of(self.function).into_iter();
        let retained = variables
            .flat_map(|subprogram| self.module.node(subprogram).children(Field::RetainedNodes));
        let mentioned = self
            .body
            .records()
            .map(|record| self.module.node(self.body[record].variable));
        let own = retained.chain(mentioned).filter(|variable| {
            variable.subprogram().map(|found| found.id())
                == self.module.subprogram_of(self.function)
        });
        let names: HashMap<u64, &[u8]> = own
            .filter_map(|variable| variable.unsigned(Field::Arg).zip(variable.name()))
            .collect();
        let describe = |(argument, value): (ArgId, &Val)| {
            let value = World::describe(self.module, self.parameters[argument.index()].0, value)
                .unwrap_or("?".to_owned());
            // The calling convention may have split or added parameters, and then the source's names do not fit.
            let source_name = names
                .get(&(argument.index() as u64 + 1))
                .copied()
                .filter(|_| names.len() == arguments.len());
            source_name
                .or(self.body.name(argument))
                .map_or(value.clone(), |name| format!("{} = {value}", text(name)))
        };
        let arguments: Vec<String> = self.body.arguments().zip(arguments).map(describe).collect();
        let call = format!(
            "{}({})",
            function_name(self.module, self.function),
            arguments.join(", ")
        );
        if others.is_empty() {
            call
        } else {
            format!("{call}, where {}", others.join(", "))
        }
    }
}

fn is_local(module: &Module, function: GlobalId) -> bool {
    matches!(
        module.global(function).linkage,
        Some(Linkage::Internal | Linkage::Private)
    )
}

/// For each argument, whether an instruction or a record uses it.
fn used_arguments(body: &Body) -> Vec<bool> {
    let mut used = vec![false; body.arguments().len()];
    let operands = body
        .insts()
        .flat_map(|inst| body.operands(inst).iter().copied());
    let mentions = operands.chain(body.records().flat_map(|record| body[record].operands()));
    mentions
        .filter_map(Value::as_argument)
        .for_each(|argument| used[argument.index()] = true);
    used
}
