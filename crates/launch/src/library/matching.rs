//! Finds the command that made a unit.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use dbgkeep_driver::compile::{Family, Role};
use dbgkeep_dwarf::edit::Unit;
use dbgkeep_dwarf::is_standard_library;
use dbgkeep_repair::Binary;
use hashbrown::{HashMap, HashSet};

use super::freshness::Freshness;
use super::front_end::crate_id;
use super::witness::Witnesses;
use super::{Absence, JobId, Library};

/// The commands of a build, beside one binary.
pub struct Matcher<'a> {
    library: &'a Library,
    /// The binary's name, which CMake puts into the paths of its objects.
    name: Option<&'a OsStr>,
    by_file_name: HashMap<OsString, Vec<(JobId, PathBuf)>>,
    /// Every file that a line table names.
    files: HashSet<&'a Path>,
    freshness: Freshness<'a>,
    witnesses: Witnesses<'a>,
    /// Whether units with nothing to repair are matched too.
    takes_all: bool,
}

impl<'a> Matcher<'a> {
    /// `path` is where the binary is, if it is a file.
    pub fn new(
        library: &'a Library,
        path: Option<&'a Path>,
        build_id: Option<&[u8]>,
        units: &'a [Unit],
    ) -> Self {
        let mut by_file_name = HashMap::<_, Vec<_>>::new();
        for (id, job) in library.all() {
            let name = job.source.path.file_name().unwrap_or_default();
            by_file_name
                .entry(name.to_owned())
                .or_default()
                .push((id, job.path()));
        }
        let witnesses = Witnesses::new(library, path);
        Self {
            library,
            name: path.and_then(Path::file_stem),
            by_file_name,
            files: (units
                .iter()
                .flat_map(|it| &it.files)
                .map(|it| Path::new(&it.path)))
            .collect(),
            freshness: Freshness::new(
                library,
                path.filter(|_| !witnesses.is_built(build_id)),
                units,
            ),
            witnesses,
            takes_all: false,
        }
    }

    /// For a caller that wants the IR for another purpose than a repair.
    pub fn of_all_units(self) -> Self {
        Self {
            takes_all: true,
            ..self
        }
    }

    /// The jobs that may have made a unit, by their paths alone.
    pub fn candidates(&self, unit: &Unit) -> Result<Vec<JobId>, Absence> {
        let path = unit.origin.source_path();
        let named = self.by_file_name.get(path.file_name().unwrap_or_default());
        // Paths may have been mapped to others, or the tree moved. The IR will show which job it is.
        let is_elsewhere = !path.is_file() && !is_standard_library(&path.to_string_lossy());
        let shared = |other: &Path| {
            let pairs = path.components().rev().zip(other.components().rev());
            if other == path {
                usize::MAX
            } else {
                pairs.take_while(|it| it.0 == it.1).count()
            }
        };
        let crate_name = unit
            .origin
            .codegen_unit
            .as_deref()
            .and_then(crate_id)
            .and_then(|it| it.split('.').next());
        let fits = |&&(id, ref other): &&(JobId, PathBuf)| {
            let name = self.library.job(id).compile.crate_name();
            (is_elsewhere || *other == path || dbgkeep_driver::paths::is_same_file(other, &path))
                && name
                    .zip(crate_name)
                    .is_none_or(|(ours, theirs)| ours == theirs)
        };
        let all = named.into_iter().flatten().filter(fits);
        let best = all
            .clone()
            .map(|it| shared(&it.1))
            .max()
            .ok_or(Absence::NotInBuild)?;
        let mut found = Vec::from_iter(all.filter(|it| shared(&it.1) == best).map(|it| it.0));
        found.retain(|&id| self.takes_all || self.library.job(id).compile.is_optimized());
        match found[..] {
            _ if unit.origin.producer.contains(crate::cc::SPLIT_MARK) => Err(Absence::SplitByUs),
            _ if unit.is_repaired && !self.takes_all => Err(Absence::AlreadyRepaired),
            [] => Err(Absence::Unoptimized),
            _ => Ok(self.preferred(found)),
        }
    }

    /// The jobs whose code link-time optimisation may have put into the binary, each for one source.
    pub fn link_time_jobs(&self) -> Vec<JobId> {
        let folders: HashSet<&Path> = self.files.iter().flat_map(|it| it.ancestors()).collect();
        let mut by_path = HashMap::<_, Vec<_>>::new();
        for (id, path) in self.by_file_name.values().flatten() {
            let compile = self.library.job(*id).compile;
            let has_code = match compile.family {
                Family::Rustc => {
                    compile.is_rust_library()
                        && path.parent().is_some_and(|it| folders.contains(it))
                }
                _ => self.files.contains(&**path),
            };
            if has_code && compile.settings.lto {
                by_path.entry(path).or_default().push(*id);
            }
        }
        let chosen = by_path
            .into_values()
            .filter_map(|it| self.only(self.preferred(it)).ok());
        Vec::from_iter(BTreeSet::from_iter(chosen))
    }

    fn preferred(&self, mut jobs: Vec<JobId>) -> Vec<JobId> {
        let name = self.name.unwrap_or_default().to_string_lossy();
        let name = name.split(".so").next().unwrap_or_default();
        let folders =
            [name, name.strip_prefix("lib").unwrap_or(name)].map(|it| format!("{it}.dir"));
        let is_own = |&id: &JobId| {
            let outputs = self.library.job(id).compile.outputs();
            (outputs.iter().flat_map(|it| it.iter()))
                .any(|part| folders.iter().any(|it| part == &**it))
        };
        if jobs.iter().any(is_own) {
            jobs.retain(is_own);
        }
        jobs
    }

    /// Commands that differ only in their outputs are as good as one.
    fn only(&self, jobs: Vec<JobId>) -> Result<JobId, Absence> {
        let words = |id| {
            let words = self.library.job(id).compile.words(&[Role::Other]);
            words.filter(|it| *it != "-fPIC" && !it.as_encoded_bytes().ends_with(b"_EXPORTS"))
        };
        let is_alike = jobs
            .windows(2)
            .all(|pair| words(pair[0]).eq(words(pair[1])));
        jobs.first()
            .copied()
            .filter(|_| is_alike)
            .ok_or(Absence::SeveralCommands)
    }

    /// Whether a job's sources and compiler are those of the binary.
    pub fn check(&self, id: JobId, producer: &str) -> Result<(), Absence> {
        let front_end = self.library.front_end(id, producer)?;
        self.freshness.check(id, front_end)?;
        self.witnesses.check_bitcode(id)
    }

    /// The one of a unit's `candidates` that made it.
    pub fn choose(
        &self,
        binary: &Binary,
        unit: &Unit,
        candidates: &[JobId],
    ) -> Result<JobId, Absence> {
        let (mut good, mut first_fault) = (Vec::new(), Absence::NotInBuild);
        for &id in candidates {
            match self.confirm(binary, unit, id) {
                Ok(()) => good.push(id),
                Err(fault) if first_fault == Absence::NotInBuild => first_fault = fault,
                Err(_) => {}
            }
        }
        if good.len() > 1 && unit.origin.codegen_unit.is_some() {
            // Rust's symbols hash the crate and its options.
            let names: HashSet<&[u8]> = unit
                .functions
                .iter()
                .map(|it| &it.linkage_name[..])
                .collect();
            let defined = |&id: &JobId| {
                let all = self
                    .library
                    .front_end(id, "")
                    .map_or(&[][..], |it| &it.definitions);
                all.iter()
                    .filter(|it| names.contains(it.name.as_bytes()))
                    .count()
            };
            good = Vec::from_iter(good.into_iter().max_by_key(defined));
        }
        if good.is_empty() {
            Err(first_fault)
        } else {
            self.only(good)
        }
    }

    fn confirm(&self, binary: &Binary, unit: &Unit, id: JobId) -> Result<(), Absence> {
        let (origin, job) = (&unit.origin, self.library.job(id));
        if origin.producer.starts_with("GNU ") {
            return Err(Absence::NotLlvm);
        }
        self.freshness.check_main_file(unit, job)?;
        let front_end = self.library.front_end(id, compiler(unit))?;
        if !origin.producer.starts_with(&front_end.producer) {
            return Err(Absence::OtherCompiler(front_end.producer.clone()));
        }
        let theirs = origin.codegen_unit.as_deref().and_then(crate_id);
        let is_same = match theirs.zip(front_end.crate_id.as_deref()) {
            Some((theirs, ours)) => theirs == ours,
            None => {
                front_end.source_path == origin.source_path()
                    || unit.files.first().is_some_and(|it| it.md5.is_some())
            }
        };
        if !is_same {
            return Err(if job.path() == origin.source_path() {
                Absence::Outdated
            } else {
                Absence::NotInBuild
            });
        }
        self.check(id, "")?;
        self.witnesses.check_code(binary, unit, id)
    }
}

/// What tells the toolchains behind rustup's one program apart.
pub fn compiler(unit: &Unit) -> &str {
    match unit.origin.codegen_unit {
        Some(_) => &unit.origin.producer,
        None => "",
    }
}
