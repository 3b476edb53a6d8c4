//! What llc and gdb make of many versions of one program.

use std::collections::HashMap;
use std::fmt::Write;

use dbgkeep_testkit::Scratch;

/// gdb takes far longer to start than to run one of these programs.
const PROGRAMS_PER_SESSION: usize = 40;

/// Each command runs on its own, since an error would end a plain script.
const SCRIPT: &str = r#"
set confirm off
set startup-with-shell off
set print frame-info short-location
set print frame-arguments all
set print entry-values no
python
def show(program):
    print("PROGRAM", flush=True)
    commands = ["delete", "file " + program, "break stop", "break work", "run", "info args", "delete $bpnum",
                "break toy.src:5", "continue", "backtrace -full", "print *next", "print total", "print origin", "kill"]
    for command in commands:
        try:
            text = gdb.execute(command, to_string=True)
        except gdb.error as error:
            text = str(error)
        if command.split()[0] in ("info", "backtrace", "print"):
            for line in text.splitlines():
                print("SHOWN", line.split(" = ", 1)[1] if line.startswith("$") else line.strip(), flush=True)
end
"#;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// LLVM's reader or verifier objects.
    Rejected,
    /// llc crashes or does not end, or what it writes does not link.
    Crashed,
    /// What gdb prints of the arguments on entry, and of all variables at line 5, with the lines sorted.
    Shown(Vec<String>),
}

pub fn outcomes(modules: &[&str], level: &str) -> Vec<Outcome> {
    let scratch = Scratch::new();
    let mut programs: HashMap<Vec<u8>, String> = HashMap::new();
    let mut build = |module: &&str| {
        let llc = ["5", "llc-22", level, "-filetype=obj", "-o", "a.o"];
        let finished = scratch.try_run("timeout", &llc, module.as_bytes());
        let has_stripped = finished.stderr.contains("ignoring");
        match finished.code {
            Some(0) if !has_stripped => {}
            _ if finished.stderr.contains("Broken module found") => return Err(Outcome::Rejected),
            Some(0 | 1) if !finished.stderr.contains("LLVM ERROR") => {
                return Err(Outcome::Rejected);
            }
            _ => return Err(Outcome::Crashed),
        }
        let object = std::fs::read(scratch.path("a.o")).unwrap();
        if let Some(same) = programs.get(&object) {
            return Ok(same.clone());
        }
        let name = format!("p{}", programs.len());
        let linked = scratch.try_run("ld", &["-e", "start", "a.o", "-o", &name], b"");
        if linked.code != Some(0) {
            return Err(Outcome::Crashed);
        }
        programs.insert(object, name.clone());
        Ok(name)
    };
    let built: Vec<Result<String, Outcome>> = modules.iter().map(&mut build).collect();
    let (names, mut shown) = (Vec::from_iter(programs.into_values()), HashMap::new());
    while shown.len() < names.len() {
        // A program may crash gdb. The next session starts behind it.
        let batch = &names[shown.len()..names.len().min(shown.len() + PROGRAMS_PER_SESSION)];
        shown.extend(batch.iter().zip(debug(&scratch, batch)));
    }
    let outcome = |built: Result<String, Outcome>| {
        built.map_or_else(|failed| failed, |name| Outcome::Shown(shown[&name].clone()))
    };
    built.into_iter().map(outcome).collect()
}

fn debug(scratch: &Scratch, programs: &[String]) -> Vec<Vec<String>> {
    let mut script = SCRIPT.to_owned();
    for program in programs {
        writeln!(script, "python show('{program}')").unwrap();
    }
    scratch.write("session.gdb", script);
    let gdb = ["60", "gdb", "-q", "-nx", "-batch", "-x", "session.gdb"];
    let finished = scratch.try_run("timeout", &gdb, b"");
    assert!(finished.stdout.contains("PROGRAM"), "{finished:?}");
    let lines_of = |text: &str| {
        let lines = text.lines().filter_map(|line| line.strip_prefix("SHOWN "));
        // A record may move code, and so the address of the call.
        let lines = lines.filter(|line| !line.ends_with(" in start ()"));
        let mut lines: Vec<String> = lines.map(String::from).collect();
        lines.sort();
        lines
    };
    (finished.stdout.split("PROGRAM").skip(1).map(lines_of)).collect()
}
