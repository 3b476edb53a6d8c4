//! Vets a variable's list of locations, range by range.

use std::ops::Range;

use dbgkeep_dwarf::edit::{
    Address, Expression, Function, LocationList, NewLocation, Variable, VariableEntry,
};

use super::Cut;
use super::calls::{CallKind, Calls};
use super::location::{Subject, Vetted};
use crate::expression::{operations, plain_register};

/// `None` leaves the variable as the compiler wrote it.
pub fn vet(
    function: &Function,
    calls: &Calls,
    variable: &Variable,
    subject: &Subject,
    proposal: Option<NewLocation>,
    cuts: &mut Vec<Cut>,
) -> Option<NewLocation> {
    let scope = &function.scopes[variable.scope].ranges;
    let hull = scope
        .first()
        .zip(scope.last())
        .map(|(first, last)| first.start..last.end)?;
    let is_in_scope = |at: Address| {
        scope[..scope.partition_point(|it| it.start <= at)]
            .last()
            .is_some_and(|it| at < it.end)
    };
    // A location that holds everywhere has the range of the whole function.
    let bounded = |list: &LocationList| match &list[..] {
        [(range, only)] if *range == function.code => vec![(hull.clone(), only.clone())],
        _ => list.clone(),
    };
    let original = bounded(&variable.locations);
    let proposed = proposal
        .as_ref()
        .map_or(original.clone(), |it| bounded(&it.list));
    let mut list = LocationList::new();
    for (range, location, compilers) in beside(&proposed, &original) {
        let mut add = |range: Range<Address>, vetted: &Vetted| {
            cuts.extend(
                vetted
                    .objection
                    .filter(|_| !range.is_empty())
                    .map(|objection| Cut {
                        variable: variable.entry,
                        range: range.clone(),
                        objection,
                        had_location: compilers.is_some(),
                        has_location: !vetted.location.bytes.is_empty(),
                    }),
            );
            push(&mut list, range, &vetted.location);
        };
        let (usual, mut start) = (subject.vet(location, compilers, None), range.start);
        // A location that lasts through calls must not cost time for each of them.
        let kinds = [CallKind::Ordinary, CallKind::Tail].into_iter();
        let during = (kinds.filter(|&kind| !calls.within(kind, &range).is_empty()))
            .map(|kind| (kind, subject.vet(location, compilers, Some(kind))));
        let during: Vec<_> = during.filter(|it| it.1 != usual).collect();
        let mut last_bytes = Vec::new();
        for (kind, vetted) in &during {
            let own = calls.within(*kind, &range).iter();
            last_bytes.extend(own.filter(|&&it| is_in_scope(it)).map(|&it| (it, vetted)));
        }
        last_bytes.sort_by_key(|it| it.0);
        for (last_byte, vetted) in last_bytes {
            add(start..last_byte, &usual);
            add(last_byte..last_byte + 1, vetted);
            start = last_byte + 1;
        }
        add(start..range.end, &usual);
    }
    // A list may reach beyond its scope, and gdb would find `x@entry` there.
    if is_inlined_parameter(function, variable) && !is_in_scope(function.code.start) {
        list.retain_mut(|(range, _)| {
            range.start = if range.start == function.code.start {
                hull.start
            } else {
                range.start
            };
            !range.is_empty()
        });
    }
    hide_entry_value(function, variable, subject, &mut list);
    let uniform = uniform(&list, scope);
    let needs_list = uniform.is_some_and(|it| has_false_entry_value(function, variable, it));
    let had_list = original == variable.locations && hull != function.code;
    // An entry that we add may be the target of an implicit pointer, even without a location.
    let is_added = proposal.is_some() && !matches!(variable.entry, VariableEntry::Present(_));
    // Without even an empty list, gdb looks for an enum's tag at address 0 and reports an error.
    let needs_empty_list = original.is_empty() && subject.has_tag();
    if list == original && (had_list || !needs_list) && !is_added && !needs_empty_list {
        return None;
    }
    // A lone address would make it a static variable to a debugger.
    let uniform =
        uniform.filter(|it| !needs_list && it.bytes.first() != Some(&gimli::DW_OP_addr.0));
    Some(NewLocation {
        variable: variable.entry,
        base: function.code.start,
        is_uniform: uniform.is_some(),
        list: uniform.map_or_else(
            || list.clone(),
            |it| vec![(function.code.clone(), it.clone())],
        ),
    })
}

/// For `x@entry`, gdb looks up the location at the first address of the *machine* function. If that
/// is a register or a slot, it asks the function's caller for it, also for an inlined parameter.
fn has_false_entry_value(function: &Function, variable: &Variable, location: &Expression) -> bool {
    is_inlined_parameter(function, variable)
        && (plain_register(&location.bytes).is_some() || is_plain_slot(location))
}

fn is_plain_slot(location: &Expression) -> bool {
    let all: Vec<_> = operations(&location.bytes).collect();
    matches!(all[..], [Some((gimli::Operation::FrameOffset { .. }, _))])
}

/// Where inlined code starts the machine function, the location at that address gets a form in which gdb
/// sees no register or slot. It would evaluate the caller's value in the wrong frame.
fn hide_entry_value(
    function: &Function,
    variable: &Variable,
    subject: &Subject,
    list: &mut LocationList,
) {
    let start = function.code.start;
    let Some((range, location)) = (list.first_mut())
        .filter(|it| it.0.start == start && has_false_entry_value(function, variable, &it.1))
    else {
        return;
    };
    let mut restated = location.clone();
    match (plain_register(&location.bytes), subject.size_bytes) {
        (None, _) => _ = restated.op(gimli::DW_OP_plus_uconst).unsigned(0),
        (Some(_), Some(bytes)) => _ = restated.op(gimli::DW_OP_piece).unsigned(bytes),
        (Some(_), None) => restated = Expression::default(),
    }
    range.start = start + 1;
    list.insert(0, (start..start + 1, restated));
    list.retain(|it| !it.0.is_empty() && !it.1.bytes.is_empty());
}

fn is_inlined_parameter(function: &Function, variable: &Variable) -> bool {
    variable.is_parameter && function.scopes[variable.scope].inlined.is_some()
}

/// The one location that holds in all of a scope.
fn uniform<'a>(list: &'a LocationList, scope: &[Range<Address>]) -> Option<&'a Expression> {
    let covering = |range: &Range<Address>| {
        let latest = list[..list.partition_point(|it| it.0.start <= range.start)].last()?;
        (range.end <= latest.0.end).then_some(&latest.1)
    };
    let first = covering(scope.first()?)?;
    (scope.iter().all(|it| covering(it) == Some(first))).then_some(first)
}

/// Cuts the ranges of `list` where those of `other` begin and end, and gives both locations of each.
fn beside<'a>(
    list: &'a LocationList,
    other: &'a LocationList,
) -> Vec<(Range<Address>, &'a Expression, Option<&'a Expression>)> {
    let mut found = Vec::new();
    for (range, location) in list {
        let mut start = range.start;
        let rest = &other[other.partition_point(|it| it.0.end <= start)..];
        for (theirs, expression) in rest.iter().take_while(|it| it.0.start < range.end) {
            let shared_start = theirs.start.max(start);
            let shared = shared_start..theirs.end.min(range.end).max(shared_start);
            found.push((start..shared.start, location, None));
            start = shared.end;
            found.push((shared, location, Some(expression)));
        }
        found.push((start..range.end, location, None));
    }
    found.retain(|it| !it.0.is_empty());
    found
}

fn push(list: &mut LocationList, range: Range<Address>, location: &Expression) {
    match list.last_mut() {
        _ if range.is_empty() || location.bytes.is_empty() => {}
        Some(last) if last.0.end == range.start && last.1 == *location => last.0.end = range.end,
        _ => list.push((range, location.clone())),
    }
}
