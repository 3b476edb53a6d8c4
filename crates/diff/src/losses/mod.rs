//! Variables and lines that one function lost, told apart from those whose code was deleted.

mod lines;
mod tags;
mod variables;

use dbgkeep_ir::debug::availability::{is_code, is_plain_jump};
use dbgkeep_ir::{Body, GlobalId, InstId, Module};

use crate::pair::Pair;
use crate::source::{Source, function_name};
use crate::variables::Variables;
use crate::{Change, Deletion};

pub(crate) fn find(
    modules: Pair<&Module>,
    functions: Pair<GlobalId>,
) -> (Vec<Change>, Vec<Deletion>) {
    let mut comparison = Comparison {
        function: function_name(modules.before, functions.before),
        before: Side::new(modules.before, functions.before),
        after: Side::new(modules.after, functions.after),
        changes: Vec::new(),
        deletions: Vec::new(),
    };
    comparison.variables();
    comparison.lines();
    comparison.tag_offsets();
    (comparison.changes, comparison.deletions)
}

struct Comparison<'m> {
    function: String,
    before: Side<'m>,
    after: Side<'m>,
    changes: Vec<Change>,
    deletions: Vec<Deletion>,
}

struct Side<'m> {
    module: &'m Module,
    body: &'m Body,
    source: Source<'m>,
    variables: Variables<'m>,
    /// The instructions that can be reached, and that become machine code.
    code: Vec<InstId>,
}

impl<'m> Side<'m> {
    fn new(module: &'m Module, function: GlobalId) -> Self {
        let body = module.body(function).expect("only definitions are paired");
        let mut source = Source::new(module);
        let variables = Variables::new(module, body, &mut source);
        // Passes make and delete plain jumps all the time.
        let is_code = |&inst: &InstId| is_code(module, body, inst) && !is_plain_jump(body, inst);
        let blocks = body
            .blocks()
            .filter(|&block| variables.availability.cfg.is_reachable(block));
        let code = blocks
            .flat_map(|block| body.insts_in(block))
            .filter(is_code)
            .collect();
        Self {
            module,
            body,
            source,
            variables,
            code,
        }
    }
}
