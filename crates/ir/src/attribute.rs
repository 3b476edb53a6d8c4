//! Attributes of functions, parameters and results.
//!
//! LLVM adds attributes in every release, so they are kept by name and shape, in the order in
//! which they were written. Groups (`#3`) keep their numbers, which keeps diffs small.

use smallvec::SmallVec;

use crate::{AttrSetId, Module, Symbol, TypeId};

/// An attribute of a function, a parameter or a result.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Attribute {
    /// `nounwind`.
    Flag(Symbol),
    /// `align 8`, `alignstack(16)`, `dereferenceable(4)`.
    Integer(Symbol, u64),
    /// `byval(%T)`.
    Type(Symbol, TypeId),
    /// `memory(argmem: read)`, `range(i32 0, 4)`.
    Arguments(Symbol, Box<[AttributeArgument]>),
    /// `"key"="value"`, or `"key"` alone.
    Text(Symbol, Option<Symbol>),
    /// `#3`.
    Group(u32),
}

/// One of the comma-separated arguments of an attribute.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum AttributeArgument {
    /// `argmem: read`, `nan inf`, `i32 0`.
    Words {
        label: Option<Symbol>,
        words: Box<[Symbol]>,
    },
    /// `"alloc,zeroed"`.
    Text(Symbol),
    /// `(0, 4)`.
    Range(i64, i64),
}

impl Attribute {
    /// The keyword, or the key of a text attribute. A group has none.
    pub fn name(&self) -> Option<Symbol> {
        match *self {
            Self::Flag(name)
            | Self::Integer(name, _)
            | Self::Type(name, _)
            | Self::Arguments(name, _)
            | Self::Text(name, _) => Some(name),
            Self::Group(_) => None,
        }
    }
}

pub(crate) type AttributeSet = SmallVec<[Attribute; 4]>;

impl AttrSetId {
    /// The set without attributes, in every module.
    pub const EMPTY: AttrSetId = AttrSetId::at(0);
}

impl Default for AttrSetId {
    fn default() -> Self {
        Self::EMPTY
    }
}

/// All the attributes of a function or of a call.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Attributes {
    pub function: AttrSetId,
    pub result: AttrSetId,
    /// Never ends in an empty set, so that equal attributes compare equal.
    pub(crate) parameters: SmallVec<[AttrSetId; 6]>,
}

impl Attributes {
    /// The attributes of the parameter at `index`, from 0; the empty set if it has none.
    pub fn parameter(&self, index: usize) -> AttrSetId {
        self.parameters.get(index).copied().unwrap_or_default()
    }

    /// Replaces the attributes of the parameter at `index`, from 0.
    pub fn set_parameter(&mut self, index: usize, set: AttrSetId) {
        if self.parameter(index) == set {
            return;
        }
        if self.parameters.len() <= index {
            self.parameters.resize(index + 1, AttrSetId::EMPTY);
        }
        self.parameters[index] = set;
        while self.parameters.last() == Some(&AttrSetId::EMPTY) {
            self.parameters.pop();
        }
    }
}

impl Module {
    /// Interns a set. The order of its attributes is kept, and is how they are written.
    pub fn add_attribute_set(&mut self, set: impl IntoIterator<Item = Attribute>) -> AttrSetId {
        self.attribute_sets.intern(set.into_iter().collect())
    }

    /// The attributes of a set, with those of its groups in the groups' place.
    pub fn attributes(&self, set: AttrSetId) -> impl Iterator<Item = &Attribute> {
        self.attributes_as_written(set)
            .iter()
            .flat_map(|attribute| match attribute {
                Attribute::Group(number) => {
                    let group = self.attribute_groups.get(number).copied();
                    self.attributes_as_written(group.unwrap_or_default())
                }
                _ => std::slice::from_ref(attribute),
            })
    }

    /// The attribute of a set that has this keyword or key.
    pub fn find_attribute(&self, set: AttrSetId, name: &str) -> Option<&Attribute> {
        let is_named = |symbol| self.text(symbol) == name.as_bytes();
        self.attributes(set)
            .find(|attribute| attribute.name().is_some_and(is_named))
    }

    /// Whether [`Self::find_attribute`] finds one.
    pub fn has_attribute(&self, set: AttrSetId, name: &str) -> bool {
        self.find_attribute(set, name).is_some()
    }

    /// `set` with `attribute` added, in the place of any that has its name.
    pub fn with_attribute(&mut self, set: AttrSetId, attribute: Attribute) -> AttrSetId {
        let others = self
            .attributes(set)
            .filter(|old| old.name() != attribute.name());
        let mut set: AttributeSet = others.cloned().collect();
        set.push(attribute);
        self.attribute_sets.intern(set)
    }

    /// `set` without the attribute that has this keyword or key.
    pub fn without_attribute(&mut self, set: AttrSetId, name: &str) -> AttrSetId {
        let Some(unwanted) = self.find_attribute(set, name).and_then(Attribute::name) else {
            return set;
        };
        let others = self
            .attributes(set)
            .filter(|old| old.name() != Some(unwanted));
        self.attribute_sets.intern(others.cloned().collect())
    }

    pub(crate) fn attributes_as_written(&self, set: AttrSetId) -> &[Attribute] {
        &self.attribute_sets.values()[set]
    }
}
