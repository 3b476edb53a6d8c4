//! Where gdb's `break FILE:LINE` stops.

use std::path::Path;

use hashbrown::{HashMap, HashSet};

use super::paths::names_file;
use super::{LineRow, Scope};
use crate::DebugInfo;

impl DebugInfo {
    /// The addresses of a breakpoint on a line, in order: its first statement in each block.
    ///
    /// `file` may be the end of a path. A line without a statement has no addresses,
    /// whereas gdb would move on to a later line.
    pub fn breakpoints(&self, file: &Path, line: u32) -> Vec<u64> {
        let mut rows = self.rows_in_file(file);
        rows.retain(|row| row.position.line == line);
        let mut addresses: Vec<_> = self.breakpoints_among(&rows).map(|it| it.address).collect();
        addresses.sort_unstable();
        addresses.dedup();
        addresses
    }

    /// Those of some rows at which a breakpoint on their line stops, with the addresses of the stops.
    pub fn breakpoints_among<'r>(&self, rows: &[LineRow<'r>]) -> impl Iterator<Item = LineRow<'r>> {
        let (mut blocks, mut skippers) = (HashSet::new(), HashMap::new());
        rows.iter()
            .filter(|row| row.is_statement && row.position.line != 0)
            .filter_map(move |&row| {
                let scope = self.scope_at(row.address)?;
                let key = (
                    visible_block(scope).id(),
                    row.position.file,
                    row.position.line,
                );
                let skipper = skippers
                    .entry(scope.machine_function().id())
                    .or_insert_with(|| scope.prologue_skipper());
                blocks.insert(key).then(|| LineRow {
                    address: skipper(row.address),
                    ..row
                })
            })
    }

    /// The functions and the inlined calls whose source is in a file.
    pub fn frames_declared_in(&self, file: &Path) -> Vec<Scope<'_>> {
        let mut frames = Vec::new();
        for unit in self.units() {
            let paths: HashSet<&str> = (unit.files().iter().map(String::as_str))
                .filter(|path| names_file(file, path))
                .collect();
            // With link-time inlining, a unit lists the files of the code that it took in.
            if !paths.is_empty() {
                let functions = unit.functions().into_iter().flatten();
                let live =
                    functions.filter(|it| it.entry_address().is_some_and(|at| self.is_code(at)));
                let scopes = live.flat_map(Scope::descendants);
                frames.extend(
                    scopes.filter(|it| !it.is_block() && paths.contains(it.declared_file())),
                );
            }
        }
        frames
    }

    /// Every row of a source file. `file` may be the end of its path.
    pub fn rows_in_file(&self, file: &Path) -> Vec<LineRow<'_>> {
        self.rows_of(|path| names_file(file, path))
    }
}

impl Scope<'_> {
    /// Moves an address of this scope past the function's prologue, if it lies in it.
    pub fn after_prologue(self, address: u64) -> u64 {
        self.prologue_skipper()(address)
    }

    /// [`Self::after_prologue`] for many addresses: finding the prologue's end can take all rows.
    pub(crate) fn prologue_skipper(self) -> impl Fn(u64) -> u64 {
        let function = self.machine_function();
        let prologue = function.entry_address().zip(function.body_address());
        move |address| match prologue {
            Some((entry, body)) if (entry..body).contains(&address) => body,
            _ => address,
        }
    }
}

/// gdb merges a block that declares nothing into its parent.
fn visible_block(scope: Scope) -> Scope {
    std::iter::successors(Some(scope), |scope| scope.parent())
        .find(|scope| {
            !scope.is_block()
                || !scope.variables().is_empty()
                || scope.tree.scopes[scope.index].declares_type
        })
        .unwrap_or(scope)
}
