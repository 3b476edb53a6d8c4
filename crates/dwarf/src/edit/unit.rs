//! A unit's functions in the form that a repair starts from: owned, and with addresses by section.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use dbgkeep_ir::{Id, IdMap};
use gimli::Operation;
use hashbrown::HashMap;
use serde::Serialize;

use super::write::REPAIRED;
use super::{
    Address, EntryId, Expression, LocationList, OmittedBlock, SectionId, UnitId, VariableEntry,
    omitted,
};
use crate::entry::Entry;
use crate::source::{self, Form, Location};
use crate::{CompileUnit, DebugInfo, Error, Type, debug_info};

dbgkeep_ir::ids! {
    /// A scope of one function.
    pub ScopeId,
}

impl ScopeId {
    pub const FUNCTION: Self = Self::at(0);
}

pub struct Unit {
    pub id: UnitId,
    pub origin: CompileUnit,
    /// We have written it, so there is nothing left to win.
    pub is_repaired: bool,
    /// Those that its line table names.
    pub files: Vec<SourceFile>,
    pub functions: Vec<Function>,
    /// The linkage names of the functions whose code is in several ranges, which are left out.
    pub split_functions: Vec<Vec<u8>>,
    /// Those that lie whole at a fixed address, sorted by it.
    pub globals: Vec<Global>,
    /// Sorted by address. Of several rows at one address, the last counts.
    pub rows: Vec<Row>,
    /// The integer types that an expression can convert to, by the offset that it names them by.
    pub integer_types: BTreeMap<usize, IntegerType>,
}

#[derive(Clone)]
pub struct SourceFile {
    pub path: String,
    /// DWARF 5 can record it.
    pub md5: Option<[u8; 16]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct IntegerType {
    pub bits: u8,
    pub is_signed: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct Row {
    pub address: Address,
    #[serde(serialize_with = "str::serialize")]
    pub file: Arc<str>,
    pub line: u32,
    pub column: u32,
    pub is_statement: bool,
}

#[derive(Serialize)]
pub struct Global {
    pub entry: EntryId,
    /// Without namespaces.
    pub name: Vec<u8>,
    pub ty: EntryId,
    pub bytes: Range<Address>,
}

/// A function whose code is in one piece.
#[derive(Serialize)]
pub struct Function {
    pub entry: EntryId,
    pub linkage_name: Vec<u8>,
    pub declared_line: u32,
    pub code: Range<Address>,
    /// Where its prologue ends.
    pub body: Address,
    pub frame_base: Vec<u8>,
    /// Parents come before their children; the first is the function's own.
    #[serde(serialize_with = "super::portable::values")]
    pub scopes: IdMap<ScopeId, Scope>,
    pub variables: Vec<Variable>,
    pub call_sites: Vec<CallSite>,
    /// The compiler has given every call that it could an entry.
    pub describes_calls: bool,
}

#[derive(Serialize)]
pub struct Scope {
    pub entry: EntryId,
    pub parent: Option<ScopeId>,
    pub ranges: Vec<Range<Address>>,
    pub inlined: Option<Inlined>,
    /// Some of their variables are listed as the scope's own.
    pub omitted_blocks: Vec<OmittedBlock>,
}

#[derive(Serialize)]
pub struct Inlined {
    pub linkage_name: Vec<u8>,
    /// An index into [`Unit::files`].
    pub call_file: u32,
    pub call_line: u32,
    pub call_column: u32,
}

#[derive(Serialize)]
pub struct Variable {
    pub entry: VariableEntry,
    pub scope: ScopeId,
    pub name: Vec<u8>,
    pub is_parameter: bool,
    /// See [`File::type_at`](super::File::type_at).
    pub ty: Option<EntryId>,
    pub line: u32,
    /// A location or a constant that holds everywhere is one range, the function's.
    pub locations: LocationList,
}

#[derive(Serialize)]
pub struct CallSite {
    pub entry: EntryId,
    /// For a tail call in DWARF 5, the address of the jump instead.
    pub return_address: Address,
    pub is_tail_call: bool,
    pub parameters: Vec<CallParameter>,
}

#[derive(Serialize)]
pub struct CallParameter {
    pub entry: EntryId,
    /// DWARF's number.
    pub register: u8,
    pub value: Vec<u8>,
}

impl Unit {
    pub(super) fn of(unit: debug_info::Unit) -> Option<Self> {
        let lines = unit.with_lines();
        let header = lines.line_program.as_ref().map(|it| it.header());
        let file = |(index, path): (u64, &String)| SourceFile {
            path: path.clone(),
            md5: (header.filter(|it| it.file_has_md5()))
                .and_then(|it| Some(*it.file(index)?.md5())),
        };
        let files = (0..).zip(unit.files()).map(file).collect();
        Some(Self::new(
            unit.index,
            CompileUnit::of(unit)?,
            unit.root().has(REPAIRED),
            files,
        ))
    }

    fn new(id: UnitId, origin: CompileUnit, is_repaired: bool, files: Vec<SourceFile>) -> Self {
        Self {
            id,
            origin,
            is_repaired,
            files,
            functions: Vec::new(),
            split_functions: Vec::new(),
            globals: Vec::new(),
            rows: Vec::new(),
            integer_types: BTreeMap::new(),
        }
    }

    /// A copy without its functions.
    pub fn header(&self) -> Self {
        Self::new(
            self.id,
            self.origin.clone(),
            self.is_repaired,
            self.files.clone(),
        )
    }

    pub(super) fn read(&mut self, unit: debug_info::Unit) -> Result<(), Error> {
        // The linker leaves the entries of what it discards, with addresses that are no code.
        let is_kept = |it: &source::Scope| {
            (it.ranges().first()).is_some_and(|range| unit.info.is_code(range.start))
        };
        for function in unit.functions()?.filter(is_kept) {
            match ranges(function)[..] {
                [] => {}
                [ref code] => self.functions.push(Function::read(function, code.clone())?),
                _ => self.split_functions.push(linkage_name(function)),
            }
        }
        let mut files: HashMap<&str, Arc<str>> = HashMap::new();
        let rows = unit.rows().filter_map(|row| {
            let source::SourcePosition { file, line, column } = row.position;
            Some(Row {
                address: address(unit.info, row.address)?,
                file: files.entry(file).or_insert_with(|| file.into()).clone(),
                line,
                column,
                is_statement: row.is_statement,
            })
        });
        self.rows = rows.collect();
        self.rows.shrink_to_fit();
        self.rows.sort_by_key(|row| row.address);
        self.globals = (unit.globals(|_| true).iter().filter_map(Global::read)).collect();
        self.globals.sort_by_key(|it| it.bytes.start);
        let types = unit.root().children();
        self.integer_types =
            (types.filter_map(|it| Some((it.offset.0, integer_type(it)?)))).collect();
        Ok(())
    }

    pub fn global_at(&self, address: Address) -> Option<&Global> {
        let after = self.globals.partition_point(|it| it.bytes.start <= address);
        self.globals[..after]
            .last()
            .filter(|it| address < it.bytes.end)
    }

    pub fn row_at(&self, address: Address) -> Option<&Row> {
        self.rows[..self.rows.partition_point(|row| row.address <= address)].last()
    }
}

impl Global {
    /// The local that stands for it in a scope, before it is given other locations.
    pub fn shadow(&self, function: &Function, scope: ScopeId) -> Variable {
        let mut location = Expression::default();
        location.address(self.bytes.start);
        Variable {
            entry: VariableEntry::Shadow {
                scope: function.scopes[scope].entry,
                global: self.entry,
            },
            scope,
            name: self.name.clone(),
            is_parameter: false,
            ty: Some(self.ty),
            line: 0,
            locations: vec![(function.code.clone(), location)],
        }
    }

    fn read(global: &source::Global) -> Option<Self> {
        let entry = global.entry;
        let start = match Vec::from_iter(global.location()?.operations())[..] {
            [Operation::Address { address }] => address,
            [Operation::AddressIndex { index }] => entry.unit.gimli().address(index).ok()?,
            _ => return None,
        };
        let end = start.checked_add(global.ty()?.size_bytes()?)?;
        Some(Self {
            entry: entry.edit_id(),
            name: entry.name()?.into_owned().into_bytes(),
            ty: (entry
                .origins()
                .find_map(|it| it.reference(gimli::DW_AT_type)))
            .filter(|it| !it.unit.is_type_unit())?
            .edit_id(),
            bytes: range(entry.unit.info, &(start..end))?,
        })
    }
}

impl Function {
    /// One function by itself. `None` if its code is in several ranges, or its entries are damaged.
    pub fn of(function: source::Scope) -> Option<Self> {
        let [code] = &ranges(function)[..] else {
            return None;
        };
        Self::read(function, code.clone()).ok()
    }

    fn read(own: source::Scope, code: Range<Address>) -> Result<Self, Error> {
        let root = own.entry();
        let frame_base = root.location(gimli::DW_AT_frame_base, 0);
        let start = own.entry_address().unwrap_or_default();
        let call_site = |call: source::CallSite| {
            let parameter = |(entry, register, value): (Entry, gimli::Register, Location)| {
                Some(CallParameter {
                    entry: entry.edit_id(),
                    register: u8::try_from(register.0).ok().filter(|&it| it < 32)?,
                    value: value.expression()?.to_vec(),
                })
            };
            let address = call
                .return_address()
                .or(call.0.address(gimli::DW_AT_call_pc))?;
            Some(CallSite {
                entry: call.0.edit_id(),
                return_address: code.start + address.wrapping_sub(start),
                is_tail_call: call.is_tail_call(),
                parameters: call.parameters().filter_map(parameter).collect(),
            })
        };
        let mut function = Self {
            entry: root.edit_id(),
            linkage_name: linkage_name(own),
            body: code.start + own.body_address().map_or(0, |it| it.wrapping_sub(start)),
            declared_line: own.declared_line(),
            frame_base: Vec::from(
                frame_base
                    .and_then(Location::expression)
                    .unwrap_or_default(),
            ),
            scopes: IdMap::default(),
            variables: Vec::new(),
            call_sites: own.call_sites().filter_map(call_site).collect(),
            describes_calls: root.has(gimli::DW_AT_call_all_calls)
                || root.has(gimli::DW_AT_GNU_all_call_sites),
            code,
        };
        let (mut ids, mut frames) = (HashMap::new(), BTreeMap::<_, Vec<_>>::new());
        for scope in (own.descendants()).filter(|it| it.machine_function().id() == own.id()) {
            let call = scope.call_position();
            let id = function.scopes.push(Scope {
                entry: scope.entry().edit_id(),
                parent: scope.parent().map(|parent| ids[&parent.id()]),
                ranges: function.clipped(ranges(scope)),
                omitted_blocks: Vec::new(),
                inlined: (scope.is_inlined() && !scope.is_block()).then(|| Inlined {
                    linkage_name: linkage_name(scope),
                    call_file: scope.entry().number(gimli::DW_AT_call_file).unwrap_or(0) as u32,
                    call_line: call.line,
                    call_column: call.column,
                }),
            });
            ids.insert(scope.id(), id);
            frames.entry(scope.frame().id()).or_default().push(scope);
            for variable in scope.variables() {
                function.add_variable(variable, id)?;
            }
        }
        for (scope, (block, movable)) in frames
            .values()
            .filter_map(|it| omitted::blocks(it))
            .flatten()
        {
            let id = ids[&scope.id()];
            function.scopes[id].omitted_blocks.push(block);
            for entry in movable {
                function.add_variable(source::Variable { entry, scope }, id)?;
            }
        }
        function.variables.shrink_to_fit();
        function.scopes.as_vec_mut().shrink_to_fit();
        Ok(function)
    }

    /// Damaged ranges may lie outside the function.
    fn clipped(&self, ranges: impl IntoIterator<Item = Range<Address>>) -> Vec<Range<Address>> {
        let clip = |it: Range<Address>| it.start.max(self.code.start)..it.end.min(self.code.end);
        let mut kept = Vec::from_iter(ranges.into_iter().map(clip).filter(|it| !it.is_empty()));
        kept.shrink_to_fit();
        kept
    }

    /// Leaves out static variables, whose locations have relocations of their own.
    fn add_variable(&mut self, variable: source::Variable, scope: ScopeId) -> Result<(), Error> {
        let (entry, info) = (variable.entry, variable.entry.unit.info);
        let mut locations = Vec::new();
        for (addresses, location) in variable.locations()? {
            if names_an_address(location) {
                return Ok(());
            }
            let covered = addresses.map_or(Some(self.code.clone()), |it| range(info, &it));
            locations.extend(self.clipped(covered).pop().zip(Some(expression(location))));
        }
        locations.sort_by_key(|item| item.0.start);
        // A large program has millions of these, and most hold one item.
        locations.shrink_to_fit();
        self.variables.push(Variable {
            entry: match variable.is_omitted() {
                false => VariableEntry::Present(entry.edit_id()),
                true if entry.has(gimli::DW_AT_location) => return Ok(()),
                true => VariableEntry::Omitted {
                    scope: variable.scope().entry().edit_id(),
                    origin: entry.edit_id(),
                },
            },
            scope,
            name: variable.name().into_owned().into_bytes(),
            is_parameter: variable.is_parameter(),
            ty: type_of(entry),
            line: variable.declared_line(),
            locations,
        });
        Ok(())
    }
}

/// Turns an address of the reader's, which lays the sections out one after another, into ours.
pub(super) fn address(info: &DebugInfo, address: u64) -> Option<Address> {
    let binary = &info.files().binary;
    let section = binary.section_at(address)?;
    if binary.is_linked {
        return Some(Address::linked(address));
    }
    Some(SectionId::from_index(section.index.0).start() + (address - section.addresses.start))
}

pub(super) fn range(info: &DebugInfo, range: &Range<u64>) -> Option<Range<Address>> {
    let start = address(info, range.start)?;
    Some(start..start + range.end.checked_sub(range.start)?)
}

fn ranges(scope: source::Scope) -> Vec<Range<Address>> {
    (scope
        .ranges()
        .iter()
        .filter_map(|it| range(scope.unit.info, it)))
    .collect()
}

fn linkage_name(scope: source::Scope) -> Vec<u8> {
    scope.linkage_name().into_owned().into_bytes()
}

fn names_an_address(location: Location) -> bool {
    use Operation::{Address, AddressIndex, ImplicitPointer, TLS};
    (location.operations()).any(|it| {
        matches!(
            it,
            Address { .. } | AddressIndex { .. } | TLS | ImplicitPointer { .. }
        )
    })
}

fn expression(location: Location) -> Expression {
    let mut expression = Expression::default();
    match location.form {
        Form::Expression(bytes) => return Expression::from_bytes(&bytes.0),
        Form::Integer(number) if number >> 64 == 0 || number >> 63 == -1 => expression
            .constant(number as i64)
            .op(gimli::DW_OP_stack_value),
        Form::Integer(wide) => expression.implicit_value(&wide.to_le_bytes()),
        Form::Bytes(bytes) => expression.implicit_value(bytes),
    };
    expression
}

fn integer_type(entry: Entry) -> Option<IntegerType> {
    (entry.tag() == gimli::DW_TAG_base_type).then_some(())?;
    let is_signed = match Type::at(entry).encoding()? {
        gimli::DW_ATE_signed => true,
        gimli::DW_ATE_unsigned => false,
        _ => return None,
    };
    // Only the name of a type that LLVM made for a conversion has its exact width: `DW_ATE_signed_1`.
    let name = entry.name().filter(|name| name.starts_with("DW_ATE_"));
    let named = name.and_then(|name| name.rsplit('_').next()?.parse().ok());
    let bits = named.or(entry.number(gimli::DW_AT_byte_size)?.checked_mul(8))?;
    let bits = u8::try_from(bits)
        .ok()
        .filter(|it| (1..=128).contains(it))?;
    Some(IntegerType { bits, is_signed })
}

pub(super) fn type_of(variable: Entry) -> Option<EntryId> {
    let ty = (variable.origins()).find_map(|it| it.reference(gimli::DW_AT_type));
    ty.map(Entry::edit_id)
}
