//! Machine functions after the passes that changed them, first in outline and then in detail.
//!
//! To tell whether a pass changed a function LLVM prints it twice, and doing so for every pass takes
//! ten times as long as compiling. So one run prints at a few landmarks, and a second one prints
//! between those landmarks where something was lost.

use std::collections::BTreeSet;
use std::path::PathBuf;

use dbgkeep_driver::compile::Product;
use dbgkeep_mir::dump::{Banner, VariableNames};
use dbgkeep_mir::passes::Trait::Landmark;
use dbgkeep_mir::passes::{LIVE_DEBUG_VALUES, is_analysis};

use super::dumps::{Dump, Dumps};
use super::replay::Replay;
use crate::error::Error;

const WHOLE_MASKS: &str = "-print-regmask-num-regs=-1";

pub(crate) struct MachineSteps {
    outline: Dumps,
    details: Option<Dumps>,
    /// The passes that the details were printed for.
    detailed: BTreeSet<String>,
    /// What the compiler made while it printed the outline.
    pub object: PathBuf,
    pub names: VariableNames,
}

pub(crate) struct MachineStep {
    /// `None` for the last step, which is what `livedebugvalues` gets.
    pub pass: Option<String>,
    pub text: String,
}

impl MachineStep {
    pub(super) fn read(dumps: &Dumps, dump: &Dump) -> Result<Self, Error> {
        Ok(Self {
            pass: (!dump.banner.is_before).then(|| dump.banner.pass.clone()),
            text: String::from_utf8_lossy(&dumps.text(dump)?).into_owned(),
        })
    }
}

impl MachineSteps {
    pub fn outline(replay: &Replay) -> Result<Self, Error> {
        let printed: Vec<_> = Landmark.passes().chain([LIVE_DEBUG_VALUES]).collect();
        let options = [
            &format!("-filter-passes={}", printed.join(",")),
            &format!("-print-before={LIVE_DEBUG_VALUES}"),
            "-print-changed=quiet",
            WHOLE_MASKS,
        ];
        let run = replay.run(Product::Object, &options, &replay.watched)?;
        Ok(Self {
            outline: Dumps::index(&run.messages)?,
            details: None,
            detailed: BTreeSet::new(),
            object: run.output,
            names: VariableNames::default(),
        })
    }

    /// Prints every change in some gaps. A gap is a function and the index of the step that ends it.
    pub fn add_details(&mut self, replay: &Replay, gaps: &[(&str, usize)]) -> Result<(), Error> {
        if gaps.is_empty() {
            return Ok(());
        }
        let all = replay.pipeline()?.back_end;
        self.detailed = (gaps.iter())
            .flat_map(|&(function, end)| self.passes_of_gap(&all, function, end))
            .filter(|name| !is_analysis(name) && *name != LIVE_DEBUG_VALUES)
            .cloned()
            .collect();
        let functions: BTreeSet<_> = gaps.iter().map(|gap| gap.0.to_owned()).collect();
        let filter = Vec::from_iter(self.detailed.iter().map(String::as_str)).join(",");
        let options = [
            &format!("-filter-passes={filter}"),
            "-print-changed=quiet",
            WHOLE_MASKS,
        ];
        self.details = Some(replay.dumps(Product::Object, &options, &Vec::from_iter(functions))?);
        Ok(())
    }

    /// With the landmarks at its ends, by which its dumps are found again.
    fn passes_of_gap<'p>(&self, all: &'p [String], function: &str, end: usize) -> &'p [String] {
        let landmarks = self.landmarks(function);
        let landmark = |index: usize| landmarks.get(index).map(|dump| &dump.banner.pass);
        let from = (end.checked_sub(1).and_then(landmark))
            .and_then(|ours| all.iter().position(|name| name == ours));
        let to = landmark(end).and_then(|ours| all.iter().rposition(|name| name == ours));
        (all.get(from.unwrap_or(0)..to.map_or(all.len(), |to| to + 1))).unwrap_or_default()
    }

    fn landmarks<'a>(&'a self, function: &'a str) -> Vec<&'a Dump> {
        let ours = self.outline.of_machine_function(function);
        ours.filter(|dump| dump.banner.is_before || dump.banner.pass != LIVE_DEBUG_VALUES)
            .collect()
    }

    /// The outline of a function, with the details of the gaps that end at `detailed_ends`.
    pub fn of(&self, function: &str, detailed_ends: &[usize]) -> Result<Vec<MachineStep>, Error> {
        let details = self
            .details
            .iter()
            .flat_map(|dumps| (dumps.of_machine_function(function)).map(move |dump| (dumps, dump)));
        let (mut details, mut steps) = (details.peekable(), Vec::new());
        for (index, landmark) in self.landmarks(function).into_iter().enumerate() {
            // What comes before the next printed landmark belongs to the gap that ends there.
            let Banner {
                pass, is_before, ..
            } = &landmark.banner;
            if self.detailed.contains(pass) || *is_before {
                let is_between = |(_, dump): &(_, &Dump)| !Landmark.holds_for(&dump.banner.pass);
                while let Some((dumps, dump)) = details.next_if(is_between) {
                    if detailed_ends.contains(&index) {
                        steps.push(MachineStep::read(dumps, dump)?);
                    }
                }
                details.next();
            }
            steps.push(MachineStep::read(&self.outline, landmark)?);
        }
        let named = |step: MachineStep| MachineStep {
            text: self.names.spell_out(step.text),
            ..step
        };
        Ok(steps.into_iter().map(named).collect())
    }

    /// The function after `livedebugvalues`.
    pub fn after_tracking(&self, function: &str) -> Result<String, Error> {
        let last = self.outline.of_machine_function(function).last();
        let last = last
            .map(|dump| MachineStep::read(&self.outline, dump))
            .transpose()?;
        Ok(last
            .map(|step| self.names.spell_out(step.text))
            .unwrap_or_default())
    }
}
