//! The one-word modifiers of instructions: `nsw`, `volatile`, `tail`, the fast-math flags.

use std::ops::{BitAnd, BitOr, BitOrAssign};

/// The keywords that qualify an instruction, such as `nsw`, `volatile` and `inbounds`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Flags(u32);

macro_rules! flags {
    ($($name:ident = $bit:literal $text:literal,)*) => {
        impl Flags {
            $(pub const $name: Flags = Flags(1 << $bit);)*

            /// Each flag with its keyword, in the order in which LLVM prints them.
            const KEYWORDS: &[(Flags, &[u8])] = &[$((Flags::$name, $text),)*];

            #[inline]
            pub(crate) fn from_keyword(word: &[u8]) -> Option<Flags> {
                match word {
                    $($text => Some(Flags::$name),)*
                    b"fast" => Some(Flags::FAST),
                    _ => None,
                }
            }
        }
    };
}

flags! {
    REASSOC = 0 b"reassoc",
    NO_NANS = 1 b"nnan",
    NO_INFINITIES = 2 b"ninf",
    NO_SIGNED_ZEROS = 3 b"nsz",
    RECIPROCAL = 4 b"arcp",
    CONTRACT = 5 b"contract",
    APPROXIMATE = 6 b"afn",
    INBOUNDS = 7 b"inbounds",
    NUSW = 8 b"nusw",
    NUW = 9 b"nuw",
    NSW = 10 b"nsw",
    EXACT = 11 b"exact",
    DISJOINT = 12 b"disjoint",
    NON_NEGATIVE = 13 b"nneg",
    SAME_SIGN = 14 b"samesign",
    WEAK = 15 b"weak",
    VOLATILE = 16 b"volatile",
    INALLOCA = 17 b"inalloca",
    SWIFT_ERROR = 18 b"swifterror",
    CLEANUP = 19 b"cleanup",
    TAIL = 20 b"tail",
    MUST_TAIL = 21 b"musttail",
    NO_TAIL = 22 b"notail",
    SIDE_EFFECT = 23 b"sideeffect",
    ALIGN_STACK = 24 b"alignstack",
    INTEL_DIALECT = 25 b"inteldialect",
    UNWIND = 26 b"unwind",
}

impl Flags {
    pub const NONE: Flags = Flags(0);
    /// All the fast-math flags.
    pub const FAST: Flags = Flags(0x7f);
    /// The three ways in which a call can be marked.
    pub const TAIL_KINDS: Flags = Self::TAIL.with(Self::MUST_TAIL).with(Self::NO_TAIL);

    pub const fn with(self, other: Flags) -> Flags {
        Flags(self.0 | other.0)
    }

    pub const fn without(self, other: Flags) -> Flags {
        Flags(self.0 & !other.0)
    }

    /// Whether all of `other` are set.
    pub const fn contains(self, other: Flags) -> bool {
        self.0 & other.0 == other.0
    }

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
