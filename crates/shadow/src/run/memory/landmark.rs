//! Brings the source's memory and the program's together at a landmark.
//!
//! Before a call, a write that the code has made too is dropped. One that it has not was dead, or is
//! kept in a register, and stays until the callee changes that word. An object whose address is passed,
//! directly or through memory, is bound to the address that the code passes. After the call it takes
//! the bytes that the callee may have written.

use std::ops::Range;

use hashbrown::HashSet;

use super::{Binding, Memory};
use crate::run::arena::{Byte, Object, bytes_of, is_synthetic, word_of};
use crate::run::world::World;

/// A callee that is passed a pointer may overwrite so much behind it, which makes earlier stores dead.
const OVERWRITTEN_BYTES: u64 = 512;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    None,
    Read,
    Write,
}

/// A pointer that a call passes.
#[derive(Clone, Copy)]
pub struct Passing {
    pub source: u64,
    /// What the code passes for it, if its slot is known or likely.
    pub machine: Option<u64>,
    pub is_certain: bool,
    pub access: Access,
}

impl Memory {
    /// `frame` is the part of the stack that the followed functions have. Returns the objects that the
    /// callee may use and that are not where, or what, the source expects.
    pub fn before_call(
        &mut self,
        world: &World,
        arguments: &[Passing],
        frame: &Range<u64>,
        has_unknowns: bool,
    ) -> Vec<Passing> {
        self.blocks.clear();
        self.late_reads = None;
        self.look_at_bindings(world);
        let (mut pending, mut unplaced) = (Vec::new(), Vec::new());
        for &argument in arguments {
            let source = self.redirect(argument.source, 1);
            let Some(object) = self.object_at(world, source) else {
                continue;
            };
            let is_placed = source != argument.source
                || argument.machine.is_some_and(|machine| {
                    let real = machine.wrapping_sub(source - object.start);
                    let is_likely = |memory: &Self| match memory.agreement(world, object, real) {
                        Some(0) => frame.contains(&real),
                        found => found.is_some(),
                    };
                    (argument.is_certain || is_likely(self))
                        && self.bind(world, object, real, frame)
                });
            match is_placed {
                true => pending.push((object, argument.access)),
                false => unplaced.push(argument),
            }
        }
        self.bind_stored(world, frame, &mut pending);
        self.bind_reachable(world, frame, pending);
        self.settle_words(world, has_unknowns);
        // A callee that first writes to a small object leaves the caller's own store to it dead.
        unplaced.extend(arguments.iter().filter(|argument| {
            self.bindings.iter().any(|it| {
                (it.object.start, it.access) == (argument.source, Access::Write)
                    && it.object.size_bytes <= 8
                    && self.agreement(world, it.object, it.real).is_none()
            })
        }));
        unplaced
    }

    /// For a call that is not followed: what it is passed unseen, it may have changed.
    pub fn doubt(&mut self, world: &World, arguments: &[Passing], unplaced: &[Passing]) {
        let mut pending: Vec<_> = unplaced.iter().map(|it| (it.source, it.access)).collect();
        let mut seen = HashSet::new();
        while let Some((address, access)) = pending.pop() {
            let Some(object) = self
                .object_at(world, address)
                .filter(|it| seen.insert(it.start))
            else {
                continue;
            };
            let inner = self.pointers_in(world, object);
            pending.extend(inner.into_iter().map(|it| (it.1, Access::Write)));
            if access == Access::Write && self.real_address(world, address).is_none() {
                self.fill(object, Byte::UNKNOWN);
            }
        }
        let written = arguments.iter().filter(|it| it.access == Access::Write);
        for start in written
            .map(|it| it.source & !7)
            .filter(|&it| !is_synthetic(it))
        {
            let near = self.words.iter_mut();
            for (_, word) in near.filter(|it| it.0.wrapping_sub(start) < OVERWRITTEN_BYTES) {
                word.bytes
                    .iter_mut()
                    .flatten()
                    .for_each(|it| *it = Byte::UNKNOWN);
            }
        }
    }

    /// Drops the writes to memory that is about to be freed. The range may reach further if it is not exact.
    pub fn discard(&mut self, addresses: Range<u64>, is_exact: bool) {
        self.words
            .retain(|start, word| !addresses.contains(start) || !is_exact && word.is_owed);
    }

    /// Takes in what a call has written. It can be done more than once while the call is under way.
    pub fn after_call(&mut self, world: &World) {
        self.blocks.clear();
        self.words.retain(|&start, word| {
            let mut now = [0; 8];
            let is_mapped = world.machine.read_memory(start, &mut now);
            if now != word.machine {
                for (index, byte) in word.bytes.iter_mut().enumerate() {
                    // A store of several bytes may have left this one as it was.
                    *byte = byte
                        .filter(|_| now[index] == word.machine[index])
                        .map(|_| Byte::UNKNOWN);
                }
                word.machine = now;
            }
            is_mapped && word.bytes != [None; 8]
        });
        for index in 0..self.bindings.len() {
            let Binding {
                object,
                real,
                access,
                ..
            } = self.bindings[index];
            let Some(now) = machine_bytes(world, real, object.size_bytes) else {
                continue;
            };
            let before = std::mem::replace(&mut self.bindings[index].machine, now.clone());
            if access == Access::Write || before != now {
                self.take_changes(world, object, access, &before, &now);
            }
        }
        self.end_call();
    }

    /// Forgets what a call was passed.
    pub fn end_call(&mut self) {
        self.bindings.retain(|it| it.is_lasting);
        self.bindings
            .iter_mut()
            .for_each(|it| it.access = Access::None);
    }

    /// Whether the object at an address holds that of another of the source's own.
    pub fn leads_further(&self, world: &World, address: u64) -> bool {
        let inner = self
            .object_at(world, address)
            .map(|it| self.pointers_in(world, it));
        inner.into_iter().flatten().any(|it| self.holds(it.1))
    }

    fn take_changes(
        &mut self,
        world: &World,
        object: Object,
        access: Access,
        before: &[u8],
        now: &[u8],
    ) {
        let expected = self.translated(world, object);
        let Some(own) = self.own_bytes(object.start, now.len()) else {
            return;
        };
        let words =
            (own.chunks_mut(8).zip(expected.chunks(8))).zip(before.chunks(8).zip(now.chunks(8)));
        for ((own, expected), (before, now)) in words {
            let is_pointer = word_of(own).is_some_and(is_synthetic);
            if before == now && (access != Access::Write || is_pointer) {
                continue;
            }
            for (index, byte) in own.iter_mut().enumerate() {
                // The code left out a store here, and the callee may have stored what was there by chance.
                let is_doubtful =
                    expected[index].contradicts(before[index]) && before[index] == now[index];
                *byte = if is_doubtful {
                    Byte::UNKNOWN
                } else {
                    Byte::of(now[index])
                };
            }
        }
    }

    /// Another thread may have written to an object since the last landmark.
    fn look_at_bindings(&mut self, world: &World) {
        for index in 0..self.bindings.len() {
            let Binding { object, real, .. } = self.bindings[index];
            let Some(now) = machine_bytes(world, real, object.size_bytes) else {
                continue;
            };
            let last = std::mem::replace(&mut self.bindings[index].machine, now.clone());
            if !world.is_alone
                && last != now
                && let Some(own) = self.own_bytes(object.start, now.len())
            {
                let changed = own.iter_mut().zip(last.iter().zip(&now));
                (changed.filter(|(own, (last, now))| last != now && **own == Byte::of(**last)))
                    .for_each(|it| *it.0 = Byte::UNKNOWN);
            }
        }
    }

    fn bind(&mut self, world: &World, object: Object, real: u64, frame: &Range<u64>) -> bool {
        if !self.holds(object.start) {
            world
                .shared
                .real_addresses
                .borrow_mut()
                .insert(object.start, real);
            return true;
        }
        let Some(machine) = machine_bytes(world, real, object.size_bytes) else {
            return false;
        };
        // After a move, the code has one object where the source has two. The older keeps its value.
        let overlaps = |it: &Binding| {
            it.real < real + object.size_bytes && real < it.real + it.object.size_bytes
        };
        let own = self.bindings.iter().find(|it| it.object == object);
        let access = own.map_or(Access::None, |it| it.access).max(Access::Read);
        (self.bindings)
            .retain(|it| it.object != object && (it.access != Access::None || !overlaps(it)));
        self.bindings.push(Binding {
            object,
            real,
            machine,
            access,
            is_lasting: frame.contains(&real),
        });
        true
    }

    /// Binds the objects whose addresses the source has stored in the program's memory.
    fn bind_stored(
        &mut self,
        world: &World,
        frame: &Range<u64>,
        pending: &mut Vec<(Object, Access)>,
    ) {
        let pointers = self.words.iter().filter_map(|(&start, word)| {
            let source = word_of(&word.bytes.map(|it| it.unwrap_or(Byte::UNKNOWN)))?;
            is_synthetic(source).then_some((start, source))
        });
        let mut pointers: Vec<_> = pointers.collect();
        pointers.sort_unstable();
        for (start, source) in pointers {
            if let Ok((machine, _)) = self.machine_word(world, start) {
                pending.extend(self.bind_indirect(
                    world,
                    source,
                    u64::from_le_bytes(machine),
                    frame,
                ));
            }
        }
    }

    fn bind_reachable(
        &mut self,
        world: &World,
        frame: &Range<u64>,
        mut pending: Vec<(Object, Access)>,
    ) {
        let mut seen = HashSet::new();
        while let Some((object, access)) = pending.pop() {
            let Some(binding) = self.bindings.iter_mut().find(|it| it.object == object) else {
                continue;
            };
            binding.access = binding.access.max(access);
            if !seen.insert(object.start) {
                continue;
            }
            let machine = binding.machine.clone();
            for (offset, source) in self.pointers_in(world, object) {
                let held = u64::from_le_bytes(machine.as_chunks().0[offset / 8]);
                pending.extend(self.bind_indirect(world, source, held, frame));
            }
        }
    }

    /// The word that should hold the pointer may be one whose store was dead, so it must look right.
    fn bind_indirect(
        &mut self,
        world: &World,
        source: u64,
        machine: u64,
        frame: &Range<u64>,
    ) -> Option<(Object, Access)> {
        let object = self.object_at(world, source)?;
        let (real, known) = (
            machine.wrapping_sub(source - object.start),
            self.real_address(world, source),
        );
        let is_right = known == Some(machine)
            || match self.agreement(world, object, real) {
                Some(1..) => true,
                _ => known.is_none() && frame.contains(&real) && self.holds(source),
            };
        (is_right && self.bind(world, object, real, frame)).then_some((object, Access::Write))
    }

    fn settle_words(&mut self, world: &World, has_unknowns: bool) {
        let mut words = std::mem::take(&mut self.words);
        words.retain(|&start, word| {
            let Ok((now, _)) = self.machine_word(world, start) else {
                return false;
            };
            word.is_owed = true;
            let pointer = word_of(&word.bytes.map(|it| it.unwrap_or(Byte::UNKNOWN)));
            if let Some(pointer) = pointer.filter(|&it| self.object_at(world, it).is_some()) {
                word.machine = now;
                return self.real_address(world, pointer) != Some(u64::from_le_bytes(now));
            }
            let is_stored = now != word.machine;
            let is_owed = |byte: &Byte, now: u8| match *byte {
                Byte::UNKNOWN => has_unknowns && !is_stored,
                _ => byte.contradicts(now),
            };
            for (byte, now) in word.bytes.iter_mut().zip(now) {
                *byte = byte.filter(|it| is_owed(it, now));
            }
            word.machine = now;
            word.bytes != [None; 8]
        });
        self.words = words;
    }

    /// How many known bytes of an object the program has at an address. `None` if one differs.
    fn agreement(&self, world: &World, object: Object, real: u64) -> Option<usize> {
        let machine = machine_bytes(world, real, object.size_bytes)?;
        let expected = self.translated(world, object);
        let mut pairs = expected.iter().zip(machine);
        pairs.try_fold(0, |count, (byte, machine)| {
            (!byte.contradicts(machine)).then_some(count + usize::from(byte.missing == 0))
        })
    }

    /// An object's bytes as the program would have them. An address that it may not have is unknown.
    pub fn translated(&self, world: &World, object: Object) -> Vec<Byte> {
        let mut bytes = self.contents(world, object);
        for (offset, pointer) in self.pointers_in(world, object) {
            let real = self.real_address(world, pointer);
            bytes[offset..][..8].copy_from_slice(&real.map_or([Byte::UNKNOWN; 8], bytes_of));
        }
        bytes
    }

    fn contents(&self, world: &World, object: Object) -> Vec<Byte> {
        let constants = world.shared.constants.borrow();
        let mut arenas = [&self.stack, &self.heap, &*constants].into_iter();
        let bytes = arenas.find_map(|it| it.get(object.start, object.size_bytes as usize));
        bytes.unwrap_or_default().to_vec()
    }

    /// The synthetic addresses that an object holds, each with its offset.
    fn pointers_in(&self, world: &World, object: Object) -> Vec<(usize, u64)> {
        let contents = self.contents(world, object);
        let words = (0..).step_by(8).zip(contents.chunks(8));
        let known = words.filter_map(|(offset, bytes)| Some((offset, word_of(bytes)?)));
        known
            .filter(|it| self.object_at(world, it.1).is_some())
            .collect()
    }
}

fn machine_bytes(world: &World, address: u64, count: u64) -> Option<Vec<u8>> {
    let mut bytes = vec![0; count as usize];
    world
        .machine
        .read_memory(address, &mut bytes)
        .then_some(bytes)
}
