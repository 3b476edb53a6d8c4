//! Runs blocks of instructions: registers, memory, calls and branches.
//!
//! A stack slot is private while no address near it has been taken. Calls and stores through
//! pointers leave private slots alone, and may change all other memory.

use std::collections::BTreeSet;

use hashbrown::HashSet;
use iced_x86::{FlowControl, InstructionInfoFactory};

use super::{
    Access, Code, Hints, Link, Machine, RSP, Step, is_in_frame, register_place, registers,
    survives_calls,
};
use crate::flow::{Flow, Place, Semantics, State};
use crate::term::{Leaf, MAX_SIZE, Side, Term, Terms};

/// The slots of [`Leaf::Result`] beyond those of the registers.
pub(super) const LOADED: u8 = 64;
pub(super) const ADDRESS: u8 = 65;
/// One for each word of a vector.
const STORED: u8 = 66;
/// How far before its array an indexed address may start, as in `a[i + 4]` with `i` below zero.
const INDEX_SLACK_BYTES: i64 = 64;

/// What the flags were last set by.
#[derive(Clone, Copy)]
pub(super) enum Flags {
    Compared(Term, Term),
    Added(Term, Term),
    /// Only the zero and sign flags follow from the result.
    Result(Term),
}

pub(super) struct Executor<'a> {
    pub code: &'a Code,
    hints: &'a Hints<'a>,
    bank: Term,
    pub info: InstructionInfoFactory,
    exposed: BTreeSet<Place>,
    has_exposed_more: bool,
    steps: Vec<Option<Step>>,
    pub used_results: HashSet<Term>,
    pub index: usize,
    pub state: State,
    pub step: Step,
    pub flags: Option<Flags>,
}

impl<'a> Executor<'a> {
    pub fn new(terms: &mut Terms, code: &'a Code, hints: &'a Hints) -> Self {
        Self {
            code,
            hints,
            bank: register_place(terms, 0).base,
            info: InstructionInfoFactory::new(),
            exposed: BTreeSet::new(),
            has_exposed_more: false,
            steps: vec![None; code.instructions.len()],
            used_results: HashSet::new(),
            index: 0,
            state: State::default(),
            step: Step::default(),
            flags: None,
        }
    }

    pub fn finish(self, flow: Flow) -> Machine {
        Machine {
            steps: self.steps,
            block_states: flow.states,
            edges: flow.edges,
            used_results: self.used_results,
            exposed: self.exposed.into_iter().collect(),
        }
    }

    pub fn unknown(&self, terms: &mut Terms, slot: u8, bits: u8) -> Term {
        terms.leaf_in(
            Leaf::Result {
                instruction: self.index as u32,
                slot,
            },
            bits,
            0,
        )
    }

    fn place(&self, register: u8) -> Place {
        Place {
            base: self.bank,
            offset: i64::from(register) * 8,
        }
    }

    pub fn register(&self, register: u8) -> Term {
        self.state
            .cell(self.place(register))
            .expect("every register has a value")
            .value
    }

    pub fn set_register(&mut self, terms: &mut Terms, register: u8, value: Term) {
        let value = if terms.size(value) > MAX_SIZE {
            self.unknown(terms, register, 64)
        } else {
            value
        };
        self.state.write(terms, self.place(register), value);
    }

    pub fn clobber(&mut self, terms: &mut Terms, register: u8) {
        let value = self.unknown(terms, register, 64);
        self.set_register(terms, register, value);
    }

    /// Notes that the program can now reach the stack through `address`.
    pub fn expose(&mut self, terms: &mut Terms, address: Term) {
        let (offset, mut parts) = terms.as_sum(address);
        let count = parts.len();
        parts.retain(|part| is_in_frame(terms, part.0));
        if !parts.is_empty() {
            let slack = if parts.len() < count {
                INDEX_SLACK_BYTES
            } else {
                0
            };
            let place = Place {
                base: terms.sum(0, parts, 64),
                offset: offset as i64,
            };
            for step in (0..=slack).step_by(8) {
                self.has_exposed_more |= self.exposed.insert(place.plus(-step));
            }
        }
    }

    fn is_private(&self, terms: &Terms, place: Place, bytes: i64) -> bool {
        let is_slot = is_in_frame(terms, place.base) && terms.as_sum(place.base).1.len() == 1;
        let reach = place.plus(1 - self.hints.largest_object_bytes)..place.plus(bytes);
        place.base == self.bank || is_slot && self.exposed.range(reach).next().is_none()
    }

    /// Forgets the memory that a pointer can reach, apart from what lies at a known distance from `base`.
    pub fn forget_shared(&mut self, terms: &Terms, base: Option<Term>) {
        let mut state = std::mem::take(&mut self.state);
        state.retain(|cell| {
            Some(cell.place.base) == base || self.is_private(terms, cell.place, cell.bytes.into())
        });
        self.state = state;
    }

    fn may_remember(&self, terms: &Terms, place: Place) -> bool {
        is_in_frame(terms, place.base) || self.hints.is_plain.get(self.index) == Some(&true)
    }

    /// Outside the stack each load is a new value, since another thread may have written there.
    pub fn load(&mut self, terms: &mut Terms, address: Term, bytes: u8) -> Term {
        let place = Place::of(terms, address);
        let known = is_in_frame(terms, address)
            .then(|| self.state.read(terms, place, bytes))
            .flatten();
        let value = known.unwrap_or_else(|| self.unknown(terms, LOADED, bytes * 8));
        if known.is_none() && self.may_remember(terms, place) {
            self.state.write(terms, place, value);
        }
        self.step.load = Some(Access { address, value });
        value
    }

    /// Writes `bytes` bytes, of which `value` gives the first.
    pub fn store(&mut self, terms: &mut Terms, address: Term, bytes: i64, value: Option<Term>) {
        let place = Place::of(terms, address);
        if !self.is_private(terms, place, bytes) {
            self.forget_shared(terms, Some(place.base));
        }
        self.state.erase(terms, place, bytes);
        let value = value.filter(|&it| terms.size(it) <= MAX_SIZE);
        let value =
            value.unwrap_or_else(|| self.unknown(terms, STORED, bytes.clamp(1, 8) as u8 * 8));
        if self.may_remember(terms, place) {
            self.state.write(terms, place, value);
            for word in 1..(bytes / 8).min(8) {
                let value = self.unknown(terms, STORED + word as u8, 64);
                self.state.write(terms, place.plus(8 * word), value);
            }
        }
        self.step.written = Some(address);
        self.step.store = (bytes <= 8).then_some(Access { address, value });
    }

    pub fn call(&mut self, terms: &mut Terms) {
        self.forget_shared(terms, None);
        let top = Place::of(terms, self.register(RSP));
        self.state
            .retain(|cell| cell.place.base != top.base || cell.place >= top);
        for register in registers().filter(|&it| !survives_calls(it)) {
            self.clobber(terms, register);
        }
    }
}

impl Semantics for Executor<'_> {
    const SIDE: Side = Side::Machine;

    fn run_block(&mut self, terms: &mut Terms, block: usize, state: State) -> Vec<(usize, State)> {
        let code = self.code;
        (self.state, self.flags) = (state, None);
        for index in code.blocks[block].clone() {
            self.index = index;
            self.step.before = self.state.clone();
            self.execute(terms, &code.instructions[index]);
            self.step.after = self.state.clone();
            self.steps[index] = Some(std::mem::take(&mut self.step));
        }
        let successors = code.graph.successors(block);
        let last = code.blocks[block]
            .clone()
            .last()
            .map(|index| &code.instructions[index]);
        let branch = last.filter(|it| {
            it.decoded.flow_control() == FlowControl::ConditionalBranch && successors.len() == 2
        });
        let condition = branch.and_then(|it| self.condition(terms, &it.decoded));
        if let Some(step) = code.blocks[block]
            .clone()
            .last()
            .and_then(|it| self.steps[it].as_mut())
        {
            step.condition = condition;
        }
        let taken = match branch.and_then(|it| it.target()) {
            Some(Link::Defined(address)) => code.block_at(address),
            _ => None,
        };
        let edge = |&next: &usize| {
            let mut state = self.state.clone();
            if let Some(condition) = condition {
                state.assume(if Some(next) == taken {
                    condition
                } else {
                    terms.not(condition)
                });
            }
            (next, state)
        };
        successors.iter().map(edge).collect()
    }

    fn follows(&self, terms: &Terms, place: Place, is_known_on_all_paths: bool) -> bool {
        is_known_on_all_paths && (place.base == self.bank || is_in_frame(terms, place.base))
    }

    fn must_repeat(&mut self) -> bool {
        std::mem::take(&mut self.has_exposed_more)
    }
}
