//! Opens a binary and measures it.

use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, ensure};
use dbgkeep_dwarf::DebugInfo;
use dbgkeep_dwarf::coverage::{self, Coverage};

pub fn measure(path: &Path) -> anyhow::Result<(DebugInfo, Coverage)> {
    let read = || {
        let info = if path == Path::new("-") {
            let mut bytes = Vec::new();
            io::stdin().read_to_end(&mut bytes)?;
            DebugInfo::from_bytes(bytes)?
        } else {
            DebugInfo::open(path)?
        };
        let measured = coverage::measure(&info)?;
        ensure!(
            measured.totals().all().scope_bytes > 0,
            "the debug info describes no parameter or local variable; if it has only line \
             tables, compile with -g (cargo: `debug = true` in the profile)"
        );
        Ok((info, measured))
    };
    read().with_context(|| path.display().to_string())
}
