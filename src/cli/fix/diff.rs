//! What a repair changes, as a unified diff.

use std::io::{self, Write};
use std::time::Duration;

use dbgkeep_ir::text::without_bom;
use similar::{Algorithm, TextDiff};

use crate::cli::output::{self, Printable};
use crate::cli::rules::diff_style;

const CONTEXT_LINES: usize = 1;
/// After this long the diff is still right, but no longer the shortest.
const PATIENCE: Duration = Duration::from_secs(2);

pub fn print(name: &str, before: &[u8], after: &[u8]) -> io::Result<()> {
    // Line endings and a byte-order mark are no part of a repair.
    let before = String::from_utf8_lossy(without_bom(before))
        .replace("\r\n", "\n")
        .replace('\r', "\n");
    let after = String::from_utf8_lossy(after);
    let diff = TextDiff::configure()
        .algorithm(Algorithm::Patience)
        .timeout(PATIENCE)
        .diff_lines(&*before, &after);
    let name = Printable(name).to_string();
    let unified = diff
        .unified_diff()
        .context_radius(CONTEXT_LINES)
        .header(&name, &name)
        .to_string();
    let mut out = output::stdout();
    for line in unified.lines() {
        let style = diff_style(line);
        writeln!(out, "{style}{}{style:#}", Printable(line))?;
    }
    out.flush()
}
