//! The arguments of rustc.

use std::ffi::OsString;

use super::{Argument, DebugLevel, Emit, Role, Settings, Source, Stage};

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
