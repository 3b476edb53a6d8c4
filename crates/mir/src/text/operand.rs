//! Reads one operand.

use super::body::Reader;
use super::error::Parsed;
use super::scan::{comma_separated, leading_number, number, quoted, word};
use crate::model::{Operand, Slot};

/// The words that begin an operand whose meaning we do not need.
const OTHER_KEYWORDS: [&[u8]; 16] = [
    b"target-flags",
    b"target-index",
    b"blockaddress",
    b"intrinsic",
    b"liveout",
    b"floatpred",
    b"intpred",
    b"shufflemask",
    b"lanemask",
    b"half",
    b"bfloat",
    b"float",
    b"double",
    b"x86_fp80",
    b"fp128",
    b"ppc_fp128",
];

/// What follows `%` in an operand that is neither a block, a stack object nor a virtual register.
const OTHER_PREFIXES: [&[u8]; 5] = [
    b"%const.",
    b"%jump-table.",
    b"%subreg.",
    b"%ir.",
    b"%ir-block.",
];

pub(super) fn is_register_flag(word: &[u8]) -> bool {
    matches!(
        word,
        b"implicit"
            | b"implicit-def"
            | b"def"
            | b"dead"
            | b"killed"
            | b"undef"
            | b"internal"
            | b"early-clobber"
            | b"debug-use"
            | b"renamable"
    )
}

/// Splits off `%stack.N` or `%fixed-stack.N`.
pub(super) fn slot(text: &[u8]) -> Option<(Slot, &[u8])> {
    let numbered = |prefix: &[u8]| leading_number(text.strip_prefix(prefix)?);
    let local = numbered(b"%stack.").map(|(id, rest)| (Slot::Local(id), rest));
    local.or_else(|| numbered(b"%fixed-stack.").map(|(id, rest)| (Slot::Fixed(id), rest)))
}

impl Reader<'_> {
    pub fn operand(&mut self, text: &[u8]) -> Parsed<Operand> {
        let bare = without_comment(text);
        let (first, rest) = word(bare);
        let operand = match bare {
            [b'-' | b'0'..=b'9', ..] if rest.is_empty() => match number(bare) {
                Some(value) => Some(Operand::Immediate(value)),
                None => bare[1..]
                    .iter()
                    .all(u8::is_ascii_hexdigit)
                    .then(|| self.other(bare)),
            },
            [b'!', ..] => Some(Operand::Metadata(self.function.add_symbol(bare))),
            [b'@' | b'&' | b'<', ..] => Some(self.other(bare)),
            [b'%', b'b', b'b', b'.', digits @ ..] => {
                leading_number(digits).map(|(n, _)| Operand::Block(n))
            }
            [b'%', ..] if OTHER_PREFIXES.iter().any(|prefix| bare.starts_with(prefix)) => {
                Some(self.other(bare))
            }
            _ if let Some((slot, _)) = slot(bare) => {
                Some(Operand::Slot(self.expect_slot(slot, text)?))
            }
            _ if let Some(register) = self.register(bare, false) => Some(register),
            _ if first == b"dbg-instr-ref" => reference(rest),
            _ if first == b"distinct" => Some(Operand::Metadata(self.function.add_symbol(bare))),
            _ if OTHER_KEYWORDS.contains(&first) || is_typed_integer(first, rest) => {
                Some(self.other(bare))
            }
            [b'a'..=b'z' | b'A'..=b'Z', ..] if rest.is_empty() || first == b"CustomRegMask" => {
                Some(Operand::Mask(self.function.add_symbol(bare)))
            }
            _ => None,
        };
        operand.ok_or_else(|| match text {
            [] => self.error(text, "expected an operand"),
            _ => self.error(text, format!("{} is not an operand", quoted(text))),
        })
    }

    fn other(&mut self, text: &[u8]) -> Operand {
        Operand::Other(self.function.add_symbol(text))
    }

    pub fn register(&mut self, text: &[u8], mut is_defined: bool) -> Option<Operand> {
        let mut text = text;
        let (mut name, mut rest) = word(text);
        while !name.starts_with(b"$") && is_register_flag(name) {
            is_defined |= matches!(name, b"def" | b"implicit-def");
            text = rest.trim_ascii_start();
            (name, rest) = word(text);
        }
        match (name, rest.trim_ascii_start()) {
            (b"_" | b"$noreg", []) => Some(Operand::NoRegister),
            ([b'$', _, ..], [] | [b'(' | b'/', ..]) => Some(Operand::Register {
                name: self.function.add_symbol(name),
                is_defined,
            }),
            ([], [b'%', _, ..]) => Some(Operand::VirtualRegister(self.function.add_symbol(text))),
            _ => None,
        }
    }

    pub fn expect_slot(&self, slot: Slot, at: &[u8]) -> Parsed<Slot> {
        match self.function.frame.object(slot) {
            Some(_) => Ok(slot),
            None => Err(self.error(at, format!("the function has no stack object `{slot}`"))),
        }
    }
}

fn without_comment(text: &[u8]) -> &[u8] {
    let start = text
        .ends_with(b"*/")
        .then(|| memchr::memmem::find(text, b"/*"))
        .flatten();
    text[..start.unwrap_or(text.len())].trim_ascii_end()
}

/// Whether the two are like `i64` and ` 5`.
fn is_typed_integer(first: &[u8], rest: &[u8]) -> bool {
    matches!(first, [b'i' | b's' | b'p', width @ ..] if number::<u32>(width).is_some())
        && !rest.is_empty()
}

fn reference(text: &[u8]) -> Option<Operand> {
    let inside = text
        .trim_ascii_start()
        .strip_prefix(b"(")?
        .strip_suffix(b")")?;
    let mut numbers = comma_separated(inside).map(number);
    let (instruction, operand) = (numbers.next()??, numbers.next()??);
    numbers.next().is_none().then_some(Operand::Reference {
        instruction,
        operand,
    })
}
