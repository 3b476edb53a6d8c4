//! Compares the variables of one frame in the two builds, scalar by scalar.

use dbgkeep_dwarf::{Part, ReadError, Reading};

use super::stability::Stability;
use crate::validate::commands::Sight;
use crate::validate::plan::{Source, View, Watched};
use crate::validate::record::{Past, Scalar, Snapshot, Value};
use crate::validate::report::{Excuse, Fault, Report, Shown};
use crate::validate::result::{Subject, Verdict};

/// Fusing a multiplication with an addition changes the last digits of a result.
const ROUNDING_UNITS: f64 = 16.0;
const LOWEST_FIXED_ADDRESS: u128 = 0x20_0000;

/// One frame in each of the three runs.
#[derive(Clone, Copy)]
pub struct Frames<'r, 'a> {
    pub tested: &'r Snapshot<'a>,
    pub reference: Past<'r, 'a>,
    pub again: &'r Snapshot<'a>,
}

pub struct Comparison<'r> {
    /// The reference's variable.
    pub source: &'r Source,
    expected: &'r Value,
    /// The tested build's, and its value, if it has the variable.
    pub shown: Option<(&'r Source, &'r Value)>,
    has_agreeing: bool,
    has_missing: bool,
    pub differences: Vec<Difference<'r>>,
    /// Why the first scalar that was left out was.
    excuse: Option<Excuse>,
}

#[derive(Clone, Copy)]
pub struct Difference<'r> {
    pub scalar: Scalar<'r>,
    /// As [`Scalar::of`] gives it.
    pub shown: Shown,
    pub expected: u128,
}

impl<'r, 'a> Frames<'r, 'a> {
    /// Leaves the differences that nothing in the frame itself accounts for.
    pub fn compare(self, stability: &Stability) -> impl Iterator<Item = Comparison<'r>> {
        let now = self.reference.now;
        (now.view.watched().iter().zip(&now.values)).filter_map(move |(watched, expected)| {
            let mut comparison = self.compare_one(watched, expected)?;
            comparison.excuse_differences(|_, difference| self.excuse(stability, difference));
            Some(comparison)
        })
    }

    /// `None` if there is nothing to compare.
    fn compare_one(self, watched: &'r Watched, expected: &'r Value) -> Option<Comparison<'r>> {
        let source = &*watched.source;
        expected.reading.contents()?;
        let repeated = self.again.value(source)?;
        let shown = match self.tested.view.position(source.key) {
            Some(index) => {
                let own = &*self.tested.view.watched()[index].source;
                // Otherwise the stops lie in different blocks, and the name means another variable.
                own.corresponds_to(source).then_some(())?;
                Some((own, &*self.tested.values[index]))
            }
            None if source.subject() == Subject::Variable && !self.tested.view.is_crowded() => None,
            None => return None,
        };
        let reading = shown.map(|(_, value)| &value.reading);
        // A pointer that is missing or wild is the pointer's own fault.
        if source.subject() == Subject::Pointee {
            reading?.contents()?;
        }
        let mut comparison = Comparison {
            source,
            expected,
            shown,
            has_agreeing: false,
            has_missing: false,
            differences: Vec::new(),
            excuse: None,
        };
        if !self.reference.is_past_declaration(source) {
            comparison.excuse = Some(Excuse::Uninitialized);
        } else if let Some(&Reading::Error(error)) = reading {
            comparison.add_error(error);
        } else if watched.is_stale_copy {
            comparison.excuse = Some(Excuse::FaultyReference);
        } else if !comparison.agrees_wholly(repeated) {
            Scalar::all_of(source).for_each(|it| comparison.add(it, repeated, self.reference));
        }
        Some(comparison)
    }

    fn excuse(self, stability: &Stability, difference: Difference) -> Option<Excuse> {
        let scalar = difference.scalar;
        let is_initialized = match scalar.source.subject() {
            Subject::Pointee => (self.reference)
                .is_pointee_initialized(scalar, || stability.was_ever_uninitialized(scalar)),
            _ => self.reference.is_initialized(scalar),
        };
        // Randomisation gives away other addresses, but not those of a program at a fixed one.
        let is_in = |view: &View, value: u128| {
            let section = || view.module.info.section_offset(value as u64);
            scalar.part.size_bits == 64 && value >= LOWEST_FIXED_ADDRESS && section().is_some()
        };
        match difference.shown {
            _ if !is_initialized => Some(Excuse::Uninitialized),
            Shown::Error(ReadError::NoVariant) | Shown::Value(_)
                if stability.is_unstable(scalar) =>
            {
                Some(Excuse::Unstable)
            }
            Shown::Value(shown) => (is_in(&self.tested.view, shown)
                && is_in(&self.reference.now.view, difference.expected))
            .then_some(Excuse::Address),
            Shown::Error(_) => None,
        }
    }
}

impl<'r> Comparison<'r> {
    /// Drops the differences that are no fault of the debug info.
    pub fn excuse_differences(
        &mut self,
        mut excuse: impl FnMut(&Self, Difference) -> Option<Excuse>,
    ) {
        let mut differences = std::mem::take(&mut self.differences);
        differences.retain(|&difference| {
            let excuse = excuse(self, difference);
            self.excuse = self.excuse.or(excuse);
            excuse.is_none()
        });
        self.differences = differences;
    }

    /// Whether the scalars that show the expected value would also do so at another stop of the
    /// reference. If not, the tested build is not at that one.
    pub fn is_consistent_with(&self, other: Option<&Snapshot>) -> bool {
        let Some((_, shown)) = self.shown.filter(|_| self.has_agreeing) else {
            return true;
        };
        let other = other.and_then(|frame| frame.value(self.source));
        other.is_some_and(|other| {
            std::ptr::eq(&**other, self.expected)
                || Scalar::all_of(self.source).all(|scalar| {
                    let expected = scalar.of(self.expected);
                    expected.is_none()
                        || scalar.of(other) == expected
                        || scalar.of(shown) != expected
                })
        })
    }

    pub fn is_in_memory(&self) -> bool {
        let contents = self.shown.and_then(|(_, value)| value.reading.contents());
        contents.is_some_and(|contents| contents.is_in_memory())
    }

    pub fn report<'a>(&self, sight: Sight<'r, 'a>, report: &mut Report<'r, 'a>) {
        let mut wrong = Vec::new();
        for difference in &self.differences {
            let bits = self.shown.and_then(|(_, it)| difference.scalar.bits_of(it));
            let fault = Fault::Value {
                source: self.source,
                part: difference.scalar.part,
                shown: bits.map_or(difference.shown, Shown::Value),
                expected: difference.expected,
            };
            wrong.extend(
                report
                    .add_fault(sight, fault)
                    .then_some(difference.scalar.part.offset_bits),
            );
            // An error is about the whole variable.
            if bits.is_none() {
                break;
            }
        }
        let verdict = match (self.has_agreeing, self.has_missing) {
            _ if !wrong.is_empty() => Ok(Verdict::Wrong),
            _ if !self.differences.is_empty() => Err(Excuse::Unstable),
            // The value may be that of another call, and so is neither right nor missing.
            _ if sight.is_calling() && matches!(self.excuse, Some(Excuse::Unsettled)) => {
                Err(Excuse::Unsettled)
            }
            (true, false) => Ok(Verdict::Right),
            (true, true) => Ok(Verdict::Partial),
            (false, true) => Ok(Verdict::Missing),
            (false, false) => Err(self.excuse.unwrap_or(Excuse::Address)),
        };
        let aborts = (self.shown).is_some_and(|(own, value)| own.aborts_gdb_13(&value.reading));
        if aborts {
            report.add_fault(sight, Fault::Abort(self.source));
        }
        let shown = self.shown.map(|it| it.1);
        report.add_sample(sight, self.source, (shown, wrong), verdict, aborts);
    }

    /// The common case, which needs no look at each scalar.
    fn agrees_wholly(&mut self, repeated: &Value) -> bool {
        let (source, expected) = (self.source, self.expected);
        let is_alike = expected.is_alike(repeated, source)
            && (self.shown).is_some_and(|(_, shown)| expected.is_alike(shown, source));
        let is_evidence = |it: Scalar| it.of(expected).is_some_and(|value| !it.is_address(value));
        self.has_agreeing = is_alike && Scalar::all_of(source).any(is_evidence);
        is_alike
    }

    fn add_error(&mut self, error: ReadError) {
        for scalar in Scalar::all_of(self.source) {
            self.differences
                .extend(scalar.of(self.expected).map(|expected| Difference {
                    scalar,
                    shown: Shown::Error(error),
                    expected,
                }));
        }
    }

    fn add(&mut self, scalar: Scalar<'r>, repeated: &Value, reference: Past) {
        let Some(expected) = scalar.of(self.expected) else {
            return;
        };
        let again = scalar.of(repeated);
        if again != Some(expected) {
            let is_filler = again.is_some_and(|again| scalar.is_filler(expected, again));
            self.excuse.get_or_insert_with(|| {
                match is_filler || !reference.is_initialized(scalar) {
                    true => Excuse::Uninitialized,
                    false => Excuse::Unstable,
                }
            });
            return;
        }
        let value = self.shown.map(|(_, value)| value);
        let shown = match value.and_then(|value| scalar.of(value)) {
            Some(shown) if is_same(scalar.part, shown, expected) => {
                self.has_agreeing |= !scalar.is_address(shown);
                return;
            }
            Some(shown) => Shown::Value(shown),
            None if value.is_some_and(|it| scalar.is_invalid_tag(it)) => {
                Shown::Error(ReadError::NoVariant)
            }
            None => return self.has_missing = true,
        };
        self.differences.push(Difference {
            scalar,
            shown,
            expected,
        });
    }
}

fn is_same(part: &Part, shown: u128, expected: u128) -> bool {
    let is_close = || {
        let (a, b) = part.as_float(shown).zip(part.as_float(expected))?;
        let unit = match part.size_bits {
            32 => f32::EPSILON.into(),
            _ => f64::EPSILON,
        };
        let tolerance = ROUNDING_UNITS * unit * a.abs().min(b.abs());
        Some((a - b).abs() <= tolerance || (a.is_nan() && b.is_nan()))
    };
    shown == expected || is_close() == Some(true)
}
