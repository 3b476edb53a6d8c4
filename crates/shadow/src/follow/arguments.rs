//! What the source passes to a call, beside what the code does.

use std::rc::Rc;

use dbgkeep_diff::compute::{Val, width};
use dbgkeep_ir::Module;
use dbgkeep_repair::{Slot, argument_slots};

use super::host::stack_pointer;
use crate::code::{
    Code, Convention, Passed, Site, SiteKind, Target, read_argument, result_registers,
};
use crate::run::{Access, Passing, PendingCall, Run, World, is_synthetic};
use crate::source::{Call, Routine};

/// A call that the code is about to make.
pub struct MachineCall<'a> {
    pub code: &'a Code,
    pub site: &'a Site,
    pub target: Target,
    /// In the running program.
    pub destination: u64,
}

/// A call of the source, and one of the code that may be the same.
pub struct Pairing<'a> {
    world: &'a World<'a>,
    routine: Rc<Routine>,
    step: usize,
    source: &'a PendingCall,
    machine: &'a MachineCall<'a>,
    passed: Vec<Passed>,
    /// The callee's code, source and convention, if the file has it and a loaded unit its body.
    pub callee: Option<(Rc<Code>, Rc<Routine>, Rc<Convention>)>,
}

impl MachineCall<'_> {
    /// Where the arguments on the stack start. It is also the callee's canonical frame address.
    pub fn stack(&self, world: &World) -> u64 {
        stack_pointer(world.machine)
            + if self.site.kind == SiteKind::TailCall {
                8
            } else {
                0
            }
    }

    pub fn goes_to(&self, call: &PendingCall) -> bool {
        call.address == Some(self.destination) || self.target.is_named(&call.decision.name)
    }
}

impl<'a> Pairing<'a> {
    pub fn new(
        world: &'a World<'a>,
        run: &Run,
        source: &'a PendingCall,
        machine: &'a MachineCall<'a>,
    ) -> Self {
        let mut pairing = Self {
            world,
            routine: Rc::clone(&run.top().routine),
            step: run.top().step,
            source,
            machine,
            passed: Vec::new(),
            callee: None,
        };
        let (binary, is_same) = (world.binary, machine.goes_to(source));
        let code = machine.target.entry.and_then(|it| binary.code(it));
        // Link-time optimisation changes the signatures of other units' functions too.
        let elsewhere = || {
            binary
                .origin(
                    code.as_ref()
                        .filter(|it| binary.symbols.is_local(it.entry))?,
                )
                .ok()
        };
        let body = match is_same {
            true => source.decision.body.clone(),
            // An equal function has taken its place.
            false => machine.target.names.iter().find_map(|name| {
                binary.callee(&pairing.routine.unit, pairing.routine.unit.find(name)?)
            }),
        };
        pairing.callee = code
            .clone()
            .zip(body.or_else(elsewhere))
            .and_then(|(code, body)| {
                let convention = binary.convention(&code, &body)?;
                (convention.arguments.len() <= source.arguments.len())
                    .then_some((code, body, convention))
            });
        let types = pairing.call().arguments.iter().map(|it| it.0);
        let usual = argument_slots(
            pairing.module(),
            &pairing.module().call_site(pairing.call().site).attributes,
            types,
        );
        let passed = |index: usize| match (usual.get(index), &pairing.callee) {
            (slot, _) if pairing.is_through_pointer() => {
                slot.map_or(Passed::Unknown, |&it| Passed::In(it))
            }
            (_, Some((_, _, convention))) if index < convention.arguments.len() => {
                convention.arguments[index]
            }
            (None, _) => Passed::Unknown,
            (Some(&slot), _) => match (machine.target.entry, &code, slot) {
                (None, ..) if !is_same => Passed::Unknown,
                (None, ..) => Passed::In(slot),
                (Some(entry), Some(code), Slot::Register(register))
                    if is_same
                        && !binary.symbols.is_local(entry)
                        && code.reads(entry, register) =>
                {
                    Passed::In(slot)
                }
                _ => Passed::Perhaps(slot),
            },
        };
        pairing.passed = (0..source.arguments.len()).map(passed).collect();
        pairing
    }

    /// Whether the code passes each value that the source is known to.
    pub fn agrees(&self) -> bool {
        self.source
            .arguments
            .iter()
            .enumerate()
            .all(|(index, value)| {
                let (
                    Passed::In(slot @ (Slot::Register(_) | Slot::Stack(_))),
                    &Val::Bits { bits, undefined },
                ) = (self.passed[index], value)
                else {
                    return true;
                };
                let size_bits = width(self.module(), self.call().arguments[index].0).unwrap_or(0);
                let differs = |theirs: u64| {
                    (theirs ^ bits as u64)
                        & !(undefined as u64)
                        & u64::MAX.checked_shr(64 - size_bits.min(64)).unwrap_or(0)
                        != 0
                };
                // The payload of a `None` is whatever the optimiser likes.
                !self.has(index, "noundef")
                    || is_synthetic(bits as u64)
                    || !self.read(slot).is_some_and(differs)
            })
    }

    /// The arguments that may be addresses.
    pub fn pointers(&self) -> Vec<Passing> {
        let is_replaced_import = self.machine.target.entry.is_none()
            && !self.machine.goes_to(self.source)
            && !self.is_through_pointer();
        let pointer = |(index, value): (usize, &Val)| {
            let source = u64::try_from(value.known()?).ok()?;
            let is_pointer = self
                .module()
                .ty(self.call().arguments[index].0)
                .address_space()
                .is_some();
            let is_copied = self.has(index, "byval");
            let machine = match self.passed[index] {
                Passed::In(slot) | Passed::Perhaps(slot) if !is_copied => self.read(slot),
                _ => None,
            };
            let is_only_read = is_copied
                || is_replaced_import
                || self.has(index, "readonly")
                || self.source.decision.is_pure();
            (is_pointer || is_synthetic(source)).then_some(Passing {
                source,
                machine,
                is_certain: matches!(self.passed[index], Passed::In(_)),
                access: if is_only_read {
                    Access::Read
                } else {
                    Access::Write
                },
            })
        };
        self.source
            .arguments
            .iter()
            .enumerate()
            .filter_map(pointer)
            .collect()
    }

    /// The optimiser may remove a result of a local function that no caller uses, and move the others up.
    pub fn keeps_result(&self) -> bool {
        let (binary, machine) = (self.world.binary, self.machine);
        let Some(entry) = machine.target.entry else {
            // `puts` does not return what `printf` does.
            return machine.goes_to(self.source)
                || self.is_through_pointer()
                || machine.target.is_named("calloc");
        };
        let is_read = |&register: &u8| {
            machine.site.kind == SiteKind::Call && machine.code.reads(machine.site.end(), register)
        };
        self.is_through_pointer()
            || !binary.symbols.is_local(entry)
            || result_registers(self.module(), self.call().ty)
                .is_some_and(|all| all.iter().all(is_read))
            || binary
                .info
                .function_at(entry)
                .is_none_or(|it| it.keeps_results())
    }

    pub fn call(&self) -> &Call {
        self.routine
            .call_at(self.step)
            .expect("a run pauses for a call at its step")
    }

    fn module(&self) -> &Module {
        self.routine.module()
    }

    /// A function whose address is taken keeps its signature.
    fn is_through_pointer(&self) -> bool {
        matches!(self.call().callee, crate::source::Callee::Indirect(_))
            && self.machine.site.target.is_none()
    }

    fn read(&self, slot: Slot) -> Option<u64> {
        read_argument(self.world.machine, slot, self.machine.stack(self.world))
    }

    fn has(&self, index: usize, attribute: &str) -> bool {
        let at_call = self
            .module()
            .call_site(self.call().site)
            .attributes
            .parameter(index);
        self.module().has_attribute(at_call, attribute)
            || self
                .source
                .decision
                .callee
                .as_ref()
                .is_some_and(|(unit, id)| {
                    let function = unit.module.global(*id).as_function();
                    function.is_some_and(|it| {
                        unit.module
                            .has_attribute(it.attributes.parameter(index), attribute)
                    })
                })
    }
}
