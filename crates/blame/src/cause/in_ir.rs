//! Searches the passes on IR for the one after the last good snapshot.
//!
//! Each round judges snapshots spread over the gap between the last one that is known to be good and
//! the next one that has been judged. A small function has them all judged in the first round.

use std::ops::Range;
use std::sync::Arc;

use dbgkeep_driver::cache::fingerprint;
use dbgkeep_ir::text;
use rayon::prelude::*;

use super::blame::{Blame, Pass, Stage, Step};
use crate::error::Error;
use crate::locate::ModuleView;
use crate::snapshots::{Replay, Timeline};
use crate::verdict::{Criterion, Detail, Judgement, Verdict};

pub(crate) enum IrOutcome {
    Lost(Blame),
    /// The last snapshot is still good. The IR inside MIR can be misleading by comparison,
    /// since merging stack slots takes their records out of it.
    Survived(Judgement),
}

/// One criterion's verdict in each snapshot; `None` where it has not been judged.
pub(super) type Verdicts = Vec<Option<Verdict>>;

pub(super) struct IrSearch<'r> {
    timeline: Timeline<'r>,
    /// The machine function, if the search may go on into the back end.
    symbol: Option<&'r str>,
    /// Of the text of each snapshot that has been made.
    fingerprints: Vec<Option<String>>,
}

/// Searches for all the criteria at once. The arguments are as for [`IrSearch::new`].
pub(crate) fn search(
    replay: &Replay,
    symbol: Option<&str>,
    paid_bytes: usize,
    criteria: &[&dyn Criterion],
    detail: Detail,
) -> Result<Vec<IrOutcome>, Error> {
    if criteria.is_empty() {
        return Ok(Vec::new());
    }
    let mut search = IrSearch::new(replay, symbol, paid_bytes)?;
    let all = criteria.iter().zip(search.judge(criteria)?);
    (all.map(|(criterion, verdicts)| search.outcome(*criterion, &verdicts, detail))).collect()
}

impl<'r> IrSearch<'r> {
    /// `paid_bytes` is as for [`Timeline::of_optimizer`].
    pub fn new(
        replay: &'r Replay<'r>,
        symbol: Option<&'r str>,
        paid_bytes: usize,
    ) -> Result<Self, Error> {
        Ok(Self {
            timeline: Timeline::of_optimizer(replay, paid_bytes)?,
            symbol,
            fingerprints: Vec::new(),
        })
    }

    fn judge(&mut self, criteria: &[&dyn Criterion]) -> Result<Vec<Verdicts>, Error> {
        let mut verdicts = vec![Verdicts::new(); criteria.len()];
        while let Some(groups) = self.next_round(&mut verdicts)? {
            let gaps: Vec<_> = verdicts.iter().map(|verdicts| gap(verdicts)).collect();
            let judge = |group: &Vec<usize>| {
                let module = text::read(&self.text(group[0])?).ok();
                let view = module.as_ref().map(ModuleView::new);
                let verdict = |(criterion, gap): (&&dyn Criterion, &Range<usize>)| {
                    let judged = |view| criterion.in_ir(view, Detail::VerdictOnly).verdict;
                    (group.iter().any(|index| gap.contains(index)))
                        .then(|| view.as_ref().map_or(Verdict::Unknown, judged))
                };
                Ok(criteria.iter().zip(&gaps).map(verdict).collect())
            };
            let judged: Vec<Vec<_>> = groups.par_iter().map(judge).collect::<Result<_, Error>>()?;
            for (group, of_criteria) in groups.iter().zip(judged) {
                for (verdicts, verdict) in verdicts.iter_mut().zip(of_criteria) {
                    (group.iter()).for_each(|&index| verdicts[index] = verdicts[index].or(verdict));
                }
            }
        }
        Ok(verdicts)
    }

    /// The snapshots to judge next, in order and with equal ones together. `None` ends the search.
    pub fn next_round(&mut self, all: &mut [Verdicts]) -> Result<Option<Vec<Vec<usize>>>, Error> {
        let outlasts = |verdicts: &Verdicts| verdicts.last().is_some_and(is_good);
        if let Some(symbol) = self.symbol
            && !self.timeline.has_back_end()
            && all.iter().any(outlasts)
        {
            self.timeline.add_back_end(symbol)?;
        }
        self.fingerprints.resize(self.timeline.len(), None);
        all.iter_mut()
            .for_each(|verdicts| verdicts.resize(self.timeline.len(), None));
        let mut gaps: Vec<_> = all.iter().map(|verdicts| gap(verdicts)).collect();
        gaps.retain(|gap| !gap.is_empty());
        gaps.sort_by_key(|gap| (gap.start, gap.end));
        gaps.dedup();
        let mut chosen = self.timeline.choose(&gaps);
        if gaps.first().is_some_and(|gap| gap.start == 0) && chosen.first() != Some(&0) {
            chosen.insert(0, 0);
        }
        self.timeline.prepare(&chosen)?;
        let summarize = |&index: &usize| Ok(fingerprint(&self.text(index)?));
        let made: Vec<_> = chosen
            .par_iter()
            .map(summarize)
            .collect::<Result<_, Error>>()?;
        for (&index, fingerprint) in chosen.iter().zip(made) {
            self.fingerprints[index] = Some(fingerprint);
        }
        let groups = chosen.chunk_by(|&a, &b| self.fingerprints[a] == self.fingerprints[b]);
        Ok((!chosen.is_empty()).then(|| groups.map(<[_]>::to_vec).collect()))
    }

    pub fn text(&self, index: usize) -> Result<Vec<u8>, Error> {
        self.timeline.text(index)
    }

    pub fn last_text(&self) -> Result<Vec<u8>, Error> {
        self.text(self.timeline.len() - 1)
    }

    /// For verdicts whose search has ended.
    pub fn outcome(
        &self,
        criterion: &dyn Criterion,
        verdicts: &Verdicts,
        detail: Detail,
    ) -> Result<IrOutcome, Error> {
        let evidence = |snapshot: &[u8]| {
            let judged = |module| criterion.in_ir(&ModuleView::new(&module), detail).evidence;
            text::read(snapshot).map(judged).unwrap_or_default()
        };
        let wants_evidence = detail == Detail::WithEvidence;
        if let Some(last) = verdicts.last().copied().filter(is_good).flatten() {
            let snapshot = wants_evidence.then(|| self.last_text()).transpose()?;
            let judgement = last.with_evidence(detail, || evidence(&snapshot.unwrap_or_default()));
            return Ok(IrOutcome::Survived(judgement));
        }
        let mut judged: Vec<_> = (verdicts.iter().enumerate())
            .filter_map(|(index, verdict)| Some((index, (*verdict)?)))
            .collect();
        // A pass that changed nothing is no step.
        judged.dedup_by_key(|(index, _)| &self.fingerprints[*index]);
        let step = |&(index, verdict): &_| Step {
            pass: self.pass(index),
            verdict,
        };
        let (mut blame, guilty) = Blame::after_last_good(&Vec::from_iter(judged.iter().map(step)));
        if let Some(index) = guilty.filter(|_| wants_evidence).map(|at| judged[at].0) {
            let before = index.checked_sub(1).map(|index| self.text(index));
            let texts = [before.transpose()?.unwrap_or_default(), self.text(index)?];
            blame.evidence = texts.each_ref().map(|text| evidence(text));
            blame.snapshots = Some(Arc::new(
                texts.map(|text| String::from_utf8_lossy(&text).into()),
            ));
        }
        Ok(IrOutcome::Lost(blame))
    }

    fn pass(&self, index: usize) -> Option<Pass> {
        let stage = match self.timeline.is_in_back_end(index) {
            _ if index == 0 => return Some(Pass::front_end()),
            true => Stage::BackEndIr,
            false => Stage::Optimizer,
        };
        Some(Pass::new(self.timeline.pass(index)?, stage))
    }
}

/// The snapshots that have not been judged, from the last good one on.
fn gap(verdicts: &[Option<Verdict>]) -> Range<usize> {
    let start = verdicts
        .iter()
        .rposition(is_good)
        .map_or(0, |good| good + 1);
    let unjudged = verdicts[start..]
        .iter()
        .take_while(|verdict| verdict.is_none());
    start..start + unjudged.count()
}

fn is_good(verdict: &Option<Verdict>) -> bool {
    verdict.is_some_and(Verdict::is_good)
}
