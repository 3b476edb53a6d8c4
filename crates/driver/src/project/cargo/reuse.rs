//! Takes a crate's outputs from the user's own build, so that it need not be compiled again.
//!
//! The names of the outputs hold a hash of the crate's version, features, profile and flags. What
//! is left to check is what cargo checks too: that no input has changed since they were made.

use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{env, fs, io};

use crate::compile::LastRun;

/// A crate's outputs in our build, and where the user's build would have them.
pub(super) struct Outputs<'a> {
    pub folder: &'a Path,
    /// The hash in their names.
    pub hash: &'a str,
    /// Our target folder and the user's.
    pub targets: [&'a Path; 2],
}

impl Outputs<'_> {
    /// Returns false if the crate has to be compiled. `dependencies` are the paths of its `--extern`s.
    pub fn reuse(&self, dependencies: &[&Path]) -> io::Result<bool> {
        let marker = marker(self.folder, self.hash);
        fs::remove_file(&marker).ok();
        let Some(outputs) = self.fresh_outputs(dependencies) else {
            return Ok(false);
        };
        for output in outputs {
            let ours = self.folder.join(output.file_name().unwrap_or_default());
            // cargo may have linked the old file to another name.
            fs::remove_file(&ours).ok();
            fs::copy(output, ours)?;
        }
        fs::write(marker, "")?;
        Ok(true)
    }

    pub fn last_run(&self) -> LastRun {
        let outputs = self.theirs(self.folder).map(|it| with_hash(&it, self.hash));
        let list = (outputs.iter().flatten()).find(|it| it.extension().is_some_and(|it| it == "d"));
        let Some(began) = list.and_then(|it| modified(it)) else {
            return LastRun::Unknown;
        };
        // cargo does not call its wrapper again while our own copy is fresh, so this may be news.
        let was_reused = modified(&marker(self.folder, self.hash));
        let ours = list.and_then(|it| modified(&self.folder.join(it.file_name()?)));
        match was_reused.is_some() || ours.is_some_and(|it| it <= began) {
            true => LastRun::Began(began),
            false => LastRun::Outdated,
        }
    }

    /// A build script has run again in our build, and must have written what it wrote in the user's.
    fn is_generated_alike(&self, source: &Path) -> bool {
        let Ok(inside) = source.strip_prefix(self.targets[1]) else {
            return true;
        };
        let text = |target: &Path| {
            let bytes = fs::read(target.join(inside)).ok()?;
            Some(String::from_utf8_lossy(&bytes).replace(&*target.to_string_lossy(), ""))
        };
        text(self.targets[0]).is_none_or(|ours| Some(ours) == text(self.targets[1]))
    }

    fn fresh_outputs(&self, dependencies: &[&Path]) -> Option<Vec<PathBuf>> {
        let mut outputs = with_hash(&self.theirs(self.folder)?, self.hash);
        // Split DWARF and temporary files are no inputs of other crates.
        outputs.retain(|path| !path.to_string_lossy().contains(".rcgu."));
        let has_extension =
            |path: &Path, extension| path.extension().is_some_and(|it| it == extension);
        let list = outputs.iter().find(|path| has_extension(path, "d"))?;
        let (started, text) = (modified(list)?, fs::read_to_string(list).ok()?);
        // rustc writes the list first, so an older output is from before a compile that failed.
        let mut products = outputs
            .iter()
            .filter(|path| !has_extension(path, "rmeta") && *path != list);
        let finished = products
            .next()
            .and_then(|it| modified(it))
            .filter(|&it| it >= started)?;
        let is_unchanged =
            |line: &str| match (line.strip_prefix("# env-dep:"), line.strip_suffix(':')) {
                (Some(setting), _) => match setting.split_once('=') {
                    Some((name, value)) => {
                        name == "OUT_DIR" || env::var(name).is_ok_and(|it| it == value)
                    }
                    None => env::var_os(setting).is_none(),
                },
                (_, Some(source)) => {
                    let source = PathBuf::from(source.replace("\\ ", " "));
                    modified(&source).is_some_and(|it| it <= started)
                        && self.is_generated_alike(&source)
                }
                _ => true,
            };
        // rustc accepts a crate only together with the very dependencies that it was built with.
        let is_reused = |path: &&Path| {
            let stem = path.file_stem().unwrap_or_default().to_string_lossy();
            let hash = &stem[stem.rfind('-').unwrap_or(0)..];
            marker(path.parent().unwrap_or(path), hash).exists()
                && self
                    .theirs(path)
                    .and_then(|it| modified(&it))
                    .is_some_and(|it| it <= finished)
        };
        (text.lines().all(is_unchanged) && dependencies.iter().all(is_reused)).then_some(outputs)
    }

    fn theirs(&self, ours: &Path) -> Option<PathBuf> {
        Some(self.targets[1].join(ours.strip_prefix(self.targets[0]).ok()?))
    }
}

/// The files in `folder` that have a crate's hash in their name.
pub(super) fn with_hash(folder: &Path, hash: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let ours = entries.filter(|entry| entry.file_name().to_string_lossy().contains(hash));
    ours.map(|entry| entry.path()).collect()
}

/// It says that the outputs in our build are copies. Its name must not look like one of theirs.
fn marker(folder: &Path, hash: &str) -> PathBuf {
    folder.join(format!("reused.{}", hash.trim_start_matches('-')))
}

fn modified(path: &Path) -> Option<SystemTime> {
    fs::metadata(path).ok()?.modified().ok()
}
