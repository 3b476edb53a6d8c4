//! Finds the machine pass behind a wrong value.
//!
//! Machine code cannot be run half-way through the back end. So the program is built with only the
//! first of the optional passes, and read as a debugger would read it.

use std::sync::Arc;

use super::observe::{self, Seen};
use super::probe::Probe;
use super::{Programs, narrow};
use crate::replay::{MachineStep, Replay};
use crate::why::findings::{Cause, Stage};
use crate::why::machine::{MachineView, Numbering};
use crate::why::stops::stops_in;
use crate::why::verdict::{Loss, Verdict};
use crate::why::walk::{Blame, Examined};
use crate::why::{Error, Inquiry};

/// For a value that no snapshot of IR shows wrongly.
pub(super) fn blame(
    inquiry: &Inquiry,
    programs: &Programs,
    replay: &Replay,
    probe: &Probe,
) -> Result<Blame, Error> {
    let (subject, symbol) = (probe.subject, probe.subject.place.symbol());
    let passes = replay.optional_passes(symbol)?;
    // The first build has none of them, and each later one has one more.
    let limits = (passes.first().map(|pass| pass.limit(false)).into_iter())
        .chain(passes.iter().map(|pass| pass.limit(true)));
    let limits: Vec<_> = limits.collect();
    let verdicts = narrow(limits.len(), |index| {
        judge(inquiry, programs, probe, &limits[index])
    })?;
    let last_good = verdicts.iter().rfind(|(_, verdict)| verdict.is_good());
    let guilty = last_good.map_or(0, |(good, _)| good + 1);
    let unknown =
        |reason: &str| Ok(Cause::unknown(format!("the IR is right, and {reason}")).into());
    if !verdicts.contains(&(guilty, Verdict::Lost(Loss::Wrong))) {
        return unknown("builds with fewer machine passes do not show where the fault starts");
    }
    let Some(pass) = guilty.checked_sub(1).map(|index| &passes[index]) else {
        return unknown("the value is wrong even without the machine passes that can be left out");
    };
    let steps = replay.changes_up_to(symbol, pass)?;
    let Some((after, earlier)) = steps.split_last() else {
        return unknown("the machine pass with which the fault starts changes no instruction");
    };
    let mut examined: Vec<_> = earlier
        .iter()
        .map(|step| examined(step, Verdict::Described))
        .collect();
    examined.push(self::examined(after, Verdict::Lost(Loss::Wrong)));
    let mut blame = Blame::new(&examined);
    let texts = [earlier.last(), Some(after)]
        .map(|step| step.map(|step| step.text.clone()).unwrap_or_default());
    let evidence = |text: &String| {
        MachineView::new(text)
            .judge(subject, &Numbering::default())
            .0
            .evidence
    };
    [blame.cause.before, blame.cause.after] = texts.each_ref().map(evidence);
    blame.cause.snapshots = Some(Arc::new(texts));
    Ok(blame)
}

fn examined(step: &MachineStep, verdict: Verdict) -> Examined<'_> {
    Examined {
        pass: step.pass.as_deref(),
        stage: Stage::Machine,
        verdict,
    }
}

/// A build that shows nothing is good: it misleads nobody.
fn judge(
    inquiry: &Inquiry,
    programs: &Programs,
    probe: &Probe,
    limit: &str,
) -> Result<Verdict, Error> {
    let Some((program, _folder)) = programs.with_option(inquiry.build, limit)? else {
        return Ok(Verdict::Unknown);
    };
    let place = &probe.subject.place;
    let mut stops = stops_in(&program.info, &inquiry.file.path, inquiry.question.line);
    stops.retain(|stop| stop.place.calls == place.calls && stop.place.symbol() == place.symbol());
    let shown: Vec<Seen> = observe::values_at(inquiry, &program, stops, &[probe.path])?.remove(0);
    Ok(probe.verdict(shown))
}
