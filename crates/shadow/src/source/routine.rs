//! A function as a flat list of steps, whose values are in numbered slots.

use std::rc::Rc;

use dbgkeep_diff::compute::Val;
use dbgkeep_ir::{CallSiteId, ConstId, Flags, GlobalId, MdId, Module, Op, TypeId};

use super::unit::Unit;

/// A value's place among those of its frame. The arguments come first.
pub type Slot = usize;

pub struct Routine {
    pub unit: Rc<Unit>,
    pub function: GlobalId,
    pub steps: Vec<Step>,
    pub slot_count: usize,
    /// Each argument that points at a copy of its own, with the copy's size.
    pub copies: Vec<(Slot, u64)>,
    pub variables: Vec<Declared>,
}

pub struct Step {
    pub action: Action,
    pub result: Slot,
    /// The widths of what it takes and of what it gives, if both fit a word.
    pub word_bits: Option<[u8; 2]>,
    pub location: Option<MdId>,
}

#[derive(Clone)]
pub enum Operand {
    Slot(Slot),
    Value(Val),
    /// A constant that needs an address, or that is no scalar.
    Constant(ConstId),
}

pub struct Edge {
    /// A step.
    pub to: usize,
    pub phis: Vec<(Slot, Operand)>,
}

pub enum Action {
    Allocate {
        bytes: u64,
        align_bytes: u64,
        count: Option<Operand>,
    },
    /// A shared load is atomic or volatile.
    Load {
        pointer: Operand,
        ty: TypeId,
        is_shared: bool,
    },
    Store {
        value: Operand,
        pointer: Operand,
        ty: TypeId,
    },
    /// Each index comes with its width and its stride.
    Offset {
        base: Operand,
        bytes: i64,
        scaled: Vec<(Operand, u32, u64)>,
    },
    Compute {
        op: Op,
        flags: Flags,
        ty: TypeId,
        operands: Vec<(TypeId, Operand)>,
    },
    /// `atomicrmw` or `cmpxchg`, whose first operand is the pointer.
    Update {
        op: Op,
        ty: TypeId,
        operands: Vec<Operand>,
    },
    /// Takes the edge of the case that has the value, or else the first edge.
    Choose {
        value: Operand,
        cases: Vec<(u128, usize)>,
        edges: Vec<Edge>,
    },
    /// The same for a computed `goto`, which has no edge for other values.
    Dispatch {
        label: Operand,
        cases: Vec<(u128, usize)>,
        edges: Vec<Edge>,
    },
    Jump(Edge),
    Lifetime {
        object: Operand,
        starts: bool,
    },
    Call(Box<Call>),
    Return(Option<Operand>),
    /// Goes on unwinding.
    Resume,
    Unreachable,
    /// A `#dbg_value`: `result` gets the value, and the slot after it the expression.
    Describe {
        value: Operand,
        expression: usize,
    },
    /// A watched line starts here. `level` is the location, along the inlined calls, that has it.
    Line {
        place: usize,
        level: MdId,
    },
    /// The result is unknown, and nothing else happens.
    Opaque,
    Unsupported,
}

pub struct Call {
    pub callee: Callee,
    pub site: CallSiteId,
    pub arguments: Vec<(TypeId, Operand)>,
    pub ty: TypeId,
    pub is_result_used: bool,
    /// For an `invoke`: where it returns to, and where it unwinds to.
    pub edges: Option<[Edge; 2]>,
}

pub enum Callee {
    Direct(GlobalId),
    Indirect(Operand),
    /// An intrinsic without `llvm.`, or a function of the C library that is modelled.
    Builtin(String),
}

/// A variable of one copy of a function.
pub struct Declared {
    pub variable: MdId,
    pub inlined_at: Option<MdId>,
    pub homes: Vec<Home>,
}

/// Where a variable is, or a fragment of it.
pub enum Home {
    /// The expression leads from the operand to its address.
    Memory { address: Operand, expression: MdId },
    /// See [`Action::Describe`].
    Value { slot: Slot, expressions: Vec<MdId> },
}

impl Routine {
    pub fn module(&self) -> &Module {
        &self.unit.module
    }

    pub fn call_at(&self, step: usize) -> Option<&Call> {
        match &self.steps[step].action {
            Action::Call(call) => Some(call),
            _ => None,
        }
    }
}
