//! Takes out of a reproducer's IR all that the fault does not need.
//!
//! Each step is tried on a copy and kept only if the fault is still there. Steps go in groups, which are halved when they fail.

use dbgkeep_ir::edit::DebugUses;
use dbgkeep_ir::{
    BlockId, Field, GlobalId, InstId, MdId, Module, NodeKind, Op, Operand, RecordId, Symbol, text,
};

use crate::stock::without_unused_nodes;

/// Each takes a run of the tool, which is some 30 ms.
const MOST_TRIALS: usize = 250;

#[derive(Clone, Copy)]
enum Step {
    Record(GlobalId, RecordId),
    /// Keeps only one of a block's successors.
    Branch(GlobalId, BlockId, BlockId),
    Instruction(GlobalId, InstId),
    Location(GlobalId, InstId),
    Attachments(GlobalId, InstId),
    Global(GlobalId),
    Field(MdId, Field),
    /// Puts a typedef's or a qualifier's base in its place.
    PlainType(MdId),
}

/// Code changes only if `may_change_code`. `has_fault` must hold for `ir`.
pub(super) fn reduce(
    ir: Vec<u8>,
    may_change_code: bool,
    has_fault: &dyn Fn(&[u8]) -> bool,
) -> Vec<u8> {
    let mut reducer = Reducer {
        ir,
        has_fault,
        trials_left: MOST_TRIALS,
    };
    for edit in [without_named_nodes, without_attributes] {
        reducer.attempt(edit(&String::from_utf8_lossy(&reducer.ir)).as_bytes());
    }
    reducer.take(records);
    reducer.take(attachments);
    if may_change_code {
        reducer.take(branches);
        reducer.take(instructions);
    }
    for steps in [locations, globals, fields] {
        reducer.take(steps);
    }
    reducer.ir
}

struct Reducer<'a> {
    ir: Vec<u8>,
    has_fault: &'a dyn Fn(&[u8]) -> bool,
    trials_left: usize,
}

impl Reducer<'_> {
    fn attempt(&mut self, ir: &[u8]) -> bool {
        let ir = without_unused_nodes(ir);
        if ir == self.ir {
            return true;
        }
        let is_kept = self.trials_left > 0 && (self.has_fault)(&ir);
        self.trials_left = self.trials_left.saturating_sub(1);
        if is_kept {
            self.ir = ir;
        }
        is_kept
    }

    fn take(&mut self, steps: fn(&Module) -> Vec<Step>) {
        let Ok(mut module) = text::read(&self.ir) else {
            return;
        };
        let steps = steps(&module);
        let mut pending = vec![&steps[..]];
        while let Some(group) = pending.pop().filter(|_| self.trials_left > 0) {
            let mut smaller = module.clone();
            group.iter().for_each(|step| step.apply(&mut smaller));
            if dbgkeep_passes::check_structure(&smaller).is_ok()
                && self.attempt(&text::write(&smaller))
            {
                module = smaller;
            } else if group.len() > 1 {
                let (first, second) = group.split_at(group.len() / 2);
                pending.extend([second, first]);
            }
        }
    }
}

impl Step {
    /// It does nothing if an earlier step has removed its subject.
    fn apply(self, module: &mut Module) {
        match self {
            Self::Record(function, record) => {
                _ = module.edit(function, |it| it.erase_record(record))
            }
            Self::Branch(function, block, target) => {
                _ = module.edit(function, |editor| {
                    let is_there = editor.blocks().any(|it| it == block);
                    if is_there && editor.successors(block).any(|it| it == target) {
                        editor.replace_terminator(block, Op::Br, &[target.into()]);
                        editor.erase_unreachable_blocks();
                        editor.merge_into_predecessor(target);
                    }
                })
            }
            Self::Instruction(function, inst) => {
                _ = module.edit(function, |editor| {
                    // An operand of the same type stands in for the result.
                    let ty = editor.type_of(inst);
                    let mut operands = editor.operands(inst).iter().copied();
                    let stand_in =
                        operands.find(|&it| editor.type_of(it) == ty && it != inst.into());
                    match stand_in.filter(|_| editor[inst].op != Op::Phi) {
                        _ if !editor.debug_users(inst).is_empty() => {}
                        _ if !editor.is_used(inst) => editor.erase(inst, DebugUses::Salvage),
                        Some(value) => editor.replace(inst, value),
                        None => {}
                    }
                })
            }
            Self::Location(function, inst) => {
                _ = module.edit(function, |it| it.inst_mut(inst).location = None)
            }
            Self::Attachments(function, inst) => {
                _ = module.edit(function, |editor| {
                    for kind in Vec::from_iter(editor.attachments(inst).iter().map(|it| it.kind)) {
                        if kind != Symbol::ASSIGN_ID {
                            editor.set_attachment(inst, kind, None);
                        }
                    }
                })
            }
            Self::Global(global) => module.remove_global(global),
            Self::Field(node, field) => module.metadata.set_field(node, field, Operand::Null),
            Self::PlainType(variable) => {
                let ty = dbgkeep_ir::debug::source::DebugVariable::new(module.node(variable));
                if let Some(plain) = ty.and_then(|it| Some(it.ty()?.underlying()?.node().id())) {
                    module.metadata.set_field(variable, Field::Type, plain);
                }
            }
        }
    }
}

fn records(module: &Module) -> Vec<Step> {
    let bodies = module.definitions();
    (bodies.flat_map(|(id, body)| body.records().map(move |it| Step::Record(id, it)))).collect()
}

fn branches(module: &Module) -> Vec<Step> {
    let mut steps = Vec::new();
    for (id, body) in module.definitions() {
        for block in body
            .blocks()
            .filter(|&it| body.successors(it).nth(1).is_some())
        {
            steps.extend(body.successors(block).map(|it| Step::Branch(id, block, it)));
        }
    }
    steps
}

/// Later ones first, since they keep the earlier ones in use.
fn each_instruction(
    module: &Module,
    step: fn(GlobalId, InstId) -> Step,
    with_jumps: bool,
) -> Vec<Step> {
    let mut steps = Vec::new();
    for (id, body) in module.definitions() {
        let insts = body
            .insts()
            .filter(|&it| with_jumps || !body[it].op.is_terminator());
        steps.extend(insts.map(|it| step(id, it)));
    }
    steps.reverse();
    steps
}

fn instructions(module: &Module) -> Vec<Step> {
    each_instruction(module, Step::Instruction, false)
}

fn locations(module: &Module) -> Vec<Step> {
    each_instruction(module, Step::Location, true)
}

fn attachments(module: &Module) -> Vec<Step> {
    each_instruction(module, Step::Attachments, true)
}

/// Those that the text names only once.
fn globals(module: &Module) -> Vec<Step> {
    let ir = text::write(module);
    let is_unused = |&id: &GlobalId| {
        let name = text::show::global(module, id);
        let ends = memchr::memmem::find_iter(&ir, &name).map(|at| ir.get(at + name.len()));
        let goes_on = |next: &u8| next.is_ascii_alphanumeric() || b"._$-".contains(next);
        module.body(id).is_none() && ends.filter(|it| !it.is_some_and(goes_on)).count() == 1
    };
    let ids = module.globals().map(|(id, _)| id);
    ids.filter(is_unused).map(Step::Global).collect()
}

fn fields(module: &Module) -> Vec<Step> {
    let steps = |id| match module.node(id).kind() {
        NodeKind::LocalVariable => Some(Step::PlainType(id)),
        NodeKind::Subprogram => Some(Step::Field(id, Field::RetainedNodes)),
        _ => None,
    };
    module.metadata.ids().filter_map(steps).collect()
}

/// Of the lists, only the compile units and the flags about debug info stay.
fn without_named_nodes(ir: &str) -> String {
    let flags = ir
        .lines()
        .filter(|line| line.contains("!\"Debug Info Version\"") || line.contains("!\"debug-info-"));
    let flags = Vec::from_iter(flags.filter_map(|line| line.split(' ').next())).join(", ");
    let kept = |line: &str| match line.strip_prefix('!').and_then(|it| it.split_once(" = ")) {
        Some(("llvm.module.flags", _)) => Some(format!("!llvm.module.flags = !{{{flags}}}\n")),
        Some((name, _)) if name != "llvm.dbg.cu" && name.parse::<u32>().is_err() => None,
        _ => Some(format!("{line}\n")),
    };
    ir.lines().filter_map(kept).collect()
}

fn without_attributes(ir: &str) -> String {
    let is_group = |word: &str| {
        let number = word.trim_end_matches(',').strip_prefix('#');
        number.is_some_and(|it| it.parse::<u32>().is_ok())
    };
    let lines = ir.lines().filter(|line| !line.starts_with("attributes #"));
    let without_groups = |line: &str| {
        let mut kept = String::new();
        for (index, word) in line.split(' ').enumerate() {
            match is_group(word) {
                true => kept.extend(word.ends_with(',').then_some(',')),
                false => kept.extend([if index == 0 { "" } else { " " }, word]),
            }
        }
        kept + "\n"
    };
    lines.map(without_groups).collect()
}
