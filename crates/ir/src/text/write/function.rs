//! Functions: the header, and the blocks of the body.

use super::printer::Printer;
use super::slots::Slots;
use crate::{ArgId, BlockId, Body, Function, Global, GlobalId, Item, Origin, Predecessors, TypeId};

/// Where LLVM starts the comment after a label.
const COMMENT_COLUMN: usize = 50;

impl Printer<'_> {
    pub fn function(&mut self, id: GlobalId) {
        let global = self.module.global(id);
        let Some(function) = global.as_function() else {
            return;
        };
        self.put("\n")
            .put(global.comment.as_deref().unwrap_or_default());
        self.attribute_comment(function.attributes.function);
        self.put_if(function.is_unknown_intrinsic, "; Unknown intrinsic\n");
        let Some(body) = &function.body else {
            self.put("declare")
                .attachments(&global.attachments, " ")
                .function_header(global, function, None);
            self.put("\n");
            return;
        };
        let slots = Slots::new(body);
        self.put("define")
            .function_header(global, function, Some(&slots));
        self.attachments(&global.attachments, " ").put(" {");
        let predecessors = body.predecessors();
        let is_variadic = self
            .module
            .ty(global.value_type)
            .as_function()
            .is_some_and(|ty| ty.variadic);
        for block in body.blocks() {
            self.label(&slots, block, &predecessors);
            for item in body.items_in(block) {
                self.comment_before(body, item_origin(body, item));
                self.item(&slots, item, is_variadic, &predecessors);
                self.put("\n");
            }
        }
        if !body.changes.instructions && !body.use_list_orders.is_empty() {
            self.put("\n; uselistorder directives\n");
            for order in &body.use_list_orders {
                self.put("  uselistorder ")
                    .typed_value(&slots, order.value)
                    .use_list_indexes(&order.indexes);
            }
        }
        self.put("}\n");
    }

    #[inline]
    pub fn item(
        &mut self,
        slots: &Slots<'_>,
        item: Item,
        is_in_variadic: bool,
        predecessors: &Predecessors,
    ) {
        match item {
            Item::Record(record) => self.record(slots, &slots.body[record]),
            Item::Inst(inst) => {
                self.instruction(slots, inst, is_in_variadic);
                self.relocation_comment(slots, inst, predecessors);
            }
        }
    }

    fn function_header(&mut self, global: &Global, function: &Function, slots: Option<&Slots<'_>>) {
        let signature = self.module.ty(global.value_type).as_function();
        self.linkage_and_visibility(global, global.linkage)
            .calling_convention(function.convention);
        self.attributes(function.attributes.result)
            .put(" ")
            .ty(signature.map_or(TypeId::VOID, |ty| ty.result));
        self.name(" @", global.name);
        if let Some(signature) = signature {
            self.parameters(signature, |printer, index, ty| {
                printer
                    .ty(ty)
                    .attributes(function.attributes.parameter(index));
                if let Some(slots) = slots.filter(|slots| index < slots.body.arguments().len()) {
                    printer.put(" ").value(slots, ArgId::at(index).into());
                }
            });
        }
        self.keyword(global.unnamed_address.map(|unnamed| unnamed.keyword()))
            .address_space(global.address_space);
        self.attributes(function.attributes.function)
            .optional_string(" section ", global.section)
            .optional_string(" partition ", global.partition)
            .comdat_and_alignment(global, " ")
            .optional_string(" gc ", function.garbage_collector);
        let constants = [
            (" prefix ", function.prefix),
            (" prologue ", function.prologue),
            (" personality ", function.personality),
        ];
        for (keyword, constant) in constants {
            if let Some(constant) = constant {
                self.put(keyword).typed_constant(constant);
            }
        }
    }

    /// Ends the line before, which for the entry block is the header.
    fn label(&mut self, slots: &Slots<'_>, block: BlockId, predecessors: &Predecessors) {
        let body = slots.body;
        let is_entry = body.entry_block() == Some(block);
        if is_entry && body.name(block).is_none() {
            self.put("\n");
            return;
        }
        self.put("\n").comment_before(body, body[block].origin);
        let line_start = self.out.len();
        self.local_name(slots, block.into()).put(":");
        if !is_entry {
            self.out
                .resize((line_start + COMMENT_COLUMN).max(self.out.len() + 1), b' ');
            match &predecessors[block] {
                [] => self.put("; No predecessors!"),
                blocks => self
                    .put("; preds = ")
                    .separated(", ", blocks, |printer, &block| {
                        _ = printer.value(slots, block.into())
                    }),
            };
        }
        self.put("\n");
    }

    #[inline]
    fn comment_before(&mut self, body: &Body, origin: Origin) {
        if let Ok(index) = body
            .comments
            .binary_search_by_key(&origin, |comment| comment.0)
        {
            self.put(body.names.text(body.comments[index].1));
        }
    }
}

fn item_origin(body: &Body, item: Item) -> Origin {
    match item {
        Item::Inst(inst) => body[inst].origin,
        Item::Record(record) => body[record].origin,
    }
}
