//! The common instructions, with their result types worked out.

use super::{FunctionBuilder, SourceType};
use crate::{
    BinaryOp, BlockId, CallSite, CastOp, FloatPredicate, GlobalId, IntPredicate, Op, TypeId, Value,
};

impl FunctionBuilder<'_> {
    /// A constant of an integer type, wrapped to its width.
    pub fn integer(&mut self, ty: SourceType, value: i128) -> Value {
        let ty = self.builder.ir_type(ty);
        self.builder.module.integer(ty, value).into()
    }

    /// A constant of a type that is stored as `float` or `double`.
    pub fn float(&mut self, ty: SourceType, value: f64) -> Value {
        let ty = self.builder.ir_type(ty);
        self.builder.module.float(ty, value).into()
    }

    /// Arithmetic on two values of one type.
    pub fn binary(&mut self, op: BinaryOp, left: Value, right: Value) -> Value {
        self.instruction(Op::Binary(op), self.type_of(left), &[left, right])
            .into()
    }

    /// Compares two integers or two pointers, and gives an `i1`.
    pub fn compare(&mut self, predicate: IntPredicate, left: Value, right: Value) -> Value {
        self.instruction(Op::ICmp(predicate), TypeId::I1, &[left, right])
            .into()
    }

    /// Compares two floating-point numbers, and gives an `i1`.
    pub fn compare_floats(
        &mut self,
        predicate: FloatPredicate,
        left: Value,
        right: Value,
    ) -> Value {
        self.instruction(Op::FCmp(predicate), TypeId::I1, &[left, right])
            .into()
    }

    /// Converts `value` to the type `to`.
    pub fn cast(&mut self, op: CastOp, value: Value, to: SourceType) -> Value {
        self.instruction(Op::Cast(op), self.builder.ir_type(to), &[value])
            .into()
    }

    /// Calls a function of the module. The result of a `void` function must not be used.
    ///
    /// # Panics
    /// If `function` is not a function, or the arguments do not have its parameters' types.
    pub fn call(&mut self, function: GlobalId, arguments: &[Value]) -> Value {
        let module = &self.builder.module;
        let global = module.global(function);
        let (callee, ty) = (global
            .as_function()
            .zip(module.ty(global.value_type).as_function()))
        .expect("what is called is a function");
        let fixed = if ty.variadic {
            ty.parameters().len()
        } else {
            usize::MAX
        };
        let types: Vec<TypeId> = arguments
            .iter()
            .take(fixed)
            .map(|&value| self.type_of(value))
            .collect();
        assert_eq!(
            types,
            ty.parameters(),
            "arguments have the types of the parameters"
        );
        let (mut site, result) = (CallSite::new(global.value_type), ty.result);
        site.convention = callee.convention;

        let module = &mut self.builder.module;
        let op = Op::Call(module.add_call_site(site));
        let operands = [&[module.address_of(function).into()], arguments].concat();
        self.instruction(op, result, &operands).into()
    }

    /// Ends the block by going to `target`.
    pub fn jump(&mut self, target: BlockId) {
        self.instruction(Op::Br, TypeId::VOID, &[target.into()]);
    }

    /// Ends the block by going one of two ways on an `i1`.
    pub fn branch(&mut self, condition: Value, if_true: BlockId, if_false: BlockId) {
        self.instruction(
            Op::Br,
            TypeId::VOID,
            &[condition, if_true.into(), if_false.into()],
        );
    }

    /// Ends the block by returning.
    pub fn ret(&mut self, value: Option<Value>) {
        self.instruction(Op::Ret, TypeId::VOID, value.as_slice());
    }

    /// Ends a block whose end is never reached.
    pub fn unreachable(&mut self) {
        self.instruction(Op::Unreachable, TypeId::VOID, &[]);
    }

    /// The IR type of a value.
    pub fn type_of(&self, value: Value) -> TypeId {
        self.body.type_of(&self.builder.module, value)
    }
}
