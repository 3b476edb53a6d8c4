//! Whether the files that a front end reads today are those that the binary was made from.
//!
//! An edit can change a value without changing any code, so comparing code proves nothing. A file counts
//! as the same only if the binary records its checksum, or if it has not been written since the compile.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::SystemTime;

use dbgkeep_driver::compile::{Family, LastRun};
use dbgkeep_driver::stamps::last_change;
use dbgkeep_dwarf::edit::Unit;
use dbgkeep_dwarf::normalize;
use hashbrown::{HashMap, HashSet};
use md5::{Digest, Md5};

use super::front_end::{FrontEnd, Job};
use super::{Absence, JobId, Library};

type Checksum = [u8; 16];

/// How far the commands of a build are believed.
#[derive(Clone, Copy, Debug, Default)]
pub struct Trust {
    /// The user vouches for the files that have no checksum.
    pub has_same_sources: bool,
    /// When the commands were last written down. A product that is older may have had other options.
    pub described: Option<SystemTime>,
    /// The binary has just been linked from these commands' outputs.
    pub has_just_run: bool,
}

pub struct Freshness<'a> {
    library: &'a Library,
    /// When the binary was written, unless it is known to be what the build has now.
    linked: Option<SystemTime>,
    recorded: HashMap<&'a Path, HashSet<Checksum>>,
    all_recorded: HashSet<Checksum>,
    checksums: Mutex<HashMap<PathBuf, Option<Checksum>>>,
}

impl<'a> Freshness<'a> {
    pub fn new(library: &'a Library, binary: Option<&Path>, units: &'a [Unit]) -> Self {
        let mut recorded = HashMap::<_, HashSet<_>>::new();
        for file in units.iter().flat_map(|it| &it.files) {
            if let Some(md5) = file.md5 {
                recorded
                    .entry(Path::new(&file.path))
                    .or_default()
                    .insert(md5);
            }
        }
        Self {
            library,
            linked: binary.and_then(modified),
            all_recorded: recorded.values().flatten().copied().collect(),
            recorded,
            checksums: Mutex::default(),
        }
    }

    /// This holds even where the binary has other paths, and spares the front end a run.
    pub fn check_main_file(&self, unit: &Unit, job: Job) -> Result<(), Absence> {
        let recorded = unit.files.first().and_then(|it| it.md5);
        match recorded.is_some() && recorded != self.checksum(&job.path()) {
            true => Err(Absence::Changed(job.path())),
            false => Ok(()),
        }
    }

    pub fn check(&self, id: JobId, front_end: &FrontEnd) -> Result<(), Absence> {
        let (compile, is_vouched_for) = (
            self.library.job(id).compile,
            self.library.trust.has_same_sources,
        );
        let made = match compile.last_run {
            LastRun::Began(time) => Some(time),
            _ => (compile.outputs().iter().filter_map(|it| modified(it)))
                .min()
                .filter(|_| compile.own_folder.is_none()),
        };
        let limit = made.into_iter().chain(self.linked).min();
        for path in front_end.inputs.iter().map(|it| normalize(it)) {
            let is_same = match self.recorded.get(&*path) {
                // Units that saw two versions of a header cannot be told apart.
                Some(all) if all.len() == 1 => {
                    let is_same = self.checksum(&path).is_some_and(|it| all.contains(&it));
                    is_same
                        .then_some(true)
                        .ok_or(Absence::Changed(path.clone()))?
                }
                Some(_) => is_older(&path, limit),
                None => {
                    is_vouched_for
                        || compile
                            .own_folder
                            .as_ref()
                            .is_some_and(|it| path.starts_with(it))
                        || is_older(&path, limit)
                        || self
                            .checksum(&path)
                            .is_some_and(|it| self.all_recorded.contains(&it))
                }
            };
            if !is_same {
                return Err(Absence::Newer(path));
            }
        }
        match compile.family != Family::Rustc || is_vouched_for || self.is_current(id) {
            true => Ok(()),
            false => Err(Absence::Outdated),
        }
    }

    /// A crate also has code and constants from those that it depends on.
    fn is_current(&self, id: JobId) -> bool {
        let (mut pending, mut seen) = (vec![id], HashSet::new());
        while let Some(next) = pending.pop() {
            let is_current = match self.library.job(next).compile.last_run {
                LastRun::Began(time) => self.linked.is_none_or(|linked| time <= linked),
                LastRun::Outdated => false,
                LastRun::Unknown => {
                    next == id
                        || self.library.front_end(next, "").is_ok_and(|it| {
                            let own = &self.library.job(next).compile.own_folder;
                            (it.inputs.iter()).all(|path| {
                                own.as_ref().is_some_and(|it| path.starts_with(it))
                                    || is_older(path, self.linked)
                            })
                        })
                }
            };
            if !is_current {
                return false;
            }
            pending.extend(self.library.externs(next).filter(|&it| seen.insert(it)));
        }
        true
    }

    fn checksum(&self, path: &Path) -> Option<Checksum> {
        let mut known = self
            .checksums
            .lock()
            .expect("nothing panics with the lock held");
        *(known.entry_ref(path)).or_insert_with(|| Some(Md5::digest(fs::read(path).ok()?).into()))
    }
}

pub fn modified(path: &Path) -> Option<SystemTime> {
    fs::metadata(path).ok()?.modified().ok()
}

fn is_older(path: &Path, limit: Option<SystemTime>) -> bool {
    let changed = fs::metadata(path).ok().map(|it| last_change(&it));
    changed
        .zip(limit)
        .is_some_and(|(changed, limit)| changed <= limit)
}
