//! What the user can do about a fault.

use dbgkeep_driver::compile::Family;

use crate::cause::Cause;
use crate::stock::{Build, Debuggee};
use crate::symptom::{Observation, Symptom};
use crate::verdict::Loss;

/// The first clang with `-fextend-variable-liveness`.
const FIRST_THAT_EXTENDS_LIVENESS: u32 = 21;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Advice {
    /// The program is right, and the debugger is not.
    DistrustDebugger,
    /// The variable can still be read on this earlier line.
    StopAtLine(u32),
    /// gdb moves a breakpoint to this later line.
    AskAboutLine(u32),
    /// Turn off rustc's own passes.
    DisableMirPasses,
    BlackBox,
    MarkUsed,
    ExtendLiveness,
    MakeVolatile,
    MarkCalleeNoMerge,
    /// `dbgkeep cc`.
    Repair,
    WriteReproducer,
}

pub(super) fn for_variable(
    build: &Build,
    observation: &Observation,
    cause: &Cause,
    has_reproducer: bool,
) -> Vec<Advice> {
    let is_missing = matches!(observation.symptom, Symptom::Missing { .. });
    let is_global_gone = cause.loss() == Some(Loss::GlobalGone);
    let can_extend = build.version.llvm_major >= Some(FIRST_THAT_EXTENDS_LIVENESS)
        && build.compile.is_optimized();
    let advice = [
        match is_missing {
            true => observation.last_readable_line().map(Advice::StopAtLine),
            false => Some(Advice::DistrustDebugger),
        },
        about_mir_passes(build, cause),
        Some(match build.compile.family {
            Family::Rustc => Advice::BlackBox,
            _ if is_global_gone => Advice::MarkUsed,
            _ if is_missing && can_extend => Advice::ExtendLiveness,
            _ => Advice::MakeVolatile,
        }),
        (!is_global_gone).then_some(Advice::Repair),
        (cause.loss().is_some() && !cause.is_front_end() && !has_reproducer)
            .then_some(Advice::WriteReproducer),
    ];
    advice.into_iter().flatten().collect()
}

pub(super) fn for_line(build: &Build, cause: &Cause) -> Vec<Advice> {
    let is_merged =
        cause.loss() == Some(Loss::CallWithoutLine) && build.compile.family == Family::Clang;
    let no_merge = is_merged.then_some(Advice::MarkCalleeNoMerge);
    about_mir_passes(build, cause)
        .into_iter()
        .chain(no_merge)
        .collect()
}

pub(super) fn for_line_without_stop(debuggee: &Debuggee) -> Option<Advice> {
    let (objects, line) = (debuggee.objects(), &debuggee.line);
    let rows = objects.iter().flat_map(|it| it.rows_in_file(&line.path));
    let later = rows.filter(|row| row.is_statement && row.position.line > line.number);
    later
        .map(|row| row.position.line)
        .min()
        .map(Advice::AskAboutLine)
}

fn about_mir_passes(build: &Build, cause: &Cause) -> Option<Advice> {
    (build.compile.family == Family::Rustc && cause.is_front_end())
        .then_some(Advice::DisableMirPasses)
}
