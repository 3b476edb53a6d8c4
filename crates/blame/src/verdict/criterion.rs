//! What a snapshot is judged by, and the verdicts that it can get.

use dbgkeep_ir::debug::availability::Unavailable;
use dbgkeep_mir::dump::Numbering;

use crate::locate::{MachineView, ModuleView, VariableBit};

/// Something that a snapshot can have or lack.
pub(crate) trait Criterion: Sync {
    fn in_ir(&self, module: &ModuleView, detail: Detail) -> Judgement;
    fn in_machine_code(
        &self,
        view: &MachineView,
        numbering: &Numbering,
        detail: Detail,
    ) -> Judgement;
    /// A variable is judged by debug records, which need more care in the back end than lines do.
    fn as_variable(&self) -> Option<&VariableBit>;
    /// The number of the line that is judged, if it is no variable.
    fn as_line(&self) -> Option<u32> {
        None
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Detail {
    /// Printing the evidence takes longer than finding the verdict.
    VerdictOnly,
    WithEvidence,
}

#[derive(Clone, Debug)]
pub(crate) struct Judgement {
    pub verdict: Verdict,
    /// The instructions and records on which the verdict rests, in the function's order.
    pub evidence: Vec<String>,
    /// The numbers of the machine instructions that those records refer to.
    pub instruction_numbers: Vec<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Described,
    /// It lives in a stack slot, which machine code needs no record for.
    InSlot,
    /// It is a `static`, and its global is still there.
    InGlobal,
    Lost(Loss),
    /// The snapshot does not hold the stop, or cannot be read.
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Loss {
    /// The variable's records do not describe it at the stop.
    Records(Unavailable),
    /// Its record names a machine instruction that is gone.
    Dangling,
    /// It is a `static`, and no global holds it any more.
    GlobalGone,
    /// Its record names another value.
    WrongValue,
    /// Its record has an expression that a debugger fails on.
    BadExpression,
    /// No instruction has the line.
    LineGone,
    /// The call is still made, without its line.
    CallWithoutLine,
    /// An instruction with this opcode is still there, without its line.
    InstructionWithoutLine(&'static str),
    /// The function was replaced by another with the same code.
    FunctionFolded,
}

impl Verdict {
    pub fn is_good(self) -> bool {
        matches!(self, Self::Described | Self::InSlot | Self::InGlobal)
    }

    pub fn is_lost(self) -> bool {
        matches!(self, Self::Lost(_))
    }

    pub(crate) fn with_evidence(
        self,
        detail: Detail,
        show: impl FnOnce() -> Vec<String>,
    ) -> Judgement {
        Judgement {
            evidence: (detail == Detail::WithEvidence)
                .then(show)
                .unwrap_or_default(),
            ..self.into()
        }
    }
}

impl From<Unavailable> for Verdict {
    fn from(reason: Unavailable) -> Self {
        Self::Lost(Loss::Records(reason))
    }
}

impl From<Verdict> for Judgement {
    fn from(verdict: Verdict) -> Self {
        Self {
            verdict,
            evidence: Vec::new(),
            instruction_numbers: Vec::new(),
        }
    }
}
