//! What each operator computes.

use super::table::{Kind, Leaf, Operator, Term, Terms, mask, signed};

/// `None` where the result is undefined. `width` is that of the first operand.
pub(super) fn fold(operator: Operator, operands: &[u64], width: u8, bits: u8) -> Option<u64> {
    use Operator::*;
    let (a, b) = (operands[0], operands.get(1).copied().unwrap_or(0));
    let (signed_a, signed_b) = (signed(a, width), signed(b, width));
    let float = |value: u64| match width {
        32 => f64::from(f32::from_bits(value as u32)),
        _ => f64::from_bits(value),
    };
    // Rounding twice is exact for these operations: a double has over twice a float's precision.
    let rounded = |value: f64| match bits {
        _ if value.is_nan() => None,
        32 => Some(u64::from((value as f32).to_bits())),
        _ => Some(value.to_bits()),
    };
    let amount = (b < 64).then_some(b);
    Some(match operator {
        Mul => a.wrapping_mul(b),
        MulHigh => ((u128::from(a) * u128::from(b)) >> 64) as u64,
        And => a & b,
        Or => a | b,
        Xor => a ^ b,
        Shl => a << amount?,
        LShr => a >> amount?,
        AShr => (signed_a >> amount?) as u64,
        UDiv => a.checked_div(b)?,
        SDiv => signed_a.checked_div(signed_b)? as u64,
        URem => a.checked_rem(b)?,
        SRem => signed_a.checked_rem(signed_b)? as u64,
        IsZero => u64::from(a == 0),
        ULess => u64::from(a < b),
        SLess => u64::from(signed_a < signed_b),
        Select => operands[if a == 0 { 2 } else { 1 }],
        ZExt | Low => a,
        SExt => signed_a as u64,
        CountOnes => a.count_ones().into(),
        LeadingZeros => u64::from(a.leading_zeros()) - u64::from(64 - width),
        FAdd => rounded(float(a) + float(b))?,
        FSub => rounded(float(a) - float(b))?,
        FMul => rounded(float(a) * float(b))?,
        FDiv => rounded(float(a) / float(b))?,
        FLess => u64::from(float(a) < float(b)),
        FEqual => u64::from(float(a) == float(b)),
        IntToFloat if bits == 32 => (signed_a as f32).to_bits().into(),
        IntToFloat => (signed_a as f64).to_bits(),
        FloatToInt => (float(a).abs() < 9e18).then_some(float(a) as i64 as u64)?,
        FloatResize => rounded(float(a))?,
        Load => return None,
    })
}

impl Terms {
    /// The term's value when each leaf is what `value_of` says.
    pub fn evaluate(&self, term: Term, value_of: &impl Fn(Leaf) -> u64) -> Option<u64> {
        let bits = self.bits(term);
        let value = match self.kind(term) {
            Kind::Leaf(leaf) => value_of(*leaf),
            Kind::Sum(constant, parts) => parts.iter().try_fold(*constant, |sum, part| {
                Some(sum.wrapping_add(self.evaluate(part.0, value_of)?.wrapping_mul(part.1)))
            })?,
            Kind::Apply(operator, operands) => {
                let mut values = [0; 3];
                for (value, &operand) in values.iter_mut().zip(operands) {
                    *value = self.evaluate(operand, value_of)?;
                }
                fold(*operator, &values, self.bits(operands[0]), bits)?
            }
        };
        Some(value & mask(bits))
    }
}
