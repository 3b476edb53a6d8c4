//! A run in a pool: how bodies and metadata keep lists without an allocation for each.

use std::ops::Range;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Span {
    pub start: u32,
    pub length: u32,
}

impl Span {
    #[inline]
    pub fn new(range: Range<usize>) -> Self {
        Self {
            start: range.start as u32,
            length: range.len() as u32,
        }
    }

    #[inline]
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.start as usize + self.length as usize
    }

    /// Makes the run hold `values`: in place where they fit, otherwise at the pool's end.
    pub fn assign<T: Copy>(&mut self, pool: &mut Vec<T>, values: &[T]) {
        if values.len() <= self.length as usize {
            self.length = values.len() as u32;
            pool[self.range()].copy_from_slice(values);
            return;
        }
        if self.range().end == pool.len() {
            pool.truncate(self.start as usize);
        }
        *self = Span::new(pool.len()..pool.len() + values.len());
        pool.extend_from_slice(values);
    }
}
