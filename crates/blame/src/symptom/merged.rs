//! Calls that stand for several of the source's, as a backtrace shows them.

use dbgkeep_dwarf::{DebugInfo, Scope};
use dbgkeep_repair::{Origin, SourceFrame, Sources};
use serde::{Deserialize, Serialize};

/// A call of the code, and the calls of the source that it may be.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Merged {
    /// Its last byte.
    pub address: u64,
    /// That of the machine function.
    pub symbol: String,
    pub origins: Vec<Origin>,
}

/// Whether some frame of the call that holds an address is on line 0.
pub(crate) fn lacks_line(info: &DebugInfo, address: u64) -> bool {
    info.row_at(address).is_some_and(|it| it.position.line == 0)
        || info
            .frames_at(address)
            .iter()
            .any(|it| it.position.line == 0)
}

impl Merged {
    /// All those of a machine function. `sources` are about the same file.
    pub fn in_function(sources: &Sources, function: Scope) -> Vec<Self> {
        let (Some(start), name) = (function.entry_address(), function.linkage_name()) else {
            return Vec::new();
        };
        let units = sources.binary.units.iter();
        let all = units.flat_map(|unit| unit.functions.iter().map(move |it| (unit, it)));
        let namesakes = all.filter(|it| it.1.linkage_name == name.as_bytes());
        let found = namesakes.min_by_key(|it| it.1.code.start.offset != start);
        let calls = found
            .into_iter()
            .flat_map(|(unit, function)| sources.merged_calls(unit, function));
        let merged = |call: dbgkeep_repair::MergedCall| Self {
            address: start + call.offsets.end - 1,
            symbol: name.clone().into_owned(),
            origins: call.origins,
        };
        calls.map(merged).collect()
    }

    /// How many frames, from the outermost, are on the same line in all origins.
    pub fn shared_depth(&self) -> usize {
        fn line(origin: &Origin, depth: usize) -> Option<(&str, u32)> {
            origin
                .frames
                .iter()
                .rev()
                .nth(depth)
                .map(|it| (&*it.file, it.line))
        }
        let first = &self.origins[0];
        let is_shared = |&depth: &usize| {
            self.origins
                .iter()
                .all(|it| line(it, depth) == line(first, depth))
        };
        (0..first.frames.len().saturating_sub(1))
            .take_while(is_shared)
            .count()
    }

    /// The frame of an origin that tells it from the others.
    pub fn telling_frame<'o>(&self, origin: &'o Origin) -> Option<&'o SourceFrame> {
        (origin.frames.iter().rev().nth(self.shared_depth())).or(origin.frames.first())
    }
}
