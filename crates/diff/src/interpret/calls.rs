//! Calls. A function of the module is run; any other returns what the world makes up.

use dbgkeep_ir::{AttrSetId, Attribute, AttributeArgument, Call, GlobalId, Inst, Module, TypeId};

use super::arithmetic::Typed;
use super::value::Val;
use super::world::keeps_promises;
use super::{Frame, Halt, Machine, Observer, Step};
use crate::source::digest;

impl<'m> Machine<'m> {
    pub(super) fn call(
        &mut self,
        frame: &mut Frame<'m>,
        inst: &Inst,
        call: &Call<'m>,
        observer: &mut impl Observer<'m>,
    ) -> Step<Val> {
        let module = self.module;
        let arguments: Vec<Typed> = call
            .arguments
            .iter()
            .map(|&value| (frame.body.type_of(module, value), self.value(frame, value)))
            .collect();
        if let Some(name) = call.name.strip_prefix(b"llvm.") {
            return self.intrinsic(name, inst.ty, &arguments);
        }
        let pointed_to = self
            .value(frame, call.callee)
            .known()
            .and_then(|address| self.memory.global_at(address as u64));
        let callee = call.function.or(pointed_to);
        let result = match callee.filter(|&callee| module.body(callee).is_some()) {
            Some(callee) => {
                let mut values = Vec::new();
                for (index, (_, value)) in arguments.into_iter().enumerate() {
                    values.push(self.pass(frame, call.site.attributes.parameter(index), value)?);
                }
                self.run(callee, values, observer)?
            }
            None if is_pure(module, call) => Val::Unknown,
            None => self.outside_call(callee, inst.ty, &arguments),
        };
        let declared = callee
            .and_then(|callee| module.global(callee).as_function())
            .map(|function| function.attributes.result);
        let is_promised = declared
            .into_iter()
            .chain([call.site.attributes.result])
            .all(|set| keeps_promises(module, set, inst.ty, &result));
        is_promised
            .then_some(result)
            .ok_or(Halt::UndefinedBehaviour)
    }

    /// A `byval` argument is the callee's own copy.
    fn pass(&mut self, frame: &mut Frame<'m>, attributes: AttrSetId, value: Val) -> Step<Val> {
        let Some(&Attribute::Type(_, ty)) = self.module.find_attribute(attributes, "byval") else {
            return Ok(value);
        };
        let size_bytes = self.module.layout_of(ty).ok_or(Halt::GaveUp)?.alloc_bytes;
        let bytes = self.read(value.known().ok_or(Halt::GaveUp)? as u64, size_bytes)?;
        let copy = self.memory.allocate(size_bytes.into(), None)?;
        frame.slots.push(copy);
        self.write(copy, &bytes)?;
        Ok(Val::of(copy.into()))
    }

    fn outside_call(&mut self, callee: Option<GlobalId>, ty: TypeId, arguments: &[Typed]) -> Val {
        let module = self.module;
        let name = callee.map_or(&b""[..], |callee| module.global_name(callee));
        self.history = digest((self.history, name));
        for (_, pointer) in arguments
            .iter()
            .filter(|argument| module.ty(argument.0).address_space().is_some())
        {
            pointer
                .known()
                .into_iter()
                .for_each(|address| self.memory.clobber(address as u64));
        }
        // The optimiser knows what `malloc` and its kin leave in new memory, so that is not made up.
        if module.ty(ty).address_space().is_some() {
            return self
                .memory
                .allocate_outside()
                .map_or(Val::Unknown, |address| Val::of(address.into()));
        }
        self.world.result(module, name, self.history, ty)
    }

    /// Whether a debugger's stop at this call has a counterpart after any transformation: the call
    /// may write to memory, so that the optimiser keeps it in its place.
    pub fn is_fixed_call(&self, call: &Call<'_>) -> bool {
        !call.name.starts_with(b"llvm.") && !is_pure(self.module, call)
    }
}

fn is_pure(module: &Module, call: &Call<'_>) -> bool {
    let declared = call
        .function
        .and_then(|callee| module.global(callee).as_function())
        .map(|function| function.attributes.function);
    let never_writes = |argument: &AttributeArgument| match argument {
        AttributeArgument::Words { words, .. } => words
            .iter()
            .all(|&word| !module.text(word).ends_with(b"write")),
        _ => false,
    };
    declared
        .into_iter()
        .chain([call.site.attributes.function])
        .flat_map(|set| module.attributes(set))
        .any(|attribute| match attribute {
            Attribute::Flag(name) => matches!(module.text(*name), b"readnone" | b"readonly"),
            Attribute::Arguments(name, arguments) => {
                module.text(*name) == b"memory" && arguments.iter().all(never_writes)
            }
            _ => false,
        })
}
