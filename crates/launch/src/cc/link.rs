//! A clang command that links what could not be repaired before: bitcode, or split DWARF.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use dbgkeep_driver::cache::Cache;
use dbgkeep_driver::compile::{Compile, Role, Stage};
use dbgkeep_driver::project::records;
use dbgkeep_dwarf::DebugInfo;
use dbgkeep_repair::Options;

use super::outputs;
use crate::outcome::{Delivery, Refusal, Repaired};

pub struct Build {
    compile: Compile,
    pub output: PathBuf,
}

/// The commands that made the objects which a command names.
fn of_objects(compile: &Compile) -> Vec<Compile> {
    let (words, cache) = (compile.words(&[Role::Link]), Cache::of_user());
    let objects = words.filter(|it| Path::new(it).extension().is_some_and(|it| it == "o"));
    objects
        .filter_map(|it| records::find(&cache, &compile.directory.join(it)))
        .collect()
}

/// Whether a command that compiles nothing may link something that still awaits its repair.
pub fn is_awaited(compile: &Compile) -> bool {
    let awaits = |it: &Compile| it.settings.lto || it.settings.splits_dwarf;
    let is_whole = !compile.words(&[Role::Other]).any(|it| it == "-r");
    compile.settings.stage == Stage::Link
        && is_whole
        && (awaits(compile) || of_objects(compile).iter().any(awaits))
}

impl Build {
    pub fn new(compile: Compile, output: PathBuf) -> Self {
        Self { compile, output }
    }

    pub fn deliver(self, options: &Options) -> Vec<Delivery> {
        let delivery = Delivery::of(self.output.clone(), || self.repair(options));
        // A link without debug info is none of our business.
        let is_plain =
            matches!(&delivery.outcome, crate::Outcome::Repaired(it) if it.debug_bytes_before == 0);
        Vec::from_iter((!is_plain).then_some(delivery))
    }

    fn repair(self, options: &Options) -> Result<Repaired, Refusal> {
        let path = self.compile.directory.join(&self.output);
        let Ok(info) = DebugInfo::open(&path) else {
            return outputs::repair(&path, &outputs::library(Vec::new())?, options);
        };
        let mut compiles = of_objects(&self.compile);
        compiles.push(self.compile);
        // The members of archives are known only by their sources.
        let sources = dbgkeep_driver::compile::sources_of(&compiles);
        let known = BTreeSet::from_iter(
            sources.map(|it| dbgkeep_dwarf::normalize(&it.0.directory.join(&it.1.path))),
        );
        let cache = Cache::of_user();
        let others = BTreeSet::from_iter(info.source_files().map(PathBuf::from));
        compiles.extend(
            others
                .difference(&known)
                .filter_map(|it| records::find(&cache, it)),
        );
        outputs::repair(&path, &outputs::library(compiles)?, options)
    }
}
