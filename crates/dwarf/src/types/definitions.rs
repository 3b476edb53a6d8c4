//! Finds the definition of a type that a unit only declares.
//!
//! clang describes a C++ class in the unit that has its constructor or its vtable, and nowhere else.
//! Debuggers look it up by its qualified name.

use gimli::UnitOffset;
use hashbrown::HashMap;

use super::{MAX_DEPTH, Type};
use crate::DebugInfo;
use crate::debug_info::{Unit, UnitId};
use crate::entry::EntryId;

pub(crate) struct Definitions {
    /// A qualified name is numbered by the number of its scope and its own last part.
    names: HashMap<(usize, Vec<u8>), usize>,
    of_name: HashMap<usize, (UnitId, UnitOffset)>,
    of_declaration: HashMap<EntryId, (UnitId, UnitOffset)>,
}

impl Type<'_> {
    /// The type behind typedefs and qualifiers, with its members even if they are in another unit.
    pub fn defined(self) -> Option<Self> {
        let ty = self.underlying()?;
        if !ty.entry.has(gimli::DW_AT_declaration) {
            return Some(ty);
        }
        let info = ty.entry.unit.info;
        let definitions = info.definitions.get_or_init(|| find_all(info));
        Some(
            (definitions.of_declaration)
                .get(&ty.entry.id())
                .map_or(ty, |&(index, offset)| {
                    Self::at(Unit { info, index }.entry(offset))
                }),
        )
    }
}

impl DebugInfo {
    /// The class with a qualified name, whose parts come from the outermost on.
    pub fn class_named<'n>(&self, path: impl IntoIterator<Item = &'n [u8]>) -> Option<Type<'_>> {
        let definitions = self.definitions.get_or_init(|| find_all(self));
        let &(index, offset) = definitions.of_name.get(&definitions.number_of(path)?)?;
        Some(Type::at(Unit { info: self, index }.entry(offset)))
    }

    /// Also true of one that is only declared.
    pub(super) fn has_class_named<'n>(&self, path: impl IntoIterator<Item = &'n [u8]>) -> bool {
        (self
            .definitions
            .get_or_init(|| find_all(self))
            .number_of(path))
        .is_some()
    }
}

impl Definitions {
    fn number_of<'n>(&self, path: impl IntoIterator<Item = &'n [u8]>) -> Option<usize> {
        (path.into_iter()).try_fold(0, |scope, part| {
            self.names.get(&(scope, part.to_vec())).copied()
        })
    }
}

fn find_all(info: &DebugInfo) -> Definitions {
    let mut names: HashMap<(usize, &[u8]), usize> = HashMap::new();
    let (mut declared, mut defined) = (Vec::new(), HashMap::new());
    let mut pending: Vec<_> = info.units().map(|unit| (unit.root(), 0, 0)).collect();
    while let Some((parent, scope, depth)) = pending.pop() {
        for entry in parent.children() {
            let is_type = match entry.tag() {
                gimli::DW_TAG_structure_type
                | gimli::DW_TAG_class_type
                | gimli::DW_TAG_union_type => true,
                gimli::DW_TAG_namespace => false,
                _ => continue,
            };
            let Some(name) = entry
                .string(gimli::DW_AT_name)
                .filter(|_| depth < MAX_DEPTH)
            else {
                continue;
            };
            let next = names.len() + 1;
            let name = *names.entry((scope, name)).or_insert(next);
            if is_type && entry.has(gimli::DW_AT_declaration) {
                declared.push((entry.id(), name));
            } else if is_type {
                defined.insert(name, (entry.unit.index, entry.offset));
            }
            pending.push((entry, name, depth + 1));
        }
    }
    let pair = |(declaration, name)| Some((declaration, *defined.get(&name)?));
    Definitions {
        of_declaration: declared.into_iter().filter_map(pair).collect(),
        names: names
            .into_iter()
            .map(|((scope, part), name)| ((scope, part.to_vec()), name))
            .collect(),
        of_name: defined,
    }
}
