//! The arguments of clang, flang and gcc.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::{Argument, DebugLevel, Role, Settings, Source, Stage};

#[rustfmt::skip]
const SOURCE_EXTENSIONS: &[&str] = &[
    "c", "i", "cc", "cp", "cpp", "cxx", "c++", "C", "CC", "CPP", "CXX", "C++", "ii", "cppm", "ccm",
    "cxxm", "c++m", "iim", "m", "mi", "mm", "M", "mii", "ll", "bc",
    "f", "for", "fpp", "f90", "f95", "f03", "f08", "F", "FOR", "FPP", "F90", "F95", "F03", "F08",
];

/// Long spellings with their short ones. What follows an `=` is joined to the short one.
#[rustfmt::skip]
const LONG_SPELLINGS: &[(&str, &str)] = &[
    ("--output", "-o"), ("--language", "-x"), ("--optimize", "-O"), ("--compile", "-c"),
    ("--assemble", "-S"), ("--preprocess", "-E"), ("--dependencies", "-M"),
    ("--user-dependencies", "-MM"), ("--write-dependencies", "-MD"),
    ("--write-user-dependencies", "-MMD"), ("--verbose", "-v"), ("--shared", "-shared"),
];

/// Options whose value is the next word.
#[rustfmt::skip]
const TAKE_A_VALUE: &[&str] = &[
    "-o", "-x", "-I", "-D", "-U", "-L", "-l", "-B", "-F", "-T", "-u", "-z", "-e",
    "-MF", "-MT", "-MQ", "-MJ", "-include", "-include-pch", "-imacros", "-isystem", "-iquote",
    "-idirafter", "-iprefix", "-iwithprefix", "-iwithprefixbefore", "-isysroot", "-iframework",
    "-ivfsoverlay", "-isystem-after", "-cxx-isystem", "--sysroot", "-target", "-arch", "-mllvm",
    "-Xclang", "-Xlinker", "-Xassembler", "-Xpreprocessor", "-Xanalyzer", "--param", "--config",
    "-framework", "-rpath", "-resource-dir", "-serialize-diagnostics", "--serialize-diagnostics",
    "-fdebug-compilation-dir", "-working-directory", "-dumpdir", "-dumpbase", "-aux-info",
    "-A", "-G", "-b", "-imultilib", "-iwithsysroot", "-iframeworkwithsysroot", "-iapinotes-modules",
    "-stdlib++-isystem", "-vfsoverlay", "-specs", "-meabi", "-mmlir", "-mthread-model", "--std",
    "--stdlib", "--rtlib", "--prefix", "--assert", "--define-macro", "--undefine-macro", "--include",
    "--imacros", "--include-directory", "--include-directory-after", "--include-prefix",
    "--include-with-prefix", "--include-with-prefix-after", "--include-with-prefix-before",
    "--library-directory", "--for-linker", "--force-link", "--system-header-prefix",
    "--no-system-header-prefix", "--analyzer-output", "-fnew-alignment", "-ftrapv-handler",
    "-fmodule-implementation-of", "-fmodules-user-build-path", "-module-dependency-dir",
    "-dependency-file", "-dependency-dot", "-gen-cdb-fragment-path", "-object-file-name",
    "-ccc-gcc-name", "-ccc-install-dir", "-Xclangas", 
    "-Xcuda-fatbinary", "-Xcuda-ptxas", "-Xopenmp-target", "-Xoffload-linker", "-undefined",
    "-install_name", "-dsym-dir", "-darwin-target-variant", "-darwin-target-variant-triple",
    "-fexperimental-openacc-macro-override", "-hlsl-entry",
    "-J", "-module-dir", "-Xflang", "-fintrinsic-modules-path",
];

#[rustfmt::skip]
const SIDE_EFFECT_PREFIXES: &[&str] = &[
    "-MD", "-MMD", "-MP", "-MG", "-MV", "-MF", "-MT", "-MQ", "-MJ", "-Wp,-MD", "-Wp,-MMD",
    "-save-temps", "--save-temps", "-save-stats", "-serialize-diagnostics",
    "--serialize-diagnostics", "-ftime-trace", "-ftime-report", "-fproc-stat-report",
    "-fsave-optimization-record", "-foptimization-record-", "-fstack-usage", "-ftest-coverage",
    "-fmodule-output", "-dumpdir", "-fcolor-diagnostics", "-fdiagnostics-color", "-Rpass",
    "-dependency-file", "-dependency-dot", "-gen-cdb-fragment-path",
];

#[rustfmt::skip]
const LINK_PREFIXES: &[&str] = &[
    "-l", "-L", "-Wl,", "-Xlinker", "-fuse-ld", "--ld-path", "-shared", "-static", "-rdynamic",
    "-pie", "-no-pie", "-nostdlib", "-nostartfiles", "-nodefaultlibs", "-framework", "-rpath",
    "--library-directory", "--for-linker", "--force-link",
];

/// They start like options for the linker, but the preprocessor heeds them.
const NOT_ONLY_FOR_LINKING: &[&str] = &["-nostdlibinc", "-static"];

pub(super) fn classify(words: Vec<OsString>) -> (Vec<Argument>, Settings) {
    let mut settings = Settings::default();
    let (mut language, mut are_options_over) = (None, false);
    let mut arguments = Vec::new();
    let mut words = words.into_iter();
    while let Some(word) = words.next() {
        let text = short_spelling(&word.to_string_lossy());
        let is_input = are_options_over || text == "-" || !text.starts_with('-');
        let value = (!is_input
            && (TAKE_A_VALUE.contains(&text.as_str()) || text.starts_with("-Xarch_")))
        .then(|| words.next())
        .flatten();
        let role = if is_input {
            input(&word, &language, &mut settings)
        } else if text == "--" {
            are_options_over = true;
            Role::Language
        } else if let Some(joined) = text.strip_prefix("-x") {
            language = Some(value.clone().unwrap_or(joined.into())).filter(|name| name != "none");
            Role::Language
        } else {
            option(&text, value.clone(), &mut settings)
        };
        let words = [word].into_iter().chain(value).collect();
        arguments.push(Argument { words, role });
    }
    (arguments, settings)
}

fn short_spelling(option: &str) -> String {
    let (name, value) = option.split_once('=').unwrap_or((option, ""));
    match LONG_SPELLINGS.iter().find(|(long, _)| *long == name) {
        Some((_, short)) => [short, value].concat(),
        // clang ignores the level.
        None if name == "--debug" => "-g".to_owned(),
        None => option.to_owned(),
    }
}

fn input(word: &OsString, language: &Option<OsString>, settings: &mut Settings) -> Role {
    let is_source = match language {
        Some(name) => !["assembler", "header"]
            .iter()
            .any(|other| name.to_string_lossy().contains(other)),
        None => Path::new(word)
            .extension()
            .is_some_and(|extension| SOURCE_EXTENSIONS.iter().any(|known| extension == *known)),
    };
    if !is_source {
        return Role::Link;
    }
    settings.sources.push(Source {
        path: word.into(),
        language: language.clone(),
    });
    Role::Source
}

fn option(text: &str, value: Option<OsString>, settings: &mut Settings) -> Role {
    let has_prefix = |prefixes: &[&str]| prefixes.iter().any(|prefix| text.starts_with(prefix));
    if let Some(stage) = stage(text) {
        settings.stage = settings.stage.min(stage);
        return Role::Output;
    }
    let joined_output = (text.strip_prefix("-o")).filter(|_| !text.starts_with("-obj"));
    if joined_output.is_some() {
        settings.output = value.or(joined_output.map(OsString::from)).map(Into::into);
        return Role::Output;
    }
    if has_prefix(SIDE_EFFECT_PREFIXES) || text == "-v" {
        return Role::SideEffect;
    }
    let is_for_linking =
        has_prefix(LINK_PREFIXES) || ["-s", "-T", "-u", "-z", "-e"].contains(&text);
    if is_for_linking && !NOT_ONLY_FOR_LINKING.contains(&text) {
        return Role::Link;
    }
    note_setting(text, value, settings);
    Role::Other
}

fn stage(text: &str) -> Option<Stage> {
    match text {
        "-c" => Some(Stage::Object),
        "-S" | "-emit-llvm" => Some(Stage::Listing),
        "-E" | "-M" | "-MM" | "-fsyntax-only" | "--analyze" | "--precompile" | "-emit-ast"
        | "-###" | "--version" | "--help" | "-dumpversion" | "-dumpmachine" => Some(Stage::NoCode),
        _ => text
            .trim_start_matches('-')
            .starts_with("print-")
            .then_some(Stage::NoCode),
    }
}

fn note_setting(text: &str, value: Option<OsString>, settings: &mut Settings) {
    match text {
        "-g0" | "-ggdb0" => settings.debug = DebugLevel::None,
        "-g1" | "-ggdb1" | "-gmlt" | "-gline-tables-only" | "-gline-directives-only" => {
            settings.debug = DebugLevel::LineTables;
        }
        "-g" | "-g2" | "-g3" | "-ggdb" | "-ggdb2" | "-ggdb3" | "-glldb" | "-gfull" | "-gdwarf"
        | "-gdwarf-2" | "-gdwarf-3" | "-gdwarf-4" | "-gdwarf-5" | "-gdwarf-6" | "-gdwarf32"
        | "-gdwarf64" | "-gsce" | "-gdbx" | "-gused" | "-gmodules" => {
            settings.debug = DebugLevel::Full
        }
        "-gsplit-dwarf" | "-gsplit-dwarf=split" | "-gsplit-dwarf=single" => {
            settings.splits_dwarf = true;
        }
        "-gno-split-dwarf" => settings.splits_dwarf = false,
        "-O" => settings.optimization = "1".to_owned(),
        "-flto" => settings.lto = true,
        "-fno-lto" => settings.lto = false,
        "-target" => settings.target = value.map(|triple| triple.to_string_lossy().into_owned()),
        _ if text.starts_with("-flto=") => settings.lto = true,
        _ if text.starts_with("-O") && !text.starts_with("-Obj") => {
            settings.optimization = text["-O".len()..].to_owned();
        }
        _ => {
            if let Some(triple) = text.strip_prefix("--target=") {
                settings.target = Some(triple.to_owned());
            }
        }
    }
}

pub(super) fn outputs(settings: &Settings) -> Vec<PathBuf> {
    let object = |source: &Source| Some(Path::new(source.path.file_name()?).with_extension("o"));
    match (&settings.output, settings.stage) {
        (_, Stage::NoCode | Stage::Listing) => Vec::new(),
        (Some(output), _) => vec![output.clone()],
        (None, Stage::Object) => settings.sources.iter().filter_map(object).collect(),
        (None, Stage::Link) => vec!["a.out".into()],
    }
}
