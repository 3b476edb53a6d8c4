//! From byte offsets to the lines and columns that messages give.

use std::ops::Range;

use super::syntax::without_bom;

/// The lines of one text.
#[derive(Clone, Debug)]
pub struct LineIndex {
    starts: Vec<usize>,
    length: usize,
}

impl LineIndex {
    pub fn new(text: &[u8]) -> Self {
        let first = text.len() - without_bom(text).len();
        let others = memchr::memchr_iter(b'\n', text).map(|newline| newline + 1);
        Self {
            starts: std::iter::once(first).chain(others).collect(),
            length: text.len(),
        }
    }

    /// The line, and the column in bytes. Both count from 1.
    pub fn position(&self, offset_bytes: usize) -> (usize, usize) {
        let line = self
            .starts
            .partition_point(|&start| start <= offset_bytes)
            .max(1);
        (line, offset_bytes.saturating_sub(self.starts[line - 1]) + 1)
    }

    /// The bytes of a line, with its line ending. Past the last line the range is empty.
    pub fn line_range(&self, line: usize) -> Range<usize> {
        let start_of = |index: usize| self.starts.get(index).copied().unwrap_or(self.length);
        start_of(line.saturating_sub(1))..start_of(line)
    }
}
