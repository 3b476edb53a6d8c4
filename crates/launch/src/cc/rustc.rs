//! A rustc command. Its front end runs a second time, for the IR: LLVM's options go into the crate's hash,
//! so the user's own run cannot be made to print it.
//!
//! What rustc links is repaired with the IR of every crate in it. An object or an archive is repaired where it lies.

use std::path::Path;
use std::time::SystemTime;
use std::{env, fs};

use dbgkeep_driver::cache::Cache;
use dbgkeep_driver::compile::{Compile, Stage};
use dbgkeep_driver::project::records;
use dbgkeep_repair::Options;

use super::outputs;
use crate::library::Library;
use crate::outcome::{Delivery, Obstacle, Outcome, Refusal};

pub struct Build {
    /// Its first command is the user's.
    library: Library,
}

fn obstacle(compile: &Compile) -> Option<Obstacle> {
    let settings = &compile.settings;
    let named = settings.emits.iter().filter_map(|emit| emit.path.as_ref());
    let mut files = (settings.sources.iter().map(|source| &source.path))
        .chain(&settings.output)
        .chain(named);
    let is_other_target = settings
        .target
        .as_ref()
        .is_some_and(|it| !it.starts_with("x86_64"));
    let obstacles = [
        (settings.stage == Stage::Listing, Obstacle::Listing),
        (is_other_target, Obstacle::OtherTarget),
        (files.any(|path| path == Path::new("-")), Obstacle::Stream),
    ];
    (obstacles.into_iter()).find_map(|(applies, obstacle)| applies.then_some(obstacle))
}

impl Build {
    /// Gives the outcome instead where there is nothing to do after the compile.
    pub fn new(compile: Compile) -> Result<Result<Self, Outcome>, Refusal> {
        let (settings, is_in_cargo) =
            (&compile.settings, env::var_os("CARGO_CRATE_NAME").is_some());
        let has_only = |kinds: &[&str]| {
            !settings.crate_types.is_empty()
                && settings.crate_types.iter().all(|it| kinds.contains(&&**it))
        };
        let is_part = has_only(&["lib", "rlib"]) || settings.stage == Stage::Object;
        let others = match has_only(&["lib", "rlib", "proc-macro"]) {
            true => Vec::new(),
            false => records::of_externs(&Cache::of_user(), &compile),
        };
        if !others.iter().chain([&compile]).any(Compile::is_optimized) {
            return Ok(Err(Outcome::Unoptimized));
        }
        obstacle(&compile).map_or(Ok(()), Err)?;
        // A function in one codegen unit says nothing of how it calls one in another, and the link drops most of them.
        let is_better_linked = is_in_cargo && compile.has_several_codegen_units();
        if is_part && (settings.lto || settings.splits_dwarf || is_better_linked) {
            return Ok(Err(Outcome::AwaitsLink(is_in_cargo)));
        }
        let library = outputs::library([compile].into_iter().chain(others).collect())?;
        Ok(Ok(Self { library }))
    }

    fn compile(&self) -> &Compile {
        &self.library.compiles()[0]
    }

    pub fn source(&self) -> &Path {
        &self.compile().settings.sources[0].path
    }

    /// A failure is reported with the units that it concerns.
    pub fn run_again(&self) {
        if self.compile().is_optimized() {
            self.library.run_first_front_end();
        }
    }

    /// The outputs are the files that have been written since `began`.
    pub fn deliver(&self, began: SystemTime, options: &Options) -> Vec<Delivery> {
        let is_new = |path: &Path| {
            fs::metadata(path)
                .is_ok_and(|it| it.is_file() && it.modified().is_ok_and(|it| it >= began))
        };
        let written = self.compile().outputs().into_iter().filter(|it| is_new(it));
        let deliveries = Vec::from_iter(written.map(|path| {
            let shown = path
                .strip_prefix(&self.compile().directory)
                .unwrap_or(&path);
            Delivery::of(shown.to_owned(), || {
                outputs::repair(&path, &self.library, options)
            })
        }));
        match deliveries.is_empty() {
            true => vec![Delivery::refused(self.source(), Refusal::NothingToRead)],
            false => deliveries,
        }
    }
}
