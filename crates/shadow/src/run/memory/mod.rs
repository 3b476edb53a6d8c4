//! The source's memory: its own objects, and the program's memory under the writes that the source
//! has made and the code has not yet.
//!
//! The program's memory is read while its thread stands at a landmark. A run that goes on after the
//! thread has reached the next one is *late*: a word that it reads for the first time may already
//! hold what the source is yet to write there. It ends if it does write to such a word.

mod landmark;

use std::rc::Rc;

use hashbrown::{HashMap, HashSet};

pub use self::landmark::{Access, Passing};
use super::arena::{Arena, Byte, Object, is_synthetic, without_guard};
use super::world::World;

const BLOCK_BYTES: usize = 2048;
/// A run that writes more between two landmarks is given up.
const MAX_WORDS: usize = 1 << 22;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trouble {
    /// The program has no memory there.
    Fault,
    Overrun,
    TooMuch,
    Late,
}

#[derive(Clone)]
pub struct Memory {
    pub stack: Arena,
    pub heap: Arena,
    /// By their aligned addresses.
    words: HashMap<u64, Word>,
    /// What has been read since the last landmark, and whether that was late.
    blocks: HashMap<u64, (Rc<[u8; BLOCK_BYTES]>, bool)>,
    /// In a late run, the words that were read late.
    late_reads: Option<HashSet<u64>>,
    bindings: Vec<Binding>,
}

/// Eight bytes of the program's memory, some of which the source has written.
#[derive(Clone, Copy)]
struct Word {
    bytes: [Option<Byte>; 8],
    /// What the program had there at the last look.
    machine: [u8; 8],
    /// A landmark has passed without the code making the store.
    is_owed: bool,
}

/// An object of the source whose address the code has passed on, so that it has the object too.
#[derive(Clone)]
struct Binding {
    object: Object,
    real: u64,
    /// What the program had there at the last look.
    machine: Vec<u8>,
    /// What the call that is under way may do to it through its arguments.
    access: Access,
    /// It is in the function's own frame. Otherwise the code has only lent it another object's place.
    is_lasting: bool,
}

impl Memory {
    /// Runs with different numbers share no address.
    pub fn new(number: u16) -> Self {
        let number = number % (u16::MAX / 2) * 2;
        Self {
            stack: Arena::new(number + 1),
            heap: Arena::new(number + 2),
            words: HashMap::new(),
            blocks: HashMap::new(),
            late_reads: None,
            bindings: Vec::new(),
        }
    }

    pub fn holds(&self, address: u64) -> bool {
        self.stack.holds(address) || self.heap.holds(address)
    }

    pub fn object_at(&self, world: &World, address: u64) -> Option<Object> {
        match address {
            _ if !is_synthetic(address) => None,
            _ if self.stack.holds(address) => self.stack.object_at(address),
            _ if self.heap.holds(address) => self.heap.object_at(address),
            _ => world.shared.constants.borrow().object_at(address),
        }
    }

    /// Where the program has what a synthetic address names, if that is known.
    pub fn real_address(&self, world: &World, address: u64) -> Option<u64> {
        let start = self.object_at(world, address)?.start;
        let bound = self.bindings.iter().find(|it| it.object.start == start);
        let constant = || world.shared.real_addresses.borrow().get(&start).copied();
        Some(bound.map(|it| it.real).or_else(constant)? + (address - start))
    }

    pub fn release(&mut self, top: u64) {
        self.stack.release(top);
        let stack = &self.stack;
        (self.bindings).retain(|it| !stack.holds(it.object.start) || it.object.start < top);
    }

    /// The code may give the object's place to another from now on.
    pub fn unbind(&mut self, start: u64) {
        self.bindings.retain(|it| it.object.start != start);
    }

    pub fn be_late(&mut self) {
        self.late_reads.get_or_insert_default();
    }

    /// Takes what another run from the same landmark has read.
    pub fn share_reads(&mut self, other: &Self) {
        (self.blocks).extend(
            other
                .blocks
                .iter()
                .map(|(start, block)| (*start, block.clone())),
        );
    }

    pub fn has_written(&self, address: u64) -> bool {
        self.words.contains_key(&(address & !7))
    }

    pub fn read(&mut self, world: &World, address: u64, into: &mut [Byte]) -> Result<(), Trouble> {
        let address = self.redirect(address, into.len());
        if is_synthetic(address) {
            let constants;
            let arena = match address {
                _ if self.stack.holds(address) => &self.stack,
                _ if self.heap.holds(address) => &self.heap,
                _ => {
                    constants = world.shared.constants.borrow();
                    &*constants
                }
            };
            let bytes = arena.get(address, into.len()).ok_or(Trouble::Overrun)?;
            (into.iter_mut().zip(bytes)).for_each(|(to, &from)| *to = without_guard(from));
            return Ok(());
        }
        for (start, within, part) in words_of(address, into.len())? {
            let (machine, is_late) = self.machine_word(world, start)?;
            let written = self.words.get(&start).map_or([None; 8], |it| it.bytes);
            if let Some(late) = self.late_reads.as_mut().filter(|_| is_late)
                && written[within.clone()].contains(&None)
            {
                late.insert(start);
            }
            for (to, index) in into[part].iter_mut().zip(within) {
                *to = written[index].unwrap_or(Byte::of(machine[index]));
            }
        }
        Ok(())
    }

    pub fn write(&mut self, world: &World, address: u64, bytes: &[Byte]) -> Result<(), Trouble> {
        let address = self.redirect(address, bytes.len());
        if is_synthetic(address) {
            // The rest are constants, and the program faults on writing to one.
            if !self.holds(address) {
                return Err(Trouble::Fault);
            }
            let own = self.own_bytes(address, bytes.len());
            return own
                .map(|it| it.copy_from_slice(bytes))
                .ok_or(Trouble::Overrun);
        }
        for (start, within, part) in words_of(address, bytes.len())? {
            if self
                .late_reads
                .as_ref()
                .is_some_and(|it| it.contains(&start))
            {
                return Err(Trouble::Late);
            }
            let (machine, _) = self.machine_word(world, start)?;
            let word = self.words.entry(start).or_insert(Word {
                bytes: [None; 8],
                machine,
                is_owed: false,
            });
            (word.bytes[within].iter_mut().zip(&bytes[part]))
                .for_each(|(to, &from)| *to = Some(from));
        }
        match self.words.len() > MAX_WORDS {
            true => Err(Trouble::TooMuch),
            false => Ok(()),
        }
    }

    /// Gives all of an object one kind of missing byte.
    pub fn fill(&mut self, object: Object, byte: Byte) {
        if let Some(bytes) = self.own_bytes(object.start, object.size_bytes as usize) {
            bytes.fill(byte);
        }
    }

    /// Keeps what two ways through the source agree on. False if they have other objects.
    pub fn meet(&mut self, other: &Self) -> bool {
        for (&start, theirs) in &other.words {
            self.words.entry(start).or_insert(Word {
                bytes: [None; 8],
                ..*theirs
            });
        }
        for (start, ours) in &mut self.words {
            let theirs = other.words.get(start).map_or([None; 8], |it| it.bytes);
            let pairs = ours.bytes.iter_mut().zip(theirs);
            pairs
                .filter(|it| *it.0 != it.1)
                .for_each(|it| *it.0 = Some(Byte::UNKNOWN));
        }
        self.share_reads(other);
        self.stack.meet(&other.stack) && self.heap.meet(&other.heap)
    }

    fn own_bytes(&mut self, address: u64, count: usize) -> Option<&mut [Byte]> {
        match self.stack.holds(address) {
            true => self.stack.get_mut(address, count),
            false => self.heap.get_mut(address, count),
        }
    }

    /// A pointer that came from the program can lead to one of the source's own objects.
    fn redirect(&self, address: u64, count: usize) -> u64 {
        let inside = self.bindings.iter().rev().find_map(|it| {
            let offset = address.checked_sub(it.real)?;
            (offset.saturating_add(count as u64) <= it.object.size_bytes)
                .then(|| it.object.start + offset)
        });
        inside.unwrap_or(address)
    }

    /// Also says whether it was read late.
    fn machine_word(&mut self, world: &World, address: u64) -> Result<([u8; 8], bool), Trouble> {
        let offset = address as usize % BLOCK_BYTES;
        let (block, is_late) = match self.blocks.entry(address - offset as u64) {
            hashbrown::hash_map::Entry::Occupied(known) => known.into_mut(),
            hashbrown::hash_map::Entry::Vacant(entry) => {
                let mut block = [0; BLOCK_BYTES];
                if !world.machine.read_memory(*entry.key(), &mut block) {
                    return Err(Trouble::Fault);
                }
                entry.insert((Rc::new(block), self.late_reads.is_some()))
            }
        };
        Ok((block.as_chunks().0[offset / 8], *is_late))
    }
}

type Span = std::ops::Range<usize>;

/// Each aligned word that some bytes touch, with their place in it and its part of them.
fn words_of(
    address: u64,
    count: usize,
) -> Result<impl Iterator<Item = (u64, Span, Span)>, Trouble> {
    let end = address
        .checked_add(count as u64)
        .filter(|it| it >> 57 == 0)
        .ok_or(Trouble::Fault)?;
    let starts = (address & !7..if count == 0 { 0 } else { end }).step_by(8);
    Ok(starts.map(move |start| {
        let (first, last) = (start.max(address), (start + 8).min(end));
        let span = |from: u64| (first - from) as usize..(last - from) as usize;
        (start, span(start), span(address))
    }))
}
