//! `call`, `invoke` and `callbr`.

use super::attribute::Place;
use super::instruction::flagged;
use super::{Fault, Parsed, Parser};
use crate::{Bundle, CallSite, Flags, FunctionType, Inst, Op, Type, TypeId, Value};

impl Parser<'_> {
    pub(super) fn call(&mut self) -> Parsed<Inst> {
        let mut flags = if self.peek() == b'c' {
            Flags::NONE
        } else {
            self.flags(Flags::TAIL_KINDS)
        };
        let keyword = self.word();
        if !flags.is_empty() || keyword == b"call" {
            self.expect_word("call")?;
        } else {
            self.advance(keyword.len());
        }
        flags |= self.flags(Flags::FAST);
        let (site, result) = self.callee_and_arguments()?;
        let site = self.module.add_call_site(site);
        if keyword == b"call" {
            return Ok(flagged(Op::Call(site), result, flags));
        }
        self.expect_word("to")?;
        self.target_block()?;
        if keyword == b"invoke" {
            self.expect_word("unwind")?;
            self.target_block()?;
            return Ok(flagged(Op::Invoke(site), result, flags));
        }
        self.list(*b"[]", Self::target_block)?;
        Ok(flagged(Op::CallBr(site), result, flags))
    }

    /// The call site and the type of its result.
    fn callee_and_arguments(&mut self) -> Parsed<(CallSite, TypeId)> {
        let mut site = CallSite::new(TypeId::VOID);
        site.convention = self.calling_convention()?;
        site.attributes.result = self.attribute_set(Place::Result)?;
        site.address_space = self.address_space()?;
        let written = self.ty()?;
        let callee = if self.peek() == b'%' {
            self.local(None)?
        } else {
            self.untyped_constant()?.into()
        };
        self.body.operands.push(callee);

        let (start, mut found) = (self.at, FunctionType::new(written, &[]));
        self.parameter_list(|parser| {
            let ty = parser.ty()?;
            let attributes = if ty == TypeId::METADATA {
                Default::default()
            } else {
                parser.attribute_set(Place::Parameter)?
            };
            site.attributes
                .set_parameter(found.parameters.len(), attributes);
            found.parameters.push(ty);
            let argument = parser.argument(ty)?;
            parser.body.operands.push(argument);
            Ok(())
        })?;
        let result;
        (site.function_type, result) = match self.module.ty(written).as_function() {
            Some(signature) if self.accepts(signature, &found.parameters) => {
                (written, signature.result)
            }
            Some(_) => {
                return Err(Fault::new(
                    start,
                    format!("these arguments do not fit `{}`", self.type_text(written)),
                ));
            }
            None => (self.module.add_type(Type::Function(found)), written),
        };

        site.attributes.function = self.attribute_set(Place::Function)?;
        if self.peek() == b'[' {
            site.bundles = self.list_of(*b"[]", Self::bundle)?;
        }
        Ok((site, result))
    }

    /// A value wrapped as metadata (`metadata i32 %x`) is kept bare: the parameter's type says the rest.
    #[inline]
    fn argument(&mut self, ty: TypeId) -> Parsed<Value> {
        if ty == TypeId::METADATA && self.peek() != b'!' {
            self.bare_value()
        } else {
            self.value(ty)
        }
    }

    fn accepts(&self, signature: &FunctionType, arguments: &[TypeId]) -> bool {
        let wanted = signature.parameters();
        (wanted.len() == arguments.len() || (signature.variadic && wanted.len() < arguments.len()))
            && wanted
                .iter()
                .zip(arguments)
                .all(|(&wanted, &found)| self.are_same_type(wanted, found))
    }

    fn bundle(&mut self) -> Parsed<Bundle> {
        let (tag, first) = (self.string_symbol()?, self.body.operands.len());
        self.list(*b"()", |parser| parser.operand().map(drop))?;
        Ok(Bundle {
            tag,
            operand_count: (self.body.operands.len() - first) as u32,
        })
    }
}
