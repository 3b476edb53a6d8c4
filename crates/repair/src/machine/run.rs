//! Runs a whole function.

use std::collections::BTreeMap;

use dbgkeep_dwarf::edit::Address;
use dbgkeep_ir::IdMap;
use hashbrown::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

use super::abi::{STACK_POINTER, registers, survives_calls};
use super::code::{Code, LABELS};
use super::execute::Executor;
use super::object::Object;
use super::step::{Hints, Sharing, Step, register_place, register_value};
use crate::flow::{Flow, Place, State};
use crate::ids::{BlockId, InstructionId};
use crate::only::only;
use crate::term::{Leaf, Term, Terms};

pub struct Machine {
    /// `None` for an instruction that is never reached.
    pub steps: IdMap<InstructionId, Option<Step>>,
    /// At the start of each block.
    pub block_states: IdMap<BlockId, Option<State>>,
    /// The edges into each block, with their states.
    pub edges: IdMap<BlockId, Vec<(BlockId, State)>>,
    /// The values that some instruction reads from a register.
    pub used_values: HashSet<Term>,
    /// Whether each instruction lies between the prologue and the epilogue.
    pub has_frame: IdMap<InstructionId, bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Saved {
    Untouched,
    /// At this distance from the canonical frame address.
    At(i64),
}

impl Machine {
    /// `None` if its loops do not settle.
    pub fn new(terms: &mut Terms, code: &Code, hints: &Hints) -> Option<Self> {
        let (frame, mut start) = (terms.leaf(Leaf::Frame), State::default());
        for register in registers() {
            let value = match register {
                STACK_POINTER => terms.offset(frame, -8),
                _ => terms.leaf(Leaf::Entry(register)),
            };
            let place = register_place(terms, register);
            start.write(terms, place, value);
        }
        for offset in (0..hints.passed_words).map(|it| it * 8) {
            let value = terms.leaf(Leaf::Passed(offset));
            let place = Place::of(terms, frame).plus(offset.into());
            start.write(terms, place, value);
        }
        let mut executor = Executor::new(terms, code, hints);
        let flow = Flow::solve(&code.graph, terms, &mut executor, start)?;
        Some(Self {
            has_frame: has_frame(terms, code, &executor.steps),
            steps: executor.steps,
            block_states: flow.states,
            edges: flow.edges,
            used_values: executor.used_values,
        })
    }

    /// Where each register that calls preserve has the caller's value, wherever the frame is complete.
    pub fn saved_registers(&self, terms: &mut Terms, code: &Code) -> Vec<(u8, Saved)> {
        let (frame, steps) = (terms.leaf(Leaf::Frame), self.steps.values());
        let saved = |register| {
            let entry = terms.leaf(Leaf::Entry(register));
            let holds_it =
                |step: &Step| register_value(terms, &step.after, register) == Some(entry);
            if steps.iter().flatten().all(holds_it) {
                return Some((register, Saved::Untouched));
            }
            let pushes = (code.instructions.values().iter().zip(steps))
                .filter(|it| it.0.decoded.mnemonic() == iced_x86::Mnemonic::Push)
                .filter_map(|it| it.1.as_ref()?.store);
            let push = only(pushes.filter(|it| it.value == entry))?;
            let slot = Some(Place::of(terms, push.address)).filter(|it| it.base == frame)?;
            Some((register, Saved::At(slot.offset)))
        };
        let lasting = registers().filter(|&it| survives_calls(it) && it != STACK_POINTER);
        lasting.filter_map(saved).collect()
    }
}

/// The frame is complete where the stack pointer is as it is at a call, or in a function without
/// calls at its lowest.
fn has_frame(
    terms: &mut Terms,
    code: &Code,
    steps: &IdMap<InstructionId, Option<Step>>,
) -> IdMap<InstructionId, bool> {
    let top = |step: &Option<Step>| register_value(terms, &step.as_ref()?.before, STACK_POINTER);
    let tops: IdMap<InstructionId, _> = steps.values().iter().map(top).collect();
    let calls = code.instructions.iter().filter(|it| it.1.is_call());
    let mut complete: HashSet<Term> = calls.filter_map(|it| tops[it.0]).collect();
    if complete.is_empty() {
        let depth = |top: &Term| {
            let (base, offset) = terms.split_offset(*top);
            (terms.as_leaf(base).is_some(), offset)
        };
        complete.extend(tops.values().iter().flatten().copied().min_by_key(depth));
    }
    let each = code.instructions.iter().map(|(id, instruction)| {
        let operands = (
            instruction.decoded.op0_register(),
            instruction.decoded.op1_register(),
        );
        let sets_frame_pointer = operands == (iced_x86::Register::RBP, iced_x86::Register::RSP);
        tops[id].is_some_and(|it| complete.contains(&it)) && !sets_frame_pointer
    });
    each.collect()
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
            largest_escaping_bytes: i64::MAX,
            source_callees: HashMap::new(),
            passed_words: 0,
            sharing: IdMap::filled(code.instructions.len(), Sharing::MayBeShared),
        },
    )?;
    let mut chosen = BTreeMap::new();
    for (instruction, step) in code
        .instructions
        .values()
        .iter()
        .zip(machine.steps.values())
    {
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
