//! Where a function's pointers lead, and what it keeps there. Worked out on demand.

use dbgkeep_ir::{CastOp, Flags, InstId, Op, Type, TypeId, Value};
use hashbrown::{HashMap, HashSet};

use super::Function;

/// Real chains of casts and offsets are short. A longer one just yields a nearer base.
const MAX_STEPS: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Address {
    pub base: Value,
    pub offset_bytes: i64,
}

/// How the function treats the memory at one address.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Accesses {
    /// It loads or stores a pointer there, or an integer that it converts to or from one.
    pub holds_pointer: bool,
    /// An integer or floating-point type that it loads or stores there.
    pub number: Option<TypeId>,
    /// A struct type by which it indexes from there.
    pub shape: Option<TypeId>,
}

#[derive(Default)]
pub(super) struct Memory {
    accesses: HashMap<Address, Accesses>,
    /// The bases that are stored to outside the entry block.
    written_later: HashSet<Value>,
    used_across_blocks: HashSet<Value>,
    /// The integers that are made from a pointer or into one, and sums with them.
    addresses: HashSet<Value>,
}

impl Function<'_> {
    /// A pointer as a constant distance from the value that it was derived from.
    pub fn address(&self, pointer: Value) -> Address {
        self.strip(pointer, Flags::NONE)
    }

    /// Whether the back end gives a declare on `pointer` a place in the frame, which holds in the
    /// whole function. Any other declare must be carried from block to block.
    pub fn is_fixed_slot(&self, pointer: Value) -> bool {
        match self.strip(pointer, Flags::INBOUNDS).base {
            Value::Inst(inst) => self.body.is_static_alloca(inst),
            Value::Argument(argument) => ["byval", "inalloca", "preallocated"]
                .iter()
                .any(|name| self.argument_attribute(argument, name).is_some()),
            _ => false,
        }
    }

    /// The type of an alloca's elements, and the bytes of them all.
    pub fn slot(&self, value: Value) -> Option<(TypeId, u64)> {
        let inst = value.as_inst()?;
        let Op::Alloca { allocated, .. } = self.body[inst].op else {
            return None;
        };
        let count = match self.body.operands(inst).first() {
            Some(&count) => self.module.as_unsigned(count)?.try_into().ok()?,
            None => 1,
        };
        Some((
            allocated,
            self.module
                .layout_of(allocated)?
                .alloc_bytes
                .checked_mul(count)?,
        ))
    }

    /// The room that a value takes in memory.
    #[inline]
    pub fn size_bytes(&self, value: Value) -> Option<u64> {
        let ty = self.body.type_of(self.module, value);
        Some(self.module.layout_of(ty)?.alloc_bytes)
    }

    #[inline]
    pub fn is_pointer(&self, value: Value) -> bool {
        let ty = self.body.type_of(self.module, value);
        matches!(self.module.ty(ty), Type::Pointer { .. })
    }

    /// Whether the function makes this integer from a pointer, or a pointer from it.
    pub fn is_used_as_address(&self, number: Value) -> bool {
        self.memory().addresses.contains(&number)
    }

    /// Whether two variables have this value as their only operand.
    pub fn is_shared(&self, value: Value) -> bool {
        let shared = self.shared_operands.get_or_init(|| {
            let mut first_users = HashMap::new();
            let operands = (self.described.iter())
                .filter_map(|it| Some((it.record.single_value()?, it.instance())));
            let shared =
                operands.filter(|&(value, user)| *first_users.entry(value).or_insert(user) != user);
            shared.map(|(value, _)| value).collect()
        });
        shared.contains(&value)
    }

    /// The size of the smallest pointer that a debugger could be asked to follow.
    pub fn pointer_bits(&self) -> u64 {
        self.module.data_layout().pointer_bits(0)
    }

    /// Whether no value of this type can be an address: a float, or an integer that is too narrow.
    pub fn cannot_be_address(&self, ty: TypeId) -> bool {
        match *self.module.ty(ty) {
            Type::Integer { bits } => u64::from(bits) < self.pointer_bits(),
            Type::Float(_) => true,
            _ => false,
        }
    }

    pub fn accesses(&self, address: Address) -> Accesses {
        self.memory()
            .accesses
            .get(&address)
            .copied()
            .unwrap_or_default()
    }

    pub fn is_written_after_entry(&self, base: Value) -> bool {
        self.memory().written_later.contains(&base)
    }

    /// Whether the back end keeps `value` beyond its own block anyway. Only then can a record in
    /// another block use it without changing the code.
    pub fn is_used_across_blocks(&self, value: Value) -> bool {
        self.memory().used_across_blocks.contains(&value)
    }

    fn strip(&self, pointer: Value, required: Flags) -> Address {
        let mut address = Address {
            base: pointer,
            offset_bytes: 0,
        };
        for _ in 0..MAX_STEPS {
            let Some(inst) = address.base.as_inst() else {
                break;
            };
            let step = match self.body[inst].op {
                Op::Cast(CastOp::BitCast | CastOp::AddrSpaceCast) => Some(0),
                Op::GetElementPtr { .. } if self.body[inst].flags.contains(required) => {
                    let offset = self.body.gep_offset(self.module, inst);
                    offset
                        .filter(|it| it.scaled.is_empty())
                        .map(|it| it.constant_bytes)
                }
                _ => None,
            };
            let Some(bytes) = step else { break };
            address = Address {
                base: self.body.operands(inst)[0],
                offset_bytes: address.offset_bytes.wrapping_add(bytes),
            };
        }
        address
    }

    fn memory(&self) -> &Memory {
        self.memory.get_or_init(|| {
            let mut memory = Memory::default();
            for inst in self.body.insts() {
                self.note_access(inst, &mut memory);
                let operands = self.body.operands(inst);
                memory.addresses.extend(match self.body[inst].op {
                    Op::Cast(CastOp::IntToPtr) => operands.first().copied(),
                    Op::Cast(CastOp::PtrToInt) => Some(inst.into()),
                    Op::Binary(_) if operands.iter().any(|it| memory.addresses.contains(it)) => {
                        Some(inst.into())
                    }
                    _ => None,
                });
                let is_foreign = |value: &&Value| match **value {
                    Value::Inst(of) => self.body.block_of(of) != self.body.block_of(inst),
                    Value::Argument(_) => self.body.entry_block() != self.body.block_of(inst),
                    _ => false,
                };
                memory
                    .used_across_blocks
                    .extend(self.body.operands(inst).iter().filter(is_foreign));
            }
            memory
        })
    }

    fn note_access(&self, inst: InstId, memory: &mut Memory) {
        let (body, module) = (self.body, self.module);
        let op_of = |value: Value| {
            value
                .as_inst()
                .map(|inst| (body[inst].op, body.operands(inst)))
        };
        let (pointer, ty) = match (body[inst].op, body.operands(inst)) {
            (Op::Load(_), &[pointer]) => (pointer, body[inst].ty),
            (Op::Store(_), &[value, pointer]) => {
                if body.block_of(inst) != body.entry_block() {
                    memory.written_later.insert(self.address(pointer).base);
                }
                match op_of(value) {
                    Some((Op::Cast(CastOp::PtrToInt), _)) => (pointer, TypeId::PTR),
                    _ => (pointer, body.type_of(module, value)),
                }
            }
            (Op::Cast(CastOp::IntToPtr), &[number]) => match op_of(number) {
                Some((Op::Load(_), &[pointer])) => (pointer, TypeId::PTR),
                _ => return,
            },
            (Op::GetElementPtr { source }, &[pointer, ..])
                if module.struct_body(source).is_some() =>
            {
                memory
                    .accesses
                    .entry(self.address(pointer))
                    .or_default()
                    .shape = Some(source);
                return;
            }
            _ => return,
        };
        let accesses = memory.accesses.entry(self.address(pointer)).or_default();
        match module.ty(self.first_scalar(ty)) {
            Type::Pointer { .. } => accesses.holds_pointer = true,
            Type::Integer { .. } | Type::Float(_) => accesses.number = Some(self.first_scalar(ty)),
            _ => {}
        }
    }

    /// What a value of type `ty` begins with.
    pub fn first_scalar(&self, ty: TypeId) -> TypeId {
        let inwards = std::iter::successors(Some(ty), |&ty| self.module.element_type(ty, 0));
        inwards.take(MAX_STEPS).last().unwrap_or(ty)
    }
}
