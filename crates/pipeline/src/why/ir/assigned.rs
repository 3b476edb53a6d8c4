//! Whether the source can have given a variable a value by the time a line starts.

use dbgkeep_ir::{Field, InstId, Item, Op, RecordId, Value};
use hashbrown::HashSet;

use super::{Site, View};
use crate::why::place::Subject;

#[derive(Clone, Copy, PartialEq)]
enum Event {
    /// It is written, or its address is handed on.
    Assigned,
    /// Its storage starts afresh, as on each turn of a loop that declares it.
    Reset,
}

impl View<'_> {
    /// For the front end's IR, in which a variable still has memory of its own.
    pub fn is_unassigned(&self, subject: &Subject, sites: &[Site], is_rust: bool) -> bool {
        let sites = self.first_sites(sites);
        !sites.is_empty()
            && sites
                .iter()
                .all(|&site| self.is_unassigned_at(subject, site, is_rust))
    }

    fn is_unassigned_at(&self, subject: &Subject, site: Site, is_rust: bool) -> bool {
        let Some(&declare) = self.records_of(subject, site).first() else {
            return false;
        };
        let record = &self.body[declare];
        let is_parameter = self
            .module
            .node(record.variable)
            .unsigned(Field::Arg)
            .is_some();
        let slot = record.single_value().and_then(Value::as_inst);
        let is_local_slot = |&slot: &InstId| matches!(self.body[slot].op, Op::Alloca { .. });
        let Some(slot) =
            slot.filter(|slot| is_local_slot(slot) && self.is_declare(declare) && !is_parameter)
        else {
            return false;
        };
        let pointers = self.pointers_into(slot);
        // clang declares a variable in front of its initialiser, and rustc behind it.
        let reset = (!is_rust).then_some(declare);
        let event = |item| self.event(item, &pointers, reset);
        match self.items_before(site.inst).find_map(event) {
            Some(last) => last == Event::Reset,
            None => {
                let last_in =
                    |block: usize| self.body.items_in(self.blocks[block]).rev().find_map(event);
                !self
                    .graph
                    .reaching(self.number_of(site.inst), last_in)
                    .contains(&Some(Event::Assigned))
            }
        }
    }

    fn pointers_into(&self, slot: InstId) -> HashSet<Value> {
        let mut pointers = HashSet::from([slot.into()]);
        for inst in self
            .graph
            .order
            .iter()
            .flat_map(|&block| self.body.insts_in(self.blocks[block]))
        {
            let is_derived = matches!(self.body[inst].op, Op::GetElementPtr { .. } | Op::Cast(_));
            if is_derived && pointers.contains(&self.body.operands(inst)[0]) {
                pointers.insert(inst.into());
            }
        }
        pointers
    }

    fn event(
        &self,
        item: Item,
        pointers: &HashSet<Value>,
        reset: Option<RecordId>,
    ) -> Option<Event> {
        let Some(inst) = item.as_inst() else {
            return (item.as_record() == reset).then_some(Event::Reset);
        };
        if pointers.contains(&Value::from(inst))
            || !self
                .body
                .operands(inst)
                .iter()
                .any(|v| pointers.contains(v))
        {
            return None;
        }
        match self.body.call(self.module, inst) {
            Some(call) if call.is_intrinsic("llvm.lifetime.start") => Some(Event::Reset),
            Some(call) if call.is_intrinsic("llvm.lifetime.end") => None,
            _ => (!matches!(self.body[inst].op, Op::Load(_))).then_some(Event::Assigned),
        }
    }
}
