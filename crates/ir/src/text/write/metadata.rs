//! Metadata nodes, written as the schema describes them.

use std::io::Write;

use super::printer::Printer;
use crate::debug::vocabulary::FlagSet;
use crate::metadata::{Entry, Shape};
use crate::{Location, MdId, NodeKind, Operand};

impl Printer<'_> {
    pub fn node_definition(&mut self, id: MdId) {
        self.node_reference(id)
            .put(" = ")
            .node_content(id)
            .put("\n");
    }

    #[inline]
    pub fn node_reference(&mut self, id: MdId) -> &mut Self {
        match self.module.metadata.number(id) {
            Some(number) => self.put("!").number(number),
            None => self.node_content(id),
        }
    }

    pub fn node_content(&mut self, id: MdId) -> &mut Self {
        let node = self.module.node(id);
        self.put_if(node.is_distinct(), "distinct ");
        if let Some(location) = node.as_location() {
            return self.location_fields(location);
        }
        if let Some(expression) = node.as_expression() {
            write!(self.out, "{expression}").expect("a vector takes any write");
            return self;
        }
        let entries = self.module.metadata.entries_of(id);
        match node.kind() {
            NodeKind::Leaf => self.members(entries),
            NodeKind::Tuple => self.put("!{").members(entries).put("}"),
            NodeKind::ArgList => self.put("!DIArgList(").members(entries).put(")"),
            kind => {
                let fields = entries.chunk_by(|a, b| a.field == b.field);
                self.put("!").put(kind.keyword()).put("(");
                self.separated(", ", fields, |printer, entries| {
                    printer.field(kind, entries)
                })
                .put(")")
            }
        }
    }

    fn location_fields(&mut self, location: &Location) -> &mut Self {
        self.put("!DILocation(line: ")
            .number(location.line)
            .unless_zero(", column: ", location.column.into());
        self.put(", scope: ").node_reference(location.scope);
        if let Some(inlined_at) = location.inlined_at {
            self.put(", inlinedAt: ").node_reference(inlined_at);
        }
        self.put_if(location.is_implicit_code, ", isImplicitCode: true");
        self.unless_zero(", atomGroup: ", location.atom_group)
            .unless_zero(", atomRank: ", location.atom_rank.into())
            .put(")")
    }

    #[inline]
    fn unless_zero(&mut self, label: &str, number: u64) -> &mut Self {
        if number == 0 {
            self
        } else {
            self.put(label).number(number)
        }
    }

    fn members(&mut self, entries: &[Entry]) -> &mut Self {
        self.separated(", ", entries, |printer, entry| {
            _ = printer.operand(entry.operand())
        })
    }

    /// `entries` is one entry, or those of a list.
    fn field(&mut self, kind: NodeKind, entries: &[Entry]) {
        let entry = entries[0];
        let spec = kind
            .spec(entry.field)
            .expect("a node has only the fields of its kind");
        self.put(spec.name).put(": ");
        match (spec.shape, entry.operand()) {
            (Shape::NodeList, _) => self.put("{").members(entries).put("}"),
            (Shape::Text, Operand::Text(text)) => self.string(text),
            (Shape::Text, Operand::Null) => self.put("\"\""),
            (Shape::Boolean, Operand::Unsigned(value)) => {
                self.put(if value == 0 { "false" } else { "true" })
            }
            (Shape::Named(vocabulary), Operand::Unsigned(value)) => match vocabulary.name_of(value)
            {
                Some(name) if !entry.is_numeric => self.put(name),
                _ => self.number(value),
            },
            (Shape::Flags(set), Operand::Unsigned(bits)) if !entry.is_numeric => {
                self.flag_set(set, bits)
            }
            (_, operand) => self.operand(operand),
        };
    }

    fn flag_set(&mut self, set: FlagSet, bits: u64) -> &mut Self {
        let (names, rest) = set.split(bits);
        self.separated(" | ", &names, |printer, name| _ = printer.put(name));
        if names.is_empty() {
            self.number(rest)
        } else {
            self.unless_zero(" | ", rest)
        }
    }

    fn operand(&mut self, operand: Operand) -> &mut Self {
        match operand {
            Operand::Null => self.put("null"),
            Operand::Node(node) => self.node_reference(node),
            Operand::Text(text) => self.put("!").string(text),
            Operand::Constant(constant) => self.typed_constant(constant),
            Operand::Unsigned(number) => self.number(number),
            Operand::Negative(number) => self.number(number),
            Operand::Unknown(text) => self.word(text),
        }
    }
}
