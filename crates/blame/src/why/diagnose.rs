//! Takes each fault from its symptom through the snapshots to its cause, and adds the advice.

use std::panic::resume_unwind;

use dbgkeep_dwarf::DebugInfo;
use dbgkeep_ir::{GlobalId, Module};
use dbgkeep_mir::passes::FOLDS_FUNCTIONS;

use super::advice::{self, Advice};
use super::answer::{Diagnosis, LineFinding, Note};
use super::question::{Activity, Progress, Question};
use super::trials::{self, RepairTrial};
use crate::cause::{self, Blame, Cause, Pass, Reason, Stage};
use crate::error::Error;
use crate::locate::{LineCopy, Stop, one_for_each_copy};
use crate::reproducer;
use crate::snapshots::{CheckedReplay, Replay, ReplayScope};
use crate::stock::{Build, Debuggee, Programs, SourceLine};
use crate::symptom::{Folded, LineSymptom, Merged, MissingCode, Observation, Shown, Symptom};
use crate::verdict::{CallsCriterion, Criterion, LineCriterion, Loss};

/// The work on the faults of one question.
pub(super) struct Diagnoser<'a> {
    question: &'a Question,
    debuggee: &'a Debuggee<'a>,
    progress: Progress<'a>,
    pub notes: Vec<Note>,
    /// Only the first fault that can have a reproducer gets one.
    has_reproducer: bool,
}

/// A missing variable, and the place for its diagnosis.
type Open<'o, 's> = (&'o mut Observation<'s>, &'o mut Option<Diagnosis>);

impl<'a> Diagnoser<'a> {
    pub fn new(question: &'a Question, debuggee: &'a Debuggee<'a>, progress: Progress<'a>) -> Self {
        Self {
            question,
            debuggee,
            progress,
            notes: Vec::new(),
            has_reproducer: false,
        }
    }

    /// A diagnosis for each variable that is wrong or missing. A run needs the `line` that was asked about.
    pub fn variables(
        &mut self,
        observations: &mut [Observation],
        line: Option<&SourceLine>,
        repair: Option<RepairTrial>,
    ) -> Result<Vec<Option<Diagnosis>>, Error> {
        let build = &*self.debuggee.build;
        // The trials need no cause, so they run beside the search.
        let symptoms = observations.to_vec();
        let dbgkeep = &self.question.dbgkeep;
        let (diagnoses, tried) = std::thread::scope(|threads| {
            let tried = threads.spawn(|| trials::remedies(build, repair, dbgkeep, &symptoms));
            let diagnoses = self.causes(observations, line);
            (self.progress)(Activity::TryingAdvice);
            (
                diagnoses,
                tried.join().unwrap_or_else(|panic| resume_unwind(panic)),
            )
        });
        let mut diagnoses = diagnoses?;
        for ((observation, diagnosis), tried) in observations.iter().zip(&mut diagnoses).zip(tried)
        {
            let Some(diagnosis) = diagnosis else { continue };
            diagnosis.advice = tried;
            let untried = advice::for_variable(
                observation,
                &diagnosis.blame.cause,
                diagnosis.reproducer.is_some(),
            );
            diagnosis.advice.extend(untried);
            diagnosis.advice.sort_by_key(Advice::rank);
        }
        Ok(diagnoses)
    }

    fn causes(
        &mut self,
        observations: &mut [Observation],
        line: Option<&SourceLine>,
    ) -> Result<Vec<Option<Diagnosis>>, Error> {
        let mut diagnoses = Vec::from_iter(observations.iter().map(|_| None));
        let mut missing = Vec::new();
        for (observation, diagnosis) in observations.iter_mut().zip(&mut diagnoses) {
            match (
                &observation.symptom,
                self.debuggee.programs.as_ref().zip(line),
            ) {
                (Symptom::Missing { .. }, _) => missing.push((observation, diagnosis)),
                (Symptom::Wrong { hit, .. }, Some((programs, line)))
                    if hit.is_some() || observation.is_in_duplicate =>
                {
                    *diagnosis = self.wrong(programs, line, observation)?;
                }
                (
                    Symptom::Wrong {
                        shown: Some(Shown::Error(error)),
                        ..
                    },
                    _,
                ) if error.is_of_expression() => {
                    observation.variable.must_evaluate = true;
                    missing.push((observation, diagnosis));
                }
                _ => *diagnosis = without_replay(observation).map(Diagnosis::from),
            }
        }
        while let Some((first, _)) = missing.first() {
            let (function, symbol) = (
                first.stop.frames[0].function.machine_function(),
                first.stop.copy.symbol(),
            );
            (self.progress)(Activity::ReplayingFunction(&first.stop.machine_function()));
            let link_time = self.debuggee.link_time()?;
            let linked = link_time
                .map(|it| {
                    it.build_of(
                        self.debuggee.builds,
                        function,
                        symbol,
                        first.variable.is_global,
                    )
                })
                .transpose()?
                .flatten();
            let is_defined = |module: &Module, symbol: &str| {
                module
                    .find_global(symbol.as_bytes())
                    .is_some_and(|it| module.body(it).is_some())
            };
            let symbol = symbol.to_owned();
            let is_in_build = |(it, _): &mut Open| {
                let own = it.stop.copy.symbol();
                own == symbol
                    || linked
                        .as_ref()
                        .map_or(link_time.is_none(), |it| is_defined(&it.module, own))
            };
            let batch = missing.extract_if(.., is_in_build).collect();
            self.missing(linked.as_ref().unwrap_or(&self.debuggee.build), batch)?;
        }
        // A pass that drops a value which is already wrong is not the one that broke it.
        if let (Some((programs, line)), Some(_)) = (
            self.debuggee.programs.as_ref().zip(line),
            &self.question.variable,
        ) {
            for (observation, diagnosis) in observations.iter().zip(&mut diagnoses) {
                let is_late = |it: &&mut Diagnosis| {
                    it.blame
                        .cause
                        .pass()
                        .is_some_and(|it| it.stage == Stage::Machine)
                        && it.reproducer.is_none()
                };
                if let (
                    Symptom::Missing {
                        expected: Some(_), ..
                    },
                    Some(diagnosis),
                ) = (&observation.symptom, diagnosis.as_mut().filter(is_late))
                {
                    let replay = Replay::of_source(
                        &self.debuggee.build,
                        &observation.variable.copy.function_names(),
                    )?;
                    if let Some(blame) =
                        cause::of_hidden_wrong_value(line, programs, &replay, observation)?
                    {
                        diagnosis.blame = blame;
                    }
                }
            }
        }
        Ok(diagnoses)
    }

    fn wrong(
        &mut self,
        programs: &Programs,
        line: &SourceLine,
        observation: &mut Observation,
    ) -> Result<Option<Diagnosis>, Error> {
        (self.progress)(Activity::RunningSnapshots(&observation.path));
        let replay = Replay::of_source(
            &self.debuggee.build,
            &observation.variable.copy.function_names(),
        )?;
        let Some(blame) = cause::of_wrong_value(line, programs, &replay, observation)? else {
            if let Symptom::Wrong { shown, .. } = &mut observation.symptom {
                observation.symptom = Symptom::Available {
                    value: shown.take(),
                };
            }
            return Ok(None);
        };
        if blame.cause.pass().is_some() {
            self.note_replay(replay.build, true);
        }
        self.reproduce(&replay, &observation.variable, blame)
            .map(Some)
    }

    /// Replays all the functions together, and then each on its own whose symptom that did not repeat.
    fn missing(&mut self, build: &Build, mut open: Vec<Open>) -> Result<(), Error> {
        open.retain_mut(|(observation, diagnosis)| {
            let is_repeated = observation.is_repeated_in(&build.object);
            match (is_repeated, stand_in(build, observation)) {
                (true, _) => {}
                (false, Some(copy)) => observation.variable.copy = copy,
                (false, None) => **diagnosis = Some(unknown(self.other_symptom(build))),
            }
            diagnosis.is_none()
        });
        let mut is_first_round = true;
        while let Some((first, _)) = open.first() {
            let symbol = first.variable.copy.symbol().to_owned();
            let is_in_round =
                |(it, _): &mut Open| is_first_round || it.variable.copy.symbol() == symbol;
            let mut round: Vec<_> = open.extract_if(.., is_in_round).collect();
            self.replay(build, &symbol, &mut round)?;
            for (observation, diagnosis) in round.into_iter().filter(|it| it.1.is_none()) {
                match observation.variable.copy.symbol() == symbol {
                    true => *diagnosis = Some(unknown(self.other_symptom(build))),
                    false => open.push((observation, diagnosis)),
                }
            }
            is_first_round = false;
        }
        Ok(())
    }

    /// Diagnoses those variables whose symptom the replay repeats. It is chosen for the function `leading`.
    fn replay(&mut self, build: &Build, leading: &str, round: &mut [Open]) -> Result<(), Error> {
        let variables: Vec<_> = round.iter().map(|(it, _)| &it.variable).collect();
        let criteria: Vec<&dyn Criterion> = variables.iter().map(|&it| it as _).collect();
        let has_symptom = |object: &DebugInfo| {
            (round.iter())
                .any(|(it, _)| it.variable.copy.symbol() == leading && is_repeated(it, object))
        };
        let is_lost = |module: &Module| cause::is_any_lost(&criteria, module);
        let scope = ReplayScope::of_variables(&variables);
        let Some(mut checked) = CheckedReplay::find(build, &scope, has_symptom, &is_lost)? else {
            round
                .iter_mut()
                .for_each(|(_, it)| **it = Some(unknown(Reason::TooLargeToReplay)));
            return Ok(());
        };
        for symbol in &scope.symbols {
            let is_ours = |(it, _): &&mut Open| {
                it.variable.copy.symbol() == symbol && is_repeated(it, &checked.object)
            };
            let group: Vec<_> = round.iter_mut().filter(is_ours).collect();
            let criteria: Vec<&dyn Criterion> =
                group.iter().map(|(it, _)| &it.variable as _).collect();
            let blames = cause::of_missing(&mut checked, symbol, &criteria)?;
            for ((observation, diagnosis), mut blame) in group.into_iter().zip(blames) {
                self.note_replay(build, checked.has_stock_code);
                if build.is_link_time() && build.optimizer.is_some() && blame.cause.is_front_end() {
                    blame = cause::before_link(self.debuggee.builds, build, &observation.variable)?;
                }
                match &mut blame.cause {
                    // An expression that fails has a place, so the replay has not seen the fault.
                    Cause::NoPlace(_) if observation.variable.must_evaluate => {
                        blame.cause = Cause::Unknown(Reason::NoSnapshot)
                    }
                    Cause::NoPlace(whereabouts) => {
                        // The user's code may have neither these instructions nor these registers.
                        if !checked.has_stock_code {
                            (whereabouts.overwrite, whereabouts.spill_slot) = (None, None);
                        }
                        whereabouts.is_entry_value = observation.depends_on_caller();
                        whereabouts
                            .need
                            .take_in_source(&self.debuggee.build.module, &observation.variable);
                    }
                    _ => {}
                }
                **diagnosis =
                    Some(self.reproduce(&checked.replay, &observation.variable, blame)?);
            }
        }
        Ok(())
    }

    fn other_symptom(&self, build: &Build) -> Reason {
        match (build.lacks_link_time_passes(), self.debuggee.builds.binary) {
            (true, _) => Reason::NeedsLinkTime,
            (false, Some(_)) => Reason::OnlyInBinary,
            (false, None) if build.compile.is_repaired => Reason::OnlyInBinary,
            (false, None) => Reason::OtherSymptom,
        }
    }

    pub fn line(&mut self, line: &SourceLine, has_stops: bool) -> Result<LineFinding, Error> {
        let objects = self.debuggee.objects()?;
        let next_line = (!has_stops)
            .then(|| advice::for_line_without_stop(&objects, line))
            .flatten();
        let diagnosis = match LineSymptom::of(self.debuggee, line, has_stops)? {
            LineSymptom::Present => None,
            LineSymptom::NoCode => return Ok(LineFinding::NoCode(Vec::from_iter(next_line))),
            LineSymptom::RemovedByFrontEnd => {
                Some(Blame::from(Cause::Pass(Pass::front_end(), Loss::LineGone)).into())
            }
            LineSymptom::Missing(holder, code) => self.missing_code(holder, &code)?,
        };
        Ok(diagnosis.map_or(LineFinding::Present, |mut diagnosis| {
            let advice = advice::for_line(&self.debuggee.build, &diagnosis.blame.cause);
            diagnosis.advice = advice.into_iter().chain(next_line).collect();
            LineFinding::Lost(Box::new(diagnosis))
        }))
    }

    /// The pass after which some origin of a merged call has no call of its own.
    pub fn merged(&mut self, merged: &Merged) -> Result<Diagnosis, Error> {
        (self.progress)(Activity::ReplayingLine);
        let (build, criterion) = (&self.debuggee.build, CallsCriterion(merged));
        let frames = merged.origins.iter().flat_map(|it| &it.frames);
        let scope = ReplayScope::of_calls(&merged.symbol, frames.map(|it| it.function.clone()));
        let is_lost = |module: &Module| cause::is_any_lost(&[&criterion], module);
        let mut diagnosis =
            match CheckedReplay::find(build, &scope, |it| criterion.is_lost_in(it), &is_lost)? {
                Some(mut checked) if criterion.is_lost_in(&checked.object) => {
                    let blame =
                        cause::of_missing(&mut checked, &merged.symbol, &[&criterion])?.remove(0);
                    self.note_replay(build, checked.has_stock_code);
                    match blame.cause.is_front_end() {
                        // The calls are the front end's own, so only link-time passes can have brought them together.
                        true => unknown(Reason::NeedsLinkTime),
                        false => self.reproduce(&checked.replay, &criterion, blame)?,
                    }
                }
                Some(_) => unknown(self.other_symptom(build)),
                None => unknown(Reason::TooLargeToReplay),
            };
        diagnosis
            .advice
            .extend(advice::for_line(build, &diagnosis.blame.cause));
        Ok(diagnosis)
    }

    /// Says who folded the functions, from whether the optimiser leaves each its own body.
    pub fn folded(&self, folded: &Folded) -> Result<Diagnosis, Error> {
        let module = self.debuggee.build.optimized_module()?;
        let is_own = |symbol: &str| {
            module
                .find_global(symbol.as_bytes())
                .is_some_and(|it| module.subprogram_of(it).is_some())
        };
        Ok(match folded.places.iter().all(|it| is_own(&it.function)) {
            true => unknown(Reason::FoldedByLinker),
            false => Blame::from(Cause::Pass(
                Pass::new(FOLDS_FUNCTIONS, Stage::Optimizer),
                Loss::FunctionFolded,
            ))
            .into(),
        })
    }

    /// `None` for a call that is gone from a line that is still there: it was inlined or found needless.
    fn missing_code(
        &mut self,
        holder: GlobalId,
        code: &MissingCode,
    ) -> Result<Option<Diagnosis>, Error> {
        (self.progress)(Activity::ReplayingLine);
        let build = &self.debuggee.build;
        let scope = ReplayScope::of_function(build, holder);
        let symbol = scope.symbols[0].clone();
        let criterion = LineCriterion { code, symbol };
        let is_lost = |module: &Module| cause::is_any_lost(&[&criterion], module);
        let checked = CheckedReplay::find(build, &scope, |it| code.is_missing_in(it), &is_lost)?;
        let is_whole_line = code.column.is_none();
        let mut checked = match checked {
            Some(checked) if code.is_missing_in(&checked.object) => checked,
            Some(_) => return Ok(is_whole_line.then(|| unknown(Reason::LineKept))),
            None => return Ok(is_whole_line.then(|| unknown(Reason::TooLargeToReplay))),
        };
        let mut blame =
            cause::of_missing(&mut checked, &criterion.symbol, &[&criterion])?.remove(0);
        cause::tell_surviving_code(&mut blame, code.line);
        if !is_whole_line && blame.cause.loss() != Some(Loss::CallWithoutLine) {
            return Ok(None);
        }
        self.note_replay(build, checked.has_stock_code);
        self.reproduce(&checked.replay, &criterion, blame).map(Some)
    }

    fn reproduce(
        &mut self,
        replay: &Replay,
        criterion: &dyn Criterion,
        blame: Blame,
    ) -> Result<Diagnosis, Error> {
        let mut diagnosis = Diagnosis::from(blame);
        if let Some(folder) = self
            .question
            .reproducer
            .as_ref()
            .filter(|_| !self.has_reproducer)
            && let Some(pass) = diagnosis.blame.cause.pass()
        {
            match reproducer::write(
                (folder, &self.question.tools),
                replay,
                criterion,
                (pass, &diagnosis.blame),
            )? {
                Ok(written) => (diagnosis.reproducer, self.has_reproducer) = (Some(written), true),
                Err(reason) => self.note(Note::NoReproducer(reason)),
            }
        }
        Ok(diagnosis)
    }

    /// Says how far the replay behind a diagnosis can be trusted.
    fn note_replay(&mut self, build: &Build, has_stock_code: bool) {
        if !has_stock_code {
            self.note(Note::OtherCode);
        }
        if build.lacks_link_time_passes() {
            self.note(Note::WithoutLinkTime);
        }
    }

    pub fn note(&mut self, note: Note) {
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }
}

fn unknown(reason: Reason) -> Diagnosis {
    Blame::from(reason).into()
}

/// The cause of a fault that the location itself shows, or the reason why only a run could.
pub(super) fn without_replay(observation: &Observation) -> Option<Blame> {
    match &observation.symptom {
        Symptom::Wrong {
            shown: Some(Shown::Leftover(register)),
            ..
        } => Some(Cause::DestroyedByCall(register.clone()).into()),
        Symptom::Wrong {
            shown: Some(Shown::NoDescriptor),
            ..
        } => Some(Reason::DescriptorInPieces.into()),
        Symptom::Wrong { .. } => Some(Reason::NeedsRun.into()),
        _ => None,
    }
}

/// Without the link-time passes, the line's function may be inlined elsewhere. Another copy can
/// then stand in for it, if all of them have the symptom.
fn stand_in(build: &Build, observation: &Observation) -> Option<LineCopy> {
    let stops = copies_in(&build.object, observation);
    let can_stand_in =
        build.lacks_link_time_passes() && stops.iter().all(|it| observation.is_alike_at(it));
    Some(stops.into_iter().next().filter(|_| can_stand_in)?.copy)
}

fn is_repeated(observation: &Observation, object: &DebugInfo) -> bool {
    if observation
        .variable
        .copy
        .is_same_stop(&observation.stop.copy)
    {
        return observation.is_repeated_in(object);
    }
    let is_stand_in = |stop: &Stop| stop.copy.is_same_stop(&observation.variable.copy);
    (copies_in(object, observation).iter())
        .any(|stop| is_stand_in(stop) && observation.is_alike_at(stop))
}

/// The copies of the line's start, in the same function of the source.
fn copies_in<'o>(object: &'o DebugInfo, observation: &Observation) -> Vec<Stop<'o>> {
    let mut stops = one_for_each_copy(observation.stop.copies_of_line_in(object));
    stops.retain(|it| it.copy.extent == observation.stop.copy.extent);
    stops
}
