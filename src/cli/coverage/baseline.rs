//! Baseline files.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::Context;
use dbgkeep_dwarf::coverage::{BASELINE_VERSION, Baseline, Coverage};

use crate::cli::{output, stored};

pub fn save(path: &Path, coverage: &Coverage) -> anyhow::Result<()> {
    let mut json = serde_json::to_vec_pretty(&Baseline::from(coverage.clone()))?;
    json.push(b'\n');
    output::write_file(path, &json)
}

/// Reads a saved baseline, or measures another binary.
pub fn load(path: &Path) -> anyhow::Result<Coverage> {
    let context = || format!("cannot read the baseline {}", path.display());
    let mut file = File::open(path).with_context(context)?;
    let mut bytes = Vec::new();
    (file.by_ref().take(4).read_to_end(&mut bytes)).with_context(context)?;
    if bytes == b"\x7fELF" {
        return Ok(super::binary::measure(path)?.1);
    }
    file.read_to_end(&mut bytes).with_context(context)?;
    let not_ours = "it is neither an ELF file nor what `dbgkeep coverage --save` writes";
    let baseline = stored::parse::<Baseline>(&bytes, BASELINE_VERSION, not_ours);
    Ok(baseline.with_context(context)?.coverage)
}
