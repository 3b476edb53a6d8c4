//! The part of `debug` that puts the true lines of merged calls into a backtrace.

use std::io;
use std::path::Path;

use anyhow::Context;
use dbgkeep_blame::why::{Backtrace, frame_lines};
use dbgkeep_driver::cache::Cache;

use crate::cli::outcome::Outcome;
use crate::cli::output;

pub fn script(is_lldb: bool) -> String {
    let own = if is_lldb {
        include_str!("lldb_format.py")
    } else {
        include_str!("gdb_filter.py")
    };
    own.replace(
        "from backtrace import MAX_FRAMES, REGISTERS, Frame, Place, ask_lines, spelled\n",
        include_str!("backtrace.py"),
    )
}

/// Answers the script, which writes a backtrace to our standard input.
pub fn answer(folder: Option<&Path>) -> anyhow::Result<Outcome> {
    let backtrace: Backtrace =
        serde_json::from_reader(io::stdin().lock()).context("cannot read the backtrace")?;

    output::print_json(&frame_lines(&backtrace, folder, &Cache::of_user()))?;
    Ok(Outcome::Done)
}
