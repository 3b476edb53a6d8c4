//! Compares one variable at one pair of stops, scalar by scalar.

use dbgkeep_dwarf::{Part, Reading};

use crate::validate::history::{Moment, Scalar};
use crate::validate::plan::{Source, is_data};
use crate::validate::report::Excuse;

/// Fusing a multiplication with an addition changes the last digits of a result.
const ROUNDING_UNITS: f64 = 16.0;

pub struct Comparison<'r, 'a> {
    /// The reference's variable.
    pub source: &'r Source,
    pub tested: Moment<'r, 'a>,
    pub reference: Moment<'r, 'a>,
    shown: &'r Reading,
    pub is_in_memory: bool,
    pub has_agreeing: bool,
    pub has_missing: bool,
    pub differences: Vec<Difference<'r>>,
    /// Why the first scalar that was left out was.
    pub excuse: Option<Excuse>,
}

pub struct Difference<'r> {
    pub scalar: Scalar<'r>,
    pub shown: Shown,
    pub expected: u128,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shown {
    Value(u128),
    BadAddress(u64),
}

/// `again` is the same stop in the reference's second run. `None` if there is nothing to compare.
pub fn compare<'r, 'a>(
    source: &'r Source,
    tested: Moment<'r, 'a>,
    reference: Moment<'r, 'a>,
    again: Moment,
) -> Option<Comparison<'r, 'a>> {
    let expected = reference.step().reading(source)?;
    let repeated = again.step().reading(source)?;
    let mut named = tested.step().view.watched().iter();
    let shown = match named.find(|watched| watched.source.name == source.name) {
        Some(same) if same.source.corresponds_to(source) => tested.step().reading(&same.source)?,
        // The two stops lie in different blocks of the line, and the name means another variable.
        Some(_) => return None,
        None => &Reading::OptimizedOut,
    };
    let mut comparison = Comparison {
        source,
        tested,
        reference,
        shown,
        is_in_memory: shown.contents().is_some_and(|value| value.is_in_memory()),
        has_agreeing: false,
        has_missing: false,
        differences: Vec::new(),
        excuse: None,
    };
    if source.size_bytes > 0 && !reference.is_past_declaration(source) {
        comparison.excuse = Some(Excuse::Uninitialized);
        return Some(comparison);
    }
    for scalar in scalars(source) {
        let first = scalar.of(expected);
        match first.filter(|_| first == scalar.of(repeated)) {
            Some(value) => comparison.add(scalar, value),
            None if first.is_none() || comparison.excuse.is_some() => {}
            None if reference.is_initialized(scalar) => comparison.excuse = Some(Excuse::Unstable),
            None => comparison.excuse = Some(Excuse::Uninitialized),
        }
    }
    (!source.layout.parts.is_empty()).then_some(comparison)
}

impl<'r> Comparison<'r, '_> {
    pub fn frame(&self) -> usize {
        self.tested.step().depth
    }

    /// The scalars that show the expected value, with that value.
    pub fn agreeing(&self) -> impl Iterator<Item = (Scalar<'r>, u128)> {
        let candidates = scalars(self.source).filter(|_| self.has_agreeing);
        candidates.filter_map(|scalar| {
            let shown = scalar.of(self.shown)?;
            (scalar.at(self.reference.step()) == Some(shown)).then_some((scalar, shown))
        })
    }

    fn add(&mut self, scalar: Scalar<'r>, expected: u128) {
        let shown = match (self.shown, scalar.of(self.shown)) {
            (_, Some(shown)) if is_same(scalar.part, shown, expected) => {
                self.has_agreeing = true;
                return;
            }
            (_, Some(shown)) => Shown::Value(shown),
            (Reading::BadAddress(address), _) => Shown::BadAddress(*address),
            _ => {
                self.has_missing = true;
                return;
            }
        };
        self.differences.push(Difference {
            scalar,
            shown,
            expected,
        });
    }
}

fn scalars(source: &Source) -> impl Iterator<Item = Scalar<'_>> {
    (source.layout.parts.iter())
        .filter(|part| is_data(part))
        .map(move |part| Scalar { source, part })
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
