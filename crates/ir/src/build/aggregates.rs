//! Structs and unions, laid out as C would.

use super::types::Shape;
use super::{ModuleBuilder, SourceType};
use crate::debug::vocabulary::{
    DIFlagFwdDecl, DW_TAG_member, DW_TAG_structure_type, DW_TAG_union_type,
};
use crate::{Field, NodeKind, Operand, StructBody, Type, TypeId};

type Fields<'a> = &'a [(&'a str, SourceType)];

impl ModuleBuilder {
    /// A struct with these fields.
    pub fn struct_type(
        &mut self,
        name: &str,
        line: u32,
        fields: &[(&str, SourceType)],
    ) -> SourceType {
        let ty = self.declare_struct(name, line);
        self.define_struct(ty, fields);
        ty
    }

    /// A struct whose fields come later or never. Until then it can only be pointed to.
    pub fn declare_struct(&mut self, name: &str, line: u32) -> SourceType {
        self.declare_aggregate(DW_TAG_structure_type, name, line)
    }

    /// Gives a declared struct its fields, which may point to it.
    ///
    /// # Panics
    /// If `ty` is not a struct that awaits its fields, or a field has no size yet.
    pub fn define_struct(&mut self, ty: SourceType, fields: &[(&str, SourceType)]) {
        let ir = self.ir_type(ty);
        let is_awaited = matches!(self.types[ty.0].shape, Shape::Struct(_))
            && self.module.struct_body(ir).is_none();
        assert!(is_awaited, "a struct is declared, then defined once");
        self.set_ir_fields(
            ty,
            fields
                .iter()
                .map(|&(_, field)| self.ir_type(field))
                .collect(),
        );
        let offsets_bytes = self
            .module
            .field_offsets(ir)
            .expect("every field has a size");
        self.describe_members(ty, fields, offsets_bytes);
        self.types[ty.0].shape = Shape::Struct(owned(fields));
    }

    /// A union: every field starts at its first byte.
    pub fn union_type(
        &mut self,
        name: &str,
        line: u32,
        fields: &[(&str, SourceType)],
    ) -> SourceType {
        let ty = self.declare_aggregate(DW_TAG_union_type, name, line);
        let types = fields.iter().map(|&(_, field)| self.ir_type(field));
        let size_bytes = types
            .clone()
            .map(|field| self.layout(field).alloc_bytes)
            .max();
        let most_aligned = types.max_by_key(|&field| self.layout(field).align);
        // An empty array brings the alignment. Only bytes hold the data, so that a load and a
        // store of the whole skip no padding of one field in which another has its value.
        let parts = [
            (0, most_aligned.unwrap_or(TypeId::I8)),
            (size_bytes.unwrap_or(0), TypeId::I8),
        ];
        let parts =
            parts.map(|(length, element)| self.module.add_type(Type::Array { length, element }));
        self.set_ir_fields(ty, parts.into());
        self.describe_members(ty, fields, vec![0; fields.len()]);
        self.types[ty.0].shape = Shape::Union(owned(fields));
        ty
    }

    fn declare_aggregate(&mut self, tag: u64, name: &str, line: u32) -> SourceType {
        let ir = self.module.add_named_struct(name.as_bytes(), None);
        let mut fields = self.declared_at(name, line);
        fields.extend([
            (Field::Tag, tag.into()),
            (Field::Flags, DIFlagFwdDecl.into()),
        ]);
        let debug = self.distinct(NodeKind::CompositeType, &fields);
        self.add_type(ir, debug, Shape::Struct(Vec::new()))
    }

    fn set_ir_fields(&mut self, ty: SourceType, fields: Box<[TypeId]>) {
        let body = StructBody {
            fields,
            packed: false,
        };
        self.module
            .struct_bodies
            .insert(self.ir_type(ty), Some(body));
    }

    fn describe_members(&mut self, ty: SourceType, fields: Fields<'_>, offsets_bytes: Vec<u64>) {
        let debug = self.debug_type(ty);
        let mut members = Vec::new();
        for (&(name, field), offset_bytes) in fields.iter().zip(offsets_bytes) {
            let member = [
                (Field::Tag, DW_TAG_member.into()),
                (Field::Name, self.module.add_symbol(name.as_bytes()).into()),
                (Field::Scope, debug.into()),
                (Field::BaseType, self.debug_type(field).into()),
                (Field::Offset, (offset_bytes * 8).into()),
                self.size(self.ir_type(field)),
            ];
            members.push(self.uniqued(NodeKind::DerivedType, &member));
        }
        let members = (
            Field::Elements,
            self.module.metadata.add_tuple(members).into(),
        );
        for (field, operand) in [
            members,
            self.size(self.ir_type(ty)),
            (Field::Flags, Operand::Null),
        ] {
            self.module.metadata.set_field(debug, field, operand);
        }
    }
}

fn owned(fields: Fields<'_>) -> Vec<(String, SourceType)> {
    fields
        .iter()
        .map(|&(name, field)| (name.to_owned(), field))
        .collect()
}
