//! Whether and where the source can have given a variable a value by the time a line starts.

use dbgkeep_ir::cfg::Dominators;
use dbgkeep_ir::debug::availability::is_declare;
use dbgkeep_ir::graph::Paths;
use dbgkeep_ir::{Field, InstId, Item, Op, RecordId, Value};
use hashbrown::HashSet;

use crate::locate::{Extent, FunctionView, IrStop, VariableBit, inlined_at};

#[derive(Clone, Copy)]
enum Event {
    /// It is written, or its address is handed on.
    Assigned(InstId),
    /// Its storage ends or starts afresh, as in each iteration of a loop that declares it.
    Reset,
}

impl FunctionView<'_> {
    /// For the front end's IR, in which a variable still has memory of its own.
    pub fn is_unassigned(&self, variable: &VariableBit, stops: &[IrStop], is_rust: bool) -> bool {
        let stops = self.judged_stops(
            stops,
            match variable.copy.extent {
                Extent::All => Extent::First,
                other => other,
            },
        );
        let has_none = |&stop| {
            let assignments = self.assignments_reaching(variable, stop, is_rust);
            assignments.is_some_and(|all| all.is_empty())
        };
        !stops.is_empty() && stops.iter().all(has_none)
    }

    /// The last line up to the stop's whose assignment can reach it, in the front end's IR.
    pub fn last_assignment(
        &self,
        variable: &VariableBit,
        stops: &[IrStop],
        is_rust: bool,
    ) -> Option<u32> {
        let lines_at = |&stop: &IrStop| {
            let assignments = self.assignments_reaching(variable, stop, is_rust);
            (assignments.into_iter().flatten()).filter_map(move |it| self.line_in_frame(it, stop))
        };
        let stops = self.judged_stops(stops, variable.copy.extent);
        let lines = stops.iter().flat_map(lines_at);
        lines.filter(|&line| line <= variable.copy.line()).max()
    }

    /// The lines of a stop's frame that every path to it passes.
    pub fn lines_passed(&self, stop: IrStop) -> HashSet<u32> {
        let dominators = Dominators::new(&self.availability.cfg);
        let blocks = std::iter::successors(Some(stop.block), |&it| dominators.immediate(it));
        let code = blocks.flat_map(|it| self.body.insts_in(it));
        code.filter_map(|it| self.line_in_frame(it, stop)).collect()
    }

    fn line_in_frame(&self, inst: InstId, stop: IrStop) -> Option<u32> {
        let copy = inlined_at(self.module, Some(stop.frame));
        let mut frames = self.module.node(self.body[inst].location?).inlined_frames();
        let own = frames.find(|frame| inlined_at(self.module, Some(frame.id())) == copy);
        own.map(|frame| frame.line())
    }

    /// The last assignment on each path to the stop. `None` if they cannot all be known.
    fn assignments_reaching(
        &self,
        variable: &VariableBit,
        stop: IrStop,
        is_rust: bool,
    ) -> Option<Vec<InstId>> {
        let declare = *self.covering_records(variable, stop).first()?;
        let record = &self.body[declare];
        let slot = record.single_value().and_then(Value::as_inst)?;
        if !matches!(self.body[slot].op, Op::Alloca { .. }) || !is_declare(record) {
            return None;
        }
        // The slot of a returned object holds only its address, which the caller has given.
        if record
            .expression_in(self.module)
            .is_some_and(|it| it.is_complex())
        {
            return None;
        }
        let is_parameter = self
            .module
            .node(record.variable)
            .unsigned(Field::Arg)
            .is_some();
        let pointers = self.pointers_into(slot);
        // clang declares a variable in front of its initialiser, and rustc behind it.
        let reset = (!is_rust).then_some(declare);
        let event = |item| self.event(item, &pointers, reset);
        let last_in = |block| self.body.items_in(block).rev().find_map(event);
        let previous = |item: Item| self.body.previous_item(item);
        let mut earlier = std::iter::successors(previous(stop.inst.into()), |&item| previous(item));
        let events = (self.availability.cfg).reaching(stop.block, earlier.find_map(event), last_in);
        let assignment = |event| match event {
            Some(Event::Assigned(inst)) => Some(inst),
            _ => None,
        };
        let assignments: Vec<_> = events.into_iter().filter_map(assignment).collect();
        // The caller assigns a parameter.
        (!is_parameter || !assignments.is_empty()).then_some(assignments)
    }

    fn pointers_into(&self, slot: InstId) -> HashSet<Value> {
        let mut pointers = HashSet::from([slot.into()]);
        let blocks = self.availability.cfg.reverse_post_order().iter();
        for inst in blocks.flat_map(|&block| self.body.insts_in(block)) {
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
            Some(call) if call.is_intrinsic("llvm.lifetime") => Some(Event::Reset),
            _ => (!matches!(self.body[inst].op, Op::Load(_))).then_some(Event::Assigned(inst)),
        }
    }
}
