//! Marks a statement in each window of a line, and takes the mark from code that was hoisted.
//!
//! gdb's `break FILE:LINE` stops at the line's first statement in each block. The compiler's own marks
//! stay wherever they are not shown to be wrong. The standard library's lines are left as they are.

use std::cmp::Reverse;

use dbgkeep_dwarf::edit::ScopeId;
use dbgkeep_dwarf::is_standard_library;
use dbgkeep_ir::IdMap;
use hashbrown::{HashMap, HashSet};

use super::anchors::Anchors;
use super::table::{Level, Table};
use super::windows::{Window, Windows};
use crate::ids::InstructionId;
use crate::position::{Context, Line};
use crate::source::{DeclaredLines, LineStart, QuietRun};

/// So many instructions are tried for a line that has none.
const MAX_CANDIDATES: usize = 4;

/// How an instruction comes to start a line.
#[derive(Clone, Copy)]
enum Mark<'a> {
    /// Its own row is on the line.
    Own,
    /// It starts an inlined call. It gets a second row, which takes a breakpoint and covers no code.
    /// gdb drops that if the next row is of another file.
    SecondRow(Level<'a>),
    /// It leaves the inlined call, and counts as the caller's own code.
    InCaller(Level<'a>),
    /// The line has no code here, and nothing that a debugger shows changes between it and this instruction.
    /// It gets a row in front of that of the second level, which is in the same frame.
    InFront(Level<'a>, Level<'a>),
}

/// A window, and the instruction in it that can start the line.
type Marked<'a> = (Window, Option<(InstructionId, Mark<'a>)>);

struct Marker<'m, 'w, 'r, 'a> {
    table: &'m mut Table<'a>,
    anchors: &'w Anchors<'r, 'a>,
    windows: Windows<'w, 'r, 'a>,
    is_barred: &'m dyn Fn(InstructionId) -> bool,
    /// For each scope, the one that gdb takes it to be a part of.
    blocks: IdMap<ScopeId, ScopeId>,
    /// The lines that have a statement.
    marked: HashSet<Line>,
    declared: DeclaredLines,
    /// The file of each frame that is the user's, unless it has code from several.
    files: HashMap<Context, &'a str>,
}

pub fn mend<'a>(
    table: &mut Table<'a>,
    anchors: &Anchors<'_, 'a>,
    is_barred: &dyn Fn(InstructionId) -> bool,
) {
    let mut statements = HashMap::<Line, Vec<InstructionId>>::new();
    let (mut scopes, mut files) = (HashSet::new(), HashMap::new());
    for (id, entry) in table
        .new
        .iter()
        .filter(|it| anchors.analysis.step(it.0).is_some())
    {
        let count = if scopes.insert(entry.own.scope) {
            usize::MAX
        } else {
            1
        };
        for level in table.levels(id).take(count) {
            if level.line.number != 0 && !level.file.is_empty() && !is_standard_library(level.file)
            {
                files
                    .entry(level.line.context)
                    .or_insert(Some(level.file))
                    .take_if(|it| *it != level.file);
                let all = statements.entry(level.line).or_default();
                all.extend((entry.is_statement && level == entry.own).then_some(id));
            }
        }
    }
    if statements.is_empty() {
        return;
    }
    let files: HashMap<_, _> = files
        .into_iter()
        .filter_map(|(context, file)| Some((context, file?)))
        .collect();
    let starts = anchors.source.line_starts(&anchors.analysis.positions);
    for &line in starts.keys().filter(|it| files.contains_key(&it.context)) {
        statements.entry(line).or_default();
    }
    let mut marker = Marker {
        declared: DeclaredLines::default(),
        files,
        blocks: visible_blocks(table),
        table,
        anchors,
        is_barred,
        windows: Windows::new(anchors),
        marked: statements
            .iter()
            .filter(|it| !it.1.is_empty())
            .map(|it| *it.0)
            .collect(),
    };
    // A callee's lines come first, so that its caller sees which instructions they need.
    let mut lines = Vec::from_iter(statements);
    lines.sort_unstable_by_key(|(line, _)| (Reverse(line.context), Reverse(line.number)));
    for (line, statements) in lines {
        marker.mend(line, starts.get(&line).map_or(&[], |it| it), statements);
    }
}

/// gdb merges a block that declares nothing into its parent.
fn visible_blocks(table: &Table) -> IdMap<ScopeId, ScopeId> {
    let function = table.analysis.function;
    let declaring: HashSet<_> = function.variables.iter().map(|it| it.scope).collect();
    let mut blocks = IdMap::default();
    for (id, scope) in function.scopes.iter() {
        let parent = scope
            .parent
            .filter(|_| scope.inlined.is_none() && !declaring.contains(&id));
        blocks.push(parent.map_or(id, |it| blocks[it]));
    }
    blocks
}

impl<'a> Marker<'_, '_, '_, 'a> {
    fn mend(&mut self, line: Line, starts: &[LineStart], statements: Vec<InstructionId>) {
        let has_stops = !statements.is_empty();
        let windows = self
            .choose_windows(line, starts, has_stops)
            .unwrap_or_default();
        let inside: HashSet<_> = windows.iter().flat_map(|it| &it.0).copied().collect();
        let (hoisted, kept): (Vec<_>, Vec<_>) = (statements.into_iter()).partition(|&it| {
            !inside.contains(&it) && self.windows.is_hoisted(it, windows.is_empty())
        });
        let mut blocks = HashSet::new();
        let stops: HashSet<_> = kept
            .iter()
            .copied()
            .filter(|&it| blocks.insert(self.block_of(it)))
            .collect();

        // A stop outside the windows may be for the same visit as a new one would be.
        let is_accounted_for = stops.iter().all(|it| inside.contains(it));
        let open = windows
            .iter()
            .filter(|it| is_accounted_for && !it.0.iter().any(|id| stops.contains(id)));
        let mut marks: Vec<_> = open.filter_map(|it| it.1).collect();
        marks.sort_by_key(|it| it.0);
        marks.dedup_by_key(|it| it.0);
        // With only some of its marks, the line would stop less often than it runs.
        if marks.iter().any(|it| (self.is_barred)(it.0)) {
            marks.clear();
        }
        // Otherwise the breakpoint could move on to code that was sunk out of its branch.
        if is_accounted_for && (!kept.is_empty() || !marks.is_empty()) {
            hoisted
                .iter()
                .for_each(|&it| self.table.new[it].is_statement = false);
        }
        // An index of names would have to list what each new block declares.
        let can_add_blocks = !self.table.analysis.program.object.elf.has_name_index();
        for (id, mark) in marks {
            let scope = match mark {
                Mark::InCaller(level) | Mark::InFront(level, _) => level.scope,
                _ => self.table.new[id].own.scope,
            };
            let is_first = blocks.insert(self.blocks[scope]);
            if is_first || can_add_blocks {
                self.apply(id, mark);
                self.table.new[id].is_set_apart |= !is_first;
                self.marked.insert(line);
            }
        }
    }

    /// The first way in which each window can be marked, by the line's own code if possible. Failing
    /// that, a line that has stops already takes the surest way.
    fn choose_windows(
        &mut self,
        line: Line,
        starts: &[LineStart],
        has_stops: bool,
    ) -> Option<Vec<Marked<'a>>> {
        let mut all = Vec::new();
        for start in starts {
            let with_marks = |way: Vec<Window>| {
                Vec::from_iter(
                    way.into_iter()
                        .map(|it| (self.mark_in(&it, line), it))
                        .map(|(mark, it)| (it, mark)),
                )
            };
            let is_whole = |way: &Vec<Marked>| way.iter().all(|it| it.1.is_some());
            let mut ways = Vec::new();
            for way in self
                .windows
                .of(self.table, line, start.operation)
                .map(with_marks)
            {
                ways.push(way);
                if ways.last().is_some_and(is_whole) {
                    break;
                }
            }
            if !ways.iter().any(is_whole) && start.is_plain {
                let run = self
                    .anchors
                    .source
                    .quiet_run(start.operation, &mut self.declared);
                for (window, mark) in ways.iter_mut().flatten() {
                    *mark = mark.or_else(|| self.mark_in_front(window, line, &run));
                }
            }
            let chosen = ways.iter().position(is_whole).or(has_stops.then_some(0))?;
            all.extend(ways.into_iter().nth(chosen)?);
        }
        Some(all)
    }

    /// The best of the line's instructions that come before anything that it changes.
    fn mark_in(&self, window: &Window, line: Line) -> Option<(InstructionId, Mark<'a>)> {
        let table = &*self.table;
        let own = window
            .iter()
            .filter_map(|&id| Some((id, table.on(id, line)?)));
        let mut candidates: Vec<_> = own.collect();
        let is_statement = |&&(id, level): &&(InstructionId, Level)| {
            table.new[id].is_statement && table.new[id].own == level
        };
        if let Some(&(id, _)) = candidates.iter().find(is_statement) {
            return Some((id, Mark::Own));
        }
        let first_effect = candidates
            .iter()
            .position(|it| self.anchors.has_effect[it.0]);
        candidates.truncate(first_effect.map_or(usize::MAX, |it| it + 1));
        // The variables are known only where an instruction had a position.
        candidates.retain(|it| {
            table.old[it.0].own.line.number != 0
                && !table.analysis.code.instructions[it.0].is_padding()
        });
        let own = candidates
            .iter()
            .find(|(id, level)| table.new[*id].own == *level);
        own.map(|it| (it.0, Mark::Own)).or_else(|| {
            candidates
                .iter()
                .find_map(|&(id, level)| Some((id, self.mark_inlined(id, level)?)))
        })
    }

    fn mark_inlined(&self, id: InstructionId, call: Level<'a>) -> Option<Mark<'a>> {
        let (table, code) = (&*self.table, self.table.analysis.code);
        let entry = &table.new[id];
        // gdb labels the callee's frame with the last statement at the address.
        if entry.own.file == call.file
            && (entry.is_statement || !self.marked.contains(&entry.own.line))
        {
            return Some(Mark::SecondRow(call));
        }
        let mut inner = table.levels(id).take_while(|it| *it != call);
        let is_library = inner.all(|it| is_standard_library(it.file));
        let can_go_on =
            !self.anchors.has_effect[id] && !entry.is_set_apart && self.heir(id).is_some();
        let can_leave = !code.is_call_or_tail_call(id) && entry.also_starts.is_empty();
        (can_leave && (is_library || can_go_on)).then_some(Mark::InCaller(call))
    }

    /// The next instruction, if it can start the line in place of this one.
    fn heir(&self, id: InstructionId) -> Option<InstructionId> {
        let (own, next) = (
            self.table.new[id].own,
            self.table.analysis.code.after(id).next()?,
        );
        let theirs = self.table.new[next].own;
        ((theirs.line, theirs.scope) == (own.line, own.scope)).then_some(next)
    }

    /// The first instruction of what follows the line, or else the jump or copy with which its arm ends.
    fn mark_in_front(
        &self,
        window: &Window,
        line: Line,
        run: &QuietRun,
    ) -> Option<(InstructionId, Mark<'a>)> {
        let (table, analysis) = (&*self.table, self.anchors.analysis);
        let follows = |&id: &InstructionId| {
            analysis
                .points_at(id)
                .iter()
                .any(|&it| run.has(&self.anchors.source.points[it]))
        };
        let last_effect = window.iter().position(|&it| self.anchors.has_effect[it]);
        let quiet = &window[..last_effect.map_or(window.len(), |it| it + 1)];
        let is_tail = |&id: &InstructionId| {
            let mut rest = [id].into_iter().chain(analysis.code.after(id));
            run.comes_to_join
                && run.follows_no_assignment
                && rest.all(|it| table.old[it].own.line.number == 0 && !self.anchors.has_effect[it])
        };
        let mark = |id: InstructionId| {
            let (entry, instruction) = (&table.new[id], &analysis.code.instructions[id]);
            let level = table
                .levels(id)
                .find(|it| it.line.context == line.context)?;
            let mut inner = table.levels(id).take_while(|it| *it != level);
            // Without a statement of its own, gdb shows the instruction under the other line.
            let keeps_label = entry.is_statement && level == entry.own;
            let is_harmless = !instruction.names_memory()
                && !analysis.code.is_call_or_tail_call(id)
                && !instruction.is_padding();
            let is_in_frame = level == entry.own
                || entry.also_starts.is_empty() && inner.all(|it| is_standard_library(it.file));
            // A row of line 0 can have any file.
            let file = if level.line.number == 0 {
                self.files.get(&line.context)?
            } else {
                level.file
            };
            (is_in_frame
                && (keeps_label || is_harmless)
                && Some(&file) == self.files.get(&line.context))
            .then_some((
                id,
                Mark::InFront(
                    Level {
                        line,
                        column: 0,
                        file,
                        ..level
                    },
                    level,
                ),
            ))
        };
        let candidates = quiet
            .iter()
            .copied()
            .filter(follows)
            .chain(quiet.iter().copied().filter(is_tail));
        candidates.take(MAX_CANDIDATES).find_map(mark)
    }

    fn apply(&mut self, id: InstructionId, mark: Mark<'a>) {
        match mark {
            Mark::Own => {}
            Mark::SecondRow(level) => {
                let entry = &mut self.table.new[id];
                entry.also_starts.insert(0, level);
                self.marked.insert(entry.own.line);
            }
            Mark::InFront(level, own) => {
                if own != self.table.new[id].own {
                    self.apply(id, Mark::InCaller(own));
                    self.table.new[id].is_statement = false;
                }
                return self.table.new[id].also_starts.insert(0, level);
            }
            Mark::InCaller(level) => {
                if let Some(next) = self.heir(id).filter(|_| self.table.new[id].is_statement) {
                    self.table.new[next].is_statement = true;
                }
                self.table.new[id].own = level;
            }
        }
        self.table.new[id].is_statement = true;
    }

    fn block_of(&self, id: InstructionId) -> ScopeId {
        self.blocks[self.table.new[id].own.scope]
    }
}
