//! `dbgkeep expr`: explains a `DIExpression`.

mod explanation;
mod notes;
mod read;
mod render;
mod steps;

use std::io::{self, Write};

use anyhow::Context;

use super::Outcome;
use super::output::{self, Format};
use explanation::Explanation;

const EXAMPLES: &str = "\
Examples:
  dbgkeep expr '!DIExpression(DW_OP_plus_uconst, 8, DW_OP_deref)'
  dbgkeep expr constu 3 mul stack_value";

/// Explain a DIExpression step by step
///
/// Says whether it is an address or a value, whether it can be split into fragments, and, if LLVM
/// rejects it, why.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// `!DIExpression(...)`, or its operators, with or without `DW_OP_`; `-` reads standard input
    #[arg(required = true, allow_negative_numbers = true)]
    expression: Vec<String>,
    /// How to print the explanation
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub fn run(args: Args) -> anyhow::Result<Outcome> {
    let mut text = args.expression.join(" ");
    if text == "-" {
        text = io::read_to_string(io::stdin()).context("cannot read standard input")?;
    }
    let explanation = Explanation::of(&read::expression(&text)?);
    match args.format {
        Format::Json => output::print_json(&explanation)?,
        Format::Text => {
            let mut out = output::stdout();
            render::write(&mut out, &explanation)?;
            out.flush()?;
        }
    }
    Ok(Outcome::Done)
}
