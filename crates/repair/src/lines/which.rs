//! Which of the calls that were merged into one is the one that a stopped program is in.
//!
//! Each register and stack slot that can still be read equals a term of the machine. The callee may
//! still hold the arguments, and the caller this function's own. A path or an origin is ruled out only if
//! these equalities prove one of its conditions false.

use dbgkeep_dwarf::edit::{Address, SectionId};
use hashbrown::HashMap;

use super::anchors::Anchors;
use super::merged::{Origin, origins_if_unclear};
use super::origins::{Path, Tracer};
use super::table::Table;
use crate::analysis::Analysis;
use crate::check::Relation;
use crate::flow::State;
use crate::ids::InstructionId;
use crate::machine::{
    Link, argument_registers, is_in_frame, register_of, register_value, survives_calls,
};
use crate::term::{Leaf, Term, Terms, mask};

/// The frames of one thread that are in one linked file.
pub struct Stack<'s> {
    /// Innermost first. `None` for a frame in another file.
    pub activations: Vec<Option<Activation>>,
    pub load_bias: u64,
    /// Reads so many bytes at an address of the running program.
    pub read: &'s dyn Fn(u64, u8) -> Option<u64>,
}

/// The frame of a machine function.
pub struct Activation {
    /// As in the file. In a calling frame, it is the last byte of the call.
    pub address: u64,
    pub is_calling: bool,
    /// The general registers, by DWARF's numbers.
    pub registers: [Option<u64>; 16],
}

/// What some registers held at a call: so many of their low bits, and the value of these.
#[derive(Clone, Default)]
pub struct Known(HashMap<u8, (u8, u64)>);

/// What is known of the terms of one activation.
struct Values {
    id: InstructionId,
    leaves: HashMap<Leaf, (u8, u64)>,
    equalities: Vec<(Term, u64)>,
}

impl Known {
    /// What a function was passed, as far as it or its callee still hold that. `passed` is what it has passed on.
    pub fn on_entry(
        terms: &mut Terms,
        analysis: &Analysis,
        at: (&Stack, &Activation),
        passed: &Self,
    ) -> Self {
        let values = Values::new(terms, analysis, at, &Self::default(), passed);
        let entry = |register| {
            Some((
                register,
                *values.as_ref()?.leaves.get(&Leaf::Entry(register))?,
            ))
        };
        Self(argument_registers().filter_map(entry).collect())
    }

    /// What a calling frame has passed, as far as it still holds that. `entry` is what it was passed itself.
    pub fn passed(
        terms: &mut Terms,
        analysis: &Analysis,
        at: (&Stack, &Activation),
        entry: &Self,
    ) -> Self {
        let values = Values::new(terms, analysis, at, entry, &Self::default());
        let passed = |register| {
            let values = values.as_ref()?;
            let held = register_value(terms, &analysis.step(values.id)?.before, register)?;
            [64, 32, 8]
                .into_iter()
                .filter(|&it| it <= terms.bits(held))
                .collect::<Vec<_>>()
                .into_iter()
                .find_map(|bits| {
                    let narrow = terms.resize(held, bits);
                    let known = values.substitute(terms, narrow);
                    Some((register, (bits, terms.as_constant(known)?)))
                })
        };
        Self(argument_registers().filter_map(passed).collect())
    }
}

/// Whether the call that a frame is in has entered the function at `start`, and not one that jumped there.
pub fn is_entered_from(
    terms: &mut Terms,
    analysis: &Analysis,
    caller: &Activation,
    start: Address,
) -> bool {
    let call = instruction_at(analysis, caller).filter(|_| caller.is_calling);
    call.and_then(|it| analysis.callee(terms, it)) == Some(Link::Defined(start))
}

/// `None` unless all origins but one are ruled out.
pub fn which_ran<'a>(
    terms: &mut Terms,
    relation: &Relation<'a>,
    analysis: &'a Analysis<'a>,
    at: (&Stack, &Activation),
    [entry, passed]: [&Known; 2],
) -> Option<Origin> {
    let values = Values::new(terms, analysis, at, entry, passed)?;
    let (table, anchors) = (
        Table::new(analysis)?,
        Anchors::new(terms, analysis, relation)?,
    );
    let mut tracer = Tracer::new(&anchors);
    let origins =
        origins_if_unclear(terms, &table, &mut tracer, values.id).filter(|it| it.is_complete)?;
    // A single origin was not told apart from any other, and the search may have missed the rest.
    (origins.all().len() > 1).then_some(())?;
    let mut possible = Vec::new();
    for path in &origins.paths {
        let Some(given) = values.along(terms, path) else {
            continue;
        };
        (!path.calls.is_empty()).then_some(())?;
        for &node in &path.calls {
            let is_false = |terms: &mut Terms, it| {
                let restated = path.restate(terms, it);
                [it, restated].into_iter().any(|it| {
                    let known = values.substitute(terms, it);
                    terms.decide(known, &given) == Some(false)
                })
            };
            let requirements = tracer.requirements(terms, values.id, node);
            if !requirements.into_iter().any(|it| is_false(terms, it)) {
                possible.push(Origin::of(&anchors, node));
            }
        }
    }
    let lines =
        |origin: &Origin| Vec::from_iter(origin.frames.iter().map(|it| (it.file.clone(), it.line)));
    let first = possible.pop()?;
    possible
        .iter()
        .all(|it| lines(it) == lines(&first))
        .then_some(first)
}

fn instruction_at(analysis: &Analysis, activation: &Activation) -> Option<InstructionId> {
    let (code, address) = (analysis.code, Address::linked(activation.address));
    let id = code
        .instructions_at(&(code.range.start..address + 1))
        .last()?;
    let instruction = &code.instructions[id];
    match activation.is_calling {
        true => instruction.is_call() && instruction.end() == address + 1,
        false => instruction.address() == address,
    }
    .then_some(id)
}

impl Values {
    fn new(
        terms: &mut Terms,
        analysis: &Analysis,
        (stack, activation): (&Stack, &Activation),
        entry: &Known,
        passed: &Known,
    ) -> Option<Self> {
        let id = instruction_at(analysis, activation)?;
        let step = analysis.step(id)?;
        let state: &State = if activation.is_calling {
            &step.after
        } else {
            &step.before
        };
        let mut values = Self {
            id,
            leaves: HashMap::new(),
            equalities: Vec::new(),
        };
        values
            .leaves
            .insert(Leaf::Section(SectionId::IMAGE), (64, stack.load_bias));
        values.leaves.extend(
            entry
                .0
                .iter()
                .map(|(&register, &value)| (Leaf::Entry(register), value)),
        );
        for cell in state.cells() {
            let register =
                register_of(terms, cell).filter(|&it| !activation.is_calling || survives_calls(it));
            if let Some(value) =
                register.and_then(|it| *activation.registers.get(usize::from(it))?)
            {
                values.learn(terms, cell.value, value);
            }
        }
        for cell in state.cells() {
            let address = is_in_frame(terms, cell.place.base).then(|| cell.place.address(terms));
            let address = address.map(|it| values.substitute(terms, it));
            if let Some(value) =
                address.and_then(|it| (stack.read)(terms.as_constant(it)?, cell.bytes))
            {
                values.learn(terms, cell.value, value);
            }
        }
        for register in argument_registers() {
            if let Some((held, &(bits, value))) =
                register_value(terms, &step.before, register).zip(passed.0.get(&register))
            {
                let held = terms.resize(held, bits.min(terms.bits(held)));
                values.learn(terms, held, value);
            }
        }
        Some(values)
    }

    fn learn(&mut self, terms: &mut Terms, term: Term, value: u64) {
        let value = value & mask(terms.bits(term));
        self.equalities.push((term, value));
        let (variable, offset) = terms.split_offset(term);
        let narrow = terms.unextended(variable);
        let bits = terms.bits(narrow);
        if let Some(leaf) = terms.as_leaf(narrow) {
            let new = (bits, value.wrapping_sub(offset as u64) & mask(bits));
            let known = self.leaves.entry(leaf).or_insert(new);
            *known = std::cmp::max_by_key(new, *known, |it| it.0);
        }
    }

    fn substitute(&self, terms: &mut Terms, term: Term) -> Term {
        let bits = terms.bits(term);
        match terms.as_leaf(term).map(|it| self.leaves.get(&it)) {
            Some(Some(&(known, value))) if known >= bits => terms.constant(value, bits),
            Some(_) => term,
            None => (terms.map_operands(term, |terms, it| Some(self.substitute(terms, it))))
                .unwrap_or(term),
        }
    }

    /// All that is true if the code came along a path. `None` if it cannot have.
    fn along(&self, terms: &mut Terms, path: &Path) -> Option<Vec<Term>> {
        let mut claims = path.conditions.clone();
        for &(term, value) in &self.equalities {
            let (restated, value) = (
                path.restate(terms, term),
                terms.constant(value, terms.bits(term)),
            );
            claims.push(terms.equal(restated, value));
        }
        let mut given = Vec::new();
        for claim in claims {
            let claim = self.substitute(terms, claim);
            match terms.decide(claim, &given) {
                Some(false) => return None,
                Some(true) => {}
                None => given.push(claim),
            }
        }
        Some(given)
    }
}
