//! A stored measurement, and what has got worse since.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Bytes, Coverage};

pub const BASELINE_VERSION: u32 = 1;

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

/// A file's name, a function and a variable. Folders and lines change between checkouts.
type Key<'a> = (&'a str, &'a str, &'a str);

impl From<Coverage> for Baseline {
    fn from(coverage: Coverage) -> Self {
        Self {
            version: BASELINE_VERSION,
            coverage,
        }
    }
}

impl Coverage {
    /// The variables whose readable share fell by more than `tolerance` percentage points,
    /// the largest loss first. A function that is gone has lost nothing.
    pub fn regressions_since(&self, baseline: &Self, tolerance: f64) -> Vec<Regression> {
        let now = self.by_variable();
        let mut regressions = Vec::new();
        for (key @ (file, function, variable), (before, ..)) in baseline.by_variable() {
            let sibling = now.range((file, function, "")..).next();
            let sibling = sibling.filter(|(other, _)| (other.0, other.1) == (file, function));
            let gone = sibling.map(|(_, &(_, file, line))| (Bytes::default(), file, line));
            if let Some((after, file, line)) = now.get(&key).copied().or(gone)
                && before.readable_percent() - after.readable_percent() > tolerance
            {
                regressions.push(Regression {
                    function: function.to_owned(),
                    variable: variable.to_owned(),
                    file: file.to_owned(),
                    line,
                    before,
                    after,
                });
            }
        }
        regressions.sort_by(|a, b| b.lost_bytes().total_cmp(&a.lost_bytes()));
        regressions
    }

    fn by_variable(&self) -> BTreeMap<Key<'_>, (Bytes, &str, u32)> {
        let mut all = BTreeMap::new();
        for function in &self.functions {
            let file_name = function.file.rsplit('/').next().unwrap_or_default();
            for variable in &function.variables {
                let first = (Bytes::default(), &*function.file, variable.line);
                let key = (file_name, &*function.name, &*variable.name);
                all.entry(key).or_insert(first).0 += variable.bytes;
            }
        }
        all
    }
}

impl Regression {
    fn lost_bytes(&self) -> f64 {
        let points = self.before.readable_percent() - self.after.readable_percent();
        points * self.before.scope_bytes as f64 / 100.0
    }
}
