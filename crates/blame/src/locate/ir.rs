//! Finds a copy of a line and a variable's records in a snapshot of IR.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use dbgkeep_ir::debug::availability::{Availability, covers, is_code, is_plain_jump};
use dbgkeep_ir::graph::Paths;
use dbgkeep_ir::{
    BlockId, Body, GlobalId, InstId, MdId, Module, Node, Record, RecordId, RecordKind,
};
use hashbrown::HashMap;

use super::line_copy::{Extent, Fit, InstructionKind, LineCopy, VariableBit};
use crate::stock::{Static, statics_in};

/// A module whose functions are indexed when they are first looked at.
pub(crate) struct ModuleView<'m> {
    pub module: &'m Module,
    functions: RefCell<HashMap<GlobalId, Option<Rc<FunctionView<'m>>>>>,
}

/// A function, with its code and its records indexed by line.
pub(crate) struct FunctionView<'m> {
    pub module: &'m Module,
    pub function: GlobalId,
    pub body: &'m Body,
    pub availability: Availability<'m>,
    /// The instructions that have a frame on each line, in order.
    code_by_line: HashMap<u32, Vec<InstId>>,
    /// The records by the line that declares their variable, in order.
    records_by_line: HashMap<u32, Vec<RecordId>>,
    /// Those of all functions, since any may be inlined here.
    statics: OnceCell<Vec<Static<'m>>>,
}

/// An instruction in front of which a debugger would stop.
#[derive(Clone, Copy)]
pub(crate) struct IrStop {
    pub block: BlockId,
    pub inst: InstId,
    /// The `DILocation` that is on the line: the instruction's own, or a call that it is inlined at.
    pub frame: MdId,
}

impl<'m> ModuleView<'m> {
    pub fn new(module: &'m Module) -> Self {
        Self {
            module,
            functions: RefCell::default(),
        }
    }

    /// How many of the copy's calls have been inlined at this point of the pipeline, and into which function.
    pub fn holder_of(&self, copy: &LineCopy) -> Option<(usize, GlobalId)> {
        let (view, stops) = self.locate(copy)?;
        let frames = self.module.node(stops[0].frame).inlined_frames();
        Some((frames.count() - 1, view.function))
    }

    /// The function that holds the copy at this point of the pipeline, and the copy's stops in it.
    pub fn locate(&self, copy: &LineCopy) -> Option<(Rc<FunctionView<'m>>, Vec<IrStop>)> {
        let depths = copy.functions.iter().enumerate().rev();
        let mut candidates =
            depths.flat_map(|(depth, names)| names.iter().map(move |name| (depth, name)));
        candidates.find_map(|(depth, name)| {
            let function = self.module.find_global(name.as_bytes())?;
            let index = || FunctionView::new(self.module, function).map(Rc::new);
            let view = (self
                .functions
                .borrow_mut()
                .entry(function)
                .or_insert_with(index))
            .clone()?;
            let stops = view.stops(copy, depth);
            (!stops.is_empty()).then_some((view, stops))
        })
    }
}

impl<'m> FunctionView<'m> {
    fn new(module: &'m Module, function: GlobalId) -> Option<Self> {
        let body = module.body(function)?;
        let mut code_by_line: HashMap<_, Vec<_>> = HashMap::new();
        for inst in body.insts() {
            let location = body[inst].location.map(|at| module.node(at));
            for frame in location.into_iter().flat_map(Node::inlined_frames) {
                code_by_line.entry(frame.line()).or_default().push(inst);
            }
        }
        let mut records_by_line: HashMap<_, Vec<_>> = HashMap::new();
        for record in body.records() {
            let line = module.node(body[record].variable).line();
            records_by_line.entry(line).or_default().push(record);
        }
        Some(Self {
            module,
            function,
            body,
            availability: Availability::new(module, body),
            code_by_line,
            records_by_line,
            statics: OnceCell::new(),
        })
    }

    /// The instructions that fit best, when `depth` calls have been inlined.
    fn stops(&self, copy: &LineCopy, depth: usize) -> Vec<IrStop> {
        let mut positions = Vec::new();
        let fit = |inst: InstId| {
            let location = self.module.node(self.body[inst].location?);
            positions.clear();
            positions.extend((location.inlined_frames()).map(|at| (at.line(), at.column().into())));
            let kind = InstructionKind {
                is_plain_jump: is_plain_jump(self.body, inst),
                callee: self.body.call(self.module, inst).map(|it| it.name),
            };
            let (fit, index) = copy.fit(&positions, depth, kind)?;
            let stop = IrStop {
                block: self.body.block_of(inst)?,
                inst,
                frame: location.inlined_frames().nth(index)?.id(),
            };
            is_code(self.module, self.body, inst).then_some((fit, stop))
        };
        let on_line = self.code_by_line.get(&copy.line()).into_iter().flatten();
        Fit::best(match copy.callee {
            Some(_) => self.body.insts().filter_map(fit).collect(),
            None => on_line.copied().filter_map(fit).collect(),
        })
    }

    /// Those of the stops at which a variable must be available, if it is to be so in the debugger.
    pub fn judged_stops(&self, stops: &[IrStop], extent: Extent) -> Vec<IrStop> {
        match extent {
            Extent::LineStart | Extent::First => self.first_stops(stops),
            Extent::All | Extent::Calls => {
                let is_reachable = |stop: &IrStop| self.availability.cfg.is_reachable(stop.block);
                stops.iter().copied().filter(is_reachable).collect()
            }
        }
    }

    /// The stops at which the line can start; the others go on with it.
    pub fn first_stops(&self, stops: &[IrStop]) -> Vec<IrStop> {
        let by_block = stops.iter().rev().map(|&stop| (stop.block, stop)).collect();
        self.availability.cfg.first_among(&by_block)
    }

    /// The records of all parts of the variable, for the copy of it that a stop sees.
    pub fn records_of(&self, variable: &VariableBit, stop: IrStop) -> Vec<RecordId> {
        let scopes: Vec<_> = self.module.node(stop.frame).local_scopes().collect();
        let call = inlined_at(self.module, Some(stop.frame));
        let is_named = |record: &Record| {
            record.kind != RecordKind::Label
                && self.module.node(record.variable).name() == Some(variable.name.as_bytes())
                && inlined_at(self.module, record.location) == call
        };
        let on_line = self.records_by_line.get(&variable.declared_line);
        let mut records: Vec<_> = (on_line.into_iter().flatten().copied())
            .filter(|&id| is_named(&self.body[id]))
            .collect();
        // A macro can declare one name several times on one line; the innermost hides the others.
        let distance = |id: RecordId| {
            let scope = self.module.node(self.body[id].variable).scope();
            scopes.iter().position(|&outer| Some(outer) == scope)
        };
        let nearest = records.iter().filter_map(|&id| distance(id)).min();
        records.retain(|&id| distance(id) == nearest);
        records
    }

    /// Those of [`Self::records_of`] that describe the bit.
    pub fn covering_records(&self, variable: &VariableBit, stop: IrStop) -> Vec<RecordId> {
        let mut records = self.records_of(variable, stop);
        records.retain(|&id| covers(self.body[id].expression_in(self.module), variable.bit));
        records
    }

    /// What holds the bit, if it is a `static`.
    pub fn static_of(&self, variable: &VariableBit) -> Option<Static<'m>> {
        let statics = self.statics.get_or_init(|| {
            let held = |(id, _)| statics_in(self.module, id);
            self.module.globals().flat_map(held).collect()
        });
        statics.iter().copied().find(|it| {
            let expression = it
                .expression
                .and_then(|id| self.module.metadata.expression(id));
            it.variable.line() == variable.declared_line
                && it.variable.name() == Some(variable.name.as_bytes())
                && covers(expression, variable.bit)
        })
    }

    /// The name and declaring line of each variable that is in scope at a stop, innermost first.
    pub fn variables_at(&self, stop: IrStop) -> Vec<(String, u32)> {
        let records = self.body.records().map(|id| &self.body[id]);
        let variables: Vec<_> = (records.filter(|record| record.kind != RecordKind::Label))
            .map(|record| self.module.node(record.variable))
            .collect();
        let scopes = self.module.node(stop.frame).local_scopes();
        let in_scope =
            scopes.flat_map(|scope| variables.iter().filter(move |v| v.scope() == Some(scope)));
        in_scope
            .filter_map(|variable| {
                Some((
                    String::from_utf8_lossy(variable.name()?).into_owned(),
                    variable.line(),
                ))
            })
            .collect()
    }
}

/// The call at which a location is inlined. It tells the copies of a function apart.
pub(crate) fn inlined_at(module: &Module, location: Option<MdId>) -> Option<MdId> {
    module.metadata.location(location?)?.inlined_at
}
