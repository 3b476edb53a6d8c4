//! Short cuts through the commonest text, where it is spelled exactly as LLVM prints it.
//!
//! Half of a module's bytes are locations, `!dbg` attachments and the ends of records. A short cut
//! compares whole runs of bytes and reports no fault: on any other spelling it takes nothing, and
//! the general reader gives the same result or says what is wrong.

use super::Parser;
use crate::metadata::FieldSpec;
use crate::{Location, MdId, Uniquing};

/// The text that is left. A step that fails leaves it anywhere.
struct Printed<'t>(&'t [u8]);

impl Printed<'_> {
    #[inline(always)]
    fn eat<const N: usize>(&mut self, expected: &[u8; N]) -> Option<()> {
        let (first, rest) = self.0.split_first_chunk::<N>()?;
        (first == expected).then(|| self.0 = rest)
    }

    /// A number of up to seven digits, all read at once.
    #[inline(always)]
    fn number(&mut self) -> Option<u32> {
        const EACH: u64 = u64::from_le_bytes([1; 8]);
        let digits = u64::from_le_bytes(*self.0.first_chunk()?) ^ (EACH * u64::from(b'0'));
        // The top bit of each byte that is above 9. A carry can only spoil the bytes after the first such.
        let others = (digits | digits.wrapping_add(EACH * (0x80 - 10))) & (EACH * 0x80);
        let length = others.trailing_zeros() as usize / 8;
        if !(1..8).contains(&length) {
            return None;
        }
        self.0 = &self.0[length..];
        let digits = digits << (64 - 8 * length);
        let pairs = (digits.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
        let fours = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
        Some((fours.wrapping_mul(10_000 << 32 | 1) >> 32) as u32)
    }

    /// The number after `label`, or zero if the label is not there.
    #[inline(always)]
    fn field<const N: usize>(&mut self, label: &[u8; N]) -> Option<u32> {
        self.eat(label).map_or(Some(0), |()| self.number())
    }

    /// Succeeds if a token has ended here.
    #[inline(always)]
    fn at_end_of_token(&self) -> Option<()> {
        matches!(self.0.first()?, b',' | b')' | b'\n' | b'}' | b' ').then_some(())
    }
}

impl<'t> Parser<'t> {
    /// `None` where a reference to a node needs more than to be noted.
    #[inline(always)]
    fn printed(&self) -> Option<Printed<'t>> {
        (!self.is_linked && self.undefined_node.is_none()).then(|| Printed(self.rest()))
    }

    #[inline(always)]
    fn take(&mut self, left: Printed<'t>) {
        self.advance(self.text.len() - left.0.len() - self.at);
    }

    /// `!7 = !DILocation(line: 1, column: 2, scope: !3)`, with its number.
    #[inline]
    pub(super) fn printed_location(&mut self) -> Option<(u32, Uniquing, Location)> {
        let mut text = self.printed()?;
        text.eat(b"!")?;
        let number = text.number()?;
        let uniquing = match text.eat(b" = !DILocation(line: ") {
            Some(()) => Uniquing::Uniqued,
            None => text
                .eat(b" = distinct !DILocation(line: ")
                .and(Some(Uniquing::Distinct))?,
        };
        let (line, column) = (text.number()?, text.field(b", column: ")?);
        text.eat(b", scope: !")?;
        let scope = self.unresolved.node(text.number()?);
        let mut location = Location::new(line, column.try_into().ok()?, scope);
        if text.eat(b", inlinedAt: !").is_some() {
            location.inlined_at = Some(self.unresolved.node(text.number()?));
        }
        location.atom_group = text.field(b", atomGroup: ")?.into();
        location.atom_rank = text.field(b", atomRank: ")?.try_into().ok()?;
        text.eat(b")")?;
        self.take(text);
        Some((number, uniquing, location))
    }

    /// `lead` and the number of a node, such as `, !dbg !7`.
    #[inline(always)]
    pub(super) fn printed_node<const N: usize>(&mut self, lead: &[u8; N]) -> Option<MdId> {
        let mut text = self.printed()?;
        text.eat(lead)?;
        let number = text.number()?;
        text.at_end_of_token()?;
        self.take(text);
        Some(self.unresolved.node(number))
    }

    /// `lead` and a number, such as `%7`.
    #[inline(always)]
    pub(super) fn printed_number<const N: usize>(&mut self, lead: &[u8; N]) -> Option<u32> {
        let mut text = Printed(self.rest());
        text.eat(lead)?;
        let number = text.number()?;
        text.at_end_of_token()?;
        self.take(text);
        Some(number)
    }

    /// The name and the colon of one of `fields`, which LLVM prints in that order.
    #[inline]
    pub(super) fn printed_field(&mut self, fields: &[FieldSpec]) -> Option<usize> {
        let text = u128::from_le_bytes(*self.rest().first_chunk()?);
        let place = (fields.iter()).position(|spec| text & spec.label.1 == spec.label.0)?;
        self.advance(fields[place].name.len() + 1);
        Some(place)
    }

    /// `, !DIExpression()`, once the piece has a node for it.
    #[inline(always)]
    pub(super) fn printed_empty_expression(&mut self) -> Option<MdId> {
        let (mut text, known) = (self.printed()?, self.empty_expression?);
        text.eat(b", !DIExpression()")?;
        self.take(text);
        Some(known)
    }
}
