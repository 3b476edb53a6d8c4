//! Gives what comes from one module the ids that it has in another.
//!
//! This is the one list of where ids occur. The reader uses it to join the pieces of a file, and
//! `import` to copy functions between modules.

use crate::{
    Access, Attachment, AttrSetId, Attribute, AttributeArgument, Attributes, Body, CallSite,
    CallSiteId, CallingConvention, ConstId, Constant, ConstantKind, Global, GlobalId, GlobalKind,
    Location, MdId, Name, Op, Operand, Record, Symbol, Type, TypeId, Value,
};

/// Knows the new id for each old one of a kind.
pub(crate) trait NewId<I> {
    fn new_id(&mut self, old: I) -> I;
}

pub(crate) trait Renumber:
    NewId<Symbol>
    + NewId<TypeId>
    + NewId<GlobalId>
    + NewId<MdId>
    + NewId<ConstId>
    + NewId<AttrSetId>
    + NewId<CallSiteId>
{
    #[inline]
    fn ids<'a, I: Copy + 'a>(&mut self, ids: impl IntoIterator<Item = &'a mut I>)
    where
        Self: NewId<I>,
    {
        ids.into_iter().for_each(|id| *id = self.new_id(*id));
    }

    fn name(&mut self, name: &mut Name) {
        if let Name::Text(text) = name {
            self.ids([text]);
        }
    }

    fn ty(&mut self, ty: &mut Type) {
        match ty {
            Type::Pointer { pointee, .. } => self.ids(pointee),
            Type::Array { element, .. } | Type::Vector { element, .. } => self.ids([element]),
            Type::Struct(body) => self.ids(&mut body.fields),
            Type::Named(name) => self.name(name),
            Type::Function(function) => {
                self.ids(function.parameters.iter_mut().chain([&mut function.result]))
            }
            Type::Target { name, types, .. } => {
                self.ids([name]);
                self.ids(types);
            }
            Type::Void
            | Type::Label
            | Type::Metadata
            | Type::Token
            | Type::X86Mmx
            | Type::X86Amx => {}
            Type::Integer { .. } | Type::Float(_) => {}
        }
    }

    fn attribute(&mut self, attribute: &mut Attribute) {
        match attribute {
            Attribute::Flag(name) | Attribute::Integer(name, _) => self.ids([name]),
            Attribute::Type(name, ty) => {
                self.ids([name]);
                self.ids([ty]);
            }
            Attribute::Text(key, value) => self.ids(value.iter_mut().chain([key])),
            Attribute::Arguments(name, arguments) => {
                self.ids([name]);
                arguments.iter_mut().for_each(|argument| match argument {
                    AttributeArgument::Words { label, words } => {
                        self.ids(words.iter_mut().chain(label))
                    }
                    AttributeArgument::Text(text) => self.ids([text]),
                    AttributeArgument::Range(..) => {}
                });
            }
            Attribute::Group(_) => {}
        }
    }

    fn convention_and_attributes(
        &mut self,
        convention: &mut CallingConvention,
        attributes: &mut Attributes,
    ) {
        if let CallingConvention::Named(name, _) = convention {
            self.ids([name]);
        }
        self.ids(&mut attributes.parameters);
        self.ids([&mut attributes.function, &mut attributes.result]);
    }

    fn call_site(&mut self, site: &mut CallSite) {
        self.ids([&mut site.function_type]);
        self.convention_and_attributes(&mut site.convention, &mut site.attributes);
        self.ids(site.bundles.iter_mut().map(|bundle| &mut bundle.tag));
    }

    fn constant(&mut self, constant: &mut Constant) {
        use ConstantKind::*;
        self.ids([&mut constant.ty]);
        match &mut constant.kind {
            WideInteger(text) | Bytes(text) => self.ids([text]),
            Aggregate(members) | PtrAuth(members) => self.ids(members),
            Splat(element) => self.ids([element]),
            Global(global) | DsoLocalEquivalent(global) | NoCfi(global) => self.ids([global]),
            BlockAddress { function, label } => {
                self.ids([function]);
                self.name(label);
            }
            Expression(expression) => {
                self.op(&mut expression.op);
                self.ids(&mut expression.operands);
            }
            InlineAsm(asm) => self.ids([&mut asm.text, &mut asm.constraints]),
            Integer(_) | Float { .. } | Null | NoneToken | Undef | Poison | Zero => {}
        }
    }

    #[inline]
    fn op(&mut self, op: &mut Op) {
        match op {
            Op::Call(site) | Op::Invoke(site) | Op::CallBr(site) => self.ids([site]),
            Op::Alloca { allocated: ty, .. } | Op::GetElementPtr { source: ty } => self.ids([ty]),
            Op::Load(access)
            | Op::Store(access)
            | Op::Fence(access)
            | Op::CmpXchg { access, .. }
            | Op::AtomicRmw { access, .. } => {
                let Access { sync_scope, .. } = access;
                self.ids(sync_scope);
            }
            _ => {}
        }
    }

    fn attachments(&mut self, attachments: &mut [Attachment]) {
        for attachment in attachments {
            self.ids([&mut attachment.kind]);
            self.ids([&mut attachment.node]);
        }
    }

    #[inline]
    fn value(&mut self, value: &mut Value) {
        match value {
            Value::Constant(constant) => self.ids([constant]),
            Value::Metadata(node) => self.ids([node]),
            Value::Inst(_) | Value::Argument(_) | Value::Block(_) => {}
        }
    }

    /// All but its name.
    fn global(&mut self, global: &mut Global) {
        self.ids([&mut global.value_type]);
        self.ids(&mut global.section);
        self.ids(&mut global.partition);
        self.ids(&mut global.comdat);
        self.attachments(&mut global.attachments);
        match &mut global.kind {
            GlobalKind::Function(function) => {
                self.convention_and_attributes(&mut function.convention, &mut function.attributes);
                self.ids(&mut function.garbage_collector);
                self.ids(&mut function.prefix);
                self.ids(&mut function.prologue);
                self.ids(&mut function.personality);
                function.body.iter_mut().for_each(|body| self.body(body));
            }
            GlobalKind::Variable(variable) => {
                self.ids(&mut variable.initializer);
                self.ids(&mut variable.code_model);
                self.ids([&mut variable.attributes]);
            }
            GlobalKind::Alias { aliasee: target } | GlobalKind::IFunc { resolver: target } => {
                self.ids([target])
            }
        }
    }

    fn body(&mut self, body: &mut Body) {
        self.ids((body.arguments.values_mut().iter_mut()).map(|argument| &mut argument.ty));
        for inst in body.insts.values_mut() {
            self.op(&mut inst.op);
            self.ids([&mut inst.ty]);
            self.ids(&mut inst.location);
        }
        body.operands.iter_mut().for_each(|value| self.value(value));
        self.attachments(&mut body.attachments);
        (body.records.values_mut().iter_mut()).for_each(|(record, _)| self.record(record));
        (body.use_list_orders.iter_mut()).for_each(|order| self.value(&mut order.value));
        body.labels.iter_mut().for_each(|it| self.name(&mut it.1));
    }

    fn record(&mut self, record: &mut Record) {
        record.operands_mut().for_each(|value| self.value(value));
        self.ids([&mut record.variable]);
        self.ids(&mut record.expression);
        self.ids(&mut record.location);
        if let Some(assignment) = &mut record.assignment {
            self.ids([&mut assignment.id, &mut assignment.address_expression]);
        }
        if let Some(extras) = &mut record.extras {
            self.ids([&mut extras.attributes]);
            self.attachments(&mut extras.attachments);
        }
    }

    #[inline]
    fn location(&mut self, location: &mut Location) {
        self.ids([&mut location.scope]);
        self.ids(&mut location.inlined_at);
    }

    /// `None` for one that holds no id.
    #[inline]
    fn operand(&mut self, operand: Operand) -> Option<Operand> {
        Some(match operand {
            Operand::Node(node) => Operand::Node(self.new_id(node)),
            Operand::Text(text) => Operand::Text(self.new_id(text)),
            Operand::Unknown(text) => Operand::Unknown(self.new_id(text)),
            Operand::Constant(constant) => Operand::Constant(self.new_id(constant)),
            Operand::Null | Operand::Unsigned(_) | Operand::Negative(_) => return None,
        })
    }
}
