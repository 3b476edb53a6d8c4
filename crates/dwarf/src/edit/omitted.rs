//! Blocks of an abstract function that a copy of it leaves out, since none of their variables has a location.
//!
//! Nothing says which code such a block has. gdb lists its variables in the scope around it, so that
//! is where one gets its entry. An entry for the block, without code, then keeps gdb from listing it twice.

use hashbrown::{HashMap, HashSet};
use serde::Serialize;

use super::EntryId;
use crate::entry::Entry;
use crate::source::Scope;

/// A function with more blocks is left as it is.
const MAX_BLOCKS: usize = 256;

#[derive(Clone, Serialize)]
pub struct OmittedBlock {
    pub origin: EntryId,
    /// Those of the omitted blocks within it too.
    pub variables: Vec<EntryId>,
}

/// An omitted block, with those of its variables that can move out without hiding another or being hidden.
pub(super) type Found<'a> = (OmittedBlock, Vec<Entry<'a>>);

/// By the scope that they belong in. `scopes` are a function or an inlined call, then its blocks.
pub(super) fn blocks<'a>(scopes: &[Scope<'a>]) -> Option<Vec<(Scope<'a>, Found<'a>)>> {
    // Older releases of LLVM do not say which block is which.
    let origin = |it: &Scope<'a>| {
        Some((
            it.entry().reference(gimli::DW_AT_abstract_origin)?.id(),
            *it,
        ))
    };
    let kept: HashMap<_, _> = scopes.iter().map(origin).collect::<Option<_>>()?;
    let root = scopes
        .first()?
        .entry()
        .reference(gimli::DW_AT_abstract_origin)?;
    let (mut found, mut pending) = (Vec::<(Scope, Found)>::new(), vec![(root, Ok(scopes[0]))]);
    let (mut names, mut unusual) = (Vec::new(), HashSet::new());
    for _ in 0..MAX_BLOCKS {
        // Each block with its own scope, or else with the place in `found` of the outermost one that has none.
        let Some((block, owner)) = pending.pop() else {
            break;
        };
        for child in block.children() {
            match (child.tag(), owner) {
                (gimli::DW_TAG_lexical_block, _) if let Some(&scope) = kept.get(&child.id()) => {
                    pending.push((child, Ok(scope)))
                }
                (gimli::DW_TAG_lexical_block, Ok(scope)) => {
                    pending.push((child, Err(found.len())));
                    let block = OmittedBlock {
                        origin: child.edit_id(),
                        variables: Vec::new(),
                    };
                    found.push((scope, (block, Vec::new())));
                }
                (gimli::DW_TAG_lexical_block, Err(_)) => pending.push((child, owner)),
                (gimli::DW_TAG_variable | gimli::DW_TAG_formal_parameter, _) => {
                    names.push(child);
                    if let Err(index) = owner {
                        found[index].1.0.variables.push(child.edit_id());
                        found[index].1.1.push(child);
                    }
                }
                // gdb would no longer find a type or a label there.
                (_, Err(index)) => drop(unusual.insert(index)),
                _ => {}
            }
        }
    }
    (pending.is_empty() && !found.is_empty()).then_some(())?;
    let mut counts = HashMap::<_, usize>::new();
    names
        .iter()
        .for_each(|it| *counts.entry(it.name()).or_default() += 1);
    for (index, (_, (_, movable))) in found.iter_mut().enumerate() {
        movable.retain(|it| {
            let name = it.name();
            name.is_some()
                && counts[&name] == 1
                && !unusual.contains(&index)
                && !it.has(gimli::DW_AT_location)
        });
    }
    found.retain(|it| !it.1.1.is_empty());
    Some(found)
}
