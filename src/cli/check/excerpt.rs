//! Turns a finding's places into lines, columns and the text to quote.

use std::ops::Range;

use dbgkeep_ir::text::LineIndex;
use dbgkeep_lint::{Finding, Place};

use crate::cli::output::Printable;

/// A tuple can fill a line of many megabytes. This much is quoted on each side of a place.
const QUOTED_BYTES: usize = 1000;

pub struct Located {
    pub finding: Finding,
    pub primary: Option<Excerpt>,
    /// Each with its message.
    pub related: Vec<(Excerpt, String)>,
}

/// One line of the input, with a part of it marked.
pub struct Excerpt {
    pub line: usize,
    /// In characters, from 1.
    pub columns: Range<usize>,
    pub text: String,
    /// In bytes of `text`.
    pub marked: Range<usize>,
}

pub fn locate(text: &[u8], findings: Vec<Finding>) -> Vec<Located> {
    if findings.is_empty() {
        return Vec::new();
    }
    let lines = LineIndex::new(text);
    let excerpt = |place: &Place| Excerpt::new(text, &lines, place);
    let locate = |finding: Finding| {
        let related = finding
            .related
            .iter()
            .filter_map(|it| Some((excerpt(&it.place)?, it.message.clone())));
        Located {
            primary: excerpt(&finding.place),
            related: related.collect(),
            finding,
        }
    };
    findings.into_iter().map(locate).collect()
}

impl Excerpt {
    fn new(text: &[u8], lines: &LineIndex, place: &Place) -> Option<Self> {
        let offset = place.offset_bytes.filter(|&offset| offset < text.len())?;
        let (line, _) = lines.position(offset);
        let whole = lines.line_range(line);
        let (start, end) = (
            whole.start.max(offset.saturating_sub(QUOTED_BYTES)),
            whole.end.min(offset + QUOTED_BYTES),
        );
        let rest = text.get(offset..end)?.trim_ascii_end();
        let focus = place
            .focus
            .as_ref()
            .and_then(|focus| find_focus(rest, focus.as_bytes()));
        let marked = focus.unwrap_or_else(|| 0..length_until(rest, b";"));
        let parts = [
            &text[start..offset + marked.start],
            &rest[marked.clone()],
            &rest[marked.end..],
        ];
        let [before, inside, after] = parts.map(String::from_utf8_lossy);
        let column = start - whole.start + before.chars().count() + 1;
        let columns = column..column + inside.chars().count();
        let [before, inside, after] =
            [before, inside, after].map(|part| Printable(&part).to_string());
        Some(Self {
            line,
            columns,
            marked: before.len()..before.len() + inside.len(),
            text: [before, inside, after].concat(),
        })
    }
}

/// The operand or the field that begins with `focus`.
fn find_focus(line: &[u8], focus: &[u8]) -> Option<Range<usize>> {
    let continues_word = |at: Option<usize>| {
        at.and_then(|at| line.get(at))
            .is_some_and(|&it| it.is_ascii_alphanumeric() || it == b'_')
    };
    let is_whole = |&at: &usize| {
        !continues_word(at.checked_sub(1))
            && (focus.ends_with(b":") || !continues_word(Some(at + focus.len())))
    };
    // A node's own number opens its line, and is not an operand.
    let start = memchr::memmem::find_iter(line, focus)
        .filter(|&at| at > 0)
        .find(is_whole)?;
    let ends: &[u8] = if focus == b"!dbg" { b",;{" } else { b",;" };
    Some(start..start + length_until(&line[start..], ends))
}

/// How far `text` goes before one of `ends` or a closing bracket, outside its own brackets and strings.
fn length_until(text: &[u8], ends: &[u8]) -> usize {
    let (mut depth, mut is_quoted) = (0_usize, false);
    let end = text.iter().position(|byte| {
        is_quoted ^= *byte == b'"';
        match byte {
            _ if is_quoted => {}
            _ if depth == 0 && (ends.contains(byte) || b")}".contains(byte)) => return true,
            b'(' | b'{' => depth += 1,
            b')' | b'}' => depth -= 1,
            _ => {}
        }
        false
    });
    text[..end.unwrap_or(text.len())].trim_ascii_end().len()
}
