//! The flags that choose rules, which `check` and `fix` share.

use std::fs;
use std::path::Path;

use anyhow::anyhow;
use dbgkeep_lint::Options;

use crate::cli::rules::unknown_rule;

/// No compiler's source file comes near this.
const MAX_SOURCE_BYTES: u64 = 256 << 20;

#[derive(clap::Args)]
pub struct RuleArgs {
    /// Run only these rules, or the groups `all`, `errors`, `warnings` and `gc`
    #[arg(long, value_name = "RULES", value_delimiter = ',')]
    select: Vec<String>,
    /// Run these rules as well as the default ones
    #[arg(long, value_name = "RULES", value_delimiter = ',')]
    extend_select: Vec<String>,
    /// Leave out these rules or groups
    #[arg(long, value_name = "RULES", value_delimiter = ',')]
    ignore: Vec<String>,
}

impl RuleArgs {
    pub fn validate(&self) -> anyhow::Result<()> {
        self.options_for(Path::new("")).map(drop)
    }

    /// The options for one input, next to which its source files are looked for.
    pub fn options_for(&self, input: &Path) -> anyhow::Result<Options> {
        let mut options = Options::default();
        let unknown = |name: &str| anyhow!(unknown_rule(name));
        for name in &self.select {
            options.select(name).map_err(|_| unknown(name))?;
        }
        for name in &self.extend_select {
            options.extend_select(name).map_err(|_| unknown(name))?;
        }
        for name in &self.ignore {
            options.ignore(name).map_err(|_| unknown(name))?;
        }
        let folder = input.parent().unwrap_or(input).to_owned();
        options.read_sources_with(move |path| {
            read_source(&folder.join(path)).or_else(|| read_source(path))
        });
        Ok(options)
    }
}

/// The input chooses the path, so it may name a pipe, a device or a file of the kernel's, which has size 0.
fn read_source(path: &Path) -> Option<Vec<u8>> {
    let metadata = fs::metadata(path).ok()?;
    (metadata.is_file() && (1..=MAX_SOURCE_BYTES).contains(&metadata.len()))
        .then(|| fs::read(path).ok())?
}
