//! What one instruction shows about the source's unknowns.

use super::facts::{Facts, Key};
use super::{Relater, contradicts, may_differ};
use crate::analysis::Site;
use crate::flow::Cell;
use crate::machine::{Access, Step, is_in_frame, register_value};
use crate::only;
use crate::passing::Passing;
use crate::source::Event;
use crate::term::{Leaf, Side, Term, Terms, inverse, signed};

/// No loop is unrolled more often than this.
const MAX_UNROLLING: i64 = 64;

/// One instruction in the making of facts.
pub(super) struct Witness<'r, 'a> {
    pub relater: &'r Relater<'a>,
    pub terms: &'r mut Terms,
    pub facts: &'r mut Facts,
    pub index: usize,
    pub step: &'a Step,
    pub learnt: Vec<(Key, Term)>,
}

impl Witness<'_, '_> {
    pub fn translate(&mut self, term: Term) -> Option<Term> {
        self.facts
            .translate(self.terms, self.relater.analysis.program, term)
    }

    /// What holds before the instruction runs.
    pub fn before(&mut self) {
        let analysis = self.relater.analysis;
        if let Some(call) = analysis.source_call(self.index) {
            for (number, &(register, value)) in call.arguments.iter().enumerate() {
                if let (Passing::Register(register), Some(value)) = (
                    analysis.program.passing(call.callee, number, register),
                    value,
                ) {
                    self.equate_register(value, register);
                }
            }
        }
        for observation in &self.relater.observations[self.index] {
            self.believe(observation);
        }
        self.returned();
        for (access, is_store) in [(self.step.load, false), (self.step.store, true)] {
            access.inspect(|&access| self.accessed(access, is_store));
        }
    }

    /// What the instruction's results are in the source.
    pub fn after(&mut self) {
        let analysis = self.relater.analysis;
        self.step.load.inspect(|&access| self.loaded(access));
        let Some(call) = analysis
            .source_call(self.index)
            .filter(|_| analysis.code.instructions[self.index].is_call())
        else {
            return;
        };
        // The optimiser may remove a result that no caller uses, and move the others up.
        let is_private = call.callee.is_some_and(|it| self.relater.is_private(it));
        let results: Vec<_> = call
            .results
            .iter()
            .filter_map(|&(register, value)| {
                Some((
                    value,
                    register_value(self.terms, &self.step.after, register)?,
                ))
            })
            .collect();
        if !is_private
            || results
                .iter()
                .all(|it| analysis.machine.used_results.contains(&it.1))
        {
            results
                .into_iter()
                .for_each(|(source, machine)| self.equate(source, machine));
        }
    }

    fn equate_register(&mut self, value: Term, register: u8) {
        // A callee may be handed another copy of an object.
        if !self
            .terms
            .has_leaf(value, |leaf| matches!(leaf, Leaf::Object(_)))
        {
            register_value(self.terms, &self.step.before, register)
                .inspect(|&held| self.insist(value, held));
        }
    }

    /// The code must be right about what it passes on, so facts that say otherwise are not.
    fn insist(&mut self, source: Term, machine: Term) {
        let machine = self.terms.resize(machine, self.terms.bits(source));
        let difference = self
            .translate(source)
            .map(|known| self.terms.sub(known, machine));
        if difference
            .and_then(|it| self.terms.as_constant(it))
            .is_some_and(|it| it != 0)
        {
            let terms = &*self.terms;
            let is_involved = |leaf| {
                !matches!(leaf, Leaf::Argument(_)) && terms.has_leaf(source, |it| it == leaf)
            };
            self.facts
                .filter_map(|key, value| (!terms.has_leaf(key.term, is_involved)).then_some(value));
        }
        self.equate(source, machine);
        // A counter that was widened is another term than the variable which it came from.
        let low = self.terms.resize(source, self.terms.bits(source).min(32));
        if low != source && self.terms.loops(low) != 0 && self.translate(low).is_none() {
            self.equate(low, machine);
        }
    }

    fn events(&self) -> impl Iterator<Item = &Event> {
        let site = self.relater.analysis.sites[self.index]
            .filter(|site| site.is_own && site.position.column != 0);
        site.into_iter()
            .flat_map(|site| self.relater.analysis.points(site))
            .map(|point| &point.event)
    }

    fn returned(&mut self) {
        let analysis = self.relater.analysis;
        let is_return =
            analysis.code.instructions[self.index].decoded.mnemonic() == iced_x86::Mnemonic::Ret;
        if !is_return || analysis.id.is_none_or(|it| self.relater.is_private(it)) {
            return;
        }
        let returns = self.events().filter_map(|event| match event {
            Event::Return(values) => Some(values.clone()),
            _ => None,
        });
        for (register, value) in only(returns).unwrap_or_default() {
            self.equate_register(value, register);
        }
    }

    /// An access that is the only one of its kind at its position has the source's address.
    fn accessed(&mut self, access: Access, is_store: bool) {
        let (terms, memory) = (&*self.terms, &self.relater.source.memory);
        let candidates = self.events().filter_map(|event| match (event, is_store) {
            (Event::Load(source), false) | (Event::Store(source), true) => Some(*source),
            _ => None,
        });
        let Some(source) =
            only(candidates.filter(|it| memory.object_at(terms, it.address).is_none()))
        else {
            return;
        };
        if is_in_frame(terms, access.address)
            || terms.bits(source.value) != terms.bits(access.value)
        {
            return;
        }
        // Only the count of turns: a load that was folded into this one's user has this position too.
        if terms.has_count(source.address)
            && terms.has_count(access.address)
            && self.translate(source.address).is_none()
        {
            self.solve(source.address, access.address, true);
        }
        if is_store
            && self.translate(source.address) == Some(access.address)
            && !self
                .terms
                .has_leaf(source.value, |leaf| matches!(leaf, Leaf::Object(_)))
        {
            self.equate(source.value, access.value);
        }
    }

    /// A load is the one on its line that reads the same address.
    fn loaded(&mut self, access: Access) {
        let Some(site) = self.relater.analysis.sites[self.index].filter(|site| site.is_own) else {
            return;
        };
        let mut matching = Vec::new();
        let points = self.relater.source.on_line(site.position.line);
        for source in points.iter().flat_map(|point| point.event.loads()) {
            if self.translate(source.address) == Some(access.address)
                && !matching.contains(&source.value)
            {
                matching.push(source.value);
            }
        }
        if matching.is_empty() {
            matching.extend(self.folded_load(site, access));
        }
        if let &[source] = matching.as_slice() {
            let bits = self.terms.bits(source).min(self.terms.bits(access.value));
            let source = self.terms.resize(source, bits);
            self.equate(source, access.value);
        }
    }

    /// A load that is folded into its user has the user's position. It is the earlier load of that
    /// address, if nothing can have written there since.
    fn folded_load(&mut self, site: Site, access: Access) -> Option<Term> {
        let (analysis, memory) = (self.relater.analysis, &self.relater.source.memory);
        let first = analysis.points(site).next()?;
        let is_loaded = |cell: &&Cell| {
            matches!(self.terms.as_leaf(cell.value), Some(Leaf::Value { .. }))
                && !memory.is_private(self.terms, cell.place.base)
                && !memory.written.contains(&cell.place)
                && analysis
                    .points(site)
                    .all(|point| point.memory().cell(cell.place) == Some(cell))
        };
        let cells: Vec<&Cell> = first.memory().cells().iter().filter(is_loaded).collect();
        let same = cells.into_iter().filter(|cell| {
            let address = cell.place.address(self.terms);
            self.translate(address) == Some(access.address)
        });
        only(same).map(|cell| cell.value)
    }

    pub fn equate(&mut self, source: Term, machine: Term) {
        let machine = self.terms.resize(machine, self.terms.bits(source));
        match self.translate(source) {
            None => self.solve(source, machine, false),
            Some(known)
                if known == machine
                    || contradicts(self.terms, &self.step.before, known, machine)
                    || may_differ(self.terms, &self.step.before, known, machine) => {}
            // A value that a loop changes is no second form of one that it does not.
            Some(known)
                if self.terms.has_leaf(machine, |leaf| {
                    is_carried(leaf) && !self.terms.has_leaf(known, |it| it == leaf)
                }) && self.terms.loops(source) == 0 => {}
            // Nor is a value that depends on the path one of an argument.
            Some(_)
                if matches!(self.terms.as_leaf(source), Some(Leaf::Argument(_)))
                    && self
                        .terms
                        .has_leaf(machine, |leaf| matches!(leaf, Leaf::Join { .. })) => {}
            Some(_) => self.learn(source, machine, true),
        }
    }

    /// Learns the one part of `source` that is unknown, or else the whole.
    fn solve(&mut self, source: Term, machine: Term, only_turns: bool) {
        let (constant, parts) = self.terms.as_sum(source);
        let (mut rest, mut unknown) = (
            self.terms.offset(machine, (constant as i64).wrapping_neg()),
            Vec::new(),
        );
        for (atom, factor) in parts {
            match self.translate(atom) {
                Some(known) => rest = self.terms.add_scaled(rest, known, factor.wrapping_neg()),
                None => unknown.push((atom, factor)),
            }
        }
        let &[(atom, factor)] = unknown.as_slice() else {
            return if only_turns {
            } else {
                self.learn(source, machine, false)
            };
        };
        // Unless an address shows it or the code repeats, a multiple comes from a wrong location.
        let may_be_unrolled =
            only_turns || self.terms.loops(atom) & self.relater.iterations.unrolled != 0;
        if let Some(Leaf::Turns { .. }) = self.terms.as_leaf(atom)
            && let Some(turns) = self.turns(rest, factor, may_be_unrolled)
        {
            let whole = Key::new(self.terms, atom, false).term;
            return self.learn(whole, turns, false);
        }
        let is_count = |leaf| matches!(leaf, Leaf::Turns { .. });
        if only_turns
            || self.terms.as_leaf(atom).is_some_and(is_count) && self.terms.has_count(rest)
        {
            return;
        }
        if factor % 2 == 0 {
            return self.learn(source, machine, false);
        }
        let value = self.terms.scale(rest, inverse(factor));
        match self.terms.unextended(atom) {
            narrow if narrow != atom => self.equate(narrow, value),
            _ => self.learn(atom, value, false),
        }
    }

    /// Divides a multiple of the code's count of turns. Counts are too small to wrap round.
    fn turns(&mut self, multiple: Term, factor: u64, may_be_unrolled: bool) -> Option<Term> {
        let (bits, (constant, parts)) = (self.terms.bits(multiple), self.terms.as_sum(multiple));
        let &[(count, scale)] = parts.as_slice() else {
            return None;
        };
        let leaf = self.terms.as_leaf(count).filter(|leaf| {
            matches!(
                leaf,
                Leaf::Turns {
                    side: Side::Machine,
                    ..
                }
            )
        })?;
        let divide = |value: u64| {
            let (value, factor) = (signed(value, bits), signed(factor, bits));
            value
                .checked_div(factor)
                .filter(|it| it * factor == value && it.abs() <= MAX_UNROLLING)
        };
        let (count, scale, distance) = (
            self.terms.leaf(leaf),
            divide(scale).filter(|&it| it == 1 || it > 1 && may_be_unrolled)?,
            divide(constant)?,
        );
        let scaled = self.terms.scale(count, scale as u64);
        // A greater distance more likely comes from a wrong location than from a peeled loop.
        (0..=scale)
            .contains(&distance)
            .then(|| self.terms.offset(scaled, distance))
    }

    fn learn(&mut self, source: Term, machine: Term, is_second: bool) {
        let (variable, offset) = self.terms.split_offset(source);
        if self.terms.as_constant(source).is_none()
            && self.terms.loops(source) & self.relater.iterations.blurred(self.index) == 0
        {
            let fact = (
                Key::new(self.terms, variable, is_second),
                self.terms.offset(machine, offset.wrapping_neg()),
            );
            self.facts.insert(fact.0, fact.1);
            self.learnt.push(fact);
        }
    }
}

fn is_carried(leaf: Leaf) -> bool {
    matches!(
        leaf,
        Leaf::Turns { .. }
            | Leaf::Join {
                is_carried: true,
                ..
            }
    )
}
