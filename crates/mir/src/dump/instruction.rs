//! One line of a dumped machine function.

use std::fmt;

use crate::target::Target;

/// What a record's comment has in front of the line that declares its variable.
pub(super) const DECLARED_LINE: &str = " line no:";

pub type LineColumn = (u32, u32);

#[derive(Clone, Copy)]
pub struct Instruction<'t> {
    /// Up to the location.
    pub code: &'t str,
    /// `a.c:3:7 @[ a.c:9:2 ]`, and for a record ` line no:3`.
    comment: &'t str,
}

impl<'t> Instruction<'t> {
    pub(super) fn parse(line: &'t str) -> Self {
        match line.split_once(" debug-location ") {
            Some((code, rest)) => Self {
                code: code.trim_end_matches(','),
                comment: rest.split_once("; ").map_or("", |parts| parts.1),
            },
            None => Self {
                code: line.split(" :: ").next().unwrap_or(line),
                comment: "",
            },
        }
    }

    pub fn opcode(self) -> &'t str {
        let rest = self
            .code
            .split_once(" = ")
            .map_or(self.code, |parts| parts.1);
        let mut words = rest.split(' ');
        words
            .find(|word| word.starts_with(char::is_uppercase))
            .unwrap_or_default()
    }

    pub fn is_debug(self) -> bool {
        self.code.starts_with("DBG_")
    }

    pub fn is_call(self) -> bool {
        self.code.contains("<regmask")
    }

    /// The symbol that a call names.
    pub fn callee(self) -> Option<&'t str> {
        Some(
            self.code
                .split_once('@')?
                .1
                .split(',')
                .next()?
                .trim_matches('"'),
        )
    }

    /// Whether it is a jump without a condition, on x86-64 or AArch64.
    pub fn is_plain_jump(self) -> bool {
        matches!(self.opcode(), "JMP_1" | "B")
    }

    /// Whether it takes up bytes, and so can be stopped at.
    pub fn is_code(self) -> bool {
        const MARKERS: &[&str] = &[
            "PHI",
            "KILL",
            "IMPLICIT_DEF",
            "CFI_INSTRUCTION",
            "EH_LABEL",
            "LIFETIME_START",
            "LIFETIME_END",
            "FAKE_USE",
        ];
        !self.is_debug() && !MARKERS.contains(&self.opcode())
    }

    pub fn number(self) -> Option<u32> {
        match self.code.strip_prefix("DBG_PHI ") {
            Some(operands) => leading_number(operands.split(", ").nth(1)?),
            None => leading_number(self.code.rsplit_once("debug-instr-number ")?.1),
        }
    }

    /// The file and position of its location, then of each call that it was inlined at.
    pub fn frames(self) -> impl Iterator<Item = (&'t str, LineColumn)> + Clone {
        let location = self.comment.split(DECLARED_LINE).next().unwrap_or_default();
        let frames = location.trim_end_matches([' ', ']']).split(" @[ ");
        frames.filter_map(|frame| {
            let (rest, last) = frame.rsplit_once(':')?;
            let last = last.parse().ok()?;
            let line = rest
                .rsplit_once(':')
                .and_then(|(file, line)| Some((file, line.parse().ok()?)));
            Some(line.map_or((rest, (last, 0)), |(file, line)| (file, (line, last))))
        })
    }

    /// The line of its innermost frame, or 0.
    pub fn line(self) -> u32 {
        self.frames().next().map_or(0, |(_, (line, _))| line)
    }

    /// The name and the declaring line of a record's variable.
    pub fn variable(self) -> Option<(&'t str, u32)> {
        let is_record = self.is_debug() && !self.code.starts_with("DBG_LABEL");
        let name = self
            .code
            .split_once("!\"")
            .filter(|_| is_record)?
            .1
            .split('"')
            .next()?;
        Some((
            name,
            leading_number(self.comment.rsplit_once(DECLARED_LINE)?.1)?,
        ))
    }

    /// Whether it is a record that could be any variable's, which one of an unnamed parameter is not.
    pub fn is_obscure_record(self) -> bool {
        self.is_debug()
            && self.references().next().is_some()
            && !self.comment.contains(DECLARED_LINE)
    }

    /// Whether a record describes this bit of its variable.
    pub fn covers(self, bit: u64) -> bool {
        let fragment = || {
            let (offset, size) = self
                .code
                .split_once("DW_OP_LLVM_fragment, ")?
                .1
                .split_once(", ")?;
            Some((
                u64::from(leading_number(offset)?),
                u64::from(leading_number(size)?),
            ))
        };
        fragment().is_none_or(|(offset, size)| (offset..offset + size).contains(&bit))
    }

    /// What a record says that its variable is made from.
    pub fn operands(self) -> impl Iterator<Item = &'t str> {
        let list = match self.code.strip_prefix("DBG_VALUE ") {
            Some(rest) => rest.split(", ").next(),
            None => (self.code.split_once("!DIExpression("))
                .and_then(|(_, rest)| Some(rest.split_once(')')?.1)),
        };
        list.unwrap_or_default()
            .split(", ")
            .filter(|operand| !operand.is_empty())
    }

    /// Whether a record's operand is the address of its variable, as for a spilled one.
    pub fn is_indirect(self) -> bool {
        self.code.starts_with("DBG_VALUE ") && self.code.split(", ").nth(1) == Some("0")
            || self.code.contains("DW_OP_deref")
    }

    /// Whether a record's value is the result of arithmetic on its operands.
    pub fn is_computed(self) -> bool {
        let plain = ["LLVM_arg", "LLVM_convert", "LLVM_fragment", "stack_value"];
        let mut operations = self.code.split("DW_OP_").skip(1);
        self.code.contains("DW_OP_stack_value")
            && operations.any(|it| !plain.iter().any(|name| it.starts_with(name)))
    }

    /// What a record's expression first adds to its operand.
    pub fn offset(self) -> i64 {
        let after = |start| Some(i64::from(leading_number(self.code.split_once(start)?.1)?));
        (after("DW_OP_plus_uconst, ").or_else(|| Some(-after("DW_OP_constu, ")?))).unwrap_or(0)
    }

    /// Whether a record says that its variable is unavailable.
    pub fn is_killed(self) -> bool {
        self.operands().any(|operand| operand.ends_with("$noreg"))
    }

    /// Whether a record names what a register held when the function was entered.
    pub fn is_entry_value(self) -> bool {
        self.code.contains("DW_OP_LLVM_entry_value")
    }

    /// The instruction numbers that a `DBG_INSTR_REF` refers to.
    pub fn references(self) -> impl Iterator<Item = u32> {
        self.code
            .split("dbg-instr-ref(")
            .skip(1)
            .filter_map(leading_number)
    }

    /// Whether it writes to any part of a register, named as in `$rdi`.
    pub fn overwrites(self, register: &str, target: &Target) -> bool {
        let named = |word: &str| {
            target.register(
                word.trim_end_matches(',')
                    .strip_prefix('$')?
                    .split('(')
                    .next()?
                    .as_bytes(),
            )
        };
        // A conditional tail call that was not taken has written nothing.
        let can_write = self.is_code() && !self.opcode().starts_with("TAILJMP");
        let Some(ours) = named(register).filter(|_| can_write) else {
            return false;
        };
        let mentions = |text: &str| {
            text.split(' ')
                .filter_map(named)
                .any(|other| other.overlaps(ours))
        };
        let code = self.code;
        let preserved = code
            .split_once("<regmask")
            .and_then(|(_, rest)| rest.split('>').next());
        code.split_once(" = ")
            .is_some_and(|(results, _)| mentions(results))
            || preserved.is_some_and(|mask| !mentions(mask))
            || code
                .split(", ")
                .any(|operand| operand.starts_with("implicit-def") && mentions(operand))
    }

    /// Without its implicit operands, register mask and register flags.
    pub fn short_code(self) -> String {
        let is_explicit =
            |part: &&str| !part.starts_with("implicit") && !part.starts_with("<regmask");
        let operands: Vec<_> = self.code.split(", ").filter(is_explicit).collect();
        (operands.join(", ").replace("renamable ", "")).replace("killed ", "")
    }
}

impl Target {
    /// Takes the register as a dump spells it, with its `$`.
    pub fn is_stack_pointer(&self, name: &str) -> bool {
        let register = name
            .strip_prefix('$')
            .and_then(|it| self.register(it.as_bytes()));
        register.is_some_and(|it| it.root == self.stack_pointer)
    }
}

/// The short code, with the line as a comment.
impl fmt::Display for Instruction<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.short_code())?;
        match self.frames().next().filter(|_| !self.is_debug()) {
            Some((_, (line, _))) => write!(f, "  ; line {line}"),
            None => Ok(()),
        }
    }
}

pub(super) fn leading_number(text: &str) -> Option<u32> {
    let end = text
        .find(|c: char| !c.is_ascii_digit())
        .unwrap_or(text.len());
    text[..end].parse().ok()
}
