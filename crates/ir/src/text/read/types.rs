//! Types and their definitions.

use super::error::excerpt;
use super::{Fault, Parsed, Parser};
use crate::text::show;
use crate::{FloatKind, FunctionType, StructBody, Type, TypeId};

const MAX_INTEGER_BITS: u32 = 1 << 23;

/// Aliases are written out in full, so a chain of them could nest or grow without bound.
const MAX_ALIAS_BYTES: usize = 2048;

impl Parser<'_> {
    /// `%name = type ...`
    pub(super) fn type_definition(&mut self) -> Parsed<()> {
        let start = self.at;
        let name = self.name(b'%')?;
        let id = self.module.add_type(Type::Named(name));
        if self.module.struct_bodies.contains_key(&id) || self.type_aliases.contains_key(&name) {
            return Err(Fault::new(
                start,
                format!("the type `{}` is defined twice", self.token_text(start)),
            ));
        }
        self.expect(b'=')?;
        self.expect_word("type")?;
        self.expanded_alias_bytes = 0;
        let body = if self.eat_word("opaque") {
            None
        } else if let Some(body) = self.struct_body()? {
            Some(body)
        } else {
            let ty = self.ty()?;
            let bytes = self.expanded_alias_bytes
                + self.text[start..self.at]
                    .split(|&byte| byte == b';')
                    .next()
                    .map_or(0, <[u8]>::len);
            if bytes > MAX_ALIAS_BYTES {
                return Err(Fault::new(
                    start,
                    format!("written out, this alias exceeds the limit of {MAX_ALIAS_BYTES} bytes"),
                ));
            }
            self.type_aliases.insert(name, (ty, bytes));
            return Ok(());
        };
        self.module.struct_bodies.insert(id, body);
        self.module.named_structs.push(id);
        Ok(())
    }

    #[inline]
    pub(super) fn ty(&mut self) -> Parsed<TypeId> {
        let (base, length) = match self.rest() {
            [b'p', b't', b'r', b' ' | b',', ..] => (TypeId::PTR, 3),
            [b'i', b'3', b'2', b' ' | b',', ..] => (TypeId::I32, 3),
            [b'i', b'6', b'4', b' ' | b',', ..] => (TypeId::I64, 3),
            [b'i', b'8', b' ' | b',', ..] => (TypeId::I8, 2),
            [b'i', b'1', b' ' | b',', ..] => (TypeId::I1, 2),
            [b'l', b'a', b'b', b'e', b'l', b' ', ..] => (TypeId::LABEL, 5),
            _ => (self.base_type()?, 0),
        };
        self.advance(length);
        if matches!(self.peek(), b'*' | b'(' | b'a') {
            self.suffixed_type(base)
        } else {
            Ok(base)
        }
    }

    /// `addrspace(1)`, or a letter for one of those that the data layout names.
    pub(super) fn address_space(&mut self) -> Parsed<Option<u32>> {
        if !self.eat_word("addrspace") {
            return Ok(None);
        }
        let inside = |parser: &mut Self| match parser.peek() {
            b'"' => parser.symbolic_address_space(),
            _ => parser.unsigned(24).map(|space| space as u32),
        };
        self.parenthesised(inside).map(Some)
    }

    fn symbolic_address_space(&mut self) -> Parsed<u32> {
        let start = self.at;
        let name = self.string()?;
        let space = self.module.data_layout().address_space_named(&name);
        space.ok_or_else(|| {
            Fault::new(
                start,
                format!("the data layout has no address space `{}`", excerpt(&name)),
            )
        })
    }

    fn base_type(&mut self) -> Parsed<TypeId> {
        let ty = match self.peek() {
            b'%' => return self.named_type(),
            b'{' | b'[' | b'<' => self.nested(Self::aggregate_type)?,
            _ if self.eat_word("target") => self.nested(Self::target_type)?,
            _ => self.expect_keyword(simple_type, "a type")?,
        };
        Ok(self.module.add_type(ty))
    }

    fn named_type(&mut self) -> Parsed<TypeId> {
        let start = self.at;
        let name = self.name(b'%')?;
        if let Some(&(ty, bytes)) = self.type_aliases.get(&name) {
            self.expanded_alias_bytes += bytes;
            return Ok(ty);
        }
        let known = self.module.types.values().len();
        let id = self.module.add_type(Type::Named(name));
        if self.module.types.values().len() > known {
            self.unresolved.types.push((id, start));
        }
        Ok(id)
    }

    fn aggregate_type(&mut self) -> Parsed<Type> {
        if let Some(body) = self.struct_body()? {
            return Ok(Type::Struct(body));
        }
        if self.eat(b'[') {
            let length = self.unsigned(64)?;
            return Ok(Type::Array {
                length,
                element: self.element_type(b']')?,
            });
        }
        self.expect(b'<')?;
        let scalable = self.eat_word("vscale");
        if scalable {
            self.expect_word("x")?;
        }
        let length = self.unsigned_32()?;
        Ok(Type::Vector {
            length,
            scalable,
            element: self.element_type(b'>')?,
        })
    }

    fn element_type(&mut self, close: u8) -> Parsed<TypeId> {
        self.expect_word("x")?;
        let element = self.ty()?;
        self.expect(close)?;
        Ok(element)
    }

    /// `{ ... }` or `<{ ... }>`, if one comes next.
    fn struct_body(&mut self) -> Parsed<Option<StructBody>> {
        let fields = self.struct_members(Self::ty)?;
        Ok(fields.map(|(fields, packed)| StructBody {
            fields: fields.into(),
            packed,
        }))
    }

    /// The members of a struct type or constant, and whether it is packed.
    pub(super) fn struct_members<T>(
        &mut self,
        member: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Parsed<Option<(Vec<T>, bool)>> {
        let start = self.at;
        let packed = self.eat(b'<');
        if self.peek() != b'{' {
            self.at = start;
            return Ok(None);
        }
        let members = self.list_of(*b"{}", member)?;
        if packed {
            self.expect(b'>')?;
        }
        Ok(Some((members, packed)))
    }

    fn target_type(&mut self) -> Parsed<Type> {
        self.expect(b'(')?;
        let name = self.string_symbol()?;
        let (mut types, mut integers) = (Vec::new(), Vec::new());
        while self.eat(b',') {
            if self.is_at_integer() || !integers.is_empty() {
                integers.push(self.unsigned_32()?);
            } else {
                types.push(self.ty()?);
            }
        }
        self.expect(b')')?;
        Ok(Type::Target {
            name,
            types: types.into(),
            integers: integers.into(),
        })
    }

    /// `base` with the `*`, `addrspace(1)` and `(parameters)` that follow it.
    fn suffixed_type(&mut self, base: TypeId) -> Parsed<TypeId> {
        let ty = if self.peek() == b'(' {
            Type::Function(self.nested(|parser| parser.function_type(base))?)
        } else if self.peek() == b'*' || self.is_at_word("addrspace") {
            let address_space = self.address_space()?.unwrap_or(0);
            let is_typed = base != TypeId::PTR;
            if is_typed {
                self.expect(b'*')?;
                self.module.dialect.typed_pointers = true;
            } else if self.peek() == b'*' {
                return Err(self.fault("`ptr` takes no `*`: a pointer to a pointer is `ptr` too"));
            }
            Type::Pointer {
                address_space,
                pointee: is_typed.then_some(base),
            }
        } else {
            return Ok(base);
        };
        let id = self.module.add_type(ty);
        self.nested(|parser| parser.suffixed_type(id))
    }

    fn function_type(&mut self, result: TypeId) -> Parsed<FunctionType> {
        let mut function = FunctionType::new(result, &[]);
        function.variadic =
            self.parameter_list(|parser| parser.ty().map(|ty| function.parameters.push(ty)))?;
        Ok(function)
    }

    /// A list in parentheses, and whether it ends in `...`.
    #[inline]
    pub(super) fn parameter_list(
        &mut self,
        mut parameter: impl FnMut(&mut Self) -> Parsed<()>,
    ) -> Parsed<bool> {
        let mut variadic = false;
        self.list(*b"()", |parser| {
            if variadic {
                return Err(parser.fault("nothing can follow `...`"));
            }
            variadic = parser.eat_word("...");
            if variadic { Ok(()) } else { parameter(parser) }
        })?;
        Ok(variadic)
    }

    /// Equal as LLVM 15 and later see it, to which `i8*` and `i32*` are both `ptr`.
    pub(super) fn are_same_type(&self, a: TypeId, b: TypeId) -> bool {
        use Type::{Array, Pointer, Struct, Vector};
        a == b
            || match (self.module.ty(a), self.module.ty(b)) {
                (a @ Pointer { .. }, b) => a.address_space() == b.address_space(),
                (
                    Array {
                        length: m,
                        element: a,
                    },
                    Array {
                        length: n,
                        element: b,
                    },
                ) => m == n && self.are_same_type(*a, *b),
                (
                    Vector {
                        length: m,
                        element: a,
                        scalable: s,
                    },
                    Vector {
                        length: n,
                        element: b,
                        scalable: t,
                    },
                ) => (m, s) == (n, t) && self.are_same_type(*a, *b),
                (Struct(a), Struct(b)) => {
                    (a.packed, a.fields.len()) == (b.packed, b.fields.len())
                        && a.fields
                            .iter()
                            .zip(&b.fields)
                            .all(|(&a, &b)| self.are_same_type(a, b))
                }
                _ => false,
            }
    }

    /// Fails unless what stands at `offset`, of type `found`, can be used as a `wanted`.
    #[inline]
    pub(super) fn expect_type(&self, offset: usize, found: TypeId, wanted: TypeId) -> Parsed<()> {
        if found == wanted || self.are_same_type(found, wanted) {
            return Ok(());
        }
        let (found, wanted) = (self.type_text(found), self.type_text(wanted));
        Err(Fault::new(
            offset,
            format!("expected a value of type `{wanted}`, found one of type `{found}`"),
        ))
    }

    pub(super) fn type_text(&self, ty: TypeId) -> String {
        excerpt(show::ty(&self.module, ty).as_bytes())
    }
}

fn simple_type(word: &[u8]) -> Option<Type> {
    Some(match word {
        b"void" => Type::Void,
        b"ptr" => Type::Pointer {
            address_space: 0,
            pointee: None,
        },
        b"label" => Type::Label,
        b"metadata" => Type::Metadata,
        b"token" => Type::Token,
        b"x86_mmx" => Type::X86Mmx,
        b"x86_amx" => Type::X86Amx,
        [b'i', digits @ ..] => {
            let bits = str::from_utf8(digits).ok()?.parse().ok()?;
            (1..=MAX_INTEGER_BITS)
                .contains(&bits)
                .then_some(Type::Integer { bits })?
        }
        _ => Type::Float(FloatKind::from_keyword(word)?),
    })
}
