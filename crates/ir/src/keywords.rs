//! Enums whose variants are keywords of the text, each spelled once for reader and writer.

macro_rules! keywords {
    ($($(#[$doc:meta])* pub enum $name:ident { $($variant:ident = $text:literal,)* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum $name {
            $($variant,)*
        }

        impl $name {
            /// How the text spells it.
            pub fn keyword(self) -> &'static str {
                match self {
                    $(Self::$variant => const {
                        match std::str::from_utf8($text) {
                            Ok(text) => text,
                            Err(_) => panic!("keywords are ASCII"),
                        }
                    },)*
                }
            }

            /// The inverse of [`Self::keyword`].
            #[inline]
            pub fn from_keyword(word: &[u8]) -> Option<Self> {
                match word {
                    $($text => Some(Self::$variant),)*
                    _ => None,
                }
            }
        }
    )*};
}

pub(crate) use keywords;
