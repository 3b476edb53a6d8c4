//! Searches the passes on IR for the one after the last good snapshot.
//!
//! Each round judges snapshots spread over the gap between the last one that is known to be good and
//! the next one that has been judged. A small function has them all judged in the first round.

use std::ops::Range;
use std::sync::Arc;

use dbgkeep_ir::text;
use rayon::prelude::*;

use super::findings::{FRONT_END, Stage};
use super::ir::Views;
use super::verdict::Verdict;
use super::walk::{Blame, Examined, Topic, guilty};
use crate::replay::{Error, Replay, Timeline, fingerprint};

/// One topic's verdict in each snapshot; `None` where it has not been judged.
pub(crate) type Verdicts = Vec<Option<Verdict>>;

pub(crate) struct IrSearch<'r> {
    timeline: Timeline<'r>,
    /// The machine function, if the search may go on into the back end.
    symbol: Option<&'r str>,
    /// Of the text of each snapshot that has been made.
    fingerprints: Vec<Option<String>>,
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

    /// Searches for all the topics at once, by the snapshots' records.
    pub fn judge(&mut self, topics: &[&dyn Topic]) -> Result<Vec<Verdicts>, Error> {
        let mut verdicts = vec![Verdicts::new(); topics.len()];
        while let Some(groups) = self.next_round(&mut verdicts)? {
            let gaps: Vec<_> = verdicts.iter().map(|verdicts| gap(verdicts)).collect();
            let judge = |group: &Vec<usize>| {
                let module = text::read(&self.text(group[0])?).ok();
                let views = module.as_ref().map(Views::new);
                let verdict = |(topic, gap): (&&dyn Topic, &Range<usize>)| {
                    let judged = |views| topic.in_ir(views, false).verdict;
                    (group.iter().any(|index| gap.contains(index)))
                        .then(|| views.as_ref().map_or(Verdict::Unknown, judged))
                };
                Ok(topics.iter().zip(&gaps).map(verdict).collect())
            };
            let judged: Vec<Vec<_>> = groups.par_iter().map(judge).collect::<Result<_, Error>>()?;
            for (group, of_topics) in groups.iter().zip(judged) {
                for (verdicts, verdict) in verdicts.iter_mut().zip(of_topics) {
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

    /// The judged snapshots that differ from the one before, and the index of each.
    pub fn examined(&self, verdicts: &Verdicts) -> (Vec<usize>, Vec<Examined<'_>>) {
        let mut judged: Vec<_> = (verdicts.iter().enumerate())
            .filter_map(|(index, verdict)| Some((index, (*verdict)?)))
            .collect();
        judged.dedup_by_key(|(index, _)| &self.fingerprints[*index]);
        let examined = |(index, verdict)| {
            let (pass, stage) = match (index, self.timeline.is_in_back_end(index)) {
                (0, _) => (Some(FRONT_END), Stage::FrontEnd),
                (_, false) => (self.timeline.pass(index), Stage::Optimizer),
                (_, true) => (self.timeline.pass(index), Stage::BackEndIr),
            };
            (
                index,
                Examined {
                    pass,
                    stage,
                    verdict,
                },
            )
        };
        judged.into_iter().map(examined).unzip()
    }

    /// The index and verdict of the last snapshot, if the search has ended with that still good.
    /// MIR's module can then mislead: merging stack slots takes their records out of it.
    pub fn survivor(verdicts: &Verdicts) -> Option<(usize, Verdict)> {
        let last = verdicts.last()?.filter(|last| last.is_good())?;
        Some((verdicts.len() - 1, last))
    }

    /// The evidence of one snapshot.
    pub fn evidence(&self, topic: &dyn Topic, index: usize) -> Result<Vec<String>, Error> {
        let judged = |module| topic.in_ir(&Views::new(&module), true).evidence;
        Ok(text::read(&self.text(index)?)
            .map(judged)
            .unwrap_or_default())
    }

    /// For verdicts whose search has ended.
    pub fn blame(&self, topic: &dyn Topic, verdicts: &Verdicts) -> Result<Blame, Error> {
        let (indices, examined) = self.examined(verdicts);
        let mut blame = Blame::new(&examined);
        if let Ok((position, ..)) = guilty(&examined) {
            let index = indices[position];
            let before = index.checked_sub(1).map(|index| self.text(index));
            let texts = [before.transpose()?.unwrap_or_default(), self.text(index)?];
            let before = index
                .checked_sub(1)
                .map(|index| self.evidence(topic, index));
            blame.cause.before = before.transpose()?.unwrap_or_default();
            blame.cause.after = self.evidence(topic, index)?;
            blame.cause.snapshots = Some(Arc::new(
                texts.map(|text| String::from_utf8_lossy(&text).into_owned()),
            ));
        }
        Ok(blame)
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
