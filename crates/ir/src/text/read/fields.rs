//! The fields of `!DI...` nodes, read as the schema describes them.

use super::metadata::Entries;
use super::{Fault, Parsed, Parser};
use crate::debug::vocabulary::{FlagSet, Vocabulary};
use crate::metadata::{Entry, FieldSpec, Shape};
use crate::{Location, MdId, NodeKind, Operand};

impl<'t> Parser<'t> {
    pub(super) fn fields(
        &mut self,
        kind: NodeKind,
        node_offset: usize,
        entries: &mut Entries,
    ) -> Parsed<()> {
        let schema = kind.schema();
        let (mut seen, mut next) = (0_u64, 0);
        self.list(*b"()", |parser| {
            let start = parser.at;
            let place = match parser.printed_field(&schema[next..]) {
                Some(skipped) => next + skipped,
                None => parser.any_field(kind)?,
            };
            parser.note_field(&mut seen, place, start)?;
            next = place + 1;
            parser.field(&schema[place], entries)
        })?;
        let is_missing =
            |&(place, spec): &(usize, &FieldSpec)| spec.is_required && seen & 1 << place == 0;
        match schema.iter().enumerate().find(is_missing) {
            Some((_, spec)) => Err(missing_field(kind, spec.field.keyword(), node_offset)),
            None => Ok(()),
        }
    }

    /// Takes a field's name and its colon, and gives its place in the schema.
    fn any_field(&mut self, kind: NodeKind) -> Parsed<usize> {
        let (start, name) = match self.field_name()? {
            // LLVM 6 and older, and so Julia 1.1, have another name for it.
            (start, b"variables") => (start, &b"retainedNodes"[..]),
            other => other,
        };
        let place = kind.schema().iter().position(|spec| spec.name == name);
        place.ok_or_else(|| self.unknown_field(kind, start))
    }

    pub(super) fn location(&mut self, node_offset: usize) -> Parsed<Location> {
        let (mut location, mut scope, mut seen) = (Location::new(0, 0, MdId::at(0)), None, 0);
        self.list(*b"()", |parser| {
            let (start, name) = parser.field_name()?;
            let place = match name {
                b"line" => parser
                    .unsigned_32()
                    .map(|line| location.line = line)
                    .and(Ok(0)),
                b"column" => parser
                    .unsigned(16)
                    .map(|column| location.column = column as u16)
                    .and(Ok(1)),
                b"scope" => parser.optional_node().map(|node| scope = node).and(Ok(2)),
                b"inlinedAt" => parser
                    .optional_node()
                    .map(|node| location.inlined_at = node)
                    .and(Ok(3)),
                b"isImplicitCode" => parser
                    .boolean()
                    .map(|flag| location.is_implicit_code = flag)
                    .and(Ok(4)),
                b"atomGroup" => parser
                    .unsigned(64)
                    .map(|group| location.atom_group = group)
                    .and(Ok(5)),
                b"atomRank" => parser
                    .unsigned(8)
                    .map(|rank| location.atom_rank = rank as u8)
                    .and(Ok(6)),
                _ => Err(parser.unknown_field(NodeKind::Location, start)),
            };
            parser.note_field(&mut seen, place?, start)
        })?;
        location.scope =
            scope.ok_or_else(|| missing_field(NodeKind::Location, "scope", node_offset))?;
        Ok(location)
    }

    #[inline]
    fn field_name(&mut self) -> Parsed<(usize, &'t [u8])> {
        let (start, name) = (self.at, self.word());
        if name.is_empty() || self.peek_at(name.len()) != b':' {
            return Err(self.expected("a field's name with a colon, such as `line:`"));
        }
        self.advance(name.len() + 1);
        Ok((start, name))
    }

    #[inline]
    fn note_field(&self, seen: &mut u64, place: usize, offset: usize) -> Parsed<()> {
        if *seen & 1 << place != 0 {
            return Err(Fault::new(
                offset,
                format!("the field `{}` is given twice", self.token_text(offset)),
            ));
        }
        *seen |= 1 << place;
        Ok(())
    }

    fn unknown_field(&self, kind: NodeKind, offset: usize) -> Fault {
        Fault::new(
            offset,
            format!(
                "a `{}` has no field `{}`",
                kind.keyword(),
                self.token_text(offset)
            ),
        )
    }

    #[inline]
    fn field(&mut self, spec: &FieldSpec, entries: &mut Entries) -> Parsed<()> {
        let is_numeric = self.is_at_integer();
        let operand = match spec.shape {
            Shape::NodeList => return self.members(*b"{}", entries),
            Shape::Text => Operand::Text(self.string_symbol()?),
            Shape::Boolean => self.boolean()?.into(),
            Shape::Unsigned(bits) => Operand::Unsigned(self.unsigned(bits.into())?),
            Shape::Integer => self.integer_operand()?,
            Shape::IntegerOrNode if is_numeric => match self.printed_number(b"") {
                Some(number) => Operand::Unsigned(number.into()),
                None => self.integer_operand()?,
            },
            Shape::Node | Shape::IntegerOrNode => self.metadata_operand()?,
            Shape::Named(_) if is_numeric => Operand::Unsigned(self.unsigned(32)?),
            Shape::Named(vocabulary) => self.named_value(vocabulary)?,
            Shape::Flags(set) => self.flag_set(set)?,
        };
        let mut entry = Entry::new(spec.field, operand);
        entry.is_numeric = is_numeric;
        entries.push(entry);
        Ok(())
    }

    #[inline]
    fn optional_node(&mut self) -> Parsed<Option<MdId>> {
        if self.peek() != b'!' && self.eat_word("null") {
            Ok(None)
        } else {
            self.metadata_id().map(Some)
        }
    }

    fn boolean(&mut self) -> Parsed<bool> {
        self.expect_keyword(
            |word| (word == b"true" || word == b"false").then_some(word == b"true"),
            "`true` or `false`",
        )
    }

    fn integer_operand(&mut self) -> Parsed<Operand> {
        let literal = self.integer_literal()?;
        Ok(
            match (
                u64::try_from(literal.wrapped),
                i64::try_from(literal.wrapped),
            ) {
                (Ok(number), _) if !literal.has_overflowed => Operand::Unsigned(number),
                (_, Ok(number)) if !literal.has_overflowed => Operand::Negative(number),
                _ => Operand::Unknown(self.module.add_symbol(literal.text)),
            },
        )
    }

    fn named_value(&mut self, vocabulary: Vocabulary) -> Parsed<Operand> {
        match self.eat_keyword(|word| vocabulary.value_of(word)) {
            Some(value) => Ok(Operand::Unsigned(value)),
            None => self.word_symbol().map(Operand::Unknown),
        }
    }

    /// `DIFlagA | DIFlagB | 64`.
    fn flag_set(&mut self, set: FlagSet) -> Parsed<Operand> {
        let (mut bits, mut words) = (Some(0), smallvec::SmallVec::<[&[u8]; 8]>::new());
        loop {
            let word = self.word();
            words.push(word);
            let flag = if self.is_at_integer() {
                Some(self.unsigned(32)?)
            } else if word.starts_with(b"DI") {
                self.advance(word.len());
                set.value_of(word)
            } else {
                return Err(self.expected("a flag"));
            };
            bits = bits.zip(flag).map(|(bits, flag)| bits | flag);
            if !self.eat(b'|') {
                let as_written =
                    || Operand::Unknown(self.module.add_symbol(&words.join(&b" | "[..])));
                return Ok(bits.map_or_else(as_written, Operand::Unsigned));
            }
        }
    }
}

fn missing_field(kind: NodeKind, field: &str, offset: usize) -> Fault {
    Fault::new(
        offset,
        format!("a `{}` needs the field `{field}`", kind.keyword()),
    )
}
