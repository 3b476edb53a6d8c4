//! Holds a source type against the IR type of the memory that stores its value.
//!
//! Only numbers and pointers in the IR type are evidence. An array of bytes can hold anything, and
//! so can the type that stands for a union or a run of bit-fields.

use dbgkeep_ir::debug::source::{Member, TypeKind};
use dbgkeep_ir::debug::vocabulary::{DIFlagArtificial, DW_ATE_complex_float};
use dbgkeep_ir::{Module, Name, Type, TypeId};

use crate::context::{Sort, Typed, lossy};

/// So many parts of one variable are compared, however deeply and widely its type nests.
const MOST_PARTS: usize = 64;

/// A part of a variable that the debugger reads as something that is not stored there.
pub(super) struct Contradiction<'m> {
    /// `.x[0]`, or nothing.
    pub path: String,
    pub typed: Typed<'m>,
    /// What is stored there. `None` is padding, or the middle of another value.
    pub stored: Option<TypeId>,
}

/// `is_whole` says that the memory holds this variable and no other.
pub(super) fn contradiction<'m>(
    module: &Module,
    typed: Typed<'m>,
    stored: TypeId,
    is_whole: bool,
) -> Option<Contradiction<'m>> {
    let is_clangs = match *module.ty(stored) {
        Type::Named(Name::Text(name)) => [&b"struct."[..], b"class."]
            .iter()
            .any(|it| module.text(name).starts_with(it)),
        _ => true,
    };
    let mut walk = Walk {
        module,
        stored,
        is_clangs,
        parts_left: MOST_PARTS,
    };
    if is_whole && walk.holds_more(typed) {
        return Some(Contradiction {
            path: String::new(),
            typed,
            stored: Some(stored),
        });
    }
    walk.compare(typed, 0, is_whole)
}

enum Leaf {
    Scalar(TypeId),
    /// Padding, or the middle of a scalar.
    Nothing,
    Unknown,
}

struct Walk<'a> {
    module: &'a Module,
    stored: TypeId,
    /// The IR type has a name as clang makes them, or none, as that of an initialised global.
    is_clangs: bool,
    parts_left: usize,
}

impl Walk<'_> {
    /// Whether the memory has fields or elements that the type leaves out.
    fn holds_more(&self, typed: Typed<'_>) -> bool {
        let (module, stored) = (self.module, self.stored);
        let is_typed = || matches!(self.leaf(0), Leaf::Scalar(ty) if ty != TypeId::I8);
        match (typed.sort, module.ty(stored)) {
            (Sort::Array, Type::Array { .. }) => {
                let each = typed.target().and_then(|it| it.size_bits);
                let stored_bits = module
                    .layout_of(stored)
                    .map(|it| it.alloc_bytes.saturating_mul(8));
                // Zig stores a sentinel after the last element.
                let most_bits =
                    |(count, each): (u64, u64)| each.saturating_mul(count.saturating_add(1));
                (typed.element_count().zip(each).map(most_bits))
                    .is_some_and(|bits| stored_bits > Some(bits))
                    && is_typed()
            }
            (Sort::Struct, _)
                if typed.ty.is_declaration() || typed.ty.variants().next().is_some() =>
            {
                false
            }
            (Sort::Struct, _)
                if typed.size_bits.is_none() || typed.ty.members().next().is_none() =>
            {
                is_typed()
            }
            (Sort::Struct, _) => self.has_field_outside(typed),
            // Fortran describes a pointer by the first field of its descriptor.
            (Sort::Pointer, _) if matches!(self.leaf(0), Leaf::Scalar(TypeId::PTR)) => false,
            (_, Type::Array { length: 2.., .. }) => typed.is_scalar() && is_typed(),
            _ => typed.is_scalar() && self.has_field_outside(typed),
        }
    }

    /// Whether the IR's struct has a number or a pointer that no member covers.
    fn has_field_outside(&self, typed: Typed<'_>) -> bool {
        let module = self.module;
        let Some((fields, offsets)) = self.fields(self.stored) else {
            return false;
        };
        let mut members = Vec::new();
        for member in typed.ty.members().take(MOST_PARTS) {
            let Some((start, bits)) = member.offset_bits().zip(member.size_bits()) else {
                return false;
            };
            members.push(start / 8..start.saturating_add(bits).div_ceil(8));
        }
        if typed.is_scalar() {
            members.push(0..typed.size_bits.unwrap_or(64).div_ceil(8));
        }
        // In C an integer may hold only unnamed bit-fields, which get no member.
        let may_be_padding = |ty: TypeId| {
            ty == TypeId::I8 || self.is_clangs && module.ty(ty).integer_bits().is_some()
        };
        members.len() < MOST_PARTS
            && fields.iter().zip(offsets).any(|(&ty, start)| {
                matches!(
                    module.ty(ty),
                    Type::Integer { .. } | Type::Float(_) | Type::Pointer { .. }
                ) && !may_be_padding(ty)
                    && module.layout_of(ty).is_some_and(|layout| {
                        let end = start + layout.store_bytes;
                        !members.iter().any(|it| it.start < end && start < it.end)
                    })
            })
    }

    /// The types and the offsets of a struct's fields, unless it has very many.
    fn fields(&self, ty: TypeId) -> Option<(&[TypeId], Vec<u64>)> {
        let body = (self.module.struct_body(ty)).filter(|it| it.fields.len() <= MOST_PARTS)?;
        Some((&body.fields, self.module.field_offsets(ty)?))
    }

    /// With `is_exact`, a wider integer is not taken to hold several values.
    fn compare<'m>(
        &mut self,
        typed: Typed<'m>,
        offset_bytes: u64,
        is_exact: bool,
    ) -> Option<Contradiction<'m>> {
        self.parts_left = self.parts_left.checked_sub(1)?;
        let (step, mut found) = match typed.sort {
            Sort::Struct => {
                let is_exact = is_exact && self.module.struct_body(self.stored).is_some();
                let mut members = typed.ty.members().take(MOST_PARTS);
                members.find_map(|member| {
                    let found = self.compare_member(member, offset_bytes, is_exact)?;
                    Some((
                        member
                            .name()
                            .map_or(String::new(), |it| format!(".{}", lossy(it))),
                        found,
                    ))
                })?
            }
            Sort::Array if typed.element_count()? > 0 => (
                "[0]".to_owned(),
                self.compare(
                    typed.target()?,
                    offset_bytes,
                    is_exact && self.module.element_type(self.stored, 0).is_some(),
                )?,
            ),
            _ if typed.is_scalar()
                || typed.ty.kind() == TypeKind::Basic(Some(DW_ATE_complex_float)) =>
            {
                let stored = match self.leaf(offset_bytes) {
                    Leaf::Scalar(ty) if self.contradicts(typed, ty, is_exact) => Some(ty),
                    Leaf::Nothing if is_exact && typed.size_bits.is_some() => None,
                    _ => return None,
                };
                return Some(Contradiction {
                    path: String::new(),
                    typed,
                    stored,
                });
            }
            _ => return None,
        };
        found.path.insert_str(0, &step);
        Some(found)
    }

    fn compare_member<'m>(
        &mut self,
        member: Member<'m>,
        start_bytes: u64,
        is_exact: bool,
    ) -> Option<Contradiction<'m>> {
        let typed =
            Typed::new(member.ty()).filter(|_| !member.node().has_flag(DIFlagArtificial))?;
        let offset_bytes = start_bytes.checked_add(member.offset_bits()? / 8)?;
        if !member.is_bit_field() {
            return self.compare(typed, offset_bytes, is_exact);
        }
        match self.leaf(offset_bytes) {
            Leaf::Scalar(ty) if is_exact && self.module.ty(ty).integer_bits().is_none() => {
                Some(Contradiction {
                    path: String::new(),
                    typed,
                    stored: Some(ty),
                })
            }
            _ => None,
        }
    }

    fn contradicts(&self, typed: Typed<'_>, stored: TypeId, is_exact: bool) -> bool {
        let Some(layout) = self.module.layout_of(stored) else {
            return false;
        };
        let stored_bits = layout.alloc_bytes.saturating_mul(8);
        let bits = typed.size_bits.map_or(0, |bits| bits.next_multiple_of(8));
        let is_narrower = is_exact && bits < layout.store_bytes.saturating_mul(8);
        match (self.module.ty(stored), typed.sort) {
            // A complex number, which is two.
            (_, Sort::Other) => is_exact && bits == stored_bits,
            (Type::Float(_), Sort::Float) => is_narrower || bits > stored_bits,
            (Type::Float(_), _) | (Type::Pointer { .. }, Sort::Float | Sort::Boolean) => is_exact,
            // Half-precision numbers are often stored as integers.
            (Type::Integer { .. }, Sort::Float) => is_exact && bits > 16,
            (Type::Integer { .. }, Sort::Pointer) => {
                is_exact
                    && stored_bits < self.module.data_layout().pointer_bits(0)
                    && typed.size_bits != Some(stored_bits)
            }
            (Type::Pointer { .. }, Sort::Pointer) => false,
            (Type::Pointer { .. }, Sort::Signed) => is_exact,
            // `slot-too-small` reports a whole variable that is wider than its slot.
            _ => {
                is_narrower
                    || (is_exact
                        && bits > stored_bits
                        && stored != self.stored
                        && stored != TypeId::I8)
            }
        }
    }

    /// The number or the pointer that starts at an offset.
    fn leaf(&self, mut offset_bytes: u64) -> Leaf {
        let (module, mut ty) = (self.module, self.stored);
        for _ in 0..MOST_PARTS {
            let Some(layout) = module.layout_of(ty) else {
                break;
            };
            match *module.ty(ty) {
                _ if offset_bytes >= layout.alloc_bytes && ty == self.stored => break,
                Type::Array {
                    element: TypeId::I8,
                    ..
                } => break,
                _ if offset_bytes >= layout.alloc_bytes => return Leaf::Nothing,
                Type::Array { element, .. } => {
                    let each = module.layout_of(element).map_or(0, |it| it.alloc_bytes);
                    (ty, offset_bytes) = (element, offset_bytes % each.max(1));
                }
                Type::Integer { .. } | Type::Float(_) | Type::Pointer { .. } => {
                    return if offset_bytes == 0 {
                        Leaf::Scalar(ty)
                    } else {
                        Leaf::Nothing
                    };
                }
                _ => {
                    let Some((fields, offsets)) = self.fields(ty) else {
                        break;
                    };
                    let Some(index) = offsets.iter().rposition(|&start| start <= offset_bytes)
                    else {
                        break;
                    };
                    (ty, offset_bytes) = (fields[index], offset_bytes - offsets[index]);
                }
            }
        }
        Leaf::Unknown
    }
}
