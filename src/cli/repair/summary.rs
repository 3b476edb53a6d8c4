//! What a repair won and what it skipped, as JSON and as text.

use std::collections::BTreeMap;
use std::path::Path;

use dbgkeep_launch::{Absence, Repaired};
use serde::Serialize;

use super::sentences;
use crate::cli::cc::explain;

/// For each reason, so many functions are named unless all are asked for.
const NAMED: usize = 3;

#[derive(Serialize)]
pub struct Summary {
    output: String,
    /// Those whose source is in the build.
    functions: usize,
    skipped_functions: usize,
    variables: usize,
    gained_bytes: u64,
    corrected_bytes: u64,
    withdrawn_bytes: u64,
    call_values: usize,
    debug_bytes_before: u64,
    debug_bytes_after: u64,
    skipped: Vec<Skipped>,
}

#[derive(Serialize)]
struct Skipped {
    function: String,
    reason: String,
}

impl Summary {
    pub fn new(repaired: &Repaired, output: &Path) -> Self {
        let stats = &repaired.report.stats;
        let left = repaired.left.iter().flat_map(|unit| {
            let reason = sentences::absence(&unit.absence);
            unit.functions.iter().map(move |it| (it, reason.clone()))
        });
        let own = (repaired.report.skipped.iter())
            .map(|it| (&it.function, explain::obstacle(it.obstacle).to_owned()));
        let skipped = Vec::from_iter(left.chain(own).map(|(function, reason)| Skipped {
            function: function.clone(),
            reason,
        }));
        Self {
            output: output.to_string_lossy().into(),
            functions: stats.functions - stats.skipped_functions + skipped.len(),
            skipped_functions: skipped.len(),
            variables: stats.variables,
            gained_bytes: stats.gained_bytes,
            corrected_bytes: stats.corrected_bytes,
            withdrawn_bytes: stats.withdrawn_bytes,
            call_values: stats.call_values,
            debug_bytes_before: repaired.debug_bytes_before,
            debug_bytes_after: repaired.debug_bytes_after,
            skipped,
        }
    }

    pub fn lines(&self, repaired: &Repaired, names_all: bool) -> Vec<String> {
        let mut lines = vec![
            format!(
                "{}: repaired {} of {} functions",
                self.output,
                self.functions - self.skipped_functions,
                self.functions
            ),
            format!(
                "  variables changed {}, scope bytes gained {}, corrected {}, withdrawn {}, call-site values {}",
                self.variables,
                self.gained_bytes,
                self.corrected_bytes,
                self.withdrawn_bytes,
                self.call_values
            ),
            format!(
                "  debug bytes {} -> {}",
                self.debug_bytes_before, self.debug_bytes_after
            ),
        ];
        lines.extend(explain::by_evidence(&repaired.report).filter(|_| names_all));
        let mut by_reason = BTreeMap::<_, Vec<_>>::new();
        self.skipped
            .iter()
            .for_each(|it| by_reason.entry(&it.reason).or_default().push(&it.function));
        for (reason, functions) in by_reason {
            lines.push(format!("skipped {}: {reason}", functions.len()));
            let shown = if names_all { functions.len() } else { NAMED };
            lines.extend(
                functions
                    .iter()
                    .take(shown)
                    .map(|it| format!("  {}", readable(it))),
            );
            lines.extend((functions.len() > shown).then(|| {
                format!(
                    "  and {} more (--stats lists them)",
                    functions.len() - shown
                )
            }));
        }
        for absence in [
            Absence::NotInBuild,
            Absence::Unoptimized,
            Absence::AlreadyRepaired,
        ] {
            let mut units = repaired.left.iter().filter(|it| it.absence == absence);
            lines.extend(units.next().map(|first| {
                let others = match units.count() {
                    0 => String::new(),
                    count => format!(" and {count} more"),
                };
                format!(
                    "left {}{others}: {}",
                    first.source.display(),
                    sentences::absence(&absence)
                )
            }));
        }
        lines
    }
}

fn readable(symbol: &str) -> String {
    dbgkeep_dwarf::demangle(symbol.as_bytes()).unwrap_or_else(|| symbol.to_owned())
}
