//! Mends a function's line table: where breakpoints stop, and which line a backtrace or a profile names.
//!
//! All of it rests on the checker's second assumption: a call, branch or store that has the position
//! of one in the source runs only when that one does. `anchors` collects those, and `classes` says
//! which code runs exactly as often as they do, on each side.
//!
//! - `origins` finds the calls of the source that one call of the code may be. `merged` gives it their
//!   merged location, and `which` tells from a stopped program which of them it is.
//! - `operands` gives an instruction without a line that of the operation which it fetches a value for.
//! - `breakpoints` marks an instruction in each of the `windows` in which the code starts on a line.
//!
//! The variables' locations are those of the old positions. An instruction that is marked keeps its place
//! in the source, so ours stay true. The compiler's need a proof there (`locate::unproved`).

mod anchors;
mod breakpoints;
mod classes;
mod merged;
mod operands;
mod origins;
mod table;
mod which;
mod windows;

use dbgkeep_dwarf::edit::LineEdits;

use self::anchors::Anchors;
pub use self::merged::{MergedCall, Origin, SourceFrame, merged_calls};
use self::origins::Tracer;
use self::table::Table;
pub use self::which::{Activation, Known, Stack, is_entered_from, which_ran};
use crate::analysis::Analysis;
use crate::check::Relation;
use crate::ids::InstructionId;
use crate::term::Terms;

#[derive(Default)]
pub struct Lines {
    pub edits: LineEdits,
    /// The instructions at which a breakpoint stops only after the repair, in order.
    pub new_stops: Vec<InstructionId>,
}

/// No new stop is made at an instruction that `is_barred`.
pub fn repair<'a>(
    terms: &mut Terms,
    analysis: &'a Analysis<'a>,
    relation: Option<&Relation<'a>>,
    is_barred: &dyn Fn(InstructionId) -> bool,
) -> Lines {
    let Some(mut table) = Table::new(analysis) else {
        return Lines::default();
    };
    let anchors = relation.and_then(|it| Anchors::new(terms, analysis, it));
    merged::mend(terms, &mut table, anchors.as_ref().map(Tracer::new));
    operands::attribute(terms, &mut table);
    if let Some(anchors) = &anchors {
        breakpoints::mend(&mut table, anchors, is_barred);
    }
    Lines {
        new_stops: table.new_stops(),
        edits: table.into_edits(),
    }
}
