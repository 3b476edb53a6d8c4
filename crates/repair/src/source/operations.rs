//! The source's instructions by their lines, whether or not the code has kept those.

use dbgkeep_ir::debug::availability::is_code;
use dbgkeep_ir::debug::vocabulary::DW_LANG_Rust;
use dbgkeep_ir::{Body, Field, GlobalId, InstId, MdId, Node, Op, Value};
use hashbrown::{HashMap, HashSet};
use smallvec::SmallVec;

use super::expand::linkage_name;
use super::function::Source;
use super::point::Point;
use crate::ids::{FrameId, NodeId};
use crate::position::{Line, Position, Positions};

/// A macro can give many calls one position. With more of them, their lines are left alone.
const MAX_FRAMES: usize = 16;
/// Bound a quiet run.
const MAX_QUIET_NODES: usize = 16;
const MAX_QUIET_OPERATIONS: usize = 128;

/// An instruction of the source, by its place in its node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Operation {
    pub node: NodeId,
    pub index: u32,
}

/// Where a line begins, in one expanded call.
#[derive(Clone, Copy)]
pub struct LineStart {
    pub operation: Operation,
    /// All of the line comes after that, in its function's own file, and it ends no object's life.
    /// Otherwise an unoptimised build may stop for it somewhere else.
    pub is_plain: bool,
}

/// The instructions from some operation on, up to the first that a debugger could tell has run.
pub struct QuietRun {
    locations: Vec<(NodeId, MdId)>,
    /// It goes on to a place where paths join.
    pub comes_to_join: bool,
    /// Nothing before it in its node assigns a variable. Code without a line may show that one's old value.
    pub follows_no_assignment: bool,
}

/// For each function that has been looked at, the line of the variable in each of its slots.
#[derive(Default)]
pub struct DeclaredLines(HashMap<GlobalId, HashMap<InstId, u32>>);

impl QuietRun {
    pub fn has(&self, point: &Point) -> bool {
        point
            .location
            .is_some_and(|it| self.locations.contains(&(point.node, it)))
    }
}

impl<'a> Source<'a> {
    /// The first instruction of each line, in each expanded call that the code has a frame for.
    pub fn line_starts(&self, positions: &Positions) -> HashMap<Line, SmallVec<[LineStart; 1]>> {
        let expansion = &self.variables.expansion;
        let mut nodes = self.graph.order().to_vec();
        nodes.sort_by_key(|&it| self.order[it]);
        let mut starts = HashMap::<_, SmallVec<[LineStart; 1]>>::new();
        let mut with_markers = HashSet::new();
        for node in nodes {
            let frame = expansion.nodes[node].frame;
            let (body, Some(own)) = (
                expansion.frames[frame].body,
                expansion.frames[frame].context,
            ) else {
                continue;
            };
            let mut previous = None;
            for (index, item) in (0..).zip(&expansion.nodes[node].items) {
                let Some((inst, location)) =
                    item.as_inst().and_then(|it| Some((it, body[it].location?)))
                else {
                    continue;
                };
                if !is_code(expansion.module, body, inst) {
                    let is_end = (body.call(expansion.module, inst))
                        .is_some_and(|it| it.is_intrinsic("llvm.lifetime.end"));
                    let at = expansion.module.node(location);
                    // Only clang leaves a scope otherwise when it optimises.
                    with_markers.extend((is_end && !is_rust(at)).then_some(Line {
                        context: own,
                        number: at.line(),
                    }));
                    continue;
                } else if is_hoisted_constant(body, inst, expansion.module.node(location))
                    || previous.replace(location) == Some(location)
                {
                    continue;
                }
                let chain: SmallVec<[_; 8]> =
                    expansion.module.node(location).inlined_frames().collect();
                let mut call: Option<Position> = None;
                for level in chain.into_iter().rev() {
                    let inlined =
                        |call| positions.inlined(call, linkage_name(level.subprogram()?)?);
                    let Some(context) = call.map_or(Some(own), inlined) else {
                        break;
                    };
                    let line = Line {
                        context,
                        number: level.line(),
                    };
                    let known = starts.entry(line).or_default();
                    let mut latest = known.iter_mut().rev().take(MAX_FRAMES);
                    match latest.find(|it| expansion.nodes[it.operation.node].frame == frame) {
                        Some(start) => {
                            start.is_plain &= self.graph.dominates(start.operation.node, node)
                        }
                        // rustc puts a function's unwinding on its first line, where a breakpoint means its entry.
                        None if self.is_cleanup[node]
                            && level
                                .subprogram()
                                .is_some_and(|it| it.line() == line.number) => {}
                        None => known.push(LineStart {
                            operation: Operation { node, index },
                            is_plain: level.file() == level.subprogram().and_then(Node::file),
                        }),
                    }
                    call = Some(Position {
                        line,
                        column: level.column().into(),
                    });
                }
            }
        }
        for line in with_markers {
            (starts.get_mut(&line).into_iter().flatten()).for_each(|it| it.is_plain = false);
        }
        starts.retain(|line, all| line.number != 0 && all.len() <= MAX_FRAMES);
        starts
    }

    /// A store that gives a variable its first value does not end it, since the variable had none before.
    pub fn quiet_run(&self, start: Operation, declared: &mut DeclaredLines) -> QuietRun {
        let (expansion, module) = (&self.variables.expansion, self.variables.expansion.module);
        let mut run = QuietRun {
            locations: Vec::new(),
            comes_to_join: false,
            follows_no_assignment: self.follows_no_assignment(start, declared),
        };
        let (mut node, mut index) = (start.node, start.index as usize);
        let mut first_lines = HashMap::new();
        for _ in 0..MAX_QUIET_NODES {
            let frame = expansion.nodes[node].frame;
            let body = expansion.frames[frame].body;
            for inst in expansion.nodes[node].items[index..]
                .iter()
                .filter_map(|it| it.as_inst())
            {
                run.locations
                    .extend(body[inst].location.map(|it| (node, it)));
                let target = match (body[inst].op, body.call(module, inst)) {
                    (Op::Store(_), _) => body.operands(inst).last().copied(),
                    (_, Some(call)) if call.name.starts_with(b"llvm.mem") => {
                        call.arguments.first().copied()
                    }
                    (Op::AtomicRmw { .. } | Op::CmpXchg { .. }, _) => return run,
                    _ => None,
                };
                let line = body[inst].location.map(|it| module.node(it).line());
                // The step of a `for` is on the line that declares its counter, and comes after the body.
                let first = line.map(|it| *first_lines.entry(frame).or_insert(it));
                let is_step = line < first;
                if target.is_some_and(|it| is_step || !self.is_fresh(frame, it, line, declared))
                    || run.locations.len() > MAX_QUIET_OPERATIONS
                {
                    return run;
                }
            }
            match self.nodes[node].edges[..] {
                [ref only] if self.call_in(node).is_none() => (node, index) = (only.to, 0),
                _ => break,
            }
            let is_taken = |&&from: &&NodeId| self.nodes[from].edges.iter().any(|it| it.to == node);
            if self
                .graph
                .predecessors(node)
                .iter()
                .filter(is_taken)
                .count()
                > 1
            {
                run.comes_to_join = true;
                break;
            }
        }
        run
    }

    fn follows_no_assignment(&self, start: Operation, declared: &mut DeclaredLines) -> bool {
        let expansion = &self.variables.expansion;
        let node = &expansion.nodes[start.node];
        let body = expansion.frames[node.frame].body;
        let earlier = node.items[..start.index as usize]
            .iter()
            .rev()
            .take(MAX_QUIET_OPERATIONS);
        earlier.filter_map(|it| it.as_inst()).all(|inst| {
            match (body[inst].op, body.operands(inst)) {
                (Op::Store(_), &[_, slot @ Value::Inst(id)])
                    if matches!(body[id].op, Op::Alloca { .. }) =>
                {
                    let line = body[inst]
                        .location
                        .map(|it| expansion.module.node(it).line());
                    self.is_fresh(node.frame, slot, line, declared)
                }
                _ => true,
            }
        })
    }

    /// Whether a pointer is into a temporary, or into a variable that is declared on `line`. A store without a line is of a parameter.
    fn is_fresh(
        &self,
        frame: FrameId,
        mut pointer: Value,
        line: Option<u32>,
        lines: &mut DeclaredLines,
    ) -> bool {
        let expansion = &self.variables.expansion;
        let body = expansion.frames[frame].body;
        for _ in 0..MAX_QUIET_NODES {
            match pointer.as_inst().map(|it| (it, body[it].op)) {
                Some((inst, Op::GetElementPtr { .. })) => pointer = body.operands(inst)[0],
                Some((slot, Op::Alloca { .. })) => {
                    let lines = lines
                        .0
                        .entry(expansion.frames[frame].function)
                        .or_insert_with(|| {
                            let declared = body.records().filter_map(|it| {
                                Some((
                                    body[it].single_value()?.as_inst()?,
                                    expansion.module.node(body[it].variable).line(),
                                ))
                            });
                            declared.collect()
                        });
                    return line
                        .zip(lines.get(&slot))
                        .is_none_or(|(line, &declared)| line == declared);
                }
                _ => break,
            }
        }
        false
    }

    /// The instruction that ends a node.
    pub fn last_operation(&self, node: NodeId) -> Operation {
        let count = self.variables.expansion.nodes[node].items.len() as u32;
        Operation {
            node,
            index: count.saturating_sub(1),
        }
    }

    /// The first store that has a point's location in its node.
    pub fn store_at(&self, point: &Point) -> Option<Operation> {
        let expansion = &self.variables.expansion;
        let body = expansion.frames[point.frame].body;
        let mut insts = expansion.nodes[point.node]
            .items
            .iter()
            .map(|it| it.as_inst());
        let is_it = |inst: InstId| {
            body[inst].location == point.location && matches!(body[inst].op, Op::Store(_))
        };
        let index = insts.position(|it| it.is_some_and(is_it))? as u32;
        Some(Operation {
            node: point.node,
            index,
        })
    }

    /// The `DILocation` of each frame that a backtrace would have at the end of a node, innermost first.
    pub fn backtrace(&self, node: NodeId) -> Vec<Node<'a>> {
        let (expansion, module) = (&self.variables.expansion, self.variables.expansion.module);
        let Some(point) = self.nodes[node].end.map(|it| &self.points[it]) else {
            return Vec::new();
        };
        let calls = std::iter::successors(Some((point.frame, point.location)), |&(frame, _)| {
            let (caller, call) = expansion.frames[frame].caller?;
            Some((caller, expansion.frames[caller].body[call].location))
        });
        calls
            .filter_map(|it| it.1)
            .flat_map(|it| module.node(it).inlined_frames())
            .collect()
    }
}

/// rustc stores the variables that are constants at the start of their function, wherever they are declared.
fn is_hoisted_constant(body: &Body, inst: InstId, location: Node) -> bool {
    let is_slot = |it: InstId| matches!(body[it].op, Op::Alloca { .. });
    let is_part_of_store = match (body[inst].op, body.operands(inst)) {
        (Op::Store(_), [Value::Constant(_), Value::Inst(_)]) => true,
        // The second word of a slice or a pair.
        (Op::GetElementPtr { .. }, [Value::Inst(slot), Value::Constant(_)]) => is_slot(*slot),
        _ => false,
    };
    is_part_of_store && body.block_of(inst) == body.entry_block() && is_rust(location)
}

fn is_rust(location: Node) -> bool {
    let unit = location.subprogram().and_then(|it| it.child(Field::Unit));
    unit.and_then(|it| it.unsigned(Field::Language)) == Some(DW_LANG_Rust)
}
