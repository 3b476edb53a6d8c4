//! Branches that say nothing of where the source is, because a call from behind them may have been made already.
//!
//! ```c
//! if (done) note(x);                            // note(x) is made once, in front of the branch,
//! else for (i = 0; i < 4; i++) note(x);         // so the first call behind it is that of i = 1
//! ```

use dbgkeep_ir::IdMap;
use hashbrown::HashSet;

use super::route::Landmark;
use crate::analysis::Analysis;
use crate::ids::{InstructionId, NodeId};
use crate::source::Source;

/// Bounds the search behind one call, and the calls of the source that it is held against.
const MAX_SEARCH: usize = 64;

/// The branches between a stray call and the next matched one that lead into a loop with one of `calls`,
/// which are the source's calls of the same callee.
pub fn overtaken_branches(
    (analysis, source): (&Analysis, &Source),
    landmarks: &IdMap<InstructionId, Landmark>,
    stray: InstructionId,
    calls: &[NodeId],
) -> Vec<InstructionId> {
    let (code, graph) = (analysis.code, &source.graph);
    let leads_into_loop = |branch: NodeId| {
        let is_behind = |&call: &NodeId| {
            graph.dominates(branch, call)
                && (graph.loops.innermost(call)).is_some_and(|it| !graph.contains(it, branch))
        };
        calls.len() > MAX_SEARCH || calls.iter().any(is_behind)
    };
    let (mut found, mut seen) = (Vec::new(), HashSet::new());
    let mut pending = vec![(code.block_of(stray), Some(stray))];
    'blocks: while let Some((block, after)) = pending.pop().filter(|_| seen.len() < MAX_SEARCH) {
        for id in code.instructions_in(block).filter(|&it| Some(it) > after) {
            match landmarks[id] {
                Landmark::At(_) if code.makes_call(id) => continue 'blocks,
                Landmark::At(node) if code.is_branch(id) && leads_into_loop(node) => found.push(id),
                _ => {}
            }
        }
        let onward = code.graph.successors(block).iter();
        pending.extend(onward.filter(|&&it| seen.insert(it)).map(|&it| (it, None)));
    }
    found
}
