//! The sections of a module around its functions, each with a blank line in front.

use super::printer::Printer;
use crate::global::Presence;
use crate::summary::SummaryValue;
use crate::use_list_order::{ModuleUseListOrder, UseListSubject};
use crate::{Global, GlobalKind, Name};

impl Printer<'_> {
    pub fn before_functions(&mut self) {
        let module = self.module;
        self.header();
        self.section(&module.assembly, |printer, &line| {
            _ = printer.put("module asm ").string(line)
        });
        self.section(&module.named_structs, |printer, &ty| {
            printer.ty(ty).put(" = type ");
            match module.struct_body(ty) {
                Some(body) => printer.struct_body(body),
                None => printer.put("opaque"),
            };
        });
        for comdat in &module.comdats {
            self.name("\n$", Name::Text(comdat.name))
                .put(" = comdat ")
                .put(comdat.selection.keyword())
                .put("\n");
        }
        let kinds: [fn(&GlobalKind) -> bool; 3] = [
            |kind| matches!(kind, GlobalKind::Variable(_)),
            |kind| matches!(kind, GlobalKind::Alias { .. }),
            |kind| matches!(kind, GlobalKind::IFunc { .. }),
        ];
        for is_kind in kinds {
            let is_wanted =
                |global: &&Global| global.presence == Presence::Written && is_kind(&global.kind);
            self.section(
                module.globals.values().iter().filter(is_wanted),
                Self::global,
            );
        }
    }

    pub fn after_functions(&mut self) {
        let module = self.module;
        self.missing_intrinsic_declarations();
        self.module_use_list_orders();
        self.put_if(!module.attribute_groups.is_empty(), "\n");
        module
            .attribute_groups
            .iter()
            .for_each(|(&number, &set)| self.attribute_group(number, set));
        self.section(&module.named_metadata, |printer, list| {
            printer.metadata_name(list.name).put(" = !{");
            printer
                .separated(", ", &list.nodes, |printer, &node| {
                    _ = printer.node_reference(node)
                })
                .put("}");
        });
    }

    pub fn summary(&mut self) {
        self.section(&self.module.summary, |printer, entry| {
            printer
                .put("^")
                .number(entry.number)
                .put(" = ")
                .summary_value(&entry.value);
        });
    }

    /// `, { 1, 0 }` and the end of the line.
    pub fn use_list_indexes(&mut self, indexes: &[u32]) {
        self.put(", { ")
            .separated(", ", indexes, |printer, &index| _ = printer.number(index))
            .put(" }\n");
    }

    fn header(&mut self) {
        let module = self.module;
        if let Some(identifier) = module
            .identifier
            .filter(|&text| !module.text(text).contains(&b'\n'))
        {
            self.put("; ModuleID = '").word(identifier).put("'\n");
        }
        self.put(module.comment.as_deref().unwrap_or_default());
        let lines = [
            ("source_filename = ", module.source_filename),
            ("target datalayout = ", module.data_layout().text()),
            ("target triple = ", module.target_triple),
        ];
        for (start, text) in lines {
            self.optional_string(start, text)
                .put_if(text.is_some(), "\n");
        }
    }

    fn section<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut line: impl FnMut(&mut Self, T),
    ) {
        for (index, item) in items.into_iter().enumerate() {
            self.put_if(index == 0, "\n");
            line(self, item);
            self.put("\n");
        }
    }

    fn module_use_list_orders(&mut self) {
        let module = self.module;
        if module.use_list_orders.is_empty()
            || module
                .definitions()
                .any(|(_, body)| body.changes.instructions)
        {
            return;
        }
        let records_changed = module.definitions().any(|(_, body)| body.changes.records);
        let is_outdated = |order: &&ModuleUseListOrder| match order.subject {
            UseListSubject::Constant(constant) => {
                records_changed
                    && module
                        .as_global(constant)
                        .is_some_and(|global| module.global_name(global).starts_with(b"llvm.dbg."))
            }
            UseListSubject::Block { .. } => false,
        };
        for (index, order) in module
            .use_list_orders
            .iter()
            .filter(|order| !is_outdated(order))
            .enumerate()
        {
            self.put_if(index == 0, "\n; uselistorder directives\n");
            match order.subject {
                UseListSubject::Constant(constant) => {
                    self.put("uselistorder ").typed_constant(constant)
                }
                UseListSubject::Block { function, label } => self
                    .put("uselistorder_bb ")
                    .block_of_function(function, label),
            };
            self.use_list_indexes(&order.indexes);
        }
    }

    fn summary_value(&mut self, value: &SummaryValue) {
        match *value {
            SummaryValue::Word(word) => _ = self.word(word),
            SummaryValue::Text(text) => _ = self.string(text),
            SummaryValue::Reference(None, number) => _ = self.put("^").number(number),
            SummaryValue::Reference(Some(access), number) => {
                _ = self.word(access).put(" ^").number(number)
            }
            SummaryValue::Labelled(label, ref value) => {
                self.word(label).put(": ").summary_value(value)
            }
            SummaryValue::List(ref values) => {
                _ = self
                    .put("(")
                    .separated(", ", values, Self::summary_value)
                    .put(")")
            }
            SummaryValue::Range(ref values) => {
                _ = self
                    .put("[")
                    .separated(", ", values, Self::summary_value)
                    .put("]")
            }
        }
    }
}
