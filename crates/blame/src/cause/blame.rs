//! What a search can conclude, and the rule by which it does.

use std::sync::Arc;

use dbgkeep_ir::debug::availability::Unavailable;
use dbgkeep_mir::passes::LIVE_DEBUG_VALUES;
use serde::Serialize;

use crate::verdict::{Loss, Verdict};

/// The result of a search.
#[derive(Clone, Debug)]
pub struct Blame {
    pub cause: Cause,
    /// Each examined pass that changed the function, in order.
    pub history: Vec<Step>,
    /// The instructions and records that matter, just before the guilty pass and just after it.
    pub evidence: [Vec<String>; 2],
    /// The whole text of the module or the machine function on each side of that pass.
    pub(crate) snapshots: Option<Arc<[String; 2]>>,
}

#[derive(Clone, Debug)]
pub enum Cause {
    Pass(Pass, Loss),
    /// The records are intact to the end, but `livedebugvalues` knows no place for the value.
    NoPlace(Whereabouts),
    /// The location is this register, which the call that the frame is in may change.
    DestroyedByCall(String),
    Unknown(Reason),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Pass {
    /// The class of an optimiser pass, the short name of a back-end pass, or `front-end`.
    pub name: String,
    pub stage: Stage,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stage {
    FrontEnd,
    Optimizer,
    /// The back end's passes on IR.
    BackEndIr,
    Machine,
}

/// What is known of a value that has no place.
#[derive(Clone, Debug, Default)]
pub struct Whereabouts {
    pub need: Need,
    pub overwrite: Option<Overwrite>,
    /// The stack slot that it was last in, as a register and an offset.
    pub spill_slot: Option<(String, i64)>,
    /// It is described by its value on entry, which the caller's debug info does not supply.
    pub is_entry_value: bool,
}

/// Whether a value is used after a stop.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Need {
    /// The optimised code uses it, so it must be somewhere.
    InCode,
    /// The source reads it again, but the optimised code does not.
    OnlyInSource,
    None,
    #[default]
    Unknown,
}

/// The machine instruction that took a value's last register.
#[derive(Clone, Debug, Serialize)]
pub struct Overwrite {
    pub instruction: String,
    pub register: String,
    #[serde(skip)]
    pub held: Held,
    pub line: Option<u32>,
    /// As the compiler spells it.
    pub file: Option<String>,
}

/// What a register held of a variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Held {
    Value,
    Address,
    /// Another value, from which the variable's was computed.
    Operand,
}

/// A snapshot that has been judged.
#[derive(Clone, Debug)]
pub struct Step {
    /// `None` if no single pass is known to have made it.
    pub pass: Option<Pass>,
    pub verdict: Verdict,
}

/// Why no pass is named.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reason {
    /// The module is too large to replay whole, and no clang here can replay a slice of it.
    TooLargeToReplay,
    /// No build was given or found.
    NoBuild,
    /// The build has no command for this source, as for a library that comes compiled.
    NotInBuild(String),
    /// An array's descriptor is described in pieces, which no snapshot counts as a loss.
    DescriptorInPieces,
    /// It takes a run to find where a wrong location comes from.
    NeedsRun,
    /// A fresh compile has a location where the binary has none.
    OnlyInBinary,
    /// The replay shows another symptom than the stock compile.
    OtherSymptom,
    /// The source on its own shows another symptom, and the link-time passes cannot be replayed.
    NeedsLinkTime,
    /// The compiler leaves both functions, so it is the linker that folds them.
    FoldedByLinker,
    /// The replay keeps the line.
    LineKept,
    UnreadableMir(String),
    /// The snapshot after the last good one cannot be judged.
    Unjudged,
    /// The loss comes from a pass that prints no snapshot.
    NoSnapshot,
    /// The line outlasts every snapshot.
    LostAfterLastSnapshot,
    /// The back end dropped the variable's stack slot, which no dump shows.
    SlotDropped,
    /// A `static`'s global reaches the back end, which writes no location for it.
    GlobalNotWritten,
    /// The last machine code has a location, and the DWARF has none.
    LocationNotWritten,
    /// The module is too large to run a snapshot after each pass.
    TooLargeToRun,
    /// Running a snapshot of Rust takes a clang of rustc's LLVM release.
    NoClang,
    /// No path names the part that is wrong.
    UnnamedPart,
    /// Builds with fewer machine passes do not show where the value goes wrong.
    NotBisected,
    /// The machine pass with which it goes wrong changes no instruction.
    PassChangesNothing,
    /// It goes wrong in register allocation or `livedebugvalues`, which cannot be left out.
    InAllocationOrTracking,
    /// As that, or in instruction selection.
    InMandatoryPass,
}

impl Blame {
    /// Blames the pass after the last good snapshot, and gives the index of its own snapshot.
    pub(super) fn after_last_good(steps: &[Step]) -> (Self, Option<usize>) {
        let index = first_after_last_good(steps);
        let last_good = index.checked_sub(1).map(|good| steps[good].verdict);
        let (pass, verdict) = match steps.get(index) {
            Some(Step { pass, verdict }) => (pass.clone(), *verdict),
            None => (None, Verdict::Described),
        };
        let is_in_machine_code = pass.as_ref().is_some_and(|it| it.stage == Stage::Machine);
        let cause = match (last_good, pass, verdict) {
            (Some(Verdict::InGlobal), ..) if is_in_machine_code => {
                Cause::Unknown(Reason::GlobalNotWritten)
            }
            (Some(Verdict::InGlobal), Some(pass), Verdict::Lost(_)) => {
                Cause::Pass(pass, Loss::GlobalGone)
            }
            // A variable with a stack slot needs no record, so the lack of one convicts nobody.
            (Some(Verdict::InSlot), _, Verdict::Lost(Loss::Records(Unavailable::NoRecord)))
                if is_in_machine_code =>
            {
                Cause::Unknown(Reason::SlotDropped)
            }
            (_, Some(pass), Verdict::Lost(loss)) => Cause::Pass(pass, loss),
            (_, _, Verdict::Unknown) => Cause::Unknown(Reason::Unjudged),
            _ => Cause::Unknown(Reason::NoSnapshot),
        };
        let guilty = matches!(cause, Cause::Pass(..)).then_some(index);
        let history = steps
            .iter()
            .filter(|step| step.pass.is_some())
            .cloned()
            .collect();
        (
            Self {
                history,
                ..cause.into()
            },
            guilty,
        )
    }
}

pub(super) fn first_after_last_good(steps: &[Step]) -> usize {
    let last_good = steps.iter().rposition(|step| step.verdict.is_good());
    last_good.map_or(0, |good| good + 1)
}

impl Cause {
    pub fn pass(&self) -> Option<Pass> {
        match self {
            Self::Pass(pass, _) => Some(pass.clone()),
            Self::NoPlace(_) | Self::DestroyedByCall(_) => {
                Some(Pass::new(LIVE_DEBUG_VALUES, Stage::Machine))
            }
            Self::Unknown(_) => None,
        }
    }

    pub fn loss(&self) -> Option<Loss> {
        match self {
            Self::Pass(_, loss) => Some(*loss),
            _ => None,
        }
    }

    pub fn is_front_end(&self) -> bool {
        matches!(self, Self::Pass(pass, _) if pass.stage == Stage::FrontEnd)
    }
}

impl Pass {
    pub(crate) fn new(name: &str, stage: Stage) -> Self {
        Self {
            name: name.to_owned(),
            stage,
        }
    }

    /// Stands for all that happens before LLVM's first pass.
    pub(crate) fn front_end() -> Self {
        Self::new("front-end", Stage::FrontEnd)
    }
}

impl From<Cause> for Blame {
    fn from(cause: Cause) -> Self {
        Self {
            cause,
            history: Vec::new(),
            evidence: Default::default(),
            snapshots: None,
        }
    }
}

impl From<Reason> for Blame {
    fn from(reason: Reason) -> Self {
        Cause::Unknown(reason).into()
    }
}
