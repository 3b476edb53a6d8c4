//! The memory of a run.
//!
//! Slots, globals and allocations are objects with bounds, at *private* addresses that differ
//! between two versions of a module. All other memory is the caller's, and its content is made up.

use std::collections::BTreeMap;

use dbgkeep_ir::GlobalId;
use hashbrown::HashMap;

use super::value::{PRIVATE_TAG, Val, is_private};
use super::{Halt, Step, world};

const OFFSET_BITS: u32 = 24;

/// Below this lie null and what is computed from it.
const LEAST_ADDRESS: u64 = 1 << 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Byte {
    pub bits: u8,
    pub undefined: u8,
}

impl Byte {
    pub const ZERO: Byte = Byte {
        bits: 0,
        undefined: 0,
    };
    pub const UNDEFINED: Byte = Byte {
        bits: 0,
        undefined: u8::MAX,
    };

    /// Byte `index` of a scalar, from the least significant.
    pub fn of(value: &Val, index: u32) -> Byte {
        match *value {
            Val::Bits { bits, undefined } => Byte {
                bits: (bits >> (8 * index)) as u8,
                undefined: (undefined >> (8 * index)) as u8,
            },
            _ => Byte::UNDEFINED,
        }
    }

    /// Whether a bit that both know differs.
    pub fn contradicts(self, other: Byte) -> bool {
        (self.bits ^ other.bits) & !(self.undefined | other.undefined) != 0
    }
}

pub(crate) struct Memory {
    seed: u64,
    objects: Vec<Object>,
    /// What has been written to the caller's memory.
    outside: HashMap<u64, Byte>,
    /// The first words of the caller's memory that were read as made up, for the report.
    pub inputs: BTreeMap<u64, u64>,
    /// The objects written to since this was last emptied, by their addresses.
    pub written: Vec<u64>,
}

struct Object {
    size_bytes: u64,
    /// It grows as it is written to; the rest is undefined.
    bytes: Vec<Byte>,
    global: Option<GlobalId>,
    is_touched: bool,
}

impl Memory {
    pub(super) fn new(seed: u64) -> Self {
        Self {
            seed,
            objects: Vec::new(),
            outside: HashMap::new(),
            inputs: BTreeMap::new(),
            written: Vec::new(),
        }
    }

    /// The address at which the object around `address` starts.
    pub fn object_of(address: u64) -> u64 {
        address >> OFFSET_BITS << OFFSET_BITS
    }

    /// Reads as a debugger does: without a fault, and without a trace.
    pub fn peek(&self, address: u64) -> Byte {
        if is_private(address) {
            let object = self.objects.get(number_of(address));
            return object
                .and_then(|object| object.bytes.get(offset_of(address)).copied())
                .unwrap_or(Byte::UNDEFINED);
        }
        let made_up = || {
            Byte::of(
                &Val::of(world::word(self.seed, address & !7).into()),
                (address & 7) as u32,
            )
        };
        if address < LEAST_ADDRESS {
            Byte::UNDEFINED
        } else {
            self.outside.get(&address).copied().unwrap_or_else(made_up)
        }
    }

    pub(super) fn allocate(&mut self, size_bytes: u128, global: Option<GlobalId>) -> Step<u64> {
        if size_bytes >> OFFSET_BITS != 0 || self.objects.len() >> (48 - OFFSET_BITS) != 0 {
            return Err(Halt::GaveUp);
        }
        self.objects.push(Object {
            size_bytes: size_bytes as u64,
            bytes: Vec::new(),
            global,
            is_touched: false,
        });
        Ok(PRIVATE_TAG << 48 | (self.objects.len() as u64 - 1) << OFFSET_BITS)
    }

    /// What a function outside the module returned a pointer to. Its size is not known.
    pub(super) fn allocate_outside(&mut self) -> Step<u64> {
        self.allocate(1 << 16, None)
    }

    pub(super) fn free(&mut self, address: u64) {
        if let Some(object) = self.object_mut(address) {
            (object.size_bytes, object.bytes) = (0, Vec::new());
        }
    }

    /// A slot's lifetime starts or ends.
    pub(super) fn forget(&mut self, address: u64) {
        self.object_mut(address)
            .into_iter()
            .for_each(|object| object.bytes.clear());
    }

    /// A function outside the module may have written to this slot.
    pub(super) fn clobber(&mut self, address: u64) {
        if let Some(object) = self
            .object_mut(address)
            .filter(|object| object.global.is_none())
        {
            object.bytes.clear();
            self.written.push(Self::object_of(address));
        }
    }

    pub(super) fn global_at(&mut self, address: u64) -> Option<GlobalId> {
        self.object_mut(address)?.global
    }

    pub(super) fn take_uninitialised_global(&mut self, address: u64) -> Option<(u64, GlobalId)> {
        let object = self.object_mut(address)?;
        let is_first = !std::mem::replace(&mut object.is_touched, true);
        Some((
            Self::object_of(address),
            object.global.filter(|_| is_first)?,
        ))
    }

    pub(super) fn check(&mut self, address: u64, size_bytes: u64) -> Step<()> {
        let is_valid = match self.object_mut(address) {
            Some(object) => {
                size_bytes.saturating_add(offset_of(address) as u64) <= object.size_bytes
            }
            None => (LEAST_ADDRESS..1 << 47).contains(&address),
        };
        (is_valid || size_bytes == 0)
            .then_some(())
            .ok_or(Halt::UndefinedBehaviour)
    }

    pub(super) fn read(&mut self, address: u64, size_bytes: u64) -> Vec<Byte> {
        const MOST_INPUTS: usize = 6;
        if !is_private(address)
            && size_bytes > 0
            && self.inputs.len() < MOST_INPUTS
            && !self.outside.contains_key(&address)
        {
            self.inputs
                .insert(address & !7, world::word(self.seed, address & !7));
        }
        (0..size_bytes)
            .map(|offset| self.peek(address + offset))
            .collect()
    }

    /// How far an object must grow before it reaches `address`.
    pub(super) fn bytes_skipped(&mut self, address: u64) -> usize {
        let object = self.object_mut(address);
        object.map_or(0, |object| {
            offset_of(address).saturating_sub(object.bytes.len())
        })
    }

    pub(super) fn write(&mut self, address: u64, bytes: &[Byte]) {
        let Some(object) = self.object_mut(address).filter(|_| !bytes.is_empty()) else {
            return self.outside.extend(
                bytes
                    .iter()
                    .zip(0..)
                    .map(|(&byte, offset)| (address + offset, byte)),
            );
        };
        let range = offset_of(address)..offset_of(address) + bytes.len();
        object
            .bytes
            .resize(object.bytes.len().max(range.end), Byte::UNDEFINED);
        object.bytes[range].copy_from_slice(bytes);
        self.written.push(Self::object_of(address));
    }

    fn object_mut(&mut self, address: u64) -> Option<&mut Object> {
        self.objects
            .get_mut(number_of(address))
            .filter(|_| is_private(address))
    }
}

fn number_of(address: u64) -> usize {
    (address << 16 >> 16 >> OFFSET_BITS) as usize
}

fn offset_of(address: u64) -> usize {
    (address - Memory::object_of(address)) as usize
}
