//! The names that debug info uses for numbers, spelled as LLVM 22 spells them.
//!
//! Every vocabulary is open: a value without a name is kept and written as a number.

// The constants keep the spelling that users of LLVM and DWARF search for.
#![allow(non_upper_case_globals)]

use std::sync::LazyLock;

use hashbrown::HashMap;

/// Defines a constant for each name, and a [`Table`] of them all.
macro_rules! names {
    ($table:ident { $($name:ident = $value:literal,)* }) => {
        $(
            #[doc = concat!("`", stringify!($value), "`")]
            pub const $name: u64 = $value;
        )*

        pub(in $crate::debug::vocabulary) static $table: $crate::debug::vocabulary::Table =
            $crate::debug::vocabulary::Table {
                values: std::sync::LazyLock::new(|| {
                    [$((stringify!($name).as_bytes(), $name)),*].into_iter().collect()
                }),
                name_of: |value| match value {
                    $($name => Some(stringify!($name)),)*
                    _ => Option::None,
                },
            };
    };
}

mod fields;
mod flag_set;
mod flags;
mod languages;
mod operators;
mod tags;

pub use constants::*;
pub use flag_set::FlagSet;

/// The constants alone.
pub mod constants {
    pub use super::{fields::*, flags::*, languages::*, operators::*, tags::*};
}

/// A set of names, of which a field holds one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Vocabulary {
    /// `DW_TAG_*`
    Tag,
    /// `DW_ATE_*`
    Encoding,
    /// `DW_LANG_*`
    Language,
    /// `DW_LNAME_*`
    LanguageName,
    /// `DW_CC_*`
    CallingConvention,
    /// `DW_VIRTUALITY_*`
    Virtuality,
    /// `DW_MACINFO_*`
    MacroKind,
    /// `DW_APPLE_ENUM_KIND_*`
    EnumKind,
    /// `FullDebug` and its kin.
    EmissionKind,
    /// `GNU` and its kin.
    NameTableKind,
    /// `CSK_*`
    ChecksumKind,
    /// `Binary` and its kin.
    FixedPointKind,
}

impl Vocabulary {
    pub fn value_of(self, name: &[u8]) -> Option<u64> {
        self.table().value_of(name)
    }

    pub fn name_of(self, value: u64) -> Option<&'static str> {
        self.table().name_of(value)
    }

    fn table(self) -> &'static Table {
        match self {
            Self::Tag => &TAGS,
            Self::Encoding => &ENCODINGS,
            Self::Language => &LANGUAGES,
            Self::LanguageName => &LANGUAGE_NAMES,
            Self::CallingConvention => &CALLING_CONVENTIONS,
            Self::Virtuality => &VIRTUALITIES,
            Self::MacroKind => &MACRO_KINDS,
            Self::EnumKind => &ENUM_KINDS,
            Self::EmissionKind => &emission_kind::TABLE,
            Self::NameTableKind => &name_table_kind::TABLE,
            Self::ChecksumKind => &CHECKSUM_KINDS,
            Self::FixedPointKind => &fixed_point_kind::TABLE,
        }
    }
}

/// The code of a `DW_OP_*` name.
pub fn operator_code(name: &[u8]) -> Option<u64> {
    OPERATORS.value_of(name)
}

/// The `DW_OP_*` name of a code.
pub fn operator_name(code: u64) -> Option<&'static str> {
    OPERATORS.name_of(code)
}

/// One vocabulary, in both directions.
struct Table {
    values: LazyLock<HashMap<&'static [u8], u64>>,
    name_of: fn(u64) -> Option<&'static str>,
}

impl Table {
    fn value_of(&self, name: &[u8]) -> Option<u64> {
        self.values.get(name).copied()
    }

    fn name_of(&self, value: u64) -> Option<&'static str> {
        (self.name_of)(value)
    }
}
