//! Turns a finding's places into lines, columns and the text to quote.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use dbgkeep_ir::text::without_bom;
use dbgkeep_lint::{Finding, Place};
use memchr::{memchr_iter, memchr2, memrchr2};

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
    let places = findings
        .iter()
        .flat_map(|finding| (finding.related.iter().map(|it| &it.place)).chain([&finding.place]));
    let lines = lines_at(
        text,
        places.filter_map(|place| place.offset_bytes).collect(),
    );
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

/// For each offset, its line's number and start. An index of all lines would cost a tenth of the check.
fn lines_at(text: &[u8], offsets: BTreeSet<usize>) -> HashMap<usize, (usize, usize)> {
    let (mut line, mut start, mut counted) = (1, text.len() - without_bom(text).len(), 0);
    let line_at = |offset: usize| {
        let between = &text[counted..offset];
        let lone_returns =
            memchr_iter(b'\r', between).filter(|at| text.get(counted + at + 1) != Some(&b'\n'));
        let (feeds, returns) = rayon::join(
            || memchr_iter(b'\n', between).count(),
            || lone_returns.count(),
        );
        line += feeds + returns;
        start = memrchr2(b'\n', b'\r', between).map_or(start, |at| counted + at + 1);
        counted = offset;
        (offset, (line, start.min(offset)))
    };
    offsets.range(..text.len()).copied().map(line_at).collect()
}

impl Excerpt {
    fn new(text: &[u8], lines: &HashMap<usize, (usize, usize)>, place: &Place) -> Option<Self> {
        let offset = place.offset_bytes?;
        let &(line, line_start) = lines.get(&offset)?;
        let start = line_start.max(offset.saturating_sub(QUOTED_BYTES));
        let limit = text.len().min(offset + QUOTED_BYTES);
        let end = memchr2(b'\n', b'\r', &text[offset..limit]).map_or(limit, |at| offset + at);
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
        let column = start - line_start + before.chars().count() + 1;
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
