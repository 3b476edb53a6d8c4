//! Comments. Those that LLVM prints are data or are derived anew. Whole lines of any other are
//! kept in front of globals, blocks and instructions, where rustc and Julia put them.

use super::Parser;
use crate::Origin;
use crate::text::without_bom;

/// The first words of the comments that the writer makes itself.
const DERIVED: [&[&str]; 8] = [
    &["Function", "Attrs"],
    &["ModuleID", "="],
    &["preds", "="],
    &["No", "predecessors"],
    &["uselistorder", "directives"],
    &["<label>:"],
    &["Unknown", "intrinsic"],
    &["(", "%"],
];

impl<'t> Parser<'t> {
    /// What follows these words in a comment just before the next token.
    #[inline]
    pub(super) fn comment_after(&self, words: &[&str]) -> Option<&'t [u8]> {
        self.comment_lines()
            .find_map(|(_, line)| after_words(line, words))
    }

    /// What follows `; preds =` after a label. Most labels have that comment and no other.
    #[inline]
    pub(super) fn predecessor_comment(&mut self) -> Option<&'t [u8]> {
        if self.comments.end != self.at {
            return None;
        }
        let only = self.text[self.comments.clone()]
            .trim_ascii()
            .strip_prefix(b"; preds = ");
        match only.filter(|list| memchr::memchr2(b'\n', b'\r', list).is_none()) {
            Some(list) => {
                self.comments = 0..0;
                Some(list)
            }
            None => self.comment_after(&["preds", "="]),
        }
    }

    /// The comment lines just before the next token that are worth keeping, each with its newline.
    #[inline]
    pub(super) fn take_comment(&mut self) -> Option<Box<[u8]>> {
        if self.comments.end != self.at || self.comments.is_empty() {
            return None;
        }
        self.take_comment_lines()
    }

    fn take_comment_lines(&mut self) -> Option<Box<[u8]>> {
        let mut kept = Vec::new();
        for (is_whole_line, line) in self.comment_lines() {
            if is_whole_line
                && DERIVED
                    .iter()
                    .all(|words| after_words(line, words).is_none())
            {
                kept.extend(line);
                kept.push(b'\n');
            }
        }
        self.comments = 0..0;
        (!kept.is_empty()).then(|| kept.into())
    }

    /// Keeps the comment in front of the block or item that comes next.
    #[inline]
    pub(super) fn keep_body_comment(&mut self) {
        if let Some(text) = self
            .take_comment()
            .and_then(|text| self.body.names.add(&text))
        {
            self.body.comments.push((Origin::at(self.at), text));
        }
    }

    /// Each comment with its indentation, and whether it has its line to itself.
    fn comment_lines(&self) -> impl Iterator<Item = (bool, &'t [u8])> + use<'t> {
        let range = if self.comments.end == self.at {
            self.comments.clone()
        } else {
            0..0
        };
        let starts_line = matches!(
            without_bom(&self.text[..range.start]),
            [] | [.., b'\n' | b'\r']
        );
        let lines = self.text[range]
            .split(|&byte| byte == b'\n' || byte == b'\r')
            .enumerate();
        lines
            .filter(|(_, line)| line.trim_ascii_start().starts_with(b";"))
            .map(move |(index, line)| (index > 0 || starts_line, line.trim_ascii_end()))
    }
}

/// The rest of a comment that starts with these words, however they are spaced.
fn after_words<'t>(line: &'t [u8], words: &[&str]) -> Option<&'t [u8]> {
    let start = line.trim_ascii_start()[1..].trim_ascii_start();
    words.iter().try_fold(start, |rest, word| {
        Some(rest.strip_prefix(word.as_bytes())?.trim_ascii_start())
    })
}
