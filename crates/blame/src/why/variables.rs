//! Finds who is to blame for each variable that is missing or wrong.

use std::sync::Arc;

use dbgkeep_dwarf::{DebugInfo, Symbol};
use dbgkeep_mir::target::Target;

use super::findings::{Cause, Stage, Status, Step, VariableFinding};
use super::machine::MachineView;
use super::place::Place;
use super::stops::{Stop, one_for_each_copy, stops_in};
use super::symptom::{self, Symptom};
use super::trail::{Focus, Trail};
use super::walk::{self, Blame, Topic};
use super::{Error, Inquiry, explain, reproducer, run};
use crate::replay::LIVE_DEBUG_VALUES;

/// How many of the machine functions with a copy of the line are replayed.
const MAX_FUNCTIONS: usize = 4;
/// Beyond the first, they may have this much code together, or else a sixteenth of the file's.
const FREE_CODE_BYTES: u64 = 1024;

pub(super) const TOO_LARGE: &str = "the module is too large to replay whole, and replaying a part of a Rust crate \
    takes a clang of the same LLVM release as rustc (`rustc -vV` names it); install one";

/// Also gives the replay, if there was one.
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
    let missing: Vec<_> = symptoms
        .iter_mut()
        .filter(|symptom| symptom.finding.status == Status::Missing)
        .collect();
    let trail = blame_missing(inquiry, missing, &mut wants_reproducer, notes)?;
    let findings = symptoms.into_iter().map(|symptom| symptom.finding);
    Ok((findings.collect(), trail))
}

fn blame_missing<'b>(
    inquiry: &Inquiry<'b>,
    mut symptoms: Vec<&mut Symptom>,
    wants_reproducer: &mut bool,
    notes: &mut Vec<String>,
) -> Result<Option<Trail<'b>>, Error> {
    symptoms.retain_mut(|symptom| {
        let place = in_stock_object(inquiry, symptom);
        match &place {
            Some(place) => symptom.subject.place.clone_from(place),
            None => symptom.finding.cause = Cause::unknown(other_symptom(inquiry)),
        }
        place.is_some()
    });
    let chosen = affordable_functions(&inquiry.build.object, &symptoms);
    let is_chosen =
        |symptom: &&mut Symptom| chosen.iter().any(|it| it == symptom.subject.place.symbol());
    let (mut symptoms, left_out): (Vec<_>, Vec<_>) = symptoms.into_iter().partition(is_chosen);
    for symptom in left_out {
        let place = &symptom.subject.place;
        let function = match place.clone_suffix() {
            Some(_) => place.symbol().to_owned(),
            None => symptom.stop.machine_function(),
        };
        symptom.finding.cause = Cause::unknown(format!(
            "this copy was not replayed; ask with `--function '{function}'`"
        ));
    }
    let Some(first) = symptoms.first() else {
        return Ok(None);
    };
    (inquiry.progress)(&format!(
        "replaying the passes on {}",
        first.stop.machine_function()
    ));
    let subjects: Vec<_> = symptoms.iter().map(|symptom| &symptom.subject).collect();
    let is_in = |object: &DebugInfo| {
        (symptoms.iter()).any(|symptom| {
            symptom.subject.place.symbol() == chosen[0] && has_symptom(inquiry, object, symptom)
        })
    };
    let Some(mut trail) = Trail::find(inquiry.build, &Focus::on(&subjects), is_in)? else {
        symptoms
            .iter_mut()
            .for_each(|symptom| symptom.finding.cause = Cause::unknown(TOO_LARGE));
        return Ok(None);
    };
    for symbol in &chosen {
        let mut group: Vec<_> =
            (symptoms.extract_if(.., |symptom| symptom.subject.place.symbol() == symbol)).collect();
        blame_in_function(inquiry, &mut trail, &mut group, wants_reproducer, notes)?;
    }
    Ok(Some(trail))
}

fn affordable_functions(object: &DebugInfo, symptoms: &[&mut Symptom]) -> Vec<String> {
    let size = |symbol: &Symbol| symbol.addresses.end - symbol.addresses.start;
    let mut left = FREE_CODE_BYTES.max(object.symbols().iter().map(size).sum::<u64>() / 16);
    let mut chosen: Vec<String> = Vec::new();
    for name in symptoms
        .iter()
        .map(|symptom| symptom.subject.place.symbol())
    {
        let bytes = (object.symbols().iter().find(|symbol| symbol.name == name)).map_or(0, size);
        let is_affordable = chosen.is_empty() || bytes <= left && chosen.len() < MAX_FUNCTIONS;
        if is_affordable && !chosen.iter().any(|known| known == name) {
            left = left.saturating_sub(bytes);
            chosen.push(name.to_owned());
        }
    }
    chosen
}

fn blame_in_function(
    inquiry: &Inquiry,
    trail: &mut Trail,
    symptoms: &mut [&mut Symptom],
    wants_reproducer: &mut bool,
    notes: &mut Vec<String>,
) -> Result<(), Error> {
    let topics: Vec<&dyn Topic> = symptoms
        .iter()
        .map(|symptom| &symptom.subject as _)
        .collect();
    let blames = walk::blame(trail, symptoms[0].subject.place.symbol(), &topics)?;
    for (symptom, mut blame) in symptoms.iter_mut().zip(blames) {
        if !has_symptom(inquiry, &trail.object, symptom) {
            symptom.finding.cause = Cause::unknown(other_symptom(inquiry));
            continue;
        }
        if blame.has_survived() {
            blame_location_tracking(inquiry, trail, symptom, &mut blame)?;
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
    Ok(())
}

/// The place of the symptom in the build that can be replayed. With one codegen unit, the line's
/// function may be inlined elsewhere; then every copy of it must have the symptom.
fn in_stock_object(inquiry: &Inquiry, symptom: &Symptom) -> Option<Place> {
    let (object, place) = (&inquiry.build.object, &symptom.subject.place);
    if has_symptom(inquiry, object, symptom) {
        return Some(place.clone());
    }
    let function = |stop: &Stop| stop.frames[0].function.linkage_name().into_owned();
    let mut copies = one_for_each_copy(stops_in(object, &inquiry.file.path, inquiry.question.line));
    copies.retain(|stop| function(stop) == function(symptom.stop));
    let first = copies
        .first()
        .filter(|_| copies.iter().all(|stop| is_alike(stop, symptom)));
    Some(
        first
            .filter(|_| inquiry.build.compile.has_several_codegen_units())?
            .place
            .clone(),
    )
}

/// Whether another object has this copy of the line, with the variable in the same state.
fn has_symptom(inquiry: &Inquiry, object: &DebugInfo, symptom: &Symptom) -> bool {
    let place = &symptom.subject.place;
    let stops = stops_in(object, &inquiry.file.path, inquiry.question.line);
    let mut same = (stops.iter())
        .filter(|stop| stop.place.is_same_copy(place) && stop.place.point == place.point);
    same.any(|stop| is_alike(stop, symptom))
}

fn is_alike(stop: &Stop, symptom: &Symptom) -> bool {
    let variable = stop.frames[0].variable(&symptom.subject.name);
    let location = variable.and_then(|variable| variable.location_at(stop.address));
    location.is_some() == symptom.has_location()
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
    let text = trail.machine.tracked(symptom.subject.place.symbol())?;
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
