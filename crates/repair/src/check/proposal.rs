//! What the checker asks a proposer for, and what it tells it in return.

use hashbrown::{HashMap, HashSet};

use super::facts::Facts;
use super::route::{Route, Stop};
use crate::flow::{Place, State};
use crate::ids::{BlockId, InstructionId, MachineLoopId, NodeId, ObjectId, SourceLoopId};
use crate::term::{Term, Terms};

/// Any answer is safe. A bad one only loses facts.
pub trait Proposer {
    /// The node whose call, branch or return an instruction makes.
    fn landmark(&self, terms: &mut Terms, id: InstructionId) -> Option<NodeId>;

    /// The source loop that a loop of the code runs, one iteration for each of its own.
    fn source_loop(&self, route: &Route, id: MachineLoopId) -> Option<SourceLoopId>;

    /// The node at whose start the source is when the code is at the start of a block where paths
    /// join. `arriving` has the last stop on each way there, apart from back edges.
    fn meeting_point(&self, route: &Route, block: BlockId, arriving: &[Stop]) -> Option<NodeId>;

    /// Where objects of the source's stack are in the frame.
    fn addresses(&self, terms: &mut Terms) -> Vec<(ObjectId, Term)>;

    /// What may hold at the start of such a block. Of the claims about one term, the first that holds
    /// on the way in counts.
    fn claims(
        &self,
        terms: &mut Terms,
        route: &Route,
        block: BlockId,
        arriving: &[Arriving],
        rejected: &Rejected,
    ) -> Vec<Claim>;
}

/// Both sides at the end of an edge.
pub struct Arriving<'a> {
    pub facts: Facts,
    pub state: &'a State,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Claim {
    pub source: Term,
    pub holds: Holds,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Holds {
    /// It is the low bits of a register or a slot.
    In(Place),
    /// It is what it was when the code's loop was entered, plus this much for each iteration.
    Stepping(i64),
}

/// What earlier rounds have refuted. It only grows, so the rounds come to an end.
#[derive(Default)]
pub struct Rejected {
    /// By header and source term: the claims that a back edge broke.
    pub claims: HashMap<(BlockId, Term), Vec<Holds>>,
    /// The step that such a term was seen to take instead.
    pub steps: HashMap<(BlockId, Term), i64>,
    pub(super) landmarks: HashSet<InstructionId>,
    /// Headers at which a back edge does not find the source where the way in does.
    pub(super) tops: HashSet<BlockId>,
    /// Loops whose count of iterations nothing confirmed.
    pub(super) counts: HashSet<MachineLoopId>,
    /// Source terms whose facts led to a contradiction.
    pub(super) terms: HashSet<Term>,
}
