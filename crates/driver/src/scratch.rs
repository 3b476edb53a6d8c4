//! Temporary folders and files, which are removed however the run ends.
//!
//! Each is removed when dropped. A signal runs no destructor, so all of a run's names share a
//! random prefix, and the [supervisor](crate::supervisor) is told of each place that holds one.

use std::ffi::OsStr;
use std::fs::{self, File, Permissions};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, PipeWriter, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex};

pub use tempfile::TempDir;

static PREFIX: LazyLock<String> =
    LazyLock::new(|| format!(".dbgkeep-{:x}-", RandomState::new().hash_one(0) as u32));

/// Marks the notice of an [`Unwanted`] file. No folder's name starts with it.
const UNWANTED: &[u8] = b"\x01";

/// The way to the supervisor, if there is one.
static PLACES: Mutex<Option<PipeWriter>> = Mutex::new(None);

/// A new folder in the system's temporary folder.
pub fn folder() -> io::Result<TempDir> {
    folder_in(&std::env::temp_dir())
}

pub fn folder_in(parent: &Path) -> io::Result<TempDir> {
    // The IR in it holds the user's source and whatever `env!` put there.
    builder_for(parent)
        .permissions(Permissions::from_mode(0o700))
        .tempdir_in(parent)
}

/// Writes a whole file or leaves the old one alone. The old one's permissions are kept.
pub fn replace_file(path: &Path, contents: &[u8]) -> io::Result<()> {
    // Renaming onto a symbolic link would replace the link, not the file that it names.
    let target = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let existing = fs::metadata(&target).ok();
    if existing.as_ref().is_some_and(|old| !old.is_file()) {
        // A device or a pipe, such as /dev/null, cannot be replaced.
        return fs::write(path, contents);
    }
    let parent = target.parent().unwrap_or(Path::new("."));
    let mut options = File::options();
    let mode = if existing.is_some() { 0o600 } else { 0o666 };
    options.write(true).create_new(true).mode(mode);
    let mut file = builder_for(parent).make_in(parent, |name| options.open(name))?;
    file.as_file_mut().write_all(contents)?;
    if let Some(old) = existing {
        file.as_file().set_permissions(old.permissions())?;
    }
    file.persist(target)?;
    Ok(())
}

/// A file that another program is about to make, and that must not outlast the run.
pub struct Unwanted(PathBuf);

impl Unwanted {
    pub fn new(path: PathBuf) -> Self {
        announce(Path::new(OsStr::from_bytes(
            &[UNWANTED, path.as_os_str().as_bytes()].concat(),
        )));
        Self(path)
    }
}

impl Drop for Unwanted {
    fn drop(&mut self) {
        fs::remove_file(&self.0).ok();
    }
}

pub(crate) fn announce(place: &Path) {
    if let Ok(mut places) = PLACES.lock()
        && let Some(pipe) = places.as_mut()
    {
        // Without a supervisor there is only the destructor, as in any program.
        pipe.write_all(&[place.as_os_str().as_bytes(), b"\0"].concat())
            .ok();
    }
}

/// The place is announced first, so that no signal can come between making a name and its notice.
fn builder_for(parent: &Path) -> tempfile::Builder<'static, 'static> {
    announce(parent);
    let mut builder = tempfile::Builder::new();
    builder.prefix(PREFIX.as_str());
    builder
}

/// Settles the prefix, so that the processes on both sides of a fork agree on it.
pub fn choose_prefix() {
    LazyLock::force(&PREFIX);
}

pub fn announce_to(pipe: PipeWriter) {
    if let Ok(mut places) = PLACES.lock() {
        *places = Some(pipe);
    }
}

/// Removes what this run left in the places that it announced.
pub fn remove_leftovers(announced: &[u8]) {
    let mut places: Vec<&[u8]> = announced.split(|&byte| byte == 0).collect();
    places.sort_unstable();
    places.dedup();
    for file in places
        .iter()
        .filter_map(|place| place.strip_prefix(UNWANTED))
    {
        fs::remove_file(OsStr::from_bytes(file)).ok();
    }
    let entries = (places.into_iter())
        .flat_map(|place| fs::read_dir(PathBuf::from(OsStr::from_bytes(place))))
        .flatten()
        .flatten();
    for entry in entries {
        if entry.file_name().as_bytes().starts_with(PREFIX.as_bytes()) {
            let path = entry.path();
            fs::remove_file(&path)
                .or_else(|_| fs::remove_dir_all(&path))
                .ok();
        }
    }
}
