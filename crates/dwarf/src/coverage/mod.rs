//! How much of each variable's scope has a location.
//!
//! `scope_bytes` and `covered_bytes` are counted as `llvm-dwarfdump --statistics` counts them.

mod baseline;
mod calls;
mod line_table;
mod lines;
mod measure;

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

pub use baseline::{BASELINE_VERSION, Baseline, Regression, undescribed_functions};
pub use line_table::{LineTableCoverage, line_table};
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
    /// The functions that describe no variable, in the same order.
    #[serde(default)]
    pub without_variables: Vec<FunctionCoverage>,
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
    #[serde(flatten)]
    pub frames: Frames,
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
    /// At how many return addresses it is readable, in a place that lasts through the call.
    #[serde(default)]
    pub readable_return_addresses: u64,
}

/// The places at which a function has a frame in a debugger, inlined or not. They do not depend on its variables.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Frames {
    pub code_bytes: u64,
    pub return_addresses: u64,
}

/// How many variables a debugger can read in one frame, on average.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct PerFrame {
    /// Over all bytes of code. `None` for a baseline of version 1.
    pub anywhere: Option<f64>,
    /// `None` if no call was found, as in a file that holds only the debug info.
    pub at_return_addresses: Option<f64>,
    #[serde(flatten)]
    pub frames: Frames,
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

    pub fn per_frame(&self) -> PerFrame {
        let mut frames = Frames::default();
        (self.functions.iter().chain(&self.without_variables))
            .for_each(|function| frames += function.frames);
        let variables = self
            .functions
            .iter()
            .flat_map(|function| &function.variables);
        let at_calls = variables
            .map(|it| it.readable_return_addresses)
            .fold(0, u64::saturating_add);
        let average = |sum: u64, count: u64| (count > 0).then(|| sum as f64 / count as f64);
        PerFrame {
            anywhere: average(self.kept().all().readable_bytes, frames.code_bytes),
            at_return_addresses: average(at_calls, frames.return_addresses),
            frames,
        }
    }

    /// Narrows the measurement to some functions. Discarded code is in none of them.
    pub fn retain(&mut self, keep: impl Fn(&FunctionCoverage) -> bool) {
        self.functions.retain(&keep);
        self.without_variables.retain(keep);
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

impl AddAssign for Frames {
    fn add_assign(&mut self, other: Self) {
        self.code_bytes = self.code_bytes.saturating_add(other.code_bytes);
        self.return_addresses = self.return_addresses.saturating_add(other.return_addresses);
    }
}

impl VariableCoverage {
    fn add(&mut self, bytes: Bytes, readable_return_addresses: u64) {
        self.bytes += bytes;
        self.readable_return_addresses = self
            .readable_return_addresses
            .saturating_add(readable_return_addresses);
    }
}

impl std::iter::Sum for Bytes {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        let mut total = Self::default();
        all.for_each(|bytes| total += bytes);
        total
    }
}
