//! The tables of a file's calls, and how they name functions.

use std::sync::{Arc, OnceLock};

use gimli::{AttributeValue, UnitOffset};
use hashbrown::HashMap;

use super::RegisterSet;
use crate::DebugInfo;
use crate::debug_info::UnitId;
use crate::entry::Entry;

/// Names a function the same way in its definition and in other units' declarations.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct FunctionKey {
    name: Arc<[u8]>,
    /// The unit, for a function that others cannot see.
    private_to: Option<UnitId>,
}

impl FunctionKey {
    pub fn of(function: Entry) -> Option<Self> {
        let declaration = function.origins().last()?;
        let mangled = function.linkage_name();
        // C++ mangles its static functions too. A Rust symbol is unique, and is called from other units even if not external.
        let is_rust = || {
            declaration.unit.root().attribute(gimli::DW_AT_language)
                == Some(AttributeValue::Language(gimli::DW_LANG_Rust))
        };
        let is_public = function
            .origins()
            .any(|entry| entry.has(gimli::DW_AT_external))
            || mangled.is_some() && is_rust();
        let name = mangled.or_else(|| declaration.string(gimli::DW_AT_name))?;
        // A call may name an alias, as that of a C++ constructor does, and gdb goes by the address.
        let alias_of = is_public
            .then(|| function.unit.info.aliases().get(name))
            .flatten();
        Some(Self {
            name: alias_of.cloned().unwrap_or_else(|| name.into()),
            private_to: (!is_public).then_some(declaration.unit.index),
        })
    }

    pub fn name_bytes(&self) -> usize {
        self.name.len()
    }
}

/// The calls of a whole file. Each table is built on first use.
#[derive(Default)]
pub(crate) struct CallGraph {
    pub(super) supplied: OnceLock<HashMap<FunctionKey, RegisterSet>>,
    pub(super) by_callee: OnceLock<HashMap<FunctionKey, Vec<(UnitId, UnitOffset)>>>,
    aliases: OnceLock<HashMap<Vec<u8>, Arc<[u8]>>>,
    pub(super) by_return_address: OnceLock<HashMap<u64, (UnitId, UnitOffset)>>,
    /// For each defined function, what it tail-calls; `None` stands for an indirect call.
    pub(super) tail_calls: OnceLock<HashMap<FunctionKey, Vec<Option<FunctionKey>>>>,
}

impl DebugInfo {
    /// For each symbol of a function that has several, the first of them.
    fn aliases(&self) -> &HashMap<Vec<u8>, Arc<[u8]>> {
        self.call_graph.aliases.get_or_init(|| {
            let groups = (self.symbols()).chunk_by(|left, right| left.addresses == right.addresses);
            let mut aliases = HashMap::new();
            for group in groups.filter(|it| it.len() > 1) {
                let first: Arc<[u8]> = group[0].name.as_bytes().into();
                aliases.extend(
                    group
                        .iter()
                        .map(|it| (it.name.clone().into_bytes(), first.clone())),
                );
            }
            aliases
        })
    }
}
