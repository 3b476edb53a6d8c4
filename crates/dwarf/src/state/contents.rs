//! The bytes of a value, some of which may be optimised out.

use std::ops::Range;

use smallvec::{SmallVec, smallvec};

use super::debugger::{Debugger, ReadError};
use super::number::{little_endian, low_bits};

/// Most values are small, and a validation keeps millions.
type Bytes = SmallVec<[u8; 16]>;

/// What a debugger gets when it reads a variable.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reading {
    /// At least some of its bits.
    Value(Contents),
    OptimizedOut,
    Error(ReadError),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Contents {
    bytes: Bytes,
    /// The runs of bits without a value, in order. They are zero in `bytes`.
    gaps: Box<[Range<u64>]>,
    /// Where the last piece ends. What follows is not among the `gaps`.
    described_bits: u64,
    debugger: Option<Debugger>,
    storage: Storage,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Storage {
    /// All of it, at one address.
    Memory,
    PartlyMemory,
    Elsewhere,
}

/// Puts a value together from its pieces, in ascending order.
pub(super) struct Assembly {
    bytes: Bytes,
    gaps: Vec<Range<u64>>,
    described_bits: u64,
    has_value: bool,
    debugger: Option<Debugger>,
    storage: Storage,
}

impl Reading {
    pub fn contents(&self) -> Option<&Contents> {
        match self {
            Self::Value(contents) => Some(contents),
            _ => None,
        }
    }
}

impl Contents {
    pub(super) fn in_memory(bytes: Bytes, debugger: Option<Debugger>) -> Self {
        Self {
            described_bits: bytes.len() as u64 * 8,
            bytes,
            gaps: Box::default(),
            debugger,
            storage: Storage::Memory,
        }
    }

    /// The bytes, if none of them is missing.
    pub fn complete_bytes(&self) -> Option<&[u8]> {
        let is_complete =
            self.gaps.is_empty() && self.described_bits == self.bytes.len() as u64 * 8;
        is_complete.then_some(&self.bytes)
    }

    /// Up to 128 bits, unless the debugger says that they are optimised out.
    pub fn bits(&self, offset_bits: u64, size_bits: u32) -> Option<u128> {
        let end = offset_bits + u64::from(size_bits);
        let is_missing = match self.debugger {
            Some(Debugger::Lldb) => false,
            // gdb 13 reads zeros for the end of a scalar that reaches past the last piece.
            Some(Debugger::Gdb) => {
                offset_bits >= self.described_bits || self.has_gap_in(offset_bits..end)
            }
            None => end > self.described_bits || self.has_gap_in(offset_bits..end),
        };
        self.raw_bits(offset_bits, size_bits)
            .filter(|_| !is_missing)
    }

    /// The tag of a Rust enum. Debuggers read a missing one as zero.
    pub(crate) fn tag_bits(&self, offset_bits: u64, size_bits: u32) -> Option<u128> {
        match self.debugger {
            Some(_) => self.raw_bits(offset_bits, size_bits),
            None => self.bits(offset_bits, size_bits),
        }
    }

    /// Whether any of it was read from the program's memory, where a store puts it.
    pub fn is_in_memory(&self) -> bool {
        self.storage != Storage::Elsewhere
    }

    /// Whether it is one object in memory, and not a register, a number or pieces.
    pub fn has_address(&self) -> bool {
        self.storage == Storage::Memory
    }

    pub(crate) fn is_shown_by_gdb(&self) -> bool {
        self.debugger == Some(Debugger::Gdb)
    }

    fn has_gap_in(&self, bits: Range<u64>) -> bool {
        let next = self.gaps.partition_point(|gap| gap.end <= bits.start);
        self.gaps.get(next).is_some_and(|gap| gap.start < bits.end)
    }

    fn raw_bits(&self, offset_bits: u64, size_bits: u32) -> Option<u128> {
        let end = offset_bits + u64::from(size_bits);
        let bytes = (self.bytes).get((offset_bits / 8) as usize..end.div_ceil(8) as usize)?;
        let word = match <[u8; 8]>::try_from(bytes) {
            Ok(word) => u64::from_le_bytes(word).into(),
            Err(_) if bytes.len() <= 16 => little_endian(bytes),
            Err(_) => return None,
        };
        let shifted = word >> (offset_bits % 8);
        Some(low_bits(shifted, size_bits))
    }
}

impl Assembly {
    pub fn new(size_bytes: usize, debugger: Option<Debugger>, storage: Storage) -> Self {
        Self {
            bytes: smallvec![0; size_bytes],
            gaps: Vec::new(),
            described_bits: 0,
            has_value: size_bytes == 0,
            debugger,
            storage,
        }
    }

    /// Leaves the next `bits` without a value.
    pub fn skip(&mut self, bits: Range<u64>) {
        self.described_bits = bits.end;
        match self.gaps.last_mut() {
            Some(last) if last.end == bits.start => last.end = bits.end,
            _ => self.gaps.push(bits),
        }
    }

    /// Fills the next `bits` from `source`, starting at its bit `skip_bits`. Where the source is
    /// too short, a debugger shows zeros or what its own memory happens to hold.
    pub fn fill(&mut self, bits: Range<u64>, source: &[u8], skip_bits: u64) {
        let available_bits = (source.len() as u64 * 8).saturating_sub(skip_bits);
        let count = available_bits.min(bits.end - bits.start);
        self.described_bits = bits.end;
        self.has_value |= count > 0 || self.debugger.is_some();
        if bits.start + count < bits.end && self.debugger.is_none() {
            self.skip(bits.start + count..bits.end);
        }
        if count > 0 && (bits.start | skip_bits | count).is_multiple_of(8) {
            let [to, from, count] = [bits.start, skip_bits, count].map(|bits| (bits / 8) as usize);
            self.bytes[to..to + count].copy_from_slice(&source[from..from + count]);
            return;
        }
        for (to, from) in (bits.start..bits.start + count).zip(skip_bits..) {
            let bit = source[(from / 8) as usize] >> (from % 8) & 1;
            self.bytes[(to / 8) as usize] |= bit << (to % 8);
        }
    }

    pub fn finish(self) -> Reading {
        if !self.has_value && self.debugger != Some(Debugger::Lldb) {
            return Reading::OptimizedOut;
        }
        Reading::Value(Contents {
            bytes: self.bytes,
            gaps: self.gaps.into(),
            described_bits: self.described_bits,
            debugger: self.debugger,
            storage: self.storage,
        })
    }
}
