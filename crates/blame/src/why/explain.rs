//! Puts a finding into one sentence, and says what the user can do.

use super::findings::{Cause, FRONT_END, LineFinding, LineStatus, Status, VariableFinding};
use super::verdict::Loss;
use crate::replay::Build;
use dbgkeep_driver::compile::Family;

/// The first clang with `-fextend-variable-liveness`.
const FIRST_THAT_EXTENDS_LIVENESS: u32 = 21;
const WITHOUT_MIR_PASSES: &str = "rustc optimises its own MIR before LLVM starts. To turn that off, set `RUSTC_BOOTSTRAP=1` \
    and add `-Zmir-opt-level=0`; then ask again, since LLVM's passes may take their turn.";
const REPORT: &str = "To report it, add `--reproducer DIR`.";

pub(super) fn variable(build: &Build, finding: &mut VariableFinding, loss: Option<Loss>) {
    let name = finding.part.clone().unwrap_or_else(|| finding.name.clone());
    if let Some(pass) = &finding.cause.pass {
        finding.cause.explanation = Some(match loss {
            Some(loss) if pass == FRONT_END => by_front_end(&name, loss),
            Some(loss) => format!("{pass} {}.", deed(&name, loss)),
            None => value_gone(&name, finding),
        });
    }
    finding.cause.advice = advice(build, finding, loss);
}

fn by_front_end(name: &str, loss: Loss) -> String {
    match loss {
        Loss::Wrong => format!(
            "Before any pass of LLVM's, the front end's IR already gives `{name}` this wrong value."
        ),
        _ => format!(
            "Before any pass of LLVM's, the front end's IR already has no value for `{name}` at this line."
        ),
    }
}

fn deed(name: &str, loss: Loss) -> String {
    match loss {
        Loss::NoRecord => format!("left no debug record for `{name}` in the function"),
        Loss::NotReached => format!("left every debug record of `{name}` behind this line's code, or off its path"),
        Loss::SomePaths => format!("left `{name}` with a debug record on only some of the paths to this line"),
        Loss::Killed => format!("could no longer describe the value of `{name}`, and marked it unavailable"),
        Loss::Unmerged => format!("left `{name}` with different values on the paths to this line, and nothing that joins them"),
        Loss::NotYetComputed => format!("put the computation of `{name}` behind this line"),
        Loss::Dangling => format!("removed the instruction that computes `{name}`, and named none to take its place"),
        Loss::NeverWritten => format!("took away every write to the memory of `{name}`"),
        Loss::GlobalGone => format!("removed the memory of the static `{name}`, once no code read it"),
        Loss::Wrong => format!("left this line with a debug record of `{name}` that names another value"),
        Loss::LineGone => "left no instruction with this line: it merged the code with other code, or found it needless".to_owned(),
        Loss::CallWithoutLine => "kept the call on this line but took away its line number, so a backtrace shows another".to_owned(),
    }
}

fn value_gone(name: &str, finding: &VariableFinding) -> String {
    let Some(overwrite) = &finding.overwritten_by else {
        return format!(
            "The debug records of `{name}` are intact, but on some path to this line no register or stack slot is known to hold its value."
        );
    };
    let at = overwrite
        .line
        .map(|line| format!(" on line {line}"))
        .unwrap_or_default();
    format!(
        "The value is gone: `{name}` was in {}, the program had no more use for it, and `{}`{at} overwrote it.",
        overwrite.register, overwrite.instruction
    )
}

fn advice(build: &Build, finding: &VariableFinding, loss: Option<Loss>) -> Vec<String> {
    let mut advice = Vec::new();
    let variable = finding
        .name
        .trim_start_matches('*')
        .split(['.', '[', '-'])
        .next()
        .unwrap_or_default();
    if finding.status == Status::Wrong {
        advice.push("Do not trust the debugger here: the program itself is right.".to_owned());
    }
    advice.extend(
        finding
            .last_readable_line
            .map(|line| format!("Stop at line {line}, the last where it can be read.")),
    );
    advice.extend(about_mir_passes(build, &finding.cause));
    advice.push(match build.compile.family {
        Family::Rustc => format!("To keep it alive, put `std::hint::black_box(&{variable});` after the line, if it has not been moved."),
        _ if loss == Some(Loss::GlobalGone) => format!("To keep it in memory, mark `{variable}` `__attribute__((used))`."),
        _ if finding.status == Status::Missing && build.version.llvm_major >= Some(FIRST_THAT_EXTENDS_LIVENESS) && build.compile.is_optimized() => {
            "To keep it alive at some cost in speed, compile with `-fextend-variable-liveness`.".to_owned()
        }
        _ => format!("To keep it in memory, declare `{variable}` volatile, or mark the function `__attribute__((optnone))`."),
    });
    if loss != Some(Loss::GlobalGone) {
        advice.push("`dbgkeep cc` may recover it without changing the code.".to_owned());
    }
    if loss.is_some()
        && finding.cause.reproducer.is_none()
        && finding.cause.pass.as_deref() != Some(FRONT_END)
    {
        advice.push(REPORT.to_owned());
    }
    advice
}

fn about_mir_passes(build: &Build, cause: &Cause) -> Option<String> {
    (build.compile.family == Family::Rustc && cause.pass.as_deref() == Some(FRONT_END))
        .then(|| WITHOUT_MIR_PASSES.to_owned())
}

pub(super) fn lost_line(build: &Build, finding: &mut LineFinding, loss: Option<Loss>) {
    let cause = &mut finding.cause;
    cause.explanation = cause
        .pass
        .as_ref()
        .zip(loss)
        .map(|(pass, loss)| match pass == FRONT_END {
            true => "The line has code without optimisation, but the front end hands none to LLVM: it removed the code, \
                     or left the function to the crates that call it.".to_owned(),
            false => format!("{pass} {}.", deed("", loss)),
        });
    cause.advice.extend(about_mir_passes(build, cause));
    if loss == Some(Loss::CallWithoutLine) && build.compile.family == Family::Clang {
        cause.advice.push(
            "To keep such calls apart, mark the callee `__attribute__((nomerge))`.".to_owned(),
        );
    }
}

pub(super) fn line_without_stop(finding: &mut LineFinding, next: Option<u32>) {
    if finding.status == LineStatus::NoCode {
        let sentence = "The front end made no code for this line, so no pass is to blame.";
        finding.cause.explanation = Some(sentence.to_owned());
    }
    let moved = |next| {
        format!(
            "gdb moves a breakpoint here to line {next}; ask about that line for its variables."
        )
    };
    finding.cause.advice.extend(next.map(moved));
}
