//! Tokens. Each method that takes one also passes the space and comments after it.

use std::borrow::Cow;

use super::error::excerpt;
use super::{Fault, MAX_NESTING, Parsed, Parser};
use crate::text::syntax::{is_name_byte, unescape};
use crate::{Flags, Name, Symbol};

/// What follows a `%`, an `@` or a `$`, or stands before a label's colon.
#[derive(Clone, Debug)]
pub(super) enum RawName<'t> {
    Text(Cow<'t, [u8]>),
    Number(u32),
}

impl<'t> Parser<'t> {
    pub(super) fn start_at(&mut self, offset: usize) {
        self.at = offset;
        self.advance(0);
    }

    pub(super) fn is_at_end(&self) -> bool {
        self.at >= self.text.len()
    }

    /// The next byte; zero at the end.
    #[inline]
    pub(super) fn peek(&self) -> u8 {
        self.peek_at(0)
    }

    #[inline]
    pub(super) fn peek_at(&self, ahead: usize) -> u8 {
        self.text.get(self.at + ahead).copied().unwrap_or(0)
    }

    #[inline]
    pub(super) fn rest(&self) -> &'t [u8] {
        &self.text[self.at..]
    }

    /// Takes a token of `length` bytes.
    #[inline]
    pub(super) fn advance(&mut self, length: usize) {
        self.at += length;
        self.at += usize::from(self.peek() == b' ');
        let next = self.peek();
        if next <= b' ' || next == b';' || next == b'/' {
            self.skip_space();
        }
    }

    fn skip_space(&mut self) {
        let (start, mut has_comment) = (self.at, false);
        // LLVM indents an instruction by two spaces, a record by four and a node by none.
        self.at += match self.rest() {
            [b'\n', b' ', b' ', b' ', b' ', b'#', ..] => 5,
            [b'\n', b' ', b' ', b'%' | b'a'..=b'z', ..] => 3,
            [b'\n', b'!', ..] => 1,
            _ => 0,
        };
        if self.at != start {
            return;
        }
        loop {
            match self.rest() {
                rest if rest.starts_with(b"        ") => self.at += 8,
                [b' ' | b'\n' | b'\t' | b'\r' | 0, ..] => self.at += 1,
                rest @ [b';', ..] => {
                    has_comment = true;
                    self.at += memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len());
                }
                [b'/', b'*', rest @ ..] => match memchr::memmem::find(rest, b"*/") {
                    Some(length) => self.at += length + 4,
                    None => break,
                },
                _ => break,
            }
        }
        if has_comment {
            self.comments = start..self.at;
        }
    }

    #[inline]
    pub(super) fn eat(&mut self, byte: u8) -> bool {
        let is_there = self.peek() == byte;
        if is_there {
            self.advance(1);
        }
        is_there
    }

    #[inline]
    pub(super) fn expect(&mut self, byte: u8) -> Parsed<()> {
        if self.eat(byte) {
            Ok(())
        } else {
            Err(self.expected_token(&[byte]))
        }
    }

    /// The keyword or name that starts `ahead` bytes on, without taking it.
    #[inline]
    pub(super) fn word_at(&self, ahead: usize) -> &'t [u8] {
        let rest = self.text.get(self.at + ahead..).unwrap_or_default();
        &rest[..rest
            .iter()
            .position(|&byte| !is_name_byte(byte))
            .unwrap_or(rest.len())]
    }

    #[inline]
    pub(super) fn word(&self) -> &'t [u8] {
        self.word_at(0)
    }

    /// The next word, or nothing if it is a label, which may be spelled like any keyword.
    #[inline]
    pub(super) fn keyword(&self) -> &'t [u8] {
        let word = self.word();
        if self.peek_at(word.len()) == b':' {
            b""
        } else {
            word
        }
    }

    #[inline]
    pub(super) fn is_at_word(&self, word: &str) -> bool {
        let after = self.peek_at(word.len());
        self.rest().starts_with(word.as_bytes()) && !is_name_byte(after) && after != b':'
    }

    #[inline]
    pub(super) fn eat_word(&mut self, word: &str) -> bool {
        let is_there = self.is_at_word(word);
        if is_there {
            self.advance(word.len());
        }
        is_there
    }

    pub(super) fn expect_word(&mut self, word: &str) -> Parsed<()> {
        if self.eat_word(word) {
            Ok(())
        } else {
            Err(self.expected_token(word.as_bytes()))
        }
    }

    /// Takes the next word if `recognise` knows it.
    #[inline]
    pub(super) fn eat_keyword<T>(
        &mut self,
        recognise: impl FnOnce(&[u8]) -> Option<T>,
    ) -> Option<T> {
        let word = self.keyword();
        let known = recognise(word)?;
        self.advance(word.len());
        Some(known)
    }

    pub(super) fn expect_keyword<T>(
        &mut self,
        recognise: impl FnOnce(&[u8]) -> Option<T>,
        what: &str,
    ) -> Parsed<T> {
        self.eat_keyword(recognise)
            .ok_or_else(|| self.expected(what))
    }

    /// Takes any number of the flags that are `allowed`.
    #[inline]
    pub(super) fn flags(&mut self, allowed: Flags) -> Flags {
        let mut flags = Flags::NONE;
        let recognise =
            |word: &[u8]| Flags::from_keyword(word).filter(|&flag| allowed.contains(flag));
        while !allowed.is_empty()
            && let Some(flag) = self.eat_keyword(recognise)
        {
            flags |= flag;
        }
        flags
    }

    /// Takes a comma, unless it is the one in front of an instruction's attachments.
    #[inline]
    pub(super) fn eat_operand_comma(&mut self) -> bool {
        let comma = self.at;
        if self.eat(b',') && self.peek() == b'!' {
            self.at = comma;
        }
        self.at != comma
    }

    pub(super) fn string(&mut self) -> Parsed<Cow<'t, [u8]>> {
        self.string_at(0)
    }

    pub(super) fn string_symbol(&mut self) -> Parsed<Symbol> {
        let text = self.string()?;
        Ok(self.module.add_symbol(&text))
    }

    /// The string in quotes that starts `ahead` bytes on.
    #[inline]
    fn string_at(&mut self, ahead: usize) -> Parsed<Cow<'t, [u8]>> {
        if self.peek_at(ahead) != b'"' {
            return Err(self.expected("a string in quotes"));
        }
        let inside = &self.rest()[ahead + 1..];
        if let Some(length) = memchr::memchr2(b'"', b'\\', inside).filter(|&at| inside[at] == b'"')
        {
            self.advance(ahead + length + 2);
            return Ok(Cow::Borrowed(&inside[..length]));
        }
        let Some(length) = memchr::memchr(b'"', inside) else {
            return Err(self.fault("this string has no closing quote"));
        };
        self.advance(ahead + length + 2);
        Ok(unescape(&inside[..length]))
    }

    /// Whether a label in quotes comes next, which would otherwise pass for a string.
    pub(super) fn is_at_quoted_label(&self) -> bool {
        self.peek() == b'"'
            && memchr::memchr(b'"', &self.rest()[1..])
                .is_some_and(|length| self.peek_at(length + 2) == b':')
    }

    /// Takes a name that follows a sigil of `ahead` bytes.
    #[inline]
    pub(super) fn raw_name(&mut self, ahead: usize) -> Parsed<RawName<'t>> {
        match self.peek_at(ahead) {
            b'"' => self.string_at(ahead).map(RawName::Text),
            b'0'..=b'9' => self.number_after(ahead).map(RawName::Number),
            _ => {
                let word = self.word_at(ahead);
                if word.is_empty() {
                    return Err(self.fault("a name must follow here"));
                }
                self.advance(ahead + word.len());
                Ok(RawName::Text(Cow::Borrowed(word)))
            }
        }
    }

    /// Takes `sigil` and the name after it.
    #[inline]
    pub(super) fn name(&mut self, sigil: u8) -> Parsed<Name> {
        if self.peek() != sigil {
            return Err(self.expected(&format!("a name that starts with `{}`", char::from(sigil))));
        }
        Ok(match self.raw_name(1)? {
            RawName::Text(text) => Name::Text(self.module.add_symbol(&text)),
            RawName::Number(number) => Name::Number(number),
        })
    }

    /// `open`, items with commas between them, `close`.
    #[inline]
    pub(super) fn list(
        &mut self,
        [open, close]: [u8; 2],
        mut item: impl FnMut(&mut Self) -> Parsed<()>,
    ) -> Parsed<()> {
        self.expect(open)?;
        if self.eat(close) {
            return Ok(());
        }
        loop {
            item(self)?;
            if self.eat(close) {
                return Ok(());
            }
            if !self.eat(b',') {
                return Err(self.expected(&format!("`,` or `{}`", char::from(close))));
            }
        }
    }

    pub(super) fn list_of<T>(
        &mut self,
        brackets: [u8; 2],
        mut item: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        self.list(brackets, |parser| {
            item(parser).map(|parsed| items.push(parsed))
        })?;
        Ok(items)
    }

    #[inline]
    pub(super) fn parenthesised<T>(
        &mut self,
        inside: impl FnOnce(&mut Self) -> Parsed<T>,
    ) -> Parsed<T> {
        self.expect(b'(')?;
        let parsed = inside(self)?;
        self.expect(b')')?;
        Ok(parsed)
    }

    /// Guards each recursion, here and so in every later walk over what was read.
    #[inline]
    pub(super) fn nested<T>(&mut self, inside: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth >= MAX_NESTING {
            return Err(self.fault(format!(
                "this is nested deeper than the limit of {MAX_NESTING} levels"
            )));
        }
        self.depth += 1;
        let parsed = inside(self);
        self.depth -= 1;
        parsed
    }

    #[cold]
    pub(super) fn fault(&self, message: impl Into<String>) -> Fault {
        Fault::new(self.at, message)
    }

    #[cold]
    pub(super) fn expected(&self, what: &str) -> Fault {
        if self.is_at_end() {
            let message = format!("expected {what}, but the file ends here");
            return Fault::new(self.text.trim_ascii_end().len(), message);
        }
        self.fault(format!(
            "expected {what}, found `{}`",
            self.token_text(self.at)
        ))
    }

    #[cold]
    fn expected_token(&self, token: &[u8]) -> Fault {
        self.expected(&format!("`{}`", excerpt(token)))
    }

    /// The token at `offset`, for a message.
    pub(super) fn token_text(&self, offset: usize) -> String {
        let rest = &self.text[offset..];
        let length = match rest {
            [b'%' | b'@' | b'$', b'"', inside @ ..] => {
                memchr::memchr(b'"', inside).map_or(2, |length| length + 3)
            }
            [first, tail @ ..] if is_name_byte(*first) || b"%@!#^".contains(first) => {
                1 + tail.iter().take_while(|&&byte| is_name_byte(byte)).count()
            }
            _ => rest
                .utf8_chunks()
                .next()
                .and_then(|chunk| chunk.valid().chars().next())
                .map_or(rest.len().min(1), char::len_utf8),
        };
        excerpt(&rest[..length])
    }
}
