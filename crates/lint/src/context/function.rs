//! One walk over a body, which sorts out the few things that the rules then loop over.

use std::cell::OnceCell;

use dbgkeep_ir::debug::expression::{Expression, Fragment, Op as Dw};
use dbgkeep_ir::debug::vocabulary::{self as dw, DISPFlagOptimized};
use dbgkeep_ir::text::show::BodyText;
use dbgkeep_ir::{
    ArgId, Attribute, BlockId, Body, Field, GlobalId, Id, InstId, Item, Location, MdId, Module,
    Node, NodeKind, Op, Origin, Record, RecordId, RecordKind, Value,
};
use hashbrown::HashSet;

use super::memory::Memory;
use super::variables::VariableMemo;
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
    pub(super) shared_operands: OnceCell<HashSet<Value>>,
    text: OnceCell<BodyText<'m>>,
}

/// A well-formed record of a variable.
#[derive(Clone, Copy)]
pub(crate) struct Described<'m> {
    pub id: RecordId,
    pub record: &'m Record,
    pub expression: &'m Expression,
    pub fragment: Option<Fragment>,
    /// Whether the expression has more than a fragment. Most have not.
    pub has_operators: bool,
    /// The size of the whole variable.
    pub size_bits: Option<u64>,
    pub is_float: bool,
    pub is_named: bool,
    pub location: &'m Location,
}

impl<'m> Function<'m> {
    pub fn new(cx: &'m Context<'m>, id: GlobalId, body: &'m Body, memo: &mut VariableMemo) -> Self {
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
            shared_operands: OnceCell::new(),
            text: OnceCell::new(),
        };
        for block in body.blocks() {
            for item in body.items_in(block) {
                match item {
                    Item::Inst(inst) => function.add_inst(inst),
                    Item::Record(record) if cx.verifies_records => {
                        function.add_record(record, memo)
                    }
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
    fn add_record(&mut self, id: RecordId, memo: &mut VariableMemo) {
        match Described::new(self.cx, id, &self.body[id], memo) {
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
        self.value_records().filter(|it| it.has_operators)
    }

    pub fn variable(&self, record: &Described<'_>) -> Node<'m> {
        self.module.node(record.record.variable)
    }

    /// The size of what a record describes: its fragment, or else its variable.
    #[inline]
    pub fn described_bits(&self, record: &Described<'_>) -> Option<u64> {
        match record.fragment {
            Some(fragment) => Some(fragment.size_bits),
            None => record.size_bits,
        }
    }

    /// Whether the front end says that the code is not optimised, so that it is still as it wrote it.
    pub fn is_unoptimized(&self) -> bool {
        self.subprogram.is_some_and(|subprogram| {
            let flags = subprogram.unsigned(Field::SpFlags).unwrap_or(0);
            flags & DISPFlagOptimized == 0 && subprogram.unsigned(Field::IsOptimized) != Some(1)
        })
    }

    /// Whether `value` is an argument, and the record's variable one of the function's own parameters.
    pub fn passes_parameter(&self, value: Value, record: &Described<'_>) -> bool {
        value.as_argument().is_some()
            && record.location.inlined_at.is_none()
            && self.variable(record).unsigned(Field::Arg).unwrap_or(0) != 0
    }

    pub fn has_attribute(&self, name: &str) -> bool {
        let function = self.module.global(self.id).as_function();
        function.is_some_and(|it| self.module.has_attribute(it.attributes.function, name))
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
    fn new(
        cx: &Context<'m>,
        id: RecordId,
        record: &'m Record,
        memo: &mut VariableMemo,
    ) -> Option<Self> {
        let module = cx.module;
        let expression = record.expression_in(module)?;
        let (fragment, has_operators) = match *expression.elements() {
            [] => (None, false),
            [dw::DW_OP_LLVM_fragment, offset, size] => (Some(Fragment::new(offset, size)), false),
            _ => (expression.is_valid().then(|| expression.fragment())?, true),
        };
        let variable = memo.facts(cx, record.variable)?;
        Some(Self {
            id,
            record,
            expression,
            fragment,
            has_operators,
            size_bits: variable.size_bits,
            is_float: variable.is_float,
            is_named: variable.is_named,
            location: module.metadata.location(record.location?)?,
        })
    }

    /// Whether the expression does nothing to its operand, but perhaps to call it a value.
    pub fn takes_operand_as_it_is(&self) -> bool {
        let mut ops = self.expression.ops();
        ops.all(|op| matches!(op, Dw::StackValue | Dw::Fragment(_) | Dw::TagOffset(_)))
    }

    /// Each inlined copy of a variable is a variable of its own.
    pub fn instance(&self) -> (MdId, Option<MdId>) {
        (self.record.variable, self.location.inlined_at)
    }
}

impl Finding {
    /// A fix for a record whose meaning cannot be guessed: the debugger says "optimized out".
    pub(crate) fn fix_as_unavailable(&mut self, function: &Function<'_>, record: &Described<'_>) {
        let id = record.id;
        self.fix_body(Safety::Unsafe, function.id, move |editor| {
            editor.mark_unavailable(id)
        });
    }

    /// A fix that gives a record another kind.
    pub(crate) fn fix_kind(&mut self, function: &Function<'_>, record: RecordId, kind: RecordKind) {
        self.fix_body(Safety::Unsafe, function.id, move |editor| {
            editor.update_record(record, |record| record.kind = kind)
        });
    }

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
