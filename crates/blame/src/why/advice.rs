//! What the user can do about a fault. What promises a value has been tried (`trials`).

use dbgkeep_driver::compile::Family;
use dbgkeep_dwarf::DebugInfo;

use crate::cause::Cause;
use crate::stock::{Build, SourceLine};
use crate::symptom::{Observation, Symptom};
use crate::verdict::Loss;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Advice {
    /// The program is right, and the debugger is not.
    DistrustDebugger,
    /// This expression shows the value at the stop, in the build as it is.
    Print {
        expression: String,
        is_rust: bool,
    },
    /// A repair brings it back.
    Repair(RepairCommand),
    /// It was tried, and does not.
    RepairDoesNotHelp(RepairCommand),
    /// The variable can still be read on this earlier line.
    StopAtLine(u32),
    /// A breakpoint on the line finds it, before the call is made.
    StopBeforeCall(u32),
    /// gdb moves a breakpoint to this later line.
    AskAboutLine(u32),
    /// Turn off rustc's own passes.
    DisableMirPasses,
    /// Build with `cc --coro-split`.
    SplitCoroutines,
    ExtendLiveness,
    /// Hand its address to code that the optimiser cannot see through.
    Escape {
        is_rust: bool,
    },
    MarkUsed,
    MarkCalleeNoMerge,
    WriteReproducer,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RepairCommand {
    /// For a question about a source.
    Cc,
    /// For one about a binary.
    Repair,
}

impl Advice {
    /// What helps at once comes first, then what takes a build, then the rest.
    pub(super) fn rank(&self) -> u8 {
        match self {
            Self::DistrustDebugger => 0,
            Self::Print { .. } | Self::StopAtLine(_) | Self::StopBeforeCall(_) => 1,
            Self::RepairDoesNotHelp(_) | Self::WriteReproducer => 3,
            _ => 2,
        }
    }
}

/// What needs no trial.
pub(super) fn for_variable(
    observation: &Observation,
    cause: &Cause,
    has_reproducer: bool,
) -> Vec<Advice> {
    let is_rust = observation.stop.frames[0].function.is_rust();
    let is_wrong = matches!(observation.symptom, Symptom::Wrong { .. });
    let is_gone = !is_wrong || matches!(cause, Cause::DestroyedByCall(_));
    let stop = match observation.is_readable_at_line_start() {
        true => Some(Advice::StopBeforeCall(observation.stop.copy.line())),
        false => observation.last_readable_line().map(Advice::StopAtLine),
    };
    let advice = [
        is_wrong.then_some(Advice::DistrustDebugger),
        stop.filter(|_| is_gone),
        (is_rust && cause.is_front_end()).then_some(Advice::DisableMirPasses),
        (!is_rust && cause.loss() == Some(Loss::GlobalGone)).then_some(Advice::MarkUsed),
        (cause.loss().is_some() && !cause.is_front_end() && !has_reproducer)
            .then_some(Advice::WriteReproducer),
    ];
    advice.into_iter().flatten().collect()
}

pub(super) fn for_line(build: &Build, cause: &Cause) -> Option<Advice> {
    match build.compile.family {
        Family::Rustc => cause.is_front_end().then_some(Advice::DisableMirPasses),
        _ => (cause.loss() == Some(Loss::CallWithoutLine)).then_some(Advice::MarkCalleeNoMerge),
    }
}

pub(super) fn for_line_without_stop(objects: &[&DebugInfo], line: &SourceLine) -> Option<Advice> {
    let rows = objects.iter().flat_map(|it| it.rows_in_file(&line.path));
    let later = rows.filter(|row| row.is_statement && row.position.line > line.number);
    later
        .map(|row| row.position.line)
        .min()
        .map(Advice::AskAboutLine)
}
