//! One scalar of a value, and how gdb prints it.

use std::ops::Range;
use std::sync::Arc;

use crate::Contents;
use crate::state::{low_bits, sign_extend};

#[derive(Clone, Debug)]
pub struct Part {
    /// What follows the variable's name to reach it, such as `.items[2]`.
    pub path: String,
    pub offset_bits: u64,
    pub size_bits: u32,
    pub kind: PartKind,
    /// For a field of a Rust enum: the index of the part that tells the variant, and its value.
    pub(super) variant: Option<(usize, u128)>,
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum PartKind {
    Signed,
    Unsigned,
    SignedCharacter,
    Character,
    Boolean,
    Float,
    /// The x87's 80-bit number.
    Extended,
    Pointer,
    /// A pointer to a type without a size. Any number will do for it.
    PointerToNothing,
    Enumeration {
        is_signed: bool,
        names: Arc<Names>,
    },
    /// Which variant a Rust enum holds.
    Variant(Arc<Variants>),
}

#[derive(Debug)]
pub struct Variants {
    /// In order of their tags, so that an index means the same in every build.
    pub(super) names: Names,
    /// For each, whether it has more fields than the one that the debug info lists first.
    pub(super) outgrows_first: Vec<bool>,
}

/// Names by value. The one without a value stands for all others.
#[derive(Debug)]
pub struct Names(pub(super) Vec<(Option<u128>, String)>);

impl Part {
    /// A value that is one scalar.
    pub fn whole(kind: PartKind, size_bits: u32) -> Self {
        Self {
            path: String::new(),
            offset_bits: 0,
            size_bits,
            kind,
            variant: None,
        }
    }

    pub fn bits(&self) -> Range<u64> {
        self.offset_bits..self.offset_bits + u64::from(self.size_bits)
    }

    pub fn is_pointer(&self) -> bool {
        matches!(self.kind, PartKind::Pointer | PartKind::PointerToNothing)
    }

    /// The part's bits, or for a Rust enum the index of its variant. `None` if optimised out.
    pub fn value(&self, contents: &Contents) -> Option<u128> {
        let PartKind::Variant(variants) = &self.kind else {
            return contents.bits(self.offset_bits, self.size_bits);
        };
        let tag = contents.tag_bits(self.offset_bits, self.size_bits)?;
        (variants.names.position(tag, self.size_bits)).map(|at| at as u128)
    }

    /// Whether this is the tag of a Rust enum, and its value that of no variant.
    pub fn is_invalid_tag(&self, contents: &Contents) -> bool {
        contents.bits(self.offset_bits, self.size_bits).is_some() && self.value(contents).is_none()
    }

    /// gdb 13 looks for the fields of a Rust enum that has no address in its first variant, and
    /// dies of a failed assertion if that has too few.
    pub fn aborts_gdb_13(&self, contents: &Contents) -> bool {
        let (PartKind::Variant(variants), Some(index)) = (&self.kind, self.value(contents)) else {
            return false;
        };
        contents.is_shown_by_gdb()
            && !contents.has_address()
            && variants.outgrows_first[index as usize]
    }

    /// The number that a floating-point part's value stands for.
    pub fn as_float(&self, value: u128) -> Option<f64> {
        match (&self.kind, self.size_bits) {
            (PartKind::Float, 32) => Some(f32::from_bits(value as u32).into()),
            (PartKind::Float, _) => Some(f64::from_bits(value as u64)),
            (PartKind::Extended, _) => {
                let exponent = (value >> 64) as i32 & 0x7fff;
                let magnitude = value as u64 as f64 / 2f64.powi(63) * 2f64.powi(exponent - 16383);
                Some(if value >> 79 == 1 {
                    -magnitude
                } else {
                    magnitude
                })
            }
            _ => None,
        }
    }

    /// Writes a value as gdb's `print` does, without the namespace of an enumerator.
    pub fn format(&self, value: u128) -> String {
        let signed = sign_extend(value, self.size_bits);
        match &self.kind {
            PartKind::Signed => signed.to_string(),
            PartKind::SignedCharacter => format!("{signed} '{}'", character(value)),
            PartKind::Character => format!("{value} '{}'", character(value)),
            PartKind::Boolean if value <= 1 => (value == 1).to_string(),
            PartKind::Unsigned | PartKind::Boolean => value.to_string(),
            PartKind::Pointer | PartKind::PointerToNothing => format!("{value:#x}"),
            PartKind::Float | PartKind::Extended => {
                let digits = if self.size_bits == 32 { 9 } else { 17 };
                general_notation(self.as_float(value).unwrap_or_default(), digits)
            }
            PartKind::Enumeration { is_signed, names } => {
                match names.position(value, self.size_bits) {
                    Some(position) => names.0[position].1.clone(),
                    None if *is_signed => signed.to_string(),
                    None => value.to_string(),
                }
            }
            PartKind::Variant(variants) => {
                let name = variants.names.0.get(value as usize);
                name.map_or_else(|| value.to_string(), |(_, name)| name.clone())
            }
        }
    }
}

impl Names {
    fn position(&self, bits: u128, size_bits: u32) -> Option<usize> {
        let values = || (self.0.iter()).map(|(value, _)| value.map(|at| low_bits(at, size_bits)));
        (values().position(|value| value == Some(bits)))
            .or_else(|| values().position(|value| value.is_none()))
    }
}

fn character(code: u128) -> String {
    match code {
        7..=13 => format!("\\{}", b"abtnvfr"[code as usize - 7] as char),
        0x27 | 0x5c => format!("\\{}", code as u8 as char),
        0x20..=0x7e => (code as u8 as char).to_string(),
        0x100.. => char::from_u32(code as u32).unwrap_or('?').to_string(),
        _ => format!("\\{code:03o}"),
    }
}

/// C's `%.*g`.
fn general_notation(number: f64, digits: usize) -> String {
    let scientific = format!("{number:.*e}", digits - 1);
    let Some((mantissa, exponent)) = scientific.split_once('e') else {
        return scientific.to_lowercase();
    };
    let exponent: i32 = exponent.parse().expect("an exponent that we wrote");
    let trimmed = |text: &str| match text.contains('.') {
        true => text.trim_end_matches('0').trim_end_matches('.').to_owned(),
        false => text.to_owned(),
    };
    if (-4..digits as i32).contains(&exponent) {
        let decimals = (digits as i32 - 1 - exponent) as usize;
        trimmed(&format!("{number:.decimals$}"))
    } else {
        format!("{}e{exponent:+03}", trimmed(mantissa))
    }
}
