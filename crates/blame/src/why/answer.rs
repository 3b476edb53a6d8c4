//! The answer to a question, as data.

use std::path::PathBuf;

use serde::Serialize;

use super::advice::Advice;
use crate::cause::Blame;
use crate::reproducer::{NoReproducer, Written};
use crate::symptom::{Observation, RunRemark, Symptom};

#[derive(Debug)]
pub struct Answer {
    pub variables: Vec<VariableFinding>,
    pub line: LineFinding,
    /// The line's text, if the file can be read.
    pub line_text: Option<String>,
    pub notes: Vec<Note>,
    pub origin: Origin,
}

/// One variable in one copy of the line.
#[derive(Debug)]
pub struct VariableFinding {
    /// The name or the path that was asked about.
    pub path: String,
    /// The field or element that is judged, where that is less than what was asked about.
    pub part: Option<String>,
    /// The function that declares it.
    pub function: String,
    /// What tells a clone of the machine function from the others, such as a coroutine's `resume`.
    pub clone: Option<String>,
    /// The calls through which this copy was inlined, innermost first.
    pub inlined_at: Vec<InlinedCall>,
    /// Where the debugger finds it.
    pub location: Option<String>,
    pub symptom: Symptom,
    /// Present if the symptom is a fault.
    pub diagnosis: Option<Diagnosis>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct InlinedCall {
    pub function: String,
    pub line: u32,
    pub column: u32,
}

#[derive(Debug)]
pub enum LineFinding {
    Present,
    /// The front end makes no code for it.
    NoCode(Vec<Advice>),
    /// A pass removed or merged its code, or took the line from a call.
    Lost(Box<Diagnosis>),
}

/// Who is to blame for a fault, and what can be done about it.
#[derive(Debug)]
pub struct Diagnosis {
    pub blame: Blame,
    pub advice: Vec<Advice>,
    pub reproducer: Option<Written>,
}

/// What qualifies an answer.
#[derive(Clone, Debug, PartialEq)]
pub enum Note {
    /// The line has code, but no instruction starts a statement of it.
    NoStatement,
    Run(RunRemark),
    /// The replay of a slice has the stock symptom, but other bytes of code.
    OtherCode,
    /// The stock build may have several codegen units, and the replay has one.
    OneCodegenUnit,
    NoReproducer(NoReproducer),
}

/// What the answer is about, for a reader who did not ask the question.
#[derive(Debug)]
pub struct Origin {
    /// Where the file in question is on disk.
    pub source: PathBuf,
    /// The words of the compile that was replayed.
    pub command: Vec<String>,
    /// The compiler's name and version.
    pub compiler: String,
    pub has_several_codegen_units: bool,
}

impl VariableFinding {
    pub(super) fn new(observation: Observation, diagnosis: Option<Diagnosis>) -> Self {
        let stop = observation.stop;
        let calls = stop.frames[1..].iter().map(|frame| InlinedCall {
            function: frame.function.qualified_name().into_owned(),
            line: frame.position.line,
            column: frame.position.column,
        });
        Self {
            function: stop.frames[0].function.qualified_name().into_owned(),
            clone: stop.copy.clone_suffix().map(str::to_owned),
            inlined_at: calls.collect(),
            location: observation.location(),
            path: observation.path,
            part: observation.part,
            symptom: observation.symptom,
            diagnosis,
        }
    }
}

impl From<Blame> for Diagnosis {
    fn from(blame: Blame) -> Self {
        Self {
            blame,
            advice: Vec::new(),
            reproducer: None,
        }
    }
}
