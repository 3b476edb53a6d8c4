//! Goes on with the search for a variable that is already lost when link-time optimisation starts.

use dbgkeep_dwarf::CompileUnit;
use dbgkeep_ir::Field;

use super::blame::{Blame, Reason};
use super::in_ir::{self, IrOutcome};
use crate::error::Error;
use crate::locate::{ModuleView, VariableBit};
use crate::snapshots::{BUDGETS, ReplayScope};
use crate::stock::{Build, Builds, pre_link_optimizer};
use crate::verdict::Detail;

/// Replays the passes that prepare the variable's own source for the link.
pub(crate) fn before_link(
    builds: &Builds,
    linked: &Build,
    variable: &VariableBit,
) -> Result<Blame, Error> {
    let holder = ModuleView::new(&linked.module).holder_of(&variable.copy);
    let unit = holder.and_then(|(_, function)| {
        let subprogram = linked.module.node(linked.module.subprogram_of(function)?);
        let file = subprogram.child(Field::Unit)?.file()?;
        let [name, folder] = [Field::Filename, Field::Directory]
            .map(|it| String::from_utf8_lossy(file.text(it).unwrap_or_default()));
        Some(CompileUnit::new(&name, &folder))
    });
    let (Some((depth, _)), Some(unit)) = (holder, unit) else {
        return Ok(Reason::Unjudged.into());
    };
    let Some(source) = builds.source_of(&unit) else {
        return Ok(Reason::NotInBuild(unit.source).into());
    };
    let build = builds.of(source)?;
    let Some(optimizer) = pre_link_optimizer(builds, linked, &build) else {
        return Ok(Reason::NoClang.into());
    };
    let variable = VariableBit {
        copy: variable.copy.inlined_to(depth),
        ..variable.clone()
    };
    let scope = ReplayScope::of_variables(&[&variable]);
    for budget in BUDGETS {
        let Some(replay) = scope.replay_slice(&build, Some(&optimizer), budget)? else {
            break;
        };
        let mut outcomes = in_ir::search(
            &replay,
            None,
            build.module_bytes,
            &[&variable],
            Detail::WithEvidence,
        )?;
        if let Some(IrOutcome::Lost(blame)) = outcomes.pop() {
            return Ok(blame);
        }
    }
    Ok(Reason::OtherSymptom.into())
}
