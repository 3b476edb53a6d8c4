//! Source positions as the line table and the inlined scopes give them. They are all that ties an
//! instruction to the IR that it came from.

use dbgkeep_dwarf::edit::{Function, ScopeId, Unit};
use dbgkeep_ir::IdMap;
use hashbrown::{HashMap, HashSet};

use crate::machine::Code;

/// A chain of inlined calls. 0 is the function itself.
pub type Context = u32;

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
    pub contexts: Vec<Context>,
    pub of_instruction: Vec<Option<Position>>,
    pub lines: HashSet<Line>,
    /// Where the code makes a call.
    pub calls: HashSet<Position>,
}

impl<'a> Positions<'a> {
    pub fn new(unit: &Unit, function: &'a Function, code: &Code) -> Self {
        let (mut contexts, mut of_scope) = (HashMap::new(), IdMap::<ScopeId, Context>::default());
        let mut innermost = vec![0; code.instructions.len()];
        for scope in function.scopes.values() {
            let mut context = scope.parent.map_or(0, |parent| of_scope[parent]);
            if let Some(inlined) = &scope.inlined {
                let call = Position {
                    line: Line {
                        context,
                        number: inlined.call_line,
                    },
                    column: inlined.call_column,
                };
                let next = contexts.len() as Context + 1;
                context = *contexts
                    .entry((call, inlined.linkage_name.as_slice()))
                    .or_insert(next);
                for range in scope.ranges.iter().filter(|it| !it.is_empty()) {
                    innermost[code.indexes(range)].fill(context);
                }
            }
            of_scope.push(context);
        }
        let position = |(index, &context): (usize, &Context)| {
            let row = unit.row_at(code.instructions[index].address())?;
            let is_ours = row.line != 0 && row.address >= code.range.start;
            is_ours.then_some(Position {
                line: Line {
                    context,
                    number: row.line,
                },
                column: row.column,
            })
        };
        let of_instruction: Vec<_> = innermost.iter().enumerate().map(position).collect();
        let is_call =
            |index: &usize| code.instructions[*index].is_call() || code.is_tail_call(*index);
        Self {
            by_call: contexts,
            contexts: innermost,
            of_scope,
            lines: of_instruction.iter().flatten().map(|it| it.line).collect(),
            calls: (0..of_instruction.len())
                .filter(is_call)
                .filter_map(|index| of_instruction[index])
                .collect(),
            of_instruction,
        }
    }

    /// The context of `callee`, if code that was inlined from this call is left.
    pub fn inlined(&self, call: Position, callee: &[u8]) -> Option<Context> {
        let contexts: &HashMap<(Position, &[u8]), Context> = &self.by_call;
        contexts.get(&(call, callee)).copied()
    }
}
