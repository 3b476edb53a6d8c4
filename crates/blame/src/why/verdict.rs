//! What one snapshot says about a variable or a line.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Verdict {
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
pub(crate) enum Loss {
    /// The function has no record for it at all.
    NoRecord,
    /// It has records, but none in front of the stop.
    NotReached,
    /// A record reaches the stop on some paths only.
    SomePaths,
    /// A record says that it is unavailable.
    Killed,
    /// Paths bring different records, and no phi merges them.
    Unmerged,
    /// Its record names a value that is computed after the stop.
    NotYetComputed,
    /// Its record names a machine instruction that is gone.
    Dangling,
    /// Its record names a stack slot that nothing writes.
    NeverWritten,
    /// It is a `static`, and no global holds it any more.
    GlobalGone,
    /// No instruction has the line.
    LineGone,
    /// The call is still made, without its line.
    CallWithoutLine,
    Wrong,
}

#[derive(Clone, Debug)]
pub(crate) struct Judgement {
    pub verdict: Verdict,
    /// The instructions and records on which the verdict rests, in the function's order.
    pub evidence: Vec<String>,
}

impl Verdict {
    pub fn is_good(self) -> bool {
        matches!(self, Self::Described | Self::InSlot | Self::InGlobal)
    }

    pub fn is_lost(self) -> bool {
        matches!(self, Self::Lost(_))
    }
}

impl From<Verdict> for Judgement {
    fn from(verdict: Verdict) -> Self {
        Self {
            verdict,
            evidence: Vec::new(),
        }
    }
}
