//! `dbgkeep opt`.

use std::path::PathBuf;

use dbgkeep_passes::Pass;

use super::input::{InputArgs, Source};
use super::{Outcome, output};

/// Run passes on LLVM IR; with none, read it and write it back
#[derive(clap::Args)]
#[command(after_help = help())]
pub struct Args {
    /// A .ll or .bc file, or - for standard input
    file: PathBuf,
    /// The passes to run, in order
    #[arg(long, value_delimiter = ',', value_name = "A,B")]
    passes: Vec<String>,
    /// Where to write the result, as text
    #[arg(short, long, value_name = "OUT", default_value = "-")]
    output: PathBuf,
    #[command(flatten)]
    input: InputArgs,
}

pub fn run(args: Args) -> anyhow::Result<Outcome> {
    let names = args.passes.iter().filter(|name| !name.is_empty());
    let passes: Vec<Pass> = names.map(|name| name.parse()).collect::<Result<_, _>>()?;
    let source = Source::open(&args.file, &args.input)?;
    let mut module = source.read_module()?;
    let warnings = dbgkeep_passes::run(&mut module, &passes)
        .map_err(|broken| source.error_at(broken.offset_bytes(), &broken.to_string()))?;
    for warning in warnings {
        output::report_warning(&format!("{}: {warning}", source.name()));
    }
    output::write_file(&args.output, &dbgkeep_ir::text::write(&module))?;
    // The process ends here, and freeing a large module piece by piece takes a while.
    std::mem::forget(module);
    Ok(Outcome::Done)
}

fn help() -> String {
    let rows: Vec<String> = Pass::ALL
        .iter()
        .map(|pass| format!("  {pass:18} {}\n", pass.summary()))
        .collect();
    format!(
        "Passes:\n{}\nExample:\n  dbgkeep opt --passes sroa,dce in.ll -o out.ll",
        rows.concat()
    )
}
