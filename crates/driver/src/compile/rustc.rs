//! The arguments of rustc.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::{Argument, Compile, DebugLevel, Emit, Role, Settings, Source, Stage};

/// Options that take a value, joined or in the next word.
#[rustfmt::skip]
const TAKE_A_VALUE: &[&str] = &[
    "-o", "-C", "-Z", "-L", "-l", "-A", "-W", "-D", "-F", "--codegen", "--cfg", "--check-cfg",
    "--crate-type", "--crate-name", "--edition", "--emit", "--print", "--out-dir", "--explain",
    "--target", "--allow", "--warn", "--force-warn", "--deny", "--forbid", "--cap-lints",
    "--extern", "--sysroot", "--error-format", "--json", "--color", "--diagnostic-width",
    "--remap-path-prefix", "--remap-path-scope", "--env-set",
];

pub(super) fn classify(words: Vec<OsString>) -> (Vec<Argument>, Settings) {
    let mut settings = Settings::default();
    let mut arguments = Vec::new();
    let mut only_prints = false;
    let mut words = words.into_iter();
    while let Some(word) = words.next() {
        let text = word.to_string_lossy().into_owned();
        let (name, joined) = split(&text);
        let next = (joined.is_none() && TAKE_A_VALUE.contains(&name))
            .then(|| words.next())
            .flatten();
        let role = if text == "-" || !text.starts_with(['-', '+']) {
            settings.sources.push(Source {
                path: word.clone().into(),
                language: None,
            });
            Role::Source
        } else {
            let value = (next.clone().or(joined.map(OsString::from))).unwrap_or_default();
            if name == "--emit" {
                settings
                    .emits
                    .extend(value.to_string_lossy().split(',').map(emit));
            }
            only_prints |= ends_the_run(name, &value.to_string_lossy());
            option(name, value, &mut settings)
        };
        let words = [word].into_iter().chain(next).collect();
        arguments.push(Argument { words, role });
    }
    settings.stage = match only_prints {
        true => Stage::NoCode,
        false => settings
            .emits
            .iter()
            .map(stage)
            .max()
            .unwrap_or(Stage::Link),
    };
    (arguments, settings)
}

/// `--emit=obj` and `-Copt-level=2`, as the option and its value.
fn split(text: &str) -> (&str, Option<&str>) {
    let parts = match text.starts_with("--") {
        true => text.split_once('='),
        false => text
            .split_at_checked(2)
            .filter(|(name, value)| !value.is_empty() && TAKE_A_VALUE.contains(name)),
    };
    parts.map_or((text, None), |(name, value)| (name, Some(value)))
}

fn option(name: &str, value: OsString, settings: &mut Settings) -> Role {
    let text = value.to_string_lossy();
    match name {
        "-o" => settings.output = Some(value.clone().into()),
        "--out-dir" => settings.output_folder = Some(value.clone().into()),
        "-gO" | "-Og" => (settings.debug, settings.optimization) = (DebugLevel::Full, "3".into()),
        "-g" => settings.debug = DebugLevel::Full,
        "-O" => settings.optimization = "3".to_owned(),
        "--target" => settings.target = Some(text.into_owned()),
        "--crate-type" => settings.crate_types.extend(text.split(',').map(Into::into)),
        "--test" => settings.crate_types.clear(),
        "-C" | "--codegen" => return codegen_option(&text, settings),
        _ => {}
    }
    match name {
        "-o" | "--out-dir" | "--emit" => Role::Output,
        "--print" | "--error-format" | "--json" | "--color" | "--diagnostic-width" => {
            Role::SideEffect
        }
        _ => Role::Other,
    }
}

fn ends_the_run(name: &str, value: &str) -> bool {
    match name {
        // These two are printed while linking.
        "--print" => !value.starts_with("link-args") && !value.starts_with("native-static-libs"),
        _ => ["-V", "-vV", "-Vv", "--version", "-h", "--help", "--explain"].contains(&name),
    }
}

fn emit(text: &str) -> Emit {
    let (kind, path) = text.split_once('=').unzip();
    Emit {
        kind: kind.unwrap_or(text).to_owned(),
        path: path.map(Into::into),
    }
}

fn stage(emit: &Emit) -> Stage {
    match emit.kind.as_str() {
        "link" => Stage::Link,
        "obj" => Stage::Object,
        "asm" | "llvm-ir" | "llvm-bc" => Stage::Listing,
        _ => Stage::NoCode,
    }
}

fn codegen_option(text: &str, settings: &mut Settings) -> Role {
    let (name, value) = text.split_once('=').unwrap_or((text, "yes"));
    let is_on = !["n", "no", "off", "false"].contains(&value);
    match name.replace('_', "-").as_str() {
        "opt-level" => settings.optimization = value.to_owned(),
        "codegen-units" => settings.codegen_units = value.parse().ok(),
        "extra-filename" => settings.output_suffix = value.to_owned(),
        "lto" => settings.lto = is_on,
        "linker-plugin-lto" => settings.lto |= is_on,
        "split-debuginfo" => settings.splits_dwarf = is_on,
        "debuginfo" => {
            settings.debug = match value {
                "0" | "none" => DebugLevel::None,
                "2" | "full" => DebugLevel::Full,
                _ => DebugLevel::LineTables,
            }
        }
        "incremental" => {
            settings.is_incremental = true;
            return Role::SideEffect;
        }
        "save-temps" | "remark" => return Role::SideEffect,
        _ => {}
    }
    Role::Other
}

pub(super) fn outputs(compile: &Compile) -> Vec<PathBuf> {
    let (settings, link) = (&compile.settings, [emit("link")]);
    let emits = if settings.emits.is_empty() {
        &link[..]
    } else {
        &settings.emits
    };
    let stem = |path: &Path| {
        path.file_stem()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned()
    };
    let source = settings.sources.first().map(|it| stem(&it.path));
    let name = compile
        .crate_name()
        .map(str::to_owned)
        .or(source)
        .unwrap_or_default();
    let library = name.replace('-', "_");
    let own = settings.output.as_deref().map_or(name, stem);
    let folder =
        (settings.output.as_deref()).map_or(settings.output_folder.as_deref(), Path::parent);
    let file = |stem: &str, extension: &str| {
        (folder.unwrap_or("".as_ref())).join([stem, &settings.output_suffix, extension].concat())
    };
    let linked = |kind: &str| match kind {
        "bin" => file(&own, ""),
        "lib" | "rlib" => file(&format!("lib{library}"), ".rlib"),
        "staticlib" => file(&format!("lib{library}"), ".a"),
        _ => file(&format!("lib{library}"), ".so"),
    };
    let kinds = match &settings.crate_types[..] {
        [] => vec!["bin", "lib", "staticlib", "cdylib"],
        given => given.iter().map(String::as_str).collect(),
    };
    // `-o` is the name itself only where there is one output to name.
    let unnamed = emits.iter().filter(|it| it.path.is_none()).count();
    let only = settings.output.as_ref().filter(|_| unnamed == 1);
    let paths = |emit: &Emit| match (emit.path.as_ref().or(only), stage(emit)) {
        (_, Stage::NoCode | Stage::Listing) => Vec::new(),
        (Some(path), _) => vec![path.clone()],
        (None, Stage::Object) => vec![file(&own, ".o")],
        (None, Stage::Link) => kinds.iter().map(|it| linked(it)).collect(),
    };
    emits.iter().flat_map(paths).collect()
}
