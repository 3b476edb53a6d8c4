//! Typed memory: variables, their fields and elements, and what pointers point to.

use super::types::Shape;
use super::{FunctionBuilder, SourceType};
use crate::{Access, InstId, Op, TypeId, Value};

/// Memory that holds a value of a source type: what C calls an lvalue.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    address: Value,
    ty: SourceType,
}

impl Place {
    /// The `ty` at `address`, which must be aligned for it.
    pub fn new(address: Value, ty: SourceType) -> Self {
        Self { address, ty }
    }

    /// A pointer to the place.
    pub fn address(self) -> Value {
        self.address
    }

    /// The type of what is stored there.
    pub fn ty(self) -> SourceType {
        self.ty
    }
}

impl FunctionBuilder<'_> {
    /// Reads a place.
    pub fn load(&mut self, place: Place) -> Value {
        let (ty, access) = self.access(place);
        self.instruction(Op::Load(access), ty, &[place.address])
            .into()
    }

    /// Writes a place.
    ///
    /// # Panics
    /// If `value` does not have the place's type.
    pub fn store(&mut self, place: Place, value: Value) -> InstId {
        let (ty, access) = self.access(place);
        assert_eq!(
            self.type_of(value),
            ty,
            "a stored value has the type of its place"
        );
        self.instruction(Op::Store(access), TypeId::VOID, &[value, place.address])
    }

    /// A field of a struct or a union. `None` if `place` has no field of that name.
    pub fn field(&mut self, place: Place, name: &str) -> Option<Place> {
        let shape = self.builder.shape(place.ty);
        let (Shape::Struct(fields) | Shape::Union(fields)) = shape else {
            return None;
        };
        let index = fields.iter().position(|field| field.0 == name)?;
        let ty = fields[index].1;
        if matches!(shape, Shape::Union(_)) {
            return Some(Place::new(place.address, ty));
        }
        let index = self.builder.module.integer(TypeId::I32, index as i128);
        Some(self.part(place, index.into(), ty))
    }

    /// An element of an array. `None` if `place` is not an array.
    pub fn element(&mut self, place: Place, index: Value) -> Option<Place> {
        let &Shape::Array(element) = self.builder.shape(place.ty) else {
            return None;
        };
        Some(self.part(place, index, element))
    }

    /// What the pointer in `place` points to. `None` if it holds no pointer to a known type.
    pub fn deref(&mut self, place: Place) -> Option<Place> {
        let &Shape::Pointer(Some(pointee)) = self.builder.shape(place.ty) else {
            return None;
        };
        Some(Place::new(self.load(place), pointee))
    }

    fn part(&mut self, whole: Place, index: Value, ty: SourceType) -> Place {
        let op = Op::GetElementPtr {
            source: self.builder.ir_type(whole.ty),
        };
        let operands = [
            whole.address,
            self.builder.module.zero(TypeId::I32).into(),
            index,
        ];
        Place::new(
            self.instruction(op, self.type_of(whole.address), &operands)
                .into(),
            ty,
        )
    }

    fn access(&self, place: Place) -> (TypeId, Access) {
        let ty = self.builder.ir_type(place.ty);
        (ty, Access::aligned(self.builder.layout(ty).align))
    }
}
