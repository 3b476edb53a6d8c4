//! The instructions of exception handling.

use super::instruction::flagged;
use super::{Parsed, Parser};
use crate::{Flags, Inst, Op, TypeId};

impl Parser<'_> {
    pub(super) fn landing_pad(&mut self) -> Parsed<Inst> {
        let (ty, flags) = (self.ty()?, self.flags(Flags::CLEANUP));
        while self.eat_word("catch") || self.eat_word("filter") {
            self.operand()?;
        }
        Ok(flagged(Op::LandingPad, ty, flags))
    }

    pub(super) fn pad(&mut self, op: Op) -> Parsed<Inst> {
        self.token_after("within")?;
        self.list(*b"[]", |parser| parser.operand().map(drop))?;
        Ok(Inst::new(op, TypeId::TOKEN))
    }

    pub(super) fn catch_switch(&mut self) -> Parsed<Inst> {
        self.token_after("within")?;
        self.list(*b"[]", Self::target_block)?;
        Ok(Inst::new(
            Op::CatchSwitch {
                has_unwind_target: self.unwind_target()?,
            },
            TypeId::TOKEN,
        ))
    }

    pub(super) fn catch_return(&mut self) -> Parsed<Inst> {
        self.token_after("from")?;
        self.expect_word("to")?;
        self.target_block()?;
        Ok(Inst::new(Op::CatchRet, TypeId::VOID))
    }

    pub(super) fn cleanup_return(&mut self) -> Parsed<Inst> {
        self.token_after("from")?;
        self.unwind_target()?;
        Ok(Inst::new(Op::CleanupRet, TypeId::VOID))
    }

    fn token_after(&mut self, keyword: &str) -> Parsed<()> {
        self.expect_word(keyword)?;
        self.operand_of(TypeId::TOKEN)
    }

    /// `unwind label %name`, which gives true, or `unwind to caller`.
    fn unwind_target(&mut self) -> Parsed<bool> {
        self.expect_word("unwind")?;
        if self.eat_word("to") {
            return self.expect_word("caller").map(|()| false);
        }
        self.target_block().map(|()| true)
    }
}
