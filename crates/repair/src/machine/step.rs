//! What goes into running an instruction, and what comes of it.

use dbgkeep_ir::IdMap;
use hashbrown::HashMap;

use super::link::Link;

use crate::flow::{Access, Cell, Place, State};
use crate::ids::InstructionId;
use crate::term::{Leaf, Term, Terms};

/// What the source says about the function's memory.
pub struct Hints {
    /// No object on the stack is larger.
    pub largest_object_bytes: i64,
    /// The same for those whose address the source gives away.
    pub largest_escaping_bytes: i64,
    /// For a call, the function that the source calls at its position.
    pub source_callees: HashMap<InstructionId, Link>,
    /// How many words of arguments lie on the stack.
    pub passed_words: u32,
    pub sharing: IdMap<InstructionId, Sharing>,
}

/// Whether an instruction touches volatile or atomic memory, which changes behind the code's back.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sharing {
    Plain,
    MayBeShared,
}

/// One instruction, as it was executed.
#[derive(Clone, Default)]
pub struct Step {
    pub before: State,
    pub after: State,
    pub load: Option<Access>,
    /// Only one of at most eight bytes.
    pub store: Option<Access>,
    /// The second word that a vector move loads.
    pub upper_load: Option<Access>,
    /// The address and the bytes of a store of any size.
    pub written: Option<(Term, i64)>,
    /// Where a call or a jump goes.
    pub target: Option<Term>,
    /// What a conditional branch tests.
    pub condition: Option<Term>,
}

pub(super) fn register_place(terms: &mut Terms, register: u8) -> Place {
    Place {
        base: terms.leaf(Leaf::Registers),
        offset: i64::from(register) * 8,
    }
}

pub fn register_value(terms: &mut Terms, state: &State, register: u8) -> Option<Term> {
    Some(state.cell(register_place(terms, register))?.value)
}

/// `None` for a cell of memory.
pub fn register_of(terms: &Terms, cell: &Cell) -> Option<u8> {
    (terms.as_leaf(cell.place.base) == Some(Leaf::Registers))
        .then_some((cell.place.offset / 8) as u8)
}

/// Whether an address is on this function's stack.
pub fn is_in_frame(terms: &Terms, address: Term) -> bool {
    terms.has_leaf(address, |leaf| leaf == Leaf::Frame)
}
