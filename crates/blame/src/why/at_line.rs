//! A question about a line: in each copy of it, at its start and during its calls.

use std::mem::discriminant;
use std::rc::Rc;

use dbgkeep_driver::project::Selection;
use dbgkeep_dwarf::DebugInfo;

use super::answer::{Answer, LineFinding, Note, Origin, SourcePlace, VariableFinding};
use super::diagnose::Diagnoser;
use super::merges;
use super::project::compiles;
use super::question::{Activity, AtLine, Progress, Question};
use super::trials::RepairTrial;
use crate::error::Error;
use crate::locate::{Stop, stops_in};
use crate::stock::{self, Build, Builds, Debuggee, Host, Programs, SourceLine};
use crate::symptom::{self, Observation, Symptom};

/// Answers from the first source that has code from the line.
pub(super) fn ask(question: &Question, at: &AtLine, progress: Progress) -> Result<Answer, Error> {
    let binary = at.binary.as_deref().map(std::path::absolute).transpose()?;
    let open = |path: &std::path::Path| {
        DebugInfo::open(path).map_err(|cause| Error::Binary(path.to_owned(), cause))
    };
    let info = binary.as_deref().map(open).transpose()?;
    let selection = if binary.is_some() {
        Selection::All
    } else {
        Selection::WithCodeFrom(&at.file)
    };
    let compiles = compiles(
        question,
        binary.as_deref().zip(info.as_ref()),
        selection,
        progress,
    )?
    .ok_or(Error::NoSource)?;
    let builds = Builds::new(
        &compiles,
        binary.as_deref(),
        &question.cache,
        &question.tools,
    );
    progress(Activity::Compiling);
    // The binary knows which unit has the line.
    let unit = info.as_ref().and_then(|info| {
        stops_in(info, &at.file, at.line).first()?.frames[0]
            .function
            .compile_unit()
    });
    let likeliest = unit.and_then(|unit| builds.source_of(&unit));
    let (likeliest, others) =
        stock::builds_with((&at.file, at.line), &builds, likeliest.map(|it| it.1))?;
    let ask = |(build, line)| {
        answer(
            question,
            at,
            &debuggee(question, at, &builds, build, &line)?,
            &line,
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

fn debuggee<'a>(
    question: &Question,
    at: &AtLine,
    builds: &'a Builds<'a>,
    build: Rc<Build>,
    line: &SourceLine,
) -> Result<Debuggee<'a>, Error> {
    let programs = match &at.launch {
        Some(launch) => match Host::of(&build.compile, builds.compiles)? {
            // The program may have a copy of its own, for which the library's passes do not answer.
            Some(_) if stops_in(&build.object, &line.path, line.number).is_empty() => None,
            host => Some(Programs::build(
                &build,
                host,
                launch.clone(),
                &question.dbgkeep,
            )?),
        },
        None => None,
    };
    Ok(Debuggee::new(builds, build, programs, &question.dbgkeep))
}

fn answer(
    question: &Question,
    at: &AtLine,
    debuggee: &Debuggee,
    line: &SourceLine,
    progress: Progress,
) -> Result<Answer, Error> {
    let (build, objects) = (&*debuggee.build, debuggee.objects()?);
    let mut diagnoser = Diagnoser::new(question, debuggee, progress);
    let stops = objects
        .iter()
        .flat_map(|it| stops_in(it, &line.path, line.number));
    let stops = in_function(stops.collect(), at.function.as_deref())?;
    if !stops.is_empty()
        && (objects.iter()).all(|it| it.breakpoints(&line.path, line.number).is_empty())
    {
        diagnoser.note(Note::NoStatement);
    }
    let mut observations =
        symptom::observe_variables(&[&build.module], &stops, question.variable.as_deref())?;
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
    let calls: Vec<_> = stops.iter().map(Stop::calls_on_line).collect();
    let (owners, mut in_calls): (Vec<_>, Vec<_>) = (observations.iter().enumerate())
        .filter_map(|(index, observation)| {
            let stop = stops
                .iter()
                .position(|it| std::ptr::eq(it, observation.stop))?;
            Some((index, during_calls(observation, &calls[stop])?))
        })
        .unzip();
    if !owners.is_empty() {
        diagnoser.note(Note::DiffersDuringCall);
    }
    // Most lines have some argument that dies in their call, and to replay for each would not pay.
    let at_start = observations.len();
    if question.variable.is_some() {
        observations.append(&mut in_calls);
    }
    let binary = debuggee.builds.binary;
    let faulty = observations.iter().find(|it| it.symptom.is_fault());
    let repair = faulty.map(|it| match binary {
        Some(binary) => RepairTrial::start(question.shipped(binary), it.stop),
        None => RepairTrial::OfObject(question.dbgkeep.clone()),
    });
    let diagnoses = diagnoser.variables(&mut observations, Some(line), repair)?;
    let finding = |(observation, diagnosis)| VariableFinding::new(observation, diagnosis);
    let mut variables: Vec<_> = observations
        .into_iter()
        .zip(diagnoses)
        .map(finding)
        .collect();
    let undiagnosed = in_calls
        .into_iter()
        .map(|it| VariableFinding::new(it, None));
    for (owner, in_call) in owners
        .into_iter()
        .zip(variables.split_off(at_start).into_iter().chain(undiagnosed))
    {
        variables[owner].during_call = Some(Box::new(in_call));
    }
    if debuggee.programs.is_some()
        && variables
            .iter()
            .any(|it| matches!(it.symptom, Symptom::Available { .. }))
    {
        diagnoser.note(if build.compile.is_optimized() {
            Note::SameFrontEnd
        } else {
            Note::NothingToCompare
        });
    }
    let merged = merges::on_line(question, &mut diagnoser, (build, binary), line);
    let finding = match (diagnoser.line(line, !stops.is_empty())?, &merged) {
        (LineFinding::Lost(lost), _) if lost.blame.cause.pass().is_some() => {
            LineFinding::Lost(lost)
        }
        (_, Some(merged)) => LineFinding::Lost(Box::new(diagnoser.merged(merged)?)),
        (finding, None) => finding,
    };
    Ok(Answer {
        variables,
        line: finding,
        line_origins: merged.map(|it| merges::list(&it, None)).unwrap_or_default(),
        place: SourcePlace {
            file: build.compile.directory.join(&line.path),
            line: line.number,
            text: line.text.clone(),
            frame: None,
        },
        notes: diagnoser.notes,
        origin: Some(Origin::of(build)),
    })
}

/// The variable in the first of the line's calls that finds it in another state than the line's start.
fn during_calls<'a>(at_start: &Observation, calls: &'a [Stop<'a>]) -> Option<Observation<'a>> {
    // What a run found wrong has a location, and what is unassigned may get its value on this line.
    let is_comparable = matches!(
        at_start.symptom,
        Symptom::Available { .. } | Symptom::Missing { .. }
    );
    let in_scope = calls
        .iter()
        .filter(|call| is_comparable && call.frames[0].variable(&at_start.variable.name).is_some());
    (in_scope.map(|call| at_start.at(call)))
        .find(|it| discriminant(&it.symptom) != discriminant(&at_start.symptom))
}

/// Only the stops in machine functions whose name is `function`, or else contains it.
fn in_function<'a>(
    mut stops: Vec<Stop<'a>>,
    function: Option<&str>,
) -> Result<Vec<Stop<'a>>, Error> {
    let Some(name) = function.filter(|_| !stops.is_empty()) else {
        return Ok(stops);
    };
    let mut functions: Vec<_> = stops.iter().map(Stop::machine_function).collect();
    let is_exact = functions.iter().any(|it| it == name);
    stops.retain(|stop| match is_exact {
        true => stop.machine_function() == name,
        false => stop.machine_function().contains(name) || stop.copy.symbol() == name,
    });
    if stops.is_empty() {
        functions.dedup();
        return Err(Error::NoFunction {
            name: name.to_owned(),
            functions: functions.join(", "),
        });
    }
    Ok(stops)
}
