//! Moves what one piece of a file defines into the module, under the module's ids.

mod rewrite;

use std::mem::take;

use self::rewrite::Rewriter;
use super::Fault;
use super::fragment::Fragment;
use crate::renumber::Renumber;
use crate::summary::SummaryValue;
use crate::use_list_order::UseListSubject;
use crate::{AttrSetId, CallSiteId, ConstId, GlobalId, IdMap, MdId, Module, Name, Symbol, TypeId};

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
            Rewriter::of_tables(self).ty(&mut ty);
            self.types.push(module.add_type(ty));
        }
        for mut set in take(&mut piece.attribute_sets).into_values() {
            (set.iter_mut()).for_each(|attribute| Rewriter::of_tables(self).attribute(attribute));
            self.attribute_sets.push(module.attribute_sets.intern(set));
        }
        for mut site in take(&mut piece.call_sites).into_values() {
            Rewriter::of_tables(self).call_site(&mut site);
            self.call_sites.push(module.add_call_site(site));
        }
        for mut constant in take(&mut piece.constants).into_values() {
            Rewriter::of_tables(self).constant(&mut constant);
            self.constants.push(module.constants.intern(constant));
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
