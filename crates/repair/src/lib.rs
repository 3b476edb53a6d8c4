//! Which location a lost variable can truly be given.
//!
//! Nothing is carried through LLVM's passes. For each function of an object:
//!
//! 1. `source` runs the front end's IR symbolically, which gives each variable's value at each
//!    source position;
//! 2. `machine` runs the code, which gives what each register and slot holds at each instruction;
//! 3. `relate` finds which of the source's unknowns equal which of the machine's, and for how long;
//! 4. `locate` solves for each variable in terms of what the machine still holds.
//!
//! This crate is internal: the stable interface is what the `dbgkeep` crate exports.

mod analysis;
mod flow;
mod gather;
mod locate;
mod machine;
mod passing;
mod position;
mod program;
mod relate;
mod source;
mod stock;
mod term;
mod unmerge;
mod vet;

use dbgkeep_dwarf::edit::{File, Unit};
use dbgkeep_ir::Module;
use rayon::prelude::*;

use crate::analysis::Analysis;
use crate::gather::gather;
use crate::program::Program;
use crate::term::Terms;
pub use crate::unmerge::separate_merged_variables;
pub use crate::vet::{Cut, Objection};

/// What a repair did. Bytes are those of code, summed over variables.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    pub functions: usize,
    /// Functions whose code or IR could not be followed, and whose variables stay as they were.
    pub skipped_functions: usize,
    pub variables: usize,
    /// Where a variable, or a part of one, had no location.
    pub gained_bytes: u64,
    /// Where the compiler's location gave another value than the source, and ours took its place.
    pub corrected_bytes: u64,
    /// The same, where there was none to take its place.
    pub withdrawn_bytes: u64,
    pub call_values: usize,
}

impl std::ops::AddAssign for Stats {
    fn add_assign(&mut self, other: Self) {
        self.functions += other.functions;
        self.skipped_functions += other.skipped_functions;
        self.variables += other.variables;
        self.gained_bytes += other.gained_bytes;
        self.corrected_bytes += other.corrected_bytes;
        self.withdrawn_bytes += other.withdrawn_bytes;
        self.call_values += other.call_values;
    }
}

/// Returns `object` with better debug sections. `module` is its IR from before optimisation.
pub fn repair(object: &[u8], module: &Module) -> Result<(Vec<u8>, Stats), dbgkeep_dwarf::Error> {
    let file = File::parse(object)?;
    let unit: Unit = file.units()?.remove(0);
    let program = Program::new(&file.elf, &unit, module)?;
    let repair_function = |function| {
        let terms = &mut Terms::default();
        Analysis::new(terms, &program, function).map(|analysis| locate::repair(terms, &analysis))
    };
    let repairs: Vec<_> = unit.functions.par_iter().map(repair_function).collect();
    let skipped_functions = repairs
        .iter()
        .filter(|it| it.as_ref().is_none_or(|it| !it.has_source))
        .count();
    let mut stats = Stats {
        functions: repairs.len(),
        skipped_functions,
        ..Stats::default()
    };
    let mut edits = gather(repairs.into_iter().flatten().collect(), &mut stats);
    for cut in vet::vet(&file, &unit, &mut edits)
        .iter()
        .filter(|it| !it.has_location)
    {
        let bytes = cut.range.end - cut.range.start;
        match cut.had_location {
            true => stats.withdrawn_bytes += bytes,
            false => stats.gained_bytes = stats.gained_bytes.saturating_sub(bytes),
        }
    }
    let repaired = if edits.is_empty() {
        object.to_vec()
    } else {
        file.rewrite(&edits)?
    };
    Ok((repaired, stats))
}

/// The item, if there is exactly one.
fn only<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    items.next().filter(|_| items.next().is_none())
}
