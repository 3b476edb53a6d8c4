//! Refuses IR that a pass could only make worse: the rules of blocks, phis, dominance and types.
//!
//! Debug info is not judged here. A pass copes with a broken record, and `check` explains it.

mod types;

use dbgkeep_ir::cfg::{Cfg, Dominators};
use dbgkeep_ir::{BlockId, Body, GlobalId, IdMap, InstId, Module, Op, Origin, TypeId, Value};
use rayon::prelude::*;

use crate::BrokenIr;

/// Finds the first structural fault in the module's functions. [`run`](crate::run) starts with it.
///
/// # Errors
/// With that fault.
pub fn check_structure(module: &Module) -> Result<(), BrokenIr> {
    let functions: Vec<(GlobalId, &Body)> = module.definitions().collect();
    let fault = functions.par_iter().find_map_first(|&(function, body)| {
        let (origin, message) = check_function(module, function, body).err()?;
        Some(BrokenIr::new(module, function, origin, message))
    });
    fault.map_or(Ok(()), Err)
}

type Fault = (Origin, String);

fn require(body: &Body, inst: InstId, holds: bool, complaint: &str) -> Result<(), Fault> {
    let message = || format!("this `{}` {complaint}", body[inst].op.keyword());
    holds
        .then_some(())
        .ok_or_else(|| (body[inst].origin, message()))
}

fn check_function(module: &Module, function: GlobalId, body: &Body) -> Result<(), Fault> {
    if body.entry_block().is_none() {
        return Err((Origin::default(), "the body has no block".to_owned()));
    }
    let signature = module.ty(module.global(function).value_type).as_function();
    let result = signature.map(|signature| signature.result);
    let mut ranks = IdMap::filled(body.inst_capacity(), 0_u32);
    for block in body.blocks() {
        check_order(body, block)?;
        for (rank, inst) in (0..).zip(body.insts_in(block)) {
            ranks[inst] = rank;
            let complaint = types::complaint(module, body, inst, result);
            require(body, inst, complaint.is_none(), complaint.unwrap_or(""))?;
        }
    }
    let cfg = Cfg::new(body);
    let flow = Flow {
        module,
        body,
        dominators: Dominators::new(&cfg),
        cfg,
        ranks,
    };
    body.blocks().try_for_each(|block| {
        flow.check_edges(block)?;
        flow.check_phis(block)?;
        let mut insts = body.insts_in(block);
        insts.try_for_each(|inst| flow.check_operands(inst, block))
    })
}

fn check_order(body: &Body, block: BlockId) -> Result<(), Fault> {
    let Some(last) = body.insts_in(block).next_back() else {
        return Err((body[block].origin, "this block is empty".to_owned()));
    };
    let mut only_phis_so_far = true;
    for inst in body.insts_in(block) {
        let op = body[inst].op;
        let must_lead = op == Op::Phi || op.is_exception_pad();
        let complaint = match (op.is_terminator(), inst == last) {
            (false, true) => "is the last of its block, which has no terminator",
            (true, false) => "is in the middle of its block",
            _ if must_lead && !only_phis_so_far => "follows an instruction that is not a phi",
            _ => "",
        };
        require(body, inst, complaint.is_empty(), complaint)?;
        only_phis_so_far &= op == Op::Phi;
    }
    Ok(())
}

struct Flow<'a> {
    module: &'a Module,
    body: &'a Body,
    cfg: Cfg,
    dominators: Dominators,
    /// Each instruction's place in its block.
    ranks: IdMap<InstId, u32>,
}

impl Flow<'_> {
    fn check_edges(&self, block: BlockId) -> Result<(), Fault> {
        let body = self.body;
        let last = body.terminator(block).expect("the order has been checked");
        for (index, target) in body.successors(block).enumerate() {
            let is_inside = body.contains_block(target) && Some(target) != body.entry_block();
            require(
                body,
                last,
                is_inside,
                "leads to the entry block, or to none",
            )?;
            let first = body.insts_in(target).find(|&it| body[it].op != Op::Phi);
            let is_pad = first.is_some_and(|first| body[first].op.is_exception_pad());
            let unwinds = match body[last].op {
                Op::Invoke(_) => index == 1,
                op => matches!(op, Op::CatchSwitch { .. } | Op::CleanupRet),
            };
            require(
                body,
                last,
                is_pad || !unwinds,
                "unwinds to a block that has no pad",
            )?;
            require(
                body,
                last,
                unwinds || !is_pad,
                "branches to an exception pad",
            )?;
        }
        Ok(())
    }

    fn check_phis(&self, block: BlockId) -> Result<(), Fault> {
        let body = self.body;
        let mut sources = Vec::new();
        for phi in body.phis(block) {
            if sources.is_empty() {
                sources.extend(self.cfg.predecessors(block));
                sources.sort_unstable();
            }
            let mut entries: Vec<(Value, BlockId)> = body.incoming(phi).collect();
            entries.sort_unstable_by_key(|entry| entry.1);
            let is_complete = entries.iter().map(|entry| &entry.1).eq(&sources);
            let complaint = "does not have exactly one entry for each edge into its block";
            require(body, phi, is_complete, complaint)?;
            let agrees = entries.is_sorted_by(|a, b| a.1 != b.1 || a.0 == b.0);
            require(body, phi, agrees, "has two values for one predecessor")?;
        }
        Ok(())
    }

    fn check_operands(&self, user: InstId, block: BlockId) -> Result<(), Fault> {
        let operands = self.body.operands(user);
        for (index, operand) in operands.iter().enumerate() {
            let Value::Inst(value) = *operand else {
                continue;
            };
            let source = operands.get(index + 1).and_then(|next| next.as_block());
            let is_defined = match source.filter(|_| self.body[user].op == Op::Phi) {
                Some(source) => self.is_defined_on_edge(value, source, block),
                None if self.body.block_of(value) == Some(block) => {
                    self.ranks[value] < self.ranks[user] || !self.cfg.is_reachable(block)
                }
                None => self.is_defined_in(value, block),
            };
            let complaint = "uses a value that is not defined on every path to it";
            let is_allowed = is_defined || self.is_metadata_argument(user, index);
            require(self.body, user, is_allowed, complaint)?;
        }
        Ok(())
    }

    /// `metadata ptr %later` only names a value, so it may come first.
    fn is_metadata_argument(&self, user: InstId, operand: usize) -> bool {
        let call = self.body.call(self.module, user);
        let signature = call.and_then(|it| self.module.ty(it.site.function_type).as_function());
        let parameter = signature.and_then(|it| it.parameters().get(operand.checked_sub(1)?));
        parameter == Some(&TypeId::METADATA)
    }

    fn is_defined_on_edge(&self, value: InstId, source: BlockId, target: BlockId) -> bool {
        if self.body.block_of(value) != Some(source) || !self.cfg.is_reachable(source) {
            return self.is_defined_in(value, source);
        }
        self.normal_target(value).is_none_or(|it| it == target)
    }

    /// `block` is not the value's own.
    fn is_defined_in(&self, value: InstId, block: BlockId) -> bool {
        let Some(home) = self.body.block_of(value) else {
            return false;
        };
        let dominates = |above, below| self.dominators.dominates(above, below);
        match self.normal_target(value) {
            Some(normal) if self.cfg.is_reachable(block) => {
                let mut sources = self.cfg.predecessors(normal).iter();
                dominates(normal, block) && sources.all(|&it| it == home || dominates(normal, it))
            }
            _ => dominates(home, block),
        }
    }

    /// The result of an `invoke` exists only on the edge to this block.
    fn normal_target(&self, value: InstId) -> Option<BlockId> {
        let is_invoke = matches!(self.body[value].op, Op::Invoke(_));
        let mut operands = is_invoke.then(|| self.body.operands(value))?.iter();
        operands.nth_back(1)?.as_block()
    }
}
