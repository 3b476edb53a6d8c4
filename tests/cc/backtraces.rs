//! Values in calling frames, which the compiler loses and `cc` gives back.
//!
//! Each program of `backtraces/` calls `stop` once from each line that ends in `// SHOWS a = 1; b = 2`, in
//! their order. That says what gdb prints in the caller, or with `SHOWS 2:` in the caller's caller.

use std::path::Path;

use dbgkeep_testkit::{Scratch, repository_path};

use crate::DBGKEEP;

struct Claim {
    frame: String,
    values: Vec<(String, String)>,
}

struct Program {
    scratch: Scratch,
    claims: Vec<Claim>,
}

impl Program {
    fn new(file: &str, compiler: &str) -> Self {
        let (scratch, path) = (
            Scratch::new(),
            repository_path("tests/cc/backtraces").join(file),
        );
        let words = ["cc", "--strict"].into_iter().chain(compiler.split(' '));
        let words = words.chain(["-g", path.to_str().unwrap(), "-o", "program"]);
        scratch.run(DBGKEEP, &words.collect::<Vec<_>>());
        let claims = claims(&path);
        assert!(!claims.is_empty());
        Self { scratch, claims }
    }

    fn shown_in_gdb(self) -> Self {
        let mut commands = vec!["break stop".to_owned(), "run".into()];
        let mut expected = Vec::new();
        for claim in &self.claims {
            commands.push(format!("up {}", claim.frame));
            for (variable, value) in &claim.values {
                commands.push(format!("print {variable}"));
                expected.push(format!("${} = {value}", expected.len() + 1));
            }
            commands.push("continue".into());
        }
        let said = self.scratch.gdb(
            "program",
            &Vec::from_iter(commands.iter().map(String::as_str)),
        );
        let shown = Vec::from_iter(said.lines().filter(|it| it.starts_with('$')));
        assert_eq!(shown, expected, "{said}");
        self
    }

    /// lldb must show `count` of the plain variables, and no other value for any.
    fn shown_in_lldb(self, count: usize) {
        let mut commands = vec!["b stop".to_owned(), "run".into()];
        for claim in &self.claims {
            commands.extend([
                format!("frame select {}", claim.frame),
                "frame variable -g".into(),
            ]);
            commands.push("continue".into());
        }
        let said = self.scratch.lldb(
            "program",
            &Vec::from_iter(commands.iter().map(String::as_str)),
        );
        assert!(!said.contains("error:"), "{said}");
        let mut right = 0;
        for (claim, list) in self
            .claims
            .iter()
            .zip(said.split("(lldb) frame variable").skip(1))
        {
            let list = list.split("(lldb)").next().unwrap();
            for (variable, value) in &claim.values {
                let shown = list
                    .split_once(&format!(") {variable} = "))
                    .and_then(|it| it.1.lines().next());
                if let Some(shown) = shown.filter(|it| !it.is_empty() && !it.starts_with('<')) {
                    assert_eq!(shown, value, "{variable}");
                    right += 1;
                }
            }
        }
        assert_eq!(right, count, "{said}");
    }
}

fn claims(path: &Path) -> Vec<Claim> {
    let text = std::fs::read_to_string(path).unwrap();
    let claim = |line: &str| {
        let (_, said) = line.split_once("// SHOWS ")?;
        let (frame, values) = said.split_once(": ").unwrap_or(("1", said));
        let values = values.split("; ").map(|it| it.split_once(" = ").unwrap());
        Some(Claim {
            frame: frame.into(),
            values: values.map(|it| (it.0.into(), it.1.into())).collect(),
        })
    };
    text.lines().filter_map(claim).collect()
}

const C: &str = "clang-22 -O2";
const CPP: &str = "clang++-22 -O2";

#[test]
fn flags_come_from_a_bit_or_from_the_path() {
    Program::new("flags.cc", CPP)
        .shown_in_gdb()
        .shown_in_lldb(3);
}

#[test]
fn structs_and_spilled_values_are_found_in_memory() {
    Program::new("in_memory.c", C)
        .shown_in_gdb()
        .shown_in_lldb(1);
}

#[test]
fn arguments_come_through_tail_calls_and_into_inlined_code() {
    // lldb finds no entry value for an inlined frame that is not the innermost.
    Program::new("arguments.c", C)
        .shown_in_gdb()
        .shown_in_lldb(1);
}

#[test]
fn recursion_that_became_a_loop_and_merged_calls_keep_their_values() {
    Program::new("skipped.c", C).shown_in_gdb().shown_in_lldb(4);
}

#[test]
fn a_clone_for_a_constant_argument_is_repaired() {
    let compiler =
        "clang-22 -O3 -mllvm -force-specialization -mllvm -funcspec-for-literal-constant";
    let program = Program::new("clone.c", compiler);
    assert!(
        program
            .scratch
            .run("llvm-nm-22", &["program"])
            .contains("apply.specialized.")
    );
    program.shown_in_gdb().shown_in_lldb(2);
}

#[test]
fn wide_integers_and_split_statics_are_whole() {
    Program::new("wide.c", C).shown_in_gdb().shown_in_lldb(2);
}

#[test]
fn returned_and_promoted_objects_are_reached() {
    Program::new("returned.cc", CPP).shown_in_gdb();
}

#[test]
fn rust_shows_locals_of_futures_and_of_inlined_blocks() {
    let compiler = "rustc -O -Ccodegen-units=1 --edition=2021";
    Program::new("futures.rs", compiler)
        .shown_in_gdb()
        .shown_in_lldb(3);
}

#[test]
fn a_crash_in_an_unrolled_or_vectorised_loop_shows_its_counter() {
    for (flags, length) in [("-fno-vectorize", 1021), ("-fvectorize", 1016)] {
        let define = format!("-DLENGTH={length}");
        let (scratch, source) = (
            Scratch::new(),
            repository_path("tests/cc/backtraces/past_the_end.c"),
        );
        let words = [
            "cc",
            "--strict",
            "clang-22",
            "-g",
            "-O2",
            flags,
            &define,
            source.to_str().unwrap(),
            "-o",
            "program",
        ];
        scratch.run(DBGKEEP, &words);
        let said = scratch.gdb("program", &["run", "print i"]);
        assert!(
            said.contains("SIGSEGV") && said.contains(&format!("$1 = {length}\n")),
            "{said}"
        );
    }
}
