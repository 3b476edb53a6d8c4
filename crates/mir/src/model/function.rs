//! A machine function: its blocks, and the pools that their instructions point into.

use dbgkeep_ir::MdId;
use dbgkeep_ir::debug::expression::Expression;

use super::{
    DebugValue, Flags, Frame, Instruction, Kind, Operand, Position, SlotAccess, Span, Substitution,
    Symbol, Symbols,
};
use crate::text::yaml::Mapping;

/// One function of a MIR file.
#[derive(Clone, Debug, Default)]
pub struct MachineFunction {
    pub name: String,
    pub position: Position,
    /// In layout order.
    pub blocks: Vec<Block>,
    pub frame: Frame,
    /// Sorted by `from`.
    pub substitutions: Vec<Substitution>,
    pub uses_instruction_references: bool,
    /// The release whose sub-register numbers the substitutions use.
    pub(crate) llvm_major: u32,
    /// The YAML fields, but for the body and the sites.
    pub(crate) fields: Mapping,
    pub(crate) sites: Vec<Site>,
    pub(crate) symbols: Symbols,
    /// By symbol; those added after reading may lack an entry.
    pub(crate) meanings: Vec<Meaning>,
    pub(crate) operands: Vec<Operand>,
    pub(crate) accesses: Vec<SlotAccess>,
    pub(crate) text: Vec<u8>,
}

/// A basic block.
#[derive(Clone, Debug, Default)]
pub struct Block {
    /// The `N` of `bb.N`, which need not be its place in the layout.
    pub number: u32,
    pub position: Position,
    /// Block numbers. `None` if they are left to be inferred from the branches.
    pub successors: Option<Vec<u32>>,
    pub is_landing_pad: bool,
    pub is_funclet_entry: bool,
    pub instructions: Vec<Instruction>,
    /// The label, and the lines of successors and live registers.
    pub(crate) heading: Vec<Span>,
}

/// An entry of `callSites` or `calledGlobals`. It follows its call as instructions come and go.
#[derive(Clone, Debug)]
pub(crate) struct Site {
    pub list: &'static str,
    pub call: Position,
    /// All but `bb` and `offset`.
    pub fields: Mapping,
}

#[derive(Clone, Debug, Default)]
pub(crate) enum Meaning {
    #[default]
    None,
    Node(MdId),
    Expression(Box<Expression>),
}

impl MachineFunction {
    pub fn instructions(&self) -> impl Iterator<Item = &Instruction> {
        self.blocks.iter().flat_map(|block| &block.instructions)
    }

    #[inline]
    pub fn operands(&self, instruction: &Instruction) -> &[Operand] {
        &self.operands[instruction.operands.range()]
    }

    /// The instruction's memory operands that name a stack object.
    #[inline]
    pub fn slot_accesses(&self, instruction: &Instruction) -> &[SlotAccess] {
        &self.accesses[instruction.accesses.range()]
    }

    pub fn text(&self, symbol: Symbol) -> &[u8] {
        self.symbols.text(symbol)
    }

    pub fn add_symbol(&mut self, text: &[u8]) -> Symbol {
        self.symbols.intern(text)
    }

    /// The node of the embedded module that a symbol names.
    #[inline]
    pub fn node(&self, symbol: Symbol) -> Option<MdId> {
        match self.meanings.get(symbol.index())? {
            Meaning::Node(node) => Some(*node),
            _ => None,
        }
    }

    /// The expression that a symbol names or spells out.
    #[inline]
    pub fn expression(&self, symbol: Symbol) -> Option<&Expression> {
        match self.meanings.get(symbol.index())? {
            Meaning::Expression(expression) => Some(expression),
            _ => None,
        }
    }

    pub fn add_expression(&mut self, expression: Expression) -> Symbol {
        let symbol = self.add_symbol(expression.to_string().as_bytes());
        self.meanings
            .resize(self.symbols.all().len(), Meaning::None);
        self.meanings[symbol.index()] = Meaning::Expression(Box::new(expression));
        symbol
    }

    /// The parts of a well-formed `DBG_VALUE`, `DBG_VALUE_LIST` or `DBG_INSTR_REF`.
    #[inline]
    pub fn debug_value(&self, instruction: &Instruction) -> Option<DebugValue<'_>> {
        use Operand::Metadata;
        let all = self.operands(instruction);
        let (variable, expression, is_indirect, operands) = match (instruction.kind, all) {
            (Kind::DebugValue, &[first, second, Metadata(variable), Metadata(expression)]) => {
                // Old files give constants an offset too, which means nothing.
                let is_place = !matches!(first, Operand::Immediate(_) | Operand::Other(_));
                let is_indirect = is_place && matches!(second, Operand::Immediate(_));
                (variable, expression, is_indirect, &all[..1])
            }
            (
                Kind::DebugValueList | Kind::DebugInstrRef,
                &[Metadata(variable), Metadata(expression), ..],
            ) => (variable, expression, false, &all[2..]),
            _ => return None,
        };
        Some(DebugValue {
            variable,
            expression,
            is_indirect,
            operands,
        })
    }

    /// Makes a `DBG_VALUE`, or a `DBG_VALUE_LIST` if the expression is variadic. It is in no block.
    pub fn new_debug_value(&mut self, value: DebugValue, location: Option<Symbol>) -> Instruction {
        let metadata = [value.variable, value.expression].map(Operand::Metadata);
        let is_list = value.operands.len() != 1
            || self
                .expression(value.expression)
                .is_some_and(Expression::is_variadic);
        let (kind, opcode, operands) = if is_list {
            let operands = metadata.into_iter().chain(value.operands.iter().copied());
            (
                Kind::DebugValueList,
                "DBG_VALUE_LIST",
                Span::append(&mut self.operands, operands),
            )
        } else {
            let mode = if value.is_indirect {
                Operand::Immediate(0)
            } else {
                Operand::NoRegister
            };
            let operands = [value.operands[0], mode].into_iter().chain(metadata);
            (
                Kind::DebugValue,
                "DBG_VALUE",
                Span::append(&mut self.operands, operands),
            )
        };
        Instruction {
            kind,
            opcode: self.add_symbol(opcode.as_bytes()),
            location,
            number: 0,
            position: Position::default(),
            flags: Flags::default(),
            operands,
            accesses: Span::default(),
            text: Span::default(),
        }
    }
}
