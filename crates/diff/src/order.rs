//! Numbers a function's instructions and records in reverse post-order, which shows cheaply
//! that a path avoids a variable's records.

use std::ops::Range;

use dbgkeep_ir::cfg::Cfg;
use dbgkeep_ir::graph::Paths;
use dbgkeep_ir::{BlockId, Body, InstId, RecordId};
use hashbrown::HashMap;

pub(crate) struct Order {
    blocks: HashMap<BlockId, Range<usize>>,
    insts: HashMap<InstId, usize>,
    /// Those that can be reached, each with its number.
    pub records: Vec<(usize, RecordId)>,
}

impl Order {
    pub fn new(body: &Body, cfg: &Cfg) -> Self {
        let (mut blocks, mut insts, mut records) = (HashMap::new(), HashMap::new(), Vec::new());
        let mut next = 0;
        for &block in cfg.reverse_post_order() {
            let start = next;
            for item in body.items_in(block) {
                insts.extend(item.as_inst().map(|inst| (inst, next)));
                records.extend(item.as_record().map(|record| (next, record)));
                next += 1;
            }
            blocks.insert(block, start..next);
        }
        Self {
            blocks,
            insts,
            records,
        }
    }

    /// Whether some path to `inst` surely passes none of the ascending `numbers`. It tries only one path.
    pub fn has_path_around(
        &self,
        numbers: &[usize],
        cfg: &Cfg,
        (block, inst): (BlockId, InstId),
    ) -> bool {
        let earlier = |end: usize| numbers.partition_point(|&it| it < end);
        let is_free = |range: &Range<usize>| earlier(range.start) == earlier(range.end);
        let (Some(whole), Some(&end)) = (self.blocks.get(&block), self.insts.get(&inst)) else {
            return false;
        };
        let mut last = Some((block, whole.start..end)).filter(|it| is_free(&it.1));
        while let Some((block, range)) = last {
            // Every block is reached through blocks with lower numbers.
            if earlier(range.start) == 0 {
                return true;
            }
            last = (cfg.reachable_predecessors(block))
                .map(|it| (it, self.blocks[&it].clone()))
                .filter(|it| it.1.start < range.start && is_free(&it.1))
                .min_by_key(|it| it.1.start);
        }
        false
    }
}
