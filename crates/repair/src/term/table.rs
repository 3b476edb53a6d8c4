//! The table of terms, and the sums that are their normal form.

use dbgkeep_dwarf::edit::{Address, SectionId, SymbolId};
use dbgkeep_ir::GlobalId;
use hashbrown::HashMap;
use smallvec::SmallVec;

use crate::ids::{AnyBlock, FrameId, InstructionId, ObjectId};

/// Larger terms are replaced by leaves, which also bounds every recursion over a term.
pub const MAX_SIZE: u32 = 96;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Term(u32);

/// A set of source loops. Loops 64 apart share a bit, which only makes us forget more.
pub type LoopSet = u64;

/// A value that is not computed from others. One inside a loop means its latest instance.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Leaf {
    /// Where a section of the object is loaded.
    Section(SectionId),
    /// Where the linker puts one constant of a section whose constants it merges.
    Pooled(Address),
    /// The address of a symbol that is undefined, or that another definition may replace.
    Symbol(SymbolId),
    /// The canonical frame address.
    Frame,
    /// What a register held when the function was entered.
    Entry(u8),
    /// What the word at this distance above the frame held when the function was entered.
    Passed(u32),
    /// What an instruction left in a register, or read or wrote.
    Result {
        instruction: InstructionId,
        slot: u8,
    },
    /// What a place held at the start of a block: on the way in, or at the top of an iteration.
    Join {
        block: AnyBlock,
        base: Term,
        offset: i64,
        is_carried: bool,
    },
    /// How often the loop with this header has gone round since it was entered.
    Iterations(AnyBlock),
    /// In a formula: what a register holds now.
    Register(u8),
    Argument(u32),
    /// One word of a struct that the function is passed on the stack.
    ArgumentWord {
        argument: u32,
        word: u32,
    },
    /// The address of an object on the source's stack.
    Object(ObjectId),
    Global(GlobalId),
    /// The result of a source instruction.
    Value {
        frame: FrameId,
        instruction: u32,
        field: u8,
    },
    /// The base of the places that stand for registers.
    Registers,
    /// The base of the places in which a frame's values cross an edge.
    Values(FrameId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operator {
    Mul,
    /// The upper half of the unsigned product of two 64-bit numbers.
    MulHigh,
    And,
    Or,
    Xor,
    Shl,
    LShr,
    AShr,
    UDiv,
    SDiv,
    URem,
    SRem,
    IsZero,
    ULess,
    SLess,
    Select,
    ZExt,
    SExt,
    /// The low bits of something that truncation cannot enter.
    Low,
    CountOnes,
    LeadingZeros,
    FAdd,
    FSub,
    FMul,
    FDiv,
    FLess,
    FEqual,
    /// From a signed 64-bit integer.
    IntToFloat,
    /// To a signed 64-bit integer.
    FloatToInt,
    FloatResize,
    /// In a formula: what memory holds now.
    Load,
}

/// Each atom with its coefficient, sorted. An atom is any term but a sum.
pub type Parts = SmallVec<[(Term, u64); 3]>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Sum(u64, Parts),
    /// As many of the leaf's low bits as the term is wide.
    Leaf(Leaf),
    Apply(Operator, SmallVec<[Term; 3]>),
}

struct Node {
    kind: Kind,
    bits: u8,
    size: u32,
    /// One bit for each leaf that is not a fixed address, by hash.
    leaves: u64,
    loops: LoopSet,
}

#[derive(Default)]
pub struct Terms {
    nodes: Vec<Node>,
    index: HashMap<(Kind, u8), Term>,
    pub(super) truncations: HashMap<(Term, u8), Term>,
    leaf_count: u32,
    /// By claim and premises, whether the claim was proved.
    pub(super) proofs: HashMap<(Term, SmallVec<[Term; 4]>), bool>,
}

pub fn mask(bits: u8) -> u64 {
    u64::MAX >> (64 - bits)
}

pub fn signed(value: u64, bits: u8) -> i64 {
    (value << (64 - bits)) as i64 >> (64 - bits)
}

/// The inverse of an odd number, modulo 2⁶⁴.
pub fn inverse(odd: u64) -> u64 {
    (0..6).fold(odd, |x, _| {
        x.wrapping_mul(2u64.wrapping_sub(odd.wrapping_mul(x)))
    })
}

impl Terms {
    pub fn kind(&self, term: Term) -> &Kind {
        &self.nodes[term.0 as usize].kind
    }

    pub fn bits(&self, term: Term) -> u8 {
        self.nodes[term.0 as usize].bits
    }

    pub fn size(&self, term: Term) -> u32 {
        self.nodes[term.0 as usize].size
    }

    /// Terms whose hints are disjoint have no leaf in common.
    pub fn leaf_hint(&self, term: Term) -> u64 {
        self.nodes[term.0 as usize].leaves
    }

    /// The source loops in which the value can change.
    pub fn loops(&self, term: Term) -> LoopSet {
        self.nodes[term.0 as usize].loops
    }

    pub fn as_constant(&self, term: Term) -> Option<u64> {
        match self.kind(term) {
            Kind::Sum(constant, parts) if parts.is_empty() => Some(*constant),
            _ => None,
        }
    }

    pub fn as_leaf(&self, term: Term) -> Option<Leaf> {
        match self.kind(term) {
            Kind::Leaf(leaf) => Some(*leaf),
            _ => None,
        }
    }

    /// The first operand, if the term applies `operator`.
    pub fn operand_of(&self, term: Term, operator: Operator) -> Option<Term> {
        match self.kind(term) {
            Kind::Apply(found, operands) if *found == operator => Some(operands[0]),
            _ => None,
        }
    }

    /// What the term extends, with zeros or its sign, or else the term itself.
    pub fn unextended(&self, term: Term) -> Term {
        (self.operand_of(term, Operator::ZExt))
            .or(self.operand_of(term, Operator::SExt))
            .unwrap_or(term)
    }

    pub fn as_sum(&self, term: Term) -> (u64, Parts) {
        match self.kind(term) {
            Kind::Sum(constant, parts) => (*constant, parts.clone()),
            _ => (0, Parts::from_slice(&[(term, 1)])),
        }
    }

    pub fn constant(&mut self, value: u64, bits: u8) -> Term {
        self.intern(Kind::Sum(value & mask(bits), Parts::new()), bits)
    }

    pub fn leaf(&mut self, leaf: Leaf) -> Term {
        self.leaf_in(leaf, 64, 0)
    }

    pub fn leaf_in(&mut self, leaf: Leaf, bits: u8, loops: LoopSet) -> Term {
        let count = self.nodes.len();
        let whole = self.intern(Kind::Leaf(leaf), 64);
        if self.nodes.len() > count {
            let is_fixed = matches!(leaf, Leaf::Section(_) | Leaf::Pooled(_) | Leaf::Frame);
            self.leaf_count += 1;
            self.nodes[count].leaves = u64::from(!is_fixed) << (self.leaf_count % 64);
            self.nodes[count].loops = loops;
        }
        if bits == 64 {
            return whole;
        }
        let narrow = self.intern(Kind::Leaf(leaf), bits);
        let (leaves, loops) = (self.leaf_hint(whole), self.loops(whole));
        let node = &mut self.nodes[narrow.0 as usize];
        (node.leaves, node.loops) = (leaves, loops);
        narrow
    }

    /// The term without its constant, and that constant.
    pub fn split_offset(&mut self, term: Term) -> (Term, i64) {
        match self.kind(term) {
            Kind::Sum(constant @ 1.., parts) => {
                let (bits, constant) = (self.bits(term), *constant);
                (self.sum(0, parts.clone(), bits), signed(constant, bits))
            }
            _ => (term, 0),
        }
    }

    pub fn offset(&mut self, term: Term, offset: i64) -> Term {
        let (constant, parts) = self.as_sum(term);
        self.sum(constant.wrapping_add_signed(offset), parts, self.bits(term))
    }

    pub fn add(&mut self, left: Term, right: Term) -> Term {
        self.add_scaled(left, right, 1)
    }

    pub fn sub(&mut self, left: Term, right: Term) -> Term {
        self.add_scaled(left, right, u64::MAX)
    }

    pub fn scale(&mut self, term: Term, factor: u64) -> Term {
        let zero = self.constant(0, self.bits(term));
        self.add_scaled(zero, term, factor)
    }

    /// `left + factor * right`.
    pub fn add_scaled(&mut self, left: Term, right: Term, factor: u64) -> Term {
        debug_assert_eq!(self.bits(left), self.bits(right));
        let ((constant, mut parts), (other, more)) = (self.as_sum(left), self.as_sum(right));
        parts.extend(
            more.iter()
                .map(|&(atom, by)| (atom, by.wrapping_mul(factor))),
        );
        self.sum(
            constant.wrapping_add(other.wrapping_mul(factor)),
            parts,
            self.bits(left),
        )
    }

    /// Every bit inverted.
    pub fn not(&mut self, term: Term) -> Term {
        let negated = self.scale(term, u64::MAX);
        self.offset(negated, -1)
    }

    pub fn sum(&mut self, constant: u64, mut parts: Parts, bits: u8) -> Term {
        parts.sort_unstable();
        parts.dedup_by(|next, kept| {
            let is_same = next.0 == kept.0;
            kept.1 = kept.1.wrapping_add(if is_same { next.1 } else { 0 });
            is_same
        });
        parts.retain(|part| {
            part.1 &= mask(bits);
            part.1 != 0
        });
        match (constant & mask(bits), parts.as_slice()) {
            (0, [(atom, 1)]) => *atom,
            (constant, _) => self.intern(Kind::Sum(constant, parts), bits),
        }
    }

    /// Calls `visit` on each leaf, perhaps more than once.
    pub fn each_leaf(&self, term: Term, visit: &mut impl FnMut(Leaf)) {
        match self.kind(term) {
            Kind::Leaf(leaf) => visit(*leaf),
            Kind::Sum(_, parts) => parts.iter().for_each(|part| self.each_leaf(part.0, visit)),
            Kind::Apply(_, operands) => operands.iter().for_each(|&it| self.each_leaf(it, visit)),
        }
    }

    pub fn has_leaf(&self, term: Term, is_wanted: impl Fn(Leaf) -> bool) -> bool {
        let mut found = false;
        self.each_leaf(term, &mut |leaf| found |= is_wanted(leaf));
        found
    }

    pub fn has_float_operation(&self, term: Term) -> bool {
        use Operator::*;
        match self.kind(term) {
            Kind::Leaf(_) => false,
            Kind::Sum(_, parts) => parts.iter().any(|it| self.has_float_operation(it.0)),
            Kind::Apply(
                FAdd | FSub | FMul | FDiv | FLess | FEqual | IntToFloat | FloatToInt | FloatResize,
                _,
            ) => true,
            Kind::Apply(_, operands) => operands.iter().any(|&it| self.has_float_operation(it)),
        }
    }

    /// The term over what `replace` makes of its direct operands. A leaf has none, and gives `None`.
    pub fn map_operands(
        &mut self,
        term: Term,
        mut replace: impl FnMut(&mut Self, Term) -> Option<Term>,
    ) -> Option<Term> {
        let bits = self.bits(term);
        match self.kind(term).clone() {
            Kind::Leaf(_) => None,
            Kind::Sum(constant, parts) => {
                let start = self.constant(constant, bits);
                parts.into_iter().try_fold(start, |total, (atom, factor)| {
                    let atom = replace(self, atom)?;
                    Some(self.add_scaled(total, atom, factor))
                })
            }
            Kind::Apply(operator, mut operands) => {
                for operand in &mut operands {
                    *operand = replace(self, *operand)?;
                }
                Some(self.apply(operator, &operands, bits))
            }
        }
    }

    /// The term with `new` in the place of the atom `old`, and of its low bits if it is a leaf.
    pub fn replace(&mut self, term: Term, old: Term, new: Term) -> Term {
        let (hint, bits) = (self.leaf_hint(old), self.bits(term));
        let is_same_leaf = self.as_leaf(old).is_some() && self.as_leaf(old) == self.as_leaf(term);
        if term == old || is_same_leaf && bits <= self.bits(old) {
            return self.resize(new, bits);
        }
        if self.leaf_hint(term) & hint != hint {
            return term;
        }
        self.map_operands(term, |terms, it| Some(terms.replace(it, old, new)))
            .unwrap_or(term)
    }

    pub(super) fn intern(&mut self, kind: Kind, bits: u8) -> Term {
        let key = (kind, bits);
        if let Some(&term) = self.index.get(&key) {
            return term;
        }
        let mut node = Node {
            kind: key.0.clone(),
            bits,
            size: 1,
            leaves: 0,
            loops: 0,
        };
        let mut take_in = |operand: Term| {
            let operand = &self.nodes[operand.0 as usize];
            node.size = node.size.saturating_add(operand.size);
            node.leaves |= operand.leaves;
            node.loops |= operand.loops;
        };
        match &key.0 {
            Kind::Sum(_, parts) => parts.iter().for_each(|part| take_in(part.0)),
            Kind::Apply(_, operands) => operands.iter().copied().for_each(take_in),
            Kind::Leaf(_) => {}
        }
        let term = Term(self.nodes.len() as u32);
        self.nodes.push(node);
        self.index.insert(key, term);
        term
    }
}
