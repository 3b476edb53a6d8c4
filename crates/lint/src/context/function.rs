//! One walk over a body, which sorts out the few things that the rules then loop over.

use std::cell::OnceCell;

use dbgkeep_ir::debug::expression::{Expression, Fragment};
use dbgkeep_ir::text::show::BodyText;
use dbgkeep_ir::{
    ArgId, Attribute, BlockId, Body, GlobalId, Id, InstId, Item, Location, MdId, Module, Node,
    NodeKind, Op, Origin, Record, RecordId, RecordKind, Value,
};

use super::memory::Memory;
use super::{Context, lossy};
use crate::finding::Report;
use crate::{Finding, Safety};

pub(crate) struct Function<'m> {
    pub cx: &'m Context<'m>,
    pub module: &'m Module,
    pub id: GlobalId,
    pub body: &'m Body,
    /// Its `!dbg`, if that is a subprogram.
    pub subprogram: Option<Node<'m>>,
    /// The instructions that have a `!dbg`, without those that repeat the one before.
    pub located: Vec<(InstId, MdId)>,
    pub unlocated_calls: Vec<InstId>,
    /// The instructions that have attachments other than `!dbg`.
    pub annotated: Vec<InstId>,
    pub records_before_phis: Vec<RecordId>,
    /// The records of variables whose metadata is of the right kinds and whose expression is valid.
    pub described: Vec<Described<'m>>,
    /// The declares among them.
    pub declares: Vec<Described<'m>>,
    /// All other records: labels, and the broken ones.
    pub other_records: Vec<RecordId>,
    pub(super) memory: OnceCell<Memory>,
    text: OnceCell<BodyText<'m>>,
}

/// A well-formed record of a variable.
#[derive(Clone, Copy)]
pub(crate) struct Described<'m> {
    pub id: RecordId,
    pub record: &'m Record,
    pub expression: &'m Expression,
    pub fragment: Option<Fragment>,
    pub location: &'m Location,
}

impl<'m> Function<'m> {
    pub fn new(cx: &'m Context<'m>, id: GlobalId, body: &'m Body) -> Self {
        let module = cx.module;
        let subprogram = module.subprogram_of(id).map(|id| module.node(id));
        let mut function = Self {
            cx,
            module,
            id,
            body,
            subprogram: subprogram.filter(|node| node.kind() == NodeKind::Subprogram),
            located: Vec::with_capacity(body.inst_capacity()),
            unlocated_calls: Vec::new(),
            annotated: Vec::with_capacity(body.inst_capacity()),
            records_before_phis: Vec::new(),
            described: Vec::with_capacity(body.record_capacity()),
            declares: Vec::new(),
            other_records: Vec::new(),
            memory: OnceCell::new(),
            text: OnceCell::new(),
        };
        for block in body.blocks() {
            for item in body.items_in(block) {
                match item {
                    Item::Inst(inst) => function.add_inst(inst),
                    Item::Record(record) if cx.verifies_records => function.add_record(record),
                    Item::Record(_) => {}
                }
            }
        }
        function
    }

    #[inline]
    fn add_inst(&mut self, id: InstId) {
        let inst = &self.body[id];
        match inst.location {
            Some(at) if self.located.last().is_none_or(|last| last.1 != at) => {
                self.located.push((id, at))
            }
            None if inst.op.call_site().is_some() => self.unlocated_calls.push(id),
            _ => {}
        }
        if !self.body.attachments(id).is_empty() {
            self.annotated.push(id);
        }
        if matches!(inst.op, Op::Phi) && self.cx.verifies_records {
            let before = std::iter::successors(Some(id.into()), |&item: &Item| {
                self.body.previous_item(item)
            });
            self.records_before_phis
                .extend(before.skip(1).map_while(Item::as_record));
        }
    }

    #[inline]
    fn add_record(&mut self, id: RecordId) {
        match Described::new(self.module, id, &self.body[id]) {
            Some(described) => {
                self.described.push(described);
                if described.record.kind == RecordKind::Declare {
                    self.declares.push(described);
                }
            }
            None => self.other_records.push(id),
        }
    }

    /// Every record: the well-formed ones, then the others.
    pub fn records(&self) -> impl Iterator<Item = (RecordId, &'m Record)> {
        let others = self.other_records.iter().map(|&id| (id, &self.body[id]));
        let described = self.described.iter().map(|it| (it.id, it.record));
        described.chain(others)
    }

    /// The value records and assigns: those whose operands give the variable's value.
    pub fn value_records(&self) -> impl Iterator<Item = &Described<'m>> {
        let is_value =
            |it: &&Described<'m>| matches!(it.record.kind, RecordKind::Value | RecordKind::Assign);
        self.described.iter().filter(is_value)
    }

    pub fn value_records_with_operators(&self) -> impl Iterator<Item = &Described<'m>> {
        self.value_records().filter(|it| !it.expression.is_empty())
    }

    pub fn variable(&self, record: &Described<'_>) -> Node<'m> {
        self.module.node(record.record.variable)
    }

    /// The size of what a record describes: its fragment, or else its variable.
    #[inline]
    pub fn described_bits(&self, record: &Described<'_>) -> Option<u64> {
        match record.fragment {
            Some(fragment) => Some(fragment.size_bits),
            None => self.cx.size_bits(self.variable(record)),
        }
    }

    pub fn origin(&self, item: impl Into<Item>) -> Origin {
        match item.into() {
            Item::Inst(inst) => self.body[inst].origin,
            Item::Record(record) => self.body[record].origin,
        }
    }

    pub fn argument_attribute(&self, argument: ArgId, name: &str) -> Option<&'m Attribute> {
        let function = self.module.global(self.id).as_function()?;
        self.module
            .find_attribute(function.attributes.parameter(argument.index()), name)
    }

    /// `` `@main` ``.
    pub fn name(&self) -> String {
        format!("`@{}`", self.cx.global_name(self.id))
    }

    /// `` `%slot` ``.
    pub fn value_name(&self, value: impl Into<Value>) -> String {
        let text = self
            .text
            .get_or_init(|| BodyText::new(self.module, self.body));
        format!("`{}`", text.value(value.into()))
    }

    pub fn block_of(&self, item: impl Into<Item>) -> BlockId {
        let block = self.body.block_of(item);
        block.expect("the rules only see what is in a block")
    }
}

impl<'m> Described<'m> {
    #[inline]
    fn new(module: &'m Module, id: RecordId, record: &'m Record) -> Option<Self> {
        let expression = record.expression_in(module)?;
        let is_plain = expression.is_empty();
        let is_variable = module.metadata.kind(record.variable) == NodeKind::LocalVariable;
        (is_variable && (is_plain || expression.is_valid())).then_some(Self {
            id,
            record,
            expression,
            fragment: if is_plain {
                None
            } else {
                expression.fragment()
            },
            location: module.metadata.location(record.location?)?,
        })
    }

    /// Each inlined copy of a variable is a variable of its own.
    pub fn instance(&self) -> (MdId, Option<MdId>) {
        (self.record.variable, self.location.inlined_at)
    }
}

impl Finding {
    /// A fix that gives a record another expression.
    pub(crate) fn fix_expression(
        &mut self,
        safety: Safety,
        function: &Function<'_>,
        record: &Described<'_>,
        expression: Expression,
    ) {
        let id = record.id;
        self.fix_body(safety, function.id, move |editor| {
            let expression = editor.module_mut().metadata.add_expression(expression);
            editor.update_record(id, |record| record.expression = Some(expression));
        });
    }
}

impl Report {
    /// A finding at an instruction or a record, with its function and a record's variable.
    pub fn at_item(
        &mut self,
        function: &Function<'_>,
        item: impl Into<Item>,
        message: impl Into<String>,
    ) -> &mut Finding {
        let item = item.into();
        let finding = self.add(function.origin(item), message);
        finding.function = Some(function.cx.global_name(function.id));
        if let Item::Record(record) = item {
            let variable = function.module.node(function.body[record].variable);
            let is_variable = variable.kind() == NodeKind::LocalVariable;
            finding.variable = variable.name().filter(|_| is_variable).map(lossy);
        }
        finding
    }
}
