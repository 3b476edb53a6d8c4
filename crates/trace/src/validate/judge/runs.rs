//! The three runs that are held against each other, thread by thread.

use super::stability::{Repeat, Stability};
use super::threads;
use crate::tracer::ThreadId;
use crate::validate::plan::Plan;
use crate::validate::record::{Recording, Thread};

pub struct Runs<'r, 'a> {
    pub tested_plan: &'r Plan<'a>,
    pub tested: &'r Recording<'a>,
    pub reference_plan: &'r Plan<'a>,
    pub stability: &'r Stability<'r, 'a>,
}

/// One thread in each run.
#[derive(Clone, Copy)]
pub struct Threads<'r, 'a> {
    pub id: ThreadId,
    pub tested: &'r Thread<'a>,
    pub reference: &'r Thread<'a>,
    pub repeat: &'r Repeat<'r, 'a>,
}

impl<'r, 'a> Runs<'r, 'a> {
    pub fn new(
        (tested_plan, tested): (&'r Plan<'a>, &'r Recording<'a>),
        reference_plan: &'r Plan<'a>,
        stability: &'r Stability<'r, 'a>,
    ) -> Self {
        Self {
            tested_plan,
            tested,
            reference_plan,
            stability,
        }
    }

    /// The threads of the tested build, each with its counterparts if both references have one.
    pub(super) fn threads(
        &self,
    ) -> impl Iterator<Item = (ThreadId, &'r Thread<'a>, Option<Threads<'r, 'a>>)> {
        let stability = self.stability;
        let pairs = threads::by_descent(self.tested, stability.first);
        (self.tested.threads.iter().zip(pairs).enumerate()).map(move |(index, (tested, pair))| {
            let id = ThreadId::from_index(index);
            let counterparts = pair.and_then(|pair| {
                Some(Threads {
                    id,
                    tested,
                    reference: &stability.first.threads[pair],
                    repeat: stability.repeats[pair].as_ref()?,
                })
            });
            (id, tested, counterparts)
        })
    }
}
