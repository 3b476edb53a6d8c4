//! The one-word modifiers of instructions: `nsw`, `volatile`, `tail`, the fast-math flags.

use std::ops::{BitAnd, BitOr, BitOrAssign};

/// The keywords that qualify an instruction, such as `nsw`, `volatile` and `inbounds`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Flags(u32);

macro_rules! flags {
    ($($name:ident = $bit:literal $text:literal,)*) => {
        impl Flags {
            $(
                #[doc = concat!("`", $text, "`.")]
                pub const $name: Flags = Flags(1 << $bit);
            )*

            /// Each flag with its keyword, in the order in which LLVM prints them.
            const KEYWORDS: &[(Flags, &[u8])] = &[$((Flags::$name, $text.as_bytes()),)*];

            #[inline]
            pub(crate) fn from_keyword(word: &[u8]) -> Option<Flags> {
                $(const $name: &[u8] = $text.as_bytes();)*
                match word {
                    $($name => Some(Flags::$name),)*
                    b"fast" => Some(Flags::FAST),
                    _ => None,
                }
            }
        }
    };
}

flags! {
    REASSOC = 0 "reassoc",
    NO_NANS = 1 "nnan",
    NO_INFINITIES = 2 "ninf",
    NO_SIGNED_ZEROS = 3 "nsz",
    RECIPROCAL = 4 "arcp",
    CONTRACT = 5 "contract",
    APPROXIMATE = 6 "afn",
    INBOUNDS = 7 "inbounds",
    NUSW = 8 "nusw",
    NUW = 9 "nuw",
    NSW = 10 "nsw",
    EXACT = 11 "exact",
    DISJOINT = 12 "disjoint",
    NON_NEGATIVE = 13 "nneg",
    SAME_SIGN = 14 "samesign",
    WEAK = 15 "weak",
    VOLATILE = 16 "volatile",
    INALLOCA = 17 "inalloca",
    SWIFT_ERROR = 18 "swifterror",
    CLEANUP = 19 "cleanup",
    TAIL = 20 "tail",
    MUST_TAIL = 21 "musttail",
    NO_TAIL = 22 "notail",
    SIDE_EFFECT = 23 "sideeffect",
    ALIGN_STACK = 24 "alignstack",
    INTEL_DIALECT = 25 "inteldialect",
    UNWIND = 26 "unwind",
}

impl Flags {
    /// No flag.
    pub const NONE: Flags = Flags(0);
    /// All the fast-math flags.
    pub const FAST: Flags = Flags(0x7f);
    /// The three ways in which a call can be marked.
    #[doc(hidden)]
    pub const TAIL_KINDS: Flags = Self::TAIL.with(Self::MUST_TAIL).with(Self::NO_TAIL);

    /// The flags of both.
    pub const fn with(self, other: Flags) -> Flags {
        Flags(self.0 | other.0)
    }

    /// These flags, less those of `other`.
    pub const fn without(self, other: Flags) -> Flags {
        Flags(self.0 & !other.0)
    }

    /// Whether all of `other` are set.
    pub const fn contains(self, other: Flags) -> bool {
        self.0 & other.0 == other.0
    }

    /// Whether no flag is set.
    pub const fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub(crate) fn keywords(self) -> impl Iterator<Item = &'static [u8]> {
        let is_fast = self.contains(Self::FAST);
        let rest = if is_fast {
            self.without(Self::FAST)
        } else {
            self
        };
        let table = if rest.is_empty() { &[] } else { Self::KEYWORDS };
        let others = table.iter().filter(move |(flag, _)| rest.contains(*flag));
        is_fast
            .then_some(&b"fast"[..])
            .into_iter()
            .chain(others.map(|(_, word)| *word))
    }
}

impl BitOr for Flags {
    type Output = Flags;

    fn bitor(self, other: Flags) -> Flags {
        self.with(other)
    }
}

impl BitOrAssign for Flags {
    fn bitor_assign(&mut self, other: Flags) {
        *self = self.with(other);
    }
}

impl BitAnd for Flags {
    type Output = Flags;

    fn bitand(self, other: Flags) -> Flags {
        Flags(self.0 & other.0)
    }
}
