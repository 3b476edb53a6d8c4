//! Losses by pass: for one source, as saved, and ranked over many.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use dbgkeep_driver::compile::Role;
use dbgkeep_dwarf::{DebugInfo, is_standard_library};
use serde::{Deserialize, Serialize};

use super::attribute::Culprit;
use super::sample::Sample;
use crate::stock::Build;

const MAX_EXAMPLES: usize = 3;
/// How many of a pass's samples are tried as examples.
const MAX_CANDIDATES: usize = 40;

/// The contents of a file from `--save`.
#[derive(Debug, Serialize, Deserialize)]
pub struct Saved {
    pub version: u32,
    pub files: Vec<FileLosses>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FileLosses {
    pub source: String,
    /// The options that shape the code. With `source`, they tell one compile from another.
    pub options: Vec<String>,
    pub passes: Vec<Row>,
    pub unassigned: Total,
    pub variables: Vec<LostVariable>,
}

/// The command's JSON.
#[derive(Debug, Serialize)]
pub struct Ranking {
    /// The most bytes first, and last the row without a pass.
    pub passes: Vec<Row>,
    /// Where a variable has no location because it has no value yet, which is no loss.
    pub unassigned: Total,
    pub files: usize,
    /// The most bytes first.
    #[serde(skip)]
    pub variables: Vec<LostVariable>,
}

/// What one pass cost one variable of the source, over all its copies.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LostVariable {
    pub pass: Option<String>,
    pub name: String,
    /// The function that declares it.
    pub function: String,
    pub file: String,
    pub declared_line: u32,
    /// The line at which the most bytes are lost.
    pub line: u32,
    pub bytes: u64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Row {
    /// `None` for what cannot be attributed.
    pub pass: Option<String>,
    #[serde(flatten)]
    pub total: Total,
    pub examples: Vec<Example>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Total {
    /// Each inlined copy counts.
    pub variables: u64,
    pub bytes: u64,
}

/// A question for `why`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Example {
    pub file: String,
    pub line: u32,
    pub variable: String,
    /// The symbol of the machine function, for `--function`.
    pub function: String,
    pub bytes: u64,
}

impl Saved {
    pub const VERSION: u32 = 1;
}

impl FileLosses {
    /// `objects` are those that `why` would look at.
    pub(super) fn new<'s>(
        build: &Build,
        objects: &[&DebugInfo],
        blamed: impl Iterator<Item = (&'s Sample, Culprit)>,
    ) -> Self {
        let mut by_culprit: BTreeMap<Culprit, Vec<&Sample>> = BTreeMap::new();
        blamed.for_each(|(sample, culprit)| by_culprit.entry(culprit).or_default().push(sample));
        let unassigned = Total::of(&by_culprit.remove(&Culprit::Unassigned).unwrap_or_default());
        let lost = by_culprit.iter().flat_map(|(culprit, samples)| {
            (samples.iter()).map(move |sample| LostVariable::new(pass_of(culprit), sample))
        });
        let variables = LostVariable::summed(lost.collect());
        let row = |(culprit, samples): (Culprit, Vec<&Sample>)| Row {
            pass: pass_of(&culprit),
            total: Total::of(&samples),
            examples: examples(objects, samples),
        };
        Self {
            source: build
                .compile
                .directory
                .join(&build.source.path)
                .display()
                .to_string(),
            options: build
                .compile
                .words(&[Role::Other])
                .map(|word| word.to_string_lossy().into_owned())
                .collect(),
            passes: by_culprit.into_iter().map(row).collect(),
            unassigned,
            variables,
        }
    }
}

fn pass_of(culprit: &Culprit) -> Option<String> {
    match culprit {
        Culprit::Pass(pass) => Some(pass.clone()),
        _ => None,
    }
}

impl LostVariable {
    fn new(pass: Option<String>, sample: &Sample) -> Self {
        Self {
            pass,
            name: sample.variable.name.clone(),
            function: sample.function.clone(),
            file: sample.file.clone(),
            declared_line: sample.variable.declared_line,
            line: sample.variable.copy.line(),
            bytes: sample.bytes,
        }
    }

    /// One entry for each pass and variable, the most bytes first.
    fn summed(mut all: Vec<Self>) -> Vec<Self> {
        fn key(lost: &LostVariable) -> impl Ord {
            let place = (&lost.file, lost.declared_line, &lost.function);
            (&lost.pass, place, &lost.name)
        }
        all.sort_by(|a, b| key(a).cmp(&key(b)).then(b.bytes.cmp(&a.bytes)));
        all.dedup_by(|copy, kept| {
            let is_same = key(copy) == key(kept);
            if is_same {
                kept.bytes = kept.bytes.saturating_add(copy.bytes);
            }
            is_same
        });
        all.sort_by_key(|lost| Reverse(lost.bytes));
        all
    }
}

fn examples(objects: &[&DebugInfo], mut samples: Vec<&Sample>) -> Vec<Example> {
    samples.sort_by_cached_key(|sample| example_rank(&sample.file, sample.bytes));
    let mut seen = BTreeSet::new();
    let example = |sample: &Sample| {
        let function = sample.function_for_why(objects)?;
        seen.insert(sample.ids.1).then(|| Example {
            file: sample.file.clone(),
            line: sample.variable.copy.line(),
            variable: sample.variable.name.clone(),
            function,
            bytes: sample.bytes,
        })
    };
    let candidates = samples.into_iter().take(MAX_CANDIDATES);
    candidates.filter_map(example).take(MAX_EXAMPLES).collect()
}

/// The user's own code comes first, although inlined library code often loses more.
fn example_rank(file: &str, bytes: u64) -> (bool, Reverse<u64>) {
    (is_standard_library(file), Reverse(bytes))
}

impl Total {
    fn of(samples: &[&Sample]) -> Self {
        Self {
            variables: samples
                .iter()
                .map(|sample| sample.ids)
                .collect::<BTreeSet<_>>()
                .len() as u64,
            bytes: samples.iter().map(|sample| sample.bytes).sum(),
        }
    }

    pub fn add(&mut self, other: Self) {
        self.variables = self.variables.saturating_add(other.variables);
        self.bytes = self.bytes.saturating_add(other.bytes);
    }
}

impl Ranking {
    /// A compile that is given twice counts once, with its later result.
    pub fn of(files: &[FileLosses]) -> Self {
        let files: BTreeMap<_, _> = files
            .iter()
            .map(|file| ((&file.source, &file.options), file))
            .collect();
        let mut rows = BTreeMap::from([(None, Row::default())]);
        let mut unassigned = Total::default();
        for file in files.values() {
            unassigned.add(file.unassigned);
            for part in &file.passes {
                let row = rows.entry(part.pass.clone()).or_default();
                row.pass.clone_from(&part.pass);
                row.total.add(part.total);
                row.examples.extend_from_slice(&part.examples);
                (row.examples).sort_by_key(|example| example_rank(&example.file, example.bytes));
                row.examples.truncate(MAX_EXAMPLES);
            }
        }
        let mut passes: Vec<_> = rows.into_values().collect();
        passes.sort_by_key(|row| (row.pass.is_none(), Reverse(row.total.bytes)));
        let variables = files.values().flat_map(|file| &file.variables);
        Self {
            passes,
            unassigned,
            files: files.len(),
            variables: LostVariable::summed(variables.cloned().collect()),
        }
    }
}
