//! Which compilers, LLVM tools and debuggers this machine has, and what they make possible.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::Serialize;

use dbgkeep_driver::compile::Compile;
use dbgkeep_driver::llvm_tools::{self, LlvmTools, Tool};
use dbgkeep_trace::tracer;

/// The oldest release that reports its passes, and the one to suggest.
const OLDEST_LLVM: u32 = 16;
const SUGGESTED_LLVM: u32 = 22;

#[derive(Debug, Serialize)]
pub struct Survey {
    pub tools: Vec<Found>,
    pub tasks: Vec<Task>,
}

#[derive(Debug, Serialize)]
pub struct Found {
    pub name: &'static str,
    pub path: PathBuf,
    /// The major version of the LLVM in it; `None` for gdb.
    pub llvm: Option<u32>,
}

#[derive(Debug, Serialize)]
pub struct Task {
    pub name: &'static str,
    pub description: &'static str,
    pub works: bool,
    /// The programs that it works with.
    pub with: Vec<PathBuf>,
    /// What to do for the rest.
    pub help: Option<String>,
}

pub fn survey(llvm: &LlvmTools) -> Survey {
    let of_llvm = ["clang", "opt", "llc", "llvm-dis", "lldb"].map(|name| {
        let found = move |Tool { path, major }| Found {
            name,
            path,
            llvm: Some(major),
        };
        llvm.releases(name).into_iter().map(found)
    });
    let gdb = llvm_tools::on_path("gdb").map(|path| Found {
        name: "gdb",
        path,
        llvm: None,
    });
    let tools: Vec<Found> = (rustc().into_iter())
        .chain(of_llvm.into_iter().flatten())
        .chain(gdb)
        .collect();
    let tasks = tasks(&tools);
    Survey { tools, tasks }
}

/// rustup's stand-in is there even when no toolchain is, so it has to answer.
fn rustc() -> Option<Found> {
    let path = llvm_tools::on_path("rustc")?;
    let compile = Compile::parse(&[path.clone().into()], Path::new(".")).ok()?;
    Some(Found {
        name: "rustc",
        path,
        llvm: Some(compile.version().ok()?.llvm_major?),
    })
}

fn tasks(tools: &[Found]) -> Vec<Task> {
    let named = |names: &[&str]| -> Vec<&Found> {
        let is_wanted = |tool: &&Found| names.contains(&tool.name);
        tools.iter().filter(is_wanted).collect()
    };
    let recent = |names: &[&str]| {
        let mut found = named(names);
        found.retain(|tool| tool.llvm >= Some(OLDEST_LLVM));
        found
    };
    let rust_llvm = recent(&["rustc"]).first().and_then(|rustc| rustc.llvm);
    let mut clang_for_rust = named(&["clang"]);
    clang_for_rust.retain(|clang| clang.llvm == rust_llvm);
    let compilers = recent(&["clang", "rustc"]);

    let install_clang = install(&[("clang", SUGGESTED_LLVM)]);
    let install_rust = || "install Rust with rustup".to_owned();
    vec![
        Task::unless(
            "text-and-binaries",
            "check, fix, opt, diff and expr on text; coverage",
            None,
        ),
        Task::needing(
            "bitcode",
            "check, fix, opt and diff on bitcode",
            &named(&["llvm-dis"]),
            install(&[("llvm", rust_llvm.unwrap_or(SUGGESTED_LLVM))]),
        ),
        Task::needing(
            "c",
            "why, losses and cc for C and C++",
            &recent(&["clang"]),
            install_clang.clone(),
        ),
        Task::needing(
            "rust",
            "why and cc for Rust",
            &recent(&["rustc"]),
            install_rust(),
        ),
        Task::needing(
            "rust-replay",
            "for Rust: losses, and why on wrong values and large crates",
            &clang_for_rust,
            rust_llvm.map_or_else(install_rust, |major| install(&[("clang", major)])),
        ),
        reproducers(&compilers, &named(&["opt", "llc"]), install_clang),
        Task::unless(
            "tracing",
            "validate and why --run",
            tracer::check_permitted()
                .err()
                .map(|error| error.to_string()),
        ),
        Task::needing(
            "debugger",
            "seeing the result in a debugger",
            &named(&["gdb", "lldb"]),
            "install gdb or lldb (`apt install gdb`)".to_owned(),
        ),
    ]
}

/// A reproducer is run by `opt` or `llc` of the compiler's own release.
fn reproducers(compilers: &[&Found], runners: &[&Found], install_compiler: String) -> Task {
    let has_both = |compiler: &&Found| {
        let matching = runners.iter().filter(|tool| tool.llvm == compiler.llvm);
        matching.count() == 2
    };
    let (served, unserved): (Vec<&Found>, Vec<&Found>) =
        compilers.iter().copied().partition(has_both);
    let missing: BTreeSet<u32> = unserved.iter().filter_map(|tool| tool.llvm).collect();
    let packages: Vec<_> = missing.into_iter().map(|major| ("llvm", major)).collect();
    let mut task = Task::needing("reproducer", "why --reproducer", &served, install_compiler);
    if !packages.is_empty() {
        task.help = Some(install(&packages));
    }
    task
}

fn install(packages: &[(&str, u32)]) -> String {
    let joined = |within: &str, between: &str| {
        let spell = |(name, major): &(&str, u32)| format!("{name}{within}{major}");
        packages.iter().map(spell).collect::<Vec<_>>().join(between)
    };
    format!(
        "install {} (`apt install {}`)",
        joined(" ", ", "),
        joined("-", " ")
    )
}

impl Task {
    /// Any one of `tools` will do.
    fn needing(
        name: &'static str,
        description: &'static str,
        tools: &[&Found],
        help: String,
    ) -> Self {
        Self {
            with: tools.iter().map(|tool| tool.path.clone()).collect(),
            ..Self::unless(name, description, tools.is_empty().then_some(help))
        }
    }

    fn unless(name: &'static str, description: &'static str, obstacle: Option<String>) -> Self {
        Self {
            name,
            description,
            works: obstacle.is_none(),
            with: Vec::new(),
            help: obstacle,
        }
    }
}
