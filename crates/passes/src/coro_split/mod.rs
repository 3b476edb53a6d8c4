//! Splits switched-resume coroutines, and keeps their variables visible.
//!
//! The pass runs before SROA, so a variable is one field of the frame. It works on copies of the
//! body, and changes the module only once nothing can be refused any more:
//!
//! 1. `shape` finds the intrinsics, and `prepare` gives each suspend point blocks of its own.
//! 2. `part` makes the control flow of the ramp and of the clones. Ids are the same in all of them.
//! 3. `plan` and `slot` decide what lives in the frame, and `layout` where.
//! 4. `lower` moves it there, `fresh` stops the optimiser from leaving a field out of date, and
//!    `debug` describes the variables. No other step looks at debug info.
//! 5. `install` adds the functions.
//!
//! The ramp keeps `coro.id`, `coro.alloc`, `coro.begin` and `coro.free`, as it does after LLVM's
//! split: they are what LLVM's heap elision looks for.

mod analysis;
mod debug;
mod fresh;
mod install;
mod ir;
mod layout;
mod lower;
mod part;
mod pins;
mod plan;
mod policy;
mod prepare;
mod prune;
mod regions;
mod shape;
mod slot;
mod spill;
mod upkeep;

use dbgkeep_ir::edit::Editor;
use dbgkeep_ir::{GlobalId, Module};

use self::analysis::Callees;
use self::debug::Variables;
use self::ir::has_function_attribute;
use self::part::{Part, Role};
use self::plan::Plan;
use self::policy::Policy;
use self::shape::Refusal;
use crate::Warning;

/// What to prefer in a coroutine that will be optimised.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Favour {
    Debugger,
    Speed,
}

pub(crate) fn run(module: &mut Module, favour: Favour) -> Vec<Warning> {
    let coroutines = shape::coroutines(module);
    let callees = Callees::reachable_from(module, &coroutines);
    let mut warnings = Vec::new();
    for &function in &coroutines {
        let policy = match favour {
            _ if has_function_attribute(module, function, "optnone") => Policy::Unoptimised,
            Favour::Debugger => Policy::Visible,
            Favour::Speed => Policy::Fast,
        };
        if let Err(refusal) = split(module, function, policy, &callees) {
            let message = format!("the coroutine is left for LLVM to split, because {refusal}");
            warnings.push(Warning::new(module, function, message));
        }
    }
    if warnings.len() < coroutines.len() {
        install::remove_spent_declarations(module);
    }
    warnings
}

fn split(
    module: &mut Module,
    function: GlobalId,
    policy: Policy,
    callees: &Callees,
) -> Result<(), Refusal> {
    let mut body = module
        .body(function)
        .expect("it was found by its body")
        .clone();
    let mut editor = Editor::new(module, &mut body);
    let coroutine = prepare::prepare(&mut editor, function, policy, callees)?;
    let foldable = prune::foldable_phis(&editor, &coroutine);
    let [mut ramp, mut resume, mut destroy] = [Role::Ramp, Role::Resume, Role::Destroy]
        .map(|role| Part::new(&mut editor, &coroutine, role, &foldable));
    let plan = Plan::new(&editor, coroutine, callees, [&resume, &destroy])?;
    let variables = Variables::new(&mut editor, &plan);
    for part in [&mut ramp, &mut resume, &mut destroy] {
        lower::lower(module, part, &plan, variables.as_ref());
    }
    install::install(module, &plan, ramp.body, resume.body, destroy.body);
    Ok(())
}
