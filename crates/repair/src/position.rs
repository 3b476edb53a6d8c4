//! Source positions as the line table and the inlined scopes give them. They are all that ties an
//! instruction to the IR that it came from.

use dbgkeep_dwarf::edit::{Function, ScopeId, Unit};
use dbgkeep_ir::{Id, IdMap};
use hashbrown::{HashMap, HashSet};

use crate::ids::InstructionId;
use crate::machine::Code;

dbgkeep_ir::ids! {
    /// A chain of inlined calls.
    pub Context,
}

impl Context {
    /// The function's own code.
    pub const FUNCTION: Self = Self::at(0);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Line {
    pub context: Context,
    pub number: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Position {
    pub line: Line,
    pub column: u32,
}

pub struct Positions<'a> {
    /// By the call's position and the callee's name.
    by_call: HashMap<(Position, &'a [u8]), Context>,
    pub of_scope: IdMap<ScopeId, Context>,
    /// Of each instruction, even one without a line.
    pub contexts: IdMap<InstructionId, Context>,
    pub of_instruction: IdMap<InstructionId, Option<Position>>,
    pub lines: HashSet<Line>,
    /// Where the code makes a call.
    pub calls: HashSet<Position>,
    /// Those with code in a loop, of their own or of a call that is inlined in them.
    pub looping: HashSet<Context>,
}

impl<'a> Positions<'a> {
    pub fn new(unit: &Unit, function: &'a Function, code: &Code) -> Self {
        let (mut contexts, mut of_scope) = (HashMap::new(), IdMap::<ScopeId, Context>::default());
        let mut parents = HashMap::new();
        let mut innermost = IdMap::filled(code.instructions.len(), Context::FUNCTION);
        for scope in function.scopes.values() {
            let mut context = scope
                .parent
                .map_or(Context::FUNCTION, |parent| of_scope[parent]);
            if let Some(inlined) = &scope.inlined {
                let call = Position {
                    line: Line {
                        context,
                        number: inlined.call_line,
                    },
                    column: inlined.call_column,
                };
                let next = Context::from_index(contexts.len() + 1);
                context = *contexts
                    .entry((call, inlined.linkage_name.as_slice()))
                    .or_insert(next);
                parents.insert(context, call.line.context);
                for range in scope.ranges.iter().filter(|it| !it.is_empty()) {
                    code.instructions_at(range)
                        .for_each(|id| innermost[id] = context);
                }
            }
            of_scope.push(context);
        }
        let position = |(id, &context): (InstructionId, &Context)| {
            let row = unit.row_at(code.instructions[id].address())?;
            let is_ours = row.line != 0 && row.address >= code.range.start;
            is_ours.then_some(Position {
                line: Line {
                    context,
                    number: row.line,
                },
                column: row.column,
            })
        };
        let of_instruction: IdMap<InstructionId, _> = innermost.iter().map(position).collect();
        let calls = (code.instructions.ids()).filter(|&id| code.is_call_or_tail_call(id));
        let mut looping = HashSet::new();
        for (id, &context) in innermost.iter() {
            let mut next = code
                .graph
                .loops
                .innermost(code.block_of(id))
                .map(|_| context);
            while let Some(context) = next.filter(|&it| looping.insert(it)) {
                next = parents.get(&context).copied();
            }
        }
        Self {
            looping,
            by_call: contexts,
            contexts: innermost,
            of_scope,
            lines: (of_instruction.values().iter().flatten())
                .map(|it| it.line)
                .collect(),
            calls: calls.filter_map(|id| of_instruction[id]).collect(),
            of_instruction,
        }
    }

    /// The context of `callee`, if code that was inlined from this call is left.
    pub fn inlined(&self, call: Position, callee: &[u8]) -> Option<Context> {
        let contexts: &HashMap<(Position, &[u8]), Context> = &self.by_call;
        contexts.get(&(call, callee)).copied()
    }
}
