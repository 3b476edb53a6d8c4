//! All that was proved about a function, as text for people who work on the crate.

use super::explain::{block_name, print};
use super::formulas::Finder;
use super::views::Viewer;
use crate::analysis::Analysis;
use crate::check::{Landmark, Moment, Relation, Restated};
use crate::source::Source;
use crate::term::Terms;

/// The landmarks, the paired loops, and each fact where it starts to hold.
pub fn dump<'a>(terms: &mut Terms, analysis: &'a Analysis<'a>, relation: &Relation<'a>) -> String {
    let (code, mut text) = (analysis.code, format!("rounds {}\n", relation.rounds));
    let Ok(source) = &analysis.source else {
        return text;
    };
    let mut line = |words: String| text.extend([words.as_str(), "\n"]);
    for (id, pair) in relation.route.pairs.iter() {
        let header = block_name(analysis, code.graph.loops[id].header.into());
        line(match pair {
            Some(pair) => {
                let kind = if pair.is_counted {
                    "counted"
                } else {
                    "uncounted"
                };
                let other =
                    block_name(analysis, source.graph.loops[pair.source_loop].header.into());
                format!("loop {header} is {other}, {kind}")
            }
            None => format!("loop {header} is unpaired"),
        });
    }
    let mut previous = Vec::new();
    for (id, standing) in relation
        .standings
        .iter()
        .filter(|it| analysis.step(it.0).is_some())
    {
        let position = analysis.positions.of_instruction[id].map(|it| (it.line.number, it.column));
        let (number, column) = position.unwrap_or_default();
        let role = match relation.route.landmarks[id] {
            Landmark::At(node) => format!(" landmark {}", block_name(analysis, node.into())),
            Landmark::UnmatchedCall => " unmatched call".into(),
            Landmark::StrayCall => " stray call".into(),
            Landmark::None if standing.points.is_empty() => " unplaced".into(),
            Landmark::None if !standing.is_in_order => " out of order".into(),
            Landmark::None => String::new(),
        };
        line(format!(
            "+{:#x} {number}:{column}{role}",
            analysis.offset_of(id)
        ));
        let facts: Vec<_> = relation
            .facts_at(id)
            .map(|it| (it.source, it.machine, it.reason.evidence))
            .collect();
        for &(source, machine, evidence) in facts.iter().filter(|it| !previous.contains(*it)) {
            let [source, machine] = [source, machine].map(|it| print(terms, analysis, it));
            line(format!("    {source} = {machine} ({evidence:?})"));
        }
        previous = facts;
    }
    text + &values_at_calls(terms, analysis, source, relation)
}

/// Each part of each variable during each call: the source's value, the machine's, and the formula.
fn values_at_calls<'a>(
    terms: &mut Terms,
    analysis: &'a Analysis<'a>,
    source: &'a Source<'a>,
    relation: &Relation<'a>,
) -> String {
    let (mut viewer, mut text) = (Viewer::new(analysis, source, relation), String::new());
    let mut finder = Finder::new(terms, analysis, Some(relation));
    for variable in &analysis.function.variables {
        finder.reset();
        let lasting = viewer.lasting(finder.terms, variable);
        for (id, view) in viewer.views(finder.terms, variable, lasting) {
            if !analysis.code.instructions[id].is_call() {
                continue;
            }
            let (offset, name) = (
                analysis.offset_of(id),
                String::from_utf8_lossy(&variable.name),
            );
            let home = view.home.map(|it| it.address(finder.terms));
            let home = home.map_or("nowhere".into(), |it| print(finder.terms, analysis, it));
            text += &format!("call +{offset:#x} {name}@{} at {home}", variable.line);
            for part in &view.parts {
                let moment = Moment {
                    instruction: id,
                    is_during_call: true,
                };
                let found = finder.find(moment, part.value);
                let targets = finder.targets(id, Restated::new(part.value));
                let print = |term| print(finder.terms, analysis, term);
                text += &format!(
                    " | {}: {} = {} = {}",
                    part.offset,
                    print(part.value),
                    targets.first().map_or("?".into(), |it| print(it.term())),
                    found.map_or_else(|gap| format!("{gap:?}"), |it| print(it.formula())),
                );
            }
            text.push('\n');
        }
    }
    text
}
