//! Compares what a debugger shows in the running program with what it shows in the reference.

use std::ops::ControlFlow;

use dbgkeep_dwarf::{AccessPath, MachineFrame, PartKind, Reading, Selection, Variable};

use super::Programs;
use crate::why::findings::Status;
use crate::why::stops::{Stop, one_for_each_copy, statements_at, stops_in};
use crate::why::symptom::{self, OPTIMIZED_OUT, Symptom};
use crate::why::{Error, Inquiry};
use dbgkeep_trace::tracer::{Ending, Launch, Program};
use dbgkeep_trace::validate::{self, Options, Validation, Verdict};

/// How many hits of the line are judged.
pub(super) const MAX_HITS: usize = 64;
/// The reference has every copy's hits, and some that optimisation removes.
const MAX_REFERENCE_HITS: usize = 1024;
/// How many scalars of one variable are compared.
const MAX_PARTS: usize = 64;

/// One scalar at one hit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Seen {
    Value(u128),
    Nothing,
    BadAddress(u64),
}

/// A scalar of a symptom, and what each hit showed.
struct Watch<'a> {
    symptom: usize,
    path: String,
    selection: Selection<'a>,
    shown: Vec<Seen>,
    expected: Vec<Seen>,
}

/// Marks the symptoms that are wrong, fills in values, and puts the copies in the order of their hits.
pub(in crate::why) fn observe(
    inquiry: &Inquiry,
    programs: &Programs,
    symptoms: &mut [Symptom],
    notes: &mut Vec<String>,
) -> Result<(), Error> {
    if symptoms.is_empty() {
        return Ok(());
    }
    (inquiry.progress)("running the program");
    let mut watches: Vec<_> = symptoms
        .iter()
        .enumerate()
        .flat_map(|(index, symptom)| watches_of(index, symptom))
        .collect();
    let (hits, ending) = watch_optimized(inquiry, programs, symptoms, &mut watches)?;
    let paths: Vec<_> = watches.iter().map(|watch| watch.path.as_str()).collect();
    let expected = reference_values(inquiry, &programs.reference, &paths)?;
    watches
        .iter_mut()
        .zip(expected)
        .for_each(|(watch, values)| watch.expected = values);
    let options = Options {
        launch: launch(inquiry, programs),
        ..Options::default()
    };
    let validation =
        validate::validate(&programs.optimized, &programs.reference, &options, |_| {})?;
    for (index, symptom) in symptoms.iter_mut().enumerate() {
        let ours: Vec<_> = watches
            .iter()
            .filter(|watch| watch.symptom == index)
            .collect();
        if ours.iter().any(|watch| !watch.shown.is_empty()) {
            describe(symptom, &ours, symptom.stop.address == hits[0]);
            find_wrong_part(symptom, &ours, &validation);
        }
        if symptom.finding.status == Status::Available {
            notes.extend(find_wrong_duplicate(
                inquiry,
                programs,
                symptom,
                &ours,
                &validation,
            ));
        }
    }
    if hits.is_empty() && !symptoms.iter().any(|symptom| symptom.is_at_duplicate) {
        notes.push(format!(
            "The program {ending} without reaching the line, so no value was checked."
        ));
        return Ok(());
    }
    notes.extend(validation.warnings);
    symptoms.sort_by_key(|symptom| {
        hits.iter()
            .position(|&hit| hit == symptom.stop.address)
            .unwrap_or(usize::MAX)
    });
    Ok(())
}

/// Every build gets the same name, in case the program reads it.
pub(super) fn launch(inquiry: &Inquiry, programs: &Programs) -> Launch {
    let mut launch = inquiry.question.launch.clone().unwrap_or_default();
    launch
        .name
        .get_or_insert_with(|| programs.optimized.path.clone().into());
    launch
}

/// The variable's scalars, and for a pointer those of its target.
fn watches_of<'a>(index: usize, symptom: &Symptom<'_, 'a>) -> Vec<Watch<'a>> {
    let Some((variable, selection)) = symptom
        .variable
        .as_ref()
        .filter(|_| symptom.finding.status != Status::Unassigned)
    else {
        return Vec::new();
    };
    let name = &symptom.finding.name;
    let mut parts: Vec<_> = symptom::parts(name, *variable, selection)
        .take(MAX_PARTS)
        .collect();
    let target = format!("*{name}");
    if let [(_, only)] = &parts[..]
        && is_pointer(only)
        && let Some(pointee) = select(*variable, &target)
    {
        parts.extend(symptom::parts(&target, *variable, &pointee).take(MAX_PARTS));
    }
    let watch = |(path, selection)| Watch {
        symptom: index,
        path,
        selection,
        shown: Vec::new(),
        expected: Vec::new(),
    };
    parts.into_iter().map(watch).collect()
}

pub(super) fn select<'a>(variable: Variable<'a>, path: &str) -> Option<Selection<'a>> {
    path.parse::<AccessPath>().ok()?.select(variable.ty()?).ok()
}

pub(super) fn is_pointer(scalar: &Selection) -> bool {
    scalar
        .layout()
        .parts
        .first()
        .is_some_and(|part| matches!(part.kind, PartKind::Pointer))
}

fn read<'a>(frame: &MachineFrame<'a>, variable: Variable<'a>, scalar: &Selection) -> Seen {
    match (
        frame.read_selection(variable, scalar),
        scalar.layout().parts.first(),
    ) {
        (Reading::Value(contents), Some(part)) => contents
            .bits(part.offset_bits, part.size_bits)
            .map_or(Seen::Nothing, Seen::Value),
        (Reading::BadAddress(address), _) => Seen::BadAddress(address),
        _ => Seen::Nothing,
    }
}

/// Gives the address of each hit.
fn watch_optimized(
    inquiry: &Inquiry,
    programs: &Programs,
    symptoms: &[Symptom],
    watches: &mut [Watch],
) -> Result<(Vec<u64>, Ending), Error> {
    let (program, mut hits) = (&programs.optimized, Vec::new());
    let addresses = symptoms.iter().map(|symptom| symptom.stop.address);
    let ending = program.trace(&launch(inquiry, programs), addresses, |stop| {
        let frame = MachineFrame::innermost(&program.info, stop);
        hits.push(frame.address());
        for watch in watches
            .iter_mut()
            .filter(|watch| watch.shown.len() < MAX_HITS)
        {
            let symptom = &symptoms[watch.symptom];
            if let Some((variable, _)) = symptom
                .variable
                .as_ref()
                .filter(|_| symptom.stop.address == frame.address())
            {
                watch.shown.push(read(&frame, *variable, &watch.selection));
            }
        }
        until(hits.len() == MAX_REFERENCE_HITS)
    })?;
    Ok((hits, ending))
}

/// For each path, what the unoptimised program has at each hit of the line.
pub(super) fn reference_values(
    inquiry: &Inquiry,
    reference: &Program,
    paths: &[&str],
) -> Result<Vec<Vec<Seen>>, Error> {
    let stops = stops_in(&reference.info, &inquiry.file.path, inquiry.question.line);
    values_at(inquiry, reference, &one_for_each_copy(stops), paths)
}

/// For each path, what a debugger shows at each hit of the stops.
pub(super) fn values_at(
    inquiry: &Inquiry,
    program: &Program,
    stops: &[Stop],
    paths: &[&str],
) -> Result<Vec<Vec<Seen>>, Error> {
    let (mut values, mut hits) = (vec![Vec::new(); paths.len()], 0);
    let launch = inquiry
        .programs
        .map(|programs| launch(inquiry, programs))
        .unwrap_or_default();
    program.trace(&launch, stops.iter().map(|stop| stop.address), |stopped| {
        let frame = MachineFrame::innermost(&program.info, stopped);
        let stop = stops.iter().find(|stop| stop.address == frame.address());
        for (path, values) in paths.iter().zip(&mut values) {
            let variable = || stop?.frames[0].variable(&path.parse::<AccessPath>().ok()?.variable);
            let seen = variable()
                .and_then(|variable| Some(read(&frame, variable, &select(variable, path)?)));
            values.push(seen.unwrap_or(Seen::Nothing));
        }
        hits += 1;
        until(hits == MAX_REFERENCE_HITS)
    })?;
    Ok(values)
}

pub(super) fn until(is_done: bool) -> ControlFlow<()> {
    if is_done {
        ControlFlow::Break(())
    } else {
        ControlFlow::Continue(())
    }
}

/// The first hit at which `shown` cannot be right, with what was expected if the hits pair up.
///
/// Optimisation can remove and repeat hits. Where the counts differ, a value is wrong only if it
/// does not come in the reference at or after the one before it.
pub(super) fn first_wrong(shown: &[Seen], expected: &[Seen]) -> Option<(usize, Option<Seen>)> {
    let is_known = |seen: &Seen| matches!(seen, Seen::Value(_));
    if shown.len() == expected.len() && shown.len() < MAX_HITS {
        let differs = |(shown, expected): (&Seen, &Seen)| {
            *shown != Seen::Nothing && is_known(expected) && shown != expected
        };
        return shown
            .iter()
            .zip(expected)
            .position(differs)
            .map(|hit| (hit, Some(expected[hit])));
    }
    let mut rest = expected;
    for (hit, seen) in shown
        .iter()
        .enumerate()
        .filter(|(_, seen)| **seen != Seen::Nothing)
    {
        match rest
            .iter()
            .position(|other| other == seen || !is_known(other))
        {
            Some(found) => rest = &rest[found..],
            None => {
                return (!expected.is_empty() && expected.len() < MAX_REFERENCE_HITS
                    || hit == 0 && !expected.is_empty())
                .then_some((hit, None));
            }
        }
    }
    None
}

/// Fills in the first hit's values. An entry value may turn out not to be readable.
fn describe(symptom: &mut Symptom, watches: &[&Watch], is_first_hit: bool) {
    let is_indirect = symptom
        .variable
        .as_ref()
        .is_some_and(|(_, selection)| selection.is_indirect());
    let own: Vec<_> = watches
        .iter()
        .filter(|watch| watch.selection.is_indirect() == is_indirect)
        .collect();
    let finding = &mut symptom.finding;
    let unreadable = own
        .iter()
        .find(|watch| watch.shown.contains(&Seen::Nothing));
    if let Some(watch) = unreadable.filter(|_| finding.status == Status::Available) {
        (finding.status, finding.shown) = (Status::Missing, Some(OPTIMIZED_OUT.to_owned()));
        symptom.subject.bit = symptom::first_bit(&watch.selection);
    }
    if let [watch] = own[..] {
        finding
            .shown
            .get_or_insert_with(|| watch.format(watch.shown[0]));
        let expected = watch
            .expected
            .first()
            .filter(|_| is_first_hit && !is_pointer(&watch.selection));
        finding.expected = expected
            .filter(|_| finding.status == Status::Missing)
            .map(|&seen| watch.format(seen));
    }
}

/// A variable's own scalars are wrong only if `validate`, which knows the excuses, says so.
fn find_wrong_part(symptom: &mut Symptom, watches: &[&Watch], validation: &Validation) {
    let (address, name) = (symptom.stop.address, symptom.subject.name.as_str());
    let mut samples = validation
        .samples
        .iter()
        .filter(|sample| sample.address == address && &*sample.variable == name);
    let confirmed = samples
        .find(|sample| sample.verdict == Verdict::Wrong)
        .map(|sample| sample.hit as usize - 1);
    let reported = |watch: &Watch| {
        let mut findings = validation.wrong.iter();
        findings.find(|found| {
            found.variable == watch.path && found.line == symptom.subject.place.point.0
        })
    };
    let by_validate = watches
        .iter()
        .find_map(|watch| Some((watch, confirmed?, Some(reported(watch)?.expected.clone()))));
    let by_values = || {
        let candidates = watches
            .iter()
            .filter(|watch| confirmed.is_some() || watch.selection.is_indirect());
        candidates
            .filter(|watch| !is_pointer(&watch.selection))
            .find_map(|watch| {
                let (hit, expected) = first_wrong(&watch.shown, &watch.expected)?;
                Some((watch, hit, expected.map(|seen| watch.format(seen))))
            })
    };
    let Some((watch, hit, expected)) = by_validate.or_else(by_values) else {
        return;
    };
    let shown = watch.shown.get(hit).map(|&seen| watch.format(seen));
    set_wrong(symptom, watch, Some(hit as u32 + 1), shown, expected);
}

/// Gives a note on where the wrong value is seen.
fn find_wrong_duplicate(
    inquiry: &Inquiry,
    programs: &Programs,
    symptom: &mut Symptom,
    watches: &[&Watch],
    validation: &Validation,
) -> Option<String> {
    let stops = statements_at(
        &programs.optimized.info,
        &inquiry.file.path,
        &symptom.subject.place,
    );
    let (watch, found) = watches.iter().find_map(|watch| {
        let mut ours = (validation.wrong.iter()).filter(|found| found.variable == watch.path);
        Some((
            watch,
            ours.find(|found| stops.iter().any(|stop| stop.address == found.address))?,
        ))
    })?;
    symptom.is_at_duplicate = true;
    set_wrong(
        symptom,
        watch,
        None,
        Some(found.shown.clone()),
        Some(found.expected.clone()),
    );
    Some(format!(
        "The line's code was duplicated. `{}` is wrong in a duplicate that stepping reaches and a breakpoint on the line misses; in gdb: {}",
        watch.path,
        found.gdb.join("; ")
    ))
}

fn set_wrong(
    symptom: &mut Symptom,
    watch: &Watch,
    hit: Option<u32>,
    shown: Option<String>,
    expected: Option<String>,
) {
    let finding = &mut symptom.finding;
    (finding.status, finding.hit, finding.shown, finding.expected) =
        (Status::Wrong, hit, shown, expected);
    finding.part = Some(watch.path.clone()).filter(|path| *path != finding.name);
    symptom.subject.bit = symptom::first_bit(&watch.selection);
}

impl Watch<'_> {
    fn format(&self, seen: Seen) -> String {
        match (seen, self.selection.layout().parts.first()) {
            (Seen::Value(bits), Some(part)) => part.format(bits),
            (Seen::BadAddress(address), _) => {
                format!("Cannot access memory at address {address:#x}")
            }
            _ => OPTIMIZED_OUT.to_owned(),
        }
    }
}
