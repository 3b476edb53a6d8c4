//! How much of each variable's scope has a location.
//!
//! `scope_bytes` and `covered_bytes` are counted as `llvm-dwarfdump --statistics` counts them.

mod baseline;
mod lines;
mod measure;

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

pub use baseline::{BASELINE_VERSION, Baseline, Regression};
pub use lines::{LineCoverage, LineVariable, function_lines};
pub use measure::measure;

/// Bytes of machine code, summed over variables.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Bytes {
    /// Where the variable is in scope.
    pub scope_bytes: u64,
    /// Where it also has a location.
    pub covered_bytes: u64,
    /// Where that location needs no entry value, or one that some call site supplies.
    pub readable_bytes: u64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Coverage {
    /// Ordered by file, line and name.
    pub functions: Vec<FunctionCoverage>,
    /// Functions that the linker removed but the debug info still describes.
    pub discarded: Totals,
}

/// A function of the source, with all its inlined and out-of-line copies.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FunctionCoverage {
    pub name: String,
    pub file: String,
    pub line: u32,
    /// Ordered by line and name.
    pub variables: Vec<VariableCoverage>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct VariableCoverage {
    pub name: String,
    pub line: u32,
    pub is_parameter: bool,
    #[serde(flatten)]
    pub bytes: Bytes,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Totals {
    pub parameters: Bytes,
    pub locals: Bytes,
}

impl Coverage {
    pub fn totals(&self) -> Totals {
        let mut totals = self.kept();
        totals.parameters += self.discarded.parameters;
        totals.locals += self.discarded.locals;
        totals
    }

    /// The totals without the discarded functions.
    pub fn kept(&self) -> Totals {
        let mut totals = Totals::default();
        for variable in self.functions.iter().flat_map(|at| &at.variables) {
            totals.add(variable.is_parameter, variable.bytes);
        }
        totals
    }

    /// Narrows the measurement to some functions. Discarded code is in none of them.
    pub fn retain(&mut self, keep: impl FnMut(&FunctionCoverage) -> bool) {
        self.functions.retain(keep);
        self.discarded = Totals::default();
    }

    /// Each file's path and bytes, by path.
    pub fn files(&self) -> Vec<(&str, Bytes)> {
        (self.functions.chunk_by(|a, b| a.file == b.file))
            .map(|all| (&*all[0].file, all.iter().map(FunctionCoverage::bytes).sum()))
            .collect()
    }
}

impl FunctionCoverage {
    pub fn bytes(&self) -> Bytes {
        self.variables.iter().map(|variable| variable.bytes).sum()
    }
}

impl Totals {
    pub fn all(self) -> Bytes {
        [self.parameters, self.locals].into_iter().sum()
    }

    fn add(&mut self, is_parameter: bool, bytes: Bytes) {
        match is_parameter {
            true => self.parameters += bytes,
            false => self.locals += bytes,
        }
    }
}

impl Bytes {
    pub fn covered_percent(self) -> f64 {
        self.percent(self.covered_bytes)
    }

    pub fn readable_percent(self) -> f64 {
        self.percent(self.readable_bytes)
    }

    pub fn unreadable_bytes(self) -> u64 {
        self.scope_bytes.saturating_sub(self.readable_bytes)
    }

    fn percent(self, bytes: u64) -> f64 {
        100.0 * bytes as f64 / self.scope_bytes.max(1) as f64
    }
}

impl AddAssign for Bytes {
    fn add_assign(&mut self, other: Self) {
        self.scope_bytes = self.scope_bytes.saturating_add(other.scope_bytes);
        self.covered_bytes = self.covered_bytes.saturating_add(other.covered_bytes);
        self.readable_bytes = self.readable_bytes.saturating_add(other.readable_bytes);
    }
}

impl std::iter::Sum for Bytes {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        let mut total = Self::default();
        all.for_each(|bytes| total += bytes);
        total
    }
}
