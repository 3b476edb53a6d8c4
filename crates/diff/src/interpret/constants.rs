//! Constants, globals, and values on their way to and from memory.

use dbgkeep_ir::{
    ConstId, ConstantKind, FloatNotation, GlobalId, GlobalKind, Linkage, Module, Type, TypeId,
};

use super::arithmetic::{self, Typed, float_bits, member_count, width};
use super::memory::Byte;
use super::value::Val;
use super::{Halt, Machine, Step};

/// Types that nest deeper are unknown as values.
const MOST_LEVELS: usize = 16;

impl Machine<'_> {
    pub(super) fn constant(&mut self, id: ConstId) -> Val {
        if let Some(known) = self.constants.get(&id) {
            return known.clone();
        }
        let value = self.build_constant(id);
        if let Val::Members(_) = value {
            self.constants.insert(id, value.clone());
        }
        value
    }

    fn build_constant(&mut self, id: ConstId) -> Val {
        let module = self.module;
        let ty = module.constant(id).ty;
        match module.constant(id).kind {
            ConstantKind::Integer(bits) => Val::of(bits),
            ConstantKind::Null => Val::of(0),
            ConstantKind::Float {
                notation: FloatNotation::Decimal | FloatNotation::Double,
                bits,
            } => float_bits(ty, f64::from_bits(bits as u64)).into(),
            ConstantKind::Undef => {
                width(module, ty).map_or(Val::Unknown, |width| Val::masked(0, u128::MAX, width))
            }
            ConstantKind::Zero => self.size_of(ty).map_or(Val::Unknown, |size| {
                decode(module, ty, &vec![Byte::ZERO; size], 0)
            }),
            ConstantKind::Bytes(_) | ConstantKind::Aggregate(_)
                if member_count(module, ty).is_none() =>
            {
                Val::Unknown
            }
            ConstantKind::Bytes(text) => Val::Members(
                module
                    .text(text)
                    .iter()
                    .map(|&byte| Val::of(byte.into()))
                    .collect(),
            ),
            ConstantKind::Aggregate(ref members) => Val::Members(
                members
                    .iter()
                    .map(|&member| self.constant(member))
                    .collect(),
            ),
            ConstantKind::Splat(lane) => Val::Members(
                vec![self.constant(lane); member_count(module, ty).unwrap_or(0)].into(),
            ),
            ConstantKind::Global(global) => self.address_of(global).map(u128::from).into(),
            ConstantKind::Expression(ref expression) => {
                let operands: Vec<Typed> = expression
                    .operands
                    .iter()
                    .map(|&operand| (module.constant(operand).ty, self.constant(operand)))
                    .collect();
                arithmetic::evaluate(module, expression.op, expression.flags, ty, &operands)
                    .unwrap_or(Val::Unknown)
            }
            _ => Val::Unknown,
        }
    }

    pub(super) fn load(&mut self, address: u64, ty: TypeId) -> Step<Val> {
        let size_bytes = self.size_of(ty)?;
        let bytes = self.read(address, size_bytes as u64)?;
        Ok(decode(self.module, ty, &bytes, 0))
    }

    pub(super) fn store(&mut self, address: u64, ty: TypeId, value: &Val) -> Step<()> {
        let mut bytes = vec![Byte::UNDEFINED; self.size_of(ty)?];
        encode(self.module, ty, value, &mut bytes, 0);
        self.write(address, &bytes)
    }

    /// A record's operand. It costs no steps, so that debug info does not decide how far a run gets.
    pub fn bytes_for_debugger(&self, ty: TypeId, value: &Val) -> Vec<Byte> {
        const MOST_BYTES: u64 = 64;
        let size_bytes = self
            .module
            .layout_of(ty)
            .map(|layout| layout.store_bytes)
            .filter(|&size| size <= MOST_BYTES);
        let mut bytes = vec![Byte::UNDEFINED; size_bytes.unwrap_or(0) as usize];
        if size_bytes.is_some() {
            encode(self.module, ty, value, &mut bytes, 0);
        }
        bytes
    }

    pub(super) fn read(&mut self, address: u64, size_bytes: u64) -> Step<Vec<Byte>> {
        self.prepare(address, size_bytes)?;
        Ok(self.memory.read(address, size_bytes))
    }

    pub(super) fn write(&mut self, address: u64, bytes: &[Byte]) -> Step<()> {
        self.prepare(address, bytes.len() as u64)?;
        let skipped_bytes = self.memory.bytes_skipped(address);
        self.spend(skipped_bytes / 512)?;
        self.memory.write(address, bytes);
        Ok(())
    }

    fn size_of(&mut self, ty: TypeId) -> Step<usize> {
        let size_bytes = self.module.layout_of(ty).ok_or(Halt::GaveUp)?.store_bytes as usize;
        self.spend(size_bytes / 32).and(Ok(size_bytes))
    }

    /// Checks an access, and gives a global its value when it is first touched.
    fn prepare(&mut self, address: u64, size_bytes: u64) -> Step<()> {
        self.spend(size_bytes as usize / 32)?;
        if let Some((start, global)) = self.memory.take_uninitialised_global(address) {
            self.initialise(start, global)?;
        }
        self.memory.check(address, size_bytes)
    }

    fn initialise(&mut self, address: u64, id: GlobalId) -> Step<()> {
        let (module, global) = (self.module, self.module.global(id));
        let variable = global.as_variable().ok_or(Halt::GaveUp)?;
        // Code outside the module can have changed it, so the optimiser cannot rely on its initializer.
        let is_open = !variable.is_constant
            && !matches!(global.linkage, Some(Linkage::Internal | Linkage::Private));
        let initial = variable.initializer.filter(|_| {
            !is_open || !self.world.changes_globals() || width(module, global.value_type).is_none()
        });
        let value = match initial {
            Some(initializer) => self.constant(initializer),
            None => self
                .world
                .global(module, module.global_name(id), global.value_type),
        };
        self.store(address, global.value_type, &value)
    }

    fn address_of(&mut self, id: GlobalId) -> Option<u64> {
        if let Some(&address) = self.globals.get(&id) {
            return Some(address);
        }
        let global = self.module.global(id);
        let size_bytes = match global.kind {
            _ if global.linkage == Some(Linkage::ExternWeak) => return None,
            GlobalKind::Function(_) => 0,
            GlobalKind::Variable(_) => self.module.layout_of(global.value_type)?.alloc_bytes,
            _ => return None,
        };
        let address = self.memory.allocate(size_bytes.into(), Some(id)).ok()?;
        self.globals.insert(id, address);
        Some(address)
    }
}

/// The types and offsets of an aggregate's members, if each has whole bytes of its own.
fn members(module: &Module, ty: TypeId, level: usize) -> Option<Vec<(TypeId, usize)>> {
    let count = member_count(module, ty).filter(|_| {
        level < MOST_LEVELS
            && module
                .layout_of(ty)
                .is_some_and(|layout| layout.store_bytes > 0)
    })?;
    if let Some(body) = module.struct_body(ty) {
        return Some(
            body.fields
                .iter()
                .copied()
                .zip(
                    module
                        .field_offsets(ty)?
                        .into_iter()
                        .map(|offset| offset as usize),
                )
                .collect(),
        );
    }
    let element = module.element_type(ty, 0)?;
    let layout = module.layout_of(element)?;
    let is_packed_tighter =
        matches!(module.ty(ty), Type::Vector { .. }) && layout.size_bits != layout.alloc_bytes * 8;
    (!is_packed_tighter).then(|| {
        (0..count)
            .map(|index| (element, index * layout.alloc_bytes as usize))
            .collect()
    })
}

fn encode(module: &Module, ty: TypeId, value: &Val, bytes: &mut [Byte], level: usize) {
    if let Some(width) = width(module, ty) {
        bytes
            .iter_mut()
            .take(width.div_ceil(8) as usize)
            .zip(0..)
            .for_each(|(byte, index)| *byte = Byte::of(value, index));
        return;
    }
    for (index, (member, offset)) in members(module, ty, level).into_iter().flatten().enumerate() {
        encode(
            module,
            member,
            &value.member(index),
            bytes.get_mut(offset..).unwrap_or_default(),
            level + 1,
        );
    }
}

fn decode(module: &Module, ty: TypeId, bytes: &[Byte], level: usize) -> Val {
    if let Some(width) = width(module, ty) {
        let own = bytes.iter().take(width.div_ceil(8) as usize).rev();
        let (bits, undefined) = own.fold((0, 0), |(bits, undefined), byte| {
            (
                bits << 8 | u128::from(byte.bits),
                undefined << 8 | u128::from(byte.undefined),
            )
        });
        return Val::masked(bits, undefined, width);
    }
    let member = |(member, offset): (TypeId, usize)| {
        decode(
            module,
            member,
            bytes.get(offset..).unwrap_or_default(),
            level + 1,
        )
    };
    members(module, ty, level).map_or(Val::Unknown, |members| {
        Val::Members(members.into_iter().map(member).collect())
    })
}
