//! The words for what `watch` and `debug` find out.

use dbgkeep_trace::tracer::{Ending, Origin, Program};
use dbgkeep_trace::watch::{Cause, Gap, Loss, Place, PlanError};

pub fn places(places: &[Place]) -> String {
    Vec::from_iter(
        places
            .iter()
            .map(|it| format!("{}:{}", it.file.display(), it.line)),
    )
    .join(" or ")
}

/// `place` is `None` for the frames of a crash.
pub fn plan_error(place: Option<&Place>, program: &Program, error: &PlanError) -> String {
    let binary = program.path.display();
    if let Origin::Undescribed(cause) = program.executable().origin {
        return format!("{binary}: {cause}");
    }
    let subject = place.map_or("the crash".to_owned(), |it| {
        places(std::slice::from_ref(it))
    });
    let reason = match error {
        PlanError::NoFile => format!("no code of {binary} or its libraries comes from that file"),
        PlanError::NoStatement => format!("no statement of {binary} starts on that line"),
        PlanError::NoCode => format!("{binary} has no code of that function"),
        PlanError::NoSource(reason) => {
            format!("there is no IR for {binary}: {}", no_source(reason))
        }
    };
    format!("cannot watch {subject}: {reason}")
}

pub fn no_source(reason: &str) -> &str {
    match reason {
        "" => "the optimiser made this code from a part of a function, as it does for a coroutine",
        _ => reason,
    }
}

pub fn gap(gap: &Gap) -> String {
    match gap {
        Gap::NotAssigned => "not assigned yet".to_owned(),
        Gap::NotDescribed => "the front end does not describe it here".to_owned(),
        Gap::NotInScope => "not in scope here".to_owned(),
        Gap::BadAddress => "its address leads nowhere".to_owned(),
        Gap::Argument => "the optimiser removed an argument of this function".to_owned(),
        Gap::Call(name) => format!("the code does not keep what {} gives", function(name)),
        Gap::Global(name) => format!("the optimiser removed or split the global `{name}`"),
        Gap::Address => {
            "it depends on the address of an object that the code does not have".to_owned()
        }
        Gap::Shared => "another thread changed memory while it was read".to_owned(),
        Gap::Operation => "it depends on an operation that dbgkeep does not model".to_owned(),
        Gap::Lost(cause) => loss(cause),
    }
}

pub fn loss(loss: &Loss) -> String {
    match loss {
        Loss::AlreadyRunning => "the call began before it was watched".to_owned(),
        Loss::NoSource(reason) => format!(
            "there is no IR for it: {}",
            no_source(reason).lines().next().unwrap_or_default()
        ),
        Loss::Diverged(None) => "the code did not do what the source does".to_owned(),
        Loss::Diverged(Some(it)) if it.source == it.code => {
            format!(
                "on line {}, the code does not give {} what the source does",
                it.line,
                function(&it.code)
            )
        }
        Loss::Diverged(Some(it)) => {
            format!(
                "on line {}, the source calls {} and the code {}",
                it.line,
                function(&it.source),
                function(&it.code)
            )
        }
        Loss::Undecided(cause) => format!("its path depends on an unknown value ({})", gap(cause)),
        Loss::Unsupported => {
            "it does something that dbgkeep does not model, such as inline assembly".to_owned()
        }
        Loss::Overrun => "it writes outside an object".to_owned(),
        Loss::TooLong => "it ran too long without a call".to_owned(),
        Loss::Changed => "the debugger changed the program's state".to_owned(),
    }
}

pub fn looping(function: &str) -> String {
    format!(
        "`{function}` makes calls in a loop; each costs two hidden stops, so a million take about half a minute"
    )
}

pub fn slow(function: &str) -> String {
    format!(
        "`{function}` has a long loop, which runs some hundred times slower while its values are kept"
    )
}

pub fn ending(ending: Ending) -> String {
    match ending {
        Ending::Exited(status) => format!("exited with status {status}"),
        _ if let Some(name) = ending.crash_signal() => format!("was ended by {name}"),
        Ending::Signalled(signal) => format!("was ended by signal {signal}"),
        Ending::Executed => "replaced itself with another program".to_owned(),
        Ending::TimedOut(_) | Ending::Abandoned => "was interrupted".to_owned(),
    }
}

pub fn cause(cause: Cause) -> &'static str {
    match cause {
        Cause::Signal(name) => name,
        Cause::Panic => "panic",
    }
}

fn function(symbol: &str) -> String {
    match dbgkeep_dwarf::demangle(symbol.as_bytes()) {
        _ if symbol.is_empty() => "something else".to_owned(),
        name => format!("`{}`", name.as_deref().unwrap_or(symbol)),
    }
}
