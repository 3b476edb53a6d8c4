//! Constants.

use super::printer::Printer;
use crate::constant::NATIVE_FLOATS;
use crate::{ConstId, ConstantExpression, ConstantKind, FloatNotation, InRange, Op, Type, TypeId};

impl Printer<'_> {
    pub fn typed_constant(&mut self, id: ConstId) -> &mut Self {
        self.ty(self.module.constant(id).ty).put(" ").constant(id)
    }

    pub fn constant(&mut self, id: ConstId) -> &mut Self {
        let module = self.module;
        let (ty, global) = (module.constant(id).ty, |global| module.global(global).name);
        match module.constant(id).kind {
            ConstantKind::Integer(bit) if ty == TypeId::I1 => {
                self.put(if bit == 0 { "false" } else { "true" })
            }
            ConstantKind::Integer(bits) => {
                let value = module.as_signed(id).unwrap_or(bits as i128);
                match i64::try_from(value) {
                    Ok(short) => self.number(short),
                    Err(_) => self.number(value),
                }
            }
            ConstantKind::WideInteger(literal) => self.word(literal),
            ConstantKind::Float { notation, bits } => self.put(float_literal(notation, bits)),
            ConstantKind::Null => self.put("null"),
            ConstantKind::NoneToken => self.put("none"),
            ConstantKind::Undef => self.put("undef"),
            ConstantKind::Poison => self.put("poison"),
            ConstantKind::Zero => self.put("zeroinitializer"),
            ConstantKind::Bytes(text) => self.put("c").string(text),
            ConstantKind::Aggregate(ref members) => self.aggregate(ty, members),
            ConstantKind::Splat(element) => self.put("splat (").typed_constant(element).put(")"),
            ConstantKind::Global(id) => self.name("@", global(id)),
            ConstantKind::BlockAddress { function, label } => self
                .put("blockaddress(")
                .block_of_function(function, label)
                .put(")"),
            ConstantKind::DsoLocalEquivalent(id) => self.name("dso_local_equivalent @", global(id)),
            ConstantKind::NoCfi(id) => self.name("no_cfi @", global(id)),
            ConstantKind::PtrAuth(ref operands) => {
                self.put("ptrauth (").typed_constants(operands).put(")")
            }
            ConstantKind::Expression(ref expression) => self.constant_expression(expression, ty),
            ConstantKind::InlineAsm(asm) => self
                .put("asm")
                .flags(asm.flags)
                .put(" ")
                .string(asm.text)
                .put(", ")
                .string(asm.constraints),
        }
    }

    fn typed_constants(&mut self, constants: &[ConstId]) -> &mut Self {
        self.separated(", ", constants, |printer, &constant| {
            _ = printer.typed_constant(constant)
        })
    }

    fn aggregate(&mut self, ty: TypeId, members: &[ConstId]) -> &mut Self {
        match self.module.ty(ty) {
            Type::Array { .. } => self.put("[").typed_constants(members).put("]"),
            Type::Vector { .. } => self.put("<").typed_constants(members).put(">"),
            _ => {
                let packed = self.module.struct_body(ty).is_some_and(|body| body.packed);
                self.braced(packed, members, |printer, &member| {
                    _ = printer.typed_constant(member)
                })
            }
        }
    }

    fn constant_expression(&mut self, expression: &ConstantExpression, ty: TypeId) -> &mut Self {
        let op = expression.op;
        self.put(op.keyword()).flags(expression.flags).predicate(op);
        if let Some(InRange::Bytes { start, end }) = expression.in_range {
            self.put(" inrange(")
                .number(start)
                .put(", ")
                .number(end)
                .put(")");
        }
        self.put(" (");
        if let Op::GetElementPtr { source } = op {
            self.ty(source).put(", ");
        }
        self.separated(
            ", ",
            expression.operands.iter().enumerate(),
            |printer, (index, &operand)| {
                printer.put_if(
                    expression.in_range == Some(InRange::Operand(index as u32)),
                    "inrange ",
                );
                match op.first_aggregate_index() {
                    Some(first) if index >= first => printer.constant(operand),
                    _ => printer.typed_constant(operand),
                };
            },
        );
        if let Op::Cast(_) = op {
            self.put(" to ").ty(ty);
        }
        self.put(")")
    }
}

fn float_literal(notation: FloatNotation, bits: u128) -> String {
    let native = NATIVE_FLOATS
        .iter()
        .find(|native| FloatNotation::Native(native.0) == notation);
    if let Some(&(_, letter, digits)) = native {
        return format!("0x{}{bits:0digits$X}", char::from(letter));
    }
    let decimal =
        (notation == FloatNotation::Decimal).then(|| exact_decimal(f64::from_bits(bits as u64)));
    decimal.flatten().unwrap_or_else(|| format!("0x{bits:X}"))
}

/// LLVM's `1.500000e+00`, which has six significant digits and a zero, if that loses nothing.
fn exact_decimal(value: f64) -> Option<String> {
    let text = format!("{value:.5e}");
    let (mantissa, exponent) = text.split_once('e')?;
    let exponent: i32 = exponent.parse().ok()?;
    (text.parse() == Ok(value)).then(|| format!("{mantissa}0e{exponent:+03}"))
}
