//! The DWARF operators that compute what an instruction computes.
//!
//! The DWARF stack holds words, and the bits of a register above a narrow value are arbitrary. So
//! each operand is masked or sign-extended before an operator that would read those bits. LLVM
//! does not, and shows wrong values after `lshr`, `sdiv` and comparisons. `DW_OP_LLVM_convert` is
//! avoided: gdb refuses to combine a typed value with a constant. So are `DW_OP_shra` and the
//! ordering of whole words: lldb takes a register for unsigned, and gdb for signed.

use crate::debug::expression::Op as DwOp;
use crate::edit::Editor;
use crate::{BinaryOp, CastOp, InstId, IntPredicate, Op, Type, Value};

pub(super) struct Recipe {
    /// On the stack when `ops` begin.
    pub operand: Value,
    pub ops: Vec<DwOp>,
    /// The further operands that `ops` push, numbered from `first_other`.
    pub others: Vec<Value>,
    pub is_from_pointer: bool,
    first_other: u64,
    word_bits: u64,
    /// The width of the result, if the bits above it may be set.
    unclean_bits: Option<u64>,
}

/// What an operator needs in the bits above its operands.
#[derive(Clone, Copy, PartialEq, Eq)]
enum HighBits {
    Any,
    Zero,
    Sign,
    /// Zero, with the operand's sign bit flipped, which turns one order into the other.
    ZeroAndFlipSign,
}

impl Recipe {
    pub fn of(editor: &Editor<'_>, inst: InstId, first_other: u64) -> Option<Self> {
        let operands = editor.operands(inst);
        let operand = *operands.first()?;
        let module = editor.module();
        let mut recipe = Self {
            operand,
            ops: Vec::new(),
            others: Vec::new(),
            is_from_pointer: module.ty(editor.type_of(operand)).address_space().is_some(),
            first_other,
            word_bits: module.data_layout().pointer_bits(0).clamp(8, 64),
            unclean_bits: None,
        };
        match editor[inst].op {
            Op::Freeze | Op::Cast(CastOp::BitCast) => {}
            Op::Cast(cast) => recipe.cast(editor, cast, inst)?,
            Op::Binary(op) => recipe.binary(editor, op, *operands.get(1)?)?,
            Op::ICmp(predicate) => recipe.compare(editor, predicate, *operands.get(1)?)?,
            Op::GetElementPtr { .. } => recipe.address(editor, inst)?,
            _ => return None,
        }
        // A debugger reads whole bytes of the result.
        if recipe.unclean_bits.is_some_and(|bits| bits % 8 != 0) {
            recipe.clear_high_bits();
        }
        Some(recipe)
    }

    pub fn clear_high_bits(&mut self) {
        if let Some(bits) = self.unclean_bits.take() {
            self.extend(bits, HighBits::Zero);
        }
    }

    fn cast(&mut self, editor: &Editor<'_>, cast: CastOp, inst: InstId) -> Option<()> {
        let from = self.bits_of(editor, self.operand)?;
        let to = self.bits_of(editor, inst.into())?;
        match cast {
            CastOp::SExt => {
                self.extend(from, HighBits::Sign);
                self.unclean_bits = Some(to);
            }
            CastOp::ZExt | CastOp::Trunc | CastOp::PtrToInt | CastOp::IntToPtr => {
                if from != to {
                    self.extend(from.min(to), HighBits::Zero);
                }
            }
            _ => return None,
        }
        Some(())
    }

    fn binary(&mut self, editor: &Editor<'_>, op: BinaryOp, right: Value) -> Option<()> {
        use {DwOp::*, HighBits::*};
        let bits = self.bits_of(editor, self.operand)?;
        self.unclean_bits = Some(bits);
        if let (BinaryOp::Add | BinaryOp::Sub, Some(n)) = (op, editor.module().as_signed(right)) {
            let addend = if op == BinaryOp::Add { n } else { -n };
            self.ops.extend(DwOp::offset(addend as i64));
            return Some(());
        }
        if op == BinaryOp::AShr {
            return self.shift_with_sign(editor, bits, right);
        }
        // DWARF divides signed words, and debuggers disagree on the sign of a remainder.
        let is_narrow = bits < self.word_bits;
        let (left_bits, right_bits, ops): (_, _, &[DwOp]) = match op {
            BinaryOp::Add => (Any, Any, &[Plus]),
            BinaryOp::Sub => (Any, Any, &[Minus]),
            BinaryOp::Mul => (Any, Any, &[Mul]),
            BinaryOp::And => (Any, Any, &[And]),
            BinaryOp::Or => (Any, Any, &[Or]),
            BinaryOp::Xor => (Any, Any, &[Xor]),
            BinaryOp::Shl => (Any, Zero, &[Shl]),
            BinaryOp::LShr => (Zero, Zero, &[Shr]),
            BinaryOp::SDiv => (Sign, Sign, &[Div]),
            BinaryOp::SRem => (Sign, Sign, &[Over, Over, Div, Mul, Minus]),
            BinaryOp::UDiv if is_narrow => (Zero, Zero, &[Div]),
            BinaryOp::URem if is_narrow => (Zero, Zero, &[Mod]),
            _ => return None,
        };
        self.extend(bits, left_bits);
        self.push(editor, right, right_bits)?;
        self.ops.extend(ops);
        Some(())
    }

    /// Flipping the sign bit adds a bias, which is shifted too and taken off again.
    fn shift_with_sign(&mut self, editor: &Editor<'_>, bits: u64, count: Value) -> Option<()> {
        self.extend(bits, HighBits::ZeroAndFlipSign);
        self.push(editor, count, HighBits::Zero)?;
        self.ops.extend([DwOp::Shr, DwOp::Constu(1 << (bits - 1))]);
        self.push(editor, count, HighBits::Zero)?;
        self.ops.extend([DwOp::Shr, DwOp::Minus]);
        Some(())
    }

    fn compare(&mut self, editor: &Editor<'_>, test: IntPredicate, right: Value) -> Option<()> {
        use IntPredicate::*;
        let bits = self.bits_of(editor, self.operand)?;
        let high_bits = match test {
            Sgt | Sge | Slt | Sle => HighBits::ZeroAndFlipSign,
            _ => HighBits::Zero,
        };
        let op = match test {
            Eq => DwOp::Eq,
            Ne => DwOp::Ne,
            Ugt | Sgt => DwOp::Gt,
            Uge | Sge => DwOp::Ge,
            Ult | Slt => DwOp::Lt,
            Ule | Sle => DwOp::Le,
        };
        if bits == self.word_bits && !matches!(test, Eq | Ne) {
            return self.order_words(editor, op, right, high_bits);
        }
        // Narrow operands are made non-negative.
        self.extend(bits, high_bits);
        self.push(editor, right, high_bits)?;
        match editor.module().dialect.debug_intrinsics {
            true => self.compare_by_subtraction(op),
            false => self.ops.push(op),
        }
        Some(())
    }

    /// Half of `a - b` cannot overflow, and is `((a ^ b) >> 1) - ((a ^ b) & b)`. Its sign decides.
    fn order_words(
        &mut self,
        editor: &Editor<'_>,
        op: DwOp,
        right: Value,
        high_bits: HighBits,
    ) -> Option<()> {
        use DwOp::*;
        self.push(editor, right, HighBits::Any)?;
        self.ops.extend([Xor, Dup, Constu(1), Shr, Swap]);
        self.push(editor, right, high_bits)?;
        // Where the two differ, `!b` is `a`, which gives half of `b - a`.
        self.ops.extend(matches!(op, Gt | Le).then_some(Not));
        self.ops.extend([And, Minus]);
        self.ops.extend(matches!(op, Ge | Le).then_some(Not));
        self.ops.extend([Constu(self.word_bits - 1), Shr]);
        Some(())
    }

    /// LLVM 16 and older reject the comparison operators, so the answer is made in the sign bit.
    fn compare_by_subtraction(&mut self, op: DwOp) {
        use DwOp::*;
        self.ops.extend(match op {
            Ne => &[Xor, Dup, Not, PlusUconst(1), Or][..],
            Eq => &[Xor, Dup, Not, PlusUconst(1), Or, Not],
            Lt => &[Minus],
            Ge => &[Minus, Not],
            Gt => &[Minus, Not, PlusUconst(1)],
            _ => &[Minus, Constu(1), Minus],
        });
        self.ops.extend([Constu(self.word_bits - 1), Shr]);
    }

    fn address(&mut self, editor: &Editor<'_>, gep: InstId) -> Option<()> {
        self.bits_of(editor, gep.into())?;
        let offset = editor.gep_offset(gep)?;
        for &(index, stride_bytes) in &offset.scaled {
            self.push(editor, index, HighBits::Sign)?;
            if stride_bytes != 1 {
                self.ops.extend([DwOp::Constu(stride_bytes), DwOp::Mul]);
            }
            self.ops.push(DwOp::Plus);
        }
        self.ops.extend(DwOp::offset(offset.constant_bytes));
        Some(())
    }

    fn push(&mut self, editor: &Editor<'_>, value: Value, high_bits: HighBits) -> Option<()> {
        let bits = self.bits_of(editor, value)?;
        let module = editor.module();
        let is_null = module.constant_kind(value) == Some(&crate::ConstantKind::Null);
        let Some(constant) = module.as_signed(value).or(is_null.then_some(0)) else {
            self.ops
                .push(DwOp::Arg(self.first_other + self.others.len() as u64));
            self.others.push(value);
            self.extend(bits, high_bits);
            return Some(());
        };
        let unsigned = constant as u64 & mask(bits);
        self.ops.push(match high_bits {
            HighBits::Sign if constant < 0 => DwOp::Consts(constant as i64),
            HighBits::ZeroAndFlipSign => DwOp::Constu(unsigned ^ 1 << (bits - 1)),
            _ => DwOp::Constu(unsigned),
        });
        Some(())
    }

    /// Sets the bits above the top of the stack, which is `bits` wide.
    fn extend(&mut self, bits: u64, high_bits: HighBits) {
        use DwOp::*;
        let (sign, is_narrow) = (1 << (bits - 1), bits < self.word_bits);
        if high_bits != HighBits::Any && is_narrow {
            self.ops.extend([Constu(mask(bits)), And]);
        }
        match high_bits {
            HighBits::Sign if is_narrow => {
                self.ops.extend([Constu(sign), Xor, Constu(sign), Minus])
            }
            HighBits::ZeroAndFlipSign => self.ops.extend([Constu(sign), Xor]),
            _ => {}
        }
    }

    /// The width of an integer or a pointer that fits on the stack.
    fn bits_of(&self, editor: &Editor<'_>, value: Value) -> Option<u64> {
        let module = editor.module();
        let bits = match *module.ty(editor.type_of(value)) {
            Type::Integer { bits } => bits.into(),
            Type::Pointer { address_space, .. } => module.data_layout().pointer_bits(address_space),
            _ => return None,
        };
        (1..=self.word_bits).contains(&bits).then_some(bits)
    }
}

fn mask(bits: u64) -> u64 {
    u64::MAX >> (64 - bits)
}
