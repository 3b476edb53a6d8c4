//! A question about an address of a binary, as a frame of a backtrace has one.

use std::path::Path;

use dbgkeep_driver::project::Selection;
use dbgkeep_dwarf::{DebugInfo, MachineFrame};

use super::advice;
use super::answer::{Answer, Diagnosis, LineFinding, Note, Origin, SourcePlace, VariableFinding};
use super::diagnose::{Diagnoser, without_replay};
use super::project::compiles;
use super::question::{Activity, AtAddress, Progress, Question};
use crate::cause::Reason;
use crate::error::Error;
use crate::locate::{Extent, Stop};
use crate::stock::{Builds, Debuggee, read_line};
use crate::symptom::{self, Observation};

/// What knows more of the frame than its address.
#[derive(Clone, Copy)]
pub(super) enum Witness<'a> {
    /// The frame in a core.
    State(&'a MachineFrame<'a>),
    /// The names that the user's debugger can show there, and those that it cannot.
    Debugger(&'a [String], &'a [String]),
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
        Witness::Debugger(&at.readable, &at.unreadable),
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
    let observe = |module| {
        let mut observations =
            symptom::observe_variables(module, stops, question.variable.as_deref())?;
        let mut notes = Vec::new();
        for it in &mut observations {
            let is_among =
                |names: &[String]| names.contains(&it.path) || names.contains(&it.variable.name);
            match witness {
                Witness::State(frame) => it.read_in(frame),
                Witness::Debugger(_, unreadable) if is_among(unreadable) => it.mark_unreadable(),
                Witness::Debugger(readable, _) if is_among(readable) => {}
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
    let needs_build = question.variable.is_none()
        || !observe(None).is_ok_and(|(all, _)| all.iter().all(|it| !it.symptom.is_fault()));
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
    let build = source.map(|source| builds.of(source)).transpose()?;
    let debuggee = build.map(|build| Debuggee::new(&builds, build, None, &question.dbgkeep));
    let (mut observations, mut notes) = observe(debuggee.as_ref().map(|it| &it.build.module))?;
    let (diagnoses, of_replays) = match &debuggee {
        Some(debuggee) => {
            let mut diagnoser = Diagnoser::new(question, debuggee, progress);
            (
                diagnoser.variables(&mut observations, None)?,
                diagnoser.notes,
            )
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
    let position = &stop.frames[0].position;
    Ok(Answer {
        line: LineFinding::Present,
        place: SourcePlace {
            file: position.file.into(),
            line: position.line,
            text: read_line(position.file.as_ref(), position.line).and_then(Result::ok),
            frame: None,
        },
        variables: (observations.into_iter().zip(diagnoses))
            .map(|(it, diagnosis)| VariableFinding::new(it, diagnosis))
            .collect(),
        notes,
        origin: debuggee.as_ref().map(|it| Origin::of(&it.build)),
    })
}
