//! Paths into a variable, as in `task.retries`, `slots[5]`, `node->next`, `*counter` and `(*pair).0`.

use std::ops::Range;
use std::str::FromStr;

use super::{Layout, MAX_DEPTH, Member, Type};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AccessPath {
    pub variable: String,
    pub steps: Vec<PathStep>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PathStep {
    Field(String),
    Index(u64),
    Dereference,
}

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum PathError {
    #[error("`{0}` is not a variable or a path such as `task.retries`, `slots[5]` or `*counter`")]
    Syntax(String),
    #[error("`{ty}` has no field `{field}`")]
    NoField { ty: String, field: String },
    #[error("index {index} is past the end of `{ty}`")]
    OutOfBounds { ty: String, index: u64 },
    #[error("`{0}` is not an array or a pointer to a complete type")]
    NotIndexable(String),
}

/// The part of a variable that a path leads to.
#[derive(Clone)]
pub struct Selection<'a> {
    /// The byte offsets of the pointers to follow: the first in the variable, each further one
    /// in what the previous one points to.
    pub pointers: Vec<u64>,
    /// Where the part starts, in the variable or in the last pointer's target.
    pub offset_bits: u64,
    pub ty: Type<'a>,
    bit_field: Option<u64>,
}

impl FromStr for AccessPath {
    type Err = PathError;

    fn from_str(text: &str) -> Result<Self, PathError> {
        parse(&text.trim().replace("->", ".")).ok_or_else(|| PathError::Syntax(text.to_owned()))
    }
}

fn parse(text: &str) -> Option<AccessPath> {
    let unstarred = text.trim_start_matches('*');
    let mut steps = Vec::new();
    let (variable, mut rest) = match unstarred.strip_prefix("(*") {
        Some(inner) => {
            steps.push(PathStep::Dereference);
            let (variable, rest) = identifier(inner)?;
            (variable, rest.strip_prefix(')')?)
        }
        None => identifier(unstarred)?,
    };
    while !rest.is_empty() {
        let step;
        (step, rest) = match rest.strip_prefix('.') {
            Some(field) => identifier(field).map(|(name, rest)| (PathStep::Field(name), rest))?,
            None => {
                let (index, rest) = rest.strip_prefix('[')?.split_once(']')?;
                (PathStep::Index(index.trim().parse().ok()?), rest)
            }
        };
        steps.push(step);
    }
    steps.extend(vec![PathStep::Dereference; text.len() - unstarred.len()]);
    Some(AccessPath { variable, steps })
}

fn identifier(text: &str) -> Option<(String, &str)> {
    let rest =
        text.trim_start_matches(|c: char| c.is_alphanumeric() || c == '_' || c == '$' || c == ':');
    let name = &text[..text.len() - rest.len()];
    (!name.is_empty()).then(|| (name.to_owned(), rest))
}

impl AccessPath {
    /// Follows the path through the variable's type. As in gdb, `.` looks through a pointer.
    pub fn select<'a>(&self, ty: Type<'a>) -> Result<Selection<'a>, PathError> {
        let mut selection = Selection::whole(ty);
        for step in &self.steps {
            if selection.ty.underlying().is_some_and(Type::is_reference) {
                selection.index(0)?;
            }
            match step {
                PathStep::Field(name) => selection.field(name)?,
                PathStep::Index(index) => selection.index(*index)?,
                PathStep::Dereference => selection.index(0)?,
            }
        }
        Ok(selection)
    }
}

impl<'a> Selection<'a> {
    pub fn whole(ty: Type<'a>) -> Self {
        Self {
            pointers: Vec::new(),
            offset_bits: 0,
            ty,
            bit_field: None,
        }
    }

    pub fn is_indirect(&self) -> bool {
        !self.pointers.is_empty()
    }

    /// The selected scalars, with offsets from the byte in which the selection starts.
    pub fn layout(&self) -> Layout {
        Layout::of_bit_field(self.ty, self.offset_bits % 8, self.bit_field)
    }

    /// The runs of the variable's own bits that reading the selection takes.
    pub(crate) fn needed_bits(&self) -> Vec<Range<u64>> {
        let shifted = |bits: Range<u64>, bytes: u64| {
            let by = bytes.saturating_mul(8);
            bits.start.saturating_add(by)..bits.end.saturating_add(by)
        };
        if let Some(&pointer) = self.pointers.first() {
            return vec![shifted(0..64, pointer)];
        }
        // Which variant of an enum needs its fields is not known before the program runs.
        let parts = self.layout().parts.into_iter();
        (parts.filter(|part| part.variant.is_none()))
            .map(|part| shifted(part.bits(), self.offset_bits / 8))
            .collect()
    }

    fn field(&mut self, name: &str) -> Result<(), PathError> {
        if self.ty.underlying().is_some_and(Type::is_pointer) {
            self.index(0)?;
        }
        let member = find_member(self.ty.defined().unwrap_or(self.ty), name).ok_or_else(|| {
            PathError::NoField {
                ty: self.ty.name(),
                field: name.to_owned(),
            }
        })?;
        self.offset_bits = self.offset_bits.saturating_add(member.offset_bits);
        self.ty = member.ty;
        self.bit_field = member.size_bits;
        Ok(())
    }

    fn index(&mut self, index: u64) -> Result<(), PathError> {
        let name = self.ty.name();
        let not_indexable = || PathError::NotIndexable(name.clone());
        let ty = self.ty.underlying().ok_or_else(not_indexable)?;
        if ty.is_pointer() {
            self.pointers
                .push(std::mem::take(&mut self.offset_bits) / 8);
        } else if ty.entry.tag() != gimli::DW_TAG_array_type {
            return Err(not_indexable());
        } else if (ty.dimensions().next().flatten()).is_some_and(|count| index >= count) {
            return Err(PathError::OutOfBounds { ty: name, index });
        }
        self.ty = ty.element().ok_or_else(not_indexable)?;
        let stride_bytes = self.ty.size_bytes().ok_or_else(not_indexable)?;
        let skipped_bits = index.saturating_mul(stride_bytes).saturating_mul(8);
        self.offset_bits = self.offset_bits.saturating_add(skipped_bits);
        Ok(())
    }
}

/// Looks in base classes and anonymous members too, the nearest first.
fn find_member<'a>(ty: Type<'a>, name: &str) -> Option<Member<'a>> {
    let mut pending = std::collections::VecDeque::from([(ty, 0u64)]);
    for _ in 0..MAX_DEPTH * MAX_DEPTH {
        let (ty, base_bits) = pending.pop_front()?;
        for mut member in Member::all_of(ty.underlying()?.entry) {
            member.offset_bits = member.offset_bits.saturating_add(base_bits);
            match member.name() {
                Some(own) if own == name => return Some(member),
                Some(_) => {}
                None => pending.push_back((member.ty, member.offset_bits)),
            }
        }
    }
    None
}
