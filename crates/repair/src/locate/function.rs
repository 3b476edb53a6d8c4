//! The repair of one function: its variables, then its calls.

use std::collections::BTreeSet;

use dbgkeep_dwarf::edit::{EntryId, Function, LineEdits, LocationList, NewLocation};
use serde::{Deserialize, Serialize};

use super::calls::{CallRepair, describe_calls};
use super::explain::Explainer;
use super::formulas::Finder;
use super::stale::Lags;
use super::unproved::Proved;
use super::variable::{Change, Decision, Judge};
use super::views::{Viewer, Views};
use super::{globals, list, pointers, unproved};
use crate::analysis::Analysis;
use crate::check::{Moment, Relation};
use crate::lines::Lines;
use crate::machine::Saved;
use crate::passing::read_in_wrong_frame;
use crate::report::{Evidence, EvidenceSet, Options, Report, Stats};
use crate::term::Terms;

#[derive(Default, Serialize, Deserialize)]
pub struct FunctionRepair {
    /// For each of the function's variables.
    pub lists: Vec<LocationList>,
    /// Locals that stand for stale globals.
    pub shadows: Vec<NewLocation>,
    pub calls: Vec<CallRepair>,
    pub now_describes_calls: Option<EntryId>,
    /// `calls` has all of them.
    pub knows_calls: bool,
    /// Parameters of the compiler's call sites.
    pub withdrawn_parameters: BTreeSet<EntryId>,
    pub saved_registers: Vec<(u8, Saved)>,
    pub lines: LineEdits,
    pub report: Report,
    /// It rests on where something is that the function's code does not name, so another link may undo it.
    pub rests_on_layout: bool,
}

impl FunctionRepair {
    /// For a function that could not be followed.
    pub fn unchanged(function: &Function) -> Self {
        Self {
            lists: function
                .variables
                .iter()
                .map(|it| it.locations.clone())
                .collect(),
            withdrawn_parameters: read_in_wrong_frame(function),
            ..Self::default()
        }
    }
}

pub fn repair<'a>(
    terms: &mut Terms,
    analysis: &'a Analysis<'a>,
    related: Option<(&Relation<'a>, &Lags)>,
    lines: Lines,
    options: &Options,
) -> FunctionRepair {
    let (function, mut report) = (analysis.function, Report::default());
    let mut finder = Finder::new(terms, analysis, related.map(|it| it.0));
    let (mut lists, mut shadows) = (Vec::new(), Vec::new());
    if let Some((relation, lags)) = related {
        let source = relation.source;
        let mut viewer = Viewer::new(analysis, source, relation);
        let (mut pointers, mut explainers) = (pointers::Pointers::default(), Vec::new());
        for (index, variable) in function.variables.iter().enumerate() {
            let lasting = viewer.lasting(finder.terms, variable);
            let is_reassigned = lasting.is_none();
            let views = viewer.views(finder.terms, variable, lasting);
            let mut explainer = Explainer::new(analysis, variable, options);
            finder.reset();
            let judge = Judge {
                finder: &mut finder,
                source,
                relation,
                variable,
                views: &views,
                lags,
                new_stops: &lines.new_stops,
                is_reassigned,
                pointee_bytes: views.first().and_then(|it| it.1.pointee_bytes),
            };
            let (changes, proved) = changes(judge, &views, &mut report.stats, &mut explainer);
            let kept = unproved::without(
                analysis,
                variable,
                &views,
                is_reassigned,
                &lines.new_stops,
                &proved.before,
            );
            lists.push(list::overlay(analysis, &kept, changes));
            pointers.note(finder.terms, index, &views, proved);
            explainers.extend(explainer.map(|it| (index, it)));
        }
        report.stats.gained_bytes += pointers.fill(analysis, &mut lists);
        shadows = globals::shadows(&mut finder, relation, lags, &lines.new_stops);
        let explanations = explainers
            .into_iter()
            .map(|(index, it)| it.finish(relation, &lists[index]));
        report.explanations.extend(explanations);
    } else {
        let kept =
            |it| unproved::without(analysis, it, &Views::new(), false, &lines.new_stops, &[]);
        lists.extend(function.variables.iter().map(kept));
    }
    let mut withdrawn_parameters = read_in_wrong_frame(function);
    FunctionRepair {
        lists,
        shadows,
        calls: describe_calls(
            &mut finder,
            related.map(|it| it.1),
            &mut withdrawn_parameters,
        ),
        knows_calls: true,
        withdrawn_parameters,
        now_describes_calls: (!function.describes_calls).then_some(function.entry),
        saved_registers: analysis.machine.saved_registers(terms, analysis.code),
        lines: lines.edits,
        report,
        rests_on_layout: analysis.program.has_looked_elsewhere(),
    }
}

fn changes(
    mut judge: Judge,
    views: &Views,
    stats: &mut Stats,
    explainer: &mut Option<Explainer>,
) -> (LocationList, Proved) {
    let (code, mut changes) = (judge.finder.analysis.code, LocationList::new());
    let mut proved = Proved::default();
    for &(id, ref view) in views {
        // A debugger looks up an outer frame's variables at the last byte of its call.
        let instruction = &code.instructions[id];
        let split = instruction.end() - u64::from(instruction.is_call());
        let spans = [
            (instruction.address()..split, false),
            (split..instruction.end(), true),
        ];
        for (range, is_during_call) in spans.into_iter().filter(|it| !it.0.is_empty()) {
            let moment = Moment {
                instruction: id,
                is_during_call,
            };
            let decision = judge.decide(moment, view);
            let at = if is_during_call {
                &mut proved.during_call
            } else {
                &mut proved.before
            };
            at.extend(decision.is_proved().then_some(id));
            if let Some(explainer) = explainer {
                explainer.note(judge.finder.terms, judge.relation, moment, &decision);
            }
            if let Decision::Change {
                change,
                location,
                proofs,
                ..
            } = decision
            {
                let rests_on = (proofs.iter())
                    .fold(EvidenceSet::default(), |all, it| all.union(it.1.rests_on()));
                count(stats, change, rests_on, range.end - range.start);
                list::push(&mut changes, range, location);
            }
        }
    }
    (changes, proved)
}

fn count(stats: &mut Stats, change: Change, rests_on: EvidenceSet, bytes: u64) {
    match change {
        Change::Improved => return,
        Change::Gained => stats.gained_bytes += bytes,
        Change::Corrected => stats.corrected_bytes += bytes,
        Change::Withdrawn => stats.withdrawn_bytes += bytes,
    }
    for (total, evidence) in stats.bytes_by_evidence.iter_mut().zip(Evidence::ALL) {
        *total += if rests_on.contains(evidence) {
            bytes
        } else {
            0
        };
    }
}
