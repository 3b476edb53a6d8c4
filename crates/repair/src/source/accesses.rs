//! Loads, stores and debug records: the instructions that give variables their values.

use dbgkeep_ir::debug::expression;
use dbgkeep_ir::{Id, InstId, Record, RecordKind, Value};

use super::point::Event;
use super::run::{Fields, Runner};
use crate::flow::Access;
use crate::term::{Leaf, MAX_SIZE, Term, Terms};

impl Runner<'_> {
    pub fn load(&mut self, terms: &mut Terms, inst: InstId, pointer: Value) -> Option<Fields> {
        let (address, ty) = (self.scalar(terms, pointer)?, self.body()[inst].ty);
        let (layout, mut fields) = (self.layout(ty), self.fresh(terms, inst.index(), ty));
        if self.bits(ty).is_none() && layout.contains(&None) {
            self.memory
                .read_unknown(terms, &self.state, address, self.size_bytes(ty));
        }
        let mut loads = Vec::new();
        for (field, (_, offset)) in fields
            .iter_mut()
            .zip(layout)
            .filter_map(|(field, at)| Some((field.as_mut()?, at?)))
        {
            let address = terms.offset(address, offset);
            let value = self.memory.load(terms, &mut self.state, address, *field);
            if terms.size(value) <= MAX_SIZE {
                *field = value;
            }
            loads.push(Access {
                address,
                value: *field,
            });
        }
        self.event = Event::Loads(loads);
        Some(fields)
    }

    pub fn store(&mut self, terms: &mut Terms, value: Value, pointer: Value) -> Option<Fields> {
        let Some(address) = self.scalar(terms, pointer) else {
            self.memory.forget_shared(terms, &mut self.state);
            return None;
        };
        let ty = self.body().type_of(self.module, value);
        let fields = self.fields_in(terms, self.frame, value);
        if self.bits(ty).is_none() || fields[0].is_none() {
            let bytes = self.size_bytes(ty);
            self.memory.clobber(terms, &mut self.state, address, bytes);
        }
        for (value, (_, offset)) in fields
            .into_iter()
            .zip(self.layout(ty))
            .filter_map(|(value, at)| value.zip(at))
        {
            let address = terms.offset(address, offset);
            self.memory.store(terms, &mut self.state, address, value);
            self.event = Event::Store(Access { address, value });
        }
        Some(Fields::default())
    }

    pub fn run_record(&mut self, terms: &mut Terms, record: &Record) {
        let operand = record.single_value().and_then(|it| self.scalar(terms, it));
        let home = match record.kind {
            RecordKind::Declare => operand.zip(record.expression.map(Some)),
            RecordKind::Value => self.assign(terms, record, operand).map(|it| (it, None)),
            _ => None,
        };
        if let Some(Leaf::Object(index)) = home.and_then(|it| terms.as_leaf(it.0)) {
            self.memory.objects[index].is_variable = true;
        }
        if let Some(recording) = &mut self.recording {
            (recording.declarations).add(self.expansion, self.positions, self.frame, record, home);
        }
    }

    /// rustc describes a reference that it has optimised away by its value. We keep that in an
    /// object of the variable's own, whose address is returned.
    fn assign(
        &mut self,
        terms: &mut Terms,
        record: &Record,
        operand: Option<Term>,
    ) -> Option<Term> {
        let body = self.body();
        let slot = body.inst_capacity() + body.arguments().len() + record.variable.index();
        let home = self.object(terms, self.frame, slot, 8);
        if let Some(Leaf::Object(index)) = terms.as_leaf(home) {
            self.memory.objects[index].reads = 0;
        }
        let ops: Vec<_> = record.expression_in(self.module)?.ops().collect();
        let value = match ops[..] {
            [] => operand,
            [
                expression::Op::PlusUconst(bytes),
                expression::Op::StackValue,
            ] => operand.map(|it| terms.offset(it, bytes as i64)),
            _ => return None,
        };
        self.memory.clobber(terms, &mut self.state, home, 8);
        value.inspect(|&value| self.memory.store(terms, &mut self.state, home, value));
        Some(home)
    }
}
