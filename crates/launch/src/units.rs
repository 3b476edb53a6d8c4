//! Repairs the units of one file with the IR of a library.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use dbgkeep_dwarf::Error;
use dbgkeep_dwarf::edit::{File, Form, Unit, UnitId, debug_bytes};
use dbgkeep_ir::Module;
use dbgkeep_repair::{Binary, Keys, Memo, Options, Recalled, Sources, Statics, UnitRepair};
use rayon::prelude::*;

use crate::library::{Absence, Index, JobId, Kept, Library, Matcher, compiler};
use crate::outcome::{LeftUnit, Repaired};

const BATCH_BYTES: u64 = 64 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activity {
    FindingCommands,
    /// So many of so many sources.
    RunningFrontEnds(usize, usize),
    /// So many of so many functions.
    Repairing(usize, usize),
    Writing,
}

pub type Progress<'a> = &'a (dyn Fn(Activity) + Sync);

/// A file whose units have been told apart by whether the build has their sources.
pub struct Units<'a> {
    file: &'a File,
    library: &'a Library,
    path: Option<&'a Path>,
    /// All of them, without their functions.
    headers: Vec<Unit>,
}

/// Units that stay as they are, each with the reason.
type Left<'u> = Vec<(&'u Unit, Absence)>;

/// The units that are to be repaired, by the job that made them.
struct Groups<'u> {
    by_job: BTreeMap<JobId, Vec<&'u Unit>>,
    /// The other jobs that took part in link-time optimisation.
    linked: Vec<JobId>,
    left: Left<'u>,
}

impl<'a> Units<'a> {
    pub fn new(file: &'a File, path: Option<&'a Path>, library: &'a Library) -> Self {
        Self {
            file,
            library,
            path,
            headers: file.unit_headers(),
        }
    }

    fn matcher(&self) -> Matcher<'_> {
        Matcher::new(
            self.library,
            self.path,
            self.file.elf.build_id(),
            &self.headers,
        )
    }

    /// Reads the functions of the units that the build may have made, with `only` of that unit's source alone.
    /// Also gives why each of the others is left.
    fn read(
        &self,
        matcher: &Matcher,
        only: Option<UnitId>,
    ) -> Result<(Vec<Unit>, Left<'_>), Error> {
        let source = |id| {
            Some(
                self.headers
                    .iter()
                    .find(|it| it.id == id)?
                    .origin
                    .source_path(),
            )
        };
        let wanted = only.map(source);
        let is_wanted = |unit: &&Unit| {
            wanted
                .as_ref()
                .is_none_or(|it| *it == Some(unit.origin.source_path()))
        };
        let (mut units, mut others) = (Vec::new(), Vec::new());
        for unit in self.headers.iter().filter(is_wanted) {
            match matcher.candidates(unit) {
                Ok(_) => units.push(unit.header()),
                Err(absence) => others.push((unit, absence)),
            }
        }
        (units.par_iter_mut()).try_for_each(|unit| self.file.read_functions(unit))?;
        Ok((units, others))
    }

    fn group<'u>(&self, matcher: &Matcher, binary: &Binary<'u>, progress: Progress) -> Groups<'u> {
        let has_code = |it: &&Unit| !it.functions.is_empty() || !it.split_functions.is_empty();
        let units = binary.units.iter().filter(has_code);
        let units =
            Vec::from_iter(units.map(|it| (it, matcher.candidates(it).unwrap_or_default())));
        let own = units
            .iter()
            .flat_map(|(unit, jobs)| jobs.iter().map(|&it| (it, compiler(unit))));
        let mut jobs = BTreeMap::from_iter(own);
        let mut linked = Vec::new();
        if jobs.keys().any(|&it| self.library.is_link_time(it)) {
            linked = matcher.link_time_jobs();
            for &job in &linked {
                jobs.entry(job).or_default();
            }
        }
        let done = AtomicUsize::new(0);
        progress(Activity::RunningFrontEnds(0, jobs.len()));
        Vec::from_iter(&jobs)
            .into_par_iter()
            .with_max_len(1)
            .for_each(|(&job, compiler)| {
                self.library.front_end(job, compiler).ok();
                progress(Activity::RunningFrontEnds(
                    done.fetch_add(1, Ordering::Relaxed) + 1,
                    jobs.len(),
                ));
            });
        let chosen = units
            .par_iter()
            .with_max_len(1)
            .map(|(unit, jobs)| (*unit, matcher.choose(binary, unit, jobs)));
        let mut groups = Groups {
            by_job: BTreeMap::new(),
            linked: Vec::new(),
            left: Vec::new(),
        };
        let mut doubted = BTreeSet::new();
        for ((unit, chosen), (_, candidates)) in chosen.collect::<Vec<_>>().into_iter().zip(&units)
        {
            match chosen {
                Ok(job) => groups.by_job.entry(job).or_default().push(unit),
                Err(absence) => {
                    doubted.extend(
                        candidates
                            .iter()
                            .filter(|_| absence.is_loss() && candidates.len() == 1)
                            .copied(),
                    );
                    groups.left.push((unit, absence));
                }
            }
        }
        // What one codegen unit shows about a crate goes for its others.
        for job in &doubted {
            let units = groups.by_job.remove(job).into_iter().flatten();
            groups.left.extend(units.map(|it| (it, Absence::Outdated)));
        }
        linked.retain(|it| !doubted.contains(it) && !groups.by_job.contains_key(it));
        groups.linked = linked
            .into_par_iter()
            .filter(|&it| matcher.check(it, "").is_ok())
            .collect();
        groups
    }

    fn index(&self, groups: &Groups) -> Index<'a> {
        let own = groups
            .by_job
            .keys()
            .filter(|&&it| self.library.is_link_time(it));
        Index::new(self.library, own.chain(&groups.linked).copied())
    }

    /// Also gives the jobs that link-time optimisation drew on.
    fn module(
        &self,
        index: &Index,
        job: JobId,
        units: &[&Unit],
    ) -> Result<(Arc<Module>, Vec<JobId>), Absence> {
        match self.library.is_link_time(job) {
            true => index.module(job, units).map(|it| (Arc::new(it.0), it.1)),
            false => Ok((self.library.module(job)?, Vec::new())),
        }
    }

    /// The IR is read only if some function's repair has not been kept.
    fn repair_job<'u>(
        &self,
        (binary, keys, index): (&Binary, &Keys, &Index),
        job: JobId,
        units: &[&'u Unit],
        options: &Options,
    ) -> Result<Vec<UnitRepair<'u>>, Absence> {
        let (library, is_link_time) = (self.library, self.library.is_link_time(job));
        let kept = (library.kept(job, options))
            .filter(|it| it.others.iter().all(|it| index.digests.contains(it)));
        let recall = |&unit| keys.recall(unit, kept.as_ref().map(|it| &it.memo), is_link_time);
        let recalled: Vec<_> = units.par_iter().map(recall).collect();
        let is_whole = kept.is_some() && recalled.iter().all(|it| it.is_whole());
        let mut kept = match kept {
            Some(kept) => kept,
            None => Kept {
                others: Vec::new(),
                memo: Memo::new(Statics::of(&*library.module(job)?)),
            },
        };
        let module = (!is_whole)
            .then(|| self.module(index, job, units))
            .transpose()?;
        let sources = module
            .as_ref()
            .map(|it| Sources::new(binary, &it.0, is_link_time));
        let complete =
            |it: Recalled<'u>| it.complete(binary, &kept.memo, sources.as_ref(), options);
        let repairs: Vec<_> = recalled
            .into_par_iter()
            .with_max_len(1)
            .map(complete)
            .collect();
        if let Some((_, others)) = &module {
            kept.others
                .extend(others.iter().filter_map(|&it| library.digest(it)));
            kept.others.sort_unstable();
            kept.others.dedup();
            kept.memo.forget_functions();
            repairs
                .iter()
                .for_each(|it| keys.remember(it, &mut kept.memo, is_link_time));
            library.keep_repairs(job, options, &kept);
        }
        Ok(repairs)
    }

    /// Jobs run side by side as long as their IR is small.
    fn batches(&self, jobs: impl Iterator<Item = JobId>) -> Vec<Vec<JobId>> {
        let (mut batches, mut room) = (Vec::<Vec<_>>::new(), 0u64);
        for job in jobs {
            let size_bytes = self.library.size_bytes(job);
            match batches.last_mut().filter(|_| size_bytes <= room) {
                Some(batch) => batch.push(job),
                None => {
                    batches.push(vec![job]);
                    room = BATCH_BYTES;
                }
            }
            room = room.saturating_sub(size_bytes);
        }
        batches
    }

    /// The IR of one unit's functions, with that of the calls that were inlined into them.
    pub fn module_of(
        &self,
        unit: UnitId,
        progress: Progress,
    ) -> Result<Result<Arc<Module>, Absence>, Error> {
        let matcher = self.matcher().of_all_units();
        let (units, others) = self.read(&matcher, Some(unit))?;
        let groups = self.group(&matcher, &Binary::new(self.file, &units)?, progress);
        let own = groups
            .by_job
            .iter()
            .find(|it| it.1.iter().any(|it| it.id == unit));
        Ok(match own {
            Some((&job, units)) => self.module(&self.index(&groups), job, units).map(|it| it.0),
            None => Err(
                (groups.left.into_iter().chain(others).next().map(|it| it.1))
                    .unwrap_or(Absence::NotInBuild),
            ),
        })
    }

    /// The file, with all its units repaired or those of `only` one's source.
    pub fn repair(
        &self,
        only: Option<UnitId>,
        options: &Options,
        form: Form,
        progress: Progress,
    ) -> Result<(Vec<u8>, Repaired), Error> {
        self.file.check_writable(form)?;
        let matcher = self.matcher();
        let (units, others) = self.read(&matcher, only)?;
        let binary = Binary::new(self.file, &units)?;
        let mut groups = self.group(&matcher, &binary, progress);
        let index = self.index(&groups);
        let total = groups
            .by_job
            .values()
            .flatten()
            .map(|it| it.functions.len())
            .sum();
        let (mut repairs, done) = (Vec::new(), AtomicUsize::new(0));
        let keys = Keys::new(&binary);
        for batch in self.batches(groups.by_job.keys().copied()) {
            let repaired = batch.into_par_iter().with_max_len(1).map(|job| {
                let units = &groups.by_job[&job];
                let repaired = self.repair_job((&binary, &keys, &index), job, units, options);
                let count = units.iter().map(|it| it.functions.len()).sum();
                progress(Activity::Repairing(
                    done.fetch_add(count, Ordering::Relaxed) + count,
                    total,
                ));
                (units, repaired)
            });
            for (units, repaired) in repaired.collect::<Vec<_>>() {
                match repaired {
                    Ok(more) => repairs.extend(more),
                    Err(absence) => {
                        (groups.left).extend(units.iter().map(|&it| (it, absence.clone())))
                    }
                }
            }
        }
        drop(keys);
        progress(Activity::Writing);
        self.library.forget_modules();
        let count = repairs.len();
        let (edits, report) = binary.edits(repairs);
        let left = (groups.left.into_iter().chain(others).map(LeftUnit::new)).collect();
        // The writer needs the room.
        drop(binary);
        drop(units);
        let bytes = self.file.rewrite(edits, form)?;
        let repaired = Repaired {
            report,
            units: count,
            left,
            debug_bytes_before: self.file.debug_bytes(),
            debug_bytes_after: debug_bytes(&bytes)?,
            fixes: 0,
        };
        Ok((bytes, repaired))
    }
}
