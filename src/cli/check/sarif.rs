//! Findings as SARIF 2.1.0, which code-scanning services and editors read.

use dbgkeep_lint::{Rule, rules};
use serde_json::{Value, json};

use super::checked::Checked;
use super::excerpt::{Excerpt, Located};

pub fn report(files: &[Checked], failures: &[String]) -> Value {
    let results = files
        .iter()
        .flat_map(|file| file.findings.iter().map(|it| result(&uri(&file.file), it)));
    let notifications = failures
        .iter()
        .map(|text| json!({ "level": "error", "message": message(text) }));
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

fn descriptor(rule: &Rule) -> Value {
    json!({
        "id": rule.name(),
        "shortDescription": { "text": rule.summary() },
        "help": { "text": rule.page(), "markdown": rule.page() },
        "defaultConfiguration": { "level": rule.severity().to_string() },
    })
}

fn result(uri: &str, located: &Located) -> Value {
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
        "locations": [primary],
        "relatedLocations": related.collect::<Value>(),
    })
}

/// Square brackets would make a link of a name from the input.
fn message(text: &str) -> Value {
    json!({ "text": text.replace('[', "\\[").replace(']', "\\]") })
}

fn location(uri: &str, excerpt: Option<&Excerpt>) -> Value {
    let mut physical = json!({ "artifactLocation": { "uri": uri } });
    if let Some(Excerpt { line, columns, .. }) = excerpt {
        physical["region"] =
            json!({ "startLine": line, "startColumn": columns.start, "endColumn": columns.end });
    }
    json!({ "physicalLocation": physical })
}

fn uri(path: &str) -> String {
    let encode = |byte: u8| match byte {
        _ if byte.is_ascii_alphanumeric() || b"/-._~".contains(&byte) => {
            char::from(byte).to_string()
        }
        _ => format!("%{byte:02X}"),
    };
    let scheme = if path.starts_with('/') { "file://" } else { "" };
    scheme.to_owned() + &path.bytes().map(encode).collect::<String>()
}
