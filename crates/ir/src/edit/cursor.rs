//! Inserts new instructions and records, one after another.

use super::position::Gap;
use super::{Editor, Position};
use crate::{
    Access, Align, BinaryOp, BlockId, CallSite, CastOp, Flags, GlobalId, InstId, IntPredicate,
    MdId, Op, Record, RecordId, Type, TypeId, Value,
};

/// A place for new code: what is inserted through it comes out in the order of insertion.
pub struct Cursor<'c, 'a> {
    editor: &'c mut Editor<'a>,
    gap: Gap,
    location: Option<MdId>,
}

impl<'a> Editor<'a> {
    /// A cursor whose instructions go to `position` and get the `DILocation` `location`.
    #[track_caller]
    pub fn at(&mut self, position: Position, location: impl Into<Option<MdId>>) -> Cursor<'_, 'a> {
        Cursor {
            gap: self.gap(position),
            location: location.into(),
            editor: self,
        }
    }

    /// A cursor for code that takes the place of `inst`: behind its records, with its location.
    #[track_caller]
    pub fn in_place_of(&mut self, inst: InstId) -> Cursor<'_, 'a> {
        self.at(Position::AfterRecords(inst), self[inst].location)
    }

    /// Adds a debug record at `position`.
    #[track_caller]
    pub fn insert_record(&mut self, position: Position, record: Record) -> RecordId {
        self.at(position, None).record(record)
    }
}

impl<'a> Cursor<'_, 'a> {
    /// The editor, for constants, names and flags. What the cursor stands in front of must stay.
    pub fn editor(&mut self) -> &mut Editor<'a> {
        self.editor
    }

    /// Changes the location that later instructions get.
    pub fn set_location(&mut self, location: impl Into<Option<MdId>>) {
        self.location = location.into();
    }

    /// Inserts any instruction, with the operands that [`Op`] lists and a result of type `ty`.
    pub fn insert(&mut self, op: Op, ty: TypeId, operands: &[Value]) -> InstId {
        let inst = self.editor.body.create_inst(op, ty, operands);
        self.editor.body[inst].location = self.location;
        self.editor.put(inst.into(), self.gap);
        inst
    }

    /// Adds a debug record, which keeps the location that it has.
    pub fn record(&mut self, record: Record) -> RecordId {
        let record = self.editor.body.create_record(record);
        self.editor.put(record.into(), self.gap);
        record
    }

    /// Here and below, an alignment of `None` is the type's own.
    pub fn alloca(&mut self, allocated: TypeId, align: impl Into<Option<Align>>) -> InstId {
        let module = &mut *self.editor.module;
        let ty = module.pointer_to(allocated, module.data_layout().alloca_address_space());
        let align = align.into();
        self.insert(Op::Alloca { allocated, align }, ty, &[])
    }

    /// A plain `load`: neither atomic nor volatile.
    pub fn load(
        &mut self,
        ty: TypeId,
        pointer: impl Into<Value>,
        align: impl Into<Option<Align>>,
    ) -> InstId {
        self.insert(Op::Load(Access::aligned(align)), ty, &[pointer.into()])
    }

    /// A plain `store`: neither atomic nor volatile.
    pub fn store(
        &mut self,
        value: impl Into<Value>,
        pointer: impl Into<Value>,
        align: impl Into<Option<Align>>,
    ) -> InstId {
        let operands = [value.into(), pointer.into()];
        self.insert(Op::Store(Access::aligned(align)), TypeId::VOID, &operands)
    }

    /// Arithmetic on two values of one type, without flags.
    pub fn binary(
        &mut self,
        op: BinaryOp,
        left: impl Into<Value>,
        right: impl Into<Value>,
    ) -> InstId {
        let operands = [left.into(), right.into()];
        self.insert(Op::Binary(op), self.editor.type_of(operands[0]), &operands)
    }

    /// Converts `value` to the type `ty`.
    pub fn cast(&mut self, op: CastOp, value: impl Into<Value>, ty: TypeId) -> InstId {
        self.insert(Op::Cast(op), ty, &[value.into()])
    }

    /// Compares integers or pointers. Vectors give a vector of `i1`.
    pub fn icmp(
        &mut self,
        predicate: IntPredicate,
        left: impl Into<Value>,
        right: impl Into<Value>,
    ) -> InstId {
        let operands = [left.into(), right.into()];
        let mut ty = self
            .editor
            .module
            .ty(self.editor.type_of(operands[0]))
            .clone();
        match &mut ty {
            Type::Vector { element, .. } => *element = TypeId::I1,
            scalar => *scalar = Type::Integer { bits: 1 },
        }
        let ty = self.editor.module.add_type(ty);
        self.insert(Op::ICmp(predicate), ty, &operands)
    }

    /// Chooses between two values of one type.
    pub fn select(
        &mut self,
        condition: impl Into<Value>,
        if_true: impl Into<Value>,
        if_false: impl Into<Value>,
    ) -> InstId {
        let operands = [condition.into(), if_true.into(), if_false.into()];
        self.insert(Op::Select, self.editor.type_of(operands[1]), &operands)
    }

    /// `getelementptr inbounds`, with scalar indices.
    pub fn gep(&mut self, source: TypeId, pointer: impl Into<Value>, indices: &[Value]) -> InstId {
        let pointer = pointer.into();
        let module = self.editor.module();
        let space = module.ty(self.editor.type_of(pointer)).address_space();
        let pointee = indices.iter().skip(1).try_fold(source, |ty, &index| {
            module.element_type(ty, module.as_unsigned(index).unwrap_or(0) as u64)
        });
        let ty = (self.editor.module).pointer_to(pointee.unwrap_or(source), space.unwrap_or(0));
        let operands = [&[pointer], indices].concat();
        let gep = self.insert(Op::GetElementPtr { source }, ty, &operands);
        self.editor.body[gep].flags = Flags::INBOUNDS;
        gep
    }

    /// The address of a `pointee` that lies `offset_bytes` past `pointer`, in the same object.
    /// It adds the casts that typed pointers need, and nothing that is not needed.
    pub fn offset_pointer(
        &mut self,
        pointer: impl Into<Value>,
        offset_bytes: i64,
        pointee: TypeId,
    ) -> Value {
        let mut pointer = pointer.into();
        if offset_bytes != 0 {
            let bytes = self.pointer_cast(pointer, TypeId::I8);
            let offset = self.editor.integer(TypeId::I64, offset_bytes.into());
            pointer = self.gep(TypeId::I8, bytes, &[offset]).into();
        }
        self.pointer_cast(pointer, pointee)
    }

    /// A direct call, in the callee's calling convention.
    ///
    /// # Panics
    /// If `function` is not a function.
    #[track_caller]
    pub fn call(&mut self, function: GlobalId, arguments: &[Value]) -> InstId {
        let module = &mut *self.editor.module;
        let global = module.global(function);
        let (callee, signature) = (global.as_function())
            .zip(module.ty(global.value_type).as_function())
            .expect("only a function can be called");
        let result = signature.result;
        let mut site = CallSite::new(global.value_type);
        site.convention = callee.convention;
        let op = Op::Call(module.add_call_site(site));
        let operands = [&[module.address_of(function).into()], arguments].concat();
        self.insert(op, result, &operands)
    }

    /// A `phi`, with one entry for each edge into the block.
    pub fn phi(&mut self, ty: TypeId, incoming: &[(Value, BlockId)]) -> InstId {
        let entries = incoming.iter().flat_map(|entry| [entry.0, entry.1.into()]);
        self.insert(Op::Phi, ty, &entries.collect::<Vec<_>>())
    }

    /// An unconditional branch. It adds no entry to the target's phis.
    pub fn br(&mut self, target: BlockId) -> InstId {
        self.insert(Op::Br, TypeId::VOID, &[target.into()])
    }

    /// A conditional branch. It adds no entry to the targets' phis.
    pub fn br_if(
        &mut self,
        condition: impl Into<Value>,
        if_true: BlockId,
        if_false: BlockId,
    ) -> InstId {
        let operands = [condition.into(), if_true.into(), if_false.into()];
        self.insert(Op::Br, TypeId::VOID, &operands)
    }

    /// A `switch` on constant `cases`. It adds no entry to the targets' phis.
    pub fn switch(
        &mut self,
        value: impl Into<Value>,
        default: BlockId,
        cases: &[(Value, BlockId)],
    ) -> InstId {
        let mut operands = vec![value.into(), default.into()];
        operands.extend(cases.iter().flat_map(|case| [case.0, case.1.into()]));
        self.insert(Op::Switch, TypeId::VOID, &operands)
    }

    /// Returns `value`.
    pub fn ret(&mut self, value: impl Into<Value>) -> InstId {
        self.insert(Op::Ret, TypeId::VOID, &[value.into()])
    }

    /// Returns from a `void` function.
    pub fn ret_void(&mut self) -> InstId {
        self.insert(Op::Ret, TypeId::VOID, &[])
    }

    /// Ends a block whose end is never reached.
    pub fn unreachable(&mut self) -> InstId {
        self.insert(Op::Unreachable, TypeId::VOID, &[])
    }

    fn pointer_cast(&mut self, pointer: Value, pointee: TypeId) -> Value {
        let from = self.editor.type_of(pointer);
        let space = self.editor.module.ty(from).address_space().unwrap_or(0);
        let to = self.editor.module.pointer_to(pointee, space);
        if from == to {
            return pointer;
        }
        self.cast(CastOp::BitCast, pointer, to).into()
    }
}
