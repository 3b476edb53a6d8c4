//! The IR of a build's sources, as far as it can be shown to be that of a binary.
//!
//! 1. `matching` finds the commands that may have made a unit;
//! 2. `front_end` gets the IR of each, from the compiler or the cache;
//! 3. `freshness` holds its sources and compiler against the binary's, and `witness` its code;
//! 4. for link-time optimisation, `link_time` adds the functions that were inlined from other modules.

mod absence;
mod freshness;
mod front_end;
mod kept;
mod link_time;
mod matching;
mod witness;

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};
use std::{fs, io};

use dbgkeep_driver::cache::Cache;
use dbgkeep_driver::compile::{self, Compile, DebugLevel, Family};
use dbgkeep_driver::project::records::crate_file;
use dbgkeep_driver::scratch::{self, TempDir};
use dbgkeep_ir::{Id, IdMap, Module};
use hashbrown::HashMap;

pub use self::absence::Absence;
pub use self::freshness::Trust;
use self::front_end::{FrontEnd, Job};
pub use self::kept::Kept;
pub use self::link_time::Index;
pub use self::matching::{Matcher, compiler};

/// The number is the version of the files.
const AREA: &str = "ir-1";
/// So much IR, by the size of its text, stays in memory for the next unit that needs it.
const KEPT_BYTES: u64 = 192 << 20;

dbgkeep_ir::ids! {
    /// One source of one command.
    pub JobId,
}

pub struct Library {
    compiles: Vec<Compile>,
    /// The number of each job's command, and of its source there.
    jobs: IdMap<JobId, (usize, usize)>,
    by_output: HashMap<PathBuf, JobId>,
    trust: Trust,
    folder: PathBuf,
    /// The folder for [`Kept`] repairs.
    repairs: Option<PathBuf>,
    /// Stands in for a cache that cannot be written.
    _temporary: Option<TempDir>,
    front_ends: IdMap<JobId, OnceLock<Result<FrontEnd, Absence>>>,
    /// The latest last, each with the size of its text.
    modules: Mutex<VecDeque<(JobId, Arc<Module>, u64)>>,
}

impl Library {
    pub fn new(mut compiles: Vec<Compile>, cache: &Cache, trust: Trust) -> io::Result<Self> {
        compiles.retain(|it| it.settings.debug == DebugLevel::Full);
        let kept = cache.private_folder(AREA).and_then(Result::ok);
        let temporary = kept.is_none().then(scratch::folder).transpose()?;
        let sources = |(index, it): (usize, &Compile)| {
            (0..it.settings.sources.len()).map(move |source| (index, source))
        };
        let jobs: IdMap<JobId, _> = compiles.iter().enumerate().flat_map(sources).collect();
        let outputs = |(id, job): (JobId, &(usize, usize))| {
            compiles[job.0]
                .outputs()
                .into_iter()
                .map(move |it| (crate_file(&it), id))
        };
        Ok(Self {
            by_output: jobs.iter().flat_map(outputs).collect(),
            front_ends: jobs.ids().map(|_| OnceLock::new()).collect(),
            folder: kept
                .or(temporary.as_ref().map(|it| it.path().to_owned()))
                .unwrap_or_default(),
            repairs: cache.private_folder(kept::AREA).and_then(Result::ok),
            _temporary: temporary,
            compiles,
            jobs,
            trust,
            modules: Mutex::default(),
        })
    }

    pub fn compiles(&self) -> &[Compile] {
        &self.compiles
    }

    fn job(&self, id: JobId) -> Job<'_> {
        let (compile, source) = self.jobs[id];
        let compile = &self.compiles[compile];
        let source = &compile.settings.sources[source];
        Job { compile, source }
    }

    fn all(&self) -> impl Iterator<Item = (JobId, Job<'_>)> {
        let jobs =
            compile::sources_of(&self.compiles).map(|(compile, source)| Job { compile, source });
        (0..).map(JobId::from_index).zip(jobs)
    }

    pub fn is_link_time(&self, id: JobId) -> bool {
        self.job(id).compile.settings.lto
    }

    /// The crates of this build that a crate is told of.
    fn externs(&self, id: JobId) -> impl Iterator<Item = JobId> {
        (self.job(id).compile.externs())
            .filter_map(|it| self.by_output.get(&crate_file(&it)).copied())
    }

    /// Whether it can use a procedural macro: its own, or one that a dependency exports again.
    fn has_macros(&self, id: JobId) -> bool {
        let has_own = |id| {
            self.job(id)
                .compile
                .externs()
                .any(|it| it.extension().is_some_and(|it| it == "so"))
        };
        has_own(id) || self.externs(id).any(has_own)
    }

    /// Runs a job's front end unless that has been done. `producer` is the compiler that is expected.
    ///
    /// Two threads may both run it: one that waited here could be waiting for work that it has stolen itself.
    pub fn front_end(&self, id: JobId, producer: &str) -> Result<&FrontEnd, Absence> {
        let cell = &self.front_ends[id];
        if cell.get().is_none() {
            let job = self.job(id);
            let made = match job.compile.family {
                Family::Gcc => Err(Absence::NotLlvm),
                _ => job.front_end(&self.folder, producer, self.has_macros(id)),
            };
            let front_end = made.map(|(front_end, module)| {
                module.map(|it| self.keep(id, it, front_end.size_bytes()));
                front_end
            });
            cell.set(front_end).ok();
        }
        cell.get()
            .expect("it was just set")
            .as_ref()
            .map_err(Clone::clone)
    }

    /// The size of a job's IR as text.
    pub fn size_bytes(&self, id: JobId) -> u64 {
        self.front_end(id, "").map_or(0, FrontEnd::size_bytes)
    }

    /// Among the front ends that have run, one that defines a function for other modules too.
    pub fn definer(&self, name: &str) -> Option<JobId> {
        let is_shared = dbgkeep_repair::is_rust_symbol(name.as_bytes());
        let defines = |it: &FrontEnd| {
            (it.definitions.iter()).any(|it| it.name == name && (is_shared || !it.is_local))
        };
        (self.jobs.ids()).find(|&it| {
            self.front_ends[it]
                .get()
                .is_some_and(|it| it.as_ref().is_ok_and(defines))
        })
    }

    pub fn run_first_front_end(&self) {
        self.jobs
            .ids()
            .take(1)
            .for_each(|it| drop(self.front_end(it, "")));
    }

    pub fn module(&self, id: JobId) -> Result<Arc<Module>, Absence> {
        let mut modules = self
            .modules
            .lock()
            .expect("nothing panics with the lock held");
        if let Some(found) =
            (modules.iter().position(|it| it.0 == id)).and_then(|it| modules.remove(it))
        {
            return Ok(modules.push_back_mut(found).1.clone());
        }
        drop(modules);
        let front_end = self.front_end(id, "")?;
        Ok(self.keep(id, front_end.read()?, front_end.size_bytes()))
    }

    /// The only one stays, for the next object of an archive.
    pub fn forget_modules(&self) {
        let mut modules = self
            .modules
            .lock()
            .expect("nothing panics with the lock held");
        if modules.len() > 1 {
            modules.clear();
        }
    }

    fn keep(&self, id: JobId, mut module: Module, size_bytes: u64) -> Arc<Module> {
        let directory = &self.job(id).compile.directory;
        dbgkeep_repair::separate_merged_variables(&mut module, |path: &Path| {
            fs::read(directory.join(path)).ok()
        });
        let module = Arc::new(module);
        let mut modules = self
            .modules
            .lock()
            .expect("nothing panics with the lock held");
        modules.push_back((id, module.clone(), size_bytes));
        while modules.len() > 1 && modules.iter().map(|it| it.2).sum::<u64>() > KEPT_BYTES {
            modules.pop_front();
        }
        module
    }
}
