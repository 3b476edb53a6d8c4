//! Metadata: definitions, references, and nodes written where they are used.

use smallvec::SmallVec;

use super::error::excerpt;
use super::{Fault, Parsed, Parser};
use crate::debug::expression::Expression;
use crate::metadata::{Entry, Head};
use crate::span::Span;
use crate::text::syntax::{is_name_byte, unescape};
use crate::{
    Attachment, Field, Location, MdId, NamedMetadata, NodeKind, Operand, Origin, Symbol, Uniquing,
    Value,
};

pub(super) type Entries = SmallVec<[Entry; 16]>;

/// What is known of a node before its content is read.
#[derive(Clone, Copy)]
struct NodeStart {
    offset: usize,
    number: Option<u32>,
    uniquing: Uniquing,
}

impl Parser<'_> {
    /// `!0 = ...` or `!name = !{...}`
    pub(super) fn metadata_definition(&mut self) -> Parsed<()> {
        let offset = self.at;
        if let Some((number, uniquing, location)) = self.printed_location() {
            let number = Some(number);
            self.push_location(
                NodeStart {
                    offset,
                    number,
                    uniquing,
                },
                location,
            );
            return Ok(());
        }
        if self.peek_at(1).is_ascii_digit() || self.peek_at(1).is_ascii_whitespace() {
            self.advance(1);
            let number = Some(self.number_after(0)?);
            self.expect(b'=')?;
            let uniquing = self.uniquing();
            return self
                .node_content(NodeStart {
                    offset,
                    number,
                    uniquing,
                })
                .map(drop);
        }
        let name = self.metadata_name()?;
        self.expect(b'=')?;
        self.expect(b'!')?;
        let nodes = self.list_of(*b"{}", Self::node)?;
        self.module.named_metadata.push(NamedMetadata {
            name,
            nodes,
            origin: Origin::at(offset),
        });
        Ok(())
    }

    /// `!kind !7`
    #[inline]
    pub(super) fn attachment(&mut self) -> Parsed<Attachment> {
        let kind = if self.rest().starts_with(b"!dbg ") {
            self.advance(4);
            Symbol::DBG
        } else {
            self.metadata_name()?
        };
        let node = self.printed_node(b"!").map_or_else(|| self.node(), Ok)?;
        Ok(Attachment { kind, node })
    }

    /// A node as MIR writes it, where one written in place may be distinct.
    pub(super) fn standalone_node(&mut self) -> Parsed<MdId> {
        match (self.at, self.uniquing()) {
            (offset, uniquing @ Uniquing::Distinct) => self.node_content(NodeStart {
                offset,
                number: None,
                uniquing,
            }),
            _ => self.node(),
        }
    }

    #[inline]
    pub(super) fn metadata_value(&mut self) -> Parsed<Value> {
        self.metadata_id().map(Value::Metadata)
    }

    /// Any metadata, with a string or a constant wrapped in a leaf.
    #[inline]
    pub(super) fn metadata_id(&mut self) -> Parsed<MdId> {
        let start = self.inline_start();
        match self.metadata_operand()? {
            Operand::Node(node) => Ok(node),
            Operand::Null => Err(Fault::new(start.offset, "expected metadata, found `null`")),
            leaf => {
                Ok(self.push_entries(start, NodeKind::Leaf, &[Entry::new(Field::Operands, leaf)]))
            }
        }
    }

    #[inline]
    pub(super) fn metadata_operand(&mut self) -> Parsed<Operand> {
        if let Some(node) = self.printed_node(b"!") {
            return Ok(Operand::Node(node));
        }
        if self.peek() != b'!' {
            return if self.eat_word("null") {
                Ok(Operand::Null)
            } else {
                self.typed_constant().map(Operand::Constant)
            };
        }
        let start = self.at;
        if !self.peek_at(1).is_ascii_alphanumeric() {
            self.advance(1);
            if self.peek() == b'"' {
                return self.string_symbol().map(Operand::Text);
            }
            self.at = start;
        }
        self.node().map(Operand::Node)
    }

    /// `!7`, or a node written in place.
    #[inline]
    pub(super) fn node(&mut self) -> Parsed<MdId> {
        let start = self.inline_start();
        if let [b'!', b'0'..=b'9', ..] = self.rest() {
            let number = self.number_after(1)?;
            return self.node_reference(number, start.offset);
        }
        if self.peek_at(1).is_ascii_whitespace() && self.eat(b'!') && self.peek().is_ascii_digit() {
            let number = self.number_after(0)?;
            return self.node_reference(number, start.offset);
        }
        self.at = start.offset;
        self.nested(|parser| parser.node_content(start))
    }

    #[inline]
    fn node_reference(&mut self, number: u32, offset: usize) -> Parsed<MdId> {
        let node = match self.is_linked {
            true => self.module.metadata.by_number(number),
            false => (self.undefined_node != Some(number)).then(|| self.unresolved.node(number)),
        };
        node.ok_or_else(|| Fault::new(offset, format!("`!{number}` is not defined")))
    }

    fn metadata_name(&mut self) -> Parsed<Symbol> {
        let name = self.rest().strip_prefix(b"!").unwrap_or_default();
        let name = &name[..name
            .iter()
            .take_while(|&&byte| is_name_byte(byte) || byte == b'\\')
            .count()];
        if name.first().is_none_or(u8::is_ascii_digit) {
            return Err(self.expected("a name of metadata, such as `!dbg`"));
        }
        self.advance(1 + name.len());
        Ok(self.module.add_symbol(&unescape(name)))
    }

    #[inline]
    fn inline_start(&self) -> NodeStart {
        NodeStart {
            offset: self.at,
            number: None,
            uniquing: Uniquing::Uniqued,
        }
    }

    #[inline]
    fn uniquing(&mut self) -> Uniquing {
        if self.eat_word("distinct") {
            Uniquing::Distinct
        } else {
            Uniquing::Uniqued
        }
    }

    fn node_content(&mut self, start: NodeStart) -> Parsed<MdId> {
        let word = self.word_at(1);
        let Some(kind) = NodeKind::from_keyword(word).filter(|_| self.peek() == b'!') else {
            return Err(self.expected("a metadata node"));
        };
        if kind == NodeKind::Expression {
            return self.expression(start);
        }
        self.advance(1 + word.len());
        if kind == NodeKind::Location {
            let location = self.location(start.offset)?;
            return Ok(self.push_location(start, location));
        }
        let mut entries = Entries::new();
        match kind {
            NodeKind::Tuple => self.members(*b"{}", &mut entries)?,
            NodeKind::ArgList => self.members(*b"()", &mut entries)?,
            _ => self.fields(kind, start.offset, &mut entries)?,
        }
        Ok(self.push_entries(start, kind, &entries))
    }

    pub(super) fn members(&mut self, brackets: [u8; 2], entries: &mut Entries) -> Parsed<()> {
        self.list(brackets, |parser| {
            parser
                .metadata_operand()
                .map(|member| entries.push(Entry::new(Field::Operands, member)))
        })
    }

    /// A module has few different expressions, so most are found by their text.
    fn expression(&mut self, start: NodeStart) -> Parsed<MdId> {
        let rest = self.rest();
        let text = &rest[..memchr::memchr(b')', rest).map_or(0, |close| close + 1)];
        if let Some(&known) = self
            .expressions
            .get(text)
            .filter(|_| start.number.is_none())
        {
            self.advance(text.len());
            return Ok(known);
        }
        let (expression, length) = Expression::parse(rest).map_err(|error| {
            Fault::new(
                self.at + error.offset_bytes,
                excerpt(error.message.as_bytes()),
            )
        })?;
        self.advance(length);
        let metadata = &mut self.module.metadata;
        if self.is_linked {
            return Ok(metadata.add_expression(expression));
        }
        metadata.expressions.push(expression);
        let end = metadata.expressions.len();
        let id = self.push_head(start, NodeKind::Expression, Span::new(end - 1..end));
        if start.number.is_none() {
            self.expressions.insert(&rest[..length], id);
            if &rest[..length] == b"!DIExpression()" {
                self.empty_expression = Some(id);
            }
        }
        Ok(id)
    }

    #[inline]
    fn push_location(&mut self, start: NodeStart, location: Location) -> MdId {
        let metadata = &mut self.module.metadata;
        if self.is_linked {
            return metadata.add_location_as(location, start.uniquing);
        }
        metadata.locations.push(location);
        let end = metadata.locations.len();
        self.push_head(start, NodeKind::Location, Span::new(end - 1..end))
    }

    #[inline]
    fn push_entries(&mut self, start: NodeStart, kind: NodeKind, entries: &[Entry]) -> MdId {
        let metadata = &mut self.module.metadata;
        if self.is_linked {
            return metadata.add_entries(kind, start.uniquing, entries.to_vec());
        }
        metadata.entries.extend_from_slice(entries);
        let end = metadata.entries.len();
        self.push_head(start, kind, Span::new(end - entries.len()..end))
    }

    #[inline]
    fn push_head(&mut self, start: NodeStart, kind: NodeKind, content: Span) -> MdId {
        self.module.metadata.heads.push(Head {
            kind,
            is_distinct: start.uniquing == Uniquing::Distinct,
            is_inline: start.number.is_none(),
            number: start.number.unwrap_or(0),
            content,
            origin: Origin::at(start.offset),
        })
    }
}
