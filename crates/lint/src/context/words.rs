//! How messages name things: by their names in the source, and by what the IR calls them.

use std::fmt::Display;

use dbgkeep_ir::debug::vocabulary::Vocabulary;
use dbgkeep_ir::text::show;
use dbgkeep_ir::{Field, GlobalId, MdId, Name, Node, NodeKind, Operand, TypeId};

use super::Context;
use crate::Place;

/// Cut to a length that any number of findings can repeat.
pub(crate) fn lossy(bytes: &[u8]) -> String {
    const MOST_BYTES: usize = 4096;
    let (kept, cut) = bytes.split_at(bytes.len().min(MOST_BYTES));
    String::from_utf8_lossy(kept).into_owned() + if cut.is_empty() { "" } else { "..." }
}

/// `1 bit`, `2 bits`.
pub fn count(number: impl Display, noun: &str) -> String {
    let number = number.to_string();
    format!("{number} {noun}{}", if number == "1" { "" } else { "s" })
}

pub(crate) fn field_place(node: Node<'_>, field: Field) -> Place {
    Place::within(node.origin(), format!("{}:", field.keyword()))
}

impl Context<'_> {
    pub fn global_name(&self, id: GlobalId) -> String {
        match self.module.global(id).name() {
            Name::Text(name) => lossy(self.module.text(name)),
            Name::Number(number) => number.to_string(),
        }
    }

    /// `!21`, or the kind of a node that is written in place.
    pub fn reference(&self, id: MdId) -> String {
        match self.module.metadata.number(id) {
            Some(number) => format!("!{number}"),
            None if self.is(id, NodeKind::Tuple) => "!{...}".to_owned(),
            None => format!("!{}(...)", self.module.metadata.kind(id).keyword()),
        }
    }

    /// `` `amount` ``, or `` `!21` `` for a node without a name.
    pub fn name(&self, id: MdId) -> String {
        let node = self.module.node(id);
        let name = node.name().or(node.text(Field::Filename));
        let name = name.filter(|name| !name.is_empty());
        format!("`{}`", name.map_or_else(|| self.reference(id), lossy))
    }

    /// ``variable `amount` ``.
    pub fn subject(&self, node: Node<'_>) -> String {
        format!("{} {}", noun(node.kind()), self.name(node.id()))
    }

    /// What an operand is: ``a `DIBasicType` (`!4`)``, `a string`.
    pub fn describe(&self, operand: impl Into<Operand>) -> String {
        let id = match operand.into() {
            Operand::Node(id) => id,
            Operand::Null => return "`null`".to_owned(),
            Operand::Text(text) => {
                return format!("the string \"{}\"", lossy(self.module.text(text)));
            }
            Operand::Constant(_) => return "a constant".to_owned(),
            _ => return "a number".to_owned(),
        };
        let kind = match self.module.metadata.kind(id) {
            NodeKind::Tuple => "a plain tuple".to_owned(),
            NodeKind::Leaf => "a string or a value".to_owned(),
            kind => format!("a `{}`", kind.keyword()),
        };
        match self.module.metadata.number(id) {
            Some(number) => format!("{kind} (`!{number}`)"),
            None => kind,
        }
    }

    /// ``an `i32` ``.
    pub fn type_name(&self, ty: TypeId) -> String {
        let name = show::ty(self.module, ty);
        format!(
            "{} `{name}`",
            if name.starts_with(['i', 'x']) {
                "an"
            } else {
                "a"
            }
        )
    }

    pub fn tag_name(&self, tag: u64) -> String {
        let name = Vocabulary::Tag.name_of(tag);
        format!("`{}`", name.map_or_else(|| tag.to_string(), String::from))
    }
}

fn noun(kind: NodeKind) -> &'static str {
    use NodeKind::*;
    match kind {
        Location => "location",
        Expression => "expression",
        Subprogram => "subprogram",
        LocalVariable => "variable",
        GlobalVariable => "global variable",
        LexicalBlock | LexicalBlockFile => "lexical block",
        CompileUnit => "compile unit",
        File => "file",
        Label => "label",
        Namespace => "namespace",
        Module => "module",
        Subrange | GenericSubrange => "subrange",
        Enumerator => "enumerator",
        Macro | MacroFile => "macro",
        ImportedEntity => "import",
        TemplateTypeParameter | TemplateValueParameter => "template parameter",
        kind if kind.is_type() => "type",
        _ => "node",
    }
}
