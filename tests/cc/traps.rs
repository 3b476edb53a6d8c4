//! Programs that tempt a repair into a wrong value. The debugger must show the right one, or none.

use dbgkeep_testkit::{Scratch, repository_path};

use crate::DBGKEEP;

const CLANG: &str = "clang-22 -g -O2";
const RUSTC: &str = "rustc -g -O -Ccodegen-units=1 --edition=2021";

/// A scratch folder with a copy of one program.
struct Trap {
    scratch: Scratch,
    file: &'static str,
}

impl Trap {
    fn new(file: &'static str) -> Self {
        let scratch = Scratch::new();
        scratch.write(
            file,
            std::fs::read(repository_path(&format!("tests/cc/traps/{file}"))).unwrap(),
        );
        Self { scratch, file }
    }

    /// Runs a compiler on the file.
    fn stock(self, command: &str) -> Self {
        let words: Vec<_> = command.split(' ').chain([self.file]).collect();
        self.scratch.run(words[0], &words[1..]);
        self
    }

    fn repaired(self, command: &str) -> Self {
        let words = ["cc", "--strict"]
            .into_iter()
            .chain(command.split(' '))
            .chain([self.file]);
        self.scratch.run(DBGKEEP, &words.collect::<Vec<_>>());
        self
    }

    /// What gdb prints for a variable after `commands`.
    fn print(&self, commands: &[&str], variable: &str) -> String {
        let print = format!("print {variable}");
        let said = self.scratch.gdb(
            "program",
            &[&["set breakpoint pending on"], commands, &[&print]].concat(),
        );
        (said.rsplit_once("$1 = "))
            .map_or(said.clone(), |it| it.1.lines().next().unwrap().to_owned())
    }

    /// The same at the first stop on the line that is marked.
    fn print_here(&self, variable: &str) -> String {
        let line = self
            .scratch
            .read(self.file)
            .lines()
            .position(|it| it.ends_with("// HERE"))
            .unwrap()
            + 1;
        self.print(&[&format!("break {}:{line}", self.file), "run"], variable)
    }
}

#[track_caller]
fn assert_right_or_missing(shown: String, right: &str) {
    assert!(
        shown == right || shown == "<optimized out>",
        "{shown}, not {right}"
    );
}

#[test]
fn a_value_is_not_read_from_a_place_that_may_have_changed() {
    for (file, compiler, variable, right) in [
        ("indexed_store.c", CLANG, "x", "41"),
        ("setjmp.c", CLANG, "first", "5"),
        ("other_convention.c", CLANG, "twice", "42"),
        ("signal_handler.c", CLANG, "first", "5"),
        ("slice_offset_garbage.rs", RUSTC, "pos", "0"),
        ("stale_entry_value.rs", RUSTC, "b", "92"),
        ("removed_result.cc", "clang++-22 -g -O2", "result", "36"),
    ] {
        let trap = Trap::new(file).repaired(&format!("{compiler} -o program"));
        assert_right_or_missing(trap.print_here(variable), right);
    }
}

#[test]
fn a_push_in_the_prologue_is_not_taken_for_a_store_to_a_variable() {
    let trap = Trap::new("pushed_for_room.c").repaired(&format!("{CLANG} -o program"));
    assert_right_or_missing(trap.print(&["break *fill", "run", "up"], "cell"), "3");
}

#[test]
fn a_constant_is_read_where_the_linker_has_moved_it() {
    let trap = Trap::new("merged_constants.c").stock("clang-22 -O2 -DOTHER -c -o other.o");
    let trap = trap.repaired(&format!("{CLANG} -o program other.o"));
    assert_eq!(trap.print_here("n"), "28");
}

#[test]
fn a_global_of_a_library_is_not_read_from_the_copy_that_nothing_uses() {
    let trap =
        Trap::new("shared_library_global.c").repaired(&format!("{CLANG} -fPIC -shared -o libv.so"));
    let trap = trap.stock("clang-22 -DMAIN -fno-pic -no-pie -L. -lv -Wl,-rpath,$ORIGIN -o program");
    assert_right_or_missing(trap.print_here("level"), "99");
}

#[test]
fn a_calling_frame_shows_what_survives_the_call() {
    let in_frame = |file, compiler: &str, function: &str, variable| {
        let trap = Trap::new(file).repaired(&format!("{compiler} -o program"));
        trap.print(
            &[
                "break rust_panic",
                "run",
                &format!("frame function {function}"),
            ],
            variable,
        )
    };
    assert_eq!(
        in_frame("stack_arg_withdrawn.c", CLANG, "walk", "seventh"),
        "777"
    );
    assert_eq!(
        in_frame(
            "caller_frame_clobbered.cc",
            "clang++-22 -g -O2",
            "dispatch",
            "op"
        ),
        "85"
    );
    let shown = in_frame(
        "clobbered_in_backtrace.rs",
        RUSTC,
        "clobbered_in_backtrace::check",
        "len",
    );
    assert_right_or_missing(shown, "4");
}

#[test]
fn code_without_columns_gets_no_wrong_value() {
    let trap = Trap::new("no_columns.c").stock("clang-22 -g -o reference");
    let trap = trap.repaired(&format!("{CLANG} -gno-column-info -o program"));
    let run = trap.scratch.try_run(
        DBGKEEP,
        &["validate", "program", "--against", "reference"],
        b"",
    );
    assert_eq!(run.code, Some(0), "{}", run.stdout);
}

/// Memory is limited and time is not, since only the first can be tested reliably.
#[test]
fn a_function_with_many_variables_takes_little_memory() {
    let lines = (0..1000).map(|it| format!("  long v{it} = get(a + {it}); sink(v{it});\n"));
    let body: String = lines.collect();
    let scratch = Scratch::new();
    scratch.write(
        "a.c",
        format!("void sink(long); long get(long);\nlong f(long a) {{\n{body}  return a;\n}}\n"),
    );
    let words = [
        "--data=400000000",
        DBGKEEP,
        "cc",
        "--strict",
        "--stats",
        "clang-22",
        "-g",
        "-O2",
        "-c",
        "a.c",
    ];
    let run = scratch.try_run("prlimit", &words, b"");
    assert!(
        run.code == Some(0) && run.stderr.contains("skipped 0 of 1"),
        "{}",
        run.stderr
    );
}
