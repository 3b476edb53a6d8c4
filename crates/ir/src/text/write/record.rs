//! Debug records, as `#dbg_*` or as calls of `llvm.dbg.*`.

use std::collections::BTreeSet;

use super::printer::Printer;
use super::slots::Slots;
use crate::global::Presence;
use crate::{Record, RecordKind, Value};

impl Printer<'_> {
    pub fn record(&mut self, slots: &Slots<'_>, record: &Record) {
        if !self.module.dialect.debug_intrinsics {
            self.put("    #dbg_")
                .put(record.kind.keyword())
                .put("(")
                .record_operands(slots, record, ", ");
            match record.location {
                Some(location) => self.put(", ").node_reference(location).put(")"),
                None => self.put(", (null))"),
            };
            return;
        }
        self.put("  ")
            .put_if(record.is_tail_call, "tail ")
            .put("call void @llvm.dbg.")
            .put(record.kind.keyword());
        self.put("(metadata ")
            .record_operands(slots, record, ", metadata ");
        self.put(")");
        match &record.extras {
            Some(extras) => self
                .attributes(extras.attributes)
                .location(record.location)
                .attachments(&extras.attachments, ", "),
            None => self.location(record.location),
        };
    }

    /// An edit may have made a kind of record whose intrinsic the input did not declare.
    pub fn missing_intrinsic_declarations(&mut self) {
        let module = self.module;
        if !module.dialect.debug_intrinsics {
            return;
        }
        let edited = module
            .definitions()
            .filter(|(_, body)| body.changes.records);
        let kinds: BTreeSet<RecordKind> = edited
            .flat_map(|(_, body)| body.records().map(|record| body[record].kind))
            .collect();
        for kind in kinds {
            let name = format!("llvm.dbg.{}", kind.keyword());
            if module
                .find_global(name.as_bytes())
                .is_none_or(|id| module.global(id).presence != Presence::Written)
            {
                let operand_count = match kind {
                    RecordKind::Label => 1,
                    RecordKind::Assign => 6,
                    _ => 3,
                };
                self.put("\ndeclare void @")
                    .put(name)
                    .put("(")
                    .put(vec!["metadata"; operand_count].join(", "))
                    .put(")\n");
            }
        }
    }

    fn record_operands(&mut self, slots: &Slots<'_>, record: &Record, separator: &str) {
        if record.is_list {
            self.put("!DIArgList(")
                .typed_values(slots, record.values())
                .put(")")
                .put(separator);
        } else if let Some(value) = record.single_value() {
            self.record_value(slots, value).put(separator);
        }
        if record.kind == RecordKind::Value && self.value_intrinsic_has_offset() {
            self.out.truncate(self.out.len() - separator.len());
            self.put(", i64 0").put(separator);
        }
        self.node_reference(record.variable);
        if let Some(expression) = record.expression {
            self.put(separator).node_reference(expression);
        }
        if let Some(assignment) = &record.assignment {
            self.put(separator)
                .node_reference(assignment.id)
                .put(separator)
                .record_value(slots, assignment.address);
            self.put(separator)
                .node_reference(assignment.address_expression);
        }
    }

    /// Whether the module declares `llvm.dbg.value` as LLVM 5 did, so that calls must match that.
    fn value_intrinsic_has_offset(&self) -> bool {
        let module = self.module;
        let declared =
            (module.dialect.debug_intrinsics).then(|| module.find_global(b"llvm.dbg.value"));
        let ty = declared
            .flatten()
            .and_then(|id| module.ty(module.global(id).value_type).as_function());
        ty.is_some_and(|ty| ty.parameters().len() == 4)
    }

    fn record_value(&mut self, slots: &Slots<'_>, value: Value) -> &mut Self {
        match value {
            Value::Metadata(node) => self.node_reference(node),
            _ => self.typed_value(slots, value),
        }
    }
}
