//! Proves the locations that a live-debug-values pass emitted, from the records that it was given.
//!
//! It shares the reader and the target's tables with the pass, and no reasoning. The pass goes
//! forward and trusts the frame's layout. This goes backward from each location, on every path, to
//! the record that last assigned the variable, and works out each address from the instruction that
//! uses it.

mod addresses;
mod operands;
mod ranges;
mod search;
mod statement;
mod step;
mod term;

use dbgkeep_ir::{MdId, Module};

use crate::target::Decoder;
use crate::{Cfg, Instruction, Kind, MachineFunction, MirFile, Position, Refusal};
use addresses::Addresses;

/// The outcome of checking a function.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// How many times a location was shown to be true at an instruction.
    pub proved: usize,
    /// At most one for each variable.
    pub unproved: Vec<Unproved>,
}

/// A location that a debugger would be given, and that may be wrong.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Unproved {
    pub variable: MdId,
    /// The `DBG_VALUE`.
    pub claim: Instruction,
    /// The first instruction at which it cannot be proved.
    pub at: Instruction,
    pub reason: Reason,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reason {
    /// On some path no record has assigned the variable.
    Unassigned,
    /// On some path the last record, which is here, computes it another way or leaves it unavailable.
    OtherRecord(Position),
    /// On some path the place was last written here, and not with the variable's value.
    Overwritten(Position),
    /// On some path the place has held something else since the function was entered.
    NeverHeld,
    /// The stack or frame pointer that it counts from has moved since.
    FrameMoved,
}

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

/// A block, and how many of its instructions have run.
type Point = (usize, usize);

/// One function, and what is worked out about it once.
struct Subject<'a> {
    module: &'a Module,
    function: &'a MachineFunction,
    decoder: &'a Decoder,
    cfg: Cfg,
    addresses: Addresses,
}

impl Subject<'_> {
    fn instruction(&self, (block, index): Point) -> &Instruction {
        &self.function.blocks[block].instructions[index]
    }
}

/// LLVM's pass follows each `DBG_INSTR_REF` with a `DBG_VALUE_LIST`, unless its scope has no code.
fn has_translated_references(function: &MachineFunction) -> bool {
    let pairs = function
        .blocks
        .iter()
        .flat_map(|block| block.instructions.array_windows());
    let translated = pairs
        .filter(|[first, next]| translates(function, first, next))
        .count();
    2 * translated
        > function
            .instructions()
            .filter(|it| it.kind == Kind::DebugInstrRef)
            .count()
}

fn translates(function: &MachineFunction, first: &Instruction, next: &Instruction) -> bool {
    let variable = |it| function.debug_value(it).map(|value| value.variable);
    (first.kind, next.kind) == (Kind::DebugInstrRef, Kind::DebugValueList)
        && variable(first) == variable(next)
}
