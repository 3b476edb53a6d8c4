//! The machine code of one function: its landmarks, and what was inlined into it.

use std::cell::{OnceCell, RefCell};
use std::ops::Range;

use dbgkeep_dwarf::{DebugInfo, Machine, Scope};
use dbgkeep_ir::Id;
use dbgkeep_ir::graph::{Graph, Loops};
use hashbrown::{HashMap, HashSet};
use iced_x86::{
    Decoder, DecoderOptions, FlowControl, Instruction, InstructionInfoFactory, Mnemonic, OpKind,
};

use super::instruction::{self, Update};
use super::symbols::{Symbols, Target};

dbgkeep_ir::ids! {
    /// A chain of inlined calls of which code is left.
    pub Context,
}

impl Context {
    /// The function's own code.
    pub const FUNCTION: Self = Self::at(0);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Position {
    pub context: Context,
    pub line: u32,
    pub column: u32,
}

/// Addresses are those of the file.
pub struct Code {
    pub entry: u64,
    pub linkage_name: String,
    pub sites: HashMap<u64, Site>,
    ranges: Vec<Range<u64>>,
    /// In the order of their addresses.
    instructions: Vec<Instruction>,
    /// The names of the functions that it calls, or whose addresses it takes.
    mentioned: HashSet<String>,
    /// By the call's position and the callee's name.
    contexts: HashMap<(Position, String), Context>,
    /// By the scope's id.
    scope_contexts: HashMap<u64, Context>,
    calls: HashMap<Position, Vec<u64>>,
    /// By an address and a register, whether the code from there on reads it.
    reads: RefCell<HashMap<(u64, u8), bool>>,
    /// For each instruction, the first instruction of the outermost loop around it.
    loops: OnceCell<Vec<Option<usize>>>,
}

/// An instruction at which the code and the source can be compared.
pub struct Site {
    pub kind: SiteKind,
    pub position: Option<Position>,
    /// For a call whose instruction says where it goes.
    pub target: Option<Target>,
    instruction: Instruction,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SiteKind {
    Call,
    /// A jump that may leave the function.
    TailCall,
    Return,
    Atomic,
}

impl Site {
    pub fn end(&self) -> u64 {
        self.instruction.next_ip()
    }

    /// Where a stopped thread is about to go from here. `None` if a condition keeps it from jumping.
    pub fn destination(&self, machine: &dyn Machine, load_bias: u64) -> Option<u64> {
        instruction::is_taken(&self.instruction, machine)
            .then(|| instruction::destination(&self.instruction, machine, load_bias).unwrap_or(0))
    }

    pub fn memory_operand(&self, machine: &dyn Machine, load_bias: u64) -> Option<u64> {
        instruction::memory_operand(&self.instruction, machine, load_bias)
    }

    pub fn update(&self, machine: &dyn Machine) -> Update {
        instruction::update(&self.instruction, machine)
    }
}

impl Code {
    pub fn new(info: &DebugInfo, symbols: &Symbols, function: Scope) -> Option<Self> {
        let mut code = Self {
            entry: function.entry_address()?,
            linkage_name: function.linkage_name().into_owned(),
            sites: HashMap::new(),
            ranges: function.ranges().to_vec(),
            instructions: Vec::new(),
            mentioned: HashSet::new(),
            contexts: HashMap::new(),
            scope_contexts: HashMap::new(),
            calls: HashMap::new(),
            reads: RefCell::default(),
            loops: OnceCell::new(),
        };
        for range in function.ranges() {
            let decoder =
                Decoder::with_ip(64, info.code(range)?, range.start, DecoderOptions::NONE);
            code.instructions.extend(decoder);
        }
        // A breakpoint in the middle of an instruction would change the program.
        if code.instructions.iter().any(Instruction::is_invalid) {
            return None;
        }
        function.descendants().for_each(|it| code.add_scope(it));
        for instruction in code.instructions.clone() {
            code.add_instruction(info, symbols, instruction);
        }
        Some(code)
    }

    pub fn contains(&self, address: u64) -> bool {
        self.ranges.iter().any(|it| it.contains(&address))
    }

    pub fn mentions(&self, name: &str) -> bool {
        self.mentioned.contains(name)
    }

    pub fn mentioned(&self) -> impl Iterator<Item = &str> {
        self.mentioned.iter().map(String::as_str)
    }

    /// Whether it has an indirect call that was merged from several lines.
    pub fn has_unplaced_indirect_call(&self) -> bool {
        let is_call = |it: &Site| matches!(it.kind, SiteKind::Call | SiteKind::TailCall);
        (self.sites.values()).any(|it| is_call(it) && it.target.is_none() && it.position.is_none())
    }

    /// The context of `callee`, if code that was inlined from this call is left.
    pub fn inlined(&self, call: Position, callee: &str) -> Option<Context> {
        self.contexts.get(&(call, callee.to_owned())).copied()
    }

    pub fn context_of(&self, scope: Scope) -> Option<Context> {
        self.scope_contexts.get(&scope.id()).copied()
    }

    /// The calls that have a position. One that was merged from several on a line has column 0.
    pub fn calls_at(&self, position: Position) -> impl Iterator<Item = &Site> {
        let merged = Position {
            column: 0,
            ..position
        };
        let positions = [Some(position), (merged != position).then_some(merged)];
        let addresses = positions
            .into_iter()
            .flatten()
            .filter_map(|it| self.calls.get(&it));
        addresses.flatten().map(|it| &self.sites[it])
    }

    pub fn position_at(&self, info: &DebugInfo, address: u64) -> Option<Position> {
        let row = info.row_at(address).filter(|it| it.position.line != 0)?;
        Some(Position {
            context: self.context_of(info.scope_at(address)?)?,
            line: row.position.line,
            column: row.position.column,
        })
    }

    /// Whether some way from an address on reads a register before anything overwrites it.
    pub fn reads(&self, start: u64, register: u8) -> bool {
        let search = || {
            let mut factory = InstructionInfoFactory::new();
            let (mut seen, mut pending) = (HashSet::new(), Vec::from_iter(self.index_of(start)));
            while let Some(index) = pending.pop() {
                let instruction = &self.instructions[index];
                match instruction::use_of(&mut factory, instruction, register) {
                    Some(true) => return true,
                    None if instruction.mnemonic() != Mnemonic::Call => {
                        pending.extend(self.successors(index).filter(|&it| seen.insert(it)));
                    }
                    _ => {}
                }
            }
            false
        };
        let mut known = self.reads.borrow_mut();
        *known.entry((start, register)).or_insert_with(search)
    }

    /// Whether the instruction at an address can run more than once in an activation.
    pub fn is_in_loop(&self, address: u64) -> bool {
        self.index_of(address)
            .is_some_and(|it| self.loops()[it].is_some())
    }

    /// The first address of the stretch without branches that an instruction is in.
    pub fn block_start(&self, address: u64, starts: &[u64]) -> Option<u64> {
        let start = *starts[..starts.partition_point(|&it| it <= address)].last()?;
        let between = &self.instructions[self.index_of(start)?..self.index_of(address)?];
        (between
            .iter()
            .all(|it| it.flow_control() == FlowControl::Next))
        .then_some(start)
    }

    /// The first address of each block in the outermost loop around an instruction, in order.
    pub fn blocks_around(&self, address: u64) -> Vec<u64> {
        let Some(own) = self.index_of(address).and_then(|it| self.loops()[it]) else {
            return Vec::new();
        };
        let ends = (0..self.instructions.len())
            .filter(|&it| self.instructions[it].flow_control() != FlowControl::Next);
        let starts = ends.flat_map(|it| self.successors(it)).chain([own]);
        let inside = starts.filter(|&it| self.loops()[it] == Some(own));
        let mut starts: Vec<_> = inside.map(|it| self.instructions[it].ip()).collect();
        starts.sort_unstable();
        starts.dedup();
        starts
    }

    /// Whether the instruction at an address does the work of one iteration of the source, and is
    /// alone in that: its loop was not unrolled, peeled or vectorised.
    pub fn has_one_copy(&self, info: &DebugInfo, address: u64) -> bool {
        let (Some(index), Some(own)) = (self.index_of(address), self.position_at(info, address))
        else {
            return false;
        };
        let is_packed = |it: &Instruction| {
            it.memory_size().is_packed()
                || it.op0_register().is_vector_register() && it.memory_size().size() > 8
        };
        let (mnemonic, around) = (self.instructions[index].mnemonic(), self.loops()[index]);
        self.instructions.iter().enumerate().all(|(other, it)| {
            let is_copy = other != index
                && it.mnemonic() == mnemonic
                && self.position_at(info, it.ip()) == Some(own);
            let is_vectorised = around.is_some() && self.loops()[other] == around && is_packed(it);
            !is_copy && !is_vectorised
        })
    }

    fn loops(&self) -> &[Option<usize>] {
        self.loops.get_or_init(|| {
            let count = self.instructions.len();
            let graph = Graph::new((0..count).map(|it| self.successors(it)));
            let loops: Loops<usize, usize> = Loops::new(&graph);
            let outermost = |index| {
                let around = std::iter::successors(loops.innermost(index), |&it| loops[it].parent);
                around.last().map(|it| loops[it].header)
            };
            (0..count).map(outermost).collect()
        })
    }

    fn index_of(&self, address: u64) -> Option<usize> {
        (self
            .instructions
            .binary_search_by_key(&address, Instruction::ip))
        .ok()
    }

    /// A jump through a table is taken to reach whatever nothing falls into.
    fn successors(&self, index: usize) -> impl Iterator<Item = usize> + use<> {
        let instruction = &self.instructions[index];
        let next = self.index_of(instruction.next_ip());
        let target = self.index_of(instruction.near_branch_target());
        let stops = |it: &Instruction| {
            use FlowControl::*;
            matches!(
                it.flow_control(),
                UnconditionalBranch | IndirectBranch | Return | Exception
            )
        };
        let all: Vec<usize> = match instruction.flow_control() {
            FlowControl::IndirectBranch if instruction.is_ip_rel_memory_operand() => Vec::new(),
            FlowControl::IndirectBranch => (1..self.instructions.len())
                .filter(|&it| stops(&self.instructions[it - 1]))
                .collect(),
            FlowControl::UnconditionalBranch => target.into_iter().collect(),
            FlowControl::ConditionalBranch => next.into_iter().chain(target).collect(),
            _ if stops(instruction) => Vec::new(),
            _ => next.into_iter().collect(),
        };
        all.into_iter()
    }

    fn add_scope(&mut self, scope: Scope) {
        let outer = scope.parent().and_then(|it| self.context_of(it));
        let mut context = outer.unwrap_or(Context::FUNCTION);
        if outer.is_some() && !scope.is_block() {
            let call = scope.call_position();
            let position = Position {
                context,
                line: call.line,
                column: call.column,
            };
            let (key, next) = (
                (position, scope.linkage_name().into_owned()),
                Context::from_index(self.contexts.len() + 1),
            );
            context = *self.contexts.entry(key).or_insert(next);
        }
        self.scope_contexts.insert(scope.id(), context);
    }

    fn add_instruction(&mut self, info: &DebugInfo, symbols: &Symbols, instruction: Instruction) {
        let (address, flow) = (instruction.ip(), instruction.flow_control());
        let is_call = instruction.mnemonic() == Mnemonic::Call;
        let is_direct = instruction.op0_kind() == OpKind::NearBranch64;
        let leaves = is_direct && (is_call || !self.contains(instruction.near_branch_target()));
        let named = match instruction.mnemonic() {
            _ if leaves => symbols.target_at(instruction.near_branch_target()),
            _ if !instruction.is_ip_rel_memory_operand() => None,
            Mnemonic::Lea => symbols.target_at(instruction.ip_rel_memory_address()),
            _ => symbols.target_in_slot(instruction.ip_rel_memory_address()),
        };
        (self.mentioned).extend(named.iter().flat_map(|it| it.names.iter().cloned()));
        let is_exchange =
            instruction.mnemonic() == Mnemonic::Xchg && instruction.op0_kind() == OpKind::Memory;
        let kind = match flow {
            FlowControl::Return => SiteKind::Return,
            _ if instruction.has_lock_prefix() || is_exchange => SiteKind::Atomic,
            _ if is_call && named.as_ref().is_some_and(Target::is_modelled) => return,
            _ if is_call => SiteKind::Call,
            _ if leaves => SiteKind::TailCall,
            // A function that still has a frame jumps through a table of its own.
            FlowControl::IndirectBranch if info.frame_size_bytes(address) == Some(8) => {
                SiteKind::TailCall
            }
            _ => return,
        };
        let position = self.position_at(info, address);
        let is_transfer = matches!(kind, SiteKind::Call | SiteKind::TailCall);
        if let Some(position) = position.filter(|_| is_transfer) {
            self.calls.entry(position).or_default().push(address);
        }
        let site = Site {
            kind,
            position,
            target: named.filter(|_| is_transfer),
            instruction,
        };
        self.sites.insert(address, site);
    }
}
