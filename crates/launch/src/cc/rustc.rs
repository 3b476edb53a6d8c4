//! The shadow builds of a rustc command. A library's object is repaired inside its archive; a program
//! is built once more with its objects kept, and linked again by rustc's own link command.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use dbgkeep_ir::Module;

use super::{
    Delivery, Refusal, Repaired, archive, both, guarded, read_module, repair_object,
    replace_program,
};
use dbgkeep_driver::compile::{self, Compile, Product, Role, Stage};
use dbgkeep_driver::scratch;

/// Every object that rustc makes for a crate ends so.
const OBJECT_SUFFIX: &str = ".rcgu.o";

pub struct Shadow {
    module: Module,
    output: PathBuf,
    /// For a crate that is linked: the link command of a second build, in `folder`.
    link: Option<Vec<String>>,
    folder: PathBuf,
}

fn is_archive(path: &Path) -> bool {
    path.extension().is_some_and(|it| it == "rlib" || it == "a")
}

/// The user's command without what decides where its output goes.
fn command(compile: &Compile) -> Command {
    let mut command = compile.bare_command();
    command.args(compile.words(&[Role::Other, Role::Source]));
    command
}

fn joined(option: &str, path: &Path) -> OsString {
    let mut word = OsString::from(option);
    word.push(path);
    word
}

impl Shadow {
    pub fn build(compile: &Compile, folder: &Path) -> Result<Self, Refusal> {
        let [output] = outputs(compile)?
            .try_into()
            .map_err(|_| Refusal::Command("crates of several types at once are not supported"))?;
        let is_library = |kind: &String| ["lib", "rlib", "staticlib"].contains(&kind.as_str());
        let is_linked = compile.settings.stage == Stage::Link
            && !is_archive(&output)
            && !compile.settings.crate_types.iter().any(is_library);
        let (ir, build) = (folder.join("crate.ll"), folder.join("build"));
        let link = || is_linked.then(|| link_command(compile, &build)).transpose();
        let (link, module) = both(link, || {
            compile
                .variant(&compile.settings.sources[0])
                .run(Product::UnoptimizedIr, &ir)?;
            let mut module = read_module(&ir)?;
            dbgkeep_repair::separate_merged_variables(&mut module, |path| fs::read(path).ok());
            Ok::<_, Refusal>(module)
        })?;
        Ok(Self {
            module,
            output,
            link,
            folder: build,
        })
    }

    pub fn deliver(self, compile: &Compile) -> Delivery {
        let result = guarded(|| match &self.link {
            Some(link) => self.relink(compile, link, &self.output),
            None => self.repair_in_place(compile, &self.output),
        });
        Delivery {
            file: self.output,
            result,
        }
    }

    fn repair_in_place(&self, compile: &Compile, file: &Path) -> Result<Repaired, Refusal> {
        let stock = fs::read(file)?;
        let Some(members) = archive::members(&stock) else {
            let (better, repaired) = repair_object(compile, &stock, &self.module)?;
            scratch::replace_file(file, &better)?;
            return Ok(repaired);
        };
        let own = members
            .iter()
            .find(|it| it.name.ends_with(OBJECT_SUFFIX.as_bytes()));
        let own = own.ok_or(Refusal::Command(
            "the archive has no object of the crate's own",
        ))?;
        let (better, repaired) = repair_object(compile, &stock[own.data.clone()], &self.module)?;
        scratch::replace_file(
            file,
            &archive::replace(&stock, &members, own, &better)
                .ok_or(Refusal::Command("the archive is too large"))?,
        )?;
        Ok(repaired)
    }

    fn relink(&self, compile: &Compile, link: &[String], file: &Path) -> Result<Repaired, Refusal> {
        let unreadable = || Refusal::Command("rustc's link command is not in a form that we know");
        let is_own = |word: &&String| {
            word.ends_with(OBJECT_SUFFIX) && Path::new(word).starts_with(&self.folder)
        };
        let object = link.iter().find(is_own).ok_or_else(unreadable)?;
        let (better, repaired) = repair_object(compile, &fs::read(object)?, &self.module)?;
        fs::write(object, better)?;
        let start = link
            .iter()
            .position(|word| !word.contains('='))
            .ok_or_else(unreadable)?;
        let mut command = Command::new(&link[start]);
        command
            .envs(link[..start].iter().filter_map(|word| word.split_once('=')))
            .args(&link[start + 1..]);
        compile::run(command.current_dir(&compile.directory))?;
        let relinked = link
            .iter()
            .skip_while(|&word| word != "-o")
            .nth(1)
            .ok_or_else(unreadable)?;
        replace_program(file, Path::new(relinked))?;
        Ok(repaired)
    }
}

fn outputs(compile: &Compile) -> Result<Vec<PathBuf>, Refusal> {
    let settings = &compile.settings;
    if let Some(output) = &settings.output {
        return Ok(vec![output.clone()]);
    }
    let mut query = command(compile);
    let names = match settings.stage {
        Stage::Link => compile::run(query.arg("--print=file-names"))?.stdout,
        _ => [
            compile::run(query.arg("--print=crate-name"))?
                .stdout
                .trim_ascii_end(),
            b".o",
        ]
        .concat(),
    };
    let folder = settings.output_folder.clone().unwrap_or_default();
    Ok(String::from_utf8_lossy(&names)
        .lines()
        .map(|name| folder.join(name))
        .collect())
}

fn link_command(compile: &Compile, folder: &Path) -> Result<Vec<String>, Refusal> {
    fs::create_dir(folder)?;
    let printed = folder.join("link-command");
    let mut build = command(compile);
    match compile
        .settings
        .output
        .as_ref()
        .and_then(|it| it.file_name())
    {
        Some(name) => build.arg("-o").arg(folder.join(name)),
        None => build.arg("--out-dir").arg(folder),
    };
    compile::run(
        build
            .arg("-Csave-temps")
            .arg(joined("--print=link-args=", &printed))
            .env("TMPDIR", folder),
    )?;
    Ok(shlex::split(&fs::read_to_string(printed)?).unwrap_or_default())
}
