//! `dbgkeep opt`.

use std::path::PathBuf;

use anyhow::{anyhow, bail};
use dbgkeep_diff::Diff;
use dbgkeep_mir::{MirFile, Refusal};
use dbgkeep_passes::Pass;

use super::input::{InputArgs, Source};
use super::{Outcome, diff, output};

/// Run passes on LLVM IR or MIR; with none, read it and write it back
#[derive(clap::Args)]
#[command(after_help = help())]
pub struct Args {
    /// A .ll, .bc or .mir file, or - for standard input
    file: PathBuf,
    /// The passes to run, in order
    #[arg(long, value_delimiter = ',', value_name = "A,B")]
    passes: Vec<String>,
    /// Where to write the result, as text
    #[arg(short, long, value_name = "OUT", default_value = "-")]
    output: PathBuf,
    /// Run `dbgkeep diff` after each IR pass, and exit 1 if one made a value wrong
    #[arg(long)]
    check_each: bool,
    #[command(flatten)]
    input: InputArgs,
}

struct MachinePass {
    name: &'static str,
    summary: &'static str,
    run: fn(&mut MirFile) -> Result<(), Refusal>,
}

const MACHINE_PASSES: [MachinePass; 2] = [
    MachinePass {
        name: "frame-indices",
        summary: "rewrites debug values on stack objects against a base register",
        run: dbgkeep_mir::frame::run,
    },
    MachinePass {
        name: "live-debug-values",
        summary: "follows each variable through registers, spills and joins",
        run: dbgkeep_mir::live_debug_values::run,
    },
];

pub fn run(args: Args) -> anyhow::Result<Outcome> {
    let (mut ir_passes, mut machine_passes) = (Vec::new(), Vec::new());
    for name in args
        .passes
        .iter()
        .map(|name| name.trim())
        .filter(|name| !name.is_empty())
    {
        match MACHINE_PASSES.iter().find(|pass| pass.name == name) {
            Some(pass) => machine_passes.push(pass),
            None => ir_passes.push(name.parse().map_err(|unknown| {
                anyhow!(
                    "{unknown}, and for MIR {}",
                    MACHINE_PASSES.map(|pass| pass.name).join(", ")
                )
            })?),
        }
    }
    let source = Source::open(&args.file, &args.input)?;
    super::protect::bitcode(&args.file, source.was_bitcode(), &args.output)?;
    let (text, outcome) = match (source.is_mir(), ir_passes.first(), machine_passes.first()) {
        (true, Some(pass), _) => bail!("`{pass}` works on IR, and {} is MIR", source.name()),
        (true, ..) if args.check_each => {
            bail!("--check-each works on IR; `dbgkeep check` proves the locations in MIR")
        }
        (false, _, Some(pass)) => bail!(
            "`{}` works on MIR, and {} is IR\nhelp: `llc -stop-before=livedebugvalues` makes MIR",
            pass.name,
            source.name()
        ),
        (true, ..) => (transform_mir(&source, &machine_passes)?, Outcome::Done),
        (false, ..) => transform_ir(&source, &ir_passes, args.check_each)?,
    };
    output::write_file(&args.output, &text)?;
    Ok(outcome)
}

fn transform_ir(
    source: &Source,
    passes: &[Pass],
    check_each: bool,
) -> anyhow::Result<(Vec<u8>, Outcome)> {
    let mut module = source.read_module()?;
    let (mut before, mut diffs) = (check_each.then(|| module.clone()), Vec::new());
    let warnings = dbgkeep_passes::run_watched(&mut module, passes, |pass, after| {
        if let Some(before) = &mut before {
            diffs.push((pass, dbgkeep_diff::diff(before, after)));
            before.clone_from(after);
        }
    });
    for warning in warnings.map_err(|broken| source.broken(&broken))? {
        output::report_warning(&format!("{}: {warning}", source.name()));
    }
    let mut outcome = Outcome::Done;
    for (pass, found) in &diffs {
        outcome = outcome.max(judge_pass(*pass, found)?);
    }
    let text = dbgkeep_ir::text::write(&module);
    // The process ends here, and freeing a large module piece by piece takes a while.
    std::mem::forget(module);
    Ok((text, outcome))
}

/// A pass may have to give up a variable or a line, so only a wrong value fails the run.
fn judge_pass(pass: Pass, found: &Diff) -> anyhow::Result<Outcome> {
    diff::print_text(&mut anstream::stderr(), found, &format!("{pass}: "))?;
    Ok(if found.wrong_values().next().is_some() {
        Outcome::Findings
    } else {
        Outcome::Done
    })
}

fn transform_mir(source: &Source, passes: &[&MachinePass]) -> anyhow::Result<Vec<u8>> {
    let mut file = source.read_mir()?;
    for pass in passes {
        (pass.run)(&mut file).map_err(|refusal| anyhow!("{}: {refusal}", source.name()))?;
    }
    if file.has_landing_pads() {
        output::report_warning(&format!(
            "{}: llc leaves out the exception tables when it compiles MIR, so do not ship an object made from this file",
            source.name()
        ));
    }
    Ok(dbgkeep_mir::write(&file))
}

fn help() -> String {
    let row = |name: &str, summary: &str| format!("  {name:18} {summary}\n");
    let for_ir: String = Pass::ALL
        .iter()
        .map(|pass| row(pass.name(), pass.summary()))
        .collect();
    let for_mir: String = MACHINE_PASSES
        .iter()
        .map(|pass| row(pass.name, pass.summary))
        .collect();
    format!(
        "Passes for IR:\n{for_ir}\nPasses for MIR:\n{for_mir}\nExample:\n  dbgkeep opt --passes sroa,dce in.ll -o out.ll"
    )
}
