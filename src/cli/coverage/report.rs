//! What `coverage` reports. The fields are the keys of its JSON.

use std::cmp::Reverse;

use dbgkeep_dwarf::DebugInfo;
use dbgkeep_dwarf::coverage::{
    self, Bytes, Coverage, FunctionCoverage, LineCoverage, LineTableCoverage, PerFrame, Regression,
};
use serde::Serialize;

#[derive(Serialize)]
pub struct Report<'a> {
    pub readable_per_frame: PerFrame,
    /// That of the baseline.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub readable_per_frame_before: Option<PerFrame>,
    #[serde(flatten)]
    pub all: Bytes,
    pub parameters: Bytes,
    pub locals: Bytes,
    /// The part of the totals that describes code which the linker removed.
    pub discarded: Bytes,
    /// The other part.
    #[serde(skip)]
    pub kept: Bytes,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line_table: Option<LineTableCoverage>,
    pub files: Vec<Row<'a>>,
    pub functions: Vec<Row<'a>>,
    pub variables: Vec<Row<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub listings: Vec<Listing<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fail_under: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub regressions: Option<Vec<Regression>>,
}

/// A file, a function or a variable.
#[derive(Serialize)]
pub struct Row<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub variable: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub function: Option<&'a str>,
    pub file: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    #[serde(flatten)]
    pub bytes: Bytes,
}

/// One function, line by line.
#[derive(Serialize)]
pub struct Listing<'a> {
    pub function: &'a str,
    pub file: &'a str,
    pub line: u32,
    pub lines: Vec<LineCoverage>,
}

impl<'a> Report<'a> {
    pub fn new(coverage: &'a Coverage, top: usize, fail_under: Option<f64>) -> Self {
        let totals = coverage.totals();
        let files = coverage.files().into_iter().map(|(file, bytes)| Row {
            variable: None,
            function: None,
            file,
            line: None,
            bytes,
        });
        let functions = coverage.functions.iter();
        Self {
            readable_per_frame: coverage.per_frame(),
            readable_per_frame_before: None,
            line_table: None,
            all: totals.all(),
            parameters: totals.parameters,
            locals: totals.locals,
            discarded: coverage.discarded.all(),
            kept: coverage.kept().all(),
            files: worst(files, top),
            functions: worst(functions.clone().map(function_row), top),
            variables: worst(functions.flat_map(variable_rows), top),
            listings: Vec::new(),
            fail_under,
            regressions: None,
        }
    }

    pub fn add_listings(&mut self, info: &DebugInfo, coverage: &'a Coverage) -> anyhow::Result<()> {
        let lines = coverage::function_lines(info, &coverage.functions)?;
        let listing = |(function, lines): (&'a FunctionCoverage, _)| Listing {
            function: &function.name,
            file: &function.file,
            line: function.line,
            lines,
        };
        self.listings = coverage.functions.iter().zip(lines).map(listing).collect();
        Ok(())
    }

    /// The threshold, if the readable share is below it.
    pub fn missed_threshold(&self) -> Option<f64> {
        (self.fail_under).filter(|&threshold| self.all.readable_percent() < threshold)
    }

    pub fn passes(&self) -> bool {
        self.missed_threshold().is_none() && self.regressions.as_ref().is_none_or(Vec::is_empty)
    }
}

fn function_row(function: &FunctionCoverage) -> Row<'_> {
    Row {
        variable: None,
        function: Some(&function.name),
        file: &function.file,
        line: Some(function.line),
        bytes: function.bytes(),
    }
}

fn variable_rows(function: &FunctionCoverage) -> impl Iterator<Item = Row<'_>> {
    function.variables.iter().map(|variable| Row {
        variable: Some(&variable.name),
        function: Some(&function.name),
        file: &function.file,
        line: Some(variable.line),
        bytes: variable.bytes,
    })
}

/// The `top` rows with the most unreadable bytes, or all for 0. Ties keep the source's order.
fn worst<'a>(rows: impl Iterator<Item = Row<'a>>, top: usize) -> Vec<Row<'a>> {
    let limit = if top == 0 { usize::MAX } else { top };
    let mut kept = Vec::new();
    let trim = |kept: &mut Vec<Row>| {
        kept.sort_by_key(|row| Reverse(row.bytes.unreadable_bytes()));
        kept.truncate(limit);
    };
    for row in rows {
        kept.push(row);
        if kept.len() / 4 > limit {
            trim(&mut kept);
        }
    }
    trim(&mut kept);
    kept
}
