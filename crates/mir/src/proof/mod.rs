//! Proves the locations that a live-debug-values pass emitted, from the records that it was given.
//!
//! It shares the reader and the target's tables with the pass, and no reasoning. The pass goes
//! forward and trusts the frame's layout. This goes backward from each location, on every path, to
//! the record that last assigned the variable, and works out each address from the instruction that
//! uses it.

mod addresses;
mod operands;
mod ranges;
mod report;
mod search;
mod statement;
mod step;
mod subject;
mod term;

use self::addresses::Addresses;
use self::statement::has_translated_references;
use self::subject::Subject;
use crate::{Instruction, MachineFunction, MirFile, Refusal};

pub use self::report::{Reason, Report, Unproved};

/// Checks every location of a function that has been through a live-debug-values pass.
///
/// Our pass marks what it adds. In LLVM's output that can only be told from the records where
/// instruction references are in use, so elsewhere there is nothing to check.
pub fn check(file: &MirFile, function: &MachineFunction) -> Result<Report, Refusal> {
    let decoder = &file.final_decoder(function)?;
    let is_ours = function.instructions().any(Instruction::is_derived);
    if !is_ours && !has_translated_references(function) {
        return Ok(Report::default());
    }
    let cfg = crate::control_flow(function, decoder);
    let addresses = Addresses::new(function, decoder, &cfg);
    let subject = Subject {
        module: &file.module,
        function,
        decoder,
        cfg,
        addresses,
    };
    Ok(ranges::check(
        &subject,
        &statement::read_all(&subject, is_ours),
    ))
}
