//! Cuts a file into the embedded IR and each function's fields and body.
//!
//! The IR and the bodies are block scalars, and nearly all of the bytes. Finding them by their
//! indentation keeps them away from the YAML parser, and keeps their lines and columns.

use dbgkeep_ir::text::without_bom;

use super::scan::{indent_of, lines, offset_in};
use crate::model::EmbeddedText;

/// One function's document.
#[derive(Default)]
pub(super) struct Document<'t> {
    pub first_line: u32,
    pub before_body: &'t [u8],
    pub body_line: u32,
    pub body: &'t [u8],
    pub after_body: &'t [u8],
    pub numbers_sites_by_position: bool,
}

pub(super) fn split(text: &[u8]) -> (Option<EmbeddedText>, Vec<Document<'_>>) {
    let (mut embedded, mut functions) = (None, Vec::new());
    for (first_line, text) in documents(without_bom(text)) {
        let Some((skipped, first)) = lines(text).enumerate().find(|(_, line)| !is_blank(line))
        else {
            continue;
        };
        if opens_block_scalar(first) && embedded.is_none() && functions.is_empty() {
            let rest = &text[offset_in(text, first) + first.len()..];
            let first_line = first_line + skipped as u32 + 1;
            let (indent, inside, after) = block_scalar(rest, 1);
            embedded = Some(embedded_ir(inside, indent, first_line));
            // llc lets the first function follow without a marker.
            if !lines(after).all(is_blank) {
                functions.push(function(
                    after,
                    first_line + lines(inside).count() as u32,
                    0,
                ));
            }
        } else {
            functions.push(function(text, first_line, indent_of(first)));
        }
    }
    (embedded, functions)
}

/// The text between `---` and `...` markers, with the number of its first line.
fn documents(text: &[u8]) -> Vec<(u32, &[u8])> {
    let (mut found, mut start, mut first_line) = (Vec::new(), 0, 1);
    for (number, line) in (1..).zip(lines(text)) {
        let is_marker = matches!(line, [b'-', b'-', b'-', ..] | [b'.', b'.', b'.', ..]);
        if is_marker && line.get(3).is_none_or(u8::is_ascii_whitespace) {
            let at = offset_in(text, line);
            found.push((first_line, &text[start..at]));
            (start, first_line) = (at + 3, number);
        }
    }
    found.push((first_line, &text[start..]));
    found
}

fn is_blank(line: &[u8]) -> bool {
    matches!(line.trim_ascii_start(), [] | [b'#', ..])
}

fn opens_block_scalar(text: &[u8]) -> bool {
    matches!(text.trim_ascii_start(), [b'|', b'+' | b'-', rest @ ..] | [b'|', rest @ ..] if is_blank(rest))
}

/// Splits off the lines of a block scalar, whose first line sets the indentation.
fn block_scalar(text: &[u8], least_indent: usize) -> (usize, &[u8], &[u8]) {
    let mut filled = lines(text)
        .filter(|line| !line.trim_ascii_start().is_empty())
        .peekable();
    let indent = filled
        .peek()
        .map_or(0, |line| indent_of(line))
        .max(least_indent);
    let end = filled.find(|line| indent_of(line) < indent);
    let (inside, after) = text.split_at(end.map_or(text.len(), |line| offset_in(text, line)));
    (indent, inside, after)
}

fn embedded_ir(inside: &[u8], indent: usize, first_line: u32) -> EmbeddedText {
    let mut text = vec![b'\n'; first_line as usize - 1];
    text.reserve(inside.len());
    for line in lines(inside) {
        text.extend_from_slice(line.trim_ascii_end().get(indent..).unwrap_or_default());
        text.push(b'\n');
    }
    EmbeddedText {
        text,
        indent: indent as u32,
    }
}

fn function(text: &[u8], first_line: u32, key_indent: usize) -> Document<'_> {
    let mut document = Document {
        first_line,
        before_body: text,
        ..Document::default()
    };
    for (number, line) in (first_line..).zip(lines(text)) {
        document.numbers_sites_by_position |= line.starts_with(BY_POSITION_NOTE.as_bytes());
        let value = line.trim_ascii_start().strip_prefix(b"body:");
        if value.is_some_and(opens_block_scalar) && indent_of(line) <= key_indent {
            let at = offset_in(text, line);
            document.before_body = &text[..at];
            document.body_line = number + 1;
            (_, document.body, document.after_body) =
                block_scalar(&text[at + line.len()..], indent_of(line) + 1);
            break;
        }
    }
    document
}

/// Tells our own reader which of the two a file means, where both could be right.
pub(super) const BY_POSITION_NOTE: &str = "# Below, `bb` is a block's place in the layout.";
