//! The x86-64 code of a function: what each register and each known piece of memory holds before
//! every instruction. Registers have DWARF's numbers; of a vector register we follow the low half.

mod code;
mod execute;
mod lift;
mod object;
mod operands;
mod transfers;

use std::collections::BTreeMap;

use code::LABELS;
pub use code::{Code, Link};
use dbgkeep_dwarf::edit::Address;
use hashbrown::HashSet;
pub use object::Object;
pub use transfers::calls_and_jumps;

use crate::flow::{Cell, Flow, Place, State};
use crate::term::{Leaf, Term, Terms};

pub const RAX: u8 = 0;
pub const RDX: u8 = 1;
pub const RBP: u8 = 6;
pub const RSP: u8 = 7;
pub const PROGRAM_COUNTER: u8 = 16;
pub const XMM0: u8 = 17;
/// `rdi`, `rsi`, `rdx`, `rcx`, `r8` and `r9`.
pub const INTEGER_ARGUMENTS: [u8; 6] = [5, 4, 1, 2, 8, 9];

pub fn registers() -> impl Iterator<Item = u8> {
    (0..16).chain(XMM0..XMM0 + 16)
}

pub fn survives_calls(register: u8) -> bool {
    matches!(register, 3 | RBP | RSP | 12..=15)
}

/// How many bytes a debugger can read from a register.
pub fn register_bytes(register: u16) -> u64 {
    if register < XMM0.into() { 8 } else { 16 }
}

pub fn register_place(terms: &mut Terms, register: u8) -> Place {
    Place {
        base: terms.leaf(Leaf::Bank(u32::MAX)),
        offset: i64::from(register) * 8,
    }
}

pub fn register_value(terms: &mut Terms, state: &State, register: u8) -> Option<Term> {
    Some(state.cell(register_place(terms, register))?.value)
}

/// Whether an address is on this function's stack.
pub fn is_in_frame(terms: &Terms, address: Term) -> bool {
    terms.has_leaf(address, |leaf| leaf == Leaf::Frame)
}

/// What the source says about the function's memory.
pub struct Hints<'a> {
    /// No object on the stack is larger.
    pub largest_object_bytes: i64,
    /// For each instruction: it is known not to touch volatile or atomic memory.
    pub is_plain: &'a [bool],
}

#[derive(Clone, Copy)]
pub struct Access {
    pub address: Term,
    pub value: Term,
}

/// One instruction, as it was executed.
#[derive(Clone, Default)]
pub struct Step {
    pub before: State,
    pub after: State,
    pub load: Option<Access>,
    /// Only one of at most eight bytes.
    pub store: Option<Access>,
    /// The address of a store of any size.
    pub written: Option<Term>,
    /// Where a call or a jump goes.
    pub target: Option<Term>,
    /// What a conditional branch tests.
    pub condition: Option<Term>,
}

pub struct Machine {
    /// `None` for an instruction that is never reached.
    pub steps: Vec<Option<Step>>,
    pub block_states: Vec<Option<State>>,
    pub edges: Vec<Vec<(usize, State)>>,
    /// The results of calls that some instruction reads.
    pub used_results: HashSet<Term>,
    /// The places on the stack whose address is taken.
    pub exposed: Vec<Place>,
}

impl Machine {
    pub fn new(terms: &mut Terms, code: &Code, hints: &Hints) -> Option<Self> {
        let frame = terms.leaf(Leaf::Frame);
        let entry = |register| {
            let value = if register == RSP {
                terms.offset(frame, -8)
            } else {
                terms.leaf(Leaf::Entry(register))
            };
            Cell {
                place: register_place(terms, register),
                bytes: 8,
                value,
            }
        };
        let start = State::new(registers().map(entry).collect(), Vec::new());
        let mut executor = execute::Executor::new(terms, code, hints);
        let flow = Flow::solve(&code.graph, terms, &mut executor, start)?;
        Some(executor.finish(flow))
    }

    pub fn untouched_registers(&self, terms: &mut Terms) -> Vec<u8> {
        let is_untouched = |&register: &u8| {
            let entry = terms.leaf(Leaf::Entry(register));
            self.steps
                .iter()
                .flatten()
                .all(|step| register_value(terms, &step.after, register) == Some(entry))
        };
        registers()
            .filter(|&it| survives_calls(it))
            .filter(is_untouched)
            .collect()
    }

    /// For each instruction, whether it lies between the prologue and the epilogue: the stack
    /// pointer is as it is at a call, or in a function without calls at its lowest.
    pub fn has_frame(&self, terms: &mut Terms, code: &Code) -> Vec<bool> {
        let top = |step: &Option<Step>| register_value(terms, &step.as_ref()?.before, RSP);
        let tops: Vec<_> = self.steps.iter().map(top).collect();
        let at_calls = tops
            .iter()
            .zip(&code.instructions)
            .filter(|it| it.1.is_call());
        let mut complete: HashSet<Term> = at_calls.filter_map(|it| *it.0).collect();
        if complete.is_empty() {
            let depth = |top: &Term| {
                let (base, offset) = terms.split_offset(*top);
                (terms.as_leaf(base).is_some(), offset)
            };
            complete.extend(tops.iter().flatten().copied().min_by_key(depth));
        }
        let sets_frame_pointer = |index: usize| {
            let decoded = &code.instructions[index].decoded;
            (decoded.op0_register(), decoded.op1_register())
                == (iced_x86::Register::RBP, iced_x86::Register::RSP)
        };
        (0..tops.len())
            .map(|index| {
                tops[index].is_some_and(|it| complete.contains(&it)) && !sets_frame_pointer(index)
            })
            .collect()
    }
}

/// Decodes a function, and where it has several jump tables works out which jump uses which.
pub fn decode(object: &Object, range: std::ops::Range<Address>) -> Option<Code> {
    let code = Code::new(object, range.clone(), &BTreeMap::new())?;
    if code.tables.is_empty() {
        return Some(code);
    }
    let terms = &mut Terms::default();
    let machine = Machine::new(
        terms,
        &code,
        &Hints {
            largest_object_bytes: i64::MAX,
            is_plain: &[],
        },
    )?;
    let mut chosen = BTreeMap::new();
    for (instruction, step) in code.instructions.iter().zip(&machine.steps) {
        let Some(target) = step.as_ref().and_then(|step| step.target) else {
            continue;
        };
        let (offset, parts) = terms.as_sum(target);
        let table = parts.iter().find_map(|part| match terms.as_leaf(part.0) {
            Some(Leaf::Section(section)) => Some(section.start() + offset),
            _ => None,
        });
        // A table of distances needs an addition, so a plain value is a label or another function.
        let table = table.or(terms
            .as_leaf(target)
            .filter(|it| !matches!(it, Leaf::Join { .. }))
            .map(|_| LABELS));
        chosen.extend(
            table
                .filter(|it| *it == LABELS || code.tables.contains_key(it))
                .map(|it| (instruction.address(), it)),
        );
    }
    Code::new(object, range, &chosen)
}
