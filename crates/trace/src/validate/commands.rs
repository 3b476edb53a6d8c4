//! The commands that bring gdb and lldb to the frame of a finding.

use dbgkeep_dwarf::Scope;

use super::plan::View;
use super::record::{Backtrace, StopKind};
use crate::tracer::{Launch, Module, ModuleId, ThreadId};

/// A frame at a stop of the tested build.
#[derive(Clone, Copy)]
pub struct Sight<'r, 'a> {
    pub thread: ThreadId,
    pub backtrace: &'r Backtrace<'a>,
    /// The frame's index in the stack.
    pub depth: usize,
}

impl<'r, 'a> Sight<'r, 'a> {
    pub fn view(self) -> &'r View<'a> {
        &self.backtrace.stack[self.depth]
    }

    /// Whether the frame is in another machine frame than the innermost.
    pub fn is_calling(self) -> bool {
        self.hidden_frames() > 0 || self.machine_frame_start() > 0
    }

    /// The module in which the program stops. At a crash, that of the frame.
    pub fn module(self) -> Module<'a> {
        match self.backtrace.stop {
            StopKind::Breakpoint(..) => self.backtrace.module,
            StopKind::Crash(_) => self.view().module,
        }
    }

    pub fn address(self) -> u64 {
        match self.backtrace.stop {
            StopKind::Breakpoint(code, _) => code.address,
            StopKind::Crash(_) => self.view().address + 1,
        }
    }

    pub fn gdb(self, launch: &Launch, has_threads: bool) -> Vec<String> {
        let mut commands = Vec::new();
        let is_named = !self.is_depth_certain() && self.can_be_named();
        if !is_named && self.hidden_frames() > 0 {
            // With the system's debug files, gdb would count more frames than we do.
            commands.push("set debug-file-directory".to_owned());
        }
        if let StopKind::Breakpoint(code, hit) = self.backtrace.stop {
            let module = self.module();
            let is_library = module.id != ModuleId::EXECUTABLE;
            if is_library {
                // A breakpoint on an address cannot wait for its library.
                let name = file_name(module).replace(|c: char| !c.is_alphanumeric(), ".");
                commands.extend([format!("tcatch load {name}"), run(launch)]);
            }
            let thread = format!(" if $_thread == {}", self.thread.index() + 1);
            let (language, place) = gdb_address(module, code.address);
            let condition = if has_threads { &thread } else { "" };
            commands.push(format!("{language}break {place}{condition}"));
            let number = 1 + u32::from(is_library);
            commands.extend((hit > 1).then(|| format!("ignore {number} {}", hit - 1)));
            commands.push(if is_library {
                "continue".into()
            } else {
                run(launch)
            });
        } else {
            commands.push(run(launch));
        }
        let (start, view) = (self.machine_frame_start(), self.view());
        let mut up = self.depth;
        if is_named {
            let (language, place) = gdb_address(view.module, view.address);
            commands.push(format!("{language}frame function {place}"));
            up -= start;
        } else {
            up += self.hidden_frames() + self.tail_calls();
        }
        commands.extend((up > 0).then(|| format!("up {up}")));
        commands
    }

    pub fn lldb(self, launch: &Launch, has_threads: bool) -> Vec<String> {
        let mut commands = Vec::new();
        if let StopKind::Breakpoint(code, hit) = self.backtrace.stop {
            let name = file_name(self.module()).replace(['"', '`', '\\'], "?");
            let mut set = format!("breakpoint set -s \"{name}\" -a {:#x}", code.address);
            set.extend((hit > 1).then(|| format!(" -i {}", hit - 1)));
            set.extend(has_threads.then(|| format!(" -x {}", self.thread.index() + 1)));
            commands.push(set);
        }
        commands.push(run(launch));
        let up = self.depth + self.hidden_frames() + self.tail_calls();
        commands.extend((up > 0).then(|| format!("up {up}")));
        commands
    }

    /// The index of the innermost frame that shares the machine frame.
    fn machine_frame_start(self) -> usize {
        let inner = &self.backtrace.stack[..self.depth];
        let last_of_previous = inner.iter().rposition(|it| !it.frame.function.is_inlined());
        last_of_previous.map_or(0, |index| index + 1)
    }

    /// A debugger may know more of the frames that have no debug info for us, and it makes up
    /// frames for tail calls.
    fn is_depth_certain(self) -> bool {
        self.hidden_frames() + self.tail_calls() == 0
    }

    /// How many frames without debug info lie below it.
    pub fn hidden_frames(self) -> usize {
        (self.backtrace.hidden).partition_point(|&before| before <= self.depth)
    }

    fn tail_calls(self) -> usize {
        let links = (self.backtrace.stack[..=self.depth].windows(2).zip(1..))
            .filter_map(|(link, outer)| (!self.backtrace.hidden.contains(&outer)).then_some(link));
        links
            .filter(|link| link[1].is_tail_caller_of(&link[0]))
            .count()
    }

    /// `frame function` takes the innermost frame whose return address lies in the function.
    fn can_be_named(self) -> bool {
        let key = |view: &View| (view.module.id, view.frame.function.machine_function().id());
        let inner = &self.backtrace.stack[..self.machine_frame_start()];
        let ranges = self.view().frame.function.machine_function().ranges();
        inner.iter().all(|view| key(view) != key(self.view()))
            && ranges.iter().all(|it| it.end != self.view().address + 1)
    }
}

fn file_name(module: Module) -> String {
    let name = module.path.file_name().unwrap_or_default();
    name.to_string_lossy().into_owned()
}

/// Both debuggers hand the arguments of `run` to a shell.
fn run(launch: &Launch) -> String {
    let arguments = launch.arguments.iter().map(|at| at.to_string_lossy());
    let arguments: Vec<_> = arguments.collect();
    let words = ["run"].into_iter().chain(arguments.iter().map(|at| &**at));
    shlex::try_join(words).unwrap_or_default()
}

/// Names an address by a symbol, so that it holds wherever the module is loaded. The first string
/// goes before the command.
fn gdb_address(module: Module, address: u64) -> (&'static str, String) {
    /// Functions of one name, which this skips, come in short runs.
    const MAX_TRIES: usize = 64;
    let symbols = module.info.symbols();
    let is_plain =
        |name: &str| (name.chars()).all(|c| c.is_ascii_alphanumeric() || "_.$".contains(c));
    let is_usable = |name: &str| {
        is_plain(name) && symbols.iter().filter(|other| other.name == name).count() == 1
    };
    let before = &symbols[..symbols.partition_point(|at| at.addresses.start <= address)];
    let Some(symbol) = (before.iter().rev().take(MAX_TRIES)).find(|it| is_usable(&it.name)) else {
        let export = (module.info.exports().into_iter())
            .filter(|it| it.address == address)
            .min_by_key(|it| it.name.len());
        return match export.filter(|it| is_plain(it.name)) {
            Some(export) => ("with language c -- ", format!("*'{}'", export.name)),
            None => ("", format!("*{address:#x}")),
        };
    };
    let (name, offset) = (&symbol.name, address - symbol.addresses.start);
    let is_rust = module.info.function_at(address).is_some_and(Scope::is_rust);
    match is_rust || name.contains(['.', '$']) {
        // gdb's Rust parser knows neither linkage names nor quoted ones.
        true => ("with language c -- ", format!("*'{name}'+{offset}")),
        false => ("", format!("*{name}+{offset}")),
    }
}
