//! Loads, stores and debug records: the instructions that give variables their values.

use dbgkeep_ir::debug::expression;
use dbgkeep_ir::debug::vocabulary::DW_ATE_boolean;
use dbgkeep_ir::{Field, Id, InstId, Record, RecordKind, Value};

use super::initializer::{Byte, contents};
use super::point::Event;
use super::run::{Fields, Runner};
use crate::flow::{Access, Place};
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
            let value = self.read(terms, address, *field);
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

    /// What memory holds, or else `fresh`.
    pub fn read(&mut self, terms: &mut Terms, address: Term, fresh: Term) -> Term {
        let Some(constant) = self.read_constant(terms, address, terms.bits(fresh)) else {
            return self.memory.load(terms, &mut self.state, address, fresh);
        };
        // A copy takes what the state has.
        let place = Place::of(terms, address);
        self.state.write(terms, place, constant);
        constant
    }

    fn read_constant(&self, terms: &mut Terms, address: Term, bits: u8) -> Option<Term> {
        let place = Place::of(terms, address);
        let Some(Leaf::Global(id)) = terms.as_leaf(place.base) else {
            return None;
        };
        let global = Some(self.module.global(id))
            .filter(|it| it.has_local_linkage() && bits.is_multiple_of(8))?;
        let initializer = global
            .as_variable()
            .filter(|it| it.is_constant)?
            .initializer?;
        let start = u64::try_from(place.offset).ok()?;
        let bytes = contents(self.module, initializer, start..start + u64::from(bits / 8))?;
        if let [Byte::Of(address, 0), ..] = bytes[..] {
            return self
                .constant(terms, address, 0)
                .filter(|&it| terms.bits(it) == bits);
        }
        let number =
            (bytes.iter().rev()).try_fold(0, |all, it| Some(all << 8 | u64::from(it.known()?)))?;
        Some(terms.constant(number, bits))
    }

    pub fn store(&mut self, terms: &mut Terms, value: Value, pointer: Value) -> Option<Fields> {
        let Some(address) = self.scalar(terms, pointer) else {
            self.memory.forget_shared(terms, &mut self.state);
            return None;
        };
        let ty = self.body().type_of(self.module, value);
        let fields = self.fields_in(terms, self.frame, value);
        let is_whole = match fields {
            [Some(_), Some(_)] => self.is_wide(ty),
            [first, _] => first.is_some() && self.bits(ty).is_some(),
        };
        if !is_whole {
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
            let object = &mut self.memory.objects[index];
            let is_bool = || {
                let ty = self.module.node(record.variable).base_types().last();
                ty.is_some_and(|it| it.unsigned(Field::Encoding) == Some(DW_ATE_boolean))
            };
            // A slot that two variables share may be a number for the other.
            object.is_flag =
                (object.is_flag || !object.is_variable) && object.size_bytes == 1 && is_bool();
            object.is_variable = true;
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
        // For what an inlined closure has captured, rustc gives the address as if it were the value.
        let variable = self.module.node(record.variable);
        let is_captured = variable
            .subprogram()
            .is_some_and(|it| variable.line() < it.line());
        let is_wider = operand
            .zip(variable.size_bits())
            .is_some_and(|(value, bits)| u64::from(terms.bits(value)) > bits);
        if is_captured || is_wider {
            return None;
        }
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
        match value {
            Some(value) => self.memory.store(terms, &mut self.state, home, value),
            None => drop(self.memory.clobber(terms, &mut self.state, home, 8)),
        }
        Some(home)
    }
}
