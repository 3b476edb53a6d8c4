//! Instructions.

use super::printer::Printer;
use super::slots::Slots;
use crate::{Access, Align, Flags, Inst, InstId, MdId, Op, Type, TypeId, Value};

/// The start of an instruction's further lines.
pub(super) const CONTINUATION: &str = "\n          ";

impl Printer<'_> {
    pub fn instruction(&mut self, slots: &Slots<'_>, id: InstId, is_in_variadic: bool) {
        let (inst, operands) = (&slots.body[id], slots.body.operands(id));
        self.put("  ");
        if inst.ty != TypeId::VOID {
            self.value(slots, id.into()).put(" = ");
        }
        if let Some(call) = slots.body.call(self.module, id) {
            self.call(slots, inst, &call, is_in_variadic);
        } else {
            let is_atomic = matches!(inst.op, Op::Load(access) | Op::Store(access) if access.ordering.is_some());
            self.put(inst.op.keyword())
                .put_if(is_atomic, " atomic")
                .flags(inst.flags.without(Flags::CLEANUP));
            self.predicate(inst.op).operands(slots, inst, operands);
        }
        self.location(inst.location)
            .attachments(slots.body.attachments(id), ", ");
    }

    #[inline]
    pub fn location(&mut self, location: Option<MdId>) -> &mut Self {
        match location {
            Some(location) => self.put(", !dbg ").node_reference(location),
            None => self,
        }
    }

    /// Each flag with a space in front.
    #[inline]
    pub fn flags(&mut self, flags: Flags) -> &mut Self {
        if !flags.is_empty() {
            flags
                .keywords()
                .for_each(|keyword| _ = self.put(" ").put(keyword));
        }
        self
    }

    #[inline]
    pub fn predicate(&mut self, op: Op) -> &mut Self {
        self.keyword(match op {
            Op::ICmp(predicate) => Some(predicate.keyword()),
            Op::FCmp(predicate) => Some(predicate.keyword()),
            Op::AtomicRmw { operation, .. } => Some(operation.keyword()),
            _ => None,
        })
    }

    /// Operands that do not fit the opcode are listed with their types, for a reader to reject.
    fn operands(&mut self, slots: &Slots<'_>, inst: &Inst, operands: &[Value]) -> &mut Self {
        match (inst.op, operands) {
            (Op::Unreachable, _) => return self,
            (Op::Fence(access), _) => return self.ordering(access),
            _ => self.put(" "),
        };
        match (inst.op, operands) {
            (Op::Ret, []) => self.put("void"),
            (Op::Binary(_) | Op::ICmp(_) | Op::FCmp(_), &[left, right]) => {
                self.typed_value(slots, left).put(", ").value(slots, right)
            }
            (Op::Cast(_), _) => self.typed_values(slots, operands).put(" to ").ty(inst.ty),
            (Op::VaArg, _) => self.typed_values(slots, operands).put(", ").ty(inst.ty),
            (Op::GetElementPtr { source }, _) => {
                self.ty(source).put(", ").typed_values(slots, operands)
            }
            (Op::Load(access), _) => self
                .ty(inst.ty)
                .put(", ")
                .typed_values(slots, operands)
                .ordering(access)
                .alignment(access.align),
            (Op::Store(access) | Op::AtomicRmw { access, .. }, _) => self
                .typed_values(slots, operands)
                .ordering(access)
                .alignment(access.align),
            (Op::CmpXchg { access, on_failure }, _) => self
                .typed_values(slots, operands)
                .ordering(access)
                .keyword(Some(on_failure.keyword()))
                .alignment(access.align),
            (Op::Alloca { allocated, align }, _) => {
                self.ty(allocated)
                    .put_if(!operands.is_empty(), ", ")
                    .typed_values(slots, operands)
                    .alignment(align);
                let space = self
                    .module
                    .ty(inst.ty)
                    .address_space()
                    .filter(|&space| space != 0);
                self.put_if(space.is_some(), ",").address_space(space)
            }
            (Op::ExtractValue | Op::InsertValue, _) => {
                self.aggregate_operands(slots, inst.op, operands)
            }
            (Op::Phi, _) => self.ty(inst.ty).put(" ").separated(
                ", ",
                operands.chunks_exact(2),
                |printer, pair| {
                    printer
                        .put("[ ")
                        .value(slots, pair[0])
                        .put(", ")
                        .value(slots, pair[1])
                        .put(" ]");
                },
            ),
            (Op::Switch, [_, _, cases @ ..]) => {
                self.typed_values(slots, &operands[..2]).put(" [");
                cases
                    .chunks(2)
                    .for_each(|case| _ = self.put("\n    ").typed_values(slots, case));
                self.put("\n  ]")
            }
            (Op::IndirectBr, [address, targets @ ..]) => self
                .typed_value(slots, *address)
                .put(", [")
                .typed_values(slots, targets)
                .put("]"),
            _ => self.exception_operands(slots, inst, operands),
        }
    }

    fn exception_operands(
        &mut self,
        slots: &Slots<'_>,
        inst: &Inst,
        operands: &[Value],
    ) -> &mut Self {
        match (inst.op, operands) {
            (Op::LandingPad, clauses) => {
                self.ty(inst.ty);
                if inst.flags.contains(Flags::CLEANUP) {
                    self.put(CONTINUATION).put("cleanup");
                }
                for &clause in clauses {
                    let is_filter = matches!(
                        self.module.ty(slots.body.type_of(self.module, clause)),
                        Type::Array { .. }
                    );
                    self.put(CONTINUATION)
                        .put(if is_filter { "filter " } else { "catch " })
                        .typed_value(slots, clause);
                }
                self
            }
            (Op::CatchPad | Op::CleanupPad, [parent, arguments @ ..]) => {
                self.within(slots, *parent, arguments)
            }
            (Op::CatchSwitch { has_unwind_target }, [parent, targets @ ..]) => {
                let (handlers, unwind) =
                    targets.split_at(targets.len().saturating_sub(has_unwind_target.into()));
                self.within(slots, *parent, handlers)
                    .unwind_target(slots, unwind)
            }
            (Op::CatchRet, [pad, target @ ..]) => self
                .put("from ")
                .value(slots, *pad)
                .put(" to ")
                .typed_values(slots, target),
            (Op::CleanupRet, [pad, target @ ..]) => self
                .put("from ")
                .value(slots, *pad)
                .unwind_target(slots, target),
            _ => self.typed_values(slots, operands),
        }
    }

    fn within(&mut self, slots: &Slots<'_>, parent: Value, values: &[Value]) -> &mut Self {
        self.put("within ")
            .value(slots, parent)
            .put(" [")
            .typed_values(slots, values)
            .put("]")
    }

    fn unwind_target(&mut self, slots: &Slots<'_>, target: &[Value]) -> &mut Self {
        self.put(" unwind ")
            .put_if(target.is_empty(), "to caller")
            .typed_values(slots, target)
    }

    fn aggregate_operands(&mut self, slots: &Slots<'_>, op: Op, operands: &[Value]) -> &mut Self {
        let (values, indices) =
            operands.split_at(op.first_aggregate_index().unwrap_or(0).min(operands.len()));
        self.typed_values(slots, values);
        for &index in indices {
            match self.module.as_unsigned(index) {
                Some(index) => self.put(", ").number(index),
                None => self.put(", ").typed_value(slots, index),
            };
        }
        self
    }

    #[inline]
    fn ordering(&mut self, access: Access) -> &mut Self {
        if let Some(scope) = access.sync_scope {
            self.put(" syncscope(").string(scope).put(")");
        }
        self.keyword(access.ordering.map(|ordering| ordering.keyword()))
    }

    #[inline]
    fn alignment(&mut self, align: Option<Align>) -> &mut Self {
        match align {
            Some(align) => self.put(", align ").number(align.bytes()),
            None => self,
        }
    }
}
