//! Copies the unit's entries, with the edits.
//!
//! LLVM's expressions name base types by offset, and it puts those types first in the unit. Nothing
//! before them changes size, so those expressions can be copied as they are. A split unit is the
//! exception: it is joined with its skeleton, and `unsplit` restates its expressions.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use gimli::{AttributeValue, DwAt, DwForm, DwTag, Section};
use hashbrown::HashMap;

use super::entries::{Attribute, Entries, Entry};
use super::lists::{ListReference, Lists};
use super::moves::new_offset;
use super::output::{Label, Old, Output, Pending, padded_leb};
use super::{REPAIRED, ranges, rows, unsplit};
use crate::debug_info::{Unit, described_type};
use crate::edit::expression::{Reference, unsigned};
use crate::edit::{
    Address, Argument, BaseType, Callee, Edits, EntryId, Expression, LocationList, NewCallSite,
    NewLocation, VariableEntry, unit,
};
use crate::{Error, Reader};

/// They tie a skeleton to its split unit, or lead into sections of the split file.
const ONLY_WHEN_SPLIT: [DwAt; 8] = [
    gimli::DW_AT_dwo_name,
    gimli::DW_AT_GNU_dwo_name,
    gimli::DW_AT_GNU_dwo_id,
    gimli::DW_AT_GNU_ranges_base,
    gimli::DW_AT_GNU_addr_base,
    gimli::DW_AT_macros,
    gimli::DW_AT_GNU_macros,
    gimli::DW_AT_macro_info,
];

/// What the writer copies from.
#[derive(Clone, Copy)]
pub struct OldBytes<'a> {
    /// The unit in `.debug_info`, which for a split unit is its skeleton.
    pub unit: Old<'a>,
    /// The section of location lists, if it is to be replaced.
    pub lists: Option<Old<'a>>,
    /// From the unit's line table on.
    pub lines: Old<'a>,
}

pub struct Written<'a> {
    pub source: Unit<'a>,
    pub unit: Output,
    pub lists: Output,
    pub ranges: Output,
    /// Its line table, if that changes.
    pub lines: Option<Output>,
    /// What the unit needs in other sections. Units share equal blocks.
    pub blocks: Vec<Block<'a>>,
    /// The old and the new offset of each entry, sorted.
    pub entries: Vec<(u32, u32)>,
    pub new_entries: BTreeMap<Label, u32>,
}

/// A section's name, and bytes that are appended to it.
pub type Block<'a> = (&'static str, Cow<'a, [u8]>);

struct Writer<'a, 'file> {
    entries: &'a Entries<'file>,
    old: OldBytes<'a>,
    edits: &'a Edits,
    relocated: HashMap<EntryId, &'a NewLocation>,
    /// By the entry that gets them as children.
    new_variables: HashMap<EntryId, Vec<(EntryId, &'a NewLocation)>>,
    new_calls: HashMap<EntryId, Vec<&'a NewCallSite>>,
    new_blocks: HashMap<EntryId, Vec<&'a Range<Address>>>,
    new_ranges: HashMap<EntryId, &'a [Range<Address>]>,
    /// Whether all its range lists go into a new table.
    has_new_table: bool,
    fully_described: BTreeSet<EntryId>,
    lists: Lists<'a>,
    written: Written<'file>,
    codes: HashMap<Vec<u8>, u64>,
    /// The highest of `codes`.
    last_code: u64,
    /// Codes that were chosen for their length, each for one entry.
    long_codes: Vec<u64>,
    abbreviations: Vec<u8>,
    /// The entry in the making: its abbreviation and its values.
    shape: Vec<u8>,
    /// The length that its abbreviation's code must have, or 0 for any.
    code_bytes: usize,
    values: Output,
}

pub fn write<'file>(
    unit: Unit<'file>,
    edits: &Edits,
    old: OldBytes,
) -> Result<Written<'file>, Error> {
    let mut entries = Entries::read(unit).map_err(|cause| unit.damaged(cause))?;
    entries.reorder(&edits.variant_orders);
    let mut writer = Writer {
        entries: &entries,
        old,
        edits,
        relocated: HashMap::new(),
        new_variables: HashMap::new(),
        new_calls: HashMap::new(),
        new_blocks: HashMap::new(),
        new_ranges: HashMap::new(),
        has_new_table: false,
        fully_described: edits.fully_described.iter().copied().collect(),
        lists: Lists::new(&entries, old.lists),
        written: Written {
            source: unit,
            unit: Output::default(),
            lists: Output::default(),
            ranges: Output::default(),
            lines: (!edits.lines.rows.is_empty())
                .then(|| rows::write(unit, &edits.lines.rows, old.lines))
                .flatten(),
            // The abbreviations are the first, once they are known.
            blocks: vec![Block::default()],
            entries: Vec::with_capacity(entries.all.len()),
            new_entries: BTreeMap::new(),
        },
        codes: HashMap::new(),
        last_code: 0,
        long_codes: Vec::new(),
        abbreviations: Vec::new(),
        shape: Vec::new(),
        code_bytes: 0,
        values: Output::default(),
    };
    for location in &edits.locations {
        match location.variable {
            VariableEntry::Present(id) => drop(writer.relocated.insert(id, location)),
            VariableEntry::Omitted { scope, origin }
            | VariableEntry::Shadow {
                scope,
                global: origin,
            } => writer
                .new_variables
                .entry(scope)
                .or_default()
                .push((origin, location)),
        }
    }
    for call in &edits.call_sites {
        writer
            .new_calls
            .entry(call.function)
            .or_default()
            .push(call);
    }
    // The scopes change only together with the rows.
    if writer.written.lines.is_some() || edits.lines.rows.is_empty() {
        writer
            .new_ranges
            .extend(edits.lines.scopes.iter().map(|it| (it.0, &it.1[..])));
        for (parent, code) in &edits.lines.blocks {
            writer.new_blocks.entry(*parent).or_default().push(code);
        }
    }
    let has_new_list = writer.new_ranges.values().any(|it| it.len() != 1);
    writer.has_new_table = entries.is_dwarf_5() && (has_new_list || unit.is_split());
    writer.unit()?;
    writer.abbreviations.push(0);
    let mut written = writer.written;
    written.blocks[0] = (".debug_abbrev", writer.abbreviations.into());
    written.lists = writer.lists.finish();
    written.finish()?;
    Ok(written)
}

impl Written<'_> {
    pub fn offset_of(&self, label: &Label) -> Result<u32, Error> {
        let offset = match label {
            Label::Old(id) => new_offset(&self.entries, id.offset().0 as u32),
            new => self.new_entries.get(new).copied(),
        };
        offset.ok_or(Error::Unsupported("references to the middle of an entry"))
    }

    /// Fills in all that does not depend on where the unit will be.
    fn finish(&mut self) -> Result<(), Error> {
        self.entries.sort_unstable();
        let length = self.unit.bytes.len() as u32 - 4;
        self.unit.bytes[..4].copy_from_slice(&length.to_le_bytes());
        let mut outputs = [
            std::mem::take(&mut self.unit),
            std::mem::take(&mut self.lists),
        ];
        for output in &mut outputs {
            for (at, pending) in std::mem::take(&mut output.pending) {
                let word = match pending {
                    Pending::InUnit(label) => self.offset_of(&label)?.to_le_bytes(),
                    Pending::InUnitLeb(label) => padded_leb(self.offset_of(&label)?),
                    later => {
                        output.pending.push((at, later));
                        continue;
                    }
                };
                output.bytes[at..at + 4].copy_from_slice(&word);
            }
        }
        [self.unit, self.lists] = outputs;
        Ok(())
    }
}

impl<'a, 'file> Writer<'a, 'file> {
    fn header(&mut self) {
        let (unit, output) = (self.entries.unit, &mut self.written.unit);
        let header = &unit.gimli().unit.header;
        let described = described_type(header);
        output
            .bytes
            .extend([0; 4].into_iter().chain(header.version().to_le_bytes()));
        if self.entries.is_dwarf_5() {
            let kind = described.map_or(gimli::DW_UT_compile, |_| gimli::DW_UT_type);
            output.bytes.extend([kind.0, header.address_size()]);
        }
        output.word(Pending::InBlock(0, 0));
        output
            .bytes
            .extend((!self.entries.is_dwarf_5()).then_some(header.address_size()));
        if let Some((signature, offset)) = described {
            output.bytes.extend(signature.0.to_le_bytes());
            output.word(Pending::InUnit(Label::Old(EntryId::new(
                unit.index, offset,
            ))));
        }
    }

    fn unit(&mut self) -> Result<(), Error> {
        let (all, unit) = (&self.entries.all, self.entries.unit);
        self.header();
        let leading = 1 + all
            .iter()
            .skip(1)
            .take_while(|it| it.tag == gimli::DW_TAG_base_type)
            .count();
        let mut open: Vec<EntryId> = Vec::new();
        for (index, entry) in all.iter().enumerate() {
            while open.len() > entry.depth {
                self.close(open.pop(), open.is_empty());
            }
            let has_moved = self.written.unit.bytes.len() != entry.id.offset().0;
            if index < leading && has_moved && !unit.is_split() {
                return Err(Error::Unsupported("units that LLVM did not write"));
            }
            // The units of one link-time object share their abbreviations, whose codes are then longer than ours.
            if let Some(first) = entry.attributes.first().filter(|_| index < leading) {
                self.code_bytes = first.bytes.start - entry.id.offset().0;
            }
            if self.edits.withdrawn_parameters.contains(&entry.id) && !entry.has_children {
                continue;
            }
            if self.copy(entry)? {
                open.push(entry.id);
            } else if self.gains_children(entry.id) {
                self.close(Some(entry.id), false);
            }
        }
        while !open.is_empty() {
            self.close(open.pop(), open.is_empty());
        }
        Ok(())
    }

    fn gains_children(&self, id: EntryId) -> bool {
        self.new_variables.contains_key(&id)
            || self.new_calls.contains_key(&id)
            || self.new_blocks.contains_key(&id)
            || self.edits.arguments.contains_key(&id)
    }

    /// Returns whether children of the old unit follow.
    fn copy(&mut self, entry: &'a Entry<'file>) -> Result<bool, Error> {
        let (unit, location) = (self.entries.unit, self.relocated.get(&entry.id).copied());
        self.begin(
            Some(Label::Old(entry.id)),
            entry.tag,
            entry.has_children || self.gains_children(entry.id),
        );
        let mut replaced = Vec::new();
        if location.is_some() {
            replaced.extend([gimli::DW_AT_location, gimli::DW_AT_const_value]);
        }
        if let Some(&code) = self.new_ranges.get(&entry.id) {
            replaced.extend([
                gimli::DW_AT_low_pc,
                gimli::DW_AT_high_pc,
                gimli::DW_AT_ranges,
            ]);
            self.code(code);
        }
        if entry.depth == 0 && !unit.is_type_unit() {
            if self.written.lines.is_some() {
                replaced.push(gimli::DW_AT_stmt_list);
                (self.attribute(gimli::DW_AT_stmt_list, gimli::DW_FORM_sec_offset))
                    .word(Pending::Lines);
            }
            self.flag(REPAIRED);
            if unit.is_split() {
                for attribute in Entries::skeleton(unit).map_err(|cause| unit.damaged(cause))? {
                    if !ONLY_WHEN_SPLIT.contains(&attribute.name)
                        && !replaced.contains(&attribute.name)
                    {
                        if !self.move_ranges(unit.with_lines(), &attribute)? {
                            self.copy_bytes(&attribute, self.old.unit)?;
                        }
                        replaced.push(attribute.name);
                    }
                }
            }
        }
        for attribute in entry
            .attributes
            .iter()
            .filter(|it| !replaced.contains(&it.name))
        {
            self.copy_attribute(attribute)?;
        }
        if let Some(location) = location {
            self.location(location);
        }
        if let Some(&address) = self.edits.return_addresses.get(&entry.id) {
            (self.attribute(gimli::DW_AT_call_return_pc, gimli::DW_FORM_addr)).address(address);
        }
        if self.fully_described.contains(&entry.id) {
            self.flag(
                self.by_version(gimli::DW_AT_GNU_all_call_sites, gimli::DW_AT_call_all_calls),
            );
        }
        self.end();
        Ok(entry.has_children)
    }

    fn copy_attribute(&mut self, attribute: &Attribute<'file>) -> Result<(), Error> {
        let (unit, name) = (self.entries.unit, attribute.name);
        if self.move_ranges(unit.gimli(), attribute)? {
            return Ok(());
        }
        match attribute.value {
            AttributeValue::UnitRef(_) | AttributeValue::DebugInfoRef(_) => {
                let target = unit.resolve(attribute.value);
                let target = target.ok_or(Error::Unsupported("references that lead nowhere"))?;
                self.reference(name, Label::Old(target.edit_id()));
            }
            _ if unit.is_split() => {
                (self.copy_split(attribute)).map_err(|cause| unit.damaged(cause))??
            }
            _ => match (self.entries.list_offset(attribute)).and_then(|it| self.lists.copy(it)) {
                Some(list) => self.list(name, list),
                None => self.copy_bytes(attribute, self.old.unit)?,
            },
        }
        Ok(())
    }

    /// Leads an attribute of `owner` into the new table of range lists. Says whether it was one for that.
    fn move_ranges(
        &mut self,
        owner: gimli::UnitRef<'file, Reader<'file>>,
        attribute: &Attribute<'file>,
    ) -> Result<bool, Error> {
        let (unit, name) = (self.entries.unit, attribute.name);
        if !self.has_new_table {
            return Ok(false);
        }
        if name == gimli::DW_AT_rnglists_base {
            (self.attribute(name, attribute.form)).word(Pending::Ranges(ranges::BASE));
            return Ok(true);
        }
        let damaged = |cause| unit.damaged(cause);
        let Some(old) = owner.attr_ranges_offset(attribute.value).map_err(damaged)? else {
            return Ok(false);
        };
        let section = owner.dwarf.ranges.debug_rnglists().reader().slice();
        let list = ranges::copy(&mut self.written.ranges, section, old.0).map_err(damaged)?;
        let is_root = self.written.entries.len() == 1;
        if is_root && attribute.form == gimli::DW_FORM_rnglistx && !unit.is_split() {
            // The root keeps its size, so it gets the index 0 in as many bytes as before.
            let padding = std::iter::repeat_n(0x80, attribute.bytes.len() - 1);
            (self.attribute(name, attribute.form).bytes).extend(padding.chain([0]));
        } else {
            (self.attribute(name, gimli::DW_FORM_sec_offset)).word(Pending::Ranges(list));
        }
        Ok(true)
    }

    fn copy_bytes(&mut self, attribute: &Attribute, old: Old) -> Result<(), Error> {
        (self.attribute(attribute.name, attribute.form)).copy(old, attribute.bytes.clone());
        if attribute.form == gimli::DW_FORM_implicit_const {
            let constant = implicit_constant(attribute.value)
                .ok_or(Error::Unsupported("units that LLVM did not write"))?;
            (self.shape).extend(gimli::leb128::write::Leb128::signed(constant).bytes());
        }
        Ok(())
    }

    /// What an attribute names in the other sections of the split file comes with it.
    fn copy_split(&mut self, attribute: &Attribute<'file>) -> gimli::Result<Result<(), Error>> {
        let (unit, name) = (self.entries.unit, attribute.name);
        let (own, is_dwarf_5) = (unit.gimli(), self.entries.is_dwarf_5());
        if let Some(list) = own.attr_locations(attribute.value)? {
            let mut kept = LocationList::new();
            for item in list {
                let item = item?;
                let range = unit::range(unit.info, &(item.range.begin..item.range.end));
                kept.extend(range.zip(Some(Expression::from_bytes(&item.data.0))));
            }
            let base = kept.first().map_or(Address::linked(0), |it| it.0.start);
            self.new_list(name, base, &kept);
            return Ok(Ok(()));
        }
        match (attribute.value, own.attr_ranges_offset(attribute.value)?) {
            _ if ONLY_WHEN_SPLIT.contains(&name) => {}
            (_, Some(list)) => {
                let values = self.attribute(name, gimli::DW_FORM_sec_offset);
                values.bytes.extend((list.0 as u32).to_le_bytes());
            }
            (AttributeValue::DebugStrRef(_) | AttributeValue::DebugStrOffsetsIndex(_), _) => {
                let text = own.attr_string(attribute.value)?.slice();
                self.in_block(name, gimli::DW_FORM_strp, (".debug_str", text.into()), 0);
            }
            (AttributeValue::DebugLineRef(offset), _) => {
                let tables = own.dwarf.debug_line.reader().slice();
                self.in_block(
                    name,
                    gimli::DW_FORM_sec_offset,
                    (".debug_line", tables.into()),
                    offset.0,
                );
            }
            (AttributeValue::DebugAddrIndex(index), _) if !is_dwarf_5 => {
                let address = Address::linked(own.address(index)?);
                self.attribute(name, gimli::DW_FORM_addr).address(address);
            }
            (AttributeValue::Exprloc(old), _) => {
                self.expression(name, &Expression::from_bytes(&old.0))
            }
            _ => {
                let span = &attribute.bytes;
                let bytes = own
                    .header
                    .range(gimli::UnitOffset(span.start)..gimli::UnitOffset(span.end));
                let bytes = if span.is_empty() { &[] } else { bytes?.slice() };
                let alone = Attribute {
                    bytes: 0..bytes.len(),
                    ..*attribute
                };
                return Ok(self.copy_bytes(
                    &alone,
                    Old {
                        bytes,
                        ..Old::default()
                    },
                ));
            }
        }
        Ok(Ok(()))
    }

    fn in_block(&mut self, name: DwAt, form: DwForm, block: Block<'file>, offset: usize) {
        let number = self.written.blocks.len();
        self.written.blocks.push(block);
        (self.attribute(name, form)).word(Pending::InBlock(number, offset as u64));
    }

    /// Adds an entry's new children, and ends its list of children.
    fn close(&mut self, id: Option<EntryId>, is_unit: bool) {
        let Some(id) = id else { return };
        for (origin, location) in self.new_variables.remove(&id).unwrap_or_default() {
            self.variable(origin, location);
        }
        for block in self.edits.empty_blocks.get(&id).into_iter().flatten() {
            self.begin(
                None,
                gimli::DW_TAG_lexical_block,
                !block.variables.is_empty(),
            );
            self.reference(gimli::DW_AT_abstract_origin, Label::Old(block.origin));
            self.end();
            for &origin in &block.variables {
                self.begin(None, gimli::DW_TAG_variable, false);
                self.reference(gimli::DW_AT_abstract_origin, Label::Old(origin));
                self.end();
            }
            self.written
                .unit
                .bytes
                .extend((!block.variables.is_empty()).then_some(0));
        }
        for code in self.new_blocks.remove(&id).unwrap_or_default() {
            self.block(code);
        }
        for call in self.new_calls.remove(&id).unwrap_or_default() {
            self.call_site(call);
        }
        self.arguments(self.edits.arguments.get(&id).map_or(&[], Vec::as_slice));
        if is_unit {
            self.declarations();
            self.base_types();
        }
        self.written.unit.bytes.push(0);
    }

    fn code(&mut self, code: &[Range<Address>]) {
        if let [only] = code {
            (self.attribute(gimli::DW_AT_low_pc, gimli::DW_FORM_addr)).address(only.start);
            let values = self.attribute(gimli::DW_AT_high_pc, gimli::DW_FORM_udata);
            return unsigned(&mut values.bytes, only.end - only.start);
        }
        let list = ranges::add(&mut self.written.ranges, self.entries.is_dwarf_5(), code);
        (self.attribute(gimli::DW_AT_ranges, gimli::DW_FORM_sec_offset))
            .word(Pending::Ranges(list));
    }

    /// gdb ignores a block that declares nothing, and lists no types among the locals.
    fn block(&mut self, code: &Range<Address>) {
        self.begin(None, gimli::DW_TAG_lexical_block, true);
        self.code(std::slice::from_ref(code));
        self.end();
        self.begin(None, gimli::DW_TAG_typedef, false);
        (self
            .attribute(gimli::DW_AT_name, gimli::DW_FORM_string)
            .bytes)
            .extend(b"__copy\0");
        self.flag(gimli::DW_AT_artificial);
        self.end();
        self.written.unit.bytes.push(0);
    }

    fn variable(&mut self, origin: EntryId, location: &NewLocation) {
        let index = origin.unit();
        let entry = Unit {
            index,
            ..self.entries.unit
        }
        .entry(origin.offset());
        self.begin(Some(Label::of(location.variable)), entry.tag(), false);
        self.location(location);
        match (location.variable, entry.name(), unit::type_of(entry)) {
            // With the global as its origin, it would be a global too.
            (VariableEntry::Shadow { .. }, Some(name), Some(ty)) => {
                let values = self.attribute(gimli::DW_AT_name, gimli::DW_FORM_string);
                values.bytes.extend(name.bytes().chain([0]));
                self.reference(gimli::DW_AT_type, Label::Old(ty));
            }
            _ => self.reference(gimli::DW_AT_abstract_origin, Label::Old(origin)),
        }
        self.end();
    }

    fn location(&mut self, location: &NewLocation) {
        match location.list.as_slice() {
            [(_, only), ..] if location.is_uniform => self.expression(gimli::DW_AT_location, only),
            _ => self.new_list(gimli::DW_AT_location, location.base, &location.list),
        }
    }

    fn new_list(&mut self, name: DwAt, base: Address, list: &LocationList) {
        let list = match self.entries.unit.is_split() {
            true => {
                let restated = list
                    .iter()
                    .map(|it| (it.0.clone(), self.restated(&it.1).into_owned()));
                self.lists.add(base, &Vec::from_iter(restated))
            }
            false => self.lists.add(base, list),
        };
        self.list(name, list);
    }

    fn restated<'e>(&self, expression: &'e Expression) -> Cow<'e, Expression> {
        // Base types come first, before any entry is moved out of its order.
        let (unit, entries) = (self.entries.unit, &self.written.entries);
        match unit.is_split() {
            true => Cow::Owned(unsplit::expression(unit, entries, expression).unwrap_or_default()),
            false => Cow::Borrowed(expression),
        }
    }

    fn call_site(&mut self, call: &NewCallSite) {
        self.begin(
            None,
            self.by_version(gimli::DW_TAG_GNU_call_site, gimli::DW_TAG_call_site),
            !call.arguments.is_empty(),
        );
        let origin = self.by_version(gimli::DW_AT_abstract_origin, gimli::DW_AT_call_origin);
        match &call.callee {
            Callee::Entry(id) => self.reference(origin, Label::Old(*id)),
            Callee::Named(name) => self.reference(origin, Label::Declaration(name.clone())),
            Callee::Computed(target) => {
                self.expression(
                    self.by_version(gimli::DW_AT_GNU_call_site_target, gimli::DW_AT_call_target),
                    target,
                );
            }
            Callee::Unknown => {}
        }
        if call.is_tail_call {
            self.flag(self.by_version(gimli::DW_AT_GNU_tail_call, gimli::DW_AT_call_tail_call));
        }
        let name = self.by_version(gimli::DW_AT_low_pc, gimli::DW_AT_call_return_pc);
        self.attribute(name, gimli::DW_FORM_addr)
            .address(call.return_address);
        self.end();
        if !call.arguments.is_empty() {
            self.arguments(&call.arguments);
            self.written.unit.bytes.push(0);
        }
    }

    fn arguments(&mut self, arguments: &[Argument]) {
        for argument in arguments {
            let tag = self.by_version(
                gimli::DW_TAG_GNU_call_site_parameter,
                gimli::DW_TAG_call_site_parameter,
            );
            self.begin(None, tag, false);
            self.expression(
                gimli::DW_AT_location,
                Expression::default().register(argument.register),
            );
            self.expression(
                self.by_version(gimli::DW_AT_GNU_call_site_value, gimli::DW_AT_call_value),
                &argument.value,
            );
            self.end();
        }
    }

    fn declarations(&mut self) {
        let names = self
            .edits
            .call_sites
            .iter()
            .filter_map(|call| match &call.callee {
                Callee::Named(name) => Some(name),
                _ => None,
            });
        for name in names.collect::<BTreeSet<_>>() {
            self.begin(
                Some(Label::Declaration(name.clone())),
                gimli::DW_TAG_subprogram,
                false,
            );
            self.attribute(gimli::DW_AT_linkage_name, gimli::DW_FORM_string)
                .bytes
                .extend(name.iter().chain(&[0]));
            self.flag(gimli::DW_AT_declaration);
            self.flag(gimli::DW_AT_external);
            self.end();
        }
    }

    /// They have no names, so that a debugger does not list them.
    fn base_types(&mut self) {
        let edits = self.edits;
        let arguments = (edits.call_sites.iter().flat_map(|it| &it.arguments))
            .chain(edits.arguments.values().flatten());
        let locations = edits
            .locations
            .iter()
            .flat_map(|it| &it.list)
            .map(|item| &item.1);
        let references = arguments
            .map(|it| &it.value)
            .chain(locations)
            .flat_map(|it| &it.references);
        let types = references.filter_map(|reference| match reference.1 {
            Reference::Type(ty) => Some(ty),
            _ => None,
        });
        for ty in types.collect::<BTreeSet<_>>() {
            let (encoding, bytes) = match ty {
                BaseType::Unsigned { bytes } => (gimli::DW_ATE_unsigned, bytes),
                BaseType::Signed { bytes } => (gimli::DW_ATE_signed, bytes),
                BaseType::Float { bytes } => (gimli::DW_ATE_float, bytes),
            };
            self.begin(Some(Label::Type(ty)), gimli::DW_TAG_base_type, false);
            self.attribute(gimli::DW_AT_encoding, gimli::DW_FORM_data1)
                .bytes
                .push(encoding.0);
            self.attribute(gimli::DW_AT_byte_size, gimli::DW_FORM_data1)
                .bytes
                .push(bytes);
            self.end();
        }
    }

    fn by_version<T>(&self, dwarf_4: T, dwarf_5: T) -> T {
        if self.entries.is_dwarf_5() {
            dwarf_5
        } else {
            dwarf_4
        }
    }

    fn begin(&mut self, label: Option<Label>, tag: DwTag, has_children: bool) {
        let at = self.written.unit.bytes.len() as u32;
        match label {
            Some(Label::Old(id)) => self.written.entries.push((id.offset().0 as u32, at)),
            new => self.written.new_entries.extend(new.zip(Some(at))),
        }
        self.shape.clear();
        unsigned(&mut self.shape, tag.0.into());
        self.shape.push(has_children.into());
    }

    fn attribute(&mut self, name: DwAt, form: DwForm) -> &mut Output {
        unsigned(&mut self.shape, name.0.into());
        unsigned(&mut self.shape, form.0.into());
        &mut self.values
    }

    fn flag(&mut self, name: DwAt) {
        self.attribute(name, gimli::DW_FORM_flag_present);
    }

    fn reference(&mut self, name: DwAt, target: Label) {
        match target {
            Label::Old(id) if id.unit() != self.entries.unit.index => {
                (self.attribute(name, gimli::DW_FORM_ref_addr)).word(Pending::InSection(target))
            }
            _ => (self.attribute(name, gimli::DW_FORM_ref4)).word(Pending::InUnit(target)),
        }
    }

    fn expression(&mut self, name: DwAt, expression: &Expression) {
        let expression = self.restated(expression);
        (self.attribute(name, gimli::DW_FORM_exprloc)).counted_expression(&expression);
    }

    fn list(&mut self, name: DwAt, list: ListReference) {
        match list {
            ListReference::Index(index) => unsigned(
                &mut self.attribute(name, gimli::DW_FORM_loclistx).bytes,
                index,
            ),
            ListReference::Offset(offset) => self
                .attribute(name, gimli::DW_FORM_sec_offset)
                .word(Pending::List(offset)),
        }
    }

    fn end(&mut self) {
        let code = match std::mem::take(&mut self.code_bytes) {
            // LLVM's reader works out a code's length from its value, so padding a small code will not do.
            length @ 2..=8 => {
                let code = self.declare(1 << (7 * (length - 1)));
                self.long_codes.push(code);
                code
            }
            _ => match self.codes.get(self.shape.as_slice()) {
                Some(&code) => code,
                None => {
                    self.last_code = self.declare(self.last_code + 1);
                    self.codes.insert(self.shape.clone(), self.last_code);
                    self.last_code
                }
            },
        };
        unsigned(&mut self.written.unit.bytes, code);
        self.written.unit.take_from(&mut self.values);
    }

    /// Declares the abbreviation in the making, under the first free code from `least` on.
    fn declare(&mut self, least: u64) -> u64 {
        let mut code = least.max(self.last_code + 1);
        while self.long_codes.contains(&code) {
            code += 1;
        }
        unsigned(&mut self.abbreviations, code);
        self.abbreviations.extend(self.shape.iter().chain(&[0, 0]));
        code
    }
}

fn implicit_constant(value: AttributeValue<Reader>) -> Option<i64> {
    match value {
        AttributeValue::Inline(kind) => Some(kind.0.into()),
        AttributeValue::FileIndex(index) => Some(index as i64),
        other => other.sdata_value(),
    }
}
