//! What a transformation of LLVM IR did to its debug info.
//!
//! Losses are found by reading the two modules (`losses`), and wrong values by running them
//! (`wrong`, on `interpret`). What the earlier module's records say is taken to be the truth.
//!
//! This crate is internal: the stable interface is what the `dbgkeep` crate exports.

mod interpret;
mod losses;
mod pair;
mod report;
mod source;
mod variables;
mod wrong;

use dbgkeep_ir::{GlobalId, Module};
use rayon::prelude::*;

pub use interpret::compute;
use pair::{Pair, counterpart};
pub use report::{Change, Deletion, Diff, Evidence, Fault};

/// Compares the functions of the same name in two modules, both structurally sound.
pub fn diff(before: &Module, after: &Module) -> Diff {
    let mut diff = Diff::default();
    let mut pairs: Vec<Pair<GlobalId>> = Vec::new();
    for (function, _) in before
        .definitions()
        .filter(|&(id, _)| before.subprogram_of(id).is_some())
    {
        match counterpart(before, function, after) {
            Some(found) => pairs.push(Pair {
                before: function,
                after: found,
            }),
            None => diff
                .deleted
                .push(Deletion::of_function(source::function_name(
                    before, function,
                ))),
        }
    }
    let modules = Pair { before, after };
    let losses: Vec<_> = pairs
        .par_iter()
        .map(|&functions| losses::find(modules, functions))
        .collect();
    diff.functions = pairs.len();
    wrong::find(modules, &mut diff);
    for (changes, deletions) in losses {
        diff.changes.extend(changes);
        diff.deleted.extend(deletions);
    }
    diff
}
