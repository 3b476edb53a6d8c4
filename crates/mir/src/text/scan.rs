//! Small steps over the bytes of one line.

use std::str::FromStr;

pub(super) use dbgkeep_ir::text::lines;

pub(super) fn indent_of(line: &[u8]) -> usize {
    line.iter().take_while(|&&byte| byte == b' ').count()
}

/// Splits off the name at the front: an opcode, a keyword, a register or a block's name.
#[inline]
pub(super) fn word(text: &[u8]) -> (&[u8], &[u8]) {
    let is_part =
        |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.' | b'$');
    text.split_at(
        text.iter()
            .position(|byte| !is_part(byte))
            .unwrap_or(text.len()),
    )
}

/// Splits off the decimal number at the front.
#[inline]
pub(super) fn leading_number(text: &[u8]) -> Option<(u32, &[u8])> {
    let (digits, rest) =
        text.split_at(text.iter().take_while(|byte| byte.is_ascii_digit()).count());
    Some((number(digits)?, rest))
}

#[inline]
pub(super) fn number<T: FromStr>(text: &[u8]) -> Option<T> {
    std::str::from_utf8(text).ok()?.parse().ok()
}

/// Where `part`, a slice of `whole`, begins in it.
pub(super) fn offset_in(whole: &[u8], part: &[u8]) -> usize {
    part.as_ptr().addr() - whole.as_ptr().addr()
}

/// Where the first byte that `is_end` accepts stands outside brackets, quotes and `/* */`; or else
/// the length. An error is the offset of a bracket or quote that has no partner.
#[inline]
pub(super) fn find_outside(text: &[u8], is_end: impl Fn(&[u8]) -> bool) -> Result<usize, usize> {
    let (mut at, mut depth, mut opened) = (0, 0_usize, 0);
    while let Some(&byte) = text.get(at) {
        if byte.is_ascii_alphanumeric() || byte == b' ' {
            at += 1;
            continue;
        }
        if depth == 0 && is_end(&text[at..]) {
            return Ok(at);
        }
        match byte {
            b'(' | b'<' => {
                opened = if depth == 0 { at } else { opened };
                depth += 1;
            }
            b')' | b'>' => depth = depth.checked_sub(1).ok_or(at)?,
            b'"' | b'`' => at += 1 + memchr::memchr(byte, &text[at + 1..]).ok_or(at)?,
            b'/' if text[at..].starts_with(b"/*") => {
                at += 3 + memchr::memmem::find(&text[at + 2..], b"*/").ok_or(at)?;
            }
            _ => {}
        }
        at += 1;
    }
    if depth == 0 { Ok(at) } else { Err(opened) }
}

/// The trimmed parts of a list whose brackets are known to match.
pub(super) fn comma_separated(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut rest = Some(text).filter(|text| !text.trim_ascii().is_empty());
    std::iter::from_fn(move || {
        let text = rest?;
        let end = find_outside(text, |rest| rest[0] == b',').unwrap_or(text.len());
        rest = text.get(end + 1..);
        Some(text[..end].trim_ascii())
    })
}

/// Input for a message: short, whatever the input is.
pub(super) fn quoted(text: &[u8]) -> String {
    let text = String::from_utf8_lossy(text);
    let shown: String = text.chars().take(40).collect();
    format!(
        "`{shown}{}`",
        if shown.len() < text.len() { "..." } else { "" }
    )
}
