//! Says why a debugger cannot show a variable or a line.

mod advice;
mod answer;
mod copies;
mod diagnose;
mod question;

use dbgkeep_driver::compile::Compile;

pub use self::advice::Advice;
pub use self::answer::{
    Answer, Diagnosis, InlinedCall, LineFinding, Note, Origin, VariableFinding,
};
use self::diagnose::Diagnoser;
pub use self::question::{Activity, Progress, Question};
use crate::error::Error;
use crate::locate::stops_in;
use crate::stock::{self, Build, Debuggee, Host, Programs, SourceLine};
use crate::symptom;

/// Answers from the first of `compiles` that has code from the line.
pub fn why(question: &Question, compiles: &[Compile], progress: Progress) -> Result<Answer, Error> {
    progress(Activity::Compiling);
    let line = (question.file.as_path(), question.line);
    let (likeliest, others) = stock::builds_with(line, compiles, &question.cache, &question.tools)?;
    let ask = |(build, line)| {
        answer(
            question,
            &debuggee(question, compiles, build, line)?,
            progress,
        )
    };
    let has_code = |answer: &Answer| match &answer.line {
        LineFinding::Present => true,
        LineFinding::NoCode(_) => false,
        LineFinding::Lost(diagnosis) => !diagnosis.blame.cause.is_front_end(),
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

fn debuggee(
    question: &Question,
    compiles: &[Compile],
    build: Build,
    line: SourceLine,
) -> Result<Debuggee, Error> {
    let programs = match &question.launch {
        Some(launch) => match Host::of(&build.compile, compiles)? {
            // The program may have a copy of its own, for which the library's passes do not answer.
            Some(_) if stops_in(&build.object, &line.path, line.number).is_empty() => None,
            host => Some(Programs::build(&build, host, launch.clone())?),
        },
        None => None,
    };
    Debuggee::new(build, line, programs)
}

fn answer(question: &Question, debuggee: &Debuggee, progress: Progress) -> Result<Answer, Error> {
    let Debuggee { build, line, .. } = debuggee;
    let mut diagnoser = Diagnoser::new(question, debuggee, progress);
    let stops = copies::stops(debuggee, question.function.as_deref())?;
    let mut breakpoints =
        (debuggee.objects().into_iter()).flat_map(|it| it.breakpoints(&line.path, line.number));
    if !stops.is_empty() && breakpoints.next().is_none() {
        diagnoser.note(Note::NoStatement);
    }
    let mut observations =
        symptom::observe_variables(debuggee, &stops, question.variable.as_deref())?;
    if let Some(programs) = (debuggee.programs.as_ref()).filter(|_| !observations.is_empty()) {
        progress(Activity::RunningProgram);
        for remark in symptom::observe_running(programs, line, &mut observations)? {
            diagnoser.note(Note::Run(remark));
        }
    }
    // The first copy leads, unless only a later one shows a fault.
    if let Some(leading) = observations
        .iter()
        .find(|it| it.symptom.is_fault())
        .map(|it| it.stop)
    {
        observations.sort_by_key(|it| !std::ptr::eq(it.stop, leading));
    }
    let diagnoses = diagnoser.variables(&mut observations)?;
    let arguments = build.compile.arguments.iter().flat_map(|it| &it.words);
    let command = [&build.compile.program].into_iter().chain(arguments);
    Ok(Answer {
        variables: (observations.into_iter().zip(diagnoses))
            .map(|(observation, diagnosis)| VariableFinding::new(observation, diagnosis))
            .collect(),
        line: diagnoser.line(!stops.is_empty())?,
        line_text: line.text.clone(),
        notes: diagnoser.notes,
        origin: Origin {
            source: build.compile.directory.join(&line.path),
            command: command.map(|word| word.to_string_lossy().into()).collect(),
            compiler: build.version.description.clone(),
            has_several_codegen_units: build.compile.has_several_codegen_units(),
        },
    })
}
