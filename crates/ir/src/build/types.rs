//! The types of the source language, each an IR type and a debug-info type at once.

use super::ModuleBuilder;
use crate::debug::vocabulary as dw;
use crate::{Field, MdId, NodeKind, Operand, Type, TypeId, TypeLayout};

/// A type of the source language. It belongs to the [`ModuleBuilder`] that made it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SourceType(pub(super) usize);

#[derive(Debug)]
pub(super) struct TypeEntry {
    ir: TypeId,
    debug: MdId,
    pub(super) shape: Shape,
}

/// What can be reached from a value of the type.
#[derive(Debug)]
pub(super) enum Shape {
    Scalar,
    Pointer(Option<SourceType>),
    Array(SourceType),
    Struct(Vec<(String, SourceType)>),
    Union(Vec<(String, SourceType)>),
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

    /// `const ty`.
    pub fn const_type(&mut self, ty: SourceType) -> SourceType {
        let fields = [
            (Field::Tag, dw::DW_TAG_const_type.into()),
            (Field::BaseType, self.debug_type(ty).into()),
        ];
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

    /// A type that you describe yourself, such as a variant, from an IR type and a `!DI...Type` node.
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

    pub(super) fn size(&self, ir_type: TypeId) -> (Field, Operand) {
        (Field::Size, (self.layout(ir_type).alloc_bytes * 8).into())
    }

    pub(super) fn add_type(&mut self, ir: TypeId, debug: MdId, shape: Shape) -> SourceType {
        self.types.push(TypeEntry { ir, debug, shape });
        SourceType(self.types.len() - 1)
    }
}
