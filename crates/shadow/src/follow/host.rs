//! What following needs from whoever traces the program.

use dbgkeep_dwarf::Machine;

use crate::reasons::Loss;
use crate::run::World;
use crate::show::{Hit, Query};

/// Hidden breakpoints, at addresses of the running program. None is armed twice.
pub trait Traps {
    fn arm(&self, address: u64);
    fn disarm(&self, address: u64);
}

pub trait Listener {
    /// How many more hits are wanted.
    fn room(&self) -> usize;
    fn report(&mut self, report: Report);
}

#[derive(Debug)]
pub enum Report {
    Hit(Hit),
    /// An activation of this function is not followed from here on.
    Lost(String, Loss),
    /// The source of this function has run for seconds without a call.
    Slow(String),
}

/// A thread that stands still.
#[derive(Clone, Copy)]
pub struct Stop<'a> {
    pub machine: &'a dyn Machine,
    pub traps: &'a dyn Traps,
    /// Any number that is the thread's own.
    pub thread: usize,
    /// The process has no other thread.
    pub is_alone: bool,
}

/// All that a shadow works with during one stop.
pub(super) struct Guide<'a> {
    pub world: World<'a>,
    pub query: &'a Query,
    pub listener: &'a mut dyn Listener,
    /// The canonical frame address of the shadow's outermost activation.
    pub outermost: u64,
}

impl Stop<'_> {
    pub(super) fn address(&self) -> u64 {
        self.machine
            .address()
            .wrapping_add(self.machine.load_bias())
    }
}

pub(super) fn stack_pointer(machine: &dyn Machine) -> u64 {
    machine.register(crate::code::STACK_POINTER).unwrap_or(0) as u64
}

impl Guide<'_> {
    pub fn report_hits(&mut self, hits: impl IntoIterator<Item = Hit>) {
        for hit in hits {
            if self.listener.room() > 0 {
                self.listener.report(Report::Hit(Hit {
                    outermost: self.outermost,
                    ..hit
                }));
            }
        }
    }

    pub fn function_name(&self, entry: u64) -> String {
        let function = self.world.binary.info.function_at(entry);
        function.map_or_else(String::new, |it| it.qualified_name().into_owned())
    }
}
