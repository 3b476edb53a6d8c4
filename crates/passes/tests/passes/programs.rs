//! Real compilers' output: valid, the same with and without debug info, and behaving as before.

use std::path::PathBuf;

use dbgkeep_ir::text;
use dbgkeep_testkit::{Scratch, corpus, files_in};

use crate::support::*;

/// `link` are the arguments that make a program of `t.ll`.
fn check(scratch: &Scratch, version: &str, ir: &str, link: &[&str], what: &str) {
    let clang = format!("clang++-{version}");
    let run = |ir: &str| {
        scratch.write("t.ll", ir);
        scratch.run(&clang, &[&["-w", "t.ll", "-o", "t"], link].concat());
        scratch.run("./t", &[])
    };
    let through_llvm = |ir: &str, flag| opt(scratch, version, flag, ir);
    let after = transform(ir, ALL_PASSES);
    assert_valid(scratch, version, &after, what);
    let (ir, stripped) = (
        through_llvm(ir, "-passes=verify"),
        through_llvm(ir, "-strip-debug"),
    );
    assert_same_code(
        &transform(&ir, ALL_PASSES),
        &transform(&stripped, ALL_PASSES),
        what,
    );
    let expected = run(&ir);
    assert!(expected.lines().count() > 3, "{what} prints {expected}");
    assert_eq!(run(&after), expected, "{what}");
    let (ours, llvms) = slots_removed(scratch, version, &ir);
    println!("{what}: we remove {ours} slots, LLVM {llvms}");
    assert!(
        llvms > 0 && 10 * ours >= 9 * llvms,
        "{what}: {ours} slots of {llvms}"
    );
}

fn compile(scratch: &Scratch, clang: &str, args: &[&str]) -> String {
    scratch.run(
        clang,
        &[&UNOPTIMIZED_IR[..], &["-g", "-o", "-"], args].concat(),
    )
}

fn with_cpp_source() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("t.cpp", include_str!("programs/shapes.cpp"));
    scratch
}

#[test]
fn cpp_with_exceptions() {
    let scratch = with_cpp_source();
    let ir = compile(&scratch, "clang++-22", &["t.cpp"]);
    check(&scratch, "22", &ir, &[], "C++");
    let tracked = opt(&scratch, "22", "-passes=declare-to-assign", &ir);
    assert!(tracked.contains("#dbg_assign"));
    check(
        &scratch,
        "22",
        &tracked,
        &[],
        "C++ with assignment tracking",
    );
}

#[test]
fn cpp_with_typed_pointers() {
    let scratch = with_cpp_source();
    let ir = compile(
        &scratch,
        "clang++-16",
        &["t.cpp", "-Xclang", "-no-opaque-pointers"],
    );
    assert!(ir.contains("i8*"));
    check(
        &scratch,
        "16",
        &ir,
        &["-Xclang", "-no-opaque-pointers"],
        "typed C++",
    );
}

#[test]
fn cpp_for_other_targets_stays_valid() {
    let scratch = with_cpp_source();
    for target in [
        "x86_64-pc-windows-msvc",
        "i686-linux-gnu",
        "powerpc64-linux-gnu",
    ] {
        let ir = compile(&scratch, "clang++-22", &["t.cpp", "-target", target]);
        assert_valid(&scratch, "22", &transform(&ir, ALL_PASSES), target);
    }
}

#[test]
fn rust() {
    let scratch = Scratch::new();
    scratch.write("t.rs", include_str!("programs/tokens.rs"));
    let flags = [
        "-g",
        "-O",
        "-Cno-prepopulate-passes",
        "-Cprefer-dynamic",
        "-Ccodegen-units=1",
    ];
    scratch.run(
        "rustc",
        &[&flags[..], &["--edition=2021", "--emit=llvm-ir", "t.rs"]].concat(),
    );
    let libraries = PathBuf::from(scratch.run("rustc", &["--print=target-libdir"]).trim());
    let std = files_in(&libraries, "so")
        .into_iter()
        .map(|it| it.display().to_string());
    let mut link: Vec<String> = std.filter(|it| it.contains("libstd-")).collect();
    link.push(format!("-Wl,-rpath,{}", libraries.display()));
    let link: Vec<&str> = link.iter().map(String::as_str).collect();
    check(&scratch, "22", &scratch.read("t.ll"), &link, "Rust");
}

#[test]
#[ignore = "needs Lua's sources in LUA_SOURCES, and takes a minute"]
fn lua() {
    let scratch = Scratch::new();
    let sources = PathBuf::from(std::env::var_os("LUA_SOURCES").expect("LUA_SOURCES"));
    let files = files_in(&sources.canonicalize().unwrap(), "c");
    let includes: String = files
        .iter()
        .map(|it| format!("#include {it:?}\n"))
        .collect();
    let host = "int main(void) { lua_State *L = luaL_newstate(); luaL_openlibs(L);\n\
                if (luaL_dofile(L, \"t.lua\")) { puts(lua_tostring(L, -1)); return 1; } }";
    scratch.write(
        "t.c",
        format!("#define LUA_CORE\n#define LUA_LIB\n{includes}{host}"),
    );
    scratch.write("t.lua", include_str!("programs/workout.lua"));
    check(
        &scratch,
        "22",
        &compile(&scratch, "clang-22", &["t.c"]),
        &[],
        "Lua",
    );
}

#[test]
#[ignore = "needs LLVM's test files in DBGKEEP_CORPUS, and takes minutes"]
fn what_llvm_accepts_is_not_refused_and_stays_valid() {
    let scratch = Scratch::new();
    let found = scratch.run("find", &[corpus().to_str().unwrap(), "-name", "*.ll"]);
    let is_valid = |ir: &[u8]| {
        let finished = scratch.try_run("opt-22", &["-disable-output"], ir);
        finished.code == Some(0) && finished.stderr.is_empty()
    };
    let (mut changed, mut faults) = (0, Vec::new());
    for path in found.lines() {
        let source = std::fs::read(path).unwrap();
        let Ok(mut module) = text::read(&source) else {
            continue;
        };
        let (before, passes) = (text::write(&module), ALL_PASSES.split(','));
        let passes: Vec<_> = passes.map(|name| name.parse().unwrap()).collect();
        let is_refused = dbgkeep_passes::run(&mut module, &passes).is_err();
        let after = text::write(&module);
        changed += usize::from(after != before);
        if (is_refused || (after != before && !is_valid(&after))) && is_valid(&source) {
            println!("{path}");
            faults.push(path);
        }
    }
    println!("{changed} files changed");
    assert_eq!(faults, [""; 0]);
}
