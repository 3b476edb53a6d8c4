//! Cuts a file into pieces that can be parsed side by side.
//!
//! A cut is only a guess, from the layout that LLVM prints: after a `}` that stands first on its
//! line, or in front of a numbered node. A wrong guess leaves a piece that does not parse.

use std::ops::Range;

/// Below this, starting a piece costs more than it saves.
const LEAST_PIECE_BYTES: usize = 256 << 10;

/// Code is slower to read than metadata, so a few pieces for each thread even out the load.
const PIECES_PER_THREAD: usize = 6;

pub(super) fn pieces(text: &[u8], start: usize, threads: usize) -> Vec<Range<usize>> {
    let wanted = if threads > 1 {
        threads * PIECES_PER_THREAD
    } else {
        1
    };
    let piece_bytes = (text.len() / wanted).max(LEAST_PIECE_BYTES);
    let (mut pieces, mut start) = (Vec::new(), start);
    while let Some(cut) = next_cut(text, start + piece_bytes) {
        pieces.push(start..cut);
        start = cut;
    }
    pieces.push(start..text.len());
    pieces
}

fn next_cut(text: &[u8], from: usize) -> Option<usize> {
    memchr::memchr_iter(b'\n', text.get(from..)?).find_map(|newline| {
        let line = from + newline + 1;
        match text[line..] {
            [b'}', b'\n', ..] => Some(line + 2),
            [b'}', b'\r', b'\n', ..] => Some(line + 3),
            [b'!', b'0'..=b'9', ..] => Some(line),
            _ => None,
        }
    })
}
