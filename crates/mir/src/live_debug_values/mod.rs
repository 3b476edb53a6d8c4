//! Says where each variable is at every instruction, in place of LLVM's `livedebugvalues`.
//!
//! One forward analysis finds which *places* (parts of registers, spill slots, and registers as
//! they were at entry) must hold the same bits, and which of them holds each variable and each
//! numbered value. A join keeps what is so on every path, so no phis are needed. Only what is
//! still held somewhere is stored, which keeps a block's state about as small as its output.
//!
//! The output is the input plus `DBG_VALUE`s that are marked as derived.

mod emit;
mod events;
mod find;
mod flow;
mod formula;
mod gaps;
mod machine;
mod places;
mod problem;
mod records;
mod render;
mod values;

use dbgkeep_ir::Module;
use rayon::prelude::*;

use self::problem::Problem;
use crate::frame::{self, FrameLayout};
use crate::target::Decoder;
use crate::{Kind, MachineFunction, MirFile, Refusal};

pub use gaps::{ScopeGap, scope_gaps};

/// Runs the pass on MIR from `llc -stop-before=livedebugvalues`. A second run changes nothing.
pub fn run(file: &mut MirFile) -> Result<(), Refusal> {
    let decoders: Vec<_> = file
        .functions
        .par_iter()
        .map(|function| file.final_decoder(function))
        .collect();
    let decoders = decoders.into_iter().collect::<Result<Vec<_>, _>>()?;
    let functions = file.functions.par_iter_mut().zip(decoders);
    let results: Vec<_> = functions
        .map(|(function, decoder)| {
            run_on(&file.module, function, decoder).ok_or_else(|| too_many_locations(function))
        })
        .collect();
    results.into_iter().collect()
}

fn too_many_locations(function: &MachineFunction) -> Refusal {
    Refusal::TooManyLocations {
        function: function.name.clone(),
    }
}

/// `None` if it needs too many locations.
fn run_on(module: &Module, function: &mut MachineFunction, mut decoder: Decoder) -> Option<()> {
    if !has_records(function) {
        return Some(());
    }
    for block in &mut function.blocks {
        block
            .instructions
            .retain(|instruction| !instruction.is_derived());
    }
    let layout = FrameLayout::new(module, function, &decoder);
    if frame::rewrite(function, |slot| layout.placement(slot)) {
        decoder = Decoder::new(decoder.target, function);
    }
    let problem = Problem::new(module, function, &decoder, layout);
    let solution = flow::solve(&problem, |_, _| true)?;
    emit::insert_locations(function, &problem, &solution)
}

fn has_records(function: &MachineFunction) -> bool {
    let is_record = |kind| {
        matches!(
            kind,
            Kind::DebugValue | Kind::DebugValueList | Kind::DebugInstrRef
        )
    };
    function
        .instructions()
        .any(|instruction| is_record(instruction.kind))
}
