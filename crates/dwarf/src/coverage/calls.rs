//! Where a function's frame is when it is not the innermost one: in its calls.

use std::borrow::Cow;
use std::ops::Range;

use crate::allowance::{Exceeded, Meter};
use crate::debug_info::Unit;
use crate::source::{ScopeKind, Tree};

/// The last byte of each call in a unit, in order. That is where a debugger looks up a calling frame.
pub struct Calls<'a>(Cow<'a, [u64]>);

impl Calls<'_> {
    pub fn of(unit: Unit, tree: &Tree, meter: &mut Meter) -> Result<Self, Exceeded> {
        let scopes = tree.scopes.iter();
        let functions = scopes.filter(|(_, scope)| scope.kind == ScopeKind::Function);
        let mut calls = Vec::new();
        for range in functions.flat_map(|(index, _)| tree.ranges(index)) {
            meter.spend(unit.info.code(range).map_or(0, <[u8]>::len))?;
            calls.extend(
                unit.info
                    .return_addresses(range)
                    .into_iter()
                    .map(|it| it.wrapping_sub(1)),
            );
        }
        calls.sort_unstable();
        calls.dedup();
        Ok(Self(calls.into()))
    }

    /// Those from the start of a scope to its end, which are far fewer to search for each of its variables.
    pub fn near(&self, scope: &[Range<u64>]) -> Calls<'_> {
        let start = scope.first().map_or(0, |first| first.start);
        let end = scope.iter().map(|part| part.end).max().unwrap_or(0);
        let rest = &self.0[self.0.partition_point(|&call| call < start)..];
        Calls(rest[..rest.partition_point(|&call| call < end)].into())
    }

    /// How many are both in `scope` and in `range`.
    pub fn count(&self, scope: &[Range<u64>], range: Range<u64>) -> u64 {
        let before = |address: u64| self.0.partition_point(|&call| call < address) as u64;
        let within = |part: &Range<u64>| {
            before(part.end.min(range.end)).saturating_sub(before(part.start.max(range.start)))
        };
        scope.iter().map(within).sum()
    }
}
