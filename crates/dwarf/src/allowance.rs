//! Keeps time and memory in proportion to the size of a file.
//!
//! Any number of sections can share the same bytes, and any number of entries one list or one name.
//! A small damaged file can so describe gigabytes. Whatever follows such a reference pays for it here.

use std::sync::atomic::{AtomicUsize, Ordering};

/// Compilers' output stays below a third of this, compressed or not.
const TIMES_THE_INPUT: usize = 32;
const LEAST_BYTES: usize = 64 << 20;

/// How many more bytes may be read or copied.
pub(crate) struct Allowance(AtomicUsize);

pub(crate) struct Exceeded;

impl Allowance {
    pub fn for_input(size_bytes: usize) -> Self {
        let bytes = size_bytes.saturating_mul(TIMES_THE_INPUT);
        Self(AtomicUsize::new(bytes.saturating_add(LEAST_BYTES)))
    }

    pub fn spend(&self, bytes: usize) -> Result<(), Exceeded> {
        let less = |left: usize| Some(left.saturating_sub(bytes));
        let before = (self.0).fetch_update(Ordering::Relaxed, Ordering::Relaxed, less);
        before
            .is_ok_and(|left| left > bytes)
            .then_some(())
            .ok_or(Exceeded)
    }

    /// For a loop that spends a little at a time.
    pub fn meter(&self) -> Meter<'_> {
        Meter {
            allowance: self,
            unpaid_bytes: 0,
        }
    }
}

/// Pays in large sums, so that threads do not contend for the counter.
pub(crate) struct Meter<'a> {
    allowance: &'a Allowance,
    unpaid_bytes: usize,
}

impl Meter<'_> {
    #[inline]
    pub fn spend(&mut self, bytes: usize) -> Result<(), Exceeded> {
        self.unpaid_bytes += bytes;
        match self.unpaid_bytes {
            0..65536 => Ok(()),
            _ => self.allowance.spend(std::mem::take(&mut self.unpaid_bytes)),
        }
    }
}

impl Drop for Meter<'_> {
    fn drop(&mut self) {
        // If this is too much, the next payment fails.
        self.allowance.spend(self.unpaid_bytes).ok();
    }
}
