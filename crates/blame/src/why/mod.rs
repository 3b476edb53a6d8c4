//! Says why a debugger cannot show a variable or a line.
//!
//! The stock build's DWARF gives the symptom (`stops`, `symptom`). A replay gives a snapshot after
//! each pass (`trail`), and each is judged by its own debug records (`ir`, `machine`, `line`) or,
//! for a wrong value, by running it (`run`). The guilty pass is the one after the last good
//! snapshot (`walk`).

mod error;
mod explain;
mod file;
mod findings;
pub(crate) mod flow;
pub(crate) mod ir;
pub(crate) mod ir_search;
mod line;
mod listing;
pub(crate) mod machine;
pub(crate) mod machine_search;
pub(crate) mod place;
pub mod project;
mod reproducer;
mod run;
pub(crate) mod stops;
mod symptom;
pub(crate) mod trail;
mod units;
mod variables;
pub(crate) mod verdict;
pub(crate) mod walk;

use std::path::PathBuf;

use dbgkeep_dwarf::DebugInfo;

pub use self::error::Error;
use self::file::SourceFile;
pub use self::findings::{
    Answer, Cause, FRONT_END, InlinedCall, LineFinding, LineStatus, Origin, Overwrite, Stage,
    Status, Step, VariableFinding,
};
use self::run::{Host, Programs};
use crate::replay::{Build, Cache};
use dbgkeep_driver::compile::Compile;
use dbgkeep_driver::llvm_tools::LlvmTools;
use dbgkeep_trace::tracer::Launch;

#[derive(Clone, Default)]
pub struct Question {
    pub file: PathBuf,
    pub line: u32,
    /// A name or a path; without one, every variable in scope.
    pub variable: Option<String>,
    /// Only the copies of the line in machine functions whose name contains this.
    pub function: Option<String>,
    /// How to run the program; without it, nothing of the user's is executed.
    pub launch: Option<Launch>,
    /// The folder for a reproducer of the first fault.
    pub reproducer: Option<PathBuf>,
    pub cache: Cache,
    pub tools: LlvmTools,
}

/// What every part of the work on one question needs.
struct Inquiry<'a> {
    question: &'a Question,
    build: &'a Build,
    file: &'a SourceFile,
    /// The code that the user debugs.
    observed: Vec<&'a DebugInfo>,
    programs: Option<&'a Programs>,
    progress: &'a (dyn Fn(&str) + Sync),
}

/// Answers from the first of `compiles` that has code from the line.
pub fn why(
    question: &Question,
    compiles: &[Compile],
    progress: &(dyn Fn(&str) + Sync),
) -> Result<Answer, Error> {
    progress("compiling");
    let (likeliest, others) = file::find(question, compiles)?;
    let ask = |(build, file)| answer(question, compiles, build, file, progress);
    let has_code = |Answer { line, .. }: &Answer| {
        line.status != LineStatus::NoCode && line.cause.pass.as_deref() != Some(FRONT_END)
    };
    match ask(likeliest) {
        Ok(answer) if has_code(&answer) => Ok(answer),
        // An inline or generic function is compiled only where it is used.
        first @ (Ok(_) | Err(Error::NoFunction { .. } | Error::NoProgram(_))) => {
            others.flat_map(ask).find(has_code).map_or(first, Ok)
        }
        Err(error) => Err(error),
    }
}

fn answer(
    question: &Question,
    compiles: &[Compile],
    build: Build,
    file: SourceFile,
    progress: &(dyn Fn(&str) + Sync),
) -> Result<Answer, Error> {
    let programs = match &question.launch {
        Some(_) => match Host::of(&build.compile, compiles)? {
            // The program may have a copy of its own, for which the library's passes do not answer.
            Some(_) if stops::stops_in(&build.object, &file.path, question.line).is_empty() => None,
            host => Some(Programs::build(&build, host)?),
        },
        None => None,
    };
    let has_units = build.compile.has_several_codegen_units();
    let units = match has_units && programs.is_none() {
        true => units::objects(&build)?,
        false => Vec::new(),
    };
    let observed = match &programs {
        Some(programs) => vec![&programs.optimized.info],
        None if has_units => units.iter().collect(),
        None => vec![&build.object],
    };
    let inquiry = Inquiry {
        question,
        build: &build,
        file: &file,
        observed,
        programs: programs.as_ref(),
        progress,
    };
    let mut notes = Vec::new();
    let stops = stops::find(&inquiry, &mut notes)?;
    let (variables, trail) = variables::examine(&inquiry, &stops, &mut notes)?;
    let wants_reproducer = variables
        .iter()
        .all(|variable| variable.cause.reproducer.is_none());
    let line = line::examine(
        &inquiry,
        trail,
        !stops.is_empty(),
        wants_reproducer,
        &mut notes,
    )?;
    let mut seen = hashbrown::HashSet::new();
    notes.retain(|note| seen.insert(note.clone()));
    Ok(Answer {
        variables,
        line,
        notes,
        origin: Origin::of(&build, &file),
    })
}
