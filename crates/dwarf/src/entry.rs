//! A handle on one debugging information entry, whose attributes are read on demand.
//!
//! A damaged attribute reads as an absent one: a debugger shows nothing for it either.

use std::borrow::Cow;
use std::fmt::{self, Write};

use dbgkeep_ir::Id;
use gimli::{AttributeValue, DwAt, DwTag, UnitOffset};

use crate::Reader;
use crate::debug_info::Unit;
use crate::state::little_endian;

/// Real chains have three links (concrete, abstract, declaration); damaged ones can be cycles.
const MAX_ORIGINS: usize = 8;

pub(crate) type Value<'a> = AttributeValue<Reader<'a>>;

#[derive(Clone, Copy)]
pub(crate) struct Entry<'a> {
    pub unit: Unit<'a>,
    pub offset: UnitOffset,
}

/// Tells the entries of one file apart.
pub(crate) type EntryId = (usize, usize);

impl<'a> Entry<'a> {
    pub fn id(self) -> EntryId {
        (self.unit.index.index(), self.offset.0)
    }

    pub fn edit_id(self) -> crate::edit::EntryId {
        crate::edit::EntryId::new(self.unit.index, self.offset)
    }

    pub fn tag(self) -> DwTag {
        let tag = || {
            let mut raw = self.raw()?;
            Some(raw.read_abbreviation().ok()??.tag())
        };
        tag().unwrap_or(gimli::DW_TAG_null)
    }

    pub fn attribute(self, name: DwAt) -> Option<Value<'a>> {
        let mut raw = self.raw()?;
        let specs = raw.read_abbreviation().ok()??.attributes();
        let position = specs.iter().position(|spec| spec.name() == name)?;
        raw.skip_attributes(&specs[..position]).ok()?;
        Some(raw.read_attribute(specs[position]).ok()?.value())
    }

    pub fn has(self, name: DwAt) -> bool {
        self.attribute(name).is_some()
    }

    pub fn number(self, name: DwAt) -> Option<u64> {
        number(self.attribute(name)?)
    }

    /// A constant of up to 128 bits. One that is not unsigned by its form is sign-extended.
    pub fn wide_number(self, name: DwAt) -> Option<u128> {
        match self.attribute(name)? {
            AttributeValue::Data16(wide) => Some(wide),
            AttributeValue::Block(bytes) => (bytes.len() <= 16).then(|| little_endian(&bytes)),
            AttributeValue::Sdata(signed) => Some(i128::from(signed) as u128),
            other => number(other).map(u128::from),
        }
    }

    pub fn string(self, name: DwAt) -> Option<&'a [u8]> {
        let text = self.unit.gimli().attr_string(self.attribute(name)?);
        Some(text.ok()?.slice())
    }

    pub fn address(self, name: DwAt) -> Option<u64> {
        self.unit.gimli().attr_address(self.attribute(name)?).ok()?
    }

    pub fn reference(self, name: DwAt) -> Option<Self> {
        self.unit.resolve(self.attribute(name)?)
    }

    /// This entry, then those that it completes: its abstract origin and its declaration.
    pub fn origins(self) -> impl Iterator<Item = Self> {
        let mut last: Option<Self> = None;
        let next = move || {
            last = Some(match last {
                None => self,
                Some(entry) => (entry.reference(gimli::DW_AT_abstract_origin))
                    .or_else(|| entry.reference(gimli::DW_AT_specification))?,
            });
            last
        };
        std::iter::from_fn(next).take(MAX_ORIGINS)
    }

    /// The entry that all inlined and out-of-line copies of this one share.
    pub fn abstract_origin(self) -> Self {
        self.reference(gimli::DW_AT_abstract_origin).unwrap_or(self)
    }

    pub fn name(self) -> Option<Cow<'a, str>> {
        let name = self.origins().find_map(|at| at.string(gimli::DW_AT_name))?;
        Some(String::from_utf8_lossy(name))
    }

    pub fn linkage_name(self) -> Option<&'a [u8]> {
        self.origins().find_map(|entry| {
            (entry.string(gimli::DW_AT_linkage_name))
                .or_else(|| entry.string(gimli::DW_AT_MIPS_linkage_name))
        })
    }

    /// A function's name with its namespaces, and without parameters or a hash.
    pub fn qualified_name(self) -> Cow<'a, str> {
        let demangled = self.linkage_name().and_then(demangle).map(Cow::Owned);
        demangled.or_else(|| self.name()).unwrap_or("??".into())
    }

    pub fn declared_file(self) -> &'a str {
        let file = |entry: Self| Some(entry.unit.file(entry.number(gimli::DW_AT_decl_file)?));
        self.origins().find_map(file).unwrap_or_default()
    }

    pub fn declared_line(self) -> u32 {
        let line = (self.origins()).find_map(|entry| entry.number(gimli::DW_AT_decl_line));
        line.unwrap_or(0) as u32
    }

    pub fn children(self) -> impl Iterator<Item = Self> {
        let mut raw = self.raw();
        std::iter::from_fn(move || {
            let raw = raw.as_mut()?;
            loop {
                let (offset, depth) = (raw.next_offset(), raw.next_depth());
                if depth <= 0 && offset != self.offset {
                    return None;
                }
                if let Some(abbreviation) = raw.read_abbreviation().ok()? {
                    raw.skip_attributes(abbreviation.attributes()).ok()?;
                    if depth == 1 {
                        return Some(self.unit.entry(offset));
                    }
                }
            }
        })
    }

    fn raw(self) -> Option<gimli::EntriesRaw<'a, Reader<'a>>> {
        self.unit.gimli().unit.entries_raw(Some(self.offset)).ok()
    }
}

impl<'a> Unit<'a> {
    pub fn resolve(self, reference: Value<'a>) -> Option<Entry<'a>> {
        match reference {
            AttributeValue::UnitRef(offset) => Some(self.entry(offset)),
            AttributeValue::DebugInfoRef(offset) => self.entry_in_section(offset),
            AttributeValue::DebugTypesRef(signature) => self.info.type_entry(signature),
            _ => None,
        }
    }

    /// In a split unit such an offset is into the unit's own file.
    pub fn entry_in_section(self, offset: gimli::DebugInfoOffset) -> Option<Entry<'a>> {
        match offset.to_unit_offset(&self.gimli().header) {
            Some(offset) => Some(self.entry(offset)),
            None => self.info.entry_at(offset),
        }
    }
}

pub(crate) fn number(value: Value) -> Option<u64> {
    match value {
        AttributeValue::FileIndex(index) => Some(index),
        AttributeValue::Sdata(signed) => Some(signed as u64),
        other => other.udata_value(),
    }
}

/// `None` for a name that is neither Rust's nor C++'s.
pub fn demangle(symbol: &[u8]) -> Option<String> {
    let mut name = ShortName::default();
    if let Ok(rust) = rustc_demangle::try_demangle(str::from_utf8(symbol).ok()?) {
        write!(name, "{rust:#}").ok()?;
    } else {
        // Without the prefix, a C function named `f` would be read as the type `float`.
        symbol.starts_with(b"_Z").then_some(())?;
        let options = cpp_demangle::DemangleOptions::new()
            .no_params()
            .no_return_type();
        let symbol = cpp_demangle::Symbol::new(symbol).ok()?;
        symbol.structured_demangle(&mut name, &options).ok()?;
    }
    Some(name.0)
}

/// Refuses to grow without end: each back-reference in a symbol can double its name.
#[derive(Default)]
struct ShortName(String);

impl Write for ShortName {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        const MOST_BYTES: usize = 64 << 10;
        self.0.push_str(text);
        (self.0.len() <= MOST_BYTES).then_some(()).ok_or(fmt::Error)
    }
}
