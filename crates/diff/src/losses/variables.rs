//! A variable is lost if it could be read at code that is still there, and no longer can.

use dbgkeep_ir::{InstId, MdId, Op};
use hashbrown::{HashMap, HashSet};

use super::{Comparison, Side};
use crate::source::{Key, file_name, variable_name};
use crate::{Change, Deletion, Fault};

/// Each part of a variable is followed through the whole function. Past this many pairs of a part and an
/// instruction, only those that have no location left at all are reported.
const MOST_PAIRS: usize = 200_000_000;
/// Following a variable into a block takes as long as through so many instructions.
const BLOCK_COST: usize = 8;

/// The instructions at one site on each side. Optimisation may have copied them.
struct Stop {
    location: MdId,
    before: Vec<InstId>,
    after: Vec<InstId>,
}

impl Comparison<'_> {
    pub(super) fn variables(&mut self) {
        let stops = self.common_stops();
        let Self {
            before,
            after,
            function,
            changes,
            deletions,
        } = self;
        let lines_left: HashSet<Key> = after
            .code
            .iter()
            .filter_map(|&inst| after.source.line(after.body[inst].location?))
            .collect();
        let parts: usize = [&*before, &*after]
            .map(|side| side.variables.all.iter().map(|it| it.part_bits.len()).sum())
            .into_iter()
            .max()
            .unwrap_or(0);
        let size = before.code.len()
            + BLOCK_COST * before.variables.availability.cfg.reverse_post_order().len();
        let is_affordable = parts * size <= MOST_PAIRS;
        for described in before
            .variables
            .all
            .iter()
            .filter(|described| described.is_ever_assigned)
        {
            let variable = described.variable;
            let name = || Some(variable_name(before.module, variable.node));
            let mut report = |at: Option<MdId>, is_everywhere: bool| {
                let at = before.module.node(at.unwrap_or(variable.node));
                changes.push(Change {
                    fault: Fault::LostVariable { is_everywhere },
                    function: function.clone(),
                    variable: name(),
                    file: file_name(at),
                    line: Some(at.line()).filter(|&line| line != 0),
                });
            };
            match after
                .variables
                .find(variable.key)
                .filter(|described| !described.is_gone())
            {
                None if !is_affordable => report(None, true),
                None => {
                    let earlier = before.variables.readability(described);
                    let located = before
                        .code
                        .iter()
                        .filter_map(|&inst| Some((inst, before.body[inst].location?)));
                    let seen = located.filter(|&(inst, at)| {
                        before.source.is_in_scope(variable, at) && earlier.is_readable_at(inst)
                    });
                    let seen: Vec<MdId> = seen.map(|(_, location)| location).collect();
                    match seen.iter().find(|&&at| {
                        before
                            .source
                            .line(at)
                            .is_some_and(|line| lines_left.contains(&line))
                    }) {
                        Some(&location) => report(Some(location), true),
                        // With no line left at all, the locations went and not the code.
                        None if lines_left.is_empty() => report(None, true),
                        None => deletions.push(Deletion {
                            function: function.clone(),
                            variable: name(),
                            line: None,
                        }),
                    }
                }
                Some(later) if later.is_declared || !is_affordable => {}
                Some(later) => {
                    let (earlier, later) = (
                        before.variables.readability(described),
                        after.variables.readability(later),
                    );
                    let is_lost = |stop: &&Stop| {
                        before.source.is_in_scope(variable, stop.location)
                            && !stop.after.iter().any(|&inst| later.is_readable_at(inst))
                            && stop.before.iter().all(|&inst| earlier.is_readable_at(inst))
                    };
                    if let Some(stop) = stops.iter().find(is_lost) {
                        report(Some(stop.location), false);
                    }
                }
            }
        }
    }

    fn common_stops(&mut self) -> Vec<Stop> {
        let (mut stops, mut by_site) = (Vec::new(), HashMap::new());
        for (site, inst, location) in self.before.fixed_instructions() {
            let index = *by_site.entry(site).or_insert(stops.len());
            if index == stops.len() {
                stops.push(Stop {
                    location,
                    before: Vec::new(),
                    after: Vec::new(),
                });
            }
            stops[index].before.push(inst);
        }
        for (site, inst, _) in self.after.fixed_instructions() {
            if let Some(&index) = by_site.get(&site) {
                stops[index].after.push(inst);
            }
        }
        stops.retain(|stop| !stop.after.is_empty());
        stops
    }
}

impl Side<'_> {
    /// Those that keep their order. Arithmetic may be hoisted above an assignment with no harm done.
    fn fixed_instructions(&mut self) -> Vec<(Key, InstId, MdId)> {
        let body = self.body;
        let is_fixed = |&&inst: &&InstId| {
            body[inst].op.is_terminator() || matches!(body[inst].op, Op::Call(_) | Op::Store(_))
        };
        let located =
            |&inst: &InstId| Some((self.source.site(body, inst)?, inst, body[inst].location?));
        self.code
            .iter()
            .filter(is_fixed)
            .filter_map(located)
            .collect()
    }
}
