//! The true lines of the merged calls in a backtrace that a debugger has made.

use std::path::{Path, PathBuf};

use dbgkeep_driver::cache::Cache;
use dbgkeep_driver::project::Project;
use dbgkeep_dwarf::DebugInfo;
use dbgkeep_repair::{Activation, Origin, Stack};
use serde::{Deserialize, Serialize};

use super::merges;
use crate::stock::ShippedBinary;
use crate::symptom::lacks_line;

/// What the debugger's script hands over. Addresses are those of the running program.
#[derive(Deserialize)]
pub struct Backtrace {
    files: Vec<LoadedFile>,
    /// The machine frames, innermost first.
    frames: Vec<LiveFrame>,
    stack_start: u64,
    stack: Vec<u8>,
}

#[derive(Deserialize)]
struct LoadedFile {
    path: PathBuf,
    /// Where its `.text` is.
    text: u64,
}

#[derive(Deserialize)]
struct LiveFrame {
    /// An index into the files.
    file: Option<usize>,
    pc: u64,
    is_calling: bool,
    /// By DWARF's numbers.
    registers: [Option<u64>; 16],
}

/// For a machine frame that is in a merged call.
#[derive(Serialize)]
pub struct FrameLines {
    pub frame: usize,
    /// For the machine function and then each call that is inlined in it: the files and lines at which it may stand.
    pub levels: Vec<Vec<(String, u32)>>,
}

/// `folder` has the build. Without it, that is looked for.
pub fn frame_lines(backtrace: &Backtrace, folder: Option<&Path>, cache: &Cache) -> Vec<FrameLines> {
    let read = |address: u64, bytes: u8| {
        let start = usize::try_from(address.checked_sub(backtrace.stack_start)?).ok()?;
        let bytes = backtrace.stack.get(start..)?.get(..bytes.into())?;
        Some(
            bytes
                .iter()
                .rev()
                .fold(0, |word, &it| word << 8 | u64::from(it)),
        )
    };
    let mut found = Vec::new();
    for (number, file) in backtrace.files.iter().enumerate() {
        let Some((text, info)) = DebugInfo::open(&file.path)
            .ok()
            .and_then(|it| Some((it.section_address(".text")?, it)))
        else {
            continue;
        };
        let load_bias = file.text.wrapping_sub(text);
        let activation = |frame: &LiveFrame| {
            (frame.file == Some(number)).then(|| Activation {
                address: frame
                    .pc
                    .wrapping_sub(load_bias)
                    .wrapping_sub(frame.is_calling.into()),
                is_calling: frame.is_calling,
                registers: frame.registers,
            })
        };
        let stack = Stack {
            activations: backtrace.frames.iter().map(activation).collect(),
            load_bias,
            read: &read,
        };
        let binary = ShippedBinary {
            path: file.path.clone(),
            project: folder.and_then(|it| Project::in_folder(it, Some(&file.path)).ok()),
            cache: cache.clone(),
        };
        let calling = stack
            .activations
            .iter()
            .enumerate()
            .filter_map(|(index, it)| Some((index, it.as_ref()?)));
        let unclear: Vec<_> = calling
            .filter(|(_, it)| it.is_calling && lacks_line(&info, it.address))
            .map(|(index, it)| (index, it.address))
            .collect();
        for (frame, merged, ran) in merges::calls_in(&binary, &info, &stack, &unclear) {
            found.push(FrameLines {
                frame,
                levels: levels(ran.as_ref().map_or(&merged.origins, std::slice::from_ref)),
            });
        }
    }
    found
}

/// As deep as all origins are in the same function.
fn levels(origins: &[Origin]) -> Vec<Vec<(String, u32)>> {
    let level = |depth| {
        let frames: Vec<_> = origins
            .iter()
            .map(|it| it.frames.iter().rev().nth(depth))
            .collect::<Option<_>>()?;
        let mut lines: Vec<_> = frames.iter().map(|it| (it.file.clone(), it.line)).collect();
        lines.sort();
        lines.dedup();
        frames
            .iter()
            .all(|it| it.function == frames[0].function)
            .then_some(lines)
    };
    (0..origins.first().map_or(0, |it| it.frames.len()))
        .map_while(level)
        .collect()
}
