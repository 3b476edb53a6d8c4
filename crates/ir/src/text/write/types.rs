//! Types.

use super::printer::Printer;
use crate::{FunctionType, StructBody, Type, TypeId};

impl Printer<'_> {
    pub fn ty(&mut self, id: TypeId) -> &mut Self {
        match *self.module.ty(id) {
            Type::Void => self.put("void"),
            Type::Label => self.put("label"),
            Type::Metadata => self.put("metadata"),
            Type::Token => self.put("token"),
            Type::X86Mmx => self.put("x86_mmx"),
            Type::X86Amx => self.put("x86_amx"),
            Type::Integer { bits } => self.put("i").number(bits),
            Type::Float(kind) => self.put(kind.keyword()),
            Type::Pointer {
                address_space,
                pointee,
            } => {
                match pointee {
                    Some(pointee) => self.ty(pointee),
                    None => self.put("ptr"),
                };
                self.address_space(Some(address_space).filter(|&space| space != 0))
                    .put_if(pointee.is_some(), "*")
            }
            Type::Array { length, element } => {
                self.put("[").number(length).put(" x ").ty(element).put("]")
            }
            Type::Vector {
                length,
                element,
                scalable,
            } => self
                .put("<")
                .put_if(scalable, "vscale x ")
                .number(length)
                .put(" x ")
                .ty(element)
                .put(">"),
            Type::Struct(ref body) => self.struct_body(body),
            Type::Named(name) => self.name("%", name),
            Type::Function(ref function) => self
                .ty(function.result)
                .put(" ")
                .parameters(function, |printer, _, ty| _ = printer.ty(ty)),
            Type::Target {
                name,
                ref types,
                ref integers,
            } => {
                self.put("target(").string(name);
                types.iter().for_each(|&ty| _ = self.put(", ").ty(ty));
                integers
                    .iter()
                    .for_each(|&integer| _ = self.put(", ").number(integer));
                self.put(")")
            }
        }
    }

    /// ` addrspace(1)`, with its leading space.
    #[inline]
    pub fn address_space(&mut self, space: Option<u32>) -> &mut Self {
        match space {
            Some(space) => self.put(" addrspace(").number(space).put(")"),
            None => self,
        }
    }

    pub fn struct_body(&mut self, body: &StructBody) -> &mut Self {
        self.braced(body.packed, &body.fields, |printer, &field| {
            _ = printer.ty(field)
        })
    }

    /// The members of a struct type or constant.
    pub fn braced<T>(
        &mut self,
        packed: bool,
        members: &[T],
        member: impl FnMut(&mut Self, &T),
    ) -> &mut Self {
        self.put_if(packed, "<")
            .put("{")
            .put_if(!members.is_empty(), " ");
        self.separated(", ", members, member);
        self.put_if(!members.is_empty(), " ")
            .put("}")
            .put_if(packed, ">")
    }

    pub fn parameters(
        &mut self,
        function: &FunctionType,
        mut parameter: impl FnMut(&mut Self, usize, TypeId),
    ) -> &mut Self {
        let parameters = function.parameters().iter().enumerate();
        self.put("(")
            .separated(", ", parameters, |printer, (index, &ty)| {
                parameter(printer, index, ty)
            });
        self.ellipsis(function.variadic, function.parameters().len())
            .put(")")
    }

    pub fn ellipsis(&mut self, is_wanted: bool, items_before: usize) -> &mut Self {
        self.put_if(is_wanted && items_before > 0, ", ")
            .put_if(is_wanted, "...")
    }
}
