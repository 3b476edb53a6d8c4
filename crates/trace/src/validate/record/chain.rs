//! Tells which call in the reference is which call in the tested build.
//!
//! A call is known by its callee and by the lines of the user's frames above it: its chain. The
//! tested build runs first, and its chains are collected. The reference has the same frames, and one
//! more for each tail call. Its line may differ where the tested build merged two calls.

use hashbrown::HashMap;

use crate::validate::plan::{CalleeId, FunctionId, Place};

/// How many of the user's frames tell calls apart.
pub const MAX_CHAIN_FRAMES: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ChainId(usize);

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Chain {
    /// Innermost first.
    pub places: Vec<Place>,
    /// Whether there are no frames beyond these.
    pub is_whole: bool,
    /// The user's functions whose frames are left out, since each is in a merged call that has no line.
    pub gaps: Vec<FunctionId>,
}

#[derive(Default)]
pub struct Chains {
    by_callee: HashMap<CalleeId, Vec<Known>>,
    count: usize,
}

struct Known {
    id: ChainId,
    chain: Chain,
    /// In how many of its frames the tested build has read values.
    frames_read: usize,
}

/// How a stack of the reference fits a chain.
pub struct Fit {
    pub chain: ChainId,
    /// The number of frames that the chain lacks or has on another line.
    pub misfits: usize,
    /// For each frame that the tested build has read: its index in the stack, if on the same line.
    pub frames: Vec<Option<usize>>,
}

impl Chains {
    pub fn add(&mut self, callee: CalleeId, chain: Chain, frames_read: usize) -> ChainId {
        let known = self.by_callee.entry(callee).or_default();
        if let Some(same) = known.iter_mut().find(|known| known.chain == chain) {
            same.frames_read = same.frames_read.max(frames_read);
            return same.id;
        }
        let id = ChainId(self.count);
        self.count += 1;
        known.push(Known {
            id,
            chain,
            frames_read,
        });
        id
    }

    pub fn has_callee(&self, callee: CalleeId) -> bool {
        self.by_callee.contains_key(&callee)
    }

    pub fn best_fit(&self, callee: CalleeId, stack: &Chain) -> Option<Fit> {
        let fits = (self.by_callee.get(&callee)?.iter()).filter_map(|known| known.fit(stack));
        fits.min_by_key(|fit| fit.misfits)
    }
}

impl Known {
    fn fit(&self, stack: &Chain) -> Option<Fit> {
        let (mut frames, mut misfits, mut next) = (Vec::new(), 0, 0);
        let mut is_other_call = false;
        for &place in &self.chain.places {
            let rest = &stack.places[next..];
            let same_function = || {
                let position = rest.iter().position(|it| it.function == place.function);
                position.filter(|_| next > 0)
            };
            let skipped = (rest.iter().position(|&it| it == place)).or_else(same_function)?;
            let is_same_line = rest[skipped] == place;
            misfits += skipped + usize::from(!is_same_line);
            // Another line that leads through other functions may have nothing to do with this one.
            is_other_call |= skipped > 0 && !is_same_line;
            if frames.len() < self.frames_read {
                frames.push(is_same_line.then_some(next + skipped));
            }
            next += skipped + 1;
        }
        if is_other_call {
            frames.fill(None);
        }
        if self.chain.is_whole {
            misfits += stack.places.len() - next;
        }
        let has_frame = |&gap: &FunctionId| stack.places.iter().any(|it| it.function == gap);
        let fills_gaps = misfits >= self.chain.gaps.len() && self.chain.gaps.iter().all(has_frame);
        fills_gaps.then_some(Fit {
            chain: self.id,
            misfits,
            frames,
        })
    }
}
