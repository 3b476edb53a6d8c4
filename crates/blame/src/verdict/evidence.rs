//! Prints instructions and records of IR, with names and lines in place of metadata numbers.

use dbgkeep_ir::text::show::{self, BodyText};
use dbgkeep_ir::{Body, Item, Module};
use hashbrown::HashSet;

/// The most lines of evidence from one snapshot.
pub(super) const MAX_EVIDENCE: usize = 12;

/// In the function's order.
pub(super) fn show_items(
    module: &Module,
    body: &Body,
    items: impl Iterator<Item = Item>,
) -> Vec<String> {
    let (text, items) = (BodyText::new(module, body), HashSet::<_>::from_iter(items));
    let all = body.blocks().flat_map(|block| body.items_in(block));
    let shown = all.filter(|item| items.contains(item)).take(MAX_EVIDENCE);
    shown
        .map(|item| show_item(module, body, &text, item))
        .collect()
}

pub(crate) fn show_item(module: &Module, body: &Body, text: &BodyText, item: Item) -> String {
    let line = text.item(item);
    match item {
        Item::Inst(inst) => {
            let code = (line.split(", !").next().unwrap_or_default()).replace('\n', " ");
            match body[inst].location {
                Some(at) => format!("{code}  ; line {}", module.node(at).line()),
                None => code,
            }
        }
        Item::Record(record) => {
            let variable = body[record].variable;
            let number = show::reference(module, variable);
            let name = String::from_utf8_lossy(module.node(variable).name().unwrap_or_default());
            line.replacen(&format!(" {number},"), &format!(" \"{name}\","), 1)
        }
    }
}
