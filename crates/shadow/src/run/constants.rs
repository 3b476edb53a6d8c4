//! Constants, and the addresses of globals.
//!
//! A global that the linked file has is read there. A constant that it has no symbol for gets a
//! synthetic address. A variable that the optimiser removed or reshaped gets a *mirror*: an object that
//! has what the source stores in it until the next call, and then what can still be known.

use std::rc::Rc;

use dbgkeep_diff::compute::{Val, member_count};
use dbgkeep_dwarf::DefinitionKind;
use dbgkeep_ir::{ConstId, ConstantKind, FloatNotation, GlobalId, Module, Op, TypeId};

use super::arena::Byte;
use super::state::Run;
use super::values::{decode, encode, members, size_of_type};
use super::world::World;
use crate::reasons::Gap;
use crate::source::{Unit, Writes, label_value};

/// A constant that is nested deeper, through its members or their addresses, is unknown there.
const MAX_DEPTH: usize = 48;

impl Run {
    pub(super) fn constant(&mut self, world: &World, unit: &Rc<Unit>, constant: ConstId) -> Val {
        self.constant_within(world, unit, constant, MAX_DEPTH)
    }

    pub fn global(&mut self, world: &World, unit: &Rc<Unit>, global: GlobalId) -> Option<u64> {
        self.global_within(world, unit, global, MAX_DEPTH)
    }

    /// Any call may have changed the globals that have mirrors.
    pub(super) fn refresh_mirrors(&mut self, world: &World) {
        for (unit, global, address) in self.mirrors.clone() {
            self.refresh_mirror(world, &unit, global, address);
        }
    }

    fn constant_within(
        &mut self,
        world: &World,
        unit: &Rc<Unit>,
        id: ConstId,
        depth: usize,
    ) -> Val {
        let (module, Some(depth)) = (&*unit.module, depth.checked_sub(1)) else {
            return Val::Unknown;
        };
        let (ty, mut inner) = (module.constant(id).ty, |it| {
            self.constant_within(world, unit, it, depth)
        });
        match &module.constant(id).kind {
            ConstantKind::Integer(bits) => Val::of(*bits),
            ConstantKind::Null => Val::of(0),
            ConstantKind::Zero => decode(module, ty, &vec![Byte::of(0); size_of_type(module, ty)]),
            ConstantKind::Float {
                notation: FloatNotation::Decimal | FloatNotation::Double,
                bits,
            } => match ty {
                TypeId::FLOAT => Val::of((f64::from_bits(*bits as u64) as f32).to_bits().into()),
                TypeId::DOUBLE => Val::of(*bits),
                _ => Val::Unknown,
            },
            ConstantKind::Bytes(text) => Val::Members(
                module
                    .text(*text)
                    .iter()
                    .map(|&it| Val::of(it.into()))
                    .collect(),
            ),
            ConstantKind::Aggregate(all) => Val::Members(all.iter().map(|&it| inner(it)).collect()),
            ConstantKind::Splat(lane) => {
                Val::Members(vec![inner(*lane); member_count(module, ty).unwrap_or(0)].into())
            }
            ConstantKind::Global(global)
            | ConstantKind::DsoLocalEquivalent(global)
            | ConstantKind::NoCfi(global) => self
                .global_within(world, unit, *global, depth)
                .map(u128::from)
                .into(),
            ConstantKind::BlockAddress { function, label } => (module
                .body(*function)
                .and_then(|it| it.labelled_block(*label)))
            .map(label_value)
            .into(),
            ConstantKind::Expression(expression) => {
                let typed = expression
                    .operands
                    .iter()
                    .map(|&it| (module.constant(it).ty, inner(it)));
                let mut operands: Vec<_> = typed.collect();
                let flags = dbgkeep_ir::Flags::NONE;
                match expression.op {
                    op @ Op::GetElementPtr { .. } => {
                        dbgkeep_diff::compute::operation(module, op, flags, ty, &operands)
                    }
                    op => self
                        .compute(world, module, op, flags, ty, &mut operands)
                        .ok(),
                }
                .unwrap_or(Val::Unknown)
            }
            _ => Val::Unknown,
        }
    }

    fn global_within(
        &mut self,
        world: &World,
        unit: &Rc<Unit>,
        id: GlobalId,
        depth: usize,
    ) -> Option<u64> {
        if let Some(&known) = world.shared.globals.borrow().get(&(unit.number, id)) {
            return Some(known);
        }
        let is_same = |it: &&(Rc<Unit>, GlobalId, u64)| (it.0.number, it.1) == (unit.number, id);
        if let Some(mirror) = self.mirrors.iter().find(is_same) {
            return Some(mirror.2);
        }
        let (module, id) = (&*unit.module, unit.resolve(id));
        let (global, name) = (module.global(id), unit.name_of(id));
        let layout = module
            .layout_of(global.value_type)
            .filter(|_| global.as_function().is_none());
        let (size_bytes, align_bytes) =
            layout.map_or((0, 1), |it| (it.alloc_bytes, it.align.bytes()));
        let initializer = global.as_variable().and_then(|it| it.initializer);
        let is_private = unit.private_to(id).is_some();
        let is_constant = global.as_variable().is_none_or(|it| it.is_constant);
        let definition = world
            .binary
            .symbols
            .definition(name, unit.private_to(id))
            .filter(|it| {
                // A byte that takes only two values may now hold 0 and 1 for them.
                let is_flag = || match unit.writes_to(id) {
                    Writes::One(value) => {
                        module.as_unsigned(value) != Some(1) || !is_zero(module, initializer)
                    }
                    _ => unit.is_imported(id) && !unit.is_boolean(id),
                };
                let is_reshaped =
                    it.size_bytes != size_bytes || size_bytes == 1 && !is_constant && is_flag();
                it.kind == DefinitionKind::Function
                    || !(is_private && is_reshaped || has_labels(module, initializer))
            });
        let imported = || {
            let (slot, mut word) = (world.binary.symbols.import_slot(name)?, [0; 8]);
            (!is_private
                && global.thread_local.is_none()
                && world
                    .machine
                    .read_memory(slot.wrapping_add(world.load_bias), &mut word))
            .then_some(u64::from_le_bytes(word))
        };
        let address = match definition {
            Some(it) if it.kind == DefinitionKind::ThreadLocal => {
                return Some(world.machine.thread_local_block(world.load_bias)? + it.address);
            }
            // A library's variable may have been copied into the executable.
            Some(it)
                if it.kind == DefinitionKind::Data
                    && let Some(address) = imported() =>
            {
                address
            }
            Some(it) => it.address.wrapping_add(world.load_bias),
            None if global.as_function().is_some() && module.body(id).is_some() => {
                let address = world
                    .shared
                    .constants
                    .borrow_mut()
                    .allocate(0, 1, Byte::UNKNOWN)?;
                world
                    .shared
                    .functions
                    .borrow_mut()
                    .insert(address, (Rc::clone(unit), id));
                address
            }
            None if initializer.is_none() => match imported() {
                Some(address) => address,
                None => {
                    self.unknown(|| Gap::Global(name.to_owned()));
                    return None;
                }
            },
            None if is_constant || is_private && unit.writes_to(id) == Writes::Nothing => {
                let constants = &world.shared.constants;
                let address =
                    constants
                        .borrow_mut()
                        .allocate(size_bytes, align_bytes, Byte::UNKNOWN)?;
                // It may hold its own address.
                world
                    .shared
                    .globals
                    .borrow_mut()
                    .insert((unit.number, id), address);
                let mut bytes = vec![Byte::UNASSIGNED; size_bytes as usize];
                self.lay_out(world, unit, initializer?, &mut bytes, depth);
                constants
                    .borrow_mut()
                    .get_mut(address, bytes.len())?
                    .copy_from_slice(&bytes);
                address
            }
            // A constant is shared by all runs, and a mirror is not.
            None if depth + 2 < MAX_DEPTH => return None,
            None => {
                let address = self
                    .memory
                    .heap
                    .allocate(size_bytes, align_bytes, Byte::UNKNOWN)?;
                self.mirrors.push((Rc::clone(unit), id, address));
                self.refresh_mirror(world, unit, id, address);
                return Some(address);
            }
        };
        world
            .shared
            .globals
            .borrow_mut()
            .insert((unit.number, id), address);
        Some(address)
    }

    fn refresh_mirror(&mut self, world: &World, unit: &Rc<Unit>, id: GlobalId, address: u64) {
        let (module, name) = (&*unit.module, unit.name_of(id));
        let chosen = || {
            let flag = world
                .binary
                .symbols
                .definition(name, unit.private_to(id))
                .filter(|it| it.size_bytes == 1)?;
            let (Writes::One(stored), mut byte) = (unit.writes_to(id), [0]) else {
                return None;
            };
            world
                .machine
                .read_memory(flag.address.wrapping_add(world.load_bias), &mut byte)
                .then_some(())?;
            if byte == [0] {
                module.global(id).as_variable()?.initializer
            } else {
                Some(stored)
            }
        };
        let mut bytes = vec![Byte::UNKNOWN; size_of_type(module, module.global(id).value_type)];
        match chosen() {
            Some(value) => self.lay_out(world, unit, value, &mut bytes, 2),
            None => drop(self.unknown(|| Gap::Global(name.to_owned()))),
        }
        self.memory.write(world, address, &bytes).ok();
    }

    /// Writes a constant's bytes at the start of `into`.
    fn lay_out(
        &mut self,
        world: &World,
        unit: &Rc<Unit>,
        id: ConstId,
        into: &mut [Byte],
        depth: usize,
    ) {
        let (module, Some(depth)) = (&*unit.module, depth.checked_sub(3)) else {
            let ty = unit.module.constant(id).ty;
            let value = self.constant_within(world, unit, id, depth.min(1));
            return encode(
                &unit.module,
                ty,
                &value,
                &mut into[..size_of_type(&unit.module, ty)],
            );
        };
        let ty = module.constant(id).ty;
        let Some(into) = into.get_mut(..size_of_type(module, ty)) else {
            return;
        };
        match &module.constant(id).kind {
            ConstantKind::Undef | ConstantKind::Poison => {}
            ConstantKind::Zero => into.fill(Byte::of(0)),
            ConstantKind::Bytes(text) => (into.iter_mut().zip(module.text(*text)))
                .for_each(|(to, &from)| *to = Byte::of(from)),
            ConstantKind::Aggregate(all) => {
                for (&member, (_, offset)) in
                    all.iter().zip(members(module, ty).unwrap_or_default())
                {
                    self.lay_out(world, unit, member, &mut into[offset..], depth + 2);
                }
            }
            _ => {
                into.fill(Byte::UNKNOWN);
                encode(
                    module,
                    ty,
                    &self.constant_within(world, unit, id, depth),
                    into,
                );
            }
        }
    }
}

fn is_zero(module: &Module, constant: Option<ConstId>) -> bool {
    constant.and_then(|it| module.as_unsigned(it)) == Some(0)
}

/// A table for a computed `goto`. The program's own has the code's labels, and not the source's.
fn has_labels(module: &Module, constant: Option<ConstId>) -> bool {
    let is_label =
        |&it: &ConstId| matches!(module.constant(it).kind, ConstantKind::BlockAddress { .. });
    matches!(constant.map(|it| &module.constant(it).kind), Some(ConstantKind::Aggregate(all)) if all.iter().any(is_label))
}
