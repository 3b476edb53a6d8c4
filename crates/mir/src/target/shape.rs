//! Where an opcode that moves bits has its operands.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Shape {
    /// `to, from`.
    Copy,
    /// `to, zero, from, 0`.
    OrZero,
    /// `to, from, from`.
    OrSelf,
    /// `to, from, 0, highest bit`.
    Extend,
    /// `to, from, constant`, and on AArch64 a shift.
    Add {
        sign: i8,
    },
    /// `to, x86 address`.
    Address,
    Align,
    Push,
    Pop,
    /// `to, x86 address`.
    Load,
    /// `x86 address, from`.
    Store,
    /// AArch64: the base if it is written back, one or two registers, the base, a constant.
    Indexed {
        stores: bool,
        count: u8,
        indexing: Indexing,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Indexing {
    Scaled,
    Unscaled,
    Pre,
    Post,
}

impl Shape {
    pub(super) fn named(name: &str) -> Option<Self> {
        Some(match name {
            "copy" => Self::Copy,
            "or-zero" => Self::OrZero,
            "or-self" => Self::OrSelf,
            "extend" => Self::Extend,
            "add" => Self::Add { sign: 1 },
            "subtract" => Self::Add { sign: -1 },
            "address" => Self::Address,
            "align" => Self::Align,
            "push" => Self::Push,
            "pop" => Self::Pop,
            "load" => Self::Load,
            "store" => Self::Store,
            _ => Self::Indexed {
                stores: name.starts_with("store"),
                count: if name.contains("-pair") { 2 } else { 1 },
                indexing: match name.rsplit_once('-')?.1 {
                    "scaled" | "pair" => Indexing::Scaled,
                    "unscaled" => Indexing::Unscaled,
                    "pre" => Indexing::Pre,
                    "post" => Indexing::Post,
                    _ => return None,
                },
            },
        })
    }
}
