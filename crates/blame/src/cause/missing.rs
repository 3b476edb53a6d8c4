//! Searches one replay from end to end, for what is missing in one machine function.

use dbgkeep_ir::Module;

use super::blame::{Blame, Cause, Need, Reason};
use super::in_ir::{self, IrOutcome};
use super::in_machine_code::{self, Survivors};

use crate::error::Error;
use crate::locate::ModuleView;
use crate::snapshots::CheckedReplay;
use crate::verdict::{Criterion, Detail};

/// One blame for each criterion. The optimiser is replayed only for those that are lost in IR.
pub(crate) fn of_missing(
    checked: &mut CheckedReplay,
    symbol: &str,
    criteria: &[&dyn Criterion],
) -> Result<Vec<Blame>, Error> {
    let CheckedReplay {
        replay,
        machine,
        mir,
        ..
    } = checked;
    let mir = match mir {
        Ok(mir) => mir,
        Err(error) => {
            return Ok(vec![
                Reason::UnreadableMir(error.to_string()).into();
                criteria.len()
            ]);
        }
    };
    let (selected, detail) = (ModuleView::new(mir.module()), Detail::WithEvidence);
    let at_selection: Vec<_> = (criteria.iter())
        .map(|it| (*it, it.in_ir(&selected, detail)))
        .collect();
    let lost = at_selection
        .iter()
        .filter(|(_, judgement)| judgement.verdict.is_lost());
    let lost: Vec<_> = lost.map(|(criterion, _)| *criterion).collect();
    let mut searched = in_ir::search(
        replay,
        Some(symbol),
        replay.build.module_bytes,
        &lost,
        detail,
    )?
    .into_iter();
    let (mut blames, mut survivors) = (
        Vec::new(),
        Survivors {
            symbol,
            criteria: Vec::new(),
        },
    );
    for (criterion, judgement) in at_selection {
        let outcome = judgement
            .verdict
            .is_lost()
            .then(|| searched.next())
            .flatten();
        match outcome.unwrap_or(IrOutcome::Survived(judgement)) {
            IrOutcome::Lost(blame) => blames.push(Some(blame)),
            IrOutcome::Survived(judgement) => {
                survivors.criteria.push((criterion, judgement));
                blames.push(None);
            }
        }
    }
    let mut later = in_machine_code::search(replay, machine, mir, &[survivors], detail)?
        .into_iter()
        .flatten();
    let mut blames: Vec<_> = (blames.into_iter())
        .filter_map(|blame| blame.or_else(|| later.next()))
        .collect();
    for (blame, criterion) in blames.iter_mut().zip(criteria) {
        if let (Cause::NoPlace(whereabouts), Some(variable)) =
            (&mut blame.cause, criterion.as_variable())
        {
            whereabouts.need = Need::in_code(&selected, variable);
        }
    }
    Ok(blames)
}

pub(crate) fn is_any_lost(criteria: &[&dyn Criterion], module: &Module) -> bool {
    let view = ModuleView::new(module);
    (criteria.iter()).any(|it| it.in_ir(&view, Detail::VerdictOnly).verdict.is_lost())
}
