//! Instructions. Operands go straight into the body's pool, in the order that [`Op`] gives.

use super::{Fault, Parsed, Parser};
use crate::span::Span;
use crate::{
    BinaryOp, CastOp, Flags, FloatPredicate, Inst, IntPredicate, MdId, Op, Symbol, Type, TypeId,
    Value,
};

/// The opcodes that constants can have too, with placeholders for a predicate or a source type.
#[inline]
pub(super) fn simple_op(word: &[u8]) -> Option<Op> {
    Some(match word {
        b"getelementptr" => Op::GetElementPtr {
            source: TypeId::VOID,
        },
        b"icmp" => Op::ICmp(IntPredicate::Eq),
        b"fcmp" => Op::FCmp(FloatPredicate::False),
        b"select" => Op::Select,
        b"fneg" => Op::FNeg,
        b"extractvalue" => Op::ExtractValue,
        b"insertvalue" => Op::InsertValue,
        b"extractelement" => Op::ExtractElement,
        b"insertelement" => Op::InsertElement,
        b"shufflevector" => Op::ShuffleVector,
        _ => {
            return BinaryOp::from_keyword(word)
                .map(Op::Binary)
                .or_else(|| CastOp::from_keyword(word).map(Op::Cast));
        }
    })
}

#[inline]
pub(super) fn allowed_flags(op: Op) -> Flags {
    use BinaryOp::*;
    match op {
        Op::Binary(Add | Sub | Mul | Shl) | Op::Cast(CastOp::Trunc) => Flags::NUW | Flags::NSW,
        Op::Binary(UDiv | SDiv | LShr | AShr) => Flags::EXACT,
        Op::Binary(Or) => Flags::DISJOINT,
        Op::Binary(FAdd | FSub | FMul | FDiv | FRem)
        | Op::Cast(CastOp::FpTrunc | CastOp::FpExt) => Flags::FAST,
        Op::FNeg | Op::FCmp(_) | Op::Select | Op::Phi => Flags::FAST,
        Op::Cast(CastOp::ZExt | CastOp::UiToFp) => Flags::NON_NEGATIVE,
        Op::ICmp(_) => Flags::SAME_SIGN,
        Op::GetElementPtr { .. } => Flags::INBOUNDS | Flags::NUSW | Flags::NUW,
        _ => Flags::NONE,
    }
}

pub(super) fn flagged(op: Op, ty: TypeId, flags: Flags) -> Inst {
    let mut inst = Inst::new(op, ty);
    inst.flags = flags;
    inst
}

impl Parser<'_> {
    #[inline]
    pub(super) fn instruction(&mut self) -> Parsed<Inst> {
        let first_operand = self.body.operands.len();
        let mut inst = self.operation()?;
        inst.operands = Span::new(first_operand..self.body.operands.len());
        let first_attachment = self.body.attachments.len();
        inst.location = self.attachments()?;
        inst.attachments = Span::new(first_attachment..self.body.attachments.len());
        Ok(inst)
    }

    /// Returns the `!dbg`, and puts the others into the body's pool.
    #[inline]
    pub(super) fn attachments(&mut self) -> Parsed<Option<MdId>> {
        let mut location = self.printed_node(b", !dbg !");
        while self.eat(b',') {
            match self.attachment()? {
                attachment if attachment.kind == Symbol::DBG => location = Some(attachment.node),
                attachment => self.body.attachments.push(attachment),
            }
        }
        Ok(location)
    }

    #[inline]
    fn operation(&mut self) -> Parsed<Inst> {
        let word = self.keyword();
        let parse: fn(&mut Self) -> Parsed<Inst> = match word {
            b"call" | b"tail" | b"musttail" | b"notail" | b"invoke" | b"callbr" => {
                return self.call();
            }
            b"load" => Self::load,
            b"store" => Self::store,
            b"alloca" => Self::alloca,
            b"fence" => Self::fence,
            b"cmpxchg" => Self::compare_exchange,
            b"atomicrmw" => Self::atomic_update,
            b"phi" => Self::phi,
            b"freeze" => |parser| parser.operand().map(|ty| Inst::new(Op::Freeze, ty)),
            b"va_arg" => Self::variadic_argument,
            b"br" => Self::branch,
            b"ret" => Self::ret,
            b"switch" => Self::switch,
            b"indirectbr" => Self::indirect_branch,
            b"unreachable" => |_| Ok(Inst::new(Op::Unreachable, TypeId::VOID)),
            b"resume" => |parser| {
                parser
                    .operand()
                    .map(|_| Inst::new(Op::Resume, TypeId::VOID))
            },
            b"landingpad" => Self::landing_pad,
            b"catchpad" => |parser| parser.pad(Op::CatchPad),
            b"cleanuppad" => |parser| parser.pad(Op::CleanupPad),
            b"catchswitch" => Self::catch_switch,
            b"catchret" => Self::catch_return,
            b"cleanupret" => Self::cleanup_return,
            _ => {
                let op = simple_op(word).ok_or_else(|| self.expected_instruction())?;
                self.advance(word.len());
                return self.computation(op);
            }
        };
        self.advance(word.len());
        parse(self)
    }

    fn expected_instruction(&self) -> Fault {
        if self.peek() == b'}' || self.is_at_label() {
            return self.fault("the block before this has no terminator, such as `ret` or `br`");
        }
        self.expected("an instruction")
    }

    /// Reads a type and a value, and returns the type.
    #[inline]
    pub(super) fn operand(&mut self) -> Parsed<TypeId> {
        let ty = self.ty()?;
        self.operand_of(ty)?;
        Ok(ty)
    }

    #[inline]
    pub(super) fn next_operand(&mut self) -> Parsed<TypeId> {
        self.expect(b',')?;
        self.operand()
    }

    #[inline]
    pub(super) fn operand_of(&mut self, ty: TypeId) -> Parsed<()> {
        let value = self.value(ty)?;
        self.body.operands.push(value);
        Ok(())
    }

    /// `label %name`.
    #[inline]
    pub(super) fn target_block(&mut self) -> Parsed<()> {
        self.expect_word("label")?;
        self.operand_of(TypeId::LABEL)
    }

    fn next_target_block(&mut self) -> Parsed<()> {
        self.expect(b',')?;
        self.target_block()
    }

    #[inline]
    pub(super) fn with_predicate(&mut self, op: Op) -> Parsed<Op> {
        match op {
            Op::ICmp(_) => self
                .expect_keyword(IntPredicate::from_keyword, "a predicate such as `eq`")
                .map(Op::ICmp),
            Op::FCmp(_) => self
                .expect_keyword(FloatPredicate::from_keyword, "a predicate such as `oeq`")
                .map(Op::FCmp),
            _ => Ok(op),
        }
    }

    fn computation(&mut self, op: Op) -> Parsed<Inst> {
        let flags = self.flags(allowed_flags(op));
        let mut op = self.with_predicate(op)?;
        if let Op::GetElementPtr { source } = &mut op {
            *source = self.ty()?;
            self.expect(b',')?;
        }
        let (start, first) = (self.at, self.operand()?);
        let unfit = |what: &str| Fault::new(start, format!("`{}` needs {what} here", op.keyword()));
        let ty = match op {
            Op::Binary(_) | Op::ICmp(_) | Op::FCmp(_) => {
                self.expect(b',')?;
                self.operand_of(first)?;
                if let Op::Binary(_) = op {
                    first
                } else {
                    self.shaped_like(first, TypeId::I1)
                }
            }
            Op::Cast(_) => self.expect_word("to").and_then(|()| self.ty())?,
            Op::GetElementPtr { .. } => self
                .address_indices(first)?
                .ok_or_else(|| unfit("a pointer"))?,
            Op::ExtractValue => self.aggregate_indices(first)?,
            Op::InsertValue => self
                .next_operand()
                .and_then(|_| self.aggregate_indices(first))
                .map(|_| first)?,
            Op::ExtractElement => self
                .next_operand()
                .map(|_| self.module.scalar_type(first))?,
            Op::Select | Op::InsertElement | Op::ShuffleVector => {
                let (second, third) = (self.next_operand()?, self.next_operand()?);
                match op {
                    Op::Select => second,
                    Op::InsertElement => first,
                    _ => self.shaped_like(third, self.module.scalar_type(first)),
                }
            }
            _ => first,
        };
        Ok(flagged(op, ty, flags))
    }

    /// `element`, or a vector of it if `shape` is a vector.
    #[inline]
    fn shaped_like(&mut self, shape: TypeId, element: TypeId) -> TypeId {
        match *self.module.ty(shape) {
            Type::Vector {
                length, scalable, ..
            } => self.module.add_type(Type::Vector {
                length,
                element,
                scalable,
            }),
            _ => element,
        }
    }

    /// The indices of a `getelementptr` on `base`, and its result's type.
    fn address_indices(&mut self, base: TypeId) -> Parsed<Option<TypeId>> {
        let mut shape = base;
        while self.eat_operand_comma() {
            let index = self.operand()?;
            if let Type::Vector { .. } = self.module.ty(index) {
                shape = index;
            }
        }
        let pointer = self.module.scalar_type(base);
        Ok(self
            .module
            .ty(pointer)
            .address_space()
            .map(|_| self.shaped_like(shape, pointer)))
    }

    /// The indices into `aggregate`, and the type that they lead to.
    fn aggregate_indices(&mut self, aggregate: TypeId) -> Parsed<TypeId> {
        self.expect(b',')?;
        let mut ty = aggregate;
        loop {
            let (start, index) = (self.at, self.unsigned(32)?);
            let member = self.module.element_type(ty, index);
            ty = member.ok_or_else(|| {
                Fault::new(
                    start,
                    format!("`{}` has no member {index}", self.type_text(ty)),
                )
            })?;
            let index = self.module.integer(TypeId::I32, index.into());
            self.body.operands.push(Value::Constant(index));
            if !self.eat_operand_comma() {
                return Ok(ty);
            }
        }
    }

    fn phi(&mut self) -> Parsed<Inst> {
        let (flags, ty) = (self.flags(allowed_flags(Op::Phi)), self.ty()?);
        let mut has_more = self.peek() == b'[';
        while has_more {
            self.expect(b'[')?;
            self.operand_of(ty)?;
            self.expect(b',')?;
            self.operand_of(TypeId::LABEL)?;
            self.expect(b']')?;
            has_more = self.eat_operand_comma();
        }
        Ok(flagged(Op::Phi, ty, flags))
    }

    fn variadic_argument(&mut self) -> Parsed<Inst> {
        self.operand()?;
        self.expect(b',')?;
        Ok(Inst::new(Op::VaArg, self.ty()?))
    }

    fn branch(&mut self) -> Parsed<Inst> {
        let (start, first) = (self.at, self.operand()?);
        if first != TypeId::LABEL {
            self.expect_type(start, first, TypeId::I1)?;
            self.next_target_block()?;
            self.next_target_block()?;
        }
        Ok(Inst::new(Op::Br, TypeId::VOID))
    }

    fn ret(&mut self) -> Parsed<Inst> {
        let ty = self.ty()?;
        if ty != TypeId::VOID {
            self.operand_of(ty)?;
        }
        Ok(Inst::new(Op::Ret, TypeId::VOID))
    }

    fn switch(&mut self) -> Parsed<Inst> {
        let ty = self.operand()?;
        self.next_target_block()?;
        self.expect(b'[')?;
        while !self.eat(b']') {
            let (start, case) = (self.at, self.operand()?);
            self.expect_type(start, case, ty)?;
            self.next_target_block()?;
        }
        Ok(Inst::new(Op::Switch, TypeId::VOID))
    }

    fn indirect_branch(&mut self) -> Parsed<Inst> {
        self.operand()?;
        self.expect(b',')?;
        self.list(*b"[]", Self::target_block)?;
        Ok(Inst::new(Op::IndirectBr, TypeId::VOID))
    }
}
