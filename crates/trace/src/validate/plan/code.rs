//! What a function's machine code tells without running it.

use std::cell::RefCell;
use std::ops::Range;

use dbgkeep_dwarf::{DebugInfo, Scope};
use hashbrown::HashMap;
use iced_x86::{
    Decoder, DecoderOptions, FlowControl, Instruction, InstructionInfoFactory, OpAccess, OpKind,
    Register,
};

#[derive(Default)]
pub struct FunctionCode {
    /// In order of address.
    instructions: Vec<Summary>,
    entry: u64,
    /// The addresses that instructions name, each after that of its instruction.
    pub data_references: Vec<(u64, u64)>,
    pub callees: Vec<u64>,
    /// Where nothing jumps or falls to: the cases of a switch, and landing pads.
    orphans: Vec<usize>,
    /// For a byte of the frame, the instructions that can be reached without a store to it.
    unstored: RefCell<HashMap<i64, Vec<bool>>>,
}

struct Summary {
    address: u64,
    falls_through: bool,
    jump: Jump,
    /// The bytes that it writes, as offsets from the frame pointer.
    stored: Range<i64>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Jump {
    None,
    To(u64),
    Indirect,
}

/// Whether every way through an x86-64 function to `address` passes one of the instructions at `earlier`.
pub fn is_passed_on_every_way(
    info: &DebugInfo,
    function: Scope,
    earlier: &[u64],
    address: u64,
) -> bool {
    let code = FunctionCode::of(info, function);
    let reached = code.reach(&[], |it| earlier.contains(&it.address));
    earlier.contains(&address) || code.index_of(address).is_some_and(|index| !reached[index])
}

impl FunctionCode {
    pub fn of(info: &DebugInfo, function: Scope) -> Self {
        let mut code = Self {
            entry: function.entry_address().unwrap_or(0),
            ..Self::default()
        };
        let mut factory = InstructionInfoFactory::new();
        for range in function.ranges() {
            let bytes = info.code(range).unwrap_or_default();
            for instruction in Decoder::with_ip(64, bytes, range.start, DecoderOptions::NONE) {
                code.add(&instruction, &mut factory);
            }
        }
        let mut is_reached = vec![false; code.instructions.len()];
        (code.index_of(code.entry).into_iter())
            .chain((0..is_reached.len()).flat_map(|index| code.successors(index)))
            .for_each(|index| is_reached[index] = true);
        code.orphans = (0..is_reached.len())
            .filter(|&it| !is_reached[it])
            .collect();
        code
    }

    /// If so, a stop at the entry need not be a new call.
    pub fn jumps_to_entry(&self) -> bool {
        (self.instructions.iter()).any(|it| it.jump == Jump::To(self.entry))
    }

    /// Whether every path to an address stores to a byte of the frame, which is given by its offset
    /// from the frame pointer. The path of a loop's first iteration is among them, so a value that
    /// is left from the last iteration does not count.
    pub fn is_stored_before(&self, address: u64, offset: i64) -> bool {
        let mut unstored = self.unstored.borrow_mut();
        let reached = (unstored.entry(offset)).or_insert_with(|| self.reach_without(offset));
        self.index_of(address).is_some_and(|index| !reached[index])
    }

    /// Whether only an exception leads to an address.
    pub fn is_cleanup(&self, address: u64) -> bool {
        let reached = self.reach(&[], |_| false);
        self.index_of(address).is_some_and(|index| !reached[index])
    }

    fn reach_without(&self, offset: i64) -> Vec<bool> {
        // With a switch, the orphans are taken for its cases.
        let has_switch = self.instructions.iter().any(|it| it.jump == Jump::Indirect);
        let landing_pads = if has_switch { &[][..] } else { &self.orphans };
        self.reach(landing_pads, |it| it.stored.contains(&offset))
    }

    /// The instructions to which a path leads from the entry or from `starts`.
    fn reach(&self, starts: &[usize], ends_path: impl Fn(&Summary) -> bool) -> Vec<bool> {
        let mut reached = vec![false; self.instructions.len()];
        let mut pending = starts.to_vec();
        pending.extend(self.index_of(self.entry));
        let mut orphans = &self.orphans[..];
        while let Some(index) = pending.pop() {
            let instruction = &self.instructions[index];
            if std::mem::replace(&mut reached[index], true) || ends_path(instruction) {
                continue;
            }
            pending.extend(self.successors(index));
            if instruction.jump == Jump::Indirect {
                pending.extend(std::mem::take(&mut orphans));
            }
        }
        reached
    }

    fn successors(&self, index: usize) -> impl Iterator<Item = usize> {
        let instruction = &self.instructions[index];
        let next = Some(index + 1).filter(|&next| next < self.instructions.len());
        let target = match instruction.jump {
            Jump::To(address) => self.index_of(address),
            _ => None,
        };
        (next.filter(|_| instruction.falls_through).into_iter()).chain(target)
    }

    /// The instruction that holds an address.
    fn index_of(&self, address: u64) -> Option<usize> {
        (self
            .instructions
            .partition_point(|it| it.address <= address))
        .checked_sub(1)
    }

    fn add(&mut self, instruction: &Instruction, factory: &mut InstructionInfoFactory) {
        let (address, flow) = (instruction.ip(), instruction.flow_control());
        let is_absolute = instruction.memory_base() == Register::None;
        for operand in 0..instruction.op_count() {
            let named = match instruction.op_kind(operand) {
                OpKind::Memory if is_absolute || instruction.is_ip_rel_memory_operand() => {
                    instruction.memory_displacement64()
                }
                OpKind::Immediate32 | OpKind::Immediate64 => instruction.immediate(operand),
                _ => continue,
            };
            self.data_references.push((address, named));
        }
        if instruction.is_call_near() {
            self.callees.push(instruction.near_branch_target());
        }
        let is_store_to_frame = instruction.op0_kind() == OpKind::Memory
            && instruction.memory_base() == Register::RBP
            && instruction.memory_index() == Register::None
            && factory.info(instruction).op0_access() == OpAccess::Write;
        let start = instruction.memory_displacement64() as i64;
        let size = instruction.memory_size().size() as i64 * i64::from(is_store_to_frame);
        self.instructions.push(Summary {
            address,
            falls_through: !matches!(
                flow,
                FlowControl::UnconditionalBranch
                    | FlowControl::IndirectBranch
                    | FlowControl::Return
            ),
            jump: match flow {
                FlowControl::UnconditionalBranch | FlowControl::ConditionalBranch => {
                    Jump::To(instruction.near_branch_target())
                }
                FlowControl::IndirectBranch => Jump::Indirect,
                _ => Jump::None,
            },
            stored: start..start.saturating_add(size),
        });
    }
}
