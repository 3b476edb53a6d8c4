//! Whether a snapshot still has a call of its own for each of those that end up merged.

use dbgkeep_dwarf::DebugInfo;
use dbgkeep_ir::{Body, GlobalId, InstId, Item, Module};
use dbgkeep_mir::dump::{Instruction, LineColumn, Numbering};
use dbgkeep_repair::Origin;

use super::criterion::{Criterion, Detail, Judgement, Loss, Verdict};
use super::evidence::{MAX_EVIDENCE, show_items};
use crate::locate::{MachineView, ModuleView, VariableBit};
use crate::stock::without_unit_suffix;
use crate::symptom::{Merged, lacks_line};

pub(crate) struct CallsCriterion<'a>(pub &'a Merged);

/// Outermost first.
fn chain(origin: &Origin) -> Vec<LineColumn> {
    origin
        .frames
        .iter()
        .rev()
        .map(|it| (it.line, it.column))
        .collect()
}

fn chain_of(module: &Module, body: &Body, inst: InstId) -> Vec<LineColumn> {
    let frames = body[inst]
        .location
        .into_iter()
        .flat_map(|it| module.node(it).inlined_frames());
    let mut chain: Vec<_> = frames.map(|it| (it.line(), it.column().into())).collect();
    chain.reverse();
    chain
}

/// The call with these frames. What is not inlined yet is looked for in the callee.
fn find_call(
    module: &Module,
    function: GlobalId,
    wanted: &[LineColumn],
) -> Option<(GlobalId, InstId)> {
    let body = module.body(function)?;
    body.insts().find_map(|inst| {
        let call = body
            .call(module, inst)
            .filter(|it| !it.name.starts_with(b"llvm."))?;
        let own = Some(chain_of(module, body, inst)).filter(|it| !it.is_empty())?;
        match own.starts_with(wanted) {
            true => Some((function, inst)),
            false => find_call(module, call.function?, wanted.strip_prefix(&own[..])?),
        }
    })
}

impl CallsCriterion<'_> {
    fn is_callee(&self, name: &[u8]) -> bool {
        (self.0.origins.iter())
            .any(|it| it.callee.as_deref().unwrap_or_default().as_bytes() == name)
    }

    /// Whether an object has the function, and not each of the calls.
    pub fn is_lost_in(&self, object: &DebugInfo) -> bool {
        let symbol = object
            .symbols()
            .iter()
            .find(|it| without_unit_suffix(&it.name) == self.0.symbol);
        let Some(function) = symbol.and_then(|it| object.function_at(it.addresses.start)) else {
            return false;
        };
        let frames = |after: u64| {
            Vec::from_iter(
                object
                    .frames_at(after - 1)
                    .iter()
                    .rev()
                    .map(|it| (it.position.line, it.position.column)),
            )
        };
        let lined = function
            .return_addresses()
            .into_iter()
            .filter(|&it| !lacks_line(object, it - 1));
        let calls: Vec<_> = lined.map(frames).collect();
        !(self.0.origins.iter()).all(|origin| calls.iter().any(|it| it.starts_with(&chain(origin))))
    }
}

impl Criterion for CallsCriterion<'_> {
    fn in_ir(&self, view: &ModuleView, detail: Detail) -> Judgement {
        let module = view.module;
        let Some((function, body)) = module
            .find_global(self.0.symbol.as_bytes())
            .and_then(|it| Some((it, module.body(it)?)))
        else {
            return Verdict::Unknown.into();
        };
        let calls: Option<Vec<_>> = self
            .0
            .origins
            .iter()
            .map(|it| find_call(module, function, &chain(it)))
            .collect();
        let Some(calls) = calls else {
            let is_made = |&it: &InstId| {
                body.call(module, it)
                    .is_some_and(|it| self.is_callee(it.name))
            };
            let evidence =
                || show_items(module, body, body.insts().filter(is_made).map(Item::from));
            return Verdict::Lost(Loss::CallWithoutLine).with_evidence(detail, evidence);
        };
        let show = |(holder, inst): (GlobalId, InstId)| {
            Some(show_items(
                module,
                module.body(holder)?,
                [inst.into()].into_iter(),
            ))
        };
        Verdict::Described.with_evidence(detail, || {
            calls
                .into_iter()
                .take(MAX_EVIDENCE)
                .filter_map(show)
                .flatten()
                .collect()
        })
    }

    fn in_machine_code(&self, view: &MachineView, _: &Numbering, detail: Detail) -> Judgement {
        let calls = || view.dump.instructions().filter(|it| it.is_call());
        let has = |call: &Instruction, wanted: &[LineColumn]| {
            let own: Vec<_> = call.frames().map(|it| it.1).collect();
            own.iter().rev().take(wanted.len()).eq(wanted)
        };
        let own = |origin| calls().find(|it| has(it, &chain(origin)));
        let (verdict, shown) = match self.0.origins.iter().map(own).collect::<Option<Vec<_>>>() {
            Some(all) => (Verdict::Described, all),
            None => {
                let made =
                    calls().filter(|it| self.is_callee(it.callee().unwrap_or_default().as_bytes()));
                (Verdict::Lost(Loss::CallWithoutLine), made.collect())
            }
        };
        verdict.with_evidence(detail, || {
            shown
                .iter()
                .take(MAX_EVIDENCE)
                .map(ToString::to_string)
                .collect()
        })
    }

    fn as_variable(&self) -> Option<&VariableBit> {
        None
    }
}
