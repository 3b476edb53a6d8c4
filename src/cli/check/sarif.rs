//! Findings as SARIF 2.1.0, which code-scanning services and editors read.

use std::collections::HashMap;
use std::path::Path;

use dbgkeep_lint::{Rule, count, rules};
use serde_json::{Value, json};

use super::checked::Checked;
use super::excerpt::{Excerpt, Located};
use crate::cli::output;

/// GitHub refuses a run with more results, and a rule with a longer description.
const MOST_RESULTS: usize = 25_000;
const MOST_DESCRIPTION_CHARS: usize = 1024;

pub fn report(files: &[Checked], failures: &[String]) -> Value {
    let (kept, left_out) = within_limit(files);
    let mut repeats = HashMap::new();
    let results = kept.into_iter().map(|(file, located)| {
        let hash = hash_of(located);
        let repeat = repeats
            .entry((file, hash))
            .and_modify(|it| *it += 1)
            .or_insert(1);
        result(&uri(file), located, format!("{hash:016x}:{repeat}"))
    });
    let notification = |level, text: &str| json!({ "level": level, "message": message(text) });
    let cut = (left_out > 0).then(|| {
        let text = format!(
            "{} left out, since GitHub takes {MOST_RESULTS} at most; `--format json` has them all",
            count(left_out, "finding")
        );
        output::report_warning(&text);
        notification("warning", &text)
    });
    let notifications = (failures.iter().map(|text| notification("error", text))).chain(cut);
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": {
                "name": "dbgkeep",
                "version": env!("CARGO_PKG_VERSION"),
                "rules": rules().map(descriptor).collect::<Value>(),
            } },
            "invocations": [{
                "executionSuccessful": failures.is_empty(),
                "toolExecutionNotifications": notifications.collect::<Value>(),
            }],
            "columnKind": "unicodeCodePoints",
            "results": results.collect::<Value>(),
        }],
    })
}

/// The findings to write, in their order, and how many are left out. Errors come first, and then
/// the first few of each rule and file, so that one fault that is everywhere hides no other.
fn within_limit(files: &[Checked]) -> (Vec<(&str, &Located)>, usize) {
    let mut ranked = Vec::new();
    for file in files {
        let mut counts = HashMap::new();
        for located in &file.findings {
            let count = counts
                .entry(located.finding.rule.name())
                .and_modify(|it| *it += 1)
                .or_insert(0);
            let rank = (located.finding.severity(), *count);
            ranked.push((rank, ranked.len(), (file.file.as_str(), located)));
        }
    }
    ranked.sort_by_key(|it| it.0);
    let left_out = ranked.drain(ranked.len().min(MOST_RESULTS)..).count();
    ranked.sort_by_key(|it| it.1);
    (ranked.into_iter().map(|it| it.2).collect(), left_out)
}

/// What identifies a finding from one build to the next, in which lines and nodes have other numbers.
fn hash_of(located: &Located) -> u64 {
    let finding = &located.finding;
    let names = [
        finding.function.as_deref(),
        finding.variable.as_deref(),
        Some(finding.rule.name()),
    ];
    let bytes = names
        .into_iter()
        .flat_map(|name| name.unwrap_or_default().bytes().chain([0]));
    // FNV-1a, which unlike the standard library's hash is the same in every release.
    bytes.fold(0xcbf2_9ce4_8422_2325, |hash, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
    })
}

fn descriptor(rule: &Rule) -> Value {
    let prose = rule.page().split("```").next().unwrap_or_default();
    let paragraphs = prose.split("\n\n").take(2).flat_map(str::split_whitespace);
    let description = without_placeholders(&Vec::from_iter(paragraphs).join(" "));
    let page = without_placeholders(rule.page());
    json!({
        "id": rule.name(),
        "shortDescription": { "text": without_placeholders(rule.summary()) },
        "fullDescription": { "text": String::from_iter(description.chars().take(MOST_DESCRIPTION_CHARS)) },
        "help": { "text": page, "markdown": page },
        "defaultConfiguration": { "level": rule.severity().to_string() },
    })
}

fn result(uri: &str, located: &Located, fingerprint: String) -> Value {
    let finding = &located.finding;
    let mut primary = location(uri, located.primary.as_ref());
    if let Some(function) = &finding.function {
        primary["logicalLocations"] = json!([{ "name": function, "kind": "function" }]);
    }
    let related = located
        .related
        .iter()
        .enumerate()
        .map(|(id, (excerpt, text))| {
            let mut related = location(uri, Some(excerpt));
            (related["id"], related["message"]) = (id.into(), message(text));
            related
        });
    let notes = [("note", &finding.effect), ("help", &finding.help)];
    let notes = notes
        .into_iter()
        .filter_map(|(kind, text)| Some(format!("\n{kind}: {}", text.as_ref()?)));
    json!({
        "ruleId": finding.rule.name(),
        "ruleIndex": rules().position(|rule| rule == finding.rule),
        "level": finding.severity().to_string(),
        "message": message(&(finding.message.clone() + &notes.collect::<String>())),
        "partialFingerprints": { "primaryLocationLineHash": fingerprint },
        "locations": [primary],
        "relatedLocations": related.collect::<Value>(),
    })
}

/// Square brackets would make a link of a name from the input.
fn message(text: &str) -> Value {
    json!({ "text": without_placeholders(text).replace('[', "\\[").replace(']', "\\]") })
}

/// `{0}` would stand for an argument, so the standard has each literal brace doubled (section 3.11.5).
fn without_placeholders(text: &str) -> String {
    text.replace('{', "{{").replace('}', "}}")
}

/// GitHub shows no result without a whole region, so one that has no place gets the file's start.
fn location(uri: &str, excerpt: Option<&Excerpt>) -> Value {
    let (line, columns) = excerpt.map_or((1, 1..1), |it| (it.line, it.columns.clone()));
    json!({ "physicalLocation": {
        "artifactLocation": { "uri": uri },
        "region": { "startLine": line, "startColumn": columns.start, "endLine": line, "endColumn": columns.end },
    } })
}

fn uri(path: &str) -> String {
    let encode = |byte: u8| match byte {
        _ if byte.is_ascii_alphanumeric() || b"/-._~".contains(&byte) => {
            char::from(byte).to_string()
        }
        _ => format!("%{byte:02X}"),
    };
    // GitHub finds a file by its path from the repository's root, where a check mostly runs.
    let folder = std::env::current_dir().unwrap_or_default();
    let inside = Path::new(path)
        .strip_prefix(folder)
        .or(Path::new(path).strip_prefix("."));
    let path = inside.ok().and_then(Path::to_str).unwrap_or(path);
    let scheme = if path.starts_with('/') { "file://" } else { "" };
    scheme.to_owned() + &path.bytes().map(encode).collect::<String>()
}
