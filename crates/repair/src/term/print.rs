//! Terms as text, for `--explain` and the dump.

use super::table::{Kind, Leaf, Operator, Term, Terms, signed};

impl Terms {
    /// A part that is narrower than 64 bits shows its width where that changes, as in `rdi:32`.
    pub fn print(&self, term: Term, name: &impl Fn(Leaf) -> String) -> String {
        use Operator::*;
        let bits = self.bits(term);
        let operand = |it: Term| match self.kind(it) {
            Kind::Sum(_, parts) if !parts.is_empty() => format!("({})", self.print(it, name)),
            _ => self.print(it, name),
        };
        match self.kind(term) {
            Kind::Leaf(leaf) if bits == 64 => name(*leaf),
            Kind::Leaf(leaf) => format!("{}:{bits}", name(*leaf)),
            Kind::Sum(constant, parts) => {
                let number = |value| {
                    if bits == 1 {
                        value as i64
                    } else {
                        signed(value, bits)
                    }
                };
                let products = parts.iter().map(|it| (number(it.1), Some(operand(it.0))));
                let last =
                    (*constant != 0 || parts.is_empty()).then_some((number(*constant), None));
                let mut text = String::new();
                for (factor, atom) in products.chain(last) {
                    text += match (text.is_empty(), factor < 0) {
                        (true, true) => "-",
                        (true, false) => "",
                        (false, true) => " - ",
                        (false, false) => " + ",
                    };
                    text += &match (factor.unsigned_abs(), atom) {
                        (1, Some(atom)) => atom,
                        (factor, Some(atom)) => format!("{factor}*{atom}"),
                        (factor, None) => factor.to_string(),
                    };
                }
                text
            }
            Kind::Apply(Load, operands) => format!("[{}]:{bits}", self.print(operands[0], name)),
            Kind::Apply(operator, operands) => {
                let operands: Vec<_> = operands.iter().map(|&it| self.print(it, name)).collect();
                let (operator_name, operands) =
                    (format!("{operator:?}").to_lowercase(), operands.join(", "));
                match operator {
                    ZExt | SExt | Low => format!("{operator_name}{bits}({operands})"),
                    _ => format!("{operator_name}({operands})"),
                }
            }
        }
    }
}
