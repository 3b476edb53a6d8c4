//! The `target datalayout` string, and the sizes and offsets of types that follow from it.

use std::sync::RwLock;

use hashbrown::HashMap;

use crate::{Align, Module, Symbol, Type, TypeId};

/// The target's sizes and alignments. [`Module::layout_of`] applies them to a type.
#[derive(Debug)]
pub struct DataLayout {
    text: Option<Symbol>,
    rules: Rules,
    /// The layouts of structs and arrays met so far. Nested ones would cost exponential time.
    aggregates: RwLock<HashMap<TypeId, Option<TypeLayout>>>,
    /// The offsets in wide structs, which would be summed anew for each access.
    wide_structs: RwLock<HashMap<TypeId, Option<Vec<u64>>>>,
}

#[derive(Clone, Debug)]
struct Rules {
    is_big_endian: bool,
    /// `A`, `G` and `P`, and the names given to pointers' spaces. The last that fits holds.
    named_spaces: Vec<(String, u32)>,
    non_integral: Vec<u32>,
    pointers: Vec<PointerRule>,
    /// For `i`, `f` and `v`: a width in bits with its alignment. The last that fits holds.
    alignments: Vec<(u8, u64, Align)>,
    aggregate_align: Align,
}

#[derive(Clone, Copy, Debug)]
struct PointerRule {
    address_space: u32,
    bits: u64,
    align: Align,
    index_bits: u64,
}

/// How a type of known, fixed size lies in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TypeLayout {
    /// The bits of a value: 1 for `i1`.
    pub size_bits: u64,
    /// The bytes that a store writes.
    pub store_bytes: u64,
    /// The distance between the elements of an array, and the size of an alloca.
    pub alloc_bytes: u64,
    pub align: Align,
}

/// The part of a data layout string that is not understood.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the data layout has a malformed part, `{0}`")]
pub struct DataLayoutError(String);

impl DataLayout {
    /// The string of `target datalayout`, if the module has one.
    pub fn text(&self) -> Option<Symbol> {
        self.text
    }

    /// Whether the most significant byte is stored first.
    pub fn is_big_endian(&self) -> bool {
        self.rules.is_big_endian
    }

    /// The address space of stack slots.
    pub fn alloca_address_space(&self) -> u32 {
        self.address_space_named(b"A").unwrap_or(0)
    }

    /// The space that `addrspace("name")` means.
    pub(crate) fn address_space_named(&self, name: &[u8]) -> Option<u32> {
        let spaces = &self.rules.named_spaces;
        spaces
            .iter()
            .rfind(|space| space.0.as_bytes() == name)
            .map(|space| space.1)
    }

    /// Whether pointers in the space have no stable integer value, as a collector's have not.
    pub fn is_non_integral(&self, address_space: u32) -> bool {
        self.rules.non_integral.contains(&address_space)
    }

    /// The size of a pointer into that address space.
    pub fn pointer_bits(&self, address_space: u32) -> u64 {
        self.rules.pointer(address_space).bits
    }

    /// The width in which a `getelementptr` computes.
    pub fn index_bits(&self, address_space: u32) -> u64 {
        self.rules.pointer(address_space).index_bits
    }
}

impl Default for DataLayout {
    fn default() -> Self {
        let mut rules = Rules {
            is_big_endian: false,
            named_spaces: Vec::new(),
            non_integral: Vec::new(),
            pointers: Vec::new(),
            alignments: Vec::new(),
            aggregate_align: Align::ONE,
        };
        let defaults = "A0-G0-P0-p:64:64-i8:8-i16:16-i32:32-i64:32-f16:16-f32:32-f64:64-f128:128-v64:64-v128:128";
        rules.apply(defaults).expect("the defaults are well formed");
        Self {
            text: None,
            rules,
            aggregates: RwLock::default(),
            wide_structs: RwLock::default(),
        }
    }
}

impl Clone for DataLayout {
    fn clone(&self) -> Self {
        Self {
            text: self.text,
            rules: self.rules.clone(),
            aggregates: RwLock::default(),
            wide_structs: RwLock::default(),
        }
    }
}

impl Rules {
    fn apply(&mut self, text: &str) -> Result<(), DataLayoutError> {
        let mut parts = text.split('-').filter(|part| !part.is_empty());
        parts.try_for_each(|part| {
            self.apply_part(part)
                .ok_or_else(|| DataLayoutError(part.to_owned()))
        })
    }

    /// Parts that say nothing about sizes (mangling, native widths) are passed over.
    fn apply_part(&mut self, part: &str) -> Option<()> {
        if let Some((space, rest)) = part.split_once('(') {
            let (name, sizes) = rest.split_once(')').filter(|_| !rest.contains('('))?;
            self.apply_part(&format!("{space}{sizes}"))?;
            self.named_spaces
                .push((name.to_owned(), self.pointers.last()?.address_space));
            return Some(());
        }
        let digits = part.trim_start_matches(|c: char| c.is_ascii_alphabetic());
        let number = |text: &str| {
            if text.is_empty() {
                Some(0)
            } else {
                text.parse::<u32>().ok()
            }
        };
        let numbers = || digits.split(':').map(number).collect::<Option<Vec<u32>>>();
        let align = |bits: u32| Align::from_bytes(u64::from(bits / 8).max(1));
        match part.as_bytes() {
            [b'E'] => self.is_big_endian = true,
            [b'A' | b'G' | b'P', ..] => self
                .named_spaces
                .push((part[..1].to_owned(), number(digits)?)),
            [b'n', b'i', ..] => self.non_integral.extend(numbers()?.into_iter().skip(1)),
            [b'a', ..] => self.aggregate_align = align(*numbers()?.get(1)?)?,
            [class @ (b'i' | b'f' | b'v'), ..] => {
                let numbers = numbers()?;
                self.alignments
                    .push((*class, numbers[0].into(), align(*numbers.get(1)?)?));
            }
            [b'p', ..] => {
                let numbers = numbers()?;
                let (address_space, bits) =
                    (numbers[0], *numbers.get(1).filter(|&&bits| bits > 0)?);
                self.pointers.push(PointerRule {
                    address_space,
                    bits: bits.into(),
                    align: align(*numbers.get(2)?)?,
                    index_bits: numbers.get(4).copied().unwrap_or(bits).into(),
                });
                if part[..part.len() - digits.len()].contains(['u', 'e']) {
                    self.non_integral.push(address_space);
                }
            }
            _ => {}
        }
        Some(())
    }

    fn pointer(&self, address_space: u32) -> PointerRule {
        let of = |space| {
            self.pointers
                .iter()
                .rfind(|rule| rule.address_space == space)
        };
        *of(address_space)
            .or_else(|| of(0))
            .expect("the defaults cover address space 0")
    }

    /// An integer without a rule takes that of the next wider one, or else of the widest.
    /// Anything else without one is aligned to its size.
    fn scalar_align(&self, class: u8, bits: u64) -> Option<Align> {
        let rules = || self.alignments.iter().filter(|rule| rule.0 == class);
        let rule = match class {
            b'i' => {
                let wide_enough = rules()
                    .rev()
                    .filter(|rule| rule.1 >= bits)
                    .min_by_key(|rule| rule.1);
                wide_enough.or_else(|| rules().max_by_key(|rule| rule.1))
            }
            _ => rules().rfind(|rule| rule.1 == bits),
        };
        rule.map(|rule| rule.2)
            .or_else(|| Align::from_bytes(bits.div_ceil(8).next_power_of_two()))
    }
}

impl TypeLayout {
    fn new(size_bits: u64, align: Align) -> Option<Self> {
        let store_bytes = size_bits.div_ceil(8);
        let alloc_bytes = store_bytes.checked_next_multiple_of(align.bytes())?;
        Some(Self {
            size_bits,
            store_bytes,
            alloc_bytes,
            align,
        })
    }
}

impl Module {
    /// The target's rules; LLVM's defaults if the module names none.
    pub fn data_layout(&self) -> &DataLayout {
        &self.data_layout
    }

    /// Sets `target datalayout`. After an error the old one stays.
    pub fn set_data_layout(&mut self, text: &[u8]) -> Result<(), DataLayoutError> {
        let mut layout = DataLayout {
            text: Some(self.add_symbol(text)),
            ..DataLayout::default()
        };
        layout.rules.apply(&String::from_utf8_lossy(text))?;
        self.data_layout = layout;
        Ok(())
    }

    /// `None` for a type without a fixed size: opaque, scalable, a function, or beyond 64 bits.
    pub fn layout_of(&self, ty: TypeId) -> Option<TypeLayout> {
        if self.aggregate_members(ty).is_none() {
            return self.scalar_layout(ty);
        }
        let cache = &self.data_layout.aggregates;
        let known = cache
            .read()
            .expect("no holder of the lock panics")
            .get(&ty)
            .copied();
        known.unwrap_or_else(|| {
            self.lay_out_aggregate(
                ty,
                &mut cache.write().expect("no holder of the lock panics"),
            )
        })
    }

    /// The offset in bytes of each field of a struct.
    pub fn field_offsets(&self, ty: TypeId) -> Option<Vec<u64>> {
        let body = self.struct_body(ty)?;
        let fields = body.fields.iter().map(|&field| self.layout_of(field));
        Some(place_fields(fields, body.packed)?.0)
    }

    /// One of [`Self::field_offsets`].
    #[doc(hidden)]
    pub fn field_offset(&self, ty: TypeId, field: usize) -> Option<u64> {
        const WIDE: usize = 64;
        if self.struct_body(ty)?.fields.len() < WIDE {
            return self.field_offsets(ty)?.get(field).copied();
        }
        let cache = &self.data_layout.wide_structs;
        let mut cache = cache.write().expect("no holder of the lock panics");
        let offsets = cache.entry(ty).or_insert_with(|| self.field_offsets(ty));
        offsets.as_ref()?.get(field).copied()
    }

    fn scalar_layout(&self, ty: TypeId) -> Option<TypeLayout> {
        let rules = &self.data_layout.rules;
        let (class, bits) = match *self.ty(ty) {
            Type::Integer { bits } => (b'i', bits.into()),
            Type::Float(kind) => (b'f', kind.bits().into()),
            Type::X86Mmx => (b'v', 64),
            Type::X86Amx => return TypeLayout::new(8192, Align::from_bytes(64)?),
            Type::Vector {
                length,
                element,
                scalable: false,
            } => (
                b'v',
                self.scalar_layout(element)?
                    .size_bits
                    .checked_mul(length.into())?,
            ),
            Type::Pointer { address_space, .. } => {
                let rule = rules.pointer(address_space);
                return TypeLayout::new(rule.bits, rule.align);
            }
            _ => return None,
        };
        TypeLayout::new(bits, rules.scalar_align(class, bits)?)
    }

    fn aggregate_members(&self, ty: TypeId) -> Option<&[TypeId]> {
        match self.ty(ty) {
            Type::Array { element, .. } => Some(std::slice::from_ref(element)),
            _ => self.struct_body(ty).map(|body| &*body.fields),
        }
    }

    /// Members first, without recursion: named structs can nest to any depth, or contain themselves.
    fn lay_out_aggregate(
        &self,
        root: TypeId,
        known: &mut HashMap<TypeId, Option<TypeLayout>>,
    ) -> Option<TypeLayout> {
        let mut stack = vec![(root, false)];
        while let Some((ty, members_done)) = stack.pop() {
            let Some(members) = self.aggregate_members(ty) else {
                continue;
            };
            if members_done {
                let of = |member| {
                    known
                        .get(&member)
                        .copied()
                        .unwrap_or_else(|| self.scalar_layout(member))
                };
                let layout = self.combine(ty, members.iter().copied().map(of));
                known.insert(ty, layout);
            } else if known.try_insert(ty, None).is_ok() {
                stack.push((ty, true));
                stack.extend(members.iter().map(|&member| (member, false)));
            }
        }
        known[&root]
    }

    fn combine(
        &self,
        ty: TypeId,
        mut members: impl Iterator<Item = Option<TypeLayout>>,
    ) -> Option<TypeLayout> {
        if let Type::Array { length, .. } = *self.ty(ty) {
            let element = members.next()??;
            return TypeLayout::new(
                element.alloc_bytes.checked_mul(length)?.checked_mul(8)?,
                element.align,
            );
        }
        let packed = self.struct_body(ty)?.packed;
        let (_, end, align) = place_fields(members, packed)?;
        let least = if packed {
            Align::ONE
        } else {
            self.data_layout.rules.aggregate_align
        };
        TypeLayout::new(
            end.checked_next_multiple_of(align.bytes())?
                .checked_mul(8)?,
            align.max(least),
        )
    }
}

/// The fields' offsets, where the last one ends, and the largest alignment.
fn place_fields(
    fields: impl Iterator<Item = Option<TypeLayout>>,
    packed: bool,
) -> Option<(Vec<u64>, u64, Align)> {
    let (mut offsets, mut end, mut largest) = (Vec::new(), 0_u64, Align::ONE);
    for field in fields {
        let field = field?;
        let align = if packed { Align::ONE } else { field.align };
        let offset = end.checked_next_multiple_of(align.bytes())?;
        offsets.push(offset);
        end = offset.checked_add(field.alloc_bytes)?;
        largest = largest.max(align);
    }
    Some((offsets, end, largest))
}
