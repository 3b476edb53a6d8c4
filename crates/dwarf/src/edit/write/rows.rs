//! Writes a unit's line table anew, with some of its rows edited. The header is copied as it is.

use std::collections::BTreeMap;

use gimli::{ColumnType, LineProgramHeader, LineRow};

use super::output::{Old, Output};
use crate::Reader;
use crate::debug_info::Unit;
use crate::edit::expression::unsigned;
use crate::edit::{Address, NewRow, RowEdit, unit};

/// All that a row says, apart from its address.
#[derive(Clone, Copy, PartialEq)]
struct Row {
    file: u64,
    line: u64,
    column: u64,
    is_statement: bool,
    discriminator: u64,
    ends_prologue: bool,
    begins_epilogue: bool,
}

/// The rows of some contiguous code, by their addresses.
struct Sequence {
    rows: BTreeMap<Address, Vec<Row>>,
    end: Address,
    /// Where it is to be ended and started again, each with the end of the call that lies there.
    cuts: BTreeMap<Address, Address>,
}

struct Encoder<'h, 'a> {
    header: &'h LineProgramHeader<Reader<'a>>,
    output: Output,
    address: Address,
    row: Row,
    /// The file of the last row that gdb has recorded in this sequence.
    open_file: Option<u64>,
    /// Whether gdb has since ignored a row of another file.
    has_strayed: bool,
    /// Whether a row at `address` is a statement.
    has_statement: bool,
}

/// `old` starts with the unit's table. `None` if that is damaged, or not for x86-64.
pub(super) fn write(unit: Unit, edits: &[RowEdit], old: Old) -> Option<Output> {
    let program = unit.with_lines().line_program.clone()?;
    let header = program.header().clone();
    let is_usual = header.format() == gimli::Format::Dwarf32
        && header.minimum_instruction_length() == 1
        && header.opcode_base() > gimli::DW_LNS_set_epilogue_begin.0;
    let length = Some(header.unit_length() + 4).filter(|&it| is_usual && it <= old.bytes.len())?;
    let mut encoder = Encoder {
        header: &header,
        output: Output::default(),
        address: Address::linked(0),
        row: Row::initial(&header),
        open_file: None,
        has_strayed: false,
        has_statement: false,
    };
    encoder
        .output
        .copy(old, 0..length - header.raw_program_buf().len());

    let edits: BTreeMap<_, _> = edits.iter().map(|it| (it.code.start, it)).collect();
    let (mut rows, mut program) = (Vec::new(), program.rows());
    while let Some((_, row)) = program.next_row().ok()? {
        rows.push(*row);
        if row.end_sequence()
            && let Some(mut sequence) = Sequence::new(unit, &std::mem::take(&mut rows))
        {
            let code = *sequence.rows.keys().next()?..sequence.end;
            edits.range(code).for_each(|(_, edit)| sequence.apply(edit));
            encoder.sequence(&sequence);
        }
    }
    let mut output = encoder.output;
    let length = u32::try_from(output.bytes.len() - 4).ok()?;
    output.bytes[..4].copy_from_slice(&length.to_le_bytes());
    Some(output)
}

impl Row {
    fn initial(header: &LineProgramHeader<Reader>) -> Self {
        Self {
            file: 1,
            line: 1,
            column: 0,
            is_statement: header.default_is_stmt(),
            discriminator: 0,
            ends_prologue: false,
            begins_epilogue: false,
        }
    }

    fn of(row: &LineRow) -> Self {
        Self {
            file: row.file_index(),
            line: row.line().map_or(0, u64::from),
            column: match row.column() {
                ColumnType::LeftEdge => 0,
                ColumnType::Column(column) => column.get(),
            },
            is_statement: row.is_stmt(),
            discriminator: row.discriminator(),
            ends_prologue: row.prologue_end(),
            begins_epilogue: row.epilogue_begin(),
        }
    }

    /// For the code that it covers after its first instruction.
    fn continued(self) -> Self {
        Self {
            is_statement: false,
            ends_prologue: false,
            begins_epilogue: false,
            ..self
        }
    }

    fn changed_to(self, new: NewRow) -> Self {
        let stays = (new.file, u64::from(new.line)) == (None, self.line);
        Self {
            file: new.file.map_or(self.file, u64::from),
            line: new.line.into(),
            column: new.column.into(),
            is_statement: new.is_statement,
            discriminator: if stays { self.discriminator } else { 0 },
            ..self
        }
    }
}

impl Sequence {
    /// `None` for code that the linker has discarded.
    fn new(unit: Unit, rows: &[LineRow]) -> Option<Self> {
        let (last, rows) = rows.split_last()?;
        let first = Some(rows.first()?.address()).filter(|&it| unit.info.is_code(it))?;
        let start = unit::address(unit.info, first)?;
        let mut sequence = Self {
            rows: BTreeMap::new(),
            end: start + last.address().checked_sub(first)?,
            cuts: BTreeMap::new(),
        };
        for row in rows {
            let offset = row
                .address()
                .checked_sub(first)
                .filter(|_| row.address() <= last.address())?;
            sequence
                .rows
                .entry(start + offset)
                .or_default()
                .push(Row::of(row));
        }
        Some(sequence)
    }

    fn apply(&mut self, edit: &RowEdit) {
        let (start, end) = (edit.code.start, edit.code.end);
        let Some(&covering) = self
            .rows
            .range(..=start)
            .next_back()
            .and_then(|it| it.1.last())
        else {
            return;
        };
        if end < self.end {
            self.rows.entry(end).or_insert(vec![covering.continued()]);
        }
        let rows = self.rows.entry(start).or_default();
        let old = rows.pop().unwrap_or(covering.continued());
        if let Some((&last, outer)) = edit.rows.split_last() {
            rows.extend(outer.iter().map(|&it| old.continued().changed_to(it)));
            rows.push(old.changed_to(last));
        }
        if edit.hides_line && start < end - 1 && end <= self.end {
            self.cuts.insert(end - 1, end);
        }
    }
}

impl Encoder<'_, '_> {
    /// gdb ignores line 0, and looks up a calling frame at the last byte of its call. Only a sequence
    /// that ends in front of that byte leaves the frame without a line. No program stops at such a
    /// byte, so stepping is as before, and other readers find line 0 on both sides of the cut.
    fn sequence(&mut self, sequence: &Sequence) {
        let Some(&start) = sequence.rows.keys().next() else {
            return;
        };
        self.begin(start);
        let (mut cuts, mut shown) = (sequence.cuts.iter().peekable(), None::<Row>);
        let ending = [(&sequence.end, &Vec::new())];
        for (&address, rows) in sequence.rows.iter().chain(ending) {
            if let Some((&cut, &after)) = cuts.next_if(|it| *it.0 < address) {
                let row = self.row.continued();
                self.end(cut);
                self.begin(start);
                self.row(cut, row);
                // gdb stops stepping at code for which it knows no line.
                if let Some(shown) =
                    shown.filter(|_| after < sequence.end && rows.iter().all(|it| it.line == 0))
                {
                    self.row(after, shown.continued());
                }
            }
            for &row in rows {
                self.row(address, row);
                shown = Some(row).filter(|it| it.line != 0).or(shown);
            }
        }
        self.end(sequence.end);
    }

    /// A linker that discards the code makes just this address one that debuggers know to ignore.
    fn begin(&mut self, start: Address) {
        self.output
            .bytes
            .extend([0, 9, gimli::DW_LNE_set_address.0]);
        self.output.address(start);
        (self.address, self.row) = (start, Row::initial(self.header));
        (self.open_file, self.has_strayed, self.has_statement) = (None, false, false);
    }

    /// gdb ends a file's line when the next row comes from the file that was set just before. After a row
    /// that it ignores, that is another file. The line then never ends, and gdb 13 takes it for any call
    /// that has none. Setting the open file once more adds no row for other readers.
    fn return_to_open_file(&mut self, next: u64) -> bool {
        let open = self.open_file.filter(|_| self.has_strayed);
        self.has_strayed = false;
        for file in open.into_iter().flat_map(|it| [it, next]) {
            self.with_number(gimli::DW_LNS_set_file, file);
        }
        open.is_some()
    }

    fn end(&mut self, address: Address) {
        self.return_to_open_file(self.row.file);
        self.with_number(gimli::DW_LNS_advance_pc, address - self.address);
        self.output
            .bytes
            .extend([0, 1, gimli::DW_LNE_end_sequence.0]);
    }

    fn row(&mut self, address: Address, row: Row) {
        let (old, advance) = (self.row, address - self.address);
        self.has_statement &= advance == 0;
        let is_other_file = self.open_file.is_some_and(|it| it != row.file);
        let is_ignored = row.line == 0 || is_other_file && self.has_statement && !row.is_statement;
        let is_file_set = row.line != 0 && self.return_to_open_file(row.file);
        if row.file != old.file && !is_file_set {
            self.with_number(gimli::DW_LNS_set_file, row.file);
        }
        match is_ignored {
            true => self.has_strayed |= is_other_file,
            false => self.open_file = Some(row.file),
        }
        self.has_statement |= row.is_statement;
        if row.column != old.column {
            self.with_number(gimli::DW_LNS_set_column, row.column);
        }
        let flags = [
            (
                row.is_statement != old.is_statement,
                gimli::DW_LNS_negate_stmt,
            ),
            (row.ends_prologue, gimli::DW_LNS_set_prologue_end),
            (row.begins_epilogue, gimli::DW_LNS_set_epilogue_begin),
        ];
        let bytes = &mut self.output.bytes;
        bytes.extend(flags.iter().filter(|it| it.0).map(|it| it.1.0));
        if row.discriminator != 0 {
            let number = gimli::leb128::write::Leb128::unsigned(row.discriminator);
            bytes.extend([
                0,
                1 + number.bytes().len() as u8,
                gimli::DW_LNE_set_discriminator.0,
            ]);
            bytes.extend(number.bytes());
        }
        let mut lines = row.line.wrapping_sub(old.line) as i64;
        if self.special(lines, 0).is_none() {
            self.output.bytes.push(gimli::DW_LNS_advance_line.0);
            (self.output.bytes).extend(gimli::leb128::write::Leb128::signed(lines).bytes());
            lines = 0;
        }
        let opcode = self.special(lines, advance).unwrap_or_else(|| {
            self.with_number(gimli::DW_LNS_advance_pc, advance);
            self.special(lines, 0).unwrap_or(gimli::DW_LNS_copy.0)
        });
        self.output.bytes.push(opcode);
        (self.address, self.row) = (address, row);
    }

    /// The one byte that moves on by so many lines and bytes and adds a row, if there is one.
    fn special(&self, lines: i64, bytes: u64) -> Option<u8> {
        let range = u64::from(self.header.line_range());
        let lines = u64::try_from(lines.checked_sub(self.header.line_base().into())?).ok();
        let opcode = bytes
            .checked_mul(range)?
            .checked_add(lines.filter(|&it| it < range)?)?;
        u8::try_from(opcode)
            .ok()?
            .checked_add(self.header.opcode_base())
    }

    fn with_number(&mut self, opcode: gimli::DwLns, number: u64) {
        self.output.bytes.push(opcode.0);
        unsigned(&mut self.output.bytes, number);
    }
}
