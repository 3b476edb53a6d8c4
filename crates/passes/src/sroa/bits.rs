//! Takes values apart and puts them together, as a trip through memory would.
//!
//! Integer constants are folded, so that a record gets the constant and not a dead instruction.

use dbgkeep_ir::edit::Cursor;
use dbgkeep_ir::{BinaryOp, CastOp, ConstantKind, FloatKind, Module, Type, TypeId, Value};

use super::accesses::Bytes;

/// Wider arithmetic costs more than the memory that it saves.
const MAX_BITS: u64 = 1024;

/// Whether a value of the type converts to and from the integer that its bytes make.
pub(super) fn has_bits(module: &Module, ty: TypeId) -> bool {
    let is_plain = |ty: &Type| match *ty {
        Type::Integer { bits } => bits % 8 == 0,
        Type::Float(kind) => !matches!(kind, FloatKind::PpcFp128 | FloatKind::X86Fp80),
        _ => false,
    };
    let converts = match *module.ty(ty) {
        Type::Integer { .. } => true,
        Type::Float(kind) => kind != FloatKind::PpcFp128,
        Type::Pointer { address_space, .. } => !module.data_layout().is_non_integral(address_space),
        Type::Vector { element, .. } => is_plain(module.ty(element)),
        _ => false,
    };
    converts
        && module
            .layout_of(ty)
            .is_some_and(|it| it.size_bits <= MAX_BITS)
}

/// Emits the arithmetic, at a cursor.
pub(super) struct Bits<'b, 'c, 'a>(pub &'b mut Cursor<'c, 'a>);

impl Bits<'_, '_, '_> {
    /// The `part` of `value`, which fills `whole`, as type `ty`.
    pub fn extract(&mut self, value: Value, whole: Bytes, part: Bytes, ty: TypeId) -> Value {
        if whole == part {
            return self.convert(value, ty);
        }
        let (integer, shift) = (self.encode(value), self.shift_bits(whole, part));
        let shifted = self.shift(BinaryOp::LShr, integer, shift);
        let narrow = self.resize(shifted, part.len() * 8);
        self.decode(narrow, ty)
    }

    /// The value of type `ty` that fills `whole`, from parts that cover it.
    pub fn combine(&mut self, parts: &[(Value, Bytes)], whole: Bytes, ty: TypeId) -> Value {
        if let [(only, _)] = *parts {
            return self.convert(only, ty);
        }
        let mut sum = None;
        for &(value, part) in parts {
            let (integer, shift) = (self.encode(value), self.shift_bits(whole, part));
            let wide = self.resize(integer, whole.len() * 8);
            let placed = self.shift(BinaryOp::Shl, wide, shift);
            sum = Some(sum.map_or(placed, |sum| self.or(sum, placed)));
        }
        self.decode(sum.expect("a load covers a piece"), ty)
    }

    /// The value of type `ty` that has `byte` in each of its bytes.
    pub fn splat(&mut self, byte: Value, ty: TypeId) -> Value {
        if self.module().as_unsigned(byte) == Some(0) {
            return self.module().zero(ty).into();
        }
        let bits = self.stored_bits(ty);
        let (mut value, mut filled) = (self.resize(byte, bits), 8);
        while filled < bits {
            let higher = self.shift(BinaryOp::Shl, value, filled);
            value = self.or(value, higher);
            filled *= 2;
        }
        self.decode(value, ty)
    }

    /// The two types take the same bytes.
    pub fn convert(&mut self, value: Value, ty: TypeId) -> Value {
        let from = self.0.editor().type_of(value);
        if from == ty {
            return value;
        }
        let [from_space, to_space] = [from, ty].map(|it| self.module().ty(it).address_space());
        if from_space.is_some() && from_space == to_space {
            return self.0.cast(CastOp::BitCast, value, ty).into();
        }
        let integer = self.encode(value);
        self.decode(integer, ty)
    }

    /// The integer that a store of `value` leaves in memory.
    fn encode(&mut self, value: Value) -> Value {
        let ty = self.0.editor().type_of(value);
        let bits = self.stored_bits(ty);
        let integer = self.module().integer_type(bits as u32);
        if self.module().constant_kind(value) == Some(&ConstantKind::Null) {
            return self.module().zero(integer).into();
        }
        match self.module().ty(ty) {
            Type::Integer { .. } => self.resize(value, bits),
            Type::Pointer { .. } => self.0.cast(CastOp::PtrToInt, value, integer).into(),
            _ => self.0.cast(CastOp::BitCast, value, integer).into(),
        }
    }

    fn decode(&mut self, integer: Value, ty: TypeId) -> Value {
        if self.module().as_unsigned(integer) == Some(0) {
            return self.module().zero(ty).into();
        }
        match *self.module().ty(ty) {
            Type::Integer { bits } => self.resize(integer, bits.into()),
            Type::Pointer { .. } => self.0.cast(CastOp::IntToPtr, integer, ty).into(),
            _ => self.0.cast(CastOp::BitCast, integer, ty).into(),
        }
    }

    fn resize(&mut self, value: Value, bits: u64) -> Value {
        let (from, ty) = (self.width(value), self.module().integer_type(bits as u32));
        match self.module().as_unsigned(value).filter(|_| bits <= 128) {
            _ if from == bits => value,
            Some(constant) => self.module().integer(ty, constant as i128).into(),
            None if from < bits => self.0.cast(CastOp::ZExt, value, ty).into(),
            None => self.0.cast(CastOp::Trunc, value, ty).into(),
        }
    }

    fn shift(&mut self, op: BinaryOp, value: Value, bits: u64) -> Value {
        let ty = self.0.editor().type_of(value);
        let folded = match self.small_constant(value) {
            _ if bits == 0 => return value,
            Some(constant) if op == BinaryOp::Shl => constant << bits,
            Some(constant) => constant >> bits,
            None => {
                let amount = self.module().integer(ty, bits.into());
                return self.0.binary(op, value, amount).into();
            }
        };
        self.module().integer(ty, folded as i128).into()
    }

    fn or(&mut self, a: Value, b: Value) -> Value {
        let ty = self.0.editor().type_of(a);
        match self.small_constant(a).zip(self.small_constant(b)) {
            Some((a, b)) => self.module().integer(ty, (a | b) as i128).into(),
            None => self.0.binary(BinaryOp::Or, a, b).into(),
        }
    }

    fn small_constant(&mut self, value: Value) -> Option<u128> {
        let is_small = self.width(value) <= 128;
        self.module().as_unsigned(value).filter(|_| is_small)
    }

    /// How far from the low end of the integer that fills `whole` its `part` lies.
    fn shift_bits(&mut self, whole: Bytes, part: Bytes) -> u64 {
        8 * match self.module().data_layout().is_big_endian() {
            true => whole.end - part.end,
            false => part.start - whole.start,
        }
    }

    fn width(&mut self, integer: Value) -> u64 {
        let ty = self.0.editor().type_of(integer);
        self.module().ty(ty).integer_bits().map_or(0, u64::from)
    }

    fn stored_bits(&mut self, ty: TypeId) -> u64 {
        let layout = self.module().layout_of(ty);
        8 * layout.expect("what is accessed has a size").store_bytes
    }

    fn module(&mut self) -> &mut Module {
        self.0.editor().module_mut()
    }
}
