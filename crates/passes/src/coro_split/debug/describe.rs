//! Writes the records of one part.
//!
//! They are value records that end in a dereference, not declares: a declare holds from the first
//! instruction to the last, and a field is right only while the frame exists and is up to date.

use dbgkeep_ir::debug::expression::{Expression, Fragment, Op};
use dbgkeep_ir::edit::{Editor, Position};
use dbgkeep_ir::{BlockId, Field, InstId, NodeKind, Operand, Record, RecordKind, TypeId, Uniquing};
use hashbrown::{HashMap, HashSet};

use super::Variables;
use super::variable::{Twin, Variable};
use crate::coro_split::analysis::Access;
use crate::coro_split::fresh::{exits, is_barrier};
use crate::coro_split::ir::{block, has_function_attribute};
use crate::coro_split::part::Role;
use crate::coro_split::pins::{Pin, Pins, promise_start};
use crate::coro_split::plan::Plan;
use crate::coro_split::policy::Policy;
use crate::coro_split::slot::Slot;
use crate::coro_split::upkeep::moved_value;

impl Variables {
    pub fn describe(&self, editor: &mut Editor<'_>, plan: &Plan, role: Role, pins: &Pins) {
        let mut loops_writing: HashMap<usize, Vec<usize>> = HashMap::new();
        for (number, upkeep) in plan.upkeep.loops.iter().enumerate() {
            for &slot in &upkeep.written {
                loops_writing.entry(slot).or_default().push(number);
            }
        }
        let mut writer = Writer {
            editor,
            plan,
            role,
            pins,
            loops_writing,
        };
        // An assign comes once for each store.
        let mut seen = HashSet::new();
        for variable in self.declared.iter().chain(&self.frame) {
            let key = (
                variable.key(writer.editor.module()),
                variable.base,
                &variable.expression,
            );
            let is_first = seen.insert(key);
            if writer.takes_over(variable) {
                if is_first {
                    writer.describe(variable);
                }
                variable
                    .declare
                    .into_iter()
                    .for_each(|it| writer.editor.erase_record(it));
            }
        }
        if role != Role::Ramp && self.frame.is_some() {
            self.label_suspend_points(editor, plan, role);
        }
    }

    /// Clang's scripts for debuggers find the line of a suspend point by these labels.
    fn label_suspend_points(&self, editor: &mut Editor<'_>, plan: &Plan, role: Role) {
        for (number, point) in plan.coroutine.points.iter().enumerate() {
            let at = if role == Role::Resume {
                point.resumed
            } else {
                point.destroyed
            };
            let Some(location) = point.location.filter(|_| editor.contains_block(at)) else {
                continue;
            };
            let module = editor.module_mut();
            let Some(source) = module.node(location).inlined_frames().last() else {
                continue;
            };
            let (file, line) = (
                source.file().map(|file| file.id()),
                u64::from(source.line()),
            );
            let name = module.add_symbol(format!("__coro_resume_{number}").as_bytes());
            let fields = [
                (Field::Scope, self.subprogram.into()),
                (Field::Name, Operand::Text(name)),
                (Field::File, file.into()),
                (Field::Line, line.into()),
            ];
            let label = module
                .metadata
                .add_node(NodeKind::Label, Uniquing::Uniqued, &fields);
            let location = dbgkeep_ir::Location::new(line as u32, 0, self.subprogram);
            let location = module.metadata.add_location(location);
            editor.insert_record(Position::Start(at), Record::label(label, location));
        }
    }
}

struct Writer<'w, 'e> {
    editor: &'w mut Editor<'e>,
    plan: &'w Plan,
    role: Role,
    pins: &'w Pins,
    /// For each slot, the tight loops that may change it.
    loops_writing: HashMap<usize, Vec<usize>>,
}

impl<'w> Writer<'w, '_> {
    /// Whether the variable's declare would be wrong in this part. One on a clone's own stack slot
    /// would show junk behind a suspend.
    fn takes_over(&self, variable: &Variable) -> bool {
        let is_resumed =
            self.role != Role::Ramp && self.slot(variable).is_some_and(Slot::spans_suspend);
        self.field_offset(variable).is_some() || variable.twin == Twin::Arriving || is_resumed
    }

    fn describe(&mut self, variable: &Variable) {
        let Some(offset_bytes) = self.field_offset(variable) else {
            return self.on_stack(variable, |_| true);
        };
        let slot = self.slot(variable);
        if self.role == Role::Ramp && slot.is_some_and(|slot| slot.is_written_early) {
            let regions = &self.plan.regions;
            self.on_stack(variable, |at| !regions.is_started(at));
        }
        match self.pins.frame {
            Some(pin) => self.in_frame(variable, offset_bytes, pin),
            None => self.in_unkept_frame(variable, offset_bytes),
        }
    }

    fn in_frame(&mut self, variable: &Variable, offset_bytes: u64, pin: Pin) {
        let address = variable
            .expression
            .prepend(&Op::offset(offset_bytes as i64));
        let module = self.editor.module_mut();
        if variable.is_inlined {
            // No value record could reach an inlined scope from the function's start.
            let mut declare = variable.record(module, pin.slot, address.prepend(&[Op::Deref]));
            (declare.kind, declare.location) = (RecordKind::Declare, Some(variable.declared_at));
            self.editor.insert_record(pin.ready, declare);
            return;
        }
        let record = variable.record(
            module,
            pin.slot,
            address.prepend(&[Op::Deref]).append(&[Op::Deref]),
        );
        let copy = self
            .handover(variable)
            .filter(|_| promise_start(self.editor, self.plan).is_none());
        let copy = copy.map(|copy| self.behind(copy));
        self.editor
            .insert_record(copy.unwrap_or(pin.ready), record.clone());
        for &at in &self.plan.coroutine.released {
            self.hide(variable, at, Position::Start);
        }
        let loops = self.loops_writing(variable);
        for &number in &loops {
            for exit in exits(self.editor, &self.plan.coroutine.loops.all[number]) {
                let flushed = self
                    .editor
                    .insts_in(exit)
                    .find(|&it| is_barrier(self.editor, it));
                let flushed =
                    flushed.expect("a loop that writes the frame has barriers at its exits");
                self.editor
                    .insert_record(Position::After(flushed), record.clone());
            }
        }
        let tight = &self.plan.coroutine.loops;
        self.follow(variable, |at| {
            tight
                .around(at)
                .is_some_and(|it| loops.binary_search(&it).is_ok())
        });
    }

    /// A field is sure to be right only if this part never writes it, and is never inlined: where it
    /// is, the stores of the other parts may go.
    fn in_unkept_frame(&mut self, variable: &Variable, offset_bytes: u64) {
        let (coroutine, editor) = (&self.plan.coroutine, &mut *self.editor);
        let is_settled = |slot: &Slot| {
            !slot.trace.is_captured
                && slot
                    .trace
                    .writes()
                    .all(|it| editor.block_of(it.inst).is_none())
        };
        if self.role != Role::Ramp
            && has_function_attribute(editor.module(), coroutine.function, "noinline")
            && variable
                .slot
                .is_some_and(|slot| is_settled(&self.plan.slots[slot]))
        {
            let address = variable
                .expression
                .prepend(&Op::offset(offset_bytes as i64));
            let record = variable.record(
                editor.module_mut(),
                coroutine.frame(),
                address.append(&[Op::Deref]),
            );
            editor.insert_record(Position::After(coroutine.shape.begin), record);
            coroutine
                .released
                .iter()
                .for_each(|&at| self.hide(variable, at, Position::Start));
            return;
        }
        if let Some(copy) = self.handover(variable) {
            self.put_unavailable(variable, Position::AfterRecords(copy));
        }
        let regions = &self.plan.regions;
        self.follow(variable, |at| regions.is_started(at));
    }

    /// Describes a variable that stays on the stack, in the blocks that `is_wanted` accepts.
    fn on_stack(&mut self, variable: &Variable, is_wanted: impl Fn(BlockId) -> bool) {
        let is_optimised = self.plan.coroutine.policy != Policy::Unoptimised;
        // SROA drops a value record on a slot that it removes.
        if is_optimised && variable.base.as_inst().is_some() {
            return self.follow(variable, is_wanted);
        } else if is_optimised && variable.slot.is_some() {
            return self.in_pinned_argument(variable);
        }
        let is_kept = |at: Option<BlockId>| at.is_some_and(&is_wanted);
        let declare = variable
            .declare
            .filter(|&it| is_kept(self.editor.block_of(it)));
        let writes = self
            .slot(variable)
            .into_iter()
            .flat_map(|slot| slot.trace.writes());
        let writes =
            writes.filter(|it| self.role != Role::Ramp && is_kept(self.editor.block_of(it.inst)));
        let places: Vec<Position> = writes
            .map(|it| self.behind(it.inst))
            .chain(declare.map(Position::AtRecord))
            .collect();
        let contents = variable.expression.append(&[Op::Deref]);
        let record = variable.record(self.editor.module_mut(), variable.base, contents);
        for at in places {
            self.editor.insert_record(at, record.clone());
        }
    }

    fn in_pinned_argument(&mut self, variable: &Variable) {
        if let Some((_, pin)) = self.pins.arguments.iter().find(|it| it.0 == variable.base) {
            let contents = variable
                .expression
                .prepend(&[Op::Deref])
                .append(&[Op::Deref]);
            let record = variable.record(self.editor.module_mut(), pin.slot, contents);
            self.editor.insert_record(pin.ready, record);
        }
    }

    /// Describes a variable by the values that are loaded from it and stored to it.
    ///
    /// The vectoriser drops a loop's records, so what holds on entry would seem to hold throughout.
    /// Hence the variable is hidden on each way into a tight loop, and gets no record in a header,
    /// which rotation would copy to the front.
    fn follow(&mut self, variable: &Variable, is_wanted: impl Fn(BlockId) -> bool) {
        let loops = &self.plan.coroutine.loops;
        for tight in self
            .loops_writing(variable)
            .into_iter()
            .map(|it| &loops.all[it])
        {
            for &entry in tight.inner_entries.iter().chain([&tight.preheader]) {
                self.hide(variable, entry, Position::BeforeTerminator);
            }
        }
        let is_traceable =
            |slot: &&Slot| !slot.trace.is_captured || variable.twin == Twin::Arriving;
        for access in self
            .slot(variable)
            .filter(is_traceable)
            .into_iter()
            .flat_map(|it| &it.trace.accesses)
        {
            let Some(at) = self
                .editor
                .block_of(access.inst)
                .filter(|&at| is_wanted(at))
            else {
                continue;
            };
            match self
                .value_record(variable, access)
                .filter(|_| !loops.is_header(at))
            {
                Some(record) => drop(
                    self.editor
                        .insert_record(Position::After(access.inst), record),
                ),
                None if access.writes && variable.twin != Twin::Arriving => {
                    self.put_unavailable(variable, Position::AfterRecords(access.inst));
                }
                None => {}
            }
        }
    }

    fn value_record(&mut self, variable: &Variable, access: &Access) -> Option<Record> {
        let (value, bytes) = (
            moved_value(self.editor, access.inst)?,
            access.bytes.as_ref()?,
        );
        let module = self.editor.module();
        let is_scalar = module.element_type(self.editor.type_of(value), 0).is_none();
        let expression = match variable.expression.without_leading_deref() {
            Some(rest) => (bytes.start == 0).then(|| rest.append(&[Op::Deref]))?,
            None if is_scalar && variable.expression.ops().next().is_none() => {
                let whole = Fragment::new(0, module.node(variable.node).size_bits()?);
                let part =
                    Fragment::new(bytes.start.checked_mul(8)?, (bytes.end - bytes.start) * 8);
                let part = part.intersection(whole)?;
                Expression::default().with_fragment((part != whole).then_some(part))
            }
            None => return None,
        };
        Some(variable.record(self.editor.module_mut(), value, expression))
    }

    fn hide(&mut self, variable: &Variable, at: BlockId, position: fn(BlockId) -> Position) {
        if self.editor.contains_block(at) {
            self.put_unavailable(variable, position(at));
        }
    }

    fn put_unavailable(&mut self, variable: &Variable, at: Position) {
        let poison = self.editor.poison(TypeId::PTR);
        let record = variable.record(
            self.editor.module_mut(),
            poison,
            variable.expression.to_unavailable(),
        );
        self.editor.insert_record(at, record);
    }

    /// The instruction with which the ramp copies a parameter to the frame.
    fn handover(&self, variable: &Variable) -> Option<InstId> {
        let copy = self.slot(variable)?.first_write?;
        let is_here = self
            .editor
            .block_of(copy)
            .is_some_and(|at| self.plan.regions.is_started(at));
        (self.role == Role::Ramp && variable.twin == Twin::Copy && is_here).then_some(copy)
    }

    fn behind(&self, inst: InstId) -> Position {
        let next = self.editor.successors(block(self.editor, inst)).next();
        let next = next.filter(|_| self.editor[inst].op.is_terminator());
        next.map_or(Position::After(inst), Position::AfterPhis)
    }

    fn slot(&self, variable: &Variable) -> Option<&'w Slot> {
        Some(&self.plan.slots[variable.slot?])
    }

    fn field_offset(&self, variable: &Variable) -> Option<u64> {
        self.is_frame(variable)
            .then_some(0)
            .or(variable.offset_in_frame(self.plan))
    }

    fn is_frame(&self, variable: &Variable) -> bool {
        variable.base == self.plan.coroutine.frame()
    }

    fn loops_writing(&self, variable: &Variable) -> Vec<usize> {
        let loops = &self.plan.upkeep.loops;
        match variable.slot {
            Some(slot) => self.loops_writing.get(&slot).cloned().unwrap_or_default(),
            None if self.is_frame(variable) => (0..loops.len())
                .filter(|&it| loops[it].writes_frame)
                .collect(),
            None => Vec::new(),
        }
    }
}
