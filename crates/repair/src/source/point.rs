//! The moments of the source that an instruction of the code can stand for.

use dbgkeep_ir::{GlobalId, MdId};

use crate::flow::{Access, State};
use crate::ids::{FrameId, NodeId};
use crate::machine::Slot;
use crate::position::Position;
use crate::term::Term;

/// The moment before one IR instruction.
pub struct Point {
    /// `None` for a call, a branch or a store whose line no instruction of the code has.
    pub position: Option<Position>,
    pub node: NodeId,
    pub state: State,
    pub event: Event,
    pub(super) frame: FrameId,
    pub(super) location: Option<MdId>,
}

/// What an instruction does that can be seen in the machine code. The last three end their node.
#[derive(Clone, Default)]
pub enum Event {
    #[default]
    None,
    /// One for each field that is read.
    Loads(Vec<Access>),
    Store(Access),
    /// A volatile or atomic access, with what it reads if it is a load.
    Shared(Option<Access>),
    /// A choice among successors, with its condition if there are two.
    Branch(Option<Term>),
    Call(Box<Call>),
    /// Each returned value with its register.
    Return(Vec<(u8, Term)>),
}

#[derive(Clone)]
pub struct Call {
    pub callee: Option<GlobalId>,
    /// Each with the slot that the calling convention gives it.
    pub arguments: Vec<(Option<Slot>, Option<Term>)>,
    pub results: Vec<(u8, Term)>,
}

impl Event {
    pub fn loads(&self) -> &[Access] {
        match self {
            Self::Loads(fields) => fields,
            Self::Shared(load) => load.as_slice(),
            _ => &[],
        }
    }

    pub(super) fn ends_node(&self) -> bool {
        matches!(self, Self::Branch(_) | Self::Call(_) | Self::Return(_))
    }
}
