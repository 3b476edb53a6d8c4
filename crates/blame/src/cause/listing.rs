//! The whole function on each side of the guilty pass, spelled as the evidence is.

use dbgkeep_ir::Body;
use dbgkeep_ir::text::{self, show::BodyText};
use dbgkeep_mir::dump::MachineDump;

use super::blame::{Blame, Stage};
use crate::verdict::show_item;

struct Listing {
    name: Vec<u8>,
    lines: Vec<String>,
}

impl Blame {
    /// `None` unless both sides are known and in one language, which rules out the front end
    /// and instruction selection.
    pub fn listings(&self) -> Option<[Vec<String>; 2]> {
        let snapshots = self.snapshots.as_ref()?.each_ref();
        let listings = match self.cause.pass()?.stage {
            Stage::Machine => snapshots.map(|text| machine_lines(text)),
            _ => {
                let [before, after] = snapshots.map(|text| functions(text));
                let start = holder(&before, &self.evidence[0], None);
                let end = holder(&after, &self.evidence[1], start)?;
                let start = holder(&before, &self.evidence[0], Some(end))?;
                [start.lines.clone(), end.lines.clone()]
            }
        };
        Some(listings).filter(|listings| listings.iter().all(|lines| !lines.is_empty()))
    }
}

/// The function with the most of the evidence, and among equals the namesake of `other`.
fn holder<'f>(
    functions: &'f [Listing],
    evidence: &[String],
    other: Option<&Listing>,
) -> Option<&'f Listing> {
    let fit = |function: &&Listing| {
        let held = evidence.iter().filter(|line| function.lines.contains(line));
        let is_namesake = other.is_some_and(|other| other.name == function.name);
        (held.count(), is_namesake)
    };
    let best = functions.iter().max_by_key(fit);
    best.filter(|best| fit(best) > (0, false))
}

fn functions(snapshot: &str) -> Vec<Listing> {
    let Ok(module) = text::read(snapshot.as_bytes()) else {
        return Vec::new();
    };
    let function = |(id, body): (_, &Body)| {
        let text = BodyText::new(&module, body);
        let mut lines = Vec::new();
        for block in body.blocks() {
            lines.push(format!("{}:", text.value(block)));
            lines.extend(
                body.items_in(block)
                    .map(|item| show_item(&module, body, &text, item)),
            );
        }
        let name = module.global_name(id).to_vec();
        Listing { name, lines }
    };
    module.definitions().map(function).collect()
}

fn machine_lines(snapshot: &str) -> Vec<String> {
    let dump = MachineDump::parse(snapshot);
    let mut lines = Vec::new();
    for (number, block) in dump.block_numbers.iter().zip(&dump.blocks) {
        lines.push(format!("%bb.{number}:"));
        lines.extend(block.iter().map(ToString::to_string));
    }
    lines
}
