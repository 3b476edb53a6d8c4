//! The instructions that reserve and access memory.

use super::instruction::flagged;
use super::{Parsed, Parser};
use crate::{Access, Align, AtomicOp, Flags, Inst, Op, Ordering, StructBody, Type, TypeId};

impl Parser<'_> {
    pub(super) fn alloca(&mut self) -> Parsed<Inst> {
        let (flags, allocated) = (self.flags(Flags::INALLOCA | Flags::SWIFT_ERROR), self.ty()?);
        let (mut align, mut address_space, mut has_count) = (None, None, false);
        while self.eat_operand_comma() {
            if self.eat_word("align") {
                align = Some(self.alignment()?);
            } else if has_count || self.is_at_word("addrspace") {
                address_space = Some(
                    self.address_space()?
                        .ok_or_else(|| self.expected("`align` or `addrspace`"))?,
                );
            } else {
                self.operand()?;
                has_count = true;
            }
        }
        let ty = self
            .module
            .pointer_to(allocated, address_space.unwrap_or(0));
        Ok(flagged(Op::Alloca { allocated, align }, ty, flags))
    }

    pub(super) fn load(&mut self) -> Parsed<Inst> {
        let (is_atomic, flags) = (self.eat_word("atomic"), self.volatile());
        let ty = self.ty()?;
        self.next_operand()?;
        Ok(flagged(Op::Load(self.access(is_atomic)?), ty, flags))
    }

    pub(super) fn store(&mut self) -> Parsed<Inst> {
        let (is_atomic, flags) = (self.eat_word("atomic"), self.volatile());
        self.operand()?;
        self.next_operand()?;
        Ok(flagged(
            Op::Store(self.access(is_atomic)?),
            TypeId::VOID,
            flags,
        ))
    }

    pub(super) fn fence(&mut self) -> Parsed<Inst> {
        Ok(Inst::new(Op::Fence(self.atomic_access()?), TypeId::VOID))
    }

    pub(super) fn compare_exchange(&mut self) -> Parsed<Inst> {
        let flags = self.flags(Flags::WEAK | Flags::VOLATILE);
        self.operand()?;
        let value = self.next_operand()?;
        self.next_operand()?;
        let (mut access, on_failure) = (self.atomic_access()?, self.ordering()?);
        access.align = self.trailing_alignment()?;
        let ty = self.module.add_type(Type::Struct(StructBody {
            fields: [value, TypeId::I1].into(),
            packed: false,
        }));
        Ok(flagged(Op::CmpXchg { access, on_failure }, ty, flags))
    }

    pub(super) fn atomic_update(&mut self) -> Parsed<Inst> {
        let flags = self.volatile();
        let operation =
            self.expect_keyword(AtomicOp::from_keyword, "an operation such as `add`")?;
        self.operand()?;
        let ty = self.next_operand()?;
        Ok(flagged(
            Op::AtomicRmw {
                access: self.access(true)?,
                operation,
            },
            ty,
            flags,
        ))
    }

    #[inline]
    fn volatile(&mut self) -> Flags {
        if self.eat_word("volatile") {
            Flags::VOLATILE
        } else {
            Flags::NONE
        }
    }

    #[inline]
    fn access(&mut self, is_atomic: bool) -> Parsed<Access> {
        let access = if is_atomic {
            self.atomic_access()?
        } else {
            Access::default()
        };
        Ok(Access {
            align: self.trailing_alignment()?,
            ..access
        })
    }

    fn atomic_access(&mut self) -> Parsed<Access> {
        let sync_scope = self
            .eat_word("syncscope")
            .then(|| self.parenthesised(Self::string_symbol))
            .transpose()?;
        Ok(Access {
            align: None,
            ordering: Some(self.ordering()?),
            sync_scope,
        })
    }

    fn ordering(&mut self) -> Parsed<Ordering> {
        self.expect_keyword(Ordering::from_keyword, "an ordering such as `seq_cst`")
    }

    #[inline]
    fn trailing_alignment(&mut self) -> Parsed<Option<Align>> {
        if !self.eat_operand_comma() {
            return Ok(None);
        }
        self.expect_word("align")?;
        self.alignment().map(Some)
    }
}
