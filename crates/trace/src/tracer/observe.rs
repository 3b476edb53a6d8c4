//! Simple uses of the tracer: what `break`, `run` and `continue` show.

use std::ops::ControlFlow;
use std::path::Path;

use dbgkeep_dwarf::MachineFrame;

use super::breakpoints::Breakpoints;
use super::error::Error;
use super::launch::{Ending, Launch};
use super::program::{Module, ModuleId, Program};
use super::ptrace;
use super::session::Observer;
use super::stop::{Stop, ThreadState};
use super::tasks::Tasks;

/// An observer made of the addresses to stop at in each module, and of what to do there.
struct Closures<A, S>(A, S);

impl<'p, A, S> Observer<'p> for Closures<A, S>
where
    A: FnMut(Module) -> Vec<u64>,
    S: FnMut(&ThreadState) -> ControlFlow<()>,
{
    fn module_loaded(&mut self, module: Module<'p>, breakpoints: &Breakpoints) {
        for address in self.0(module) {
            breakpoints.insert(module.at(address));
        }
    }

    fn breakpoint_hit(&mut self, stop: &Stop<'_, 'p>) -> ControlFlow<()> {
        self.1(stop)
    }
}

impl Program {
    /// Runs the program, and calls `on_stop` whenever a thread reaches one of the executable's
    /// `addresses`.
    pub fn trace(
        &self,
        launch: &Launch,
        addresses: impl IntoIterator<Item = u64>,
        on_stop: impl FnMut(&ThreadState) -> ControlFlow<()>,
    ) -> Result<Ending, Error> {
        let mut addresses = addresses.into_iter();
        let in_module = |module: Module| match module.id {
            ModuleId::EXECUTABLE => addresses.by_ref().collect(),
            _ => Vec::new(),
        };
        Ok(self.run(launch, &mut Closures(in_module, on_stop))?.ending)
    }
}

/// Runs a program and calls `look` at each of the first `max_hits` hits of a line, in any module.
///
/// Returns what `look` gave, which is nothing if the line has no statement or is never reached.
pub fn observe_line<T>(
    program: &Program,
    launch: &Launch,
    (file, line): (&Path, u32),
    max_hits: usize,
    mut look: impl FnMut(&MachineFrame) -> T,
) -> Result<(Vec<T>, Ending), Error> {
    let mut seen = Vec::new();
    let in_module = |module: Module| module.info.breakpoints(file, line);
    let on_stop = |stop: &ThreadState| {
        seen.push(look(&stop.frame()));
        match seen.len() < max_hits {
            true => ControlFlow::Continue(()),
            false => ControlFlow::Break(()),
        }
    };
    let run = program.run(launch, &mut Closures(in_module, on_stop))?;
    Ok((seen, run.ending))
}

/// Whether programs can be traced here. It tries with this program, which never gets to run.
pub fn check_permitted() -> Result<(), Error> {
    let this_program = std::env::current_exe().unwrap_or_default();
    if !ptrace::IS_SUPPORTED {
        return Err(Error::Unsupported(this_program));
    }
    let started = Tasks::start(&this_program, &Launch::default());
    (started.map(drop)).map_err(|cause| Error::running(&this_program, cause))
}
