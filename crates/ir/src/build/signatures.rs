//! Declares functions, and describes each one that is defined with a `DISubprogram`.

use super::{FunctionBuilder, ModuleBuilder, SourceType};
use crate::debug::vocabulary::{DIFlagPrototyped, DISPFlagDefinition, DISPFlagOptimized};
use crate::{
    Attachment, Field, Function, FunctionType, Global, GlobalId, GlobalKind, MdId, Name, NodeKind,
    Symbol, Type, TypeId,
};

/// What is known of a function that is not yet defined.
#[derive(Debug)]
pub(super) struct Signature {
    /// In the source; the symbol may be another.
    name: Symbol,
    parameters: Vec<(String, SourceType)>,
    result: Option<SourceType>,
    is_variadic: bool,
}

impl ModuleBuilder {
    /// Declares a function, which can then be called. `None` is a `void` result.
    ///
    /// Arguments are passed as their IR types are; lowering a struct to the C ABI is the caller's job.
    pub fn declare_function(
        &mut self,
        symbol: &str,
        parameters: &[(&str, SourceType)],
        result: Option<SourceType>,
    ) -> GlobalId {
        self.declare(symbol, parameters, result, false)
    }

    /// Declares a function that takes further arguments after `parameters`, as `printf` does.
    pub fn declare_variadic_function(
        &mut self,
        symbol: &str,
        parameters: &[(&str, SourceType)],
        result: Option<SourceType>,
    ) -> GlobalId {
        self.declare(symbol, parameters, result, true)
    }

    /// Gives a function whose symbol is mangled the name that it has in the source.
    ///
    /// In a unit whose language is C, gdb shows the symbol all the same.
    ///
    /// # Panics
    /// Unless `function` is declared and not yet defined.
    pub fn set_source_name(&mut self, function: GlobalId, name: &str) {
        let signature = self.signatures.get_mut(&function);
        signature
            .expect("a function is named before it is defined")
            .name = self.module.add_symbol(name.as_bytes());
    }

    /// Gives a function, which starts at `line`, the body that `build` makes.
    ///
    /// # Panics
    /// If `function` did not come from [`Self::declare_function`], or has a body already.
    pub fn define_function<T>(
        &mut self,
        function: GlobalId,
        line: u32,
        build: impl FnOnce(&mut FunctionBuilder<'_>) -> T,
    ) -> T {
        let signature = self
            .signatures
            .remove(&function)
            .expect("a function is declared, then defined once");
        let subprogram = self.add_subprogram(function, &signature, line);
        let mut builder = FunctionBuilder::new(self, subprogram, &signature.parameters, line);
        let result = build(&mut builder);
        let body = builder.finish();
        let global = self.module.global_mut(function);
        global.attachments.push(Attachment {
            kind: Symbol::DBG,
            node: subprogram,
        });
        global
            .as_function_mut()
            .expect("it was declared as a function")
            .body = Some(Box::new(body));
        result
    }

    fn declare(
        &mut self,
        symbol: &str,
        parameters: &[(&str, SourceType)],
        result: Option<SourceType>,
        is_variadic: bool,
    ) -> GlobalId {
        let types: Vec<TypeId> = parameters.iter().map(|&(_, ty)| self.ir_type(ty)).collect();
        let mut ty = FunctionType::new(result.map_or(TypeId::VOID, |ty| self.ir_type(ty)), &types);
        ty.variadic = is_variadic;
        let ty = self.module.add_type(Type::Function(ty));
        let name = self.module.add_symbol(symbol.as_bytes());
        let kind = GlobalKind::Function(Function::default());
        let function = self.module.add_global(Global::new(name, ty, kind));
        let parameters = parameters
            .iter()
            .map(|&(name, ty)| (name.to_owned(), ty))
            .collect();
        self.signatures.insert(
            function,
            Signature {
                name,
                parameters,
                result,
                is_variadic,
            },
        );
        function
    }

    fn add_subprogram(&mut self, function: GlobalId, signature: &Signature, line: u32) -> MdId {
        let parameters = signature.parameters.iter().map(|&(_, ty)| Some(ty));
        let types = std::iter::once(signature.result).chain(parameters);
        let mut types: Vec<Option<MdId>> = types.map(|ty| Some(self.debug_type(ty?))).collect();
        // A last `null` stands for `...`.
        types.extend(signature.is_variadic.then_some(None));
        let types = self.module.metadata.add_tuple(types);
        let ty = self.uniqued(NodeKind::SubroutineType, &[(Field::Types, types.into())]);
        let optimized = if self.is_optimized {
            DISPFlagOptimized
        } else {
            0
        };
        let mut fields = vec![
            (Field::Name, signature.name.into()),
            (Field::Scope, self.file.into()),
            (Field::File, self.file.into()),
            (Field::Line, u64::from(line).into()),
            (Field::Type, ty.into()),
            (Field::ScopeLine, u64::from(line).into()),
            (Field::Flags, DIFlagPrototyped.into()),
            (Field::SpFlags, (DISPFlagDefinition | optimized).into()),
            (Field::Unit, self.unit.into()),
        ];
        if let Name::Text(symbol) = self.module.global(function).name()
            && symbol != signature.name
        {
            fields.push((Field::LinkageName, symbol.into()));
        }
        self.distinct(NodeKind::Subprogram, &fields)
    }
}
