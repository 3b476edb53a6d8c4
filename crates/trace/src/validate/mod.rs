//! Compares what a debugger shows in an optimised build with what it shows in an unoptimised one.
//!
//! Each build is run with a breakpoint on every statement (`plan`, `record`), the reference twice.
//! Stops are paired by their lines and their order (`align`). A value that differs at a pair is
//! reported only if nothing else accounts for it (`judge`, `history`, `order`).

mod align;
mod caller;
mod history;
mod judge;
mod order;
mod plan;
mod record;
mod report;

use std::num::NonZeroU32;

use self::plan::{Places, Plan};
use self::record::{Recording, Role};
pub use self::report::{CALLER, Finding, LeftOut, Sample, Validation, Verdict};
use crate::tracer::{Launch, Program};

#[derive(Clone)]
pub struct Options {
    pub launch: Launch,
    /// After this many stops on a line, a program runs through it.
    pub stops_per_line: NonZeroU32,
}

/// How far the work has come.
#[derive(Clone, Copy)]
pub struct Progress {
    /// Counted from 0, and below [`RUNS`].
    pub run: u32,
    /// The stops of this run so far.
    pub stops: usize,
}

/// The reference twice, then the binary under test.
pub const RUNS: u32 = 3;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Trace(#[from] crate::tracer::Error),
    #[error("the two programs have no line in common; build both from the same source, with -g")]
    Unrelated,
    #[error(
        "{}: the debug info describes no variables; compile with -g, not only with line tables",
        .0.display()
    )]
    NoVariables(std::path::PathBuf),
}

pub fn validate(
    binary: &Program,
    reference: &Program,
    options: &Options,
    mut progress: impl FnMut(Progress),
) -> Result<Validation, Error> {
    let places = Places::default();
    let tested_plan = Plan::new(binary, &places);
    let reference_plan = Plan::new(reference, &places);
    for plan in [&tested_plan, &reference_plan] {
        if !plan.has_variables() {
            return Err(Error::NoVariables(plan.program.path.clone()));
        }
    }
    if !tested_plan.shares_a_line_with(&reference_plan) {
        return Err(Error::Unrelated);
    }
    let mut options = options.clone();
    (options.launch.name).get_or_insert_with(|| binary.path.clone().into());
    let mut record = |run, plan, role| {
        Recording::make(plan, role, &options, |stops| {
            progress(Progress { run, stops })
        })
    };
    // The fillers differ in every bit, so that nothing uninitialised is the same in both runs.
    let role = |filler, until_hit| Role::Reference {
        tested: &tested_plan,
        filler,
        until_hit,
    };
    let first = record(0, &reference_plan, role(0xa5, None))?;
    let until_hit =
        matches!(first.ending, crate::tracer::Ending::TimedOut(_)).then_some(first.hits.len());
    let second = record(1, &reference_plan, role(0x5a, until_hit))?;
    let tested = record(2, &tested_plan, Role::Tested)?;
    Ok(judge::judge(&tested, &first, &second, &options.launch))
}

impl Default for Options {
    fn default() -> Self {
        Self {
            launch: Launch::default(),
            stops_per_line: NonZeroU32::new(64).expect("64 is not zero"),
        }
    }
}
