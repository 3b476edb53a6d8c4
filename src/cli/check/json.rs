//! Findings as JSON. Scripts rely on these keys: add to them, but rename none.

use dbgkeep_lint::Safety;
use serde::Serialize;

use super::checked::Checked;
use super::excerpt::Located;
use crate::cli::rules::safety_name;

#[derive(Serialize)]
pub struct Report<'a> {
    findings: Vec<Entry<'a>>,
    /// Why some inputs could not be checked.
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    failures: &'a [String],
}

#[derive(Serialize)]
struct Entry<'a> {
    rule: &'static str,
    severity: String,
    message: &'a str,
    file: &'a str,
    line: Option<usize>,
    column: Option<usize>,
    function: Option<&'a str>,
    variable: Option<&'a str>,
    fixable: bool,
    fix: Option<&'static str>,
    effect: Option<&'a str>,
    help: Option<&'a str>,
    related: Vec<Related<'a>>,
}

#[derive(Serialize)]
struct Related<'a> {
    line: usize,
    column: usize,
    message: &'a str,
}

pub fn report<'a>(files: &'a [Checked], failures: &'a [String]) -> Report<'a> {
    let entries = |file: &'a Checked| file.findings.iter().map(|it| entry(&file.file, it));
    Report {
        findings: files.iter().flat_map(entries).collect(),
        failures,
    }
}

fn entry<'a>(file: &'a str, located: &'a Located) -> Entry<'a> {
    let (finding, primary) = (&located.finding, located.primary.as_ref());
    let related = located.related.iter().map(|(excerpt, message)| Related {
        line: excerpt.line,
        column: excerpt.columns.start,
        message,
    });
    Entry {
        rule: finding.rule.name(),
        severity: finding.severity().to_string(),
        message: &finding.message,
        file,
        line: primary.map(|it| it.line),
        column: primary.map(|it| it.columns.start),
        function: finding.function.as_deref(),
        variable: finding.variable.as_deref(),
        fixable: finding.fix() == Some(Safety::Safe),
        fix: finding.fix().map(safety_name),
        effect: finding.effect.as_deref(),
        help: finding.help.as_deref(),
        related: related.collect(),
    }
}
