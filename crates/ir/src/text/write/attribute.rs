//! Attributes and calling conventions. Each is written with a space in front.

use super::printer::Printer;
use crate::{AttrSetId, Attribute, AttributeArgument, CallingConvention};

impl Printer<'_> {
    #[inline]
    pub fn attributes(&mut self, set: AttrSetId) -> &mut Self {
        self.module
            .attributes_as_written(set)
            .iter()
            .for_each(|attribute| self.attribute(attribute));
        self
    }

    pub fn attribute_group(&mut self, number: u32, set: AttrSetId) {
        self.put("attributes #").number(number).put(" = {");
        for attribute in self.module.attributes_as_written(set) {
            match *attribute {
                Attribute::Integer(name, bytes) if self.module.text(name).starts_with(b"align") => {
                    self.put(" ").word(name).put("=").number(bytes);
                }
                _ => self.attribute(attribute),
            }
        }
        self.put(" }\n");
    }

    /// The comment in which LLVM repeats a function's attributes, those in quotes excepted.
    pub fn attribute_comment(&mut self, set: AttrSetId) {
        let mut keywords = self
            .module
            .attributes(set)
            .filter(|attribute| !matches!(attribute, Attribute::Text(..)))
            .peekable();
        if keywords.peek().is_some() {
            self.put("; Function Attrs:");
            keywords.for_each(|attribute| self.attribute(attribute));
            self.put("\n");
        }
    }

    #[inline]
    pub fn calling_convention(&mut self, convention: CallingConvention) -> &mut Self {
        match convention {
            CallingConvention::C => self,
            CallingConvention::Named(name, None) => {
                // LLVM prints a stray space after these.
                let is_avr = self.module.text(name).starts_with(b"avr_");
                self.put(" ").word(name).put_if(is_avr, " ")
            }
            CallingConvention::Named(name, Some(argument)) => {
                self.put(" ").word(name).put("(").number(argument).put(")")
            }
            CallingConvention::Numbered(number) => self.put(" cc").number(number),
        }
    }

    fn attribute(&mut self, attribute: &Attribute) {
        self.put(" ");
        match *attribute {
            Attribute::Flag(name) => self.word(name),
            Attribute::Integer(name, bytes) if self.module.text(name) == b"align" => {
                self.put("align ").number(bytes)
            }
            Attribute::Integer(name, value) => self.word(name).put("(").number(value).put(")"),
            Attribute::Type(name, ty) => self.word(name).put("(").ty(ty).put(")"),
            Attribute::Arguments(name, ref arguments) => {
                let is_tight = matches!(self.module.text(name), b"allocsize" | b"vscale_range");
                self.word(name)
                    .put("(")
                    .separated(
                        if is_tight { "," } else { ", " },
                        arguments,
                        Self::attribute_argument,
                    )
                    .put(")")
            }
            Attribute::Text(key, value) => self.string(key).optional_string("=", value),
            Attribute::Group(number) => self.put("#").number(number),
        };
    }

    fn attribute_argument(&mut self, argument: &AttributeArgument) {
        match *argument {
            AttributeArgument::Words { label, ref words } => {
                if let Some(label) = label {
                    self.word(label).put(": ");
                }
                self.separated(" ", words, |printer, &word| _ = printer.word(word))
            }
            AttributeArgument::Text(text) => self.string(text),
            AttributeArgument::Range(start, end) => {
                self.put("(").number(start).put(", ").number(end).put(")")
            }
        };
    }
}
