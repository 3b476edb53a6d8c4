//! The user's command for one source, changed to write one file of ours and nothing else.

use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, ExitStatus, Output, Stdio};

use super::{Compile, CompileError, Family, Role, Source, flang};

/// How many of a failed compiler's last lines are quoted.
const QUOTED_LINES: usize = 30;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Product {
    Object,
    /// What the optimiser hands to the back end.
    Bitcode,
    Ir,
    /// What the front end hands to the optimiser.
    UnoptimizedBitcode,
    UnoptimizedIr,
}

/// A compile of one source. rustc's has one codegen unit, llc's makes only objects, and `opt` has none.
#[derive(Clone)]
pub struct Variant<'a> {
    compile: &'a Compile,
    input: Source,
    extra: Vec<OsString>,
}

impl Compile {
    pub fn variant(&self, source: &Source) -> Variant<'_> {
        Variant {
            compile: self,
            input: source.clone(),
            extra: Vec::new(),
        }
    }
}

impl Variant<'_> {
    /// Compiles a `.ll` or `.bc` file with the source's flags. rustc cannot.
    pub fn reading_ir(mut self, path: &Path) -> Self {
        self.input = Source {
            path: path.to_owned(),
            language: Some("ir".into()),
        };
        self
    }

    /// Adds arguments after the user's, which they therefore override.
    pub fn args(mut self, words: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        self.extra.extend(words.into_iter().map(Into::into));
        self
    }

    /// Leaves out the optimiser.
    pub fn back_end_only(self) -> Self {
        match self.compile.family {
            Family::Llc => self,
            _ => self.args(["-Xclang", "-disable-llvm-passes"]),
        }
    }

    /// Adds one of LLVM's own options, such as `-print-changed`.
    pub fn llvm_option(self, option: &str) -> Self {
        match self.compile.family {
            Family::Rustc => self.args([format!("-Cllvm-args={option}")]),
            Family::Clang | Family::Gcc | Family::Flang => self.args(["-mllvm", option]),
            Family::Opt | Family::Llc => self.args([option]),
        }
    }

    /// Also writes the names of all files that the compile reads, as a rule for `make`.
    pub fn listing_sources_in(self, path: &Path) -> Self {
        match self.compile.family {
            Family::Rustc => self.args([OsString::from_iter([
                "--emit=dep-info=".as_ref(),
                path.as_os_str(),
            ])]),
            Family::Clang | Family::Gcc => self.args(["-MD", "-MF"]).args([path]),
            Family::Flang | Family::Opt | Family::Llc => self,
        }
    }

    /// Keeps warnings out of the messages, and a crash's files out of the temporary folder.
    pub fn quiet(self) -> Self {
        match self.compile.family {
            Family::Rustc => self.args(["-Awarnings"]),
            Family::Clang => self.args(["-fno-crash-diagnostics"]),
            Family::Gcc | Family::Flang | Family::Opt | Family::Llc => self,
        }
    }

    /// `output` is absolute. rustc puts its temporary files beside it, so give each run a folder.
    pub fn command(&self, product: Product, output: &Path) -> Command {
        let mut command = self.compile.bare_command();
        command.args(self.compile.words(&[Role::Other]));
        match self.compile.family {
            Family::Rustc => rustc_output(&mut command, product, output),
            Family::Flang => flang::output(&mut command, product, output),
            Family::Opt | Family::Llc => _ = command.args(["-filetype=obj", "-o"]).arg(output),
            Family::Clang | Family::Gcc => clang_output(&mut command, product, output),
        }
        command.args(&self.extra);
        if let Some(language) = &self.input.language {
            command.arg("-x").arg(language);
        }
        command.arg(&self.input.path).stdin(Stdio::null());
        command
    }

    pub fn run(&self, product: Product, output: &Path) -> Result<(), CompileError> {
        run(&mut self.command(product, output)).map(drop)
    }
}

fn clang_output(command: &mut Command, product: Product, output: &Path) {
    // Without the use lists, reading the IR back can give other debug sections.
    let flags: &[&str] = match product {
        Product::Object => &["-c"],
        Product::Bitcode | Product::UnoptimizedBitcode => &["-c", "-emit-llvm"],
        Product::Ir | Product::UnoptimizedIr => {
            &["-S", "-emit-llvm", "-Xclang", "-emit-llvm-uselists"]
        }
    };
    command.args(flags).args(["-w", "-Qunused-arguments"]);
    if matches!(
        product,
        Product::UnoptimizedBitcode | Product::UnoptimizedIr
    ) {
        command.args(["-Xclang", "-disable-llvm-passes"]);
    }
    command.arg("-o").arg(output);
}

fn rustc_output(command: &mut Command, product: Product, output: &Path) {
    let mut emit = OsString::from(match product {
        Product::Object => "--emit=obj=",
        Product::Bitcode | Product::UnoptimizedBitcode => "--emit=llvm-bc=",
        Product::Ir | Product::UnoptimizedIr => "--emit=llvm-ir=",
    });
    emit.push(output);
    command.arg(emit).arg("-Ccodegen-units=1");
    if matches!(
        product,
        Product::UnoptimizedBitcode | Product::UnoptimizedIr
    ) {
        command.arg("-Cno-prepopulate-passes");
    }
    command
        .arg("--out-dir")
        .arg(output.parent().unwrap_or(output));
}

/// Runs a tool to its end. A failure carries the last of its messages.
pub fn run(command: &mut Command) -> Result<Output, CompileError> {
    let output = command
        .stdin(Stdio::null())
        .output()
        .map_err(|cause| CompileError::start(command, cause))?;
    match output.status.success() {
        true => Ok(output),
        false => Err(CompileError::failed(command, output.status, &output.stderr)),
    }
}

impl CompileError {
    pub fn start(command: &Command, cause: std::io::Error) -> Self {
        let program = command.get_program().to_string_lossy().into_owned();
        Self::Start { program, cause }
    }

    pub fn failed(command: &Command, status: ExitStatus, stderr: &[u8]) -> Self {
        let text = String::from_utf8_lossy(stderr);
        let lines: Vec<&str> = text.trim_end().lines().collect();
        Self::Failed {
            program: command.get_program().to_string_lossy().into_owned(),
            status,
            messages: lines[lines.len().saturating_sub(QUOTED_LINES)..].join("\n"),
        }
    }
}
