//! Reads an expression as people paste or type it.

use anyhow::{anyhow, bail};
use dbgkeep_ir::debug::expression::Expression;
use dbgkeep_ir::debug::vocabulary::{Vocabulary, operator_code};
use dbgkeep_ir::text::without_bom;

const KEYWORD: &str = "DIExpression";

/// Reads the one `!DIExpression(...)` in `text`, which may be a whole line of IR, or else a list
/// of operators and operands.
pub fn expression(text: &str) -> anyhow::Result<Expression> {
    let text = without_bom(text);
    let starts: Vec<usize> = text
        .match_indices(KEYWORD)
        .map(|(start, _)| start)
        .collect();
    match starts[..] {
        [] => list(text),
        [start] => {
            // Shells give `!` a meaning, so people leave it out.
            let node = format!("!{}", &text[start..]);
            let (expression, _) = Expression::parse(node.as_bytes())
                .map_err(|error| fault_at(text, start + error.offset_bytes - 1, &error.message))?;
            Ok(expression)
        }
        _ => bail!(
            "the text holds {} expressions; give one at a time",
            starts.len()
        ),
    }
}

fn list(text: &str) -> anyhow::Result<Expression> {
    let mut elements = Vec::new();
    let mut offset = 0;
    for word in text.split(|c: char| c == ',' || c.is_ascii_whitespace()) {
        if !word.is_empty() {
            elements.push(element(word).ok_or_else(|| {
                let message =
                    format!("`{word:.60}` is neither a DWARF operator nor a 64-bit number");
                fault_at(text, offset, &message)
            })?);
        }
        offset += word.len() + 1;
    }
    Ok(Expression::from_elements(elements))
}

fn element(word: &str) -> Option<u64> {
    if let Some(digits) = word.strip_prefix("0x") {
        return u64::from_str_radix(digits, 16).ok();
    }
    let number = word.parse().or(word.parse().map(i64::cast_unsigned));
    number.ok().or_else(|| {
        ["", "DW_OP_", "DW_OP_LLVM_", "DW_ATE_"]
            .iter()
            .find_map(|prefix| {
                // `convert` and `entry_value` are DWARF's names too, but only LLVM's are allowed.
                let is_llvms = matches!(word, "convert" | "entry_value" | "implicit_pointer");
                let name = format!("{}{word}", if is_llvms { "DW_OP_LLVM_" } else { prefix });
                operator_code(name.as_bytes()).or(Vocabulary::Encoding.value_of(name.as_bytes()))
            })
    })
}

fn fault_at(text: &str, offset: usize, message: &str) -> anyhow::Error {
    let before = &text[..offset];
    let line = before.matches('\n').count() + 1;
    let column = before.chars().rev().take_while(|&c| c != '\n').count() + 1;
    anyhow!("cannot read the expression at line {line}, column {column}: {message}")
}
