//! A question about an address of a binary, as a frame of a backtrace has one.

use std::path::Path;

use dbgkeep_driver::project::Selection;
use dbgkeep_dwarf::{DebugInfo, MachineFrame};
use dbgkeep_ir::Module;

use super::advice;
use super::answer::{Answer, Diagnosis, LineFinding, Note, Origin, SourcePlace, VariableFinding};
use super::diagnose::{Diagnoser, without_replay};
use super::merges::{self, Standing};
use super::project::compiles;
use super::question::{Activity, AtAddress, Progress, Question, Seen};
use super::trials::RepairTrial;
use crate::cause::Reason;
use crate::error::Error;
use crate::locate::{Extent, Stop};
use crate::stock::{Builds, Debuggee, read_line};
use crate::symptom::{self, Observation, lacks_line};

/// What knows more of the frame than its address.
#[derive(Clone, Copy)]
pub(super) enum Witness<'a> {
    /// The frame in a core.
    State(&'a MachineFrame<'a>, Standing<'a>),
    Debugger(&'a Seen),
}

pub(super) fn ask(
    question: &Question,
    at: &AtAddress,
    progress: Progress,
) -> Result<Answer, Error> {
    let info =
        DebugInfo::open(&at.binary).map_err(|cause| Error::Binary(at.binary.clone(), cause))?;
    let start = |name: &String| {
        info.section_address(name)
            .ok_or_else(|| Error::NoSection(at.binary.clone(), name.clone()))
    };
    let start = at.section.as_ref().map(start).transpose()?.unwrap_or(0);
    let address = at.address.wrapping_add(start);
    let stops = stops_at(
        &at.binary,
        &info,
        address,
        at.is_return_address,
        at.inlined_depth,
    )?;
    answer(
        question,
        &at.binary,
        &stops,
        Witness::Debugger(&at.seen),
        progress,
    )
}

/// One stop for each frame at the address, innermost first; or only that of one depth.
pub(super) fn stops_at<'a>(
    binary: &Path,
    info: &'a DebugInfo,
    address: u64,
    is_return_address: bool,
    inlined_depth: Option<usize>,
) -> Result<Vec<Stop<'a>>, Error> {
    let (inside, extent) = match is_return_address {
        true => (address.wrapping_sub(1), Extent::Calls),
        false => (address, Extent::First),
    };
    let frames = info.frames_at(inside);
    let last = (frames.len().checked_sub(1)).ok_or_else(|| Error::NoFunctionAt {
        binary: binary.to_owned(),
        address,
    })?;
    let indices = match inlined_depth {
        Some(asked) => last
            .checked_sub(asked)
            .map(|it| it..=it)
            .ok_or(Error::NoFrame { asked, last })?,
        None => 0..=last,
    };
    Ok(indices
        .map(|index| Stop::in_frame(info, inside, &frames, index, extent))
        .collect())
}

pub(super) fn answer(
    question: &Question,
    binary: &Path,
    stops: &[Stop],
    witness: Witness,
    progress: Progress,
) -> Result<Answer, Error> {
    let binary = &std::path::absolute(binary)?;
    let observe = |modules: &[&Module]| {
        let mut observations =
            symptom::observe_variables(modules, stops, question.variable.as_deref())?;
        let mut notes = Vec::new();
        for it in &mut observations {
            let is_among =
                |names: &[String]| names.contains(&it.path) || names.contains(&it.variable.name);
            match witness {
                Witness::State(frame, _) => it.read_in(frame),
                Witness::Debugger(seen) if is_among(&seen.unreadable) => it.mark_unreadable(),
                Witness::Debugger(seen) if is_among(&seen.readable) => {}
                Witness::Debugger(seen)
                    if let Some((_, message)) =
                        seen.failing.iter().find(|(name, _)| *name == it.path) =>
                {
                    it.mark_failing(message)
                }
                Witness::Debugger(..) => notes.extend(
                    it.assume_worst_caller()
                        .then(|| Note::DependsOnCaller(it.path.clone())),
                ),
            }
        }
        Ok::<_, Error>((observations, notes))
    };
    let unit = stops[0].frames[0]
        .function
        .machine_function()
        .compile_unit();
    // Nothing is built for a variable that the debugger shows.
    let has_fault = !observe(&[]).is_ok_and(|(all, _)| all.iter().all(|it| !it.symptom.is_fault()));
    let needs_build =
        question.variable.is_none() || has_fault || lacks_line(stops[0].info, stops[0].address);
    let shipped = question.shipped(binary);
    let compiles = match needs_build {
        true => compiles(
            question,
            Some((binary, stops[0].info)),
            Selection::All,
            progress,
        )?,
        false => None,
    };
    let builds = Builds::new(
        compiles.as_deref().unwrap_or_default(),
        Some(binary),
        &question.cache,
        &question.tools,
    );
    progress(Activity::Compiling);
    let source = unit.as_ref().and_then(|unit| builds.source_of(unit));
    let repair =
        (source.filter(|_| has_fault)).map(|_| RepairTrial::start(shipped.clone(), &stops[0]));
    let build = source.map(|source| builds.of(source)).transpose()?;
    let debuggee = build.map(|build| Debuggee::new(&builds, build, None, &question.dbgkeep));
    let own = debuggee.as_ref().map(|it| &it.build);
    // The link can inline a function of another source.
    let inlined: Vec<_> = match own.is_some_and(|it| it.compile.settings.lto) {
        true => (stops.iter())
            .filter_map(|it| builds.source_of(&it.frames[0].function.compile_unit()?))
            .map(|it| builds.of(it))
            .collect::<Result<_, _>>()?,
        false => Vec::new(),
    };
    let modules = Vec::from_iter(own.into_iter().chain(&inlined).map(|it| &it.module));
    let (mut observations, mut notes) = observe(&modules)?;
    let mut merge = None;
    let (diagnoses, of_replays) = match &debuggee {
        Some(debuggee) => {
            let mut diagnoser = Diagnoser::new(question, debuggee, progress);
            let diagnoses = diagnoser.variables(&mut observations, None, repair)?;
            let standing = match witness {
                Witness::State(_, standing) => Some(standing),
                Witness::Debugger(..) => None,
            };
            merge = merges::at_stop(
                &mut diagnoser,
                &debuggee.build,
                (&shipped, &stops[0]),
                standing,
            )?;
            (diagnoses, diagnoser.notes)
        }
        None => {
            let reason = (unit.filter(|_| compiles.is_some()))
                .map_or(Reason::NoBuild, |it| Reason::NotInBuild(it.source));
            let diagnose = |observation: &Observation| {
                let blame = without_replay(observation).unwrap_or_else(|| reason.clone().into());
                let advice = advice::for_variable(observation, &blame.cause, true);
                observation.symptom.is_fault().then(|| Diagnosis {
                    advice,
                    ..blame.into()
                })
            };
            (observations.iter().map(diagnose).collect(), Vec::new())
        }
    };
    notes.extend(of_replays);
    // The line is that of the frame which has the variable.
    let stop = observations
        .first()
        .filter(|_| question.variable.is_some())
        .map_or(&stops[0], |it| it.stop);
    let (frame, (lost, line_origins)) = (&stop.frames[0], merge.unzip());
    let line_origins = line_origins.unwrap_or_default();
    let (file, line) = match line_origins.iter().find(|it| it.ran == Some(true)) {
        Some(ran) => (&*ran.file, ran.line),
        None if frame.position.file.is_empty() => {
            (line_origins.first().map_or("", |it| &it.file), 0)
        }
        None => (frame.position.file, frame.position.line),
    };
    Ok(Answer {
        line: lost.map_or(LineFinding::Present, |it| LineFinding::Lost(Box::new(it))),
        place: SourcePlace {
            file: file.into(),
            line,
            text: read_line(file.as_ref(), line).and_then(Result::ok),
            frame: None,
        },
        line_origins,
        variables: (observations.into_iter().zip(diagnoses))
            .map(|(it, diagnosis)| VariableFinding::new(it, diagnosis))
            .collect(),
        notes,
        origin: debuggee.as_ref().map(|it| Origin::of(&it.build)),
    })
}
