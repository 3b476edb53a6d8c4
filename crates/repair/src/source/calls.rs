//! Calls in the source: expanded ones, intrinsics, and those that the machine code makes too.

use dbgkeep_ir::{Attribute, Attributes, ConstantKind, Id, InstId, Op, TypeId, Value};

use super::point::{Call, Event};
use super::run::{Fields, Runner};
use crate::flow::Place;
use crate::ids::FrameId;
use crate::machine::{argument_slots, result_registers};
use crate::term::{Leaf, Term, Terms};

/// So much of a struct that is passed on the stack is followed.
const MAX_PASSED_BYTES: i64 = 128;

impl Runner<'_> {
    pub fn call(&mut self, terms: &mut Terms, inst: InstId) -> Option<Fields> {
        let body = self.body();
        let call = body.call(self.module, inst)?;
        let node = &self.expansion.nodes[self.node];
        let results = self.fresh(terms, inst.index(), body[inst].ty);
        if let Some(callee) = node
            .enters
            .filter(|&it| self.expansion.frames[it].caller == Some((self.frame, inst)))
        {
            self.enter(terms, callee, Some(call.arguments));
            return Some(results);
        }
        if let Some(name) = call.name.strip_prefix(b"llvm.") {
            let name = name.split(|&byte| byte == b'.').next().unwrap_or_default();
            let arguments: Vec<_> = call
                .arguments
                .iter()
                .map(|&it| self.scalar(terms, it))
                .collect();
            let known = self.intrinsic(terms, inst, name, &arguments, results);
            let is_pointer = |&argument: &Value| {
                self.module
                    .ty(self.module.scalar_type(body.type_of(self.module, argument)))
                    .address_space()
                    .is_some()
            };
            if known.is_none() && (call.arguments.iter().any(is_pointer) || name == b"coro") {
                self.memory.forget_shared(terms, &mut self.state);
            }
            return known;
        }
        let is_assembly = matches!(call.callee, Value::Constant(it) if matches!(self.module.constant(it).kind, ConstantKind::InlineAsm(_)));
        if let Some(recording) = &mut self.recording {
            recording.has_hidden_jumps |= matches!(body[inst].op, Op::CallBr(_));
        }
        if !is_assembly {
            let types = (call.arguments.iter()).map(|&it| body.type_of(self.module, it));
            let mut slots = argument_slots(self.module, &call.site.attributes, types).into_iter();
            let arguments =
                (call.arguments.iter()).map(|&it| (slots.next(), self.scalar(terms, it)));
            self.event = Event::Call(Box::new(Call {
                callee: call.function,
                arguments: arguments.collect(),
                results: self.result_registers(body[inst].ty, results),
            }));
        }
        // What this call is the first to be given, it can already change.
        self.escape_operands(terms, inst);
        self.memory.forget_shared(terms, &mut self.state);
        None
    }

    fn copied_type(&self, attributes: &Attributes, parameter: usize) -> Option<TypeId> {
        match self
            .module
            .find_attribute(attributes.parameter(parameter), "byval")?
        {
            Attribute::Type(_, ty) => Some(*ty),
            _ => None,
        }
    }

    fn result_registers(&self, ty: TypeId, fields: Fields) -> Vec<(u8, Term)> {
        let types = self
            .layout(ty)
            .into_iter()
            .map_while(|field| Some(field?.0));
        let fields = result_registers(types).zip(fields);
        fields
            .filter_map(|(register, value)| Some((register, value?)))
            .collect()
    }

    /// Gives a frame its arguments: those of a call in the current frame, or else the function's own.
    pub fn enter(&mut self, terms: &mut Terms, frame: FrameId, arguments: Option<&[Value]>) {
        let callee = &self.expansion.frames[frame];
        let attributes = self
            .module
            .global(callee.function)
            .as_function()
            .map(|it| &it.attributes);
        for argument in callee.body.arguments() {
            let (index, slot) = (
                argument.index(),
                callee.body.inst_capacity() + argument.index(),
            );
            let bits = self.bits(callee.body.type_of(self.module, argument.into()));
            let mut fields = match arguments {
                Some(arguments) => self.fields_in(terms, self.frame, arguments[index]),
                None if self.is_wide(callee.body.type_of(self.module, argument.into())) => {
                    let (argument, word) = (index as u32, 1);
                    [
                        Leaf::Argument(argument),
                        Leaf::ArgumentWord { argument, word },
                    ]
                    .map(|it| Some(terms.leaf(it)))
                }
                None => [
                    bits.map(|bits| terms.leaf_in(Leaf::Argument(index as u32), bits, 0)),
                    None,
                ],
            };
            fields[0] = fields[0].filter(|&it| bits.is_none_or(|bits| bits == terms.bits(it)));
            if let Some(ty) = attributes.and_then(|it| self.copied_type(it, index)) {
                let bytes = self.size_bytes(ty);
                let copy = self.object(terms, frame, slot, bytes);
                if let Some(original) = fields[0].filter(|_| arguments.is_some()) {
                    self.memory
                        .copy(terms, &mut self.state, copy, original, Some(bytes));
                } else if arguments.is_none() {
                    for offset in (0..bytes.min(MAX_PASSED_BYTES)).step_by(8) {
                        let (argument, word) = (index as u32, offset as u32 / 8);
                        let bits = (bytes - offset).min(8) as u8 * 8;
                        let value = terms.leaf_in(Leaf::ArgumentWord { argument, word }, bits, 0);
                        self.state.write(terms, Place { base: copy, offset }, value);
                    }
                }
                fields[0] = Some(copy);
            }
            if callee.is_repeated {
                Self::send(terms, &mut self.state, frame, slot, fields);
            }
            self.set(frame, slot, fields);
        }
    }

    pub fn leave(&mut self, terms: &mut Terms, value: Option<Value>) -> Fields {
        if self.frame == FrameId::FUNCTION {
            self.event = Event::Return(Vec::new());
        }
        if let Some(value) = value {
            let fields = self.fields_in(terms, self.frame, value);
            let own = &self.expansion.frames[self.frame];
            match own.caller {
                // The calls that the loop stands for may still add to the result.
                _ if own.is_repeated => {
                    (fields.into_iter().flatten()).for_each(|it| self.memory.escape(terms, it))
                }
                Some((frame, call)) => {
                    Self::send(terms, &mut self.state, frame, call.index(), fields)
                }
                None => {
                    self.event = Event::Return(
                        self.result_registers(self.body().type_of(self.module, value), fields),
                    )
                }
            }
        }
        Fields::default()
    }
}
