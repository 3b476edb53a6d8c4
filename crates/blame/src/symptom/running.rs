//! Runs the program and its unoptimised reference, to find the values that are shown wrongly.

use dbgkeep_dwarf::{MachineFrame, ReadError, Selection};
use dbgkeep_trace::tracer::Ending;
use dbgkeep_trace::validate::{self, Finding, Kind, Options, Validation, Verdict, Warning};

use super::observation::{Observation, Shown, Symptom, first_bit, parts, select};
use super::values::{
    MAX_HITS, MAX_REFERENCE_HITS, Seen, is_pointer, read, reference_values, until,
};
use crate::error::Error;
use crate::locate::statements_at;
use crate::stock::{Programs, SourceLine};

/// How many scalars of one variable are compared.
const MAX_PARTS: usize = 64;

/// What qualifies the result of a run.
#[derive(Clone, Debug, PartialEq)]
pub enum RunRemark {
    /// The program ended so before it reached the line.
    LineNotReached(Ending),
    /// `path` is wrong in a duplicate of the line's code, to which these commands of gdb's lead.
    WrongInDuplicate {
        path: String,
        gdb: Vec<String>,
    },
    OfValidation(Warning),
}

/// A scalar of a variable, and what each hit showed.
struct Watch<'a> {
    path: String,
    selection: Selection<'a>,
    shown: Vec<Seen>,
    expected: Vec<Seen>,
}

/// Marks the variables that are wrong, fills in values, and puts the copies in the order of their hits.
pub(crate) fn observe_running(
    programs: &Programs,
    line: &SourceLine,
    observations: &mut [Observation],
) -> Result<Vec<RunRemark>, Error> {
    let mut watches: Vec<_> = observations.iter().map(watches_of).collect();
    let (hits, ending) = watch_optimized(programs, observations, &mut watches)?;
    let paths: Vec<_> = watches.iter().flatten().map(|watch| &*watch.path).collect();
    let expected = reference_values(programs, line, &paths)?;
    for (watch, values) in watches.iter_mut().flatten().zip(expected) {
        watch.expected = values;
    }
    let options = Options {
        launch: programs.launch.clone(),
        ..Options::default()
    };
    let validation =
        validate::validate(&programs.optimized, &programs.reference, &options, |_| {})?;
    let mut remarks = Vec::new();
    for (observation, watches) in observations.iter_mut().zip(&watches) {
        // An expression that always fails needs no run to be found.
        let is_settled = matches!(observation.symptom, Symptom::Wrong { .. });
        if !is_settled && watches.iter().any(|watch| !watch.shown.is_empty()) {
            describe(observation, watches, observation.stop.address == hits[0]);
            find_wrong_part(observation, watches, &validation);
        }
        if matches!(observation.symptom, Symptom::Available { .. }) {
            remarks.extend(find_wrong_duplicate(
                programs,
                line,
                observation,
                watches,
                &validation,
            ));
        }
    }
    if hits.is_empty() && remarks.is_empty() {
        return Ok(vec![RunRemark::LineNotReached(ending)]);
    }
    remarks.extend(validation.warnings.into_iter().map(RunRemark::OfValidation));
    let first_hit = |address| hits.iter().position(|&hit| hit == address);
    observations.sort_by_key(|it| first_hit(it.stop.address).unwrap_or(usize::MAX));
    Ok(remarks)
}

/// The variable's scalars, and for a pointer those of its target.
fn watches_of<'a>(observation: &Observation<'a>) -> Vec<Watch<'a>> {
    let is_assigned = !matches!(observation.symptom, Symptom::Unassigned);
    let Some((variable, selection)) = observation.dwarf.as_ref().filter(|_| is_assigned) else {
        return Vec::new();
    };
    let scalars = |path, selection| parts(path, *variable, selection).take(MAX_PARTS);
    let mut all: Vec<_> = scalars(&observation.path, selection).collect();
    let target = format!("*{}", observation.path);
    if let [(_, only)] = &all[..]
        && is_pointer(only)
        && let Some(pointee) = select(*variable, &target)
    {
        all.extend(scalars(&target, &pointee));
    }
    let watch = |(path, selection)| Watch {
        path,
        selection,
        shown: Vec::new(),
        expected: Vec::new(),
    };
    all.into_iter().map(watch).collect()
}

/// Gives the address of each hit.
fn watch_optimized(
    programs: &Programs,
    observations: &[Observation],
    watches: &mut [Vec<Watch>],
) -> Result<(Vec<u64>, Ending), Error> {
    let (program, mut hits) = (&programs.optimized, Vec::new());
    let addresses = observations.iter().map(|it| it.stop.address);
    let ending = program.trace(&programs.launch, addresses, |stop| {
        let frame = MachineFrame::innermost(&program.info, stop);
        hits.push(frame.address());
        for (observation, watches) in observations.iter().zip(&mut *watches) {
            if let Some((variable, _)) = observation.dwarf
                && observation.stop.address == frame.address()
            {
                for watch in watches.iter_mut().filter(|it| it.shown.len() < MAX_HITS) {
                    watch.shown.push(read(&frame, variable, &watch.selection));
                }
            }
        }
        until(hits.len() == MAX_REFERENCE_HITS)
    })?;
    Ok((hits, ending))
}

/// Fills in the first hit's values. An entry value may turn out not to be readable.
fn describe(observation: &mut Observation, watches: &[Watch], is_first_hit: bool) {
    let is_indirect = (observation.dwarf.as_ref()).is_some_and(|(_, asked)| asked.is_indirect());
    let own: Vec<_> = (watches.iter())
        .filter(|watch| watch.selection.is_indirect() == is_indirect)
        .collect();
    if let Symptom::Available { .. } = observation.symptom
        && let Some(watch) = own.iter().find(|it| it.shown.contains(&Seen::Nothing))
    {
        observation.symptom = Symptom::optimized_out();
        observation.variable.bit = first_bit(&watch.selection);
    }
    match (&own[..], &mut observation.symptom) {
        ([only], Symptom::Available { value }) => *value = Some(only.show(only.shown[0])),
        ([only], Symptom::Missing { expected, .. })
            if is_first_hit && !is_pointer(&only.selection) =>
        {
            *expected = only.expected.first().map(|&seen| only.show(seen));
        }
        _ => {}
    }
}

/// A scalar is wrong only if `validate`, which knows the excuses, says so.
fn find_wrong_part<'a>(
    observation: &mut Observation<'a>,
    watches: &[Watch<'a>],
    validation: &Validation,
) {
    let (address, line) = (observation.stop.address, observation.variable.copy.line());
    let findings = (validation.wrong.iter()).filter(|it| it.line == line);
    let mut named = findings.filter_map(|it| Some((watch_for(it, observation, watches)?, it)));
    // A finding stands for every copy of the line. The samples say where this copy is wrong.
    let wrong = named.find_map(|(watch, finding)| {
        let sample = validation.samples.iter().find(|sample| {
            (sample.address, sample.frame, sample.verdict) == (address, 0, Verdict::Wrong)
                && sample.subject == finding.subject
                && sample.variable.trim_start_matches('*') == finding.root
        })?;
        Some((watch, finding, sample.hit))
    });
    if let Some((watch, finding, hit)) = wrong {
        let seen = watch.shown.get(hit as usize - 1).copied();
        let shown = match seen.filter(|_| (finding.address, finding.hit) != (address, hit)) {
            _ if matches!(seen, Some(Seen::BadAddress(_))) => seen.map(|it| watch.show(it)),
            Some(seen @ Seen::Value(_)) => Some(watch.show(seen)),
            _ => Some(Shown::Value(finding.shown.clone())),
        };
        let (expected, hit) = (Some(Shown::Value(finding.expected.clone())), Some(hit));
        watch.mark(
            observation,
            Symptom::Wrong {
                shown,
                expected,
                hit,
            },
        );
    }
}

/// The scalar that a finding is about. An error is about all of its variable.
fn watch_for<'w, 'a>(
    finding: &Finding,
    observation: &Observation<'a>,
    watches: &'w [Watch<'a>],
) -> Option<&'w Watch<'a>> {
    let (variable, _) = observation.dwarf.as_ref()?;
    (finding.root == observation.variable.name).then_some(())?;
    let named = select(*variable, &finding.variable)?;
    watches.iter().find(|Watch { selection, .. }| {
        selection.pointers == named.pointers
            && (selection.offset_bits == named.offset_bits || finding.kind == Kind::Error)
    })
}

fn find_wrong_duplicate<'a>(
    programs: &Programs,
    line: &SourceLine,
    observation: &mut Observation<'a>,
    watches: &[Watch<'a>],
    validation: &Validation,
) -> Option<RunRemark> {
    let stops = statements_at(
        &programs.optimized.info,
        &line.path,
        &observation.variable.copy,
    );
    let (watch, found) = (validation.wrong.iter())
        .filter(|it| !it.calling_frame && stops.iter().any(|stop| stop.address == it.address))
        .find_map(|it| Some((watch_for(it, observation, watches)?, it)))?;
    let [shown, expected] =
        [&found.shown, &found.expected].map(|it| Some(Shown::Value(it.clone())));
    let hit = None;
    observation.is_in_duplicate = true;
    watch.mark(
        observation,
        Symptom::Wrong {
            shown,
            expected,
            hit,
        },
    );
    Some(RunRemark::WrongInDuplicate {
        path: watch.path.clone(),
        gdb: found.gdb.clone(),
    })
}

impl Watch<'_> {
    /// Makes this scalar the part of the variable that is judged.
    fn mark(&self, observation: &mut Observation, symptom: Symptom) {
        observation.symptom = symptom;
        observation.part = Some(self.path.clone()).filter(|path| *path != observation.path);
        observation.variable.bit = first_bit(&self.selection);
    }

    fn show(&self, seen: Seen) -> Shown {
        match (seen, self.selection.layout().parts.first()) {
            (Seen::Value(bits), Some(part)) => Shown::Value(part.format(bits)),
            (Seen::BadAddress(address), _) => Shown::Error(ReadError::BadAddress(address)),
            _ => Shown::OptimizedOut,
        }
    }
}
