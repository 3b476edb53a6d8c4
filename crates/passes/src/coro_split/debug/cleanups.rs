//! Puts the call of a variable's destructor into the variable's scope.
//!
//! Clang gives a closing brace the scope around the block. A `.destroy` clone does nothing but run
//! closing braces, so no local would ever be in scope there.

use dbgkeep_ir::edit::Editor;
use dbgkeep_ir::{InstId, Location, MdId, Module};
use hashbrown::HashMap;

use super::variable::Variable;
use crate::coro_split::plan::Plan;

/// New locations for the calls that are handed a variable from outside its scope.
pub(super) fn rescope(
    editor: &mut Editor<'_>,
    plan: &Plan,
    variables: &[Variable],
) -> Vec<(InstId, MdId)> {
    let mut moved: HashMap<InstId, Location> = HashMap::new();
    for variable in variables {
        let Some(slot) = variable.slot.map(|slot| &plan.slots[slot]) else {
            continue;
        };
        let derived = slot
            .trace
            .derived
            .iter()
            .map(|&(pointer, _)| pointer.into());
        let users = derived
            .chain([slot.root])
            .flat_map(|pointer| editor.uses(pointer));
        for call in users
            .map(|found| found.user)
            .filter(|&it| editor[it].op.call_site().is_some())
        {
            let original = editor[call]
                .location
                .and_then(|at| editor.module().metadata.location(at));
            let current = moved.get(&call).or(original);
            let narrower = current.and_then(|&at| narrowed(editor.module(), at, variable));
            moved.extend(narrower.map(|location| (call, location)));
        }
    }
    let mut moved: Vec<(InstId, Location)> = moved.into_iter().collect();
    moved.sort_unstable_by_key(|&(call, _)| call);
    let metadata = &mut editor.module_mut().metadata;
    moved
        .into_iter()
        .map(|(call, location)| (call, metadata.add_location(location)))
        .collect()
}

fn narrowed(module: &Module, mut location: Location, variable: &Variable) -> Option<Location> {
    let scope = module.node(variable.node).scope()?;
    let is_outside = scope
        .local_scopes()
        .skip(1)
        .any(|outer| outer.id() == location.scope);
    let is_same_copy =
        module.metadata.location(variable.declared_at)?.inlined_at == location.inlined_at;
    let is_same_file = scope.file() == module.node(location.scope).file();
    location.scope = scope.id();
    (is_outside && is_same_copy && is_same_file).then_some(location)
}
