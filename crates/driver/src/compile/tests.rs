use dbgkeep_testkit::Scratch;

use super::*;

fn parse_in(line: &str, directory: &Path) -> Result<Compile, CompileError> {
    let words: Vec<OsString> = line.split(' ').map(Into::into).collect();
    Compile::parse(&words, directory)
}

fn parse(line: &str) -> Compile {
    parse_in(line, Path::new(".")).unwrap()
}

fn source_names(compile: &Compile) -> Vec<&str> {
    let sources = compile.settings.sources.iter();
    sources
        .map(|source| source.path.to_str().unwrap())
        .collect()
}

#[test]
fn a_launcher_and_option_values_are_not_sources() {
    let compile =
        parse("A=1 ccache clang++-22 -include x.c -O1 -Os -g a.cpp b.o -x c c.txt -oapp -lm");
    assert_eq!(
        (compile.family, compile.program.to_str()),
        (Family::Clang, Some("clang++-22"))
    );
    assert_eq!(source_names(&compile), ["a.cpp", "c.txt"]);
    assert_eq!(compile.settings.output, Some("app".into()));
    assert_eq!(compile.settings.optimization, "s");
    assert_eq!(compile.settings.stage, Stage::Link);
    assert_eq!(
        compile.words(&[Role::Link]).collect::<Vec<_>>(),
        ["b.o", "-lm"]
    );
}

#[test]
fn the_last_option_wins() {
    let settings = parse("clang -g -flto=thin -c a.c -gline-tables-only -fno-lto").settings;
    assert_eq!(
        (settings.debug, settings.lto),
        (DebugLevel::LineTables, false)
    );
    assert_eq!(settings.stage, Stage::Object);
}

#[test]
fn cargos_rustc_command_is_understood() {
    let compile = parse(
        "rustc --crate-name a --edition=2021 src/lib.rs --crate-type lib --emit=dep-info,metadata,link \
         -C opt-level=3 -Cdebuginfo=2 --out-dir out -C incremental=cache --extern b=libb.rlib",
    );
    assert_eq!(source_names(&compile), ["src/lib.rs"]);
    assert_eq!(compile.settings.debug, DebugLevel::Full);
    assert!(compile.is_optimized() && compile.has_several_codegen_units());
    assert!(
        !compile
            .words(&[Role::Other])
            .any(|word| word == "incremental=cache")
    );
}

#[test]
fn response_files_nest_but_do_not_loop() {
    let scratch = Scratch::new();
    scratch.write("outer", "-O2 @inner\r\n");
    scratch.write("inner", "'my file.c'");
    scratch.write("loop", "@loop");
    let compile = parse_in("clang @outer", &scratch.path("")).unwrap();
    assert_eq!(source_names(&compile), ["my file.c"]);
    let error = parse_in("clang @loop", &scratch.path("")).unwrap_err();
    assert!(error.to_string().contains("circle"), "{error}");
}

#[test]
fn response_files_are_not_shell_scripts() {
    let scratch = Scratch::new();
    scratch.write("flags", r#"#1.c -DA="a\b c" -DB='it\'s' -DC="open"#);
    let compile = parse_in("clang @flags -install_name @rpath/a", &scratch.path("")).unwrap();
    assert_eq!(source_names(&compile), ["#1.c"]);
    assert_eq!(
        compile.words(&[Role::Other]).collect::<Vec<_>>(),
        [
            "-DA=ab c",
            "-DB=it's",
            "-DC=open",
            "-install_name",
            "@rpath/a"
        ]
    );
}

#[test]
fn long_spellings_mean_what_the_short_ones_do() {
    let compile = parse(
        "clang --compile --optimize=2 --debug=3 --write-dependencies --include x.c --output=out \
         a.CXX --language c -- -b.txt",
    );
    assert_eq!(source_names(&compile), ["a.CXX", "-b.txt"]);
    let settings = &compile.settings;
    assert_eq!(
        (settings.stage, settings.debug, &*settings.optimization),
        (Stage::Object, DebugLevel::Full, "2")
    );
    assert_eq!(settings.output, Some("out".into()));
    assert_eq!(
        compile.words(&[Role::Other]).collect::<Vec<_>>(),
        ["--optimize=2", "--debug=3", "--include", "x.c"]
    );
}

#[test]
fn variants_keep_what_the_preprocessor_heeds() {
    let compile = parse("clang -nostdlib -nostdlibinc -static -static-libgcc -gdwarf64 a.c");
    assert_eq!(
        compile.words(&[Role::Other]).collect::<Vec<_>>(),
        ["-nostdlibinc", "-static", "-gdwarf64"]
    );
    assert_eq!(compile.settings.debug, DebugLevel::Full);
}

#[test]
fn rustcs_outputs_add_up() {
    for (flags, stage) in [
        ("--emit=obj --emit=dep-info", Stage::Object),
        ("--print link-args", Stage::Link),
        ("--print=cfg --emit=link", Stage::NoCode),
    ] {
        let compile = parse(&format!("rustc -gO a.rs {flags}"));
        assert_eq!(compile.settings.stage, stage, "{flags}");
        assert!(compile.is_optimized() && compile.settings.debug == DebugLevel::Full);
    }
}

#[test]
fn variants_write_nothing_beside_the_sources() {
    let (project, ours) = (Scratch::new(), Scratch::new());
    project.write("a.c", "int main(void) { return 0; }");
    project.write("a.rs", "fn main() {}");
    for line in [
        "clang-22 -g -O2 -MD -MF a.d -save-temps a.c -o a -Werror -lm",
        "rustc -g -O a.rs --emit=dep-info,link -Cincremental=cache",
    ] {
        let compile = parse_in(line, &project.path("")).unwrap();
        assert_eq!(
            compile
                .version()
                .unwrap()
                .llvm_major
                .map(|major| major >= 22),
            Some(true)
        );
        let variant = compile.variant(&compile.settings.sources[0]);
        variant
            .run(Product::UnoptimizedIr, &ours.path("a.ll"))
            .unwrap();
        assert!(ours.read("a.ll").contains("DICompileUnit"));
    }
    assert_eq!(std::fs::read_dir(project.path("")).unwrap().count(), 2);
}
