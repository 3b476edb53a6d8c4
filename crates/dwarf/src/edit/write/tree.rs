//! Copies the unit's entries, with the edits.
//!
//! LLVM's expressions name base types by offset, and it puts those types first in the unit. Nothing
//! before them changes size, so those expressions can be copied as they are.

use std::collections::{BTreeMap, BTreeSet};

use gimli::{AttributeValue, DwAt, DwForm, DwTag};
use hashbrown::HashMap;

use super::entries::{Entries, Entry};
use super::lists::{ListReference, Lists};
use super::output::{Label, Output, Pending};
use crate::Error;
use crate::edit::expression::{Reference, unsigned};
use crate::edit::{
    Argument, BaseType, Callee, Edits, EntryId, Expression, NewCallSite, NewLocation, Section,
    VariableEntry, unit,
};

pub struct Written {
    pub unit: Output,
    pub lists: Output,
    pub abbreviations: Vec<u8>,
    pub labels: BTreeMap<Label, usize>,
}

struct Writer<'a> {
    entries: &'a Entries<'a>,
    old: &'a Section,
    edits: &'a Edits,
    relocated: HashMap<EntryId, &'a NewLocation>,
    /// By the entry that gets them as children.
    new_variables: HashMap<EntryId, Vec<(EntryId, &'a NewLocation)>>,
    new_calls: HashMap<EntryId, Vec<&'a NewCallSite>>,
    fully_described: BTreeSet<EntryId>,
    lists: Lists<'a>,
    output: Output,
    labels: BTreeMap<Label, usize>,
    codes: HashMap<Vec<u8>, u64>,
    abbreviations: Vec<u8>,
    /// The entry in the making: its abbreviation and its values.
    shape: Vec<u8>,
    values: Output,
}

pub fn write<'a>(
    entries: &'a Entries<'a>,
    edits: &'a Edits,
    old: &'a Section,
    old_lists: &'a Section,
) -> Result<Written, Error> {
    let mut writer = Writer {
        entries,
        old,
        edits,
        relocated: HashMap::new(),
        new_variables: HashMap::new(),
        new_calls: HashMap::new(),
        fully_described: edits.fully_described.iter().copied().collect(),
        lists: Lists::new(entries, old_lists),
        output: Output::default(),
        labels: BTreeMap::new(),
        codes: HashMap::new(),
        abbreviations: Vec::new(),
        shape: Vec::new(),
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
    writer.unit()?;
    let length = writer.output.bytes.len() as u32 - 4;
    writer.output.bytes[..4].copy_from_slice(&length.to_le_bytes());
    writer.abbreviations.push(0);
    Ok(Written {
        unit: writer.output,
        lists: writer.lists.finish(),
        abbreviations: writer.abbreviations,
        labels: writer.labels,
    })
}

impl<'a> Writer<'a> {
    fn unit(&mut self) -> Result<(), Error> {
        let all = &self.entries.all;
        self.output.copy(self.old, 0..all[0].id.0);
        let leading = 1 + all[1..]
            .iter()
            .take_while(|it| it.tag == gimli::DW_TAG_base_type)
            .count();
        let mut open: Vec<EntryId> = Vec::new();
        for (index, entry) in all.iter().enumerate() {
            while open.len() > entry.depth {
                self.close(open.pop(), open.is_empty());
            }
            if index < leading && self.output.bytes.len() != entry.id.0 {
                return Err(Error::Unsupported("units that LLVM did not write"));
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
            || self.edits.arguments.contains_key(&id)
    }

    /// Returns whether children of the old unit follow.
    fn copy(&mut self, entry: &'a Entry<'a>) -> Result<bool, Error> {
        let location = self.relocated.get(&entry.id).copied();
        self.begin(
            Some(Label::Old(entry.id)),
            entry.tag,
            entry.has_children || self.gains_children(entry.id),
        );
        for attribute in &entry.attributes {
            let name = attribute.name;
            let is_replaced = location.is_some()
                && matches!(name, gimli::DW_AT_location | gimli::DW_AT_const_value);
            match (attribute.value, self.entries.list_offset(attribute)) {
                _ if is_replaced => {}
                (_, Some(start)) => {
                    let list = self.lists.copy(start);
                    self.list(name, list);
                }
                (AttributeValue::UnitRef(target), _) => {
                    self.reference(name, Label::Old(EntryId(target.0)))
                }
                (AttributeValue::DebugInfoRef(target), _) => {
                    self.attribute(name, attribute.form)
                        .word(Pending::InSection(Label::Old(EntryId(target.0))));
                }
                (value, _) => {
                    let old = self.old;
                    self.attribute(name, attribute.form)
                        .copy(old, attribute.bytes.clone());
                    if attribute.form == gimli::DW_FORM_implicit_const {
                        let constant = implicit_constant(value)
                            .ok_or(Error::Unsupported("units that LLVM did not write"))?;
                        self.shape
                            .extend(gimli::leb128::write::Leb128::signed(constant).bytes());
                    }
                }
            }
        }
        if let Some(location) = location {
            self.location(location);
        }
        if self.fully_described.contains(&entry.id) {
            self.flag(
                self.by_version(gimli::DW_AT_GNU_all_call_sites, gimli::DW_AT_call_all_calls),
            );
        }
        self.end();
        Ok(entry.has_children)
    }

    /// Adds an entry's new children, and ends its list of children.
    fn close(&mut self, id: Option<EntryId>, is_unit: bool) {
        let Some(id) = id else { return };
        for (origin, location) in self.new_variables.remove(&id).unwrap_or_default() {
            self.variable(origin, location);
        }
        for call in self.new_calls.remove(&id).unwrap_or_default() {
            self.call_site(call);
        }
        self.arguments(self.edits.arguments.get(&id).map_or(&[], Vec::as_slice));
        if is_unit {
            self.declarations();
            self.base_types();
        }
        self.output.bytes.push(0);
    }

    fn variable(&mut self, origin: EntryId, location: &NewLocation) {
        let entry = self.entries.unit.entry(gimli::UnitOffset(origin.0));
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
            _ => {
                let list = self.lists.add(location);
                self.list(gimli::DW_AT_location, list);
            }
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
            self.output.bytes.push(0);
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
        self.labels
            .extend(label.map(|label| (label, self.output.bytes.len())));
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
        self.attribute(name, gimli::DW_FORM_ref4)
            .word(Pending::InUnit(target));
    }

    fn expression(&mut self, name: DwAt, expression: &Expression) {
        self.attribute(name, gimli::DW_FORM_exprloc)
            .counted_expression(expression);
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
        let next = self.codes.len() as u64 + 1;
        let code = *self.codes.entry_ref(self.shape.as_slice()).or_insert(next);
        if code == next {
            unsigned(&mut self.abbreviations, code);
            self.abbreviations.extend(self.shape.iter().chain(&[0, 0]));
        }
        unsigned(&mut self.output.bytes, code);
        self.output.take_from(&mut self.values);
    }
}

fn implicit_constant(value: AttributeValue<crate::Reader>) -> Option<i64> {
    match value {
        AttributeValue::Inline(kind) => Some(kind.0.into()),
        AttributeValue::FileIndex(index) => Some(index as i64),
        other => other.sdata_value(),
    }
}
