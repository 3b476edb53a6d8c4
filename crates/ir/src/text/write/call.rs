//! `call`, `invoke` and `callbr`.

use super::instruction::CONTINUATION;
use super::printer::Printer;
use super::slots::Slots;
use crate::{Body, Call, Flags, Inst, InstId, Module, Op, Predecessors, TypeId, Value};

impl Printer<'_> {
    pub fn call(&mut self, slots: &Slots<'_>, inst: &Inst, call: &Call<'_>, is_in_variadic: bool) {
        let site = call.site;
        (inst.flags & Flags::TAIL_KINDS)
            .keywords()
            .for_each(|keyword| _ = self.put(keyword).put(" "));
        self.put(inst.op.keyword())
            .flags(inst.flags & Flags::FAST)
            .calling_convention(site.convention);
        self.attributes(site.attributes.result)
            .address_space(site.address_space)
            .put(" ");
        let signature = self.module.ty(site.function_type).as_function();
        self.ty(signature
            .filter(|ty| !ty.variadic)
            .map_or(site.function_type, |ty| ty.result));
        self.put(" ").value(slots, call.callee).put("(");
        self.separated(
            ", ",
            call.arguments.iter().enumerate(),
            |printer, (index, &argument)| {
                let is_wrapped = argument.as_metadata().is_none()
                    && signature.and_then(|ty| ty.parameters().get(index))
                        == Some(&TypeId::METADATA);
                let ty = slots.body.type_of(printer.module, argument);
                printer.put_if(is_wrapped, "metadata ").ty(ty);
                printer
                    .attributes(site.attributes.parameter(index))
                    .put(" ")
                    .value(slots, argument);
            },
        );
        self.ellipsis(
            is_in_variadic && inst.flags.contains(Flags::MUST_TAIL),
            call.arguments.len(),
        );
        self.put(")").attributes(site.attributes.function);
        if !site.bundles.is_empty() {
            self.put(" [ ")
                .separated(", ", call.bundles(), |printer, (tag, operands)| {
                    printer
                        .string(tag)
                        .put("(")
                        .typed_values(slots, operands)
                        .put(")");
                });
            self.put(" ]");
        }
        if let [first, others @ ..] = call.targets {
            self.put(CONTINUATION).put("to ").typed_value(slots, *first);
            match inst.op {
                Op::Invoke(_) => self.put(" unwind ").typed_values(slots, others),
                _ => self.put(" [").typed_values(slots, others).put("]"),
            };
        }
    }

    /// After a `gc.relocate`, LLVM names the base and the derived pointer.
    #[inline]
    pub fn relocation_comment(
        &mut self,
        slots: &Slots<'_>,
        inst: InstId,
        predecessors: &Predecessors,
    ) {
        if let Some([base, derived]) =
            relocated_pointers(self.module, slots.body, inst, predecessors)
        {
            self.put(" ; (")
                .value(slots, base)
                .put(", ")
                .value(slots, derived)
                .put(")");
        }
    }
}

fn relocated_pointers(
    module: &Module,
    body: &Body,
    inst: InstId,
    predecessors: &Predecessors,
) -> Option<[Value; 2]> {
    let call = body
        .call(module, inst)
        .filter(|call| call.is_intrinsic("llvm.experimental.gc.relocate"))?;
    let &[token, base, derived] = call.arguments else {
        return None;
    };
    let Some(mut statepoint) = token.as_inst() else {
        return module.is_undef_or_poison(token).then_some([token; 2]);
    };
    if body[statepoint].op == Op::LandingPad {
        statepoint = body.terminator(*predecessors[body.block_of(statepoint)?].first()?)?;
    }
    let statepoint = body.call(module, statepoint)?;
    let live = statepoint
        .bundles()
        .find(|&(tag, _)| module.text(tag) == b"gc-live");
    let live = live.map_or(statepoint.arguments, |(_, operands)| operands);
    let pointer = |index: Value| {
        live.get(usize::try_from(module.as_unsigned(index)?).ok()?)
            .copied()
    };
    Some([pointer(base)?, pointer(derived)?])
}
