//! The answer to a question. Its serialised fields are the command's JSON.

use std::path::PathBuf;
use std::sync::Arc;

use serde::Serialize;

use super::file::SourceFile;
use crate::replay::Build;

/// The `pass` of a fault that was there before LLVM's first pass.
pub const FRONT_END: &str = "front-end";

#[derive(Debug, Serialize)]
pub struct Answer {
    pub variables: Vec<VariableFinding>,
    pub line: LineFinding,
    /// What qualifies the answer.
    pub notes: Vec<String>,
    #[serde(skip)]
    pub origin: Origin,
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
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    Wrong,
    Missing,
    Unassigned,
    Available,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum LineStatus {
    Present,
    Lost,
    NoCode,
}

/// One variable in one copy of the line.
#[derive(Clone, Debug, Serialize)]
pub struct VariableFinding {
    pub name: String,
    pub status: Status,
    #[serde(flatten)]
    pub cause: Cause,
    /// The function that declares it.
    pub function: String,
    /// What tells a clone of the machine function from the others, such as a coroutine's `resume`.
    #[serde(skip)]
    pub clone: Option<String>,
    /// The calls through which this copy was inlined, innermost first.
    pub inlined_at: Vec<InlinedCall>,
    /// The field or element that is judged, where that is less than what was asked for.
    pub part: Option<String>,
    /// What a debugger prints. Without a run, known only for what is missing.
    pub shown: Option<String>,
    /// What the unoptimised program has there.
    pub expected: Option<String>,
    /// At which hit of the line it is first wrong, counted from 1.
    pub hit: Option<u32>,
    /// Where the debugger finds it.
    pub location: Option<String>,
    pub overwritten_by: Option<Overwrite>,
    /// The nearest earlier line at which a debugger can read it.
    pub last_readable_line: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct InlinedCall {
    pub function: String,
    pub line: u32,
    pub column: u32,
}

#[derive(Clone, Debug, Serialize)]
pub struct Overwrite {
    pub instruction: String,
    pub register: String,
    pub line: Option<u32>,
}

#[derive(Clone, Debug, Serialize)]
pub struct LineFinding {
    pub file: String,
    pub number: u32,
    pub status: LineStatus,
    #[serde(flatten)]
    pub cause: Cause,
    /// The source's text, if the file can be read.
    pub text: Option<String>,
}

/// Who is to blame. It is empty when nothing is wrong.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Cause {
    pub pass: Option<String>,
    pub stage: Option<Stage>,
    /// One sentence on what happened.
    pub explanation: Option<String>,
    /// Why no pass is named.
    pub reason: Option<String>,
    pub advice: Vec<String>,
    /// The instructions and records that matter, just before the pass and just after it.
    pub before: Vec<String>,
    pub after: Vec<String>,
    /// Each examined pass that changed the function, in order.
    pub history: Vec<Step>,
    /// The command that shows the loss, if a reproducer was asked for and could be made.
    pub reproducer: Option<String>,
    /// The whole text of the module or the machine function on each side of the pass.
    #[serde(skip)]
    pub snapshots: Option<Arc<[String; 2]>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stage {
    FrontEnd,
    Optimizer,
    /// The back end's passes on IR.
    BackEndIr,
    Machine,
}

#[derive(Clone, Debug, Serialize)]
pub struct Step {
    pub pass: String,
    pub stage: Stage,
    /// After the pass. `None` where that could not be judged. For a line, missing means lost.
    pub status: Option<Status>,
}

impl Origin {
    pub(super) fn of(build: &Build, file: &SourceFile) -> Self {
        let compile = &build.compile;
        let arguments = compile
            .arguments
            .iter()
            .flat_map(|argument| &argument.words);
        let words = [&compile.program].into_iter().chain(arguments);
        Self {
            source: compile.directory.join(&file.path),
            command: words.map(|word| word.to_string_lossy().into()).collect(),
            compiler: build.version.description.clone(),
        }
    }
}

impl Cause {
    pub(super) fn unknown(reason: impl Into<String>) -> Self {
        Self {
            reason: Some(reason.into()),
            ..Self::default()
        }
    }
}
