//! Decodes a function and finds its control flow: jump tables, landing pads, calls that never return.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use dbgkeep_dwarf::edit::{Address, Relocation, SectionId};
use dbgkeep_ir::{Id, IdMap};
use iced_x86::{Decoder, DecoderOptions, FlowControl, Mnemonic, OpKind};

use super::link::Link;
use super::object::Object;
use crate::flow::Graph;
use crate::ids::{BlockId, InstructionId, MachineLoopId};

/// Stands for the table of a jump to a computed label.
pub const LABELS: Address = SectionId::NONE.start();

pub struct Instruction {
    pub block: BlockId,
    section: SectionId,
    pub(super) decoded: iced_x86::Instruction,
    pub(super) displacement: Option<Link>,
    /// The displacement is that of a slot which holds the link's address.
    pub(super) reads_got: bool,
    pub(super) immediate: Option<Link>,
}

pub struct Code {
    pub range: Range<Address>,
    pub instructions: IdMap<InstructionId, Instruction>,
    pub graph: Graph<BlockId, MachineLoopId>,
    /// Whether each block runs only once an exception is thrown.
    pub is_cleanup: IdMap<BlockId, bool>,
    /// The indices of each block's instructions.
    blocks: IdMap<BlockId, Range<usize>>,
    /// The targets of each jump table, by its address.
    pub(super) tables: BTreeMap<Address, Vec<Address>>,
}

impl Instruction {
    pub fn address(&self) -> Address {
        self.section.start() + self.decoded.ip()
    }

    pub fn end(&self) -> Address {
        self.section.start() + self.decoded.next_ip()
    }

    pub fn is_call(&self) -> bool {
        self.decoded.mnemonic() == Mnemonic::Call
    }

    pub fn is_return(&self) -> bool {
        self.decoded.flow_control() == FlowControl::Return
    }

    /// Whether it writes to memory at an address that no operand gives.
    pub fn is_string_operation(&self) -> bool {
        self.decoded.is_string_instruction()
    }

    /// The addresses that it names.
    pub fn links(&self) -> impl Iterator<Item = Link> {
        self.displacement.into_iter().chain(self.immediate)
    }

    pub fn names_memory(&self) -> bool {
        self.decoded.op_kinds().any(|it| it == OpKind::Memory)
    }

    pub fn is_padding(&self) -> bool {
        matches!(
            self.decoded.mnemonic(),
            Mnemonic::Nop | Mnemonic::Int3 | Mnemonic::Ud2
        )
    }

    /// Where a call or a jump goes, if the instruction itself says so.
    pub fn target(&self) -> Option<Link> {
        match self.decoded.op0_kind() {
            OpKind::NearBranch64 => self.immediate.or(Some(Link::Defined(
                self.section.start() + self.decoded.near_branch64(),
            ))),
            OpKind::Memory if self.reads_got && self.is_transfer() => self.displacement,
            _ => None,
        }
    }

    pub(super) fn is_transfer(&self) -> bool {
        self.decoded.flow_control() != FlowControl::Next
    }
}

impl Code {
    /// `chosen` gives the table of each indirect jump for which that is known; any other may use
    /// all of them. `None` if some of the code cannot be accounted for.
    pub(super) fn new(
        object: &Object,
        range: Range<Address>,
        chosen: &BTreeMap<Address, Address>,
    ) -> Option<Self> {
        let instructions = decode(object, &range)?;
        let tables = jump_tables(object, &range, &instructions);
        let mut code = Self {
            range,
            instructions: instructions.into_iter().collect(),
            graph: Graph::new([Vec::new()]),
            is_cleanup: IdMap::default(),
            blocks: IdMap::default(),
            tables,
        };
        let mut pads = object.landing_pads(code.range.start)?;
        pads.sort_by_key(|it| it.0.start);
        let exits: IdMap<InstructionId, _> = (code.instructions.ids())
            .map(|id| code.exits(object, id, chosen, &pads))
            .collect();
        let mut starts = BTreeSet::from([0, code.instructions.len()]);
        for (id, targets) in exits.iter() {
            starts.extend(targets.is_some().then_some(id.index() + 1));
            for &target in targets.iter().flatten() {
                starts.insert(code.instruction_at(target)?.index());
            }
        }
        let starts: Vec<_> = [0].into_iter().chain(starts).collect();
        code.blocks = starts.windows(2).map(|pair| pair[0]..pair[1]).collect();
        for block in code.blocks.ids() {
            for id in code.instructions_in(block) {
                code.instructions[id].block = block;
            }
        }
        let successors = code.blocks.ids().map(|block| {
            let targets = match code.last_in(block) {
                Some(last) => (exits[last].clone()).unwrap_or(vec![code.instructions[last].end()]),
                None => vec![code.range.start],
            };
            targets
                .into_iter()
                .filter_map(|it| code.block_at(it))
                .collect()
        });
        code.graph = Graph::new(successors);
        let pads: BTreeSet<_> = pads.iter().filter_map(|it| code.block_at(it.1)).collect();
        code.is_cleanup = code.graph.only_behind(|block| pads.contains(&block));
        // A jump that we took for a tail call may be what leads into code that we see no way into.
        let has_unknown_jump = code.instructions.iter().any(|(id, it)| {
            it.decoded.flow_control() == FlowControl::IndirectBranch
                && !it.reads_got
                && code.is_tail_call(id)
        });
        (!has_unknown_jump || !code.has_stray_blocks()).then_some(code)
    }

    /// Whether code that we see no way into leads into code that we describe. The compiler leaves
    /// such blocks behind, as the landing pad of a call that is gone.
    pub fn has_stray_blocks(&self) -> bool {
        self.blocks.ids().any(|block| {
            !self.graph.is_reachable(block)
                && !(self.instructions_in(block)).all(|it| self.instructions[it].is_padding())
                && (self.graph.successors(block).iter()).any(|&it| self.graph.is_reachable(it))
        })
    }

    pub fn instructions_in(
        &self,
        block: BlockId,
    ) -> impl DoubleEndedIterator<Item = InstructionId> + Clone + use<> {
        self.blocks[block].clone().map(InstructionId::from_index)
    }

    pub fn last_in(&self, block: BlockId) -> Option<InstructionId> {
        self.instructions_in(block).next_back()
    }

    pub fn block_of(&self, id: InstructionId) -> BlockId {
        self.instructions[id].block
    }

    /// The instructions of its block that come before `id`, the nearest first.
    pub fn before(&self, id: InstructionId) -> impl Iterator<Item = InstructionId> + use<> {
        let earlier = self.blocks[self.block_of(id)].start..id.index();
        earlier.rev().map(InstructionId::from_index)
    }

    /// Those that come after it.
    pub fn after(&self, id: InstructionId) -> impl Iterator<Item = InstructionId> + use<> {
        (id.index() + 1..self.blocks[self.block_of(id)].end).map(InstructionId::from_index)
    }

    /// The instructions that start in a range.
    pub fn instructions_at(
        &self,
        range: &Range<Address>,
    ) -> impl ExactSizeIterator<Item = InstructionId> + use<> {
        let all = self.instructions.values();
        let index = |address| all.partition_point(|it| it.address() < address);
        (index(range.start)..index(range.end)).map(InstructionId::from_index)
    }

    fn instruction_at(&self, address: Address) -> Option<InstructionId> {
        self.instructions_at(&(address..address + 1)).next()
    }

    pub(super) fn block_at(&self, address: Address) -> Option<BlockId> {
        Some(self.block_of(self.instruction_at(address)?))
    }

    /// Whether the instruction runs another function, which may return to this one's caller.
    pub fn is_call_or_tail_call(&self, id: InstructionId) -> bool {
        self.instructions[id].is_call() || self.is_tail_call(id)
    }

    /// The same, without the tail calls that depend on a condition.
    pub fn makes_call(&self, id: InstructionId) -> bool {
        let is_conditional =
            self.instructions[id].decoded.flow_control() == FlowControl::ConditionalBranch;
        self.is_call_or_tail_call(id) && !is_conditional
    }

    /// The block that each entry of a jump table leads to.
    pub fn table_at(&self, address: Address) -> Option<impl Iterator<Item = Option<BlockId>>> {
        Some(
            self.tables
                .get(&address)?
                .iter()
                .map(|&it| self.block_at(it)),
        )
    }

    /// Whether the instruction chooses among blocks of this function.
    pub fn is_branch(&self, id: InstructionId) -> bool {
        let block = self.block_of(id);
        self.last_in(block) == Some(id)
            && self.graph.successors(block).len() > 1
            && !self.instructions[id].is_call()
    }

    fn local_target(&self, instruction: &Instruction) -> Option<Address> {
        match instruction.target()? {
            Link::Defined(address)
                if instruction.immediate.is_none() && self.range.contains(&address) =>
            {
                Some(address)
            }
            _ => None,
        }
    }

    /// Whether the instruction is a jump to another function.
    fn is_tail_call(&self, id: InstructionId) -> bool {
        let instruction = &self.instructions[id];
        match instruction.decoded.flow_control() {
            FlowControl::UnconditionalBranch | FlowControl::ConditionalBranch => {
                self.local_target(instruction).is_none()
            }
            FlowControl::IndirectBranch => instruction.reads_got || self.tables.is_empty(),
            _ => false,
        }
    }

    /// Where control can go, for an instruction that ends a block.
    fn exits(
        &self,
        object: &Object,
        id: InstructionId,
        chosen: &BTreeMap<Address, Address>,
        pads: &[(Range<Address>, Address)],
    ) -> Option<Vec<Address>> {
        let instruction = &self.instructions[id];
        let next = Some(instruction.end()).filter(|&next| next < self.range.end);
        Some(match instruction.decoded.flow_control() {
            FlowControl::Return | FlowControl::Exception => Vec::new(),
            FlowControl::UnconditionalBranch => {
                self.local_target(instruction).into_iter().collect()
            }
            FlowControl::ConditionalBranch | FlowControl::XbeginXabortXend => next
                .into_iter()
                .chain(self.local_target(instruction))
                .collect(),
            FlowControl::IndirectBranch if self.is_tail_call(id) => Vec::new(),
            FlowControl::IndirectBranch => match chosen.get(&instruction.address()) {
                Some(table) => self.tables.get(table).cloned().unwrap_or_default(),
                None => self.tables.values().flatten().copied().collect(),
            },
            _ if instruction.is_call() => {
                let address = instruction.address();
                let latest = pads[..pads.partition_point(|it| it.0.start <= address)].last();
                let pad = latest.filter(|it| it.0.contains(&address)).map(|it| it.1);
                let returns = instruction
                    .target()
                    .is_none_or(|callee| object.may_return(callee));
                if returns && pad.is_none() {
                    return None;
                }
                next.filter(|_| returns).into_iter().chain(pad).collect()
            }
            _ => return None,
        })
    }
}

pub(super) fn decode(object: &Object, range: &Range<Address>) -> Option<Vec<Instruction>> {
    let section = object.elf.locate(range.start)?.0;
    let bytes = (object.elf.bytes_from(range.start)?).get(..(range.end - range.start) as usize)?;
    let mut decoder = Decoder::with_ip(64, bytes, range.start.offset, DecoderOptions::NONE);
    let mut instructions = Vec::new();
    while decoder.can_decode() {
        let decoded = Some(decoder.decode()).filter(|it| !it.is_invalid())?;
        let mut instruction = Instruction {
            block: BlockId::ENTRY,
            section: range.start.section,
            decoded,
            displacement: None,
            reads_got: false,
            immediate: None,
        };
        let fields = decoder.get_constant_offsets(&decoded);
        match object.elf.is_linked() {
            true => instruction.link_by_addresses(object, range, &fields),
            false => instruction.link_by_relocations(object, section, &fields),
        }
        instructions.push(instruction);
    }
    (!instructions.is_empty()).then_some(instructions)
}

/// Tables of distances, by their addresses; and under [`LABELS`], every label whose address is taken.
fn jump_tables(
    object: &Object,
    range: &Range<Address>,
    instructions: &[Instruction],
) -> BTreeMap<Address, Vec<Address>> {
    let operands = instructions
        .iter()
        .filter(|it| !it.is_transfer())
        .flat_map(Instruction::links);
    let named: BTreeSet<Address> = operands
        .filter_map(|link| match link {
            Link::Defined(address) => Some(address),
            _ => None,
        })
        .collect();
    let inside = range.start + 1..range.end;
    // Nothing says where a table ends, nor in a linked file which words are addresses.
    let may_be_label = |address: &Address| {
        *address == range.end
            || (instructions.binary_search_by_key(address, Instruction::address)).is_ok()
    };
    let stored = object.image.stored_addresses.range(inside.clone());
    let labels = stored
        .chain(named.range(inside))
        .copied()
        .filter(may_be_label);
    let mut tables = BTreeMap::from([(LABELS, labels.collect::<Vec<_>>())]);
    for &table in named.iter().filter(|it| !range.contains(it)) {
        let entry = |distance: u64| {
            let (section, offset) = object.elf.locate(table + distance)?;
            let target = if object.elf.is_linked() {
                let word = section
                    .data
                    .get(offset..)
                    .filter(|_| !section.is_writable())?;
                Some(table.shifted(i32::from_le_bytes(*word.first_chunk()?).into()))
            } else {
                let relocation = (section.relocation_at(offset as u64))
                    .filter(|it| it.kind == Relocation::RELATIVE_32)?;
                Some(object.elf.target(relocation)? - distance)
            };
            let target = target.filter(may_be_label)?;
            let is_ours = (range.start..=range.end).contains(&target);
            (is_ours && (distance == 0 || !named.contains(&(table + distance)))).then_some(target)
        };
        // A case that cannot happen is given the address of the function's end.
        tables.insert(
            table,
            (0..)
                .step_by(4)
                .map_while(entry)
                .filter(|&it| it < range.end)
                .collect(),
        );
    }
    tables.retain(|_, targets| !targets.is_empty());
    tables
}
