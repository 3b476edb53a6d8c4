//! A function's source position, scopes, variables and blocks.

use super::{ModuleBuilder, Place, SourceType};
use crate::debug::expression::Expression;
use crate::{
    BlockId, Body, Field, InstId, Item, Location, MdId, NodeKind, Op, Record, TypeId, Value,
};

/// Builds one function's body. Each instruction goes to the end of the current block, and gets the
/// current source position and scope.
#[derive(Debug)]
pub struct FunctionBuilder<'a> {
    pub(super) builder: &'a mut ModuleBuilder,
    pub(super) body: Body,
    subprogram: MdId,
    /// The open lexical blocks, innermost last.
    scopes: Vec<MdId>,
    block: BlockId,
    line: u32,
    column: u16,
    parameters: Vec<Place>,
    variables: Vec<MdId>,
    last_slot: Option<InstId>,
}

impl<'a> FunctionBuilder<'a> {
    pub(super) fn new(
        builder: &'a mut ModuleBuilder,
        subprogram: MdId,
        parameters: &[(String, SourceType)],
        line: u32,
    ) -> Self {
        let types: Vec<TypeId> = parameters
            .iter()
            .map(|&(_, ty)| builder.ir_type(ty))
            .collect();
        let mut body = Body::new(&types);
        let block = body.create_block();
        body.link_block(block, None);
        body.set_name(block, b"entry");
        let mut function = Self {
            builder,
            body,
            subprogram,
            scopes: Vec::new(),
            block,
            line,
            column: 0,
            parameters: Vec::new(),
            variables: Vec::new(),
            last_slot: None,
        };
        function.store_parameters(parameters);
        function
    }

    /// The module's builder, for types, globals and functions that turn up inside a body.
    pub fn builder(&mut self) -> &mut ModuleBuilder {
        self.builder
    }

    /// The body so far, for setting an instruction's flags or a phi's operands.
    pub fn body(&mut self) -> &mut Body {
        &mut self.body
    }

    /// What follows comes from this line and column. Line 0 is code that belongs to no line.
    pub fn at(&mut self, line: u32, column: u16) -> &mut Self {
        (self.line, self.column) = (line, column);
        self
    }

    /// Runs `build` in a lexical block that starts here. A debugger shows the variables that it
    /// declares only while its code runs.
    pub fn scope<T>(&mut self, build: impl FnOnce(&mut Self) -> T) -> T {
        let fields = [
            (Field::Scope, self.current_scope().into()),
            (Field::File, self.builder.file.into()),
            (Field::Line, u64::from(self.line).into()),
            (Field::Column, u64::from(self.column).into()),
        ];
        self.scopes
            .push(self.builder.distinct(NodeKind::LexicalBlock, &fields));
        let result = build(self);
        self.scopes.pop();
        result
    }

    /// The slot of a parameter, counted from 0, which holds its argument at first.
    ///
    /// # Panics
    /// If the function has no such parameter.
    pub fn parameter(&self, index: usize) -> Place {
        self.parameters[index]
    }

    /// Declares a variable here, in a stack slot of its own.
    pub fn variable(&mut self, name: &str, ty: SourceType) -> Place {
        let slot = self.temporary(ty);
        self.body.set_name(slot.address(), name.as_bytes());
        self.describe(Record::declare, name, ty, None, slot.address());
        slot
    }

    /// Declares a variable here that is never assigned again, and so needs no slot.
    ///
    /// A debugger can show it only for as long as the code keeps `value`.
    pub fn binding(&mut self, name: &str, ty: SourceType, value: Value) {
        self.describe(Record::value, name, ty, None, value);
    }

    /// A stack slot that the debugger is not told about.
    pub fn temporary(&mut self, ty: SourceType) -> Place {
        let allocated = self.builder.ir_type(ty);
        let align = Some(self.builder.layout(allocated).align);
        let slot = self
            .body
            .create_inst(Op::Alloca { allocated, align }, TypeId::PTR, &[]);
        // Only a slot in the entry block has a fixed place in the frame.
        let entry = self
            .body
            .entry_block()
            .expect("a function starts with a block");
        let before = match self.last_slot.replace(slot) {
            Some(previous) => self.body.next_item(previous),
            None => self.body.items_in(entry).next(),
        };
        self.body.link_item(slot, entry, before);
        Place::new(slot.into(), ty)
    }

    /// Adds an empty block. Every block must end up with a terminator.
    pub fn add_block(&mut self, name: &str) -> BlockId {
        let block = self.body.create_block();
        self.body.set_name(block, name.as_bytes());
        self.body.link_block(block, None);
        block
    }

    /// What follows goes to the end of `block`.
    pub fn switch_to(&mut self, block: BlockId) {
        self.block = block;
    }

    /// The block that is being filled.
    pub fn current_block(&self) -> BlockId {
        self.block
    }

    /// Whether the current block has its terminator, so that nothing more may go into it.
    pub fn is_terminated(&self) -> bool {
        self.body.terminator(self.block).is_some()
    }

    /// Adds any instruction. [`Op`] lists the operands of each.
    ///
    /// # Panics
    /// If the current block is terminated. So do all methods that add an instruction or a variable.
    pub fn instruction(&mut self, op: Op, ty: TypeId, operands: &[Value]) -> InstId {
        let inst = self.body.create_inst(op, ty, operands);
        self.body[inst].location = Some(self.location());
        self.append(inst.into());
        inst
    }

    pub(super) fn finish(self) -> Body {
        // A variable that is listed here says "optimized out" when its last record has gone,
        // instead of being unknown.
        let metadata = &mut self.builder.module.metadata;
        let retained = metadata.add_tuple(self.variables);
        metadata.set_field(self.subprogram, Field::RetainedNodes, retained);
        self.body
    }

    fn store_parameters(&mut self, parameters: &[(String, SourceType)]) {
        for ((argument, (name, ty)), number) in self.body.arguments().zip(parameters).zip(1..) {
            let slot = self.temporary(*ty);
            self.body.set_name(argument, name.as_bytes());
            self.body
                .set_name(slot.address(), format!("{name}.addr").as_bytes());
            // Without a location the store is prologue, and a breakpoint on the function follows it.
            let store = self.store(slot, argument.into());
            self.body[store].location = None;
            self.describe(Record::declare, name, *ty, Some(number), slot.address());
            self.parameters.push(slot);
        }
    }

    fn describe(
        &mut self,
        record: fn(Value, MdId, MdId, MdId) -> Record,
        name: &str,
        ty: SourceType,
        parameter_number: Option<u64>,
        operand: Value,
    ) {
        let mut fields = self.builder.declared_at(name, self.line);
        fields.push((Field::Scope, self.current_scope().into()));
        fields.push((Field::Type, self.builder.debug_type(ty).into()));
        fields.extend(parameter_number.map(|number| (Field::Arg, number.into())));
        // Two variables of one name on one line are still two.
        let variable = self.builder.distinct(NodeKind::LocalVariable, &fields);
        self.variables.push(variable);
        let expression = self
            .builder
            .module
            .metadata
            .add_expression(Expression::default());
        let location = self.location();
        let record = self
            .body
            .create_record(record(operand, variable, expression, location));
        self.append(record.into());
    }

    fn append(&mut self, item: Item) {
        assert!(
            !self.is_terminated(),
            "nothing follows a block's terminator"
        );
        self.body.link_item(item, self.block, None);
    }

    fn location(&mut self) -> MdId {
        let mut scope = self.current_scope();
        let file = self.builder.file;
        // A location has no file of its own: a line of another file needs a scope in that file.
        if self.builder.module.node(scope).field(Field::File) != file.into() {
            let fields = [
                (Field::Scope, scope.into()),
                (Field::File, file.into()),
                (Field::Discriminator, 0.into()),
            ];
            scope = self.builder.uniqued(NodeKind::LexicalBlockFile, &fields);
        }
        self.builder
            .module
            .metadata
            .add_location(Location::new(self.line, self.column, scope))
    }

    fn current_scope(&self) -> MdId {
        self.scopes.last().copied().unwrap_or(self.subprogram)
    }
}
