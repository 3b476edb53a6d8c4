//! Gives the globals, the code and the metadata of one piece of a file the module's ids, in place.

use super::Remap;
use crate::metadata::Numbers;
use crate::renumber::{NewId, Renumber};
use crate::text::read::fragment::{Fragment, Unresolved};
use crate::{AttrSetId, CallSiteId, ConstId, GlobalId, MdId, Symbol, TypeId};

impl Remap {
    /// Rewrites the ids in the piece's globals and metadata. Gives the number of a node that is
    /// used and not defined, if there is one.
    pub fn rewrite(&self, fragment: &mut Fragment, numbers: &Numbers) -> Option<u32> {
        let Fragment {
            module: piece,
            unresolved,
        } = fragment;
        let mut rewriter = Rewriter {
            numbered: Some((unresolved, numbers)),
            ..Rewriter::of_tables(self)
        };
        for global in piece.globals.values_mut() {
            rewriter.name(&mut global.name);
            rewriter.global(global);
        }
        for list in &mut piece.named_metadata {
            rewriter.ids([&mut list.name]);
            rewriter.ids(&mut list.nodes);
        }
        for location in &mut piece.metadata.locations {
            rewriter.location(location);
        }
        for entry in &mut piece.metadata.entries {
            if let Some(operand) = rewriter.operand(entry.operand()) {
                *entry = entry.with_operand(operand);
            }
        }
        rewriter.undefined
    }
}

pub(super) struct Rewriter<'a> {
    remap: &'a Remap,
    /// What resolves the piece's uses of `!N`.
    numbered: Option<(&'a Unresolved, &'a Numbers)>,
    undefined: Option<u32>,
}

impl<'a> Rewriter<'a> {
    /// The interned tables hold no metadata.
    pub fn of_tables(remap: &'a Remap) -> Self {
        Self {
            remap,
            numbered: None,
            undefined: None,
        }
    }
}

impl Renumber for Rewriter<'_> {}

impl NewId<MdId> for Rewriter<'_> {
    #[inline]
    fn new_id(&mut self, node: MdId) -> MdId {
        let numbered = self
            .numbered
            .and_then(|it| Some((it.0.number_of(node)?, it.1)));
        let Some((number, numbers)) = numbered else {
            return self.remap.nodes[node];
        };
        numbers.get(number).unwrap_or_else(|| {
            self.undefined.get_or_insert(number);
            node
        })
    }
}

macro_rules! looked_up {
    ($($id:ty => $table:ident),*) => {$(
        impl NewId<$id> for Rewriter<'_> {
            #[inline]
            fn new_id(&mut self, old: $id) -> $id {
                self.remap.$table[old]
            }
        }
    )*};
}

looked_up!(
    Symbol => symbols,
    TypeId => types,
    GlobalId => globals,
    ConstId => constants,
    AttrSetId => attribute_sets,
    CallSiteId => call_sites
);
