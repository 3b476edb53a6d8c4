//! The files that `--save` writes: JSON with a `version`.

use anyhow::{Context, ensure};
use dbgkeep_ir::text::without_bom;
use serde::Deserialize;
use serde::de::DeserializeOwned;

#[derive(Deserialize)]
struct Versioned {
    version: u32,
}

/// `not_ours` is what to say of a file that some other program wrote.
pub fn parse<T: DeserializeOwned>(
    bytes: &[u8],
    known_version: u32,
    not_ours: &'static str,
) -> anyhow::Result<T> {
    let json = without_bom(bytes);
    let Versioned { version } = serde_json::from_slice(json).context(not_ours)?;
    ensure!(
        version <= known_version,
        "it has format version {version}, and this dbgkeep reads up to version {known_version}\n\
         help: use a newer dbgkeep, or save it again with this one"
    );
    ensure!(version > 0, not_ours);
    serde_json::from_slice(json).context(not_ours)
}
