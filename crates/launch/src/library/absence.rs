//! Why a unit has no IR that we can vouch for.

use std::path::PathBuf;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Absence {
    /// No command of the build compiles it, as for the standard library.
    NotInBuild,
    /// Unoptimised code keeps every variable in its slot, so there is nothing to recover.
    Unoptimized,
    AlreadyRepaired,
    /// `cc --coro-split` made its code, which is not what the build's command makes.
    SplitByUs,
    NotLlvm,
    /// The build compiles the source in several ways, and nothing tells which one the binary has.
    SeveralCommands,
    /// With the compiler's last messages, or the reader's.
    FrontEndFailed(String),
    /// A macro expands to the time or to a random value, so the IR may be of another program.
    NotRepeatable,
    /// The file's checksum is not the one that the binary records.
    Changed(PathBuf),
    /// The binary records no checksum for the file, which has been written since.
    Newer(PathBuf),
    /// The crate, or something that it depends on, has been built anew or is due to be.
    Outdated,
    /// The compiler that the command runs now.
    OtherCompiler(String),
    /// The build now has other code for this function. For link-time optimisation, for this source.
    OtherCode(String),
}

impl Absence {
    /// Whether the user would expect the unit to be repaired.
    pub fn is_loss(&self) -> bool {
        !matches!(
            self,
            Self::NotInBuild | Self::Unoptimized | Self::AlreadyRepaired | Self::SplitByUs
        )
    }

    pub(crate) fn failed(cause: impl ToString) -> Self {
        Self::FrontEndFailed(cause.to_string())
    }
}
