//! The line table, and the line that gdb names for an address.

use std::ops::Range;

use crate::DebugInfo;
use crate::allowance::Allowance;
use crate::debug_info::Unit;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SourcePosition<'a> {
    pub file: &'a str,
    /// 0 for code that belongs to no line.
    pub line: u32,
    pub column: u32,
}

#[derive(Clone, Copy, Debug)]
pub struct LineRow<'a> {
    pub address: u64,
    pub position: SourcePosition<'a>,
    /// Whether a debugger may stop here for the line.
    pub is_statement: bool,
}

/// A unit's rows in address order, without those of discarded functions.
#[derive(Default)]
pub(crate) struct LineTable {
    rows: Vec<Row>,
}

#[derive(Clone, Copy)]
pub(super) struct Row {
    pub address: u64,
    file: u32,
    line: u32,
    column: u32,
    is_statement: bool,
    pub ends_prologue: bool,
    pub ends_sequence: bool,
}

impl DebugInfo {
    /// The position that gdb shows for an address.
    ///
    /// gdb ignores rows of line 0, so code without a line takes that of the code before it.
    pub fn position_at(&self, address: u64) -> Option<SourcePosition<'_>> {
        let unit = self.unit_at(address)?;
        let mut earlier = (unit.lines().up_to(address).iter().rev())
            .take_while(|row| !row.ends_sequence)
            .filter(|row| row.line != 0)
            .peekable();
        let last = *earlier.peek()?;
        let statement =
            (earlier.take_while(|row| row.address == last.address)).find(|row| row.is_statement);
        Some(statement.unwrap_or(last).resolve(unit).position)
    }

    /// The row that covers an address, even if its line is 0.
    pub fn row_at(&self, address: u64) -> Option<LineRow<'_>> {
        let unit = self.unit_at(address)?;
        let row = unit.lines().up_to(address).last()?;
        (!row.ends_sequence).then(|| row.resolve(unit))
    }

    /// The rows of the files that `wanted` accepts, in address order within each unit.
    pub fn rows_of(&self, wanted: impl Fn(&str) -> bool) -> Vec<LineRow<'_>> {
        let mut rows = Vec::new();
        for unit in self.units() {
            let files = unit.files().iter();
            let accepted: Vec<bool> = files.map(|at| !at.is_empty() && wanted(at)).collect();
            if accepted.contains(&true) {
                let kept = (unit.lines().rows.iter())
                    .filter(|row| !row.ends_sequence)
                    .filter(|row| accepted.get(row.file as usize) == Some(&true));
                rows.extend(kept.map(|row| row.resolve(unit)));
            }
        }
        rows
    }
}

impl<'a> Unit<'a> {
    pub(crate) fn rows(self) -> impl Iterator<Item = LineRow<'a>> {
        let rows = self.lines().rows.iter().filter(|row| !row.ends_sequence);
        rows.map(move |row| row.resolve(self))
    }
}

impl LineTable {
    /// Reads as far as the table is sound, and the allowance lasts.
    pub fn read(unit: Unit, allowance: &Allowance) -> Self {
        let mut meter = allowance.meter();
        let Some(program) = unit.with_lines().line_program.clone() else {
            return Self::default();
        };
        let mut program = program.rows();
        let mut rows: Vec<Row> = Vec::new();
        let mut sequence_start = 0;
        while let Ok(Some((_, row))) = program.next_row()
            && meter.spend(size_of::<Row>()).is_ok()
        {
            if row.end_sequence() {
                // A row that covers no byte would claim the next function's first address.
                let covering =
                    rows[sequence_start..].partition_point(|r| r.address < row.address());
                rows.truncate(sequence_start + covering);
            }
            rows.push(Row::from(row));
            if row.end_sequence() {
                if !unit.info.is_code(rows[sequence_start].address) {
                    rows.truncate(sequence_start);
                }
                sequence_start = rows.len();
            }
        }
        rows.truncate(sequence_start);
        rows.sort_by_key(|row| (row.address, !row.ends_sequence));
        Self { rows }
    }

    fn up_to(&self, address: u64) -> &[Row] {
        &self.rows[..self.rows.partition_point(|row| row.address <= address)]
    }

    pub(super) fn within(&self, range: &Range<u64>) -> &[Row] {
        let rest = &self.rows[self.rows.partition_point(|row| row.address < range.start)..];
        &rest[..rest.partition_point(|row| row.address < range.end)]
    }
}

impl Row {
    pub fn resolve<'a>(&self, unit: Unit<'a>) -> LineRow<'a> {
        LineRow {
            address: self.address,
            position: SourcePosition {
                file: unit.file(self.file.into()),
                line: self.line,
                column: self.column,
            },
            is_statement: self.is_statement,
        }
    }
}

impl From<&gimli::LineRow> for Row {
    fn from(row: &gimli::LineRow) -> Self {
        Self {
            address: row.address(),
            file: row.file_index() as u32,
            line: row.line().map_or(0, |line| line.get() as u32),
            column: match row.column() {
                gimli::ColumnType::LeftEdge => 0,
                gimli::ColumnType::Column(column) => column.get() as u32,
            },
            is_statement: row.is_stmt(),
            ends_prologue: row.prologue_end(),
            ends_sequence: row.end_sequence(),
        }
    }
}
