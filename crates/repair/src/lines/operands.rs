//! Lines for the instructions that only move a value to or from one operation.
//!
//! A copy, a reload, a constant or a test belongs to the first instruction that reads its result. Failing
//! that, a copy or a spill belongs to the one that computed its operand. An instruction that computes
//! something keeps line 0, since it may stand for any number of lines.
//!
//! lldb stops wherever the line changes, so a line is given only where the code is on it anyway.

use super::table::{Level, Table};
use crate::ids::InstructionId;
use crate::machine::{Purpose, Uses, is_in_frame};
use crate::term::Terms;

/// So many instructions are searched for the reader or the writer of a register.
const MAX_DISTANCE: usize = 32;

pub fn attribute(terms: &Terms, table: &mut Table) {
    let (analysis, code) = (table.analysis, table.analysis.code);
    let uses = |id| Uses::of(&code.instructions[id], code.is_call_or_tail_call(id));
    let is_helper = |&(id, uses): &(InstructionId, Uses)| {
        let Some(step) = analysis.step(id) else {
            return false;
        };
        let mut addresses = step
            .load
            .map(|it| it.address)
            .into_iter()
            .chain(step.written.map(|it| it.0));
        let is_local = addresses.all(|it| is_in_frame(terms, it))
            && (step.load.is_some()
                || step.written.is_some()
                || !code.instructions[id].names_memory());
        match uses.purpose {
            Purpose::Constant | Purpose::Test => true,
            Purpose::Copy => is_local,
            Purpose::Other => false,
        }
    };
    let unlined = code
        .instructions
        .ids()
        .filter(|&it| table.new[it].own.line.number == 0);
    let helpers: Vec<_> = unlined.map(|it| (it, uses(it))).filter(is_helper).collect();
    for &(id, own) in helpers.iter().rev() {
        let mut later = code.after(id).take(MAX_DISTANCE).map(|it| (it, uses(it)));
        let reader = later.find(|it| (it.1.reads | it.1.writes) & own.writes != 0);
        if let Some((reader, _)) = reader.filter(|it| it.1.reads & own.writes != 0) {
            join(table, id, reader, code.after(id));
        }
    }
    for &(id, own) in helpers.iter().filter(|it| it.1.purpose == Purpose::Copy) {
        let writer = code
            .before(id)
            .take(MAX_DISTANCE)
            .find(|&it| uses(it).writes & own.reads != 0);
        if let Some(writer) = writer.filter(|_| table.new[id].own.line.number == 0) {
            join(table, id, writer, code.before(id));
        }
    }
}

/// Gives `id` the position of `operation` in the innermost frame that both are in. `way` leads towards it.
fn join(
    table: &mut Table,
    id: InstructionId,
    operation: InstructionId,
    way: impl Iterator<Item = InstructionId>,
) {
    let shared = |theirs: Level<'_>| {
        table
            .levels(id)
            .find(|it| it.line.context == theirs.line.context)
    };
    let found = table
        .levels(operation)
        .find_map(|theirs| Some((theirs, shared(theirs)?)));
    let neighbour = way
        .take(MAX_DISTANCE)
        .find(|&it| table.new[it].own.line.number != 0);
    if let (Some((theirs, ours)), Some(neighbour)) = (found, neighbour)
        && theirs.line.number != 0
        && !theirs.file.is_empty()
        && table.on(neighbour, theirs.line).is_some()
    {
        table.new[id].own = Level {
            scope: ours.scope,
            ..theirs
        };
        table.new[id].is_statement = false;
    }
}
