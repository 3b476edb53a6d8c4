//! A thread's state while it is stopped, or as a core file has it.

use std::cell::{OnceCell, RefCell};
use std::ops::Deref;

use dbgkeep_dwarf::{DebugInfo, Machine, MachineFrame};
use hashbrown::HashMap;
use libc::pid_t;

use super::address_space::{AddressSpace, Loaded};
use super::breakpoints::Breakpoints;
use super::memory::Memory;
use super::program::{CodeAddress, Module};
use super::ptrace;
use super::registers::{Register, Registers, VectorArea, vector_by_dwarf_number};
use super::tasks::ThreadId;

/// Memory is fetched in aligned blocks, since a system call costs more than the copy.
const BLOCK_BYTES: usize = 2048;

pub struct ThreadState<'a, 'p> {
    thread: ThreadId,
    memory: &'a dyn Memory,
    space: &'a AddressSpace<'p>,
    /// The module of the next instruction; the executable if it is in none.
    current: &'a Loaded<'p>,
    registers: Registers,
    vectors: Vectors<'a>,
    blocks: RefCell<HashMap<u64, Box<[u8; BLOCK_BYTES]>>>,
}

pub(super) enum Vectors<'a> {
    /// They are fetched from the task if they are needed.
    Live(pid_t, OnceCell<Option<Box<VectorArea>>>),
    Saved(Option<&'a VectorArea>),
}

/// A thread of a running program, stopped at a breakpoint or by a signal. The others run on.
pub struct Stop<'a, 'p> {
    pub(super) state: ThreadState<'a, 'p>,
    pub breakpoints: &'a Breakpoints,
    /// The program has no other thread.
    pub is_alone: bool,
}

impl<'a, 'p> ThreadState<'a, 'p> {
    pub(super) fn new(
        thread: ThreadId,
        memory: &'a dyn Memory,
        space: &'a AddressSpace<'p>,
        registers: Registers,
        vectors: Vectors<'a>,
    ) -> Self {
        Self {
            thread,
            memory,
            space,
            current: (space.at(registers[Register::Rip])).unwrap_or(space.executable()),
            registers,
            vectors,
            blocks: RefCell::default(),
        }
    }

    pub fn thread(&self) -> ThreadId {
        self.thread
    }

    pub fn code(&self) -> CodeAddress {
        self.current.module.at(self.address())
    }

    /// Of the next instruction, in the running program.
    pub fn loaded_address(&self) -> u64 {
        self.registers[Register::Rip]
    }

    pub fn stack_pointer(&self) -> u64 {
        self.registers[Register::Rsp]
    }

    /// The innermost frame, from which [`MachineFrame::caller`] leads through every library.
    pub fn frame(&self) -> MachineFrame<'_> {
        MachineFrame::innermost(self.current.module.info, self)
    }

    /// The module that a frame of this thread is in.
    pub fn module_of(&self, frame: &MachineFrame) -> Module<'p> {
        let loaded = self.space.with_bias(frame.load_bias());
        loaded.unwrap_or(self.current).module
    }

    /// Whether an address of the running program is in the code or the static data of a module.
    pub fn is_in_module(&self, address: u64) -> bool {
        self.space.at(address).is_some()
    }

    /// Where the running program has an address of the executable.
    pub fn in_executable(&self, address: u64) -> u64 {
        address.wrapping_add(self.space.executable().load_bias)
    }
}

impl Machine for ThreadState<'_, '_> {
    fn address(&self) -> u64 {
        self.registers[Register::Rip].wrapping_sub(self.load_bias())
    }

    fn load_bias(&self) -> u64 {
        self.current.load_bias
    }

    fn register(&self, number: u16) -> Option<u128> {
        if let Some(general) = self.registers.by_dwarf_number(number) {
            return Some(general.into());
        }
        let area = match &self.vectors {
            Vectors::Live(task, area) => {
                (area.get_or_init(|| ptrace::vector_area(*task).ok().map(Box::new))).as_deref()
            }
            Vectors::Saved(area) => *area,
        };
        vector_by_dwarf_number(area?, number)
    }

    fn read_memory(&self, address: u64, into: &mut [u8]) -> bool {
        let offset = address as usize % BLOCK_BYTES;
        if offset + into.len() > BLOCK_BYTES {
            return self.memory.read(address, into);
        }
        let start = address - offset as u64;
        let mut blocks = self.blocks.borrow_mut();
        let block = match blocks.entry(start) {
            hashbrown::hash_map::Entry::Occupied(known) => known.into_mut(),
            hashbrown::hash_map::Entry::Vacant(entry) => {
                let mut block = Box::new([0; BLOCK_BYTES]);
                if !self.memory.read(start, &mut *block) {
                    return false;
                }
                entry.insert(block)
            }
        };
        into.copy_from_slice(&block[offset..][..into.len()]);
        true
    }

    fn file_at(&self, address: u64) -> Option<(&DebugInfo, u64)> {
        let loaded = self.space.at(address)?;
        Some((loaded.module.info, loaded.load_bias))
    }

    fn thread_local_block(&self, load_bias: u64) -> Option<u64> {
        let (loaded, pointer) = (
            self.space.with_bias(load_bias)?,
            self.registers[Register::FsBase],
        );
        self.space.thread_local_block(loaded, pointer, self.memory)
    }
}

impl Stop<'_, '_> {
    pub fn write_memory(&self, address: u64, bytes: &[u8]) -> bool {
        self.state.blocks.borrow_mut().clear();
        self.breakpoints.memory.write(address, bytes)
    }
}

impl<'a, 'p> Deref for Stop<'a, 'p> {
    type Target = ThreadState<'a, 'p>;

    fn deref(&self) -> &Self::Target {
        &self.state
    }
}
