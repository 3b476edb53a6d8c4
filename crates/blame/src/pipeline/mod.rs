//! What each pass of an `opt` command does to the debug info.
//!
//! LLVM prints a function's metadata only with the whole module, which takes a fifth of the time
//! of optimising it. A pipeline has thousands of runs of a pass on a function, so printing after
//! each is affordable only for a small module. A larger one goes through the same passes in
//! [`Schedule::Sweeps`], with one print for each pass that changes something.

mod dumps;
mod error;
mod opt;
mod sweeps;
mod text;

use std::ops::Range;

use dbgkeep_diff::{Diff, Fingerprints};
use dbgkeep_driver::compile::Compile;
use dbgkeep_ir::Module;
use rayon::prelude::*;

pub use self::error::Error;
use self::opt::Opt;
use self::sweeps::Sweep;

/// An input of this size is followed in LLVM's own order in about a second.
const MOST_EXACT_BYTES: u64 = 24 << 10;

/// The order in which the passes meet the functions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Schedule {
    /// LLVM's own.
    Exact,
    /// Each pass runs on all functions before the next pass starts. The inliner then sees callees
    /// that are less optimised, and may decide otherwise.
    Sweeps,
}

pub struct Report {
    pub schedule: Schedule,
    /// The runs that changed a function with debug info, in their order.
    pub steps: Vec<Step>,
    /// How many functions of the input have debug info.
    pub functions: usize,
    /// Whether the interpreter models the input's target.
    pub can_compare_values: bool,
}

pub struct Step {
    /// The pass's class, such as `InstCombinePass`.
    pub pass: String,
    pub diff: Diff,
}

/// With `is_exact`, the schedule is LLVM's own however long that takes.
pub fn check(compile: &Compile, is_exact: bool) -> Result<Report, Error> {
    let opt = Opt::new(compile)?;
    let sweeps = match is_exact || opt.input_bytes() <= MOST_EXACT_BYTES {
        true => None,
        false => sweeps::plan(&opt)?,
    };
    match sweeps {
        Some(sweeps) => in_sweeps(&opt, &sweeps),
        None => exactly(&opt),
    }
}

fn exactly(opt: &Opt<'_>) -> Result<Report, Error> {
    let (mut follower, mut last_pass) = (Follower::new(Schedule::Exact), String::new());
    let output = dumps::before_each_pass(opt, |pass, text| {
        follower.follow(&std::mem::replace(&mut last_pass, pass.to_owned()), text)
    })?;
    follower.follow(&last_pass, &output)?;
    Ok(follower.report)
}

/// Printing is most of the work, so each thread has an `opt` print a share of the steps.
fn in_sweeps(opt: &Opt<'_>, sweeps: &[Sweep]) -> Result<Report, Error> {
    const MOST_SHARES: usize = 8;
    let watched: Vec<usize> = (0..sweeps.len())
        .filter(|&it| sweeps[it].is_watched)
        .collect();
    let shares = rayon::current_num_threads().clamp(1, MOST_SHARES);
    let mut shares: Vec<Range<usize>> = (watched.chunks(watched.len().div_ceil(shares).max(1)))
        .map(|share| share[0]..share[share.len() - 1] + 1)
        .collect();
    // Even so, the input is looked at.
    shares.extend(shares.is_empty().then_some(0..0));
    let follow = |share: Range<usize>| {
        let mut follower = Follower::new(Schedule::Sweeps);
        let mut passes = sweeps[share.clone()].iter().filter(|it| it.is_watched);
        let mut last_pass = "";
        dumps::at_markers(opt, &sweeps::with_markers(sweeps, share), |text| {
            let next = passes.next().map_or("", |it| &it.class);
            follower.follow(std::mem::replace(&mut last_pass, next), text)
        })?;
        Ok(follower.report)
    };
    let mut reports =
        (shares.into_par_iter().with_max_len(1).map(follow)).collect::<Result<Vec<_>, Error>>()?;
    let mut report = reports.remove(0);
    report
        .steps
        .extend(reports.into_iter().flat_map(|it| it.steps));
    Ok(report)
}

/// Compares each module that it is given with the one before.
struct Follower {
    last: Option<(Module, Fingerprints)>,
    last_text: Vec<u8>,
    report: Report,
}

impl Follower {
    fn new(schedule: Schedule) -> Self {
        Self {
            last: None,
            last_text: Vec::new(),
            report: Report {
                schedule,
                steps: Vec::new(),
                functions: 0,
                can_compare_values: false,
            },
        }
    }

    /// `text` is what `pass` has left. The first is the input.
    fn follow(&mut self, pass: &str, text: &[u8]) -> Result<(), Error> {
        if self.last.is_some() && text == self.last_text {
            return Ok(());
        }
        let named = || if pass.is_empty() { "the input" } else { pass }.to_owned();
        let module = dbgkeep_ir::text::read(text).map_err(|cause| Error::Unreadable {
            pass: named(),
            cause,
        })?;
        dbgkeep_passes::check_structure(&module).map_err(|cause| Error::Broken {
            pass: named(),
            cause,
        })?;
        let fingerprints = Fingerprints::new(&module);
        let described = module
            .definitions()
            .filter(|it| module.subprogram_of(it.0).is_some());
        // `debugify` adds its debug info on the way.
        self.report.functions = self.report.functions.max(described.count());
        self.report.can_compare_values = dbgkeep_diff::can_compare_values(&module);
        if let Some((last, of_last)) = &self.last {
            let diff = dbgkeep_diff::diff_changed((last, of_last), (&module, &fingerprints));
            let step = (diff.functions > 0).then(|| Step {
                pass: pass.to_owned(),
                diff,
            });
            self.report.steps.extend(step);
        }
        text.clone_into(&mut self.last_text);
        self.last = Some((module, fingerprints));
        Ok(())
    }
}
