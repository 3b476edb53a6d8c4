//! A clang command: its jobs are run again in a private folder, and its objects or its program are replaced.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use dbgkeep_driver::compile::{
    self, Invocation, Job, Jobs, Stage, linker_output, linker_reports_into,
};
use dbgkeep_driver::{llvm_tools, paths, scratch};
use dbgkeep_repair::Options;

use super::fixes;
use crate::ir_dump::{FIRST_LLVM_WITH_DUMP_FILES, IrDump};
use crate::object::{repair_object, replace_program, unchanged};
use crate::outcome::{Delivery, Obstacle, Refusal, Repaired};

pub struct Build {
    /// The file that a message about the whole command names.
    pub subject: PathBuf,
    units: Vec<Unit>,
    linker: Option<Job>,
    /// Whether the user's own run dumps the IR, so that there is no second one.
    dumps_in_first_run: bool,
    directory: PathBuf,
    environment: Vec<(OsString, OsString)>,
    folder: scratch::TempDir,
}

/// The jobs that take one source to its object. They write only into `folder`.
struct Unit {
    /// The object, as the user's command names it.
    object: PathBuf,
    jobs: Vec<Job>,
    /// The job that runs the optimiser, unless the source is assembly or has no debug info.
    compiler: Option<usize>,
    dump: IrDump,
    folder: PathBuf,
}

/// The command's last output, if the command makes debug info that is worth a repair or a warning.
pub fn subject(jobs: &Jobs) -> Option<PathBuf> {
    let compiler = jobs.jobs.iter().rfind(|job| job.describes_variables())?;
    let last = jobs.jobs.last()?;
    let output = last.output().filter(|&output| output != "/dev/null")?;
    let is_plain_listing =
        last.is_compiler() && last.stage() == Stage::Listing && !compiler.is_optimized();
    (!is_plain_listing).then(|| output.to_owned())
}

/// The job that links, if there is one.
pub fn linker(jobs: &[Job]) -> Option<&Job> {
    jobs.last()
        .filter(|job| !job.is_compiler() && !is_assembler(job))
}

pub fn obstacle(jobs: &[Job]) -> Option<Obstacle> {
    let compilers = || jobs.iter().filter(|job| job.describes_variables());
    let is_x86_64 = |job: &Job| {
        job.value("-triple")
            .is_some_and(|it| it.as_encoded_bytes().starts_with(b"x86_64"))
    };
    let last = jobs.last()?;
    let uses_stream = |job: &Job| {
        job.output() == Some("-".as_ref()) || job.arguments.last().is_some_and(|it| it == "-")
    };
    // Of an object, only split DWARF 5 can be read. A second link would not write split files.
    let is_readable =
        |job: &Job| linker(jobs).is_none() && job.value("-dwarf-version") == Some("5".as_ref());
    if !compilers().all(is_x86_64) {
        Some(Obstacle::OtherTarget)
    } else if jobs.iter().any(uses_stream) {
        Some(Obstacle::Stream)
    } else if compilers().any(|job| job.value("-flto").is_some()) {
        Some(Obstacle::Lto)
    } else if last.is_compiler() && last.stage() == Stage::Listing {
        Some(Obstacle::Listing)
    } else {
        compilers()
            .any(|job| splits_dwarf(job) && !is_readable(job))
            .then_some(Obstacle::SplitDwarf)
    }
}

fn splits_dwarf(job: &Job) -> bool {
    job.has("-split-dwarf-file")
}

/// Whether a job turns assembly into an object.
fn is_assembler(job: &Job) -> bool {
    let name = Path::new(&job.program)
        .file_name()
        .unwrap_or_default()
        .to_string_lossy();
    job.has("-cc1as") || name == "as" || name.ends_with("-as")
}

impl Build {
    /// `is_direct` says that no launcher, such as ccache, stands before the compiler.
    pub fn new(
        jobs: Jobs,
        invocation: Invocation,
        is_direct: bool,
        subject: PathBuf,
    ) -> Result<Self, Refusal> {
        obstacle(&jobs.jobs).map_or(Ok(()), Err)?;
        let folder = scratch::folder()?;
        let dumps_in_first_run = is_direct && can_dump_unnoticed(&jobs, &invocation);
        let Jobs {
            mut jobs,
            directory,
            ..
        } = jobs;
        let mut linker = linker(&jobs).is_some().then(|| jobs.pop()).flatten();
        // A job goes on with the unit whose last output it reads.
        let mut units: Vec<Unit> = Vec::new();
        for job in jobs {
            if !units
                .last()
                .is_some_and(|unit| job.arguments.iter().any(|word| *word == unit.object))
            {
                units.push(Unit::new(folder.path().join(units.len().to_string()))?);
            }
            units.last_mut().expect("a unit was just added").push(job)?;
        }
        if let Some(linker) = &mut linker {
            for unit in &units {
                linker.replace(unit.object.as_os_str(), unit.our_object().as_os_str());
            }
        }
        let environment = invocation.environment;
        Ok(Self {
            subject,
            units,
            linker,
            dumps_in_first_run,
            directory,
            environment,
            folder,
        })
    }

    pub fn added_arguments(&self) -> Vec<OsString> {
        match self.dumps_in_first_run {
            true => for_llvm(&self.units[0].dump.llvm_options()),
            false => Vec::new(),
        }
    }

    pub fn can_run_beside(&self) -> bool {
        let mut jobs = self.units.iter().flat_map(|unit| &unit.jobs);
        !self.dumps_in_first_run && !jobs.any(saves_temporaries)
    }

    pub fn may_have_caused_failure(&self) -> bool {
        self.dumps_in_first_run && self.units[0].dump.is_out_of_room()
    }

    pub fn run_again(&self) -> Result<(), Refusal> {
        for unit in self.units.iter().filter(|_| !self.dumps_in_first_run) {
            let is_optimized = unit
                .compiler
                .is_some_and(|index| unit.jobs[index].is_optimized());
            for (index, job) in unit.jobs.iter().enumerate() {
                // Of an unoptimised object that is not linked, the fixes need only the compiler's input.
                let is_needed =
                    is_optimized || self.linker.is_some() || Some(index) < unit.compiler;
                if is_optimized && unit.compiler == Some(index) {
                    unit.dump.run(|options| {
                        let mut command = self.command(job);
                        command.args(for_llvm(options)).arg("-w");
                        command
                    })?;
                } else if is_needed {
                    compile::run(&mut self.command(job))?;
                }
            }
        }
        Ok(())
    }

    pub fn deliver(&self, options: &Options) -> Vec<Delivery> {
        if let Some(linker) = &self.linker {
            let output =
                linker_output(&linker.arguments, &self.directory).unwrap_or(self.subject.clone());
            return vec![Delivery::of(output.clone(), || {
                self.relink(linker, &output, options)
            })];
        }
        let units = self.units.iter().filter(|unit| unit.compiler.is_some());
        units
            .map(|unit| Delivery::of(unit.object.clone(), || self.replace_object(unit, options)))
            .collect()
    }

    fn replace_object(&self, unit: &Unit, options: &Options) -> Result<Repaired, Refusal> {
        let path = self.directory.join(&unit.object);
        let stock = fs::read(&path)?;
        let was_compiled_again = unit.our_object().exists();
        if was_compiled_again && fs::read(unit.our_object())? != stock {
            return Err(Refusal::SecondRunDiffers);
        }
        let (better, repaired) = self.repair(unit, &stock, options)?;
        if better != stock {
            scratch::replace_file(&path, &better)?;
        }
        Ok(repaired)
    }

    /// Links again, from the objects of the second run.
    fn relink(&self, linker: &Job, output: &Path, options: &Options) -> Result<Repaired, Refusal> {
        let mut total = Repaired::default();
        for unit in self.units.iter().filter(|unit| unit.compiler.is_some()) {
            let (better, repaired) = self.repair(unit, &fs::read(unit.our_object())?, options)?;
            fs::write(unit.our_object(), better)?;
            total += repaired;
        }
        // A linker can put the file's name into the file.
        let folder = self.folder.path().join("linked");
        fs::create_dir(&folder)?;
        let relinked = folder.join(output.file_name().unwrap_or_default());
        let mut command = self.command(linker);
        command.args(linker_reports_into(
            &folder,
            linker.arguments.iter(),
            &self.directory,
        ));
        compile::run(command.arg("-o").arg(&relinked))?;
        replace_program(&self.directory.join(output), &relinked)?;
        Ok(total)
    }

    fn repair(
        &self,
        unit: &Unit,
        object: &[u8],
        options: &Options,
    ) -> Result<(Vec<u8>, Repaired), Refusal> {
        let compiler = &unit.jobs[unit.compiler.expect("only a compiled unit is repaired")];
        // Unoptimised code keeps every variable in its slot, so there is nothing to recover.
        let module = match compiler.is_optimized() {
            true => Some(unit.dump.read()?),
            false => None,
        };
        let run = |job: &Job| compile::run(&mut self.command(job)).map(drop);
        let fixed = match splits_dwarf(compiler) {
            true => None,
            false => fixes::apply(compiler, module.as_ref(), object, &unit.folder, &run)?,
        };
        let (base, fixed_module) = fixed
            .as_ref()
            .map_or((object, None), |it| (&it.object, it.module.as_ref()));
        let (better, repaired) = match module.as_ref().map(|module| fixed_module.unwrap_or(module))
        {
            Some(module) => repair_object(base, module, options)?,
            None => (base.to_vec(), unchanged(base)?),
        };
        let repaired = Repaired {
            fixes: fixed.as_ref().map_or(0, |fixed| fixed.count),
            debug_bytes_before: unchanged(object)?.debug_bytes_before,
            ..repaired
        };
        Ok((better, repaired))
    }

    fn command(&self, job: &Job) -> Command {
        let mut command = Command::new(&job.program);
        command
            .args(&job.arguments)
            .current_dir(&self.directory)
            .envs(self.environment.iter().cloned());
        command
    }
}

impl Unit {
    fn new(folder: PathBuf) -> Result<Self, Refusal> {
        let dump = IrDump::new(&folder)?;
        Ok(Self {
            object: PathBuf::new(),
            jobs: Vec::new(),
            compiler: None,
            dump,
            folder,
        })
    }

    fn push(&mut self, mut job: Job) -> Result<(), Refusal> {
        let output = job.output().ok_or(Refusal::NothingToRead)?.to_owned();
        // With `-save-temps` an earlier job writes the front end's bitcode, and with `-fembed-bitcode` a later one makes the code.
        let only_parses = job.has("-emit-llvm-bc") && job.has("-disable-llvm-passes");
        let optimizes = job.describes_variables() && !only_parses && self.compiler.is_none();
        // The user's run keeps the front end's output, whose name is in the debug info.
        if optimizes && saves_temporaries(&job) {
            self.jobs.clear();
        }
        if !self.jobs.is_empty() {
            job.replace(self.object.as_os_str(), self.our_object().as_os_str());
        }
        // The driver's temporary names are random. An assembler can put its input's name into the object.
        let ours = self
            .folder
            .join(self.jobs.len().to_string())
            .with_extension(output.extension().unwrap_or_default());
        job.set_output(&ours);
        if job.is_compiler() {
            job.write_side_files_into(&self.folder);
        }
        if optimizes {
            self.compiler = Some(self.jobs.len());
        }
        self.object = output;
        self.jobs.push(job);
        Ok(())
    }

    fn our_object(&self) -> &Path {
        self.jobs
            .last()
            .and_then(Job::output)
            .expect("a unit has a job, and each job an output")
    }
}

fn saves_temporaries(job: &Job) -> bool {
    job.value("-save-temps").is_some()
}

fn for_llvm(options: &[String]) -> Vec<OsString> {
    options
        .iter()
        .flat_map(|option| ["-mllvm".into(), option.into()])
        .collect()
}

/// Whether the user's own run can be given the options that dump the IR, with no trace in what it prints or writes.
fn can_dump_unnoticed(jobs: &Jobs, invocation: &Invocation) -> bool {
    let [job] = &jobs.jobs[..] else {
        return false;
    };
    // A wrapper script or a compiler cache would see the options, and a cache would not write the dump.
    let program = invocation.program.to_str().and_then(llvm_tools::on_path);
    let is_clang_itself = program.is_some_and(|it| paths::is_same_file(&it, job.program.as_ref()));
    let logs_command = |word: &OsString| {
        let prefixes = ["@", "-MJ", "-gen-cdb-fragment-path"];
        prefixes
            .iter()
            .any(|prefix| word.as_encoded_bytes().starts_with(prefix.as_bytes()))
    };
    let prints_passes = |word: &OsString| {
        let name = word.to_string_lossy();
        ["print-", "ir-dump", "filter-"]
            .iter()
            .any(|prefix| name.trim_start_matches('-').starts_with(prefix))
    };
    is_clang_itself
        && jobs.llvm_major >= Some(FIRST_LLVM_WITH_DUMP_FILES)
        && job.is_optimized()
        && !job.records_command_line()
        && !job.has("-v")
        && !job.arguments.iter().any(prints_passes)
        && !invocation.arguments.iter().any(logs_command)
}
