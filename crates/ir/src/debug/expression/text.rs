//! Reads and writes `!DIExpression(...)` as LLVM 22 does.

use std::fmt;
use std::str::FromStr;

use super::Expression;
use crate::debug::vocabulary::{Vocabulary, operator_code};

/// Text that is not an expression.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
#[non_exhaustive]
pub struct ParseExpressionError {
    /// Where the fault is, in bytes from the start of the text.
    pub offset_bytes: usize,
    /// What is wrong there.
    pub message: String,
}

type Parsed<T> = Result<T, ParseExpressionError>;

impl Expression {
    /// Reads one `!DIExpression(...)` from the front of `text`, and counts the bytes that it took.
    #[doc(hidden)]
    pub fn parse(text: &[u8]) -> Parsed<(Self, usize)> {
        let mut cursor = Cursor { text, offset: 0 };
        cursor.expect("!DIExpression")?;
        cursor.expect("(")?;
        let mut elements = Vec::new();
        if !cursor.eat(")") {
            elements.push(cursor.element()?);
            while !cursor.eat(")") {
                if !cursor.eat(",") {
                    return Err(cursor.error("expected `,` or `)`".into()));
                }
                elements.push(cursor.element()?);
            }
        }
        Ok((Self::from_elements(elements), cursor.offset))
    }
}

/// Reads `!DIExpression(...)`, which must be the whole text.
impl FromStr for Expression {
    type Err = ParseExpressionError;

    fn from_str(text: &str) -> Parsed<Self> {
        let text = text.as_bytes();
        let (expression, offset) = Self::parse(text)?;
        let mut cursor = Cursor { text, offset };
        cursor.skip_blanks();
        if cursor.offset < text.len() {
            return Err(cursor.error("unexpected text after the expression".into()));
        }
        Ok(expression)
    }
}

impl fmt::Display for Expression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("!DIExpression(")?;
        if self.is_valid() {
            write_list(f, self.ops())?;
        } else {
            write_list(f, self.elements.iter())?;
        }
        f.write_str(")")
    }
}

impl fmt::Debug for Expression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("!DIExpression(")?;
        write_list(f, self.ops())?;
        f.write_str(")")
    }
}

fn write_list(f: &mut fmt::Formatter<'_>, items: impl Iterator<Item: fmt::Display>) -> fmt::Result {
    for (index, item) in items.enumerate() {
        if index > 0 {
            f.write_str(", ")?;
        }
        write!(f, "{item}")?;
    }
    Ok(())
}

struct Cursor<'a> {
    text: &'a [u8],
    offset: usize,
}

impl<'a> Cursor<'a> {
    fn element(&mut self) -> Parsed<u64> {
        self.skip_blanks();
        let rest = self.rest();
        let is_word = |byte: &&u8| byte.is_ascii_alphanumeric() || **byte == b'_';
        let word = &rest[..rest.iter().take_while(is_word).count()];
        let Some(value) = value_of(word) else {
            return Err(self.error(complaint_about(word, rest)));
        };
        self.offset += word.len();
        Ok(value)
    }

    fn expect(&mut self, token: &str) -> Parsed<()> {
        if self.eat(token) {
            return Ok(());
        }
        Err(self.error(format!("expected `{token}`")))
    }

    fn eat(&mut self, token: &str) -> bool {
        self.skip_blanks();
        let is_next = self.rest().starts_with(token.as_bytes());
        if is_next {
            self.offset += token.len();
        }
        is_next
    }

    fn skip_blanks(&mut self) {
        loop {
            let rest = self.rest();
            self.offset += match rest {
                [b' ' | b'\t' | b'\r' | b'\n', ..] => 1,
                [b';', ..] => memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len()),
                [b'/', b'*', comment @ ..] => match memchr::memmem::find(comment, b"*/") {
                    Some(len) => len + 4,
                    None => return,
                },
                _ => return,
            };
        }
    }

    fn rest(&self) -> &'a [u8] {
        &self.text[self.offset..]
    }

    fn error(&self, message: String) -> ParseExpressionError {
        ParseExpressionError {
            offset_bytes: self.offset,
            message,
        }
    }
}

fn value_of(word: &[u8]) -> Option<u64> {
    let number = |digits, radix| u64::from_str_radix(str::from_utf8(digits).ok()?, radix).ok();
    match word {
        [b'0'..=b'9', ..] => number(word, 10),
        [b'u', b'0', b'x', digits @ ..] => number(digits, 16),
        _ => operator_code(word).or_else(|| Vocabulary::Encoding.value_of(word)),
    }
}

fn complaint_about(word: &[u8], rest: &[u8]) -> String {
    let shown = word[..word.len().min(60)].escape_ascii();
    if rest.starts_with(b"-") {
        "an operand cannot be negative: write it as an unsigned 64-bit number".into()
    } else if word.starts_with(b"DW_") {
        format!("`{shown}` is neither a DWARF operator nor an encoding")
    } else if !word.is_empty() && word.iter().all(u8::is_ascii_digit) {
        format!("`{shown}` does not fit in 64 bits")
    } else {
        "expected a `DW_OP_` name or a decimal number".into()
    }
}
