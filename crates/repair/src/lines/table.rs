//! The line and the scope of each instruction, as they were and as they are to be.

use std::collections::BTreeMap;
use std::ops::Range;

use dbgkeep_dwarf::edit::{Address, LineEdits, NewRow, RowEdit, ScopeId};
use dbgkeep_dwarf::is_standard_library;
use dbgkeep_ir::IdMap;

use crate::analysis::Analysis;
use crate::ids::InstructionId;
use crate::position::Line;

/// Where an instruction stands in one of its frames.
#[derive(Clone, Copy, PartialEq)]
pub struct Level<'a> {
    /// Its number is 0 if the frame has no line.
    pub line: Line,
    pub column: u32,
    pub file: &'a str,
    /// The innermost block of that frame.
    pub scope: ScopeId,
}

#[derive(Clone, PartialEq)]
pub struct Entry<'a> {
    /// That of the innermost frame.
    pub own: Level<'a>,
    pub is_statement: bool,
    /// Other lines whose breakpoints stop here, outermost first.
    pub also_starts: Vec<Level<'a>>,
    pub hides_line: bool,
    /// It gets a block of its own, so that gdb stops here as well as in another copy of the line.
    pub is_set_apart: bool,
}

pub struct Table<'a> {
    pub analysis: &'a Analysis<'a>,
    pub old: IdMap<InstructionId, Entry<'a>>,
    pub new: IdMap<InstructionId, Entry<'a>>,
}

impl<'a> Table<'a> {
    /// `None` for a function that does not start with a row.
    pub fn new(analysis: &'a Analysis<'a>) -> Option<Self> {
        let (code, unit) = (analysis.code, analysis.program.unit);
        unit.row_at(code.range.start)
            .filter(|it| it.address == code.range.start)?;
        let mut scopes = IdMap::filled(code.instructions.len(), ScopeId::FUNCTION);
        for (id, scope) in analysis.function.scopes.iter().skip(1) {
            let instructions = scope.ranges.iter().flat_map(|it| code.instructions_at(it));
            instructions.for_each(|it| scopes[it] = id);
        }
        let entry = |(id, &scope): (InstructionId, &ScopeId)| {
            let address = code.instructions[id].address();
            let row = unit.row_at(address)?;
            let line = Line {
                context: analysis.positions.of_scope[scope],
                number: row.line,
            };
            Some(Entry {
                own: Level {
                    line,
                    column: row.column,
                    file: &row.file,
                    scope,
                },
                is_statement: row.is_statement && row.address == address,
                also_starts: Vec::new(),
                hides_line: false,
                is_set_apart: false,
            })
        };
        let old: IdMap<InstructionId, _> = scopes.iter().map(entry).collect::<Option<_>>()?;
        Some(Self {
            analysis,
            new: old.clone(),
            old,
        })
    }

    /// An instruction's frames, innermost first.
    pub fn levels(&self, id: InstructionId) -> impl Iterator<Item = Level<'a>> + use<'a> {
        let analysis = self.analysis;
        std::iter::successors(Some(self.new[id].own), move |level| {
            let scopes = &analysis.function.scopes;
            let mut around = std::iter::successors(Some(level.scope), |&it| scopes[it].parent);
            let (call, scope) =
                around.find_map(|it| scopes[it].inlined.as_ref().zip(scopes[it].parent))?;
            let file = analysis.program.unit.files.get(call.call_file as usize);
            Some(Level {
                line: Line {
                    context: analysis.positions.of_scope[scope],
                    number: call.call_line,
                },
                column: call.call_column,
                file: file.map_or("", |it| &it.path),
                scope,
            })
        })
    }

    /// The frame of an instruction that stands on a line.
    pub fn on(&self, id: InstructionId, line: Line) -> Option<Level<'a>> {
        // A context has a greater number than the one that it is inlined into.
        let mut levels = self.levels(id);
        levels
            .find(|it| it.line.context <= line.context)
            .filter(|it| it.line == line)
    }

    /// The instructions that take a breakpoint on one of the user's lines, and took none.
    pub fn new_stops(&self) -> Vec<InstructionId> {
        let is_new = |&id: &InstructionId| {
            let (old, new) = (&self.old[id], &self.new[id]);
            let starts_more = !new.also_starts.is_empty();
            match old.is_statement {
                true => is_standard_library(old.own.file) && (starts_more || new.own != old.own),
                false => new.is_statement || starts_more,
            }
        };
        self.new.ids().filter(is_new).collect()
    }

    pub fn into_edits(self) -> LineEdits {
        let (analysis, mut edits) = (self.analysis, LineEdits::default());
        let (scopes, files) = (&analysis.function.scopes, &analysis.program.unit.files);
        let mut taken: BTreeMap<ScopeId, Vec<Range<Address>>> = BTreeMap::new();
        for (id, new) in self.new.iter().filter(|&(id, new)| *new != self.old[id]) {
            let (old, instruction) = (&self.old[id], &analysis.code.instructions[id]);
            let code = instruction.address()..instruction.end();
            let row = |level: &Level, is_statement| NewRow {
                file: (level.file != old.own.file)
                    .then(|| files.iter().rposition(|it| it.path == level.file))
                    .flatten()
                    .map(|it| it as u32),
                line: level.line.number,
                column: level.column,
                is_statement,
            };
            let rows = new.also_starts.iter().map(|it| row(it, true));
            edits.rows.push(RowEdit {
                code: code.clone(),
                rows: rows.chain([row(&new.own, new.is_statement)]).collect(),
                hides_line: new.hides_line,
            });
            let around = std::iter::successors(Some(old.own.scope), |&it| scopes[it].parent);
            for left in around.take_while(|&it| it != new.own.scope) {
                taken.entry(left).or_default().push(code.clone());
            }
            edits.blocks.extend(
                new.is_set_apart
                    .then(|| (scopes[new.own.scope].entry, code)),
            );
        }
        let shrunk = taken
            .into_iter()
            .map(|(id, taken)| (scopes[id].entry, without(&scopes[id].ranges, &taken)));
        edits.scopes.extend(shrunk);
        edits
    }
}

/// Both are sorted.
fn without(ranges: &[Range<Address>], taken: &[Range<Address>]) -> Vec<Range<Address>> {
    let (mut left, mut taken) = (Vec::new(), taken.iter().peekable());
    for range in ranges {
        let mut start = range.start;
        while let Some(hole) = taken.next_if(|it| it.start < range.end) {
            left.push(start..hole.start);
            start = start.max(hole.end);
        }
        left.push(start..range.end);
    }
    left.retain(|it| !it.is_empty());
    left
}
