//! Compares what a debugger shows in an optimised build with what an unoptimised one has.
//!
//! Each build is run with a breakpoint on every statement and every function (`plan`, `record`):
//! first the tested one, then the reference twice. The reference's runs differ in all that the
//! source leaves open: uninitialised memory, addresses, and the order of threads. A value that is
//! the same in both, and another in the tested build, is reported unless something else accounts
//! for it (`judge`).
//!
//! A program with threads, or one that takes another course each time, can still differ by chance.
//! Its tested build runs again, and only what is wrong in the same way each time is reported.

mod breakpoints;
mod commands;
mod judge;
mod options;
mod plan;
mod record;
mod report;
mod result;
mod warnings;

use std::path::PathBuf;

use hashbrown::HashSet;

pub use self::breakpoints::{LineHits, LineValidation, validate_lines};
use self::judge::{Runs, Stability};
pub use self::options::Options;
#[doc(hidden)]
pub use self::plan::is_passed_on_every_way;
use self::plan::{Names, Plan};
use self::record::{Chains, Recorder, Recording, Reference, Role};
use self::report::{Faults, Report};
pub use self::result::{
    CALLER, Finding, Kind, LINE, LeftOut, Sample, Subject, Unfollowed, Validation, Verdict, Warning,
};
use crate::tracer::{self, Ending, Launch, Origin, Program, Schedule};

/// How far the work has come.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Progress {
    /// Counted from 0. It reaches [`RUNS`] only for a run that confirms the findings.
    pub run: u32,
    /// The stops of this run so far.
    pub stops: usize,
}

/// The binary under test, then the reference twice.
pub const RUNS: u32 = 3;

/// For each further run of the binary, up to how many findings it is made for. A few findings may
/// all be chance, and would then fail a gate.
const MOST_FINDINGS_TO_CONFIRM: [usize; 3] = [usize::MAX, 4, 4];

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error(transparent)]
    Trace(#[from] tracer::Error),
    #[error("{}: {cause}", path.display())]
    NoDebugInfo { path: PathBuf, cause: String },
    #[error("the two programs have no line in common; build both from the same source, with -g")]
    Unrelated,
    #[error(
        "{}: the debug info describes no variables; compile with -g, not only with line tables",
        .0.display()
    )]
    NoVariables(PathBuf),
}

/// The two sets of conditions under which programs run.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Conditions {
    First,
    Second,
}

struct Runner<'o> {
    options: &'o Options,
    launch: Launch,
    chains: Chains,
    runs: u32,
    progress: &'o mut dyn FnMut(Progress),
}

pub fn validate(
    binary: &Program,
    reference: &Program,
    options: &Options,
    mut progress: impl FnMut(Progress),
) -> Result<Validation, Error> {
    let names = Names::default();
    let mut runner = Runner::new(binary, options, &mut progress);
    let (mut tested_plan, role) = (Plan::new(binary, &names), Role::Tested(options.debugger));
    let tested = runner.run(&mut tested_plan, role, Conditions::First)?;
    check_described(&tested_plan)?;
    let mut reference_plan = Plan::new(reference, &names);
    let [first, second] = runner.run_reference(&mut reference_plan, &tested_plan, &tested)?;

    let stability = Stability::new(&first, &second);
    let runs = Runs::new((&tested_plan, &tested), &reference_plan, &stability);
    let is_repeatable = tested.threads.len() == 1 && stability.has_one_course;
    let (mut validation, _) = runs.judge(match is_repeatable {
        true => Report::new(options, None),
        false => Report::up_to_first_finding(options),
    });
    let (swapped, mut confirmed) = (stability.swapped(), None::<Faults>);
    for most_findings in MOST_FINDINGS_TO_CONFIRM {
        if is_repeatable || !(1..=most_findings).contains(&validation.wrong.len()) {
            break;
        }
        let mut plan = Plan::new(binary, &names);
        let again = runner.run(&mut plan, role, Conditions::Second)?;
        let other_runs = Runs::new((&plan, &again), &reference_plan, &swapped);
        let (_, mut faults) = other_runs.judge(Report::for_faults(options));
        confirmed.inspect(|earlier| faults.keep_common(earlier));
        (validation, _) = runs.judge(Report::new(options, Some(&faults)));
        confirmed = Some(faults);
    }
    let builds = [(&tested_plan, &tested), (&reference_plan, &first)];
    warnings::add(builds, &mut validation);
    Ok(validation)
}

impl<'o> Runner<'o> {
    fn new(binary: &Program, options: &'o Options, progress: &'o mut dyn FnMut(Progress)) -> Self {
        let mut launch = options.launch.clone();
        (launch.name).get_or_insert_with(|| binary.path.clone().into());
        // glibc's per-thread cache hands out blocks without filling them.
        let mut tunables = std::env::var_os("GLIBC_TUNABLES").unwrap_or_default();
        tunables.push(if tunables.is_empty() { "" } else { ":" });
        tunables.push("glibc.malloc.tcache_count=0");
        (launch.environment).push(("GLIBC_TUNABLES".into(), tunables));
        Self {
            options,
            launch,
            chains: Chains::default(),
            runs: 0,
            progress,
        }
    }

    fn run_reference<'a>(
        &mut self,
        plan: &mut Plan<'a>,
        tested_plan: &Plan<'a>,
        tested: &Recording,
    ) -> Result<[Recording<'a>; 2], Error> {
        let mut reference = Reference {
            tested: tested_plan,
            filler: Conditions::First.filler(),
            last_hit: None,
            probes: &HashSet::new(),
        };
        let first = self.run(plan, Role::Reference(reference), Conditions::First)?;
        check_described(plan)?;
        if !(tested_plan.inline_depths.keys()).any(|&place| plan.has_line(place)) {
            return Err(Error::Unrelated);
        }
        let unseen = &tested.lines - &first.lines;
        let hits = first.threads.iter().map(|thread| thread.hits.len()).sum();
        reference.filler = Conditions::Second.filler();
        reference.last_hit = matches!(first.run.ending, Ending::TimedOut(_)).then_some(hits);
        reference.probes = &unseen;
        let second = self.run(plan, Role::Reference(reference), Conditions::Second)?;
        Ok([first, second])
    }

    fn run<'a>(
        &mut self,
        plan: &mut Plan<'a>,
        role: Role<'_, 'a>,
        conditions: Conditions,
    ) -> Result<Recording<'a>, Error> {
        let mut launch = self.launch.clone();
        // glibc fills new heap blocks with the complement of this byte.
        let perturb = format!("{:#x}", conditions.filler());
        (launch.environment).push(("MALLOC_PERTURB_".into(), perturb.into()));
        launch.schedule = match conditions {
            Conditions::First => Schedule::ParentFirst,
            Conditions::Second => Schedule::ChildFirst,
        };
        // Without it, garbage that is an address is the same in each run and in a debugger.
        launch.randomizes_addresses =
            matches!(role, Role::Reference(_)) && conditions == Conditions::First;
        let (program, run) = (plan.program, self.runs);
        self.runs += 1;
        let mut progress = |stops| (self.progress)(Progress { run, stops });
        let budget = self.options.stops_per_line.get();
        let mut recorder = Recorder::new(plan, &mut self.chains, role, budget, &mut progress);
        let run = program.run(&launch, &mut recorder)?;
        Ok(recorder.finish(run))
    }
}

impl Conditions {
    /// The fillers differ in every bit, so that nothing uninitialised is the same in both runs.
    fn filler(self) -> u8 {
        match self {
            Self::First => 0xa5,
            Self::Second => 0x5a,
        }
    }
}

/// Only a run shows which libraries a program has.
fn check_described(plan: &Plan) -> Result<(), Error> {
    let path = plan.program.path.clone();
    match plan.program.executable().origin {
        _ if plan.modules.values().any(|module| module.has_variables()) => Ok(()),
        Origin::Undescribed(cause) => Err(Error::NoDebugInfo {
            path,
            cause: cause.to_string(),
        }),
        _ => Err(Error::NoVariables(path)),
    }
}
