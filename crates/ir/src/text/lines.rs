//! From byte offsets to the lines and columns that messages give.

use std::ops::{Index, Range, RangeFrom};

const BYTE_ORDER_MARK: &str = "\u{feff}";

/// Bytes or a string without the byte-order mark that some editors put in front.
pub fn without_bom<T>(text: &T) -> &T
where
    T: ?Sized + AsRef<[u8]> + Index<RangeFrom<usize>, Output = T>,
{
    match text.as_ref().starts_with(BYTE_ORDER_MARK.as_bytes()) {
        true => &text[BYTE_ORDER_MARK.len()..],
        false => text,
    }
}

/// The lines of `text`, each with its ending: LF, CRLF or, as in LLVM and YAML, a lone CR.
pub fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut rest = text;
    std::iter::from_fn(move || {
        let end = line_ends(rest).next().unwrap_or(rest.len());
        rest.split_off(..end).filter(|line| !line.is_empty())
    })
}

#[inline]
fn line_ends(text: &[u8]) -> impl Iterator<Item = usize> {
    let breaks = memchr::memchr2_iter(b'\n', b'\r', text);
    (breaks.filter(|&at| !text[at..].starts_with(b"\r\n"))).map(|at| at + 1)
}

/// The lines of one text.
#[derive(Clone, Debug)]
pub struct LineIndex {
    starts: Vec<usize>,
    length: usize,
}

impl LineIndex {
    /// Finds the start of each line.
    pub fn new(text: &[u8]) -> Self {
        let first = text.len() - without_bom(text).len();
        Self {
            starts: std::iter::once(first).chain(line_ends(text)).collect(),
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
