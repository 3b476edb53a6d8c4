//! What became of each output.

use std::io;
use std::path::PathBuf;

use dbgkeep_driver::compile::CompileError;
use dbgkeep_dwarf::edit::Unit;
use dbgkeep_ir::text::ReadError;
use dbgkeep_repair::Report;

use crate::library::Absence;

pub struct Delivery {
    /// An output, or where that is not known a source.
    pub file: PathBuf,
    pub outcome: Outcome,
}

pub enum Outcome {
    Repaired(Repaired),
    /// Unoptimised Rust keeps every variable in its slot, so there is nothing to recover.
    Unoptimized,
    /// Its code is made or joined when it is linked. The flag says that the link is known to come through us.
    AwaitsLink(bool),
    Refused(Refusal),
}

#[derive(Clone, Debug, Default)]
pub struct Repaired {
    pub report: Report,
    /// Faults in the IR that the safe fixes removed.
    pub fixes: usize,
    pub debug_bytes_before: u64,
    pub debug_bytes_after: u64,
    /// How many units were repaired with the IR of a library.
    pub units: usize,
    pub left: Vec<LeftUnit>,
}

/// A unit that is as the compiler wrote it.
#[derive(Clone, Debug)]
pub struct LeftUnit {
    pub source: PathBuf,
    pub absence: Absence,
    /// Their symbols. Empty unless the absence is a loss.
    pub functions: Vec<String>,
}

impl LeftUnit {
    pub(crate) fn new((unit, absence): (&Unit, Absence)) -> Self {
        let names = (unit.functions.iter().map(|it| &it.linkage_name)).chain(&unit.split_functions);
        let names = names.filter(|_| absence.is_loss());
        Self {
            source: unit.origin.source_path(),
            functions: names.map(|it| String::from_utf8_lossy(it).into()).collect(),
            absence,
        }
    }
}

/// Why an output is as the compiler left it.
#[derive(Debug)]
pub enum Refusal {
    Obstacle(Obstacle),
    /// The run that gave the IR made another object than the user's, so the IR may be of another program.
    SecondRunDiffers,
    /// The repaired file differs from the compiler's in more than its debug sections.
    CodeDiffers,
    /// A compiler or linker that we ran failed.
    Tool(CompileError),
    /// The compiler ran, but did not write its IR or did not name its outputs.
    NothingToRead,
    Ir(ReadError),
    Object(dbgkeep_dwarf::Error),
    ArchiveTooLarge,
    Io(io::Error),
    /// We panicked.
    Bug,
}

/// What in a command rules a repair out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Obstacle {
    /// The command's first word, which may also be a prefix such as `nice`.
    UnknownCompiler(PathBuf),
    NotLlvm,
    Lto,
    /// Before DWARF 5, a split unit's addresses can be read only once they are linked.
    SplitDwarf,
    OtherTarget,
    /// An input or the output is a pipe or a device.
    Stream,
    /// The output is assembly or IR.
    Listing,
}

impl Delivery {
    /// Does `work` on a file. A fault of ours must not fail the user's build, so a panic is a refusal too.
    pub(crate) fn of(file: PathBuf, work: impl FnOnce() -> Result<Repaired, Refusal>) -> Self {
        let outcome = guarded(work).map_or_else(Outcome::Refused, Outcome::Repaired);
        Self { file, outcome }
    }

    pub(crate) fn refused(file: impl Into<PathBuf>, refusal: impl Into<Refusal>) -> Self {
        let (file, outcome) = (file.into(), Outcome::Refused(refusal.into()));
        Self { file, outcome }
    }
}

pub(crate) fn guarded<T>(work: impl FnOnce() -> Result<T, Refusal>) -> Result<T, Refusal> {
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(work)).unwrap_or(Err(Refusal::Bug))
}

impl std::ops::AddAssign for Repaired {
    fn add_assign(&mut self, other: Self) {
        self.report += other.report;
        self.units += other.units;
        self.left.extend(other.left);
        self.fixes += other.fixes;
        self.debug_bytes_before += other.debug_bytes_before;
        self.debug_bytes_after += other.debug_bytes_after;
    }
}

macro_rules! refusals_from {
    ($($variant:ident($cause:ty)),*) => {$(
        impl From<$cause> for Refusal {
            fn from(cause: $cause) -> Self {
                Self::$variant(cause)
            }
        }
    )*};
}

refusals_from!(
    Obstacle(Obstacle),
    Tool(CompileError),
    Ir(ReadError),
    Object(dbgkeep_dwarf::Error),
    Io(io::Error)
);
