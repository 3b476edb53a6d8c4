//! What a validation is given.

use std::num::NonZeroU32;

use dbgkeep_dwarf::Debugger;

use crate::tracer::Launch;

#[derive(Clone)]
pub struct Options {
    pub launch: Launch,
    /// After this many stops on a line, a thread runs through it.
    pub stops_per_line: NonZeroU32,
    /// Whose view of the tested build is judged.
    pub debugger: Debugger,
    /// Whether to fill [`super::Validation::samples`], which can be very long.
    pub keeps_samples: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            launch: Launch::default(),
            stops_per_line: NonZeroU32::new(64).expect("64 is not zero"),
            debugger: Debugger::default(),
            keeps_samples: true,
        }
    }
}
