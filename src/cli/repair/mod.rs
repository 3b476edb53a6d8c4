//! `dbgkeep repair`.

pub mod sentences;
mod summary;

use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, ensure};
use dbgkeep_driver::cache::Cache;
use dbgkeep_driver::paths::is_same_file;
use dbgkeep_driver::scratch::replace_file;
use dbgkeep_launch::report::Options;
use dbgkeep_launch::{Activity, Form, Request, Shipped};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use self::summary::Summary;
use super::compile_args::CompileArgs;
use super::output::{self, Format, Printable};
use super::{Outcome, cc, protect};

/// Give a built program or library better debug info, and leave its code as it is
#[derive(clap::Args)]
#[command(
    group = clap::ArgGroup::new("result").required(true),
    after_help = "\
Examples:
  dbgkeep repair target/release/app --in-place
  dbgkeep repair build/app -p build -o app.repaired
  dbgkeep repair build/libapp.so --debug-file libapp.so.debug
  dbgkeep repair app -o better -- clang -g -O2 a.c b.c -o app"
)]
pub struct Args {
    /// An executable or a shared library that was built with debug info
    binary: PathBuf,
    /// Write a repaired copy
    #[arg(short, long, value_name = "OUT", group = "result")]
    output: Option<PathBuf>,
    /// Replace the binary, in one step
    #[arg(long, group = "result")]
    in_place: bool,
    /// Write a separate debug file; in a folder, it goes where debuggers look for the build id
    #[arg(long, value_name = "OUT", group = "result")]
    debug_file: Option<PathBuf>,
    /// Vouch for the sources that are newer than the binary and have no checksum in it, as after a fresh checkout
    #[arg(long)]
    same_sources: bool,
    /// Also list what each kind of evidence won, and every skipped function
    #[arg(long)]
    stats: bool,
    /// Say why each location of VARIABLE holds, or why it has none
    #[arg(long, value_name = "VARIABLE", conflicts_with = "format")]
    explain: Option<String>,
    #[arg(long, value_enum, default_value_t, help = "How to print the summary")]
    format: Format,
    #[command(flatten)]
    build: CompileArgs,
}

pub fn run(args: Args) -> anyhow::Result<Outcome> {
    let (binary, cache) = (&args.binary, Cache::of_user());
    args.protect_inputs()?;
    let request = Request {
        binary,
        project: args.build.project(Some(binary), &[])?,
        cache: &cache,
        has_same_sources: args.same_sources,
    };
    let mut options = Options::default();
    options.explain.clone_from(&args.explain);
    let form = args
        .debug_file
        .as_ref()
        .map_or(Form::Whole, |_| Form::DebugOnly);
    let bar = ProgressBar::no_length().with_finish(ProgressFinish::AndClear);
    bar.set_style(ProgressStyle::with_template(
        "{msg:24} {wide_bar} {elapsed}",
    )?);
    bar.enable_steady_tick(Duration::from_secs(1));
    let progress = |activity| show(&bar, activity);
    let context = || format!("cannot repair {}", binary.display());
    let shipped = Shipped::open(request, &progress).with_context(context)?;
    let destination = args.destination(shipped.file.elf.build_id())?;
    let repaired = shipped.repair(None, &options, form, &progress);
    bar.finish_and_clear();
    cache.trim();
    let (bytes, repaired) = repaired.with_context(context)?;
    write(&destination, &bytes, binary, form)
        .with_context(|| format!("cannot write {}", destination.display()))?;

    let summary = Summary::new(&repaired, &destination);
    if args.format == Format::Json {
        output::print_json(&summary)?;
        return Ok(Outcome::Done);
    }
    let mut lines = summary.lines(&repaired, args.stats);
    lines.extend(
        args.debug_file
            .iter()
            .map(|it| sentences::how_to_load(it, &destination, binary)),
    );
    let name = binary.to_string_lossy();
    lines.extend(
        (args.explain.iter()).flat_map(|it| cc::explain::explanations(it, &name, &repaired.report)),
    );
    let mut out = output::stdout();
    lines
        .iter()
        .try_for_each(|line| writeln!(out, "{}", Printable(line)))?;
    out.flush()?;
    Ok(Outcome::Done)
}

impl Args {
    fn protect_inputs(&self) -> anyhow::Result<()> {
        let named = [("-o", &self.output), ("--debug-file", &self.debug_file)];
        for (option, path) in named.iter().filter_map(|it| Some((it.0, it.1.as_ref()?))) {
            ensure!(
                !is_same_file(path, &self.binary),
                "{option} names the binary itself\nhelp: name another file, or use --in-place"
            );
            protect::sources(option, path)?;
        }
        Ok(())
    }

    fn destination(&self, build_id: Option<&[u8]>) -> anyhow::Result<PathBuf> {
        let is_folder =
            |it: &&PathBuf| it.is_dir() || it.as_os_str().as_encoded_bytes().ends_with(b"/");
        let Some(folder) = self.debug_file.as_ref().filter(is_folder) else {
            return Ok(self
                .output
                .as_ref()
                .or(self.debug_file.as_ref())
                .unwrap_or(&self.binary)
                .clone());
        };
        let path = build_id.and_then(dbgkeep_dwarf::path_by_build_id);
        Ok(folder.join(path.context(
            "the binary has no build id to find its debug file by\nhelp: name a file for --debug-file, or link with -Wl,--build-id",
        )?))
    }
}

fn show(bar: &ProgressBar, activity: Activity) {
    let (message, done, total) = match activity {
        Activity::FindingCommands => ("reading the build", 0, 1),
        Activity::RunningFrontEnds(done, total) => ("running the front ends", done, total),
        Activity::Repairing(done, total) => ("repairing functions", done, total),
        Activity::Writing => ("writing", 1, 1),
    };
    bar.set_message(message);
    bar.set_length(total as u64);
    bar.set_position(done as u64);
}

fn write(path: &Path, bytes: &[u8], binary: &Path, form: Form) -> std::io::Result<()> {
    if form == Form::DebugOnly && path.components().any(|it| it.as_os_str() == ".build-id") {
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
    }
    let mode = fs::metadata(binary)?.permissions().mode();
    replace_file(path, bytes)?;
    match form == Form::Whole && path.is_file() && !is_same_file(path, binary) {
        true => fs::set_permissions(path, fs::Permissions::from_mode(mode & 0o777)),
        false => Ok(()),
    }
}
