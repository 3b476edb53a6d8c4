//! Breakpoints, and the program's state while it is stopped at one.

use std::cell::{OnceCell, RefCell};
use std::io;

use dbgkeep_dwarf::Machine;
use hashbrown::HashMap;

use super::Event;
use super::process::Process;

const INT3: u8 = 0xcc;
const STACK_POINTER: usize = 7;
const INSTRUCTION_POINTER: usize = 16;
const FIRST_VECTOR_REGISTER: usize = 17;
/// Memory is fetched in aligned blocks, since a system call costs more than the copy.
const BLOCK_BYTES: usize = 1024;

pub(super) struct Breakpoints<'a> {
    process: &'a Process,
    load_bias: u64,
    /// The byte that each breakpoint replaced, by address in the file.
    originals: RefCell<HashMap<u64, u8>>,
}

/// A program stopped at a breakpoint.
pub struct Stop<'a> {
    breakpoints: &'a Breakpoints<'a>,
    registers: [u64; 17],
    vector_registers: OnceCell<Option<[u128; 16]>>,
    blocks: RefCell<HashMap<u64, Box<[u8; BLOCK_BYTES]>>>,
}

impl<'a> Breakpoints<'a> {
    pub fn insert(
        process: &'a Process,
        load_bias: u64,
        addresses: impl IntoIterator<Item = u64>,
    ) -> io::Result<Self> {
        let mut originals = HashMap::new();
        for address in addresses {
            if let hashbrown::hash_map::Entry::Vacant(entry) = originals.entry(address) {
                let mut original = [0];
                process.read(address.wrapping_add(load_bias), &mut original)?;
                process.write(address.wrapping_add(load_bias), &[INT3])?;
                entry.insert(original[0]);
            }
        }
        Ok(Self {
            process,
            load_bias,
            originals: RefCell::new(originals),
        })
    }

    /// After a trap: `None` if it was the program's own.
    pub fn stop(&self) -> io::Result<Option<Stop<'_>>> {
        let mut registers = self.process.registers()?;
        registers[INSTRUCTION_POINTER] = registers[INSTRUCTION_POINTER].wrapping_sub(1);
        let stop = Stop {
            breakpoints: self,
            registers,
            vector_registers: OnceCell::new(),
            blocks: RefCell::default(),
        };
        let is_ours = self.originals.borrow().contains_key(&stop.address());
        Ok(is_ours.then_some(stop))
    }
}

impl Stop<'_> {
    /// The program will not stop at this address again.
    pub fn remove_breakpoint(&self, address: u64) {
        let removed = self.breakpoints.originals.borrow_mut().remove(&address);
        if let Some(original) = removed {
            // This fails only if the program is dead, which resuming it reports.
            self.write_memory(address.wrapping_add(self.load_bias()), &[original]);
        }
    }

    pub fn stack_pointer(&self) -> u64 {
        self.registers[STACK_POINTER]
    }

    pub fn write_memory(&self, address: u64, bytes: &[u8]) -> bool {
        self.blocks.borrow_mut().clear();
        self.breakpoints.process.write(address, bytes).is_ok()
    }

    pub(super) fn resume(self) -> io::Result<Event> {
        let process = self.breakpoints.process;
        let loaded = self.registers[INSTRUCTION_POINTER];
        process.jump_to(loaded)?;
        if let Some(&original) = self.breakpoints.originals.borrow().get(&self.address()) {
            process.write(loaded, &[original])?;
            let event = process.step()?;
            if !matches!(event, Event::Ended(_)) {
                process.write(loaded, &[INT3])?;
            }
            if !matches!(event, Event::Trap) {
                return Ok(event);
            }
        }
        process.resume(0)
    }
}

impl Machine for Stop<'_> {
    fn address(&self) -> u64 {
        self.registers[INSTRUCTION_POINTER].wrapping_sub(self.load_bias())
    }

    fn load_bias(&self) -> u64 {
        self.breakpoints.load_bias
    }

    fn register(&self, number: u16) -> Option<u128> {
        let Some(index) = usize::from(number).checked_sub(FIRST_VECTOR_REGISTER) else {
            return Some(self.registers[usize::from(number)].into());
        };
        let fetch = || self.breakpoints.process.vector_registers().ok();
        let vectors = self.vector_registers.get_or_init(fetch).as_ref()?;
        vectors.get(index).copied()
    }

    fn read_memory(&self, address: u64, into: &mut [u8]) -> bool {
        let process = self.breakpoints.process;
        let offset = address as usize % BLOCK_BYTES;
        if offset + into.len() > BLOCK_BYTES {
            return process.read(address, into).is_ok();
        }
        let start = address - offset as u64;
        let mut blocks = self.blocks.borrow_mut();
        if !blocks.contains_key(&start) {
            let mut block = Box::new([0; BLOCK_BYTES]);
            if process.read(start, &mut *block).is_err() {
                return false;
            }
            blocks.insert(start, block);
        }
        into.copy_from_slice(&blocks[&start][offset..][..into.len()]);
        true
    }
}
