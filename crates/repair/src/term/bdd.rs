//! Binary decision diagrams: one canonical form for each function of bits.

use hashbrown::HashMap;

/// Building stops here. Sums and comparisons of a few words take a few thousand nodes.
const MAX_STEPS: usize = 5_000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Bit(u16);

#[derive(Clone, Copy)]
struct Decision {
    /// A greater variable is nearer to the root. The two constants have 0.
    variable: u16,
    if_false: Bit,
    if_true: Bit,
}

pub struct Diagrams {
    decisions: Vec<Decision>,
    index: HashMap<u64, Bit>,
    choices: HashMap<u64, Bit>,
}

impl Bit {
    pub const FALSE: Self = Self(0);
    pub const TRUE: Self = Self(1);
}

/// One word hashes faster than three.
fn packed([first, second, third]: [u16; 3]) -> u64 {
    u64::from(first) << 32 | u64::from(second) << 16 | u64::from(third)
}

/// Each operation gives `None` once the diagrams have grown too large.
impl Diagrams {
    pub fn new() -> Self {
        let constant = |bit| Decision {
            variable: 0,
            if_false: bit,
            if_true: bit,
        };
        Self {
            decisions: vec![constant(Bit::FALSE), constant(Bit::TRUE)],
            index: HashMap::with_capacity(800),
            choices: HashMap::with_capacity(800),
        }
    }

    pub fn variable(&mut self, number: u16) -> Bit {
        self.decide(number + 1, Bit::FALSE, Bit::TRUE)
    }

    pub fn not(&mut self, bit: Bit) -> Option<Bit> {
        self.choose(bit, Bit::FALSE, Bit::TRUE)
    }

    pub fn and(&mut self, left: Bit, right: Bit) -> Option<Bit> {
        self.choose(left, right, Bit::FALSE)
    }

    pub fn or(&mut self, left: Bit, right: Bit) -> Option<Bit> {
        self.choose(left, Bit::TRUE, right)
    }

    pub fn xor(&mut self, left: Bit, right: Bit) -> Option<Bit> {
        let inverted = self.not(right)?;
        self.choose(left, inverted, right)
    }

    pub fn choose(&mut self, condition: Bit, if_true: Bit, if_false: Bit) -> Option<Bit> {
        let operands = [condition, if_true, if_false];
        match operands {
            [Bit::TRUE, ..] => return Some(if_true),
            [Bit::FALSE, ..] => return Some(if_false),
            [_, Bit::TRUE, Bit::FALSE] => return Some(condition),
            _ if if_true == if_false => return Some(if_true),
            _ => {}
        }
        let key = packed(operands.map(|it| it.0));
        if let Some(&known) = self.choices.get(&key) {
            return Some(known);
        }
        if self.choices.len() > MAX_STEPS {
            return None;
        }
        let roots = operands.map(|it| (it, self.decisions[it.0 as usize]));
        let variable = roots.iter().map(|it| it.1.variable).max()?;
        let mut given = |value: bool| {
            let [condition, if_true, if_false] = roots.map(|(bit, root)| match value {
                _ if root.variable != variable => bit,
                true => root.if_true,
                false => root.if_false,
            });
            self.choose(condition, if_true, if_false)
        };
        let (low, high) = (given(false)?, given(true)?);
        let result = self.decide(variable, low, high);
        self.choices.insert(key, result);
        Some(result)
    }

    fn decide(&mut self, variable: u16, if_false: Bit, if_true: Bit) -> Bit {
        if if_false == if_true {
            return if_true;
        }
        let decision = Decision {
            variable,
            if_false,
            if_true,
        };
        *self
            .index
            .entry(packed([variable, if_false.0, if_true.0]))
            .or_insert_with(|| {
                self.decisions.push(decision);
                Bit(self.decisions.len() as u16 - 1)
            })
    }
}
