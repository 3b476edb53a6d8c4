//! Integer and floating-point literals.

use super::{Parsed, Parser};
use crate::constant::NATIVE_FLOATS;
use crate::text::syntax::is_name_byte;
use crate::{Align, ConstantKind, FloatKind, FloatNotation};

/// An integer literal of any length.
pub(super) struct IntegerLiteral<'t> {
    pub text: &'t [u8],
    /// The value modulo 2¹²⁸.
    pub wrapped: i128,
    pub has_overflowed: bool,
}

impl<'t> Parser<'t> {
    /// The digits after a sigil of `ahead` bytes: `%7`, `!7`, `#7`.
    #[inline]
    pub(super) fn number_after(&mut self, ahead: usize) -> Parsed<u32> {
        match self
            .short_decimal(ahead)
            .and_then(|(value, end)| Some((value.try_into().ok()?, end)))
        {
            Some((value, end)) => {
                self.advance(end);
                Ok(value)
            }
            None => Err(self.expected("a number from 0 to 4294967295")),
        }
    }

    /// A number that fits in `bits` bits.
    #[inline]
    pub(super) fn unsigned(&mut self, bits: u32) -> Parsed<u64> {
        let (start, most) = (self.at, u64::MAX >> (64 - bits));
        match self.printed_number(b"").map(u64::from) {
            Some(number) if number <= most => Ok(number),
            _ => self.any_unsigned(start, most),
        }
    }

    fn any_unsigned(&mut self, start: usize, most: u64) -> Parsed<u64> {
        self.at = start;
        match self.integer_literal() {
            Ok(IntegerLiteral {
                wrapped,
                has_overflowed: false,
                ..
            }) if wrapped as u128 <= most.into() => Ok(wrapped as u64),
            _ => {
                self.at = start;
                Err(self.expected(&format!("a number from 0 to {most}")))
            }
        }
    }

    #[inline]
    pub(super) fn unsigned_32(&mut self) -> Parsed<u32> {
        self.unsigned(32).map(|value| value as u32)
    }

    pub(super) fn signed_64(&mut self) -> Parsed<i64> {
        self.integer_literal().map(|literal| literal.wrapped as i64)
    }

    /// The number of an `align`.
    #[inline]
    pub(super) fn alignment(&mut self) -> Parsed<Align> {
        let start = self.at;
        let bytes = if self.peek() == b'(' {
            self.parenthesised(|parser| parser.unsigned(64))
        } else {
            self.unsigned(64)
        };
        Align::from_bytes(bytes?).ok_or_else(|| {
            super::Fault::new(
                start,
                "an alignment must be a power of two, up to 4294967296",
            )
        })
    }

    pub(super) fn is_at_integer(&self) -> bool {
        matches!(
            self.rest(),
            [b'0'..=b'9' | b'-', ..] | [b'u' | b's', b'0', b'x', ..]
        )
    }

    #[inline]
    pub(super) fn integer_literal(&mut self) -> Parsed<IntegerLiteral<'t>> {
        let Some((value, end)) = self.short_decimal(0) else {
            return self.any_integer_literal();
        };
        let text = &self.rest()[..end];
        self.advance(end);
        Ok(IntegerLiteral {
            text,
            wrapped: value.into(),
            has_overflowed: false,
        })
    }

    /// The value and the end of a token of 1 to 19 digits.
    #[inline]
    fn short_decimal(&self, ahead: usize) -> Option<(u64, usize)> {
        let (mut value, mut end) = (0_u64, ahead);
        while let digit @ b'0'..=b'9' = self.peek_at(end) {
            value = value.wrapping_mul(10).wrapping_add((digit - b'0').into());
            end += 1;
        }
        // `[4x i8]` needs no space.
        let is_whole = !is_name_byte(self.peek_at(end)) || self.word_at(end) == b"x";
        ((1..20).contains(&(end - ahead)) && is_whole).then_some((value, end))
    }

    fn any_integer_literal(&mut self) -> Parsed<IntegerLiteral<'t>> {
        let text = self.word();
        let (digits, radix) = match text {
            [b'u' | b's', b'0', b'x', digits @ ..] => (digits, 16),
            [b'-', digits @ ..] | digits => (digits, 10),
        };
        if digits.is_empty()
            || !digits
                .iter()
                .all(|&digit| char::from(digit).is_digit(radix))
        {
            return Err(self.expected("an integer"));
        }
        let (mut magnitude, mut has_overflowed) = (0_u128, false);
        for digit in digits
            .iter()
            .filter_map(|&digit| char::from(digit).to_digit(radix))
        {
            has_overflowed |= magnitude > u128::MAX >> 5;
            magnitude = magnitude
                .wrapping_mul(radix.into())
                .wrapping_add(digit.into());
        }
        let wrapped = match text[0] {
            b'-' => magnitude.wrapping_neg() as i128,
            // LLVM takes the highest bit that is set for the sign.
            b's' if magnitude != 0 => {
                (magnitude << magnitude.leading_zeros()) as i128 >> magnitude.leading_zeros()
            }
            _ => magnitude as i128,
        };
        self.advance(text.len());
        Ok(IntegerLiteral {
            text,
            wrapped,
            has_overflowed,
        })
    }

    pub(super) fn float_literal(&mut self, kind: FloatKind) -> Parsed<ConstantKind> {
        let length = self
            .rest()
            .iter()
            .take_while(|&&byte| is_name_byte(byte) || byte == b'+')
            .count();
        let text = str::from_utf8(&self.rest()[..length]).expect("name bytes are ASCII");
        let parsed = match text.strip_prefix("0x") {
            Some(digits) => hexadecimal_float(digits),
            None if text.contains('.') => text
                .parse::<f64>()
                .ok()
                .map(|value| (FloatNotation::Decimal, value.to_bits().into())),
            None => None,
        };
        let fits = |notation| match notation {
            FloatNotation::Native(written) => written == kind,
            _ => kind.bits() <= 64,
        };
        let Some((notation, bits)) = parsed.filter(|parsed| fits(parsed.0)) else {
            return Err(self.expected(&format!("a literal of type `{}`", kind.keyword())));
        };
        self.advance(length);
        Ok(ConstantKind::Float { notation, bits })
    }
}

fn hexadecimal_float(text: &str) -> Option<(FloatNotation, u128)> {
    let word = |digits: &str| u64::from_str_radix(digits, 16).ok().map(u128::from);
    let first = *text.as_bytes().first()?;
    let Some(&(kind, _, full_length)) = NATIVE_FLOATS.iter().find(|native| native.1 == first)
    else {
        return Some((FloatNotation::Double, word(text)?));
    };
    // LLVM fills the first word before the second, which matters for a literal that is too short.
    let digits = &text[1..];
    let high_length = Some(full_length.saturating_sub(16)).filter(|&length| length <= digits.len());
    let (high, low) = digits.split_at(high_length.unwrap_or(0));
    let or_zero = |digits: &str| {
        if digits.is_empty() {
            Some(0)
        } else {
            word(digits)
        }
    };
    Some((
        FloatNotation::Native(kind),
        or_zero(high)? << 64 | or_zero(low)?,
    ))
}
