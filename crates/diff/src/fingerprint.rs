//! Tells quickly whether a function is the same in two modules.
//!
//! A fingerprint covers the instructions, their operands and locations, and the records. It leaves
//! out flags, types and attributes, since changing only those changes nothing that a debugger shows.

use dbgkeep_ir::text::show;
use dbgkeep_ir::{Body, ConstId, ConstantKind, GlobalId, Id, Item, MdId, Module, Op, Value};
use hashbrown::HashMap;

use crate::source::{Key, digest};

/// A location with more scopes and inlined calls around it is told apart by the innermost so many.
const MOST_LEVELS: usize = 64;

/// One for each function of a module.
pub struct Fingerprints(HashMap<GlobalId, Key>);

impl Fingerprints {
    pub fn new(module: &Module) -> Self {
        let mut digests = Digests {
            module,
            nodes: vec![None; module.metadata.ids().len()],
            constants: HashMap::new(),
        };
        let definitions = module.definitions();
        Self(
            definitions
                .map(|(id, body)| (id, digests.body(body)))
                .collect(),
        )
    }

    pub(crate) fn of(&self, function: GlobalId) -> Option<Key> {
        self.0.get(&function).copied()
    }
}

struct Digests<'m> {
    module: &'m Module,
    nodes: Vec<Option<Key>>,
    constants: HashMap<ConstId, Key>,
}

impl Digests<'_> {
    fn body(&mut self, body: &Body) -> Key {
        let items = body.blocks().flat_map(|block| body.items_in(block));
        items.fold(digest(body.arguments().len()), |earlier, item| {
            let own = match item {
                Item::Inst(id) => {
                    let inst = &body[id];
                    let predicate = matches!(inst.op, Op::ICmp(_) | Op::FCmp(_)).then_some(inst.op);
                    let operands = self.values(body.operands(id).iter().copied());
                    digest((
                        inst.op.keyword(),
                        predicate,
                        operands,
                        self.node(inst.location, 0),
                    ))
                }
                Item::Record(id) => {
                    let record = &body[id];
                    let address = record.assignment.as_ref().map(|it| it.address_expression);
                    let nodes = [
                        Some(record.variable),
                        record.expression,
                        record.location,
                        address,
                    ];
                    digest((
                        record.kind,
                        self.values(record.operands()),
                        nodes.map(|it| self.node(it, 0)),
                    ))
                }
            };
            digest((earlier, own))
        })
    }

    /// Instructions and blocks are numbered in the order in which they were read.
    fn values(&mut self, values: impl Iterator<Item = Value>) -> Key {
        let module = self.module;
        values.fold(0, |earlier, value| match value {
            Value::Constant(id) => {
                let own =
                    *self
                        .constants
                        .entry(id)
                        .or_insert_with(|| match module.constant(id).kind {
                            ConstantKind::Integer(bits) => digest(bits),
                            _ => digest(show::constant(module, id)),
                        });
                digest((earlier, own))
            }
            Value::Metadata(_) => digest(earlier),
            local => digest((earlier, local)),
        })
    }

    fn node(&mut self, id: Option<MdId>, level: usize) -> Key {
        let Some(id) = id.filter(|_| level < MOST_LEVELS) else {
            return 0;
        };
        self.nodes[id.index()].unwrap_or_else(|| {
            let node = self.module.node(id);
            let outer = [
                node.scope().map(|it| it.id()),
                node.as_location().and_then(|it| it.inlined_at),
            ];
            let outer = outer.map(|it| self.node(it, level + 1));
            let own = digest((
                node.name(),
                node.line(),
                node.column(),
                node.as_expression(),
                outer,
            ));
            *self.nodes[id.index()].insert(own)
        })
    }
}
