//! Global variables, aliases and ifuncs, and the properties that functions share with them.

use super::attribute::Place;
use super::instruction::simple_op;
use super::{Parsed, Parser};
use crate::{
    ConstId, DllStorage, Function, Global, GlobalKind, Linkage, Name, Origin, Preemption,
    SanitizerMark, Symbol, ThreadLocalMode, ThreadLocalModel, TypeId, UnnamedAddress, Variable,
    Visibility,
};

impl Parser<'_> {
    /// `@name = ...`
    pub(super) fn global(&mut self) -> Parsed<()> {
        let mut global = self.start_global();
        global.name = self.name(b'@')?;
        self.expect(b'=')?;
        self.linkage_and_visibility(&mut global);
        global.thread_local = self
            .eat_word("thread_local")
            .then(|| self.thread_local_mode())
            .transpose()?;
        global.unnamed_address = self.eat_keyword(UnnamedAddress::from_keyword);
        global.kind = if self.eat_word("alias") {
            GlobalKind::Alias {
                aliasee: self.aliasee(&mut global)?,
            }
        } else if self.eat_word("ifunc") {
            GlobalKind::IFunc {
                resolver: self.aliasee(&mut global)?,
            }
        } else {
            GlobalKind::Variable(self.variable(&mut global)?)
        };
        while self.eat(b',') {
            self.trailing_property(&mut global)?;
        }
        if let GlobalKind::Variable(variable) = &mut global.kind {
            variable.attributes = self.attribute_set(Place::Function)?;
        }
        self.module.globals.push(global);
        Ok(())
    }

    /// A global that starts here; its name, type and kind are yet to be read.
    pub(super) fn start_global(&mut self) -> Global {
        let mut global = Global::new(
            Symbol::DBG,
            TypeId::VOID,
            GlobalKind::Function(Function::default()),
        );
        global.origin = Origin::at(self.at);
        global.comment = self.take_comment();
        global
    }

    pub(super) fn linkage_and_visibility(&mut self, global: &mut Global) {
        global.linkage = self.eat_keyword(Linkage::from_keyword);
        global.preemption = self.eat_keyword(Preemption::from_keyword);
        global.visibility = self.eat_keyword(Visibility::from_keyword);
        global.dll_storage = self.eat_keyword(DllStorage::from_keyword);
    }

    /// Takes a `section`, `partition`, `comdat` or `align`, if one comes next.
    pub(super) fn eat_placement(&mut self, global: &mut Global) -> Parsed<bool> {
        let start = self.at;
        if self.eat_word("section") {
            global.section = Some(self.string_symbol()?);
        } else if self.eat_word("partition") {
            global.partition = Some(self.string_symbol()?);
        } else if self.eat_word("align") {
            global.align = Some(self.alignment()?);
        } else if self.eat_word("comdat") {
            let comdat = match global.name {
                Name::Text(own_name) if self.peek() != b'(' => own_name,
                _ => self.parenthesised(Self::comdat_name)?,
            };
            global.comdat = Some(comdat);
            self.unresolved.comdats.push((comdat, start));
        }
        Ok(self.at != start)
    }

    fn thread_local_mode(&mut self) -> Parsed<ThreadLocalMode> {
        if self.peek() != b'(' {
            return Ok(ThreadLocalMode::General);
        }
        let model = |parser: &mut Self| {
            parser.expect_keyword(ThreadLocalModel::from_keyword, "a thread-local model")
        };
        self.parenthesised(model).map(ThreadLocalMode::Restricted)
    }

    fn aliasee(&mut self, global: &mut Global) -> Parsed<ConstId> {
        global.value_type = self.ty()?;
        self.expect(b',')?;
        if simple_op(self.word()).is_some() {
            self.untyped_constant()
        } else {
            self.typed_constant()
        }
    }

    fn variable(&mut self, global: &mut Global) -> Parsed<Variable> {
        global.address_space = self.address_space()?;
        let externally_initialized = self.eat_word("externally_initialized");
        let is_constant = self.eat_word("constant");
        if !is_constant && !self.eat_word("global") {
            return Err(self.expected("`global`, `constant`, `alias` or `ifunc`"));
        }
        global.value_type = self.ty()?;
        let is_defined = !matches!(
            global.linkage,
            Some(Linkage::External | Linkage::ExternWeak)
        );
        let initializer = is_defined
            .then(|| self.constant(global.value_type))
            .transpose()?;
        Ok(Variable {
            is_constant,
            externally_initialized,
            initializer,
            ..Variable::default()
        })
    }

    fn trailing_property(&mut self, global: &mut Global) -> Parsed<()> {
        if self.peek() == b'!' {
            return self
                .attachment()
                .map(|attachment| global.attachments.push(attachment));
        }
        if self.eat_placement(global)? {
            return Ok(());
        }
        let GlobalKind::Variable(variable) = &mut global.kind else {
            return Err(self.expected("`partition`"));
        };
        if self.eat_word("code_model") {
            variable.code_model = Some(self.string_symbol()?);
        } else {
            variable.sanitizers.push(self.expect_keyword(
                SanitizerMark::from_keyword,
                "a property such as `align` or `section`",
            )?);
        }
        Ok(())
    }
}
