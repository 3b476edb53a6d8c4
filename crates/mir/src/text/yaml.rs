//! A function's YAML fields as a tree, which keeps the keys that we do not know.

use std::fmt::Write;

use saphyr_parser::{Event, Marker, Parser, ScalarStyle, ScanError, StrInput};

use super::ReadError;
use super::error::Parsed;
use crate::model::Position;

const DEPTH_LIMIT: usize = 32;

#[derive(Clone, Debug, Default)]
pub(crate) struct Mapping(pub Vec<(Box<str>, Node)>);

#[derive(Clone, Debug)]
pub(crate) struct Node {
    pub value: Value,
    pub position: Position,
}

#[derive(Clone, Debug)]
pub(crate) enum Value {
    Null,
    Plain(Box<str>),
    Quoted(Box<str>),
    Sequence(Vec<Node>),
    Mapping(Mapping),
}

/// Reads one document, whose text begins on `first_line` of the file.
pub(super) fn parse(text: &str, first_line: u32) -> Parsed<Node> {
    let mut reader = Reader {
        parser: Parser::new_from_str(text),
        first_line,
    };
    let mut root = Node {
        value: Value::Null,
        position: Position {
            line: first_line,
            column: 1,
        },
    };
    loop {
        match reader.next()? {
            (Event::StreamEnd, _) => return Ok(root),
            (Event::StreamStart | Event::DocumentStart(_) | Event::DocumentEnd, _) => {}
            first => root = reader.node(first, 0)?,
        }
    }
}

struct Reader<'t> {
    parser: Parser<'t, StrInput<'t>>,
    first_line: u32,
}

impl<'t> Reader<'t> {
    fn position(&self, marker: &Marker) -> Position {
        let line = self.first_line + marker.line().saturating_sub(1) as u32;
        Position {
            line,
            column: marker.col() as u32 + 1,
        }
    }

    fn next(&mut self) -> Parsed<(Event<'t>, Position)> {
        let Some(next) = self.parser.next_event() else {
            return Ok((
                Event::StreamEnd,
                Position {
                    line: self.first_line,
                    column: 1,
                },
            ));
        };
        let (event, span) = next.map_err(|error: ScanError| {
            ReadError::new(
                self.position(error.marker()),
                format!("bad YAML: {}", error.info()),
            )
        })?;
        Ok((event, self.position(&span.start)))
    }

    fn node(&mut self, (event, position): (Event<'t>, Position), depth: usize) -> Parsed<Node> {
        let value = match event {
            _ if depth > DEPTH_LIMIT => {
                return Err(ReadError::new(position, "the YAML is nested too deeply"));
            }
            Event::Scalar(text, ScalarStyle::Plain, ..) if matches!(&*text, "" | "~") => {
                Value::Null
            }
            Event::Scalar(text, ScalarStyle::Plain, ..) => Value::Plain(text.into()),
            Event::Scalar(text, ..) => Value::Quoted(text.into()),
            Event::SequenceStart(..) => Value::Sequence(self.children(depth)?),
            Event::MappingStart(..) => {
                let (mut children, mut fields) = (self.children(depth)?.into_iter(), Vec::new());
                while let (Some(key), Some(value)) = (children.next(), children.next()) {
                    let (Value::Plain(name) | Value::Quoted(name)) = key.value else {
                        return Err(ReadError::new(key.position, "expected a field's name"));
                    };
                    fields.push((name, value));
                }
                Value::Mapping(Mapping(fields))
            }
            _ => return Err(ReadError::new(position, "MIR has no YAML aliases")),
        };
        Ok(Node { value, position })
    }

    fn children(&mut self, depth: usize) -> Parsed<Vec<Node>> {
        let mut children = Vec::new();
        loop {
            match self.next()? {
                (Event::SequenceEnd | Event::MappingEnd, _) => return Ok(children),
                first => children.push(self.node(first, depth + 1)?),
            }
        }
    }
}

impl Node {
    pub(super) fn error(&self, message: impl Into<String>) -> ReadError {
        ReadError::new(self.position, message)
    }

    pub fn text(&self) -> Option<&str> {
        match &self.value {
            Value::Null => Some(""),
            Value::Plain(text) | Value::Quoted(text) => Some(text),
            _ => None,
        }
    }

    pub fn as_mapping(&self) -> Parsed<&Mapping> {
        match &self.value {
            Value::Mapping(mapping) => Ok(mapping),
            _ => Err(self.error("expected fields such as `{ id: 0, size: 8 }`")),
        }
    }

    pub fn as_sequence(&self) -> Parsed<&[Node]> {
        match &self.value {
            Value::Null => Ok(&[]),
            Value::Sequence(items) => Ok(items),
            _ => Err(self.error("expected a list")),
        }
    }

    /// A number that this mapping must have.
    pub fn required<T: TryFrom<i128>>(&self, key: &str) -> Parsed<T> {
        let number = self.as_mapping()?.number(key)?;
        number.ok_or_else(|| self.error(format!("this entry has no `{key}`")))
    }
}

impl Mapping {
    pub fn get(&self, key: &str) -> Option<&Node> {
        self.0
            .iter()
            .find(|(name, _)| **name == *key)
            .map(|(_, node)| node)
    }

    pub fn get_mut(&mut self, key: &str) -> Option<&mut Node> {
        self.0
            .iter_mut()
            .find(|(name, _)| **name == *key)
            .map(|(_, node)| node)
    }

    pub fn remove(&mut self, key: &str) -> Option<Node> {
        let index = self.0.iter().position(|(name, _)| **name == *key)?;
        Some(self.0.remove(index).1)
    }

    /// Gives a new value to a field that is there.
    pub fn replace(&mut self, key: &str, value: Value) {
        if let Some(node) = self.get_mut(key) {
            node.value = value;
        }
    }

    /// A scalar's text; empty if there is none.
    pub fn text(&self, key: &str) -> &str {
        self.get(key).and_then(Node::text).unwrap_or_default()
    }

    pub fn flag(&self, key: &str) -> bool {
        self.text(key).eq_ignore_ascii_case("true")
    }

    pub fn number<T: TryFrom<i128>>(&self, key: &str) -> Parsed<Option<T>> {
        let parse = |node: &Node| {
            let text = node.text().unwrap_or_default();
            let number = text
                .strip_prefix("0x")
                .map_or(text.parse(), |hex| i128::from_str_radix(hex, 16));
            let number = number.ok().and_then(|number| number.try_into().ok());
            number.ok_or_else(|| node.error(format!("`{key}` is not a number, or is out of range")))
        };
        self.get(key).map(parse).transpose()
    }

    pub fn list(&self, key: &str) -> Parsed<&[Node]> {
        self.get(key).map_or(Ok(&[]), Node::as_sequence)
    }

    /// Writes one field a line, and one line for each item of a list, as llc does.
    pub fn write_block(&self, out: &mut String, indent: usize) {
        for (key, node) in &self.0 {
            out.extend(std::iter::repeat_n(' ', indent));
            write_scalar(out, key, !is_bare(key));
            out.push(':');
            match &node.value {
                Value::Null => out.push('\n'),
                Value::Mapping(fields) if !fields.0.is_empty() => {
                    out.push('\n');
                    fields.write_block(out, indent + 2);
                }
                Value::Sequence(items) if !items.is_empty() => {
                    out.push('\n');
                    for item in items {
                        out.extend(std::iter::repeat_n(' ', indent + 2));
                        out.push_str("- ");
                        write_flow(out, &item.value);
                        out.push('\n');
                    }
                }
                other => {
                    out.extend(std::iter::repeat_n(
                        ' ',
                        16_usize.saturating_sub(key.len()).max(1),
                    ));
                    match other {
                        // Quotes would change `<none>`, which stands for a field's default.
                        Value::Plain(text) => {
                            write_scalar(out, text, text.contains(char::is_control))
                        }
                        _ => write_flow(out, other),
                    }
                    out.push('\n');
                }
            }
        }
    }

    /// Writes `, key: value` for each field.
    pub fn write_flow_fields(&self, out: &mut String, mut separator: &str) {
        for (key, node) in self
            .0
            .iter()
            .filter(|(_, node)| !matches!(node.value, Value::Null))
        {
            out.push_str(std::mem::replace(&mut separator, ", "));
            write_scalar(out, key, !is_bare(key));
            out.push_str(": ");
            write_flow(out, &node.value);
        }
    }
}

fn write_flow(out: &mut String, value: &Value) {
    match value {
        Value::Null => out.push_str("''"),
        Value::Plain(text) => write_scalar(out, text, !is_bare(text)),
        Value::Quoted(text) => write_scalar(out, text, true),
        Value::Sequence(items) if items.is_empty() => out.push_str("[]"),
        Value::Sequence(items) => {
            for (index, item) in items.iter().enumerate() {
                out.push_str(if index == 0 { "[ " } else { ", " });
                write_flow(out, &item.value);
            }
            out.push_str(" ]");
        }
        Value::Mapping(fields) => {
            out.push('{');
            fields.write_flow_fields(out, " ");
            out.push_str(" }");
        }
    }
}

/// Whether the text needs no quotes anywhere.
fn is_bare(text: &str) -> bool {
    let is_safe = |byte: u8| byte.is_ascii_alphanumeric() || b"_.-$<>".contains(&byte);
    text.bytes().all(is_safe) && !matches!(text, "" | "-") && !text.starts_with('>')
}

fn write_scalar(out: &mut String, text: &str, needs_quotes: bool) {
    if !needs_quotes {
        out.push_str(text);
    } else if !text.contains(char::is_control) {
        out.extend(["'", &text.replace('\'', "''"), "'"]);
    } else {
        out.push('"');
        for letter in text.chars() {
            if letter.is_control() || matches!(letter, '"' | '\\') {
                write!(out, "\\x{:02X}", letter as u32).expect("a string takes any text");
            } else {
                out.push(letter);
            }
        }
        out.push('"');
    }
}
