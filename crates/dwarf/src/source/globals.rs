//! The variables that are declared outside any function.

use std::borrow::Cow;

use super::{Location, Locations, Scope, Variable};
use crate::debug_info::Unit;
use crate::entry::Entry;
use crate::error::MAX_DEPTH;
use crate::{DebugInfo, Type};

/// A global, a static of a file or a module, or a static member of a class.
#[derive(Clone)]
pub struct Global<'a> {
    pub(crate) entry: Entry<'a>,
    /// With its namespaces, as `print` takes it.
    pub name: String,
}

impl DebugInfo {
    /// Those that are defined in the files which `wanted` accepts.
    pub fn globals(&self, wanted: impl Fn(&str) -> bool) -> Vec<Global<'_>> {
        let units = (self.units()).filter(|unit| unit.files().iter().any(|file| wanted(file)));
        units.flat_map(|unit| unit.globals(&wanted)).collect()
    }
}

impl<'a> Unit<'a> {
    pub(crate) fn globals(self, wanted: impl Fn(&str) -> bool) -> Vec<Global<'a>> {
        let mut globals = Vec::new();
        let mut pending = vec![(self.root(), String::new(), 0)];
        while let Some((parent, prefix, depth)) = pending.pop() {
            for entry in parent.children() {
                match entry.tag() {
                    gimli::DW_TAG_namespace if depth < MAX_DEPTH.isqrt() => {
                        let name = entry.name().map(|name| format!("{name}::"));
                        let prefix = prefix.clone() + &name.unwrap_or_default();
                        pending.push((entry, prefix, depth + 1));
                    }
                    gimli::DW_TAG_variable if wanted(entry.declared_file()) => {
                        globals.extend(Global::at(entry, &prefix));
                    }
                    _ => {}
                }
            }
        }
        globals
    }
}

impl<'a> Global<'a> {
    fn at(entry: Entry<'a>, prefix: &str) -> Option<Self> {
        let name = match entry.has(gimli::DW_AT_specification) {
            // The declaration lies in its class or namespace, which the symbol spells out.
            true => entry.qualified_name().into_owned(),
            false => format!("{prefix}{}", entry.name()?),
        };
        (!entry.has(gimli::DW_AT_declaration)).then_some(Self { entry, name })
    }

    /// The global as one more variable that a function can name.
    pub fn seen_from(&self, scope: Scope<'a>) -> Variable<'a> {
        Variable {
            entry: self.entry,
            scope,
        }
    }

    /// Tells it from the other variables of its file, as [`super::Variable::id`] does.
    pub fn id(&self) -> u64 {
        let (unit, offset) = self.entry.id();
        (unit as u64) << 32 | offset as u64
    }

    pub fn declared_file(&self) -> &'a str {
        self.entry.declared_file()
    }

    pub fn declared_line(&self) -> u32 {
        self.entry.declared_line()
    }

    pub fn ty(&self) -> Option<Type<'a>> {
        self.entry.origins().find_map(Type::of)
    }

    pub fn location(&self) -> Option<Location<'a>> {
        (Locations::of_variable(self.entry).ok()?).at(self.entry.unit, 0)
    }

    /// Its name in the symbol table, if other files can refer to it.
    pub fn public_symbol(&self) -> Option<Cow<'a, str>> {
        let mangled = self.entry.linkage_name().map(String::from_utf8_lossy);
        let is_public = (self.entry.origins()).any(|entry| entry.has(gimli::DW_AT_external));
        mangled.or_else(|| self.entry.name()).filter(|_| is_public)
    }
}
