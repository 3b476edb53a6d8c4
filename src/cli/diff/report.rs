//! A comparison in words. Its fields are the JSON's keys.

use dbgkeep_diff::{Change, Diff, Fault};
use serde::Serialize;

#[derive(Default, Serialize)]
pub struct Report<'a> {
    pub changes: Vec<ChangeReport<'a>>,
    pub deleted: Vec<DeletionReport<'a>>,
    pub functions: usize,
    pub values_compared: usize,
}

#[derive(Serialize)]
pub struct ChangeReport<'a> {
    pub kind: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pass: Option<&'a str>,
    pub function: &'a str,
    variable: Option<&'a str>,
    pub file: Option<&'a str>,
    pub line: Option<u32>,
    pub message: String,
    #[serde(flatten)]
    pub evidence: Option<EvidenceReport<'a>>,
}

#[derive(Serialize)]
pub struct EvidenceReport<'a> {
    pub input: &'a str,
    shown: &'a str,
    expected: Option<&'a str>,
}

#[derive(Serialize)]
pub struct DeletionReport<'a> {
    function: &'a str,
    variable: Option<&'a str>,
    line: Option<u32>,
}

impl<'a> Report<'a> {
    pub fn of(diff: &'a Diff) -> Self {
        let mut report = Self {
            functions: diff.functions,
            ..Self::default()
        };
        report.add(diff, None);
        report
    }

    pub fn add(&mut self, diff: &'a Diff, pass: Option<&'a str>) {
        (self.changes).extend(diff.changes.iter().map(|it| ChangeReport::new(it, pass)));
        self.deleted
            .extend(diff.deleted.iter().map(|it| DeletionReport {
                function: &it.function,
                variable: it.variable.as_deref(),
                line: it.line,
            }));
        self.values_compared += diff.values_compared;
    }
}

impl<'a> ChangeReport<'a> {
    fn new(change: &'a Change, pass: Option<&'a str>) -> Self {
        let (name, line) = (
            change.variable.as_deref().unwrap_or_default(),
            change.line.unwrap_or_default(),
        );
        let without_line =
            |what| format!("the {what} of line {line} is still there, but no longer has that line");
        let (kind, message, evidence) = match &change.fault {
            Fault::WrongValue { part, evidence } => {
                let truth = match &evidence.expected {
                    Some(expected) => format!("but is {expected}"),
                    None => "a value that it never has".to_owned(),
                };
                let message = format!("`{name}{part}` is shown as {}, {truth}", evidence.shown);
                let evidence = EvidenceReport {
                    input: &evidence.input,
                    shown: &evidence.shown,
                    expected: evidence.expected.as_deref(),
                };
                ("wrong", message, Some(evidence))
            }
            Fault::LostVariable { is_everywhere } => {
                let extent = if *is_everywhere { "anywhere" } else { "here" };
                (
                    "lost",
                    format!("`{name}` can no longer be read {extent}"),
                    None,
                )
            }
            Fault::CallWithoutLine { callee } => {
                ("line", without_line(format!("call of `{callee}`")), None)
            }
            Fault::InstructionWithoutLine { opcode } => {
                ("line", without_line(format!("`{opcode}`")), None)
            }
            Fault::WrongTagOffset { found, expected } => {
                let has = found.map_or("no tag offset".to_owned(), |it| format!("tag offset {it}"));
                let wanted = expected.map_or("is tagged".to_owned(), |it| format!("has {it}"));
                (
                    "tag",
                    format!("`{name}` has {has}, but its slot {wanted}"),
                    None,
                )
            }
            other => ("other", format!("{other:?}"), None),
        };
        Self {
            kind,
            pass,
            function: &change.function,
            variable: change.variable.as_deref(),
            file: change.file.as_deref(),
            line: change.line,
            message,
            evidence,
        }
    }
}
