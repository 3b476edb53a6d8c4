//! Finds who is to blame for each variable that is missing or wrong.

use std::sync::Arc;

use dbgkeep_dwarf::DebugInfo;
use dbgkeep_mir::target::Target;

use super::findings::{Cause, Stage, Status, Step, VariableFinding};
use super::machine::MachineView;
use super::stops::{Stop, stops_in};
use super::symptom::{self, Symptom};
use super::trail::{Focus, Trail};
use super::walk::{self, Blame, Topic};
use super::{Error, Inquiry, explain, reproducer, run};
use crate::replay::LIVE_DEBUG_VALUES;

/// Each machine function with a copy of the line takes a replay of its own.
const MAX_REPLAYS: usize = 4;
/// Another replay starts only while the earlier ones have had less IR than this, or than a quarter of the module.
const FREE_REPLAY_BYTES: usize = 48 << 10;

pub(super) const TOO_LARGE: &str = "the module is too large to replay whole, and replaying a part of a Rust crate \
    takes a clang of the same LLVM release as rustc (`rustc -vV` names it); install one";

/// Also gives the first replay, if there was one.
pub(super) fn examine<'b>(
    inquiry: &Inquiry<'b>,
    stops: &[Stop],
    notes: &mut Vec<String>,
) -> Result<(Vec<VariableFinding>, Option<Trail<'b>>), Error> {
    let mut symptoms = symptom::collect(inquiry, stops)?;
    if let Some(programs) = inquiry.programs {
        run::observe(inquiry, programs, &mut symptoms, notes)?;
    }
    // The first copy leads, unless only a later one shows a fault.
    let is_fault = |symptom: &Symptom| symptom.finding.status <= Status::Missing;
    if let Some(leading) = symptoms
        .iter()
        .find(|symptom| is_fault(symptom))
        .map(|symptom| symptom.stop)
    {
        symptoms.sort_by_key(|symptom| !std::ptr::eq(symptom.stop, leading));
    }
    let mut wants_reproducer = inquiry.question.reproducer.is_some();
    if let Some(programs) = inquiry.programs {
        for symptom in symptoms
            .iter_mut()
            .filter(|symptom| symptom.finding.status == Status::Wrong)
        {
            run::blame(inquiry, programs, symptom, &mut wants_reproducer, notes)?;
        }
    }
    let mut missing: Vec<_> = symptoms
        .iter_mut()
        .filter(|symptom| symptom.finding.status == Status::Missing)
        .collect();
    let affordable_bytes = FREE_REPLAY_BYTES.max(inquiry.build.module_bytes / 4);
    let (mut first_trail, mut replayed_bytes) = (None, 0);
    for _ in 0..MAX_REPLAYS {
        let Some(symbol) = missing
            .first()
            .filter(|_| replayed_bytes < affordable_bytes)
            .map(|symptom| symptom.subject.place.symbol().to_owned())
        else {
            break;
        };
        let mut group: Vec<_> = missing
            .extract_if(.., |symptom| symptom.subject.place.symbol() == symbol)
            .collect();
        if let Some(trail) = blame_in_function(inquiry, &mut group, &mut wants_reproducer, notes)? {
            replayed_bytes += trail.replay.input_bytes()?;
            first_trail.get_or_insert(trail);
        }
    }
    for symptom in missing {
        let function = symptom.stop.machine_function();
        symptom.finding.cause = Cause::unknown(format!(
            "this copy was not replayed; ask with `--function '{function}'`"
        ));
    }
    let findings = symptoms.into_iter().map(|symptom| symptom.finding);
    Ok((findings.collect(), first_trail))
}

fn blame_in_function<'b>(
    inquiry: &Inquiry<'b>,
    symptoms: &mut [&mut Symptom],
    wants_reproducer: &mut bool,
    notes: &mut Vec<String>,
) -> Result<Option<Trail<'b>>, Error> {
    (inquiry.progress)(&format!(
        "replaying the passes on {}",
        symptoms[0].stop.machine_function()
    ));
    let mut trail = match find_trail(inquiry, symptoms)? {
        Ok(trail) => trail,
        Err(reason) => {
            symptoms
                .iter_mut()
                .for_each(|symptom| symptom.finding.cause = Cause::unknown(reason));
            return Ok(None);
        }
    };
    let topics: Vec<&dyn Topic> = symptoms
        .iter()
        .map(|symptom| &symptom.subject as _)
        .collect();
    let blames = walk::blame(&mut trail, &topics)?;
    for (symptom, mut blame) in symptoms.iter_mut().zip(blames) {
        if !has_symptom(inquiry, &trail.object, symptom) {
            symptom.finding.cause = Cause::unknown(other_symptom(inquiry));
            continue;
        }
        if blame.has_survived() {
            blame_location_tracking(inquiry, &trail, symptom, &mut blame)?;
        }
        if *wants_reproducer && blame.cause.pass.is_some() {
            reproducer::write(
                inquiry,
                &trail.replay,
                &symptom.subject,
                &mut blame.cause,
                notes,
            )?;
            *wants_reproducer = blame.cause.reproducer.is_none();
        }
        symptom.finding.last_readable_line = symptom.last_readable_line();
        symptom.finding.cause = blame.cause;
        explain::variable(inquiry.build, &mut symptom.finding, blame.loss);
        notes.extend(trail.caveat());
        notes.extend(one_unit_note(inquiry));
    }
    Ok(Some(trail))
}

fn find_trail<'b>(
    inquiry: &Inquiry<'b>,
    symptoms: &[&mut Symptom],
) -> Result<Result<Trail<'b>, &'static str>, Error> {
    let is_in = |object: &DebugInfo| {
        symptoms
            .iter()
            .any(|symptom| has_symptom(inquiry, object, symptom))
    };
    if !is_in(&inquiry.build.object) {
        return Ok(Err(other_symptom(inquiry)));
    }
    let subjects: Vec<_> = symptoms.iter().map(|symptom| &symptom.subject).collect();
    Ok(Trail::find(inquiry.build, &Focus::on(&subjects), is_in)?.ok_or(TOO_LARGE))
}

/// Whether another object has this copy of the line, with the variable in the same state.
fn has_symptom(inquiry: &Inquiry, object: &DebugInfo, symptom: &Symptom) -> bool {
    let place = &symptom.subject.place;
    let stops = stops_in(object, &inquiry.file.path, inquiry.question.line);
    let mut same = stops.iter().filter(|stop| stop.place.is_same_copy(place));
    same.any(|stop| {
        let variable = stop.frames[0].variable(&symptom.subject.name);
        let location = variable.and_then(|variable| variable.location_at(stop.address));
        stop.place.point == place.point && location.is_some() == symptom.has_location()
    })
}

fn other_symptom(inquiry: &Inquiry) -> &'static str {
    match inquiry.build.compile.has_several_codegen_units() {
        true => {
            "passes can be replayed only with one codegen unit, and then the symptom is not the same; \
                 build with `-C codegen-units=1` and ask again"
        }
        false => "the replay of this function does not show the same symptom",
    }
}

pub(super) fn one_unit_note(inquiry: &Inquiry) -> Option<String> {
    let note = "rustc may cut this crate into several codegen units. The passes were replayed with one, \
                which gives the same symptom.";
    inquiry
        .build
        .compile
        .has_several_codegen_units()
        .then(|| note.to_owned())
}

/// Valid records reach the stop, so it was left to `livedebugvalues` to find the value a place.
fn blame_location_tracking(
    inquiry: &Inquiry,
    trail: &Trail,
    symptom: &mut Symptom,
    blame: &mut Blame,
) -> Result<(), Error> {
    let text = trail.machine.tracked(&trail.symbol)?;
    let view = MachineView::new(&text);
    let overwrite = Target::named_by(&inquiry.build.module)
        .and_then(|target| view.overwrite(&symptom.subject, target));
    let cause = &mut blame.cause;
    if overwrite.is_none() && view.has_location(&symptom.subject) && !symptom.has_location() {
        cause.reason = Some(
            "the machine code has a location for it, which LLVM did not write into the DWARF"
                .to_owned(),
        );
        return Ok(());
    }
    (cause.pass, cause.reason) = (Some(LIVE_DEBUG_VALUES.to_owned()), None);
    cause.history.push(Step {
        pass: LIVE_DEBUG_VALUES.to_owned(),
        stage: Stage::Machine,
        status: Some(Status::Missing),
    });
    if let Some((found, evidence)) = overwrite {
        (symptom.finding.overwritten_by, cause.after) = (Some(found), evidence);
    }
    if let Some(snapshots) = &mut cause.snapshots {
        Arc::make_mut(snapshots)[1].clone_from(&text);
    }
    Ok(())
}
