//! The checker: which equalities between the source and the machine are true, and where.
//!
//! **What it proves.** A *fact* says that a term of the source equals a term of the machine. Where a
//! term depends on a loop, the fact is about one iteration: the one that the source is in at that
//! point of the code. A location is accepted if, by the facts at its instruction, its formula equals
//! the value that the variable has at the instruction's position.
//!
//! **How.** It goes through the code once, and runs the source along with it. A *landmark* is a call,
//! a branch or a return that both sides make. From one landmark to the next, `walk` takes every way
//! through the source that the code's own conditions leave open, and keeps what holds on all of them.
//! New facts come only from anchors (`anchors`): the arguments at the entry, the arguments and results
//! of matched calls, and matched loads and stores whose addresses are proved equal. Where the code's
//! paths join, a fact must hold on every incoming edge, back edges included.
//!
//! A [`Proposer`] makes all the choices: the landmarks, which loop is which, and what might hold at a
//! join. Nothing that it says is trusted. Whatever fails is rejected, and the check starts over, so
//! no fact outlives a premise. The compiler's locations reach the checker only as such proposals.
//!
//! **What it assumes.**
//! 1. The code is a correct translation of the IR, and the program has no undefined behaviour and no
//!    data race. `source` and `machine` each model their side faithfully.
//! 2. A call, branch or store that has the position of one in the source runs only when that one
//!    does. A call that the code makes at all, it makes whenever the source does, but see `hoisted`.
//! 3. A load that has the position and the address of one in the source reads the same value.
//! 4. At a function's first instruction, the compiler locates a parameter that is never assigned rightly.
//! 5. An iteration leaves no landmark only if its loop was unrolled, vectorised, peeled or deleted.
//!    `route` says how each of these is ruled out.
//! 6. An object whose address a call is given is at that address all its life, unless it is copied
//!    whole. `residence` says when memory there is current.

mod anchors;
mod entry;
mod facts;
mod hoisted;
mod iterations;
mod memory;
mod pass;
mod proposal;
mod relation;
mod residence;
mod route;
mod walk;

pub use anchors::passed_in_registers;
pub use facts::Prefer;
pub use memory::SharedMemory;
pub use pass::check;
pub use proposal::{Arriving, Claim, Holds, Proposer, Rejected};
pub use relation::{Moment, Proof, Relation, Restated, Target};
pub use residence::Residences;
pub use route::{Landmark, Route, Stop};
