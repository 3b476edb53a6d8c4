//! The bytes of a value, some of which may be optimised out.

use std::ops::Range;

use super::low_bits;

/// What a debugger gets when it reads a variable.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reading {
    /// At least some of its bits.
    Value(Contents),
    OptimizedOut,
    /// Its location is memory that the program does not have.
    BadAddress(u64),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Contents {
    bytes: Box<[u8]>,
    /// The runs of bits without a value.
    gaps: Box<[Range<u64>]>,
    is_in_memory: bool,
}

/// Puts a value together from its pieces, in ascending order.
pub(super) struct Assembly {
    bytes: Vec<u8>,
    gaps: Vec<Range<u64>>,
    filled_bits: u64,
    pub is_in_memory: bool,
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
    /// Up to 128 bits, unless any of them is optimised out.
    pub fn bits(&self, offset_bits: u64, size_bits: u32) -> Option<u128> {
        let end = offset_bits + u64::from(size_bits);
        if (self.gaps.iter()).any(|gap| gap.start < end && offset_bits < gap.end) {
            return None;
        }
        let bytes = (self.bytes).get((offset_bits / 8) as usize..end.div_ceil(8) as usize)?;
        let mut word = [0; 16];
        word.get_mut(..bytes.len())?.copy_from_slice(bytes);
        let shifted = u128::from_le_bytes(word) >> (offset_bits % 8);
        Some(low_bits(shifted, size_bits))
    }

    /// Whether any of it was read from the program's memory, where a store puts it.
    pub fn is_in_memory(&self) -> bool {
        self.is_in_memory
    }
}

impl Assembly {
    pub fn new(size_bytes: usize) -> Self {
        Self {
            bytes: vec![0; size_bytes],
            gaps: Vec::new(),
            filled_bits: 0,
            is_in_memory: false,
        }
    }

    /// Fills `bits` from `source`, starting at its bit `skip_bits`, as far as that reaches.
    pub fn fill(&mut self, bits: Range<u64>, source: &[u8], skip_bits: u64) {
        let available_bits = (source.len() as u64 * 8).saturating_sub(skip_bits);
        let count = available_bits.min(bits.end - bits.start);
        if count == 0 {
            return;
        }
        if self.filled_bits < bits.start {
            self.gaps.push(self.filled_bits..bits.start);
        }
        self.filled_bits = bits.start + count;
        if (bits.start | skip_bits | count).is_multiple_of(8) {
            let [to, from, count] = [bits.start, skip_bits, count].map(|bits| (bits / 8) as usize);
            self.bytes[to..to + count].copy_from_slice(&source[from..from + count]);
            return;
        }
        for (to, from) in (bits.start..self.filled_bits).zip(skip_bits..) {
            let bit = source[(from / 8) as usize] >> (from % 8) & 1;
            self.bytes[(to / 8) as usize] |= bit << (to % 8);
        }
    }

    pub fn finish(mut self) -> Reading {
        let size_bits = self.bytes.len() as u64 * 8;
        if self.filled_bits == 0 && size_bits > 0 {
            return Reading::OptimizedOut;
        }
        if self.filled_bits < size_bits {
            self.gaps.push(self.filled_bits..size_bits);
        }
        Reading::Value(Contents {
            bytes: self.bytes.into(),
            gaps: self.gaps.into(),
            is_in_memory: self.is_in_memory,
        })
    }
}
