//! A line is lost if its code is still there without it.
//!
//! Instructions have no identity across modules, so they are counted by what they do: if a line
//! has fewer of one operation than before while other places have more, the code went there.

use std::collections::BTreeMap;

use dbgkeep_ir::{Field, InstId};
use hashbrown::{HashMap, HashSet};

use super::{Comparison, Side};
use crate::source::{Key, digest, file_name, operation, text};
use crate::{Change, Deletion, Fault};

/// A file and a line. Line 0 of no file stands for all code without a line.
type Line = (Key, u32);
const NO_LINE: Line = (0, 0);

/// For each operation and line: how many instructions, and the first of them.
type Census = HashMap<(Key, Line), (usize, InstId)>;

impl Comparison<'_> {
    pub(super) fn lines(&mut self) {
        let (before, after) = (self.before.census(), self.after.census());
        let count = |census: &Census, key: &(Key, Line)| census.get(key).map_or(0, |entry| entry.0);
        // A line that also gave something up was rewritten in place, as a copy is into stores.
        let shrunk = before
            .keys()
            .filter(|key| count(&after, key) < count(&before, key));
        let rewritten: HashSet<Line> = shrunk
            .map(|key| key.1)
            .filter(|&line| line != NO_LINE)
            .collect();
        let has_grown = |key: &&(Key, Line)| {
            count(&after, key) > count(&before, key) && !rewritten.contains(&key.1)
        };
        let grown: HashSet<Key> = after.keys().filter(has_grown).map(|key| key.0).collect();
        let lines_left: HashSet<Line> = after.keys().map(|key| key.1).collect();

        // For each line that lacks something: an instruction, and whether that lives on elsewhere.
        let mut vanished: BTreeMap<(u32, Key), (bool, InstId)> = BTreeMap::new();
        for (key @ &(operation, line), &(_, inst)) in &before {
            let is_call = self.before.body[inst].op.call_site().is_some();
            let has_lost_its_line = is_call
                && count(&after, &(operation, NO_LINE)) > count(&before, &(operation, NO_LINE));
            if line != NO_LINE
                && count(&after, key) == 0
                && (has_lost_its_line || !lines_left.contains(&line))
            {
                let found = (grown.contains(&operation), inst);
                vanished
                    .entry((line.1, line.0))
                    .and_modify(|old| *old = found.max(*old))
                    .or_insert(found);
            }
        }
        for ((line, _), (lives_on, inst)) in vanished {
            if lives_on {
                self.report_line(line, inst);
            } else {
                self.deletions.push(Deletion {
                    function: self.function.clone(),
                    variable: None,
                    line: Some(line),
                });
            }
        }
    }

    fn report_line(&mut self, line: u32, inst: InstId) {
        let Side { module, body, .. } = self.before;
        let fault = match body.call(module, inst).filter(|call| !call.name.is_empty()) {
            Some(call) => Fault::CallWithoutLine {
                callee: text(call.name),
            },
            None => Fault::InstructionWithoutLine {
                opcode: body[inst].op.keyword(),
            },
        };
        self.changes.push(Change {
            fault,
            function: self.function.clone(),
            variable: None,
            file: body[inst]
                .location
                .and_then(|location| file_name(module.node(location))),
            line: Some(line),
        });
    }
}

impl Side<'_> {
    fn census(&self) -> Census {
        let Self { module, body, .. } = *self;
        let mut census = Census::new();
        for &inst in &self.code {
            let location = body[inst]
                .location
                .map(|location| module.node(location))
                .filter(|at| at.line() != 0);
            let line = location.map_or(NO_LINE, |at| {
                (
                    digest(at.file().and_then(|file| file.text(Field::Filename))),
                    at.line(),
                )
            });
            census
                .entry((operation(module, body, inst), line))
                .or_insert((0, inst))
                .0 += 1;
        }
        census
    }
}
