//! Gives a large file's expressions numbers, so that llc can read it in reasonable time.
//!
//! For each `!DIExpression(...)` in a function, llc copies the table of all the module's numbered
//! nodes. That takes minutes for a small Rust crate. A reference such as `!12` costs nothing.

use std::io::Write;

use dbgkeep_ir::debug::expression::Expression;
use hashbrown::HashMap;

use super::names::local_numbers;
use crate::model::{Kind, MachineFunction, MirFile, Symbol};

/// Nodes times debug instructions. Below this llc needs under a second, and expressions stay where
/// people can read them.
const COPIED_NODES_LIMIT: usize = 10_000_000;

const PREFIX: &str = "!DIExpression(";

/// The reference that replaces each expression's text. It is empty for a small file.
#[derive(Default)]
pub(super) struct Numbering {
    references: HashMap<Vec<u8>, String>,
    /// The lines to add to the embedded module.
    pub definitions: Vec<u8>,
}

impl Numbering {
    pub fn new(file: &MirFile) -> Self {
        let (metadata, mut numbering) = (&file.module.metadata, Self::default());
        let numbered = || {
            metadata
                .ids()
                .filter_map(|id| Some((metadata.number(id)?, id)))
        };
        let uses = file.functions.iter().map(|function| {
            function.frame.objects.len()
                + function
                    .instructions()
                    .filter(|it| it.kind != Kind::Code)
                    .count()
        });
        let local = file
            .functions
            .iter()
            .flat_map(|function| local_numbers(function).unwrap_or_default());
        let last = numbered()
            .map(|(number, _)| number)
            .chain(local)
            .max()
            .unwrap_or(0);
        if numbered().count().saturating_mul(uses.sum()) < COPIED_NODES_LIMIT || last > u32::MAX / 2
        {
            return numbering;
        }
        for (number, id) in numbered() {
            let known = metadata
                .expression(id)
                .map(|it| (it.to_string().into_bytes(), format!("!{number}")));
            numbering.references.extend(known);
        }
        let mut next = last + 1..;
        for text in file.functions.iter().flat_map(expressions) {
            numbering.references.entry_ref(text).or_insert_with(|| {
                let reference = format!("!{}", next.next().unwrap_or(last));
                write!(numbering.definitions, "{reference} = ").expect("a vector takes any bytes");
                numbering.definitions.extend(text.iter().chain(b"\n"));
                reference
            });
        }
        numbering
    }

    /// For each symbol of a function, the reference to write in its place.
    pub fn by_symbol(&self, function: &MachineFunction) -> Vec<Option<&[u8]>> {
        let reference = |symbol: Symbol| {
            let text = function.expression(symbol).map(|_| function.text(symbol))?;
            self.references.get(text).map(String::as_bytes)
        };
        function.symbols.all().map(reference).collect()
    }

    /// Replaces the expressions of the stack objects in a function's YAML.
    pub fn in_fields(&self, fields: String) -> String {
        let mut parts = fields.split_inclusive("debug-info-expression: '");
        let first = parts.next().unwrap_or_default().to_owned();
        parts.fold(first, |out, part| {
            let (text, rest) = part.split_at(part.find('\'').unwrap_or(0));
            out + self
                .references
                .get(text.as_bytes())
                .map_or(text, String::as_str)
                + rest
        })
    }
}

fn expressions(function: &MachineFunction) -> impl Iterator<Item = &[u8]> {
    let objects = ["fixedStack", "stack"]
        .into_iter()
        .flat_map(|key| function.fields.list(key).unwrap_or_default());
    let of_objects = objects.filter_map(|object| {
        Some(
            object
                .as_mapping()
                .ok()?
                .text("debug-info-expression")
                .as_bytes(),
        )
    });
    // The reader does not look at these, and a damaged one must stay out of the module.
    let of_objects = of_objects
        .filter(|text| Expression::parse(text).is_ok_and(|(_, length)| length == text.len()));
    let of_body = function.symbols.all().map(|symbol| function.text(symbol));
    of_objects
        .chain(of_body)
        .filter(|text| text.starts_with(PREFIX.as_bytes()))
}
