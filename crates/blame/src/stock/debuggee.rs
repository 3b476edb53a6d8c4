//! The code that the user debugs, which need not be the one object that can be replayed.

use std::path::Path;
use std::rc::Rc;

use dbgkeep_dwarf::DebugInfo;

use super::build::Build;
use super::builds::Builds;
use super::link_time::LinkTime;
use super::programs::Programs;
use crate::error::Error;

pub(crate) struct Debuggee<'a> {
    pub builds: &'a Builds<'a>,
    /// That of the source in question.
    pub build: Rc<Build>,
    /// Only with `--run`.
    pub programs: Option<Programs>,
    /// The object of a command that goes through `dbgkeep cc`.
    repaired: Option<DebugInfo>,
    link_time: std::cell::OnceCell<Option<LinkTime>>,
}

impl<'a> Debuggee<'a> {
    /// `dbgkeep` is this program.
    pub fn new(
        builds: &'a Builds<'a>,
        build: Rc<Build>,
        programs: Option<Programs>,
        dbgkeep: &Path,
    ) -> Self {
        let is_repaired =
            build.compile.is_repaired && builds.binary.is_none() && !build.has_link_time_passes();
        Self {
            repaired: is_repaired
                .then(|| build.repaired_object(dbgkeep))
                .flatten(),
            builds,
            build,
            programs,
            link_time: Default::default(),
        }
    }

    /// The debug info that a debugger reads.
    pub fn objects(&self) -> Result<Vec<&DebugInfo>, Error> {
        Ok(match (&self.programs, &self.repaired) {
            (Some(programs), _) => vec![&programs.optimized.info],
            (None, Some(repaired)) => vec![repaired],
            _ if self.builds.binary.is_some() => vec![&self.build.object],
            _ => self.build.final_objects(self.link_time()?),
        })
    }

    pub fn link_time(&self) -> Result<Option<&LinkTime>, Error> {
        if self.link_time.get().is_none() {
            self.link_time
                .set(LinkTime::of(self.builds, &self.build)?)
                .ok();
        }
        Ok(self.link_time.get().and_then(Option::as_ref))
    }
}
