//! What a transformation of LLVM IR did to its debug info.
//!
//! Losses are found by reading the two modules (`losses`), and wrong values by running them
//! (`wrong`, on `interpret`). What the earlier module's records say is taken to be the truth.
//!
//! This crate is internal: the stable interface is what the `dbgkeep` crate exports.

mod fingerprint;
mod interpret;
mod losses;
mod order;
mod pair;
mod report;
mod source;
mod variables;
mod wrong;

use dbgkeep_ir::{GlobalId, Module};
use rayon::prelude::*;

pub use fingerprint::Fingerprints;
pub use interpret::compute;
use pair::{Pair, counterpart};
pub use report::{Change, Deletion, Diff, Evidence, Fault};

/// Compares the functions of the same name in two modules, both structurally sound.
pub fn diff(before: &Module, after: &Module) -> Diff {
    diff_where(Pair { before, after }, &|_| true)
}

/// As [`diff`], for the functions that differ. A step of a pipeline leaves most as they were.
pub fn diff_changed(before: (&Module, &Fingerprints), after: (&Module, &Fingerprints)) -> Diff {
    let modules = Pair {
        before: before.0,
        after: after.0,
    };
    diff_where(modules, &|functions| {
        before.1.of(functions.before) != after.1.of(functions.after)
    })
}

/// Whether the interpreter, which finds the wrong values, models the module's target.
pub fn can_compare_values(module: &Module) -> bool {
    interpret::Machine::can_run(module)
}

fn diff_where(modules: Pair<&Module>, is_wanted: &dyn Fn(Pair<GlobalId>) -> bool) -> Diff {
    let (mut diff, mut pairs) = (Diff::default(), Vec::new());
    for (before, _) in modules.before.definitions() {
        match counterpart(modules.before, before, modules.after) {
            Some(after) => pairs.extend(Some(Pair { before, after }).filter(|&it| is_wanted(it))),
            None if modules.before.subprogram_of(before).is_some() => {
                let name = source::function_name(modules.before, before);
                diff.deleted.push(Deletion::of_function(name));
            }
            None => {}
        }
    }
    let described =
        (pairs.par_iter()).filter(|it| modules.before.subprogram_of(it.before).is_some());
    let (losses, ()) = rayon::join(
        || Vec::from_par_iter(described.map(|&functions| losses::find(modules, functions))),
        || wrong::find(modules, &pairs, &mut diff),
    );
    diff.functions = losses.len();
    for (changes, deletions) in losses {
        diff.changes.extend(changes);
        diff.deleted.extend(deletions);
    }
    diff
}
