//! Runs an expression on formulas instead of numbers.

use dbgkeep_ir::debug::expression::{Expression, Op};
use dbgkeep_ir::debug::vocabulary::Vocabulary;
use serde::Serialize;

/// A longer formula is referred to by its step, since `dup` can double it again and again.
const LONGEST_FORMULA: usize = 100;
/// How many values from the top of the stack a step shows.
const SHOWN_DEPTH: usize = 8;

#[derive(Serialize)]
pub struct Step {
    pub operator: String,
    /// Empty from the first operator that cannot run.
    pub effect: String,
    /// The stack afterwards, with its top last.
    pub stack: Vec<String>,
}

pub struct Trace {
    pub steps: Vec<Step>,
    /// The top of the stack at the end, if every operator could run.
    pub result: Option<String>,
    /// The operator that found too few values.
    pub starved: Option<Op>,
}

impl Trace {
    pub fn of(expression: &Expression) -> Self {
        let invalid_from = expression.validate().err().map(|fault| fault.op_index);
        let mut stack = Stack::default();
        if !expression.is_variadic() {
            stack.push(Formula::Atom("operand".into()));
        }
        let (mut steps, mut starved, mut is_running) = (Vec::new(), None, true);
        for (index, op) in expression.ops().enumerate() {
            is_running &= invalid_from != Some(index);
            stack.step_number = index + 1;
            let effect = if is_running { stack.run(op) } else { None };
            if is_running && effect.is_none() {
                (starved, is_running) = (Some(op), false);
            }
            steps.push(Step {
                operator: op.to_string(),
                effect: effect.unwrap_or_default(),
                stack: if is_running {
                    stack.shown()
                } else {
                    Vec::new()
                },
            });
        }
        let result = stack.shown().pop().filter(|_| is_running);
        Self {
            steps,
            result,
            starved,
        }
    }
}

#[derive(Clone)]
enum Formula {
    Atom(String),
    /// Needs parentheses inside another.
    Compound(String),
}

impl Formula {
    fn text(&self) -> &str {
        let (Self::Atom(text) | Self::Compound(text)) = self;
        text
    }

    fn enclosed(&self) -> String {
        match self {
            Self::Atom(text) => text.clone(),
            Self::Compound(text) => format!("({text})"),
        }
    }
}

#[derive(Default)]
struct Stack {
    values: Vec<Formula>,
    step_number: usize,
}

impl Stack {
    /// Runs `op` and says what it did. `None` if the stack is too short.
    fn run(&mut self, op: Op) -> Option<String> {
        if let Some((symbol, effect)) = binary(op) {
            let (right, left) = (self.values.pop()?, self.values.pop()?);
            let formula = format!("{} {symbol} {}", left.enclosed(), right.enclosed());
            self.push(Formula::Compound(formula));
            return Some(effect.into());
        }
        if let Some((formula, effect)) = pushed(op) {
            self.push(formula);
            return Some(effect.into());
        }
        if let Some((formula, effect)) = self.values.last().and_then(|top| unary(op, top)) {
            self.values.pop();
            self.push(formula);
            return Some(effect);
        }
        annotation(op).or_else(|| self.rearrange(op).map(Into::into))
    }

    fn rearrange(&mut self, op: Op) -> Option<&'static str> {
        let values = &mut self.values;
        Some(match op {
            Op::Dup => {
                values.push(values.last()?.clone());
                "copies the top value"
            }
            Op::Over => {
                values.push(values.iter().nth_back(1)?.clone());
                "copies the second value"
            }
            Op::Swap => {
                values.last_chunk_mut::<2>()?.reverse();
                "swaps the top two values"
            }
            Op::Rot => {
                values.last_chunk_mut::<3>()?.rotate_right(1);
                "moves the top value below the next two"
            }
            Op::Xderef => {
                let (address, space) = (values.pop()?, values.pop()?);
                let formula = format!("load({}, space {})", address.text(), space.text());
                self.push(Formula::Atom(formula));
                "loads a word from an address space"
            }
            _ => values.last().map(|_| "is not understood")?,
        })
    }

    fn push(&mut self, formula: Formula) {
        self.values.push(if formula.text().len() > LONGEST_FORMULA {
            Formula::Atom(format!("step{}", self.step_number))
        } else {
            formula
        });
    }

    fn shown(&self) -> Vec<String> {
        let hidden = self.values.len().saturating_sub(SHOWN_DEPTH);
        let texts = self.values[hidden..].iter().map(Formula::text);
        (hidden > 0)
            .then_some("...")
            .into_iter()
            .chain(texts)
            .map(Into::into)
            .collect()
    }
}

fn binary(op: Op) -> Option<(&'static str, &'static str)> {
    Some(match op {
        Op::Plus => ("+", "adds"),
        Op::Minus => ("-", "subtracts"),
        Op::Mul => ("*", "multiplies"),
        Op::Div => ("/", "divides, with signs"),
        Op::Mod => ("%", "takes the remainder"),
        Op::And => ("&", "keeps the bits that both have"),
        Op::Or => ("|", "keeps the bits that either has"),
        Op::Xor => ("^", "keeps the bits that differ"),
        Op::Shl => ("<<", "shifts left"),
        Op::Shr => (">>", "shifts right, filling with zeros"),
        Op::Shra => (">>", "shifts right, keeping the sign"),
        Op::Eq => ("==", "compares"),
        Op::Ne => ("!=", "compares"),
        Op::Lt => ("<", "compares, with signs"),
        Op::Le => ("<=", "compares, with signs"),
        Op::Gt => (">", "compares, with signs"),
        Op::Ge => (">=", "compares, with signs"),
        _ => return None,
    })
}

fn pushed(op: Op) -> Option<(Formula, &'static str)> {
    let constant = |text| (Formula::Atom(text), "pushes a constant");
    let register = |number: u64| (Formula::Atom(format!("reg{number}")), "names a register");
    let based = |number: u64, offset_bytes: i64| {
        let sign = if offset_bytes < 0 { '-' } else { '+' };
        let formula = format!("reg{number} {sign} {}", offset_bytes.unsigned_abs());
        (
            Formula::Compound(formula),
            "pushes a register plus an offset",
        )
    };
    Some(match op {
        Op::Lit0 => constant("0".into()),
        Op::Constu(value) => constant(value.to_string()),
        Op::Consts(value) => constant(value.to_string()),
        Op::Arg(index) => (
            Formula::Atom(format!("operand{index}")),
            "pushes an operand of the record",
        ),
        Op::PushObjectAddress => (
            Formula::Atom("object".into()),
            "pushes the object's address",
        ),
        Op::Reg(number) => register(number.into()),
        Op::Regx(number) => register(number),
        Op::Breg {
            register,
            offset_bytes,
        } => based(register.into(), offset_bytes),
        Op::Bregx {
            register,
            offset_bytes,
        } => based(register, offset_bytes),
        _ => return None,
    })
}

fn unary(op: Op, top: &Formula) -> Option<(Formula, String)> {
    let call = |name: &str| Formula::Atom(format!("{name}({})", top.text()));
    let prefix = |symbol: char| Formula::Compound(format!("{symbol}{}", top.enclosed()));
    let field = |name: &str, offset_bits: u64, size_bits: u64| {
        let bits = format!("{offset_bits}..{}", offset_bits.saturating_add(size_bits));
        let formula = Formula::Atom(format!("{name}({}[{bits}])", top.enclosed()));
        (
            formula,
            format!("takes {size_bits} bits from bit {offset_bits}"),
        )
    };
    Some(match op {
        Op::Deref => (call("load"), "loads a word from that address".into()),
        Op::DerefSize(size_bytes) => {
            let name = format!("load{}", size_bytes.saturating_mul(8));
            (
                call(&name),
                format!("loads {size_bytes} bytes from that address"),
            )
        }
        Op::PlusUconst(addend) => {
            let formula = Formula::Compound(format!("{} + {addend}", top.enclosed()));
            (formula, format!("adds {addend}"))
        }
        Op::Abs => (call("abs"), "drops the sign".into()),
        Op::Neg => (prefix('-'), "negates".into()),
        Op::Not => (prefix('~'), "flips every bit".into()),
        Op::EntryValue(_) => (
            call("at_entry"),
            "takes it as it was on entry to the function".into(),
        ),
        Op::Convert {
            size_bits,
            encoding,
        } => {
            let name = Vocabulary::Encoding.name_of(encoding).unwrap_or("unknown");
            let name = name.trim_start_matches("DW_ATE_");
            (
                call(&format!("{name}{size_bits}")),
                format!("converts to {size_bits} bits, {name}"),
            )
        }
        Op::ExtractBitsSext {
            offset_bits,
            size_bits,
        } => field("sext", offset_bits, size_bits),
        Op::ExtractBitsZext {
            offset_bits,
            size_bits,
        } => field("zext", offset_bits, size_bits),
        _ => return None,
    })
}

fn annotation(op: Op) -> Option<String> {
    Some(match op {
        Op::StackValue => "marks the result as the value itself".into(),
        Op::ImplicitPointer => "marks the result as what the variable points to".into(),
        Op::TagOffset(offset) => format!("records HWASan's tag offset {offset}; computes nothing"),
        Op::Fragment(fragment) => {
            format!(
                "covers {} bits of the variable from bit {}",
                fragment.size_bits, fragment.offset_bits
            )
        }
        _ => return None,
    })
}
