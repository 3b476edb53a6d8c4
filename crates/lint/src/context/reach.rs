//! Which nodes LLVM's verifier looks at.
//!
//! A fault in any other node is no error. That includes nodes which are in use: LLVM does not
//! enter a label record, or the type of a global that no compile unit lists.
//! The walk has LLVM's order, because the first way to a node decides whether it may hold locations.

use dbgkeep_ir::{
    Body, Field, GlobalId, GlobalKind, IdMap, InstId, Item, MdId, Module, NodeKind, Record,
    RecordKind, Symbol,
};

pub(crate) struct Reach {
    marks: IdMap<MdId, Mark>,
    /// Each node that holds a location where none may be, with that location.
    pub misplaced_locations: Vec<(MdId, MdId)>,
    pub compile_units: Vec<MdId>,
    /// The expressions that are verified outside records.
    pub expressions: Vec<MdId>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mark {
    Unseen,
    /// Verified, but not what it refers to.
    Shallow,
    Entered,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Locations {
    Allowed,
    Forbidden,
}

impl Reach {
    pub fn new(module: &Module, verifies_records: bool) -> Self {
        let mut walk = Walk {
            module,
            reach: Reach {
                marks: IdMap::filled(module.metadata.ids().len(), Mark::Unseen),
                misplaced_locations: Vec::new(),

                compile_units: Vec::new(),
                expressions: Vec::new(),
            },
            verifies_records,
            pending: Vec::new(),
            loop_kind: module.find_symbol(b"llvm.loop"),
        };
        module.globals().for_each(|(id, _)| walk.global(id));
        for &node in module.named_metadata.iter().flat_map(|list| &list.nodes) {
            walk.enter(node, Locations::Allowed);
        }
        walk.reach
    }

    #[inline]
    pub fn is_verified(&self, id: MdId) -> bool {
        self.marks[id] != Mark::Unseen
    }
}

struct Walk<'m> {
    module: &'m Module,
    reach: Reach,
    verifies_records: bool,
    pending: Vec<MdId>,
    loop_kind: Option<Symbol>,
}

impl Walk<'_> {
    fn global(&mut self, id: GlobalId) {
        let (global, body) = (self.module.global(id), self.module.body(id));
        for attached in &global.attachments {
            let is_debug = attached.kind == Symbol::DBG;
            match global.kind {
                GlobalKind::Function(_) if is_debug || body.is_none() => {
                    self.enter(attached.node, Locations::Allowed)
                }
                GlobalKind::Variable(_) if is_debug => self.global_expression(attached.node),
                GlobalKind::Variable(_) => {}
                _ => self.enter(attached.node, Locations::Forbidden),
            }
        }
        let Some(body) = body else { return };
        for block in body.blocks() {
            for item in body.items_in(block) {
                match item {
                    Item::Inst(inst) => self.inst(body, inst),
                    Item::Record(record) if self.verifies_records => self.record(&body[record]),
                    Item::Record(_) => {}
                }
            }
        }
    }

    fn global_expression(&mut self, id: MdId) {
        let node = self.module.node(id);
        if node.kind() == NodeKind::GlobalVariableExpression {
            let parts = [Field::Var, Field::Expr].map(|field| node.field(field).as_node());
            self.reach.expressions.extend(parts[1]);
            for id in parts.into_iter().flatten().chain([id]) {
                if self.reach.marks[id] == Mark::Unseen {
                    self.reach.marks[id] = Mark::Shallow;
                }
            }
        }
    }

    #[inline]
    fn inst(&mut self, body: &Body, inst: InstId) {
        if body[inst].op.call_site().is_some() {
            let operands = body.operands(inst).iter();
            for node in operands.filter_map(|operand| operand.as_metadata()) {
                self.enter(node, Locations::Forbidden);
            }
        }
        if let Some(location) = body[inst].location {
            self.enter(location, Locations::Allowed);
        }
        for attached in body.attachments(inst) {
            // LLVM does not look into any other node that stands there.
            if attached.kind == Symbol::ASSIGN_ID
                && self.module.metadata.kind(attached.node) != NodeKind::AssignId
            {
                continue;
            }
            if Some(attached.kind) == self.loop_kind {
                self.enter(attached.node, Locations::Allowed);
            } else {
                self.enter(attached.node, Locations::Forbidden);
            }
        }
    }

    /// A record's expressions are checked at the record, where the variable can be named.
    #[inline]
    fn record(&mut self, record: &Record) {
        if record.kind != RecordKind::Label {
            self.enter(record.variable, Locations::Forbidden);
            if let Some(location) = record.location {
                self.enter(location, Locations::Allowed);
            }
        }
        if let Some(assignment) = &record.assignment {
            self.enter(assignment.id, Locations::Forbidden);
        }
    }

    #[inline]
    fn enter(&mut self, root: MdId, locations: Locations) {
        if self.reach.marks[root] != Mark::Entered {
            self.enter_new(root, locations);
        }
    }

    fn enter_new(&mut self, root: MdId, locations: Locations) {
        let metadata = &self.module.metadata;
        self.reach.marks[root] = Mark::Entered;
        self.pending.push(root);
        while let Some(id) = self.pending.pop() {
            match metadata.kind(id) {
                NodeKind::CompileUnit => self.reach.compile_units.push(id),
                NodeKind::Expression => self.reach.expressions.push(id),
                _ => {}
            }
            let mut visit = |child: MdId| {
                if locations == Locations::Forbidden && metadata.kind(child) == NodeKind::Location {
                    self.reach.misplaced_locations.push((id, child));
                }
                if std::mem::replace(&mut self.reach.marks[child], Mark::Entered) != Mark::Entered {
                    self.pending.push(child);
                }
            };
            // Most nodes are locations.
            match metadata.location(id) {
                Some(location) => {
                    visit(location.scope);
                    location.inlined_at.into_iter().for_each(visit);
                }
                None => metadata.references(id).for_each(visit),
            }
        }
    }
}
