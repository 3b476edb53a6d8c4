//! A rustc command: the crate is built again in a private folder, with its IR and its objects kept.
//!
//! An object is repaired where it lies, alone or in an archive. A program is linked again by rustc's own
//! link command. The user's run cannot dump the IR itself, since LLVM's options go into the crate's hash.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use dbgkeep_driver::compile::{self, Compile, Role, Stage, joined};
use dbgkeep_driver::scratch;
use dbgkeep_repair::Options;

use crate::archive;
use crate::ir_dump::IrDump;
use crate::object::{repair_object, replace_program};
use crate::outcome::{Delivery, Obstacle, Refusal, Repaired, guarded};

pub struct Build {
    compile: Compile,
    dump: IrDump,
    artifacts: Vec<Artifact>,
    /// One for each artifact that is linked: variables, the linker and its arguments.
    link_commands: Vec<Vec<String>>,
    folder: scratch::TempDir,
}

/// An output of the second run, and the same output of the user's.
struct Artifact {
    ours: PathBuf,
    users: PathBuf,
}

/// The crate's object, before and after the repair.
struct Object {
    path: PathBuf,
    stock: Vec<u8>,
    better: Vec<u8>,
    repaired: Repaired,
}

fn obstacle(compile: &Compile) -> Option<Obstacle> {
    let settings = &compile.settings;
    let named = settings.emits.iter().filter_map(|emit| emit.path.as_ref());
    let mut files = settings
        .sources
        .iter()
        .map(|source| &source.path)
        .chain(&settings.output)
        .chain(named);
    let obstacles = [
        (settings.lto, Obstacle::Lto),
        (settings.splits_dwarf, Obstacle::SplitDwarf),
        (settings.stage == Stage::Listing, Obstacle::Listing),
        (
            compile.has_several_codegen_units(),
            Obstacle::SeveralCodegenUnits,
        ),
        (
            settings
                .target
                .as_ref()
                .is_some_and(|it| !it.starts_with("x86_64")),
            Obstacle::OtherTarget,
        ),
        (files.any(|path| path == Path::new("-")), Obstacle::Stream),
    ];
    obstacles
        .into_iter()
        .find_map(|(applies, obstacle)| applies.then_some(obstacle))
}

impl Build {
    pub fn new(compile: Compile) -> Result<Self, Refusal> {
        obstacle(&compile).map_or(Ok(()), Err)?;
        let folder = scratch::folder()?;
        let dump = IrDump::new(folder.path())?;
        Ok(Self {
            compile,
            dump,
            artifacts: Vec::new(),
            link_commands: Vec::new(),
            folder,
        })
    }

    pub fn source(&self) -> &Path {
        &self.compile.settings.sources[0].path
    }

    pub fn run_again(&mut self) -> Result<(), Refusal> {
        let settings = &self.compile.settings;
        for emit in &settings.emits {
            fs::create_dir_all(self.outputs().join(&emit.kind))?;
        }
        fs::create_dir_all(self.outputs())?;
        let mut output = self.dump.run(|options| self.command(options))?;
        let artifacts = self.artifacts_in(&output);
        // These hold the crate's hash, which the dump's options changed. The object stays the same.
        if settings
            .crate_types
            .iter()
            .any(|kind| kind == "dylib" || kind == "proc-macro")
        {
            let name = self.dump.module_name()?;
            let dumped = fs::read(self.object_of(&name)?)?;
            output = compile::run(&mut self.command(&[]))?;
            if fs::read(self.object_of(&name)?)? != dumped {
                return Err(Refusal::SecondRunDiffers);
            }
        }
        self.artifacts = artifacts;
        self.link_commands = String::from_utf8_lossy(&output.stdout)
            .lines()
            .filter_map(shlex::split)
            .collect();
        match self.artifacts.is_empty() {
            true => Err(Refusal::NothingToRead),
            false => Ok(()),
        }
    }

    fn outputs(&self) -> PathBuf {
        self.folder.path().join("build")
    }

    /// The user's command with every output moved, under the same file name, and announced.
    fn command(&self, llvm_options: &[String]) -> Command {
        let (settings, outputs) = (&self.compile.settings, self.outputs());
        let name = |path: &Path| path.file_name().unwrap_or_default().to_owned();
        let mut command = self.compile.bare_command();
        command.args(self.compile.words(&[Role::Other, Role::Source]));
        for emit in &settings.emits {
            let path = emit
                .path
                .as_ref()
                .map(|path| outputs.join(&emit.kind).join(name(path)));
            let option = format!("--emit={}", emit.kind);
            command.arg(path.map_or(OsString::from(&option), |path| {
                joined(&format!("{option}="), &path)
            }));
        }
        match &settings.output {
            Some(output) => command.arg("-o").arg(outputs.join(name(output))),
            None => command.arg("--out-dir").arg(&outputs),
        };
        // An incremental build orders and names its code differently.
        if settings.is_incremental {
            command.arg(joined(
                "-Cincremental=",
                &self
                    .folder
                    .path()
                    .join(format!("incremental{}", llvm_options.len())),
            ));
        }
        command.args(
            llvm_options
                .iter()
                .map(|option| format!("-Cllvm-args={option}")),
        );
        command.args(self.compile.linker_reports_into(self.folder.path()));
        command.args(["-Csave-temps", "--error-format=json"]);
        // This too goes into the crate's hash, so a run without the dump does as the user did.
        let mut users = self.compile.words(&[Role::SideEffect]);
        if !llvm_options.is_empty()
            || users.any(|word| word.to_string_lossy().contains("artifacts"))
        {
            command.arg("--json=artifacts");
        }
        if settings.stage == Stage::Link {
            command.arg("--print=link-args");
        }
        command
    }

    fn artifacts_in(&self, output: &Output) -> Vec<Artifact> {
        let settings = &self.compile.settings;
        let folder =
            (settings.output.as_deref()).map_or(settings.output_folder.as_deref(), Path::parent);
        let artifact = |line: &[u8]| {
            let notice: serde_json::Value = serde_json::from_slice(line).ok()?;
            let kind = notice["emit"]
                .as_str()
                .filter(|kind| ["link", "obj"].contains(kind))?;
            let ours = PathBuf::from(notice["artifact"].as_str()?);
            let named = settings
                .emits
                .iter()
                .rfind(|emit| emit.kind == kind)
                .and_then(|emit| emit.path.clone());
            let users = named.unwrap_or(folder.unwrap_or("".as_ref()).join(ours.file_name()?));
            Some(Artifact { ours, users })
        };
        let notices = output
            .stderr
            .split(|&byte| byte == b'\n')
            .filter(|line| line.starts_with(b"{\""));
        notices
            .filter_map(artifact)
            .filter(|artifact| artifact.users != Path::new("/dev/null"))
            .collect()
    }

    /// rustc names an object for its module. A second incremental build leaves a second one.
    fn object_of(&self, module_name: &str) -> Result<PathBuf, Refusal> {
        let is_own = |entry: &fs::DirEntry| {
            let name = entry.file_name().to_string_lossy().into_owned();
            name.ends_with(".rcgu.o") && name.contains(module_name)
        };
        let objects = fs::read_dir(self.outputs())?.flatten().filter(is_own);
        let newest =
            objects.max_by_key(|entry| entry.metadata().and_then(|file| file.modified()).ok());
        Ok(newest.ok_or(Refusal::NothingToRead)?.path())
    }

    pub fn deliver(&self, options: &Options) -> Vec<Delivery> {
        let object = match guarded(|| self.repair(options)) {
            Ok(object) => object,
            Err(refusal) => return vec![Delivery::refused(&self.artifacts[0].users, refusal)],
        };
        let deliver = |artifact: &Artifact| {
            Delivery::of(artifact.users.clone(), || {
                let makes_it = |words: &&Vec<String>| {
                    words
                        .windows(2)
                        .any(|it| it[0] == "-o" && artifact.ours == Path::new(&it[1]))
                };
                match self.link_commands.iter().find(makes_it) {
                    Some(words) => self.relink(words, &object, artifact)?,
                    None => replace_object(&object, &artifact.users)?,
                }
                Ok(object.repaired.clone())
            })
        };
        self.artifacts.iter().map(deliver).collect()
    }

    fn repair(&self, options: &Options) -> Result<Object, Refusal> {
        let path = self.object_of(&self.dump.module_name()?)?;
        let stock = fs::read(&path)?;
        let mut module = self.dump.read()?;
        dbgkeep_repair::separate_merged_variables(&mut module, |path| fs::read(path).ok());
        let (better, repaired) = repair_object(&stock, &module, options)?;
        Ok(Object {
            path,
            stock,
            better,
            repaired,
        })
    }

    fn relink(
        &self,
        words: &[String],
        object: &Object,
        artifact: &Artifact,
    ) -> Result<(), Refusal> {
        fs::write(&object.path, &object.better)?;
        let start = words
            .iter()
            .position(|word| !word.contains('='))
            .ok_or(Refusal::NothingToRead)?;
        let mut command = Command::new(&words[start]);
        command.envs(self.compile.environment.iter().cloned());
        command.envs(
            words[..start]
                .iter()
                .filter_map(|word| word.split_once('=')),
        );
        compile::run(
            command
                .args(&words[start + 1..])
                .current_dir(&self.compile.directory),
        )?;
        replace_program(&artifact.users, &artifact.ours)
    }
}

/// `file` is the object, or an archive that holds it, to the byte. That shows that the IR is this file's.
fn replace_object(object: &Object, file: &Path) -> Result<(), Refusal> {
    let contents = fs::read(file)?;
    if contents == object.stock {
        return Ok(scratch::replace_file(file, &object.better)?);
    }
    let members = archive::members(&contents).unwrap_or_default();
    let own = members
        .iter()
        .find(|member| contents[member.data.clone()] == object.stock);
    let replaced = archive::replace(
        &contents,
        &members,
        own.ok_or(Refusal::SecondRunDiffers)?,
        &object.better,
    );
    Ok(scratch::replace_file(
        file,
        &replaced.ok_or(Refusal::ArchiveTooLarge)?,
    )?)
}
