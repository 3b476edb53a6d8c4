//! The terms of constants and of instructions that only compute.

use dbgkeep_ir::{
    BinaryOp, CastOp, ConstId, ConstantKind, Flags, FloatNotation, FloatPredicate, InstId,
    IntPredicate, Module, Op, TypeId,
};

use super::run::Runner;
use crate::term::Operator::*;
use crate::term::{Leaf, Term, Terms};

const MAX_CONSTANT_DEPTH: u32 = 8;

impl Runner<'_> {
    pub fn constant(&self, terms: &mut Terms, id: ConstId, depth: u32) -> Option<Term> {
        let constant = self.module.constant(id);
        let bits = self
            .bits(constant.ty)
            .filter(|_| depth < MAX_CONSTANT_DEPTH)?;
        Some(match &constant.kind {
            ConstantKind::Integer(value) => terms.constant(*value as u64, bits),
            ConstantKind::Null | ConstantKind::Zero => terms.constant(0, bits),
            ConstantKind::Float {
                notation: FloatNotation::Decimal | FloatNotation::Double,
                bits: double,
            } => {
                let double = terms.constant(*double as u64, 64);
                if bits == 64 {
                    double
                } else {
                    terms.apply(FloatResize, &[double], bits)
                }
            }
            ConstantKind::Global(global) => terms.leaf(Leaf::Global(*global)),
            ConstantKind::Expression(expression) => {
                let first = self.constant(terms, *expression.operands.first()?, depth + 1)?;
                match expression.op {
                    Op::GetElementPtr { source } => terms.offset(
                        first,
                        constant_offset(self.module, source, &expression.operands[1..])?,
                    ),
                    Op::Cast(CastOp::PtrToInt | CastOp::IntToPtr | CastOp::BitCast) => {
                        terms.resize(first, bits)
                    }
                    _ => return None,
                }
            }
            _ => return None,
        })
    }

    /// Sign-extends to 64 bits, as the compiler does with a counter that cannot overflow.
    pub fn widen(&self, terms: &mut Terms, value: Term) -> Term {
        self.widened
            .get(&value)
            .copied()
            .unwrap_or_else(|| terms.resize_signed(value, 64))
    }

    pub fn compute(&mut self, terms: &mut Terms, inst: InstId, bits: u8) -> Option<Term> {
        let body = self.body();
        let operand =
            |terms: &mut Terms, index: usize| self.scalar(terms, *body.operands(inst).get(index)?);
        let first = operand(terms, 0)?;
        match body[inst].op {
            Op::Binary(op) => {
                let second = operand(terms, 1)?;
                let result = binary(terms, op, first, second)?;
                if body[inst].flags.contains(Flags::NSW) && bits < 64 {
                    self.note_exact(terms, op, [first, second], result);
                }
                Some(result)
            }
            Op::Cast(CastOp::SExt) if bits == 64 => Some(self.widen(terms, first)),
            Op::Cast(op) => cast(terms, op, first, bits),
            Op::ICmp(predicate) => {
                operand(terms, 1).map(|second| compare(terms, predicate, first, second))
            }
            Op::FCmp(predicate) => {
                let second = operand(terms, 1)?;
                compare_floats(terms, predicate, first, second)
            }
            Op::FNeg => {
                let sign = terms.constant(1 << (bits - 1), bits);
                Some(terms.binary(Xor, first, sign))
            }
            Op::Select => {
                let (if_true, if_false) = (operand(terms, 1)?, operand(terms, 2)?);
                Some(terms.select(first, if_true, if_false))
            }
            Op::Freeze => Some(first),
            Op::GetElementPtr { .. } => {
                let offset = body.gep_offset(self.module, inst)?;
                let start = terms.offset(first, offset.constant_bytes);
                offset
                    .scaled
                    .iter()
                    .try_fold(start, |sum, &(index, stride)| {
                        let index = self.scalar(terms, index)?;
                        let index = self.widen(terms, index);
                        Some(terms.add_scaled(sum, index, stride))
                    })
            }
            _ => None,
        }
    }

    fn note_exact(&mut self, terms: &mut Terms, op: BinaryOp, operands: [Term; 2], result: Term) {
        if matches!(op, BinaryOp::Add | BinaryOp::Sub) {
            self.exact.insert(result);
        }
        if operands.iter().any(|it| self.widened.contains_key(it))
            && terms.as_constant(result).is_none()
        {
            let [left, right] = operands.map(|it| self.widen(terms, it));
            if let Some(wide) = binary(terms, op, left, right) {
                self.widened.entry(result).or_insert(wide);
            }
        }
    }
}

/// The bytes that a constant `getelementptr` adds.
pub fn constant_offset(module: &Module, mut ty: TypeId, indexes: &[ConstId]) -> Option<i64> {
    let mut total = 0i64;
    for (position, &index) in indexes.iter().enumerate() {
        let index = module.as_signed(index)? as i64;
        let fields = module
            .struct_body(ty)
            .filter(|_| position > 0)
            .and_then(|_| module.field_offsets(ty));
        if position > 0 {
            ty = module.element_type(ty, if fields.is_some() { index as u64 } else { 0 })?;
        }
        total = total.wrapping_add(match fields {
            Some(offsets) => *offsets.get(index as usize)? as i64,
            None => index.wrapping_mul(module.layout_of(ty)?.alloc_bytes as i64),
        });
    }
    Some(total)
}

pub(super) fn binary(terms: &mut Terms, op: BinaryOp, left: Term, right: Term) -> Option<Term> {
    let operator = match op {
        BinaryOp::Add => return Some(terms.add(left, right)),
        BinaryOp::Sub => return Some(terms.sub(left, right)),
        BinaryOp::Shl => return Some(terms.shift(Shl, left, right)),
        BinaryOp::LShr => return Some(terms.shift(LShr, left, right)),
        BinaryOp::AShr => return Some(terms.shift(AShr, left, right)),
        BinaryOp::Mul => Mul,
        BinaryOp::UDiv => UDiv,
        BinaryOp::SDiv => SDiv,
        BinaryOp::URem => URem,
        BinaryOp::SRem => SRem,
        BinaryOp::And => And,
        BinaryOp::Or => Or,
        BinaryOp::Xor => Xor,
        BinaryOp::FAdd => FAdd,
        BinaryOp::FSub => FSub,
        BinaryOp::FMul => FMul,
        BinaryOp::FDiv => FDiv,
        _ => return None,
    };
    Some(terms.binary(operator, left, right))
}

fn cast(terms: &mut Terms, op: CastOp, value: Term, bits: u8) -> Option<Term> {
    use CastOp as Cast;
    Some(match op {
        Cast::Trunc
        | Cast::ZExt
        | Cast::IntToPtr
        | Cast::PtrToInt
        | Cast::PtrToAddr
        | Cast::BitCast => terms.resize(value, bits),
        Cast::SExt => terms.resize_signed(value, bits),
        Cast::FpTrunc | Cast::FpExt => terms.apply(FloatResize, &[value], bits),
        Cast::UiToFp if terms.bits(value) == 64 => return None,
        Cast::SiToFp | Cast::UiToFp => {
            let wide = terms.apply(if op == Cast::SiToFp { SExt } else { ZExt }, &[value], 64);
            terms.apply(IntToFloat, &[wide], bits)
        }
        Cast::FpToUi if bits == 64 => return None,
        Cast::FpToSi | Cast::FpToUi => {
            let wide = terms.apply(FloatToInt, &[value], 64);
            terms.resize(wide, bits)
        }
        _ => return None,
    })
}

pub(super) fn compare(terms: &mut Terms, predicate: IntPredicate, left: Term, right: Term) -> Term {
    use IntPredicate::*;
    let holds = match predicate {
        Ult | Uge => terms.apply(ULess, &[left, right], 1),
        Ugt | Ule => terms.apply(ULess, &[right, left], 1),
        Slt | Sge => terms.apply(SLess, &[left, right], 1),
        Sgt | Sle => terms.apply(SLess, &[right, left], 1),
        _ => terms.equal(left, right),
    };
    if matches!(predicate, Ne | Uge | Ule | Sge | Sle) {
        terms.not(holds)
    } else {
        holds
    }
}

fn compare_floats(
    terms: &mut Terms,
    predicate: FloatPredicate,
    left: Term,
    right: Term,
) -> Option<Term> {
    use FloatPredicate::*;
    let [less, greater, equal] = [
        (FLess, [left, right]),
        (FLess, [right, left]),
        (FEqual, [left, right]),
    ]
    .map(|(operator, operands)| terms.apply(operator, &operands, 1));
    Some(match predicate {
        Olt => less,
        Ogt => greater,
        Oeq => equal,
        Ole => terms.add(less, equal),
        Oge => terms.add(greater, equal),
        Une => terms.not(equal),
        _ => return None,
    })
}
