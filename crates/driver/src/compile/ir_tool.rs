//! The arguments of `opt` and `llc`, which take IR.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::{Argument, Compile, DebugLevel, Role, Settings, Source, Stage};

/// Any option can have its value as the next word. These are the ones whose value could pass for the input.
#[rustfmt::skip]
const TAKE_A_VALUE: &[&str] = &[
    "o", "p", "passes", "load", "load-pass-plugin", "mtriple", "march", "mcpu", "mattr", "filetype",
    "relocation-model", "code-model", "aa-pipeline", "x", "stop-after", "stop-before", "data-layout",
    "pass-remarks-output", "split-dwarf-output", "split-dwarf-file", "thin-link-bitcode-file",
];

#[rustfmt::skip]
const OUTPUT: &[&str] = &[
    "o", "S", "f", "filetype", "disable-output", "stop-after", "stop-before", "thinlto-bc",
    "thin-link-bitcode-file", "module-summary", "module-hash",
];

/// They print, write another file, or would get in the way of LLVM's dumps.
#[rustfmt::skip]
const SIDE_EFFECT_PREFIXES: &[&str] = &[
    "print-", "filter-print", "filter-passes", "ir-dump-", "debug-pass", "time-", "stats",
    "pass-remarks", "split-dwarf-", "verify-each",
];

pub(super) fn classify(words: Vec<OsString>) -> (Vec<Argument>, Settings) {
    let mut settings = Settings {
        stage: Stage::Object,
        debug: DebugLevel::Full,
        optimization: "2".to_owned(),
        ..Settings::default()
    };
    let (mut arguments, mut words) = (Vec::new(), words.into_iter());
    while let Some(word) = words.next() {
        let takes_value = TAKE_A_VALUE.contains(&word.to_string_lossy().trim_start_matches('-'))
            && is_option(&word);
        let mut argument = Argument {
            words: [word]
                .into_iter()
                .chain(takes_value.then(|| words.next()).flatten())
                .collect(),
            role: Role::Other,
        };
        if let Some((name, value)) = option(&argument) {
            argument.role = note_option(&name, value, &mut settings);
        }
        arguments.push(argument);
    }
    let is_ir = |word: &OsString| {
        Path::new(word)
            .extension()
            .is_some_and(|it| it == "ll" || it == "bc")
    };
    let inputs = arguments.iter_mut().filter(|it| !is_option(&it.words[0]));
    if let Some(input) = inputs.max_by_key(|it| is_ir(&it.words[0])) {
        input.role = Role::Source;
        settings.sources.push(Source {
            path: input.words[0].clone().into(),
            language: None,
        });
    }
    (arguments, settings)
}

fn is_option(word: &OsString) -> bool {
    word.len() > 1 && word.as_encoded_bytes().starts_with(b"-")
}

/// An option's name, without its one or two dashes, and its value.
fn option(argument: &Argument) -> Option<(String, String)> {
    let first = argument
        .words
        .first()
        .filter(|it| is_option(it))?
        .to_string_lossy();
    let text = first.trim_start_matches('-');
    let (name, joined) = text.split_once('=').unwrap_or((text, ""));
    let value = argument
        .words
        .get(1)
        .map_or(joined.into(), |it| it.to_string_lossy());
    Some((name.to_owned(), value.into_owned()))
}

fn note_option(name: &str, value: String, settings: &mut Settings) -> Role {
    match name {
        "o" => settings.output = Some(value.into()),
        "mtriple" => settings.target = Some(value),
        "version" | "help" | "print-passes" => settings.stage = Stage::NoCode,
        "O" => settings.optimization = value,
        "p" | "passes" => {
            if let Some((_, level)) = value.split_once("default<O") {
                settings.optimization = level.chars().take(1).collect();
            }
        }
        _ if is_level(name) => settings.optimization = name[1..].to_owned(),
        _ => {}
    }
    match name {
        _ if OUTPUT.contains(&name) => Role::Output,
        _ if SIDE_EFFECT_PREFIXES.iter().any(|it| name.starts_with(it)) => Role::SideEffect,
        _ => Role::Other,
    }
}

fn is_level(name: &str) -> bool {
    matches!(name, "O0" | "O1" | "O2" | "O3" | "Os" | "Oz")
}

impl Argument {
    /// For `opt`, the passes that this option asks for, as `-passes=` would spell them.
    fn pipeline(&self) -> Option<String> {
        match option(self)? {
            (name, value) if name == "p" || name == "passes" => Some(value),
            (name, _) => is_level(&name).then(|| format!("default<{name}>")),
        }
    }
}

impl Compile {
    /// For `opt`, all the passes that it asks for.
    pub fn pipeline(&self) -> String {
        Vec::from_iter(self.arguments.iter().filter_map(Argument::pipeline)).join(",")
    }

    /// The plugins with passes, as the command names them.
    pub fn pass_plugins(&self) -> impl Iterator<Item = PathBuf> {
        const OPTIONS: [&str; 3] = ["fpass-plugin", "load-pass-plugin", "load"];
        let options = self.arguments.iter().filter_map(option);
        options
            .filter(|it| OPTIONS.contains(&&*it.0))
            .map(|it| it.1.into())
    }

    /// For `opt`, its options but for those that say which passes to run and where to write.
    pub fn options_without_pipeline(&self) -> impl Iterator<Item = &OsString> {
        let kept =
            (self.arguments.iter()).filter(|it| it.role == Role::Other && it.pipeline().is_none());
        kept.flat_map(|it| &it.words)
    }
}
