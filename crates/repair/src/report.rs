//! What a repair is asked for, and what it says about its work.

use std::ops::Range;

use dbgkeep_dwarf::edit::{Address, Function, Variable, VariableEntry};
use serde::{Deserialize, Serialize};

use crate::vet::{Cut, Objection};

#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// The name of the variables whose locations are to be explained.
    pub explain: Option<String>,
    /// Kinds of evidence that are left unused, to measure what they gain.
    pub without: EvidenceSet,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Report {
    pub stats: Stats,
    pub skipped: Vec<Skipped>,
    #[serde(skip)]
    pub explanations: Vec<Explanation>,
}

/// What a repair did. Bytes are those of code, summed over variables.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Stats {
    pub functions: usize,
    /// Functions whose source could not be related to their code.
    pub skipped_functions: usize,
    pub variables: usize,
    /// Where a variable, or a part of one, had no location.
    pub gained_bytes: u64,
    /// Where the compiler's location gave another value than the source, and ours took its place.
    pub corrected_bytes: u64,
    /// The same, where there was none to take its place.
    pub withdrawn_bytes: u64,
    pub call_values: usize,
    /// Of the bytes that were gained or corrected, those whose proof uses each of [`Evidence::ALL`].
    pub bytes_by_evidence: [u64; Evidence::ALL.len()],
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Skipped {
    /// Its symbol.
    pub function: String,
    pub obstacle: Obstacle,
}

/// Why a function's variables get no new locations.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Obstacle {
    /// Some of its instructions or jumps cannot be accounted for.
    UnknownCode,
    SeveralRanges,
    /// The IR has no function of its symbol, as for a clone that the optimiser made.
    NoSource,
    TooLarge,
    /// Its recursion may have become a loop, and it is passed a struct on the stack.
    RecursionBecameLoop,
    /// It calls `setjmp` or the like, so control can enter it where the code shows no edge.
    ReturnsTwice,
    /// It has or calls a function with a convention other than C's.
    CallingConvention,
}

/// What a fact follows from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Evidence {
    /// Where an argument is when the function is entered.
    Entry,
    /// An argument or the result of a matched call, or the value that is returned.
    Call,
    /// The address or the value of a matched load or store.
    Access,
    /// The only way that the source can have taken between two landmarks.
    Path,
    /// It holds on every edge into a block.
    Join,
    /// It holds when a loop is entered, and each iteration keeps it so.
    Induction,
    /// The source's own branches restate the value.
    Condition,
    /// Memory still holds what the source loaded from it.
    Memory,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct EvidenceSet(u8);

/// One copy of a variable, through all of its scope.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Explanation {
    pub function: String,
    /// The function that declares it, if that was inlined.
    pub inlined: Option<String>,
    pub line: u32,
    pub spans: Vec<Span>,
    /// Why there are none.
    pub obstacle: Option<Obstacle>,
    /// What was then done to the spans' locations, for the sake of debuggers.
    pub restatements: Vec<Restatement>,
    variable: VariableEntry,
    start: Address,
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Restatement {
    /// Offsets from the start of the function.
    pub offsets: Range<u64>,
    pub objection: Objection,
    /// Whether anything is left.
    pub has_location: bool,
}

/// Neighbouring instructions with one verdict.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Span {
    /// Offsets from the start of the function.
    pub offsets: Range<u64>,
    /// The lines of its instructions, in the order in which they first come.
    pub lines: Vec<u32>,
    pub verdict: Verdict,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// The compiler's location, which the checker has proved too.
    Confirmed,
    /// The compiler's location, which is neither proved nor refuted.
    Kept,
    /// The parts that we locate, where the compiler had nothing or something unproved.
    Proved(Vec<ProvedPart>),
    /// The compiler's location gives another value than the source.
    Refuted,
    /// It points at a variable which has no address, and is shown through that.
    ImplicitPointer,
    Missing(Gap),
}

#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ProvedPart {
    pub offset_bytes: i64,
    /// Over the source's unknowns.
    pub value: String,
    /// Over registers and memory.
    pub formula: String,
    pub rests_on: EvidenceSet,
    /// Each after its premises.
    pub steps: Vec<ProofStep>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ProofStep {
    pub evidence: Evidence,
    /// The two sides of the equality.
    pub source: String,
    pub machine: String,
    /// Where it was shown, as an offset from the start of the function.
    pub offset: u64,
}

/// Why a variable has no location.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gap {
    /// The instruction stands for no one place of the source.
    NoPosition,
    /// The source gives it no value here that we follow.
    NoValue,
    /// No anchor ties its value to anything in the code.
    Unrelated,
    /// The code had its value, and nothing holds it any more.
    Overwritten,
    /// DWARF cannot express the formula.
    Inexpressible,
    /// It is a pointer, and the code has not yet stored what the source has behind it.
    StalePointee,
}

impl Options {
    pub(crate) fn explains(&self, name: &[u8]) -> bool {
        self.explain
            .as_ref()
            .is_some_and(|it| it.as_bytes() == name)
    }
}

impl Report {
    pub(crate) fn note_cut(&mut self, cut: &Cut) {
        let (stats, bytes) = (&mut self.stats, cut.range.end - cut.range.start);
        match (cut.has_location, cut.had_location) {
            (true, _) => {}
            (false, true) => stats.withdrawn_bytes += bytes,
            (false, false) => stats.gained_bytes = stats.gained_bytes.saturating_sub(bytes),
        }
        for explanation in self
            .explanations
            .iter_mut()
            .filter(|it| it.variable == cut.variable)
        {
            explanation.restatements.push(Restatement {
                offsets: cut.range.start - explanation.start..cut.range.end - explanation.start,
                objection: cut.objection,
                has_location: cut.has_location,
            });
        }
    }
}

impl Skipped {
    pub(crate) fn new(symbol: &[u8], obstacle: Obstacle) -> Self {
        let function = String::from_utf8_lossy(symbol).into_owned();
        Self { function, obstacle }
    }
}

impl Explanation {
    pub(crate) fn new(function: &Function, variable: &Variable) -> Self {
        let text = |name: &[u8]| String::from_utf8_lossy(name).into_owned();
        let mut scopes =
            std::iter::successors(Some(variable.scope), |&it| function.scopes[it].parent);
        Self {
            function: text(&function.linkage_name),
            inlined: scopes
                .find_map(|it| Some(text(&function.scopes[it].inlined.as_ref()?.linkage_name))),
            line: variable.line,
            spans: Vec::new(),
            obstacle: None,
            restatements: Vec::new(),
            variable: variable.entry,
            start: function.code.start,
        }
    }

    pub(crate) fn skipped(function: &Function, variable: &Variable, obstacle: Obstacle) -> Self {
        Self {
            obstacle: Some(obstacle),
            ..Self::new(function, variable)
        }
    }

    /// Joins it to the last span where their verdicts are the same.
    pub(crate) fn push(&mut self, span: Span) {
        match self.spans.last_mut() {
            _ if span.offsets.is_empty() => {}
            Some(last)
                if last.offsets.end == span.offsets.start && last.verdict == span.verdict =>
            {
                last.offsets.end = span.offsets.end;
                let new: Vec<_> = span
                    .lines
                    .into_iter()
                    .filter(|it| !last.lines.contains(it))
                    .collect();
                last.lines.extend(new);
            }
            _ => self.spans.push(span),
        }
    }
}

impl Evidence {
    pub const ALL: [Self; 8] = [
        Self::Entry,
        Self::Call,
        Self::Access,
        Self::Path,
        Self::Join,
        Self::Induction,
        Self::Condition,
        Self::Memory,
    ];
}

impl EvidenceSet {
    pub fn with(self, evidence: Evidence) -> Self {
        Self(self.0 | 1 << evidence as u8)
    }

    pub fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn contains(self, evidence: Evidence) -> bool {
        self.with(evidence) == self
    }
}

impl std::ops::AddAssign for Stats {
    fn add_assign(&mut self, other: Self) {
        self.functions += other.functions;
        self.skipped_functions += other.skipped_functions;
        self.variables += other.variables;
        self.gained_bytes += other.gained_bytes;
        self.corrected_bytes += other.corrected_bytes;
        self.withdrawn_bytes += other.withdrawn_bytes;
        self.call_values += other.call_values;
        for (total, more) in self
            .bytes_by_evidence
            .iter_mut()
            .zip(other.bytes_by_evidence)
        {
            *total += more;
        }
    }
}

impl std::ops::AddAssign for Report {
    fn add_assign(&mut self, other: Self) {
        self.stats += other.stats;
        self.skipped.extend(other.skipped);
        self.explanations.extend(other.explanations);
    }
}
