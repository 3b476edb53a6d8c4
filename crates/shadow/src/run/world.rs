//! What all runs in one process share, and the stopped thread that they read from.

use std::cell::RefCell;
use std::rc::Rc;

use dbgkeep_dwarf::Machine;
use dbgkeep_ir::GlobalId;
use hashbrown::HashMap;

use super::arena::Arena;
use crate::binary::Binary;
use crate::code::{Context, Position};
use crate::source::{Routine, Unit};

#[derive(Clone, Copy)]
pub struct World<'a> {
    pub binary: &'a Binary<'a>,
    pub load_bias: u64,
    pub machine: &'a dyn Machine,
    /// The process has no other thread.
    pub is_alone: bool,
    pub shared: &'a Shared,
}

pub struct Shared {
    /// The constants and functions that the linked file has no symbol for.
    pub constants: RefCell<Arena>,
    /// Where the code was seen to have each of those.
    pub real_addresses: RefCell<HashMap<u64, u64>>,
    /// By its unit's number, the address of each global that is the same for all threads and runs.
    pub(super) globals: RefCell<HashMap<(usize, GlobalId), u64>>,
    pub(super) functions: RefCell<HashMap<u64, (Rc<Unit>, GlobalId)>>,
    pub(super) decisions: RefCell<HashMap<CallKey, Rc<Decision>>>,
}

/// The machine function, the routine, its step and its context.
pub(super) type CallKey = (u64, *const Routine, usize, Option<Context>);

/// What the code has made of one call of the source.
pub struct Decision {
    /// Empty if the callee is not known.
    pub name: String,
    pub callee: Option<(Rc<Unit>, GlobalId)>,
    pub body: Option<Rc<Routine>>,
    pub position: Option<Position>,
    /// The callee's context, if code is left of it here.
    pub inlined: Option<Context>,
    /// The code has a call at this position that may be this one.
    pub has_site: bool,
    /// The code may make the call, so the source waits for it.
    pub is_awaited: bool,
}

impl Default for Shared {
    fn default() -> Self {
        Self {
            constants: RefCell::new(Arena::new(0)),
            real_addresses: RefCell::default(),
            globals: RefCell::default(),
            functions: RefCell::default(),
            decisions: RefCell::default(),
        }
    }
}
