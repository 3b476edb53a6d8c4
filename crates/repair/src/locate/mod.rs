//! Turns the facts about a function into new locations and call-site values.

mod accesses;
mod calls;
mod emit;
mod list;
mod memory;
mod pieces;
mod pointers;
mod solve;
mod variable;

use std::collections::BTreeSet;
use std::ops::Range;

use dbgkeep_dwarf::edit::{Address, EntryId, LocationList, NewLocation, SectionId};
use hashbrown::{HashMap, HashSet};

use self::accesses::Accesses;
use self::calls::CallRepair;
use self::solve::Formula;
use self::variable::{Change, Memo, When};
use crate::analysis::{Analysis, Site, Track};
use crate::flow::State;
use crate::machine::Link;
use crate::passing::for_inlined_code;
use crate::relate::{Facts, relate};
use crate::term::{Leaf, Term, Terms};
use crate::{Stats, stock};

/// A linker that collects garbage all but never drops these; one for a single symbol it often does.
const SHARED_SECTIONS: [&[u8]; 5] = [b".text", b".data", b".bss", b".rodata", b".data.rel.ro"];

pub struct FunctionRepair {
    pub start: Address,
    pub has_source: bool,
    /// Only this object can name it.
    pub is_local: bool,
    pub locations: Vec<NewLocation>,
    pub calls: Vec<CallRepair>,
    pub now_describes_calls: Option<EntryId>,
    /// The registers whose values at entry some expression needs.
    pub entry_registers: BTreeSet<u8>,
    /// The registers that hold the caller's values all through the function.
    pub untouched_registers: Vec<u8>,
    pub stats: Stats,
}

struct Locator<'a, 't> {
    analysis: &'a Analysis<'a>,
    terms: &'t mut Terms,
    facts: Vec<Facts>,
    memo: Memo,
    /// The sections that the code refers to.
    sections: HashSet<SectionId>,
    accesses: Accesses,
    /// What the path to a site makes of a value.
    implied: HashMap<(Site, Term), Option<Term>>,
    stats: Stats,
}

pub fn repair(terms: &mut Terms, analysis: &Analysis) -> FunctionRepair {
    let function = analysis.function;
    let tracks: Vec<_> = function
        .variables
        .iter()
        .map(|it| analysis.track(terms, it))
        .collect();
    let mut locator = Locator::new(terms, analysis, &tracks);
    let mut lists: Vec<_> = tracks.iter().map(|track| locator.list(track)).collect();
    locator.point_at_variables(&tracks, &mut lists);
    let calls = (0..analysis.code.instructions.len()).filter(|&index| analysis.is_call(index));
    let calls: Vec<_> = calls
        .filter_map(|index| locator.describe_call(index))
        .collect();

    let arguments = calls
        .iter()
        .flat_map(|it| &it.site.arguments)
        .map(|it| &it.value);
    let expressions = lists.iter().flatten().map(|it| &it.1).chain(arguments);
    let entry_registers = expressions
        .flat_map(|it| stock::entry_registers(&it.bytes))
        .collect();
    let changed = tracks
        .iter()
        .zip(lists)
        .filter(|(track, list)| track.variable.locations != *list);
    let locations: Vec<_> = changed
        .map(|(track, list)| new_location(analysis, track, list))
        .collect();
    FunctionRepair {
        start: function.code.start,
        has_source: analysis.source.is_some(),
        is_local: analysis
            .program
            .object
            .function(Link::Defined(function.code.start))
            .is_some_and(|it| it.is_local()),
        untouched_registers: analysis.machine.untouched_registers(locator.terms),
        stats: Stats {
            variables: locations.len(),
            ..locator.stats
        },
        locations,
        now_describes_calls: (!function.describes_calls).then_some(function.entry),
        calls,
        entry_registers,
    }
}

fn new_location(analysis: &Analysis, track: &Track, mut list: LocationList) -> NewLocation {
    let scope = &analysis.function.scopes[track.variable.scope].ranges;
    let first = scope
        .first()
        .and_then(|range| list::covering(&list, range))
        .cloned();
    let uniform = first.filter(|first| {
        scope
            .iter()
            .all(|range| list::covering(&list, range) == Some(first))
    });
    // A lone address would make it a static variable to a debugger.
    let uniform = uniform.filter(|it| it.bytes.first() != Some(&gimli::DW_OP_addr.0));
    let is_uniform = uniform.is_some();
    if let Some(expression) = uniform {
        list = vec![(analysis.function.code.clone(), expression)];
    }
    NewLocation {
        variable: track.variable.entry,
        base: analysis.function.code.start,
        list,
        is_uniform,
    }
}

impl<'a, 't> Locator<'a, 't> {
    fn new(terms: &'t mut Terms, analysis: &'a Analysis, tracks: &[Track]) -> Self {
        let links = analysis
            .code
            .instructions
            .iter()
            .flat_map(|it| [it.displacement, it.immediate]);
        let sections = links.filter_map(|link| match link? {
            Link::Defined(address) => Some(address.section),
            _ => None,
        });
        Self {
            analysis,
            accesses: Accesses::new(terms, analysis),
            facts: relate(terms, analysis, tracks),
            terms,
            memo: Memo::new(),
            sections: sections.collect(),
            implied: HashMap::new(),
            stats: Stats::default(),
        }
    }

    fn solve(&mut self, state: &State, target: Term) -> Option<Formula> {
        let all = &self.analysis.program.object.elf.sections;
        let is_shared = |section: SectionId| {
            all.get(section)
                .is_some_and(|it| SHARED_SECTIONS.contains(&it.name.as_slice()))
        };
        solve::solve(self.terms, state, target, &|section| {
            self.sections.contains(&section) || is_shared(section)
        })
    }

    /// In inlined code, asks for the entry values that are meant for it.
    fn readable(&mut self, mut formula: Term, is_inlined: bool) -> Term {
        let mut leaves = Vec::new();
        self.terms.each_leaf(formula, &mut |leaf| {
            leaves.extend(is_inlined.then_some(leaf))
        });
        for leaf in leaves {
            if let Leaf::Entry(register) = leaf
                && let Some(number) = for_inlined_code(register)
            {
                let [old, new] = [leaf, Leaf::Entry(number)].map(|it| self.terms.leaf(it));
                formula = self.terms.replace(formula, old, new);
            }
        }
        formula
    }

    fn overlay(&self, stock: &LocationList, changes: LocationList) -> LocationList {
        let code = &self.analysis.code;
        let is_padding = |range: Range<Address>| {
            code.indexes(&range).all(|it| {
                self.analysis.machine.steps[it].is_none() && code.instructions[it].is_padding()
            })
        };
        if changes.is_empty() {
            stock.clone()
        } else {
            list::overlay(stock, changes, is_padding)
        }
    }

    fn list(&mut self, track: &Track) -> LocationList {
        let analysis = self.analysis;
        let mut changes = LocationList::new();
        self.memo.clear();
        for moment in &track.moments {
            let (Some(view), Some(step)) = (&moment.view, &analysis.machine.steps[moment.index])
            else {
                continue;
            };
            let instruction = &analysis.code.instructions[moment.index];
            // A debugger looks up an outer frame's variables at the last byte of its call.
            let split = instruction.end() - u64::from(instruction.is_call());
            let spans = [
                (instruction.address()..split, &step.before, false),
                (split..instruction.end(), &step.after, true),
            ];
            for (range, state, is_during_call) in spans.into_iter().filter(|it| !it.0.is_empty()) {
                let Some((location, change)) = self.decide(
                    When {
                        moment,
                        state,
                        is_during_call,
                    },
                    view,
                ) else {
                    continue;
                };
                let bytes = range.end - range.start;
                match change {
                    Change::Improved => {}
                    Change::Gained => self.stats.gained_bytes += bytes,
                    Change::Corrected => self.stats.corrected_bytes += bytes,
                    Change::Withdrawn => self.stats.withdrawn_bytes += bytes,
                }
                list::push(&mut changes, range, location);
            }
        }
        self.overlay(&track.variable.locations, changes)
    }
}
