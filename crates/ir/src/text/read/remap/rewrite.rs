//! Gives the globals, the code and the metadata of one piece of a file the module's ids, in place.

use std::cell::Cell;

use super::{Remap, map};
use crate::metadata::{Metadata, Numbers};
use crate::text::read::fragment::{Fragment, Unresolved};
use crate::{Attachment, Body, Global, GlobalKind, MdId, Operand, Record, Value};

impl Remap {
    /// Rewrites the ids in the piece's globals and metadata. Gives the number of a node that is
    /// used and not defined, if there is one.
    pub fn rewrite(&self, fragment: &mut Fragment, numbers: &Numbers) -> Option<u32> {
        let Fragment {
            module: piece,
            unresolved,
        } = fragment;
        let rewriter = Rewriter {
            remap: self,
            unresolved,
            numbers,
            undefined: Cell::new(None),
        };
        piece
            .globals
            .values_mut()
            .iter_mut()
            .for_each(|global| rewriter.global(global));
        for list in &mut piece.named_metadata {
            map(&self.symbols, [&mut list.name]);
            rewriter.nodes(&mut list.nodes);
        }
        rewriter.metadata(&mut piece.metadata);
        rewriter.undefined.get()
    }
}

struct Rewriter<'a> {
    remap: &'a Remap,
    unresolved: &'a Unresolved,
    numbers: &'a Numbers,
    undefined: Cell<Option<u32>>,
}

impl Rewriter<'_> {
    #[inline]
    fn node(&self, node: MdId) -> MdId {
        let Some(number) = self.unresolved.number_of(node) else {
            return self.remap.nodes[node];
        };
        self.numbers.get(number).unwrap_or_else(|| {
            self.undefined.set(self.undefined.get().or(Some(number)));
            node
        })
    }

    #[inline]
    fn nodes<'n>(&self, nodes: impl IntoIterator<Item = &'n mut MdId>) {
        nodes.into_iter().for_each(|node| *node = self.node(*node));
    }

    fn attachments(&self, attachments: &mut [Attachment]) {
        for attachment in attachments {
            *attachment = Attachment {
                kind: self.remap.symbols[attachment.kind],
                node: self.node(attachment.node),
            };
        }
    }

    #[inline]
    fn value(&self, value: &mut Value) {
        match value {
            Value::Constant(constant) => map(&self.remap.constants, [constant]),
            Value::Metadata(node) => self.nodes([node]),
            Value::Inst(_) | Value::Argument(_) | Value::Block(_) => {}
        }
    }

    fn global(&self, global: &mut Global) {
        let remap = self.remap;
        global.name = remap.name(global.name);
        map(&remap.types, [&mut global.value_type]);
        map(
            &remap.symbols,
            [
                &mut global.section,
                &mut global.partition,
                &mut global.comdat,
            ]
            .into_iter()
            .flatten(),
        );
        self.attachments(&mut global.attachments);
        match &mut global.kind {
            GlobalKind::Function(function) => {
                remap.convention_and_attributes(&mut function.convention, &mut function.attributes);
                map(&remap.symbols, &mut function.garbage_collector);
                map(
                    &remap.constants,
                    [
                        &mut function.prefix,
                        &mut function.prologue,
                        &mut function.personality,
                    ]
                    .into_iter()
                    .flatten(),
                );
                function.body.iter_mut().for_each(|body| self.body(body));
            }
            GlobalKind::Variable(variable) => {
                map(&remap.constants, &mut variable.initializer);
                map(&remap.symbols, &mut variable.code_model);
                map(&remap.attribute_sets, [&mut variable.attributes]);
            }
            GlobalKind::Alias { aliasee: target } | GlobalKind::IFunc { resolver: target } => {
                map(&remap.constants, [target])
            }
        }
    }

    fn body(&self, body: &mut Body) {
        map(
            &self.remap.types,
            body.arguments
                .values_mut()
                .iter_mut()
                .map(|argument| &mut argument.ty),
        );
        for inst in body.insts.values_mut() {
            self.remap.op(&mut inst.op);
            map(&self.remap.types, [&mut inst.ty]);
            self.nodes(&mut inst.location);
        }
        body.operands.iter_mut().for_each(|value| self.value(value));
        self.attachments(&mut body.attachments);
        body.records
            .values_mut()
            .iter_mut()
            .for_each(|(record, _)| self.record(record));
        body.use_list_orders
            .iter_mut()
            .for_each(|order| self.value(&mut order.value));
    }

    fn record(&self, record: &mut Record) {
        record.operands_mut().for_each(|value| self.value(value));
        self.nodes([&mut record.variable]);
        self.nodes(&mut record.expression);
        self.nodes(&mut record.location);
        if let Some(assignment) = &mut record.assignment {
            self.nodes([&mut assignment.id, &mut assignment.address_expression]);
        }
        if let Some(extras) = &mut record.extras {
            map(&self.remap.attribute_sets, [&mut extras.attributes]);
            self.attachments(&mut extras.attachments);
        }
    }

    fn metadata(&self, metadata: &mut Metadata) {
        for location in &mut metadata.locations {
            self.nodes([&mut location.scope]);
            self.nodes(&mut location.inlined_at);
        }
        for entry in &mut metadata.entries {
            *entry = entry.with_operand(match entry.operand() {
                Operand::Node(node) => Operand::Node(self.node(node)),
                Operand::Text(text) => Operand::Text(self.remap.symbols[text]),
                Operand::Unknown(text) => Operand::Unknown(self.remap.symbols[text]),
                Operand::Constant(constant) => Operand::Constant(self.remap.constants[constant]),
                Operand::Null | Operand::Unsigned(_) | Operand::Negative(_) => continue,
            });
        }
    }
}
