//! The types of the source language, each an IR type and a debug-info type at once.

use super::ModuleBuilder;
use crate::debug::vocabulary::{self as dw, DIFlagFwdDecl};
use crate::{Field, MdId, NodeKind, Operand, StructBody, Type, TypeId, TypeLayout};

/// A type of the source language. It belongs to the [`ModuleBuilder`] that made it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SourceType(usize);

#[derive(Debug)]
pub(super) struct TypeEntry {
    ir: TypeId,
    debug: MdId,
    shape: Shape,
}

/// What can be reached from a value of the type.
#[derive(Debug)]
pub(super) enum Shape {
    Scalar,
    Pointer(Option<SourceType>),
    Array(SourceType),
    Struct(Vec<(String, SourceType)>),
    /// Another name for a type that is not itself an alias.
    Alias(SourceType),
}

impl ModuleBuilder {
    /// A number, a character or a boolean, stored as `ir_type`. `encoding` is a `DW_ATE_*`.
    pub fn basic_type(&mut self, name: &str, ir_type: TypeId, encoding: u64) -> SourceType {
        let name = (Field::Name, self.module.add_symbol(name.as_bytes()).into());
        let fields = [name, self.size(ir_type), (Field::Encoding, encoding.into())];
        let debug = self.uniqued(NodeKind::BasicType, &fields);
        self.add_type(ir_type, debug, Shape::Scalar)
    }

    /// A pointer; to anything if there is no `pointee`.
    pub fn pointer_type(&mut self, pointee: Option<SourceType>) -> SourceType {
        let fields = [
            (Field::Tag, dw::DW_TAG_pointer_type.into()),
            (
                Field::BaseType,
                pointee.map(|ty| self.debug_type(ty)).into(),
            ),
            self.size(TypeId::PTR),
        ];
        let debug = self.uniqued(NodeKind::DerivedType, &fields);
        self.add_type(TypeId::PTR, debug, Shape::Pointer(pointee))
    }

    /// An array of fixed length.
    pub fn array_type(&mut self, element: SourceType, length: u64) -> SourceType {
        let ir = self.module.add_type(Type::Array {
            length,
            element: self.ir_type(element),
        });
        let range = self.uniqued(NodeKind::Subrange, &[(Field::Count, length.into())]);
        let fields = [
            (Field::Tag, dw::DW_TAG_array_type.into()),
            (Field::BaseType, self.debug_type(element).into()),
            (
                Field::Elements,
                self.module.metadata.add_tuple([range]).into(),
            ),
            self.size(ir),
        ];
        let debug = self.uniqued(NodeKind::CompositeType, &fields);
        self.add_type(ir, debug, Shape::Array(element))
    }

    /// Another name for `ty`.
    pub fn typedef(&mut self, name: &str, line: u32, ty: SourceType) -> SourceType {
        let mut fields = self.declared_at(name, line);
        fields.push((Field::Tag, dw::DW_TAG_typedef.into()));
        fields.push((Field::BaseType, self.debug_type(ty).into()));
        let debug = self.uniqued(NodeKind::DerivedType, &fields);
        self.add_type(self.ir_type(ty), debug, Shape::Alias(self.resolve(ty)))
    }

    /// Names for some values of the integer type `underlying`.
    pub fn enum_type(
        &mut self,
        name: &str,
        line: u32,
        underlying: SourceType,
        enumerators: &[(&str, i64)],
    ) -> SourceType {
        let enumerator = |&(name, value): &(&str, i64)| {
            let name = self.module.add_symbol(name.as_bytes()).into();
            let value = u64::try_from(value).map_or(Operand::Negative(value), Operand::Unsigned);
            self.uniqued(
                NodeKind::Enumerator,
                &[(Field::Name, name), (Field::Value, value)],
            )
        };
        let enumerators: Vec<MdId> = enumerators.iter().map(enumerator).collect();
        let ir = self.ir_type(underlying);
        let mut fields = self.declared_at(name, line);
        fields.extend([
            (Field::Tag, dw::DW_TAG_enumeration_type.into()),
            (Field::BaseType, self.debug_type(underlying).into()),
            (
                Field::Elements,
                self.module.metadata.add_tuple(enumerators).into(),
            ),
            self.size(ir),
        ]);
        let debug = self.uniqued(NodeKind::CompositeType, &fields);
        self.enums.push(debug);
        self.add_type(ir, debug, Shape::Scalar)
    }

    /// A struct, laid out as C would.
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
        let ir = self.module.add_named_struct(name.as_bytes(), None);
        let mut fields = self.declared_at(name, line);
        fields.push((Field::Tag, dw::DW_TAG_structure_type.into()));
        fields.push((Field::Flags, DIFlagFwdDecl.into()));
        let debug = self.distinct(NodeKind::CompositeType, &fields);
        self.add_type(ir, debug, Shape::Struct(Vec::new()))
    }

    /// Gives a declared struct its fields, which may point to it.
    ///
    /// # Panics
    /// If `ty` is not a struct that awaits its fields, or a field has no size yet.
    pub fn define_struct(&mut self, ty: SourceType, fields: &[(&str, SourceType)]) {
        let TypeEntry { ir, debug, .. } = self.types[ty.0];
        let is_awaited = matches!(self.types[ty.0].shape, Shape::Struct(_))
            && self.module.struct_body(ir).is_none();
        assert!(is_awaited, "a struct is declared, then defined once");
        let sizes: Vec<_> = fields
            .iter()
            .map(|&(_, field)| self.size(self.ir_type(field)))
            .collect();
        let types = fields
            .iter()
            .map(|&(_, field)| self.ir_type(field))
            .collect();
        self.module.struct_bodies.insert(
            ir,
            Some(StructBody {
                fields: types,
                packed: false,
            }),
        );
        let offsets = self
            .module
            .field_offsets(ir)
            .expect("every field has a size");

        let mut members = Vec::new();
        for ((&(name, field), size), offset_bytes) in fields.iter().zip(sizes).zip(offsets) {
            let member = [
                (Field::Tag, dw::DW_TAG_member.into()),
                (Field::Name, self.module.add_symbol(name.as_bytes()).into()),
                (Field::Scope, debug.into()),
                (Field::BaseType, self.debug_type(field).into()),
                (Field::Offset, (offset_bytes * 8).into()),
                size,
            ];
            members.push(self.uniqued(NodeKind::DerivedType, &member));
        }
        let members = (
            Field::Elements,
            self.module.metadata.add_tuple(members).into(),
        );
        for (field, operand) in [members, self.size(ir), (Field::Flags, Operand::Null)] {
            self.module.metadata.set_field(debug, field, operand);
        }
        let fields = fields.iter().map(|&(name, field)| (name.to_owned(), field));
        self.types[ty.0].shape = Shape::Struct(fields.collect());
    }

    /// A type that you describe yourself, such as a union, from an IR type and a `!DI...Type` node.
    pub fn custom_type(&mut self, ir_type: TypeId, debug_type: MdId) -> SourceType {
        self.add_type(ir_type, debug_type, Shape::Scalar)
    }

    /// The type of the IR values that hold a `ty`.
    pub fn ir_type(&self, ty: SourceType) -> TypeId {
        self.types[ty.0].ir
    }

    /// The node that describes `ty` to a debugger.
    pub fn debug_type(&self, ty: SourceType) -> MdId {
        self.types[ty.0].debug
    }

    pub(super) fn shape(&self, ty: SourceType) -> &Shape {
        &self.types[self.resolve(ty).0].shape
    }

    pub(super) fn layout(&self, ir_type: TypeId) -> TypeLayout {
        self.module
            .layout_of(ir_type)
            .expect("a type that is stored has a size")
    }

    fn resolve(&self, ty: SourceType) -> SourceType {
        match self.types[ty.0].shape {
            Shape::Alias(target) => target,
            _ => ty,
        }
    }

    fn size(&self, ir_type: TypeId) -> (Field, Operand) {
        (Field::Size, (self.layout(ir_type).alloc_bytes * 8).into())
    }

    fn add_type(&mut self, ir: TypeId, debug: MdId, shape: Shape) -> SourceType {
        self.types.push(TypeEntry { ir, debug, shape });
        SourceType(self.types.len() - 1)
    }
}
