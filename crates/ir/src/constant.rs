//! Constants: literals, aggregates, addresses of globals, and expressions over them.

use crate::{ConstId, Flags, FloatKind, GlobalId, Module, Name, Op, Symbol, Type, TypeId, Value};

/// A constant with its type.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Constant {
    pub ty: TypeId,
    pub kind: ConstantKind,
}

/// A constant's value.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ConstantKind {
    /// An integer of up to 128 bits, zero-extended.
    Integer(u128),
    /// An integer of a wider type, as its literal.
    WideInteger(Symbol),
    Float {
        notation: FloatNotation,
        bits: u128,
    },
    Null,
    /// The token `none`.
    NoneToken,
    Undef,
    Poison,
    /// `zeroinitializer`.
    Zero,
    /// `c"..."`.
    Bytes(Symbol),
    /// A struct, an array or a vector, as the type says.
    Aggregate(Box<[ConstId]>),
    Splat(ConstId),
    Global(GlobalId),
    /// `label` is the name that the block was read with; the body knows which block that is.
    BlockAddress {
        function: GlobalId,
        label: Name,
    },
    DsoLocalEquivalent(GlobalId),
    NoCfi(GlobalId),
    PtrAuth(Box<[ConstId]>),
    Expression(Box<ConstantExpression>),
    InlineAsm(InlineAsm),
}

/// How a floating-point literal is written, which also says what its bits mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FloatNotation {
    /// The bits of a `double`, whatever the type, written in decimal.
    Decimal,
    /// The bits of a `double`, whatever the type, written in hexadecimal.
    Double,
    /// The digits after `0xH`, `0xR`, `0xK`, `0xL` or `0xM`.
    Native(FloatKind),
}

/// Each type with a notation of its own, that notation's letter and its number of digits.
pub(crate) const NATIVE_FLOATS: [(FloatKind, u8, usize); 5] = [
    (FloatKind::Half, b'H', 4),
    (FloatKind::BFloat, b'R', 4),
    (FloatKind::X86Fp80, b'K', 20),
    (FloatKind::Fp128, b'L', 32),
    (FloatKind::PpcFp128, b'M', 32),
];

/// An instruction on constants. The operands are laid out as [`Op`] says.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct ConstantExpression {
    pub op: Op,
    pub flags: Flags,
    pub operands: Box<[ConstId]>,
    pub in_range: Option<InRange>,
}

impl ConstantExpression {
    /// An expression without an `inrange` mark.
    pub fn new(op: Op, flags: Flags, operands: &[ConstId]) -> Self {
        Self {
            op,
            flags,
            operands: operands.into(),
            in_range: None,
        }
    }
}

/// The `inrange` of a constant `getelementptr`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum InRange {
    /// Up to LLVM 18 it marks an operand.
    Operand(u32),
    Bytes {
        start: i64,
        end: i64,
    },
}

/// Inline assembly, as the callee of a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct InlineAsm {
    pub text: Symbol,
    pub constraints: Symbol,
    /// `SIDE_EFFECT`, `ALIGN_STACK`, `INTEL_DIALECT` and `UNWIND`.
    pub flags: Flags,
}

impl InlineAsm {
    /// Assembly with its constraints, and flags such as [`Flags::SIDE_EFFECT`].
    pub fn new(text: Symbol, constraints: Symbol, flags: Flags) -> Self {
        Self {
            text,
            constraints,
            flags,
        }
    }
}

impl Module {
    /// Interns a constant; equal ones get one id.
    #[inline]
    pub fn add_constant(&mut self, ty: TypeId, kind: ConstantKind) -> ConstId {
        self.constants.intern(Constant { ty, kind })
    }

    /// A constant's type and contents.
    #[inline]
    pub fn constant(&self, id: ConstId) -> &Constant {
        &self.constants.values()[id]
    }

    /// The constant of integer type `ty`, with `value` wrapped to its width.
    #[inline]
    pub fn integer(&mut self, ty: TypeId, value: i128) -> ConstId {
        let kind = match self.ty(ty).integer_bits().unwrap_or(128) {
            bits @ 1..=128 => ConstantKind::Integer(value as u128 & (u128::MAX >> (128 - bits))),
            _ => ConstantKind::WideInteger(self.add_symbol(value.to_string().as_bytes())),
        };
        self.add_constant(ty, kind)
    }

    /// The constant of type `float` or `double` nearest to `value`.
    pub fn float(&mut self, ty: TypeId, value: f64) -> ConstId {
        let value = if ty == TypeId::FLOAT {
            f64::from(value as f32)
        } else {
            value
        };
        let (notation, bits) = (FloatNotation::Decimal, value.to_bits().into());
        self.add_constant(ty, ConstantKind::Float { notation, bits })
    }

    /// `poison`, the operand by which a record says that its variable is unavailable.
    pub fn poison(&mut self, ty: TypeId) -> ConstId {
        self.add_constant(ty, ConstantKind::Poison)
    }

    /// The value of type `ty` whose bits are all zero, spelled as LLVM would.
    pub fn zero(&mut self, ty: TypeId) -> ConstId {
        match *self.ty(ty) {
            Type::Integer { .. } => self.integer(ty, 0),
            Type::Float(FloatKind::Float | FloatKind::Double) => self.float(ty, 0.0),
            Type::Pointer { .. } => self.add_constant(ty, ConstantKind::Null),
            Type::Token => self.add_constant(ty, ConstantKind::NoneToken),
            _ => self.add_constant(ty, ConstantKind::Zero),
        }
    }

    /// The address of a global.
    pub fn address_of(&mut self, global: GlobalId) -> ConstId {
        let (value_type, space) = {
            let global = self.global(global);
            (global.value_type, global.address_space.unwrap_or(0))
        };
        let ty = self.pointer_to(value_type, space);
        self.add_constant(ty, ConstantKind::Global(global))
    }

    /// What kind of constant `value` is, if it is one.
    #[inline]
    pub fn constant_kind(&self, value: impl Into<Value>) -> Option<&ConstantKind> {
        Some(&self.constant(value.into().as_constant()?).kind)
    }

    /// An integer constant's value, zero-extended.
    pub fn as_unsigned(&self, value: impl Into<Value>) -> Option<u128> {
        let constant = self.constant(value.into().as_constant()?);
        match constant.kind {
            ConstantKind::Integer(bits) => Some(bits),
            ConstantKind::Zero => self.ty(constant.ty).integer_bits().map(|_| 0),
            _ => None,
        }
    }

    /// An integer constant's value, sign-extended.
    pub fn as_signed(&self, value: impl Into<Value>) -> Option<i128> {
        let id = value.into().as_constant()?;
        let bits = self.ty(self.constant(id).ty).integer_bits()?;
        let unused = 128_u32.saturating_sub(bits);
        Some((self.as_unsigned(id)? << unused) as i128 >> unused)
    }

    /// The global whose address `value` is.
    #[inline]
    pub fn as_global(&self, value: impl Into<Value>) -> Option<GlobalId> {
        match self.constant_kind(value)? {
            ConstantKind::Global(global) => Some(*global),
            _ => None,
        }
    }

    /// Whether the whole value is `undef` or `poison`.
    pub fn is_undef_or_poison(&self, value: impl Into<Value>) -> bool {
        matches!(
            self.constant_kind(value),
            Some(ConstantKind::Undef | ConstantKind::Poison)
        )
    }
}
