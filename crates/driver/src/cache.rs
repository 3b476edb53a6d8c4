//! Where a build's files are kept between runs.

use std::collections::HashMap;
use std::fs::{self, File, Permissions};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{env, io};

use crate::compile::{Compile, Role, Source};
use crate::scratch::{self, TempDir};

/// The number is the version of the layout.
const SUBFOLDER: &str = "replays-3";
/// In each area whose entries are folders: replays, and cargo's builds.
const KEPT_BUILDS: usize = 8;
const DEFAULT_BYTES: u64 = 4 << 30;
/// How the names of the areas begin. Nothing else in the cache's folder is ever removed.
const AREAS: [&str; 6] = [
    "replays-",
    "cargo-",
    "ir-",
    "repairs-",
    "commands-",
    "said-",
];
const LOCK: &str = "lock";

/// `None` keeps nothing.
#[derive(Clone, Debug, Default)]
pub struct Cache(Option<PathBuf>);

/// The folder for everything that is made from one source by one command.
pub enum BuildFolder {
    Temporary(TempDir),
    /// The lock makes a second question on this build wait for the first.
    Kept {
        path: PathBuf,
        _lock: File,
    },
}

/// What to do while another run has the folder.
#[derive(Clone, Copy)]
pub enum IfBusy {
    Wait,
    /// For a run that already has another folder, for which that one may be waiting.
    DoWithout,
    /// For a folder that has a lock of its own, as cargo's has, and must only not be removed.
    Share,
}

impl Cache {
    /// `$DBGKEEP_CACHE_DIR`, or else `dbgkeep` in the user's cache folder.
    pub fn of_user() -> Self {
        let variable = |name| {
            env::var_os(name)
                .filter(|value| !value.is_empty())
                .map(PathBuf::from)
        };
        let shared = variable("XDG_CACHE_HOME").or_else(|| Some(variable("HOME")?.join(".cache")));
        let folder = variable("DBGKEEP_CACHE_DIR").or_else(|| Some(shared?.join("dbgkeep")));
        Self(folder.and_then(|folder| std::path::absolute(folder).ok()))
    }

    /// A folder of the cache. It will hold the user's code, so only its owner may enter it.
    pub fn private_folder(&self, name: &str) -> Option<io::Result<PathBuf>> {
        let path = self.0.as_ref()?.join(name);
        let made = fs::create_dir_all(&path)
            .and_then(|()| fs::set_permissions(&path, Permissions::from_mode(0o700)));
        Some(made.map(|()| path))
    }

    /// Removes what was used longest ago until the rest is within `$DBGKEEP_CACHE_BYTES`.
    /// A folder that a run has locked stays.
    pub fn trim(&self) {
        let limit = env::var("DBGKEEP_CACHE_BYTES")
            .ok()
            .and_then(|it| it.parse().ok());
        let mut room = limit.unwrap_or(DEFAULT_BYTES);
        let areas = self.0.iter().flat_map(|root| entries(root));
        let is_ours = |area: &PathBuf| {
            let name = area.file_name().unwrap_or_default().to_string_lossy();
            (AREAS.iter().filter_map(|it| name.strip_prefix(it))).any(|it| it.parse::<u8>().is_ok())
        };
        let last_use = |path: PathBuf| {
            let about = fs::metadata(path.join(LOCK)).or_else(|_| fs::metadata(&path));
            Some((about.ok()?.modified().ok()?, path))
        };
        let all = areas.filter(is_ours).flat_map(|area| entries(&area));
        let mut all: Vec<_> = all.filter_map(last_use).collect();
        all.sort();
        let mut builds = HashMap::<_, usize>::new();
        for (_, path) in all.iter().rev() {
            let count = builds.entry(path.parent()).or_default();
            *count += usize::from(path.is_dir());
            match room
                .checked_sub(size_bytes(path))
                .filter(|_| *count <= KEPT_BUILDS)
            {
                Some(left) => room = left,
                None => drop(remove(path)),
            }
        }
    }
}

impl BuildFolder {
    /// A cache that cannot be written is done without.
    pub fn open(
        cache: &Cache,
        compile: &Compile,
        source: &Source,
        if_busy: IfBusy,
    ) -> io::Result<Self> {
        let words: Vec<_> = compile.words(&[Role::Other]).collect();
        let key = fingerprint(&(&compile.program, words, &compile.directory, &source.path));
        let root = cache.private_folder(SUBFOLDER);
        let path = root.and_then(Result::ok).map(|root| root.join(key));
        let is_new = path.as_ref().is_some_and(|it| !it.exists());
        match path.map(|path| Ok::<_, io::Error>((lock(&path, if_busy)?, path))) {
            Some(Ok((_lock, path))) => {
                is_new.then(|| cache.trim());
                Ok(Self::Kept { path, _lock })
            }
            _ => scratch::folder().map(Self::Temporary),
        }
    }

    pub fn path(&self) -> &Path {
        match self {
            Self::Temporary(folder) => folder.path(),
            Self::Kept { path, .. } => path,
        }
    }

    pub fn subfolder(&self, name: String) -> io::Result<PathBuf> {
        let path = self.path().join(name);
        fs::create_dir_all(&path)?;
        Ok(path)
    }

    pub fn clear(&self) -> io::Result<()> {
        clear(self.path())
    }
}

/// Leaves only the lock.
fn clear(folder: &Path) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            fs::remove_dir_all(entry.path())?;
        } else if entry.file_name() != LOCK {
            fs::remove_file(entry.path())?;
        }
    }
    Ok(())
}

/// Makes a folder of the cache, marks it as used, and keeps it from being removed.
pub fn lock(path: &Path, if_busy: IfBusy) -> io::Result<File> {
    loop {
        fs::create_dir_all(path)?;
        let lock = File::create(path.join(LOCK))?;
        match if_busy {
            IfBusy::Wait => lock.lock()?,
            IfBusy::DoWithout => lock.try_lock()?,
            IfBusy::Share => lock.lock_shared()?,
        }
        // While we waited, another run may have removed the folder as one of the oldest.
        if lock.metadata()?.nlink() > 0 {
            lock.set_modified(SystemTime::now())?;
            return Ok(lock);
        }
    }
}

/// Marks a file of the cache as used.
pub fn touch(path: &Path) -> io::Result<()> {
    File::open(path)?.set_modified(SystemTime::now())
}

fn remove(path: &Path) -> io::Result<()> {
    if !path.is_dir() {
        return fs::remove_file(path);
    }
    let lock = File::options()
        .create(true)
        .append(true)
        .open(path.join(LOCK))?;
    lock.try_lock()?;
    // The lock goes last, so that nobody starts work in a folder that is half removed.
    clear(path)?;
    fs::remove_file(path.join(LOCK))?;
    fs::remove_dir(path)
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .map(|it| it.path())
}

fn size_bytes(path: &Path) -> u64 {
    let all = walkdir::WalkDir::new(path).into_iter().flatten();
    all.filter_map(|it| Some(it.metadata().ok()?.blocks() * 512))
        .sum()
}

/// A short file name that stands for `value`.
pub fn fingerprint(value: &impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}
