//! An answer in words. It is the command's JSON, and the terminal and the page are made from it.

use std::path::Path;

use dbgkeep_blame::why::{
    Advice, Answer, Diagnosis, InlinedCall, LineFinding, LineOrigin, Origin, Position, Question,
    VariableFinding,
};
use dbgkeep_blame::{Blame, Cause, Loss, Overwrite, Reason, Stage, Step, Symptom, Verdict};
use serde::Serialize;

use super::sentences;

#[derive(Serialize)]
pub struct Report<'a> {
    pub variables: Vec<VariableReport<'a>>,
    pub line: LineReport<'a>,
    pub frame: Option<usize>,
    pub notes: Vec<String>,
    #[serde(skip)]
    pub origin: Option<&'a Origin>,
    /// Where the line's file is on disk.
    #[serde(skip)]
    pub source: &'a Path,
    /// Whether values were read from a running program.
    #[serde(skip)]
    pub has_run: bool,
}

#[derive(Serialize)]
pub struct VariableReport<'a> {
    pub name: &'a str,
    pub status: Status,
    #[serde(flatten)]
    pub cause: CauseReport<'a>,
    pub function: &'a str,
    pub file: &'a str,
    pub line: u32,
    #[serde(skip)]
    pub clone: Option<&'a str>,
    #[serde(skip)]
    pub is_out_of_scope: bool,
    pub inlined_at: &'a [InlinedCall],
    pub part: &'a Option<String>,
    pub shown: Option<String>,
    pub expected: Option<String>,
    pub hit: Option<u32>,
    pub location: &'a Option<String>,
    pub overwritten_by: Option<&'a Overwrite>,
    pub last_readable_line: Option<u32>,
    pub during_call: Option<Box<Self>>,
}

#[derive(Serialize)]
pub struct LineReport<'a> {
    pub file: String,
    pub number: u32,
    pub status: LineStatus,
    #[serde(flatten)]
    pub cause: CauseReport<'a>,
    pub text: Option<&'a str>,
    pub origins: &'a [LineOrigin],
}

/// It is empty where nothing is wrong.
#[derive(Default, Serialize)]
pub struct CauseReport<'a> {
    pub pass: Option<String>,
    pub stage: Option<Stage>,
    pub explanation: Option<String>,
    pub reason: Option<String>,
    pub advice: Vec<String>,
    pub before: &'a [String],
    pub after: &'a [String],
    pub history: Vec<StepReport<'a>>,
    pub reproducer: Option<&'a str>,
    #[serde(skip)]
    pub blame: Option<&'a Blame>,
}

#[derive(Serialize)]
pub struct StepReport<'a> {
    pub pass: &'a str,
    pub stage: Stage,
    /// After the pass. `None` where that could not be judged. For a line, missing means lost.
    pub status: Option<Status>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    Wrong,
    Missing,
    Unassigned,
    Available,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum LineStatus {
    Present,
    Lost,
    NoCode,
}

impl<'a> Report<'a> {
    pub fn new(answer: &'a Answer, question: &Question) -> Self {
        let place = &answer.place;
        let (file, has_run) = match &question.position {
            Position::Line(at) => (&at.file, at.launch.is_some()),
            Position::Address(_) | Position::Core { .. } => (&place.file, false),
        };
        let (status, cause) = match &answer.line {
            LineFinding::Present => (LineStatus::Present, CauseReport::default()),
            LineFinding::Lost(diagnosis) => (LineStatus::Lost, CauseReport::new(diagnosis, "", "")),
            LineFinding::NoCode(advice) => {
                let cause = CauseReport {
                    explanation: Some(sentences::NO_CODE.to_owned()),
                    advice: advice.iter().map(|it| sentences::advice(it, "")).collect(),
                    ..CauseReport::default()
                };
                (LineStatus::NoCode, cause)
            }
        };
        Self {
            variables: (answer.variables.iter()).map(VariableReport::new).collect(),
            line: LineReport {
                file: file.display().to_string(),
                number: place.line,
                status,
                cause,
                text: place.text.as_deref(),
                origins: &answer.line_origins,
            },
            notes: (answer.notes.iter())
                .map(|it| sentences::note(it, place.line))
                .collect(),
            origin: answer.origin.as_ref(),
            frame: place.frame,
            source: &place.file,
            has_run,
        }
    }
}

impl<'a> VariableReport<'a> {
    fn new(finding: &'a VariableFinding) -> Self {
        let (status, shown, expected, hit) = match &finding.symptom {
            Symptom::Available { value } => (Status::Available, value.as_ref(), None, None),
            Symptom::Unassigned | Symptom::OutOfScope => (Status::Unassigned, None, None, None),
            Symptom::Missing { shown, expected } => {
                (Status::Missing, Some(shown), expected.as_ref(), None)
            }
            Symptom::Wrong {
                shown,
                expected,
                hit,
            } => (Status::Wrong, shown.as_ref(), expected.as_ref(), *hit),
        };
        let (diagnosis, judged) = (
            finding.diagnosis.as_ref(),
            finding.part.as_ref().unwrap_or(&finding.path),
        );
        let mut advice = diagnosis.iter().flat_map(|it| &it.advice);
        Self {
            name: &finding.path,
            status,
            cause: (diagnosis.map(|it| CauseReport::new(it, judged, &finding.file)))
                .unwrap_or_default(),
            function: &finding.function,
            file: &finding.file,
            line: finding.line,
            during_call: (finding.during_call.as_deref()).map(|it| Box::new(Self::new(it))),
            is_out_of_scope: matches!(finding.symptom, Symptom::OutOfScope),
            clone: finding.clone.as_deref(),
            inlined_at: &finding.inlined_at,
            part: &finding.part,
            shown: shown.map(sentences::shown),
            expected: expected.map(sentences::shown),
            hit,
            location: &finding.location,
            overwritten_by: diagnosis.and_then(|it| match &it.blame.cause {
                Cause::NoPlace(whereabouts) => whereabouts.overwrite.as_ref(),
                _ => None,
            }),
            last_readable_line: advice.find_map(|advice| match *advice {
                Advice::StopAtLine(line) => Some(line),
                _ => None,
            }),
        }
    }
}

impl<'a> CauseReport<'a> {
    /// `path` names the variable or its part, and is empty for a line.
    fn new(diagnosis: &'a Diagnosis, path: &str, file: &str) -> Self {
        let Diagnosis { blame, advice, .. } = diagnosis;
        let (pass, stage) = blame.cause.pass().map(|it| (it.name, it.stage)).unzip();
        let reason = match &blame.cause {
            Cause::Unknown(reason) => Some(reason),
            _ => None,
        };
        let is_at_end = matches!(
            reason,
            Some(Reason::LocationNotWritten | Reason::LostAfterLastSnapshot)
        );
        Self {
            pass,
            stage: stage.or(is_at_end.then_some(Stage::Machine)),
            explanation: sentences::explanation(&blame.cause, path, file),
            reason: reason.map(sentences::reason),
            advice: advice
                .iter()
                .map(|it| sentences::advice(it, path))
                .collect(),
            before: &blame.evidence[0],
            after: &blame.evidence[1],
            history: blame.history.iter().map(StepReport::new).collect(),
            reproducer: diagnosis.reproducer.as_ref().map(|it| &*it.command),
            blame: Some(blame),
        }
    }
}

impl<'a> StepReport<'a> {
    fn new(step: &'a Step) -> Self {
        let pass = step.pass.as_ref().map(|it| (&*it.name, it.stage));
        let (pass, stage) = pass.unwrap_or(("all passes on IR", Stage::BackEndIr));
        let status = match step.verdict {
            Verdict::Described | Verdict::InSlot | Verdict::InGlobal => Some(Status::Available),
            Verdict::Lost(Loss::WrongValue | Loss::BadExpression) => Some(Status::Wrong),
            Verdict::Lost(_) => Some(Status::Missing),
            Verdict::Unknown => None,
        };
        Self {
            pass,
            stage,
            status,
        }
    }
}

pub const README_START: &str = "Run:\n";

/// The text that goes beside a reproducer, if one was written.
pub fn reproducer_readme(answer: &Answer) -> Option<String> {
    let of_line = match &answer.line {
        LineFinding::Lost(diagnosis) => Some(&**diagnosis),
        _ => None,
    };
    let variables = answer
        .variables
        .iter()
        .flat_map(|it| [Some(it), it.during_call.as_deref()])
        .flatten();
    let of_variables = variables.flat_map(|it| &it.diagnosis);
    let (written, blame) =
        (of_variables.chain(of_line)).find_map(|it| Some((it.reproducer.as_ref()?, &it.blame)))?;
    let indented =
        |lines: &Vec<String>| String::from_iter(lines.iter().map(|line| format!("    {line}\n")));
    let [before, after] = blame.evidence.each_ref().map(indented);
    Some(format!(
        "{README_START}    {}\n\nIn {}:\n{before}\nIn the output:\n{after}",
        written.command, written.input
    ))
}
