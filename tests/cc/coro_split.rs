//! `dbgkeep cc --coro-split`

use dbgkeep_testkit::Scratch;

use crate::DBGKEEP;
use crate::shell::{shell, succeeds};

const SOURCE: &str = include_str!("programs/coroutine_locals.cpp");
const COMPILE: &str = "clang++-22 -std=c++20 -g -O2";

fn with_source() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("a.cpp", SOURCE);
    scratch
}

/// How many of the values in the source's comments gdb shows.
fn right_reads(scratch: &Scratch, program: &str) -> usize {
    let (mut commands, mut expected) = (vec!["break note".to_owned()], Vec::new());
    for (_, reads) in SOURCE.lines().filter_map(|it| it.split_once("// SHOWS ")) {
        commands.push(
            if expected.is_empty() {
                "run"
            } else {
                "continue"
            }
            .to_owned(),
        );
        commands.push("up".to_owned());
        for (name, value) in reads.split("; ").filter_map(|it| it.split_once(" = ")) {
            commands.extend([
                format!("echo \\n{}=", expected.len()),
                format!("output {name}"),
            ]);
            commands.push("echo \\n".to_owned());
            expected.push(format!("{}={value}", expected.len()));
        }
    }
    let shown = scratch.gdb(
        program,
        &Vec::from_iter(commands.iter().map(String::as_str)),
    );
    shown
        .lines()
        .filter(|line| expected.iter().any(|it| it == line))
        .count()
}

#[test]
fn one_setting_of_cmake_shows_every_variable_and_repair_leaves_it_alone() {
    let scratch = with_source();
    let lists = "cmake_minimum_required(VERSION 3.20)\nproject(a CXX)\nset(CMAKE_CXX_STANDARD 20)\nadd_executable(a a.cpp)\n";
    scratch.write("CMakeLists.txt", lists);
    let configure = format!(
        "cmake -B b -DCMAKE_CXX_COMPILER=clang++-22 -DCMAKE_BUILD_TYPE=RelWithDebInfo -DCMAKE_CXX_COMPILER_WORKS=1 \
         -DCMAKE_EXPORT_COMPILE_COMMANDS=1 '-DCMAKE_CXX_COMPILER_LAUNCHER={DBGKEEP};cc;--strict;--coro-split'"
    );
    succeeds(&scratch, &format!("{configure} && cmake --build b && b/a"));
    assert_eq!(right_reads(&scratch, "b/a"), 9);
    assert!(
        scratch
            .read("b/CMakeFiles/a.dir/a.cpp.o.d")
            .contains("coroutine")
    );
    shell(
        &scratch,
        &format!("cp b/a before && {DBGKEEP} repair b/a -o after"),
    );
    succeeds(
        &scratch,
        "cmp b/a before && { ! test -e after || cmp before after; }",
    );
}

#[test]
fn it_changes_nothing_unasked_or_without_a_coroutine() {
    let scratch = with_source();
    scratch.write("plain.cpp", "int twice(int a) { return 2 * a; }");
    succeeds(
        &scratch,
        &format!("{COMPILE} a.cpp -o stock && {DBGKEEP} cc {COMPILE} a.cpp -o repaired"),
    );
    let [stock, repaired] = ["stock", "repaired"].map(|it| right_reads(&scratch, it));
    assert!(stock <= repaired && stock < 9);
    let compile = |flags: &str| format!("{DBGKEEP} cc --strict {flags} {COMPILE} -c plain.cpp");
    let (plain, split) = (compile(""), compile("--coro-split"));
    succeeds(
        &scratch,
        &format!("{plain} -o 1.o && {split} -o 2.o && cmp 1.o 2.o"),
    );
}

#[test]
fn the_compilers_messages_and_names_stay() {
    let scratch = with_source();
    scratch.write("a.cpp", format!("#warning once\n{SOURCE}"));
    let launcher = format!("{DBGKEEP} cc --strict --coro-split {COMPILE}");
    let finished = shell(
        &scratch,
        &format!("{launcher} -c a.cpp && {launcher} -w a.cpp && ./a.out && test -e a.o"),
    );
    assert_eq!(finished.code, Some(0), "{finished:?}");
    assert_eq!(finished.stderr.matches("warning: once").count(), 1);
    let broken = shell(&scratch, &format!("{launcher} -Werror -c a.cpp -o b.o"));
    assert!(
        broken.code == Some(1) && !scratch.path("b.o").exists(),
        "{broken:?}"
    );
}

#[test]
fn why_suggests_it_where_cc_alone_does_not_help() {
    let scratch = with_source();
    let ask = |name: &str| {
        shell(
            &scratch,
            &format!("{DBGKEEP} why a.cpp:27 {name} -- {COMPILE} -c a.cpp"),
        )
        .stdout
    };
    let (helped, repaired) = (ask("__promise"), ask("tag"));
    assert!(helped.contains("--coro-split"), "{helped}");
    assert!(
        repaired.contains("`dbgkeep cc`, which") && !repaired.contains("--coro-split"),
        "{repaired}"
    );
}
