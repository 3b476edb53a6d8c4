//! What can stand at the top level of a module.

use super::{Fault, Parsed, Parser};
use crate::use_list_order::{ModuleUseListOrder, UseListSubject};
use crate::{Comdat, ComdatSelection, Name, Symbol};

impl Parser<'_> {
    /// The target and the types, which every later piece of the file may need.
    pub(super) fn header(&mut self) -> Parsed<()> {
        if self.text.starts_with(b"BC\xC0\xDE") {
            return Err(self.fault("this is bitcode, not text; `llvm-dis` turns it into text"));
        }
        if let Some([b'\'', identifier @ .., b'\'']) = self.comment_after(&["ModuleID", "="]) {
            self.module.identifier = Some(self.module.add_symbol(identifier));
        }
        if self.is_at_header_entity() {
            self.module.comment = self.take_comment();
        }
        while self.is_at_header_entity() {
            self.entity()?;
        }
        Ok(())
    }

    fn is_at_header_entity(&self) -> bool {
        self.peek() == b'%' || matches!(self.word(), b"source_filename" | b"target" | b"module")
    }

    pub(super) fn entity(&mut self) -> Parsed<()> {
        match self.peek() {
            b'!' => return self.metadata_definition(),
            b'@' => return self.global(),
            b'%' => return self.type_definition(),
            b'$' => return self.comdat_definition(),
            b'^' => return self.summary_entry(),
            _ => {}
        }
        let word = self.word();
        let parse: fn(&mut Self) -> Parsed<()> = match word {
            b"define" | b"declare" => return self.function(),
            b"attributes" => Self::attribute_group,
            b"source_filename" => |parser| {
                parser
                    .assigned_string()
                    .map(|name| parser.module.source_filename = Some(name))
            },
            b"target" => Self::target,
            b"module" => Self::module_asm,
            b"uselistorder" => |parser| {
                let subject = UseListSubject::Constant(parser.typed_constant()?);
                parser.module_use_list_order(subject)
            },
            b"uselistorder_bb" => |parser| {
                let (function, label) = parser.block_of_function()?;
                parser.module_use_list_order(UseListSubject::Block { function, label })
            },
            _ => return Err(self.expected("a function, a global, a type or metadata")),
        };
        self.advance(word.len());
        parse(self)
    }

    fn assigned_string(&mut self) -> Parsed<Symbol> {
        self.expect(b'=')?;
        self.string_symbol()
    }

    fn target(&mut self) -> Parsed<()> {
        if self.eat_word("triple") {
            self.module.target_triple = Some(self.assigned_string()?);
            return Ok(());
        }
        if !self.eat_word("datalayout") {
            return Err(self.expected("`triple` or `datalayout`"));
        }
        self.expect(b'=')?;
        let (start, text) = (self.at, self.string()?);
        self.module
            .set_data_layout(&text)
            .map_err(|error| Fault::new(start, super::error::excerpt(error.to_string().as_bytes())))
    }

    fn module_asm(&mut self) -> Parsed<()> {
        self.expect_word("asm")?;
        let line = self.string_symbol()?;
        self.module.assembly.push(line);
        Ok(())
    }

    fn comdat_definition(&mut self) -> Parsed<()> {
        let name = self.comdat_name()?;
        self.expect(b'=')?;
        self.expect_word("comdat")?;
        let selection = self.expect_keyword(
            ComdatSelection::from_keyword,
            "a selection kind such as `any`",
        )?;
        self.module.comdats.push(Comdat { name, selection });
        Ok(())
    }

    pub(super) fn comdat_name(&mut self) -> Parsed<Symbol> {
        let start = self.at;
        match self.name(b'$')? {
            Name::Text(name) => Ok(name),
            Name::Number(_) => Err(Fault::new(start, "a comdat's name cannot be a number")),
        }
    }

    fn module_use_list_order(&mut self, subject: UseListSubject) -> Parsed<()> {
        let indexes = self.use_list_indexes()?;
        self.module
            .use_list_orders
            .push(ModuleUseListOrder { subject, indexes });
        Ok(())
    }

    /// `, { 1, 0 }`.
    pub(super) fn use_list_indexes(&mut self) -> Parsed<Box<[u32]>> {
        self.expect(b',')?;
        self.list_of(*b"{}", Self::unsigned_32).map(Into::into)
    }
}
