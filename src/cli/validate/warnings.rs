//! The sentences for a validation's warnings.

use dbgkeep_trace::tracer::Ending;
use dbgkeep_trace::validate::{Unfollowed, Validation, Warning};

/// How many functions without debug info are named.
const MAX_NAMED: usize = 5;

pub fn sentence(warning: &Warning) -> String {
    match warning {
        Warning::CutShort {
            program,
            ending: how,
        } => {
            format!(
                "{} {}, so the result is partial",
                program.display(),
                ending(*how)
            )
        }
        Warning::DifferentEndings([(binary, own), (reference, expected)]) => format!(
            "the builds behave differently: {} {}, and {} {}",
            binary.display(),
            ending(*own),
            reference.display(),
            ending(*expected)
        ),
        Warning::OptimizedReference(path) => format!(
            "{} looks optimised; the reference should be built at -O0",
            path.display()
        ),
        Warning::StaleParameter { function, variable } => format!(
            "`{variable}` in the coroutine {function} is left out: the reference shows it as it was \
             passed, even after an assignment; build the reference with `dbgkeep cc` to check it"
        ),
        Warning::NotFollowed(code) => {
            let (name, reason) = unfollowed(code);
            format!("not checked: {name}: {reason}")
        }
    }
}

/// Completes "the program ...".
pub fn ending(ending: Ending) -> String {
    match ending {
        Ending::Exited(status) => format!("exited with status {status}"),
        Ending::Signalled(signal) => match ending.crash_signal() {
            Some(name) => format!("crashed with {name}"),
            None => format!("was killed by signal {signal}"),
        },
        Ending::Executed => "was ended when it called exec".to_owned(),
        Ending::TimedOut(after) => format!("timed out after {after:?} without a stop"),
        Ending::Abandoned => "was ended early".to_owned(),
    }
}

/// The code, and why it was not followed.
pub fn unfollowed(code: &Unfollowed) -> (String, String) {
    let counted = |count: usize, one: &str, many: &str| match count {
        1 => format!("1 {one}"),
        _ => format!("{count} {many}"),
    };
    let (name, reason) = match code {
        Unfollowed::Undescribed { module, cause } => (module.display().to_string(), &**cause),
        Unfollowed::NoVariables(path) => (
            path.display().to_string(),
            "its debug info describes no variables; compile with -g, not only with line tables",
        ),
        Unfollowed::SharedLibrary(path) => (
            path.display().to_string(),
            "both builds load this same file; link the reference with an unoptimised one",
        ),
        Unfollowed::NoCounterpart(path) => (
            path.display().to_string(),
            "the reference has none of its lines; build that code there too, with -g",
        ),
        Unfollowed::Functions(names) => {
            let mut list = names[..names.len().min(MAX_NAMED)].join(", ");
            if names.len() > MAX_NAMED {
                list += &format!(" and {} more", names.len() - MAX_NAMED);
            }
            (list, "compiled without -g")
        }
        Unfollowed::Children(count) => (
            counted(*count, "forked child", "forked children"),
            "children run without breakpoints",
        ),
        Unfollowed::Threads(count) => (
            counted(*count, "thread", "threads"),
            "no thread did the same work in every run",
        ),
    };
    (name, reason.to_owned())
}

/// Why a run without findings does not pass.
pub fn nothing_compared(result: &Validation) -> String {
    let reason = if result.missing > 0 {
        "the binary shows none of the values that the reference has"
    } else if result.matched_stops > 0 {
        "no variable had a value that can be compared at any stop"
    } else if result.left_out.unmatched_stops > 0 {
        "none of the binary's stops could be paired with one of the reference's"
    } else {
        "the program ran no line that has debug info"
    };
    format!("nothing was compared: {reason}")
}
