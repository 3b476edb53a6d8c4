//! Turns a function of the IR into a [`Routine`].

use std::rc::Rc;

use dbgkeep_diff::compute::{Val, width};
use dbgkeep_ir::{
    Attribute, BlockId, Body, ConstantKind, Flags, GlobalId, Id, InstId, Item, Module, Op, Record,
    RecordKind, Type, Value,
};
use hashbrown::{HashMap, HashSet};

use super::lines::{Place, starts_in};
use super::routine::{Action, Call, Callee, Declared, Edge, Home, Operand, Routine, Slot, Step};
use super::unit::Unit;
use crate::code::is_modelled;

struct Lowering<'a> {
    unit: &'a Unit,
    module: &'a Module,
    body: &'a Body,
    slots: HashMap<InstId, Slot>,
    slot_count: usize,
    used: HashSet<InstId>,
    variables: Vec<Declared>,
    by_variable: HashMap<(dbgkeep_ir::MdId, Option<dbgkeep_ir::MdId>), usize>,
}

/// `None` for a declaration.
pub fn lower(unit: &Rc<Unit>, function: GlobalId, watched: &[Place]) -> Option<Routine> {
    let module = &*unit.module;
    let body = module.body(function)?;
    let mut lowering = Lowering::new(unit, body);
    let mut starts: HashMap<InstId, Vec<Action>> = HashMap::new();
    for (place, line) in watched.iter().enumerate() {
        for (inst, level) in starts_in(module, body, line) {
            (starts.entry(inst).or_default()).insert(0, Action::Line { place, level });
        }
    }
    let (mut steps, mut first_steps) = (Vec::new(), vec![0; body.block_capacity()]);
    for block in body.blocks() {
        first_steps[block.index()] = steps.len();
        for item in body.items_in(block) {
            let inst = match item {
                Item::Inst(inst) if body[inst].op != Op::Phi => inst,
                Item::Record(record) => {
                    steps.extend(lowering.record(&body[record]));
                    continue;
                }
                _ => continue,
            };
            let lines = starts.remove(&inst).into_iter().flatten();
            let action = lowering.action(block, inst).unwrap_or(Action::Unsupported);
            steps.extend(lines.chain([action]).map(|action| Step {
                action,
                result: lowering.slot_of(inst),
                word_bits: word_bits(module, body, inst),
                location: body[inst].location,
            }));
        }
    }
    for edge in steps.iter_mut().flat_map(|it| edges_of(&mut it.action)) {
        edge.to = first_steps[edge.to];
    }
    let attributes = &module.global(function).as_function()?.attributes;
    let copy = |index| match module.find_attribute(attributes.parameter(index), "byval")? {
        Attribute::Type(_, ty) => Some((index, module.layout_of(*ty)?.alloc_bytes)),
        _ => None,
    };
    Some(Routine {
        unit: Rc::clone(unit),
        function,
        steps,
        slot_count: lowering.slot_count,
        copies: (0..body.arguments().len()).filter_map(copy).collect(),
        variables: lowering.variables,
    })
}

fn word_bits(module: &Module, body: &Body, inst: InstId) -> Option<[u8; 2]> {
    let bits = |ty| Some(width(module, ty).filter(|&it| it <= 64)? as u8);
    let first = || bits(body.type_of(module, *body.operands(inst).first()?));
    match body[inst].op {
        Op::Load(_) => bits(body[inst].ty).map(|it| [it; 2]),
        Op::Store(_) | Op::Br | Op::Switch => first().map(|it| [it; 2]),
        _ => Some([first()?, bits(body[inst].ty)?]),
    }
}

fn edges_of(action: &mut Action) -> &mut [Edge] {
    match action {
        Action::Jump(edge) => std::slice::from_mut(edge),
        Action::Choose { edges, .. } | Action::Dispatch { edges, .. } => edges,
        Action::Call(call) => call.edges.as_mut().map_or(&mut [], |it| it),
        _ => &mut [],
    }
}

impl<'a> Lowering<'a> {
    fn new(unit: &'a Unit, body: &'a Body) -> Self {
        let module = &*unit.module;
        // The slot after the arguments takes the results that are void.
        let first = body.arguments().len() + 1;
        let valued = body
            .insts()
            .filter(|&it| *module.ty(body[it].ty) != Type::Void);
        let slots: HashMap<_, _> = valued.zip(first..).collect();
        let operands = body.insts().flat_map(|it| body.operands(it));
        Self {
            unit,
            module,
            body,
            slot_count: first + slots.len(),
            slots,
            used: operands.filter_map(|it| it.as_inst()).collect(),
            variables: Vec::new(),
            by_variable: HashMap::new(),
        }
    }

    fn slot_of(&self, inst: InstId) -> Slot {
        (self.slots.get(&inst).copied()).unwrap_or(self.body.arguments().len())
    }

    fn operand(&self, value: Value) -> Operand {
        match (value, self.module.constant_kind(value)) {
            (Value::Inst(inst), _) => Operand::Slot(self.slot_of(inst)),
            (Value::Argument(argument), _) => Operand::Slot(argument.index()),
            (_, Some(ConstantKind::Integer(bits))) => Operand::Value(Val::of(*bits)),
            (_, Some(ConstantKind::Null)) => Operand::Value(Val::of(0)),
            (Value::Constant(constant), _) => Operand::Constant(constant),
            _ => Operand::Value(Val::Unknown),
        }
    }

    fn typed(&self, values: &[Value]) -> Vec<(dbgkeep_ir::TypeId, Operand)> {
        let typed = |&it: &Value| (self.body.type_of(self.module, it), self.operand(it));
        values.iter().map(typed).collect()
    }

    /// Its target is the block's index, until all steps are known.
    fn edge(&self, from: BlockId, target: Value) -> Option<Edge> {
        let (body, to) = (self.body, target.as_block()?);
        let phis = body.insts_in(to).take_while(|&it| body[it].op == Op::Phi);
        let inputs = phis.filter_map(|phi| {
            let (value, _) = body.incoming(phi).find(|it| it.1 == from)?;
            Some((self.slot_of(phi), self.operand(value)))
        });
        Some(Edge {
            to: to.index(),
            phis: inputs.collect(),
        })
    }

    fn action(&self, block: BlockId, inst: InstId) -> Option<Action> {
        let (module, body) = (self.module, self.body);
        let (op, ty, operands) = (body[inst].op, body[inst].ty, body.operands(inst));
        let operand = |index: usize| Some(self.operand(*operands.get(index)?));
        let edges = |targets: &mut dyn Iterator<Item = &Value>| {
            targets
                .map(|&it| self.edge(block, it))
                .collect::<Option<Vec<_>>>()
        };
        Some(match op {
            Op::Alloca { allocated, align } => {
                let layout = module.layout_of(allocated)?;
                Action::Allocate {
                    bytes: layout.alloc_bytes,
                    align_bytes: align.unwrap_or(layout.align).bytes(),
                    count: operand(0),
                }
            }
            Op::Load(access) => Action::Load {
                pointer: operand(0)?,
                ty,
                is_shared: access.ordering.is_some() || body[inst].flags.contains(Flags::VOLATILE),
            },
            Op::Store(_) => Action::Store {
                value: operand(0)?,
                pointer: operand(1)?,
                ty: body.type_of(module, operands[0]),
            },
            Op::GetElementPtr { .. } if let Some(offset) = body.gep_offset(module, inst) => {
                let scaled = offset.scaled.iter().map(|&(index, stride)| {
                    let bits = width(module, body.type_of(module, index))?;
                    Some((self.operand(index), bits, stride))
                });
                Action::Offset {
                    base: operand(0)?,
                    bytes: offset.constant_bytes,
                    scaled: scaled.collect::<Option<_>>()?,
                }
            }
            Op::AtomicRmw { .. } | Op::CmpXchg { .. } => Action::Update {
                op,
                ty: body.type_of(module, *operands.get(1)?),
                operands: operands.iter().map(|&it| self.operand(it)).collect(),
            },
            Op::Br if operands.len() == 1 => Action::Jump(self.edge(block, operands[0])?),
            Op::Br => Action::Choose {
                value: operand(0)?,
                cases: vec![(0, 1)],
                edges: edges(&mut operands[1..].iter())?,
            },
            Op::Switch => {
                let values = operands.iter().skip(2).step_by(2);
                let mut cases: Vec<_> = (values.zip(1..))
                    .map(|(&value, edge)| Some((module.as_unsigned(value)?, edge)))
                    .collect::<Option<_>>()?;
                cases.sort_unstable();
                Action::Choose {
                    value: operand(0)?,
                    cases,
                    edges: edges(&mut operands.iter().skip(1).step_by(2))?,
                }
            }
            Op::IndirectBr => {
                let labels = operands[1..].iter().filter_map(|it| it.as_block());
                let mut cases: Vec<_> = labels.map(label_value).zip(0..).collect();
                cases.sort_unstable();
                Action::Dispatch {
                    label: operand(0)?,
                    cases,
                    edges: edges(&mut operands[1..].iter())?,
                }
            }
            Op::Call(site) | Op::Invoke(site) => return self.call(block, inst, site),
            Op::Ret => Action::Return(operand(0)),
            Op::Resume => Action::Resume,
            Op::Unreachable => Action::Unreachable,
            Op::Fence(_) | Op::LandingPad => Action::Opaque,
            Op::VaArg | Op::CatchPad | Op::CleanupPad => return None,
            _ if op.is_terminator() => return None,
            _ => Action::Compute {
                op,
                // A build without optimisation wraps where the IR would give poison.
                flags: body[inst].flags & Flags::FAST,
                ty,
                operands: self.typed(operands),
            },
        })
    }

    fn call(&self, block: BlockId, inst: InstId, site: dbgkeep_ir::CallSiteId) -> Option<Action> {
        let (module, call) = (self.module, self.body.call(self.module, inst)?);
        let direct = module
            .as_global(call.callee)
            .map(|it| self.unit.resolve(it));
        let callee = match (direct, module.constant_kind(call.callee)) {
            (Some(function), _) => {
                let name = self.unit.name_of(function);
                match name.strip_prefix("llvm.") {
                    Some(intrinsic) if intrinsic.starts_with("lifetime.") => {
                        let object = self.operand(*call.arguments.last()?);
                        return Some(Action::Lifetime {
                            object,
                            starts: intrinsic.contains("start"),
                        });
                    }
                    Some(intrinsic) => Callee::Builtin(intrinsic.to_owned()),
                    // The machine's calls of these are no landmarks, whoever defines them.
                    None if is_modelled(name) && module.body(function).is_none() => {
                        Callee::Builtin(name.to_owned())
                    }
                    None => Callee::Direct(function),
                }
            }
            (_, Some(ConstantKind::InlineAsm(assembly))) => {
                let text = module.text(assembly.text).trim_ascii();
                let constraints = module.text(assembly.constraints);
                let is_comment =
                    text.is_empty() || text.starts_with(b"#") || text.starts_with(b"/*");
                let touches_memory =
                    constraints.contains(&b'*') || constraints.ends_with(b"{memory}");
                Callee::Builtin(match () {
                    _ if is_comment && constraints.starts_with(b"=r,0") => "expect".to_owned(),
                    _ if is_comment || !touches_memory => "assembly".to_owned(),
                    _ => return None,
                })
            }
            _ => Callee::Indirect(self.operand(call.callee)),
        };
        let edges = match *call.targets {
            [normal, unwinding] => Some([self.edge(block, normal)?, self.edge(block, unwinding)?]),
            _ => None,
        };
        Some(Action::Call(Box::new(Call {
            callee,
            site,
            arguments: self.typed(call.arguments),
            ty: self.body[inst].ty,
            is_result_used: self.used.contains(&inst),
            edges,
        })))
    }

    fn record(&mut self, record: &Record) -> Option<Step> {
        let (expression, location) = (record.expression?, self.module.node(record.location?));
        let value =
            (record.single_value()).map_or(Operand::Value(Val::Unknown), |it| self.operand(it));
        let key = (record.variable, location.as_location()?.inlined_at);
        let index = *self.by_variable.entry(key).or_insert_with(|| {
            self.variables.push(Declared {
                variable: key.0,
                inlined_at: key.1,
                homes: Vec::new(),
            });
            self.variables.len() - 1
        });
        let homes = &mut self.variables[index].homes;
        if record.kind == RecordKind::Declare {
            homes.push(Home::Memory {
                address: value,
                expression,
            });
            return None;
        }
        let fragment = |it| {
            self.module
                .node(it)
                .as_expression()
                .and_then(|it| it.fragment())
        };
        let is_same_part = |home: &Home| matches!(home, Home::Value { expressions, .. } if fragment(expressions[0]) == fragment(expression));
        let position = homes.iter().position(is_same_part).unwrap_or_else(|| {
            homes.push(Home::Value {
                slot: self.slot_count,
                expressions: Vec::new(),
            });
            self.slot_count += 2;
            homes.len() - 1
        });
        let Home::Value { slot, expressions } = &mut homes[position] else {
            return None;
        };
        expressions.push(expression);
        Some(Step {
            action: Action::Describe {
                value,
                expression: expressions.len() - 1,
            },
            result: *slot,
            word_bits: None,
            location: None,
        })
    }
}

/// What stands for the address of a label.
pub fn label_value(block: BlockId) -> u128 {
    0xdb9d << 48 | block.index() as u128
}
