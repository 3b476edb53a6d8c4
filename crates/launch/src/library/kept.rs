//! The files in which the repairs of each source's functions are kept.

use std::path::PathBuf;
use std::sync::LazyLock;
use std::{env, fs};

use dbgkeep_driver::cache::{self, fingerprint};
use dbgkeep_driver::{scratch, stamps};
use dbgkeep_repair::{Memo, Options};
use serde::{Deserialize, Serialize};

use super::{JobId, Library};

/// The number is the version of the files.
pub(super) const AREA: &str = "repairs-1";

/// Another build of dbgkeep may conclude otherwise.
static THIS_PROGRAM: LazyLock<String> = LazyLock::new(|| stamps::stamp(env::current_exe()));

#[derive(Serialize, Deserialize)]
pub struct Kept {
    /// The digests of the modules that link-time optimisation drew on.
    pub others: Vec<u64>,
    pub memo: Memo,
}

impl Library {
    /// `None` if nothing is to be kept: an explanation needs the analysis itself.
    fn kept_path(&self, id: JobId, options: &Options) -> Option<PathBuf> {
        let folder = self
            .repairs
            .as_ref()
            .filter(|_| options.explain.is_none())?;
        let key = (
            &*THIS_PROGRAM,
            self.digest(id)?,
            format!("{:?}", options.without),
        );
        Some(folder.join(fingerprint(&key)))
    }

    /// Stands for a job's IR.
    pub fn digest(&self, id: JobId) -> Option<u64> {
        Some(self.front_end(id, "").ok()?.digest)
    }

    pub fn kept(&self, id: JobId, options: &Options) -> Option<Kept> {
        let path = self.kept_path(id, options)?;
        cache::touch(&path).ok()?;
        let bytes = fs::read(path).ok()?;
        let (contents, check) = bytes.split_last_chunk::<16>()?;
        (fingerprint(&contents).as_bytes() == check).then(|| postcard::from_bytes(contents).ok())?
    }

    /// A cache that cannot be written is done without.
    pub fn keep_repairs(&self, id: JobId, options: &Options, kept: &Kept) {
        if let Some((path, mut bytes)) = self
            .kept_path(id, options)
            .zip(postcard::to_allocvec(kept).ok())
        {
            bytes.extend(fingerprint(&&bytes[..]).into_bytes());
            scratch::replace_file(&path, &bytes).ok();
        }
    }
}
