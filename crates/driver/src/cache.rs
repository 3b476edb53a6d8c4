//! Where a build's files are kept between runs.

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
const KEPT_BUILDS: usize = 8;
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
        match root.map(|root| Self::kept(&root?, &key, if_busy)) {
            Some(Ok(folder)) => Ok(folder),
            _ => scratch::folder().map(Self::Temporary),
        }
    }

    fn kept(root: &Path, key: &str, if_busy: IfBusy) -> io::Result<Self> {
        let path = root.join(key);
        let lock = loop {
            fs::create_dir_all(&path)?;
            let lock = File::create(path.join(LOCK))?;
            match if_busy {
                IfBusy::Wait => lock.lock()?,
                IfBusy::DoWithout => lock.try_lock()?,
            }
            // While we waited, another question may have removed the folder as one of the oldest.
            if lock.metadata()?.nlink() > 0 {
                break lock;
            }
        };
        lock.set_modified(SystemTime::now())?;
        remove_oldest(root)?;
        Ok(Self::Kept { path, _lock: lock })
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

fn remove_oldest(root: &Path) -> io::Result<()> {
    let last_use =
        |path: PathBuf| Some((fs::metadata(path.join(LOCK)).ok()?.modified().ok()?, path));
    let entries = fs::read_dir(root)?.flatten();
    let mut builds: Vec<_> = entries.filter_map(|entry| last_use(entry.path())).collect();
    builds.sort();
    for (_, path) in builds.iter().rev().skip(KEPT_BUILDS) {
        // One that another question is using, or removing, is left to it.
        if let Ok(lock) = File::open(path.join(LOCK))
            && lock.try_lock().is_ok()
        {
            // The lock goes last, so that nobody starts work in a folder that is half removed.
            (clear(path).and_then(|()| fs::remove_file(path.join(LOCK))))
                .and_then(|()| fs::remove_dir(path))
                .ok();
        }
    }
    Ok(())
}

/// A short file name that stands for `value`.
pub fn fingerprint(value: &impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}
