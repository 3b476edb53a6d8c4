//! Functions: the header, and the blocks of the body.

use super::attribute::Place;
use super::cursor::RawName;
use super::{Parsed, Parser};
use crate::attribute::AttributeSet;
use crate::body::Argument;
use crate::use_list_order::UseListOrder;
use crate::{
    BlockId, Body, Function, FunctionType, Global, GlobalKind, Origin, Type, TypeId, UnnamedAddress,
};

impl<'t> Parser<'t> {
    /// `define ...` or `declare ...`
    pub(super) fn function(&mut self) -> Parsed<()> {
        let is_unknown_intrinsic = self.comment_after(&["Unknown", "intrinsic"]).is_some();
        let mut function = Function {
            is_unknown_intrinsic,
            ..Function::default()
        };
        let mut global = self.start_global();
        let is_definition = self.eat_word("define");
        if !is_definition {
            self.expect_word("declare")?;
            self.function_attachments(&mut global)?;
        }
        self.body.clear();
        self.locals.clear();
        self.signature(&mut global, &mut function)?;
        self.function_properties(&mut global, &mut function)?;
        if is_definition {
            self.function_attachments(&mut global)?;
            function.body = Some(Box::new(self.function_body()?));
        }
        global.kind = GlobalKind::Function(function);
        self.module.globals.push(global);
        Ok(())
    }

    fn function_attachments(&mut self, global: &mut Global) -> Parsed<()> {
        while self.peek() == b'!' {
            global.attachments.push(self.attachment()?);
        }
        Ok(())
    }

    fn signature(&mut self, global: &mut Global, function: &mut Function) -> Parsed<()> {
        self.linkage_and_visibility(global);
        function.convention = self.calling_convention()?;
        function.attributes.result = self.attribute_set(Place::Result)?;
        let mut signature = FunctionType::new(self.ty()?, &[]);
        global.name = self.name(b'@')?;
        signature.variadic = self.parameter_list(|parser| {
            let ty = parser.ty()?;
            function.attributes.set_parameter(
                signature.parameters.len(),
                parser.attribute_set(Place::Parameter)?,
            );
            signature.parameters.push(ty);
            let start = parser.at;
            let name = (parser.peek() == b'%')
                .then(|| parser.raw_name(1))
                .transpose()?;
            let argument = parser.body.arguments.push(Argument { ty, name: None });
            parser.body.arguments[argument].name =
                parser.define_local(name, argument.into(), start)?;
            Ok(())
        })?;
        global.value_type = self.module.add_type(Type::Function(signature));
        Ok(())
    }

    fn function_properties(&mut self, global: &mut Global, function: &mut Function) -> Parsed<()> {
        global.unnamed_address = self.eat_keyword(UnnamedAddress::from_keyword);
        global.address_space = self.address_space()?;
        let mut attributes = AttributeSet::new();
        self.attributes_into(&mut attributes, Place::Function)?;
        while self.eat_placement(global)? {
            self.attributes_into(&mut attributes, Place::Function)?;
        }
        function.attributes.function = self.module.attribute_sets.intern(attributes);
        function.garbage_collector = self
            .eat_word("gc")
            .then(|| self.string_symbol())
            .transpose()?;
        let mut constant = |keyword| {
            self.eat_word(keyword)
                .then(|| self.typed_constant())
                .transpose()
        };
        function.prefix = constant("prefix")?;
        function.prologue = constant("prologue")?;
        function.personality = constant("personality")?;
        Ok(())
    }

    fn function_body(&mut self) -> Parsed<Body> {
        self.expect(b'{')?;
        self.block()?;
        while self.peek() != b'}' && !self.is_at_word("uselistorder") {
            self.block()?;
        }
        while self.eat_word("uselistorder") {
            let order = UseListOrder {
                value: self.typed_value()?,
                indexes: self.use_list_indexes()?,
            };
            self.body.use_list_orders.push(order);
        }
        self.resolve_locals()?;
        self.expect(b'}')?;
        self.body.changes = Default::default();
        // The copy takes no more memory than it needs.
        Ok(self.body.clone())
    }

    fn block(&mut self) -> Parsed<()> {
        let start = self.at;
        let block = self.body.create_block();
        self.body.link_block(block, None);
        let has_label = self.is_at_label();
        let label = has_label.then(|| self.label(block)).transpose()?;
        self.body.blocks[block].name = self.define_local(label, block.into(), start)?;
        self.body.blocks[block].number = self.locals.last_number();
        self.note_predecessor_comment(block);
        while !self.item(block)? {}
        Ok(())
    }

    pub(super) fn is_at_label(&self) -> bool {
        self.peek_at(self.word().len()) == b':' || self.is_at_quoted_label()
    }

    fn label(&mut self, block: BlockId) -> Parsed<RawName<'t>> {
        self.keep_body_comment();
        self.body.blocks[block].origin = Origin::at(self.at);
        let word = self.word();
        // Unlike a value's name, a label may start with a digit and go on with letters.
        let name = if word.iter().all(u8::is_ascii_digit) {
            self.raw_name(0)?
        } else {
            self.advance(word.len());
            RawName::Text(word.into())
        };
        self.expect(b':')?;
        Ok(name)
    }

    /// Reads an instruction or a record into `block`, and says whether it ends the block.
    #[inline]
    fn item(&mut self, block: BlockId) -> Parsed<bool> {
        self.keep_body_comment();
        let start = self.at;
        if let Some(mut record) = self.record()? {
            record.origin = Origin::at(start);
            let record = self.body.create_record(record);
            self.body.link_item(record, block, None);
            return Ok(false);
        }
        let name = (self.peek() == b'%')
            .then(|| self.result_name())
            .transpose()?;
        let mut inst = self.instruction()?;
        inst.origin = Origin::at(start);
        let (has_result, is_terminator) = (inst.ty != TypeId::VOID, inst.op.is_terminator());
        let id = self.body.insts.push(inst);
        self.body.link_item(id, block, None);
        if has_result {
            self.body[id].name = self.define_local(name, id.into(), start)?;
        } else if name.is_some() {
            return Err(super::Fault::new(
                start,
                "this instruction has no result to name",
            ));
        }
        Ok(is_terminator)
    }

    #[inline]
    fn result_name(&mut self) -> Parsed<RawName<'t>> {
        let name = self.local_name()?;
        self.expect(b'=')?;
        Ok(name)
    }
}
