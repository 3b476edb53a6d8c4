//! Takes each fault from its symptom through the snapshots to its cause, and adds the advice.

use dbgkeep_dwarf::DebugInfo;
use dbgkeep_ir::{GlobalId, Module};

use super::answer::{Diagnosis, LineFinding, Note};
use super::question::{Activity, Progress, Question};
use super::{advice, copies};
use crate::cause::{self, Blame, Cause, Pass, Reason};
use crate::error::Error;
use crate::reproducer;
use crate::snapshots::{CheckedReplay, Replay, ReplayScope};
use crate::stock::{Debuggee, Programs};
use crate::symptom::{LineSymptom, MissingCode, Observation, Symptom};
use crate::verdict::{Criterion, LineCriterion, Loss};

/// The work on the faults of one question.
pub(super) struct Diagnoser<'a> {
    question: &'a Question,
    debuggee: &'a Debuggee,
    progress: Progress<'a>,
    pub notes: Vec<Note>,
    /// Only the first fault that can have a reproducer gets one.
    has_reproducer: bool,
    /// The replay for the missing variables, which may serve for the line too.
    checked: Option<CheckedReplay<'a>>,
}

impl<'a> Diagnoser<'a> {
    pub fn new(question: &'a Question, debuggee: &'a Debuggee, progress: Progress<'a>) -> Self {
        Self {
            question,
            debuggee,
            progress,
            notes: Vec::new(),
            has_reproducer: false,
            checked: None,
        }
    }

    /// A diagnosis for each variable that is wrong or missing.
    pub fn variables(
        &mut self,
        observations: &mut [Observation],
    ) -> Result<Vec<Option<Diagnosis>>, Error> {
        let mut diagnoses = Vec::from_iter(observations.iter().map(|_| None));
        let mut missing = Vec::new();
        for (observation, diagnosis) in observations.iter_mut().zip(&mut diagnoses) {
            match (&observation.symptom, &self.debuggee.programs) {
                (Symptom::Wrong { .. }, Some(programs)) => {
                    *diagnosis = self.wrong(programs, observation)?
                }
                (Symptom::Missing { .. }, _) => {
                    match copies::in_stock_object(self.debuggee, observation) {
                        Some(copy) => {
                            observation.variable.copy = copy;
                            missing.push((&*observation, diagnosis));
                        }
                        None => *diagnosis = Some(unknown(Reason::OtherSymptom)),
                    }
                }
                _ => {}
            }
        }
        self.missing(missing)?;
        Ok(diagnoses)
    }

    fn wrong(
        &mut self,
        programs: &Programs,
        observation: &mut Observation,
    ) -> Result<Option<Diagnosis>, Error> {
        (self.progress)(Activity::RunningSnapshots(&observation.path));
        let replay = Replay::of_source(
            &self.debuggee.build,
            &observation.variable.copy.function_names(),
        )?;
        let Some(blame) = cause::of_wrong_value(self.debuggee, programs, &replay, observation)?
        else {
            if let Symptom::Wrong { shown, .. } = &mut observation.symptom {
                observation.symptom = Symptom::Available {
                    value: shown.take(),
                };
            }
            return Ok(None);
        };
        if blame.cause.pass().is_some() {
            self.note_replay(true);
        }
        self.advise(&replay, observation, blame).map(Some)
    }

    fn missing(
        &mut self,
        mut missing: Vec<(&Observation, &mut Option<Diagnosis>)>,
    ) -> Result<(), Error> {
        let Debuggee { build, line, .. } = self.debuggee;
        let symbols = missing.iter().map(|(it, _)| it.variable.copy.symbol());
        let chosen = copies::affordable(&build.object, symbols);
        let is_in =
            |observation: &Observation, symbol: &str| observation.variable.copy.symbol() == symbol;
        for (observation, diagnosis) in
            missing.extract_if(.., |(it, _)| !chosen.iter().any(|symbol| is_in(it, symbol)))
        {
            let copy = &observation.variable.copy;
            *diagnosis = Some(unknown(Reason::CopyNotReplayed(
                match copy.clone_suffix() {
                    Some(_) => copy.symbol().to_owned(),
                    None => observation.stop.machine_function(),
                },
            )));
        }
        let Some((first, _)) = missing.first() else {
            return Ok(());
        };
        (self.progress)(Activity::ReplayingFunction(&first.stop.machine_function()));
        let variables: Vec<_> = missing.iter().map(|(it, _)| &it.variable).collect();
        let criteria: Vec<&dyn Criterion> = variables.iter().map(|&it| it as _).collect();
        let has_symptom = |object: &DebugInfo| {
            (missing.iter())
                .any(|(it, _)| is_in(it, &chosen[0]) && copies::has_symptom(object, line, it))
        };
        let is_lost = |module: &Module| cause::is_any_lost(&criteria, module);
        let scope = ReplayScope::of_variables(&variables);
        let Some(mut checked) = CheckedReplay::find(build, &scope, has_symptom, &is_lost)? else {
            for (_, diagnosis) in missing {
                *diagnosis = Some(unknown(Reason::TooLargeToReplay));
            }
            return Ok(());
        };
        for symbol in &chosen {
            let group: Vec<_> = missing
                .extract_if(.., |(it, _)| is_in(it, symbol))
                .collect();
            let criteria: Vec<&dyn Criterion> =
                group.iter().map(|(it, _)| &it.variable as _).collect();
            let blames = cause::of_missing(&mut checked, symbol, &criteria)?;
            for ((observation, diagnosis), blame) in group.into_iter().zip(blames) {
                *diagnosis = Some(if copies::has_symptom(&checked.object, line, observation) {
                    self.note_replay(checked.has_stock_code);
                    self.advise(&checked.replay, observation, blame)?
                } else {
                    unknown(Reason::OtherSymptom)
                });
            }
        }
        self.checked = Some(checked);
        Ok(())
    }

    pub fn line(&mut self, has_stops: bool) -> Result<LineFinding, Error> {
        let next_line = (!has_stops)
            .then(|| advice::for_line_without_stop(self.debuggee))
            .flatten();
        let diagnosis = match LineSymptom::of(self.debuggee, has_stops)? {
            LineSymptom::Present => None,
            LineSymptom::NoCode => return Ok(LineFinding::NoCode(Vec::from_iter(next_line))),
            LineSymptom::RemovedByFrontEnd => {
                Some(Blame::from(Cause::Pass(Pass::front_end(), Loss::LineGone)).into())
            }
            LineSymptom::Missing(holder, code) => self.missing_code(holder, &code)?,
        };
        Ok(diagnosis.map_or(LineFinding::Present, |mut diagnosis| {
            diagnosis.advice = advice::for_line(&self.debuggee.build, &diagnosis.blame.cause);
            diagnosis.advice.extend(next_line);
            LineFinding::Lost(Box::new(diagnosis))
        }))
    }

    /// `None` for a call that is gone from a line that is still there: it was inlined or found needless.
    fn missing_code(
        &mut self,
        holder: GlobalId,
        code: &MissingCode,
    ) -> Result<Option<Diagnosis>, Error> {
        (self.progress)(Activity::ReplayingLine);
        let build = &self.debuggee.build;
        let is_holder = |name: &String| name.as_bytes() == build.module.global_name(holder);
        let earlier = (self.checked.take()).filter(|it| it.replay.watched.iter().any(is_holder));
        let scope = ReplayScope::of_function(build, holder);
        let symbol = earlier.as_ref().map_or(&scope.symbols, |it| &it.symbols)[0].clone();
        let criterion = LineCriterion { code, symbol };
        let is_lost = |module: &Module| cause::is_any_lost(&[&criterion], module);
        let checked = match earlier {
            None => CheckedReplay::find(build, &scope, |it| code.is_missing_in(it), &is_lost)?,
            earlier => earlier,
        };
        let is_whole_line = code.column.is_none();
        let mut checked = match checked {
            Some(checked) if code.is_missing_in(&checked.object) => checked,
            Some(_) => return Ok(is_whole_line.then(|| unknown(Reason::LineKept))),
            None => return Ok(is_whole_line.then(|| unknown(Reason::TooLargeToReplay))),
        };
        let blame = cause::of_missing(&mut checked, &criterion.symbol, &[&criterion])?.remove(0);
        if !is_whole_line && blame.cause.loss() != Some(Loss::CallWithoutLine) {
            return Ok(None);
        }
        self.note_replay(checked.has_stock_code);
        self.reproduce(&checked.replay, &criterion, blame).map(Some)
    }

    fn advise(
        &mut self,
        replay: &Replay,
        observation: &Observation,
        blame: Blame,
    ) -> Result<Diagnosis, Error> {
        let mut diagnosis = self.reproduce(replay, &observation.variable, blame)?;
        let (cause, has_reproducer) = (&diagnosis.blame.cause, diagnosis.reproducer.is_some());
        diagnosis.advice =
            advice::for_variable(&self.debuggee.build, observation, cause, has_reproducer);
        Ok(diagnosis)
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
    fn note_replay(&mut self, has_stock_code: bool) {
        if !has_stock_code {
            self.note(Note::OtherCode);
        }
        if self.debuggee.build.compile.has_several_codegen_units() {
            self.note(Note::OneCodegenUnit);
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
