//! The names of one function's values and blocks.
//!
//! A use that comes before its definition gets a placeholder, which is replaced at the closing brace.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::cursor::RawName;
use super::{Fault, Parsed, Parser};
use crate::body::NameId;
use crate::span::Span;
use crate::text::syntax::{is_name_byte, unescape};
use crate::{BlockId, Id, InstId, Op, TypeId, Value};

/// Placeholders are instruction ids from here on. No input within the limit has so many.
const FIRST_PLACEHOLDER: usize = 1 << 31;

#[derive(Clone, Default)]
pub(super) struct Locals<'t> {
    named: HashTable<(NameId, Value)>,
    hasher: RandomState,
    /// In rising order. Since LLVM 18 there may be gaps.
    numbered: Vec<(u32, Value)>,
    forward: Vec<ForwardUse<'t>>,
    /// What follows `; preds =` for each block that has the comment.
    predecessor_comments: Vec<(BlockId, &'t [u8])>,
}

#[derive(Clone)]
struct ForwardUse<'t> {
    name: RawName<'t>,
    ty: Option<TypeId>,
    offset: usize,
}

impl Locals<'_> {
    pub(super) fn clear(&mut self) {
        // Clearing costs the capacity, which one huge function would make every later one pay.
        if self.named.capacity() > 8 * self.named.len().max(128) {
            self.named = HashTable::new();
        }
        self.named.clear();
        self.numbered.clear();
        self.forward.clear();
        self.predecessor_comments.clear();
    }

    pub(super) fn last_number(&self) -> u32 {
        self.numbered.last().map_or(0, |last| last.0)
    }
}

impl<'t> Parser<'t> {
    #[inline]
    pub(super) fn typed_value(&mut self) -> Parsed<Value> {
        let ty = self.ty()?;
        self.value(ty)
    }

    #[inline]
    pub(super) fn value(&mut self, ty: TypeId) -> Parsed<Value> {
        match ty {
            TypeId::METADATA => self.metadata_value(),
            _ if self.peek() == b'%' => self.local(Some(ty)),
            TypeId::LABEL => Err(self.expected("a block")),
            _ => self.constant(ty).map(Value::Constant),
        }
    }

    /// `%name`, which must have the type `ty` if one is given.
    #[inline]
    pub(super) fn local(&mut self, ty: Option<TypeId>) -> Parsed<Value> {
        let offset = self.at;
        let name = self.local_name()?;
        if let Some(value) = self.find_local(&name) {
            self.check_use(value, ty, offset)?;
            return Ok(value);
        }
        self.locals.forward.push(ForwardUse { name, ty, offset });
        Ok(InstId::at(FIRST_PLACEHOLDER + self.locals.forward.len() - 1).into())
    }

    /// Takes `%` and the name after it.
    #[inline(always)]
    pub(super) fn local_name(&mut self) -> Parsed<RawName<'t>> {
        match self.printed_number(b"%") {
            Some(number) => Ok(RawName::Number(number)),
            None => self.raw_name(1),
        }
    }

    /// Gives `value` its name, or else the next number.
    #[inline]
    pub(super) fn define_local(
        &mut self,
        name: Option<RawName<'t>>,
        value: Value,
        offset: usize,
    ) -> Parsed<Option<NameId>> {
        let next = self
            .locals
            .numbered
            .last()
            .map_or(0, |last| u64::from(last.0) + 1);
        let number = match name {
            Some(RawName::Text(text)) if !text.is_empty() => {
                return self.define_named(&text, value, offset);
            }
            Some(RawName::Number(number)) => number.into(),
            _ => next,
        };
        let Some(number) = u32::try_from(number).ok().filter(|_| number >= next) else {
            return Err(Fault::new(
                offset,
                format!("numbers must rise, and the next free one is `%{next}`"),
            ));
        };
        self.locals.numbered.push((number, value));
        Ok(None)
    }

    fn define_named(&mut self, text: &[u8], value: Value, offset: usize) -> Parsed<Option<NameId>> {
        let hash = self.locals.hasher.hash_one(text);
        if self.find_named(text, hash).is_some() {
            return Err(Fault::new(
                offset,
                format!(
                    "`{}` is defined twice in this function",
                    self.token_text(offset)
                ),
            ));
        }
        let name = self.body.names.add(text);
        let rehash =
            |entry: &(NameId, Value)| self.locals.hasher.hash_one(self.body.names.text(entry.0));
        self.locals.named.insert_unique(
            hash,
            (name.expect("the name is not empty"), value),
            rehash,
        );
        Ok(name)
    }

    #[inline]
    pub(super) fn note_predecessor_comment(&mut self, block: BlockId) {
        if let Some(comment) = self.predecessor_comment() {
            self.locals.predecessor_comments.push((block, comment));
        }
    }

    pub(super) fn resolve_locals(&mut self) -> Parsed<()> {
        let mut forward = std::mem::take(&mut self.locals.forward);
        let resolved: Vec<Value> = forward
            .drain(..)
            .map(|used| self.resolve(&used))
            .collect::<Parsed<_>>()?;
        self.locals.forward = forward;
        let patch = |value: &mut Value| {
            if let Some(index) = value
                .as_inst()
                .and_then(|inst| inst.index().checked_sub(FIRST_PLACEHOLDER))
            {
                *value = resolved[index];
            }
        };
        self.body.operands.iter_mut().for_each(patch);
        self.body
            .records
            .values_mut()
            .iter_mut()
            .flat_map(|(record, _)| record.operands_mut())
            .for_each(patch);
        self.resolve_predecessor_comments();
        Ok(())
    }

    fn resolve(&mut self, used: &ForwardUse<'t>) -> Parsed<Value> {
        let Some(value) = self.find_local(&used.name) else {
            let name = self.token_text(used.offset);
            return Err(Fault::new(
                used.offset,
                format!("`{name}` is not defined in this function"),
            ));
        };
        self.check_use(value, used.ty, used.offset)?;
        Ok(value)
    }

    /// A comment is never an error: what in it names no block is passed over.
    fn resolve_predecessor_comments(&mut self) {
        let mut orders = std::mem::take(&mut self.body.predecessor_orders);
        for &(block, comment) in self
            .locals
            .predecessor_comments
            .iter()
            .filter(|entry| entry.1.contains(&b','))
        {
            let start = orders.len();
            orders.extend(names_in(comment).filter_map(|name| self.find_local(&name)?.as_block()));
            self.body.blocks[block].predecessor_order = Span::new(start..orders.len());
        }
        self.body.predecessor_orders = orders;
    }

    #[inline]
    fn find_local(&self, name: &RawName<'_>) -> Option<Value> {
        let numbered = &self.locals.numbered;
        match *name {
            RawName::Text(ref text) => self.find_named(text, self.locals.hasher.hash_one(&**text)),
            RawName::Number(number) if number > self.locals.last_number() => None,
            RawName::Number(number) => match numbered.get(number as usize) {
                Some(&(found, value)) if found == number => Some(value),
                _ => Some(
                    numbered[numbered
                        .binary_search_by_key(&number, |entry| entry.0)
                        .ok()?]
                    .1,
                ),
            },
        }
    }

    #[inline]
    fn find_named(&self, text: &[u8], hash: u64) -> Option<Value> {
        self.locals
            .named
            .find(hash, |entry| self.body.names.text(entry.0) == text)
            .map(|entry| entry.1)
    }

    #[inline]
    fn check_use(&mut self, value: Value, written: Option<TypeId>, offset: usize) -> Parsed<()> {
        let defined = self.body.type_of(&self.module, value);
        match written {
            Some(written) if written != defined => {
                self.reconcile_use(value, defined, written, offset)
            }
            _ => Ok(()),
        }
    }

    fn reconcile_use(
        &mut self,
        value: Value,
        defined: TypeId,
        written: TypeId,
        offset: usize,
    ) -> Parsed<()> {
        if !self.are_same_type(defined, written) {
            let (name, defined, written) = (
                self.token_text(offset),
                self.type_text(defined),
                self.type_text(written),
            );
            return Err(Fault::new(
                offset,
                format!("`{name}` has the type `{defined}`, but is used as `{written}`"),
            ));
        }
        // These two do not write their result's type, so a typed pointer's is learnt from a use.
        if let Value::Inst(inst) = value
            && matches!(
                self.body[inst].op,
                Op::Alloca { .. } | Op::GetElementPtr { .. }
            )
        {
            self.body[inst].ty = written;
        }
        Ok(())
    }
}

/// The names in `%a, %"b c", %3`.
fn names_in(mut text: &[u8]) -> impl Iterator<Item = RawName<'_>> {
    std::iter::from_fn(move || {
        text = &text[text.iter().position(|&byte| byte == b'%')? + 1..];
        if let Some(inside) = text.strip_prefix(b"\"") {
            let (name, rest) = inside.split_at(memchr::memchr(b'"', inside)?);
            text = rest;
            return Some(RawName::Text(unescape(name)));
        }
        let word = &text[..text.iter().take_while(|&&byte| is_name_byte(byte)).count()];
        let number = word
            .first()
            .filter(|first| first.is_ascii_digit())
            .and_then(|_| str::from_utf8(word).ok()?.parse().ok());
        Some(number.map_or(RawName::Text(word.into()), RawName::Number))
    })
}
