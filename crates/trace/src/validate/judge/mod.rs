//! Decides, for each stop of the tested build, which values are right, missing or wrong.
//!
//! Threads are paired first (`threads`). Within a pair, stops on lines are paired and judged
//! (`align`, `lines`, `callers`), then the calling frames at calls (`calls`). Both use `compare`,
//! and `stability` for what cannot be expected of any run.

mod align;
mod callers;
mod calls;
mod compare;
mod lines;
mod order;
mod runs;
mod stability;
mod strays;
mod threads;

pub use self::runs::Runs;
pub use self::stability::Stability;
use super::report::{Faults, Report};
use super::result::Validation;

impl<'r, 'a> Runs<'r, 'a> {
    pub fn judge(&self, mut report: Report<'r, 'a>) -> (Validation, Faults) {
        for (thread, tested, counterparts) in self.threads() {
            let Some(threads) = counterparts else {
                (tested.hits.iter()).for_each(|_| report.add_stop(thread, false, false));
                continue;
            };
            lines::judge(self, threads, &mut report);
            calls::judge(self.stability, threads, &mut report);
            strays::judge(self, threads, &mut report);
        }
        report.finish()
    }
}
