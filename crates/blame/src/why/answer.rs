//! The answer to a question, as data.

use std::path::PathBuf;

use dbgkeep_dwarf::demangle;
use dbgkeep_repair::SourceFrame;
use serde::Serialize;

use super::advice::Advice;
use crate::cause::Blame;
use crate::reproducer::{NoReproducer, Written};
use crate::stock::Build;
use crate::symptom::{Observation, RunRemark, Symptom};

#[derive(Debug)]
pub struct Answer {
    pub variables: Vec<VariableFinding>,
    pub line: LineFinding,
    /// The places of the source that the code stands for, if it was merged.
    pub line_origins: Vec<LineOrigin>,
    pub place: SourcePlace,
    pub notes: Vec<Note>,
    /// `None` if no command is known for the code.
    pub origin: Option<Origin>,
}

/// The line that the answer is about.
#[derive(Debug)]
pub struct SourcePlace {
    /// Where the file is on disk.
    pub file: PathBuf,
    pub line: u32,
    /// The line's text, if the file can be read.
    pub text: Option<String>,
    /// The number of the frame, for a core.
    pub frame: Option<usize>,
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
    /// Where that function stands.
    pub file: String,
    pub line: u32,
    /// What tells a clone of the machine function from the others, such as a coroutine's `resume`.
    pub clone: Option<String>,
    /// The calls through which this copy was inlined, innermost first.
    pub inlined_at: Vec<InlinedCall>,
    /// Where the debugger finds it.
    pub location: Option<String>,
    pub symptom: Symptom,
    /// Present if the symptom is a fault.
    pub diagnosis: Option<Diagnosis>,
    /// How a backtrace through a call on the line finds it, if that is otherwise.
    pub during_call: Option<Box<Self>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct InlinedCall {
    pub function: String,
    pub file: String,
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

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct LineOrigin {
    pub file: String,
    pub line: u32,
    pub function: String,
    /// Whether it is the one that the program is in. `None` if that is not known.
    pub ran: Option<bool>,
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
    /// The stock build has several codegen units or link-time optimisation, and the replay has the source alone.
    WithoutLinkTime,
    /// The variable is read from the call site, which only some callers describe.
    DependsOnCaller(String),
    /// A backtrace through a call on the line finds some variable otherwise than a breakpoint does.
    DiffersDuringCall,
    /// The values agree with an unoptimised build's, which shares the front end's faults.
    SameFrontEnd,
    /// The command itself does not optimise, so the run compared the program with itself.
    NothingToCompare,
    /// gdb names the line in question for a merged call, which is on these lines.
    NamedForMergedCall(Vec<u32>),
    NoReproducer(NoReproducer),
}

/// What the answer is about, for a reader who did not ask the question.
#[derive(Debug)]
pub struct Origin {
    /// The words of the compile that was replayed.
    pub command: Vec<String>,
    /// The compiler's name and version.
    pub compiler: String,
}

impl Origin {
    pub(super) fn of(build: &Build) -> Self {
        let arguments = build.compile.arguments.iter().flat_map(|it| &it.words);
        let command = [&build.compile.program].into_iter().chain(arguments);
        Self {
            command: command.map(|word| word.to_string_lossy().into()).collect(),
            compiler: build.version.description.clone(),
        }
    }
}

impl LineOrigin {
    /// One for each line, in order.
    pub(super) fn list<'f>(
        frames: impl Iterator<Item = &'f SourceFrame>,
        ran: Option<&SourceFrame>,
    ) -> Vec<Self> {
        let origin = |frame: &SourceFrame| Self {
            file: frame.file.clone(),
            line: frame.line,
            function: demangle(frame.function.as_bytes()).unwrap_or_else(|| frame.function.clone()),
            ran: ran.map(|it| (&it.file, it.line) == (&frame.file, frame.line)),
        };
        let mut all: Vec<_> = frames.map(origin).chain(ran.map(origin)).collect();
        all.sort_by(|a, b| (&a.file, a.line).cmp(&(&b.file, b.line)));
        all.dedup_by(|a, b| (&a.file, a.line) == (&b.file, b.line));
        all
    }
}

impl VariableFinding {
    pub(super) fn new(observation: Observation, diagnosis: Option<Diagnosis>) -> Self {
        let stop = observation.stop;
        let calls = stop.frames[1..].iter().map(|frame| InlinedCall {
            function: frame.function.qualified_name().into_owned(),
            file: frame.position.file.to_owned(),
            line: frame.position.line,
            column: frame.position.column,
        });
        Self {
            function: stop.frames[0].function.qualified_name().into_owned(),
            file: stop.frames[0].position.file.to_owned(),
            line: stop.frames[0].position.line,
            during_call: None,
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
