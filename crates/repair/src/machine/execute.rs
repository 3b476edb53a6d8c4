//! Runs blocks of instructions: registers, memory, calls and branches.
//!
//! A stack slot is *private* while no pointer can reach it. Calls and stores through pointers leave
//! private slots alone, and may change all other memory. We do not know the frame's layout, so an
//! address at a fixed distance in it exposes whatever an object around it could cover, and one at a
//! distance that varies exposes the whole frame.

use std::collections::BTreeSet;

use dbgkeep_ir::IdMap;
use hashbrown::HashSet;
use iced_x86::{FlowControl, InstructionInfoFactory, Mnemonic};

use super::abi::{
    RAX, RDX, STACK_POINTER, UPPER_LANE, is_upper_lane, is_vector_register, registers,
    survives_calls,
};
use super::code::Code;
use super::link::Link;
use super::step::{Hints, Sharing, Step, is_in_frame, register_place};
use crate::flow::{Access, Place, Semantics, State};
use crate::ids::{BlockId, InstructionId};
use crate::term::{Leaf, MAX_SIZE, Operator, Term, Terms, mask};

/// The registers and this much memory are followed.
const MAX_CELLS: usize = 160;

/// The slots of [`Leaf::Result`] beyond those of the registers.
pub(super) const LOADED: u8 = 64;
pub(super) const ADDRESS: u8 = 65;
const LOADED_UPPER: u8 = 80;
/// One for each word of a vector.
const STORED: u8 = 66;
/// What a landing pad is given in a call's result registers.
const THROWN: [(u8, u8); 2] = [(RAX, 67), (RDX, 68)];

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
    hints: &'a Hints,
    bank: Term,
    pub info: InstructionInfoFactory,
    exposed: BTreeSet<Place>,
    is_all_exposed: bool,
    has_exposed_more: bool,
    pub steps: IdMap<InstructionId, Option<Step>>,
    pub used_values: HashSet<Term>,
    current: InstructionId,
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
            is_all_exposed: false,
            has_exposed_more: false,
            steps: IdMap::filled(code.instructions.len(), None),
            used_values: HashSet::new(),
            current: InstructionId::FIRST,
            state: State::default(),
            step: Step::default(),
            flags: None,
        }
    }

    pub fn unknown(&self, terms: &mut Terms, slot: u8, bits: u8) -> Term {
        let instruction = self.current;
        terms.leaf_in(Leaf::Result { instruction, slot }, bits, 0)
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
        if is_vector_register(register) && !is_upper_lane(register) {
            (self.state).erase(terms, self.place(register + UPPER_LANE), 8);
        }
    }

    /// `None` unless a plain move has set it.
    pub fn upper_lane(&self, register: u8) -> Option<Term> {
        Some(self.state.cell(self.place(register + UPPER_LANE))?.value)
    }

    pub fn clobber(&mut self, terms: &mut Terms, register: u8) {
        let value = self.unknown(terms, register, 64);
        self.set_register(terms, register, value);
    }

    /// Notes that the program can now reach the stack through `value`, if that is an address in it.
    pub fn expose(&mut self, terms: &mut Terms, value: Term) {
        if terms.bits(value) == 64 && is_in_frame(terms, value) {
            let place = Place::of(terms, value);
            match is_slot(terms, place) {
                true => self.has_exposed_more |= self.exposed.insert(place),
                false => self.expose_all(),
            }
        }
    }

    fn expose_all(&mut self) {
        self.has_exposed_more |= !std::mem::replace(&mut self.is_all_exposed, true);
    }

    fn is_private(&self, terms: &Terms, place: Place, bytes: i64) -> bool {
        self.is_out_of_reach(terms, place, bytes, self.hints.largest_object_bytes)
    }

    /// Whether no pointer into an object of at most `size` bytes can reach a place.
    fn is_out_of_reach(&self, terms: &Terms, place: Place, bytes: i64, size: i64) -> bool {
        if place.base == self.bank {
            return true;
        }
        // A pointer may be to the end of its object. No object spans the return address.
        let (mut first, mut last) = (place.plus(1 - size), place.plus(size.max(bytes)));
        match terms.as_leaf(place.base) {
            Some(Leaf::Frame) if place.offset >= 0 => first.offset = first.offset.max(0),
            Some(Leaf::Frame) => last.offset = last.offset.min(-1),
            _ => {}
        }
        is_slot(terms, place)
            && !self.is_all_exposed
            && self.exposed.range(first..=last).next().is_none()
    }

    /// Forgets the slots that a store at a varying distance in the frame can hit.
    fn forget_indexed(&mut self, terms: &mut Terms, place: Place, bytes: i64) {
        let (mut frame, mut reach) = (None, Some(bytes));
        for (atom, factor) in terms.as_sum(place.base).1 {
            if factor == 1 && frame.is_none() && is_in_frame(terms, atom) {
                frame = Some(atom);
                continue;
            }
            let index = terms.operand_of(atom, Operator::ZExt);
            let span = index.and_then(|it| mask(terms.bits(it)).checked_mul(factor));
            reach = reach
                .zip(span)
                .and_then(|(reach, span)| reach.checked_add_unsigned(span));
        }
        match frame.zip(reach) {
            Some((base, reach)) => self.state.erase(terms, Place { base, ..place }, reach),
            None => self.state.retain(|it| !is_in_frame(terms, it.place.base)),
        }
    }

    /// Forgets the memory that a pointer can reach, apart from what lies at a known distance from `base`.
    pub fn forget_shared(&mut self, terms: &Terms, base: Option<Term>) {
        let mut state = std::mem::take(&mut self.state);
        state.retain(|cell| {
            Some(cell.place.base) == base || self.is_private(terms, cell.place, cell.bytes.into())
        });
        self.state = state;
    }

    /// Another thread or a signal handler may write to volatile and atomic memory at any time.
    fn is_stable(&self, terms: &Terms, place: Place, bytes: i64) -> bool {
        self.hints.sharing[self.current] == Sharing::Plain || self.is_private(terms, place, bytes)
    }

    /// Outside the stack each load is a new value, since an atomic load looks like any other.
    pub fn load(&mut self, terms: &mut Terms, address: Term, bytes: u8) -> Term {
        let value = self.read_memory(terms, address, bytes, LOADED);
        self.step.load = Some(Access { address, value });
        value
    }

    /// The word after that which `load` reads.
    pub fn load_upper(&mut self, terms: &mut Terms, lower_address: Term) -> Term {
        let address = terms.offset(lower_address, 8);
        let value = self.read_memory(terms, address, 8, LOADED_UPPER);
        self.step.upper_load = Some(Access { address, value });
        value
    }

    fn read_memory(&mut self, terms: &mut Terms, address: Term, bytes: u8, slot: u8) -> Term {
        let place = Place::of(terms, address);
        let is_stable = self.is_stable(terms, place, bytes.into());
        if !is_stable {
            self.forget_shared(terms, None);
        }
        let known = (is_in_frame(terms, address))
            .then(|| self.state.read(terms, place, bytes))
            .flatten();
        let value = known.unwrap_or_else(|| self.unknown(terms, slot, bytes * 8));
        if known.is_none() && is_stable {
            self.state.write(terms, place, value);
        }
        value
    }

    /// Writes `bytes` bytes, of which `value` gives the first.
    pub fn store(&mut self, terms: &mut Terms, address: Term, bytes: i64, value: Option<Term>) {
        let place = Place::of(terms, address);
        let is_stable = self.is_stable(terms, place, bytes);
        if !self.is_private(terms, place, bytes) {
            self.forget_shared(terms, Some(place.base).filter(|_| is_stable));
        }
        if is_slot(terms, place) {
            (self.state)
                .retain(|it| !is_in_frame(terms, it.place.base) || is_slot(terms, it.place));
        } else if is_in_frame(terms, address) {
            self.forget_indexed(terms, place, bytes);
        }
        self.state.erase(terms, place, bytes);
        let value = value.filter(|&it| terms.size(it) <= MAX_SIZE);
        let value =
            value.unwrap_or_else(|| self.unknown(terms, STORED, bytes.clamp(1, 8) as u8 * 8));
        if is_stable {
            self.state.write(terms, place, value);
            for word in 1..(bytes / 8).min(8) {
                let value = self.unknown(terms, STORED + word as u8, 64);
                self.state.write(terms, place.plus(8 * word), value);
            }
        }
        self.step.written = Some((address, bytes));
        self.step.store = (bytes <= 8).then_some(Access { address, value });
    }

    /// A call that the source makes too reaches only objects that the source gives away. One of the
    /// back end's own, as of `memcpy`, can reach any.
    pub fn call(&mut self, terms: &mut Terms) {
        let callee = self.step.target.and_then(|it| Link::of(terms, it));
        let size = match self.hints.source_callees.get(&self.current) {
            Some(&expected) if callee == Some(expected) => self.hints.largest_escaping_bytes,
            _ => self.hints.largest_object_bytes,
        };
        let mut state = std::mem::take(&mut self.state);
        state.retain(|cell| self.is_out_of_reach(terms, cell.place, cell.bytes.into(), size));
        self.state = state;
        let top = Place::of(terms, self.register(STACK_POINTER));
        self.state
            .retain(|cell| cell.place.base != top.base || cell.place >= top);
        for register in registers().filter(|&it| !survives_calls(it)) {
            self.clobber(terms, register);
        }
    }
}

/// Whether a place is at a fixed distance from the frame, or from its aligned part.
fn is_slot(terms: &Terms, place: Place) -> bool {
    matches!(terms.as_sum(place.base).1[..], [(atom, 1)] if is_in_frame(terms, atom))
}

impl Executor<'_> {
    /// Whether a block ends in a call for which it pushes arguments. Unwinding takes them off again.
    fn pushes_arguments(&self, terms: &Terms, block: BlockId) -> bool {
        let is_argument = |id: InstructionId| {
            let pushed = self.steps[id].as_ref().and_then(|it| it.store);
            let is_saved = |it: Access| matches!(terms.as_leaf(it.value), Some(Leaf::Entry(register)) if survives_calls(register) || register == RAX);
            self.code.instructions[id].decoded.mnemonic() == Mnemonic::Push
                && !pushed.is_some_and(is_saved)
        };
        let is_call = |id: InstructionId| self.code.instructions[id].is_call();
        let last = self.code.last_in(block).filter(|&it| is_call(it));
        last.is_some_and(|it| {
            (self.code.before(it).take_while(|&it| !is_call(it))).any(is_argument)
        })
    }
}

impl Semantics for Executor<'_> {
    type Block = BlockId;

    fn run_block(
        &mut self,
        terms: &mut Terms,
        block: BlockId,
        state: State,
    ) -> Vec<(BlockId, State)> {
        let (code, bank) = (self.code, self.bank);
        (self.state, self.flags) = (state, None);
        // An earlier round assumed that loops change nothing, and so saw uses of what they overwrite.
        if block == BlockId::ENTRY {
            self.used_values.clear();
        }
        for id in code.instructions_in(block) {
            if !is_in_frame(terms, self.register(STACK_POINTER)) {
                self.expose_all();
            }
            self.current = id;
            self.step.before = self.state.clone();
            self.execute(terms, &code.instructions[id]);
            self.state.shrink(MAX_CELLS, |it| {
                (it.place.base == bank, is_slot(terms, it.place), it.value)
            });
            self.step.after = self.state.clone();
            self.steps[id] = Some(std::mem::take(&mut self.step));
        }
        let (successors, last) = (code.graph.successors(block), code.last_in(block));
        let branch = last.map(|id| &code.instructions[id]).filter(|it| {
            it.decoded.flow_control() == FlowControl::ConditionalBranch && successors.len() == 2
        });
        let condition = branch.and_then(|it| self.condition(terms, &it.decoded));
        if let Some(step) = last.and_then(|it| self.steps[it].as_mut()) {
            step.condition = condition;
        }
        let follower = last.and_then(|it| code.block_at(code.instructions[it].end()));
        let ends_in_call = last.is_some_and(|it| code.instructions[it].is_call());
        let pushes_arguments = self.pushes_arguments(terms, block);
        let taken = match branch.and_then(|it| it.target()) {
            Some(Link::Defined(address)) => code.block_at(address),
            _ => None,
        };
        let edge = |&next: &BlockId| {
            let mut state = self.state.clone();
            if let Some(condition) = condition {
                state.assume(if Some(next) == taken {
                    condition
                } else {
                    terms.not(condition)
                });
            }
            if ends_in_call && Some(next) != follower {
                let stack = pushes_arguments.then_some((STACK_POINTER, STACK_POINTER));
                for (register, slot) in THROWN.into_iter().chain(stack) {
                    let unknown = self.unknown(terms, slot, 64);
                    state.write(terms, self.place(register), unknown);
                }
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
