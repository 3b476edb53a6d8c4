//! `dbgkeep cc`: runs the user's compile, then gives its output better debug sections.
//!
//! The user's own run makes the messages, the status and every file. The IR comes from that run where
//! asking for it leaves no trace, and otherwise from a second run in a private folder. An output is
//! replaced in one step, by a file that differs only in its debug sections. Each command is recorded, so
//! that what can only be repaired once it is linked has its IR then.

mod clang;
mod coroutines;
mod fixes;
mod link;
mod outputs;
mod plan;
mod rustc;

use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::process::{Command, ExitStatus};
use std::time::SystemTime;

use dbgkeep_driver::cache::Cache;
use dbgkeep_driver::project::records;
use dbgkeep_driver::scratch::TempDir;
use dbgkeep_driver::stamps;
use dbgkeep_repair::Options;

use crate::outcome::{Delivery, Refusal, guarded};
use crate::slots::Slots;
pub(crate) use coroutines::MARK as SPLIT_MARK;
pub use coroutines::{Unsplit, compile_split};
use plan::Plan;

/// A compile that has ended. So far we have only run other programs, so nothing of ours can have failed the build.
pub struct Compiled {
    pub status: ExitStatus,
    plan: Plan,
    began: SystemTime,
    /// The result of the second run, if there was a slot for it beside the first.
    second_run: Option<Result<(), Refusal>>,
    /// What the command reads in place of some sources.
    inputs: Option<TempDir>,
}

/// Fails only if the command cannot be started.
pub fn compile(
    program: &OsString,
    arguments: &[OsString],
    slots: &mut Slots,
) -> io::Result<Compiled> {
    let began = stamps::now();
    let (mut plan, seen) = Plan::of(program, arguments, began);
    let start = |ours: &[OsString]| Command::new(program).args(ours).args(arguments).spawn();
    let mut first_run = start(&plan.added_arguments())?;
    let is_beside = plan.can_run_beside() && slots.take(2) == 2;
    let second_run = is_beside.then(|| guarded(|| plan.run_again()));
    let mut status = first_run.wait()?;
    if !status.success() && plan.may_have_caused_failure() {
        status = start(&[])?.wait()?;
        plan = plan.refused(io::Error::from(io::ErrorKind::StorageFull).into());
    }
    if let Some(compile) = seen.filter(|_| status.success()) {
        // Without its record, a link says that it does not know this source.
        records::save(&Cache::of_user(), &compile, began).ok();
    }
    let plan = if status.success() {
        plan
    } else {
        Plan::Nothing
    };
    Ok(Compiled {
        began,
        second_run,
        ..Compiled::new(status, plan)
    })
}

impl Compiled {
    fn new(status: ExitStatus, plan: Plan) -> Self {
        Self {
            status,
            plan,
            began: stamps::now(),
            second_run: None,
            inputs: None,
        }
    }

    /// The file to name if [`Self::repair`] does not return. `None` if there is nothing left to do.
    pub fn subject(&self) -> Option<&Path> {
        self.plan.subject()
    }

    /// Empty if the command failed, or was not a compile with `-g`.
    pub fn repair(mut self, options: &Options) -> Vec<Delivery> {
        match self
            .second_run
            .unwrap_or_else(|| guarded(|| self.plan.run_again()))
        {
            Ok(()) => self.plan.deliver(self.began, options),
            Err(refusal) => self.plan.refused(refusal).deliver(self.began, options),
        }
    }
}
