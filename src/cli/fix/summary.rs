//! Tells on standard error what was repaired, and what is left.

use std::collections::BTreeMap;
use std::io::Write;

use dbgkeep_lint::{Finding, Fixed, Severity, count};

use crate::cli::input::Source;
use crate::cli::output::{self, Printable};

/// A rule with more repairs than this gets one line for them all.
const LISTED_PER_RULE: usize = 5;

pub fn report(source: &Source, fixed: &Fixed, was_written: bool) {
    let (name, verb) = (
        source.name(),
        if was_written {
            "repaired"
        } else {
            "would repair"
        },
    );
    let mut lines = vec![match fixed.repaired.len() {
        0 => format!(
            "{name}: nothing {}",
            if fixed.remaining.is_empty() {
                "to repair"
            } else {
                "repaired"
            }
        ),
        number => format!("{name}: {verb} {}", count(number, "fault")),
    }];
    let mut by_rule: BTreeMap<&str, Vec<&Finding>> = BTreeMap::new();
    for finding in &fixed.repaired {
        by_rule
            .entry(finding.rule.name())
            .or_default()
            .push(finding);
    }
    for (rule, findings) in by_rule {
        match findings.len() {
            ..=LISTED_PER_RULE => lines.extend(
                findings
                    .iter()
                    .map(|it| format!("  {rule}: {}", it.message)),
            ),
            number => lines.push(format!("  {rule}: {number} times")),
        }
    }
    for line in lines {
        // There is nowhere left to report a failure to write to standard error.
        writeln!(anstream::stderr(), "{}", Printable(&line)).ok();
    }
    if !fixed.remaining.is_empty() {
        output::report_warning(&remaining(name, &fixed.remaining));
    }
}

fn remaining(name: &str, findings: &[Finding]) -> String {
    let mut text = format!(
        "{name} still has {}, which `dbgkeep check` explains",
        count(findings.len(), "fault")
    );
    let fixable = findings.iter().filter(|it| it.fix().is_some()).count();
    if fixable > 0 {
        text += &format!("; --unsafe repairs {fixable}");
    }
    if findings.iter().any(|it| it.severity() == Severity::Error) {
        text += "\nLLVM will reject its debug info until the errors are mended";
    }
    text
}
