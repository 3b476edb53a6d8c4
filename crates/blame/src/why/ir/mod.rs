//! Finds a place and a variable in a snapshot of IR.

mod assigned;
mod judge;
mod merge;

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use dbgkeep_ir::debug::expression::Expression;
use dbgkeep_ir::text::show::BodyText;
use dbgkeep_ir::{
    BlockId, Body, GlobalId, Id, InstId, Item, MdId, Module, Node, Op, Record, RecordId,
    RecordKind, Value,
};
use hashbrown::{HashMap, HashSet};

use super::flow::Graph;
use super::place::{Fit, Place, Subject};
use crate::replay::machine::Point;
use crate::replay::{Static, statics_in};

/// The most lines of evidence from one snapshot.
const MAX_EVIDENCE: usize = 12;

/// A function, with its blocks numbered for [`Graph`].
pub(crate) struct View<'m> {
    pub module: &'m Module,
    pub function: GlobalId,
    pub body: &'m Body,
    pub blocks: Vec<BlockId>,
    pub graph: Graph,
    numbers: Vec<usize>,
    /// The instructions that have a frame on each line, in order.
    code_by_line: HashMap<u32, Vec<InstId>>,
    /// The records by the line that declares their variable, in order.
    records_by_line: HashMap<u32, Vec<RecordId>>,
    /// The allocas that some code uses.
    used_slots: OnceCell<HashSet<InstId>>,
    /// Those of all functions, since any may be inlined here.
    statics: OnceCell<Vec<Static<'m>>>,
}

/// An instruction in front of which a debugger would stop.
#[derive(Clone, Copy)]
pub(crate) struct Site {
    pub inst: InstId,
    /// The `DILocation` that is on the line: the instruction's own, or a call that it is inlined at.
    pub frame: MdId,
}

/// A module, and the views that have been taken of its functions.
pub(crate) struct Views<'m> {
    pub module: &'m Module,
    taken: RefCell<HashMap<GlobalId, Option<Rc<View<'m>>>>>,
}

impl<'m> Views<'m> {
    pub fn new(module: &'m Module) -> Self {
        Self {
            module,
            taken: RefCell::default(),
        }
    }

    /// `None` for a function without a body.
    pub fn of(&self, function: GlobalId) -> Option<Rc<View<'m>>> {
        let take = || View::new(self.module, function).map(Rc::new);
        self.taken
            .borrow_mut()
            .entry(function)
            .or_insert_with(take)
            .clone()
    }

    /// The function that holds the place at this point of the pipeline, and the place's sites in it.
    pub fn locate(&self, place: &Place) -> Option<(Rc<View<'m>>, Vec<Site>)> {
        let depths = place.functions.iter().enumerate().rev();
        let mut candidates =
            depths.flat_map(|(depth, names)| names.iter().map(move |name| (depth, name)));
        candidates.find_map(|(depth, name)| {
            let view = self.of(self.module.find_global(name.as_bytes())?)?;
            let sites = view.sites(place, depth);
            (!sites.is_empty()).then_some((view, sites))
        })
    }
}

impl<'m> View<'m> {
    fn new(module: &'m Module, function: GlobalId) -> Option<Self> {
        let body = module.body(function)?;
        let blocks: Vec<_> = body.blocks().collect();
        let mut numbers = vec![0; body.block_capacity()];
        for (number, block) in blocks.iter().enumerate() {
            numbers[block.index()] = number;
        }
        let targets = |&block| {
            body.successors(block)
                .map(|to| numbers[to.index()])
                .collect()
        };
        let graph = Graph::new(&blocks.iter().map(targets).collect::<Vec<_>>());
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
            code_by_line,
            records_by_line,
            used_slots: OnceCell::new(),
            statics: OnceCell::new(),
            module,
            function,
            body,
            blocks,
            graph,
            numbers,
        })
    }

    pub fn number_of(&self, item: impl Into<Item>) -> usize {
        self.body
            .block_of(item)
            .map_or(0, |block| self.numbers[block.index()])
    }

    /// The first best-fitting instruction of each block.
    fn sites(&self, place: &Place, depth: usize) -> Vec<Site> {
        let mut fitting: Vec<(Fit, Site)> = Vec::new();
        let mut points = Vec::new();
        for &inst in self.code_by_line.get(&place.point.0).into_iter().flatten() {
            let Some(location) = self.body[inst].location else {
                continue;
            };
            let frames = || self.module.node(location).inlined_frames();
            points.clear();
            points.extend(frames().map(point));
            let is_jump = self.body[inst].op == Op::Br && self.body.operands(inst).len() == 1;
            if let Some((fit, index)) = place.fit(&points, depth, is_jump)
                && let Some(frame) = frames().nth(index)
                && is_code(self.module, self.body, inst)
            {
                fitting.push((
                    fit,
                    Site {
                        inst,
                        frame: frame.id(),
                    },
                ));
            }
        }
        let best = fitting.iter().map(|entry| entry.0).max();
        let mut sites: Vec<_> = (fitting.iter().filter(|entry| Some(entry.0) == best))
            .map(|entry| entry.1)
            .collect();
        sites.dedup_by_key(|site| self.number_of(site.inst));
        sites
    }

    /// The sites at which the line can start; the others go on with it.
    pub fn first_sites(&self, sites: &[Site]) -> Vec<Site> {
        let by_block: HashMap<_, _> = sites
            .iter()
            .map(|&site| (self.number_of(site.inst), site))
            .collect();
        let first = self
            .graph
            .first_among(|block| by_block.contains_key(&block));
        first.iter().map(|block| by_block[block]).collect()
    }

    /// The records of the subject's bit, for the copy of the variable that a site sees.
    pub fn records_of(&self, subject: &Subject, site: Site) -> Vec<RecordId> {
        let frame = self.module.node(site.frame);
        let scopes: Vec<_> = frame.local_scopes().collect();
        let copy = inlined_at(self.module, Some(site.frame));
        let is_named = |record: &Record| {
            let variable = self.module.node(record.variable);
            record.kind != RecordKind::Label
                && variable.name() == Some(subject.name.as_bytes())
                && inlined_at(self.module, record.location) == copy
        };
        let on_line = self.records_by_line.get(&subject.declared_line);
        let mut records: Vec<_> = (on_line.into_iter().flatten().copied())
            .filter(|&id| is_named(&self.body[id]))
            .collect();
        // A macro can declare one name several times on one line; the innermost hides the others.
        let distance = |id: RecordId| {
            let scope = self.module.node(self.body[id].variable).scope();
            scopes.iter().position(|&outer| Some(outer) == scope)
        };
        let nearest = records.iter().filter_map(|&id| distance(id)).min();
        records.retain(|&id| {
            covers(self.body[id].expression_in(self.module), subject.bit) && distance(id) == nearest
        });
        records
    }

    /// What holds the subject's bit, if it is a `static`.
    pub fn static_of(&self, subject: &Subject) -> Option<Static<'m>> {
        let statics = self.statics.get_or_init(|| {
            let held = |(id, _)| statics_in(self.module, id);
            self.module.globals().flat_map(held).collect()
        });
        statics.iter().copied().find(|it| {
            let expression = it
                .expression
                .and_then(|id| self.module.metadata.expression(id));
            it.variable.line() == subject.declared_line
                && it.variable.name() == Some(subject.name.as_bytes())
                && covers(expression, subject.bit)
        })
    }

    /// The name and declaring line of each variable that is in scope at a site, innermost first.
    pub fn variables_at(&self, site: Site) -> Vec<(String, u32)> {
        let records = self.body.records().map(|id| &self.body[id]);
        let variables: Vec<_> = (records.filter(|record| record.kind != RecordKind::Label))
            .map(|record| self.module.node(record.variable))
            .collect();
        let scopes = self.module.node(site.frame).local_scopes();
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

    /// The items in front of `item` in its block, nearest first.
    pub fn items_before(&self, item: impl Into<Item>) -> impl Iterator<Item = Item> {
        std::iter::successors(self.body.previous_item(item), |&item| {
            self.body.previous_item(item)
        })
    }

    /// Whether `value` has been computed on every path to `inst`.
    pub fn exists_at(&self, value: Value, inst: InstId) -> bool {
        let Some(definition) = value.as_inst() else {
            return true;
        };
        let (home, block) = (self.number_of(definition), self.number_of(inst));
        if home == block {
            return self
                .items_before(inst)
                .any(|item| item == definition.into());
        }
        let paths = self
            .graph
            .reaching(block, |earlier| (earlier == home).then_some(()));
        paths.iter().all(Option::is_some)
    }

    /// The items as text, in the function's order, with names and lines for metadata numbers.
    pub fn show(&self, items: &HashSet<Item>) -> Vec<String> {
        let text = BodyText::new(self.module, self.body);
        let all = self
            .blocks
            .iter()
            .flat_map(|&block| self.body.items_in(block));
        let mut lines: Vec<_> = all
            .filter(|item| items.contains(item))
            .map(|item| self.show_item(&text, item))
            .collect();
        lines.truncate(MAX_EVIDENCE);
        lines
    }

    pub fn show_item(&self, text: &BodyText, item: Item) -> String {
        let line = text.item(item);
        match item {
            Item::Inst(inst) => {
                let code = line
                    .split(", !")
                    .next()
                    .unwrap_or_default()
                    .replace('\n', " ");
                match self.body[inst]
                    .location
                    .map(|at| self.module.node(at).line())
                {
                    Some(number) => format!("{code}  ; line {number}"),
                    None => code,
                }
            }
            Item::Record(record) => {
                let variable = self.body[record].variable;
                let number = dbgkeep_ir::text::show::reference(self.module, variable);
                let name =
                    String::from_utf8_lossy(self.module.node(variable).name().unwrap_or_default());
                line.replacen(&format!(" {number},"), &format!(" \"{name}\","), 1)
            }
        }
    }
}

pub(crate) fn point(location: Node) -> Point {
    (location.line(), location.column().into())
}

fn covers(expression: Option<&Expression>, bit: u64) -> bool {
    let fragment = expression.and_then(Expression::fragment);
    fragment.is_none_or(|bits| (bits.offset_bits..bits.end_bits()).contains(&bit))
}

fn inlined_at(module: &Module, location: Option<MdId>) -> Option<MdId> {
    module.metadata.location(location?)?.inlined_at
}

/// Whether an instruction does anything when the program runs.
pub(crate) fn is_code(module: &Module, body: &Body, inst: InstId) -> bool {
    const MARKERS: &[&str] = &[
        "llvm.lifetime",
        "llvm.assume",
        "llvm.experimental.noalias",
        "llvm.fake.use",
        "llvm.invariant",
    ];
    match body.call(module, inst) {
        Some(call) => !MARKERS.iter().any(|marker| call.is_intrinsic(marker)),
        None => !matches!(body[inst].op, Op::Phi | Op::Alloca { .. } | Op::Unreachable),
    }
}
