//! Rewrites a log with regular expressions, and prints the difference.

use regex_lite::Regex;
use similar::{Algorithm, ChangeTag, TextDiff};

const LOG: &str = "2031-04-09 INFO start of job 17
2031-04-09 WARN disk at 91% on node-b
nothing to report
2031-04-10 ERROR job 17 failed after 3 tries
2031-04-11 INFO start of job 18
";

fn rewrite(text: &str, rules: &[(&str, &str)]) -> String {
    let mut text = text.to_owned();
    for (pattern, replacement) in rules {
        match Regex::new(pattern) {
            Ok(regex) => text = regex.replace_all(&text, *replacement).into_owned(),
            Err(error) => println!("{pattern}: {error}"),
        }
    }
    text
}

fn main() {
    let rules = [
        (r"(?m)^(?<year>\d{4})-(\d\d)-10", "10.$2.$year"),
        (r"(?i)\b(warn|fatal)\b", "[$1]"),
        (r"[0-9]+%|node-[^ac\s]", "?"),
        (r"job (\d+", ""),
    ];
    let new = rewrite(LOG, &rules);
    let lines = TextDiff::from_lines(LOG, &new);
    print!("{}", lines.unified_diff().context_radius(1));
    let words = TextDiff::configure()
        .algorithm(Algorithm::Lcs)
        .diff_words("one two three four", "one three five four");
    let changes = words.iter_all_changes();
    let changed = changes.filter(|it| it.tag() != ChangeTag::Equal).count();
    println!("{changed} {:.2}", words.ratio());
}
