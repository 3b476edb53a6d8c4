//! The user's cargo command, as far as we must understand it to run it elsewhere.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde::Deserialize;

use crate::compile::{self, CompileError};

/// cargo's own options that may stand in front of the subcommand, with a value in the next word.
const TAKE_A_VALUE: &[&str] = &["--config", "--color", "--explain", "-C", "-Z"];

pub(super) struct CargoCommand<'a> {
    directory: &'a Path,
    /// `cargo`, and its options in front of the subcommand.
    start: &'a [OsString],
    /// Builds what the user's subcommand does, and runs nothing.
    subcommand: Vec<&'static str>,
    options: &'a [OsString],
    /// From the `--` of `cargo rustc` on.
    for_rustc: &'a [OsString],
}

/// What `cargo metadata` says.
#[derive(Deserialize)]
pub(super) struct Workspace {
    pub workspace_root: PathBuf,
    target_directory: PathBuf,
    build_directory: Option<PathBuf>,
    packages: Vec<Package>,
    #[serde(default)]
    workspace_default_members: Vec<String>,
}

#[derive(Deserialize)]
struct Package {
    id: String,
    name: String,
    manifest_path: PathBuf,
    targets: Vec<Target>,
}

#[derive(Deserialize)]
struct Target {
    name: String,
    crate_types: Vec<String>,
    kind: Vec<String>,
    #[serde(default, rename = "required-features")]
    required_features: Vec<String>,
}

impl Package {
    /// The files that a plain build of it links.
    fn products(&self) -> impl Iterator<Item = String> {
        let built = self
            .targets
            .iter()
            .filter(|it| it.required_features.is_empty());
        built.filter_map(|it| match it.kind.first()?.as_str() {
            "bin" => Some(it.name.clone()),
            "example" | "test" | "bench" => None,
            _ => (it.crate_types.iter().any(|it| it.ends_with("dylib")))
                .then(|| format!("lib{}.so", it.name)),
        })
    }
}

impl<'a> CargoCommand<'a> {
    /// `None` if it builds nothing.
    pub fn parse(words: &'a [OsString], directory: &'a Path) -> Option<Self> {
        let is_subcommand = |&index: &usize| {
            !words[index].to_string_lossy().starts_with(['+', '-'])
                && !TAKE_A_VALUE
                    .iter()
                    .any(|option| words[index - 1] == *option)
        };
        let (start, rest) = words.split_at((1..words.len()).find(is_subcommand)?);
        let end = rest.iter().position(|word| word == "--");
        let (options, after) = rest[1..].split_at(end.unwrap_or(rest.len()) - 1);
        let (subcommand, for_rustc) = match rest[0].to_str()? {
            "build" | "b" | "run" | "r" => (vec!["build"], &[][..]),
            "rustc" => (vec!["rustc"], after),
            "test" | "t" => (vec!["test", "--no-run"], &[][..]),
            "bench" => (vec!["bench", "--no-run"], &[][..]),
            _ => return None,
        };
        Some(Self {
            directory,
            start,
            subcommand,
            options,
            for_rustc,
        })
    }

    pub fn workspace(&self) -> Result<Option<Workspace>, CompileError> {
        let mut command = self.cargo();
        command.args(["metadata", "--no-deps", "--format-version=1"]);
        for name in ["--manifest-path", "--config"] {
            command.args(take_option(self.options, name).0);
        }
        Ok(serde_json::from_slice(&compile::run(&mut command)?.stdout).ok())
    }

    /// Where the user's own build keeps the outputs of rustc.
    pub fn build_folder(&self, workspace: &Workspace) -> PathBuf {
        let (given, _) = take_option(self.options, "--target-dir");
        let given = given.last().map(|word| word.to_string_lossy());
        let separate =
            (workspace.build_directory.as_ref()).filter(|&it| *it != workspace.target_directory);
        match (separate, given) {
            (Some(folder), _) => folder.clone(),
            (None, Some(word)) => self
                .directory
                .join(word.trim_start_matches("--target-dir=")),
            (None, None) => workspace.target_directory.clone(),
        }
    }

    /// The build, in `target` and with its messages as JSON.
    pub fn build_in(&self, target: &Path, is_locked: bool) -> Command {
        let (_, options) = take_option(self.options, "--target-dir");
        let (_, mut options) = take_option(&options, "--message-format");
        options.retain(|word| word != "--no-run" && !(is_locked && word == "--locked"));
        let mut command = self.cargo();
        command
            .args(&self.subcommand)
            .args(is_locked.then_some("--locked"))
            .args(options)
            .arg("--message-format=json-render-diagnostics")
            .args(self.for_rustc)
            .env("CARGO_TARGET_DIR", target)
            .env("CARGO_BUILD_BUILD_DIR", target);
        command
    }

    fn cargo(&self) -> Command {
        let mut command = Command::new(&self.start[0]);
        command.args(&self.start[1..]).current_dir(self.directory);
        command
    }
}

impl Workspace {
    /// The package that was built by itself to make `binary`. `None` if the folder has all that a plain build makes.
    ///
    /// It matters because the packages of one build share their dependencies' features.
    pub fn package_built_alone(&self, binary: &Path) -> Option<&str> {
        let makes_it = |it: &&Package| it.products().any(|name| binary.ends_with(name));
        let own = self.packages.iter().find(makes_it)?;
        let is_default = |it: &Package| self.workspace_default_members.contains(&it.id);
        let mut plain = self
            .packages
            .iter()
            .filter(|it| is_default(it))
            .flat_map(Package::products);
        (!is_default(own) || plain.any(|name| !binary.with_file_name(name).exists()))
            .then_some(&own.name)
    }

    pub fn has_member(&self, package_folder: &Path) -> bool {
        (self.packages.iter()).any(|it| it.manifest_path.parent() == Some(package_folder))
    }
}

/// The words of an option with its value, and all the others.
fn take_option(words: &[OsString], name: &str) -> (Vec<OsString>, Vec<OsString>) {
    let mut is_value = false;
    words.iter().cloned().partition(|word| {
        let is_joined = word.as_bytes().starts_with(format!("{name}=").as_bytes());
        let is_taken = is_value || is_joined || word == name;
        is_value = word == name;
        is_taken
    })
}
