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

use dbgkeep_dwarf::Debugger;

pub use self::runs::Runs;
pub use self::stability::Stability;
use super::report::Report;

impl<'r, 'a> Runs<'r, 'a> {
    pub fn judge(&self, debugger: Debugger, report: &mut Report<'r, 'a>) {
        for (thread, tested, counterparts) in self.threads() {
            let Some(threads) = counterparts else {
                (tested.hits.iter()).for_each(|_| report.add_stop(thread, false, false));
                continue;
            };
            lines::judge(self, threads, debugger, report);
            calls::judge(self.stability, threads, report);
            strays::judge(self, threads, report);
        }
    }
}
