//! Programs whose variables today's compilers lose, read in gdb and lldb.

use dbgkeep_testkit::{Scratch, repository_path};

use crate::DBGKEEP;

/// The last value that gdb printed, or else all that it said.
fn print(scratch: &Scratch, program: &str, place: &str, variable: &str) -> String {
    let said = scratch.gdb(
        program,
        &[
            &format!("break {place}"),
            "run",
            &format!("print {variable}"),
        ],
    );
    said.rsplit_once("$1 = ")
        .map_or(said.clone(), |it| it.1.lines().next().unwrap().to_owned())
}

/// How many cases of the folder's table have their value still in the machine, and those that gdb does not show.
fn failures_in(folder: &str) -> (usize, Vec<String>) {
    let folder = repository_path(folder);
    let table = std::fs::read_to_string(folder.join("cases.tsv")).unwrap();
    let (mut failures, mut count) = (Vec::new(), 0);
    for row in table.lines().skip(1) {
        let [file, compiler, flags, line, variable, _, right, _, "yes"] =
            row.split('\t').collect::<Vec<_>>()[..]
        else {
            continue;
        };
        if variable == "@caller" {
            continue;
        }
        let (scratch, source) = (Scratch::new(), folder.join(file));
        let file = source.file_name().unwrap().display();
        let words = ["cc", "--strict", compiler]
            .into_iter()
            .chain(flags.split(' '))
            .chain([source.to_str().unwrap(), "-o", "program"]);
        scratch.run(DBGKEEP, &words.collect::<Vec<_>>());
        let shown = print(&scratch, "program", &format!("{file}:{line}"), variable);
        failures.extend(
            (shown != right).then(|| format!("{file}: {variable} is {shown}, not {right}")),
        );
        count += 1;
    }
    (count, failures)
}

#[test]
fn gdb_shows_each_shared_case_whose_value_is_still_in_the_machine() {
    assert_eq!(failures_in("tests/programs"), (15, Vec::new()));
}

#[test]
fn gdb_shows_the_cases_that_are_modelled_on_bug_reports() {
    assert_eq!(failures_in("tests/cc/reported"), (12, Vec::new()));
}

/// A line that ends in `// SHOWS a = 1; b = 2` says what gdb prints when it first stops there.
/// lldb may be unable to show a number, but must not show another.
#[test]
fn debuggers_show_what_each_program_says() {
    let (mut failures, mut right_in_lldb) = (Vec::new(), 0);
    for entry in std::fs::read_dir(repository_path("tests/cc/programs")).unwrap() {
        let (scratch, path) = (Scratch::new(), entry.unwrap().path());
        let compiler = match path.extension().unwrap().to_str().unwrap() {
            "rs" => "rustc -Copt-level=2 -Ccodegen-units=1 --edition=2021",
            "cpp" => "clang++-22 -O2 -std=c++20",
            _ => "clang-22 -O2",
        };
        let words = ["cc", "--strict"].into_iter().chain(compiler.split(' '));
        let words = words.chain(["-g", path.to_str().unwrap(), "-o", "program"]);
        scratch.run(DBGKEEP, &words.collect::<Vec<_>>());
        let (mut commands, mut expected) = (Vec::new(), Vec::new());
        let file = path.file_name().unwrap().display();
        for (line, text) in (1..).zip(std::fs::read_to_string(&path).unwrap().lines()) {
            let Some((_, claims)) = text.split_once("// SHOWS ") else {
                continue;
            };
            let place = format!("{file}:{line}");
            commands.extend([format!("tbreak {place}"), "run".into()]);
            let in_lldb = scratch.lldb("program", &[&format!("b {place}"), "run", "v"]);
            for (variable, value) in claims.split("; ").map(|it| it.split_once(" = ").unwrap()) {
                commands.push(format!("print {variable}"));
                expected.push(format!("${} = {value}", expected.len() + 1));
                match number_in(&in_lldb, variable).zip(value.parse().ok()) {
                    Some((shown, right)) if shown == right => right_in_lldb += 1,
                    Some((shown, _)) => {
                        failures.push(format!("{place}: {variable} is {shown} in lldb"))
                    }
                    None => {}
                }
            }
        }
        let said = scratch.gdb(
            "program",
            &commands.iter().map(String::as_str).collect::<Vec<_>>(),
        );
        let shown: Vec<_> = said.lines().filter(|it| it.starts_with('$')).collect();
        assert!(!expected.is_empty());
        failures
            .extend((shown != expected).then(|| format!("{file}: {shown:?}, not {expected:?}")));
    }
    assert_eq!(failures, [""; 0]);
    assert!(right_in_lldb >= 25, "{right_in_lldb}");
}

/// From lldb's list of a frame's variables.
fn number_in(list: &str, variable: &str) -> Option<i128> {
    let (_, rest) = list.split_once(&format!(") {variable} = "))?;
    rest.lines().next()?.parse().ok()
}

#[test]
fn lldb_reads_formulas_and_entry_values_in_dwarf_4_and_5() {
    for (file, line, variable, right) in [
        ("reassoc_sum.c", 7, "net", 135),
        ("deadarg_tag.c", 6, "channel", 9),
    ] {
        for version in ["-gdwarf-4", "-gdwarf-5"] {
            let (scratch, source) = (
                Scratch::new(),
                repository_path(&format!("tests/programs/{file}")),
            );
            scratch.run(
                DBGKEEP,
                &[
                    "cc",
                    "--strict",
                    "clang-22",
                    "-O2",
                    version,
                    "-ffunction-sections",
                    "-c",
                    source.to_str().unwrap(),
                    "-o",
                    "a.o",
                ],
            );
            scratch.run("llvm-dwarfdump-22", &["--verify", "a.o"]);
            scratch.run("clang-22", &["a.o", "-o", "program"]);
            let said = scratch.lldb(
                "program",
                &[
                    &format!("b {file}:{line}"),
                    "run",
                    &format!("frame variable {variable}"),
                ],
            );
            assert!(
                said.contains(&format!("(int) {variable} = {right}")) && !said.contains("error"),
                "{said}"
            );
        }
    }
}

#[test]
fn lldb_shows_the_address_of_a_global_where_it_was_loaded() {
    let source = repository_path("tests/cc/programs/global_addresses.c");
    let (scratch, source) = (Scratch::new(), source.to_str().unwrap());
    let flags = ["-O2", "-g", "-fPIE", "-pie", source, "-o", "program"];
    scratch.run(
        DBGKEEP,
        &[&["cc", "--strict", "clang-22"], &flags[..]].concat(),
    );
    let commands = [
        "b global_addresses.c:11",
        "b global_addresses.c:17",
        "run",
        "frame variable *at",
        "continue",
        "frame variable text",
    ];
    let said = scratch.lldb("program", &commands);
    let is_right = |line: &str| line.contains("text = 0x") && line.ends_with("\"hello\"");
    assert!(said.contains("(const int) *at = 5"), "{said}");
    assert!(said.lines().any(is_right), "{said}");
}

#[test]
fn a_slot_is_not_looked_for_before_the_prologue_has_made_it() {
    let scratch = Scratch::new();
    let source = "__attribute__((noinline)) void fill(long *p) { *(volatile long *)p = 5; }\n\
        static inline void twice(long *p) {\n  fill(p);\n  fill(p + 1);\n}\n\
        int main(void) {\n  long all[40];\n  twice(all);\n  return *(volatile long *)all != 5;\n}\n";
    scratch.write("a.c", source);
    scratch.run(
        DBGKEEP,
        &[
            "cc", "--strict", "clang-22", "-O2", "-g", "a.c", "-o", "program",
        ],
    );
    assert_eq!(print(&scratch, "program", "a.c:4", "*p"), "5");
}

#[test]
fn a_rust_parameter_is_read_from_its_call_site() {
    let scratch = Scratch::new();
    let source = "#[inline(never)]\nfn note(v: u64) { std::hint::black_box(v); }\n#[inline(never)]\nfn work(a: u64) {\n    note(a);\n    note(1);\n    note(2);\n}\nfn main() { work(42); work(43); }\n";
    scratch.write("a.rs", source);
    let flags = ["rustc", "-g", "-O", "-Ccodegen-units=1", "a.rs", "-o"];
    scratch.run("rustc", &[&flags[1..], &["stock"]].concat());
    scratch.run(
        DBGKEEP,
        &[&["cc", "--strict"], &flags[..], &["ours"]].concat(),
    );
    assert_eq!(print(&scratch, "stock", "a.rs:6", "a"), "<optimized out>");
    assert_eq!(print(&scratch, "ours", "a.rs:6", "a"), "42");
}

#[test]
fn explain_gives_each_proof_and_stats_name_each_skipped_function() {
    let scratch = Scratch::new();
    let source = "#include <setjmp.h>\nvoid note(long);\nlong get(void);\njmp_buf env;\n\
        long work(long a, long b) {\n  long total = get() + 15 + a;\n  note(1);\n  note(total + b + 4);\n  note(2);\n  return 0;\n}\n\
        void guard(long total) {\n  if (!setjmp(env))\n    note(total);\n}\n";
    scratch.write("a.c", source);
    let words = "cc --stats --explain total clang-22 -O2 -g -c a.c".split(' ');
    let said = scratch.try_run(DBGKEEP, &words.collect::<Vec<_>>(), b"");
    for expected in [
        "  bytes by evidence: entry ",
        "  skipped guard: it calls a function that returns twice",
        "dbgkeep: a.o: `total` of line 6 in work",
        "      argument0 = rdi@entry: passed so at the entry (+0x0)",
        "      value@6:16 = rax@+0x",
        ", line 6: none: it has no value yet",
        "  keeps the compiler's locations: it calls a function that returns twice",
    ] {
        assert!(
            said.stderr.contains(expected),
            "{expected}: {}",
            said.stderr
        );
    }
}
