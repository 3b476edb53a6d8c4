//! Repairs one object, and guards every file that is replaced.

use std::fs;
use std::path::Path;

use dbgkeep_driver::scratch;
use dbgkeep_dwarf::edit::{debug_bytes, same_but_for_debug_info};
use dbgkeep_ir::Module;
use dbgkeep_repair::Options;

use crate::outcome::{Refusal, Repaired};

/// `module` is the IR that `object` was compiled from, before optimisation.
pub fn repair_object(
    object: &[u8],
    module: &Module,
    options: &Options,
) -> Result<(Vec<u8>, Repaired), Refusal> {
    let (better, report) = match dbgkeep_repair::repair(object, module, options) {
        // An empty source has no debug info, nor has a crate of macros and generic functions.
        Err(dbgkeep_dwarf::Error::NoDebugInfo) => return Ok((object.to_vec(), unchanged(object)?)),
        result => result?,
    };
    ensure_same_code(object, &better)?;
    let repaired = Repaired {
        report,
        debug_bytes_after: debug_bytes(&better)?,
        ..unchanged(object)?
    };
    Ok((better, repaired))
}

/// The counts of an object to which nothing was done.
pub fn unchanged(object: &[u8]) -> Result<Repaired, Refusal> {
    let size_bytes = debug_bytes(object)?;
    Ok(Repaired {
        debug_bytes_before: size_bytes,
        debug_bytes_after: size_bytes,
        ..Repaired::default()
    })
}

pub fn ensure_same_code(stock: &[u8], ours: &[u8]) -> Result<(), Refusal> {
    (same_but_for_debug_info(stock, ours)?.then_some(())).ok_or(Refusal::CodeDiffers)
}

/// Puts a program that was linked again in the place of the compiler's.
pub fn replace_program(output: &Path, relinked: &Path) -> Result<(), Refusal> {
    let ours = fs::read(relinked)?;
    // Each repaired object had its own guard, so it is the second compile that differs.
    if !same_but_for_debug_info(&fs::read(output)?, &ours)? {
        return Err(Refusal::SecondRunDiffers);
    }
    Ok(scratch::replace_file(output, &ours)?)
}
