//! What the reader says of text that it cannot read.

use crate::text::LineIndex;

/// The first place at which a text is not LLVM IR.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{line}:{column}: {message}")]
pub struct ReadError {
    offset_bytes: usize,
    line: usize,
    column: usize,
    message: String,
}

impl ReadError {
    /// Where the fault is, counted from the start of the text.
    pub fn offset_bytes(&self) -> usize {
        self.offset_bytes
    }

    /// Counts from 1.
    pub fn line(&self) -> usize {
        self.line
    }

    /// In bytes; counts from 1.
    pub fn column(&self) -> usize {
        self.column
    }

    /// What is wrong, without the position.
    pub fn message(&self) -> &str {
        &self.message
    }
}

/// An error before its line is counted. It is boxed so that results fit in registers.
#[derive(Debug)]
pub(super) struct Fault(Box<(usize, String)>);

pub(super) type Parsed<T> = Result<T, Fault>;

impl Fault {
    #[cold]
    pub fn new(offset_bytes: usize, message: impl Into<String>) -> Self {
        Self(Box::new((offset_bytes, message.into())))
    }

    pub fn locate(self, text: &[u8]) -> ReadError {
        let (offset_bytes, message) = *self.0;
        let (line, column) = LineIndex::new(&text[..offset_bytes]).position(offset_bytes);
        ReadError {
            offset_bytes,
            line,
            column,
            message,
        }
    }
}

/// A piece of the input for a message: printable, and not too long.
pub(super) fn excerpt(text: &[u8]) -> String {
    const MOST_BYTES: usize = 120;
    let shown = String::from_utf8_lossy(&text[..text.len().min(MOST_BYTES)]);
    let printable = shown.chars().map(|c| {
        if c.is_control() {
            char::REPLACEMENT_CHARACTER
        } else {
            c
        }
    });
    printable
        .chain(if text.len() > MOST_BYTES { "..." } else { "" }.chars())
        .collect()
}
