//! Constants.

use super::instruction::{allowed_flags, simple_op};
use super::{Fault, Parsed, Parser};
use crate::{
    ConstId, ConstantExpression, ConstantKind, Flags, GlobalId, InRange, InlineAsm, Op, Type,
    TypeId,
};

impl Parser<'_> {
    pub(super) fn typed_constant(&mut self) -> Parsed<ConstId> {
        let ty = self.ty()?;
        self.constant(ty)
    }

    pub(super) fn constant(&mut self, ty: TypeId) -> Parsed<ConstId> {
        let is_number = matches!(self.peek(), b'0'..=b'9' | b'-' | b'+');
        let kind = match (self.peek(), self.module.ty(ty)) {
            (_, &Type::Integer { bits }) if self.is_at_integer() => {
                return self.integer_constant(ty, bits);
            }
            (_, &Type::Float(kind)) if is_number => self.float_literal(kind)?,
            (b'@', Type::Pointer { .. }) => ConstantKind::Global(self.global_reference()?),
            (b'[' | b'{' | b'<', _) => self.nested(|parser| parser.aggregate(ty))?,
            _ => match self.literal_word(ty) {
                Some(kind) => kind,
                None => return self.nested(|parser| parser.compound_constant(Some(ty))),
            },
        };
        Ok(self.module.add_constant(ty, kind))
    }

    /// A constant in one of the two places where its type is not written: a callee or an aliasee.
    pub(super) fn untyped_constant(&mut self) -> Parsed<ConstId> {
        if simple_op(self.word()).is_some() {
            self.compound_constant(None)
        } else {
            self.constant(TypeId::PTR)
        }
    }

    /// Whether the next word starts a constant, and so is not an attribute.
    pub(super) fn is_at_constant_word(&self) -> bool {
        let word = self.word();
        matches!(
            word,
            b"true"
                | b"false"
                | b"null"
                | b"none"
                | b"undef"
                | b"poison"
                | b"zeroinitializer"
                | b"c"
                | b"splat"
                | b"blockaddress"
                | b"dso_local_equivalent"
                | b"no_cfi"
                | b"ptrauth"
                | b"asm"
        ) || simple_op(word).is_some()
            || self.is_at_integer()
    }

    pub(super) fn global_reference(&mut self) -> Parsed<GlobalId> {
        let start = self.at;
        let name = self.name(b'@')?;
        if !self.is_linked {
            return Ok(self.unresolved.global(name, start));
        }
        let known = self.module.globals_by_name.get(&name).copied();
        known.ok_or_else(|| {
            Fault::new(
                start,
                format!("`{}` is not defined", self.token_text(start)),
            )
        })
    }

    fn integer_constant(&mut self, ty: TypeId, bits: u32) -> Parsed<ConstId> {
        let literal = self.integer_literal()?;
        if bits <= 128 {
            return Ok(self.module.integer(ty, literal.wrapped));
        }
        let text = self.module.add_symbol(literal.text);
        Ok(self
            .module
            .add_constant(ty, ConstantKind::WideInteger(text)))
    }

    fn literal_word(&mut self, ty: TypeId) -> Option<ConstantKind> {
        let is_pointer = self.module.ty(ty).address_space().is_some();
        self.eat_keyword(|word| match word {
            b"true" if ty == TypeId::I1 => Some(ConstantKind::Integer(1)),
            b"false" if ty == TypeId::I1 => Some(ConstantKind::Integer(0)),
            b"null" if is_pointer => Some(ConstantKind::Null),
            b"none" if ty == TypeId::TOKEN => Some(ConstantKind::NoneToken),
            b"undef" => Some(ConstantKind::Undef),
            b"poison" => Some(ConstantKind::Poison),
            b"zeroinitializer" => Some(ConstantKind::Zero),
            _ => None,
        })
    }

    fn aggregate(&mut self, ty: TypeId) -> Parsed<ConstantKind> {
        let start = self.at;
        let mut index = 0;
        let mut member = |parser: &mut Self| {
            let (start, constant) = (parser.at, parser.typed_constant()?);
            if let Some(wanted) = parser.module.element_type(ty, index) {
                parser.expect_type(start, parser.module.constant(constant).ty, wanted)?;
            }
            index += 1;
            Ok(constant)
        };
        let (members, wanted) = match *self.module.ty(ty) {
            Type::Array { length, .. } => (self.list_of(*b"[]", member)?, Some(length)),
            Type::Vector { length, .. } => (self.list_of(*b"<>", member)?, Some(length.into())),
            _ => {
                let (members, packed) = self
                    .struct_members(&mut member)?
                    .ok_or_else(|| self.expected_value(ty))?;
                let body = self
                    .module
                    .struct_body(ty)
                    .filter(|body| body.packed == packed);
                (members, body.map(|body| body.fields.len() as u64))
            }
        };
        if wanted != Some(members.len() as u64) {
            return Err(Fault::new(
                start,
                format!("these members do not make up a `{}`", self.type_text(ty)),
            ));
        }
        Ok(ConstantKind::Aggregate(members.into()))
    }

    fn compound_constant(&mut self, written_type: Option<TypeId>) -> Parsed<ConstId> {
        let (word, ty) = (self.keyword(), written_type.unwrap_or(TypeId::PTR));
        if let Some(op) = self.eat_keyword(simple_op) {
            return self.constant_expression(op, written_type);
        }
        let parse: fn(&mut Self) -> Parsed<ConstantKind> = match word {
            b"c" => |parser| parser.string_symbol().map(ConstantKind::Bytes),
            b"splat" => |parser| {
                parser
                    .parenthesised(Self::typed_constant)
                    .map(ConstantKind::Splat)
            },
            b"blockaddress" => |parser| parser.parenthesised(Self::block_address),
            b"dso_local_equivalent" => |parser| {
                parser
                    .global_reference()
                    .map(ConstantKind::DsoLocalEquivalent)
            },
            b"no_cfi" => |parser| parser.global_reference().map(ConstantKind::NoCfi),
            b"ptrauth" => |parser| {
                Ok(ConstantKind::PtrAuth(
                    parser.list_of(*b"()", Self::typed_constant)?.into(),
                ))
            },
            b"asm" => Self::inline_asm,
            _ => return Err(self.expected_value(ty)),
        };
        self.advance(word.len());
        let kind = parse(self)?;
        Ok(self.module.add_constant(ty, kind))
    }

    fn block_address(&mut self) -> Parsed<ConstantKind> {
        let (function, label) = self.block_of_function()?;
        Ok(ConstantKind::BlockAddress { function, label })
    }

    /// `@function, %label`.
    pub(super) fn block_of_function(&mut self) -> Parsed<(GlobalId, crate::Name)> {
        let function = self.global_reference()?;
        self.expect(b',')?;
        let (start, label) = (self.at, self.name(b'%')?);
        self.unresolved.labels.push((function, label, start));
        Ok((function, label))
    }

    fn inline_asm(&mut self) -> Parsed<ConstantKind> {
        let flags = self
            .flags(Flags::SIDE_EFFECT | Flags::ALIGN_STACK | Flags::INTEL_DIALECT | Flags::UNWIND);
        let text = self.string_symbol()?;
        self.expect(b',')?;
        Ok(ConstantKind::InlineAsm(InlineAsm {
            text,
            constraints: self.string_symbol()?,
            flags,
        }))
    }

    fn constant_expression(&mut self, op: Op, written_type: Option<TypeId>) -> Parsed<ConstId> {
        let flags = self.flags(allowed_flags(op));
        let mut expression = ConstantExpression::new(self.with_predicate(op)?, flags, &[]);
        if self.eat_word("inrange") {
            expression.in_range = Some(
                self.range()
                    .map(|(start, end)| InRange::Bytes { start, end })?,
            );
        }
        self.expect(b'(')?;
        if let Op::GetElementPtr { source } = &mut expression.op {
            *source = self.ty()?;
            self.expect(b',')?;
        }
        let mut operands = vec![self.typed_constant()?];
        let mut ty = written_type.unwrap_or(self.module.constant(operands[0]).ty);
        if let Op::Cast(_) = op {
            self.expect_word("to")?;
            let (start, target) = (self.at, self.ty()?);
            self.expect_type(start, target, written_type.unwrap_or(target))?;
            ty = target;
        }
        while !matches!(op, Op::Cast(_)) && self.eat(b',') {
            if self.eat_word("inrange") {
                expression.in_range = Some(InRange::Operand(operands.len() as u32));
            }
            let is_index = op
                .first_aggregate_index()
                .is_some_and(|first| operands.len() >= first);
            operands.push(if is_index {
                self.constant(TypeId::I32)?
            } else {
                self.typed_constant()?
            });
        }
        self.expect(b')')?;
        expression.operands = operands.into();
        Ok(self
            .module
            .add_constant(ty, ConstantKind::Expression(Box::new(expression))))
    }

    /// `(0, 4)`.
    pub(super) fn range(&mut self) -> Parsed<(i64, i64)> {
        self.parenthesised(|parser| {
            let start = parser.signed_64()?;
            parser.expect(b',')?;
            Ok((start, parser.signed_64()?))
        })
    }

    fn expected_value(&self, ty: TypeId) -> Fault {
        self.expected(&format!("a value of type `{}`", self.type_text(ty)))
    }
}
