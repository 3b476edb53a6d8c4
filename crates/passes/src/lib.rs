//! Transformations of LLVM IR that keep its debug info true.
//!
//! This crate is internal: the stable interface is what the `dbgkeep` crate exports.
//!
//! No pass lets a record or a location decide what happens to an instruction, so the code is the
//! same with and without debug info.

mod coro_split;
mod dce;
mod merge_blocks;
mod merge_code;
mod registry;
mod report;
mod sroa;
mod structure;

use dbgkeep_ir::edit::Editor;
use dbgkeep_ir::{GlobalId, Module};

pub use registry::{Pass, UnknownPass};
pub use report::{BrokenIr, Warning};
pub use structure::check_structure;

/// Runs `passes` on the module, in order, and says what they had to leave alone.
///
/// # Errors
/// If a function is structurally broken. The module is then unchanged.
pub fn run(module: &mut Module, passes: &[Pass]) -> Result<Vec<Warning>, BrokenIr> {
    run_watched(module, passes, |_, _| {})
}

/// [`run`], showing the module to `watch` after each pass.
#[doc(hidden)]
pub fn run_watched(
    module: &mut Module,
    passes: &[Pass],
    mut watch: impl FnMut(Pass, &Module),
) -> Result<Vec<Warning>, BrokenIr> {
    let mut warnings = Vec::new();
    if !passes.is_empty() {
        check_structure(module)?;
    }
    for &pass in passes {
        for warning in pass.run(module) {
            if !warnings.contains(&warning) {
                warnings.push(warning);
            }
        }
        watch(pass, module);
    }
    Ok(warnings)
}

/// Runs an optimisation on each function that allows it.
fn optimize_functions(module: &mut Module, mut pass: impl FnMut(&mut Editor<'_>)) -> Vec<Warning> {
    let is_optnone = |&function: &GlobalId| {
        let function = module.global(function).as_function();
        function.is_some_and(|it| module.has_attribute(it.attributes.function, "optnone"))
    };
    let functions = module.definitions().map(|(function, _)| function);
    let (skipped, functions): (Vec<_>, Vec<_>) = functions.partition(is_optnone);
    // One `optnone` function among others is the author's wish. All of them is clang's -O0.
    if let (Some(&first), []) = (skipped.first(), &functions[..]) {
        let message = "every function is `optnone`, so none is optimised; \
                       with clang, add `-Xclang -disable-O0-optnone`";
        return vec![Warning::new(module, first, message)];
    }
    for function in functions {
        module.edit(function, &mut pass);
    }
    Vec::new()
}
