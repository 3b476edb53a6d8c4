//! Why a pass leaves a file alone.

/// Why a machine-level pass cannot run. The file is as it was.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Refusal {
    #[error("the machine-level passes know x86-64 and AArch64, and this file is for `{triple}`")]
    UnknownTarget { triple: String },
    #[error(
        "the file has no `target triple`, and its registers are not those of x86-64 or AArch64, \
         which the machine-level passes know"
    )]
    NoTarget,
    #[error(
        "`{function}` still has virtual registers; stop llc with `-stop-before=livedebugvalues`"
    )]
    VirtualRegisters { function: String },
    #[error(
        "the frame of `{function}` is not laid out yet; stop llc with `-stop-before=livedebugvalues`"
    )]
    FrameNotLaidOut { function: String },
    #[error("`{function}` needs more locations than the limit of about 8 million")]
    TooManyLocations { function: String },
}
