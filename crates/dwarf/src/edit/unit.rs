//! What an object's DWARF says about its functions, in the form that a repair starts from.

use std::collections::BTreeMap;
use std::ops::Range;

use gimli::AttributeValue;

use super::entries::{Entries, Entry, Relocated, damaged};
use super::{Address, BaseType, Elf, EntryId, Expression, LocationList, VariableEntry};
use crate::Error;

pub struct Unit {
    pub functions: Vec<Function>,
    /// Sorted by address. Of several rows at one address, the last counts.
    pub rows: Vec<Row>,
    /// The integer types that an expression can convert to.
    pub integer_types: BTreeMap<EntryId, BaseType>,
}

#[derive(Clone, Copy, Debug)]
pub struct Row {
    pub address: Address,
    pub line: u32,
    pub column: u32,
}

/// A function whose code is in one piece.
pub struct Function {
    pub entry: EntryId,
    pub linkage_name: Vec<u8>,
    pub code: Range<Address>,
    pub frame_base: Vec<u8>,
    /// Parents come before their children; the first is the function's own.
    pub scopes: Vec<Scope>,
    pub variables: Vec<Variable>,
    pub call_sites: Vec<CallSite>,
    /// The compiler has given every call that it could an entry.
    pub describes_calls: bool,
}

pub struct Scope {
    pub parent: Option<usize>,
    pub ranges: Vec<Range<Address>>,
    pub inlined: Option<Inlined>,
}

pub struct Inlined {
    pub linkage_name: Vec<u8>,
    pub call_line: u32,
    pub call_column: u32,
}

pub struct Variable {
    pub entry: VariableEntry,
    pub scope: usize,
    pub name: Vec<u8>,
    pub line: u32,
    /// A location or a constant that holds everywhere is one range, the function's.
    pub locations: LocationList,
}

pub struct CallSite {
    pub entry: EntryId,
    /// For a tail call in DWARF 5, the address of the jump instead.
    pub return_address: Address,
    pub is_tail_call: bool,
    pub parameters: Vec<CallParameter>,
}

pub struct CallParameter {
    pub entry: EntryId,
    /// DWARF's number.
    pub register: u8,
    pub value: Vec<u8>,
}

impl Unit {
    pub fn read(elf: &Elf) -> Result<Self, Error> {
        let sections = Relocated::new(elf)?;
        let entries = Entries::read(&sections)?;
        let mut functions = Vec::new();
        for (index, entry) in entries.all.iter().enumerate() {
            if entry.tag == gimli::DW_TAG_subprogram && entry.has(gimli::DW_AT_low_pc) {
                functions.push(function(&entries, index).map_err(damaged)?);
            }
        }
        Ok(Self {
            functions,
            rows: rows(&entries).map_err(damaged)?,
            integer_types: entries
                .all
                .iter()
                .filter_map(|it| Some((it.id, integer_type(it)?)))
                .collect(),
        })
    }

    pub fn row_at(&self, address: Address) -> Option<&Row> {
        self.rows[..self.rows.partition_point(|row| row.address <= address)].last()
    }
}

fn integer_type(entry: &Entry) -> Option<BaseType> {
    let encoding = entry.value(gimli::DW_AT_encoding)?;
    let bytes = Some(entry.number(gimli::DW_AT_byte_size)).filter(|it| (1..=8).contains(it))? as u8;
    match encoding {
        AttributeValue::Encoding(gimli::DW_ATE_signed) => Some(BaseType::Signed { bytes }),
        AttributeValue::Encoding(gimli::DW_ATE_unsigned) => Some(BaseType::Unsigned { bytes }),
        _ => None,
    }
}

fn rows(entries: &Entries) -> gimli::Result<Vec<Row>> {
    let mut found = Vec::new();
    let mut rows = entries
        .unit
        .line_program
        .clone()
        .map(|program| program.rows());
    while let Some((_, row)) = rows.as_mut().map_or(Ok(None), |rows| rows.next_row())? {
        let column = match row.column() {
            gimli::ColumnType::Column(column) => column.get() as u32,
            gimli::ColumnType::LeftEdge => 0,
        };
        if !row.end_sequence() {
            let line = row.line().map_or(0, |line| line.get() as u32);
            found.push(Row {
                address: row.address(),
                line,
                column,
            });
        }
    }
    found.sort_by_key(|row| row.address);
    Ok(found)
}

fn function(entries: &Entries, index: usize) -> gimli::Result<Function> {
    let root = &entries.all[index];
    let frame_base = root
        .value(gimli::DW_AT_frame_base)
        .and_then(|it| it.exprloc_value());
    let mut function = Function {
        entry: root.id,
        linkage_name: entries.linkage_name(root),
        code: entries.ranges(root)?.pop().unwrap_or_default(),
        frame_base: frame_base.map_or(Vec::new(), |it| it.0.to_vec()),
        scopes: Vec::new(),
        variables: Vec::new(),
        call_sites: Vec::new(),
        describes_calls: root.has(gimli::DW_AT_call_all_calls)
            || root.has(gimli::DW_AT_GNU_all_call_sites),
    };
    // The scope at each depth below the function; `None` inside anything else, such as a type.
    let mut open = vec![Some(function.add_scope(entries, index, None)?)];
    for (index, entry) in entries.descendants(index) {
        open.truncate(entry.depth - root.depth);
        let mut scope = None;
        match (entry.tag, open.last().copied().flatten()) {
            (_, None) => {}
            (gimli::DW_TAG_lexical_block | gimli::DW_TAG_inlined_subroutine, parent) => {
                scope = Some(function.add_scope(entries, index, parent)?);
            }
            (gimli::DW_TAG_variable | gimli::DW_TAG_formal_parameter, Some(parent)) => {
                function.add_variable(entries, entry, VariableEntry::Present(entry.id), parent)?;
            }
            (gimli::DW_TAG_call_site | gimli::DW_TAG_GNU_call_site, _) => {
                function.call_sites.extend(call_site(entries, index));
            }
            _ => {}
        }
        open.push(scope);
    }
    Ok(function)
}

fn is_variable(entry: &Entry) -> bool {
    matches!(
        entry.tag,
        gimli::DW_TAG_variable | gimli::DW_TAG_formal_parameter
    )
}

impl Function {
    fn add_scope(
        &mut self,
        entries: &Entries,
        index: usize,
        parent: Option<usize>,
    ) -> gimli::Result<usize> {
        let entry = &entries.all[index];
        let inlined = (entry.tag == gimli::DW_TAG_inlined_subroutine).then(|| Inlined {
            linkage_name: entries.linkage_name(entry),
            call_line: entry.number(gimli::DW_AT_call_line) as u32,
            call_column: entry.number(gimli::DW_AT_call_column) as u32,
        });
        let scope = self.scopes.len();
        self.scopes.push(Scope {
            parent,
            ranges: entries.ranges(entry)?,
            inlined,
        });
        let origin = entry.reference(gimli::DW_AT_abstract_origin);
        if let Some(origin) = origin.and_then(|id| entries.index_of(id)) {
            let present: Vec<_> = (entries.children(index))
                .filter_map(|child| child.reference(gimli::DW_AT_abstract_origin))
                .collect();
            for child in entries.children(origin) {
                if is_variable(child)
                    && !present.contains(&child.id)
                    && !child.has(gimli::DW_AT_location)
                {
                    let omitted = VariableEntry::Omitted {
                        scope: entry.id,
                        origin: child.id,
                    };
                    self.add_variable(entries, child, omitted, scope)?;
                }
            }
        }
        Ok(scope)
    }

    /// Leaves out static variables, whose locations have relocations of their own.
    fn add_variable<'a>(
        &mut self,
        entries: &Entries<'a>,
        entry: &Entry<'a>,
        id: VariableEntry,
        scope: usize,
    ) -> gimli::Result<()> {
        let mut locations = Vec::new();
        if let Some(value) = entry.value(gimli::DW_AT_location) {
            let whole = value.exprloc_value();
            locations.extend(whole.map(|it| (self.code.clone(), Expression::from_bytes(&it.0))));
            let mut list = entries.dwarf.attr_locations(&entries.unit, value)?;
            while let Some(item) = list.as_mut().map_or(Ok(None), |list| list.next())? {
                locations.push((
                    item.range.begin..item.range.end,
                    Expression::from_bytes(&item.data.0),
                ));
            }
        } else if let Some(value) = entries.inherited(entry, gimli::DW_AT_const_value) {
            locations.push((self.code.clone(), constant(value)));
        }
        locations.sort_by_key(|item| item.0.start);
        if locations
            .iter()
            .any(|item| names_an_address(&item.1, entries.unit.encoding()))
        {
            return Ok(());
        }
        let line = entries
            .inherited(entry, gimli::DW_AT_decl_line)
            .and_then(|it| it.udata_value());
        self.variables.push(Variable {
            entry: id,
            scope,
            name: entries.text(entry, gimli::DW_AT_name).unwrap_or_default(),
            line: line.unwrap_or(0) as u32,
            locations,
        });
        Ok(())
    }
}

fn names_an_address(expression: &Expression, encoding: gimli::Encoding) -> bool {
    use gimli::Operation::{Address, AddressIndex, ImplicitPointer, TLS};
    let bytes = crate::Reader::new(&expression.bytes, gimli::LittleEndian);
    let mut operations = gimli::Expression(bytes).operations(encoding);
    std::iter::from_fn(|| operations.next().ok()?).any(|it| {
        matches!(
            it,
            Address { .. } | AddressIndex { .. } | TLS | ImplicitPointer { .. }
        )
    })
}

fn constant(value: AttributeValue<crate::Reader>) -> Expression {
    let mut expression = Expression::default();
    if let AttributeValue::Block(bytes) = value {
        expression
            .op(gimli::DW_OP_implicit_value)
            .unsigned(bytes.len() as u64);
        expression.bytes.extend(bytes.slice());
    } else if let Some(number) = value
        .udata_value()
        .map(|it| it as i64)
        .or(value.sdata_value())
    {
        expression.constant(number).op(gimli::DW_OP_stack_value);
    }
    expression
}

fn call_site(entries: &Entries, index: usize) -> Option<CallSite> {
    let entry = &entries.all[index];
    let register = |parameter: &Entry| {
        let first = *parameter
            .value(gimli::DW_AT_location)?
            .exprloc_value()?
            .0
            .first()?;
        first
            .checked_sub(gimli::DW_OP_reg0.0)
            .filter(|&number| number < 32)
    };
    let parameter = |entry: &Entry| {
        let value = (entry.value(gimli::DW_AT_call_value))
            .or_else(|| entry.value(gimli::DW_AT_GNU_call_site_value))?;
        Some(CallParameter {
            entry: entry.id,
            register: register(entry)?,
            value: value.exprloc_value()?.0.to_vec(),
        })
    };
    let addresses = [
        gimli::DW_AT_call_return_pc,
        gimli::DW_AT_low_pc,
        gimli::DW_AT_call_pc,
    ];
    Some(CallSite {
        entry: entry.id,
        return_address: addresses
            .into_iter()
            .find_map(|name| entries.address(entry, name))?,
        is_tail_call: entry.has(gimli::DW_AT_call_tail_call)
            || entry.has(gimli::DW_AT_GNU_tail_call),
        parameters: entries.children(index).filter_map(parameter).collect(),
    })
}
