//! A stored measurement, and what has got worse since.

use std::collections::BTreeMap;

use hashbrown::HashSet;
use serde::{Deserialize, Serialize};

use super::{Bytes, Coverage, FunctionCoverage};
use crate::entry::demangle;
use crate::{DebugInfo, is_standard_library};

/// Version 1 lacks the sizes of functions and the counts at return addresses, which are read as zero.
pub const BASELINE_VERSION: u32 = 2;

#[derive(Serialize, Deserialize)]
#[non_exhaustive]
pub struct Baseline {
    pub version: u32,
    #[serde(flatten)]
    pub coverage: Coverage,
}

/// A variable that is readable in less of its scope than it was.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Regression {
    pub function: String,
    pub variable: String,
    pub file: String,
    pub line: u32,
    pub before: Bytes,
    /// All zero if the variable is no longer described at all.
    pub after: Bytes,
}

/// The functions of one name in one file. Lines change between checkouts, so overloads count as one.
#[derive(Default)]
struct Function<'a> {
    code_bytes: u64,
    line: u32,
    /// By name, each with its line.
    variables: BTreeMap<&'a str, (Bytes, u32)>,
}

/// By the file's name and the function's, then by the file's path.
type Functions<'a> = BTreeMap<(&'a str, &'a str), BTreeMap<&'a str, Function<'a>>>;

/// Namesakes are paired by trying all, up to this many.
const MOST_NAMESAKES: usize = 256;

impl From<Coverage> for Baseline {
    fn from(coverage: Coverage) -> Self {
        Self {
            version: BASELINE_VERSION,
            coverage,
        }
    }
}

impl Coverage {
    /// The variables whose readable share fell by more than `tolerance` percentage points, the largest loss first.
    ///
    /// A function that is gone has lost nothing, unless its name is in `undescribed`: then its code is still there.
    pub fn regressions_since(
        &self,
        baseline: &Self,
        undescribed: &HashSet<String>,
        tolerance: f64,
    ) -> Vec<Regression> {
        let (now, nothing) = (self.by_name(), Function::default());
        let mut regressions = Vec::new();
        for (key @ (_, name), namesakes) in &baseline.by_name() {
            for (&old_file, old) in namesakes {
                // A standard library has precompiled copies, without variables, of functions that are also inlined.
                let is_undescribed = undescribed.contains(*name) && !is_standard_library(old_file);
                let found = now
                    .get(key)
                    .and_then(|candidates| partner(old_file, namesakes, candidates));
                let Some((file, new)) = found.or(is_undescribed.then_some((old_file, &nothing)))
                else {
                    continue;
                };
                for (&variable, &(before, old_line)) in &old.variables {
                    let absent = (
                        Bytes::default(),
                        if found.is_some() { new.line } else { old_line },
                    );
                    let (mut after, line) = new.variables.get(variable).copied().unwrap_or(absent);
                    // One of several copies has lost its debug info.
                    if is_undescribed && after.scope_bytes > 0 {
                        after.scope_bytes = after.scope_bytes.max(before.scope_bytes);
                    }
                    let (before, after) =
                        on_equal_terms(before, after, old.code_bytes, new.code_bytes);
                    if before.readable_percent() - after.readable_percent() > tolerance {
                        let (function, variable, file) =
                            ((*name).to_owned(), variable.to_owned(), file.to_owned());
                        regressions.push(Regression {
                            function,
                            variable,
                            file,
                            line,
                            before,
                            after,
                        });
                    }
                }
            }
        }
        regressions.sort_by(|a, b| b.lost_bytes().total_cmp(&a.lost_bytes()));
        regressions
    }

    fn by_name(&self) -> Functions<'_> {
        let mut all = Functions::new();
        for FunctionCoverage {
            name,
            file,
            line,
            frames,
            variables,
        } in self.functions.iter().chain(&self.without_variables)
        {
            let file_name = file.rsplit('/').next().unwrap_or_default();
            let function = all
                .entry((file_name, name))
                .or_default()
                .entry(file)
                .or_default();
            function.code_bytes = function.code_bytes.saturating_add(frames.code_bytes);
            function.line = *line;
            for variable in variables {
                let first = (Bytes::default(), variable.line);
                function.variables.entry(&variable.name).or_insert(first).0 += variable.bytes;
            }
        }
        all
    }
}

/// Which of today's namesakes is the one that was in `file`. The checkout may have moved, so the paths are
/// compared from their ends, and each must be the other's best match.
fn partner<'a, 'b>(
    file: &str,
    before: &BTreeMap<&str, Function>,
    now: &'b BTreeMap<&'a str, Function<'a>>,
) -> Option<(&'a str, &'b Function<'a>)> {
    if let Some((&same, function)) = now.get_key_value(file) {
        return Some((same, function));
    }
    let shared = |a: &str, b: &str| {
        a.rsplit('/')
            .zip(b.rsplit('/'))
            .take_while(|(a, b)| a == b)
            .count()
    };
    let (&best, function) = now
        .iter()
        .take(MOST_NAMESAKES)
        .max_by_key(|(other, _)| shared(file, other))?;
    let is_mutual = before
        .keys()
        .take(MOST_NAMESAKES)
        .all(|rival| shared(rival, best) <= shared(file, best));
    is_mutual.then_some((best, function))
}

/// A copy of a function that has no entry for a variable adds nothing to its scope bytes. So a repair, which adds
/// entries, can lower the share of a variable that it only improved. Where the code is the same, both shares are
/// therefore taken of the larger scope.
fn on_equal_terms(
    mut before: Bytes,
    mut after: Bytes,
    old_code_bytes: u64,
    new_code_bytes: u64,
) -> (Bytes, Bytes) {
    let growth = match old_code_bytes {
        // A baseline of version 1 does not say.
        0 => 0,
        known => new_code_bytes.saturating_sub(known),
    };
    // Mended lines move instructions between inlined functions, so equal code can differ in size. A scope that
    // grew by more than its function did has new entries.
    let has_new_entries = after.scope_bytes > before.scope_bytes.saturating_add(growth)
        && after.readable_bytes >= before.readable_bytes;
    let is_same_code = has_new_entries || (old_code_bytes > 0 && old_code_bytes == new_code_bytes);
    if is_same_code && after.scope_bytes > 0 {
        let larger = before.scope_bytes.max(after.scope_bytes);
        (before.scope_bytes, after.scope_bytes) = (larger, larger);
    }
    (before, after)
}

impl Regression {
    fn lost_bytes(&self) -> f64 {
        let points = self.before.readable_percent() - self.after.readable_percent();
        points * self.before.scope_bytes as f64 / 100.0
    }
}

/// The names of the functions that the symbol table has, but no unit with variables describes.
pub fn undescribed_functions(info: &DebugInfo) -> HashSet<String> {
    let is_described = |address: u64| {
        let tree = info.unit_at(address).and_then(|unit| unit.tree().ok());
        tree.is_some_and(|tree| !tree.variables.is_empty() && tree.function_at(address).is_some())
    };
    let symbols = info
        .symbols()
        .iter()
        .filter(|symbol| !is_described(symbol.addresses.start));
    // The optimiser's copies have a suffix, as in `parse.llvm.1234`.
    let plain = |name: &str| name.split('.').next().unwrap_or_default().to_owned();
    let name = |name: &str| demangle(name.as_bytes()).unwrap_or_else(|| plain(name));
    symbols.map(|symbol| name(&symbol.name)).collect()
}
