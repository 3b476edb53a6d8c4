//! Lets `dbgkeep_shadow` follow functions in a traced program.

use std::path::Path;
use std::sync::Arc;

use dbgkeep_dwarf::{MachineFrame, Scope};
use dbgkeep_shadow::{Binary, Module as Ir, Place, Sources, Traps};

use crate::tracer::{Breakpoints, Module, Stop};

/// A backtrace is cut off after so many frames.
const MAX_FRAMES: usize = 4096;

/// Knows how the program and its libraries were built.
pub trait Builds {
    /// The unoptimised IR of the function at an address of a file, or a sentence on why there is none.
    fn module_at(&self, file: &Path, address: u64) -> Result<Arc<Ir>, String>;

    /// The module with a function that link-time optimisation inlined into that file without a trace.
    fn module_defining(&self, file: &Path, name: &str) -> Option<Arc<Ir>>;
}

struct FileSources<'p> {
    builds: &'p dyn Builds,
    file: &'p Path,
}

impl Sources for FileSources<'_> {
    fn module_of(&self, function: Scope) -> Result<Arc<Ir>, String> {
        (self.builds).module_at(self.file, function.entry_address().unwrap_or_default())
    }

    fn module_defining(&self, name: &str) -> Option<Arc<Ir>> {
        self.builds.module_defining(self.file, name)
    }
}

impl Traps for Breakpoints {
    fn arm(&self, address: u64) {
        self.insert_loaded(address);
    }

    fn disarm(&self, address: u64) {
        self.remove_loaded(address);
    }
}

pub fn binary_of<'p>(
    module: Module<'p>,
    builds: &'p dyn Builds,
    watched: Vec<Place>,
) -> Binary<'p> {
    let file = module.path;
    Binary::new(module.info, Box::new(FileSources { builds, file }), watched)
}

impl Stop<'_, '_> {
    pub(crate) fn for_shadows(&self) -> dbgkeep_shadow::Stop<'_> {
        dbgkeep_shadow::Stop {
            machine: &**self,
            traps: self.breakpoints,
            thread: self.thread().index(),
            is_alone: self.is_alone,
        }
    }

    /// The innermost frame comes first.
    pub(crate) fn stack(&self) -> Vec<MachineFrame<'_>> {
        let frames = std::iter::successors(Some(self.frame()), MachineFrame::caller);
        frames.take(MAX_FRAMES).collect()
    }
}
