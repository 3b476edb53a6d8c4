//! Restates a type as the debug info of LLVM's IR, as far as printing a value needs it.
//!
//! A unit's IR only declares the C++ classes that another unit describes.

use dbgkeep_ir::debug::vocabulary::{DIFlagBitField, DIFlagFwdDecl};
use dbgkeep_ir::{Field, MdId, Module, NodeKind, Operand};
use hashbrown::HashMap;

use super::{MAX_DEPTH, Member, Type};
use crate::entry::EntryId;

struct Writer<'m> {
    module: &'m mut Module,
    done: HashMap<EntryId, MdId>,
}

impl Type<'_> {
    /// Pointers are followed a few levels deep, and lead to `void` beyond.
    pub fn add_to(self, module: &mut Module) -> Option<MdId> {
        Writer {
            module,
            done: HashMap::new(),
        }
        .add(self, 0)
    }
}

impl Writer<'_> {
    fn add(&mut self, ty: Type, depth: usize) -> Option<MdId> {
        let ty = ty.defined().filter(|_| depth < MAX_DEPTH)?;
        if let Some(&known) = self.done.get(&ty.id()) {
            return Some(known);
        }
        let (entry, name) = (ty.entry, ty.entry.name().unwrap_or_default());
        let mut fields = vec![
            (Field::Tag, Operand::Unsigned(entry.tag().0.into())),
            (Field::Name, self.text(&name)),
            (
                Field::Size,
                Operand::Unsigned(ty.size_bytes().unwrap_or(0).saturating_mul(8)),
            ),
        ];
        let base = Type::of(entry)
            .and_then(|it| self.add(it, depth + if ty.is_pointer() { MAX_DEPTH / 3 } else { 1 }));
        let kind = match entry.tag() {
            gimli::DW_TAG_base_type => {
                fields.push((Field::Encoding, Operand::Unsigned(ty.encoding()?.0.into())));
                NodeKind::BasicType
            }
            _ if ty.is_pointer() => {
                fields.push((Field::BaseType, base.into()));
                NodeKind::DerivedType
            }
            gimli::DW_TAG_subroutine_type => return None,
            _ => {
                let flags = if entry.has(gimli::DW_AT_declaration) {
                    DIFlagFwdDecl
                } else {
                    0
                };
                let arguments = entry
                    .children()
                    .filter(|it| it.tag() == gimli::DW_TAG_template_type_parameter);
                let argument = arguments
                    .filter_map(Type::of)
                    .next()
                    .and_then(|it| self.add(it, depth + 2));
                let argument = argument.map(|it| {
                    self.node(NodeKind::TemplateTypeParameter, [(Field::Type, it.into())])
                });
                let elements = self.elements(ty, depth);
                fields.extend([
                    (Field::BaseType, base.into()),
                    (Field::Flags, Operand::Unsigned(flags)),
                    (
                        Field::Elements,
                        self.module.metadata.add_tuple(elements).into(),
                    ),
                    (
                        Field::TemplateParams,
                        self.module.metadata.add_tuple(argument).into(),
                    ),
                    (Field::Scope, self.library_scope(ty, &name).into()),
                ]);
                NodeKind::CompositeType
            }
        };
        let node = self.node(kind, fields);
        self.done.insert(ty.id(), node);
        Some(node)
    }

    /// Its dimensions, its enumerators or its members.
    fn elements(&mut self, ty: Type, depth: usize) -> Vec<MdId> {
        let mut all = Vec::new();
        for length in ty.dimensions().flatten() {
            all.push(self.node(
                NodeKind::Subrange,
                [(Field::Count, Operand::Unsigned(length))],
            ));
        }
        for child in ty
            .entry
            .children()
            .filter(|it| it.tag() == gimli::DW_TAG_enumerator)
        {
            let name = self.text(&child.name().unwrap_or_default());
            let value = Operand::Unsigned(child.number(gimli::DW_AT_const_value).unwrap_or(0));
            all.push(self.node(
                NodeKind::Enumerator,
                [(Field::Name, name), (Field::Value, value)],
            ));
        }
        for member in Member::all_of(ty.entry) {
            let fields = [
                (Field::Tag, Operand::Unsigned(member.entry.tag().0.into())),
                (Field::Name, self.text(&member.name().unwrap_or_default())),
                (Field::BaseType, self.add(member.ty, depth + 1).into()),
                (Field::Offset, Operand::Unsigned(member.offset_bits)),
                (
                    Field::Size,
                    Operand::Unsigned(member.size_bits.unwrap_or(0)),
                ),
                (
                    Field::Flags,
                    Operand::Unsigned(member.size_bits.map_or(0, |_| DIFlagBitField)),
                ),
            ];
            all.push(self.node(NodeKind::DerivedType, fields));
        }
        all
    }

    /// An entry does not know its parent, so the scopes of the library's strings and vectors are tried by name.
    fn library_scope(&mut self, ty: Type, name: &str) -> Option<MdId> {
        let is_declared_in = |scopes: &&[&str]| {
            let path = scopes.iter().chain([&name]).map(|it| it.as_bytes());
            ty.entry.unit.info.has_class_named(path)
        };
        let scopes = [&["std"][..], &["std", "__cxx11"]]
            .into_iter()
            .find(is_declared_in)?;
        scopes.iter().fold(None, |outer: Option<MdId>, name| {
            let name = self.text(name);
            Some(self.node(
                NodeKind::Namespace,
                [(Field::Name, name), (Field::Scope, outer.into())],
            ))
        })
    }

    fn text(&mut self, text: &str) -> Operand {
        Operand::Text(self.module.add_symbol(text.as_bytes()))
    }

    fn node(&mut self, kind: NodeKind, fields: impl IntoIterator<Item = (Field, Operand)>) -> MdId {
        self.module.metadata.add_node(
            kind,
            dbgkeep_ir::Uniquing::Distinct,
            &Vec::from_iter(fields),
        )
    }
}
