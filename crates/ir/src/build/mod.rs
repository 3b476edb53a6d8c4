//! Builds a module together with its debug info, for the author of a front end.
//!
//! A type, a variable or a function is described once, and both halves come from that. So sizes
//! and offsets agree with the data layout, each instruction gets a location in the right scope,
//! and the module flags without which LLVM drops all debug info are there.

mod aggregates;
mod function;
mod instructions;
mod places;
mod signatures;
mod types;
mod unit;

pub use function::FunctionBuilder;
pub use places::Place;
pub use types::SourceType;
pub use unit::{Target, Unit};

use hashbrown::HashMap;

use crate::debug::expression::Expression;
use crate::{
    Attachment, ConstId, ConstantKind, Field, Global, GlobalId, GlobalKind, Linkage, MdId, Module,
    NodeKind, Operand, Symbol, Type, TypeId, Uniquing, UnnamedAddress, Value, Variable,
};

/// Builds a module of one compile unit. It writes opaque pointers and `#dbg_*` records, which
/// LLVM 19 and later read.
#[derive(Debug)]
pub struct ModuleBuilder {
    module: Module,
    unit: MdId,
    /// Where what is described next was written.
    file: MdId,
    is_optimized: bool,
    types: Vec<types::TypeEntry>,
    signatures: HashMap<GlobalId, signatures::Signature>,
    /// The unit lists these two, or LLVM would not find them.
    global_variables: Vec<MdId>,
    enums: Vec<MdId>,
}

impl ModuleBuilder {
    /// Starts a module for `target`.
    pub fn new(target: &Target, unit: &Unit) -> Self {
        let mut module = target.empty_module();
        let (unit_node, file) = unit.add_to(&mut module);
        Self {
            module,
            unit: unit_node,
            file,
            is_optimized: unit.is_optimized,
            types: Vec::new(),
            signatures: HashMap::new(),
            global_variables: Vec::new(),
            enums: Vec::new(),
        }
    }

    /// The module so far, for what the builder has no method for.
    pub fn module(&mut self) -> &mut Module {
        &mut self.module
    }

    /// The types, globals and functions that follow were written in this file.
    pub fn set_file(&mut self, filename: &str, directory: &str) {
        self.file = unit::add_file(&mut self.module, filename, directory);
    }

    /// Defines a global variable. Without an `initializer` it starts as zeros.
    pub fn global_variable(
        &mut self,
        name: &str,
        line: u32,
        ty: SourceType,
        initializer: Option<ConstId>,
    ) -> Place {
        let mut fields = self.declared_at(name, line);
        fields.extend([
            (Field::Scope, self.unit.into()),
            (Field::Type, self.debug_type(ty).into()),
            (Field::IsLocal, false.into()),
            (Field::IsDefinition, true.into()),
        ]);
        let variable = self.distinct(NodeKind::GlobalVariable, &fields);
        let expression = self.module.metadata.add_expression(Expression::default());
        let fields = [
            (Field::Var, variable.into()),
            (Field::Expr, expression.into()),
        ];
        let node = self.uniqued(NodeKind::GlobalVariableExpression, &fields);
        self.global_variables.push(node);

        let ir_type = self.ir_type(ty);
        let initializer = initializer.or_else(|| Some(self.module.zero(ir_type)));
        let kind = GlobalKind::Variable(Variable {
            initializer,
            ..Variable::default()
        });
        let mut global = Global::new(self.module.add_symbol(name.as_bytes()), ir_type, kind);
        global.attachments.push(Attachment {
            kind: Symbol::DBG,
            node,
        });
        Place::new(self.add_and_address(global), ty)
    }

    /// The address of a constant that holds `bytes` and then a zero byte.
    pub fn c_string(&mut self, bytes: &[u8]) -> Value {
        let text = self.module.add_symbol(&[bytes, b"\0"].concat());
        let ty = self.module.add_type(Type::Array {
            length: bytes.len() as u64 + 1,
            element: TypeId::I8,
        });
        let initializer = Some(self.module.add_constant(ty, ConstantKind::Bytes(text)));
        let kind = GlobalKind::Variable(Variable {
            initializer,
            is_constant: true,
            ..Variable::default()
        });
        let name = format!(".str.{}", self.module.globals.len());
        let mut global = Global::new(self.module.add_symbol(name.as_bytes()), ty, kind);
        global.linkage = Some(Linkage::Private);
        global.unnamed_address = Some(UnnamedAddress::Global);
        self.add_and_address(global)
    }

    /// Completes the compile unit and hands over the module.
    pub fn finish(mut self) -> Module {
        for (field, nodes) in [
            (Field::Globals, self.global_variables),
            (Field::Enums, self.enums),
        ] {
            if !nodes.is_empty() {
                let list = self.module.metadata.add_tuple(nodes);
                self.module.metadata.set_field(self.unit, field, list);
            }
        }
        self.module
    }

    fn add_and_address(&mut self, global: Global) -> Value {
        let id = self.module.add_global(global);
        self.module.address_of(id).into()
    }

    /// The fields of anything that has a name and a place in the current file.
    fn declared_at(&mut self, name: &str, line: u32) -> Vec<(Field, Operand)> {
        vec![
            (Field::Name, self.module.add_symbol(name.as_bytes()).into()),
            (Field::File, self.file.into()),
            (Field::Line, u64::from(line).into()),
        ]
    }

    fn uniqued(&mut self, kind: NodeKind, fields: &[(Field, Operand)]) -> MdId {
        self.module
            .metadata
            .add_node(kind, Uniquing::Uniqued, fields)
    }

    fn distinct(&mut self, kind: NodeKind, fields: &[(Field, Operand)]) -> MdId {
        self.module
            .metadata
            .add_node(kind, Uniquing::Distinct, fields)
    }
}
