//! Calls in the source: expanded ones, intrinsics, and those that the machine code makes too.

use dbgkeep_ir::{Attribute, Attributes, Id, InstId, TypeId, Value};

use super::run::{Fields, Runner};
use super::{Call, Event};
use crate::machine::{RAX, RDX, XMM0};
use crate::passing::by_convention;
use crate::term::{Leaf, Term, Terms};

fn is_float(ty: TypeId) -> bool {
    ty == TypeId::FLOAT || ty == TypeId::DOUBLE
}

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
        let types = call
            .arguments
            .iter()
            .map(|&it| body.type_of(self.module, it));
        let registers = by_convention(self.module, &call.site.attributes, types);
        let values = call.arguments.iter().map(|&it| self.scalar(terms, it));
        let arguments = registers.into_iter().zip(values).collect();
        let results = self.result_registers(body[inst].ty, results);
        self.event = Event::Call(Box::new(Call {
            callee: call.function,
            arguments,
            results,
        }));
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
        let (mut integers, mut floats) = ([RAX, RDX].into_iter(), [XMM0, XMM0 + 1].into_iter());
        let types = self
            .layout(ty)
            .into_iter()
            .map_while(|field| Some(field?.0));
        let registers = types.map(|ty| {
            if is_float(ty) {
                floats.next()
            } else {
                integers.next()
            }
        });
        registers
            .zip(fields)
            .filter_map(|(register, value)| register.zip(value))
            .collect()
    }

    /// Gives a frame its arguments: those of a call in the current frame, or else the function's own.
    pub fn enter(&mut self, terms: &mut Terms, frame: usize, arguments: Option<&[Value]>) {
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
                }
                fields[0] = Some(copy);
            }
            self.set(frame, slot, fields);
        }
    }

    pub fn leave(&mut self, terms: &mut Terms, value: Option<Value>) -> Fields {
        if let Some(value) = value {
            let fields = self.fields_in(terms, self.frame, value);
            match self.expansion.frames[self.frame].caller {
                Some((frame, call)) => Self::send(terms, &mut self.state, frame, call, fields),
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
