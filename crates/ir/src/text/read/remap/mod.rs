//! Moves what one piece of a file defines into the module, under the module's ids.

mod rewrite;

use std::mem::take;

use super::Fault;
use super::fragment::Fragment;
use crate::summary::SummaryValue;
use crate::use_list_order::UseListSubject;
use crate::{
    Access, AttrSetId, Attribute, AttributeArgument, Attributes, CallSite, CallSiteId,
    CallingConvention, ConstId, Constant, ConstantKind, GlobalId, IdMap, MdId, Module, Name, Op,
    Symbol, Type, TypeId,
};

/// For each id of the piece, the module's.
#[derive(Default)]
pub(super) struct Remap {
    pub symbols: IdMap<Symbol, Symbol>,
    pub types: IdMap<TypeId, TypeId>,
    pub globals: IdMap<GlobalId, GlobalId>,
    pub nodes: IdMap<MdId, MdId>,
    constants: IdMap<ConstId, ConstId>,
    attribute_sets: IdMap<AttrSetId, AttrSetId>,
    call_sites: IdMap<CallSiteId, CallSiteId>,
}

/// Replaces each id by what `map` has for it.
fn map<'a, I: crate::Id + 'a>(map: &IdMap<I, I>, ids: impl IntoIterator<Item = &'a mut I>) {
    ids.into_iter().for_each(|id| *id = map[*id]);
}

/// The interned tables. An entry refers only to earlier ones, so one pass in order does it.
impl Remap {
    pub fn new(module: &mut Module, fragment: &mut Fragment) -> Self {
        Self {
            symbols: module.symbols.absorb(take(&mut fragment.module.symbols)),
            ..Self::default()
        }
    }

    pub fn name(&self, name: Name) -> Name {
        match name {
            Name::Text(text) => Name::Text(self.symbols[text]),
            number @ Name::Number(_) => number,
        }
    }

    /// Needs `globals`.
    pub fn move_tables(&mut self, module: &mut Module, piece: &mut Module) {
        for mut ty in take(&mut piece.types).into_values() {
            self.ty(&mut ty);
            self.types.push(module.add_type(ty));
        }
        for mut set in take(&mut piece.attribute_sets).into_values() {
            set.iter_mut()
                .for_each(|attribute| self.attribute(attribute));
            self.attribute_sets.push(module.attribute_sets.intern(set));
        }
        for mut site in take(&mut piece.call_sites).into_values() {
            self.call_site(&mut site);
            self.call_sites.push(module.add_call_site(site));
        }
        for mut constant in take(&mut piece.constants).into_values() {
            self.constant(&mut constant);
            self.constants.push(module.constants.intern(constant));
        }
    }

    fn ty(&self, ty: &mut Type) {
        match ty {
            Type::Pointer { pointee, .. } => map(&self.types, pointee),
            Type::Array { element, .. } | Type::Vector { element, .. } => {
                map(&self.types, [element])
            }
            Type::Struct(body) => map(&self.types, &mut body.fields),
            Type::Named(name) => *name = self.name(*name),
            Type::Function(function) => map(
                &self.types,
                function.parameters.iter_mut().chain([&mut function.result]),
            ),
            Type::Target { name, types, .. } => {
                map(&self.symbols, [name]);
                map(&self.types, types);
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

    fn attribute(&self, attribute: &mut Attribute) {
        match attribute {
            Attribute::Flag(name) | Attribute::Integer(name, _) => map(&self.symbols, [name]),
            Attribute::Type(name, ty) => (*name, *ty) = (self.symbols[*name], self.types[*ty]),
            Attribute::Text(key, value) => map(&self.symbols, value.iter_mut().chain([key])),
            Attribute::Arguments(name, arguments) => {
                map(&self.symbols, [name]);
                arguments.iter_mut().for_each(|argument| match argument {
                    AttributeArgument::Words { label, words } => {
                        map(&self.symbols, words.iter_mut().chain(label))
                    }
                    AttributeArgument::Text(text) => map(&self.symbols, [text]),
                    AttributeArgument::Range(..) => {}
                });
            }
            Attribute::Group(_) => {}
        }
    }

    fn convention_and_attributes(
        &self,
        convention: &mut CallingConvention,
        attributes: &mut Attributes,
    ) {
        if let CallingConvention::Named(name, _) = convention {
            map(&self.symbols, [name]);
        }
        map(
            &self.attribute_sets,
            attributes
                .parameters
                .iter_mut()
                .chain([&mut attributes.function, &mut attributes.result]),
        );
    }

    fn call_site(&self, site: &mut CallSite) {
        map(&self.types, [&mut site.function_type]);
        self.convention_and_attributes(&mut site.convention, &mut site.attributes);
        map(
            &self.symbols,
            site.bundles.iter_mut().map(|bundle| &mut bundle.tag),
        );
    }

    fn constant(&self, constant: &mut Constant) {
        use ConstantKind::*;
        map(&self.types, [&mut constant.ty]);
        match &mut constant.kind {
            WideInteger(text) | Bytes(text) => map(&self.symbols, [text]),
            Aggregate(members) | PtrAuth(members) => map(&self.constants, members),
            Splat(element) => map(&self.constants, [element]),
            Global(global) | DsoLocalEquivalent(global) | NoCfi(global) => {
                map(&self.globals, [global])
            }
            BlockAddress { function, label } => {
                (*function, *label) = (self.globals[*function], self.name(*label))
            }
            Expression(expression) => {
                self.op(&mut expression.op);
                map(&self.constants, &mut expression.operands);
            }
            InlineAsm(asm) => map(&self.symbols, [&mut asm.text, &mut asm.constraints]),
            Integer(_) | Float { .. } | Null | NoneToken | Undef | Poison | Zero => {}
        }
    }

    #[inline]
    fn op(&self, op: &mut Op) {
        match op {
            Op::Call(site) | Op::Invoke(site) | Op::CallBr(site) => map(&self.call_sites, [site]),
            Op::Alloca { allocated: ty, .. } | Op::GetElementPtr { source: ty } => {
                map(&self.types, [ty])
            }
            Op::Load(access)
            | Op::Store(access)
            | Op::Fence(access)
            | Op::CmpXchg { access, .. }
            | Op::AtomicRmw { access, .. } => {
                let Access { sync_scope, .. } = access;
                map(&self.symbols, sync_scope);
            }
            _ => {}
        }
    }
}

/// The definitions.
impl Remap {
    pub fn move_definitions(&self, module: &mut Module, piece: &mut Module) -> Result<(), Fault> {
        self.move_header(module, piece)?;
        for mut comdat in take(&mut piece.comdats) {
            map(&self.symbols, [&mut comdat.name]);
            module.comdats.push(comdat);
        }
        module
            .globals
            .as_vec_mut()
            .append(piece.globals.as_vec_mut());
        for (&number, &set) in &piece.attribute_groups {
            module
                .attribute_groups
                .insert(number, self.attribute_sets[set]);
        }
        for mut order in take(&mut piece.use_list_orders) {
            match &mut order.subject {
                UseListSubject::Constant(constant) => map(&self.constants, [constant]),
                UseListSubject::Block { function, label } => {
                    (*function, *label) = (self.globals[*function], self.name(*label))
                }
            }
            module.use_list_orders.push(order);
        }
        module.named_metadata.append(&mut piece.named_metadata);
        module
            .metadata
            .append(take(&mut piece.metadata), &self.nodes);
        piece
            .summary
            .iter_mut()
            .for_each(|entry| self.summary(&mut entry.value));
        module.summary.append(&mut piece.summary);
        Ok(())
    }

    fn move_header(&self, module: &mut Module, piece: &mut Module) -> Result<(), Fault> {
        let symbol = |symbol: Option<Symbol>| symbol.map(|symbol| self.symbols[symbol]);
        module.identifier = symbol(piece.identifier).or(module.identifier);
        module.source_filename = symbol(piece.source_filename).or(module.source_filename);
        module.target_triple = symbol(piece.target_triple).or(module.target_triple);
        module.comment = module.comment.take().or(piece.comment.take());
        module
            .assembly
            .extend(piece.assembly.iter().map(|&line| self.symbols[line]));
        if let Some(text) = symbol(piece.data_layout.text()) {
            let text = module.text(text).to_vec();
            module
                .set_data_layout(&text)
                .expect("the piece accepted it");
        }
        for ty in take(&mut piece.named_structs) {
            let mut body = piece.struct_bodies.remove(&ty).flatten();
            map(
                &self.types,
                body.iter_mut().flat_map(|body| &mut body.fields),
            );
            module.named_structs.push(self.types[ty]);
            if module.struct_bodies.insert(self.types[ty], body).is_some() {
                // Only across pieces, and reading the file whole then gives the position.
                return Err(Fault::new(0, "a type is defined twice"));
            }
        }
        Ok(())
    }

    fn summary(&self, value: &mut SummaryValue) {
        match value {
            SummaryValue::Word(text) | SummaryValue::Text(text) => map(&self.symbols, [text]),
            SummaryValue::Reference(access, _) => map(&self.symbols, access),
            SummaryValue::Labelled(label, value) => {
                map(&self.symbols, [label]);
                self.summary(value);
            }
            SummaryValue::List(values) | SummaryValue::Range(values) => {
                values.iter_mut().for_each(|value| self.summary(value))
            }
        }
    }
}
