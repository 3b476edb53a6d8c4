//! Says why a debugger cannot show a variable or a line.
//!
//! `at_line`, `at_address` and `in_core` find the symptoms for each way of asking. `diagnose` takes
//! the faults among them to their causes, and `trials` tries the advice.

mod advice;
mod answer;
mod at_address;
mod at_line;
mod backtrace;
mod diagnose;
mod in_core;
mod merges;
mod project;
mod question;
mod trials;

pub use self::advice::{Advice, RepairCommand};
pub use self::answer::{
    Answer, Diagnosis, InlinedCall, LineFinding, LineOrigin, Note, Origin, SourcePlace,
    VariableFinding,
};
pub use self::backtrace::{Backtrace, FrameLines, frame_lines};
pub use self::question::{Activity, AtAddress, AtLine, Position, Progress, Question, Seen};
use crate::error::Error;

pub fn why(question: &Question, progress: Progress) -> Result<Answer, Error> {
    match &question.position {
        Position::Line(at) => at_line::ask(question, at, progress),
        Position::Address(at) => at_address::ask(question, at, progress),
        Position::Core {
            binary,
            core,
            frame,
        } => in_core::ask(question, binary, core, *frame, progress),
    }
}
