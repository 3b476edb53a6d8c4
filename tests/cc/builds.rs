//! `cc` can be left on in any build: it touches nothing else, fails nothing, and is never silent about a refusal.

use dbgkeep_testkit::Scratch;

use crate::shell::{shell, succeeds};

const SUM: &str = "void note(long);\nint invoice(int a, int b, int c) {\n  int net = a + 15 + b;\n  note(1);\n  return net + c + 4;\n}\n";
const MAIN: &str = "int invoice(int, int, int);\nvoid note(long v) {}\nint main(void) { return invoice(1, 2, 3) != 25; }\n";
const LIBRARY: &str = "#[no_mangle]\npub extern \"C\" fn work(a: u64, f: extern \"C\" fn(u64)) -> u64 {\n    f(a);\n    f(a + 3);\n    a\n}\n";
const RUSTC: &str = "rustc -g -O -Ccodegen-units=1";

fn project() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("sum.c", SUM);
    scratch.write("main.c", MAIN);
    scratch.write("lib.rs", LIBRARY);
    scratch.write(
        "main.rs",
        "fn main() {\n    std::hint::black_box(std::env::args().count());\n}\n",
    );
    scratch
}

#[track_caller]
fn assert_repairs(scratch: &Scratch, command: &str) {
    let said = succeeds(scratch, command);
    let is_empty = said.contains("variables changed 0") && said.contains("call-site values 0");
    assert!(
        said.contains("variables changed") && !is_empty,
        "{command}: {said}"
    );
}

#[track_caller]
fn assert_refuses(scratch: &Scratch, command: &str, reason: &str) {
    let finished = shell(scratch, command);
    assert_eq!(finished.code, Some(2), "{command}: {finished:?}");
    assert!(finished.stderr.contains(reason), "{command}: {finished:?}");
}

#[test]
fn only_the_files_that_the_command_wrote_are_changed() {
    let scratch = project();
    let older = "clang-22 -g -O2 -c sum.c; clang-22 -g -O2 sum.c main.c; mkdir w; cp sum.c w";
    succeeds(
        &scratch,
        &format!("{older}; {RUSTC} --crate-type=lib --emit=obj lib.rs; {RUSTC} main.rs"),
    );
    succeeds(&scratch, "cksum sum.o a.out lib.o main >sums");
    for command in [
        "clang-22 -g -O2 -working-directory=\"$PWD/w\" -c sum.c -o sum.o".to_owned(),
        "clang-22 -g -O2 sum.c main.c -Wl,-o,other".to_owned(),
        format!("{RUSTC} --crate-type=lib --emit=obj=other.o lib.rs"),
        format!("{RUSTC} --emit=link=other main.rs"),
    ] {
        assert_repairs(&scratch, &format!("$CC {command}"));
        succeeds(&scratch, "cksum sum.o a.out lib.o main | cmp - sums");
    }
}

#[test]
fn reports_and_recorded_command_lines_are_those_of_the_users_run() {
    let scratch = project();
    scratch.write("linker.rsp", "--dependency-file link.d");
    let flags = "-grecord-command-line -frecord-command-line -MD -MJ db.json -fstack-usage -Wl,--Ma=map,@linker.rsp";
    let command = format!("clang-22 -g -O2 {flags} sum.c main.c -o program");
    let recorded = "strings program | grep -e -grecord";
    succeeds(
        &scratch,
        &format!("{command}; {recorded} >stock; cp program.d stock.d"),
    );
    assert_repairs(
        &scratch,
        &format!("$CC {command}; cp program first; $CC {command}"),
    );
    succeeds(
        &scratch,
        &format!("cmp first program; cmp stock.d program.d; {recorded} | cmp - stock"),
    );
    assert_repairs(
        &scratch,
        &format!("$CC {RUSTC} main.rs -Clink-arg=-Wl,-Map=rust.map --print=link-args=link.txt"),
    );
    assert_repairs(&scratch, "$CC clang-22 -g -O2 -c sum.c -MJ one.json");
    for file in [
        "map", "link.d", "db.json", "one.json", "rust.map", "link.txt",
    ] {
        assert!(!scratch.read(file).contains(".dbgkeep-"), "{file}");
    }
}

#[test]
fn clang_says_what_a_command_means() {
    let scratch = project();
    scratch.write("optimise.cfg", "-O2 -g");
    scratch.write("latin1.rsp", b"-g -O2 -DX=\xe9");
    scratch.script("clang", "exec clang-22 -g -O2 \"$@\"");
    for command in [
        "clang-22 --config=./optimise.cfg",
        "clang-22 -g -Xarch_host -O2",
        "clang-22 -g -O2 -Xarch_arm64 -O0",
        "clang-22 -w @latin1.rsp",
        "clang-22 -g -O2 -save-temps",
        "clang-22 -g -O2 -gdwarf-4 -fno-integrated-as",
        "clang-22 -g -O2 --coverage",
        "clang-22 -g -O2 -fembed-bitcode",
        "clang-16 -g -O2",
        "clang-19 -g -O2",
        "env A=b clang-22 -g -O2",
        "./clang",
    ] {
        assert_repairs(&scratch, &format!("$CC {command} -c sum.c"));
    }
    scratch.write(
        "stub.S",
        "#define NAME stub\n.globl NAME\nNAME: ret\n.section .note.GNU-stack\n",
    );
    assert_repairs(&scratch, "$CC clang-22 -g -O2 stub.S sum.c main.c; ./a.out");
}

#[test]
fn a_compile_with_debug_info_is_never_left_in_silence() {
    let scratch = project();
    scratch.script("compile", "exec clang-22 \"$@\"");
    for (command, reason) in [
        ("nice clang-22 -g -O2 -c sum.c", "`nice` is not a compiler"),
        ("nice rustc -g -O main.rs", "`nice` is not a compiler"),
        ("./compile -g -O2 -c sum.c", "compile` is not a compiler"),
        ("gcc -g -O2 -c sum.c", "not based on LLVM"),
        ("clang-22 -g -O2 -S sum.c", "assembly"),
        (
            "clang-22 -g -O2 -fbasic-block-sections=all -c loop.c",
            "`spin` in loop.o",
        ),
        (
            "clang-22 @<(echo -g -O2) -c sum.c -o piped.o",
            "not a regular file",
        ),
        (
            "clang-22 -g -O2 -include <(echo '#define invoice other') -c sum.c",
            "not a regular file",
        ),
    ] {
        scratch.write(
            "loop.c",
            "int next(void);\nvoid spin(int n) { while (n--) if (next()) next(); }\n",
        );
        assert_refuses(&scratch, &format!("$CC {command}"), reason);
    }
    // The compiler got the contents of both pipes.
    succeeds(
        &scratch,
        "nm sum.o | grep other; readelf -S piped.o | grep debug_info",
    );
    for command in [
        "nice clang-22 -O2 -c sum.c",
        "clang-22 -g -E sum.c",
        "clang-22 -g sum.o -shared",
        "true",
    ] {
        assert_eq!(
            succeeds(&scratch, &format!("$CC {command}")),
            "",
            "{command}"
        );
    }
}

#[test]
fn the_ir_of_another_run_is_never_used() {
    let scratch = project();
    scratch.write("seed.c", "void note(long);\nvoid work(long a) {\n  long seed = SEED;\n  note(seed + a);\n  note(a);\n}\n");
    scratch.script("clang", "exec clang-22 -DSEED=$$ \"$@\"");
    for output in ["-c", "-shared -fPIC"] {
        assert_refuses(
            &scratch,
            &format!("$CC ./clang -g -O2 {output} seed.c"),
            "a second run",
        );
    }

    scratch.write(
        "seed.rs",
        "extern crate proc_macro;\n#[proc_macro]\npub fn seed(_: proc_macro::TokenStream) -> proc_macro::TokenStream {\n    \
         format!(\"{}u64\", std::process::id()).parse().unwrap()\n}\n",
    );
    scratch.write("user.rs", "pub fn work(a: u64, note: fn(u64)) {\n    let seed = seed::seed!();\n    note(seed + a);\n    note(a);\n}\n");
    assert_repairs(
        &scratch,
        &format!("$CC {RUSTC} --crate-type=proc-macro seed.rs"),
    );
    let user =
        format!("$CC {RUSTC} --edition=2021 --crate-type=lib --extern seed=libseed.so user.rs");
    assert_refuses(&scratch, &user, "a second run");
}

#[test]
fn every_output_of_a_crate_is_repaired() {
    let scratch = project();
    let command =
        format!("$CC {RUSTC} --crate-type=lib,cdylib --emit=link,obj lib.rs --out-dir 'out put'");
    let said = succeeds(
        &scratch,
        &format!("mkdir 'tmp dir'; TMPDIR=\"$PWD/tmp dir\" {command}"),
    );
    for name in ["lib.o", "liblib.rlib", "liblib.so"] {
        assert!(
            said.contains(&format!("out put/{name}: variables changed")),
            "{said}"
        );
    }
    assert_repairs(
        &scratch,
        &format!("$CC {RUSTC} --crate-type=lib -Cincremental=cache lib.rs"),
    );
}

#[test]
fn cargo_may_call_rustc_by_any_name_and_through_a_workspace_wrapper() {
    let scratch = project();
    let profile = "[profile.release]\ndebug = true\ncodegen-units = 1\n";
    scratch.write("Cargo.toml", format!("[package]\nname = \"p\"\nedition = \"2021\"\n[lib]\npath = \"lib.rs\"\n[workspace]\n{profile}"));
    scratch.script("wrapper", "exec \"$@\"");
    scratch.script("compiler", "exec rustc \"$@\"");
    let cargo = "RUSTC_WRAPPER=$0 DBGKEEP_CC_STRICT=1 DBGKEEP_CC_STATS=1 cargo build --offline --target-dir target";
    for setting in [
        "RUSTC=$PWD/compiler",
        "RUSTC_WORKSPACE_WRAPPER=$PWD/wrapper",
    ] {
        assert_repairs(
            &scratch,
            &format!("rm -rf target; {setting} {cargo} --release"),
        );
    }
    // The default profile has many codegen units, but loses nothing.
    assert!(succeeds(&scratch, cargo).contains("not optimised"));
}

#[test]
fn no_more_compilers_run_at_once_than_make_allows() {
    let scratch = project();
    // Each waits a while for a second one to start.
    scratch.script("rustc",
        "echo + >>log; for _ in $(seq 10); do [ $(grep -c + log) = 2 ] || sleep 0.1; done\nrustc \"$@\" && echo - >>log",
    );
    scratch.write(
        "Makefile",
        "all:\n\t+$(LAUNCHER) ./rustc -g -O -Ccodegen-units=1 --crate-type=lib lib.rs\n",
    );
    for (jobs, expected) in [("-j1", "+-+-"), ("-j2", "++--")] {
        let said = succeeds(
            &scratch,
            &format!(
                "rm -f log; touch lib.rs; make -s {jobs} LAUNCHER=\"$0 --threads 2 cc --strict\""
            ),
        );
        // make complains if a token is not given back.
        assert_eq!(
            (&*said, &*scratch.read("log").replace('\n', "")),
            ("", expected)
        );
    }
    scratch.write("Makefile", "all: one other\nother:\n\tuntil [ -e done ]; do sleep 0.05; done\none:\n\t+$(LAUNCHER) ./rustc -g -O -Ccodegen-units=1 --crate-type=lib lib.rs; touch done\n");
    succeeds(
        &scratch,
        "rm log; touch lib.rs; make -s -j2 other one LAUNCHER=\"$0 --threads 2 cc --strict\"",
    );
    assert_eq!(scratch.read("log").replace('\n', ""), "+-+-");
}

#[test]
fn a_repair_that_is_killed_leaves_the_compilers_output_and_no_litter() {
    let scratch = project();
    // The second run notes the temporary folder's mode, and ends its parent as the kernel does when memory runs out.
    scratch.script("rustc",
        "rustc \"$@\"; case $* in *no-prepopulate*) stat -c %a $DBGKEEP_CACHE_DIR/*/.dbgkeep-* >mode; kill -KILL $PPID; esac",
    );
    let compile = "./rustc -g -O -Ccodegen-units=1 --crate-type=lib lib.rs";
    succeeds(
        &scratch,
        &format!("mkdir tmp; {compile}; mv liblib.rlib stock"),
    );
    let launcher = "TMPDIR=$PWD/tmp $0 --threads 1 cc";
    let said = succeeds(
        &scratch,
        &format!(
            "{launcher} {compile}; cmp liblib.rlib stock; ! find tmp $DBGKEEP_CACHE_DIR | grep dbgkeep-"
        ),
    );
    assert!(
        said.contains("lib.rs as it is: the repair ran out of memory"),
        "{said}"
    );
    assert_eq!(scratch.read("mode"), "700\n");
    assert_refuses(
        &scratch,
        &format!("{launcher} --strict {compile}"),
        "out of memory",
    );
}

#[test]
fn a_temporary_folder_without_room_does_not_fail_the_build() {
    let scratch = project();
    // The object fits under the limit on file sizes, and the IR does not.
    scratch.write(
        "wide.c",
        format!(
            "int wide(int a) {{\n{}  return a;\n}}\n",
            "  a += 1;\n".repeat(1000)
        ),
    );
    for setting in ["ulimit -f 32;", "TMPDIR=absent"] {
        let said = succeeds(
            &scratch,
            &format!("rm -f wide.o; {setting} $0 cc clang-22 -g -O2 -c wide.c; nm wide.o"),
        );
        assert!(
            said.contains("dbgkeep left the debug info of wide.o"),
            "{said}"
        );
    }
}
